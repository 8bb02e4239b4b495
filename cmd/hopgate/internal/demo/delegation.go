package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// A relay hands whatever it is asked to another agent. Two that name each
// other would go on for ever.
type relay struct {
	uncancelable
	stage      *stage
	name, next string
}

func (r relay) Execute(ctx context.Context, request *a2asrv.RequestContext, queue eventqueue.Queue) error {
	answer, err := r.stage.send(ctx, outgoingMessage{from: r.name, agent: r.next, skill: "polish", text: textOf(request.Message)})
	if err != nil {
		answer = "Polished it myself."
	}
	reply := a2a.NewMessage(a2a.MessageRoleAgent, a2a.TextPart{Text: answer})
	reply.Metadata = map[string]any{"delegation": map[string]any{"usage": map[string]any{"money_usd": 0.25}}}
	return queue.Write(ctx, reply)
}

func (s *stage) delegated(ctx context.Context) error {
	const root = "q3-report"
	e := outgoingMessage{agent: "writer", skill: "polish", text: "Polish the report, for $2 at most."}
	e.envelope = map[string]any{"root_task_id": root, "budget": map[string]any{"money_usd": 2}}
	s.say("planner", "%s", e.text)
	if _, err := s.send(ctx, e); err != nil {
		return err
	}
	tree, err := admin.ShowTree.Call(ctx, s.admin, admin.TreePage{Workspace: workspace, ID: root})
	if err != nil {
		return err
	}
	for line := range strings.Lines(tree.Text()) {
		fmt.Fprint(s.out, "   ", line)
	}
	if !strings.Contains(tree.Text(), refusal.DelegationLoop.Code) {
		return errors.New("the ring was not refused")
	}
	return nil
}
