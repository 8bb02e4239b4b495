package delegation

import (
	"cmp"
	"context"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// UsageOf returns the usage that a reply or an event reports, in a tree or not.
func UsageOf(news call.News) (total call.Usage) {
	for _, account := range news.Accounts {
		total = total.Max(usageFrom(envelope.ParseUsage(account.Get("usage"))))
	}
	return total
}

func usageFrom(a envelope.Amounts) call.Usage {
	return call.Usage{Tokens: field.Or(a.Tokens, 0), Money: money.USD(field.Or(a.Money, 0))}
}

// withoutUsage takes out any usage that the caller has written. A peer that echoes
// metadata would report it as its own, and so spend caps that other callers share.
func withoutUsage(request a2a.Request) a2a.Request {
	ofCall, ofMessage := request.Metadata()
	if !ofCall.Get("delegation", "usage").IsZero() {
		request = request.WithParam(rawjson.Value{}, "metadata", "delegation", "usage")
	}
	if !ofMessage.Get("delegation", "usage").IsZero() {
		request = request.WithParam(rawjson.Value{}, "message", "metadata", "delegation", "usage")
	}
	return request
}

// Work is the hop that a [SettleRequest] is about, for counting its usage.
type Work struct {
	Hop, Agent string
	Task       string // the agent's ID for it; empty if it has none that the gateway could see
	Payer      call.Payer

	Total  call.Usage // that the request gives
	Before call.Usage // that the ledger had
}

func (g *Guard) workOf(ctx context.Context, root ledger.Root, h *ledger.Hop, r SettleRequest) (Work, error) {
	work := Work{Hop: h.ID, Payer: h.Payer, Total: usageFrom(r.Usage), Before: usageFrom(h.Usage)}
	if h.Outside {
		work.Agent = strings.TrimPrefix(h.Holder, outsidePrefix)
		return work, nil
	}
	tasks, err := g.tasksOf(ctx, root, []*ledger.Hop{h})
	if err != nil {
		return work, err
	}
	if work.Agent, work.Task = tasks[0].Agent, tasks[0].ID; work.Before.IsZero() {
		// A notification may know the task that the ledger does not.
		work.Task = cmp.Or(work.Task, r.Task)
	}
	return work, nil
}
