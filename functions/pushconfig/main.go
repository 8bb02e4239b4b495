// The pushconfig function serves the calls that manage push notifications.
package main

import (
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/serve/api"
)

func main() { function.ServeRoutes(api.PushConfig) }
