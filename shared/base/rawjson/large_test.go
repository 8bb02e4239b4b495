package rawjson_test

import (
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestAListIsTheArrayOfItsElements(t *testing.T) {
	large := rawjson.String(strings.Repeat("a", 2*rawjson.Large))
	for _, elements := range [][]rawjson.Value{nil, {{}}, {rawjson.Null}, {{}, rawjson.True, {}, large, rawjson.False}, {large, large}} {
		var list rawjson.List
		for _, element := range elements {
			list.Add(element)
		}
		if got, want := list.Close(), rawjson.Array(elements...); got != want {
			t.Errorf("got %.40s; want %.40s", got, want)
		}
	}
}

func TestHalfASurrogatePairIsReplacedWhereItIsAppended(t *testing.T) {
	if got := string(rawjson.MustParse(`"a\ud83d"`).AppendWellFormed([]byte("before "))); got != `before "a\ufffd"` {
		t.Errorf("got %s", got)
	}
}
