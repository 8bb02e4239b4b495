package operator

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A Mapping gives a role to the people who have Value in Claim.
type Mapping struct {
	Claim string `json:"claim,omitzero"` // the default is groups, or Cognito's cognito:groups
	Value string `json:"value"`
	Grant
}

// A profile is what the provider says of a person. Many providers put groups and
// addresses only in UserInfo. The two are not merged, so that one's email_verified
// cannot vouch for the other's address.
type profile struct{ idToken, userInfo claims }

func (p profile) grants(mappings []Mapping) (grants []Grant) {
	for _, m := range mappings {
		if p.idToken.meet(m) || p.userInfo.meet(m) {
			grants = append(grants, m.Grant)
		}
	}
	return distinct(grants)
}

// person returns what to call the person.
func (p profile) person() string {
	return cmp.Or(p.userInfo.name(), p.idToken.name(), p.subject())
}

func (p profile) subject() string { return p.idToken.get("sub").Text() }

// claims are a JSON object from the provider.
type claims rawjson.Value

func (c claims) meet(m Mapping) bool {
	switch m.Claim {
	case "":
		return c.have("groups", m.Value) || c.have("cognito:groups", m.Value)
	case "email": // at many providers a person can type in any address
		return c.have("email_verified", "true") && lowerASCII(c.get("email").Text()) == lowerASCII(m.Value)
	}
	return c.have(m.Claim, m.Value)
}

// lowerASCII leaves alone the letters, such as the Kelvin sign, that fold to
// plain ones but spell another person's address.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, text)
}

// have reports whether a claim is the value, or is a list that holds it.
func (c claims) have(name, value string) bool {
	claim := c.get(name)
	return slices.ContainsFunc(append(slices.Collect(claim.Elements()), claim), func(v rawjson.Value) bool {
		return v.IsSet() && (v.IsString() && v.Text() == value || !v.IsString() && v.String() == value)
	})
}

// get takes a name exactly as it is spelled, and failing that as a path with
// dots, such as Keycloak's realm_access.roles.
func (c claims) get(name string) rawjson.Value {
	for member, value := range rawjson.Value(c).Members() {
		if member == name {
			return value
		}
	}
	if outer, inner, nested := strings.Cut(name, "."); nested {
		return claims(c.get(outer)).get(inner)
	}
	return rawjson.Value{}
}

// name returns the person's address or user name, or "".
func (c claims) name() string {
	if email := c.get("email").Text(); email != "" && c.have("email_verified", "true") {
		return email
	} else if email != "" {
		return email + " (unverified)"
	}
	return cmp.Or(c.get("preferred_username").Text(), c.get("cognito:username").Text())
}
