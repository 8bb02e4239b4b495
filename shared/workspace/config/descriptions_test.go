package config_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/workspace/config"
)

// figuresIn returns the numbers that a pattern captures in each setting's description.
func figuresIn(pattern string) map[string][]int {
	figures, stated := map[string][]int{}, regexp.MustCompile(pattern)
	for line := range strings.Lines(string(must(os.ReadFile("descriptions.txt")))) {
		if match := stated.FindStringSubmatch(line); match != nil {
			path, _, _ := strings.Cut(line, " ")
			for _, figure := range match[1:] {
				figures[path] = append(figures[path], must(strconv.Atoi(strings.ReplaceAll(figure, ",", ""))))
			}
		}
	}
	return figures
}

func TestDescriptionsGiveTheRealDefaults(t *testing.T) {
	seconds := func(d time.Duration) int { return int(d / time.Second) }
	want := map[string]int{
		"agents.timeout-seconds":           seconds(defaults.PeerTimeout),
		"approval.quorum":                  1,
		"approval.timeout-seconds":         seconds(defaults.ApprovalTimeout),
		"delegation.chain-seconds":         seconds(defaults.ChainLifetime),
		"delegation.max-depth":             defaults.DelegationDepth,
		"discovery.cache-seconds":          seconds(defaults.CardCache),
		"guardrails.max-text-bytes":        defaults.GuardrailTextBytes,
		"guardrails.timeout-seconds":       seconds(defaults.GuardrailTimeout),
		"guardrails.window-bytes":          defaults.GuardrailWindow,
		"limits.max-message-length":        defaults.MaxMessageLength,
		"limits.max-open-calls":            defaults.MaxOpenCalls,
		"limits.max-plain-calls":           defaults.MaxPlainCalls,
		"pii.hold-bytes":                   defaults.HoldBytes,
		"pii.hold-characters":              defaults.HoldCharacters,
		"pii.hold-events":                  defaults.HoldEvents,
		"pii.token-lifetime-seconds":       seconds(defaults.PIITokenLifetime),
		"push.max-body-bytes":              defaults.PushBodyBytes,
		"response-limits.max-body-bytes":   defaults.MaxBodyBytes,
		"response-limits.max-stream-bytes": defaults.MaxStreamBytes,
		"sessions.cycle-repetitions":       defaults.CycleRepetitions,
		"sessions.history":                 defaults.SessionHistory,
		"sessions.hops-per-minute":         defaults.HopsPerMinute,
		"sessions.kill-seconds":            seconds(defaults.SessionKill),
		"sessions.repetitions":             defaults.LoopRepetitions,
		"streaming.idle-timeout-seconds":   seconds(defaults.StreamIdleTimeout),
	}
	for path, said := range figuresIn(`The default is (\d[\d,]*)`) {
		if said[0] != want[path] {
			t.Errorf("%s is said to default to %d; want %d", path, said[0], want[path])
		}
		delete(want, path)
	}
	for path := range want {
		t.Errorf("the description of %s gives no default", path)
	}
}

func TestDescriptionsGiveTheRealRanges(t *testing.T) {
	ranges := figuresIn(`from (\d[\d,]*) to (\d[\d,]*)`)
	if len(ranges) == 0 {
		t.Fatal("no description gives a range")
	}
	for path, said := range ranges {
		lowest, highest := said[0], said[1]
		for _, value := range []int{lowest - 1, lowest, highest, highest + 1} {
			err := must(config.Parse(fileWith(path, value))).Validate(egress.Rules{})
			// Zero is a setting that is left out, or turned off.
			if allowed := value == 0 || lowest <= value && value <= highest; allowed != (err == nil) {
				t.Errorf("%s is said to be from %d to %d, and %d gives: %v", path, lowest, highest, value, err)
			}
		}
	}
}

// fileWith returns a file that has one setting, and whatever that cannot do without.
func fileWith(path string, value int) string {
	lists := map[string]string{"agents": "endpoint", "guardrails": "url"}
	setting := strconv.Itoa(value)
	for i, name := range slices.Backward(strings.Split(path, ".")) {
		switch address, isList := lists[name]; {
		case isList:
			setting = fmt.Sprintf("%s: [{id: a, %s: 'https://example.com', %s}]", name, address, setting)
		case i == strings.Count(path, "."):
			setting = name + ": " + setting
		default:
			setting = name + ": {" + setting + "}"
		}
	}
	return "workspaces: [{id: a, " + setting + "}]"
}
