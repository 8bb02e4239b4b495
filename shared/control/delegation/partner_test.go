package delegation_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/partner"
	"github.com/hopgate/hopgate/shared/port/egress"
)

// partners returns two gateways. One pins the other's keys, and one fetches them.
func partners(t *testing.T) (a, b *gateway) {
	t.Helper()
	a, b = newGateway(t, "org-a"), newGateway(t, "org-b")
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { must(w.Write(must(a.signer.JWKS(r.Context())))) }))
	t.Cleanup(keys.Close)
	a.settings.Partners = []partner.Partner{{Name: "org-b", JWKS: string(must(b.signer.JWKS(t.Context())))}}
	b.settings.Partners = []partner.Partner{{Name: "org-a", JWKSURL: keys.URL}}
	a.keys["partner"], b.keys["partner"] = delegation.KeySettings{Partner: "org-b"}, delegation.KeySettings{Partner: "org-a"}
	a.agents["researcher"] = delegation.AgentSettings{Organisation: "org-b", ShareMetadata: []string{"locale"}}
	b.agents["their-planner"] = delegation.AgentSettings{Organisation: "org-a", RemoteID: "planner"}
	b.agents["writer"] = delegation.AgentSettings{Organisation: "org-a"}
	must(0, a.settings.Validate(egress.Rules{}))
	return a, b
}

func (g *gateway) receive(sent *hop, agent string) *hop {
	return g.admit(g.call("partner", agent, sent.header, sent.request))
}

func TestTwoGatewaysStopALoopBetweenThem(t *testing.T) {
	a, b := partners(t)
	there := b.receive(a.start("planner", "researcher", whole).ok(), "researcher").ok()
	equal(t, there.sent().With(rawjson.String("org-a:rt-7f3a:hop-1"), "idempotency_key"), rawjson.MustParse(whole))
	there.then("their-planner", "").is(refusal.DelegationLoop)
	equal(t, len(b.view("rt-7f3a@org-a").Hops[0].Children), 1)

	b.settings.Mode = delegation.Observe // org-a does not depend on org-b's guard
	a.receive(there.then("their-planner", "").ok(), "planner").is(refusal.DelegationLoop)
	a.receive(there.then("writer", "").ok(), "writer").ok()
	a.settings.Rule = chain.Organisation
	a.receive(there.then("writer", "").ok(), "writer").is(refusal.DelegationLoop)
}

func TestOnlyAncestryAndSharedMetadataCross(t *testing.T) {
	a, b := partners(t)
	inner := a.start("planner", "helper", "").ok()
	inner.header.Set("X-Session-Id", "private")
	request := message("").WithParam(rawjson.MustParse(`{"memo":"private","locale":"cy","skill":"find"}`),
		"metadata").WithParam(rawjson.MustParse(`{"user":"private"}`), "message", "metadata")
	sent := a.admit(a.call("helper", "researcher:find", inner.header, request)).ok()
	equal(t, len(sent.header), 1)
	equal(t, strings.Contains(sent.request.Body.String(), "private"), false)
	equal(t, sent.request.Params.Get("metadata").With(rawjson.Value{}, "delegation"), rawjson.MustParse(`{"locale":"cy","skill":"find"}`))
	sent.request = sent.request.WithParam(rawjson.MustParse(`{"hop":1}`), "metadata", "delegation") // only what was signed counts
	there := b.receive(sent, "researcher:find").ok()
	equal(t, there.sent("hop"), rawjson.Int(2))
	there.then("their-planner", "").is(refusal.DelegationLoop)
}

func TestASignedEnvelopeIsGoodOnceFromItsPartner(t *testing.T) {
	a, b := partners(t)
	sent := a.start("planner", "researcher", whole).ok()
	impostor := newGateway(t, "org-a")
	impostor.agents = a.agents
	b.receive(impostor.start("planner", "researcher", whole).ok(), "researcher").is(refusal.SignatureInvalid)
	b.start("partner", "researcher", whole).is(refusal.SignatureInvalid)
	b.admit(b.call("local", "researcher", sent.header, sent.request)).is(refusal.PartnerNotTrusted)
	b.receive(sent, "another").is(refusal.DelegateMismatch)
	for _, change := range []func(*delegation.Call){
		func(c *delegation.Call) { c.Settings.Organisation = "org-c" },
		func(c *delegation.Call) { c.Time = c.Time.Add(7 * time.Minute) },
	} {
		call := b.call("partner", "researcher", sent.header, sent.request)
		change(&call.Call)
		b.admit(call).is(refusal.SignatureInvalid)
	}
	b.receive(sent, "researcher").ok()
	b.receive(sent, "researcher").is(refusal.EnvelopeReplayed)
}

func TestAPartnerCanBeAskedToNarrow(t *testing.T) {
	a, b := partners(t)
	b.settings.Partners[0].Authority, b.settings.Partners[0].AskToNarrow = envelope.Scope{"read:*"}, true
	sent := a.start("planner", "researcher", whole).ok()
	there := b.receive(sent, "researcher").is(refusal.AuthorityDenied)
	reply, _ := there.InputRequired(refusal.From(there.err))
	equal(t, reply.Result.Get("status", "state"), rawjson.String("input-required"))
	sent.answer(reply.Result.String())
	equal(t, a.view("rt-7f3a").Open, 0)
}
