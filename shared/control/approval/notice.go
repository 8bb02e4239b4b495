package approval

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/port/webhook"
)

// A Mailer sends one plain-text mail. Its errors are logged, so they quote
// neither the address nor the text.
type Mailer interface {
	Mail(ctx context.Context, to, subject, text string) error
}

// notify sends a link to each approver who has none yet, and returns when to
// try the rest again or, failing that, the deadline.
func (s *Service) notify(ctx context.Context, r *Record) (again time.Time, err error) {
	if len(r.Unnotified) == 0 {
		return r.Deadline, nil
	}
	failed := make([]string, len(r.Unnotified))
	waits := make([]time.Duration, len(r.Unnotified)) // that webhooks asked for
	var sending sync.WaitGroup
	for i, approver := range r.Unnotified {
		sending.Go(func() {
			if wait, err := s.send(ctx, r, approver); err != nil {
				failed[i], waits[i] = approver, wait
				slog.WarnContext(ctx, "an approver was not reached", "workspace", r.Workspace, "approval", r.ID, "approver", approver, "error", err)
			}
		})
	}
	sending.Wait()
	r, err = s.update(ctx, r.ID, func(r *Record, _ time.Time) (audit.Type, error) {
		r.Unnotified = slices.DeleteFunc(slices.Clone(failed), func(id string) bool { return id == "" })
		r.Tries++
		return "", nil
	})
	if err != nil {
		return time.Time{}, err
	}
	// One webhook that asks for a long wait must not keep the others from their links.
	wait := max(webhook.Backoff(r.Tries, rand.Float64()), min(slices.Max(waits), time.Minute))
	if retry := time.Now().Add(wait); len(r.Unnotified) > 0 && retry.Before(r.Deadline) {
		return retry, nil
	}
	return r.Deadline, nil
}

// send sends an approver their link. With an error it returns the wait that was asked for, if any.
func (s *Service) send(ctx context.Context, r *Record, id string) (wait time.Duration, err error) {
	approver, err := s.Directory.Approver(ctx, r.Workspace, id, true)
	if err != nil || approver.ID == "" {
		return 0, err
	}
	url, err := s.link(ctx, r, id)
	if err != nil {
		return 0, err
	}
	subject := fmt.Sprintf("Approval needed: %s asks %s", r.Hop.Source, r.Hop.Target)
	if r.Hop.Skill != "" {
		subject += " for " + markupCharacters.ReplaceAllString(r.Hop.Skill, "?")
	}
	var otherwise string
	if r.Default == Allow {
		otherwise = ", or it is allowed"
	}
	text := fmt.Sprintf("%s (workspace %s). Decide by %s%s:\n%s", subject, r.Workspace, clock(r.Deadline), otherwise, url)
	if approver.Email != "" {
		if s.Mailer == nil {
			return 0, errors.New("this deployment has no sender address for mail")
		}
		return 0, s.Mailer.Mail(ctx, approver.Email, subject, text+"\n\nThis link is yours alone; do not forward it.\n")
	}
	release, err := webhook.Reserve(ctx, s.Store, r.Workspace, approver.Webhook)
	if err != nil {
		return 0, err
	}
	defer release()
	body, _ := json.Marshal(notice{Text: text, URL: url, Approval: r.ID, Approver: id, Expires: r.Deadline.UTC()}) // plain data
	result := s.Webhooks.Post(ctx, approver.Webhook, nil, body)
	return result.RetryAfter, result.Err
}

// markupCharacters matches what could make the caller's skill a link or markup in a chat or a mail.
var markupCharacters = regexp.MustCompile(`[^\pL\pN_ -]`)

// A notice is a webhook's body. Slack shows its text and ignores the rest.
type notice struct {
	Text     string    `json:"text"`
	URL      string    `json:"url"`
	Approval string    `json:"approval_id"`
	Approver string    `json:"approver"`
	Expires  time.Time `json:"expires"`
}

func clock(t time.Time) string { return t.UTC().Format("2 Jan 2006 15:04:05 UTC") }
