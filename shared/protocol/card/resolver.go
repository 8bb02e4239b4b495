package card

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A Resolver finds agents' cards, for every use. It is safe for concurrent use,
// and its errors are refusals.
type Resolver struct {
	client *peer.Client
	// The two caches are separate, so that extended cards for many callers'
	// tokens cannot push out the public cards that hops depend on.
	public, extended *cache

	corrections *lru.Cache[wrongInterface, correction]
	unproven    *lru.Cache[wrongInterface, time.Time] // when a probe found no better interface
}

// NewResolver returns a resolver that fetches through client.
func NewResolver(client *peer.Client) *Resolver {
	corrections, _ := lru.New[wrongInterface, correction](defaults.CachedCards) // fails only below one
	unproven, _ := lru.New[wrongInterface, time.Time](defaults.CachedCards)
	return &Resolver{client: client, public: newCache(), extended: newCache(), corrections: corrections, unproven: unproven}
}

// Public returns the agent's public card: the cached one unless refresh is set
// or it has expired, and that one still if no other can be had.
func (r *Resolver) Public(ctx context.Context, a Agent, refresh bool) (*Card, error) {
	return a.accept(r.lookUp(ctx, &a, refresh))
}

func (r *Resolver) lookUp(ctx context.Context, a *Agent, refresh bool) entry {
	return r.public.get(ctx, a.key(), a.maxAge(refresh), a.authDigest, func(ctx context.Context) (*Card, error) {
		return r.fetchPublic(ctx, a, "")
	})
}

func (a *Agent) maxAge(refresh bool) time.Duration {
	if refresh {
		return 0
	}
	return a.lifetime()
}

// accept applies the rules of trust. They are applied at each use, so that
// turning on strict mode holds for cached cards too.
func (a *Agent) accept(e entry) (*Card, error) {
	switch {
	case e.card == nil:
		return nil, e.err
	case e.card.Trust == Verified:
	case a.PublicKey != "":
		return nil, refusal.CardNotTrusted.New("the agent has a pinned key, and its card is %s", e.card.Trust)
	case a.RequireSignedCards:
		return nil, refusal.CardNotTrusted.New("the workspace requires signed cards, and the agent has no pinned key")
	}
	return e.card, nil
}

// Interface returns where and how to call the agent, for a caller of the given
// version. An agent without a card is taken to speak 0.3 at its endpoint unless
// its settings say otherwise. A card that is not trusted refuses the call,
// unless the settings name the protocol and so can do without it. What a
// [Search] has found to work takes the place of what the card says.
func (r *Resolver) Interface(ctx context.Context, a Agent, caller a2a.Version) (Interface, error) {
	declared, err := r.declared(ctx, a, caller)
	if err != nil {
		return Interface{}, err
	}
	if c, ok := r.corrections.Get(wrongInterface{a.key(), declared}); ok && time.Since(c.at) < a.lifetime() {
		return c.works, nil
	}
	return declared, nil
}

func (r *Resolver) declared(ctx context.Context, a Agent, caller a2a.Version) (Interface, error) {
	if a.Protocol == a2a.V03 && a.assumed().Binding == a2a.JSONRPC { // a card has nothing to add
		return a.assumed(), nil
	}
	card, err := r.Public(ctx, a, false)
	switch {
	case errors.Is(err, refusal.CardNotTrusted) && a.Protocol == "":
		return Interface{}, err
	case err != nil:
		return a.assumed(), nil //nolint:nilerr // the call itself will show whether the agent is there
	case card.routes == routes{} && a.Protocol == "" && a.Binding == "" && len(card.SupportedInterfaces) > 0:
		return Interface{},
			refusal.Unsupported.New("the agent's card offers none of JSON-RPC, HTTP+JSON and gRPC; if it speaks one, set its protocol")
	case card.routes == routes{}:
		return a.assumed(), nil
	}
	return card.routes.to(caller).Interface, nil
}

// Auth returns the agent's authentication with a scheme in it. Only a stored
// credential that has no scheme needs the card.
func (r *Resolver) Auth(ctx context.Context, a Agent) (peer.Auth, error) {
	if !a.takesSchemeFromCard() {
		return a.Auth, nil
	}
	card, err := r.Public(ctx, a, false)
	if err != nil {
		return peer.Auth{}, err
	}
	return card.Auth(a)
}
