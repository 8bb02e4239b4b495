package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// mostUnstopped bounds how many of a cancelled root's open hops are named.
const mostUnstopped = 200

// An Unstopped hop is one of a cancelled root that is not known to have ended.
type Unstopped struct {
	Hop     string `json:"hop_id"`
	Agent   string `json:"agent"`
	Task    string `json:"remote_task_id,omitzero"`
	Problem string `json:"problem"`
	Retry   bool   `json:"retry"` // cancelling the root again asks its agent again
}

func (r Root) problemsKey() store.Key { return r.key("problems") }

// KeepProblems returns the write that keeps, by hop, why the latest cancellation
// did not stop a task.
func (r Root) KeepProblems(problems map[string]string, now time.Time) store.Op {
	kept := map[string]string{}
	for _, hop := range slices.Sorted(maps.Keys(problems))[:min(len(problems), mostUnstopped)] {
		kept[hop] = problems[hop]
	}
	value, _ := json.Marshal(kept) // plain data
	return &store.Put{Key: r.problemsKey(), Value: value, Expires: now.Add(defaults.LedgerRetention)}
}

func (h *Hop) awaitsApproval() bool {
	return h.Held && h.SecuredDue.IsZero() && h.Outcome == Running && !h.HasRow
}

// unstopped describes the first of a cancelled root's open hops, which must have been read.
func (t *Tree) unstopped(ctx context.Context) (hops []Unstopped, err error) {
	var problems map[string]string
	if item, found, err := store.Read(ctx, t.store, t.problemsKey()); err != nil {
		return nil, err
	} else if found {
		if err := json.Unmarshal(item.Value, &problems); err != nil {
			return nil, err
		}
	}
	for _, h := range t.hops {
		if h.ID == "" || !h.Outcome.Open() || t.Hop(h.ID) == nil {
			continue
		}
		u := Unstopped{Hop: h.ID, Agent: h.Envelope.Delegate, Task: h.Task}
		switch {
		case h.Outside:
			u.Problem = "the call does not pass through the gateway, so only its caller can stop it"
		case h.Task != "":
			u.Problem, u.Retry = cmp.Or(problems[h.ID], "the agent has not said that the task has ended"), true
		case h.awaitsApproval():
			u.Problem = "the call is held for approval, and will not be sent"
		case h.HasRow:
			u.Problem = "the agent may have the work, and named no task that could be cancelled"
		default:
			u.Problem = "the call is still open; a task that it begins will be asked to stop"
		}
		hops = append(hops, u)
	}
	slices.SortFunc(hops, func(a, b Unstopped) int { return cmp.Compare(a.Hop, b.Hop) })
	return hops[:min(len(hops), mostUnstopped)], nil
}
