package index

import (
	"bytes"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"
)

// A Query selects the events that meet all its conditions. The zero Query selects every event.
type Query struct {
	From  time.Time // inclusive; zero for no bound
	Until time.Time // exclusive; zero for no bound

	// WithoutRoutine leaves out what is [Facts.Routine]. The index does not know it, so it is still read.
	WithoutRoutine bool

	conditions []condition
}

type condition struct {
	fields []Field // any of them
	value  []byte
}

// Where adds the condition that a field has a value, unless the value is empty.
func (q Query) Where(field Field, value string) Query {
	if value == "" {
		return q
	}
	quoted, _ := jsontext.AppendQuote(nil, value) // invalid UTF-8 is replaced, as it is in events
	c := condition{fields: []Field{field}, value: quoted[1 : len(quoted)-1]}
	if field == Agent {
		c.fields = []Field{Source, Target}
	}
	q.conditions = append(slices.Clip(q.conditions), c)
	return q
}

// Matches reports whether the query selects an event.
func (q Query) Matches(f *Facts) bool {
	if q.WithoutRoutine && f.Routine() {
		return false
	}
	for _, c := range q.conditions {
		met := false
		for _, field := range c.fields {
			met = met || bytes.Equal(f.Values[field], c.value)
		}
		if !met {
			return false
		}
	}
	return (q.From.IsZero() || !f.Time.Before(q.From)) && (q.Until.IsZero() || f.Time.Before(q.Until))
}

// Shards returns the shards of a node that [Query.Children] needs, perhaps with repeats.
func (q Query) Shards(n Node) []int {
	if len(q.conditions) == 0 {
		return []int{0} // each has the times
	}
	var shards []int
	for _, c := range q.conditions {
		for _, field := range c.fields {
			shards = append(shards, n.shardOf(termOf(field, c.value)))
		}
	}
	return shards
}

// Children returns the children of a node that may hold a match.
func (q Query) Children(n Node, shard func(int) Shard) Children {
	children := shard(q.Shards(n)[0]).between(q.From, q.Until)
	for _, c := range q.conditions {
		var holders Children
		for _, field := range c.fields {
			t := termOf(field, c.value)
			holders |= shard(n.shardOf(t)).holders(t)
		}
		children &= holders
	}
	return children
}

// A term is the short hash of a field and its value.
type term uint32

func termOf(field Field, value []byte) term {
	const spread = 0x9e3779b9 // the golden ratio, which keeps the fields far apart
	return term(xxhash.Sum64(value)) + term(field)*spread
}
