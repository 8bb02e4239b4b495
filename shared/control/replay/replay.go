// Package replay makes a retry of a message the same message: whoever first
// claims an idempotency key calls the peer, and everyone after gets that outcome.
package replay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// Where outcomes are kept, and under which data key.
const (
	Space   store.Space     = "replay"
	Purpose keyring.Purpose = "replay"
)

// Header carries the key of a call whose envelope does not.
const Header = "Idempotency-Key"

// A Keeper keeps the outcomes of keys.
type Keeper struct {
	Store store.Store
	Depot parcel.Depot

	DeadBefore time.Time // a hop that began before it is not running
}

// A Claim is one hop's bid for a key. A nil Claim, of a call with no key, does
// nothing.
type Claim struct {
	Name   string
	Record Record
	Won    bool

	keeper Keeper
	id     rawjson.Value // of the JSON-RPC call
	bid    *store.Put
	lost   bool
}

// Claim returns a call's claim, or nil if it has no key. A claim with no outcome
// by until belongs to a process that has died. Approval names the approval that
// the call needs, if any.
func (k Keeper) Claim(f *call.Facts, until time.Time, approval string) (*Claim, error) {
	key, err := KeyOf(f)
	if key == "" || err != nil {
		return nil, err
	}
	payload, err := f.Content.Payload().Sorted()
	if err != nil {
		return nil, err
	}
	if f.Round != 0 { // a client repeats its key when it answers the server's request for input
		key += "\n" + strconv.FormatUint(f.Round, 16)
	}
	c := &Claim{
		keeper: k, id: f.RequestID,
		Name:   f.Caller.Workspace + "/" + digest(nil, f.Caller.Identity, f.Target, f.Caller.DelegatedToken, key),
		Record: Record{Hop: f.ID, Payload: digest(payload, key, f.Protocol), Until: until, Approval: approval},
	}
	if f.Kind == call.Admission {
		c.Record.Skill = f.Skill.Recorded
	}
	return c, nil
}

// KeyOf returns a call's idempotency key, or "".
func KeyOf(f *call.Facts) (string, error) {
	keys := []string{f.Content.Envelope().Get("idempotency_key").Text()}
	for _, value := range f.Header[Header] {
		keys = append(keys, strings.Trim(value, `"`)) // the header's standard form is quoted
	}
	switch keys = slices.Compact(slices.DeleteFunc(keys, func(key string) bool { return key == "" })); {
	case len(keys) == 0:
		return "", nil
	case len(keys) > 1:
		return "", refusal.InvalidRequest.New("the call has two different idempotency keys")
	case !call.IsIdentifier(keys[0]):
		return "", refusal.InvalidRequest.New("an idempotency key must be at most %d bytes, without control characters",
			defaults.MaxIdentifierBytes)
	}
	return keys[0], nil
}

func digest(data []byte, names ...string) string {
	h := sha256.New()
	fmt.Fprintf(h, "%q", names)
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

func (c *Claim) key() store.Key { return Space.Key(c.Name, "") }

// Bid returns the write, if any, that must return before Resolve.
func (c *Claim) Bid() []store.Op {
	if c == nil {
		return nil
	}
	c.bid, c.lost = c.put(store.IfAbsent), false
	return []store.Op{c.bid}
}

// A Prior is what an earlier hop with the key came to: a refusal, a reply, or
// a task whose state the peer must be asked for.
type Prior struct {
	Hop     string
	Refusal *refusal.Error
	Reply   jsonrpc.Reply // under this call's JSON-RPC id
	Task    string
	Open    bool // the refusal says only that no outcome is known
}

// Resolve returns nil if the hop holds the key and may go on. Only a claim
// that is not the first makes round trips here.
func (c *Claim) Resolve(ctx context.Context) (*Prior, error) {
	if c == nil {
		return nil, nil
	}
	for c.bid.Conflict {
		c.lost = true
		held, item, err := c.read(ctx)
		switch {
		case err != nil:
			return nil, err
		case item.Revision == "": // it has just expired
		case held.Payload != c.Record.Payload, held.Skill != "" && held.Skill != c.Record.Skill:
			return nil, refusal.IdempotencyMismatch.New("the key was first used with another payload")
		case held.Hop == c.Record.Hop && !held.Ended:
			c.Record.Retries = held.Retries
		case !held.Free:
			c.Record.Approval = held.Approval
			return c.prior(ctx, held)
		default:
			if c.Record.Retries = held.Retries; !held.Excused {
				c.Record.Retries++
			}
			if c.Record.Approval != "" {
				c.Record.Approval = cmp.Or(held.Approval, c.Record.Approval)
			}
		}
		c.bid, c.lost = c.put(store.IfUnchanged(item)), false
		if err := c.keeper.Store.Do(ctx, c.bid); err != nil {
			return nil, err
		}
	}
	c.Won = true
	return nil, nil
}

// Retries returns how many attempts under the key failed before this one. The
// peer took none of them, and those that were told to wait are not counted.
func (c *Claim) Retries() int {
	if c == nil {
		return 0
	}
	return c.Record.Retries
}

// Approval returns the name of the approval that the key's holder goes by, or "".
func (c *Claim) Approval() string {
	if c == nil {
		return ""
	}
	return c.Record.Approval
}

// Finish returns the write, if any, that gives later calls the outcome. A stream
// about a task has no reply, and the task is the peer's, if it is known.
func (c *Claim) Finish(ctx context.Context, o call.Outcome, reply jsonrpc.Reply, task string) ([]store.Op, error) {
	if c == nil || c.lost || !c.Won && c.bid == nil {
		return nil, nil
	}
	if !c.Won { // the bid's trip failed, and the bid may have landed all the same
		if held, _, err := c.read(ctx); err != nil || held.Hop != c.Record.Hop {
			return nil, err
		}
	}
	kept := outcome{Task: task}
	switch r := o.Refusal; {
	case r == nil:
		kept.Reply = reply.Body
	case !r.Transient():
		kept.Refusal = r.Store()
	case o.Delivered():
		kept.Reply = reply.Body // if it came, and only passing it on failed
	default:
		c.Record.Free, c.Record.Ended, c.Record.Outcome = true, true, parcel.Parcel{}
		c.Record.Excused = r.AsksToWait()
		return []store.Op{c.put(store.Condition{})}, nil
	}
	c.Record.Ended = true
	return c.write(ctx, kept)
}

// Started returns the write, if any, that names the peer's task in case this
// process dies.
func (c *Claim) Started(ctx context.Context, task string) ([]store.Op, error) {
	if c == nil || !c.Won {
		return nil, nil
	}
	return c.write(ctx, outcome{Task: task})
}
