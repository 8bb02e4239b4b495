package audit

import (
	"time"
)

// A Type names what an event records.
type Type string

// Events of a hop.
const (
	HopIntent          Type = "A2A_HOP_INTENT"
	HopResult          Type = "A2A_HOP_RESULT"
	HopDenied          Type = "A2A_HOP_DENIED"
	DelegationRecorded Type = "A2A_DELEGATION_RECORDED"
	LoopDetected       Type = "A2A_LOOP_DETECTED"
	LoopSuspected      Type = "A2A_LOOP_SUSPECTED"
	StreamSummary      Type = "A2A_STREAM_SUMMARY"
	TaskGet            Type = "A2A_TASK_GET"
	TaskList           Type = "A2A_TASK_LIST"
	TaskCancel         Type = "A2A_TASK_CANCEL"
	TaskResubscribe    Type = "A2A_TASK_RESUBSCRIBE"
)

// CardDiscovered records that a caller asked for an agent's card.
const CardDiscovered Type = "A2A_CARD_DISCOVERED"

// Events of a tool's definition.
const (
	ToolRecorded Type = "A2A_TOOL_RECORDED"
	ToolChanged  Type = "A2A_TOOL_CHANGED"
	ToolAccepted Type = "A2A_TOOL_ACCEPTED"
)

// Events of an operator's change.
const (
	ConfigApplied       Type = "A2A_CONFIG_APPLIED"
	WorkspaceCreated    Type = "A2A_WORKSPACE_CREATED"
	WorkspaceUpdated    Type = "A2A_WORKSPACE_UPDATED"
	WorkspaceSuspended  Type = "A2A_WORKSPACE_SUSPENDED"
	WorkspaceResumed    Type = "A2A_WORKSPACE_RESUMED"
	AgentCreated        Type = "A2A_AGENT_CREATED"
	AgentUpdated        Type = "A2A_AGENT_UPDATED"
	AgentDeleted        Type = "A2A_AGENT_DELETED"
	AgentSuspended      Type = "A2A_AGENT_SUSPENDED"
	AgentResumed        Type = "A2A_AGENT_RESUMED"
	KeyCreated          Type = "A2A_KEY_CREATED"
	KeyUpdated          Type = "A2A_KEY_UPDATED"
	KeyDeleted          Type = "A2A_KEY_DELETED"
	KeyRevoked          Type = "A2A_KEY_REVOKED"
	SessionKilled       Type = "A2A_SESSION_KILLED"
	SessionReleased     Type = "A2A_SESSION_RELEASED"
	SessionTasksStopped Type = "A2A_SESSION_TASKS_STOP_REQUESTED"
	TokenRevealed       Type = "A2A_PII_TOKEN_REVEALED"
	PushSecretShown     Type = "A2A_PUSH_SECRET_SHOWN"
	TokenErased         Type = "A2A_PII_TOKEN_ERASED"
)

// Events of the chain's own upkeep.
const (
	EpochOpened   Type = "A2A_AUDIT_EPOCH_OPENED"
	Pruned        Type = "A2A_AUDIT_PRUNED"
	ItemMalformed Type = "A2A_AUDIT_ITEM_MALFORMED"
)

// OutcomeUnknown is the error code of the result that upkeep records for a hop
// whose process died. It is the refusal of the same name.
const OutcomeUnknown = "A2A_OUTCOME_UNKNOWN"

// AgentError stands for the code of a hop that the agent answered with an error of
// its own. No event holds it, since the gateway refused nothing; see [Outcome.Failure].
const AgentError = "A2A_AGENT_ERROR"

// An Event is one fact for the chain. It holds names, counts and fingerprints,
// never message text, a secret or a PII value. Fields can be added, but none
// is renamed or given a new meaning, because exports are kept for years.
type Event struct {
	Type      Type      `json:"type"`
	Time      time.Time `json:"time"`
	Workspace string    `json:"workspace"`

	Hop
	Approval
	Delegation
	Push
	Outcome
	Usage
	Change
	Access
	Upkeep
	Rotation
	Card
	Tool
	*Stream
}

// Hop says which call an event is about.
type Hop struct {
	HopID     string `json:"hop_id,omitzero"` // from NewID
	TraceID   string `json:"trace_id,omitzero"`
	SessionID string `json:"session_id,omitzero"`
	KeyID     string `json:"key_id,omitzero"`
	Source    string `json:"source_agent,omitzero"`
	User      string `json:"user,omitzero"` // a keyed hash
	Target    string `json:"target_agent,omitzero"`
	Skill     string `json:"skill,omitzero"`
	Operation string `json:"operation,omitzero"`
	Protocol  string `json:"protocol,omitzero"`
	AuthMode  string `json:"auth_mode,omitzero"`

	ConfigVersion int64 `json:"config_version,omitzero"`
}

// Tool says which definition of a tool an event is about. The tool is the event's skill.
type Tool struct {
	ToolDigest         string `json:"tool_digest,omitzero"`
	PreviousToolDigest string `json:"previous_tool_digest,omitzero"`
	ToolWithheld       bool   `json:"tool_withheld,omitzero"`
}

// Outcome says what the controls and the peer made of a hop.
type Outcome struct {
	Status        int     `json:"status,omitzero"` // HTTP, as the path for the operation answers it
	ErrorCode     string  `json:"error_code,omitzero"`
	ErrorDetail   string  `json:"error_detail,omitzero"` // the refusal's own reason, with PII masked
	LatencyMillis float64 `json:"latency_ms,omitzero"`

	PolicyDecision string   `json:"policy_decision,omitzero"`
	PolicyRule     string   `json:"policy_rule,omitzero"`
	PolicyWarnings []string `json:"policy_warnings,omitzero"`
	PolicyShadow   []string `json:"policy_shadow,omitzero"` // "rule:ACTION" for each shadow rule that matched

	PIIAction   string         `json:"pii_action,omitzero"`
	RequestPII  map[string]int `json:"pii_request,omitzero"` // counts by type
	ResponsePII map[string]int `json:"pii_response,omitzero"`
	Unscanned   int            `json:"pii_unscanned_files,omitzero"`

	RequestGuardrails  map[string]string `json:"guardrail_request,omitzero"` // findings by guardrail
	ResponseGuardrails map[string]string `json:"guardrail_response,omitzero"`

	Cap              string `json:"cap,omitzero"` // that refused the hop, such as "key.per-minute"
	LoopPattern      string `json:"loop_pattern,omitzero"`
	TokenFingerprint string `json:"token_fingerprint,omitzero"`

	PeerProtocol  string `json:"peer_protocol,omitzero"`
	AuthPresented string `json:"auth_presented,omitzero"`
	PeerStatus    int    `json:"peer_status,omitzero"`
	PeerErrorCode int64  `json:"peer_error_code,omitzero"`
	TaskID        string `json:"task_id,omitzero"`
	RequestBytes  int    `json:"request_bytes,omitzero"`
	ResponseBytes int    `json:"response_bytes,omitzero"`
}

// Failure returns the code under which a hop is counted if it went wrong, or "".
func (o Outcome) Failure() string {
	if o.ErrorCode == "" && o.PeerErrorCode != 0 {
		return AgentError
	}
	return o.ErrorCode
}

// Card says what discovery made of an agent's card.
type Card struct {
	CardKind         string `json:"card_kind,omitzero"`
	TrustState       string `json:"card_trust_state,omitzero"`
	PublicTrustState string `json:"public_card_trust_state,omitzero"` // beside an extended card's
	CardStale        bool   `json:"card_stale,omitzero"`              // served because no fresh one could be had
	AuthFinding      string `json:"auth_scheme_finding,omitzero"`

	ExtendedDeclared   bool   `json:"extended_card_declared,omitzero"`
	ExtendedSkipped    string `json:"extended_card_skipped,omitzero"` // why
	ExtendedOnlySkills int    `json:"extended_only_skill_count,omitzero"`
	SkillsServed       int    `json:"skill_count,omitzero"`
	SkillsHidden       int    `json:"hidden_skill_count,omitzero"`
}

// Stream says how a stream went. Its size is the outcome's ResponseBytes.
type Stream struct {
	Events         int  `json:"event_count"`
	ReleasedEvents int  `json:"released_event_count"`
	ReleasedBytes  int  `json:"released_bytes"`
	Held           bool `json:"held"` // nothing was to be released before the end
	ScanIncomplete bool `json:"scan_incomplete"`
	ScanFailed     bool `json:"scan_failed"`
	Truncated      bool `json:"truncated"`   // the peer's reply is incomplete
	Interrupted    bool `json:"interrupted"` // the caller left
}

// Change says who changed what.
type Change struct {
	Operator string   `json:"operator,omitzero"`
	Changed  []string `json:"changed,omitzero"` // the names of the settings that differ
	Changes  int      `json:"changes,omitzero"` // how many changes a configuration version made
	Digest   string   `json:"config_digest,omitzero"`
	PIIToken string   `json:"pii_token,omitzero"`
}

// Upkeep says what the sealer did to the chain itself.
type Upkeep struct {
	RestoreReason string `json:"restore_reason,omitzero"`
	PrunedThrough uint64 `json:"pruned_through,omitzero"`
	ArchivedFrom  uint64 `json:"archived_from,omitzero"` // the pruned events from this one on are in the archive
	ItemDigest    string `json:"item_digest,omitzero"`   // the SHA-256 of a malformed inbox item
}
