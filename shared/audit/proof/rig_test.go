package proof_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/porttest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func vector(name string) []byte { return must(os.ReadFile("testdata/v1/" + name)) }

func vectorKeys() proof.Keys { return must(proof.ParsePublicKeys(vector("keys.pem"))) }

// lines is a file whose records can be moved about. Each has its newline.
type lines [][]byte

func linesOf(file []byte) lines { return slices.Collect(bytes.Lines(file)) }

func (l lines) file() []byte { return bytes.Join(l, nil) }

func (l lines) without(from, to int) lines { return slices.Concat(l[:from], l[to:]) }

func (l lines) with(at int, more ...[]byte) lines { return slices.Concat(l[:at], more, l[at:]) }

func (l lines) replace(at int, line []byte) lines { return l.without(at, at+1).with(at, line) }

func isCheckpoint(line []byte) bool { return bytes.HasPrefix(line, []byte(`{"type":"checkpoint"`)) }

// A history is an export under construction. A copy of one is a fork.
type history struct {
	t      testing.TB
	signer keys.Signer
	keys   proof.Keys
	head   proof.Checkpoint
	lines  lines
	pruned uint64
}

func newHistory(t testing.TB) history {
	signer := porttest.Keys(t)
	id, block, err := proof.EncodePublicKey(must(signer.PublicKey(t.Context())))
	return history{t: t, signer: signer, keys: must(proof.ParsePublicKeys(must(block, err))), head: proof.Checkpoint{
		Type: proof.CheckpointType, Version: proof.Version, Deployment: "one", Workspace: "acme", Epoch: 1, KeyID: id,
	}}
}

// seal returns the history with a further batch of each size.
func (h history) seal(note string, sizes ...int) history {
	h.lines = slices.Clone(h.lines)
	for _, size := range sizes {
		c := h.head
		if c.Last > 0 {
			c.Previous = h.head.Hash()
		}
		c.First, c.PrunedThrough, c.Time, c.Leaves = c.Last+1, h.pruned, time.Now().UTC(), nil
		for range size {
			c.Last++
			line := proof.AppendEvent(nil, c.Last, fmt.Appendf(nil, `{"type":"A2A_HOP_INTENT","hop_id":"H","note":%q}`, note))
			c.Leaves, h.lines = append(c.Leaves, proof.Leaf(line)), append(h.lines, append(line, '\n'))
		}
		c.Root = proof.Root(c.Leaves)
		proof.JoinRound(&c)
		c.Signature = must(proof.LowS(must(h.signer.Sign(h.t.Context(), c.SignedText()))))
		h.head, h.lines = c, append(h.lines, c.Line())
	}
	return h
}

// fault returns why a file fails, with no detail, or the zero Error if it verifies.
func fault(t testing.TB, file []byte, keys proof.Keys, kept *proof.Checkpoint) proof.Error {
	t.Helper()
	_, err := proof.Verify(bytes.NewReader(file), keys, kept)
	if err == nil {
		return proof.Error{}
	}
	bad, ok := errors.AsType[*proof.Error](err)
	if !ok || bad.Detail == "" {
		t.Fatalf("Verify = %v, want a *proof.Error", err)
	}
	return proof.Error{Fault: bad.Fault, Line: bad.Line, Seq: bad.Seq}
}
