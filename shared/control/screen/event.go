package screen

import (
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// messages names the text of a task's status messages among its artifacts,
// whose names are their quoted IDs. Some agents stream their answer that way.
const messages = "messages"

// An event is what screening needs to know of one envelope in a stream.
type event struct {
	envelope rawjson.Value
	kind     a2a.EventKind
	final    bool // the task has ended or waits for the caller
	shares   []share
}

// A share is what an event adds to one text.
type share struct {
	name  string
	parts rawjson.Value
	text  string // of the parts, joined
	n     int    // parts with text

	first, last bool // it starts the text afresh; it ends it
}

func newShare(name string, owner rawjson.Value) share {
	s := share{name: name, parts: owner.Get("parts")}
	s.text, s.n = joinTexts(s.parts.Cursor())
	return s
}

func artifactShare(artifact rawjson.Value) share {
	return newShare(rawjson.String(artifact.Get("artifactId").Text()).String(), artifact)
}

// edges returns the first and last parts.
func (s share) edges() (first, last rawjson.Value) {
	for last = range s.parts.Elements() {
		if first.IsZero() {
			first = last
		}
	}
	return first, last
}

// endsTail reports whether the share shows that the text before it will not go on.
func (s share) endsTail() bool {
	first, _ := s.edges()
	return s.first || !first.Get("text").IsString() && (!first.IsZero() || s.last)
}

// An origin is what it takes to write one more event of a stream.
type origin struct {
	id, taskID, contextID rawjson.Value
	wrapped               bool // as in 1.0
	known                 bool // an event has been read
}

// read makes an event of an envelope, and notes the origin that it shows.
func (o *origin) read(envelope rawjson.Value) event {
	reply := jsonrpc.ReplyOf(envelope)
	unwrapped := a2a.EventOf(reply.Result)
	e, body := event{envelope: envelope, kind: unwrapped.Kind, final: !reply.Error.IsZero()}, unwrapped.Body
	if e.kind != "" && (o.taskID.IsZero() || o.contextID.IsZero()) {
		o.known, o.wrapped = true, body.Len() != reply.Result.Len()
		o.id, o.contextID = envelope.Get("id").Clone(), body.Get("contextId").Clone()
		if id := unwrapped.TaskID(); id != "" {
			o.taskID = rawjson.String(id)
		}
	}
	switch e.kind {
	case a2a.ArtifactEvent:
		s := artifactShare(body.Get("artifact"))
		s.first, s.last = body.Get("append") != rawjson.True, body.Get("lastChunk") == rawjson.True
		e.shares = []share{s}
	case a2a.MessageEvent:
		e.shares = []share{newShare(messages, body)}
	case a2a.StatusEvent:
		status := body.Get("status")
		e.final = body.Get("final") == rawjson.True || !underWay(status)
		e.shares = []share{newShare(messages, status.Get("message"))}
	case a2a.TaskEvent:
		e.final = !underWay(body.Get("status"))
		for artifact := range body.Get("artifacts").Elements() {
			s := artifactShare(artifact)
			s.first, s.last = true, e.final
			e.shares = append(e.shares, s)
		}
	}
	return e
}

// underWay reports whether more of a task's output can follow its status. It can
// after a state that A2A does not have, so the start of a value stays held back.
func underWay(status rawjson.Value) bool {
	state := a2a.StateName(status.Get("state"))
	return !a2a.IsTerminal(state) && !a2a.AsksForInput(state)
}

var (
	noText      = rawjson.String("")
	emptyText03 = rawjson.MustParse(`{"kind":"text","text":""}`)
	emptyText10 = rawjson.MustParse(`{"text":""}`)
)

// chunk returns an event that appends a text part, as yet empty, to an artifact.
func (o *origin) chunk(name string, part rawjson.Value) event {
	if part.IsZero() {
		part = emptyText10
		if !o.wrapped {
			part = emptyText03
		}
	}
	var artifact, update rawjson.Object
	parts := rawjson.Array(part)
	id, _ := rawjson.ParseString(name) // an artifact's name is its quoted ID
	artifact.Add("artifactId", id).Add("parts", parts)
	if !o.wrapped {
		update.Add("kind", rawjson.String(string(a2a.ArtifactEvent)))
	}
	result := update.Add("taskId", o.taskID).Add("contextId", o.contextID).
		Add("append", rawjson.True).Add("artifact", artifact.Value()).Value()
	if o.wrapped {
		result = rawjson.EmptyObject.With(result, "artifactUpdate")
	}
	return event{envelope: jsonrpc.NewResult(o.id, result).Body, kind: a2a.ArtifactEvent, shares: []share{{name: name, parts: parts, n: 1}}}
}
