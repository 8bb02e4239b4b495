package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// deadLetters has a webhook reject one notification for each text, and returns their IDs.
func (w *world) deadLetters(mine *inbox, texts ...string) (ids []string) {
	w.Helper()
	w.peer.keepsPushConfigs()
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	mine.gone.Store(true)
	c := w.callback(w.peer.last())
	for _, text := range texts {
		c.notify(text).ok()
	}
	for _, l := range w.letters(push.Filter{}) {
		ids = append(ids, l.ID)
	}
	equal(w, "the dead letters", len(ids), len(texts))
	return ids
}

func (w *world) letters(filter push.Filter) []push.DeadLetter {
	w.Helper()
	return must(admin.ListDeadLetters.Call(w.Context(), w.admin(), admin.LetterSearch{
		Paged: admin.Paged{Workspace: w.workspace}, Filter: filter,
	}))(w).Items
}

func TestDeadLettersAreFilteredReplayedTogetherAndDiscarded(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	ids := w.deadLetters(mine, "one", "two", "three", "four", "five")
	for filter, want := range map[push.Filter]int{
		{Agent: "researcher", Caller: "planner", Task: "t", State: push.Dead}: 5, {Caller: "agent:planner"}: 5,
		{Agent: "writer"}: 0, {Caller: "other"}: 0, {Task: "u"}: 0, {State: push.Retrying}: 0, {State: push.Blocked}: 0,
	} {
		equal(t, fmt.Sprintf("the letters for %+v", filter), len(w.letters(filter)), want)
	}
	v := w.signedIn(w.Token())
	again := v.submit(w.page("push/replay"), byID(ids[0])).body
	contains(t, "a replay that fails again", again, ">Dead<", "was not delivered", "410")
	equal(t, "it looks like a success", strings.Contains(again, " good"), false)

	mine.gone.Store(false)
	for range 2 {
		equal(t, "the delivered", strings.Count(v.submit(w.page("push/replay"), byID(ids[2], ids[0], ids[1])).body, ">Delivered<"), 3)
		contains(t, "the discarded", v.submit(w.page("push/discard"), byID(ids[3])).body, ">Discarded<")
	}
	for _, text := range []string{"one", "two", "three"} {
		contains(t, "the next notification", mine.next().body, text)
	}
	_, err := w.tryCLI("push", "replay", ids[3], "-w", w.workspace)
	contains(t, "replaying a discarded letter", err, "was discarded")
	contains(t, "discarding a delivered one", w.cli("push", "discard", ids[0]), "delivered")
	equal(t, "replaying none", v.submit(w.page("push/replay"), nil).status, 400)
	equal(t, "further notifications", len(mine.posts), 0)

	w.post("/a2a/researcher/pushConfig:delete", `{"id":"t","pushNotificationConfigId":"n"}`).ok()
	list := v.view(w.page("push")).body
	contains(t, "a letter with nowhere to go", list, ids[4], ">Blocked<", "nowhere to go", "Discard selected")
	equal(t, "a replay is offered", strings.Contains(list, ">Replay"), false)
	contains(t, "replaying all", w.cli("push", "replay-all"), ids[4], "blocked")
	discards := w.trail().ofType(audit.PushDiscarded)
	equal(t, "the audited discards", fmt.Sprint(len(discards), discards[0].Operator, discards[0].NotificationID), "1root"+ids[3])
}

func TestAReplayThatIsStillBeingTriedIsListedAsSuch(t *testing.T) {
	w, mine := newWorld(t, ""), newInbox(t)
	id := w.deadLetters(mine, "one")[0]
	mine.gone.Store(false)
	mine.failures.Store(1 << 20)
	v := w.signedIn(w.Token())
	contains(t, "the replay", v.submit(w.page("push/replay"), byID(id)).body, ">Retrying<", "503")
	contains(t, "the list", v.view(w.page("push?state=retrying&task=t")).body, "Still being tried", id, ">Retrying<")
	contains(t, "another task's list", v.view(w.page("push?task=u")).body, "Nothing matches")
}
