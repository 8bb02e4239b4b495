// Package audit is the tamper-evident record of what the gateway did.
//
// Writers put events into an inbox, with no shared counter to wait for. The
// sealer numbers each workspace's events and moves them into its chain under
// signed checkpoints, which anyone with the public keys can verify offline.
package audit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/port/store"
)

// InboxSpace holds events that are durable but not yet sealed.
const InboxSpace store.Space = "inbox"

// inboxShards spreads the inbox over enough partitions for 8,000 hops a
// second or more on AWS. It can grow, but never shrink.
const inboxShards = 32

var inboxPartitions = func() (partitions [inboxShards]string) {
	for shard := range partitions {
		partitions[shard] = InboxSpace.Partition(fmt.Sprintf("%02d", shard))
	}
	return partitions
}()

// InboxPartitions returns every partition of the inbox. Each is in order of time.
func InboxPartitions() []string { return slices.Clone(inboxPartitions[:]) }

// NewID returns a unique ID that sorts by the given time.
func NewID(at time.Time) string { return newULID(at).String() }

// MadeBefore reports whether an ID from [NewID] is of an earlier millisecond than t.
func MadeBefore(id string, t time.Time) bool {
	parsed, err := ulid.Parse(id)
	return err == nil && parsed.Timestamp().Before(t.Truncate(time.Millisecond))
}

// newULID returns a ULID whose first two random bytes give way to the fraction of
// the millisecond. Hops can follow one another within one, and a quick hop's
// intent must sort before its result.
func newULID(at time.Time) ulid.ULID {
	id := ulid.MustNew(ulid.Timestamp(at), nil)
	binary.BigEndian.PutUint16(id[6:], uint16(at.Nanosecond()%1e6>>4))
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id
}

// ParseInboxKey returns the ID and the workspace in a key that [Record] made.
func ParseInboxKey(key store.Key) (id ulid.ULID, workspace string, ok bool) {
	text, workspace, _ := strings.Cut(key.Sort, "#")
	id, err := ulid.ParseStrict(text)
	return id, workspace, err == nil && workspace != ""
}

// Record returns the write that makes events durable, for the caller to send
// with its other operations. The events belong to one workspace, and are
// sealed together and in order. Repeating the write records them once.
//
// Any shard will do, so a write that finds its own busy moves to another.
func Record(events ...Event) *store.Put { return record("", events) }

func record(prefix string, events []Event) *store.Put {
	first := &events[0]
	return &store.Put{
		Key:   store.Key{Partition: inboxPartitions[rand.N(inboxShards)], Sort: newULID(first.Time).String() + "#" + first.Workspace},
		Value: encodeLines(prefix, events), Partitions: inboxPartitions[:],
	}
}

// eventOptions give equal events equal bytes, and keep a caller's invalid UTF-8
// from costing an event. It is written as U+FFFD, which can make two keys equal.
var eventOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// An eventBuffer holds a copy of the event that is being encoded. Encoding the
// caller's own would move it to the heap, at a kilobyte for each event.
type eventBuffer struct {
	event Event
	lines bytes.Buffer
}

var eventBuffers = sync.Pool{New: func() any { return new(eventBuffer) }}

// encodeLines returns the prefix and then the events as JSON Lines, with their times in UTC.
func encodeLines(prefix string, events []Event) []byte {
	b := eventBuffers.Get().(*eventBuffer)
	defer eventBuffers.Put(b)
	b.lines.Reset()
	b.lines.WriteString(prefix)
	for _, b.event = range events {
		b.event.Time = b.event.Time.UTC()
		if err := json.MarshalWrite(&b.lines, &b.event, eventOptions); err != nil {
			panic(err) // Only a latency that is not finite, or a year past 9999, has no JSON.
		}
		b.lines.WriteByte('\n')
	}
	return bytes.Clone(b.lines.Bytes())
}
