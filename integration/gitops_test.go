package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

const withSecrets = `
agents:
  - {id: researcher, endpoint: '$PEER/a2a', protocol: '0.3', auth: {scheme: HTTP, credential-env: CREDENTIAL}}
approval:
  approvers: [{id: ana, webhook-env: HOOK}, {id: bo, webhook: '$PEER/inline-hook-secret'}]
policies:
  - {id: no-deletes, skill: "delete_*", action: DENY}
`

func worldWithSecrets(t *testing.T) *world {
	t.Parallel()
	w := worldOn(t, deployment)
	w.env["HOOK"] = w.peer.URL + "/env-hook-secret"
	return w.apply(withSecrets)
}

func (w *world) wantNoSecretIn(text string) {
	w.Helper()
	equal(w, "a secret is in "+text, strings.Contains(text, "hook-secret") || strings.Contains(text, credential), false)
}

func TestAPlanShowsValuesAndChangesNothing(t *testing.T) {
	w := worldWithSecrets(t)
	contains(t, "an unchanged file", must(w.tryCLI("plan", w.save(w.file(withSecrets)), "--exit-code"))(t), "no change")

	w.env["CREDENTIAL"], w.env["HOOK"] = credential+"-2", w.env["HOOK"]+"-2"
	draft := w.file(strings.NewReplacer("DENY", "WARN", "hook-secret", "hook-secret-2",
		"protocol:", "timeout-seconds: 9, protocol:").Replace(withSecrets) +
		"require-skill: true\nkeys: [{id: planner, agent: planner, sha256: $HASH_planner}]")
	plan, err := w.tryCLI("plan", w.save(draft), "--prune", "--exit-code")
	contains(t, "the exit", err, "exit status 2")
	contains(t, "the plan", plan, "would become version 2", `~ policies[no-deletes].action: "DENY" -> "WARN"`, "+ require-skill: true", "- key other",
		"~ agent researcher", "+ timeout-seconds: 9", `~ credential: "(secret)" -> "(new secret)"`, "~ $HOOK", "~ approval.approvers[bo].webhook")
	equal(t, "it still warns", strings.Contains(plan, "warning"), false)
	w.wantNoSecretIn(plan + must(w.tryCLI("plan", w.save(draft), "--json"))(t))
	must(admin.Plan.Call(t.Context(), w.byContract(), admin.Application{File: draft, Env: w.env}))(t)

	w.send(say("delete_all", "Hi"), w.as("other")).refused(403, "A2A_POLICY_DENIED")
	equal(t, "the versions applied", len(w.trail().ofType(audit.ConfigApplied)), 1)
}

func TestAnExportAppliesAsNoChangeAndHasNoSecret(t *testing.T) {
	w := worldWithSecrets(t)
	w.cli("keys", "create", "typed-in", "--scope", "a2a:read", "--expires", "48h")
	clear(w.env)
	for _, export := range []string{w.cli("export"), w.cli("export", "--json")} {
		w.wantNoSecretIn(export)
		contains(t, "validating it", must(w.tryCLI("validate", w.save(export)))(t), "OK", "HOOK, CREDENTIAL")
		contains(t, "applying it", must(w.tryCLI("apply", w.save(export), "--prune"))(t), "no change (version 2)")
	}
	w.wantNoSecretIn(fmt.Sprint(must(admin.ShowSettings.Call(t.Context(), w.byContract(), admin.InWorkspace{Workspace: w.workspace}))(t)))

	_, err := w.tryCLI("apply", w.save(strings.Replace(w.cli("export"), w.workspace, w.workspace+"-copy", 1)))
	contains(t, "applying it where the webhook is not stored", err, "line ", "an export hid this URL")
	w.wantNowhere("hook-secret")
}

func TestAnExportDoesNotBringARevokedKeyBackElsewhere(t *testing.T) {
	needsProcess(t)
	w := newWorld(t, "")
	w.cli("keys", "revoke", "planner")
	export := w.save(w.cli("export"))
	contains(t, "applying it here", must(w.tryCLI("apply", export, "--prune"))(t), "no change")

	elsewhere := worldOn(t, startProcess(t, t.TempDir()))
	elsewhere.workspace, elsewhere.secrets = w.workspace, w.secrets
	must(elsewhere.tryCLI("apply", export))(t)
	equal(t, "the status of a call with the key", elsewhere.send(hello).status, http.StatusUnauthorized)
}

func TestAWebhookVariableIsCheckedAndNeverQuoted(t *testing.T) {
	w := newWorld(t, "")
	file := w.save(w.file(withSecrets))
	_, err := w.tryCLI("apply", file)
	contains(t, "without the variable", err, "line 6", "HOOK is empty or not set")
	w.env["HOOK"] = "ftp://example.com/env-hook-secret"
	_, err = w.tryCLI("apply", file)
	contains(t, "with a bad URL", err, "line 6", "https://")
	w.wantNoSecretIn(fmt.Sprint(err))
}

func TestValidateNeedsNoGateway(t *testing.T) {
	w := worldOn(t, deployment)
	w.env["HOPGATE_TOKEN"] = ""
	file := w.save(w.file(""))
	contains(t, "a good file", must(w.tryCLI("validate", file))(t), "OK")
	_, err := w.tryCLI("validate", file, "--strict")
	contains(t, "a loopback agent in production", err, "line 5", "A2A_ENDPOINT_NOT_HTTPS")
	_, err = w.tryCLI("validate", w.save(w.file("policies: [{id: a, skill: \"caf\xe9\", action: DENY}]")))
	contains(t, "a file in Latin-1", err, "line 3", "UTF-8")
	must(w.tryCLI("validate", w.save(strings.Replace(w.file(""), w.peer.URL, "https://10.1.2.3", 1))))(t)
}

const refunds = `
policies:
  - {id: no-deletes, skill: "delete_*", action: DENY}
  - {id: big-refund, skill: refund, when: "data.exists(d, d.amount > 500)", action: DENY}
`

func TestPolicyTestsRunOffline(t *testing.T) {
	w := worldOn(t, deployment)
	w.env["HOPGATE_TOKEN"] = ""
	config, tests := w.save(w.file(refunds)), `tests:
  - {key: planner, target: researcher, skill: refund, data: {amount: 501}, expect: DENY, rule: big-refund}
  - {name: small refunds, source: planner, target: researcher, skill: refund, data: {amount: 500}, expect: ALLOW}
`
	contains(t, "passing tests", must(w.tryCLI("policy", "test", w.save(tests), "--config", config))(t), "ok    small refunds")
	output, err := w.tryCLI("policy", "test", w.save(strings.Replace(tests, "500", "500.01", 1)), "--config", config)
	contains(t, "a failing test", fmt.Sprint(output, err), "FAIL  small refunds (line 3): expected ALLOW, got DENY", "exit status 1", "1 of 2")
}

func TestTheTesterAgreesWithTheGateway(t *testing.T) {
	w := newWorld(t, refunds)
	client := w.byContract()
	for _, hop := range []trial.Call{
		{Skill: "DELETE_all", Data: rawjson.EmptyObject}, {Skill: "refund", Data: rawjson.MustParse(`{"amount":501}`)},
		{Skill: "refund", Data: rawjson.MustParse(`{"amount":5}`)}, {Skill: "refund", Data: rawjson.MustParse(`{"amount":"5"}`)},
	} {
		hop.Key, hop.Target = "planner", "researcher"
		verdict := must(admin.TryPolicy.Call(t.Context(), client, admin.Trial{Workspace: w.workspace, Call: hop}))(t)
		code := w.send(sendParts(hop.Skill, `{"kind":"data","data":`+hop.Data.String()+`}`)).code()
		equal(t, hop.Data.String(), verdict.Outcome, map[string]trial.Outcome{
			"": trial.Allow, "A2A_POLICY_DENIED": trial.Deny, "A2A_POLICY_ERROR": trial.Error,
		}[code])
	}
	contains(t, "the explanation", w.cli("policy", "try", "researcher", "--source", "planner", "--skill", "refund", "--data", `{"amount":501}`),
		"DENY: big-refund", `the skill "refund" does not match "delete_*"`)
}

func TestAReplayShowsWhatADraftWouldChange(t *testing.T) {
	w := newWorld(t, "")
	for _, skill := range []string{"delete_all", "delete_all", "refund", "summarize"} {
		w.send(say(skill, "Hi")).ok()
	}
	contains(t, "the replay", strings.Join(strings.Fields(w.cli("policy", "test", "--replay", "--config", w.save(w.file(refunds)))), " "),
		"2 ALLOW DENY no-deletes planner researcher delete_all", "1 ALLOW unknown big-refund",
		"Of 4 hops, 2 would change, 1 would not, 1 cannot be told", "never recorded: big-refund")
}
