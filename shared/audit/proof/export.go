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
func (e *Chain) Read(r io.Reader) error {
	e.signatures, e.line = checkSignatures(e.keys), 0
	err := e.readAll(r)
	// Whatever was found on or after a forged checkpoint's line rests on its word.
	return cmp.Or(e.signatures.wait(), err)
}

// Summary describes what has been read so far.
func (e *Chain) Summary() Summary { return e.summary }

func (e *Chain) readAll(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), MaxLineBytes)
	for !e.signatures.failed() && lines.Scan() {
		if err := e.read(lines.Bytes()); err != nil {
			return cmp.Or(lines.Err(), err) // after a failure to read, the line is only a part
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fail(Unreadable, e.line+1, e.nextSeq(), "the line is longer than any record")
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if len(e.pending) > 0 {
		return e.unsealed()
	}
	return nil
}

func (e *Chain) read(line []byte) error {
	e.line++
	if seq, ok := eventSeq(line); ok {
		// Twice the limit leaves room to tell an inserted event from a deleted checkpoint.
		if len(e.pending) == 2*MaxBatchEvents {
			return e.unsealed()
		}
		e.pending = append(e.pending, record{line: e.line, seq: seq, leaf: Leaf(line)})
		return nil
	}
	switch {
	case IsCheckpoint(line):
		return e.checkpoint(line)
	case len(bytes.Trim(line, " \t\r")) == 0:
		return nil
	}
	return fail(Unreadable, e.line, e.nextSeq(), "the line is not an event or a checkpoint as exported; it was edited, reformatted or inserted")
}

func (e *Chain) nextSeq() uint64 {
	if n := len(e.pending); n > 0 {
		return e.pending[n-1].seq + 1
	}
	return e.summary.Last + 1
}

func (e *Chain) checkpoint(line []byte) error {
	c, err := decodeCheckpoint(line)
	if err != nil {
		return fail(BadCheckpoint, e.line, 0, "the checkpoint cannot be read: %v", err)
	}
	e.signatures.add(*c, e.line)
	// The signature covers the values. This covers their spelling.
	if !bytes.Equal(bytes.TrimSuffix(c.Line(), []byte("\n")), line) {
		return fail(BadCheckpoint, e.line, c.First, "the checkpoint of seq %d to %d was edited or reformatted", c.First, c.Last)
	}
	if err := e.follows(c); err != nil {
		return err
	}
	if err := e.pending.match(c, e.line); err != nil {
		return err
	}
	if e.head == nil {
		e.opening, e.summary.First = e.pending[0].line, c.First
	}
	e.witness.see(e.head, c, e.line)
	e.summary.add(c)
	e.summary.Events += c.size()
	e.summary.Last = c.Last
	e.head, e.pending = c, e.pending[:0]
	return nil
}

// follows checks that a genuine checkpoint is the next one of this chain.
func (e *Chain) follows(c *Checkpoint) error {
	if e.head != nil && !c.sameChain(e.head) {
		return fail(Foreign, e.startOf(c), e.head.Last+1, "the record is from %s, and the export is of %s", c.chainName(), e.head.chainName())
	}
	if n := e.pending.before(c); n > 0 && (e.head == nil || c.First > e.head.Last+1 && e.pending[0].seq == e.head.Last+1) {
		return fail(Missing, e.pending.lineOf(n, e.line), e.pending[0].seq,
			"the checkpoint of seq %d to %d belongs before this line; it was deleted or moved", e.pending[0].seq, e.pending[n-1].seq)
	}
	if e.head == nil {
		return nil
	}
	switch next := e.head.Last + 1; {
	case c.First > next:
		return fail(Missing, e.startOf(c), next, "seq %d to %d belong before this line; they were deleted or moved", next, c.First-1)
	case c.First < next:
		return fail(Inserted, e.startOf(c), c.First, "the records of seq %d to %d are repeated or out of order", c.First, c.Last)
	case c.Previous != e.head.Hash():
		return fail(Forked, e.startOf(c), c.First, "the batch does not follow from the checkpoint before it; the two are from different histories")
	}
	return nil
}

// startOf returns the line where a misplaced checkpoint's batch starts, or its
// own line if it came without its events.
func (e *Chain) startOf(c *Checkpoint) int {
	for _, r := range e.pending {
		if len(c.Leaves) > 0 && r.leaf == c.Leaves[0] {
			return r.line
		}
	}
	return e.line
}

func (e *Chain) unsealed() error {
	first := e.pending[0]
	return fail(Unsealed, first.line, first.seq, "no checkpoint covers the events from here on; they were added, or their checkpoint was deleted or cut off")
}

// End checks that nothing is missing before or after what has been read.
func (e *Chain) End() (Summary, error) {
	if err := e.checkEnds(); err != nil {
		return Summary{}, err
	}
	return e.summary, nil
}

func (e *Chain) checkEnds() error {
	if kept := e.witness.kept; kept != nil {
		if err := e.keys.Check(kept); err != nil {
			return fail(BadCheckpoint, 0, 0, "the kept checkpoint cannot be trusted: %v", err)
		}
	}
	switch s := e.summary; {
	case e.head == nil:
		return fail(Empty, 0, 0, "the file holds no records")
	case e.from > 0 && s.First > e.from:
		return fail(Missing, e.opening, e.from, "seq %d to %d belong before this line", e.from, s.First-1)
	case e.from > s.Last:
		return fail(CutOff, e.line+1, s.Last+1, "the records end at seq %d, before the seq that they should start from", s.Last)
	case e.from == 0 && s.First > s.PrunedThrough+1:
		return fail(Missing, e.opening, s.PrunedThrough+1,
			"seq %d to %d belong before this line, and no checkpoint says that they were pruned", s.PrunedThrough+1, s.First-1)
	}
	return e.witness.verdict(e.summary.First, e.head, e.line)
}
