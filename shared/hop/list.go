package hop

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// A peer lists the tasks of everyone who shares its credential. The gateway
// reads through the peer's pages and makes pages of its own from the caller's
// tasks, so that neither the tasks nor the total tell of anyone else.

// A listCursor is what the gateway's page token holds. Forging one gains
// nothing, since every page is filtered.
type listCursor struct {
	PeerToken string `json:"p,omitzero"`
	Skip      int    `json:"s,omitzero"` // the caller's tasks on that page already given
	Before    int    `json:"b,omitzero"` // the caller's tasks on earlier pages
}

func (l *agentLink) listTasks(ctx context.Context) (jsonrpc.Reply, error) {
	size, at, err := readListParams(l.request.Params)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	page := taskPage{size: size, room: int(l.Peers.Fit(l.call.caller.ResponseLimits.Body()))}
	sizeName, tokenName := "pageSize", "pageToken"
	if l.request.Version == a2a.V03 { // it defines no listing; its Go SDK has one, in snake_case
		sizeName, tokenName = "page_size", "page_token"
	}
	request := l.request.WithParam(rawjson.Int(defaults.MaxPageSize), sizeName)
	for range defaults.MaxListedPages {
		var token rawjson.Value
		if at.PeerToken != "" {
			token = rawjson.String(at.PeerToken)
		}
		reply, err := l.roundTrip(ctx, request.WithParam(token, tokenName))
		if err != nil || !reply.Error.IsZero() {
			return reply, err
		}
		own, err := l.ownTasks(ctx, cmp.Or(reply.Result.Get("tasks"), reply.Result), listedNews, a2a.RenameTask)
		if err != nil {
			return jsonrpc.Reply{}, err
		}
		page.add(own, at)
		if at = (listCursor{PeerToken: reply.Result.Get("nextPageToken").Text(), Before: at.Before + len(own)}); at.PeerToken == "" {
			return jsonrpc.NewResult(request.ID, page.result(request.Version, at.Before)), nil
		}
	}
	page.next = cmp.Or(page.next, &at)
	return jsonrpc.NewResult(request.ID, page.result(request.Version, at.Before)), nil
}

func readListParams(params rawjson.Value) (size int, at listCursor, err error) {
	size = defaults.PageSize
	if asked := params.Get("pageSize"); asked.IsSet() {
		n, _ := asked.Int()
		if size = int(n); size < 1 || size > defaults.MaxPageSize {
			return 0, at, refusal.InvalidParams.New("pageSize must be from 1 to %d", defaults.MaxPageSize)
		}
	}
	if token := params.Get("pageToken").Text(); token != "" {
		data, err := base64.RawURLEncoding.DecodeString(token)
		if err != nil || json.Unmarshal(data, &at) != nil || at.Skip < 0 || at.Before < 0 {
			return 0, at, refusal.InvalidParams.New("pageToken is not one that the gateway gave out")
		}
	}
	return size, at, nil
}

func listedNews(task rawjson.Value) call.News {
	news := a2a.NewsOf(task)
	news.Task = task.Get("id").Text() // whatever it looks like
	return news
}

// A renamer returns a task under another name.
type renamer func(task rawjson.Value, from, to string) rawjson.Value

// ownTasks keeps the tasks that the caller could also get one by one.
func (l *link) ownTasks(
	ctx context.Context, list rawjson.Value, newsOf func(rawjson.Value) call.News, rename renamer,
) ([]rawjson.Value, error) {
	var tasks []rawjson.Value
	var ids []string
	for task := range list.Elements() {
		if len(tasks) == defaults.MaxListedPages*defaults.MaxPageSize {
			return nil, refusal.ResponseTooLarge.New("the agent put more than %d tasks on one page", len(tasks))
		}
		tasks, ids = append(tasks, task), append(ids, newsOf(task).Task)
	}
	owner := l.call.owner()
	lookup := owner.Lookup("", ids...)
	if err := l.send(ctx, lookup.Ops()); err != nil {
		return nil, refusal.Internal.New("the tasks' owners cannot be read").Because(err)
	}
	own := tasks[:0]
	for i, task := range tasks {
		origin, ok := owner.Find(lookup, ids[i])
		get := l.call.Facts
		get.Kind, get.Operation, get.Skill = call.Get, string(a2a.GetTask), skillOf(origin)
		get.Chain = l.call.carried.Position(get.Caller.Source(), placeOf(&origin))
		if session := origin.Session; session != "" && session != get.Session.Recorded {
			get.Session = call.Name{Text: session, Recorded: session}
		}
		if _, err := l.call.caller.Policy.Judge(&get); !ok || err != nil {
			continue
		}
		if total := delegation.UsageOf(newsOf(task)); !total.Beyond(origin.Used).IsZero() {
			l.listed = append(l.listed, usageReport{task: strings.Clone(ids[i]), total: total, origin: &origin})
		}
		if origin.Alias != "" {
			task = rename(task, ids[i], origin.Alias)
		}
		own = append(own, task)
	}
	return own, nil
}

// A taskPage is the gateway's page, as it fills.
type taskPage struct {
	size, room int // tasks, and bytes
	tasks      []rawjson.Value
	next       *listCursor // set once it is full
}

func (p *taskPage) add(own []rawjson.Value, at listCursor) {
	for ; at.Skip < len(own) && p.next == nil; at.Skip++ {
		task := own[at.Skip]
		if p.room -= task.Len(); len(p.tasks) == p.size || p.room < 0 && len(p.tasks) > 0 {
			p.next = new(at)
			return
		}
		p.tasks = append(p.tasks, task.Clone()) // let go of the peer's page
	}
}

func (p *taskPage) result(version a2a.Version, total int) rawjson.Value {
	var cursor []byte
	if p.next != nil {
		cursor, _ = json.Marshal(p.next) // plain data
	}
	token := rawjson.String(base64.RawURLEncoding.EncodeToString(cursor))
	size := rawjson.Int(int64(p.size))
	count := rawjson.Int(int64(total))
	var result rawjson.Object
	result.Add("tasks", rawjson.Array(p.tasks...)).Add("nextPageToken", token).Add("pageSize", size).Add("totalSize", count)
	if version == a2a.V03 {
		result.Add("next_page_token", token).Add("page_size", size).Add("total_size", count)
	}
	return result.Value()
}
