// Package api is the gateway's HTTP surface: plain handlers, and the one route
// table that feeds the local server, API Gateway and the manual.
package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Function is the Lambda function that serves a route on AWS.
type Function string

// The functions that serve routes.
const (
	Send         Function = "send"
	Stream       Function = "stream"
	Tasks        Function = "tasks"
	PushConfig   Function = "pushconfig"
	RPC          Function = "rpc"
	MCP          Function = "mcp"
	Card         Function = "card"
	PushCallback Function = "pushcallback"
	Approve      Function = "approve"
	Admin        Function = "admin"
)

// A Route is one row of the table.
type Route struct {
	Method   string // empty for any
	Path     string // a ServeMux pattern; {name...} takes the rest of the path
	Function Function

	serve handler
}

type handler func(*Server, http.ResponseWriter, *http.Request)

// Routes is every route of the gateway.
var Routes = []Route{
	{"POST", "/a2a/{agent}/message:send", Send, operation(a2a.Send)},
	{"POST", "/a2a/{agent}/message:stream", Stream, operation(a2a.Stream)},
	{"POST", "/a2a/{agent}/tasks:resubscribe", Stream, operation(a2a.Resubscribe)},
	{"POST", "/a2a/{agent}/tasks:get", Tasks, operation(a2a.GetTask)},
	{"POST", "/a2a/{agent}/tasks:list", Tasks, operation(a2a.ListTasks)},
	{"POST", "/a2a/{agent}/tasks:cancel", Tasks, operation(a2a.CancelTask)},
	{"POST", "/a2a/{agent}/pushConfig:set", PushConfig, operation(a2a.SetPush)},
	{"POST", "/a2a/{agent}/pushConfig:get", PushConfig, operation(a2a.GetPush)},
	{"POST", "/a2a/{agent}/pushConfig:list", PushConfig, operation(a2a.ListPush)},
	{"POST", "/a2a/{agent}/pushConfig:delete", PushConfig, operation(a2a.DeletePush)},
	{"POST", "/a2a/{agent}", RPC, jsonRPC{}.serve},
	{"", "/a2a/{agent}/rest/{path...}", RPC, (*Server).serveREST},
	{"GET", "/a2a/{agent}", Card, (*Server).serveCard},
	{"GET", "/a2a/{agent}" + cardPath, Card, (*Server).serveCard},
	{"GET", "/a2a/{agent}" + oldCardPath, Card, (*Server).serveCard},
	{"GET", "/a2a" + cardPath, Card, (*Server).serveSlashHint},
	{"GET", "/a2a" + oldCardPath, Card, (*Server).serveSlashHint},
	{"GET", "/a2a", Card, forCaller("", (*Server).directory)},
	{"POST", "/mcp/{server}", MCP, (*Server).serveMCP},
	{"GET", "/mcp/{server}", MCP, (*Server).serveMCP},
	{"DELETE", "/mcp/{server}", MCP, (*Server).serveMCP},
	{"GET", "/mcp", Card, forCaller("", (*Server).toolServers)},
	{"GET", resourcePath + "/mcp/{server}", Card, (*Server).serveResourceMetadata},

	{"POST", "/delegation/admit", Tasks, (*Server).serveAdmit},
	{"POST", "/delegation/settle", Tasks, forCaller(registry.ScopeSend, (*Server).settle)},
	{"GET", "/ledger/roots/{root}", Tasks, forCaller(registry.ScopeRead, (*Server).tree)},
	{"POST", "/ledger/roots/{root}/cancel", Tasks, forCaller(registry.ScopeSend, (*Server).cancelRoot)},
	{"GET", "/ledger/search", Tasks, forCaller(registry.ScopeRead, (*Server).search)},
	{"GET", signing.JWKSPath, Card, (*Server).serveKeys},
	{"GET", approval.LinkPath + "{token}", Approve, (*Server).serveApproval},
	{"POST", approval.LinkPath + "{token}", Approve, (*Server).serveApproval},
	{"POST", "/push/{token}", PushCallback, (*Server).serveCallback},
	{"GET", "/healthz", Card, (*Server).serveHealth},
	{"", "/admin/v1/{path...}", Admin, (*Server).serveAdmin},
	{"GET", "/console", Admin, (*Server).serveConsole},
	{"", "/console/{path...}", Admin, (*Server).serveConsole},
}

// A Server holds what the handlers need.
type Server struct {
	Pipeline *hop.Pipeline
	Admin    http.Handler // nil where administration is not served
	Console  http.Handler // likewise
}

// Handler serves the routes of the given functions, or all routes if none is given.
func (s *Server) Handler(functions ...Function) http.Handler {
	mux := http.NewServeMux()
	for _, route := range Routes {
		if len(functions) > 0 && !slices.Contains(functions, route.Function) {
			continue
		}
		serve := func(w http.ResponseWriter, r *http.Request) { route.serve(s, w, r) }
		mux.HandleFunc(route.Method+" "+route.Path, serve)
		// Clients differ on whether a base URL ends in a slash, and mail and chat programs add one to links.
		if route.Path == "/a2a/{agent}" || strings.HasSuffix(route.Path, "/mcp/{server}") || route.Function == Approve {
			mux.HandleFunc(route.Method+" "+route.Path+"/{$}", serve)
		}
	}
	mux.HandleFunc("/", serveNotFound)
	return withCORS(mux)
}

func (s *Server) serveAdmin(w http.ResponseWriter, r *http.Request) { serveIfSet(s.Admin, w, r) }

func (s *Server) serveConsole(w http.ResponseWriter, r *http.Request) { serveIfSet(s.Console, w, r) }

func serveIfSet(h http.Handler, w http.ResponseWriter, r *http.Request) {
	if h == nil {
		serveNotFound(w, r)
		return
	}
	h.ServeHTTP(w, r)
}

func (s *Server) serveApproval(w http.ResponseWriter, r *http.Request) {
	s.Pipeline.Approvals.ServeHTTP(w, r)
}

func (s *Server) serveCallback(w http.ResponseWriter, r *http.Request) {
	push.Respond(w, s.Pipeline.Notify(r, r.PathValue("token")))
}

func (*Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, rawjson.MustParse(`{"status":"ok"}`))
}

func serveNotFound(w http.ResponseWriter, r *http.Request) {
	writeError(w, r, refusal.RouteNotFound.New(
		"nothing is served here; A2A calls are POSTed to /a2a/{agent}, and MCP clients connect to /mcp/{server}"))
}
