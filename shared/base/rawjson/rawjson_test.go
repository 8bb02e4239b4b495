package rawjson_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestParseNamesTheCauseAndQuotesNothing(t *testing.T) {
	for input, want := range map[string]string{
		``:                                  "empty",
		`{"a":`:                             "ends too early",
		`{"a":"x\`:                          "ends too early",
		`{"a":secret}`:                      "malformed at byte 5",
		`{} secret`:                         "more text follows",
		"{\"a\":\"secret\xe9\"}":            "not UTF-8",
		`{"a":"\ud80"}`:                     "malformed",
		`{"secret":1,"secre\u0074":2}`:      "duplicate key starts at byte 12",
		`[{"x":{"secret":1,"secret":2}}]`:   "duplicate key",
		strings.Repeat("[", 65):             "more than 64 levels",
		strings.Repeat(`{"secret":`, 1<<20): "more than 64 levels",
	} {
		_, err := rawjson.Parse([]byte(input))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("Parse(%.40q): %v; want %q", input, err, want)
		}
	}
}

func TestParseAcceptsFilesAsTheyAreSaved(t *testing.T) {
	deepest := strings.Repeat("[", 64) + `"[[[["` + strings.Repeat("]", 64)
	for input, want := range map[string]string{"\ufeff\r\n{\"a\": 1}\r\n\r\n": `{"a": 1}`, deepest: deepest} {
		if got, err := rawjson.Parse([]byte(input)); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %q, %v", input, got, err)
		}
	}
}

func TestEverySpellingIsTheField(t *testing.T) {
	for _, name := range []string{"taskId", "TASKID", "task_id", `tas\u212aId`, `ta\u017fkId`} {
		v := rawjson.MustParse(`{"other":1,"` + name + `":"t"}`)
		if got := v.Get("taskId").Text(); got != "t" {
			t.Errorf("%s: Get = %q", name, got)
		}
		if got := rawjson.FoldName(rawjson.MustParse(`"` + name + `"`).Text()); got != "taskid" {
			t.Errorf("%s: FoldName = %q", name, got)
		}
		if got := (rawjson.MustParse(v.String()[:v.Len()-1] + `,"Task_Id":"u"}`)).Ambiguous("other", "taskId"); got != "taskId" {
			t.Errorf("%s: Ambiguous = %q", name, got)
		}
	}
	if rawjson.SameName("taskId", "taskIds") || rawjson.SameName("task-id", "taskId") {
		t.Error("different names were taken for one")
	}
}

func TestWithKeepsEverythingElse(t *testing.T) {
	var v = rawjson.MustParse(`{"n":12345678901234567890.10,"m":{"task_id":"a","z":"\u00e9"}}`)
	for want, got := range map[rawjson.Value]rawjson.Value{
		rawjson.MustParse(`{"n":12345678901234567890.10,"m":{"taskId":"b","z":"\u00e9"}}`): v.With(rawjson.String("b"), "m", "taskId"),
		rawjson.MustParse(`{"n":12345678901234567890.10,"m":{"z":"\u00e9"}}`):              v.With(rawjson.Value{}, "m", "taskId"),
		rawjson.MustParse(v.String()[:v.Len()-1] + `,"x":{"y":1}}`):                        v.With(rawjson.Int(1), "x", "y"),
		v: v.With(rawjson.Value{}, "x", "y"),
	} {
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// rebuild takes v apart and puts it together again.
func rebuild(v rawjson.Value) rawjson.Value {
	switch {
	case v.IsString():
		return rawjson.String(v.Text())
	case v.IsArray():
		var elements []rawjson.Value
		for element := range v.Elements() {
			elements = append(elements, rebuild(element))
		}
		return rawjson.Array(elements...)
	case v.IsObject():
		var out rawjson.Object
		for name, member := range v.Members() {
			out.Add(name, rebuild(member))
		}
		return out.Value()
	}
	return v
}

func decode(t *testing.T, text string) (v any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func agreesWithTheStandardLibrary(t *testing.T, v rawjson.Value) {
	t.Helper()
	if got := rebuild(v); !reflect.DeepEqual(decode(t, got.String()), decode(t, v.String())) {
		t.Fatalf("%s was read as %s", v, got)
	}
}

func randomValue(r *rand.Rand, depth int) any {
	text := func() string {
		pieces := []string{`\`, `"`, "{", "]", ",", ":", "é", "\n", "a", "<", "😀", " "}
		var b strings.Builder
		for range r.IntN(6) {
			b.WriteString(pieces[r.IntN(len(pieces))])
		}
		return b.String()
	}
	switch kind := r.IntN(6); {
	case kind == 0 && depth > 0:
		list := make([]any, r.IntN(4))
		for i := range list {
			list[i] = randomValue(r, depth-1)
		}
		return list
	case kind <= 2 && depth > 0:
		object := map[string]any{}
		for range r.IntN(4) {
			object[text()] = randomValue(r, depth-1)
		}
		return object
	case kind == 3:
		return []any{nil, true, r.NormFloat64() * 1e25, r.Int64()}[r.IntN(4)]
	}
	return text()
}

func TestRandomDocumentsReadAsTheStandardLibraryReadsThem(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for i := range 2000 {
		data, _ := json.Marshal(randomValue(r, 5))
		if i%2 == 0 {
			data, _ = json.MarshalIndent(randomValue(r, 5), "\r", "\t ")
		}
		v, err := rawjson.Parse(data)
		if err != nil {
			t.Fatalf("%s: %v", data, err)
		}
		agreesWithTheStandardLibrary(t, v)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a":[1,"\\",{"b":null}],"c":"\""}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if v, err := rawjson.Parse(data); err == nil {
			agreesWithTheStandardLibrary(t, v)
		}
	})
}
