package integration

import (
	"crypto/rand"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// onlyApproval returns the ID of the one approval that waits.
func (w *world) onlyApproval() string {
	w.Helper()
	waiting := must(admin.ListApprovals.Call(w.Context(), w.admin(), admin.Paged{Workspace: w.workspace}))(w).Items
	if len(waiting) != 1 {
		w.Fatalf("%d approvals wait", len(waiting))
	}
	return waiting[0].ID
}

// awaitPage gets a link's page until it holds the given words.
func (w *world) awaitPage(link, words string) (page string) {
	w.Helper()
	w.eventually("the page says "+words, func() bool {
		page = w.visit(http.MethodGet, link, nil).body
		return strings.Contains(page, words)
	})
	return page
}

func answersStatus(status int) script {
	return func(rw http.ResponseWriter, _ peerCall) { rw.WriteHeader(status) }
}

func TestTheDecisionAndTheDeliveryAreToldApart(t *testing.T) {
	t.Parallel()
	answers := func(result string) script {
		return func(rw http.ResponseWriter, call peerCall) { call.answer(rw, result) }
	}
	for name, c := range map[string]struct {
		agent           script
		delivery, cause string
	}{
		"an answer":      {answers(completedTask("t", "Paid")), "Delivered", "got the call and answered"},
		"a 500":          {answersStatus(500), "May have acted", "500"},
		"a timeout":      {func(_ http.ResponseWriter, call peerCall) { <-call.Context().Done() }, "May have acted", "was sent, and then failed"},
		"an error":       {failsWith(-32603), "May have acted", "the error -32603"},
		"a failed task":  {answers(strings.Replace(completedTask("t", "Half"), "completed", "failed", 1)), "May have acted", "did not succeed"},
		"a withheld one": {answers(completedTask("t", "Paid to jo.doe@example.com")), "Delivered", "withheld the answer"},
		"a refusal":      {answersStatus(503), "Waiting", "503"},
	} {
		for kind, configuration := range map[string]string{"held": "", "deferred": `"configuration":{"blocking":false},`} {
			t.Run(name+", "+kind, func(t *testing.T) {
				w, ops := approvalWorld(t, "",
					"pii: {action: BLOCK}\nagents: [{id: researcher, endpoint: '$PEER/a2a', protocol: '0.3', timeout-seconds: 3}]")
				w.peer.plays(c.agent)
				answer := w.hold(strings.Replace(say("refund_order", "Refund order 7"), `"metadata"`, configuration+`"metadata"`, 1))
				link, id := ops.link(), w.onlyApproval()
				w.decide(link, "approve", "")
				<-answer
				v := w.signedIn(w.Token())
				for place, page := range map[string]string{
					"the link": w.awaitPage(link, c.cause), "the console": v.view(w.page("approvals/" + id)).body,
					"the list": v.view(w.page("approvals/decided")).body,
				} {
					contains(t, place, page, ">Approved<", ">"+c.delivery+"<", c.cause)
					equal(t, place+" shows PII or a button", strings.Contains(page, "jo.doe") || strings.Contains(page, ">Approve<"), false)
				}
				contains(t, "the command's list", w.cli("approvals", "decided"), "Approved", c.delivery)
			})
		}
	}
}

func TestAnApprovedToolThatAnswersWithAnErrorMayHaveActed(t *testing.T) {
	w, ops := approvalWorld(t, "", toolCrew)
	w.peer.answersBy(map[string]string{"tools/call": `{"content":[{"type":"text","text":"Half paid"}],"isError":true}`})
	held, link := w.holdTool(refundTool), ops.link()
	w.decide(link, "approve", "")
	hop := (<-held).hopID()
	w.awaitPage(link, ">May have acted<")
	contains(t, "the hop's page", wordsOf(w.signedIn(w.Token()).view(w.page("hops/"+hop)).body), "Operation tools/call mcp")
}

func TestAnApprovedCallThatTheGatewayThenRefusesIsNotCalledDenied(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	w.send(refundLater).ok()
	link, id := ops.link(), w.onlyApproval()
	w.cli("agents", "suspend", "researcher")
	w.eventually("the agent is suspended", func() bool { return w.send(hello).code() != "" })
	w.decide(link, "approve", "")
	contains(t, "the link", w.awaitPage(link, ">Never sent<"), ">Approved<", "suspended")
	page := w.signedIn(w.Token()).view(w.page("approvals/" + id)).body
	contains(t, "the console", page, ">Approved<", "Approved by", ">Never sent<", "suspended")
	equal(t, "the console says denied", strings.Contains(page, "Denied"), false)
}

func TestAnApproverIsWarnedThatAWorkspaceOrAnAgentIsOutOfService(t *testing.T) {
	w, ops := approvalWorld(t, "timeout-seconds: 3600", "")
	w.send(refundLater).ok()
	link, id, v := ops.link(), w.onlyApproval(), w.signedIn(w.Token())
	const effect = ", so a call that is approved now is not sent"
	for _, c := range []struct{ stop, undo, why string }{
		{"workspaces suspend", "workspaces resume", "workspace is suspended"},
		{"agents suspend researcher", "agents resume researcher", "agent researcher is suspended"},
		{"agents disable researcher", "agents enable researcher", "agent researcher is disabled"},
	} {
		w.cli(strings.Fields(c.stop)...)
		w.awaitPage(link, c.why+effect)
		contains(t, "the console", v.view(w.page("approvals/"+id)).body, c.why+effect)
		contains(t, "the command", w.cli("approvals", "show", id), c.why+effect)
		w.cli(strings.Fields(c.undo)...)
	}
	w.eventually("the warning is gone", func() bool { return !strings.Contains(w.visit(http.MethodGet, link, nil).body, effect) })
	w.decide(link, "approve", "")
	w.awaitPage(link, ">Delivered<")
}

func TestAHeldHopAndItsSessionSayHowTheWaitEnded(t *testing.T) {
	w, ops := approvalWorld(t, "timeout-seconds: 3600", "")
	v := w.signedIn(w.Token())
	for want, end := range map[string]func(link, session string){
		"Approved by ops": func(link, _ string) { w.decide(link, "approve", "") },
		"Denied by ops":   func(link, _ string) { w.decide(link, "deny", "") },
		"Never sent (Session killed)": func(link, session string) {
			w.cli("sessions", "kill", session)
			w.awaitPage(link, ">Never sent<")
		},
	} {
		session := rand.Text()
		hop := w.send(say("refund_order", want), inSession(session)).ok()
		end(ops.link(), session)
		w.export() // so that the decision is sealed
		page := wordsOf(v.view(w.page("hops/" + hop.hopID())).body)
		contains(t, "the hop", page, "Held", want)
		equal(t, "its verdict says denied", strings.Contains(page, "requested, denied"), want == "Denied by ops")
		contains(t, "the timeline", wordsOf(v.view(w.page("sessions/show?id="+session)).body), want+": planner → researcher")
	}
}

func TestAVoteCanBeSentTwice(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	held, link := w.hold(refund), ops.link()
	equal(t, "a double click", race(2, func(int) *response { return w.decide(link, "approve", "") }), "map[200:2]")
	(<-held).ok()
	equal(t, "a change of mind", w.decide(link, "deny", "").status, 409)

	held = w.hold(say("refund_order", "Another"))
	ops.next()
	id := w.onlyApproval()
	for range 2 {
		contains(t, "the command", w.cli("approvals", "deny", id), "Denied", "never sent")
	}
	<-held
	trail := w.trail()
	equal(t, "the events", fmt.Sprint(len(trail.ofType(audit.ApprovalApproved)), len(trail.ofType(audit.ApprovalDenied))), "1 1")
	w.peer.wantCalls(1)

	first := must(admin.ListDecided.Call(t.Context(), w.admin(), admin.Paged{Workspace: w.workspace, Limit: 1}))(t)
	second := must(admin.ListDecided.Call(t.Context(), w.admin(), admin.Paged{Workspace: w.workspace, Limit: 1, From: first.Next}))(t)
	equal(t, "the decided, a page at a time", first.Items[0].Verdict+" "+second.Items[0].Verdict+second.Next, "Denied Approved")
}

func TestALinkWorksWithATrailingSlash(t *testing.T) {
	w, ops := approvalWorld(t, "", "")
	held, link := w.hold(refund), ops.link()+"/"
	contains(t, "the page", w.visit(http.MethodGet, link, nil).body, "Approve this call?")
	equal(t, "the vote", w.decide(link, "approve", "").status, 200)
	(<-held).ok()
}

func TestARemovedApproverDoesNotCountTowardAQuorum(t *testing.T) {
	w, in := newWorld(t, ""), newInbox(t)
	var names []string
	clients := map[string]admin.Client{}
	for range 4 {
		name, client := w.operator(operator.Approver, w.workspace)
		names, clients[name] = append(names, name), client
	}
	early, late, third, fourth := names[0], names[1], names[2], names[3]
	panel := func(names ...string) {
		w.apply(`approval: {required-agents: researcher, quorum: 2, approvers: [{id: ` + strings.Join(names,
			`, webhook: "`+in.URL+`"}, {id: `) + `, webhook: "` + in.URL + `"}]}`)
	}
	panel(names...)
	w.eventually("messages are held", func() bool { return w.send(refundLater).get("result", "status", "state").Text() == "submitted" })
	id := w.onlyApproval()
	vote := func(name string) (admin.ApprovalInfo, error) {
		return admin.Approve.Call(t.Context(), clients[name], admin.Ballot{Named: w.named(id)})
	}
	must(vote(early))(t)
	equal(t, "a second vote is offered", strings.Contains(w.signedIn(clients[early].Token).view(w.page("approvals/"+id)).body, ">Deny<"), false)

	panel(third, fourth)
	v, page := w.signedIn(clients[late].Token), ""
	w.eventually("Approve is no longer offered", func() bool {
		page = v.view(w.page("approvals/" + id)).body
		return !strings.Contains(page, ">Approve<")
	})
	contains(t, "the page", page, ">Deny<", "0 of 2", "no longer an approver")
	for _, removed := range []string{early, late} {
		_, err := vote(removed)
		contains(t, "a removed approver's vote", err, "only the workspace's approvers")
	}
	equal(t, "after the third's vote", must(vote(third))(t).Verdict, "Waiting")
	equal(t, "after the fourth's", must(vote(fourth))(t).Verdict, "Approved")
}

func TestAnApproverCannotReadTheQueryOfAnAgentsAddress(t *testing.T) {
	w := newWorld(t, `agents: [{id: researcher, endpoint: '$PEER/a2a?key=opensesame', card-url: '$PEER/card?key=opensesame', protocol: '0.3'}]`)
	w.peer.serves("/card", fmt.Sprintf(`{"name":"R","url":"%s/a2a?key=opensesame","protocolVersion":"0.3"}`, w.peer.URL))
	must(admin.CheckAgent.Call(t.Context(), w.admin(), w.named("researcher")))(t)
	_, client := w.operator(operator.Approver, w.workspace)
	seen := fmt.Sprint(must(admin.ShowAgent.Call(t.Context(), client, w.named("researcher")))(t),
		must(admin.ListAgents.Call(t.Context(), client, admin.Paged{Workspace: w.workspace}))(t))
	for _, s := range w.signedIn(client.Token).crawl(w.page("agents")) {
		seen += s.body
	}
	contains(t, "what the approver sees", seen, "/a2a?(hidden)")
	equal(t, "the approver sees the key", strings.Contains(seen, "opensesame"), false)
	contains(t, "what an admin sees", must(admin.ShowAgent.Call(t.Context(), w.admin(), w.named("researcher")))(t).Endpoint, "opensesame")
}

// relay is four agents, each with a key of its own.
const relay = `
keys: [{id: planner, agent: planner, sha256: $HASH_planner}, {id: researcher, agent: researcher, sha256: $HASH_researcher},
  {id: writer, agent: writer, sha256: $HASH_writer}, {id: editor, agent: editor, sha256: $HASH_editor}]
agents: [{id: researcher, endpoint: '$PEER/researcher', protocol: '0.3'}, {id: writer, endpoint: '$PEER/writer', protocol: '0.3'},
  {id: editor, endpoint: '$PEER/editor', protocol: '0.3'}, {id: payments, endpoint: '$PEER/payments', protocol: '0.3'}]
`

func TestAnApproverSeesThePathOfTheWorkAndItsBudget(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		first, last string
		wants       []string
	}{
		"a chain": {hello, refundLater, nil},
		"a tree": {
			enveloped(hello, `{"root_task_id":"job","budget":{"money_usd":2,"tokens":9000}}`), enveloped(refundLater, `{"budget":{"money_usd":0.5}}`),
			[]string{
				"$0.50 for this call; $1.50 left of $2.00 for other work", "9,000 tokens left of 9,000 tokens, which this call draws on", "summarize",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, ops := approvalWorld(t, "", relay)
			w.peer.worksOnEverything()
			w.send(c.first).ok()
			w.onward()("writer", hello).ok()
			w.onward()("editor", hello).ok()
			w.onward()("payments", c.last).ok()
			link, id := ops.link(), w.onlyApproval()
			for place, page := range map[string]string{
				"the link": w.visit(http.MethodGet, link, nil).body, "the console": w.signedIn(w.Token()).view(w.page("approvals/" + id)).body,
			} {
				contains(t, place, wordsOf(page), append(c.wants, "Begun by planner", "planner → researcher",
					"researcher → writer", "writer → editor", "editor → payments refund_order")...)
			}
			if name == "a tree" {
				contains(t, "the tree", w.signedIn(w.Token()).view(w.page("trees/show?id=job")).body, ">Held for approval<")
			}
			contains(t, "the command", w.cli("approvals", "show", id), "researcher → writer", "Delivery: waiting")
		})
	}
}

// wordsOf returns a page's text.
func wordsOf(page string) string {
	_, page, _ = strings.Cut(page, "<main")
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " "))), " ")
}

// byID is a form that names things.
func byID(ids ...string) url.Values { return url.Values{"id": ids} }
