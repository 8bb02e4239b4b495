package hop

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// keepAlive shows the client of a held tool call that the call is not lost, until stop
// is called. Many clients give up after a minute unless they hear of progress.
func (p *Pipeline) keepAlive(c *resolved) (stop func()) {
	if !p.streams(c) {
		return func() {}
	}
	done := make(chan struct{})
	var telling sync.WaitGroup
	telling.Go(func() {
		ticker := time.NewTicker(defaults.HeldProgress)
		defer ticker.Stop()
		for step := 0; c.tell(nil, jsonrpc.Reply{Body: c.mcp().Progress(step, "Waiting for approval")}); step++ {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
		}
	})
	return func() {
		close(done)
		telling.Wait()
	}
}

// canRejoin reports whether a retry can find the call's approval or its outcome. Nothing
// but an idempotency key tells a tool call's retry from another call.
func (h *hop) canRejoin() bool { return !h.call.agent.IsMCP() || h.reserved.claim != nil }

// withdraw ends the approval of a call that nobody will come back for.
func (p *Pipeline) withdraw(ctx context.Context, r *approval.Record, cause error) error {
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	_, err := p.Approvals.Cancel(ctx, r)
	if errors.Is(cause, errCancelled) || errors.Is(cause, context.Canceled) && !ended(p.Shutdown.Begun) {
		return refusal.CallerGone.New("the caller gave up while the call was held for approval").Because(err)
	}
	return refusal.ApprovalUnavailable.New("the gateway could not go on holding the call, and has not sent it").
		Because(errors.Join(cause, err))
}

// Before the stateless revision, a client cancels a request by a notification, and may
// leave the request's own connection open. The server cannot stop a call that is held,
// since it does not have it. So the gateway notes each cancellation where the hop that
// holds the call will find it, on whichever instance.

// errCancelled is the cause of the refusal that ends such a call.
var errCancelled = errors.New("the client sent a cancellation")

func (c *resolved) cancellationKey(requestID rawjson.Value) store.Key {
	client := cmp.Or(c.returned.session, c.Caller.Identity)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{c.Caller.Workspace, c.Target, client, requestID.String()}))
	return approval.Space.Key("cancelled#"+hex.EncodeToString(sum[:]), "")
}

func (l *toolLink) noteCancellation(ctx context.Context) error {
	if l.request.Method != mcp.Cancelled {
		return nil
	}
	c := l.call
	return l.write(ctx, []store.Op{&store.Put{
		Key: c.cancellationKey(l.request.Params.Get("requestId")), Value: []byte(c.ID), Expires: c.Time.Add(defaults.LongestHop),
	}})
}

// cancellation returns the read that finds whether the call has been cancelled, or nil
// if it cannot be in that way. Outside a session, clients that share a key use the same
// IDs, so a call that has been sent is left to its server.
func (c *resolved) cancellation() *store.Get {
	if !c.agent.IsMCP() || c.Kind != call.Send || c.mcp().IsStateless() || c.sent && c.returned.session == "" {
		return nil
	}
	return &store.Get{Key: c.cancellationKey(c.RequestID)}
}

// checkCancellation passes over one from before the call, which was for an earlier client's
// request with the same ID. Hop IDs sort by time.
func (c *resolved) checkCancellation(read *store.Get) error {
	if read == nil || !read.Found || string(read.Item.Value) < c.ID && c.returned.session == "" {
		return nil
	}
	return refusal.CallerGone.New("the client cancelled the call").Because(errCancelled)
}
