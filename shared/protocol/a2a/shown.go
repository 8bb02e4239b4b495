package a2a

import (
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// Shown is how much of a task a stream has given its caller: the number of
// parts of each artifact.
type Shown map[string]int

// Note takes in an event that the caller is given.
func (s Shown) Note(e Event) {
	note := func(artifact rawjson.Value) {
		id, parts := measure(artifact)
		if e.Body.Get("append") == rawjson.True {
			parts += s[id]
		}
		s[strings.Clone(id)] = parts // let go of the event
	}
	for artifact := range e.Body.Get("artifacts").Elements() {
		note(artifact)
	}
	if e.Kind == ArtifactEvent {
		note(e.Body.Get("artifact"))
	}
}

// Rest returns a task without the artifacts that the caller has in full.
func (s Shown) Rest(task rawjson.Value) rawjson.Value {
	return task.With(mapElements(task.Get("artifacts"), func(artifact rawjson.Value) rawjson.Value {
		if id, parts := measure(artifact); s[id] == parts {
			return rawjson.Value{}
		}
		return artifact
	}), "artifacts")
}

func measure(artifact rawjson.Value) (id string, parts int) {
	return artifact.Get("artifactId").Text(), len(slices.Collect(artifact.Get("parts").Elements()))
}
