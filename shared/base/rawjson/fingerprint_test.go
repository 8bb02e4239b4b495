package rawjson_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestFingerprintsAreEqualJustWhenValuesAre(t *testing.T) {
	owners := map[uint64]string{}
	for _, spellings := range [][]string{
		{`{"a":1,"b":[true,"é"]}`, `{ "b" : [ true, "\u00e9" ], "\u0061" : 1.0 }`},
		{`{"a":[true,"é"],"b":1}`}, {`{"A":1,"b":[true,"é"]}`}, {`{"a":1,"b":["é",true]}`},
		{`100`, `1e2`, `100.00`, `0.1E+3`, `1000e-1`}, {`-100`, `-1e2`}, {`0.01`, `1e-2`}, {`1`}, {`"1"`}, {`0`, `-0`, `0.0e9`},
		{`9007199254740992`}, {`9007199254740993`},
		{`[]`}, {`{}`}, {`[[]]`}, {`[[],[]]`}, {`[[[]]]`}, {`""`}, {`null`}, {`true`}, {`false`}, {``},
	} {
		want := rawjson.MustParse(spellings[0]).Fingerprint()
		if other, taken := owners[want]; taken {
			t.Errorf("%s and %s have one fingerprint", other, spellings[0])
		}
		owners[want] = spellings[0]
		for _, spelling := range spellings {
			if rawjson.MustParse(spelling).Fingerprint() != want {
				t.Errorf("%s and %s have different fingerprints", spellings[0], spelling)
			}
		}
	}
}

// spell writes the value that shape chooses, in the way that style does.
func spell(shape, style *rand.Rand, depth int) string {
	switch kind := shape.IntN(4); {
	case kind == 0 || depth == 0:
		return fmt.Sprintf([]string{"%d0", "%de1", "%d0.0"}[style.IntN(3)], 1+shape.IntN(999))
	case kind == 1:
		return fmt.Sprintf([]string{`"%c"`, `"\u%04x"`}[style.IntN(2)], 'a'+shape.IntN(26))
	case kind == 2:
		return "[ " + spell(shape, style, depth-1) + strings.Repeat(" ", style.IntN(2)) + "," + spell(shape, style, depth-1) + "]"
	}
	members := make([]string, shape.IntN(4))
	for i := range members {
		members[i] = fmt.Sprintf(`"m%d":%s`, i, spell(shape, style, depth-1))
	}
	style.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return "{" + strings.Join(members, ",") + "}"
}

func TestAnyTwoSpellingsOfAValueHaveOneFingerprint(t *testing.T) {
	style := rand.New(rand.NewPCG(1, 2))
	for seed := range uint64(500) {
		a, b := spell(rand.New(rand.NewPCG(seed, 0)), style, 4), spell(rand.New(rand.NewPCG(seed, 0)), style, 4)
		if rawjson.MustParse(a).Fingerprint() != rawjson.MustParse(b).Fingerprint() {
			t.Fatalf("%s and %s have different fingerprints", a, b)
		}
	}
}
