package signedlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit/proof"
)

// Receipt returns the [proof.Receipt] of a hop's sealed events as a JSON
// document, or [ErrHopID], [ErrNoHop] or [ErrArchived].
func (r *Reader) Receipt(ctx context.Context, workspace, hopID string) ([]byte, error) {
	hop, err := ulid.ParseStrict(hopID)
	if err != nil {
		return nil, ErrHopID
	}
	head, err := r.head(ctx, workspace)
	if errors.Is(err, ErrEmpty) {
		return nil, ErrNoHop
	} else if err != nil {
		return nil, err
	}
	receipt := proof.Receipt{Version: proof.Version, Workspace: workspace, HopID: hop.String()}
	if err := r.includeArchived(ctx, &receipt, head, hop); err != nil {
		return nil, err
	}
	for l, err := range head.near(ctx, r.store, hop) {
		if err == nil && l.Hops.mayHold(hop) {
			err = r.include(ctx, &receipt, l)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(receipt.Events) == 0 && head.PrunedThrough > 0 {
		return nil, fmt.Errorf("%w; if it is an old one, retention has removed seq 1 to %d from the store", ErrNoHop, head.PrunedThrough)
	} else if len(receipt.Events) == 0 {
		return nil, ErrNoHop
	}
	document, err := json.Marshal(&receipt, jsontext.WithIndent("  "))
	return append(document, '\n'), err
}

// include adds the link's events of the receipt's hop, if it has any.
func (r *Reader) include(ctx context.Context, receipt *proof.Receipt, l *link) error {
	segments, err := readSegments(ctx, r.store, l)
	if err != nil {
		return err
	}
	lines, err := l.lines(segments[0])
	if err == nil {
		includeLines(receipt, &l.Checkpoint, lines)
	}
	return err
}

// includeLines adds the events of the receipt's hop that are among a checkpoint's.
func includeLines(receipt *proof.Receipt, c *proof.Checkpoint, lines []byte) {
	var leaves []proof.Hash
	index := 0
	for line := range bytes.Lines(lines) {
		if string(proof.HopID(line)) == receipt.HopID {
			if leaves == nil {
				leaves = leavesOf(lines)
				receipt.Checkpoints = append(receipt.Checkpoints, *c)
			}
			receipt.Events = append(receipt.Events, proof.Inclusion{Line: string(line[:len(line)-1]), Path: proof.Path(leaves, index)})
		}
		index++
	}
}
