//go:build aws && linux

package rig

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

// PartitionUnits is how many write units, of 1 KB, a partition key takes in a second.
const PartitionUnits = 1000

// StallVariable is the environment variable that gives each new rig's [Table.StallEvery].
const StallVariable = "HOPGATE_RIG_STALL_EVERY"

// A Table adds to moto what a real table does to its callers: it throttles the
// writes to a busy partition key, and it can stall.
type Table struct {
	mu        sync.Mutex
	paidUntil map[string]time.Time // by partition key, when its writes so far are paid for
	downUntil map[string]time.Time // by partition key

	stallEvery, requests int
	throttles, stalls    int
}

// Reset forgets what has been written, and ends the stalls that are yet to begin.
func (t *Table) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paidUntil, t.downUntil = map[string]time.Time{}, map[string]time.Time{}
	t.stallEvery, t.throttles, t.stalls = 0, 0, 0
}

// StallEvery holds one in n requests for [defaults.LongestStall], or none if n is
// zero. A held request is then carried out, even if its caller has left. Every
// second stall is a partition's, and also holds the other requests for that key.
func (t *Table) StallEvery(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stallEvery, t.requests = n, 0
}

// Spend uses write units of a partition key, as a hot item beside it would.
func (t *Table) Spend(partition string, units int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spend(partition, units)
}

func (t *Table) spend(partition string, units int) {
	owed := max(time.Until(t.paidUntil[partition]), 0)
	t.paidUntil[partition] = time.Now().Add(owed + time.Duration(units)*time.Second/PartitionUnits)
}

// Troubles returns how many requests have been throttled, and how many stalls there have been.
func (t *Table) Troubles() (throttles, stalls int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.throttles, t.stalls
}

// serve has forward carry a request out, unless it is throttled.
func (t *Table) serve(asked []access, body []byte, forward func() *Answer) *Answer {
	partitions := make([]string, len(asked))
	for i, one := range asked {
		partitions[i] = one.partition()
	}
	time.Sleep(t.stall(partitions[0]))
	if !slices.Contains([]string{"dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem"}, asked[0].Action) {
		return forward()
	}

	var request items
	_ = json.Unmarshal(body, &request) // moto refuses what is malformed
	if reasons, throttled := t.admit(partitions, request); throttled {
		return throttle(reasons, len(request.TransactItems) > 0)
	}
	answer := forward()
	var updated items // an update is paid for by the size of its whole item
	_ = json.Unmarshal(answer.Body.Bytes(), &updated)
	t.Spend(partitions[0], updated.Attributes.units()-1)
	return answer
}

// stall returns how long a request is held.
func (t *Table) stall(partition string) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if left := time.Until(t.downUntil[partition]); left > 0 {
		return left
	}
	if t.requests++; t.stallEvery == 0 || t.requests%t.stallEvery != 0 {
		return 0
	}
	if t.stalls++; t.stalls%2 == 0 {
		t.downUntil[partition] = time.Now().Add(defaults.LongestStall)
	}
	return defaults.LongestStall
}

// admit charges a write to its partition keys, unless one of them has had more
// than a second's worth. It returns a transaction's reason for each.
func (t *Table) admit(partitions []string, request items) (reasons []string, throttled bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, partition := range partitions {
		code := "None"
		if time.Until(t.paidUntil[partition]) > time.Second {
			code, throttled = "ThrottlingError", true
		}
		reasons = append(reasons, `{"Code":"`+code+`"}`)
	}
	switch {
	case throttled:
		t.throttles++
	case len(request.TransactItems) == 0:
		t.spend(partitions[0], request.Item.units())
	default:
		for _, one := range request.TransactItems {
			t.spend(one.Put.Item[dynamostore.PartitionKey].S, 2*one.Put.Item.units())
		}
	}
	return reasons, throttled
}

func throttle(reasons []string, transaction bool) *Answer {
	answer := httptest.NewRecorder()
	answer.WriteHeader(http.StatusBadRequest)
	if transaction {
		fmt.Fprintf(answer, `{"__type":"TransactionCanceledException","CancellationReasons":[%s]}`, strings.Join(reasons, ","))
	} else {
		fmt.Fprint(answer, `{"__type":"ThrottlingException","message":"the partition key is over its write limit"}`)
	}
	return answer
}

// items are those in a request or an answer.
type items struct {
	Item, Attributes item
	TransactItems    []struct{ Put struct{ Item item } }
}

type item map[string]attribute

type attribute struct {
	S, N string
	B    []byte
	L    []attribute
}

// units returns the write units of an item. One whose size the rig does not see,
// as in a delete or a compaction, takes one.
func (i item) units() int {
	size := 0
	for name, value := range i {
		size += len(name) + value.size()
	}
	return max(1, (size+1023)/1024)
}

func (a attribute) size() int {
	size := len(a.S) + len(a.N) + len(a.B)
	for _, member := range a.L {
		size += 1 + member.size()
	}
	return size
}
