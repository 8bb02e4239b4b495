//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Each language's MCP server has the resource note, the prompt greet, and these tools:
//
//	lower               returns its text, which is also sent as a header, in lower case
//	refund, delete_all  do the same, where the rules let them
//	work                reports progress, and works on a job until it is cancelled
//	await_cancellation  answers once that job has been
//	ask                 asks the person and the model, and returns their answers
//	touch               tells subscribers that the note has changed
//
// Each SDK asks for input in the style of the revision that it is speaking.
const (
	note    = "note://today"
	address = "jo.doe@example.com"
)

func startGoTools(t *testing.T, stateless bool) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "go", Version: "1.0.0"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	addGoTools(server)
	server.AddResource(&mcp.Resource{Name: "note", URI: note}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: note, Text: "Call " + address}}}, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "greet"}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		greeting := &mcp.TextContent{Text: "Greet " + r.Params.Arguments["name"]}
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: greeting}}}, nil
	})
	return serve(t, func(string) http.Handler {
		options := &mcp.StreamableHTTPOptions{Stateless: stateless, PropagateRequestCancellation: true}
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
	})
}

func addGoTools(server *mcp.Server) {
	type arguments = map[string]string
	add := func(name string, run func(context.Context, *mcp.CallToolRequest, arguments) (*mcp.CallToolResult, error)) {
		schema := json.RawMessage(`{"type":"object","properties":{"text":{"type":"string","x-mcp-header":"Text"}}}`)
		mcp.AddTool(server, &mcp.Tool{Name: name, InputSchema: schema},
			func(ctx context.Context, r *mcp.CallToolRequest, a arguments) (*mcp.CallToolResult, any, error) {
				result, err := run(ctx, r, a)
				return result, nil, err
			})
	}
	say := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	var jobs sync.Map
	cancelled := func(job string) chan struct{} {
		found, _ := jobs.LoadOrStore(job, make(chan struct{}))
		signal, _ := found.(chan struct{})
		return signal
	}

	for _, name := range []string{"lower", "refund", "delete_all"} {
		add(name, func(_ context.Context, _ *mcp.CallToolRequest, a arguments) (*mcp.CallToolResult, error) {
			return say(strings.ToLower(a["text"])), nil
		})
	}
	add("work", func(ctx context.Context, r *mcp.CallToolRequest, a arguments) (*mcp.CallToolResult, error) {
		err := r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: r.Params.GetProgressToken(), Progress: 1, Message: "Asking " + address,
		})
		<-ctx.Done()
		close(cancelled(a["job"]))
		return say("Cancelled"), err
	})
	add("await_cancellation", func(ctx context.Context, _ *mcp.CallToolRequest, a arguments) (*mcp.CallToolResult, error) {
		select {
		case <-cancelled(a["job"]):
		case <-ctx.Done():
		}
		return say("Cancelled"), ctx.Err()
	})
	add("ask", func(_ context.Context, r *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
		if r.Params.RequestState == "asked" {
			answers, err := json.Marshal(r.Params.InputResponses)
			return say(string(answers)), err
		}
		return &mcp.CallToolResult{RequestState: "asked", InputRequests: mcp.InputRequestMap{
			"question": &mcp.ElicitParams{
				Message: question, RequestedSchema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}}}`),
			},
			"weather": &mcp.CreateMessageParams{
				Messages: []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: "Weather?"}}}, MaxTokens: 10,
			},
		}}, nil
	})
	add("touch", func(ctx context.Context, _ *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
		return say("Touched"), server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: note})
	})
}
