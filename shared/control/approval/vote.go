package approval

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/visible"
	"github.com/hopgate/hopgate/shared/control/pii"
)

// Decide records one person's vote. It returns [ErrDecided] or [ErrVoted], with
// the approval as it stands, if the vote counts for nothing. The same vote a
// second time changes nothing, and succeeds.
func (s *Service) Decide(ctx context.Context, r *Record, v Vote) (*Record, error) {
	v.Reason = strings.Join(strings.Fields(strings.ToValidUTF8(v.Reason, "\uFFFD")), " ")
	if utf8.RuneCountInString(v.Reason) > defaults.MaxReasonLength {
		return r, refusal.InvalidParams.New("a reason can have at most %d characters", defaults.MaxReasonLength)
	}
	v.Reason = masked(v.Reason)
	removed, err := s.removed(ctx, r, v.By)
	if err != nil {
		return r, err
	}
	r, err = s.applyDecision(ctx, r, func(r *Record, now time.Time) (audit.Type, error) {
		v.At = now
		return r.vote(v, removed)
	})
	if errors.Is(err, errRepeated) {
		return r, nil
	}
	return r, err
}

// masked makes a reason fit to audit, and to show to others than its author.
func masked(reason string) string {
	spans := new(pii.Detector).Find(reason)
	for _, span := range slices.Backward(spans) {
		reason = reason[:span.Start] + "[" + string(span.Type) + "]" + reason[span.End:]
	}
	return visible.Text(reason)
}

// Choices are the votes that one person can cast.
type Choices struct {
	Approve bool `json:"approve"`
	Deny    bool `json:"deny"`
}

// Choices returns the votes that Decide would take from a person now. It also
// marks, in r alone, the votes that would no longer count.
func (s *Service) Choices(ctx context.Context, r *Record, name string) (Choices, error) {
	if r.State != Pending {
		return Choices{}, nil
	}
	removed, err := s.removed(ctx, r, name)
	if r.voidVotes(removed); err != nil || r.voteOf(name) != nil {
		return Choices{}, err
	}
	return Choices{Approve: r.mayApprove(name, removed), Deny: true}, nil
}

// removed returns those of a panel who are no longer approvers, among the people
// who have voted and the one who is about to.
func (s *Service) removed(ctx context.Context, r *Record, voter string) (removed []string, err error) {
	for _, name := range r.Panel {
		if name != voter && r.voteOf(name) == nil {
			continue
		}
		current, err := s.Directory.Approver(ctx, r.Workspace, name, false)
		if err != nil {
			return nil, err
		} else if current.ID == "" {
			removed = append(removed, name)
		}
	}
	return removed, nil
}
