//go:build unix

package console_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/deploy/embedded"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func BenchmarkLongLists(b *testing.B) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	for _, n := range []int{200, 10_000} {
		r, service := withListsOf(b, n)
		for _, page := range []string{"trees", "approvals", "push", "keys", "agents", "agents/agent-3", "overview"} {
			r.measure(b, fmt.Sprint(page, "/", n), http.MethodGet, page)
		}
		r.denyAll(service)
		r.measure(b, fmt.Sprint("approvals, all decided/", n), http.MethodGet, "approvals")
	}
}

// withListsOf returns the console of a running gateway that has n keys, agents,
// trees, waiting approvals and dead letters, all made as callers make them.
func withListsOf(b *testing.B, n int) (*rig, *admin.Service) {
	r := &rig{TB: b}
	gateway, service := r.serve()
	peer := httptest.NewServer(http.HandlerFunc(notifyAndAnswer))
	b.Cleanup(peer.Close)

	var file strings.Builder
	file.WriteString("workspaces:\n- id: acme\n  approval: {required-skills: refund, timeout-seconds: 3600}\n  keys:\n")
	for i := range n {
		fmt.Fprintf(&file, "  - {id: key-%d, sha256: %s}\n", i, registry.HashOf(fmt.Sprint("secret-", i)))
	}
	file.WriteString("  agents:\n")
	for i := range n {
		fmt.Fprintf(&file, "  - {id: agent-%d, endpoint: '%s', protocol: '0.3'}\n", i, peer.URL)
	}
	_, err := service.Apply(b.Context(), admin.Root, admin.Application{File: file.String()})
	r.ok(err)

	var callers errgroup.Group
	callers.SetLimit(16)
	for i := range n {
		for _, params := range []string{
			`"metadata":{"skill":"refund"},"configuration":{"blocking":false}`,
			fmt.Sprintf(`"metadata":{"skill":"survey","delegation":{"root_task_id":"job-%d"}},"configuration":{"pushNotificationConfig":{"url":"%s/gone"}}`,
				i, peer.URL),
		} {
			callers.Go(func() error {
				return post(b.Context(), gateway+"/a2a/agent-0/message:send", "Authorization", fmt.Sprint("Bearer secret-", i),
					`{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"role":"user","parts":[{"kind":"text","text":"Go"}]},`+
						params+`}}`)
			})
		}
	}
	r.ok(callers.Wait())
	r.signIn()
	for _, page := range []string{"trees", "approvals", "push"} {
		r.shows("/w/acme/"+page, http.StatusOK, "Next page")
	}
	return r, service
}

// serve runs the embedded default until the benchmark ends.
func (r *rig) serve() (address string, _ *admin.Service) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.ok(err)
	at := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	g, err := embedded.Open(r.Context(), embedded.Options{
		Dir: r.TempDir(), Token: token, PublicURL: at.String(), Egress: egress.Rules{AllowHTTP: true, AllowLoopback: true},
	})
	r.ok(err)
	served := make(chan error)
	go func() { served <- g.Serve(r.Context(), listener) }()
	r.Cleanup(func() {
		r.ok(<-served)
		r.ok(g.Close())
	})
	r.handler = httputil.NewSingleHostReverseProxy(at)
	return at.String(), g.Admin
}

// notifyAndAnswer plays both an agent and a webhook that has gone.
func notifyAndAnswer(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/gone" {
		w.WriteHeader(http.StatusGone)
		return
	}
	body, _ := io.ReadAll(r.Body)
	params := rawjson.MustParse(string(body)).Get("params")
	task := `{"kind":"task","id":` + params.Get("message", "messageId").String() + `,"contextId":"c","status":{"state":"completed"}}`
	callback := params.Get("configuration", "pushNotificationConfig")
	if err := post(r.Context(), callback.Get("url").Text(), "X-A2A-Notification-Token", callback.Get("token").Text(), task); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, rawjson.MustParse(string(body)).Get("id"), task)
}

var pooled = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func post(ctx context.Context, address, header, value, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{header: {value}, "Content-Type": {"application/json"}}
	response, err := pooled.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	return err
}

func (r *rig) denyAll(service *admin.Service) {
	for in := (admin.Paged{Workspace: "acme", Limit: 500}); ; {
		page, err := admin.ListApprovals.Run(r.Context(), service, admin.Root, in)
		r.ok(err)
		var voters errgroup.Group
		for _, waiting := range page.Items {
			voters.Go(func() error {
				_, err := admin.Deny.Run(r.Context(), service, admin.Root, admin.Ballot{Named: admin.Named{Workspace: "acme", ID: waiting.ID}})
				return err
			})
		}
		r.ok(voters.Wait())
		if in.From = page.Next; in.From == "" {
			return
		}
	}
}
