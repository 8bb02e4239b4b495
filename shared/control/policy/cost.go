package policy

import (
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// How many bytes take about as long to handle as one step of a condition.
const (
	stringBytesPerUnit = 128
	objectBytesPerUnit = 8
)

// sizeCosts charges a call for the size of its arguments. CEL prices calls by
// their static types, which JSON lacks, and would charge one unit for
// searching a list of any length.
type sizeCosts struct{}

func (sizeCosts) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	if function == overloads.Matches {
		return nil // CEL's own price counts the pattern too
	}
	var cost uint64
	for _, arg := range args {
		_, isString := arg.(types.String)
		_, isObject := arg.(*object)
		if isString || function == operators.Equals || function == operators.NotEquals || function == operators.In && !isObject {
			cost += weight(arg)
		}
	}
	if cost == 0 {
		return nil
	}
	return new(cost)
}

func weight(v ref.Val) uint64 {
	total := uint64(1)
	switch v := v.(type) {
	case types.String:
		total += uint64(len(v) / stringBytesPerUnit)
	case *object:
		total += uint64((v.text.Len() + v.more.Len()) / objectBytesPerUnit)
	case traits.Lister:
		for elements := v.Iterator(); elements.HasNext() == types.True; {
			total += weight(elements.Next())
		}
	}
	return total
}
