// The tasks function serves the calls that read and cancel tasks.
package main

import (
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/serve/api"
)

func main() { function.ServeRoutes(api.Tasks) }
