package integration

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
)

// A company is a world whose workspace trusts the issuer corp.
type company struct {
	*world
	provider *oidctest.Provider
}

func newCompany(t *testing.T, issuer, settings string) company {
	t.Parallel()
	c := company{worldOn(t, deployment), oidctest.Start(t)}
	c.apply(c.trusting(issuer) + settings)
	return c
}

func (c company) trusting(more string) string {
	return "issuers: [{id: corp, url: '" + c.provider.URL + "', audience: hopgate, " + more + "}]\n"
}

func (c company) token(subject string, groups ...string) string {
	return c.provider.Token(oidctest.Claims{"aud": "hopgate", "sub": subject, "groups": groups, "email": subject + "@unlisted.example"})
}

// brief returns a token that expires in a few seconds, and a function that waits until it has.
func (c company) brief(subject string) (token string, expire func()) {
	token = c.provider.Token(oidctest.Claims{"aud": "hopgate", "sub": subject, "exp": time.Now().Unix() + int64(treeSize(4, 20))})
	return token, func() {
		c.eventually("the token expires", func() bool {
			return c.do("GET", "/ledger/search", "", bearing(token)).status == http.StatusUnauthorized
		})
	}
}

func bearing(token string) option { return header("Authorization", "Bearer "+token) }

const tokenKeys = `
keys:
  - {id: services, issuer: corp, subject: "svc-*", scopes: [a2a:read]}
  - {id: planners, agent: planner, issuer: corp, subject: "svc-planner*"}
  - {id: canary, issuer: corp, subject: svc-planner-canary, caps: {daily: 1}}
`

func TestATokenOpensTheNarrowestKeyForItsSubject(t *testing.T) {
	c := newCompany(t, "", tokenKeys)
	token := c.token("svc-planner-1")
	sent := c.send(hello, bearing(token)).ok()
	c.post("/a2a/researcher/tasks:get", `{"id":"`+sent.taskID()+`"}`, bearing(c.token("svc-planner-2"))).ok()
	c.send(hello, bearing(c.token("svc-billing"))).refused(403, "A2A_SCOPE_DENIED")
	c.send(hello, bearing(c.token("svc-planner-canary"))).ok()
	equal(t, "the capped key's second call", c.send(hello, bearing(c.token("svc-planner-canary"))).status, http.StatusTooManyRequests)
	for _, subject := range []string{"SVC-PLANNER", "my-svc-planner"} {
		c.send(hello, bearing(c.token(subject))).refused(401, "A2A_UNAUTHENTICATED", "subject")
	}

	event := c.trail().of(sent)[audit.HopIntent]
	equal(t, "the caller", event.KeyID+" "+event.Source+" "+event.User, "planners planner ")
	equal(t, "the peer's Authorization", c.peer.calls()[0].Header.Get("Authorization"), "")
	c.wantNowhere(token, "svc-planner-1")
}

func TestARevokedSubjectDoesNotFallThroughToAWiderKey(t *testing.T) {
	const wide = "keys:\n  - {id: all, issuer: corp, subject: '*'}\n"
	const narrow = wide + "  - {id: one, issuer: corp, subject: svc-one}\n  - {id: some, issuer: corp, subject: 'job-*'}\n"
	c := newCompany(t, "", narrow)
	wantRevoked := func() {
		t.Helper()
		for _, subject := range []string{"svc-one", "job-7"} {
			c.comesTo("A2A_UNAUTHENTICATED", func() *response { return c.send(hello, bearing(c.token(subject))) })
			c.send(hello, bearing(c.token("svc-two"))).ok()
		}
	}
	c.cli("keys", "revoke", "one")
	c.cli("keys", "revoke", "some")
	wantRevoked()
	must(admin.Apply.Call(t.Context(), c.admin(), admin.Application{File: c.file(c.trusting("") + wide), Prune: true}))(t)
	wantRevoked()
	c.apply(c.trusting("") + strings.ReplaceAll(narrow, "id: one", "id: renamed"))
	wantRevoked()

	c.cli("keys", "create", "again", "--issuer", "corp", "--subject", "svc-one")
	c.comesTo("", func() *response { return c.send(hello, bearing(c.token("svc-one"))) })
	_, err := c.tryCLI("keys", "rotate", "again", "-w", c.workspace)
	contains(t, "the rotation's error", err, "has no secret")
}

func TestARevocationFollowsItsIssuer(t *testing.T) {
	const wide = "keys: [{id: all, issuer: corp, subject: '*'}]\n"
	c := newCompany(t, "", wide)
	for id, subject := range map[string]string{"one": "svc-one", "some": "job-*", "later": "svc-later"} {
		c.cli("keys", "create", id, "--issuer", "corp", "--subject", subject)
	}
	c.cli("keys", "revoke", "one")
	c.cli("keys", "revoke", "some")
	send := func(audience, subject string) func() *response {
		return func() *response {
			return c.send(hello, bearing(c.provider.Token(oidctest.Claims{"aud": audience, "sub": subject})))
		}
	}
	wantRevoked := func(audience string, subjects ...string) {
		t.Helper()
		time.Sleep(defaults.ConfigFreshness) // a call that passes on the old configuration would show nothing
		send(audience, "svc-two")().ok()
		for _, subject := range subjects {
			send(audience, subject)().refused(401, "A2A_UNAUTHENTICATED", "revoked")
		}
	}
	prune := func(settings string) {
		must(admin.Apply.Call(t.Context(), c.admin(), admin.Application{File: c.file(settings), Prune: true}))(t)
	}
	named := func(id string) string { return strings.ReplaceAll(c.trusting("")+wide, "corp", id) }

	c.apply(named("renamed"))
	c.cli("keys", "revoke", "later") // which was made under the old name
	wantRevoked("hopgate", "svc-one", "job-7", "svc-later")

	prune("")
	prune(strings.Replace(named("back"), "hopgate", "second", 1))
	wantRevoked("second", "svc-one", "job-7", "svc-later")

	c.provider = oidctest.Start(t) // the same issuer at a new URL, and then under a new name
	prune(named("back"))
	prune(named("moved"))
	wantRevoked("hopgate", "svc-one", "job-7", "svc-later")

	c.cli("keys", "create", "again", "--issuer", "moved", "--subject", "svc-one")
	prune(named("last"))
	wantRevoked("hopgate", "job-7")
	send("hopgate", "svc-one")().ok()
}

func TestAKeyForTokensIsMadeAndShownByTheCLITheAPIAndTheConsole(t *testing.T) {
	c := newCompany(t, "", "")
	v := c.signedIn(c.Token())
	contains(t, "the CLI's answer", c.cli("keys", "create", "cli", "--issuer", "corp", "--subject", "cli-*"), "takes the tokens of corp")
	created := must(admin.CreateKey.Call(t.Context(), c.byContract(), admin.NewKey{
		Named: admin.Named{Workspace: c.workspace, ID: "api"}, Issuer: "corp", Subject: "api-*",
	}))(t)
	equal(t, "the API's secret and hash", created.Secret+string(created.SHA256), "")

	contains(t, "the form", v.view(c.page("keys/new")).body, "Tokens from corp")
	for cause, form := range map[string]url.Values{
		"the subject of the issuer": {"issuer": {"corp"}}, "the ID of the issuer": {"subject": {"x"}},
		"nobody under": {"issuer": {"nobody"}, "subject": {"x"}}, "already has this issuer": {"issuer": {"corp"}, "subject": {"cli-*"}},
	} {
		form.Set("id", "console")
		contains(t, "the refused form", v.submit(c.page("keys/new"), form).body, cause)
	}
	list := v.submit(c.page("keys/new"), url.Values{"id": {"console"}, "issuer": {"corp"}, "subject": {"<console>-*"}})
	contains(t, "the console's list", list.body, "The key is created", "cli-*", "api-*", "&lt;console&gt;-*")
	contains(t, "the page to rotate it", v.view(c.page("keys/console/rotate")).body, "has no secret")
	contains(t, "the CLI's list", c.cli("keys", "list"), "corp", "cli-*", "api-*", "<console>-*")
	for _, subject := range []string{"cli-1", "api-1", "<console>-1"} {
		c.comesTo("", func() *response { return c.send(hello, bearing(c.token(subject))) })
	}
}

func TestATokenOpensOnlyItsOwnWorkspace(t *testing.T) {
	c := newCompany(t, "users: true", tokenKeys)
	other := company{worldOn(t, deployment), c.provider}
	_, err := admin.Apply.Call(t.Context(), c.admin(), admin.Application{File: other.file(c.trusting(""))})
	contains(t, "the error of a second claim", err, "issuers[0].audience", "another workspace")
	other.apply(strings.Replace(c.trusting("users: true"), "hopgate", "theirs",
		1) + tokenKeys + "agents: [{id: secret, endpoint: $PEER, protocol: '0.3'}]")

	claims := func(audience any) string {
		return c.provider.Token(oidctest.Claims{"aud": audience, "sub": "svc-planner"})
	}
	c.post("/a2a/secret/message:send", hello, bearing(claims("theirs"))).ok()
	c.post("/a2a/secret/message:send", hello, bearing(claims("hopgate"))).refused(404, "A2A_AGENT_NOT_FOUND")
	c.send(hello, bearing(claims("hopgate")), forUser(claims("theirs"))).refused(401, "A2A_USER_UNAUTHENTICATED", "audience")
	c.send(hello, bearing(claims([]string{"hopgate", "theirs"}))).refused(401, "A2A_UNAUTHENTICATED", "two workspaces")
	c.send(hello, bearing(claims([]string{"vault", "hopgate"}))).ok()
	c.send(hello, bearing(claims("nobody's"))).refused(401, "A2A_UNAUTHENTICATED", "audience")

	stranger := company{provider: oidctest.Start(t)}
	c.send(hello, bearing(stranger.token("svc-planner"))).refused(401, "A2A_UNAUTHENTICATED", "trusts the token's issuer")
	equal(t, "the fetches from an issuer that nobody named", stranger.provider.Fetches.Load(), 0)
	forged := stranger.provider.Token(oidctest.Claims{"iss": c.provider.URL, "aud": "hopgate", "sub": "svc-planner"})
	c.send(hello, bearing(forged)).refused(401, "A2A_UNAUTHENTICATED", "does not publish")
}

func TestASecretCanHaveTheShapeOfAToken(t *testing.T) {
	t.Parallel()
	w := worldOn(t, deployment)
	w.secrets["planner"], w.secrets["other"] = oidctest.Start(t).Token(oidctest.Claims{"aud": "x"}), "ey."+w.workspace+".x"
	w.apply("")
	w.send(hello).ok()
	w.send(hello, w.as("other")).ok()
}

func TestAdmittedWorkOutlastsItsTokenButNotItsKey(t *testing.T) {
	t.Parallel()
	t.Run("a hold and a deferred message", func(t *testing.T) {
		needsLongCalls(t)
		ops := newInbox(t)
		c := newCompany(t, "users: true", approvalSettings(ops, "")+tokenKeys)
		token, expire := c.brief("svc-planner")
		decide := c.asking(ops, "the hold", func() *response { return c.send(refund, bearing(token)) })
		c.send(strings.Replace(refundLater, "Refund", "Return", 1), bearing(token)).ok()
		later := ops.link()
		expire()
		c.apply(c.trusting("users: true") + approvalSettings(ops, "") + tokenKeys + "caps: {daily: 1000}")
		decide("approve").ok()
		c.decide(later, "approve", "")
		c.eventually("both are sent", func() bool { return c.messagesAtPeer() == 2 })

		deferred := c.send(strings.Replace(refundLater, "Refund", "Repay", 1), bearing(c.token("svc-planner-9"))).ok().taskID()
		later = ops.link()
		c.cli("keys", "create", "nine", "--issuer", "corp", "--subject", "svc-planner-9")
		c.cli("keys", "revoke", "nine")
		c.decide(later, "approve", "")
		c.eventually(deferred+" is refused", func() bool { return strings.Contains(c.visit("GET", later, nil).body, "revoked") })
		equal(t, "the messages at the peer", c.messagesAtPeer(), 2)
	})
	t.Run("a stream", func(t *testing.T) {
		needsStreaming(t)
		c := newCompany(t, "", tokenKeys)
		expired := make(chan struct{})
		c.peer.plays(func(w http.ResponseWriter, call peerCall) {
			call.emit(w, working)
			select {
			case <-expired:
				call.emit(w, working)
			case <-call.Context().Done():
			}
			<-call.Context().Done()
		})
		token, expire := c.brief("svc-planner")
		s := c.stream(bearing(token))
		s.advance()
		expire()
		close(expired)
		equal(t, "an event after the expiry", s.advance() && s.code() == "", true)
		c.cli("keys", "revoke", "planners")
		contains(t, "the stream's end", s.rest()+s.body, "A2A_UNAUTHENTICATED", "revoked")
	})
}

func TestTheCardNamesTheWorkspacesSchemes(t *testing.T) {
	c := newCompany(t, "", tokenKeys)
	c.publishCard("Researches", "")
	token := bearing(c.token("svc-planner"))
	card := c.card("", token).ok()
	equal(t, "the requirements", card.get("security").String(), `[{"issuer-corp":[]}]`)
	equal(t, "the scheme", card.get("securitySchemes", "issuer-corp", "type").Text(), "openIdConnect")
	equal(t, "its URL in 1.0", c.card("", token, header("A2A-Version", "1.0")).get("securitySchemes",
		"issuer-corp", "openIdConnectSecurityScheme", "openIdConnectUrl").Text(),
		c.provider.URL+"/.well-known/openid-configuration")

	c.cli("keys", "create", "static")
	c.eventually("the card names both", func() bool {
		return c.card("", token).get("security").String() == `[{"hopgate":[]},{"issuer-corp":[]}]`
	})
}
