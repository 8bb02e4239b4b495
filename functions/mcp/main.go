// The mcp function serves the endpoints of tool servers.
package main

import (
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/serve/api"
)

func main() { function.ServeRoutes(api.MCP) }
