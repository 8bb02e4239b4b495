//go:build interop

package interop

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"
)

// A visit is what an MCP client is asked to do over one connection. The client answers
// with the revision that was agreed, and then with each step's result or error. Asked
// for input, its person says "Oslo" and its model "Sunny".
type visit struct {
	URL       string `json:"url"`
	Key       string `json:"key"`
	Handshake bool   `json:"handshake"` // it does not try the stateless revision first
	Steps     []step `json:"steps"`

	Unattended bool `json:"unattended,omitzero"` // it cannot be asked for input; only TypeScript's client reads this
}

// A step is one of these:
//
//	tools, resources, prompts  lists them
//	call, read, prompt         uses one
//	cancel     calls a tool, cancels that at the first progress, and answers with the progress
//	subscribe  subscribes to the URI, and calls a tool until it hears of an update
//	task       calls a tool and follows its task; only TypeScript's SDK has them
type step struct {
	Op        string         `json:"op"`
	Name      string         `json:"name"`
	URI       string         `json:"uri"`
	Arguments map[string]any `json:"arguments"`

	want []string // in the answer
}

type toolClient func(context.Context, visit) answers

func visitThrough(program string) toolClient {
	return func(ctx context.Context, v visit) answers {
		return func(yield func(any, error) bool) {
			if err := relay(ctx, program, v, yield); err != nil {
				yield(nil, err)
			}
		}
	}
}

type goVisitor struct {
	*mcp.ClientSession
	progress, updates chan any
}

func visitFromGo(ctx context.Context, v visit) answers {
	return func(yield func(any, error) bool) {
		g := &goVisitor{progress: make(chan any, 100), updates: make(chan any, 100)}
		if err := g.connect(ctx, v); err != nil {
			yield(nil, err)
			return
		}
		defer g.Close()
		more := yield(g.InitializeResult().ProtocolVersion, nil)
		for i := 0; more && i < len(v.Steps); i++ {
			answer, err := g.take(ctx, v.Steps[i])
			if err != nil {
				answer = err.Error()
			}
			more = yield(answer, nil)
		}
	}
}

func (g *goVisitor) connect(ctx context.Context, v visit) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "go", Version: "1.0.0"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"city": "Oslo"}}, nil
		},
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "m", Content: &mcp.TextContent{Text: "Sunny"}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { g.progress <- r.Params },
		ResourceUpdatedHandler:      func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) { g.updates <- r.Params },
	})
	var options mcp.ClientSessionOptions
	if v.Handshake {
		options.ProtocolVersion = withSessions
	}
	web := oauth2.NewClient(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: v.Key}))
	g.ClientSession, err = client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: v.URL, HTTPClient: web}, &options)
	return err
}

func (g *goVisitor) take(ctx context.Context, s step) (any, error) {
	call := &mcp.CallToolParams{Name: s.Name, Arguments: s.Arguments}
	switch s.Op {
	case "tools":
		return g.ListTools(ctx, nil)
	case "resources":
		return g.ListResources(ctx, nil)
	case "prompts":
		return g.ListPrompts(ctx, nil)
	case "call":
		return g.CallTool(ctx, call)
	case "read":
		return g.ReadResource(ctx, &mcp.ReadResourceParams{URI: s.URI})
	case "prompt":
		arguments := map[string]string{}
		for name, value := range s.Arguments {
			arguments[name] = fmt.Sprint(value)
		}
		return g.GetPrompt(ctx, &mcp.GetPromptParams{Name: s.Name, Arguments: arguments})
	case "cancel":
		return g.cancel(ctx, call)
	case "subscribe":
		return g.subscribe(ctx, s.URI, call)
	}
	return nil, fmt.Errorf("no step %s", s.Op)
}

func (g *goVisitor) cancel(ctx context.Context, call *mcp.CallToolParams) (any, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	call.SetProgressToken(call.Name)
	ended := make(chan error, 1)
	go func() {
		result, err := g.CallTool(ctx, call)
		ended <- fmt.Errorf("the call ended before any progress, with %v and %w", result, err)
	}()
	select {
	case progress := <-g.progress:
		return progress, nil
	case err := <-ended:
		return nil, err
	}
}

func (g *goVisitor) subscribe(ctx context.Context, uri string, call *mcp.CallToolParams) (any, error) {
	err := g.Subscribe(ctx, &mcp.SubscribeParams{URI: uri})
	for err == nil {
		_, err = g.CallTool(ctx, call)
		select {
		case update := <-g.updates:
			return update, nil
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil, err
}
