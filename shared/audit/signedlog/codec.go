package signedlog

import (
	"encoding/hex"
	"math"
	"time"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/base/varint"
	"github.com/hopgate/hopgate/shared/port/store"
)

// encode returns a link as it is stored. It is not JSON, because DynamoDB bills
// by the kilobyte and a small batch should fit in one.
func (l *link) encode() []byte {
	keyID, _ := hex.DecodeString(l.KeyID) // proof.EncodePublicKey wrote it
	late := 0
	if l.Hops.Late {
		late = 1
	}
	b := make([]byte, 0, 640+len(l.Hops.Tags)+len(l.Inline))
	b = varint.Append(b, l.Version, l.Parts, l.Bytes)
	b = varint.AppendBytes(b, l.Deployment, l.Workspace, string(keyID))
	b = varint.Append(b, l.Epoch, l.First, l.Last, l.PrunedThrough, uint64(l.Time.UnixMilli()))
	for _, array := range l.arrays() {
		b = append(b, array...)
	}
	b = varint.AppendBytes(b, l.Signature)
	for _, s := range []span{l.Inbox, l.Hops.Began} {
		b = varint.Append(b, s.Oldest, s.Newest, s.Reach)
	}
	b = varint.AppendBytes(b, l.Hops.Tags)
	b = varint.Append(b, late, len(l.Ahead))
	for _, times := range l.Ahead {
		b = varint.Append(b, times[:]...)
	}
	b = varint.Append(b, len(l.Frames))
	for _, f := range l.Frames {
		b = varint.Append(b, f.events, f.bytes)
	}
	return varint.AppendBytes(b, l.Inline)
}

// decode fills a zero link from data, parts of which it keeps, and reports whether it is sound.
func (l *link) decode(data []byte) bool {
	r := varint.NewReader(data)
	readInt := func() int { return int(r.UpTo(math.MaxInt32)) }
	l.Type = proof.CheckpointType
	l.Version, l.Parts, l.Bytes = readInt(), readInt(), readInt()
	l.Deployment, l.Workspace, l.KeyID = string(r.Bytes()), string(r.Bytes()), hex.EncodeToString(r.Bytes())
	l.Epoch, l.First, l.Last, l.PrunedThrough = r.Uint(), r.Uint(), r.Uint(), r.Uint()
	l.Time = time.UnixMilli(int64(r.Uint())).UTC()
	for _, array := range l.arrays() {
		copy(array, r.Fixed(len(array)))
	}
	l.Signature = r.Bytes()
	l.Inbox, l.Hops.Began = span{r.Uint(), r.Uint(), r.Uint()}, span{r.Uint(), r.Uint(), r.Uint()}
	l.Hops.Tags, l.Hops.Late = r.Bytes(), r.UpTo(1) == 1
	for range r.Count() {
		l.Ahead = append(l.Ahead, [2]uint64{r.Uint(), r.Uint()})
	}
	for range r.Count() {
		l.Frames = append(l.Frames, frame{readInt(), readInt()})
	}
	l.Inline = r.Bytes()
	return !r.Failed() && r.Len() == 0 && l.Parts <= store.MaxTransactionItems && l.Validate() == nil
}

// arrays returns the link's fields of fixed size, in their stored order.
func (l *link) arrays() (arrays [3 + len(link{}.RoundPath)][]byte) {
	arrays[0], arrays[1], arrays[2] = l.Root[:], l.Previous[:], l.Salt[:]
	for i := range l.RoundPath {
		arrays[3+i] = l.RoundPath[i][:]
	}
	return arrays
}
