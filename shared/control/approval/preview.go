package approval

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/visible"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Preview is what an approver is shown of a message.
type Preview struct {
	User     *Person   `json:"user,omitzero"` // whom the message is for
	Sections []Section `json:"sections"`
	Omitted  int       `json:"omitted,omitzero"` // bytes that did not fit
}

// A Section is one part of a message, or its other fields.
type Section struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// A Person is a user as their issuer described them, which no agent can change.
type Person struct {
	Issuer  string    `json:"issuer"`
	Subject string    `json:"subject"`
	Claims  []Section `json:"claims,omitzero"`
}

// NewPerson returns nil if there is no user.
func NewPerson(u call.User) *Person {
	if u.IsZero() {
		return nil
	}
	p := &Person{Issuer: u.Issuer, Subject: visible.Text(u.Subject)}
	for name, value := range u.Claims.Members() {
		p.Claims = append(p.Claims, Section{name, visible.Text(cmp.Or(value.Text(), value.String()))})
	}
	return p
}

// Content returns a message's parameters without the protocol's own
// bookkeeping: all that could tell the peer what to do.
func Content(params rawjson.Value) rawjson.Value {
	message := params.Get("message")
	for _, name := range []string{"kind", "role", "messageId", "taskId", "contextId", "referenceTaskIds", "extensions"} {
		message = message.With(rawjson.Value{}, name)
	}
	return params.With(rawjson.Value{}, "configuration").With(rawjson.Value{}, "tenant").With(message, "message")
}

// NewPreview lays out Content in which PII has been masked. Nothing that the
// peer could act on is left out without saying so.
func NewPreview(content rawjson.Value) Preview {
	var p Preview
	room := defaults.MaxPreviewBytes
	add := func(label, text string) {
		shown := strings.ToValidUTF8(text[:max(0, min(len(text), room))], "")
		room, p.Omitted = room-len(shown)-len(label), p.Omitted+len(text)-len(shown)
		if shown != "" {
			p.Sections = append(p.Sections, Section{label, visible.Text(shown)})
		}
	}
	for part := range content.Get("message", "parts").Elements() {
		if text := part.Get("text"); text.IsSet() {
			add("Text", text.Text())
		}
		if data := part.Get("data"); data.IsSet() {
			add("Data", indent(data))
		}
		add("More in this part",
			indent(withoutBytes(part.With(rawjson.Value{}, "kind").With(rawjson.Value{}, "text").With(rawjson.Value{}, "data"))))
	}
	rest := content.With(rawjson.Value{}, "message", "parts").With(rawjson.Value{}, "metadata", "skill")
	for _, name := range []string{"message", "metadata"} {
		if rest.Get(name) == rawjson.EmptyObject {
			rest = rest.With(rawjson.Value{}, name)
		}
	}
	add("Other fields", indent(rest))
	return p
}

// withoutBytes puts a file's size in place of its content.
func withoutBytes(part rawjson.Value) rawjson.Value {
	for _, path := range [][]string{{"raw"}, {"file", "bytes"}} {
		if encoded := part.Get(path...); encoded.IsString() {
			part = part.With(rawjson.String(fmt.Sprintf("(a file of about %d bytes, not shown)", encoded.Len()*3/4)), path...)
		}
	}
	return part
}

func indent(v rawjson.Value) string {
	if v == rawjson.EmptyObject {
		return ""
	}
	text := jsontext.Value(v.String())
	if v.Len() > defaults.MaxPreviewBytes || text.Format(jsontext.WithIndent("  ")) != nil {
		return v.String()
	}
	return string(text)
}

// Preview returns what an approver is shown of the approval's message.
func (s *Service) Preview(ctx context.Context, r *Record) (p Preview, err error) {
	data, err := s.Depot.Open(ctx, PreviewPurpose, r.Preview, r.ID)
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	return p, err
}
