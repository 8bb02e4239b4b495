//go:build aws && linux

package rig

import (
	"context"
	"fmt"
	"strings"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

// createStateMachine has moto run the definition, with the rig's functions as its tasks.
func (r *Rig) createStateMachine(ctx context.Context, p properties) (attributes, error) {
	var declared struct {
		StateMachineName, DefinitionString, RoleArn string
		DefinitionSubstitutions                     map[string]string
	}
	if err := p.into(&declared); err != nil {
		return nil, err
	}
	for name, value := range declared.DefinitionSubstitutions {
		declared.DefinitionString = strings.ReplaceAll(declared.DefinitionString, "${"+name+"}", value)
		f := r.functions[value]
		if f == nil {
			continue
		}
		if !r.roleByARN(declared.RoleArn).allows(access{Action: "lambda:InvokeFunction", Resource: f.arn}) {
			return nil, fmt.Errorf("its role may not invoke the %s function", f.name)
		}
		r.Moto.HandleFunction(f.arn, func(event []byte) ([]byte, error) {
			if r.closed.Load() {
				return []byte("{}"), nil // it ends an execution, which moto would go on retrying
			}
			return f.Invoke(event)
		})
	}
	var created struct {
		ARN string `json:"stateMachineArn"`
	}
	err := r.Moto.Call(ctx, moto.StepFunctions, "CreateStateMachine", moto.Args{
		"name": declared.StateMachineName, "definition": declared.DefinitionString, "roleArn": declared.RoleArn,
	}, &created)
	return attributes{"Ref": created.ARN, "Arn": created.ARN}, err
}
