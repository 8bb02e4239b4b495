package a2a

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// Message returns the message of a send or stream call.
func (r Request) Message() rawjson.Value { return r.Params.Get("message") }

// Skill returns the skill that a message asks for, or "". A2A has no field for
// it, so the first of three customary places that holds one decides.
func (r Request) Skill() string {
	for _, path := range [][]string{{"metadata", "skill"}, {"message", "metadata", "skill"}, {"skill"}} {
		if skill := strings.TrimSpace(r.Params.Get(path...).Text()); skill != "" {
			return norm.NFC.String(skill) // as rules are, so that no accent slips past one
		}
	}
	return ""
}

// TextLength returns the number of characters in the message's text parts.
func (r Request) TextLength() (n int) {
	for part := range r.Message().Get("parts").Elements() {
		n += utf8.RuneCountInString(part.Get("text").Text())
	}
	return n
}

// Data returns the content of the message's data parts.
func (r Request) Data() (data []rawjson.Value) {
	for part := range r.Message().Get("parts").Elements() {
		if content := part.Get("data"); content.IsSet() {
			data = append(data, content)
		}
	}
	return data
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
	message := pick(r.Message(), ofMessage)
	if r.Op.CarriesMessage() {
		add(message.get("taskId").Text())
	} else { // lenient peers take either name
		add(r.TaskID())
		add(r.Params.Get("taskId").Text())
	}
	for id := range message.get("referenceTaskIds").Elements() {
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
