// The pushcallback function serves the callbacks that peers post notifications to.
package main

import (
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/serve/api"
)

func main() { function.ServeRoutes(api.PushCallback) }
