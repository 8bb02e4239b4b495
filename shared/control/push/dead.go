package push

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// pageSize is the most dead letters or backlogs that are listed at once.
const pageSize = 100

type deadLetter struct {
	Letter  letter    `json:"letter"`
	Died    time.Time `json:"died"`
	Tries   int       `json:"tries"`
	Problem string    `json:"problem"`
}

// A State is where a notification stands that was not delivered at once.
type State string

// The states.
const (
	Dead      State = "dead"    // the gateway gave up on it, and it can be replayed
	Blocked   State = "blocked" // it is dead, and a replay would be refused
	Retrying  State = "retrying"
	Delivered State = "delivered"
	Discarded State = "discarded"
)

// Values implements [field.Enum].
func (State) Values() []State { return []State{Dead, Blocked, Retrying, Delivered, Discarded} }

// UnmarshalText reads a state.
func (s *State) UnmarshalText(text []byte) error { return field.Choose(s, text) }

// A Filter selects the notifications that meet all its fields that are set.
type Filter struct {
	Agent  string `json:"agent,omitzero"`
	Caller string `json:"caller,omitzero"` // with or without its "agent:" or "key:"
	Task   string `json:"task,omitzero"`
	State  State  `json:"state,omitzero"`
}

func (f Filter) matches(l *letter) bool {
	holder, _ := call.SplitIdentity(l.Caller)
	_, name, _ := strings.Cut(holder, ":")
	return (f.Agent == "" || f.Agent == l.Agent) && (f.Task == "" || f.Task == l.TaskID) &&
		slices.Contains([]string{"", l.Caller, holder, name}, f.Caller)
}

func (f Filter) allows(states ...State) bool {
	return f.State == "" || slices.Contains(states, f.State)
}

// A DeadLetter describes a notification that the gateway gave up on.
type DeadLetter struct {
	ID       string    `json:"id"`
	State    State     `json:"state"`
	Agent    string    `json:"agent"`
	Caller   string    `json:"caller"`
	TaskID   string    `json:"task,omitzero"`
	Arrived  time.Time `json:"arrived"`
	Died     time.Time `json:"died"`
	Expires  time.Time `json:"expires"`
	Tries    int       `json:"tries"`
	Problem  string    `json:"problem"`
	Obstacle string    `json:"obstacle,omitzero"` // to a replay, if it is Blocked
}

// filterReads is how many dead letters are read in search of a page that matches.
const filterReads = 2000

// DeadLetters returns a page of a workspace's dead letters, oldest first. From
// is empty or the previous page's next, which is empty after the last page. With a
// filter, a page can be short, or empty, and still have a next.
func (s *Service) DeadLetters(ctx context.Context, workspace string, f Filter, from string) (page []DeadLetter, next string, err error) {
	span := store.Range{Partition: DeadSpace.Partition(workspace), Limit: pageSize + 1}
	if from != "" {
		id, err := ulid.ParseStrict(from)
		if err != nil {
			return nil, "", refusal.InvalidParams.New("from must be the previous page's next")
		}
		span.From = id.String()
	}
	if !f.allows(Dead, Blocked) {
		return nil, "", nil
	} else if f != (Filter{State: f.State}) {
		span.Limit = filterReads + 1
	}
	var found []deadLetter
	read := 0
	for dead, err := range store.Decode[deadLetter](s.Store.Query(ctx, span)) {
		if err != nil {
			return nil, "", err
		}
		if read++; len(found) == pageSize || read == span.Limit {
			next = dead.Letter.ID
			break
		} else if f.matches(&dead.Letter) {
			found = append(found, dead)
		}
	}
	page, err = s.describe(ctx, found)
	return slices.DeleteFunc(page, func(l DeadLetter) bool { return !f.allows(l.State) }), next, err
}

// describe finds out which dead letters could be replayed, once for each configuration.
func (s *Service) describe(ctx context.Context, found []deadLetter) (page []DeadLetter, _ error) {
	obstacles := map[string]*string{}
	var group errgroup.Group
	group.SetLimit(16)
	for _, dead := range found {
		if obstacles[dead.Letter.Callback] != nil {
			continue
		}
		obstacle := new(string)
		obstacles[dead.Letter.Callback] = obstacle
		group.Go(func() error {
			_, err := s.destination(ctx, &dead.Letter)
			if refused, ok := errors.AsType[*refusal.Error](err); ok && !refused.Transient() {
				*obstacle, err = refused.Detail, nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, dead := range found {
		l, state := &dead.Letter, Dead
		if *obstacles[l.Callback] != "" {
			state = Blocked
		}
		page = append(page, DeadLetter{
			l.ID, state, l.Agent, l.Caller, l.TaskID, l.Arrived, dead.Died, l.expires(), dead.Tries, dead.Problem, *obstacles[l.Callback],
		})
	}
	return page, nil
}
