package integration

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

var shownSecret = regexp.MustCompile(`hg_\w+`)

// twice sends a form two times at once, as a double click does.
func (v visitor) twice(address string, form url.Values) (screens [2]screen) {
	var clicks sync.WaitGroup
	for i := range screens {
		clicks.Go(func() { screens[i] = v.submit(address, form) })
	}
	clicks.Wait()
	return screens
}

func TestAFormThatIsSentTwiceIsCarriedOutOnce(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	v := w.signedIn(w.Token())

	created := v.twice(w.page("keys/new"), v.view(w.page("keys/new")).form("/new", "id", "new"))
	first := shownSecret.FindString(created[0].body)
	equal(t, "both clicks show the secret", first != "" && first == shownSecret.FindString(created[1].body), true)

	rotation := v.view(w.page("keys/new/rotate")).form("/rotate", "overlap-seconds", "0")
	w.secrets["new"] = shownSecret.FindString(v.submit(w.page("keys/new/rotate"), rotation).body)
	equal(t, "the secret after a reload", shownSecret.FindString(v.submit(w.page("keys/new/rotate"), rotation).body), w.secrets["new"])
	later := w.signedIn(w.Token()).submit(w.page("keys/new/rotate"), rotation).body
	contains(t, "a reload in another sign-in", later, "had already been sent")
	equal(t, "the secret that it shows", shownSecret.FindString(later), "")
	w.eventually("the copied secret works", func() bool { return w.send(hello, w.as("new")).code() == "" })

	w.peer.serves("/card.json", fmt.Sprintf(`{"name":"desk","url":%q,"protocolVersion":"0.3"}`, w.peer.URL+"/desk"))
	for _, s := range v.twice(w.page("register"), v.view(w.page("register")).form("/register", "card-url", w.peer.URL+"/card.json")) {
		equal(t, "where a registration ends", fmt.Sprint(s.status, s.url), fmt.Sprint(200, must(url.Parse(w.page("agents/desk")))(t)))
	}

	held := w.hold(refund)
	ops.next()
	approval := regexp.MustCompile(`approvals/\w{20,}`).FindString(v.view(w.page("approvals")).body)
	for _, s := range v.twice(w.page(approval+"/approve"), v.view(w.page(approval)).form("/deny")) {
		equal(t, "the status of a vote", s.status, 200)
	}
	(<-held).ok()

	trail := w.trail()
	equal(t, "the rotations and votes", fmt.Sprint(len(trail.ofType(audit.KeyRotated)), len(trail.ofType(audit.ApprovalApproved))), "1 1")
	w.wantNowhere(first, w.secrets["new"])
}

func TestARefusedFormCanBeSentAgain(t *testing.T) {
	w := newWorld(t, "")
	v := w.signedIn(w.Token())
	form := v.view(w.page("register")).form("/register", "card-url", w.peer.URL+"/card.json")
	equal(t, "without a card", v.submit(w.page("register"), form).status, 400)
	w.peer.serves("/card.json", fmt.Sprintf(`{"name":"desk","url":%q,"protocolVersion":"0.3"}`, w.peer.URL+"/desk"))
	contains(t, "with one", v.submit(w.page("register"), form).body, "The agent is registered")
}

func TestAnOldPageCannotUndoALaterChange(t *testing.T) {
	w := newWorld(t, "")
	v := w.signedIn(w.Token())
	stale := func(path string, form url.Values, wants ...string) screen {
		t.Helper()
		got := v.submit(w.page(path), form)
		contains(t, path, fmt.Sprint(got.status, got.body), append(wants, "409<", "has changed since you looked")...)
		return got
	}

	edit := func(timeout string) url.Values {
		return v.view(w.page("agents/researcher/edit")).form("/edit", "endpoint", w.peer.URL+"/a2a", "protocol", "0.3", "timeout-seconds", timeout)
	}
	older := edit("7")
	v.submit(w.page("agents/researcher/edit"), edit("9"))
	again := stale("agents/researcher/edit", older, `value="7"`, "What is saved now is “9”").form("/edit")
	older.Set("seen", again.Get("seen"))
	contains(t, "an edit that was sent knowingly", v.submit(w.page("agents/researcher/edit"), older).body, "timeout-seconds: 7")

	for _, c := range []struct{ noun, stop, undo, id, page, path string }{
		{"sessions", "kill", "release", "s", "sessions", "sessions/release"},
		{"sessions", "kill", "release", "t", "sessions/show?id=t", "sessions/release"},
		{"agents", "suspend", "resume", "researcher", "agents/researcher", "agents/researcher/resume"},
		{"agents", "disable", "enable", "researcher", "agents/researcher", "agents/researcher/enable"},
	} {
		w.cli(c.noun, c.stop, c.id)
		old := v.view(w.page(c.page)).form(c.undo)
		w.cli(c.noun, c.undo, c.id)
		w.cli(c.noun, c.stop, c.id)
		stale(c.path, old)
		equal(t, c.undo+" from a new page", v.submit(w.page(c.path), v.view(w.page(c.page)).form(c.undo)).status, 200)
	}

	rotation := v.view(w.page("keys/other/rotate")).form("/rotate")
	w.cli("keys", "rotate", "other")
	stale("keys/other/rotate", rotation)

	byAPI := w.do("DELETE", "/admin/v1/workspaces/"+w.workspace+"/agents/researcher",
		"", header("Authorization", "Bearer "+w.Token()), header("If-Match", `"old"`))
	equal(t, "a stale request to the API", byAPI.status, 409)
}

func TestANoticeIsShownOnce(t *testing.T) {
	w := newWorld(t, "")
	v := w.signedIn(w.Token())
	w.cli("sessions", "kill", "s")
	released := v.submit(w.page("sessions/release"), url.Values{"id": {"s"}})
	contains(t, "the page", released.body, "The session is released")
	for _, s := range []screen{
		v.view(released.url.String()), v.view(released.url.String() + "&done=released"), v.view(w.page("sessions/?done=released")),
		v.submit(w.URL()+"/console/sign-in", url.Values{"token": {w.Token()}, "next": {"/w/" + w.workspace + "/sessions?done=released"}}),
	} {
		equal(t, "the notice at "+s.url.String(), fmt.Sprint(s.status, strings.Contains(s.body, "The session is released")), "200 false")
	}
}

func TestAFormSentAfterTheSignInEndedSaysThatItDidNothing(t *testing.T) {
	w := newWorld(t, "")
	_, client := w.operator(operator.Admin, w.workspace)
	v, page := w.signedIn(client.Token), w.page("sessions/show?id=s")
	kill := v.view(page).form("/kill")
	v.submit(w.URL()+"/console/sign-out", nil)

	signIn := v.submit(w.page("sessions/kill"), kill, header("Referer", page))
	contains(t, "the sign-in page", signIn.body, "Nothing was changed, because your sign-in had ended")
	back := v.submit(w.URL()+"/console/sign-in", signIn.form("sign-in", "token", client.Token))
	equal(t, "where the operator lands", back.url.String(), page)
	contains(t, "that page", back.body, "Nothing was changed", ">Kill<")
}

func TestASuspensionEndsWithAnAgentThatAnOperatorDeletes(t *testing.T) {
	w := newWorld(t, "")
	status := func() string {
		return string(must(admin.ShowAgent.Call(t.Context(), w.admin(), admin.Named{Workspace: w.workspace, ID: "researcher"}))(t).Status)
	}
	prune := func() {
		must(admin.Apply.Call(t.Context(), w.admin(), admin.Application{File: w.file("agents: []"), Prune: true}))(t)
	}
	w.cli("agents", "suspend", "researcher")
	w.cli("agents", "delete", "researcher")
	w.apply("")
	equal(t, "after a deletion", status(), "active")

	w.cli("agents", "suspend", "researcher")
	prune()
	w.apply("")
	equal(t, "after files alone", status(), "suspended")

	prune()
	w.peer.serves("/card.json", fmt.Sprintf(`{"name":"researcher","url":%q,"protocolVersion":"0.3"}`, w.peer.URL+"/a2a"))
	must(admin.RegisterAgent.Call(t.Context(), w.admin(), admin.Registration{Workspace: w.workspace, CardURL: w.peer.URL + "/card.json"}))(t)
	equal(t, "a new agent of that name", status(), "active")
}
