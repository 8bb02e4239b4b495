package registry

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestASubjectMatchesAsItsRegularExpressionDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet string) string {
		text := make([]byte, random.IntN(7))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	for range 5000 {
		pattern, subject := draw("aA/?**"), draw("aaA/?*")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(subject)
		if got := matchSubject(pattern, subject); got != want {
			t.Fatalf("%q matches %q: %v; want %v", pattern, subject, got, want)
		}
	}
}
