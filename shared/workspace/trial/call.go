package trial

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Call describes a call. It names its source, or a key that speaks for one.
type Call struct {
	Source    string        `json:"source,omitzero"` // or a key's ID
	Key       string        `json:"key,omitzero"`
	Target    string        `json:"target"`
	Skill     string        `json:"skill,omitzero"`
	Operation string        `json:"operation,omitzero"` // the default is message/send, or tools/call
	Session   string        `json:"session,omitzero"`
	Text      string        `json:"text,omitzero"`
	Data      rawjson.Value `json:"data,omitzero"` // one data part, a list of them, or a tool's arguments
	Metadata  rawjson.Value `json:"metadata,omitzero"`

	User  User  `json:"user,omitzero"`
	Chain Chain `json:"chain,omitzero"`

	// Offers are all of the target's skills, in place of what is known of them.
	Offers []string `json:"offers,omitzero"`
}

// A User describes the person whom a call is for.
type User struct {
	Subject string        `json:"subject,omitzero"`
	Issuer  string        `json:"issuer,omitzero"` // the default is the workspace's first issuer of users
	Claims  rawjson.Value `json:"claims,omitzero"`
}

// facts returns the user as a hop would have them: with only the claims that their
// issuer's settings list.
func (u User) facts(s *registry.Settings) (none call.User, _ error) {
	if u == (User{}) {
		return none, nil
	}
	i := slices.IndexFunc(s.Issuers, func(by issuer.Issuer) bool { return by.Users && by.ID == cmp.Or(strings.TrimSpace(u.Issuer), by.ID) })
	switch {
	case u.Subject == "":
		return none, field.Errorf("subject", "give the subject of the user's token")
	case i < 0:
		return none, field.Errorf("issuer", "the workspace has no such issuer with users: true")
	case u.Claims.IsSet() && !u.Claims.IsObject():
		return none, field.Errorf("claims", "must be an object")
	}
	by := &s.Issuers[i]
	return call.User{Issuer: by.ID, Subject: u.Subject, Claims: by.Listed(maps.Collect(u.Claims.Members()))}, nil
}

// A Chain describes where a call stands. The zero Chain is that of a first hop.
type Chain struct {
	Depth     int      `json:"depth,omitzero"`
	Root      string   `json:"root,omitzero"`
	Authority []string `json:"authority,omitzero"`
}

func (c Chain) facts(source string) (call.Chain, error) {
	f := call.Chain{Depth: cmp.Or(c.Depth, 1), Root: cmp.Or(strings.TrimSpace(c.Root), source), Authority: c.Authority}
	if f.Root != source {
		if f.Depth = cmp.Or(c.Depth, 2); f.Depth == 1 {
			return f, field.Errorf("chain.root", "at depth 1 the root caller is the source")
		}
	}
	return f, field.Between("chain.depth", f.Depth, 1, defaults.MaxDelegationDepth)
}

// Offers returns what is known of an agent's skills.
type Offers func(agent string) call.Offer

// Declared returns the offers of a workspace whose agents' cards cannot be read.
func Declared(w registry.Workspace) Offers {
	return func(agent string) call.Offer { return offerOf(findAgent(w, agent).Skills) }
}

// findAgent returns the zero Agent if the workspace declares none with the ID.
func findAgent(w registry.Workspace, id string) registry.Agent {
	if i := slices.IndexFunc(w.Agents, func(a registry.Agent) bool { return a.ID == id }); i >= 0 {
		return w.Agents[i]
	}
	return registry.Agent{}
}

func offerOf(skills []string) call.Offer {
	return call.Offer{Skills: skills, Listed: skills, Complete: len(skills) > 0}
}

func kindOf(operation string) call.Kind {
	if operation == call.AdmitOperation {
		return call.Admission
	}
	return cmp.Or(a2a.Operation(operation).Kind(), mcp.Method(operation).Kind())
}

// A Supposed call is a described one, in the terms that the pipeline takes.
type Supposed struct {
	Key     registry.Key // zero if the workspace has none for the caller
	Request call.Request
	Facts   *call.Facts // as they were described

	offers []string
}

// Skill returns the skill to judge, given the one that was resolved. A call that asks
// for no work has the described skill as that of its task.
func (s Supposed) Skill(resolved call.Skill) call.Skill {
	switch {
	case !s.Facts.Kind.AsksForWork():
		return s.Facts.Skill
	case s.offers != nil:
		return s.Facts.Skill.Among(offerOf(s.offers))
	}
	return resolved
}

// keys returns those with which the caller could make the call. A source that no key
// speaks for can be a key's ID.
func (c Call) keys(w registry.Workspace) ([]registry.Key, error) {
	id, source := strings.TrimSpace(c.Key), strings.TrimSpace(c.Source)
	keysWhere := func(wanted func(registry.Key) bool) []registry.Key {
		return slices.DeleteFunc(slices.Clone(w.Keys), func(k registry.Key) bool { return !wanted(k) })
	}
	if keys := keysWhere(func(k registry.Key) bool { return k.Source() == source }); id == "" && len(keys) > 0 {
		return keys, nil
	}
	keys := keysWhere(func(k registry.Key) bool { return k.ID == cmp.Or(id, source) })
	if len(keys) > 0 && source != "" && source != keys[0].ID && source != keys[0].Source() {
		return nil, field.Errorf("source", "the key %s speaks for %s", id, keys[0].Source())
	}
	return keys, nil
}

// operation returns the call's operation, and whether it is MCP's. Of a target that the
// workspace does not declare, only the operation tells.
func (c Call) operation(w registry.Workspace) (operation string, isMCP bool, _ error) {
	target, usual := findAgent(w, strings.TrimSpace(c.Target)), string(a2a.Send)
	if target.IsMCP() {
		usual = string(mcp.CallTool)
	}
	if err := field.OneOf(&operation, []byte(cmp.Or(c.Operation, usual)), policy.Operations...); err != nil {
		return "", false, err
	}
	switch inA2A, inMCP := a2a.Operation(operation).Kind() != 0, mcp.Method(operation).Kind() != 0; {
	case operation == call.AdmitOperation:
		return operation, false, nil
	case target.IsMCP() && !inMCP:
		return "", false, fmt.Errorf("%s is a tool server, and MCP has no %s", target.ID, operation)
	case target.ID != "" && !target.IsMCP() && !inA2A:
		return "", false, fmt.Errorf("%s is an A2A agent, and A2A has no %s", target.ID, operation)
	default:
		return operation, target.IsMCP() || !inA2A, nil
	}
}

// suppose returns the call as it would be made with a key, or else by a caller that has
// none. Its facts lack the skills that it implies.
func (c Call) suppose(w registry.Workspace, key registry.Key) (Supposed, error) {
	operation, isMCP, err := c.operation(w)
	if err != nil {
		return Supposed{}, field.Within("operation", err)
	}
	f, err := c.facts(w, key, operation)
	if err != nil {
		return Supposed{}, err
	}
	if !isMCP {
		request := c.message()
		request.Op = a2a.Operation(operation)
		return Supposed{key, request, f, c.Offers}, nil
	}
	request, err := c.toolRequest(mcp.Method(operation))
	if f.Content = request; f.Kind.AsksForWork() {
		f.Skill = skillOf(request)
	}
	return Supposed{Key: key, Request: request, Facts: f}, err
}

// facts returns the facts of the call, with the content of a message.
func (c Call) facts(w registry.Workspace, key registry.Key, operation string) (*call.Facts, error) {
	f := &call.Facts{
		Kind: kindOf(operation), Operation: operation, Target: strings.TrimSpace(c.Target), Session: call.Name{Text: c.Session},
		Caller: call.Caller{Workspace: w.ID, Key: strings.TrimSpace(c.Key), Agent: strings.TrimSpace(c.Source)},
	}
	if key.ID != "" {
		f.Caller.Key, f.Caller.Agent = key.ID, key.Source()
	}
	switch {
	case f.Caller.Agent == "":
		return nil, field.Errorf("source", "give the calling agent, or as key the ID of one of the workspace's keys")
	case f.Target == "":
		return nil, field.Errorf("target", "give the agent that is called")
	case c.Metadata.IsSet() && !c.Metadata.IsObject():
		return nil, field.Errorf("metadata", "must be an object")
	case f.Kind == call.Admission && (c.Data.IsSet() || c.Text != ""):
		return nil, field.Errorf("data", "an admission carries none")
	}
	var err error
	if f.User, err = c.User.facts(&w.Settings); err != nil {
		return nil, field.Within("user", err)
	}
	if f.Chain, err = c.Chain.facts(f.Caller.Source()); err != nil {
		return nil, err
	}

	message := c.message()
	if f.Content = message; f.Kind == call.Admission { // whose metadata is its skill and its envelope
		f.Content = message.WithParam(rawjson.String(c.Skill), "metadata", "skill")
	}
	f.Skill = skillOf(message)
	return f, nil
}

func skillOf(request call.Request) (s call.Skill) {
	if skills := request.Skills(); len(skills) > 0 {
		s.Text, s.Others = skills[0], skills[1:]
	}
	return s
}

// message returns a message that holds what the call does.
func (c Call) message() a2a.Request {
	data := slices.Collect(c.Data.Elements())
	if c.Data.IsSet() && !c.Data.IsArray() {
		data = []rawjson.Value{c.Data}
	}
	for i := range data {
		data[i] = rawjson.EmptyObject.With(data[i], "data")
	}
	if c.Text != "" {
		data = append(data, rawjson.EmptyObject.With(rawjson.String(c.Text), "text"))
	}
	params := rawjson.EmptyObject.With(c.Metadata, "metadata").With(rawjson.String(c.Skill),
		"skill").With(rawjson.Array(data...), "message", "parts")
	return a2a.NewRequest(a2a.Send, a2a.V03, rawjson.Null, params)
}
