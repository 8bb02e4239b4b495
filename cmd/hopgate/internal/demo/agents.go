package demo

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"
	"github.com/a2aproject/a2a-go/a2asrv/push"

	"github.com/hopgate/hopgate/forward"
)

// agents are the sample peers. They know nothing of the gateway.
type agents struct {
	*httptest.Server
	researcher researcher
	orders     orders
	approver   *webhook
	planner    *webhook // where the planner wants its push notifications
}

func (s *stage) startAgents() *agents {
	mux := http.NewServeMux()
	a := &agents{Server: httptest.NewServer(mux), orders: newOrders(), approver: newWebhook(), planner: newWebhook()}
	mux.Handle("/researcher", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(&a.researcher)))
	payments := a2asrv.NewHandler(payer{}, a2asrv.WithPushNotifications(push.NewInMemoryStore(), push.NewHTTPPushSender(nil)))
	mux.Handle("/payments", a2asrv.NewJSONRPCHandler(payments))
	for _, r := range []relay{{stage: s, name: "writer", next: "editor"}, {stage: s, name: "editor", next: "writer"}} {
		mux.Handle("/"+r.name, forward.Handler(a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(r))))
	}
	mux.Handle("/orders", a.orders.handler())
	mux.Handle("/approver", a.approver)
	mux.Handle("/planner", a.planner)
	return a
}

// A payer completes a task for whatever it is asked.
type payer struct{ uncancelable }

func (payer) Execute(ctx context.Context, request *a2asrv.RequestContext, queue eventqueue.Queue) error {
	task := a2a.NewSubmittedTask(request, request.Message)
	task.Status = a2a.TaskStatus{State: a2a.TaskStateCompleted, Message: a2a.NewMessage(a2a.MessageRoleAgent, a2a.TextPart{Text: "Paid."})}
	return queue.Write(ctx, task)
}

type uncancelable struct{}

func (uncancelable) Cancel(context.Context, *a2asrv.RequestContext, eventqueue.Queue) error {
	return a2a.ErrTaskNotCancelable
}

// A researcher remembers what it was last asked, so that the demo can show
// what got through.
type researcher struct {
	uncancelable
	mu    sync.Mutex
	heard string
}

func (r *researcher) Execute(ctx context.Context, request *a2asrv.RequestContext, queue eventqueue.Queue) error {
	r.mu.Lock()
	r.heard = textOf(request.Message)
	r.mu.Unlock()
	return queue.Write(ctx, a2a.NewMessage(a2a.MessageRoleAgent, a2a.TextPart{Text: "Done: one outage, 41 minutes, no data lost."}))
}

// takeHeard returns what the researcher has heard since the last call.
func (r *researcher) takeHeard() (heard string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	heard, r.heard = r.heard, ""
	return heard
}

func textOf(message *a2a.Message) (text string) {
	for _, part := range message.Parts {
		if part, ok := part.(a2a.TextPart); ok {
			text += part.Text
		}
	}
	return text
}
