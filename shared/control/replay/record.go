package replay

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// A Record says who holds a key.
type Record struct {
	Hop     string    `json:"hop"`
	Payload string    `json:"payload"`        // a digest
	Skill   string    `json:"skill,omitzero"` // of an admission, whose payload lacks it
	Until   time.Time `json:"until"`
	Retries int       `json:"retries,omitzero"`
	Ended   bool      `json:"ended,omitzero"`
	Free    bool      `json:"free,omitzero"`    // the peer never got the call, and a retry could succeed
	Excused bool      `json:"excused,omitzero"` // the call was told to wait, so its next try uses up no retry

	Approval string        `json:"approval,omitzero"`
	Outcome  parcel.Parcel `json:"outcome,omitzero"`
}

// An outcome is what a record's parcel holds. With no reply and no refusal, what
// the peer did is unknown.
type outcome struct {
	Reply   rawjson.Value  `json:"reply,omitzero"`
	Refusal refusal.Stored `json:"refusal,omitzero"`
	Task    string         `json:"task,omitzero"`
}

// encode copies the reply, which can be megabytes, once. The JSON encoder would do so three times.
func (o outcome) encode() ([]byte, error) {
	others, err := json.Marshal(outcome{Refusal: o.Refusal, Task: o.Task})
	if err != nil || o.Reply.IsZero() {
		return others, err
	}
	const opening = `{"reply":`
	body := o.Reply.AppendWellFormed(append(make([]byte, 0, len(opening)+o.Reply.Len()+len(others)), opening...))
	if len(others) > len("{}") {
		body = append(body, ',')
	}
	return append(body, others[1:]...), nil
}

func (c *Claim) expires() time.Time {
	if now := time.Now(); c.Record.Ended || now.After(c.Record.Until) {
		return now.Add(defaults.IdempotencyRetention)
	}
	return c.Record.Until.Add(defaults.IdempotencyRetention)
}

func (c *Claim) put(condition store.Condition) *store.Put {
	value, _ := json.Marshal(c.Record) // plain data
	return &store.Put{Key: c.key(), Value: value, Expires: c.expires(), If: condition}
}

// write needs no condition: nobody takes a key from a holder that has not freed it.
func (c *Claim) write(ctx context.Context, kept outcome) ([]store.Op, error) {
	body, err := kept.encode()
	if err != nil {
		return nil, err
	}
	if c.Record.Outcome, err = c.keeper.Depot.Pack(ctx, Purpose, body, c.expires(), c.Name); err != nil {
		return nil, err
	}
	return []store.Op{c.put(store.Condition{})}, nil
}

func (c *Claim) read(ctx context.Context) (held Record, item store.Item, err error) {
	item, found, err := store.Read(ctx, c.keeper.Store, c.key())
	if found {
		err = json.Unmarshal(item.Value, &held)
	}
	return held, item, err
}

func (c *Claim) prior(ctx context.Context, held Record) (*Prior, error) {
	prior := &Prior{Hop: held.Hop}
	if !held.Ended && time.Now().Before(held.Until) && !audit.MadeBefore(held.Hop, c.keeper.DeadBefore) {
		prior.Open, prior.Refusal = true, refusal.InFlight.New("the hop %s has this key and has not ended", held.Hop).After(time.Second)
		return prior, nil
	}
	var kept outcome
	if !held.Outcome.IsZero() {
		body, err := c.keeper.Depot.Open(ctx, Purpose, held.Outcome, c.Name)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(body, &kept); err != nil {
			return nil, err
		}
	}
	switch err := kept.Refusal.Err(); {
	case err != nil:
		prior.Refusal = refusal.From(err)
	case !kept.Reply.IsZero():
		prior.Reply = jsonrpc.ReplyOf(kept.Reply.With(c.id, "id"))
	case kept.Task != "":
		prior.Task = kept.Task
	default:
		prior.Open, prior.Refusal = true, refusal.OutcomeUnknown.New("the hop %s had this key, and ended without an answer or a task", held.Hop)
	}
	return prior, nil
}
