package integration

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func costing(result string, tokens int, dollars string) string {
	usage := rawjson.MustParse(fmt.Sprintf(`{"tokens":%d,"money_usd":%s}`, tokens, dollars))
	return rawjson.MustParse(result).With(usage, "metadata", "delegation", "usage").String()
}

// usage returns the rows of `hopgate usage --json`, from yesterday on so that a month's end does not matter.
func (w *world) usage(flags ...string) string {
	w.Helper()
	var rows []string
	for row := range rawjson.MustParse(w.cli(append([]string{"usage", "--json", "--since", "1d"}, flags...)...)).Get("rows").Elements() {
		var cells []string
		for _, value := range row.Members() {
			cells = append(cells, strings.Trim(value.String(), `"`))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return strings.Join(rows, ", ")
}

func TestAPerMinuteCapSaysWhichItIsAndWhenToComeBack(t *testing.T) {
	for holder, settings := range map[string]string{
		"workspace": "caps: {per-minute: 2}",
		"key":       "keys: [{id: planner, sha256: $HASH_planner, caps: {per-minute: 2}}]",
		"agent":     "agents: [{id: researcher, endpoint: $PEER, protocol: '0.3', caps: {per-minute: 2}}]",
	} {
		t.Run(holder, func(t *testing.T) {
			w := newWorld(t, settings)
			var r *response
			w.eventually("three calls fall in one minute", func() bool { r = w.send(hello); return r.status != http.StatusOK })
			r.refused(429, "A2A_CALL_CAP_EXCEEDED", holder+"'s per-minute cap of 2 calls")
			if wait, _ := strconv.Atoi(r.header.Get("Retry-After")); wait < 1 || wait > 60 {
				t.Errorf("Retry-After is %d", wait)
			}
			events := w.trail()
			equal(t, "the event's cap", events.of(r)[audit.HopDenied].Cap, holder+".per-minute")
			equal(t, "the calls at the peer", len(w.peer.calls()), len(events.ofType(audit.HopResult)))
			contains(t, "the hop", w.cli("hops", "show", r.hopID()), holder+".per-minute, stopped the hop")
		})
	}
}

func TestASpendCapStopsWorkButNotReads(t *testing.T) {
	w := newWorld(t, "keys: [{id: planner, sha256: $HASH_planner, caps: {monthly-usd: 0.50}}, {id: other, sha256: $HASH_other}]")
	w.peer.answers(costing(working, 10, "0.2"))
	w.send(hello).ok()
	w.peer.answers(costing(working, 30, "0.5"))
	w.post("/a2a/researcher/tasks:get", `{"id":"t"}`).ok()

	w.peer.answers(working)
	var r *response
	w.eventually("every instance has heard", func() bool { r = w.send(hello); return r.status != http.StatusOK })
	r.refused(429, "A2A_SPEND_CAP_EXCEEDED", "key's monthly-usd cap of $0.50")
	equal(t, "Retry-After is given", r.header.Get("Retry-After") != "", true)
	equal(t, "the event's cap", w.trail().of(r)[audit.HopDenied].Cap, "key.monthly-usd")
	w.post("/a2a/researcher/tasks:get", `{"id":"t"}`).ok()
	w.send(hello, w.as("other")).ok()
}

func TestUsageIsTotalledOnceByWhateverWayItArrives(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	w.peer.streams(costing(working, 100, "0.1"), costing(finished, 300, "0.25"))
	w.streamAt("/a2a/researcher/message:stream", withWebhook(helloStream, "pushNotificationConfig", mine)).rest()
	c := w.callback(w.peer.last())
	equal(t, "after a stream", w.usage(), "planner 1 300 0.25")

	final := costing(completedTask("t", "Done"), 1000, "1.5")
	w.peer.answers(final)
	got := race(6, func(i int) *response {
		if i%2 == 0 {
			return w.post("/a2a/researcher/tasks:get", `{"id":"t"}`)
		}
		return w.post(c.path, final, header("Authorization", ""), header("X-A2A-Notification-Token", c.token))
	})
	equal(t, "the answers", got, "map[200:6]")
	equal(t, "after reads and notifications", w.usage(), "planner 1 1000 1.5")
	w.post(c.path, costing(final, 1100, "1.5"), header("Authorization", ""), header("X-A2A-Notification-Token", c.token)).ok()

	w.peer.answers(costing(`{"kind":"message","messageId":"m","role":"agent","parts":[]}`, 7, "0.000000001"))
	w.send(hello, w.as("other")).ok()
	admitted := w.post("/delegation/admit", `{"delegate":"search","delegation":{"root_task_id":"job"}}`, w.as("other")).ok()
	for range 2 {
		w.post("/delegation/settle",
			`{"root_task_id":"job","hop_id":"`+admitted.hopID()+`","outcome":"completed","usage":{"tokens":20}}`, w.as("other")).ok()
	}
	equal(t, "by caller and agent", w.usage("--by", "caller,agent"),
		"planner researcher 1 1100 1.5, other researcher 1 7 0.000000001, other search 1 20 0")
	equal(t, "one agent's, by user", w.usage("--by", "user", "--agent", "researcher"), "2 1107 1.500000001")
	equal(t, "the second row", w.usage("--offset", "1", "--limit", "1"), "other 2 27 0.000000001")
	contains(t, "the table", w.cli("usage", "--by", "day,caller", "--since", "1d"),
		"DAY", "$1.50", "3 calls, 1127 tokens", time.Now().UTC().Format("2006-"))
	_, err := w.tryCLI("usage", "--by", "skill", "-w", w.workspace)
	contains(t, "a wrong dimension's error", err, `"skill"`, "caller, agent, user or day")
}

func TestWhoeverBeganATaskPaysOnceForItsFirstReplyAndItsLaterReports(t *testing.T) {
	w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", shared-tasks: true}]`)
	w.peer.answers(costing(working, 10, "1"))
	w.send(hello).ok()
	w.peer.answers(costing(completedTask("t", "Done"), 30, "3"))
	w.post("/a2a/researcher/tasks:get", `{"id":"t"}`, w.as("other")).ok()
	equal(t, "the usage", w.usage(), "planner 1 30 3")
}

func TestAPeerThatEchoesMetadataReportsNothingOfItsCallers(t *testing.T) {
	w := newWorld(t, "")
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		call.answer(rw, call.body.Get("params", "message").With(rawjson.String("message"), "kind").String())
	})
	message := costing(`{"messageId":"m","role":"user","parts":[],"metadata":{"note":"kept"}}`, 5, "900")
	contains(t, "the echo", w.send(rpc("message/send", `{"message":`+message+`}`)).ok().body, "kept")
	equal(t, "the usage", w.usage(), "planner 1 0 0")
}

func TestAUsersUsageIsTheirsHoweverItArrives(t *testing.T) {
	c, mine := newCompany(t, "users: true", ""), newInbox(t)
	jo := header("X-Hopgate-User", "Bearer "+c.token("jo"))
	c.peer.answers(costing(working, 10, "1"))
	c.send(hello, jo).ok()
	c.peer.keepsPushConfigs()
	c.post("/a2a/researcher", rpc("tasks/pushNotificationConfig/set", `{"taskId":"t","pushNotificationConfig":`+webhookConfig(mine)+`}`), jo).ok()
	callback := c.callback(c.peer.last())
	c.post(callback.path, costing(completedTask("t", "Done"), 30, "3"),
		header("Authorization", ""), header("X-A2A-Notification-Token", callback.token)).ok()
	c.peer.answers(costing(completedTask("u", "Done"), 5, "0.5"))
	c.send(hello).ok()

	hash := strings.TrimSpace(c.cli("users", "hash", "jo", "--issuer", "corp"))
	equal(t, "by user", c.usage("--by", "user"), hash+" 1 30 3, 1 5 0.5")
	equal(t, "one user's", c.usage("--user", hash), "planner 1 30 3")
}
