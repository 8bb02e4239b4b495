package rawjson_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestARepeatedKeyIsDroppedOnlyIfItsValuesAgree(t *testing.T) {
	for input, want := range map[string]string{
		` {"kind":"text", "text":"h i", "kind":"text"} `:            `{"kind":"text","text":"h i"}`,
		`[{"a":[{"k":1,"k":1,"k":1.0}],"a":[{"\u006b":1}],"b":{}}]`: `[{"a":[{"k":1}],"b":{}}]`,
		`{"a":{"x":"é","y":[]},"a":{"y":[ ],"x":"\u00e9"}}`:         `{"a":{"x":"é","y":[]}}`,
		`{"a":null,"a":0}`:                            "",
		`{"a":1,"a":"1"}`:                             "",
		`{"a":1,"a":1,"a":2}`:                         "",
		`{"a":9007199254740992,"a":9007199254740993}`: "",
		`{"a":[1],"a":[1,1]}`:                         "",
		`{"a":[1,1],"a":[1]}`:                         "",
		`{"a":{"x":1},"a":{}}`:                        "",
		`{"a":{},"a":{"x":null}}`:                     "",
		`{"a":1,"a":1,"b":{"c":1,"c":2}}`:             "",
		`{"a":1,"a":1,`:                               "",
	} {
		if got, err := rawjson.Parse([]byte(input)); got.String() != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %s, %v; want %s", input, got, err, want)
		}
	}
}

// stutter writes v with some members, at any depth, said twice.
func stutter(r *rand.Rand, v rawjson.Value) string {
	var items []string
	for element := range v.Elements() {
		items = append(items, stutter(r, element))
	}
	for name, value := range v.Members() {
		for range 1 + r.IntN(2) {
			items = append(items, rawjson.String(name).String()+": "+stutter(r, value))
		}
	}
	if text := v.String(); v.IsArray() || v.IsObject() {
		return text[:1] + strings.Join(items, " ,") + text[len(text)-1:]
	}
	return v.String()
}

func TestRandomRepeatsChangeNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		data, _ := json.Marshal(randomValue(r, 3))
		want := rawjson.MustParse(string(data))
		got, err := rawjson.ParseString(stutter(r, want))
		if err != nil || !rawjson.Agree(got, want) || new(rawjson.Value).UnmarshalJSON([]byte(got.String())) != nil {
			t.Fatalf("%s became %s, %v", want, got, err)
		}
	}
}

func TestHalfASurrogatePairIsKeptAndCanBeStored(t *testing.T) {
	v := rawjson.MustParse(`{"b":"\udf89 \ud83c\udf89 \\ud83c \ud83c\n\uD83C","a":1}`)
	if got := v.Get("b").Text(); got != "\ufffd 🎉 \\ud83c \ufffd\n\ufffd" {
		t.Errorf("Text = %q", got)
	}
	if got := rawjson.Marshal([]rawjson.Value{v}); strings.Contains(got.String(), `\uD83C`) || !rawjson.Agree(got, rawjson.Array(v)) {
		t.Errorf("Marshal = %s", got)
	}
	if got, err := v.Sorted(); err != nil || string(got) != `{"a":1,"b":`+v.Get("b").String()+`}` {
		t.Errorf("Sorted = %s, %v", got, err)
	}
}

func TestAnAgentsJSONIsRepairedAsClientsWouldReadIt(t *testing.T) {
	for input, want := range map[string]string{
		`{"a":[NaN,-Infinity,Infinity],"NaN":"NaN \" NaN"}`: `{"a":[null,null,null],"NaN":"NaN \" NaN"}`,
		"[\"caf\xe9\"]": "[\"caf\ufffd\"]",
		`[NaNa]`:        "",
		`[NaN,"`:        "",
	} {
		if got, err := rawjson.AdoptLoose([]byte(input)); got.String() != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %s, %v; want %s", input, got, err, want)
		}
	}
}
