package index

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/hopgate/hopgate/shared/port/store"
)

// A Shard is a stored part of a node: each child's earliest and latest time,
// and then sorted postings. A nil Shard, as pruning leaves, holds nothing.
type Shard []byte

const (
	timesBytes   = Fanout * 16
	postingBytes = 6
)

// A posting is a term, above the 16 bits of the children that hold it.
type posting uint64

func post(t term, holders Children) posting { return posting(t)<<16 | posting(holders) }

func (p posting) term() term { return term(p >> 16) }

// A period is a range of Unix microseconds.
type period struct{ earliest, latest int64 }

var never = period{math.MaxInt64, math.MinInt64}

func (p period) join(other period) period {
	return period{min(p.earliest, other.earliest), max(p.latest, other.latest)}
}

// newShard encodes sorted postings. Callers choose session and trace IDs, and
// could crowd one shard: it then ends in a stray byte, and claims every term.
func newShard(times *[Fanout]period, postings []posting) Shard {
	s := make(Shard, 0, timesBytes+len(postings)*postingBytes)
	for _, p := range times {
		s = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(s, uint64(p.earliest)), uint64(p.latest))
	}
	for i := 0; i < len(postings); {
		p := postings[i]
		for ; i < len(postings) && postings[i].term() == p.term(); i++ {
			p |= postings[i]
		}
		s = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(s, uint32(p.term())), uint16(p))
	}
	if len(s) > store.MaxValueBytes {
		return s.crowd()
	}
	return s
}

func (s Shard) crowd() Shard { return append(s[:timesBytes], 0) }

func (s Shard) crowded() bool { return len(s) == timesBytes+1 }

func (s Shard) postings() int { return max(0, len(s)-timesBytes) / postingBytes }

func (s Shard) posting(i int) posting {
	at := s[timesBytes+i*postingBytes:]
	return post(term(binary.BigEndian.Uint32(at)), Children(binary.BigEndian.Uint16(at[4:])))
}

func (s Shard) period(child int) period {
	if len(s) < timesBytes {
		return never
	}
	return period{int64(binary.BigEndian.Uint64(s[16*child:])), int64(binary.BigEndian.Uint64(s[16*child+8:]))}
}

func (s Shard) holders(t term) Children {
	if s.crowded() {
		return math.MaxUint16
	}
	i := sort.Search(s.postings(), func(i int) bool { return s.posting(i).term() >= t })
	if i == s.postings() || s.posting(i).term() != t {
		return 0
	}
	return Children(s.posting(i))
}

func (s Shard) between(from, until time.Time) (children Children) {
	for child := range Fanout {
		p := s.period(child)
		if (from.IsZero() || p.latest >= from.UnixMicro()) && (until.IsZero() || p.earliest <= until.UnixMicro()) {
			children |= 1 << child
		}
	}
	return children
}

// Merge takes the same shard of each of the node's children, and returns the
// node's 16 shards that share out those terms.
func (n Node) Merge(children []Shard) (shards [Fanout]Shard) {
	var times [Fanout]period
	var postings [Fanout][]posting
	for child, s := range children {
		times[child] = never
		for grandchild := range Fanout {
			times[child] = times[child].join(s.period(grandchild))
		}
		for i := range s.postings() {
			t := s.posting(i).term()
			share := &postings[n.shardOf(t)%Fanout]
			*share = append(*share, post(t, 1<<child))
		}
	}
	for i := range shards {
		slices.Sort(postings[i])
		if shards[i] = newShard(&times, postings[i]); slices.ContainsFunc(children, Shard.crowded) {
			shards[i] = shards[i].crowd()
		}
	}
	return shards
}

// A Leaf gathers the events of one leaf node. The zero Leaf is empty.
type Leaf struct {
	times    [Fanout]period
	timed    Children
	postings []posting
	recent   [1024]uint16 // places in postings, by term, so that few repeats are left to sort
}

// Add adds an event.
func (l *Leaf) Add(seq uint64, f *Facts) {
	child := (seq - 1) / Fanout % Fanout
	at := period{f.Time.UnixMicro(), f.Time.UnixMicro()}
	if l.timed&(1<<child) != 0 {
		at = at.join(l.times[child])
	}
	l.times[child], l.timed = at, l.timed|1<<child
	for field, value := range &f.Values {
		if len(value) == 0 {
			continue
		}
		t := termOf(Field(field), value)
		place := &l.recent[int(t)%len(l.recent)]
		if int(*place) >= len(l.postings) || l.postings[*place].term() != t {
			*place = uint16(len(l.postings))
			l.postings = append(l.postings, post(t, 0))
		}
		l.postings[*place] |= 1 << child
	}
}

// Finish returns the node's only shard, and empties the Leaf.
func (l *Leaf) Finish() Shard {
	for child := range Fanout {
		if l.timed&(1<<child) == 0 {
			l.times[child] = never
		}
	}
	slices.Sort(l.postings)
	s := newShard(&l.times, l.postings)
	l.timed, l.postings = 0, l.postings[:0]
	return s
}
