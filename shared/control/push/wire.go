package push

import (
	"cmp"
	"net/http"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// The names of a configuration inside a message. 0.3 also uses its name in a set call.
const (
	name03 = "pushNotificationConfig"
	name10 = "taskPushNotificationConfig"
)

// tokenHeaders carry a configuration's token. The official SDKs are split between them.
var tokenHeaders = [...]string{"X-A2A-Notification-Token", "A2A-Notification-Token"}

// A target is where notifications go, and the proofs that go with them.
type target struct {
	URL         string   `json:"url"`
	Token       string   `json:"token,omitzero"`
	Schemes     []string `json:"schemes,omitzero"`
	Credentials string   `json:"credentials,omitzero"`
}

func (t target) equal(other target) bool {
	return t.URL == other.URL && t.Token == other.Token && t.Credentials == other.Credentials && slices.Equal(t.Schemes, other.Schemes)
}

func (t target) scheme() string {
	if len(t.Schemes) == 0 {
		return "Bearer"
	}
	return t.Schemes[0]
}

func (t target) header() http.Header {
	header := http.Header{}
	if t.Token != "" {
		for _, name := range tokenHeaders {
			header.Set(name, t.Token)
		}
	}
	if t.Credentials != "" {
		header.Set("Authorization", t.scheme()+" "+t.Credentials)
	}
	return header
}

// A reader takes a configuration apart, and keeps the first problem it meets.
// No problem quotes a value.
type reader struct{ err error }

func (r *reader) require(ok bool, format string, args ...any) {
	if !ok && r.err == nil {
		r.err = refusal.InvalidParams.New(format, args...)
	}
}

func (r *reader) object(v rawjson.Value, what string, fields ...string) {
	r.require(!v.IsSet() || v.IsObject(), "%s must be an object", what)
	if field := v.Ambiguous(fields...); field != "" && r.err == nil {
		r.err = refusal.InvalidJSON.New("%s has a duplicate key: %q under two spellings", what, field)
	}
}

func (r *reader) text(v rawjson.Value, name string) string {
	text := v.Text()
	r.require(!v.IsSet() || v.IsString() && len(text) <= defaults.PushFieldBytes && httpguts.ValidHeaderFieldValue(text),
		"a push configuration's %s must be a string of at most %d bytes, without control characters", name, defaults.PushFieldBytes)
	return text
}

func (r *reader) id(v rawjson.Value) string {
	r.require(!v.IsSet() || v.IsString() && call.IsIdentifier(v.Text()),
		"a push configuration's id must be a string of at most %d bytes, without control characters", defaults.MaxIdentifierBytes)
	return v.Text()
}

// locate returns the configuration in a message or a set call, in either version's place.
func (r *reader) locate(request a2a.Request) rawjson.Value {
	holder := request.Params
	if request.Op.CarriesMessage() {
		holder = holder.Get("configuration")
	}
	r.object(holder, "the call", name03, name10)
	places := []rawjson.Value{holder.Get(name03), holder.Get(name10)}
	if request.Op == a2a.SetPush && holder.Get("url").IsSet() {
		places = append(places, holder)
	}
	places = slices.DeleteFunc(places, func(v rawjson.Value) bool { return !v.IsSet() })
	r.require(len(places) < 2, "the call holds two push configurations; send one")
	return cmp.Or(places...)
}

func (r *reader) config(v rawjson.Value) (id string, t target) {
	auth := v.Get("authentication")
	r.object(v, "the push configuration", "id", "url", "token", "authentication")
	r.object(auth, "the push configuration's authentication", "scheme", "schemes", "credentials")
	t = target{
		URL: r.text(v.Get("url"), "url"), Token: r.text(v.Get("token"), "token"),
		Credentials: r.text(auth.Get("credentials"), "credentials"),
	}
	r.require(t.URL != "", "the push configuration needs a url")

	one, many := auth.Get("scheme"), auth.Get("schemes")
	r.require(!one.IsSet() || !many.IsSet(), "authentication has both scheme and schemes; send one")
	r.require(!many.IsSet() || many.IsArray() && many.Len() <= defaults.PushFieldBytes, "authentication.schemes must be a short array")
	if name := r.text(one, "scheme"); name != "" {
		t.Schemes = []string{name}
	}
	for scheme := range many.Elements() {
		t.Schemes = append(t.Schemes, r.text(scheme, "scheme"))
	}
	r.require(httpguts.ValidHeaderFieldName(t.scheme()), "an authentication scheme must be one word, such as Bearer")
	return r.id(v.Get("id")), t
}

func optional(text string) rawjson.Value {
	if text == "" {
		return rawjson.Value{}
	}
	return rawjson.String(text)
}

// write builds a configuration anew, so that nothing unchecked is left in it.
func (t target) write(v a2a.Version, id string) rawjson.Value {
	var config, auth rawjson.Object
	config.Add("id", optional(id)).Add("url", rawjson.String(t.URL)).Add("token", optional(t.Token))
	if len(t.Schemes) == 0 && t.Credentials == "" {
		return config.Value()
	}
	if first := rawjson.String(t.scheme()); v == a2a.V10 {
		auth.Add("scheme", first)
	} else {
		schemes := []rawjson.Value{first}
		for _, scheme := range t.Schemes[min(1, len(t.Schemes)):] {
			schemes = append(schemes, rawjson.String(scheme))
		}
		auth.Add("schemes", rawjson.Array(schemes...))
	}
	return config.Add("authentication", auth.Add("credentials", optional(t.Credentials)).Value()).Value()
}

// writeFor returns the params of a set call, which are also its result.
func (t target) writeFor(v a2a.Version, id, task string) rawjson.Value {
	config := t.write(v, id)
	if v == a2a.V03 {
		config = rawjson.EmptyObject.With(config, name03)
	}
	return config.With(rawjson.String(task), "taskId")
}

// withInline returns a message with the given configuration, or none, in place of its own.
func withInline(message a2a.Request, config rawjson.Value) a2a.Request {
	own, other := name03, name10
	if message.Version == a2a.V10 {
		own, other = other, own
	}
	configuration := message.Params.Get("configuration")
	if !configuration.IsObject() {
		configuration = rawjson.EmptyObject
	}
	return message.WithParam(configuration.With(rawjson.Value{}, other).With(config, own), "configuration")
}

// idParam names the configuration in a get or delete call.
func idParam(v a2a.Version) string {
	if v == a2a.V10 {
		return "id"
	}
	return "pushNotificationConfigId"
}

// detail returns the configuration in one entry of a result.
func detail(entry rawjson.Value) rawjson.Value { return cmp.Or(entry.Get(name03), entry) }

// writeList returns the result of a list call.
func writeList(v a2a.Version, entries []rawjson.Value, nextPage rawjson.Value) rawjson.Value {
	if v == a2a.V03 {
		return rawjson.Array(entries...)
	}
	return new(rawjson.Object).Add("configs", rawjson.Array(entries...)).Add("nextPageToken", nextPage).Value()
}
