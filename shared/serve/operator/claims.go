package operator

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A Mapping gives a role to the people whose ID token has Value in Claim.
type Mapping struct {
	Claim string `json:"claim,omitzero"` // the default is groups, or Cognito's cognito:groups
	Value string `json:"value"`
	Grant
}

// claims are the payload of a verified ID token.
type claims rawjson.Value

func (c claims) grants(mappings []Mapping) (grants []Grant) {
	for _, m := range mappings {
		if c.meet(m) {
			grants = append(grants, m.Grant)
		}
	}
	return distinct(grants)
}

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

// person returns what to call the token's subject.
func (c claims) person() string {
	if email := c.get("email").Text(); email != "" && c.have("email_verified", "true") {
		return email
	} else if email != "" {
		return email + " (unverified)"
	}
	return cmp.Or(c.get("preferred_username").Text(), c.get("cognito:username").Text(), c.get("sub").Text())
}
