package hop

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/guardrail"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// An exchange gets the answer to a call that has been let through.
type exchange struct {
	*Pipeline
	call   *resolved
	route  route
	claim  *replay.Claim
	issued screen.Tokens // that stand for the request's PII

	// committed means that the call to the peer must finish even if the caller
	// leaves, because a retry will come back for the answer.
	committed  bool
	approved   bool           // the hop is the one that dispatches an approved call
	connection task.Encrypted // in which an MCP server has begun a task
	asking     bool           // the task asked for input in its latest state

	result
}

// A result is what came of an exchange.
type result struct {
	delivery call.Delivery
	peer     peerFacts
	header   http.Header // what the caller is told of the peer's
	status   int         // likewise, if the peer is an MCP server

	last   jsonrpc.Reply // the peer's answer or latest event, unscreened
	answer jsonrpc.Reply // or the gateway's, in its place
	report delegation.Report

	usage        usageReport
	usageClaimed bool          // the claim to its task says that this hop has counted it
	listed       []usageReport // of the tasks in a list

	peerTask     string   // that the peer has for the message
	recordedTask string   // the latest that it began
	claimed      []string // the tasks and contexts that it began
	contextID    string   // the latest context among them
	contextClaim *store.Put
	writes       []store.Op
	tracked      bool // it has listed its task in its session
	untrack      []store.Op

	pii        screen.Findings
	guardrails guardrail.Findings
	card       audit.Card
	stream     *audit.Stream
}

func (p *Pipeline) newExchange(h *hop) *exchange {
	x := &exchange{
		Pipeline: p, call: h.call, route: h.route, claim: h.reserved.claim, issued: h.decision.pii.Issued, approved: h.consent.claimed,
		committed: h.reserved.claim != nil || h.consent.claimed && (h.canRejoin() || h.call.Kind == call.Deferred),
	}
	if !h.consent.answer.isZero() {
		x.route.answer = h.consent.answer
	}
	return x
}

// exchange gets the whole answer to a call, and screens it.
func (p *Pipeline) exchange(ctx context.Context, h *hop) (reply jsonrpc.Reply, _ result, err error) {
	x := p.newExchange(h)
	switch {
	case !x.route.answer.isZero():
		reply, err = x.give(ctx, x.route.answer)
	case x.call.Kind == call.Admission:
		reply, err = x.grantAdmission(ctx)
	case x.call.Kind == call.Card: // it is screened as it is put together, before it is signed
		reply, err = x.discover(ctx)
		return reply, x.result, err
	default:
		reply, err = x.callPeer(ctx)
	}
	if err != nil {
		return reply, x.result, err
	}
	x.peer.errorCode = errorCode(reply) // the hop goes by its answer, which can be a kept one, and not by a call made on the way
	reply, err = x.inspect(ctx, reply)
	return reply, x.result, err
}

// inspect applies the reply's controls to something that stands alone, and returns it as
// the caller may have it.
func (x *exchange) inspect(ctx context.Context, reply jsonrpc.Reply) (jsonrpc.Reply, error) {
	l := checklist{kind: x.call.Kind, trace: x.call.trace}
	var screened screen.Result
	l.check(replyPII, func() (err error) {
		screened, err = x.protocol(x.call).screenReply(ctx, x.call, x.screenScope(), reply.Body)
		if x.pii = x.pii.With(screened.Findings); err == nil && screened.Body != reply.Body {
			reply = jsonrpc.ReplyOf(screened.Body)
		}
		return err
	})
	l.check(replyGuardrails, func() error {
		findings, err := x.judge(ctx, x.call, guardrail.Reply, &screened)
		x.guardrails = x.guardrails.With(findings)
		return err
	})
	return reply, l.err
}

func (x *exchange) screenScope() screen.Scope { return x.call.screenScope(x.issued) }

func (x *exchange) callPeer(ctx context.Context) (jsonrpc.Reply, error) {
	if x.committed {
		var cancel context.CancelFunc
		ctx, cancel = x.Shutdown.outlast(ctx)
		defer cancel()
	}
	return x.protocol(x.call).send(ctx, x)
}

// hear takes in the peer's news for the ledger, the count of usage, and whoever
// approved the call or is cancelling its task.
func (x *exchange) hear(news call.News) {
	if x.usage.observe(news); x.committed || x.approved || x.call.Kind == call.Cleanup || x.call.ref() != (delegation.Ref{}) {
		x.report.Observe(news)
	}
}

// claimWork returns the writes, if any, that make the caller the owner of a task
// or a context that the peer has begun. A task whose reply is then withheld can
// still be cancelled.
func (x *exchange) claimWork(ctx context.Context, news call.News) (ops []store.Op, err error) {
	if !x.call.Kind.AsksForWork() || news.Failed {
		return nil, nil
	}
	c, owner, now := x.call, x.call.owner(), time.Now()
	if x.peerTask == "" {
		x.peerTask = c.taskID
	}
	contextID, id := news.Context, news.Task
	if contextID != "" && contextID != c.lookup.Context() && !x.taken.Has(owner, contextID, now) && x.isNew("context "+contextID) {
		x.contextID, x.contextClaim = contextID, owner.ClaimContext(contextID, c.newOrigin(), now)
		ops = append(ops, x.contextClaim)
	}
	if id == "" || c.lookup.Names(id) || !x.isNew("task "+id) {
		return ops, nil
	}

	if x.recordedTask == "" {
		x.peerTask = id
	}
	if x.recordedTask, err = x.recordable(ctx, c, id); err != nil {
		return ops, err
	}
	origin := c.newOrigin().In(contextID)
	origin.Connection = x.connection
	if c.Kind == call.Send && x.route.push == nil { // nobody else can hear of the task before the outcome
		origin.Used, x.usageClaimed = x.usage.total, true
	}
	if c.Kind != call.Deferred {
		return append(ops, owner.Claim(id, origin, now)), nil
	}
	origin.Approval = c.approval.ID
	origin.PeerTask, err = x.encryptID(ctx, c.Caller.Workspace, id)
	return append(ops, owner.Link(c.approval.Task.ID, id, origin, now)...), err
}

// isNew reports whether a name has yet to be claimed, and notes that it now is.
func (x *exchange) isNew(name string) bool {
	const most = 16 // a stream is about one task, so a peer that names many costs no more writes
	if len(x.claimed) == most || slices.Contains(x.claimed, name) {
		return false
	}
	x.claimed = append(x.claimed, name)
	return true
}

// give returns the reply for an answer of the gateway's own.
func (x *exchange) give(ctx context.Context, a answer) (reply jsonrpc.Reply, err error) {
	if reply = a.reply; reply.Body.IsZero() {
		if a.alias != "" {
			x.route.aliases = map[string]string{a.alias: a.peerTask}
		}
		if reply, err = x.protocol(x.call).currentTask(ctx, x, a.peerTask); err != nil {
			return reply, err
		}
	}
	x.answer = reply
	news := x.call.Body.News(reply)
	if a.hop == "" || news.Task == "" || x.call.Kind == call.Admission {
		return reply, nil
	}

	// The earlier try may not have lived to make its task the caller's.
	origin := x.call.newOrigin()
	origin.Used = delegation.UsageOf(x.call.Body.News(a.reply)) // it counts the reply that it kept
	if origin.Root == x.call.ID {                               // a root that has no name takes its first hop's
		origin.Root = a.hop
	}
	if origin.Root != "" {
		origin.Hop = a.hop
	}
	return reply, x.write(ctx, x.call.owner().ClaimBoth(news.Task, news.Context, origin, time.Now()))
}
