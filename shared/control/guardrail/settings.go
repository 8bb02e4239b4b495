package guardrail

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/glob"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A Guardrail is a service that judges text, as a workspace declares it.
type Guardrail struct {
	ID      string  `json:"id"`
	URL     string  `json:"url,omitzero"` // with Bedrock, in place of its regional endpoint
	Bedrock Bedrock `json:"bedrock,omitzero"`

	Agents    []string  `json:"agents,omitzero"`    // patterns; none means all
	Direction Direction `json:"direction,omitzero"` // none means both
	Shadow    bool      `json:"shadow,omitzero"`

	CredentialEnv    string `json:"credential-env,omitzero"`
	CredentialSecret string `json:"credential-secret,omitzero"`
	Header           string `json:"header,omitzero"` // that carries the credential, if it is no bearer token

	TimeoutSeconds int      `json:"timeout-seconds,omitzero"`
	MaxTextBytes   int      `json:"max-text-bytes,omitzero"`
	Stream         Delivery `json:"stream,omitzero"`
	WindowBytes    int      `json:"window-bytes,omitzero"`
}

// A Direction is the way that a text travels.
type Direction string

// The directions.
const (
	Request Direction = "request"
	Reply   Direction = "reply"
)

// Values implements [field.Enum].
func (Direction) Values() []Direction { return []Direction{Request, Reply} }

// UnmarshalText reads a direction.
func (d *Direction) UnmarshalText(text []byte) error { return field.Choose(d, text) }

// A Delivery says when a stream is judged.
type Delivery string

// The ways to judge a stream.
const (
	InWindows Delivery = "windows"
	Hold      Delivery = "hold"
)

// Values implements [field.Enum].
func (Delivery) Values() []Delivery { return []Delivery{InWindows, Hold} }

// UnmarshalText reads a delivery.
func (d *Delivery) UnmarshalText(text []byte) error { return field.Choose(d, text) }

// A Set is some of a workspace's guardrails.
type Set []Guardrail

// For returns the guardrails that judge one direction of an agent's calls.
func (s Set) For(agent string, direction Direction) (found Set) {
	for _, g := range s {
		covers := len(g.Agents) == 0 || slices.ContainsFunc(g.Agents, func(pattern string) bool {
			return glob.Match(strings.TrimSpace(pattern), agent)
		})
		if covers && cmp.Or(g.Direction, direction) == direction {
			found = append(found, g)
		}
	}
	return found
}

// Enforced returns the guardrails that can stop a text.
func (s Set) Enforced() Set {
	return slices.DeleteFunc(append(Set(nil), s...), func(g Guardrail) bool { return g.Shadow })
}

// Validate checks everything but the ID, which is the workspace's to check.
func (g Guardrail) Validate(rules egress.Rules) error {
	switch {
	case g.URL == "" && !g.onBedrock():
		return field.Errorf("url", "give the URL that judges text, or a bedrock guardrail")
	case g.CredentialEnv != "" && g.CredentialSecret != "":
		return field.Errorf("credential-secret", "keep either credential-env or credential-secret")
	case g.Header != "" && (!g.hasCredential() || g.onBedrock()):
		return field.Errorf("header", "is for the credential of a guardrail at a url; add credential-env, or remove this")
	case g.Agents != nil && len(g.Agents) == 0,
		slices.ContainsFunc(g.Agents, func(pattern string) bool { return strings.TrimSpace(pattern) == "" }):
		return field.Errorf("agents", "give IDs or patterns such as pay*, or leave it out to cover every agent")
	case g.Stream == Hold && g.WindowBytes != 0:
		return field.Errorf("window-bytes", "a stream that is held has no windows; remove one of the two")
	}
	return cmp.Or(
		field.Within("bedrock", g.Bedrock.validate()),
		field.Within("url", g.checkURL(rules)),
		g.auth().Validate(rules),
		field.Between("timeout-seconds", g.TimeoutSeconds, 1, 20), // a notification has 25 seconds in all
		field.Between("max-text-bytes", g.MaxTextBytes, 1000, defaults.MaxGuardrailText),
		field.Between("window-bytes", g.WindowBytes, 1, 1<<20),
	)
}

func (g Guardrail) checkURL(rules egress.Rules) error {
	if g.onBedrock() && strings.ContainsAny(g.URL, "?#") {
		return errors.New("has a query or a fragment; write it as https://host")
	}
	return rules.CheckURL(g.endpoint())
}

func (g Guardrail) onBedrock() bool { return g.Bedrock != Bedrock{} }

func (g Guardrail) hasCredential() bool { return g.CredentialEnv != "" || g.CredentialSecret != "" }

func (g Guardrail) endpoint() string {
	if g.onBedrock() {
		return g.Bedrock.endpoint(g.URL)
	}
	return g.URL
}

// Origin returns the scheme and host that the guardrail's credential is sent to.
func (g Guardrail) Origin() string {
	u, err := url.Parse(g.endpoint())
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

func (g Guardrail) auth() peer.Auth {
	switch {
	case g.Header != "":
		return peer.Auth{Scheme: peer.APIKey, Header: g.Header}
	case g.hasCredential():
		return peer.Auth{Scheme: peer.HTTP}
	case g.onBedrock():
		return peer.Auth{Scheme: peer.SigV4, Service: "bedrock", Region: g.Bedrock.region()}
	}
	return peer.Auth{Scheme: peer.None}
}

// CheckCredential reports whether a value can be sent as the guardrail's credential.
func (g Guardrail) CheckCredential(_ egress.Rules, value string) error {
	return g.auth().CheckCredential(value)
}

func (g Guardrail) timeout() time.Duration {
	return cmp.Or(time.Duration(g.TimeoutSeconds)*time.Second, defaults.GuardrailTimeout)
}

func (g Guardrail) textBytes() int {
	if g.onBedrock() {
		return cmp.Or(g.MaxTextBytes, defaults.BedrockTextBytes)
	}
	return cmp.Or(g.MaxTextBytes, defaults.GuardrailTextBytes)
}
