package infra

import (
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/deploy/aws/peers"
)

// invokeActions are what it takes to call an agent or a guardrail, by the service that hosts it.
var invokeActions = map[string][]string{
	"execute-api":       {"execute-api:Invoke"},
	"lambda":            {"lambda:InvokeFunctionUrl", "lambda:InvokeFunction"},
	"bedrock-agentcore": {"bedrock-agentcore:InvokeAgentRuntime", "bedrock-agentcore:GetAgentCard"},
	"bedrock":           {"bedrock:ApplyGuardrail"},
	"vpc-lattice":       {"vpc-lattice-svcs:Invoke"},
}

func (h *Hopgate) workspaceRoleARNs() string {
	return fmt.Sprintf("arn:%s:iam::%s:role/%s", *h.stack.Partition(), *h.stack.Account(), h.namePrefix())
}

func (h *Hopgate) addWorkspaceRoles() {
	var callers []awsiam.IPrincipal
	for _, f := range functions.All {
		if f.Peers {
			callers = append(callers, awsiam.NewArnPrincipal(h.Functions[f.Name].Role().RoleArn()))
		}
	}
	h.WorkspaceRoles = map[string]awsiam.Role{}
	for _, id := range slices.Sorted(maps.Keys(h.options.Workspaces)) {
		role := awsiam.NewRole(h.Construct, new("Workspace "+id), &awsiam.RoleProps{
			RoleName:    new(h.namePrefix() + peers.RoleSuffix(id)),
			Description: new(fmt.Sprintf("What the workspace %s of %s may use", id, h.name)),
			AssumedBy:   awsiam.NewCompositePrincipal(callers...),
		})
		for _, secret := range h.options.Workspaces[id].Secrets {
			allow(role, secret, nil, "secretsmanager:GetSecretValue")
		}
		for _, agent := range h.options.Workspaces[id].Invoke {
			allow(role, agent, nil, actionsFor(agent)...)
		}
		// However wide a wildcard is, a workspace does not become the operator.
		role.AddToPolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Effect: awsiam.Effect_DENY, Actions: list("secretsmanager:GetSecretValue"), Resources: list(*h.OperatorToken.SecretArn()),
		}))
		excuse(role, map[string]string{"IAM5": "Any wildcard here is one that the deployer wrote."})
		h.WorkspaceRoles[id] = role
	}
}

// actionsFor gives a token every action, of which only its own service's can apply.
func actionsFor(arn string) (actions []string) {
	for _, service := range slices.Sorted(maps.Keys(invokeActions)) {
		if serviceOf(arn) == service || serviceOf(arn) == "" {
			actions = append(actions, invokeActions[service]...)
		}
	}
	return actions
}
