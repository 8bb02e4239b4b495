package integration

import (
	"crypto/rand"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/console"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// consoleRoles says, apart from the console's own table, who besides an admin
// may use each route in a workspace.
var consoleRoles = map[string][]string{
	"approver auditor": {"GET ", "GET /agents", "GET /agents/{id}", "GET /waiting", "GET /approvals", "GET /approvals/decided"},
	"approver":         {"GET /approvals/{id}", "POST /approvals/{id}/approve", "POST /approvals/{id}/deny"},
	"auditor": {
		"GET /overview", "GET /usage", "GET /hops", "GET /hops/{id}", "GET /agents/{id}/tools/{digest}",
		"GET /hops/{id}/receipt", "GET /sessions", "GET /sessions/show",
		"GET /trees", "GET /trees/show", "GET /push", "GET /push/backlog", "GET /push/show", "GET /policies", "POST /policies", "GET /keys",
		"GET /audit", "POST /audit/verify", "GET /audit/export", "GET /audit/download", "GET /audit/checkpoint",
	},
}

var openRoutes = []string{"/assets/{name}", "/sign-in", "/sso", "/callback", "/sign-out"}

func (w *world) address(route console.Route) string {
	return w.URL() + "/console" + strings.NewReplacer("{workspace}", w.workspace,
		"{id}", "nothing", "{name}", "icon.svg", "{$}", "").Replace(route.Path)
}

func TestEveryConsoleRouteAdmitsOnlyItsRoles(t *testing.T) {
	w := newWorld(t, "")
	elsewhere := worldOn(t, deployment).apply("").workspace
	for _, role := range []operator.Role{operator.Admin, operator.Approver, operator.Auditor} {
		for _, workspace := range []string{w.workspace, elsewhere} {
			_, client := w.operator(role, workspace)
			v := w.signedIn(client.Token)
			for _, route := range console.Routes {
				if slices.Contains(openRoutes, route.Path) {
					continue
				}
				path, inside := strings.CutPrefix(route.Path, "/w/{workspace}")
				may := role == operator.Admin
				for roles, routes := range consoleRoles {
					may = may || strings.Contains(roles, string(role)) && slices.Contains(routes, route.Method+" "+path)
				}
				got := v.request(route.Method, w.address(route), nil)
				if want := !inside || may && workspace == w.workspace; want == (got.status == 403) || got.status >= 500 || got.asksToSignIn() {
					t.Errorf("%s:%s, %s %s: got %d at %s; may = %v", role, workspace, route.Method, route.Path, got.status, got.url, want)
				}
			}
		}
	}
	for _, route := range console.Routes {
		if got := w.stranger().request(route.Method, w.address(route), nil, w.as("planner")); !slices.Contains(openRoutes, route.Path) &&
			!got.asksToSignIn() {
			t.Errorf("an agent's key, %s %s: got %d at %s", route.Method, route.Path, got.status, got.url)
		}
	}
	equal(t, "signing in with an agent's key",
		w.stranger().submit(w.URL()+"/console/sign-in", url.Values{"token": {w.secrets["planner"]}}).status, 401)
}

func TestNoConsoleFormIsTakenFromAnotherOrigin(t *testing.T) {
	w := newWorld(t, "")
	v := w.signedIn(w.Token())
	for _, route := range console.Routes {
		for _, from := range []option{header("Sec-Fetch-Site", "same-site"), header("Origin", "https://other.example")} {
			if route.Method == http.MethodPost {
				got := v.submit(w.address(route), url.Values{"id": {"s"}, "token": {w.Token()}}, from)
				contains(t, route.Path, fmt.Sprint(got.status, got.body), "403", "came from another site")
			}
		}
	}
	w.send(hello, inSession("s")).ok()
}

const markup = `"'><img/src=x>&amp;`

func TestMarkupShowsAsTextOnEveryConsolePage(t *testing.T) {
	ops := newInbox(t)
	w := newWorld(t, approvalSettings(ops, "timeout-seconds: 3600")+fmt.Sprintf("policies: [{id: odd, skill: %q, action: WARN}]", markup))
	w.peer.serves("/card.json", fmt.Sprintf(`{"name":%q,"url":%q,"protocolVersion":"0.3","skills":[{"id":%[1]q}],
"securitySchemes":{%[1]q:{"type":"apiKey","in":"header","name":%[1]q}},"security":[{%[1]q:[]}]}`, markup, w.peer.URL+"/a2a"))
	w.peer.serves("/far.json", fmt.Sprintf(`{"name":"far","url":%q}`, markup))
	w.peer.answers(completedTask(markup, markup))
	w.send(enveloped(say(markup, markup), fmt.Sprintf(`{"root_task_id":%q,"title":%[1]q,"budget":{"tokens":9}}`, markup)), inSession(markup)).ok()
	w.post("/a2a/"+url.PathEscape(strings.ReplaceAll(markup, "/", " "))+"/message:send", hello)
	w.send(strings.Replace(say("refund_"+markup, markup), `"metadata"`, `"configuration":{"blocking":false},"metadata"`, 1),
		inSession("not killed "+markup)).ok()

	v := w.signedIn(w.Token())
	screens := []screen{
		v.submit(w.page("register"), url.Values{"card-url": {w.peer.URL + "/card.json"}, "auth.scheme": {"HTTP"}, "credential": {credential}}),
		v.submit(w.page("register"), url.Values{"card-url": {w.peer.URL + "/far.json"}, "auth.ca": {""}}),
		v.submit(w.page("register"), url.Values{"card-url": {markup}, "id": {markup}, "public-key": {"</textarea>" + markup}}),
		v.submit(w.page("policies"), url.Values{"source": {"planner"}, "target": {"researcher"}, "skill": {markup}}),
		v.submit(w.page("sessions/kill"), url.Values{"id": {markup}}),
	}
	contains(t, "an agent with markup in its card", screens[0].body, "The agent is registered", "Card mismatch")
	contains(t, "a card that points elsewhere", screens[1].body, "&lt;img/src=x&gt;")
	w.export() // so that everything is sealed
	crawled := v.crawl(w.page("overview"))
	for _, s := range crawled {
		equal(t, "the status of "+s.url.String(), s.status, 200)
	}

	shownIn := map[string]bool{}
	for _, s := range append(screens, crawled...) {
		if !strings.HasPrefix(s.header.Get("Content-Type"), "text/html") {
			continue
		}
		if found := regexp.MustCompile(`<img.src=x|<script>|<style| style=`).FindString(s.body); found != "" {
			t.Errorf("%s holds %s", s.url, found)
		}
		contains(t, "the policy of "+s.url.Path, s.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		for _, form := range postForm.FindAllStringSubmatch(s.body, -1) {
			changesNothing := regexp.MustCompile(`(sign-in|sign-out|#verdict|verify)$`).MatchString(form[1])
			equal(t, "the form for "+form[1]+" is safe to send twice", changesNothing || strings.Contains(form[2], `name="once"`), true)
		}
		_, forms := s.references()
		for _, target := range forms {
			equal(t, target+" is in the console", strings.HasPrefix(target, w.URL()+"/console/"), true)
		}
		if strings.Contains(html.UnescapeString(s.body), markup) {
			shownIn[regexp.MustCompile(`/\w{20,}$`).ReplaceAllString(strings.TrimPrefix(s.url.Scheme+"://"+s.url.Host+s.url.Path, w.page("")),
				"/ID")] = true
		}
	}
	for _, page := range []string{
		"hops", "hops/ID", "sessions", "sessions/show", "trees", "trees/show", "approvals", "approvals/ID", "policies", "audit", "register",
	} {
		equal(t, "the text is on "+page, shownIn[page], true)
	}
}

func TestAConsolePageOffersOnlyWhatTheRoleAllows(t *testing.T) {
	w, _ := approvalWorld(t, "timeout-seconds: 3600", "")
	w.send(hello, inSession("s")).ok()
	w.send(refundLater, inSession("s")).ok()
	w.export()
	for role, offered := range map[operator.Role]string{
		operator.Approver: `/(sign-out|approve|deny)$`,
		operator.Auditor:  `/(sign-out|hops|trees|push|usage|audit|show|policies|verify)$`,
	} {
		_, client := w.operator(role, w.workspace)
		for _, s := range w.signedIn(client.Token).crawl(w.URL() + "/console") {
			equal(t, fmt.Sprint("for the ", role, ", the status of ", s.url), s.status, 200)
			_, forms := s.references()
			for _, target := range forms {
				equal(t, fmt.Sprint("the ", role, " may use ", target), regexp.MustCompile(offered).MatchString(target), true)
			}
		}
	}
}

func TestARefusedAgentFormKeepsItsValuesAndAnEditKeepsTheRest(t *testing.T) {
	w := newWorld(t, `agents: [{id: researcher, endpoint: '$PEER/a2a', protocol: '0.3', auth: {scheme: HTTP, credential-env: CREDENTIAL}, pii: {action: REDACT}}]`)
	name, client := w.operator(operator.Admin, w.workspace)
	v := w.signedIn(client.Token)
	form := url.Values{
		"endpoint": {w.peer.URL + "/a2a"}, "protocol": {"0.3"}, "auth.scheme": {"HTTP"}, "auth.credential-env": {"CREDENTIAL"},
		"skills": {"summarize\r\n\r\n translate "}, "timeout-seconds": {"soon"}, "credential": {"a-typed-secret"},
	}
	refused := v.submit(w.page("agents/researcher/edit"), form)
	contains(t, "the refused form", fmt.Sprint(refused.status, refused.body), "400",
		`value="soon"`, `aria-invalid="true"`, "Give a whole number", "translate</textarea>")
	equal(t, "the credential is shown", strings.Contains(refused.body, "a-typed-secret"), false)

	form.Set("timeout-seconds", "7")
	form.Del("credential")
	contains(t, "the saved agent", v.submit(w.page("agents/researcher/edit"), form).body, "The agent is saved")
	saved := must(admin.ShowAgent.Call(t.Context(), w.admin(), admin.Named{Workspace: w.workspace, ID: "researcher"}))(t)
	equal(t, "what was saved", fmt.Sprint(saved.TimeoutSeconds, saved.Skills, saved.PII.Action), "7 [summarize translate]REDACT")
	w.send(hello).ok()
	equal(t, "the credential at the peer", w.peer.last().Header.Get("Authorization"), "Bearer "+credential)

	contains(t, "the disabled agent", v.submit(w.page("agents/researcher/disable"), nil).body, ">Disabled<")
	w.eventually("the agent is refused", func() bool { return w.send(hello).code() != "" })
	w.export()
	contains(t, "the operator's changes", v.view(w.page("audit?operator="+name)).body, "Agent updated", "by "+name)
}

func TestTheConsoleShowsAKeyOnce(t *testing.T) {
	w := newWorld(t, "")
	v, secretIn := w.signedIn(w.Token()), regexp.MustCompile(`id="secret">([^<]+)`)
	created := v.submit(w.page("keys/new"), url.Values{"id": {"new"}, "scopes": {"a2a:send"}})
	equal(t, "the page's caching", created.header.Get("Cache-Control"), "no-store")
	w.secrets["old"] = secretIn.FindStringSubmatch(created.body)[1]
	w.eventually("the key works", func() bool { return w.send(hello, w.as("old")).code() == "" })
	equal(t, "the list shows the secret", strings.Contains(v.view(w.page("keys")).body, w.secrets["old"]), false)

	rotated := v.submit(w.page("keys/new/rotate"), url.Values{"overlap-seconds": {"0"}}).body
	w.secrets["new"] = secretIn.FindStringSubmatch(rotated)[1]
	contains(t, "the rotated key", rotated, "The old secret no longer works", "sha256: "+string(registry.HashOf(w.secrets["new"])))
	w.eventually("only the new secret works", func() bool {
		return w.send(hello, w.as("old")).status == 401 && w.send(hello, w.as("new")).code() == ""
	})
	contains(t, "the list after revoking", v.submit(w.page("keys/new/revoke"), nil).body, ">Revoked<")
	contains(t, "the form for a revoked key", v.view(w.page("keys/new/rotate")).body, "was revoked for good")
	equal(t, "the form for no key", v.view(w.page("keys/none/rotate")).status, 404)
	w.wantNowhere(w.secrets["old"], w.secrets["new"])
}

func TestTheConsolesTesterSaysWhichRuleDecides(t *testing.T) {
	w := newWorld(t, `policies: [{id: reads, skill: "read_*", action: ALLOW}, {id: large, when: "data[0].amount > 100", action: DENY}]`)
	got := w.signedIn(w.Token()).submit(w.page("policies"), url.Values{
		"source": {"planner"}, "target": {"researcher"}, "skill": {"pay"}, "data": {`{"amount":500}`},
	})
	contains(t, "the verdict", html.UnescapeString(got.body), "Decided by <b>large</b>", `the skill "pay" does not match "read_*"`)
}

func TestAHopsPageNamesTheControlThatStoppedOrHeldIt(t *testing.T) {
	w, _ := approvalWorld(t, "timeout-seconds: 3600", `policies: [{id: no-deletes, skill: "delete_*", action: DENY}]`)
	v := w.signedIn(w.Token())
	denied, held := w.send(say("delete_all", "Go")), w.send(refundLater).ok()
	contains(t, "the denied hop", v.view(w.page("hops/"+denied.hopID())).body, `class="bad"><b>Policy</b><bdi>DENY, by no-deletes, stopped the hop`)
	contains(t, "the held hop", v.view(w.page("hops/"+held.hopID())).body, ">Held</span></h1>", `href="approvals/`)
	contains(t, "the held hops", v.view(w.page("hops?decision=held")).body, held.hopID())
	contains(t, "the overview", v.view(w.page("overview")).body, "0 allowed, 1 held")
}

func TestTheConsolesExportVerifiesOffline(t *testing.T) {
	w := newWorld(t, "")
	w.send(hello).ok()
	file := w.signedIn(w.Token()).view(w.page("audit/download"))
	equal(t, "the file", file.header.Get("Content-Disposition"), "attachment; filename="+w.workspace+"-audit.jsonl")
	contains(t, "the export", file.body, "A2A_HOP_RESULT")
	must(w.verify(file.body))(t)
}

// A deployment has one provider, so this does not run in parallel.
func TestSigningInThroughAProviderReturnsToThePageAskedFor(t *testing.T) {
	w, provider := worldOn(t, deployment).apply(""), oidctest.Start(t)
	w.env["SECRET"] = oidctest.ClientSecret
	must(w.tryCLI("operators", "sso", "set", w.save("issuer: "+provider.URL+"\nclient-id: console\nclient-secret-env: SECRET\n"+
		"roles: [{value: audit, role: auditor, workspace: "+w.workspace+"}]")))(t)
	defer func() { must(admin.RemoveProvider.Call(t.Context(), w.admin(), struct{}{}))(t) }()

	v, wanted := w.stranger(), w.page("hops?decision=denied")
	signIn := v.view(wanted)
	if !strings.Contains(signIn.body, `"sso?`) {
		t.Fatalf("%s does not offer the provider: %s", signIn.url, signIn.body)
	}
	links, _ := signIn.references()
	sso := links[slices.IndexFunc(links, func(link string) bool { return strings.Contains(link, "/sso?") })]
	provider.SignsIn(oidctest.Claims{"sub": "1", "groups": []string{"sales"}})
	equal(t, "someone with no role", v.view(sso).status, 403)
	provider.SignsIn(oidctest.Claims{"sub": "2", "groups": []string{"audit"}})
	equal(t, "where the auditor lands", v.view(sso).url.String(), wanted)

	contains(t, "signing out", v.submit(w.URL()+"/console/sign-out", nil).body, "You are signed out")
	equal(t, "the page asks to sign in again", v.view(wanted).asksToSignIn(), true)
}

func TestADeadLetterIsReplayedFromTheConsole(t *testing.T) {
	w, delivered := newWorld(t, ""), make(chan bool, 1)
	var mended atomic.Bool
	mine := &inbox{Server: newServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !mended.Load() {
			w.WriteHeader(http.StatusGone)
			return
		}
		delivered <- true
	}))}
	w.peer.answers(strings.Replace(working, `"t"`, strconv.Quote(markup), 1))
	w.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	c := w.callback(w.peer.last())
	c.post(c.path, completedTask(markup, markup), header("Authorization", ""), header("X-A2A-Notification-Token", c.token)).ok()

	v := w.signedIn(w.Token())
	var list screen
	w.eventually("the letter is listed", func() bool { list = v.view(w.page("push")); return strings.Contains(list.body, ">Replay<") })
	contains(t, "the list", list.body, "410", "&lt;img/src=x&gt;")
	mended.Store(true)
	contains(t, "the page after a replay", v.submit(w.page("push/replay"), byID(w.letters(push.Filter{})[0].ID)).body, ">Delivered<")
	w.eventually("the webhook has it", func() bool { return len(delivered) == 1 })
}

func TestEachConsoleButtonHasItsEffect(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	v := w.signedIn(w.Token())
	press := func(path, id, wantCode string) {
		t.Helper()
		contains(t, "the page after "+path, v.submit(w.page(path), url.Values{"id": {id}}).body, `role="status"`)
		w.eventually(path+" holds", func() bool { return w.send(say("summarize", rand.Text()), inSession("a b&c")).code() == wantCode })
	}
	press("sessions/kill", "a b&c", "A2A_SESSION_KILLED")
	press("sessions/release", "a b&c", "")

	w.send(enveloped(hello, `{"root_task_id":" job #1"}`)).ok()
	contains(t, "the tree", v.submit(w.page("trees/cancel"), url.Values{"id": {" job #1"}}).body, ">Cancelled<")

	held := w.hold(refund)
	ops.next()
	approval := w.page("approvals/" + must(admin.ListApprovals.Call(t.Context(), w.admin(), admin.Paged{Workspace: w.workspace}))(t).Items[0].ID)
	v.submit(approval+"/deny", url.Values{"reason": {"Too much"}})
	(<-held).refused(403, "A2A_APPROVAL_DENIED", "Too much")
	late := v.submit(approval+"/approve", nil)
	contains(t, "a late vote", fmt.Sprint(late.status, late.body), "409", "Denied by")

	press("agents/researcher/suspend", "", "A2A_AGENT_INACTIVE")
	contains(t, "the resumed agent", v.submit(w.page("agents/researcher/resume"), nil).body, ">Active<")
	press("agents/researcher/delete", "", "A2A_AGENT_NOT_FOUND")
}
