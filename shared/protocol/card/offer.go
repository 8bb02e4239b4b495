package card

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Offer returns the skills that an agent is known to have: those on its cards,
// hidden or not, and those in its settings. An agent may have gained a skill since
// its card was cached, so if the wanted one is missing, only a recent card will do.
func (r *Resolver) Offer(ctx context.Context, a Agent, wanted, delegatedToken string) call.Offer {
	offer, age := r.offer(ctx, &a, delegatedToken)
	if wanted != "" && age >= defaults.CardRetry && offer.Matching(wanted) == nil {
		a.CacheSeconds = int(defaults.CardRetry.Seconds())
		offer, _ = r.offer(ctx, &a, delegatedToken)
	}
	return offer
}

// offer also returns an upper bound on the age of the cards that it used.
func (r *Resolver) offer(ctx context.Context, a *Agent, delegatedToken string) (offer call.Offer, age time.Duration) {
	public := r.lookUp(ctx, a, false)
	age = time.Since(public.at)
	card, err := a.accept(public)
	found := Found{public: card}
	if card == nil && errors.Is(err, errGuarded) || card != nil && card.declaresExtended() {
		found, err = r.Discover(ctx, *a, Options{DelegatedToken: delegatedToken})
		age = a.lifetime()
	}
	for _, card := range [...]*Card{found.public, found.card} {
		if card != nil {
			offer.Skills = union(offer.Skills, card.skillIDs)
		}
	}
	if offer.Listed = offer.Skills; len(a.Skills) > 0 {
		offer.Skills, offer.Listed = union(offer.Skills, a.Skills), a.Skills
	}

	// An agent that says it has no card has nothing more to show. One that does
	// not answer may have, and so may one whose extended card takes a user's token.
	answered := err == nil || errors.Is(err, errNoCard) || found.public != nil && errors.Is(err, errRejected)
	offer.Complete = answered && found.Facts.ExtendedSkipped != noDelegatedToken && len(offer.Skills) > 0
	return offer, age
}

func idsOf(skills []skill) (ids []string) {
	for _, s := range skills {
		if s.ID != "" {
			ids = append(ids, s.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// union changes neither list, and may share the second.
func union(a, b []string) []string {
	if len(a) == 0 {
		return slices.Clip(b)
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
