// Package screen applies a workspace's PII settings to A2A and MCP documents and
// streams. It also keeps the values behind tokens, and what a stream needs to
// be screened across a reconnect.
package screen

import (
	"context"
	"maps"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/store"
)

// The store spaces that this package uses.
const (
	TokenSpace store.Space = "pii-token"
	CarrySpace store.Space = "pii-carry"
)

// The data keys that this package uses.
const (
	TokenPurpose      keyring.Purpose = "pii-token"
	CarryPurpose      keyring.Purpose = "pii-carry"
	IdentifierPurpose keyring.Purpose = "pii-identifier"
)

// A Screen screens documents for any workspace. It is safe for concurrent use.
type Screen struct {
	store store.Store
	keys  *keyring.Keyring
}

// New returns a Screen that keeps its state in s.
func New(s store.Store, keys *keyring.Keyring) *Screen { return &Screen{store: s, keys: keys} }

// A Scope says whose exchange a document belongs to.
type Scope struct {
	Workspace, Caller, Agent string

	// Issued is the request's Result.Issued. It is optional: it saves a reply
	// that repeats the request's tokens a store round trip.
	Issued Tokens
}

// Findings are what screening found and did.
type Findings struct {
	Counts    map[string]int // values found, by type; nil if none
	Action    Action         // the strongest applied; empty if none
	Unscanned int            // files let through that are, or hold, something that was not scanned
}

// With returns the findings of two documents together.
func (f Findings) With(more Findings) Findings {
	if f.Counts == nil {
		f.Counts = more.Counts
	} else {
		f.Counts = maps.Clone(f.Counts)
		for kind, n := range more.Counts {
			f.Counts[kind] += n
		}
	}
	return Findings{f.Counts, Stronger(f.Action, more.Action), f.Unscanned + more.Unscanned}
}

// A Result is a screened document. After an error it has no Body or Ops.
type Result struct {
	Findings
	Body   rawjson.Value
	Ops    []store.Op // must land before Body is sent
	Issued Tokens

	transcript transcript // for Text
}

// Request screens a call's JSON-RPC envelope on its way to the peer. Its
// errors, like those of the other documents, are refusal.PIIDetected and
// refusal.PIIEnforcementFailed.
func (s *Screen) Request(ctx context.Context, rules *Rules, scope Scope, envelope rawjson.Value) (Result, error) {
	return s.document(ctx, rules, scope, envelope, inRequest)
}

// Reply screens a peer's JSON-RPC envelope on its way to the caller, and
// restores the caller's own tokens.
func (s *Screen) Reply(ctx context.Context, rules *Rules, scope Scope, envelope rawjson.Value) (Result, error) {
	return s.document(ctx, rules, scope, envelope, inReply)
}

// Notification screens the body of a push notification, as a reply to the
// scope's caller.
func (s *Screen) Notification(ctx context.Context, rules *Rules, scope Scope, body rawjson.Value) (Result, error) {
	return s.document(ctx, rules, scope, body, inProtocol)
}

// Card screens an Agent Card, apart from its endpoints and signatures.
// It restores no tokens, so the result suits any caller in the workspace. Agents
// are often named like people, and their examples are made up, so a card is not
// searched for streets or for names with no label.
func (s *Screen) Card(ctx context.Context, rules *Rules, card rawjson.Value) (Result, error) {
	return s.document(ctx, rules.literal, Scope{}, card, inCard)
}

func (s *Screen) document(ctx context.Context, rules *Rules, scope Scope, doc rawjson.Value, root place) (Result, error) {
	w := newWalker()
	defer w.free()
	w.own = judge{vault: vault{Screen: s, ctx: ctx, scope: scope}, rules: rules, outbound: root == inRequest || root == inToolRequest}
	j := &w.own
	j.prefetch(doc.String())
	body := w.rewrite(j, doc, root)
	result := Result{Findings: Findings{j.counts, j.action, j.unscanned}}
	if err := j.verdict(); err != nil {
		return result, err
	}
	result.Body, result.Ops, result.Issued = body, j.writes, Tokens{j.known}
	result.transcript = transcript{root: root, rules: rules}
	if j.restores() {
		result.transcript.restored = [2]Tokens{scope.Issued, result.Issued}
	}
	return result, nil
}

// Try returns the refusal that a request would earn. It reads and stores nothing.
func (r *Rules) Try(envelope rawjson.Value) error { return r.try(envelope, inRequest) }

// TryTool is [Rules.Try] for a message from an MCP client.
func (r *Rules) TryTool(envelope rawjson.Value) error { return r.try(envelope, inToolRequest) }

func (r *Rules) try(envelope rawjson.Value, at place) error {
	w := newWalker()
	defer w.free()
	w.own = judge{rules: r, outbound: true}
	w.rewrite(&w.own, envelope, at)
	return w.verdict()
}
