package policy

import (
	"math"
	"slices"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/hopgate/hopgate/shared/protocol/call"
)

// strictCalls replaces those of CEL's operators that quietly give false for a
// value of an unexpected type. That would let a message past a rule, so these
// fail instead.
func strictCalls(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	planned, ok := step.(interpreter.InterpretableCall)
	if !ok {
		return step, nil
	}
	var op functions.FunctionOp
	switch planned.Function() {
	case operators.Equals:
		op = binary(equal)
	case operators.NotEquals:
		op = binary(unequal)
	case operators.Less:
		op = ordering(-1, -1)
	case operators.LessEquals:
		op = ordering(-1, 0)
	case operators.GreaterEquals:
		op = ordering(0, 1)
	case operators.Greater:
		op = ordering(1, 1)
	case operators.In:
		op = binary(among)
	case overloads.Size:
		op = size
	default:
		return step, nil
	}
	return interpreter.NewCall(planned.ID(), planned.Function(), planned.OverloadID(), planned.Args(), op), nil
}

// binary fails on NaN, which double("NaN") or 0.0/0.0 gives, and which CEL finds
// neither above a limit nor below it.
func binary(op func(a, b ref.Val) ref.Val) functions.FunctionOp {
	return func(args ...ref.Val) ref.Val {
		if slices.ContainsFunc(args, isNaN) {
			return types.WrapErr(errValue)
		}
		return op(actual(args[0]), actual(args[1]))
	}
}

// ordering holds when the sign of a comparison is from lowest to highest.
func ordering(lowest, highest types.Int) functions.FunctionOp {
	return binary(func(a, b ref.Val) ref.Val {
		if a, ok := a.(traits.Comparer); ok {
			if sign, ok := a.Compare(b).(types.Int); ok {
				return types.Bool(lowest <= sign && sign <= highest)
			}
		}
		return types.WrapErr(errType)
	})
}

func size(args ...ref.Val) ref.Val {
	if sized, ok := actual(args[0]).(traits.Sizer); ok {
		return sized.Size()
	}
	return types.WrapErr(errType)
}

// equal fails on values of different types, as < and > do. CEL calls "500" and
// 500 simply unequal, but many peers convert the one to the other.
func equal(a, b ref.Val) ref.Val {
	switch {
	case types.IsError(a):
		return a
	case types.IsError(b):
		return b
	case a == types.NullValue, b == types.NullValue, isNumber(a) && isNumber(b):
		return types.Equal(a, b)
	case a.Type().TypeName() != b.Type().TypeName():
		return types.WrapErr(errType)
	}
	switch a := a.(type) {
	case traits.Lister:
		return equalLists(a, b.(traits.Lister))
	case traits.Mapper:
		return equalMaps(a, b.(traits.Mapper))
	}
	return a.Equal(b)
}

func unequal(a, b ref.Val) ref.Val {
	result := equal(a, b)
	if same, ok := result.(types.Bool); ok {
		return !same
	}
	return result
}

func among(value, container ref.Val) ref.Val {
	switch container := container.(type) {
	case *object:
		return container.Contains(value)
	case authority:
		if entry, ok := value.(types.String); ok {
			return types.Bool(call.Grants(container.entries, string(entry)))
		}
	case traits.Iterable: // a list, or the keys of a map that the condition spells out
		var result ref.Val = types.False
		for elements := container.Iterator(); result != types.True && elements.HasNext() == types.True; {
			if same := equal(value, elements.Next()); same != types.False {
				result = same
			}
		}
		return result
	}
	return types.WrapErr(errType)
}

func equalLists(a, b traits.Lister) ref.Val {
	if a.Size() != b.Size() {
		return types.False
	}
	for x, y := a.Iterator(), b.Iterator(); x.HasNext() == types.True; {
		if same := equal(x.Next(), y.Next()); same != types.True {
			return same
		}
	}
	return types.True
}

func equalMaps(a, b traits.Mapper) ref.Val {
	if a.Size() != b.Size() {
		return types.False
	}
	if _, ok := a.(*object); ok {
		a, b = b, a // look keys up in the message, under any spelling
	}
	for keys := a.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		value, ok := b.Find(key)
		if !ok {
			return types.False
		}
		if same := equal(a.Get(key), value); same != types.True {
			return same
		}
	}
	return types.True
}

func isNumber(v ref.Val) bool {
	switch v.(type) {
	case types.Int, types.Uint, types.Double:
		return true
	}
	return false
}

func isNaN(v ref.Val) bool {
	f, ok := v.(types.Double)
	return ok && math.IsNaN(float64(f))
}
