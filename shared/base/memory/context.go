package memory

import "context"

type replyKey struct{}

// WithReply returns a context that carries the claim for a call's reply.
func WithReply(ctx context.Context, c *Claim) context.Context {
	return context.WithValue(ctx, replyKey{}, c)
}

// Reply returns the claim in ctx. It is nil where nothing is weighed, as on Lambda.
func Reply(ctx context.Context) *Claim {
	c, _ := ctx.Value(replyKey{}).(*Claim)
	return c
}
