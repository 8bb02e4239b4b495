// Package task remembers which caller started each of a peer's tasks.
//
// Callers share the agent's stored credential, so the peer takes them for one
// and would show each of them the others' tasks. The gateway keeps them apart.
package task

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Space holds each task's owner.
const Space store.Space = "task"

// A Caller is one caller's standing with one agent's tasks.
type Caller struct {
	Workspace string
	Agent     string
	Identity  string
	Shared    bool // the agent's tasks are open to the whole workspace
}

// key hashes the ID, which the peer chose and which could be anything.
func (c Caller) key(id string) store.Key {
	sum := sha256.Sum256([]byte(id))
	return Space.Key(c.Workspace+"#"+c.Agent+"#"+hex.EncodeToString(sum[:16]), "")
}

// Encrypted is the ID of a task or a context, encrypted. Callers and peers choose
// those, so one can hold PII. The empty Encrypted is the empty ID.
type Encrypted string

// An Origin is how a task began. Calls about the task name no skill and often
// no session, so policy and kills follow these.
type Origin struct {
	Owner   string `json:"owner"`
	Skill   string `json:"skill,omitzero"`
	Session string `json:"session,omitzero"`

	// Its place in a delegation tree, which news of its end settles.
	Root string `json:"root,omitzero"`
	Hop  string `json:"hop,omitzero"`

	// A message that waits for approval gets a task of the gateway's own, which
	// leads to the approval and, after dispatch, to the peer's task.
	Approval string    `json:"approval,omitzero"`
	PeerTask Encrypted `json:"peer-task,omitzero"`
	// Alias, on the peer's task, leads back to the gateway's.
	Alias string `json:"alias,omitzero"`
}

// Claim returns the write that makes a task the caller's, unless it already
// has an owner.
func (c Caller) Claim(id string, origin Origin, now time.Time) *store.Put {
	put := c.Assign(id, origin, now)
	put.If = store.IfAbsent
	return put
}

// Assign is Claim for a task whose ID the gateway chose, and so can rewrite.
func (c Caller) Assign(id string, origin Origin, now time.Time) *store.Put {
	origin.Owner = c.Identity
	value, _ := json.Marshal(origin) // plain data
	return &store.Put{Key: c.key(id), Value: value, Expires: now.Add(defaults.TaskOwnership)}
}

// Link returns the writes that make a task of the gateway's own another name
// for the one that its peer has begun, which the origin holds encrypted.
func (c Caller) Link(id, peerTask string, origin Origin, now time.Time) []store.Op {
	theirs := origin
	theirs.Approval, theirs.PeerTask, theirs.Alias = "", "", id
	return []store.Op{c.Assign(id, origin, now), c.Claim(peerTask, theirs, now)}
}

// A Lookup asks who owns some tasks.
type Lookup struct {
	caller Caller
	gets   map[string]*store.Get
}

// Lookup begins the question. The caller sends Ops, then asks Find.
func (c Caller) Lookup(ids ...string) Lookup {
	l := Lookup{c, make(map[string]*store.Get, len(ids))}
	for _, id := range ids {
		l.gets[id] = &store.Get{Key: c.key(id)}
	}
	return l
}

// Ops returns the reads.
func (l Lookup) Ops() (ops []store.Op) {
	for _, get := range l.gets {
		ops = append(ops, get)
	}
	return ops
}

// Find returns how a task began, if the caller may use it. One that nobody
// started through this workspace is closed to all, since the peer may hold it
// for another workspace under the same credential.
func (l Lookup) Find(id string) (origin Origin, ok bool) {
	get := l.gets[id]
	if get == nil || !get.Found || json.Unmarshal(get.Item.Value, &origin) != nil {
		return Origin{}, false
	}
	return origin, l.caller.Shared || origin.Owner == l.caller.Identity
}

// Renew returns the write that keeps an allowed task with its owner for another
// term, or nil if the present one has hardly begun.
func (l Lookup) Renew(id string, now time.Time) *store.Put {
	item, expires := l.gets[id].Item, now.Add(defaults.TaskOwnership)
	if expires.Sub(item.Expires) < 24*time.Hour {
		return nil
	}
	return &store.Put{Key: item.Key, Value: item.Value, Expires: expires, If: store.IfUnchanged(item)}
}
