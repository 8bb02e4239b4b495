// Package proof defines the audit chain's exported formats and verifies them
// offline, with nothing but the public keys.
//
// Exports and receipts are kept for years, so the bytes of a [Version] never
// change. docs/reference/formats.md specifies them and testdata pins them.
package proof

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
)

// Version is the format of the checkpoints and receipts that this release writes.
const Version = 1

// The format's limits, which bound a verifier's memory.
const (
	MaxBatchEvents = 10_000
	MaxLineBytes   = 1 << 20
)

// CheckpointType is the type of every checkpoint.
const CheckpointType = "checkpoint"

// A Checkpoint seals a batch of one workspace's events, and through Previous
// every batch before it.
type Checkpoint struct {
	Type          string    `json:"type"`
	Version       int       `json:"version"`
	Deployment    string    `json:"deployment"`
	Workspace     string    `json:"workspace"`
	Epoch         uint64    `json:"epoch"` // 1, and one more after each restore
	First         uint64    `json:"first_seq"`
	Last          uint64    `json:"last_seq"`
	PrunedThrough uint64    `json:"pruned_through"` // retention has removed the events up to this one
	Time          time.Time `json:"time"`           // in UTC
	KeyID         string    `json:"key_id"`
	Root          Hash      `json:"root"`
	Previous      Hash      `json:"previous"` // zero in a chain's first checkpoint
	Salt          Salt      `json:"salt"`

	RoundPath [roundDepth]Hash `json:"round_path"` // from its hash up to what was signed; see [JoinRound]
	Signature []byte           `json:"signature"`

	// Leaves are the batch's leaf hashes. Only an export carries them.
	Leaves []Hash `json:"leaves,omitzero"`
}

const checkpointText = `hopgate audit checkpoint v%d
deployment %s
workspace %s
epoch %d
first_seq %d
last_seq %d
pruned_through %d
time %s
key_id %s
root %s
previous %s
salt %s
`

// Text returns the bytes that identify the checkpoint.
func (c *Checkpoint) Text() []byte {
	return fmt.Appendf(nil, checkpointText, c.Version, c.Deployment, c.Workspace, c.Epoch,
		c.First, c.Last, c.PrunedThrough, c.Time.Format(time.RFC3339Nano), c.KeyID, c.Root, c.Previous, c.Salt)
}

// Hash returns what the next checkpoint holds as Previous.
func (c *Checkpoint) Hash() Hash { return sha256.Sum256(c.Text()) }

// Line returns the checkpoint as one line of JSON, with its newline.
func (c *Checkpoint) Line() []byte {
	line, err := json.Marshal(c)
	if err != nil {
		panic(err) // every field is plain data
	}
	return append(line, '\n')
}

// ValidName reports whether a checkpoint can name this workspace or deployment.
// A line break would make its text ambiguous.
func ValidName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return unicode.IsControl(r) || r == unicode.ReplacementChar
	})
}

// ParseCheckpoint reads a checkpoint that was kept on its own, however its JSON
// has been reformatted. It does not check the signature.
func ParseCheckpoint(data []byte) (*Checkpoint, error) {
	data, err := io.ReadAll(asText(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	c, err := decodeCheckpoint(data)
	if err != nil {
		return nil, fmt.Errorf("not one checkpoint, as `hopgate audit checkpoint` prints it: %w", err)
	}
	return c, nil
}

func decodeCheckpoint(data []byte) (*Checkpoint, error) {
	var c Checkpoint
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, err
	}
	return &c, c.Validate()
}

// Validate returns an error if no sealer could have made the checkpoint.
func (c *Checkpoint) Validate() error {
	switch {
	case c.Type != CheckpointType:
		return fmt.Errorf("its type is %q", c.Type)
	case c.Version != Version:
		return fmt.Errorf("its format is version %d, and this release reads version %d", c.Version, Version)
	case !ValidName(c.Deployment) || !ValidName(c.Workspace) || !ValidName(c.KeyID):
		return errors.New("its deployment, workspace or key is not a name")
	case c.PrunedThrough >= c.First || c.First > c.Last || c.Last-c.First >= MaxBatchEvents:
		return errors.New("its sequence numbers are impossible")
	case c.Time.Year() < 0 || c.Time.Year() > 9999:
		return errors.New("its time is impossible")
	}
	return nil
}

func (c *Checkpoint) size() int { return int(c.Last-c.First) + 1 }

func (c *Checkpoint) sameChain(other *Checkpoint) bool {
	return c.Deployment == other.Deployment && c.Workspace == other.Workspace
}

func (c *Checkpoint) chainName() string {
	return fmt.Sprintf("workspace %q of deployment %q", c.Workspace, c.Deployment)
}
