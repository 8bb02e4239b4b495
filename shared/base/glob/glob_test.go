package glob_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/glob"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, s string
		want       bool
	}{
		{"", "anything", true},
		{"*", "", true},
		{"?", "", false},
		{"delete_*", "", false},
		{"delete_*", "delete_", true},
		{"delete_*", "DELETE_all", true},
		{"delete_*", "undelete_all", false},
		{"tasks*", "tasks/pushNotificationConfig/set", true},
		{"*_all", "a_all_b_all", true},
		{"*_all", "a_all_b", false},
		{"caf?", "CAFÉ", true},
		{"task", "taſK", true},
		{"a*", "a\nb", true},
		{"[a].", "[a].", true},
		{"[a].", "ab", false},
		{"*b", "*ab", true},
	} {
		if got := glob.Match(c.pattern, c.s); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.s, got)
		}
	}
}

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		alphabet := []rune("aAbéÉ/**?")
		runes := make([]rune, length)
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	translate := strings.NewReplacer("*", ".*", "?", ".").Replace
	for range 2000 {
		pattern := word(1 + random.IntN(6))
		reference := regexp.MustCompile("(?i)^" + translate(pattern) + "$")
		for range 20 {
			if s := word(random.IntN(8)); glob.Match(pattern, s) != reference.MatchString(s) {
				t.Fatalf("Match(%q, %q) = %v", pattern, s, !reference.MatchString(s))
			}
		}
	}
}

func TestMatchDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { glob.Match("*É?_*x", "CAFÉS_are_open") }); n != 0 {
		t.Errorf("got %v allocations", n)
	}
}

func BenchmarkWorstCase(b *testing.B) {
	pattern, s := "*"+strings.Repeat("a", 127)+"b", strings.Repeat("a", 256)
	for b.Loop() {
		glob.Match(pattern, s)
	}
}
