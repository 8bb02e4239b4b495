package gateway_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/control/usage"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func plannerCaps(caps string) settings {
	return settings{"keys": fmt.Sprintf("[{id: planner, sha256: %s, caps: %s}, {id: other, sha256: %s}]",
		registry.HashOf(secretOf("planner")), caps, registry.HashOf(secretOf("other")))}
}

func withUsage(result string, dollars int) string {
	return rawjson.MustParse(result).With(rawjson.MustParse(fmt.Sprintf(`{"tokens":%d,"money_usd":%d}`, 100*dollars, dollars)),
		"metadata", "delegation", "usage").String()
}

// reports has the peer say that a task has cost some dollars so far, and a hundred
// tokens for each. With no ID, it is the task that the call names or begins.
func (w *world) reports(id string, dollars int) {
	w.plays(func(rw http.ResponseWriter, call peerCall) {
		id := cmp.Or(id, call.params.Get("id").Text(), call.params.Get("message", "taskId").Text(), call.params.Get("message", "messageId").Text())
		result := withUsage(w.task(id, "", "input-required"), dollars)
		if call.method == "tasks/list" {
			result = `{"tasks":[` + result + `]}`
		}
		call.reply(rw, result)
	})
}

// inSealedWorld is inWorld for a test that reads totals.
func inSealedWorld(t *testing.T, test func(*world)) {
	logtest.Warm(t)
	inWorld(t, test)
}

// wantUsage checks each caller's calls and dollars, such as "planner 2 $5".
func (w *world) wantUsage(want string) {
	w.Helper()
	sealer := signedlog.NewSealer(w.store, w.keys, search.NewIndexer(w.store), signedlog.Hooks{})
	err := errors.Join(sealer.Init(w.Context()), sealer.Sweep(w.Context()))
	got, readErr := search.NewReader(w.store).Usage(w.Context(), "acme", search.UsageQuery{By: []search.Dimension{search.ByCaller, search.ByAgent}})
	var rows []string
	for _, row := range got.Rows {
		if rows = append(rows, fmt.Sprintf("%s %d $%s", row.Caller, row.Calls, row.Money)); row.Agent != "a" ||
			row.Tokens != int64(100*row.Money/money.Dollar) {
			w.Errorf("a row is %+v", row)
		}
	}
	if err != nil || readErr != nil || strings.Join(rows, ", ") != want {
		w.Fatalf("the usage is %q, %v, %v; want %q", rows, err, readErr, want)
	}
}

func aboutTask(method, id string) request { return rpc(method, `{"id":"`+id+`"}`) }

func TestEachRiseInATasksUsageIsCountedOnce(t *testing.T) {
	turn := rpc("message/send", `{"message":{"messageId":"m2","taskId":"t","role":"user","parts":[]}}`)
	for _, first := range []string{"message/send", "message/stream"} {
		inSealedWorld(t, func(w *world) {
			w.change(plannerCaps("{monthly-usd: 7}"))
			calls := 0
			for dollars, r := range []request{
				message(first, "t", "work", ""), aboutTask("tasks/get", "t"), turn,
				aboutTask("tasks/resubscribe", "t"), rpc("tasks/list", "{}"), aboutTask("tasks/cancel", "t"),
			} {
				w.reports("t", dollars+1)
				w.call(r)
				w.want("the same report again", aboutTask("tasks/get", "t"), "")
				w.reports("t", dollars)
				w.want("an older one", aboutTask("tasks/get", "t"), "")
				calls += strings.Count(r.body, `"message/`)
				w.wantUsage(fmt.Sprintf("planner %d $%d", calls, dollars+1))
			}
			w.reports("", 1)
			w.want("with a dollar left", message("message/send", "last", "work", ""), "")
			w.gateway = w.instance()
			w.want("with none", message("message/send", "refused", "work", ""), "A2A_SPEND_CAP_EXCEEDED")
			w.want("a later turn", turn, "A2A_SPEND_CAP_EXCEEDED")
			w.wantUsage("planner 3 $7")
		})
	}
}

func TestWhoeverBeganATaskPaysForWhatOthersHearOfIt(t *testing.T) {
	readByAnother := aboutTask("tasks/get", "t")
	readByAnother.key = "other"
	for name, hear := range map[string]func(*world){
		"another caller's read": func(w *world) { w.want("the read", readByAnother, "") },
		"the gateway's cancel":  func(w *world) { operate(w, admin.CancelRoot, named("job")) },
		"the agent's own word": func(w *world) {
			hop := w.outcomes[0].HopID
			for range 2 {
				w.want("settling", request{path: "/delegation/settle", key: "a",
					body: `{"root_task_id":"job","hop_id":"` + hop + `","outcome":"completed","usage":{"tokens":300,"money_usd":3}}`}, "")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inSealedWorld(t, func(w *world) {
				keys := plannerCaps("{monthly-usd: 3}")["keys"]
				w.change(settings{
					"agents": sharedTasks["agents"],
					"keys":   fmt.Sprintf("[{id: a, agent: a, sha256: %s}, %s", registry.HashOf(secretOf("a")), keys[1:]),
				})
				w.reports("", 1)
				w.want("the task", rpc("message/send", `{"metadata":{"delegation":{"root_task_id":"job"}},"message":{"messageId":"t","parts":[]}}`),
					"")
				w.reports("", 3)
				hear(w)
				w.wantUsage("planner 1 $3")
				w.want("its owner's read", aboutTask("tasks/get", "t"), "")
				w.wantUsage("planner 1 $3")
				pass(5 * time.Second)
				w.want("the next message", message("message/send", "next", "work", ""), "A2A_SPEND_CAP_EXCEEDED")
			})
		})
	}
}

func TestRetriesAndApprovalsCountTheirWorkOnce(t *testing.T) {
	inSealedWorld(t, func(w *world) {
		w.reports("", 2)
		keyed := message("message/send", "keyed", "chore", "")
		keyed.header = map[string]string{"Idempotency-Key": "order-7"}
		for _, r := range []request{keyed, keyed, aboutTask("tasks/get", "keyed")} {
			w.want("a keyed call", r, "")
		}
		w.wantUsage("planner 1 $2")

		w.change(settings{"approval": "{required-skills: [work]}"})
		held := message("message/send", "held", "work", "")
		tries := []<-chan answer{w.begin(held), w.begin(held)}
		operate(w, admin.Approve, admin.Ballot{Named: named(w.waiting()[0])})
		_, _ = <-tries[0], <-tries[1]
		w.want("its task", aboutTask("tasks/get", "held"), "")
		w.wantUsage("planner 2 $4")

		task, _ := rawjson.Parse([]byte(w.call(rpc("message/send",
			`{"metadata":{"skill":"work"},"configuration":{"blocking":false},"message":{"messageId":"deferred","parts":[]}}`))))
		operate(w, admin.Approve, admin.Ballot{Named: named(w.waiting()[0])})
		w.runTimer()
		w.wantUsage("planner 3 $6")
		w.reports("", 3)
		for _, id := range []string{task.Get("result", "id").Text(), "deferred"} {
			w.want("its task", aboutTask("tasks/get", id), "")
			w.wantUsage("planner 3 $7")
		}
	})
}

// A tap notes the writes of caps and marks, and can fail transactions.
type tap struct {
	store.Store
	mu     sync.Mutex
	writes int
	broken bool
}

func (s *tap) Do(ctx context.Context, ops ...store.Op) error {
	for _, op := range ops {
		space, _, _ := strings.Cut(store.KeyOf(op).Partition, "#")
		if _, read := op.(*store.Get); !read && (store.Space(space) == quota.Space || store.Space(space) == usage.Space) {
			s.mu.Lock()
			s.writes++
			s.mu.Unlock()
		}
	}
	return s.Store.Do(ctx, ops...)
}

func (s *tap) Transact(ctx context.Context, puts ...*store.Put) error {
	if s.broken {
		return errors.New("the store is down")
	}
	return s.Store.Transact(ctx, puts...)
}

func TestUsageAndCapsAddNoRoundTripAndWriteOnlyForACap(t *testing.T) {
	for caps, writes := range map[string]int{"{}": 0, "{per-minute: 5000}": 1, "{monthly-usd: 100}": 1} {
		inWorld(t, func(w *world) {
			w.change(settings{"caps": caps})
			tapped := &tap{Store: w.store}
			spy := &porttest.Spy{Store: tapped}
			w.store = spy
			w.gateway = w.instance()
			w.reports("", 1)
			w.want("a cold hop", message("message/send", "cold", "work", ""), "")
			spy.Watch(nil)
			tapped.writes = 0
			if w.want("a warm hop", message("message/send", "warm", "work", ""), ""); spy.Trips() != 2 || tapped.writes != writes {
				w.Errorf("under %s a hop made %d round trips, and %d writes of its own", caps, spy.Trips(), tapped.writes)
			}
			spy.Watch(nil)
			if w.want("a read", aboutTask("tasks/get", "warm"), ""); spy.Trips() != 3 || tapped.writes != writes {
				w.Errorf("under %s a read with no news made %d round trips, or wrote", caps, spy.Trips())
			}
		})
	}
}

func TestAReportThatCannotBeCountedIsWithheldAndCountedLater(t *testing.T) {
	inSealedWorld(t, func(w *world) {
		tapped := &tap{Store: w.store}
		w.store = tapped
		w.gateway = w.instance()
		w.want("the task", message("message/send", "t", "work", ""), "")
		w.reports("", 2)
		tapped.broken = true
		w.want("a read", aboutTask("tasks/get", "t"), "A2A_OUTCOME_NOT_RECORDED")
		tapped.broken = false
		w.want("its retry", aboutTask("tasks/get", "t"), "")
		w.wantUsage("planner 1 $2")
	})
}

func TestAPerMinuteCapHoldsAcrossInstancesUntilTheMinuteEnds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.change(settings{"agents": agentA("caps: {per-minute: 2}")})
		for i, code := range []string{"", "", "A2A_CALL_CAP_EXCEEDED", "A2A_CALL_CAP_EXCEEDED"} {
			w.gateway = w.instance()
			w.want("a call", message("message/send", fmt.Sprint(i), "work", ""), code)
		}
		if got := w.outcomes[3].Cap; got != "agent.per-minute" {
			w.Errorf("the event blames %q", got)
		}
		pass(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)))
		w.want("the next minute's", message("message/send", "next", "work", ""), "")
	})
}
