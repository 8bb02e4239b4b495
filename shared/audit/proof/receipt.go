package proof

import (
	"io"

	"github.com/go-json-experiment/json"
)

// maxReceiptBytes is far more than one hop's events and proofs come to.
const maxReceiptBytes = 16 << 20

// A Receipt proves that one hop's events are in the chain, and shows no others.
type Receipt struct {
	Version     int          `json:"receipt_version"`
	Workspace   string       `json:"workspace"`
	HopID       string       `json:"hop_id"`
	Events      []Inclusion  `json:"sealed_events"` // in order of seq
	Checkpoints []Checkpoint `json:"checkpoints"`   // those of the events, in order, without leaves
}

// An Inclusion is an event and the path from its leaf to its checkpoint's root.
type Inclusion struct {
	// Line is the exported line. As a string, it keeps its bytes when the
	// receipt is reformatted.
	Line string `json:"line"`
	Path []Hash `json:"path"`
}

func verifyReceipt(text io.Reader, keys Keys) (Summary, error) {
	data, err := io.ReadAll(io.LimitReader(text, maxReceiptBytes+1))
	if err != nil {
		return Summary{}, err
	} else if len(data) > maxReceiptBytes {
		return Summary{}, fail(Unreadable, 0, 0, "the file is larger than any receipt")
	}
	var r Receipt
	err = json.Unmarshal(data, &r, json.RejectUnknownMembers(true))
	switch {
	case r.Version > Version || err == nil && r.Version != Version:
		return Summary{}, fail(Unreadable, 0, 0, "the receipt's format is version %d, and this release reads version %d",
			r.Version, Version)
	case err != nil:
		return Summary{}, fail(Unreadable, 0, 0, "the receipt cannot be read: %v", err)
	case len(r.Events) == 0 || r.HopID == "":
		return Summary{}, fail(Empty, 0, 0, "the receipt holds no hop's events")
	}
	return r.verify(keys)
}

func (r *Receipt) verify(keys Keys) (Summary, error) {
	summary := Summary{HopID: r.HopID, Events: len(r.Events)}
	events := r.Events
	for i := range r.Checkpoints {
		c := &r.Checkpoints[i]
		if err := r.trust(c, keys); err != nil {
			return Summary{}, err
		}
		covered := 0
		for _, event := range events {
			seq, _ := eventSeq([]byte(event.Line))
			if seq > c.Last {
				break
			}
			if err := r.prove(event, seq, summary.Last, c); err != nil {
				return Summary{}, err
			}
			if summary.Last = seq; summary.First == 0 {
				summary.First = seq
			}
			covered++
		}
		if covered == 0 {
			return Summary{}, fail(Missing, 0, c.First, "the receipt has the checkpoint of seq %d to %d, but no event of it",
				c.First, c.Last)
		}
		events = events[covered:]
		summary.add(c)
	}
	if len(events) > 0 {
		seq, _ := eventSeq([]byte(events[0].Line))
		return Summary{}, fail(Unsealed, 0, seq, "no checkpoint in the receipt covers the event")
	}
	return summary, nil
}

func (r *Receipt) trust(c *Checkpoint, keys Keys) error {
	switch err := keys.Check(c); {
	case err != nil:
		return untrusted(c, 0, err)
	case c.Leaves != nil:
		return fail(BadCheckpoint, 0, c.First, "leaves were added to the checkpoint of seq %d to %d", c.First, c.Last)
	case c.Workspace != r.Workspace || !c.sameChain(&r.Checkpoints[0]):
		return fail(Foreign, 0, c.First, "the checkpoint is from %s, and the receipt is not", c.chainName())
	}
	return nil
}

func (r *Receipt) prove(event Inclusion, seq, after uint64, c *Checkpoint) error {
	line := []byte(event.Line)
	if seq < c.First {
		return fail(Unsealed, 0, seq, "the event is out of order, or no checkpoint in the receipt covers it")
	}
	switch root, ok := climb(Leaf(line), int(seq-c.First), c.size(), event.Path); {
	case !ok || root != c.Root:
		return fail(Edited, 0, seq, "the event or its path was edited")
	case seq <= after:
		return fail(Reordered, 0, seq, "the event is repeated or out of order")
	case string(HopID(line)) != r.HopID:
		return fail(Foreign, 0, seq, "the event is not of hop %q", r.HopID)
	}
	return nil
}
