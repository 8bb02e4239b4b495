package admin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// The operations on approvals.
var (
	ListApprovals = define("GET", "/workspaces/{workspace}/approvals", members, (*Service).listApprovals,
		"List the approvals that wait for a decision, oldest first")
	ListDecided = define("GET", "/workspaces/{workspace}/approvals/decided", members, (*Service).listDecided,
		"List the approvals that have been decided, and what became of their calls, latest first")
	ShowApproval = define("GET", "/workspaces/{workspace}/approvals/{id}", approvers, (*Service).showApproval,
		"Show an approval, the work that it is part of, and its message with PII masked")
	Approve = define("POST", "/workspaces/{workspace}/approvals/{id}/approve", approvers, vote(true),
		"Vote to approve a held call")
	Deny = define("POST", "/workspaces/{workspace}/approvals/{id}/deny", approvers, vote(false),
		"Deny a held call")
)

// ApprovalInfo describes an approval.
type ApprovalInfo struct {
	ID        string          `json:"id"`
	State     approval.State  `json:"state"`
	Verdict   string          `json:"verdict"`
	HopID     string          `json:"hop_id"`
	Source    string          `json:"source_agent"`
	Target    string          `json:"target_agent"`
	Skill     string          `json:"skill,omitzero"`
	Session   string          `json:"session_id,omitzero"`
	Rule      string          `json:"rule"`
	Async     bool            `json:"async"`
	Created   time.Time       `json:"created"`
	Deadline  time.Time       `json:"deadline"`
	Quorum    int             `json:"quorum"`
	Votes     []approval.Vote `json:"votes"`
	Approvals int             `json:"approvals"` // the votes that count toward the quorum
	Default   approval.Action `json:"default_action"`
	Decided   time.Time       `json:"decided,omitzero"`
	approval.Standing

	Choices approval.Choices `json:"choices"` // of the operator who asks

	// Only when one approval is shown.
	Preview approval.Preview `json:"preview,omitzero"`
	Work    approval.Work    `json:"work,omitzero"`
	Warning string           `json:"warning,omitzero"` // why it would not be sent if it were approved now
}

func describeApproval(r *approval.Record) ApprovalInfo {
	standing := r.Standing(time.Now())
	return ApprovalInfo{
		ID: r.ID, State: r.State, Verdict: standing.Decision.Label(), Standing: standing, HopID: r.Hop.HopID,
		Source: r.Hop.Source, Target: r.Hop.Target, Skill: r.Hop.Skill, Session: r.Hop.SessionID,
		Rule: r.Rule, Async: r.Async(), Created: r.Created.UTC(), Deadline: r.Deadline.UTC(), Quorum: r.Quorum, Votes: r.Votes,
		Approvals: r.Approvals(), Default: cmp.Or(r.Default, approval.Deny), Decided: r.Decided.UTC(),
	}
}

// describeFor adds the votes that an operator can cast.
func (s *Service) describeFor(ctx context.Context, by Operator, r *approval.Record) (ApprovalInfo, error) {
	choices, err := s.pipeline.Approvals.Choices(ctx, r, by.Name)
	info := describeApproval(r)
	if approvers.MetBy(by, r.Workspace) {
		info.Choices = choices
	}
	return info, err
}

func (s *Service) listApprovals(ctx context.Context, by Operator, in Paged) (page Page[ApprovalInfo], err error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return page, err
	}
	pending := func(yield func(ApprovalInfo, error) bool) {
		for r, err := range s.pipeline.Approvals.Open(ctx, in.Workspace, in.From) {
			if err != nil {
				yield(ApprovalInfo{}, err)
				return
			} else if r.State == approval.Pending && !yield(s.describeFor(ctx, by, r)) {
				return
			}
		}
	}
	return fill(cmp.Or(in.Limit, defaults.PageSize), pending, func(a ApprovalInfo) string { return a.ID })
}

func (s *Service) listDecided(ctx context.Context, _ Operator, in Paged) (Page[ApprovalInfo], error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return Page[ApprovalInfo]{}, err
	}
	limit := cmp.Or(in.Limit, defaults.PageSize)
	page, err := fill(limit, s.pipeline.Approvals.Decided(ctx, in.Workspace, in.From, limit+1), (*approval.Record).DecidedCursor)
	return describePage(page, describeApproval), err
}

func (s *Service) approval(ctx context.Context, workspace, id string) (*approval.Record, error) {
	r, err := (*approval.Record)(nil), approval.ErrNotFound
	if registry.IsID(id) {
		r, err = s.pipeline.Approvals.Get(ctx, id)
	}
	if errors.Is(err, approval.ErrNotFound) || err == nil && r.Workspace != workspace {
		return nil, refusal.NotFound.New("the workspace has no such approval")
	}
	return r, err
}

func (s *Service) showApproval(ctx context.Context, by Operator, in Named) (ApprovalInfo, error) {
	r, err := s.approval(ctx, in.Workspace, in.ID)
	if err != nil {
		return ApprovalInfo{}, err
	}
	info, err := s.describeFor(ctx, by, r)
	if err == nil {
		info.Preview, err = s.pipeline.Approvals.Preview(ctx, r)
	}
	if err == nil {
		info.Work, err = s.pipeline.Approvals.Work(ctx, r)
	}
	if err == nil {
		info.Warning, err = s.pipeline.Approvals.Warning(ctx, r)
	}
	return info, err
}

// A Ballot is an operator's decision on an approval.
type Ballot struct {
	Named
	Reason string `json:"reason,omitzero"`
}

// vote counts an operator and an approver of the same name as one person.
func vote(approve bool) func(*Service, context.Context, Operator, Ballot) (ApprovalInfo, error) {
	return func(s *Service, ctx context.Context, by Operator, in Ballot) (ApprovalInfo, error) {
		r, err := s.approval(ctx, in.Workspace, in.ID)
		if err == nil {
			r, err = s.pipeline.Approvals.Decide(ctx, r, approval.Vote{By: by.Name, Approve: approve, Reason: in.Reason})
		}
		if errors.Is(err, approval.ErrDecided) || errors.Is(err, approval.ErrVoted) {
			return ApprovalInfo{}, refusal.Conflict.New("%v", err)
		} else if err != nil {
			return ApprovalInfo{}, err
		}
		return describeApproval(r), nil
	}
}
