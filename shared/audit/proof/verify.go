package proof

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Summary describes a file that has verified.
type Summary struct {
	Deployment    string    `json:"deployment"`
	Workspace     string    `json:"workspace"`
	HopID         string    `json:"hop_id,omitzero"` // set for a receipt only
	Events        int       `json:"events"`
	Checkpoints   int       `json:"checkpoints"`
	First         uint64    `json:"first_seq"`
	Last          uint64    `json:"last_seq"`
	Epoch         uint64    `json:"epoch"` // this and the rest are the last checkpoint's
	PrunedThrough uint64    `json:"pruned_through,omitzero"`
	SealedAt      time.Time `json:"sealed_at"`
}

func (s *Summary) add(c *Checkpoint) {
	s.Deployment, s.Workspace = c.Deployment, c.Workspace
	s.Epoch, s.PrunedThrough, s.SealedAt = c.Epoch, c.PrunedThrough, c.Time
	s.Checkpoints++
}

// Options are what a verifier knows besides the keys.
type Options struct {
	Kept *Checkpoint // one kept elsewhere, which an export must contain

	// From is the seq from which an export must have every event. If it is zero,
	// the export must start at the beginning, or where a signed prune ends.
	From uint64
}

// Verify checks an export or a receipt, whichever r holds, in constant memory.
// If kept is not nil, it is a checkpoint kept elsewhere, which an export must
// contain. Every error but a failure to read r is an [*Error].
func Verify(r io.Reader, keys Keys, kept *Checkpoint) (Summary, error) {
	return Options{Kept: kept}.Verify(r, keys)
}

// Verify is the function of the same name, with more options.
func (o Options) Verify(r io.Reader, keys Keys) (Summary, error) {
	text := bufio.NewReaderSize(asText(r), 64<<10)
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return Summary{}, err
	}
	if !isReceipt(start) {
		chain := NewChain(keys, o)
		if err := chain.Read(text); err != nil {
			return Summary{}, err
		}
		return chain.End()
	}
	if o.Kept != nil {
		return Summary{}, fail(Unrelated, 0, 0, "a kept checkpoint can be compared with an export, not with a receipt")
	} else if o.From > 0 {
		return Summary{}, fail(Unrelated, 0, 0, "a first seq can be required of an export, not of a receipt")
	}
	return verifyReceipt(text, keys)
}

// asText drops a byte order mark, and decodes the UTF-16 that one announces:
// that is how Windows PowerShell saves a command's output.
func asText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// isReceipt reports whether a file opens with an object that has, in any
// order, a member that only receipts have.
func isReceipt(start []byte) bool {
	d := jsontext.NewDecoder(bytes.NewReader(start))
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return false
	}
	for d.PeekKind() == '"' {
		name, err := d.ReadToken()
		if err != nil {
			return false
		}
		switch name.String() {
		case "receipt_version", "sealed_events", "checkpoints":
			return true
		case "seq":
			return false
		}
		if d.SkipValue() != nil {
			return false
		}
	}
	return false
}
