// Package rest is A2A 1.0's HTTP+JSON binding. It exists only at the edges:
// a REST call becomes a JSON-RPC envelope on arrival, and an envelope becomes a
// REST call just before it goes to a peer that wants one.
package rest

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// ContentType is the media type of the binding's bodies.
const ContentType = "application/a2a+json"

// A route ties an operation to a method and a path. A segment in braces is a
// parameter, and so is each name in query.
type route struct {
	op     a2a.Operation
	method string
	path   string
	query  []parameter
}

// A parameter is one that can travel in the query.
type parameter struct {
	name string
	read func(string) (rawjson.Value, bool)
}

// routes serves both directions. The first match wins, and so does an
// operation's first route.
var routes = []route{
	{a2a.Send, http.MethodPost, "message:send", nil},
	{a2a.Stream, http.MethodPost, "message:stream", nil},
	{a2a.CancelTask, http.MethodPost, "tasks/{id}:cancel", nil},
	{a2a.Resubscribe, http.MethodPost, "tasks/{id}:subscribe", nil}, // the protocol's prose
	{a2a.Resubscribe, http.MethodGet, "tasks/{id}:subscribe", nil},  // and its proto file
	{a2a.GetTask, http.MethodGet, "tasks/{id}", []parameter{{"historyLength", integer}, {"currentGeneration", integer}}},
	{a2a.ListTasks, http.MethodGet, "tasks", []parameter{
		{"contextId", text}, {"status", enum}, {"pageSize", integer}, {"pageToken", text},
		{"historyLength", integer}, {"statusTimestampAfter", text}, {"includeArtifacts", boolean},
	}},
	{a2a.SetPush, http.MethodPost, "tasks/{taskId}/pushNotificationConfigs", nil},
	{a2a.ListPush, http.MethodGet, "tasks/{taskId}/pushNotificationConfigs", []parameter{{"pageSize", integer}, {"pageToken", text}}},
	{a2a.GetPush, http.MethodGet, "tasks/{taskId}/pushNotificationConfigs/{id}", nil},
	{a2a.DeletePush, http.MethodDelete, "tasks/{taskId}/pushNotificationConfigs/{id}", nil},
	{a2a.ExtendedCard, http.MethodGet, "extendedAgentCard", nil},
}

// variable splits a segment such as "{id}:cancel" into its parameter and verb.
func variable(segment string) (name, verb string, ok bool) {
	if segment, ok = strings.CutPrefix(segment, "{"); !ok {
		return "", "", false
	}
	return strings.Cut(segment, "}")
}

// escape makes s one path segment that no server reads as a verb or as a step
// in the path.
func escape(s string) string {
	if s == "." || s == ".." {
		return strings.Repeat("%2E", len(s))
	}
	return strings.ReplaceAll(url.PathEscape(s), ":", "%3A")
}

func text(s string) (rawjson.Value, bool) { return rawjson.String(s), true }

func integer(s string) (rawjson.Value, bool) {
	n, err := strconv.ParseInt(strings.Trim(s, `"`), 10, 64)
	return rawjson.Int(n), err == nil
}

func enum(s string) (rawjson.Value, bool) {
	if n, ok := integer(s); ok {
		return n, true
	}
	return text(s)
}

func boolean(s string) (rawjson.Value, bool) {
	s = strings.ToLower(s)
	return rawjson.Bool(s == "true"), s == "true" || s == "false"
}
