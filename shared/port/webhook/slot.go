package webhook

import (
	"context"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds the slots that are taken, in a partition for each workspace.
const Space store.Space = "webhook"

// ErrBusy is the error for a try that must wait for others to end.
var ErrBusy = errors.New("the workspace has too many webhook deliveries in flight")

const (
	// slotTerm outlasts a try, and then frees the slot of a process that died.
	slotTerm = 2 * defaults.WebhookTimeout
	// slotTries is how many slots Reserve asks for before it gives up.
	slotTries = 4
)

// Reserve takes one of a workspace's slots for a try of the address, or returns
// [ErrBusy]. A try of a hung webhook occupies a request or a Lambda for all of its
// timeout, so the slots are what keeps one workspace from occupying them all.
// The caller calls release when the try has ended.
func Reserve(ctx context.Context, s store.Store, workspace, address string) (release func(), err error) {
	free := slotsOf(address) // most are, so the first is asked for without looking
	for range slotTries {
		take := &store.Put{Key: Space.Key(workspace, free[rand.N(len(free))]), Expires: time.Now().Add(slotTerm), If: store.IfAbsent}
		if err := s.Do(ctx, take); err != nil {
			return nil, err
		} else if !take.Conflict {
			return func() { giveBack(ctx, s, take) }, nil
		}
		if free, err = untaken(ctx, s, workspace, slotsOf(address)); err != nil {
			return nil, err
		} else if len(free) == 0 {
			break
		}
	}
	return nil, ErrBusy
}

// slotsOf returns the slots that an address can use. A workspace's slots come
// in pairs, and a hash of the host picks one from each pair. So when one host
// hangs and fills its slots, any other host still has about half of its own.
func slotsOf(address string) []string {
	if parsed, err := url.Parse(address); err == nil {
		address = strings.ToLower(parsed.Host)
	}
	picks, slots := sha256.Sum256([]byte(address)), make([]string, defaults.WebhookHostSlots)
	for pair := range slots {
		slots[pair] = strconv.Itoa(2*pair + int(picks[pair%len(picks)]&1))
	}
	return slots
}

func untaken(ctx context.Context, s store.Store, workspace string, slots []string) ([]string, error) {
	for taken, err := range s.Query(ctx, store.Range{Partition: Space.Partition(workspace)}) {
		if err != nil {
			return nil, err
		}
		slots = slices.DeleteFunc(slots, func(slot string) bool { return slot == taken.Sort })
	}
	return slots, nil
}

// giveBack ends a slot's term now, unless it has lapsed and become another's.
func giveBack(ctx context.Context, s store.Store, taken *store.Put) {
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	_ = s.Do(ctx, &store.Put{Key: taken.Key, Expires: time.Unix(1, 0), If: store.Condition{Revision: taken.Revision}}) // or else it lapses
}
