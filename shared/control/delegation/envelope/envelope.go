// Package envelope reads the terms on which work is delegated, and narrows a
// child's to its parent's.
package envelope

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// An Envelope is the terms of one hop. A caller may leave out any of them.
type Envelope struct {
	Root           string    `json:"root_task_id,omitzero"`
	Parent         string    `json:"parent_task_id,omitzero"`
	Hop            *int64    `json:"hop,omitzero"`
	MaxHops        *int64    `json:"max_hops,omitzero"`
	Delegator      string    `json:"delegator,omitzero"`
	Delegate       string    `json:"delegate,omitzero"`
	Authority      Scope     `json:"authority_scope,omitzero"`
	Budget         Budget    `json:"budget,omitzero"`
	Deadline       time.Time `json:"deadline,omitzero"`
	ReturnTo       string    `json:"return_to,omitzero"`
	IdempotencyKey string    `json:"idempotency_key,omitzero"`
	Evidence       string    `json:"evidence_pointer,omitzero"`
	Title          string    `json:"title,omitzero"`
	Replaces       string    `json:"replaces,omitzero"` // a sibling's task or hop
}

// A Budget is what the delegate, with all its own delegates, may use.
type Budget struct {
	Amounts
	WallClock  *int64 `json:"wall_clock_s,omitzero"`
	MaxRetries *int64 `json:"max_retries,omitzero"`
	MaxFanout  *int64 `json:"max_fanout,omitzero"`
}

// MaxCount is the most that a count of hops, seconds or retries can be.
const MaxCount = 1_000_000_000

// Parse reads an envelope. It refuses members that it does not know, since a
// misspelt limit would otherwise be no limit. Its errors quote no value.
func Parse(text rawjson.Value) (e Envelope, err error) {
	switch {
	case text.Len() > defaults.MaxEnvelopeBytes:
		return e, refusal.EnvelopeInvalid.New("the envelope is over %d bytes", defaults.MaxEnvelopeBytes)
	case !text.IsObject():
		return e, refusal.EnvelopeInvalid.New("the envelope must be an object")
	case text.Get("parent_task_id").IsArray():
		return e, refusal.ParentMismatch.New("parent_task_id is a list, and a hop has one parent")
	}
	if err := json.Unmarshal([]byte(text.String()), &e, json.RejectUnknownMembers(true), lenient()); err != nil {
		return Envelope{}, explain(err)
	}
	return e, e.Validate()
}

func explain(err error) error {
	bad, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return refusal.EnvelopeInvalid.New("the envelope gives one member twice")
	case errors.Is(err, json.ErrUnknownName) && bad.JSONPointer.Parent() != "":
		return refusal.EnvelopeInvalid.New("budget takes only tokens, money_usd, wall_clock_s, max_retries and max_fanout")
	case errors.Is(err, json.ErrUnknownName):
		return refusal.EnvelopeInvalid.New("the envelope takes only root_task_id, parent_task_id, hop, max_hops, delegator, delegate, " +
			"authority_scope, budget, deadline, return_to, idempotency_key, evidence_pointer, title and replaces")
	}
	name, want := bad.JSONPointer[1:], "must be a string"
	switch rawjson.FoldName(bad.JSONPointer.LastToken()) {
	case "moneyusd":
		want = errMoney.Error()
	case "deadline":
		want = "must be an RFC 3339 time, such as 2030-01-31T18:00:00Z"
	case "authorityscope":
		want = "must be a list of strings"
	case "budget":
		want = "must be an object"
	case "hop", "maxhops", "tokens", "wallclocks", "maxretries", "maxfanout":
		want = "must be a whole number"
	}
	return refusal.EnvelopeInvalid.New("%s %s", name, want)
}

// Validate checks the size and range of each member.
func (e *Envelope) Validate() error {
	switch {
	case len(e.Root) > defaults.MaxRootBytes || strings.Contains(e.Root, "@"):
		return refusal.EnvelopeInvalid.New("root_task_id must be at most %d bytes, without @", defaults.MaxRootBytes)
	case len(e.Authority) > defaults.MaxAuthority || slices.Contains(e.Authority, ""):
		return refusal.EnvelopeInvalid.New("authority_scope takes at most %d entries, none of them empty", defaults.MaxAuthority)
	case !e.Budget.Valid():
		return refusal.EnvelopeInvalid.New("tokens must be from 0 to %d", int64(MaxTokens))
	}
	for _, text := range e.texts() {
		if !call.IsIdentifier(*text) {
			return refusal.EnvelopeInvalid.New("each string must be at most %d bytes, without control characters",
				defaults.MaxIdentifierBytes)
		}
	}
	return cmp.Or(inRange("hop", e.Hop, 1), inRange("max_hops", e.MaxHops, 1), inRange("wall_clock_s", e.Budget.WallClock, 1),
		inRange("max_retries", e.Budget.MaxRetries, 0), inRange("max_fanout", e.Budget.MaxFanout, 0))
}

func inRange(name string, n *int64, lowest int64) error {
	if n != nil && (*n < lowest || *n > MaxCount) {
		return refusal.EnvelopeInvalid.New("%s must be from %d to %d", name, lowest, MaxCount)
	}
	return nil
}

func (e *Envelope) texts() []*string {
	texts := []*string{&e.Root, &e.Parent, &e.Delegator, &e.Delegate, &e.ReturnTo, &e.IdempotencyKey, &e.Evidence, &e.Title, &e.Replaces}
	for i := range e.Authority {
		texts = append(texts, &e.Authority[i])
	}
	return texts
}

// Rewrite replaces each of the envelope's strings.
func (e *Envelope) Rewrite(rewrite func(string) (string, error)) (err error) {
	for _, text := range e.texts() {
		if *text, err = rewrite(*text); err != nil {
			return err
		}
	}
	return nil
}

// JSON returns the envelope as it is forwarded.
func (e *Envelope) JSON() rawjson.Value {
	return rawjson.Marshal(e)
}
