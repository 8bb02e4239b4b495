package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/audit"
)

func forUser(token string) option { return header("X-Hopgate-User", "Bearer "+token) }

const (
	withUsers   = "users: true, claims: [groups]"
	financeOnly = `
policies: [{id: finance, target: payments, when: "!('finance' in user.groups)", action: DENY}]
`
)

func TestAPersonsGroupDecidesACallTwoHopsDown(t *testing.T) {
	c := newCompany(t, withUsers, crewOf("researcher", "writer", "payments")+financeOnly)
	ann, bob := c.token("ann", "finance"), c.token("bob", "sales")
	twoDown := func(options ...option) func(to, body string, options ...option) *response {
		c.send(hello, options...).ok()
		c.onward()("writer", hello).ok()
		return c.onward()
	}

	paid := twoDown(forUser(ann))("payments", hello).ok()
	asWriter := twoDown(forUser(bob))
	denied := asWriter("payments", hello).refused(403, "A2A_POLICY_DENIED", "finance")
	asWriter("payments", hello, forUser(ann)).refused(403, "A2A_POLICY_DENIED")
	asWriter("payments", hello, header(forward.Header, "")).refused(403, "A2A_POLICY_DENIED")
	twoDown()("payments", hello).refused(403, "A2A_POLICY_DENIED")
	c.post("/a2a/payments/message:send", hello, forUser(c.token("eve"))).refused(403, "A2A_POLICY_DENIED")

	events := c.trail()
	equal(t, "the user of the payment", events.of(paid)[audit.HopIntent].User+"\n", c.cli("users", "hash", "ann", "--issuer", "corp"))
	equal(t, "the user of the refusal", events.of(denied)[audit.HopIntent].User+"\n", c.cli("users", "hash", "bob", "--issuer", "corp"))
	contains(t, "the payment's hop", c.cli("hops", "show", paid.hopID()), "for "+events.of(paid)[audit.HopIntent].User)
	c.wantNowhere(ann, bob, `"ann"`, "sales")
	for _, call := range c.peer.calls() {
		if seen := fmt.Sprint(call.Header, call.body); strings.Contains(seen, ann) || strings.Contains(seen, bob) {
			t.Errorf("a user's token reached the peer: %s", seen)
		}
	}
}

func TestAPersonCanBeInAsManyGroupsAsATokenHolds(t *testing.T) {
	c := newCompany(t, withUsers, crewOf("researcher", "writer", "payments")+financeOnly)
	groups := make([]string, treeSize(200, 160)) // Entra's most, or what API Gateway lets in
	for i := range groups {
		groups[i] = fmt.Sprintf("%08d-0000-4000-8000-000000000000", i)
	}
	twoDown := func(token string) *response {
		c.send(hello, forUser(token)).ok()
		if size := len(c.peer.last().Header.Get(forward.Header)); size > 1<<10 {
			t.Errorf("the chain takes %d bytes", size)
		}
		c.onward()("writer", hello).ok()
		return c.onward()("payments", hello)
	}
	twoDown(c.token("ann", append(groups, "finance")...)).ok()
	twoDown(c.token("ann", groups...)).refused(403, "A2A_POLICY_DENIED", "finance")
	c.wantNowhere(groups[7])
}

func TestTheCLISendsForAPerson(t *testing.T) {
	c := newCompany(t, withUsers, crewOf("researcher", "writer", "payments")+financeOnly)
	c.env["HOPGATE_KEY"], c.env["HOPGATE_USER"] = c.secrets["planner"], c.token("ann", "finance")
	must(c.tryCLI("send", "payments", "Pay"))(t)
	c.env["HOPGATE_USER"] = c.token("bob", "sales")
	_, err := c.tryCLI("send", "payments", "Pay")
	contains(t, "the error for another group", err, "A2A_POLICY_DENIED")
}

func TestABadUserTokenStopsTheCall(t *testing.T) {
	c := newCompany(t, withUsers, "")
	ann := c.token("ann")
	c.send(hello, header("X-Hopgate-User", "ann")).refused(401, "A2A_USER_UNAUTHENTICATED", "Bearer")
	c.send(hello, forUser(ann[:len(ann)-4]+"AAAA")).refused(401, "A2A_USER_UNAUTHENTICATED", "signature")
	c.send(say("research", "Use "+ann), forUser(ann)).refused(400, "A2A_INVALID_REQUEST", "token")
	c.send(hello, bearing(ann)).refused(401, "A2A_UNAUTHENTICATED", "no key")
	c.apply(c.trusting(""))
	c.comesTo("A2A_USER_UNAUTHENTICATED", func() *response { return c.post("/a2a/researcher/tasks:get", `{"id":"t"}`, forUser(ann)) })
	c.peer.wantCalls(0)
}

func TestOneUsersWorkIsNotAnothers(t *testing.T) {
	t.Parallel()
	const keys = "keys: [{id: planner, agent: planner, sha256: $HASH_planner}, {id: people, issuer: corp, subject: '*'}]\n"
	for name, way := range map[string]struct {
		as     func(token string) option
		agents string
	}{
		"through an agent":     {as: forUser},
		"by their own token":   {as: bearing},
		"on an agent's shared": {forUser, "agents: [{id: researcher, endpoint: $PEER, protocol: '0.3', shared-tasks: true}]"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCompany(t, withUsers, keys+way.agents)
			c.peer.servesTask()
			ann, bob, once := way.as(c.token("ann")), way.as(c.token("bob")), header("Idempotency-Key", "same")
			c.send(withID(hello, "contextId", "chat"), ann, once).ok()
			for _, stranger := range [][]option{{bob}, nil} {
				c.post("/a2a/researcher/tasks:get", `{"id":"t"}`, stranger...).refused(404, "A2A_TASK_NOT_FOUND")
				c.post("/a2a/researcher/tasks:cancel", `{"id":"t"}`, stranger...).refused(404, "A2A_TASK_NOT_FOUND")
				c.send(withID(hello, "taskId", "t"), stranger...).refused(404, "A2A_TASK_NOT_FOUND")
				c.send(withID(hello, "contextId", "chat"), append(stranger, once)...).refused(403, "A2A_CONTEXT_NOT_OWNED")
				equal(t, "a stranger's tasks", c.post("/a2a/researcher/tasks:list", `{}`, stranger...).ok().get("result", "tasks").String(), "[]")
			}
			c.post("/a2a/researcher/tasks:get", `{"id":"t"}`, way.as(c.token("ann", "new"))).ok()
			before := c.messagesAtPeer()
			c.send(hello, bob, once).ok()
			equal(t, "the messages under another user's idempotency key", c.messagesAtPeer()-before, 1)
		})
	}
}

func TestPeopleWhoShareAKeyDoNotShareTheirTrees(t *testing.T) {
	c := newCompany(t, withUsers, "keys: [{id: people, issuer: corp, subject: '*'}]")
	ann, bob := bearing(c.token("ann")), bearing(c.token("bob"))
	c.send(enveloped(hello, `{"root_task_id":"job"}`), ann).ok()
	c.do("GET", "/ledger/roots/job", "", ann).ok()
	c.do("GET", "/ledger/roots/job", "", bob).refused(404, "A2A_ROOT_NOT_FOUND")
	equal(t, "another's cancel is refused", c.post("/ledger/roots/job/cancel", "", bob).code() != "", true)
}

func TestAnAgentFollowsAUsersTaskWithoutItsChain(t *testing.T) {
	c := newCompany(t, withUsers, crewOf("researcher", "payments", "writer")+financeOnly)
	c.send(hello, forUser(c.token("bob", "finance"))).ok()
	forBob := c.serving(c.peer.last())
	c.send(hello, forUser(c.token("ann", "finance"))).ok()
	c.peer.servesTask()
	begun := c.onward()("payments", hello).ok()

	c.post("/a2a/payments/tasks:get", `{"id":"t"}`, forBob...).refused(404, "A2A_TASK_NOT_FOUND")
	c.post("/a2a/payments/tasks:get", `{"id":"t"}`, c.as("writer")).refused(404, "A2A_TASK_NOT_FOUND")
	c.post("/a2a/payments/tasks:get", `{"id":"t"}`, c.as("researcher")).ok()
	c.post("/a2a/payments/message:send", withID(hello, "taskId", "t"), c.as("researcher")).ok()
	onward := c.onward()("writer", hello).ok()

	events := c.trail()
	equal(t, "the user below a later turn", events.of(onward)[audit.HopIntent].User, events.of(begun)[audit.HopIntent].User)
}

func TestAnApproverSeesWhoIsAsking(t *testing.T) {
	ops := newInbox(t)
	c := newCompany(t, withUsers, approvalSettings(ops, ""))
	ann := forUser(c.token("<b>ann</b>", "finance"))
	id := c.send(refundLater, ann).ok().taskID()
	link := ops.link()
	page := c.visit("GET", link, nil).body
	contains(t, "the approval page", page, "&lt;b&gt;ann&lt;/b&gt;", "finance", "as verified by corp")
	equal(t, "the page shows a claim that is not listed", strings.Contains(page, "unlisted"), false)
	contains(t, "the CLI", c.cli("approvals", "show", strings.TrimPrefix(id, "approval-")), `For "<b>ann</b>"`)

	c.peer.servesTask()
	c.decide(link, "approve", "")
	c.eventually("the message is sent", func() bool { return c.messagesAtPeer() == 1 })
	c.eventually("its user can follow it", func() bool {
		return c.post("/a2a/researcher/tasks:get", `{"id":"`+id+`"}`, ann).ok().get("result", "status", "state").Text() == "working"
	})
	c.post("/a2a/researcher/tasks:get", `{"id":"t"}`, forUser(c.token("bob"))).refused(404, "A2A_TASK_NOT_FOUND")
	c.wantNowhere("ann</b>", "finance")
}

func TestARuleReadsTheChain(t *testing.T) {
	t.Parallel()
	const rules = `
policies:
  - {id: refunds, target: payments, when: "!('write:refunds' in chain.authority)", action: DENY}
  - {id: near, target: writer, when: "chain.depth != 2 || chain.root != 'planner'", action: DENY}
`
	for _, mode := range []string{"enforce", "observe"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, crewOf("researcher", "writer", "payments")+rules+"delegation: {mode: "+mode+"}")
			w.peer.worksOnEverything()
			under := func(authority string) func(to, body string, options ...option) *response {
				w.send(enveloped(hello, `{"authority_scope":`+authority+`}`)).ok()
				return w.onward()
			}
			reader := under(`["read:*"]`)
			reader("payments", hello).refused(403, "A2A_POLICY_DENIED", "refunds")
			reader("payments", enveloped(hello, `{"authority_scope":["write:refunds"]}`)).refused(403, "A2A_POLICY_DENIED")
			reader("payments", hello, header(forward.Header, "")).refused(403, "A2A_POLICY_DENIED")
			reader("writer", hello).ok()
			w.post("/a2a/writer/message:send", hello).refused(403, "A2A_POLICY_DENIED", "near")

			writer := under(`["write:*"]`)
			writer("payments", enveloped(hello, `{"authority_scope":[]}`)).refused(403, "A2A_POLICY_DENIED")
			w.peer.servesTask()
			writer("payments", hello).ok()
			writer("writer", hello).ok()
			for _, agent := range []string{"payments", "writer"} { // a call about a task stands where the task does
				w.post("/a2a/"+agent+"/tasks:get", `{"id":"t"}`, w.as("researcher")).ok()
				w.post("/a2a/"+agent+"/message:send", withID(hello, "taskId", "t"), w.as("researcher")).ok()
			}
		})
	}
}

func TestRulesOnUsersAndChainsCanBeTriedAndReplayed(t *testing.T) {
	settings := crewOf("researcher", "payments")
	c := newCompany(t, withUsers, settings)
	c.peer.worksOnEverything()
	for _, user := range []string{"ann", "bob", "eve"} {
		c.send(enveloped(hello, `{"authority_scope":["write:*"]}`), forUser(c.token(user))).ok()
		c.onward()("payments", hello).ok()
	}
	settings = c.trusting(withUsers) + settings + `
policies:
  - {id: chained, target: payments, when: "chain.root != 'planner' || chain.depth != 2 || !('write:refunds' in chain.authority)", action: DENY}
  - {id: finance, target: payments, when: "!('finance' in user.groups)", action: DENY}
`
	draft := c.save(c.file(settings))
	users := c.save("users: [{subject: ann, claims: {groups: [finance]}}, {subject: bob, claims: {groups: [sales]}}]")
	c.eventually("every hop is replayed", func() bool {
		report := strings.Join(strings.Fields(c.cli("policy", "test", "--replay", "--config", draft, "--users", users)), " ")
		return strings.Contains(report, "1 ALLOW DENY finance") && strings.Contains(report, "1 ALLOW unknown finance")
	})

	contains(t, "the tests' results", c.cli("policy", "test", "--config", draft, c.save(`
tests:
  - {source: researcher, target: payments, expect: DENY, rule: chained}
  - source: researcher
    target: payments
    chain: {root: planner, authority: ["write:*"]}
    user: {subject: ann, claims: {groups: [finance]}}
    expect: ALLOW
`)), "ALLOW by default-policy")
	c.apply(settings)
	contains(t, "the verdict", c.cli("policy", "try", "payments", "--source", "researcher", "--root", "planner", "--authority", "read:*,write:*",
		"--user", "bob", "--claims", `{"groups":["sales"]}`), "DENY: finance")
}
