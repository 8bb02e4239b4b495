package proof

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
)

const checkpointPrefix = `{"type":"` + CheckpointType + `"`

// IsCheckpoint reports whether a line of an export is a checkpoint's.
func IsCheckpoint(line []byte) bool { return bytes.HasPrefix(line, []byte(checkpointPrefix)) }

// A Chain verifies an export that comes in one file or several.
type Chain struct {
	keys       Keys
	from       uint64
	signatures *signatures
	witness    witness

	line    int         // in the file being read
	pending batch       // the events since the last checkpoint
	head    *Checkpoint // the last checkpoint
	opening int         // the line of the first event
	summary Summary
}

// NewChain returns a chain that has read nothing yet.
func NewChain(keys Keys, o Options) *Chain {
	return &Chain{keys: keys, from: o.From, witness: witness{kept: o.Kept}}
}

// Read checks the next file, which must hold whole batches. After an error the chain is of no further use.
func (ch *Chain) Read(r io.Reader) error {
	ch.signatures, ch.line = checkSignatures(ch.keys), 0
	err := ch.readAll(r)
	// A bad signature is reported first, since any other fault at or after a
	// forged checkpoint may only be the result of believing it.
	return cmp.Or(ch.signatures.wait(), err)
}

// Summary describes what has been read so far.
func (ch *Chain) Summary() Summary { return ch.summary }

func (ch *Chain) readAll(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), MaxLineBytes)
	for !ch.signatures.failed() && lines.Scan() {
		if err := ch.read(lines.Bytes()); err != nil {
			return cmp.Or(lines.Err(), err) // after a failure to read, the line is only a part
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fail(Unreadable, ch.line+1, ch.nextSeq(), "the line is longer than any record")
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if len(ch.pending) > 0 {
		return ch.unsealed()
	}
	return nil
}

func (ch *Chain) read(line []byte) error {
	ch.line++
	if seq, ok := eventSeq(line); ok {
		// Twice the limit leaves room to tell an inserted event from a deleted checkpoint.
		if len(ch.pending) == 2*MaxBatchEvents {
			return ch.unsealed()
		}
		ch.pending = append(ch.pending, record{line: ch.line, seq: seq, leaf: Leaf(line)})
		return nil
	}
	switch {
	case IsCheckpoint(line):
		return ch.checkpoint(line)
	case len(bytes.Trim(line, " \t\r")) == 0:
		return nil
	}
	return fail(Unreadable, ch.line, ch.nextSeq(),
		"the line is not an event or a checkpoint as exported; it was edited, reformatted or inserted")
}

func (ch *Chain) nextSeq() uint64 {
	if n := len(ch.pending); n > 0 {
		return ch.pending[n-1].seq + 1
	}
	return ch.summary.Last + 1
}

func (ch *Chain) checkpoint(line []byte) error {
	c, err := decodeCheckpoint(line)
	if err != nil {
		return fail(BadCheckpoint, ch.line, 0, "the checkpoint cannot be read: %v", err)
	}
	ch.signatures.add(*c, ch.line)
	// The signature covers the values. This covers their spelling.
	if !bytes.Equal(bytes.TrimSuffix(c.Line(), []byte("\n")), line) {
		return fail(BadCheckpoint, ch.line, c.First, "the checkpoint of seq %d to %d was edited or reformatted", c.First, c.Last)
	}
	if err := ch.follows(c); err != nil {
		return err
	}
	if err := ch.pending.match(c, ch.line); err != nil {
		return err
	}
	if ch.head == nil {
		ch.opening, ch.summary.First = ch.pending[0].line, c.First
	}
	ch.witness.see(ch.head, c, ch.line)
	ch.summary.add(c)
	ch.summary.Events += c.size()
	ch.summary.Last = c.Last
	ch.head, ch.pending = c, ch.pending[:0]
	return nil
}

// follows checks that a genuine checkpoint is the next one of this chain.
func (ch *Chain) follows(c *Checkpoint) error {
	if ch.head != nil && !c.sameChain(ch.head) {
		return fail(Foreign, ch.startOf(c), ch.head.Last+1, "the record is from %s, and the export is of %s",
			c.chainName(), ch.head.chainName())
	}
	if n := ch.pending.before(c); n > 0 && (ch.head == nil || c.First > ch.head.Last+1 && ch.pending[0].seq == ch.head.Last+1) {
		return fail(Missing, ch.pending.lineOf(n, ch.line), ch.pending[0].seq,
			"the checkpoint of seq %d to %d belongs before this line; it was deleted or moved", ch.pending[0].seq, ch.pending[n-1].seq)
	}
	if ch.head == nil {
		return nil
	}
	switch next := ch.head.Last + 1; {
	case c.First > next:
		return fail(Missing, ch.startOf(c), next, "seq %d to %d belong before this line; they were deleted or moved", next, c.First-1)
	case c.First < next:
		return fail(Inserted, ch.startOf(c), c.First, "the records of seq %d to %d are repeated or out of order", c.First, c.Last)
	case c.Previous != ch.head.Hash():
		return fail(Forked, ch.startOf(c), c.First,
			"the batch does not follow from the checkpoint before it; the two are from different histories")
	}
	return nil
}

// startOf returns the line where a misplaced checkpoint's batch starts, or its
// own line if it came without its events.
func (ch *Chain) startOf(c *Checkpoint) int {
	for _, r := range ch.pending {
		if len(c.Leaves) > 0 && r.leaf == c.Leaves[0] {
			return r.line
		}
	}
	return ch.line
}

func (ch *Chain) unsealed() error {
	first := ch.pending[0]
	return fail(Unsealed, first.line, first.seq,
		"no checkpoint covers the events from here on; they were added, or their checkpoint was deleted or cut off")
}

// End checks that nothing is missing before or after what has been read.
func (ch *Chain) End() (Summary, error) {
	if err := ch.checkEnds(); err != nil {
		return Summary{}, err
	}
	return ch.summary, nil
}

func (ch *Chain) checkEnds() error {
	if kept := ch.witness.kept; kept != nil {
		if err := ch.keys.Check(kept); err != nil {
			return fail(BadCheckpoint, 0, 0, "the kept checkpoint cannot be trusted: %v", err)
		}
	}
	switch s := ch.summary; {
	case ch.head == nil:
		return fail(Empty, 0, 0, "the file holds no records")
	case ch.from > 0 && s.First > ch.from:
		return fail(Missing, ch.opening, ch.from, "seq %d to %d belong before this line", ch.from, s.First-1)
	case ch.from > s.Last:
		return fail(CutOff, ch.line+1, s.Last+1, "the records end at seq %d, before the seq that they should start from", s.Last)
	case ch.from == 0 && s.First > s.PrunedThrough+1:
		return fail(Missing, ch.opening, s.PrunedThrough+1,
			"seq %d to %d belong before this line, and no checkpoint says that they were pruned", s.PrunedThrough+1, s.First-1)
	}
	return ch.witness.verdict(ch.summary.First, ch.head, ch.line)
}
