// The rpc function serves the standard A2A endpoints.
package main

import (
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/serve/api"
)

func main() { function.ServeRoutes(api.RPC) }
