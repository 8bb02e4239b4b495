//go:build interop

package interop

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

const patience, poll = time.Minute, 100 * time.Millisecond

type toolServer struct{ endpoint, revision string }

// A toolWorkspace has one MCP server, one key, and an approver.
type toolWorkspace struct {
	*testing.T
	toolServer
	id, key string
}

func newToolWorkspace(t *testing.T, server toolServer) *toolWorkspace {
	w := &toolWorkspace{t, server, "interop-" + strings.ToLower(rand.Text()[:10]), registry.NewSecret()}
	apply(t, fmt.Sprintf(`
workspaces:
- id: %s
  pii: {action: REDACT}
  keys: [{id: client, sha256: %q}]
  agents: [{id: tools, endpoint: %q, protocol: mcp, pin-tools: true}]
  policies:
  - {id: no-deletes, skill: "delete_*", action: DENY}
  - {id: too-much, skill: refund, when: "data[0].text == 'Too much'", action: REQUIRE_APPROVAL}
  - {id: undecided, skill: refund, when: "data[0].text == 'Undecided'", action: REQUIRE_APPROVAL}
  - {id: seven, skill: refund, when: "data[0].text == 'Seven'", action: REQUIRE_APPROVAL}
`, w.id, registry.HashOf(w.key), server.endpoint))

	var approver sync.WaitGroup
	approver.Go(func() { w.decide(t.Context()) })
	t.Cleanup(approver.Wait)
	return w
}

func (w *toolWorkspace) url() string { return gateway.URL + "/mcp/tools" }

// decide approves a refund of seven, and denies one of too much.
func (w *toolWorkspace) decide(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(poll) {
		for _, held := range w.pending(ctx) {
			var err error
			switch ballot := (admin.Ballot{Named: admin.Named{Workspace: w.id, ID: held.ID}}); {
			case strings.Contains(held.Rule, "seven"):
				_, err = admin.Approve.Call(ctx, gateway, ballot)
			case strings.Contains(held.Rule, "too-much"):
				_, err = admin.Deny.Call(ctx, gateway, ballot)
			}
			if err != nil && ctx.Err() == nil {
				w.Error(err)
			}
		}
	}
}

func (w *toolWorkspace) pending(ctx context.Context) []admin.ApprovalInfo {
	page, err := admin.ListApprovals.Call(ctx, gateway, admin.Paged{Workspace: w.id})
	if err != nil && ctx.Err() == nil {
		w.Error(err)
	}
	return page.Items
}

// visit has a client take the steps through the gateway, in the server's revision.
func (w *toolWorkspace) visit(client toolClient, steps ...step) []string {
	w.Helper()
	return w.check(client, visit{URL: w.url(), Key: w.key, Handshake: w.revision == withSessions, Steps: steps})
}

// check returns the JSON of each step's answer, with its members in order.
func (w *toolWorkspace) check(client toolClient, v visit) []string {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	var got []string
	for answer, err := range client(ctx, v) {
		if err != nil {
			w.Fatalf("after %d answers from %s: %v", len(got), v.URL, err)
		}
		var plain any
		data, _ := json.Marshal(answer) // a failure shows as a wrong answer
		_ = json.Unmarshal(data, &plain)
		data, _ = json.Marshal(plain)
		got = append(got, string(data))
	}
	if len(got) != 1+len(v.Steps) {
		w.Fatalf("got %d answers to %d steps", len(got)-1, len(v.Steps))
	}
	equal(w, "the revision", got[0], `"`+w.revision+`"`)
	for i, s := range v.Steps {
		for _, want := range s.want {
			if answer := got[1+i]; !strings.Contains(answer, want) || strings.Contains(answer, address) {
				w.Errorf("%s %s%s at %s: got %.1000s; want %s", s.Op, s.Name, s.URI, v.URL, answer, want)
			}
		}
	}
	return got[1:]
}
