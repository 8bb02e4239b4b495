package api

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/rest"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// restBinding is 1.0's HTTP+JSON binding. Its clients read any status's body.
type restBinding struct{}

func (s *Server) serveREST(w http.ResponseWriter, r *http.Request) {
	body, readErr := ReadBody(w, r)
	below := strings.SplitN(r.URL.EscapedPath(), "/", 5)[4] // past /a2a/{agent}/rest/
	request, parseErr := rest.ParseRequest(r.Method, "/"+below, r.URL.RawQuery, body)
	s.serve(w, r, restBinding{}, request, cmp.Or(readErr, parseErr))
}

func (restBinding) reply(reply jsonrpc.Reply) (int, rawjson.Value) { return rest.Response(reply) }

func (restBinding) refuse(_ a2a.Request, refused *refusal.Error, traceID string) (int, rawjson.Value) {
	return rest.Refuse(refused, traceID)
}

func (restBinding) failsByStatus() bool { return true }
