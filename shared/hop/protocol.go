package hop

import (
	"context"
	"net/http"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// A protocol does the few things that differ between A2A and MCP. No control is
// among them: the controls know a call only by its facts and its news.
type protocol interface {
	// resolve adds the facts that only this protocol has.
	resolve(ctx context.Context, c *resolved) error

	// screenRequest and screenReply tell the screen where the protocol keeps what.
	screenRequest(ctx context.Context, c *resolved) (call.Request, screen.Result, error)
	screenReply(ctx context.Context, c *resolved, scope screen.Scope, reply rawjson.Value) (screen.Result, error)

	// preview returns the call as the parameters of the message that an approver is shown.
	preview(c *resolved) rawjson.Value
	// detach returns the call as it is to be sent after its caller has been given a
	// task, and adds to header what must go with it.
	detach(c *resolved, header http.Header) rawjson.Value
	// heldTask answers a call with the task that stands for an approval.
	heldTask(ctx context.Context, c *resolved, r *approval.Record) (jsonrpc.Reply, error)

	// send sends the call to its peer, and returns the whole answer as the caller may have it.
	send(ctx context.Context, x *exchange) (jsonrpc.Reply, error)
	// currentTask answers the call with one of the peer's tasks, as that is now.
	currentTask(ctx context.Context, x *exchange, id string) (jsonrpc.Reply, error)
}

// protocol returns that of the call's target, which Resolve has found to be the call's own.
func (p *Pipeline) protocol(c *resolved) protocol {
	if c.agent.IsMCP() {
		return mcpProtocol{p}
	}
	return a2aProtocol{p}
}

// checkProtocol refuses a call that has come by the other protocol's route.
func (c *resolved) checkProtocol() error {
	switch _, isMCP := c.Body.(mcp.Request); {
	case isMCP == c.agent.IsMCP(), c.Kind == call.Cleanup: // which the gateway words to suit its peer
		return nil
	case isMCP:
		return refusal.AgentNotFound.New("%s is an A2A agent; call it at /a2a/%[1]s", c.agent.ID)
	default:
		return refusal.AgentNotFound.New("%s is an MCP server; connect to /mcp/%[1]s", c.agent.ID)
	}
}
