package push

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/store"
)

// pageSize is the most dead letters or backlogs that are listed at once.
const pageSize = 100

type deadLetter struct {
	Letter  letter    `json:"letter"`
	Died    time.Time `json:"died"`
	Tries   int       `json:"tries"`
	Problem string    `json:"problem"`
}

// A DeadLetter describes a notification that the gateway gave up on.
type DeadLetter struct {
	ID      string    `json:"id"`
	Agent   string    `json:"agent"`
	Caller  string    `json:"caller"`
	TaskID  string    `json:"task,omitzero"`
	Arrived time.Time `json:"arrived"`
	Died    time.Time `json:"died"`
	Expires time.Time `json:"expires"`
	Tries   int       `json:"tries"`
	Problem string    `json:"problem"`
}

// DeadLetters returns a page of a workspace's dead letters, oldest first. From
// is empty or the previous page's next, which is empty after the last page.
func (s *Service) DeadLetters(ctx context.Context, workspace, from string) (page []DeadLetter, next string, err error) {
	span := store.Range{Partition: DeadSpace.Partition(workspace), Limit: pageSize + 1}
	if from != "" {
		id, err := ulid.ParseStrict(from)
		if err != nil {
			return nil, "", refusal.InvalidParams.New("from must be the previous page's next")
		}
		span.From = id.String()
	}
	for dead, err := range store.Decode[deadLetter](s.Store.Query(ctx, span)) {
		if err != nil {
			return nil, "", err
		}
		l := &dead.Letter
		if len(page) == pageSize {
			return page, l.ID, nil
		}
		page = append(page, DeadLetter{l.ID, l.Agent, l.Caller, l.TaskID, l.Arrived, dead.Died, l.expires(), dead.Tries, dead.Problem})
	}
	return page, "", nil
}

// Replay puts a dead letter at the back of its queue, with a new day of tries.
// After an error it can be called again, and the letter is queued only once.
func (s *Service) Replay(ctx context.Context, workspace, id, operator string) error {
	l, item, err := s.readDead(ctx, workspace, id)
	if err != nil {
		return err
	}
	if _, err := s.Directory.Standing(ctx, workspace, l.Agent); err != nil {
		return err
	}
	c, err := s.addressee(ctx, &l)
	if errors.Is(err, errEnded) {
		return refusal.PushConfigNotFound.New("the caller has deleted the push configuration, so the notification has nowhere to go")
	} else if err != nil {
		return err
	}
	body, err := s.reopen(ctx, &l, c)
	if err != nil {
		return err
	}
	l.Arrived, l.Version = time.Now(), c.Version
	l.Body = parcel.Parcel{} // packed anew, to last as long as the letter
	e := entry{letter: l, config: c, body: body, digest: hash(l.ID, item.Revision), record: l.event(audit.PushReplayed, l.Arrived)}
	e.record.Operator = operator
	if _, err := s.accept(ctx, e); err != nil {
		return err
	}
	return s.Store.Do(ctx, erase(item.Key, store.IfUnchanged(item))) // unless it has died again
}

func (s *Service) readDead(ctx context.Context, workspace, id string) (letter, store.Item, error) {
	var item store.Item
	var found bool
	if parsed, err := ulid.ParseStrict(id); err == nil {
		if item, found, err = store.Read(ctx, s.Store, DeadSpace.Key(workspace, parsed.String())); err != nil {
			return letter{}, item, err
		}
	}
	if !found {
		return letter{}, item, refusal.NotFound.New("the workspace has no dead letter with that ID")
	}
	var dead deadLetter
	err := json.Unmarshal(item.Value, &dead)
	return dead.Letter, item, err
}
