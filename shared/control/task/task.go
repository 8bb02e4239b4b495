// Package task remembers which caller started each of a peer's tasks and
// contexts.
//
// Callers share the agent's stored credential, so the peer takes them for one
// and would show each of them the others' tasks and memories. The gateway keeps
// them apart.
package task

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Space holds the owner of each task and context.
const Space store.Space = "task"

// A Caller is one caller's standing with one agent's tasks and contexts.
type Caller struct {
	Workspace string
	Agent     string
	Identity  string
	Shared    bool // they are open to the whole workspace
}

func (c Caller) key(id string) store.Key {
	return Space.Key(c.Workspace+"#"+c.Agent+"#"+digest(id), "")
}

func (c Caller) contextKey(id string) store.Key {
	return Space.Key(c.Workspace+"#"+c.Agent+"#context#"+digest(id), "")
}

// digest stands for an ID, which a peer or a caller chose and which could be anything.
func digest(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:16])
}

// Encrypted is a user, or the ID of a task or a context, encrypted. Callers and peers
// choose those IDs, so one can hold PII. The empty Encrypted is the empty ID.
type Encrypted string

// An Origin is how a task began. A later call about the task takes its skill, its
// session and its place from here, whatever it says itself.
type Origin struct {
	Owner   string `json:"owner"`
	Skill   string `json:"skill,omitzero"`
	Session string `json:"session,omitzero"`

	// Others are the further skills that its turns have named. An empty one stands
	// for any that could not be kept.
	Others []string `json:"others,omitzero"`

	// Its place in a delegation tree, which news of its end settles.
	Root string `json:"root,omitzero"`
	Hop  string `json:"hop,omitzero"`
	// Ancestry is who held the work before, unless its owner was the first to.
	Ancestry   string   `json:"ancestry,omitzero"`
	RootCaller string   `json:"root-caller,omitzero"` // the first of those
	Authority  []string `json:"authority,omitzero"`

	// User is the person whom it is for. If they came in a chain, Follower is the
	// identity that the owner has without that chain.
	User     Encrypted `json:"user,omitzero"`
	Follower string    `json:"follower,omitzero"`

	Context string `json:"context,omitzero"` // a digest of its context's ID

	// Payer is charged for the usage that later calls hear of. Used is what the
	// hop that began the task has counted already.
	Payer call.Payer `json:"payer,omitzero"`
	Used  call.Usage `json:"used,omitzero"`

	// RuntimeSession names the machine that holds it, if its agent is on AgentCore.
	RuntimeSession string `json:"runtime-session,omitzero"`

	// Connection is the revision and the session in which an MCP server began it.
	Connection Encrypted `json:"connection,omitzero"`

	// A message that waits for approval gets a task of the gateway's own, which
	// leads to the approval and, after dispatch, to the peer's task.
	Approval string    `json:"approval,omitzero"`
	PeerTask Encrypted `json:"peer-task,omitzero"`
	// Alias, on the peer's task, leads back to the gateway's.
	Alias string `json:"alias,omitzero"`
}

// In returns the origin of a task in the given context, if there is one.
func (o Origin) In(contextID string) Origin {
	if contextID != "" {
		o.Context = digest(contextID)
	}
	return o
}

// ClaimContext returns the write that makes a context the caller's, unless it
// already has an owner. It keeps the sessions of the call which begins it.
func (c Caller) ClaimContext(id string, by Origin, now time.Time) *store.Put {
	put := c.put(c.contextKey(id), Origin{Session: by.Session, RuntimeSession: by.RuntimeSession}, now)
	put.If = store.IfAbsent
	return put
}

// ClaimBoth is Claim, and ClaimContext if the task has a context.
func (c Caller) ClaimBoth(id, contextID string, origin Origin, now time.Time) []store.Op {
	ops := []store.Op{c.Claim(id, origin.In(contextID), now)}
	if contextID != "" {
		ops = append(ops, c.ClaimContext(contextID, origin, now))
	}
	return ops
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
	return c.put(c.key(id), origin, now)
}

func (c Caller) put(key store.Key, origin Origin, now time.Time) *store.Put {
	origin.Owner = cmp.Or(origin.Owner, c.Identity)
	value, _ := json.Marshal(origin) // plain data
	return &store.Put{Key: key, Value: value, Expires: now.Add(defaults.TaskOwnership)}
}

// Link returns the writes that make a task of the gateway's own another name
// for the one that its peer has begun, which the origin holds encrypted.
func (c Caller) Link(id, peerTask string, origin Origin, now time.Time) []store.Op {
	theirs := origin
	theirs.Approval, theirs.PeerTask, theirs.Alias = "", "", id
	return []store.Op{c.Assign(id, origin, now), c.Claim(peerTask, theirs, now)}
}
