package call

import (
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A User is the person whom the work is for, as an issuer vouched for them. It is
// zero if there is none. It holds PII, so it is stored only encrypted.
type User struct {
	Issuer  string        `json:"issuer,omitzero"` // its ID in the workspace
	Subject string        `json:"subject"`
	Claims  rawjson.Value `json:"claims,omitzero"` // an object of those that the issuer's settings list

	Recorded string `json:"recorded,omitzero"` // a keyed hash of the issuer and subject, for everything that is stored
}

// IsZero reports whether there is no user.
func (u User) IsZero() bool { return u.Subject == "" }

// For returns the caller as it acts for a user. What it begins for one user is
// not another's, so the user becomes part of its identity.
func (c Caller) For(u User) Caller {
	if c.Identity, _ = SplitIdentity(c.Identity); !u.IsZero() {
		c.Identity += "#" + u.Recorded
	}
	return c
}

// SplitIdentity returns the part of an identity that comes from a key, and the
// recorded name of its user, if it has one.
func SplitIdentity(identity string) (key, user string) {
	key, user, _ = strings.Cut(identity, "#")
	return key, user
}
