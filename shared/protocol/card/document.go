package card

import "github.com/hopgate/hopgate/shared/base/rawjson"

// A document is a 1.0 card without its signatures. The tags follow the rule by
// which the protocol signs one: a required field is always written, an optional
// one (a pointer) if it was set, and any other unless it has its default.
type document struct {
	profile
	SupportedInterfaces  []agentInterface          `json:"supportedInterfaces"`
	SecuritySchemes      map[string]securityScheme `json:"securitySchemes,omitempty"`
	SecurityRequirements []requirement             `json:"securityRequirements,omitempty"`
}

// A profile is the part of a card that is the peer's to write even when the
// gateway serves it.
type profile struct {
	Name               string       `json:"name"`
	Description        string       `json:"description"`
	Version            string       `json:"version"`
	Provider           *provider    `json:"provider,omitzero"`
	DocumentationURL   *string      `json:"documentationUrl,omitzero"`
	IconURL            *string      `json:"iconUrl,omitzero"`
	Capabilities       capabilities `json:"capabilities"`
	DefaultInputModes  []string     `json:"defaultInputModes"`
	DefaultOutputModes []string     `json:"defaultOutputModes"`
	Skills             []skill      `json:"skills"`
}

type agentInterface struct {
	URL             string `json:"url"`
	ProtocolBinding string `json:"protocolBinding"`
	ProtocolVersion string `json:"protocolVersion"`
	Tenant          string `json:"tenant,omitempty"`
}

type provider struct {
	Organization string `json:"organization"`
	URL          string `json:"url"`
}

type capabilities struct {
	Streaming         *bool       `json:"streaming,omitzero"`
	PushNotifications *bool       `json:"pushNotifications,omitzero"`
	ExtendedAgentCard *bool       `json:"extendedAgentCard,omitzero"`
	Extensions        []extension `json:"extensions,omitempty"`
}

type extension struct {
	URI         string        `json:"uri,omitempty"`
	Description string        `json:"description,omitempty"`
	Required    bool          `json:"required,omitzero"`
	Params      rawjson.Value `json:"params,omitempty"` //nolint:modernize // this JSON package omits an empty object too
}

type skill struct {
	ID                   string        `json:"id"`
	Name                 string        `json:"name"`
	Description          string        `json:"description"`
	Tags                 []string      `json:"tags"`
	Examples             []string      `json:"examples,omitempty"`
	InputModes           []string      `json:"inputModes,omitempty"`
	OutputModes          []string      `json:"outputModes,omitempty"`
	SecurityRequirements []requirement `json:"securityRequirements,omitempty"`
}

// A requirement's scopes stay as text, since SDKs have written them in two ways
// and the gateway has no use for them.
type requirement struct {
	Schemes map[string]rawjson.Value `json:"schemes,omitempty"`
}

type securityScheme struct {
	APIKey        *apiKeyScheme `json:"apiKeySecurityScheme,omitzero"`
	HTTP          *httpScheme   `json:"httpAuthSecurityScheme,omitzero"`
	OAuth2        *oauthScheme  `json:"oauth2SecurityScheme,omitzero"`
	OpenIDConnect *openIDScheme `json:"openIdConnectSecurityScheme,omitzero"`
	MutualTLS     *tlsScheme    `json:"mtlsSecurityScheme,omitzero"`
}

type apiKeyScheme struct {
	Description string `json:"description,omitempty"`
	Location    string `json:"location"`
	Name        string `json:"name"`
}

type httpScheme struct {
	Description  string `json:"description,omitempty"`
	Scheme       string `json:"scheme"`
	BearerFormat string `json:"bearerFormat,omitempty"`
}

type oauthScheme struct {
	Description string          `json:"description,omitempty"`
	Flows       map[string]flow `json:"flows"`
	MetadataURL string          `json:"oauth2MetadataUrl,omitempty"`
}

type flow struct {
	AuthorizationURL       string            `json:"authorizationUrl,omitempty"`
	DeviceAuthorizationURL string            `json:"deviceAuthorizationUrl,omitempty"`
	TokenURL               string            `json:"tokenUrl,omitempty"`
	RefreshURL             string            `json:"refreshUrl,omitempty"`
	Scopes                 map[string]string `json:"scopes"`
	PKCERequired           bool              `json:"pkceRequired,omitzero"`
}

type openIDScheme struct {
	Description string `json:"description,omitempty"`
	URL         string `json:"openIdConnectUrl"`
}

type tlsScheme struct {
	Description string `json:"description,omitempty"`
}
