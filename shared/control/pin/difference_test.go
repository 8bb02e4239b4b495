package pin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/pin"
)

func TestDifferencesNameEachMemberThatChanged(t *testing.T) {
	long := strings.Repeat("n", 300)
	for _, c := range []struct{ before, after, want string }{
		{`{"a":1,"b":{"c":2,"d":3}}`, `{"b":{"d":3,"c":2},"a":1}`, `[]`},
		{`{"a":1,"b":{"c":2}}`, `{"b":{"c":3,"d":null}}`, `[{a 1 } {b.c 2 3} {b.d  null}]`},
		{`{"a":"x"}`, `{"a":"\u0078\ufe0f\u202e"}`, `[{a "x" "x<U+FE0F><U+202E>"}]`},
		{`{}`, `{"a.b\u200d":1}`, `[{"a.b<U+200D>"  1}]`},
		{`{"` + long + `":{}}`, `{"` + long + `":{"a":1,"b":1}}`, "[{" + long + " {} {\n  \"a\": 1,\n  \"b\": 1\n}}]"},
	} {
		change := pin.Change{Before: rawjson.MustParse(c.before), After: rawjson.MustParse(c.after)}
		if got := fmt.Sprint(change.Differences()); got != c.want {
			t.Errorf("from %s to %s: got %s; want %s", c.before, c.after, got, c.want)
		}
	}
}
