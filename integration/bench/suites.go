package main

import (
	"cmp"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func (bed *testbed) hops(out *report) error {
	body := sends(1000)
	trials := []trial{
		{name: "no proxy", url: bed.agent, body: body},
		{name: "bare reverse proxy", url: bed.bare, body: body},
		{name: "the same, with two synced writes", url: bed.synced, body: body},
		bed.gateway.to("Hopgate", "agent", body),
		bed.gateway.to("Hopgate, translating 0.3 to 1.0", "v1", body),
	}
	trials = append(trials, others...)
	single, err := compare(1, trials...)
	if err != nil {
		return err
	}
	loaded, err := compare(64, trials...)
	if err != nil {
		return err
	}
	added := func(i int) float64 { return ms(single[i].p50 - single[0].p50) }
	out.row("A 1 KB message\tadded p50, 1 connection\tof the synced proxy\thops/s, 64 connections\tof the bare proxy")
	for i := 1; i < len(trials); i++ {
		out.row("%s\t%.2f ms\t%.2f×\t%.0f\t%.0f%%",
			trials[i].name, added(i), added(i)/added(2), loaded[i].perSecond, 100*loaded[i].perSecond/loaded[1].perSecond)
	}
	return nil
}

func (bed *testbed) kinds(out *report) error {
	service, serviceErr := bed.issuer.token("https://services.example", "svc-planner")
	person, personErr := bed.issuer.token("https://people.example", "ana@example.com")
	if err := cmp.Or(serviceErr, personErr); err != nil {
		return err
	}
	g, body := bed.gateway, sends(1000)
	plain, message := g.to("a task for an answer", "agent", body), g.to("a message for an answer", "message", body)
	trials := []trial{
		plain,
		message,
		{name: "the same, each in a new session", url: message.url, key: g.key, body: body, lone: true},
		{name: "a repeated token", url: plain.url, key: service, body: body},
		{name: "the same, and a user's", url: plain.url, key: service, user: person, body: body},
		g.to("an envelope, which begins a tree", "agent", enveloped),
		{name: "a tool call", url: g.URL() + "/mcp/tools", key: g.key, body: toolCalls(1000)},
		{name: "the proxy with two synced writes", url: bed.synced, body: body},
		{name: "the bare proxy", url: bed.bare, body: body},
	}
	results, err := compare(64, trials...)
	out.row("A hop with\thops/s, 64 connections\tof the first\tof the bare proxy")
	for i, r := range results {
		out.row("%s\t%.0f\t%.0f%%\t%.0f%%",
			trials[i].name, r.perSecond, 100*r.perSecond/results[0].perSecond, 100*r.perSecond/results[len(results)-1].perSecond)
	}
	return err
}

var enveloped = messages("message/send", 1000, `"metadata":{"delegation":{"budget":{"tokens":100}}},`)

func (bed *testbed) sizes(out *report) error {
	var trials []trial
	for _, characters := range []int{1000, 50_000, 500_000} {
		name, body := fmt.Sprint(characters, " characters"), sends(characters)
		trials = append(trials, bed.gateway.to(name, "agent", body), trial{name: name, url: bed.bare, body: body})
	}
	results, err := compare(1, trials...)
	out.row("A message of\tp50\tmore than the smallest\tp50 of the bare proxy")
	for i := 0; i < len(results); i += 2 {
		out.row("%s\t%.2f ms\t%.2f ms\t%.2f ms",
			trials[i].name, ms(results[i].p50), ms(results[i].p50-results[0].p50), ms(results[i+1].p50))
	}
	return err
}

func (bed *testbed) calls(out *report) error {
	g := bed.gateway
	first, err := g.to("", "agent", sends(1000)).once()
	if err != nil {
		return err
	}
	notification, err := bed.notifications()
	if err != nil {
		return err
	}
	get := `{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"id":` + rawjson.MustParse(first).Get("result", "id").String() + `}}`
	trials := []trial{
		g.to("message/send", "agent", sends(1000)),
		g.to("the same, with an envelope", "agent", enveloped),
		g.to("message/stream, one event", "stream-1", messages("message/stream", 1000, "")),
		g.to("tasks/get", "agent", func(int) string { return get }),
		{name: "a card", url: g.URL() + "/a2a/agent", key: g.key, want: "signatures"},
		notification,
		g.list("a page of hops", "hops"),
		g.list("a page of agents", "agents"),
	}
	single, err := compare(1, trials...)
	if err != nil {
		return err
	}
	loaded, err := compare(16, trials...)
	out.row("Through Hopgate\tp50, 1 connection\ta second, 16 connections")
	for i := range loaded {
		out.row("%s\t%.2f ms\t%.0f", trials[i].name, ms(single[i].p50), loaded[i].perSecond)
	}
	return err
}

// notifications returns a trial of a peer's posts to its callback, each of
// which the gateway screens, records and delivers.
func (bed *testbed) notifications() (trial, error) {
	webhook := `"configuration":{"pushNotificationConfig":{"url":"` + bed.agent + `/webhook"}},`
	if _, err := bed.gateway.to("", "pushing", messages("message/send", 100, webhook)).once(); err != nil {
		return trial{}, err
	}
	callback, text := <-bed.pushConfigs, prose(1000)
	var sent atomic.Int64
	const task = `{"kind":"task","id":"pushed","status":{"state":"working",` +
		`"message":{"messageId":"m%d","parts":[{"kind":"text","text":%q}]}}}`
	return trial{
		name: "a push notification", url: callback.Get("url").Text(), key: callback.Get("token").Text(), want: "{", serial: true,
		body: func(int) string { return fmt.Sprintf(task, sent.Add(1), text) },
	}, nil
}

func (bed *testbed) streams(out *report) error {
	body := messages("message/stream", 1000, "")
	trials := []trial{
		{name: "no proxy", url: bed.agent + "/stream/1000", body: body},
		{name: "bare reverse proxy", url: bed.bare + "/stream/1000", body: body},
		bed.gateway.to("Hopgate", "stream-1000", body),
	}
	results, err := compare(1, trials...)
	out.row("A stream of 1,000 events\tp50\tadded for each event")
	for i := range results {
		out.row("%s\t%.1f ms\t%.4f ms", trials[i].name, ms(results[i].p50), ms(results[i].p50-results[0].p50)/1000)
	}
	return err
}

// scale compares fresh gateways, one of which has ten times the hops stored.
func (bed *testbed) scale(out *report) error {
	var sending, finding []trial
	for _, c := range []struct {
		name                string
		rules, agents, hops int
	}{
		{"50 rules, 100 agents, 10,000 hops", 50, 100, 10_000},
		{"500 rules", 500, 100, 10_000},
		{"1,000 agents", 50, 1000, 10_000},
		{"100,000 hops", 50, 100, 100_000},
	} {
		g, err := bed.startGateway(c.rules, c.agents)
		if err != nil {
			return err
		}
		send, first := g.to(c.name, "agent", sends(1000)), "session-"+strconv.FormatInt(sessions.Load()+1, 36)
		for stored := 0.0; stored < float64(c.hops); {
			r, err := send.measure(64, time.Second/2)
			if stored += r.perSecond / 2; err != nil {
				return err
			}
		}
		sending, finding = append(sending, send), append(finding, g.list(c.name, "hops?session="+first))
	}
	found, err := compare(1, finding...)
	if err != nil {
		return err
	}
	sent, err := compare(1, sending...)
	out.row("A workspace with\tp50 of a hop\tp50 of finding the oldest session")
	for i := range sent {
		out.row("%s\t%.2f ms\t%.2f ms", sending[i].name, ms(sent[i].p50), ms(found[i].p50))
	}
	return err
}

func (bed *testbed) memory(out *report) error {
	g, err := bed.startGateway(policyRules, 100)
	if err != nil {
		return err
	}
	idle, _, err := g.memory()
	if err != nil {
		out.row("Memory is measured only on Linux: %v", err)
		return nil
	}
	large := g.to("", "large", sends(1000))
	large.want = "[EMAIL_ADDRESS]"
	var peaks [5]int
	for i := range peaks {
		if _, err := large.once(); err != nil {
			return err
		}
		if _, peaks[i], err = g.memory(); err != nil {
			return err
		}
	}
	out.row("Resident memory\t\nidle\t%d MiB", idle)
	out.row("peak with a 16 MiB reply under REDACT\t%d MiB\npeak over five in a row\t%d MiB", peaks[0], peaks[4])
	return nil
}

func (bed *testbed) soak(length time.Duration) error {
	const samples = 10
	send := bed.gateway.to("", "agent", sends(1000))
	for i := range samples {
		r, err := send.measure(64, length/samples)
		if err != nil {
			return err
		}
		resident, _, err := bed.gateway.memory()
		if err != nil {
			return err
		}
		fmt.Printf("%8v  %6.0f hops/s  %4d MiB resident\n", length/samples*time.Duration(i+1), r.perSecond, resident)
	}
	return nil
}
