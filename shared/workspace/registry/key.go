package registry

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Key lets a caller into a workspace, by a secret of which only the hash is kept,
// or by an issuer's token for a subject.
type Key struct {
	ID      string     `json:"id"`
	Agent   string     `json:"agent,omitzero"` // whom the key speaks for
	SHA256  Hash       `json:"sha256,omitzero"`
	Issuer  string     `json:"issuer,omitzero"`
	Subject string     `json:"subject,omitzero"` // in which * stands for any text
	Scopes  []Scope    `json:"scopes,omitzero"`  // nil for all
	Expires time.Time  `json:"expires,omitzero"`
	Caps    quota.Caps `json:"caps,omitzero"`
	delegation.KeySettings
}

// Validate checks the key.
func (k Key) Validate() error {
	switch {
	case k.SHA256 == "" && k.Issuer == "" && k.Subject == "":
		return field.Errorf("sha256", "%v", errHash)
	case k.SHA256 != "" && k.Issuer+k.Subject != "":
		return field.Errorf("sha256", "a key has either a sha256, or an issuer and a subject")
	case k.SHA256 == "" && k.Issuer == "":
		return field.Errorf("issuer", "give the ID of the issuer whose subject this is")
	case k.SHA256 == "" && (k.Subject == "" || len(k.Subject) > defaults.MaxSubjectBytes):
		return field.Errorf("subject", `give the subject of the issuer's tokens, or "*" for all, in at most %d bytes`,
			defaults.MaxSubjectBytes)
	case k.Scopes != nil && len(k.Scopes) == 0:
		return field.Errorf("scopes", "an empty list could mean none or all; name a scope, or leave scopes out for all")
	}
	return cmp.Or(checkID("id", k.ID), checkID("agent", k.Source()), field.Within("caps", k.Caps.Validate()))
}

// CheckIssuer checks that the key's issuer, if it has one, is among the workspace's.
func (k Key) CheckIssuer(s *Settings) error {
	if k.Issuer != "" && s.Issuer(k.Issuer) == nil {
		return field.Errorf("issuer", "list %s under the workspace's issuers", k.Issuer)
	}
	return nil
}

// Hash returns what the key is stored and revoked under.
func (k Key) Hash() Hash {
	if k.Issuer != "" {
		return Subject{k.Issuer, k.Subject}.hash()
	}
	return k.SHA256
}

// HashField returns the name of the setting that gives the key its hash.
func (k Key) HashField() string {
	if k.Issuer != "" {
		return "subject"
	}
	return "sha256"
}

// Source returns the caller's name in policies and audit events.
func (k Key) Source() string { return cmp.Or(k.Agent, k.ID) }

// Identity returns who owns what the key starts. Keys that speak for one agent
// share it, and a key never shares it with an agent of the same name.
func (k Key) Identity() string {
	if k.Agent != "" {
		return "agent:" + k.Agent
	}
	return "key:" + k.ID
}

// Facts returns what the controls know of a caller with the key.
func (k Key) Facts(workspace string) call.Caller {
	return call.Caller{Workspace: workspace, Key: k.ID, Agent: k.Agent, Identity: k.Identity(), SpendCapped: k.Caps.OnSpend()}
}

// Allows reports whether the key has the scope.
func (k Key) Allows(scope Scope) bool { return len(k.Scopes) == 0 || slices.Contains(k.Scopes, scope) }

// A Scope is a kind of call that a key can be limited to.
type Scope string

// The scopes.
const (
	ScopeSend Scope = "a2a:send"
	ScopeRead Scope = "a2a:read"
)

// Values implements [field.Enum].
func (Scope) Values() []Scope { return []Scope{ScopeSend, ScopeRead} }

// UnmarshalText reads a scope.
func (s *Scope) UnmarshalText(text []byte) error { return field.Choose(s, text) }

// A Hash is the SHA-256 of a key's secret, in lower-case hex.
type Hash string

// errHash does not quote the value, which is often the secret itself.
var errHash = errors.New(
	"give the 64 hex digits of the key's SHA-256, as `printf %s KEY | sha256sum` prints them, or use `hopgate keys create`")

// UnmarshalText reads a hash in either letter case.
func (h *Hash) UnmarshalText(text []byte) error {
	digits := strings.ToLower(strings.TrimSpace(string(text)))
	if sum, err := hex.DecodeString(digits); err != nil || len(sum) != sha256.Size {
		return errHash
	}
	*h = Hash(digits)
	return nil
}

// HashOf returns the hash of a secret.
func HashOf(secret string) Hash {
	sum := sha256.Sum256([]byte(secret))
	return Hash(hex.EncodeToString(sum[:]))
}

// NewSecret returns a new bearer key. The prefix lets secret scanners find it.
func NewSecret() string { return "hg_" + rand.Text() + rand.Text() }
