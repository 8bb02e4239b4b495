// The pushstep function retries push deliveries.
package main

import (
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
)

func main() { function.Load().RunStep(push.Timer) }
