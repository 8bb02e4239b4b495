package policy

import (
	"errors"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// An input gives conditions their variables, reading no more of the message
// than they ask for.
type input struct {
	facts                *call.Facts
	data, metadata, user ref.Val
	// fault fails the current condition even where CEL would pass over an error.
	fault error
	// lacked says what the current condition last missed, if that was in the user.
	lacked error

	skill     ref.Val
	readSkill bool                  // by the condition that is being evaluated
	known     map[*condition]answer // of the conditions that do not read it, to reuse under the call's other skills
}

type answer struct {
	holds bool
	err   error
}

// errOpenSkill is the result of a condition that depends on a skill left open.
var errOpenSkill = errors.New("the skill could be any")

// holds evaluates a condition under one skill or, if open is set, under an
// unknown one. An unknown skill is given to CEL as an error value. CEL ignores
// an error where the other side of && or || decides, so errOpenSkill comes out
// only if the result depends on the skill.
func (in *input) holds(c *condition, skill string, open bool) (bool, error) {
	if a, ok := in.known[c]; ok {
		return a.holds, a.err
	}
	if in.skill, in.readSkill = types.String(skill), false; open {
		in.skill = types.WrapErr(errOpenSkill)
	}
	holds, err := c.holds(in)
	switch others := &in.facts.Skill; {
	case in.readSkill && open && err != nil:
		return false, errOpenSkill
	case !in.readSkill && (others.Any || len(others.Others)+len(others.Implied) > 0):
		if in.known == nil {
			in.known = map[*condition]answer{}
		}
		in.known[c] = answer{holds, err}
	}
	return holds, err
}

func (*input) Parent() interpreter.Activation { return nil }

func (in *input) ResolveName(name string) (any, bool) {
	switch name {
	case "workspace":
		return types.String(in.facts.Caller.Workspace), true
	case "key":
		return types.String(in.facts.Caller.Key), true
	case "source":
		return types.String(in.facts.Caller.Source()), true
	case "target":
		return types.String(in.facts.Target), true
	case "skill":
		in.readSkill = true
		return in.skill, true
	case "operation":
		return types.String(operation(in.facts)), true
	case "session":
		return types.String(in.facts.Session.Text), true
	case "user":
		if in.user == nil {
			in.user = in.readUser()
		}
		return in.user, true
	case "chain.depth":
		return types.Int(in.facts.Chain.Depth), true
	case "chain.root":
		return types.String(in.facts.Chain.Root), true
	case "chain.authority":
		entries := in.facts.Chain.Authority
		return authority{types.NewStringList(types.DefaultTypeAdapter, entries), entries}, true
	case "data":
		if in.data == nil {
			in.data = in.readData()
		}
		return in.data, true
	case "metadata":
		if in.metadata == nil {
			ofCall, ofMessage := in.facts.Content.Metadata()
			in.metadata = &object{in: in, text: ofCall, more: ofMessage}
		}
		return in.metadata, true
	}
	return nil, false
}

func (in *input) readUser() ref.Val {
	user := in.facts.User
	if user.IsZero() {
		return &object{in: in, lacks: errNoUser}
	}
	name := new(rawjson.Object).Add("subject", rawjson.String(user.Subject)).Add("issuer", rawjson.String(user.Issuer))
	return &object{in: in, text: name.Value(), more: user.Claims, lacks: errNoClaim}
}

// authority is a list in which "in" also finds what a wildcard covers.
type authority struct {
	traits.Lister
	entries []string
}

func (in *input) readData() ref.Val {
	if !in.facts.Kind.AsksForWork() {
		return types.WrapErr(errNoMessage)
	}
	contents := in.facts.Content.Data()
	if len(contents) == 0 {
		return parts{Lister: list([]ref.Val{in.value(rawjson.EmptyObject)}), none: true}
	}
	values := make([]ref.Val, len(contents))
	for i, content := range contents {
		values[i] = in.value(content)
	}
	return parts{Lister: list(values)}
}

// parts is the list of data parts. The caller chooses how many there are, so
// sending none, or several, must not get a message past a rule.
type parts struct {
	traits.Lister
	// If the message has no data, one empty part stands in. Otherwise exists and
	// all would answer for the empty list, and never notice that the field they
	// read is missing.
	none bool
}

// actual returns v without a part that only stands in.
func actual(v ref.Val) ref.Val {
	if p, ok := v.(parts); ok && p.none {
		return list(nil)
	}
	return v
}

// Fold is how CEL loops. Without it, it would use Get.
func (p parts) Fold(f traits.Folder) { types.ToFoldableList(p.Lister).Fold(f) }

// Get refuses to look at one part while others go unseen.
func (p parts) Get(index ref.Val) ref.Val {
	if p.Size() != types.IntOne {
		return types.WrapErr(errIndex)
	}
	return p.Lister.Get(index)
}
