package replay_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

type rig struct {
	replay.Keeper
	t testing.TB
}

func newRig(t testing.TB) rig {
	t.Helper()
	s := porttest.Store(t)
	return rig{replay.Keeper{Store: s, Depot: porttest.Depot(t, s)}, t}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func message(id, params rawjson.Value) call.Facts {
	return call.Facts{
		ID: audit.NewID(time.Now()), Time: time.Now(), Caller: call.Caller{Workspace: "acme", Identity: "agent:a"}, Target: "b", RequestID: id,
		Header: http.Header{replay.Header: {`"k"`}}, Content: a2a.NewRequest(a2a.Send, a2a.V03, id, params),
	}
}

func (r rig) claim(f call.Facts) (*replay.Claim, error) {
	return r.Claim(&f, f.Time.Add(time.Hour), "")
}

// An ending is how a try ends.
type ending struct {
	Reply   jsonrpc.Reply
	Refusal *refusal.Error
	Task    string
	Reached bool
}

func finish(ctx context.Context, c *replay.Claim, e ending) ([]store.Op, error) {
	o := call.Outcome{Refusal: e.Refusal}
	if e.Reached {
		o.Delivery = call.Delivered
	}
	return c.Finish(ctx, o, e.Reply, e.Task)
}

const params = `{"message":{"messageId":"m1","role":"user","parts":[{"data":9007199254740993}]}}`

func (r rig) do(ops []store.Op) {
	if len(ops) > 0 {
		must(0, r.Store.Do(r.t.Context(), ops...))
	}
}

func (r rig) try(c call.Facts) (*replay.Claim, *replay.Prior, error) {
	claim := must(r.claim(c))
	r.do(claim.Bid())
	prior, err := claim.Resolve(r.t.Context())
	return claim, prior, err
}

func (r rig) win(c call.Facts) *replay.Claim {
	r.t.Helper()
	claim, prior, err := r.try(c)
	if prior != nil || err != nil {
		r.t.Fatalf("got %+v, %v; want the key", prior, err)
	}
	return claim
}

func (r rig) retry() *replay.Prior {
	claim, prior, err := r.try(message(rawjson.Int(2), rawjson.MustParse(params)))
	r.do(must(finish(r.t.Context(), claim, ending{Refusal: refusal.InFlight.New("a loser's outcome is not kept")})))
	return must(prior, err)
}

func TestFiftyConcurrentRetriesReachThePeerOnce(t *testing.T) {
	r := newRig(t)
	for retries := range 3 {
		var winner atomic.Pointer[replay.Claim]
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() {
				if claim, prior, err := r.try(message(rawjson.Int(1), rawjson.MustParse(params))); must(prior, err) == nil &&
					winner.Swap(claim) != nil {
					t.Error("two hops hold the key")
				} else if prior != nil && !errors.Is(prior.Refusal, refusal.InFlight) {
					t.Error(prior.Refusal)
				}
			})
		}
		wg.Wait()
		if got := winner.Load().Retries(); got != retries {
			t.Fatalf("counted %d retries, want %d", got, retries)
		}
		r.do(must(finish(t.Context(), winner.Load(), ending{Refusal: refusal.PeerUnreachable.New("down")})))
	}
}

func TestTheSamePayloadGetsTheFirstReply(t *testing.T) {
	r := newRig(t)
	first := r.win(message(rawjson.Int(1), rawjson.MustParse(params)))
	result := rawjson.String(strings.Repeat("private ", 100_000))
	r.do(must(finish(t.Context(), first, ending{Reply: jsonrpc.NewResult(rawjson.Int(1), result), Reached: true})))

	_, prior, err := r.try(
		message(rawjson.Int(2), rawjson.MustParse(`{"message":{"parts":[ {"data":9007199254740993} ],"role":"user","messageId":"m2"}}`)))
	if must(prior, err).Reply.Body != jsonrpc.NewResult(rawjson.Int(2), result).Body || prior.Hop != first.Record.Hop {
		t.Error("the retry did not get the first reply under its own id")
	}
	if _, _, err := r.try(message(rawjson.Int(1), rawjson.MustParse(strings.Replace(params, "993", "992", 1)))); !errors.Is(err,
		refusal.IdempotencyMismatch) {
		t.Errorf("a changed payload got %v", err)
	}
	for _, change := range []func(*call.Facts){
		func(c *call.Facts) { c.Caller.Workspace = "x" }, func(c *call.Facts) { c.Caller.Identity = "x" },
		func(c *call.Facts) { c.Target = "x" }, func(c *call.Facts) { c.Caller.DelegatedToken = "x" },
	} {
		other := message(rawjson.Int(1), rawjson.MustParse(params))
		change(&other)
		r.win(other)
	}
}

func TestARetryLearnsHowTheFirstAttemptEnded(t *testing.T) {
	timeout := refusal.PeerTimeout.New("slow")
	for want, outcome := range map[string]ending{
		refusal.FanoutExceeded.Code: {Refusal: refusal.FanoutExceeded.New("full")},
		refusal.OutcomeUnknown.Code: {Refusal: timeout, Reached: true},
		"task-1":                    {Refusal: timeout, Reached: true, Task: "task-1"},
	} {
		r := newRig(t)
		r.do(must(finish(t.Context(), r.win(message(rawjson.Int(1), rawjson.MustParse(params))), outcome)))
		for range 2 {
			if prior := r.retry(); prior.Task != want && prior.Refusal.Code != want {
				t.Errorf("got %+v, want %s", prior, want)
			}
		}
	}
}

func TestADeadProcessLeavesTheOutcomeUnknown(t *testing.T) {
	r, first := newRig(t), message(rawjson.Int(1), rawjson.MustParse(params))
	first.Time = first.Time.Add(-2 * time.Hour)
	claim := r.win(first)
	if prior := r.retry(); !errors.Is(prior.Refusal, refusal.OutcomeUnknown) {
		t.Errorf("got %+v", prior)
	}
	r.do(must(claim.Started(t.Context(), "task-1")))
	if prior := r.retry(); prior.Task != "task-1" {
		t.Errorf("got %+v", prior)
	}
}

func TestABidWhoseTripFailedFreesTheKey(t *testing.T) {
	r := newRig(t)
	claim := must(r.claim(message(rawjson.Int(1), rawjson.MustParse(params))))
	r.do(claim.Bid())
	r.do(must(finish(t.Context(), claim, ending{Refusal: refusal.StoreUnavailable.New("lost")})))
	r.win(message(rawjson.Int(1), rawjson.MustParse(params)))
}

func TestACallHasAtMostOneKey(t *testing.T) {
	r, c := newRig(t), message(rawjson.Int(1), rawjson.MustParse(`{"metadata":{"delegation":{"idempotency_key":"other"}}}`))
	if _, err := r.claim(c); !errors.Is(err, refusal.InvalidRequest) {
		t.Errorf("two keys got %v", err)
	}
	c.Header = nil
	if r.win(c) == nil {
		t.Error("the envelope's key was ignored")
	}
	if c.Content = message(rawjson.Int(1), rawjson.MustParse(params)).Content; r.win(c) != nil {
		t.Error("a call with no key made a claim")
	}
}

func FuzzARetryGetsWhatWasKept(f *testing.F) {
	f.Add(`{"n":1e400, "s":"\u00e9<\/","id":null}`, "")
	f.Add(`null`, "t")
	f.Add(`[]`, "100% \"sure\"")
	keeper := newRig(f).Keeper
	f.Fuzz(func(t *testing.T, text, detail string) {
		result, err := rawjson.Parse([]byte(text))
		if err != nil || !utf8.ValidString(detail) {
			t.Skip("no hop ends in it")
		}
		r := rig{keeper, t}
		outcome := ending{Reply: jsonrpc.NewResult(rawjson.Int(1), result), Reached: true}
		compact := jsontext.Value(result.String())
		must(0, compact.Compact())
		want := jsonrpc.NewResult(rawjson.Int(2), result).Body.String()
		if detail != "" {
			outcome.Refusal = refusal.PolicyDenied.New("%s", detail)
			want = outcome.Refusal.Error()
		}
		first, retry := message(rawjson.Int(1), rawjson.MustParse(`{"data":`+result.String()+`}`)), message(rawjson.Int(2), rawjson.MustParse(`{"data":`+string(compact)+`}`))
		first.Caller.Identity, retry.Caller.Identity = first.ID, first.ID
		r.do(must(finish(t.Context(), r.win(first), outcome)))
		_, prior, err := r.try(retry)
		got := must(prior, err).Reply.Body.String()
		if prior.Refusal != nil {
			got = prior.Refusal.Error()
		}
		if got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	})
}
