package session_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A model is the manual's rules, over a session's whole history.
type model struct {
	agents      string
	admitted    []time.Time
	killedUntil time.Time
}

const modelRate, modelKill = 9, 20

func (m *model) kill(now time.Time) { *m = model{killedUntil: now.Add(modelKill * time.Second)} }

func (m *model) hop(agent string, now time.Time) string {
	m.admitted = slices.DeleteFunc(m.admitted, func(at time.Time) bool { return now.Sub(at) > time.Minute })
	switch {
	case now.Before(m.killedUntil):
		return "K"
	case len(m.admitted) == modelRate:
		return "R"
	}
	m.agents, m.admitted = m.agents+agent, append(m.admitted, now)
	loops := strings.HasSuffix(m.agents, strings.Repeat(agent, 5))
	for length := 2; length <= min(4, len(m.agents)); length++ {
		cycle := m.agents[len(m.agents)-length:]
		loops = loops || strings.Trim(cycle, agent) != "" && strings.HasSuffix(m.agents, strings.Repeat(cycle, 3))
	}
	if loops {
		m.kill(now)
		return "L"
	}
	return "."
}

// play takes two bytes for each event, and returns the verdicts that it met.
// Writes land up to twice, and compactions land or are lost.
func play(t *testing.T, script []byte) map[string]bool {
	t.Helper()
	s := session.Session{ID: "s", Settings: session.Settings{HopsPerMinute: new(modelRate), KillSeconds: modelKill}}
	var m model
	var item store.Item
	now, met := time.Unix(2e9, 0), map[string]bool{}
	for i := 0; i+1 < min(len(script), 1000); i += 2 {
		what, noise := script[i], script[i+1]
		now = now.Add(time.Duration(noise/24) * time.Second)
		switch what {
		case 255:
			ops, _ := s.Kill(now)
			write(&item, ops...)
			m.kill(now)
		case 254:
			ops, _ := s.Release(now)
			write(&item, ops...)
			m = model{}
		case 253:
			now = now.Add(58 * time.Second)
		default:
			agent := string('a' + rune(what%3))
			turn := enter(s, hop{ID: strconv.Itoa(i), Agent: agent}, now)
			for range 1 + noise&1 {
				write(&item, turn.Ops()...)
			}
			got, want := letter(turn.Verdict(context.Background(), oneItem{item: &item})), m.hop(agent, now)
			if met[got] = true; got != want {
				t.Fatalf("event %d: %s; want %s", i/2, got, want)
			}
			if noise&2 == 0 {
				write(&item, turn.Release(delivered)...)
			}
		}
	}
	return met
}

func TestVerdictsFollowTheRulesWhateverIsRepeatedOrCompacted(t *testing.T) {
	script := make([]byte, 1000)
	_, _ = rand.NewChaCha8([32]byte{2}).Read(script)
	if met := play(t, script); len(met) != 4 {
		t.Errorf("the run met only the verdicts %v", met)
	}
}

func FuzzAStoredSessionAgreesWithTheModel(f *testing.F) {
	f.Add([]byte("a0b1a2b3a0b1\xfe0c0\xff0c\xff\xfd0c0"))
	f.Add(bytes.Repeat([]byte("a\x80a\x81b\x80b\x82c\xf0"), 10))
	f.Fuzz(func(t *testing.T, script []byte) { play(t, script) })
}

func FuzzADamagedSessionIsAnErrorOrCompactsToTheSameStatus(f *testing.F) {
	s, now := session.Session{ID: "s"}, time.Unix(2e9, 0)
	var item store.Item
	for i := range 20 {
		turn := enter(s, hop{ID: strconv.Itoa(i), Agent: strconv.Itoa(i % 7), Chain: strconv.Itoa(i)}, now)
		write(&item, turn.Ops()...)
		_ = turn.Verdict(context.Background(), oneItem{item: &item})
		write(&item, turn.Release(delivered)...)
	}
	f.Add(item.Value, item.Log[0])
	f.Add(item.Value[:40], []byte{1})
	f.Fuzz(func(t *testing.T, snapshot, entry []byte) {
		item := store.Item{Value: snapshot, Log: slices.Repeat([][]byte{entry}, 16)}
		status := func() (session.Status, error) {
			probe := s.Probe()
			probe.Ops()[0].(*store.Get).Item = item
			return probe.Status(now)
		}
		turn := enter(s, hop{ID: "next", Agent: "a"}, now)
		write(&item, turn.Ops()...)
		_ = turn.Verdict(context.Background(), oneItem{item: &item})
		before, unreadable := status()
		write(&item, turn.Release(delivered)...)
		if after, err := status(); unreadable == nil && (err != nil || after != before) {
			t.Fatalf("%+v was compacted to %+v, %v", before, after, err)
		}
	})
}
