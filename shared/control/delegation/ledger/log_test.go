package ledger_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/port/store"
)

var (
	root = ledger.Root{Workspace: "acme", ID: "r"}
	noon = time.Date(2100, time.March, 30, 12, 0, 0, 0, time.UTC)
)

func admission(id, parent string, tokens int64) ledger.Entry {
	budget := envelope.Budget{Amounts: envelope.Amounts{Tokens: &tokens}, MaxFanout: new(int64(3)), MaxRetries: new(int64(1))}
	node := &ledger.Node{ID: id, Pass: 1, Parent: parent, Caller: "a", Envelope: envelope.Envelope{Budget: budget}, Began: noon}
	return ledger.Entry{Time: noon, Hop: id, Owner: "a", Admit: node}
}

func write(item *store.Item, e ledger.Entry) { item.Log = append(item.Log, root.Append(e).Entry) }

func tidy(item *store.Item) {
	for _, op := range ledger.Tidy(*item) {
		compact := op.(*store.Compact)
		item.Value, item.Log = compact.Value, item.Log[compact.Drop:]
	}
}

func replay(t *testing.T, item store.Item) *ledger.Tree {
	t.Helper()
	tree, err := ledger.Replay(item)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestAnExpiredTreeThatTheStoreStillHoldsIsForgotten(t *testing.T) {
	var item store.Item
	write(&item, admission("old", "", 1))
	write(&item, ledger.Entry{Time: noon, Cancel: true})
	again := admission("new", "", 1)
	again.Time, again.Owner, again.Admit.Caller = noon.Add(defaults.LedgerRetention), "b", "b"
	write(&item, again)
	if tree := replay(t, item); tree.Owner != "b" || len(tree.Nodes) != 1 || tree.Cancelled {
		t.Errorf("got %+v", tree)
	}
}

func TestAnAdmissionWithoutLimitsIsRefusedAndHarmsNoOther(t *testing.T) {
	for _, budget := range []envelope.Budget{{MaxFanout: new(int64(1))}, {MaxRetries: new(int64(1))}} {
		var item store.Item
		bare := admission("bare", "", 1)
		bare.Admit.Envelope.Budget, bare.Observe = budget, true
		successor := admission("successor", "", 1)
		successor.Admit.Envelope.Replaces = "bare"
		for _, e := range []ledger.Entry{bare, admission("child", "bare", 1), successor, admission("sibling", "", 1)} {
			write(&item, e)
		}
		if nodes := replay(t, item).Nodes; len(nodes) != 1 || nodes[0].ID != "sibling" {
			t.Errorf("got %+v", nodes)
		}
	}
}

func TestAFullTreeHasRoomForTheLongestResults(t *testing.T) {
	var item store.Item
	top := admission("top", "", 0)
	top.Admit.Envelope.Budget.MaxFanout = new(int64(1000))
	write(&item, top)
	const hops = 600
	for i := range hops {
		write(&item, admission(strconv.Itoa(i), "top", 0))
	}
	result := &ledger.Result{Outcome: ledger.Completed, Task: strings.Repeat(`"`, defaults.MaxIdentifierBytes)}
	for i := range hops {
		write(&item, ledger.Entry{Time: noon, Hop: strconv.Itoa(i), Settle: result})
	}
	if text, _ := json.Marshal(replay(t, item)); len(text) > defaults.MaxTreeBytes {
		t.Errorf("the tree has %d bytes", len(text))
	}
}

// entryOf reads an entry from three bytes. Peers report no more than they have left.
func entryOf(tree *ledger.Tree, code []byte) ledger.Entry {
	name := func(b byte) string { return []string{"top", "a", "b", "c", "d", "e", "f", "g"}[b%8] }
	hop, amount := name(code[1]), int64(code[2])
	switch kind := code[0] % 8; kind {
	case 0, 1, 2:
		e := admission(hop, name(code[1]>>3&3), amount/4)
		e.Admit.Pass, e.Admit.Held, e.Admit.Due = uint32(code[0]>>3&1)+1, code[0]&16 != 0, noon
		if code[0]&32 != 0 {
			e.Admit.Envelope.Budget.Tokens = nil
		}
		if kind == 2 {
			e.Admit.Envelope.Replaces = name(code[2])
		}
		return e
	case 3:
		return ledger.Entry{Time: noon, Hop: hop, Release: uint32(code[2]&1) + 1}
	case 4:
		return ledger.Entry{Time: noon, Lapse: true}
	default:
		result := &ledger.Result{Outcome: []ledger.Outcome{ledger.Unknown, ledger.Completed, ledger.Cancelled}[kind-5]}
		if n := tree.Node(hop); n != nil && n.Outcome.Open() && kind > 5 && code[0]&8 == 0 {
			result.Usage.Tokens = new(min(amount, max(*n.Envelope.Budget.Tokens-exposure(tree, hop), 0)))
		}
		return ledger.Entry{Time: noon, Hop: hop, Settle: result}
	}
}

// exposure returns the most that a hop's delegates have spent or may yet spend.
func exposure(tree *ledger.Tree, hop string) (sum int64) {
	for _, n := range tree.Nodes {
		if n.Parent != hop {
			continue
		}
		switch used, reported := n.Usage.Of(envelope.Tokens); {
		case n.Outcome == ledger.Refused || reported:
			sum += used + exposure(tree, n.ID)
		default:
			sum += *n.Envelope.Budget.Tokens
		}
	}
	return sum
}

// play checks that no entry of a script lets a hop overspend, and that repeats
// and compactions change nothing.
func play(t *testing.T, script []byte) {
	t.Helper()
	var plain, noisy store.Item
	write(&plain, admission("top", "", 100))
	write(&noisy, admission("top", "", 100))
	tree := replay(t, noisy)
	for code := range slices.Chunk(script[:min(len(script), 60)/3*3], 3) {
		e := entryOf(tree, code)
		write(&plain, e)
		write(&noisy, e)
		write(&noisy, e)
		tidy(&noisy)
		tree = replay(t, noisy)
		for _, n := range tree.Nodes {
			if used, _ := n.Usage.Of(envelope.Tokens); used+exposure(tree, n.ID) > *n.Envelope.Budget.Tokens {
				t.Fatalf("%s can overspend after %v", n.ID, script)
			}
		}
	}
	want, _ := json.Marshal(replay(t, plain))
	if got, _ := json.Marshal(tree); !bytes.Equal(got, want) {
		t.Fatalf("after %v\ngot  %s\nwant %s", script, got, want)
	}
}

func TestNoLogOverspendsAndNoRepeatOrCompactionChangesIt(t *testing.T) {
	random, script := rand.NewChaCha8([32]byte{7}), make([]byte, 60)
	for range 100 {
		_, _ = random.Read(script)
		play(t, script)
	}
}

func FuzzATreesLog(f *testing.F) {
	f.Add([]byte{0, 1, 60, 0, 2, 60, 32, 11, 0, 6, 1, 5, 16, 4, 20, 4, 0, 0, 3, 2, 0, 2, 5, 1, 7, 3, 9, 8, 2, 30})
	f.Fuzz(play)
}
