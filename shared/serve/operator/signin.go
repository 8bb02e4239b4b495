package operator

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// CallbackPath is where, beneath the console, the provider sends people back.
const CallbackPath = "/callback"

const attemptCookie = "hopgate-sign-in"

// An attempt is a sign-in under way. It travels encrypted in a cookie, so any
// instance can finish it and a stranger's requests write nothing to the store.
type attempt struct {
	State, Nonce, Verifier string
	Edition                string // of the provider's settings
	Next                   string
	Expires                time.Time
}

// Begin returns the provider's URL to send the browser to. Next is the path
// beneath the console at which the person should end up.
func (s *Sessions) Begin(w http.ResponseWriter, r *http.Request, next string) (location string, err error) {
	ctx, done := s.directory.outbound(r.Context())
	defer done()
	rp, err := s.directory.relyingParty(ctx, s.base+CallbackPath)
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(next, "/") || len(next) > 1024 {
		next = ""
	}
	a := attempt{
		State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(),
		Edition: rp.settings.Edition, Next: strings.ToValidUTF8(next, ""), Expires: time.Now().Add(defaults.SignInWindow),
	}
	plain, err := json.Marshal(a)
	if err != nil {
		return "", err
	}
	encrypted, err := s.directory.Keyring.Encrypt(ctx, Purpose, plain, attemptCookie)
	if err != nil {
		return "", err
	}
	s.setCookie(w, attemptCookie, base64.RawURLEncoding.EncodeToString(encrypted), defaults.SignInWindow)
	return rp.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), nil
}

// Finish takes the request to [CallbackPath], starts the person's session and
// returns the URL in the console to send the browser to.
func (s *Sessions) Finish(w http.ResponseWriter, r *http.Request) (location string, err error) {
	query := r.URL.Query()
	a, ok := s.attempt(r)
	if !ok || a.State != query.Get("state") {
		return "", refusal.SignInFailed.New("this browser has no such sign-in under way, or it took too long")
	}
	s.setCookie(w, attemptCookie, "", ended)
	if query.Has("error") {
		return "", refusal.SignInFailed.New("the provider refused the sign-in")
	}
	ctx, done := s.directory.outbound(r.Context())
	defer done()
	rp, err := s.directory.relyingParty(ctx, s.base+CallbackPath)
	if err != nil {
		return "", err
	} else if rp.settings.Edition != a.Edition {
		return "", refusal.SignInFailed.New("the provider's settings changed meanwhile")
	}
	who, err := rp.redeem(ctx, query.Get("code"), a)
	if err != nil {
		return "", err
	}
	return s.base + a.Next, s.admit(ctx, w, rp.settings, who)
}

func (s *Sessions) attempt(r *http.Request) (a attempt, ok bool) {
	encrypted, err := base64.RawURLEncoding.DecodeString(s.cookie(r, attemptCookie))
	if err != nil {
		return a, false
	}
	plain, err := s.directory.Keyring.Decrypt(r.Context(), Purpose, encrypted, attemptCookie)
	ok = err == nil && json.Unmarshal(plain, &a) == nil && time.Now().Before(a.Expires)
	return a, ok
}

// admit starts a session for a person.
func (s *Sessions) admit(ctx context.Context, w http.ResponseWriter, provider storedProvider, who profile) error {
	d, grants := s.directory, who.grants(provider.Roles)
	if len(grants) == 0 {
		return refusal.OperatorForbidden.New("none of your groups or claims is mapped to a role")
	}
	name, err := d.pseudonym(ctx, provider.Issuer, who.subject())
	if err != nil {
		return err
	}
	r := record{Account: Account{Created: time.Now().UTC()}}
	unchanged, err := d.read(ctx, accountKey(name), &r)
	if err != nil {
		return err
	} else if !r.Revoked.IsZero() {
		return refusal.OperatorForbidden.New("your access, as %s, was revoked", name)
	}
	r.Operator = Operator{Name: name, Grants: grants}
	if r.EncryptedPerson, err = d.Keyring.Encrypt(ctx, Purpose, []byte(who.person()), "person", name); err != nil {
		return err
	}
	begun := session{Name: name, Edition: provider.Edition, Revocations: r.Revocations}
	return s.start(ctx, w, rand.Text()+rand.Text(), begun, r.Operator, put(accountKey(name), r, unchanged))
}

// pseudonym returns a person's name in the audit chain. It is a keyed hash,
// because some providers' subjects are e-mail addresses. It stays under the
// first key, so that a rotation does not rename anyone or undo a revocation.
func (d *Directory) pseudonym(ctx context.Context, issuer, subject string) (string, error) {
	key, err := d.Keyring.First(ctx, Purpose)
	if err != nil {
		return "", err
	}
	return "sso:" + hex.EncodeToString(key.MAC(issuer, subject)[:10]), nil
}
