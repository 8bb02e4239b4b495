package screen

import (
	"maps"
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// An openText is an artifact, or a task's run of messages, that may go on.
type openText struct {
	body
	part rawjson.Value // the part that the tail was cut from, without its text
}

func (t openText) withheld() bool { return t.Sent < len(t.Tail) }

func (t openText) size() int { return len(t.Context) + len(t.Tail) + t.part.Len() }

// openTexts are a stream's open texts, by name.
type openTexts struct {
	byName      map[string]openText
	bytes       int
	longestTail int // so far
}

func (o *openTexts) get(name string) openText { return o.byName[name] }

func (o *openTexts) put(name string, t openText) {
	if o.byName == nil {
		o.byName = map[string]openText{}
	}
	o.remove(name)
	o.byName[name] = t
	o.bytes += len(name) + t.size()
	o.longestTail = max(o.longestTail, len(t.Tail))
}

func (o *openTexts) remove(name string) {
	if t, ok := o.byName[name]; ok {
		o.bytes -= len(name) + t.size()
		delete(o.byName, name)
	}
}

func (o *openTexts) names() []string { return slices.Sorted(maps.Keys(o.byName)) }
