package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Sessions signs browsers in to the console. The cookie is a random secret,
// and the store holds the rest under its hash.
type Sessions struct {
	directory *Directory
	base      string
	path      string
	secure    bool
	origins   http.CrossOriginProtection
}

// Sessions returns the sessions of the console at a URL, such as
// https://example.com/prod/console. It does no I/O.
func (d *Directory) Sessions(consoleURL string) (*Sessions, error) {
	base, err := url.Parse(consoleURL)
	if err != nil {
		return nil, err
	}
	s := &Sessions{directory: d, base: strings.TrimRight(consoleURL, "/"), path: base.Path, secure: base.Scheme == "https"}
	return s, s.origins.AddTrustedOrigin(base.Scheme + "://" + base.Host)
}

// A session names its operator and holds no rights itself: they are read anew
// for each request.
type session struct {
	Name        string        `json:"name"`
	RootProof   registry.Hash `json:"root-proof,omitzero"` // of the cookie and the root token, so that changing the token ends it
	Edition     string        `json:"edition,omitzero"`    // of the provider's settings
	Revocations int           `json:"revocations,omitzero"`
}

const sessionCookie = "hopgate-session"

const sessions = "sessions" // their partition

func sessionKey(secret string) store.Key { return Space.Key(sessions, string(registry.HashOf(secret))) }

// EndSessions signs everyone out. A backup holds sessions that have ended since.
func (d *Directory) EndSessions(ctx context.Context) error {
	var ends []store.Op
	for item, err := range d.Store.Query(ctx, store.Range{Partition: Space.Partition(sessions)}) {
		if err != nil {
			return err
		}
		ends = append(ends, &store.Delete{Key: item.Key})
	}
	return d.Store.Do(ctx, ends...)
}

// SignIn starts a session for the holder of an operator token.
func (s *Sessions) SignIn(w http.ResponseWriter, r *http.Request, token string) error {
	if err := s.checkOrigin(r); err != nil {
		return err
	}
	token = strings.TrimSpace(token)
	by, err := s.directory.Authenticate(r.Context(), token)
	if err != nil {
		return err
	}
	secret, begun := rand.Text()+rand.Text(), session{Name: by.Name}
	if by.Name == rootName {
		begun.RootProof = registry.HashOf(secret + token)
	}
	return s.start(r.Context(), w, secret, begun, by)
}

func (s *Sessions) start(ctx context.Context, w http.ResponseWriter, secret string, begun session, by Operator, with ...*store.Put) error {
	write := put(sessionKey(secret), begun, store.IfAbsent)
	write.Expires = time.Now().Add(defaults.ConsoleSession)
	if err := s.directory.commit(ctx, by.eventAbout(audit.OperatorSignedIn, by.Name, by.Grants), append(with, write)...); err != nil {
		return err
	}
	s.setCookie(w, sessionCookie, secret, defaults.ConsoleSession)
	return nil
}

// Operator returns who is signed in, or a [refusal.OperatorUnauthenticated].
// It refuses a request that could change something and came from another origin.
func (s *Sessions) Operator(r *http.Request) (by Operator, err error) {
	if err := s.checkOrigin(r); err != nil {
		return by, err
	}
	if secret := s.cookie(r, sessionCookie); secret != "" {
		by, err = s.directory.resume(r.Context(), secret)
	}
	if err == nil && by.Name == "" {
		err = refusal.OperatorUnauthenticated.New("nobody is signed in")
	}
	return by, err
}

// resume returns the zero Operator if the session has ended.
func (d *Directory) resume(ctx context.Context, secret string) (nobody Operator, err error) {
	var current session
	if _, err := d.read(ctx, sessionKey(secret), &current); err != nil || current.Name == "" {
		return nobody, err
	}
	if current.Name == rootName {
		if root, err := d.RootToken(ctx); err != nil || !matches(secret+root, current.RootProof) {
			return nobody, err
		}
		return Root(), nil
	}
	if current.Edition != "" {
		var provider storedProvider
		if _, err := d.read(ctx, providerKey, &provider); err != nil || provider.Edition != current.Edition {
			return nobody, err
		}
	}
	var r record
	if _, err := d.read(ctx, accountKey(current.Name), &r); err != nil ||
		r.Status(time.Now()) != Active || r.Revocations != current.Revocations {
		return nobody, err
	}
	return r.Operator, nil
}

// SignOut ends the request's session, for every copy of its cookie.
func (s *Sessions) SignOut(w http.ResponseWriter, r *http.Request) error {
	by, err := s.Operator(r)
	if err == nil {
		end := put(sessionKey(s.cookie(r, sessionCookie)), session{}, store.Condition{}) // a transaction cannot delete
		end.Expires = time.Now()
		err = s.directory.commit(r.Context(), by.eventAbout(audit.OperatorSignedOut, by.Name, nil), end)
	}
	if err != nil && !errors.Is(err, refusal.OperatorUnauthenticated) {
		return err
	}
	s.setCookie(w, sessionCookie, "", ended)
	return nil
}

func (s *Sessions) checkOrigin(r *http.Request) error {
	if s.origins.Check(r) != nil {
		return refusal.CrossOrigin.New("the request came from another site")
	}
	return nil
}
