package card

import (
	"cmp"
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// legacy holds the members of a card that only 0.3 has, or has in another form.
type legacy struct {
	URL                  string                   `json:"url"`
	PreferredTransport   string                   `json:"preferredTransport"`
	AdditionalInterfaces []legacyInterface        `json:"additionalInterfaces"`
	ProtocolVersion      string                   `json:"protocolVersion"`
	SupportsExtended     bool                     `json:"supportsAuthenticatedExtendedCard"`
	SecuritySchemes      map[string]rawjson.Value `json:"securitySchemes"`
}

type legacyInterface struct {
	URL       string `json:"url"`
	Transport string `json:"transport"`
}

// schemeWrappers maps a 0.3 scheme's type, folded, to its 1.0 member.
var schemeWrappers = map[string]string{
	"apikey":        "apiKeySecurityScheme",
	"http":          "httpAuthSecurityScheme",
	"oauth2":        "oauth2SecurityScheme",
	"openidconnect": "openIdConnectSecurityScheme",
	"mutualtls":     "mtlsSecurityScheme",
}

// unknownVersion marks an interface that is not to be called.
const unknownVersion = "unknown"

// upgrade adds to d whatever the card says only in 0.3's terms.
func (old legacy) upgrade(d *document) {
	// Beside 1.0's interfaces, a bare url is no promise to speak 0.3.
	var version a2a.Version
	if version.UnmarshalText([]byte(old.ProtocolVersion)) != nil && len(d.SupportedInterfaces) == 0 {
		version = a2a.V03 // 0.2 has the same methods
	} else if a2a.Named(old.ProtocolVersion) == a2a.V11 {
		version = a2a.V11
	}
	for _, i := range slices.Insert(old.AdditionalInterfaces, 0, legacyInterface{old.URL, old.PreferredTransport}) {
		if i.URL != "" {
			d.SupportedInterfaces = append(d.SupportedInterfaces,
				agentInterface{
					URL: i.URL, ProtocolBinding: cmp.Or(i.Transport, string(a2a.JSONRPC)),
					ProtocolVersion: cmp.Or(string(version), unknownVersion),
				})
		}
	}
	if d.Capabilities.ExtendedAgentCard == nil && old.SupportsExtended {
		d.Capabilities.ExtendedAgentCard = new(true)
	}
	for name, text := range old.SecuritySchemes {
		var scheme securityScheme
		if d.SecuritySchemes[name] == scheme && decode(wrapScheme(text), &scheme) == nil {
			d.SecuritySchemes[name] = scheme
		}
	}
}

// wrapScheme returns in 1.0's form a scheme that is in 0.3's, or in the form
// that the JavaScript SDK keeps in memory and that its server publishes.
func wrapScheme(scheme rawjson.Value) rawjson.Value {
	var wrapped rawjson.Value
	if wrapper := scheme.Get("scheme", "$case").Text(); wrapper != "" {
		return wrapped.With(scheme.Get("scheme", "value"), wrapper)
	}
	if in := scheme.Get("in"); !in.IsZero() {
		scheme = scheme.With(in, "location")
	}
	return wrapped.With(scheme, cmp.Or(schemeWrappers[rawjson.FoldName(scheme.Get("type").Text())], "unknown"))
}
