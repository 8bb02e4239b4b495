package rawjson_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestUnmarshalChecksAndCopiesItsText(t *testing.T) {
	for _, text := range []string{``, `{"a":`, `1 2`, `{"a":1,"a":2}`, "\"\xe9\""} {
		if v := rawjson.True; v.UnmarshalJSON([]byte(text)) == nil || v != rawjson.True {
			t.Errorf("%q was taken as %s", text, v)
		}
	}
	var v rawjson.Value
	data := []byte(" [1] \n")
	err := v.UnmarshalJSON(data)
	if clear(data); err != nil || v.String() != "[1]" {
		t.Errorf("got %q, %v", v, err)
	}
}

func TestWhatWasBuiltAroundTheDeepestValueReadsBack(t *testing.T) {
	built := rawjson.Array(rawjson.MustParse(strings.Repeat("[", 64) + strings.Repeat("]", 64)))
	var decoded rawjson.Value
	if err := json.Unmarshal([]byte(built.String()), &decoded); err != nil || decoded != built {
		t.Errorf("Unmarshal: %s, %v", decoded, err)
	}
	for _, text := range []string{built.String(), `{"[hidden]":1,"[hidden]":2}`} {
		if got, err := rawjson.AdoptOwn([]byte(text)); err != nil || got.String() != text {
			t.Errorf("AdoptOwn(%s): %s, %v", text, got, err)
		}
	}
	if _, err := rawjson.AdoptOwn([]byte(`{"a":`)); err == nil {
		t.Error("AdoptOwn took broken JSON")
	}
}

func TestMustParsePanicsOnBadText(t *testing.T) {
	if !rawjson.MustParse("").IsZero() {
		t.Error("no text is not the absent value")
	}
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	rawjson.MustParse("{")
}

func TestMarshalOrdersKeysAndRepairsText(t *testing.T) {
	got := rawjson.Marshal(struct {
		Names  map[string]string `json:"names"`
		Absent rawjson.Value     `json:"absent,omitzero"`
	}{Names: map[string]string{"b": "\xe9", "a": ""}})
	if want := "{\"names\":{\"a\":\"\",\"b\":\"\ufffd\"}}"; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnObjectStaysValidAfterItsValueIsTaken(t *testing.T) {
	var o rawjson.Object
	first, again := o.Add("a", rawjson.Null).Value(), o.Value()
	if more := o.Add("b", rawjson.True).Value(); first.String() != `{"a":null}` || again != first || more.String() != `{"a":null,"b":true}` {
		t.Errorf("got %s, %s and %s", first, again, more)
	}
}

func TestCursorYieldsEachTokenOnce(t *testing.T) {
	c := rawjson.MustParse(`{ "a\"" : [1.5, "]"], "b":null}`).Cursor()
	c.Next()
	if name, end := c.Name(); name != `a"` || end != 7 || len(slices.Collect(c.Elements())) != 2 {
		t.Fatalf("the name is %q, and ends at %d", name, end)
	}
	var got []string
	for c.Peek() != 0 {
		got = append(got, c.Next().String())
	}
	if want := []string{"", "1.5", `"]"`, "", `"b"`, "null", ""}; !slices.Equal(got, want) || !c.Next().IsZero() {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSpliceEditsOnlyStringsAndWholeNumbers(t *testing.T) {
	const doc = `{"k":"a\"é\ud83d\ude00","n":-125,"t":true}`
	for _, c := range []struct{ cut, with, want string }{
		{`a\"`, `\n`, `{"k":"\né\ud83d\ude00","n":-125,"t":true}`},
		{`\ud83d\ude00`, `ü`, `{"k":"a\"éü","n":-125,"t":true}`},
		{`a`, `\ud83d`, `{"k":"\ud83d\"é\ud83d\ude00","n":-125,"t":true}`},
		{`-125`, `x`, `{"k":"a\"é\ud83d\ude00","n":"x","t":true}`},
		{cut: `125`}, {cut: `-12`}, {cut: `true`}, {cut: `k":"a`}, {cut: `a\`}, {cut: `"é`},
		{cut: "\xa9"}, {cut: "\xc3"}, {cut: `\ud83`}, {cut: `de00`},
		{cut: `a`, with: `"`}, {cut: `a`, with: `\`}, {cut: `a`, with: "\n"}, {cut: `a`, with: "\xe9"}, {cut: `a`, with: `\ud83`},
	} {
		s := rawjson.MustParse(doc).Splice(0)
		s.Cut(strings.Index(doc, c.cut), len(c.cut))
		_, _ = s.WriteString(c.with)
		if got, err := s.Value(); got.String() != c.want || errors.Is(err, rawjson.ErrBadSplice) != (c.want == "") {
			t.Errorf("%q for %q: got %s, %v; want %s", c.with, c.cut, got, err, c.want)
		}
	}
}

func TestRandomSplicesFailOrLeaveValidJSON(t *testing.T) {
	r, made := rand.New(rand.NewPCG(2, 2)), 0
	texts := []string{"", "x", `"`, `\`, `\\`, `\u00e`, "é", "\xc3", `\ud83d\ude00`}
	for range 20000 {
		data, _ := json.Marshal(randomValue(r, 2))
		s := rawjson.MustParse(string(data)).Splice(0)
		for range 1 + r.IntN(2) {
			s.Cut(r.IntN(len(data)), r.IntN(4))
			_, _ = s.WriteString(texts[r.IntN(len(texts))])
		}
		if got, err := s.Value(); err == nil {
			if _, err := rawjson.AdoptOwn([]byte(got.String())); err != nil {
				t.Fatalf("%s became %s: %v", data, got, err)
			}
			made++
		}
	}
	if made < 100 {
		t.Errorf("only %d splices were accepted", made)
	}
}
