package policy

import (
	"reflect"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"golang.org/x/text/unicode/norm"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// An object is a JSON object as a CEL map, whose keys match under any spelling
// that a peer could honour. It is indexed on first use and converts a member
// once, so a condition that loops never scans the same text again.
type object struct {
	in    *input
	text  rawjson.Value
	more  rawjson.Value // a second object, read as part of the first
	lacks error         // what a missing member means, if this is the user

	members []member
	index   map[string]int // by folded name; nil until first use
}

type member struct {
	name      string
	text      rawjson.Value
	value     ref.Val // nil until first use
	ambiguous bool
}

var _ traits.Mapper = (*object)(nil)

func (o *object) load() {
	if o.index != nil {
		return
	}
	o.index = map[string]int{}
	for name, text := range o.text.Members() {
		o.add(name, text, false)
	}
	for name, text := range o.more.Members() {
		o.add(name, text, true)
	}
}

func (o *object) add(name string, text rawjson.Value, mayRepeat bool) {
	name = norm.NFC.String(name)
	folded := rawjson.FoldName(name)
	i, seen := o.index[folded]
	switch {
	case !seen:
		o.index[folded] = len(o.members)
		o.members = append(o.members, member{name: name, text: text})
	case !mayRepeat || o.members[i].text != text:
		o.members[i].ambiguous = true
	}
}

func (o *object) Find(key ref.Val) (ref.Val, bool) {
	name, ok := key.(types.String)
	if !ok {
		return types.WrapErr(errType), false
	}
	o.load()
	i, ok := o.index[rawjson.FoldName(string(name))]
	if !ok {
		o.in.lacked = o.lacks
		return nil, false
	}
	m := &o.members[i]
	if m.ambiguous {
		o.in.fault = errSpelling
		return types.WrapErr(errSpelling), true
	}
	if m.value == nil {
		m.value = o.in.value(m.text)
	}
	return m.value, true
}

func (o *object) Get(key ref.Val) ref.Val {
	value, _ := o.Find(key)
	if value == nil {
		return types.NewErr("no such key")
	}
	return value
}

func (o *object) Contains(key ref.Val) ref.Val {
	value, found := o.Find(key)
	if !found && value != nil {
		return value
	}
	return types.Bool(found)
}

func (o *object) Size() ref.Val {
	o.load()
	return types.Int(len(o.members))
}

func (o *object) Iterator() traits.Iterator {
	o.load()
	return types.NewDynamicList(memberNames{}, o.members).Iterator()
}

// memberNames adapts a list of members to a list of their names.
type memberNames struct{}

func (memberNames) NativeToValue(m any) ref.Val { return types.String(m.(member).name) }

func (o *object) Equal(other ref.Val) ref.Val { return equal(o, other) }

func (o *object) ConvertToType(t ref.Type) ref.Val {
	switch t {
	case types.MapType:
		return o
	case types.TypeType:
		return types.MapType
	}
	return types.WrapErr(errType)
}

func (*object) ConvertToNative(reflect.Type) (any, error) { return nil, errType }
func (*object) Type() ref.Type                            { return types.MapType }
func (o *object) Value() any                              { return o }
