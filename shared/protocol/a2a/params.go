package a2a

import (
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Message returns the message of a send or stream call.
func (r Request) Message() rawjson.Value { return r.Params.Get("message") }

// Skills returns the skills that a call names, each once. A2A has no field for
// one, so there are three customary places, and a peer may read any of them.
func (r Request) Skills() (skills []string) {
	params := rawjson.Pick(r.Params, ofParams)
	for _, named := range [...]rawjson.Value{
		params.Get("metadata").Get("skill"), params.Get("message").Get("metadata", "skill"), params.Get("skill"),
	} {
		skill := call.SkillName(named.Text())
		if skill != "" && !slices.Contains(skills, skill) {
			skills = append(skills, skill)
		}
	}
	return skills
}

// ContextID returns the context that a message names, or "".
func (r Request) ContextID() string {
	if !r.Op.CarriesMessage() {
		return ""
	}
	return r.Message().Get("contextId").Text()
}

// TaskID returns the task that the call continues or acts on, or "".
func (r Request) TaskID() string {
	if r.Op == ListTasks || r.Op == ExtendedCard {
		return ""
	}
	return r.Params.Get(r.taskPath()...).Text()
}

// TaskIDs returns every task that the call could let the caller read: its own,
// and those its message refers to.
func (r Request) TaskIDs() (ids []string) {
	add := func(id string) {
		if id != "" {
			ids = append(ids, id)
		}
	}
	message := rawjson.Pick(r.Message(), ofMessage)
	if r.Op.CarriesMessage() {
		add(message.Get("taskId").Text())
	} else { // lenient peers take either name
		add(r.TaskID())
		add(r.Params.Get("taskId").Text())
	}
	for id := range message.Get("referenceTaskIds").Elements() {
		add(id.Text())
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// HasPushConfig reports whether a message asks for push notifications, under
// either version's name.
func (r Request) HasPushConfig() bool {
	configuration := r.Params.Get("configuration")
	return configuration.Get("pushNotificationConfig").IsSet() || configuration.Get("taskPushNotificationConfig").IsSet()
}

// Complete supplies the fields that hand-written messages leave out and that
// strict peers insist on.
func (r Request) Complete(messageID string) Request {
	if !r.Op.CarriesMessage() {
		return r
	}
	original := r.Message()
	message := original
	if message.Get("messageId").Text() == "" {
		message = message.With(rawjson.String(messageID), "messageId")
	}
	if r.Version == V03 && !message.Get("kind").IsSet() {
		message = message.With(rawjson.String("message"), "kind")
	}
	if message.Len() == original.Len() {
		return r
	}
	return r.WithParam(message, "message")
}
