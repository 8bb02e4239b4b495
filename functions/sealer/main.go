// The sealer function moves audit events into their signed chains.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/deploy/aws/sealer"
)

func main() { lambda.Start(sealer.Handler(function.Load())) }
