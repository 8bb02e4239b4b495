package hop

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A CardState says why a listing lacks its card's words. It is empty if it has them.
type CardState string

// The states.
const (
	CardPending     CardState = "pending"     // the card did not come in time
	CardUnavailable CardState = "unavailable" // asking for the card would be refused
)

// A Listing is one agent, as one caller may see it.
type Listing struct {
	ID    string
	State CardState
	card.Summary
}

// Directory lists the active agents that policy could let the caller reach, in order
// of ID from the given one. It waits for cards no longer than [defaults.DirectoryPatience].
func (p *Pipeline) Directory(ctx context.Context, caller Caller, from string) ([]Listing, error) {
	contents, err := caller.Contents(ctx)
	if err != nil {
		return nil, err
	}
	ids := slices.DeleteFunc(caller.reachable(contents), func(id string) bool { return id < from || contents.Agents[id].IsMCP() })

	patience, cancel := context.WithTimeout(ctx, defaults.DirectoryPatience)
	defer cancel()
	listings, facts := make([]Listing, len(ids)), caller.facts()
	var group errgroup.Group
	group.SetLimit(defaults.DirectoryFetches)
	for i, id := range ids {
		group.Go(func() error {
			agent := contents.Agents[id]
			listing := p.listing(ctx, patience, caller.View, agent)
			if listing.State != "" { // the settings may name its skills
				for _, skill := range agent.Skills {
					listing.Skills = append(listing.Skills, card.SkillSummary{ID: skill, UnscreenedID: skill})
				}
			}
			listing.Skills = slices.DeleteFunc(slices.Clone(listing.Skills), func(s card.SkillSummary) bool {
				return !caller.Key.Allows(registry.ScopeSend) || !caller.Policy.Permits(facts, caller.User, id, s.UnscreenedID)
			})
			listings[i] = listing
			return nil
		})
	}
	return listings, group.Wait()
}

// ToolServers lists the active tool servers that policy could let the caller reach, in order of ID.
func (c *Caller) ToolServers(ctx context.Context) ([]string, error) {
	contents, err := c.Contents(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(c.reachable(contents), func(id string) bool { return !contents.Agents[id].IsMCP() }), nil
}

func (c *Caller) reachable(contents *registry.Contents) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(contents.Agents)), func(id string) bool {
		return contents.StatusOf(contents.Agents[id]) != registry.Active || !c.Policy.Reaches(c.Key.Source(), id)
	})
}

// listing describes an agent to the whole workspace. It waits for the agent only
// until patience ends, and not at all if the agent has lately kept a directory waiting.
func (p *Pipeline) listing(ctx, patience context.Context, view *registry.View, agent registry.Agent) Listing {
	key := listingKey{view.Workspace, agent.ID}
	kept, ok := p.listings.cache().Get(key)
	if !ok || kept.version != view.Version() {
		kept.Listing, kept.version = Listing{ID: agent.ID, State: CardPending}, view.Version()
	}
	began := time.Now()
	mayWait := patience.Err() == nil && !began.Before(kept.slowUntil)
	if !mayWait {
		if agent.Auth.CredentialSecret != "" { // reading it can be a wait in itself
			return kept.Listing
		}
		var stop context.CancelFunc
		patience, stop = context.WithCancel(patience)
		stop()
	}

	var found card.Found
	described, err := p.Peer(patience, view, agent)
	if err == nil && !mayWait && !p.Cards.Cached(described) {
		return kept.Listing
	} else if err == nil {
		found, err = p.Cards.Discover(patience, described, card.Options{})
	}
	if mayWait && patience.Err() != nil && time.Since(began) > defaults.DirectoryPatience/2 { // one that was asked late gets another chance
		kept.slowUntil = time.Now().Add(defaults.DirectoryRest).Round(0) // on the wall clock, which runs while Lambda is frozen
	}
	switch {
	case err != nil && patience.Err() != nil && !isVerdict(err): // what was known before stands
	case err != nil:
		kept.Listing = Listing{ID: agent.ID, State: CardUnavailable}
	case kept.State != "" || !kept.Describes(found):
		kept.Listing = p.summarize(ctx, view.ScreenFor(&agent), agent.ID, found)
	}
	p.listings.cache().Add(key, kept)
	return kept.Listing
}

// isVerdict reports whether an error tells of the card, and not of the wait for it.
func isVerdict(err error) bool {
	return errors.Is(err, refusal.CardUnavailable) || errors.Is(err, refusal.CardNotTrusted)
}

func (p *Pipeline) summarize(ctx context.Context, rules *screen.Rules, id string, found card.Found) Listing {
	summary, err := found.Summarize(p.PublicURL+"/a2a/"+id, func(text rawjson.Value) (rawjson.Value, error) {
		screened, err := p.Screen.Card(ctx, rules, text)
		return screened.Body, err
	})
	if err != nil {
		return Listing{ID: id, State: CardUnavailable}
	}
	return Listing{ID: id, Summary: summary}
}

type listingKey struct{ workspace, agent string }

// A keptListing saves screening a card again for every directory.
type keptListing struct {
	Listing
	version   int64     // of the configuration that it was made under
	slowUntil time.Time // no directory waits for the agent before this
}

// keptListings holds the most recently used. The zero value is ready.
type keptListings struct {
	once    sync.Once
	entries *lru.Cache[listingKey, keptListing]
}

func (k *keptListings) cache() *lru.Cache[listingKey, keptListing] {
	k.once.Do(func() { k.entries, _ = lru.New[listingKey, keptListing](defaults.CachedCards) }) // it fails only below one
	return k.entries
}
