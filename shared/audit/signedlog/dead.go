package signedlog

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
)

// A DeadHop is a hop whose process died between its intent and its outcome.
type DeadHop struct {
	ID     ulid.ULID
	Intent []byte // the exported line of its last intent
}

// A Closer adds the outcomes of dead hops to one workspace's chain.
type Closer struct {
	sealer    *Sealer
	workspace string
}

// Sweep seals what the workspace has in the inbox. Call it before judging a
// hop to be dead, because its real outcome may be waiting there.
func (c Closer) Sweep(ctx context.Context) error { return c.sealer.sweepWorkspace(ctx, c.workspace) }

// Close seals an [audit.OutcomeUnknown] result for each hop. A hop gets one such
// result, however often it is closed.
func (c Closer) Close(ctx context.Context, hops []DeadHop) error {
	if len(hops) == 0 {
		return nil
	}
	results := make([]entry, len(hops))
	for i, hop := range hops {
		results[i] = unknownResult(c.workspace, hop)
	}
	return c.sealer.sealEntries(ctx, map[string][]entry{c.workspace: results}, wholeBatch)
}

// unknownResult returns a dead hop's outcome. Every sealer gives it the same ID,
// so the chain takes it once, as it does a repeated inbox item.
func unknownResult(workspace string, hop DeadHop) entry {
	event := audit.Event{Type: audit.HopResult, Time: time.Now(), Workspace: workspace}
	_ = json.Unmarshal(hop.Intent, &event.Hop) // a malformed intent is closed with what can be read of it
	event.HopID, event.ErrorCode = hop.ID.String(), audit.OutcomeUnknown

	e := ownEntry(event)
	entropy := sha256.Sum256(hop.ID[:])
	e.id = hop.ID
	copy(e.id[6:], entropy[:])
	return e
}
