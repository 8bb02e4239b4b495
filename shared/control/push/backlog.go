package push

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Backlog describes the notifications about one task that wait for one webhook.
type Backlog struct {
	ID      string    `json:"id"`
	First   string    `json:"notification"` // the ID of the one that is being tried
	Agent   string    `json:"agent"`
	Caller  string    `json:"caller"`
	TaskID  string    `json:"task,omitzero"`
	Waiting int       `json:"waiting"`
	Oldest  time.Time `json:"oldest"` // when the first of them arrived
	Tries   int       `json:"tries"`  // of the first
	NextTry time.Time `json:"next-try"`
	Problem string    `json:"problem,omitzero"`
}

// backlogIndex lists a workspace's queues that a turn has left with letters.
func backlogIndex(workspace string) string { return QueueSpace.Partition("backlog#" + workspace) }

// A listing is a queue's entry in that index. A queue gets a new one each time
// it goes from empty to waiting. An old one can therefore be deleted with no
// condition, and one that a crash left behind no longer matches its queue.
type listing struct {
	Workspace string `json:"workspace"`
	ID        string `json:"id"` // the queue's, a hyphen, and the run in which it was listed
}

func (l listing) key() store.Key { return store.Key{Partition: backlogIndex(l.Workspace), Sort: l.ID} }

var listingID = regexp.MustCompile(`^[0-9a-f]{32}-[A-Z2-7]+$`)

// list returns the write, if any, that keeps a queue with letters in its
// workspace's index. It is made again for each timer, so that it never expires early.
func (q *queue) list(l *letter, now time.Time) []*store.Put {
	if l == nil || q.Listing.ID != "" && q.Turns > 1 {
		return nil
	}
	q.Listing = cmp.Or(q.Listing, listing{l.Workspace, q.id + "-" + q.Run})
	return []*store.Put{{Key: q.Listing.key(), Expires: now.Add(defaults.PushDeadLetters)}}
}

// Backlogs returns a page of a workspace's backlogs. From is empty or the
// previous page's next, which is empty after the last page.
func (s *Service) Backlogs(ctx context.Context, workspace string, f Filter, from string) (page []Backlog, next string, err error) {
	if from != "" && !listingID.MatchString(from) {
		return nil, "", refusal.InvalidParams.New("from must be the previous page's next")
	} else if !f.allows(Retrying) {
		return nil, "", nil
	}
	var ids []string
	for item, err := range s.Store.Query(ctx, store.Range{Partition: backlogIndex(workspace), From: from, Limit: pageSize + 1}) {
		if err != nil {
			return nil, "", err
		}
		ids = append(ids, item.Sort)
	}
	if len(ids) > pageSize {
		ids, next = ids[:pageSize], ids[pageSize]
	}
	queueOf := func(i int) string {
		id, _, _ := strings.Cut(ids[i], "-")
		return id
	}
	queues, err := readEach[queue](ctx, s.Store, len(ids), func(i int) store.Key { return QueueSpace.Key(queueOf(i), "") })
	if err != nil {
		return nil, "", err
	}
	heads, err := readEach[letter](ctx, s.Store, len(ids), func(i int) store.Key { return letterKey(queueOf(i), queues[i].Head) })
	if err != nil {
		return nil, "", err
	}
	for i, q := range queues {
		if l := &heads[i]; l.ID != "" && q.Listing.ID == ids[i] && f.matches(l) {
			page = append(page, Backlog{
				ids[i], l.ID, l.Agent, l.Caller, l.TaskID, int(q.Tail - q.Head), l.Arrived, q.Tries, q.wake(time.Now()), q.Problem,
			})
		}
	}
	return page, next, nil
}

// readEach reads n items in one trip. One that is absent is the zero value.
func readEach[T any](ctx context.Context, s store.Store, n int, key func(i int) store.Key) ([]T, error) {
	gets := map[store.Key]*store.Get{} // a trip cannot name a key twice
	var ops []store.Op
	for i := range n {
		if k := key(i); gets[k] == nil {
			gets[k] = &store.Get{Key: k}
			ops = append(ops, gets[k])
		}
	}
	if err := s.Do(ctx, ops...); err != nil {
		return nil, err
	}
	values := make([]T, n)
	for i := range n {
		if get := gets[key(i)]; get.Found {
			if err := json.Unmarshal(get.Item.Value, &values[i]); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}
