package card

import (
	"context"
	"errors"
	"slices"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Offer returns the skills that an agent is known to have: those on its cards,
// hidden or not, and those in its settings. An agent may have gained a skill since
// its card was cached, so if the wanted one is missing, only a recent card will do.
func (r *Resolver) Offer(ctx context.Context, a Agent, wanted, delegatedToken string) call.Offer {
	offer := r.offer(ctx, &a, delegatedToken)
	if wanted != "" && offer.Matching(wanted) == nil {
		a.CacheSeconds = int(min(a.lifetime(), defaults.CardRetry).Seconds())
		offer = r.offer(ctx, &a, delegatedToken)
	}
	return offer
}

func (r *Resolver) offer(ctx context.Context, a *Agent, delegatedToken string) call.Offer {
	found, err := r.Discover(ctx, *a, Options{DelegatedToken: delegatedToken})
	offer := call.Offer{Skills: slices.Clone(a.Skills), Listed: a.Skills}
	for _, card := range slices.Compact([]*Card{found.public, found.card}) {
		if card == nil {
			continue
		}
		for _, s := range card.Skills {
			if s.ID != "" {
				offer.Skills = append(offer.Skills, s.ID)
			}
		}
	}
	slices.Sort(offer.Skills)
	if offer.Skills = slices.Compact(offer.Skills); len(a.Skills) == 0 {
		offer.Listed = offer.Skills
	}

	// An agent that says it has no card has nothing more to show. One that does
	// not answer may have, and so may one whose extended card takes a user's token.
	answered := err == nil || errors.Is(err, errNoCard) || found.public != nil && errors.Is(err, errRejected)
	offer.Complete = answered && found.Facts.ExtendedSkipped != noDelegatedToken && len(offer.Skills) > 0
	return offer
}
