package signedlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A segment is the stored body of a batch: a four-byte count, that many inbox
// IDs, and the exported lines in Zstandard. A large one is cut into as many items
// as it needs, so no input can be too large or too random to fit.
type segment []byte

const idBytes = len(ulid.ULID{})

// inlineBytes is the most that a segment can have and be stored in its link.
// Searches read many links for the few segments they want.
const inlineBytes = 7 << 9

// decodeSlack is the spare room that lets the decoder copy in whole words.
const decodeSlack = 64

var errDamaged = errors.New("they are missing or damaged")

// The options are constants, so neither constructor can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithWindowSize(batchBytes), zstd.WithEncoderDictRaw(1, []byte(dictionary)))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(8*batchBytes), zstd.WithDecoderDictRaw(1, []byte(dictionary)))
		return d
	})
)

// frameBytes is about how much of a segment's lines is compressed together,
// and so how much a search must decode to read one event.
const frameBytes = 64 << 10

// A frame is the number of events, and of bytes once compressed, in a Zstandard frame.
type frame struct{ events, bytes int }

// newSegment returns a segment, and each of its frames but the last.
func newSegment(ids []ulid.ULID, lines []byte) (s segment, frames []frame) {
	s = make(segment, 0, 4+len(ids)*idBytes+len(lines)/4)
	s = binary.BigEndian.AppendUint32(s, uint32(len(ids)))
	for _, id := range ids {
		s = append(s, id[:]...)
	}
	for len(lines) > frameBytes {
		end := frameBytes + bytes.IndexByte(lines[frameBytes:], '\n') + 1
		if end == len(lines) {
			break
		}
		start := len(s)
		s = compressor().EncodeAll(lines[:end], s)
		frames, lines = append(frames, frame{bytes.Count(lines[:end], []byte("\n")), len(s) - start}), lines[end:]
	}
	return compressor().EncodeAll(lines, s), frames
}

func (s segment) split() (ids, compressed []byte, err error) {
	if len(s) < 4 {
		return nil, nil, errDamaged
	}
	end := 4 + int(binary.BigEndian.Uint32(s))*idBytes
	if end > len(s) {
		return nil, nil, errDamaged
	}
	return s[4:end], s[end:], nil
}

func (s segment) ids() ([]ulid.ULID, error) {
	packed, _, err := s.split()
	ids := make([]ulid.ULID, 0, len(packed)/idBytes)
	for id := range slices.Chunk(packed, idBytes) {
		ids = append(ids, ulid.ULID(id))
	}
	return ids, err
}

// lines returns the exported lines of the link's events, each with its newline.
func (l *link) lines(s segment) ([]byte, error) {
	_, lines, err := s.split()
	if err == nil {
		lines, err = decompressor().DecodeAll(lines, make([]byte, 0, min(l.Bytes, 2*batchBytes)+decodeSlack))
	}
	if err != nil {
		return nil, l.unreadable(err)
	}
	return lines, nil
}

func (l *link) unreadable(err error) error {
	return fmt.Errorf("reading the events of seq %d to %d: %w", l.First, l.Last, err)
}

func leavesOf(lines []byte) []proof.Hash {
	leaves := make([]proof.Hash, 0, bytes.Count(lines, []byte("\n")))
	for line := range bytes.Lines(lines) {
		leaves = append(leaves, proof.Leaf(line[:len(line)-1]))
	}
	return leaves
}

// readSegments returns each link's segment, or nil where a part is missing, in
// one round trip.
func readSegments(ctx context.Context, s store.Store, links ...*link) ([]segment, error) {
	var gets []store.Op
	for _, l := range links {
		for part := range l.Parts {
			gets = append(gets, &store.Get{Key: l.partKey(part)})
		}
	}
	if err := s.Do(ctx, gets...); err != nil {
		return nil, err
	}
	segments := make([]segment, len(links))
	for i, l := range links {
		segments[i] = l.Inline
		for _, op := range gets[:l.Parts] {
			get := op.(*store.Get)
			if !get.Found {
				segments[i] = nil
				break
			}
			segments[i] = append(segments[i], get.Item.Value...)
		}
		gets = gets[l.Parts:]
	}
	return segments, nil
}
