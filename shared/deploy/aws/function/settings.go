package function

import "net/netip"

// SettingsVariable is the environment variable that holds the Settings, as JSON.
const SettingsVariable = "HOPGATE_SETTINGS"

// Settings are what the construct tells every function. None is a secret, and
// a function's role decides which of the named resources it can use.
type Settings struct {
	Deployment  string `json:"deployment"` // the metrics' dimension
	PublicURL   string `json:"public-url"`
	Buffered    bool   `json:"buffered,omitzero"`
	NoStreaming bool   `json:"no-streaming,omitzero"`
	Egress      Egress `json:"egress,omitzero"`
	MailFrom    string `json:"mail-from,omitzero"`

	Table            string `json:"table"`
	SigningKey       string `json:"signing-key"`
	WrappingKey      string `json:"wrapping-key"`
	OperatorSecret   string `json:"operator-secret"`
	WorkspaceRoles   string `json:"workspace-roles"` // what their ARNs start with
	StateMachines    string `json:"state-machines"`  // likewise
	BlobBucket       string `json:"blob-bucket"`
	CheckpointBucket string `json:"checkpoint-bucket,omitzero"`
	ArchiveBucket    string `json:"archive-bucket,omitzero"`
}

// Egress is the deployer's egress.Rules.
type Egress struct {
	AllowHTTP     bool           `json:"allow-http,omitzero"`
	AllowLoopback bool           `json:"allow-loopback,omitzero"`
	AllowRanges   []netip.Prefix `json:"allow-ranges,omitzero"`
}
