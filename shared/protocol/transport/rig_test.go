package transport_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/protocol/transport"
)

// A rig is a scripted peer, which speaks HTTP/1.1 and HTTP/2, and the way to it.
type rig struct {
	t       testing.TB
	binding a2a.Binding
	version a2a.Version
	client  *peer.Client
	url     string
	handler http.HandlerFunc
	options peer.Request
	status  int // of the last call
}

func newRig(t testing.TB, binding a2a.Binding, version a2a.Version) *rig {
	r := &rig{t: t, binding: binding, version: version}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.handler(w, req) }))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	r.url, r.client = server.URL, peer.New(&egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}}, nil)
	t.Cleanup(r.client.Close)
	return r
}

// call returns a line for each reply: its result, its error, or the refusal in its place.
func (r *rig) call(op a2a.Operation, params string) string {
	c := &transport.Call{Client: r.client, HTTP: r.options, Request: a2a.NewRequest(op, r.version, rawjson.Int(1), rawjson.MustParse(params))}
	if c.HTTP.URL = r.url; c.HTTP.Header == nil {
		c.HTTP.Header = http.Header{}
	}
	var lines []string
	note := func(reply jsonrpc.Reply, err error) bool {
		if err != nil {
			lines = append(lines, refusal.From(err).Code+": "+refusal.From(err).Detail)
		} else {
			lines = append(lines, reply.Result.String()+reply.Error.String())
		}
		return err == nil
	}
	answer, err := transport.For(r.binding, r.version).Open(r.t.Context(), c)
	if r.status = 0; err != nil {
		note(jsonrpc.Reply{}, err)
		return lines[0]
	}
	defer c.Response.Body.Close()
	if r.status = c.Response.Status; op.Streams() && r.status == http.StatusOK {
		answer.Events()(note)
	} else {
		note(answer.Reply())
	}
	return strings.Join(lines, "\n")
}

func contains(t *testing.T, what, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %.500s; want it to contain %s", what, got, want)
		}
	}
}
