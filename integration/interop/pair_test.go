//go:build interop

package interop

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A pair is one client calling one agent, with a key that has made no other call to it.
type pair struct {
	*testing.T
	client   client
	agent    agent
	key      string
	redacted bool
}

// forEachPair runs a test for every client and agent, under each PII action.
func forEachPair(t *testing.T, test func(pair)) {
	agents := startAgents(t)
	for _, action := range []string{"LOG", "REDACT"} {
		keys := newWorkspace(t, action, agents)
		for _, client := range clients {
			for _, agent := range agents {
				t.Run(action+"/"+client.name+"/"+agent.name, func(t *testing.T) {
					t.Parallel()
					test(pair{t, client, agent, keys[client.name], action == "REDACT"})
				})
			}
		}
	}
}

// newWorkspace returns each client's key. The gateway is told only where the
// agents are: their cards say what they speak.
func newWorkspace(t *testing.T, action string, agents []agent) map[string]string {
	var file strings.Builder
	fmt.Fprintf(&file, `
workspaces:
- id: interop-%s
  pii: {action: %s}
  policies: [{id: no-deletes, skill: "delete_*", action: DENY}]
  agents:
`, strings.ToLower(rand.Text()[:10]), action)
	for _, agent := range agents {
		fmt.Fprintf(&file, "  - {id: %s, endpoint: %q}\n", agent.name, agent.endpoint)
	}
	file.WriteString("  keys:\n")
	keys := map[string]string{}
	for _, client := range clients {
		keys[client.name] = registry.NewSecret()
		fmt.Fprintf(&file, "  - {id: %s, sha256: %q}\n", client.name, registry.HashOf(keys[client.name]))
	}
	apply(t, file.String())
	return keys
}

func apply(t *testing.T, file string) {
	t.Helper()
	if _, err := admin.Apply.Call(t.Context(), gateway, admin.Application{File: file}); err != nil {
		t.Fatal(err)
	}
}

func (p pair) try(op, params string) iter.Seq2[answer, error] {
	return func(yield func(answer, error) bool) {
		ctx, cancel := context.WithTimeout(p.Context(), 20*time.Second)
		defer cancel()
		c := call{p.client.version, p.client.binding, gateway.URL + "/a2a/" + p.agent.name, p.key, op, jsontext.Value(params)}
		for value, err := range p.client.call(ctx, c) {
			var a answer
			if err == nil {
				a, err = answerOf(value)
			}
			if !yield(a, err) {
				return
			}
		}
	}
}

// do makes a call that must succeed. It returns the last answer, and all that was said.
func (p pair) do(op, params string) (last answer, said string) {
	p.Helper()
	for a, err := range p.try(op, params) {
		if err != nil {
			p.Fatalf("%s: %v", op, err)
		}
		last, said = a, said+a.said()
	}
	return last, said
}

// refused makes a call that must fail with an error that matches the pattern.
func (p pair) refused(op, params, pattern string) {
	p.Helper()
	var failure error
	for _, err := range p.try(op, params) {
		failure = cmp.Or(failure, err)
	}
	if !regexp.MustCompile(pattern).MatchString(fmt.Sprint(failure)) {
		p.Errorf("%s: the error is %v; want %q", op, failure, pattern)
	}
}

// spelt chooses by the client's version.
func (p pair) spelt(v03, v10 string) string {
	if p.client.version == a2a.V03 {
		return v03
	}
	return v10
}

// A message is the parameters of a send or a stream.
type message struct {
	text     string
	more     string // further parts
	skill    string
	task     answer // to continue
	detached bool   // do not wait
}

func (p pair) params(m message) string {
	fields := p.spelt(`"kind":"message","role":"user"`, `"role":"ROLE_USER"`)
	if m.task.task() != "" {
		fields += fmt.Sprintf(`,"taskId":%q,"contextId":%q`, m.task.task(), m.task.ContextID)
	}
	configuration := p.spelt(fmt.Sprintf(`"blocking":%t`, !m.detached), fmt.Sprintf(`"returnImmediately":%t`, m.detached))
	return fmt.Sprintf(`{"message":{"messageId":%q,%s,"parts":[{%s"text":%q}%s]},"configuration":{%s},"metadata":{"skill":%q}}`,
		rand.Text(), fields, p.spelt(`"kind":"text",`, ""), m.text, m.more, configuration, m.skill)
}

func about(task answer) string { return fmt.Sprintf(`{"id":%q}`, task.task()) }

// screened returns text as it should reach the caller.
func (p pair) screened(text string) string {
	if p.redacted {
		return strings.ReplaceAll(text, "jo.doe@example.com", "[EMAIL_ADDRESS]")
	}
	return text
}

// signed returns the artifact that an agent makes of text, as it should reach the caller.
func (p pair) signed(text string) string { return p.screened(text + strings.Join(signature, "")) }

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v; want %v", what, got, want)
	}
}
