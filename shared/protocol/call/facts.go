// Package call describes a call in terms that belong to no protocol. It is all
// that the controls know of one, so a control is written once for every
// protocol, version and binding.
package call

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// Facts are what the gateway knows about a call before it decides anything.
// They do not change once the call has been resolved.
type Facts struct {
	ID   string // the hop's, from audit.NewID
	Time time.Time
	Kind Kind

	Operation string        // as policies and audit events name it
	Protocol  string        // the version that the caller speaks
	RequestID rawjson.Value // the caller's own ID for the request
	Header    http.Header
	Round     uint64 // tells apart the requests of a call that is asked for input; zero for the first

	Caller Caller
	User   User
	Chain  Chain
	Target string // the agent's ID
	Skill  Skill

	// Session is the session of the task that the call is about, else that of
	// its chain, else the one that it names.
	Session Name

	Content Content
}

// A Caller is an authenticated key.
type Caller struct {
	Workspace string
	Key       string // its ID
	Agent     string // that the key speaks for, if any
	Identity  string // who owns the tasks and contexts that the call begins

	SpendCapped bool // the key has a cap on its spend

	// DelegatedToken is the user's own token, if the call has one. It is a secret.
	DelegatedToken string
}

// Source returns the caller's name in policies and audit events.
func (c Caller) Source() string { return cmp.Or(c.Agent, c.Key) }

// A Chain says where a call stands among those that led to it.
type Chain struct {
	Depth     int      // one for a call that no other led to
	Root      string   // the source of the first call
	Authority []string // that the call's tree gives it; an entry can end in *
}

// Grants reports whether an authority covers an entry, by name or by a wildcard.
func Grants(authority []string, entry string) bool {
	return slices.ContainsFunc(authority, func(grant string) bool {
		prefix, wild := strings.CutSuffix(grant, "*")
		return entry == grant || wild && !strings.HasSuffix(prefix, "*") && strings.HasPrefix(entry, prefix)
	})
}

// A Name is an identifier that a caller chose, and which could hold PII.
type Name struct {
	Text     string // for rules to match
	Recorded string // for everything that is stored or passed on
}

// Content is what a call carries, as it arrived. A request can be megabytes,
// so each part is read only when a control asks for it.
type Content interface {
	// Size returns the bytes that the content takes, and TextLength the
	// characters in its text.
	Size() int
	TextLength() int

	// Data returns its structured parts.
	Data() []rawjson.Value
	// Metadata returns the metadata of the call, and that of its message.
	Metadata() (call, message rawjson.Value)
	// Envelope returns the delegation envelope, if there is one.
	Envelope() rawjson.Value

	// Payload returns what a retry must repeat under an idempotency key.
	Payload() rawjson.Value
	// Identity returns what a retry must repeat if it has no such key.
	Identity() (content rawjson.Value, id string)
	// Fingerprint returns a hash of what the call asks for, without its IDs and
	// however its JSON is spelt. A short text can be found from it by trial, so it
	// is stored only under a key.
	Fingerprint() uint64
}
