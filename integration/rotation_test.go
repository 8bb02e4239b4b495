package integration

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/integration/harness"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// A rotation reaches every workspace, so each of these cases has a deployment of its own.

// rotate runs a rotation, and then replaces the instances that could go on with the old key.
func (w *world) rotate(args ...string) string {
	w.Helper()
	output := must(w.tryCLI(append([]string{"rotate"}, args...)...))(w)
	if instances, ok := w.Deployment.(interface{ Recycle() }); ok {
		instances.Recycle()
	}
	return output
}

func (w *world) deploymentTrail() trail {
	own := *w
	own.workspace = audit.Deployment
	return own.trail()
}

func (w *world) chainKey() string {
	id, _, _ := strings.Cut(w.peer.last().Header.Get(forward.Header), ".")
	return id
}

func TestWhatWasIssuedBeforeARotationOfDataKeysStillWorks(t *testing.T) {
	t.Parallel()
	ops, mine := newInbox(t), newInbox(t)
	w := worldOn(t, startOwn(t)).apply(approvalSettings(ops, "") + `pii: {action: TOKENIZE}
agents: [{id: researcher, endpoint: $PEER/researcher, protocol: "0.3", auth: {scheme: HTTP, credential-env: CREDENTIAL}}]`)
	const email = "jo.doe@example.com"
	token := func() string {
		w.send(say("summarize", "Write to "+email)).ok()
		return regexp.MustCompile(`\[EMAIL\w+\]`).FindString(w.peer.last().body.String())
	}
	issued, once := token(), header("Idempotency-Key", "order-7")
	answered := w.send(hello, once).ok()
	w.cli("sessions", "kill", email)
	for range 4 {
		w.send(hello, inSession("loop")).ok()
	}
	held, link := w.send(refundLater).ok().get("result", "id").Text(), ops.link()
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	c := w.callback(w.peer.last())
	c.notify("First").ok()
	mine.next()

	contains(t, "the report", w.rotate("data-keys"), "credentials", "chain", "pii-token", "approval-link", "push-callback", "replay")

	c.notify("First").ok() // a repeat, which is dropped
	c.notify("Second").ok()
	contains(t, "the next notification", mine.next().body, "Second")
	w.peer.answers(completedTask("t2", "Done"))
	contains(t, "the value behind the token", w.cli("pii", "reveal", issued), email)
	equal(t, "the same value's token", token(), issued)
	equal(t, "the key of a new chain", w.chainKey(), "2")
	equal(t, "the credential", w.peer.last().Header.Get("Authorization"), "Bearer "+credential)
	equal(t, "a retry's answer", w.send(hello, once).ok().get("result"), answered.get("result"))
	w.send(hello, inSession(email)).refused(403, "A2A_SESSION_KILLED")
	w.send(hello, inSession("loop")).refused(409, "A2A_LOOP_DETECTED")
	equal(t, "the task of a held message's retry", w.send(refundLater).ok().get("result", "id").Text(), held)
	equal(t, "following the old link", w.decide(link, "approve", "").status, http.StatusOK)
	w.awaitTask(held, "completed")

	events := w.deploymentTrail().ofType(audit.DataKeyRotated)
	if len(events) < 6 || fmt.Sprint(events[0].Operator, events[0].KeyPurpose, events[0].NewKey) != "rootcredentials2" {
		t.Errorf("the events are %+v", events)
	}
}

func TestGuardrailsUsersAndGatewayTokensGoOnAcrossRotations(t *testing.T) {
	t.Parallel()
	w, g := worldOn(t, startOwn(t)), newGuard(t)
	w.apply(g.settings("credential-env: CREDENTIAL") + `issuers: [{id: corp, url: "https://login.example.com", audience: hopgate, users: true}]
agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", auth: {scheme: GATEWAY_JWT}}]`)
	token := func() string {
		w.send(hello).ok()
		return w.peer.last().Header.Get("Authorization")
	}
	verifies := func(token string) bool { // as an agent that has yet to fetch the keys
		_, err := must(forward.NewVerifier(w.URL(), w.workspace, "researcher"))(t).Verify(t.Context(), token)
		return err == nil
	}
	old, user := token(), w.cli("users", "hash", "jo", "--issuer", "corp")

	contains(t, "the report", w.rotate("data-keys"), "guardrail-credential")
	w.rotate("card-key", "--after", "0")
	equal(t, "the old token and a new one verify", fmt.Sprint(verifies(old), verifies(token())), "true true")
	w.rotate("card-key", "--after", "0", "--overlap", "0")
	equal(t, "they verify once old keys are retired", fmt.Sprint(verifies(old), verifies(token())), "false true")
	contains(t, "the guardrail's last call", g.calls()[len(g.calls())-1], "Bearer "+credential)
	equal(t, "the user's hash", w.cli("users", "hash", "jo", "--issuer", "corp"), user)
}

func TestAChainServesUntilItsKeyIsRetired(t *testing.T) {
	t.Parallel()
	w := worldOn(t, startOwn(t)).apply(team)
	w.send(hello).ok()
	onward := w.onward()
	w.rotate("data-keys", "chain", "--overlap", "1h")
	onward("writer", hello).ok()
	equal(t, "the key of the next chain", w.chainKey(), "2")

	w.rotate("data-keys", "chain", "--overlap", "0")
	onward("writer", hello).refused(403, "A2A_CHAIN_INVALID")
	w.send(hello).ok()
	w.onward()("writer", hello).ok()
}

func TestAKeyThatOthersVerifyIsPublishedBeforeItIsUsed(t *testing.T) {
	t.Parallel()
	w, mine := worldOn(t, startOwn(t)).apply(""), newInbox(t)
	w.peer.serves("/.well-known/agent-card.json",
		fmt.Sprintf(`{"name":"R","url":%q,"protocolVersion":"0.3","capabilities":{"pushNotifications":true}}`, w.peer.URL+"/a2a"))
	keys := func() (ids string) {
		card := w.do(http.MethodGet, "/a2a/researcher/.well-known/agent-card.json", "")
		for signature := range card.get("signatures").Elements() {
			ids = rawjson.MustParse(string(must(base64.RawURLEncoding.DecodeString(signature.Get("protected").Text()))(t))).
				Get("kid").Text()[:1] + " of"
		}
		for key := range w.do(http.MethodGet, signing.JWKSPath, "").get("keys").Elements() {
			ids += " " + key.Get("kid").Text()[:1]
		}
		return ids
	}
	equal(t, "the card's key", keys(), "1 of 1")
	w.rotate("data-keys")
	equal(t, "the card's key after a rotation of the others", keys(), "1 of 1")
	w.rotate("card-key")
	equal(t, "the card's key while a new one waits", keys(), "1 of 2 1")
	w.rotate("card-key", "--after", "0", "--overlap", "0")
	equal(t, "the card's key after an urgent rotation", keys(), "3 of 3")

	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	c, secrets := w.callback(w.peer.last()), []string{w.cli("push", "secret", "planner")}
	verified := func(text string) (got []bool) {
		secrets = append(secrets, w.cli("push", "secret", "planner"))
		c.notify(text).ok()
		delivered := mine.next()
		for _, secret := range secrets {
			verifier := must(standardwebhooks.NewWebhook(strings.TrimSpace(secret)))(t)
			got = append(got, verifier.Verify([]byte(delivered.body.String()), delivered.header) == nil)
		}
		return got
	}
	w.rotate("data-keys", "push-signing")
	equal(t, "the secrets that verify", fmt.Sprint(verified("First")), "[true true]")
	w.rotate("data-keys", "push-signing", "--after", "0", "--overlap", "0")
	equal(t, "the secrets that verify once two are retired", fmt.Sprint(verified("Second")), "[false false true]")
}

func TestOneKeyFileVerifiesAChainAcrossARotationOfTheAuditKey(t *testing.T) {
	t.Parallel()
	w := worldOn(t, startOwn(t)).apply("")
	first := w.send(hello).ok()
	before, oldKeys := w.export(), must(w.tryCLI("audit", "pubkey"))(t)
	rotated := make(chan string, 1)
	go func() {
		output, err := w.tryCLI("rotate", "audit-key", "--after", "0", "--json")
		rotated <- fmt.Sprint(output, err)
	}()
	w.eventually("the key is rotated", func() bool {
		if schedule, ok := w.Deployment.(interface{ RunSchedule() error }); ok {
			equal(t, "the sealer's upkeep", schedule.RunSchedule(), nil)
		}
		return len(rotated) > 0
	})
	made := must(admin.ShowRotation.Call(t.Context(), w.admin(), struct{}{}))(t).AuditKey.Made
	if len(made) != 1 {
		t.Fatalf("the keys made are %+v, and the command said %s", made, <-rotated)
	}
	contains(t, "the command's output", <-rotated, made[0].ID)
	contains(t, "the status", w.rotate("status"), made[0].ID, made[0].Name)

	w.send(hello).ok()
	after := w.export()
	contains(t, "the newest checkpoint", w.cli("audit", "checkpoint"), made[0].ID)
	must(w.verify(before))(t)
	must(w.verify(w.cli("audit", "receipt", first.hopID())))(t)
	_, err := w.tryCLI("audit", "verify", w.save(after), "--key", w.save(oldKeys))
	contains(t, "verifying with the old keys alone", err, made[0].ID, "not in the key file")

	events := w.deploymentTrail()
	requested, done := events.ofType(audit.AuditKeyRequested), events.ofType(audit.AuditKeyRotated)
	if len(requested) != 1 || len(done) != 1 || done[0].Operator != "root" || done[0].NewKey != made[0].ID {
		t.Errorf("the events are %+v", events)
	}
}

func TestARotatedDataDirectoryRestartsAndRestores(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := worldOn(t, startProcess(t, dir)).apply("")
	w.send(hello).ok()
	key := rawjson.MustParse(w.rotate("audit-key", "--after", "0", "--json"))
	w.rotate("data-keys", "chain", "--overlap", "0")
	equal(t, "the exit", w.Close(), nil)
	must(w.tryCLI("restore", "--data", filepath.Join(dir, "data"), "--reason", "a drill"))(t)

	w.Deployment = startProcess(t, dir)
	w.send(hello).ok()
	equal(t, "the chain's key", w.chainKey(), "2")
	w.export()
	contains(t, "the newest checkpoint", w.cli("audit", "checkpoint"), key.Get("key-id").Text(), `"epoch":2`)
	equal(t, "the exit", w.Close(), nil)

	equal(t, "losing the key", os.Remove(filepath.Join(dir, "data", key.Get("name").Text())), nil)
	process, err := harness.StartEmbedded(binary, dir)
	if err == nil {
		process.Kill()
	}
	contains(t, "starting without the key", err, key.Get("name").Text(), "restore that file")
}

func TestARotationThatWouldDoHarmIsRefused(t *testing.T) {
	w := newWorld(t, "")
	for args, why := range map[string]string{
		"data-keys pii-identifier":           "must go on matching",
		"data-keys chian":                    "not a purpose",
		"data-keys credentials --overlap 1h": "would be lost",
		"data-keys --overlap 1h":             "name the purposes",
		"data-keys chain --after 91d":        "after-seconds",
		"card-key --overlap 91d":             "overlap-seconds",
		"audit-key --after 91d":              "after-seconds",
		"audit-key --after soon":             "write a duration",
	} {
		_, err := w.tryCLI(strings.Fields("rotate " + args)...)
		contains(t, args, err, why)
	}
	_, local := w.operator(operator.Admin, w.workspace)
	_, err := admin.RotateDataKeys.Call(t.Context(), local, admin.DataKeyRotation{})
	contains(t, "a rotation by one workspace's admin", err, "in every workspace")
}
