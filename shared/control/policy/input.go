package policy

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// An input gives conditions their variables, reading no more of the message
// than they ask for.
type input struct {
	hop            Hop
	data, metadata ref.Val
	// fault fails the current condition even where CEL would pass over an error.
	fault error
}

func (*input) Parent() interpreter.Activation { return nil }

func (in *input) ResolveName(name string) (any, bool) {
	switch name {
	case "workspace":
		return types.String(in.hop.Workspace), true
	case "key":
		return types.String(in.hop.Key), true
	case "source":
		return types.String(in.hop.Source), true
	case "target":
		return types.String(in.hop.Target), true
	case "skill":
		return types.String(in.hop.Skill), true
	case "operation":
		return types.String(in.hop.Operation), true
	case "session":
		return types.String(in.hop.Session), true
	case "data":
		if in.data == nil {
			in.data = in.readData()
		}
		return in.data, true
	case "metadata":
		if in.metadata == nil {
			params := in.hop.Params
			in.metadata = &object{in: in, text: params.Get("metadata"), more: params.Get("message", "metadata")}
		}
		return in.metadata, true
	}
	return nil, false
}

func (in *input) readData() ref.Val {
	if !a2a.Operation(in.hop.Operation).CarriesMessage() {
		return types.WrapErr(errNoMessage)
	}
	var contents []rawjson.Value
	if in.hop.Data != nil {
		contents = in.hop.Data()
	}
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
// neither none nor several may be a way round a rule.
type parts struct {
	traits.Lister
	// With none, one empty part stands in. Otherwise exists and all would answer
	// without ever missing the field that they ask about.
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
