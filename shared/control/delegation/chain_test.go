package delegation_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
)

func TestALoopStopsAtItsFirstRepeatWithoutTheStore(t *testing.T) {
	for rule, otherSkill := range map[chain.Rule]*refusal.Kind{
		"": nil, chain.Agent: refusal.DelegationLoop, chain.Organisation: refusal.DelegationLoop,
	} {
		g := newGateway(t, "")
		g.settings.Rule = rule
		c := g.start("a", "b:x", "").ok().then("c", "").ok()
		c.then("a:any", "").is(refusal.DelegationLoop)
		c.then("b:X", "").is(refusal.DelegationLoop)
		c.then("b:y", "").is(otherSkill)
		for range 5 {
			h := c.then("d", "").ok()
			h.answer(task("t", "completed", ""))
			equal(t, h.Incoming(), c.header.Get(delegation.ChainHeader))
			equal(t, h.request.Body, message("").Body)
		}
		equal(t, g.store.Trips(), 0)
	}
}

func TestTheLargestChainAtFullDepthIsAKilobyte(t *testing.T) {
	g := newGateway(t, "")
	session := strings.Repeat("s", 256)
	h := g.admit(g.call("a", "1", http.Header{"X-Session-Id": {session}}, message(`{"root_task_id":"`+strings.Repeat("r", 128)+`"}`)))
	for i := 2; i <= 8; i++ {
		h.header.Set("X-Session-Id", "another")
		h = h.then(strconv.Itoa(i), "").ok()
	}
	equal(t, h.Session(), session)
	equal(t, len(h.header.Get(delegation.ChainHeader)) < 1024, true)
	h.then("9", "").is(refusal.DelegationDepth)
}

func TestAChainServesOnlyItsHolder(t *testing.T) {
	g := newGateway(t, "")
	g.keys["b"] = delegation.KeySettings{NeverRoot: true}
	sent := g.start("a", "b", "").ok()
	sent.then("c", "").ok()
	g.start("b", "c", "").is(refusal.ChainRequired)
	for want, changes := range map[*refusal.Kind][]func(*delegation.Call){
		refusal.ChainInvalid: {
			func(c *delegation.Call) { c.Caller.Agent = "x" },
			func(c *delegation.Call) { c.Caller.Agent, c.Caller.Key = "", "b" },
			func(c *delegation.Call) { c.Caller.Workspace = "other" },
			func(c *delegation.Call) { c.Header = newGateway(t, "").start("a", "b", "").header },
		},
		refusal.ChainExpired: {func(c *delegation.Call) { c.Time = c.Time.Add(25 * time.Hour) }},
	} {
		for _, change := range changes {
			call := g.call("b", "c", sent.header, message(""))
			change(&call.Call)
			g.admit(call).is(want)
		}
	}
}

func TestObserveRecordsAndOffDoesNothing(t *testing.T) {
	g := newGateway(t, "")
	g.settings.Mode = delegation.Observe
	b := g.start("a", "b", `{"root_task_id":"r","budget":{"max_fanout":0}}`).ok()
	equal(t, b.then("a", "").ok().Audit().Violation, refusal.DelegationLoop.Code)
	c := b.then("c", "").ok()
	c.answer(task("t", "completed", ""))
	equal(t, g.view("r").Rows[0].Violation, refusal.FanoutExceeded.Code)
	equal(t, g.start("x", "b", `{"root_task_id":"r"}`).ok().Ref(), delegation.Ref{})
	equal(t, g.start("x", "b", `7`).ok().Violation, refusal.EnvelopeInvalid.Code)

	g.settings.Mode = delegation.Off
	h := g.start("a", "a", `7`).ok()
	equal(t, h.header.Get(delegation.ChainHeader)+h.sent().String(), "7")
}

func FuzzOnlyAMintedChainOpens(f *testing.F) {
	g := newGateway(f, "")
	minted := g.start("a", "b", "").header.Get(delegation.ChainHeader)
	for _, seed := range []string{minted, minted[:40], "0" + minted, minted + "\n", "2" + minted[1:], ".", "1."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		_, err := g.begin(g.call("b", "c", http.Header{delegation.ChainHeader: {token}}, message("")))
		if token != "" && token != minted {
			refused(t, err, refusal.ChainInvalid)
		}
	})
}

func BenchmarkPlainHop(b *testing.B) {
	g := newGateway(b, "")
	for name, header := range map[string]http.Header{"root": nil, "chained": g.start("x", "y", "").then("a", "").header} {
		call, out := g.call("a", "b:skill", header, message("")), http.Header{}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for ctx := b.Context(); b.Loop(); {
				step := must(g.begin(call))
				must(0, step.Check(ctx, 0))
				must(step.Terms(ctx)).Attach(call.request, out)
			}
		})
	}
}
