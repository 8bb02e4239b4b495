package registry

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// An Agent is a peer that the workspace's keys can call.
type Agent struct {
	ID             string                   `json:"id"`
	Endpoint       string                   `json:"endpoint"`
	Status         Status                   `json:"status,omitzero"`
	Protocol       Protocol                 `json:"protocol,omitzero"`
	Binding        a2a.Binding              `json:"binding,omitzero"`
	Platform       Platform                 `json:"platform,omitzero"`
	Auth           Auth                     `json:"auth,omitzero"`
	TimeoutSeconds int                      `json:"timeout-seconds,omitzero"`
	SharedTasks    bool                     `json:"shared-tasks,omitzero"`
	PinTools       bool                     `json:"pin-tools,omitzero"`
	ForwardHeaders []string                 `json:"forward-headers,omitzero"`
	Caps           quota.Caps               `json:"caps,omitzero"`
	Delegation     delegation.AgentSettings `json:"delegation,omitzero"`
	PII            screen.Settings          `json:"pii,omitzero"` // over the workspace's
	card.Settings
}

// Auth is how the gateway authenticates to an agent, and where the credential
// comes from.
type Auth struct {
	peer.Auth
	CredentialEnv    string `json:"credential-env,omitzero"`    // read when the file is applied, and stored encrypted
	CredentialSecret string `json:"credential-secret,omitzero"` // a reference, read when a hop needs it
}

// A Status is whether an agent takes calls.
type Status string

// The statuses. An agent with none is active.
const (
	Active    Status = "active"
	Disabled  Status = "disabled"
	Suspended Status = "suspended"
)

// Values implements [field.Enum].
func (Status) Values() []Status { return []Status{Active, Disabled, Suspended} }

// UnmarshalText reads a status.
func (s *Status) UnmarshalText(text []byte) error { return field.Choose(s, text) }

// Timeout returns how long the agent has for a whole answer.
func (a Agent) Timeout() time.Duration {
	return cmp.Or(time.Duration(a.TimeoutSeconds)*time.Second, defaults.PeerTimeout)
}

// Validate checks the agent.
func (a Agent) Validate(rules egress.Rules) error {
	if !IsID(a.ID) {
		return field.Errorf("id", "A2A_AGENT_ID_INVALID: %q is not a valid ID; %s", a.ID, idRule)
	}
	for i, name := range a.ForwardHeaders {
		if !forwardable(name) {
			return field.Errorf(field.Index("forward-headers", i), "%q cannot be forwarded; remove it", name)
		}
	}
	if a.Binding == a2a.GRPC && a.Auth.Query != "" {
		return field.Errorf("auth.query", "a gRPC call has no query; name a header for the key")
	}
	if a.Delegation.Organisation != "" && a.Auth.Mode == peer.Delegated {
		return field.Errorf("auth.mode", "a user's token does not cross to another organisation; use the key that the partner issued")
	}
	return cmp.Or(
		a.checkProtocol(),
		field.Within("caps", a.Caps.Validate()),
		field.Within("delegation", a.Delegation.Validate()),
		a.Settings.Validate(rules),
		field.Within("endpoint", a.checkEndpoint(rules)),
		field.Within("auth", a.Auth.validate(rules)),
		field.Between("timeout-seconds", a.TimeoutSeconds, 1, 870), // Lambda stops at 900
	)
}

func (a Agent) checkEndpoint(rules egress.Rules) error {
	if a.Endpoint == "" {
		return errors.New("give the URL at which the agent takes calls")
	}
	err := rules.CheckURL(a.Endpoint)
	if !errors.Is(err, egress.ErrNotHTTPS) {
		return err
	}
	if cmp.Or(a.Status, Active) != Active { // it is sent nothing, so it may keep its scheme
		return nil
	}
	return errors.New(refusal.EndpointNotHTTPS.Code + ": " + err.Error())
}

// HasCredential reports whether the agent is called with a stored credential.
func (a Auth) HasCredential() bool { return a.CredentialEnv != "" || a.CredentialSecret != "" }

func (a Auth) validate(rules egress.Rules) error {
	sourced := a.HasCredential()
	needed := a.Scheme == peer.MutualTLS || a.Mode != peer.Delegated && a.Scheme.TakesCredential()
	switch {
	case a.CredentialEnv != "" && a.CredentialSecret != "":
		return field.Errorf("credential-secret", "keep either credential-env or credential-secret")
	case sourced && !needed:
		return errors.New("this mode and scheme present no stored credential; remove it")
	case !sourced && needed && a.Scheme != "":
		return field.Errorf("scheme", "%s needs a credential; add credential-env, the name of a variable that holds it", a.Scheme)
	}
	return a.Validate(rules)
}

// forwardable keeps the caller from supplying, through an agent's allow list,
// a header that carries a credential or that the gateway sets itself.
func forwardable(name string) bool {
	reserved := []string{
		"Authorization", "Proxy-", "Cookie", "Host", "Content-", "Accept-Encoding", "Connection", "Keep-Alive",
		"Transfer-Encoding", "Trailer", "Upgrade", "Expect", "X-Delegated-", "X-Dvara-", "X-Hopgate-", "X-Amz",
		"X-Session-Id", "X-Trace-Id", "Traceparent", "A2a-", "X-A2a-", "Mcp-", "Last-Event-Id",
	}
	name = http.CanonicalHeaderKey(name)
	return httpguts.ValidHeaderFieldName(name) && name != "Te" && name != "Accept" &&
		!slices.ContainsFunc(reserved, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Peer describes an agent as it is declared, with no credential.
func (s *Settings) Peer(workspace string, a Agent) card.Agent {
	target := peer.Target{Workspace: workspace, Agent: a.ID, Auth: a.Auth.Auth}
	if a.OnAgentCore() { // the gateway's own calls share a session, so that each does not start a machine
		target.RuntimeSession = peer.NewRuntimeSession(workspace, a.ID)
	}
	return card.Agent{
		Target: target, Settings: a.Settings, Discovery: s.Discovery,
		Endpoint: a.Endpoint, Protocol: a.Protocol.version(), Binding: a.Binding, MaxBytes: s.ResponseLimits.Body(),
	}
}
