// The admin function serves the admin API and the console.
package main

import (
	"context"
	"log"

	"github.com/hopgate/hopgate/shared/deploy/aws/checks"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/deploy/aws/secrets"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/serve/console"
)

func main() {
	i := function.Load()
	g, vault := i.Gateway(), secrets.NewReader(i.AWS)
	service := admin.New(g.Pipeline, func(ctx context.Context) (string, error) { return vault.Read(ctx, i.OperatorSecret) })
	service.Checks = checks.All(i.AWS, i.Table)
	service.UseArchive(i.Archive())
	pages, err := console.New(service)
	if err != nil {
		log.Fatal(err)
	}
	g.Admin, g.Console = service.Handler(), pages
	i.Serve(g.Handler(api.Admin))
}
