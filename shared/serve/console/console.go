// Package console is the operators' web interface. A page only reads a form,
// runs operations of package admin as the signed-in operator, and shows what
// they return.
package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// mount is where the gateway routes to the console, once any stage is stripped.
const mount = "/console"

const contentPolicy = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; " +
	"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

type console struct {
	service  *admin.Service
	sessions *operator.Sessions
	root     string // the console's path as browsers see it, with any stage
}

// New returns the handler for /console and all beneath it. It does no I/O.
func New(service *admin.Service) (http.Handler, error) {
	public, err := url.Parse(service.ConsoleURL())
	if err != nil {
		return nil, err
	}
	c := &console{service: service, root: public.EscapedPath()}
	if c.sessions, err = service.Operators().Sessions(service.ConsoleURL()); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for _, route := range Routes {
		mux.Handle(route.Method+" "+mount+route.Path, c.handler(route))
	}
	mux.Handle("/", c.handler(Route{Need: admin.WhoAmI.Need, serve: elsewhere}))
	return mux, nil
}

// elsewhere serves an address that no route has. It may be a page's with a slash at its end.
func elsewhere(v *visit) error {
	path, query, _ := strings.Cut(strings.TrimPrefix(v.Here(), v.root), "?")
	if page := strings.TrimRight(path, "/"); page != path && !v.posted() && pageAddress.MatchString(page) {
		v.redirect(withNotice(v.root+page+"?"+query, ""))
		return nil
	}
	return errNoPage()
}

func errNoPage() error { return refusal.NotFound.New("there is no such page") }

func (c *console) handler(route Route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cache-Control", "no-store")
		header.Set("Referrer-Policy", "same-origin") // with no-referrer, a form's Origin would be null
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")

		v := &visit{console: c, w: w, r: r, Live: route.isLive()}
		defer v.send()
		err := v.admit(route.Need)
		if err == nil {
			err = v.serveOnce(route.serve)
		}
		if errors.Is(err, refusal.OperatorUnauthenticated) {
			v.askToSignIn()
		} else if err != nil {
			v.refuse(err)
			v.show("refused", v.Heading(), nil)
		}
	}
}
