package audit

import "time"

// Events about the deployment's own keys, in the chain named [Deployment].
const (
	DataKeyRotated    Type = "A2A_DATA_KEY_ROTATED"
	AuditKeyRequested Type = "A2A_AUDIT_KEY_REQUESTED"
	AuditKeyRotated   Type = "A2A_AUDIT_KEY_ROTATED"
)

// Rotation says which of the deployment's keys is replaced, and when.
type Rotation struct {
	KeyPurpose  string    `json:"key_purpose,omitzero"`
	NewKey      string    `json:"new_key,omitzero"` // its ID
	KeyStarts   time.Time `json:"key_starts,omitzero"`
	OverlapEnds time.Time `json:"overlap_ends,omitzero"` // when earlier keys are retired
}
