package registry_test

import (
	"testing"

	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func TestAnAgentCoreEndpointImpliesItsPlatform(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"https://bedrock-agentcore.us-west-2.amazonaws.com/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aus-west-2%3A1%3Aruntime%2Fa-0/invocations/": true,

		"https://bedrock-agentcore.us-west-2.amazonaws.com/runtimes/a-0/invocations?accountId=1": true,
		"https://Bedrock-AgentCore.cn-north-1.amazonaws.com.cn:443/":                             true,
		"https://bedrock-agentcore-fips.us-east-1.api.aws./":                                     true,
		"https://vpce-0a-b.bedrock-agentcore.eu-west-1.vpce.amazonaws.com/":                      true,
		"https://proxy.example.com/aws/runtimes/arn:aws:x:runtime/a-0/invocations":               true,
		"https://bedrock-agentcore.us-west-2.amazonaws.com.example.com/a2a":                      false,
		"https://agentcore.example.com/runtimes/a2a":                                             false,
		"https://example.com/a2a?next=/runtimes/a/invocations":                                   false,
	} {
		if got := (registry.Agent{Endpoint: endpoint}).OnAgentCore(); got != want {
			t.Errorf("%s is on AgentCore: %t; want %t", endpoint, got, want)
		}
	}
}
