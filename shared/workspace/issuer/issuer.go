// Package issuer verifies the tokens of a workspace's own identity providers.
package issuer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/jwks"
)

// An Issuer is an identity provider whose tokens for one audience a workspace accepts.
type Issuer struct {
	ID       string `json:"id"`
	URL      string `json:"url"`      // as its tokens give it in iss
	Audience string `json:"audience"` // in aud, or in client_id if they have no aud

	// Its keys are found through OpenID discovery, unless one of these is set.
	JWKSURL string `json:"jwks-url,omitzero"`
	JWKS    string `json:"jwks,omitzero"`

	SubjectClaim string `json:"subject-claim,omitzero"` // the default is sub

	Users  bool     `json:"users,omitzero"`  // its tokens name the person whom the work is for
	Claims []string `json:"claims,omitzero"` // that travel with that person

	Scopes []string `json:"scopes,omitzero"` // for an MCP client to ask for when it signs its user in
}

// Validate checks all but the ID, under the deployment's egress rules.
func (i *Issuer) Validate(rules egress.Rules) error {
	switch {
	case i.URL == "" || strings.ContainsAny(i.URL, "?# ") || strings.Contains(i.URL, "/.well-known/"):
		return field.Errorf("url", "give the issuer as its tokens do in iss, such as https://login.example.com")
	case strings.TrimSpace(i.Audience) == "":
		return field.Errorf("audience", "give the aud of the tokens that are meant for this workspace")
	case i.JWKS != "" && i.JWKSURL != "":
		return field.Errorf("jwks-url", "give either jwks-url or jwks, or neither to use OpenID discovery")
	case i.Claims != nil && !i.Users:
		return field.Errorf("claims", "only a user's claims are kept; set users: true, or leave claims out")
	}
	if n := slices.IndexFunc(i.Scopes, func(scope string) bool { return len(strings.Fields(scope)) != 1 }); n >= 0 {
		return field.Errorf(field.Index("scopes", n), "give one scope in each entry")
	}
	taken := []string{"subject", "issuer"} // a condition reads these beside the claims
	for n, name := range i.Claims {
		if name == "" || slices.ContainsFunc(taken, func(other string) bool { return rawjson.SameName(name, other) }) {
			return field.Errorf(field.Index("claims", n), "list each claim once, and none that is called subject or issuer")
		}
		taken = append(taken, name)
	}
	return i.checkKeys(rules)
}

func (i *Issuer) checkKeys(rules egress.Rules) error {
	switch {
	case i.JWKS != "":
		_, err := jwks.Parse(i.JWKS)
		return field.Within("jwks", err)
	case i.JWKSURL != "":
		return field.Within("jwks-url", rules.CheckURL(i.JWKSURL))
	}
	return field.Within("url", rules.CheckURL(i.URL))
}

// Listed returns an object of those of a token's claims that travel with its user.
func (i *Issuer) Listed(claims map[string]rawjson.Value) rawjson.Value {
	var listed rawjson.Object
	for _, name := range i.Claims {
		if value := claims[name]; value.IsString() && (name == "groups" || name == "roles") {
			listed.Add(name, rawjson.Array(value)) // some providers give a person's only one without its list
		} else if value.IsSet() {
			listed.Add(name, value)
		}
	}
	return listed.Value()
}

// Discoverable reports whether the issuer is known to publish an OpenID configuration.
func (i *Issuer) Discoverable() bool { return i.JWKS == "" && i.JWKSURL == "" }

// Address returns the issuer and audience, which together belong to one workspace.
func (i *Issuer) Address() Address { return newAddress(i.URL, i.Audience) }

// An Address says who made a token, and for whom.
type Address struct{ Issuer, Audience string }

func newAddress(issuer, audience string) Address {
	return Address{strings.TrimSuffix(issuer, "/"), audience} // see jwks.SameIssuer
}

// Keys returns where the issuer's public keys are.
func (i *Issuer) Keys() jwks.Source {
	return jwks.Source{Pinned: i.JWKS, URL: i.JWKSURL, Issuer: i.URL}
}

func (i *Issuer) subjectClaim() string { return cmp.Or(i.SubjectClaim, "sub") }
