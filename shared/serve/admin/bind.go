package admin

import (
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/schema"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/serve/api"
)

var placeholder = regexp.MustCompile(`\{(\w+)\}`)

// bind gathers an input from the body, the query and the path.
func (route Route) bind(w http.ResponseWriter, r *http.Request, in any) error {
	fields := rawjson.EmptyObject
	body, err := api.ReadBody(w, r)
	if err == nil && len(body) > 0 {
		fields, err = jsonrpc.Parse(body)
	}
	if err != nil {
		return err
	} else if !fields.IsObject() {
		return refusal.InvalidRequest.New("the body must be a JSON object")
	}
	if fields, err = route.addQuery(fields, r.URL.RawQuery); err != nil {
		return err
	}
	for _, name := range placeholder.FindAllStringSubmatch(route.Path, -1) {
		fields = fields.With(rawjson.String(r.PathValue(name[1])), name[1])
	}
	return explain(json.Unmarshal([]byte(fields.String()), in, json.RejectUnknownMembers(true)))
}

// addQuery refuses what it cannot read whole, since a list would otherwise
// answer without the filter that was lost.
func (route Route) addQuery(fields rawjson.Value, encoded string) (rawjson.Value, error) {
	query, err := url.ParseQuery(encoded)
	if err != nil {
		return rawjson.Value{}, refusal.InvalidParams.New(`the query is malformed; percent-encode its values, "%%" and ";" included`)
	}
	members := schema.Fields(route.In)
	for name, values := range query {
		i, text := slices.IndexFunc(members, func(f schema.Field) bool { return f.Name == name }), values[0]
		switch {
		case i < 0:
			return rawjson.Value{}, unknownParameter(name)
		case len(values) > 1:
			return rawjson.Value{}, refusal.InvalidParams.New("%s: give it once", name)
		case len(text) > store.MaxSortBytes || !utf8.ValidString(text):
			return rawjson.Value{}, refusal.InvalidParams.New("%s: give at most %d bytes of UTF-8", name, store.MaxSortBytes)
		case text != "":
			fields = fields.With(queryValue(members[i].Type.Kind(), text), name)
		}
	}
	return fields, nil
}

// queryValue returns a query parameter as the JSON that its member takes.
func queryValue(kind reflect.Kind, text string) rawjson.Value {
	if value, err := rawjson.Parse([]byte(text)); err == nil && value != rawjson.Null && kind != reflect.String {
		return value
	}
	return rawjson.String(text)
}

func unknownParameter(name string) error {
	return refusal.InvalidParams.New("the operation has no parameter %.100q", name)
}

// explain names the parameter that a decoder's error is about, without Go's types.
func explain(err error) error {
	problem, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	name := strings.Join(slices.Collect(problem.JSONPointer.Tokens()), ".")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return unknownParameter(name)
	case problem.GoType == reflect.TypeFor[time.Time]():
		return refusal.InvalidParams.New("%s: give an RFC 3339 time, such as 2030-12-31T18:00:00Z", name)
	case problem.Err != nil && problem.JSONKind == '"':
		return refusal.InvalidParams.New("%s: %v", name, problem.Err)
	}
	return refusal.InvalidParams.New("%s: give a JSON %s", name, schema.Generator{}.For(problem.GoType).Type)
}
