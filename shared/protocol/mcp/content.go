package mcp

import (
	"crypto/rand"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Request is a [call.Request].
var _ call.Request = Request{}

// Heading says what the request is.
func (r Request) Heading() call.Heading {
	return call.Heading{Kind: r.Method.Kind(), Operation: string(r.Method), Protocol: protocolOf(r.Revision), ID: r.ID, Body: r.Body}
}

// Size returns the bytes that the parameters take.
func (r Request) Size() int { return r.Params.Len() }

// TextLength returns zero, since arguments are data.
func (Request) TextLength() int { return 0 }

// Data returns the arguments. Those of a resource are its URI.
func (r Request) Data() []rawjson.Value {
	switch {
	case r.Method == ReadResource:
		return []rawjson.Value{rawjson.EmptyObject.With(rawjson.String(r.Name), "uri")}
	case r.Arguments.IsSet():
		return []rawjson.Value{r.Arguments}
	default:
		return nil
	}
}

// Metadata returns _meta, which belongs to the call.
func (r Request) Metadata() (ofCall, ofMessage rawjson.Value) { return r.Meta, rawjson.Value{} }

// Envelope returns the delegation envelope, if there is one.
func (r Request) Envelope() rawjson.Value { return r.Meta.Get("delegation") }

// Payload returns the method and its parameters, without what stock clients make
// afresh for each try.
func (r Request) Payload() rawjson.Value {
	return new(rawjson.Object).Add(string(r.Method), r.Params.With(r.ownMeta(), "_meta")).Value()
}

// ownMeta returns the part of _meta that neither the protocol nor tracing put there.
func (r Request) ownMeta() rawjson.Value {
	var own rawjson.Object
	for name, value := range r.Meta.Members() {
		if !IsOwnMeta(name) && name != "traceparent" && name != "tracestate" && name != "baggage" {
			own.Add(name, value)
		}
	}
	return own.Value()
}

// Identity returns one that no other call has. MCP has nothing to tell a retry from a
// second call that is meant, and the second must not be given the first one's answer.
func (Request) Identity() (content rawjson.Value, id string) { return rawjson.Null, rand.Text() }

// Fingerprint covers what is asked for, any answers to the server, and the caller's own metadata.
func (r Request) Fingerprint() uint64 {
	sum := rawjson.MemberFingerprint(string(r.Method)+" "+r.Name, r.Round())
	if r.Arguments.IsSet() && r.Arguments != rawjson.EmptyObject {
		sum = rawjson.JoinFingerprints(sum, r.Arguments.Fingerprint())
	}
	return rawjson.JoinFingerprints(sum, call.MetadataFingerprint(r.ownMeta()))
}

// Round tells apart the requests of one call whose server asks for input. It is zero for the first.
func (r Request) Round() uint64 {
	if !r.inputs.IsSet() && !r.State.IsSet() {
		return 0
	}
	return rawjson.JoinFingerprints(r.inputs.Fingerprint(), r.State.Fingerprint())
}

// Shown returns all that could tell the server what to do, laid out as the
// parameters of a message.
func (r Request) Shown() rawjson.Value {
	var parts rawjson.List
	for _, data := range r.Data() {
		parts.Add(rawjson.EmptyObject.With(data, "data"))
	}
	rest := r.Params
	for _, name := range [...]string{r.Method.nameMember(), "arguments", "_meta", "requestState", "task"} {
		rest = rest.With(rawjson.Value{}, name)
	}
	shown := rawjson.EmptyObject.With(parts.Close(), "message", "parts").With(r.ownMeta(), "metadata")
	if rest != rawjson.EmptyObject {
		shown = shown.With(rest, "params")
	}
	return shown
}

// ContextID returns "", since a session is bound to its caller in another way.
func (Request) ContextID() string { return "" }

// Skills returns the tool, prompt or resources that the request names.
func (r Request) Skills() (skills []string) {
	addURI := func(uri string) { skills = append(skills, uriSkills(uri)...) }
	switch r.Method {
	case CallTool, GetPrompt:
		return []string{call.SkillName(r.Name)}
	case ReadResource, Subscribe:
		addURI(r.Name)
	case Complete:
		if r.SkillUse() == GetPrompt {
			return []string{call.SkillName(r.Params.Get("ref", "name").Text())}
		}
		addURI(r.Params.Get("ref", "uri").Text())
	case Listen:
		for uri := range r.Params.Get("notifications", "resourceSubscriptions").Elements() {
			addURI(uri.Text())
		}
	default:
	}
	return skills
}

// SkillUse returns the method that would use what a supporting request names.
func (r Request) SkillUse() Method {
	if r.Method == Complete && r.Params.Get("ref", "type").Text() != "ref/resource" {
		return GetPrompt
	}
	return ReadResource
}
