package registry

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
)

// A Platform is a host of agents that asks more of a caller than A2A does.
type Platform string

// AgentCore is Amazon Bedrock AgentCore Runtime.
const AgentCore Platform = "agentcore"

// Values implements [field.Enum].
func (Platform) Values() []Platform { return []Platform{AgentCore} }

// UnmarshalText reads a platform.
func (p *Platform) UnmarshalText(text []byte) error { return field.Choose(p, text) }

// An AgentCore endpoint is known by its host, which may be a FIPS, dual-stack or
// PrivateLink one, or by its path, which a proxy keeps.
var (
	agentCoreHost = regexp.MustCompile(`(?i)(^|\.)bedrock-agentcore(-fips)?\.[a-z0-9-]+\.((vpce\.)?amazonaws\.com(\.cn)?|api\.aws)\.?$`)
	agentCorePath = regexp.MustCompile(`/runtimes/.+/invocations/?$`)
)

// OnAgentCore reports whether the agent's platform is AgentCore, by its setting or
// by its endpoint.
func (a Agent) OnAgentCore() bool {
	if a.Platform != "" {
		return a.Platform == AgentCore
	}
	if endpoint := strings.ToLower(a.Endpoint); !strings.Contains(endpoint, "agentcore") && !strings.Contains(endpoint, "/runtimes/") {
		return false // every hop asks, so most are spared the parsing
	}
	u, err := url.Parse(a.Endpoint)
	return err == nil && (agentCoreHost.MatchString(u.Hostname()) || agentCorePath.MatchString(u.Path))
}
