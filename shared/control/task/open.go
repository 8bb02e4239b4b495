package task

import (
	"context"
	"iter"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Session lists the tasks that were begun in it and are not known to have ended,
// so that killing it can reach them. A task that ends in its first reply is never listed.
type Session struct{ Workspace, ID string }

// An Open task is an entry in a session's list.
type Open struct {
	Agent     string    `json:"agent"`
	Recorded  string    `json:"task"`               // its ID, as it is fit to keep
	Encrypted Encrypted `json:"encrypted,omitzero"` // as the agent knows it, if that differs
	Hop       string    `json:"hop"`                // that listed it
	Began     time.Time `json:"began"`

	// Its place in a tree.
	Root  string `json:"root,omitzero"`
	Place string `json:"place,omitzero"`

	// When it was last asked to stop, and why it is not known to have.
	Asked   time.Time `json:"asked,omitzero"`
	Problem string    `json:"problem,omitzero"`
}

func (s Session) partition() string {
	return Space.Partition(s.Workspace + "##session#" + digest(s.ID))
}

func (s Session) key(agent, id string) store.Key {
	return store.Key{Partition: s.partition(), Sort: agent + "#" + digest(id)}
}

// List returns the write that lists the task which its agent knows by id.
func (s Session) List(id string, task Open) store.Op {
	value, _ := json.Marshal(task) // plain data
	return &store.Put{Key: s.key(task.Agent, id), Value: value, Expires: task.Began.Add(defaults.TaskOwnership)}
}

// Unlist returns the write for a task that has ended.
func (s Session) Unlist(agent, id string) store.Op { return &store.Delete{Key: s.key(agent, id)} }

// Tasks yields up to limit of the listed tasks.
func (s Session) Tasks(ctx context.Context, from store.Store, limit int) iter.Seq2[Open, error] {
	return store.Decode[Open](from.Query(ctx, store.Range{Partition: s.partition(), Limit: limit}))
}
