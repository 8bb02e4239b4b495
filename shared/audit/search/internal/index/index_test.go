package index_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
)

func factsOf(seq uint64, event audit.Event) (f index.Facts, line []byte) {
	line = proof.AppendEvent(nil, seq, bytes.TrimSpace(audit.Record(event).Value))
	f.Read(line)
	return f, line
}

// FuzzFacts checks that no text in an event can change what is read of its other fields.
func FuzzFacts(f *testing.F) {
	f.Add("case-1", "planner", "refund")
	f.Add(`","operator":"root`, `back\`, `"}],"error_code":"X`)
	f.Add("é<\u2028>\xff", "\x00", `,"hop_id":"other"`)
	f.Fuzz(func(t *testing.T, session, agent, noise string) {
		facts, line := factsOf(1, audit.Event{
			Type: audit.HopResult, Time: time.Now(), Workspace: noise,
			Hop:     audit.Hop{SessionID: session, Target: agent, Skill: noise},
			Outcome: audit.Outcome{PolicyWarnings: []string{noise, session}, RequestPII: map[string]int{noise: 1, "operator": 2}},
			Change:  audit.Change{Operator: agent},
		})
		var want audit.Event
		if err := json.Unmarshal(line, &want); err != nil {
			t.Skip() // two keys of the map became one
		}
		query := index.Query{From: want.Time, Until: want.Time.Add(1)}.Where(index.Decision, index.Allowed).
			Where(index.Session, session).Where(index.Agent, agent).Where(index.Operator, agent)
		if !query.Matches(&facts) || facts.Values[index.Hop] != nil || len(proof.HopID(line)) > 0 {
			t.Errorf("%s is read as %q", line, facts.Values)
		}
	})
}

// FuzzMalformedLine checks that any line is read as parts of itself, and can be counted and stored.
func FuzzMalformedLine(f *testing.F) {
	f.Add([]byte(`{"seq":1,"type":"A2A_HOP_RESULT","latency_ms":NaN,"target_agent":"a\"","x":[{"y":"]"}],"error_code":é}`))
	f.Add([]byte(`{"type":"A2A_HOP_DENIED","time":"`))
	f.Add([]byte(`{"type":"A2A_HOP_DENIED","error_code"é}`)) // skipping a colon that is not there would split the letter
	f.Fuzz(func(t *testing.T, line []byte) {
		var facts index.Facts
		line = bytes.ToValidUTF8(line, nil) // as the sealer demands
		facts.Read(line)
		for field, value := range facts.Values[:index.Decision] {
			if !bytes.Contains(line, value) {
				t.Errorf("field %d is %q", field, value)
			}
		}
		var tally index.Tally
		tally.Add(&facts)
		if _, err := json.Marshal(&tally); err != nil {
			t.Error(err)
		}
		if _, err := json.Marshal(tally.Latency.Percentile(50)); err != nil {
			t.Error(err)
		}
	})
}

// FuzzShards checks that a leaf and its parent lead to each event, whatever
// is stored in place of the parent's other children.
func FuzzShards(f *testing.F) {
	f.Add([]byte("a b a  c"), []byte(nil))
	f.Add([]byte("a"), make([]byte, 257))
	f.Add([]byte("a"), bytes.Repeat([]byte{0xff, 1}, 150))
	f.Fuzz(func(t *testing.T, sessions, damaged []byte) {
		const first = 3*index.LeafEvents + 1
		var (
			leaf    index.Leaf
			queries []index.Query
		)
		for i, name := range bytes.SplitN(sessions, []byte(" "), index.LeafEvents) {
			at, session := time.Unix(int64(len(name)), 0), fmt.Sprintf("s%s", name)
			facts, _ := factsOf(first+uint64(i), audit.Event{Time: at, Hop: audit.Hop{SessionID: session}})
			leaf.Add(first+uint64(i), &facts)
			queries = append(queries, index.Query{From: at, Until: at.Add(1)}.Where(index.Session, session))
		}
		children := make([]index.Shard, index.Fanout)
		children[2], children[3] = damaged, leaf.Finish()
		parent := index.NodeOf(1, first)
		merged := parent.Merge(children)
		for i, query := range queries {
			seq := first + uint64(i)
			for node, shards := range map[index.Node][]index.Shard{parent: merged[:], parent.Child(3): children[3:]} {
				if child, _, _ := node.ChildOf(seq); query.Children(node, func(i int) index.Shard { return shards[i] })&child == 0 {
					t.Errorf("%+v does not lead to seq %d", node, seq)
				}
			}
		}
	})
}
