package ledger

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Work is what a search finds of a hop.
type Work struct {
	Root      string    `json:"root_task_id"`
	Hop       string    `json:"hop_id"`
	Time      time.Time `json:"time"`
	Delegator string    `json:"delegator,omitzero"`
	Delegate  string    `json:"delegate,omitzero"`
	Title     string    `json:"title,omitzero"`
	Task      string    `json:"remote_task_id,omitzero"`
	Evidence  string    `json:"evidence_pointer,omitzero"`
	Artifact  string    `json:"artifact_sha256,omitzero"`
}

// An index item is a log of these. A reply, a push and a lapse can race, and
// none knows what the others wrote, so they are merged when they are read.
type indexed struct {
	Work
	Readers []string `json:"readers,omitzero"`
	Open    bool     `json:"open,omitzero"`
}

// Index returns the write that lets the given identities find a row's hop. It
// makes the hop's item longer, so it is for the few rows that bring news.
func (r Root) Index(row Row, readers ...string) store.Op {
	e := row.Envelope
	work := Work{r.ID, row.Hop, row.Time, e.Delegator, e.Delegate, e.Title, row.Task, row.Evidence, row.Artifact}
	return addTo("work/"+r.Workspace, indexed{work, readers, row.Outcome.Open()})
}

// List returns the write that lists the root, should the hop be its first.
func (r Root) List(hop string, now time.Time) store.Op {
	return addTo("roots/"+r.Workspace, indexed{Work: Work{Root: r.ID, Hop: hop, Time: now}})
}

// indexShards is how many partitions each of a workspace's indexes is spread over.
const indexShards = 8

func indexShard(index string, n uint64) string { return index + "/" + strconv.FormatUint(n, 10) }

func addTo(index string, e indexed) store.Op {
	entry, _ := json.Marshal(e) // plain data
	return &store.Append{
		Key:   IndexSpace.Key(indexShard(index, uint64(KeyOf(e.Hop)%indexShards)), e.Hop),
		Entry: entry, Expires: e.Time.Add(defaults.LedgerRetention),
	}
}

// merge prefers the later entry, unless it is open and the earlier is not, and
// fills that one's gaps from the other.
func merge(log [][]byte) (best indexed, err error) {
	best.Open = true
	for _, text := range log {
		var other indexed
		if err := json.Unmarshal(text, &other); err != nil {
			return best, fmt.Errorf("reading the ledger's index: %w", err)
		}
		if best.Open || !other.Open {
			best, other = other, best
		}
		best.Task = cmp.Or(best.Task, other.Task)
		best.Evidence = cmp.Or(best.Evidence, other.Evidence)
		best.Artifact = cmp.Or(best.Artifact, other.Artifact)
	}
	return best, nil
}
