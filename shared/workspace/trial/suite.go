package trial

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/workspace/config"
)

// A Suite is a file of hops and the outcomes expected for them.
type Suite struct {
	Workspace string `json:"workspace,omitzero"` // needed if the configuration declares several
	Tests     []Test `json:"tests"`

	lines config.Lines
}

// A Test is one expectation.
type Test struct {
	Name string `json:"name,omitzero"`
	Call
	Expect Outcome `json:"expect"`
	Rule   string  `json:"rule,omitzero"` // the one that must decide
}

// A Result is what came of a test.
type Result struct {
	Name     string  `json:"name"`
	Line     int     `json:"line"`
	Passed   bool    `json:"passed"`
	Expected string  `json:"expected"`
	Verdict  Verdict `json:"verdict"`
}

// ParseSuite reads a suite's YAML, or JSON.
func ParseSuite(text string) (s Suite, err error) {
	if s.lines, err = config.Decode(text, &s); err == nil && len(s.Tests) == 0 {
		err = errors.New("line 1: the file has no tests; list them under `tests:`, each with source, target and expect")
	}
	return s, err
}

// Run tries every test. An error names the line of one that is not well formed.
func (s Suite) Run(b *Bench) ([]Result, error) {
	results := make([]Result, len(s.Tests))
	for i, test := range s.Tests {
		path := field.Index("tests", i)
		verdict, err := b.Try(test.Call)
		if test.Expect == "" {
			err = field.Errorf("expect", "give ALLOW, DENY, REQUIRE_APPROVAL or ERROR")
		}
		if err != nil {
			return nil, s.lines.Locate(field.Within(path, err))
		}
		rule, expected := strings.TrimSpace(test.Rule), string(test.Expect)
		if rule != "" {
			expected += " by " + rule
		}
		results[i] = Result{
			Name: cmp.Or(test.Name, fmt.Sprintf("%s to %s", cmp.Or(test.Source, test.Key), test.Target)), Line: s.lines[path],
			Passed: verdict.Outcome == test.Expect && verdict.Rule == cmp.Or(rule, verdict.Rule), Expected: expected, Verdict: verdict,
		}
	}
	return results, nil
}
