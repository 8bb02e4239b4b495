package task

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Lookup asks who owns a context and some tasks. The zero Lookup asks nothing.
type Lookup struct {
	tasks     map[string]*store.Get
	contextID string
	context   *store.Get
}

// Lookup begins the question, of no context if contextID is empty. The caller
// sends Ops before it asks anything else.
func (c Caller) Lookup(contextID string, ids ...string) (l Lookup) {
	if contextID != "" {
		l.contextID, l.context = contextID, &store.Get{Key: c.contextKey(contextID)}
	}
	if len(ids) > 0 {
		l.tasks = make(map[string]*store.Get, len(ids))
	}
	for _, id := range ids {
		l.tasks[id] = &store.Get{Key: c.key(id)}
	}
	return l
}

// IsZero reports whether the lookup asks nothing.
func (l Lookup) IsZero() bool { return l.tasks == nil && l.context == nil }

// Context returns the ID of the context that is asked about, or "".
func (l Lookup) Context() string { return l.contextID }

// Names reports whether the task is among those asked about.
func (l Lookup) Names(id string) bool { return l.tasks[id] != nil }

// Ops returns the reads.
func (l Lookup) Ops() (ops []store.Op) {
	for _, get := range l.tasks {
		ops = append(ops, get)
	}
	if l.context != nil {
		ops = append(ops, l.context)
	}
	return ops
}

// Origins yields each task that was found, whoever owns it.
func (l Lookup) Origins() iter.Seq2[string, Origin] {
	return func(yield func(string, Origin) bool) {
		for id, get := range l.tasks {
			if origin, found := read(get); found && !yield(id, origin) {
				return
			}
		}
	}
}

func read(get *store.Get) (Origin, bool) {
	if get == nil || !get.Found {
		return Origin{}, false
	}
	var origin Origin // declared here, so that a call which names no task allocates none
	if json.Unmarshal(get.Item.Value, &origin) != nil {
		return Origin{}, false
	}
	return origin, true
}

// Find returns how a task began, if the caller may use it. One that nobody
// started through this workspace is closed to all, since the peer may hold it
// for another workspace under the same credential.
func (c Caller) Find(l Lookup, id string) (Origin, bool) { return c.owned(l.tasks[id]) }

func (c Caller) owned(get *store.Get) (Origin, bool) {
	origin, found := read(get)
	if !found || origin.Owner != c.Identity && !c.shares(origin) {
		return Origin{}, false
	}
	return origin, true
}

// shares reports whether another caller's task is open to this one. An agent that
// shares its tasks still keeps one user's from another.
func (c Caller) shares(origin Origin) bool {
	_, theirs := call.SplitIdentity(origin.Owner)
	_, mine := call.SplitIdentity(c.Identity)
	return c.Shared && (theirs == "" || theirs == mine)
}

// Verdict returns nil if the caller may use all that it has named. Another
// caller's task is refused as one that does not exist would be.
func (c Caller) Verdict(l Lookup) error {
	inContext := false
	for _, get := range l.tasks {
		origin, ok := c.owned(get)
		if !ok {
			return refusal.TaskNotFound.New("the task was not found among those this caller has with the agent %s", c.Agent)
		}
		inContext = inContext || l.context != nil && origin.Context == digest(l.contextID)
	}
	// A peer may put several callers' tasks in one context, and a stock client
	// then names that context with its own task.
	if _, ok := c.owned(l.context); !ok && !inContext && l.context != nil && l.context.Found {
		return refusal.ContextNotOwned.New("another caller began that context with the agent %s", c.Agent)
	}
	return nil
}

// ContextSession returns the session in which the caller began the context, or "".
func (c Caller) ContextSession(l Lookup) string {
	if origin, _ := read(l.context); origin.Owner == c.Identity {
		return origin.Session
	}
	return ""
}

// maxOthers bounds a task's further skills, so that its item stays small.
const maxOthers = 8

// Join returns the write, if one is needed, that adds what a later turn has brought
// to its task, for the turns after it to inherit: its skills, and its session and
// its tree if the task had none.
func (c Caller) Join(l Lookup, id string, turn Origin, now time.Time) []store.Op {
	before, ok := c.Find(l, id)
	origin := before
	if origin.Session = cmp.Or(origin.Session, turn.Session); origin.Root == "" {
		origin.Root, origin.Hop, origin.Authority = turn.Root, turn.Hop, turn.Authority
	}
	if len(turn.Ancestry) > len(origin.Ancestry) {
		origin.Ancestry, origin.RootCaller = turn.Ancestry, turn.RootCaller
	}
	for _, skill := range turn.Others {
		if !slices.Contains(origin.Others, skill) && len(origin.Others) >= maxOthers {
			skill = ""
		}
		if !slices.Contains(origin.Others, skill) {
			origin.Others = append(origin.Others, skill)
		}
	}
	if !ok || reflect.DeepEqual(origin, before) {
		return nil
	}
	put := c.Assign(id, origin, now)
	l.tasks[id].Item.Expires = put.Expires // so that it is not renewed as well
	return []store.Op{put}
}
