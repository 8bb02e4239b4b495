package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func TestALargeTreeIsShownAPageAtATime(t *testing.T) {
	r := &rig{TB: t}
	gateway, service := r.serve()
	peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"kind":"message","messageId":"m","role":"agent","parts":[]}}`)
	}))
	t.Cleanup(peer.Close)
	_, err := service.Apply(t.Context(), admin.Root, admin.Application{File: fmt.Sprintf(
		`workspaces: [{id: acme, keys: [{id: planner, sha256: %s}], agents: [{id: writer, endpoint: '%s', protocol: '0.3'}]}]`,
		registry.HashOf("secret"), peer.URL)})
	r.ok(err)

	var callers errgroup.Group
	callers.SetLimit(16)
	for range defaults.TreePage + 3 {
		callers.Go(func() error {
			return post(t.Context(), gateway+"/a2a/writer/message:send", "Authorization",
				"Bearer secret", `{"jsonrpc":"2.0","id":1,"method":"message/send",`+
					`"params":{"message":{"role":"user","parts":[{"kind":"text","text":"Go"}]},"metadata":{"delegation":{"root_task_id":"job"}}}}`)
		})
	}
	r.ok(callers.Wait())
	r.signIn()

	var hops []int
	for next := "/w/acme/trees/show?id=job"; next != ""; {
		page := r.shows(next, http.StatusOK, "Hops admitted")
		hops = append(hops, strings.Count(page, `<div class="node `))
		_, next, _ = strings.Cut(link(page, "Next page"), "/console") // this gateway has no stage
	}
	if len(hops) != 2 || hops[0] != defaults.TreePage || hops[1] != 3 {
		t.Errorf("the pages have %v hops", hops)
	}
}
