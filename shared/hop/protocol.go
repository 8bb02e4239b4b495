package hop

import (
	"context"
	"net/http"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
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

func (p *Pipeline) protocol(*resolved) protocol { return a2aProtocol{p} }
