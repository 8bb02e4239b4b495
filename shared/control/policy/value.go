package policy

import (
	"math"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"golang.org/x/text/unicode/norm"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// value presents JSON to CEL. Objects stay as text until they are looked into.
func (in *input) value(v rawjson.Value) ref.Val {
	switch {
	case v.IsObject():
		return &object{in: in, text: v}
	case v.IsArray():
		var elements []ref.Val
		for element := range v.Elements() {
			elements = append(elements, in.value(element))
		}
		return list(elements)
	case v.IsString():
		return types.String(norm.NFC.String(v.Text())) // as conditions are, so that no accent slips past one
	case v.IsNumber():
		return number(v.String())
	case v.IsSet():
		return types.Bool(v == rawjson.True)
	}
	return types.NullValue
}

func list(elements []ref.Val) traits.Lister {
	return types.NewRefValList(types.DefaultTypeAdapter, elements)
}

// number reads a JSON number such that it compares with every CEL integer as
// its digits do. One that would round onto an integer is an error.
func number(text string) ref.Val {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return types.Int(n)
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return types.Uint(n)
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	switch magnitude := math.Abs(f); {
	case err != nil:
		return types.WrapErr(errPrecision)
	case f != math.Trunc(f), magnitude > 1<<64:
	case magnitude >= 1<<53, digits(text) != digits(strconv.FormatFloat(f, 'f', 0, 64)):
		return types.WrapErr(errPrecision)
	}
	return types.Double(f)
}

// digits returns the significant digits of a number.
func digits(text string) string {
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		text = text[:e]
	}
	return strings.Trim(strings.Replace(text, ".", "", 1), "-0")
}
