package infra

import (
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	sfn "github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/statemachines"
)

// stateMachineARNs starts the ARN of each kind's machine. Machines are named,
// because one's function may start it, and the two cannot refer to each other.
func (h *Hopgate) stateMachineARNs() string {
	return fmt.Sprintf("arn:%s:states:%s:%s:stateMachine:%s", *h.stack.Partition(), *h.stack.Region(), *h.stack.Account(), h.namePrefix())
}

func (h *Hopgate) addTimers() {
	h.StateMachines = map[timers.Kind]sfn.StateMachine{}
	for kind, name := range functions.Steps() {
		arn := h.Functions[name].FunctionArn()
		role := awsiam.NewRole(h.Construct, new(string(kind)+"TimerRole"), &awsiam.RoleProps{
			AssumedBy: awsiam.NewServicePrincipal(new("states.amazonaws.com"), nil),
		})
		allow(role, *arn, nil, "lambda:InvokeFunction")
		machine := sfn.NewStateMachine(h.Construct, new(string(kind)+"Timer"), &sfn.StateMachineProps{
			StateMachineName:        new(h.namePrefix() + string(kind)),
			DefinitionBody:          sfn.DefinitionBody_FromString(&statemachines.Timer),
			DefinitionSubstitutions: &map[string]*string{"Function": arn},
			Role:                    role,
		})
		excuse(machine, map[string]string{
			"SF1": "A standard workflow keeps its own history, which holds only IDs and times.",
			"SF2": "An execution only waits, so a trace would add nothing to its history.",
		})
		h.StateMachines[kind] = machine
	}
}
