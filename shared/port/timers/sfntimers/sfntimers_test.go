//go:build aws

package sfntimers_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/timers/sfntimers"
	"github.com/hopgate/hopgate/shared/port/timers/timerstest"
	"github.com/hopgate/hopgate/statemachines"
)

func TestContract(t *testing.T) {
	timerstest.Run(t, func(t *testing.T, step timers.Step) (timers.Timers, timers.Kind) {
		const place = moto.Region + ":" + moto.Account
		server, name := moto.For(t), rand.Text()
		function, handler := "arn:aws:lambda:"+place+":function:"+name, lambda.NewHandler(sfntimers.Handler(step, 0))
		server.HandleFunction(function, func(event []byte) ([]byte, error) { return handler.Invoke(t.Context(), event) })
		err := server.Call(t.Context(), moto.StepFunctions, "CreateStateMachine", moto.Args{
			"name": name, "roleArn": "arn:aws:iam::" + moto.Account + ":role/test",
			"definition": strings.ReplaceAll(statemachines.Timer, "${Function}", function),
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return sfntimers.New(server.Config(), "arn:aws:states:"+place+":stateMachine:"), timers.Kind(name)
	})
}
