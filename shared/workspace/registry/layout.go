package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
)

// Space holds configuration, which only administration may write.
const Space store.Space = "config"

// buckets is how many pages a workspace's keys and agents are spread over. It
// is part of the stored format.
const buckets = 64

// A pointer is a workspace's current version: the digests of its pages.
type pointer struct {
	Version    int64           `json:"version"`
	Suspended  bool            `json:"suspended,omitzero"`
	Marked     bool            `json:"marked,omitzero"`      // the version has markers
	NoSecrets  bool            `json:"no-secrets,omitzero"`  // no key has a secret
	KeyIssuers []string        `json:"key-issuers,omitzero"` // the issuers that keys name
	Settings   string          `json:"settings"`
	Buckets    [buckets]string `json:"buckets"` // empty for an empty page
}

// Entries are keys and agents: all of a workspace's, or one page of them.
type Entries struct {
	Keys        map[Hash]Key        `json:"keys,omitempty"`
	Agents      map[string]Agent    `json:"agents,omitempty"`
	Credentials map[string][]byte   `json:"credentials,omitempty"` // encrypted; by agent
	Surveys     map[string]Survey   `json:"surveys,omitempty"`     // by agent
	Secrets     map[string][]byte   `json:"secrets,omitempty"`     // encrypted; by variable
	Patterns    map[string][]string `json:"patterns,omitempty"`    // keys' subjects with a wildcard; by issuer

	// These stand apart from what a file declares, and outlive the key or the
	// agent, so that applying an old file cannot undo them.
	Revoked         map[Hash]time.Time      `json:"revoked,omitempty"`
	RevokedSubjects map[Hash]RevokedSubject `json:"revoked-subjects,omitempty"`
	Rotated         map[Hash]Rotation       `json:"rotated,omitempty"` // by the old hash
	SuspendedAgents map[string]time.Time    `json:"suspended-agents,omitempty"`

	// DisabledAgents are those whose status an operator, and not a file, made disabled.
	DisabledAgents map[string]time.Time `json:"disabled-agents,omitempty"`
}

// A Survey is what an agent's card said when the agent was saved.
type Survey struct {
	Auth    peer.Auth `json:"auth,omitzero"`    // for an agent that leaves its scheme to the card
	Finding string    `json:"finding,omitzero"` // how the chosen scheme differs from the card's
}

func bucketOf[Name ~string](name Name) int { return int(crc32.ChecksumIEEE([]byte(name)) % buckets) }

func pointerKey(workspace string) store.Key { return Space.Key("workspace#"+workspace, "") }

func pageKey(workspace, digest string) store.Key { return Space.Key("workspace#"+workspace, digest) }

// The indexes are written before a pointer moves and never cleaned, so an
// entry is only a hint about where to look.

func workspaceIndex() string { return Space.Partition("workspaces") }

func keyIndex(hash Hash) string { return Space.Partition("key#" + string(hash)) }

func audienceIndex(a issuer.Address) string {
	return Space.Partition("audience#" + digestOf([]byte(a.Issuer+" "+a.Audience)))
}

// serverIndex names the workspaces that have had issuers and a tool server with the ID.
func serverIndex(id string) string { return Space.Partition("server#" + id) }

// issuerMark is there if some workspace has had the issuer, for any audience.
func issuerMark(a issuer.Address) store.Key {
	return Space.Key("issuer#"+digestOf([]byte(a.Issuer)), "")
}

func encode(v any) []byte {
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err) // configuration is plain data that was read from UTF-8
	}
	return data
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// decodePage refuses members that it does not know: a newer release's
// restriction must not be silently dropped by an older one.
func decodePage(get *store.Get, into any) error {
	if !get.Found {
		return fmt.Errorf("configuration page %s is missing", get.Sort)
	}
	return json.Unmarshal(get.Item.Value, into, json.RejectUnknownMembers(true))
}
