package demo

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/sync/errgroup"
)

// The scenes in which something waits.

func (s *stage) approved(ctx context.Context) error {
	e := outgoingMessage{agent: "payments", skill: "refund_order", text: "Refund order 7731 in full."}
	s.say("planner", "%s (skill %s)", e.text, e.skill)
	var answer string
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		answer, err = s.send(ctx, e)
		return err
	})
	both.Go(func() error { return s.approve(ctx) })
	if err := both.Wait(); err != nil {
		return err
	}
	s.say("payments", "%s", answer)
	return nil
}

// approve plays the person who gets the link.
func (s *stage) approve(ctx context.Context) error {
	notice, err := s.agents.approver.next(ctx)
	if err != nil {
		return err
	}
	summary, _, _ := strings.Cut(notice.body.Get("text").Text(), " (")
	s.say("hopgate", "%s. The call is held, and finance has a signed link.", summary)
	response, err := http.PostForm(notice.body.Get("url").Text(), url.Values{"decision": {"approve"}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the link answered %s", response.Status)
	}
	s.say("finance", "Approves on the link's page.")
	return nil
}

func (s *stage) pushed(ctx context.Context) error {
	e := outgoingMessage{
		agent: "payments", skill: "pay_invoice", text: "Pay invoice 208, and notify me.", webhook: s.agents.URL + "/planner",
	}
	s.say("planner", "%s", e.text)
	s.agents.planner.down.Store(true)
	if _, err := s.send(ctx, e); err != nil {
		return err
	}
	for {
		p, err := s.agents.planner.next(ctx)
		if err != nil {
			return err
		}
		if p.status == http.StatusOK {
			s.say("retry", "The planner's webhook hears that the task is %s.", p.body.Get("status", "state").Text())
			return nil
		}
		s.say("first try", "The planner's webhook answers %d. The notification is already durable.", p.status)
	}
}
