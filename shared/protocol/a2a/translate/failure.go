package translate

import (
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// The versions share their error codes.
var failure = &shape{"an error", []member{same("code"), same("message"), nested("data", errorData)}}

func rpcError(t *translator, v rawjson.Value) rawjson.Value {
	if v = failure.convert(t, v); t.to == a2a.V10 {
		return WithReason(v)
	}
	return v
}

func errorData(t *translator, v rawjson.Value) rawjson.Value {
	switch {
	case v.IsZero():
		return rawjson.Value{}
	case t.to == a2a.V10:
		return ErrorDetails(v)
	case v.IsObject():
		return v
	}
	return rawjson.EmptyObject.With(v, "details") // the Go 0.3 client can decode only an object
}

// ErrorDetails returns an error's data as 1.0 wants it: an array of objects
// that each have an @type.
func ErrorDetails(data rawjson.Value) rawjson.Value {
	if details := data.Get("details"); details.IsArray() && data.With(rawjson.Value{}, "details") == rawjson.EmptyObject {
		data = details
	}
	if !data.IsSet() {
		return rawjson.Array()
	}
	if !data.IsArray() {
		return rawjson.Array(typed(data))
	}
	var details []rawjson.Value
	for detail := range data.Elements() {
		details = append(details, typed(detail))
	}
	return rawjson.Array(details...)
}

func typed(detail rawjson.Value) rawjson.Value {
	switch {
	case detail.Get("@type").IsString():
		return detail
	case detail.IsObject():
		return detail.With(rawjson.String("type.googleapis.com/google.protobuf.Struct"), "@type")
	}
	return new(rawjson.Object).Add("@type", rawjson.String("type.googleapis.com/google.protobuf.Value")).Add("value", detail).Value()
}
