package card

import "github.com/hopgate/hopgate/shared/base/rawjson"

// A CallerScheme is one way in which a caller can authenticate to the gateway. Each
// puts a bearer credential in the Authorization header.
type CallerScheme struct {
	Name        string
	Description string
	OpenIDURL   string // of the issuer's configuration, if callers can discover it there
}

// security is what a served card says of the gateway's schemes, in each version's
// shape. Any one of them will do.
type security struct {
	schemes      map[string]securityScheme
	requirements []requirement

	legacySchemes      map[string]rawjson.Value // the versions share the member's name, so each has both forms
	legacyRequirements rawjson.Value
}

func describeSchemes(offered []CallerScheme) security {
	s := security{schemes: map[string]securityScheme{}, legacySchemes: map[string]rawjson.Value{}}
	var alternatives []rawjson.Value
	for _, o := range offered {
		scheme := securityScheme{HTTP: &httpScheme{Scheme: "bearer", Description: o.Description}}
		kind, member, fields := "http", "httpAuthSecurityScheme", rawjson.Marshal(scheme.HTTP)
		if o.OpenIDURL != "" {
			scheme = securityScheme{OpenIDConnect: &openIDScheme{URL: o.OpenIDURL, Description: o.Description}}
			kind, member, fields = "openIdConnect", "openIdConnectSecurityScheme", rawjson.Marshal(scheme.OpenIDConnect)
		}
		s.schemes[o.Name], s.legacySchemes[o.Name] = scheme, fields.With(rawjson.String(kind), "type").With(fields, member)
		s.requirements = append(s.requirements, requirement{Schemes: map[string]rawjson.Value{o.Name: rawjson.EmptyObject}})
		alternatives = append(alternatives, rawjson.EmptyObject.With(rawjson.Array(), o.Name))
	}
	s.legacyRequirements = rawjson.Array(alternatives...)
	return s
}
