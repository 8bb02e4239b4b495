package operator

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"log/slog"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// An Answer is what a form that made its change was answered with.
type Answer struct {
	Location string    `json:"location,omitzero"`
	Page     []byte    `json:"page,omitzero"` // in place of a location; it can hold a secret
	Given    time.Time `json:"given,omitzero"`
}

const (
	formPatience = 2 * time.Minute // for one that is being carried out; no admin function runs longer
	formWait     = 25 * time.Second
	formPoll     = 100 * time.Millisecond
)

// Once carries out a form at most once, on any instance. Form is all that tells it from
// another, and includes a random token that only its page had. Do returns nil if the form
// was refused, and it can then be sent again.
//
// A repeat waits for the first, and Once then returns that one's answer. Its page is
// kept briefly, under a key made of the form and the session's cookie, neither of which
// is stored.
func (s *Sessions) Once(r *http.Request, by Operator, form string, do func(context.Context) *Answer) (earlier *Answer, err error) {
	key, pages := Space.Key("form#"+string(registry.HashOf(by.Name+"\n"+form)), ""), pageCipher(s.cookie(r, sessionCookie)+form)
	// A browser gives up its first request when it sends a second, which must not stop the first halfway.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), formPatience)
	defer cancel()
	if earlier, err = s.directory.claim(ctx, key); err != nil {
		return nil, err
	} else if earlier != nil {
		if earlier.Page, err = pages.Open(nil, nil, earlier.Page, nil); err != nil || time.Since(earlier.Given) > defaults.FormAnswerKept {
			earlier.Page = nil
		}
		return earlier, nil
	}

	var end store.Op = &store.Delete{Key: key}
	if answer := do(ctx); answer != nil {
		kept := put(key, Answer{answer.Location, pages.Seal(nil, nil, answer.Page, nil), time.Now()}, store.Condition{})
		kept.Expires, end = time.Now().Add(defaults.FormRemembered), kept
	}
	if err := s.directory.Store.Do(ctx, end); err != nil { // the answer is true all the same
		slog.WarnContext(ctx, "a console form's answer was not kept", "cause", err)
	}
	return nil, nil
}

// claim returns nil if the form is the caller's to carry out, and otherwise its answer.
func (d *Directory) claim(ctx context.Context, key store.Key) (*Answer, error) {
	for began := time.Now(); time.Since(began) < formWait; time.Sleep(formPoll) {
		var answer Answer
		unchanged, err := d.read(ctx, key, &answer)
		switch {
		case err != nil:
			return nil, err
		case !answer.Given.IsZero():
			return &answer, nil
		case !unchanged.Absent:
			continue
		}
		claim := put(key, answer, store.IfAbsent)
		claim.Expires = time.Now().Add(formPatience)
		if err := d.Store.Do(ctx, claim); err != nil || !claim.Conflict {
			return nil, err
		}
	}
	return nil, refusal.Conflict.New("this form was sent before, and is still being carried out; look at the result before you repeat it")
}

func pageCipher(secret string) cipher.AEAD {
	key := sha256.Sum256([]byte(secret))
	block, _ := aes.NewCipher(key[:])              // the size is one that AES takes
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and the cipher is AES
	return aead
}
