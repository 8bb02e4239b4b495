package a2a

import (
	"strings"
	"unicode"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// Validate checks the parameters that the gateway decides on. Each must have the
// right type and one spelling: otherwise the gateway could check one value and
// the peer act on another. The rest is the peer's to judge.
func (r Request) Validate() error {
	var c checker
	params := c.object(r.Params, "params", ofParams)
	switch {
	case r.Op.CarriesMessage():
		c.send(&params)
	case r.Op != ListTasks && r.Op != ExtendedCard:
		c.identifier(params.get("id"), "params.id")
		c.identifier(params.get("taskId"), "params.taskId")
		c.require(r.TaskID() != "", "params must name the task")
		c.require(len(r.TaskIDs()) <= 1, "params.id and params.taskId name different tasks")
		c.require(!params.get("name").IsSet(), "params.name is from a draft of the protocol; name the task by its ID alone")
	}
	return c.err
}

// A checker keeps the first problem it meets.
type checker struct{ err error }

func (c *checker) require(ok bool, format string, args ...any) {
	if !ok && c.err == nil {
		c.err = refusal.InvalidParams.New(format, args...)
	}
}

func (c *checker) send(params *members) {
	c.require(params.get("message").IsSet(), "params.message is missing")
	message := c.object(params.get("message"), "params.message", ofMessage)
	c.object(params.get("configuration"), "params.configuration", ofConfiguration)
	c.metadata(params.get("metadata"), "params.metadata", "params.metadata.skill")
	c.metadata(message.get("metadata"), "params.message.metadata", "params.message.metadata.skill")
	c.identifier(params.get("skill"), "params.skill")
	c.identifier(message.get("taskId"), "params.message.taskId")
	contextID := message.get("contextId")
	c.require(!contextID.IsSet() || contextID.IsString(), "params.message.contextId must be a string")

	references, count := message.get("referenceTaskIds"), 0
	c.require(!references.IsSet() || references.IsArray(), "params.message.referenceTaskIds must be an array")
	for id := range references.Elements() {
		c.identifier(id, "each of params.message.referenceTaskIds")
		count++
	}
	if count > defaults.MaxTaskReferences {
		c.require(false, "a message can refer to at most %d tasks", defaults.MaxTaskReferences)
	}

	parts := message.get("parts")
	c.require(parts.IsArray(), "params.message.parts must be an array")
	for element := range parts.Elements() {
		c.require(element.IsObject(), "each part must be an object")
		part := c.object(element, "a part", ofPart)
		text := part.get("text")
		c.require(!text.IsSet() || text.IsString(), "a part's text must be a string")
	}
}

func (c *checker) metadata(v rawjson.Value, path, skillPath string) {
	metadata := c.object(v, path, ofMetadata)
	c.identifier(metadata.get("skill"), skillPath)
}

func (c *checker) object(v rawjson.Value, path string, names []string) members {
	if v.IsSet() && !v.IsObject() {
		c.require(false, "%s must be an object", path)
	}
	m := pick(v, names)
	if c.err == nil {
		c.err = m.unambiguous(path)
	}
	return m
}

func (c *checker) identifier(v rawjson.Value, path string) {
	if v.IsSet() && (!v.IsString() || !IsIdentifier(v.Text())) {
		c.require(false, "%s must be a string of at most %d bytes, without control characters", path, defaults.MaxIdentifierBytes)
	}
}

// IsIdentifier reports whether a caller's name for something is fit to keep
// in a key or an audit event.
func IsIdentifier(s string) bool {
	return len(s) <= defaults.MaxIdentifierBytes && !strings.ContainsFunc(s, func(r rune) bool {
		return unicode.IsControl(r) || r == unicode.ReplacementChar
	})
}
