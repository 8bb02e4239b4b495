package audit

// Events of delegated work.
const (
	DelegationObserved Type = "A2A_DELEGATION_VIOLATION_OBSERVED"
	DelegationSettled  Type = "A2A_DELEGATION_SETTLED"
	RootCancelled      Type = "A2A_ROOT_CANCELLED"
)

// Delegation says where a hop stands in a tree of delegated work.
type Delegation struct {
	Depth      int      `json:"depth,omitzero"`
	RootCaller string   `json:"root_caller,omitzero"` // unless that is the hop's own source
	Authority  []string `json:"authority,omitzero"`
	Root       string   `json:"root_task_id,omitzero"`
	ParentHop  string   `json:"parent_hop_id,omitzero"`
	Partner    string   `json:"partner,omitzero"`              // the organisation that the hop came from or went to
	Violation  string   `json:"delegation_violation,omitzero"` // the code that observe mode let pass
	LedgerRow  string   `json:"ledger_row_sha256,omitzero"`
	ReplayOf   string   `json:"replay_of,omitzero"` // the hop whose outcome was given again
}
