package a2a

import (
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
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
		c.identifier(params.Get("id"), "params.id")
		c.identifier(params.Get("taskId"), "params.taskId")
		c.require(r.TaskID() != "", "params must name the task")
		c.require(len(r.TaskIDs()) <= 1, "params.id and params.taskId name different tasks")
		c.require(!params.Get("name").IsSet(), "params.name is from a draft of the protocol; name the task by its ID alone")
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

func (c *checker) send(params *rawjson.Picked) {
	c.require(params.Get("message").IsSet(), "params.message is missing")
	message := c.object(params.Get("message"), "params.message", ofMessage)
	c.object(params.Get("configuration"), "params.configuration", ofConfiguration)
	c.metadata(params.Get("metadata"), "params.metadata", "params.metadata.skill")
	c.metadata(message.Get("metadata"), "params.message.metadata", "params.message.metadata.skill")
	c.identifier(params.Get("skill"), "params.skill")
	c.identifier(message.Get("taskId"), "params.message.taskId")
	contextID := message.Get("contextId")
	c.require(!contextID.IsSet() || contextID.IsString(), "params.message.contextId must be a string")

	references, count := message.Get("referenceTaskIds"), 0
	c.require(!references.IsSet() || references.IsArray(), "params.message.referenceTaskIds must be an array")
	for id := range references.Elements() {
		c.identifier(id, "each of params.message.referenceTaskIds")
		count++
	}
	if count > defaults.MaxTaskReferences {
		c.require(false, "a message can refer to at most %d tasks", defaults.MaxTaskReferences)
	}

	parts := message.Get("parts")
	c.require(parts.IsArray(), "params.message.parts must be an array")
	for element := range parts.Elements() {
		c.require(element.IsObject(), "each part must be an object")
		part := c.object(element, "a part", ofPart)
		text := part.Get("text")
		c.require(!text.IsSet() || text.IsString(), "a part's text must be a string")
	}
}

func (c *checker) metadata(v rawjson.Value, path, skillPath string) {
	metadata := c.object(v, path, ofMetadata)
	c.identifier(metadata.Get("skill"), skillPath)
}

func (c *checker) object(v rawjson.Value, path string, names []string) rawjson.Picked {
	if v.IsSet() && !v.IsObject() {
		c.require(false, "%s must be an object", path)
	}
	m := rawjson.Pick(v, names)
	if c.err == nil {
		c.err = jsonrpc.Unambiguous(&m, path)
	}
	return m
}

func (c *checker) identifier(v rawjson.Value, path string) {
	if v.IsSet() && (!v.IsString() || !call.IsIdentifier(v.Text())) {
		c.require(false, "%s must be a string of at most %d bytes, without control characters", path, defaults.MaxIdentifierBytes)
	}
}
