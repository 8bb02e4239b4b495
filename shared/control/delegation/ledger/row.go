package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Row records one attempt, or later news of it. It is never changed.
type Row struct {
	Time      time.Time         `json:"time"`
	Hop       string            `json:"hop_id"`
	ParentHop string            `json:"parent_hop_id,omitzero"`
	Owner     string            `json:"owner"` // of the root, as the hop understood it
	Envelope  envelope.Envelope `json:"envelope"`
	Skill     string            `json:"skill,omitzero"`
	Protocol  string            `json:"protocol,omitzero"`
	RequestID string            `json:"request_id,omitzero"`
	Task      string            `json:"remote_task_id,omitzero"`
	Outcome   Outcome           `json:"outcome"`
	Code      string            `json:"error_code,omitzero"`
	Reason    string            `json:"error_detail,omitzero"` // as the hop's audit event has it
	Violation string            `json:"violation,omitzero"`    // that observe mode let pass
	Usage     envelope.Amounts  `json:"usage,omitzero"`
	Evidence  string            `json:"evidence_pointer,omitzero"`
	Artifact  string            `json:"artifact_sha256,omitzero"`

	// Hash is the SHA-256 of the row as it is stored, which is without this member.
	Hash string `json:"sha256,omitzero"`
}

// Add returns the write that adds a row to the root, and the row's hash for
// the audit event.
func (r Root) Add(row Row) (op store.Op, hash string) { return r.add(row, audit.NewID(row.Time)) }

func (r Root) add(row Row, id string) (put *store.Put, hash string) {
	value, _ := json.Marshal(row) // plain data
	key := RowSpace.Key(r.name(), row.Time.UTC().Format("20060102T150405.000000000")+id)
	return &store.Put{Key: key, Value: value, Expires: row.Time.Add(defaults.LedgerRetention), If: store.IfAbsent}, hashOf(value)
}

func hashOf(value []byte) string {
	sum := sha256.Sum256(value)
	return hex.EncodeToString(sum[:])
}

// Settled returns the write that audits a row which no hop's own outcome
// carries. The event says who brought the news.
func (r Root) Settled(event audit.Event, row Row, hash string) *store.Put {
	event.Type, event.Time, event.Workspace = audit.DelegationSettled, time.Now(), r.Workspace
	event.HopID, event.Root, event.ParentHop, event.LedgerRow = row.Hop, r.ID, row.ParentHop, hash
	return audit.Record(event)
}
