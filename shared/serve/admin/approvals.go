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
	ShowApproval = define("GET", "/workspaces/{workspace}/approvals/{id}", approvers, (*Service).showApproval,
		"Show an approval and its message, with PII masked")
	Approve = define("POST", "/workspaces/{workspace}/approvals/{id}/approve", approvers, vote(true),
		"Vote to approve a held call")
	Deny = define("POST", "/workspaces/{workspace}/approvals/{id}/deny", approvers, vote(false),
		"Deny a held call")
)

// ApprovalInfo describes an approval.
type ApprovalInfo struct {
	ID       string           `json:"id"`
	State    approval.State   `json:"state"`
	Verdict  string           `json:"verdict"`
	HopID    string           `json:"hop_id"`
	Source   string           `json:"source_agent"`
	Target   string           `json:"target_agent"`
	Skill    string           `json:"skill,omitzero"`
	Session  string           `json:"session_id,omitzero"`
	Rule     string           `json:"rule"`
	Async    bool             `json:"async"`
	Created  time.Time        `json:"created"`
	Deadline time.Time        `json:"deadline"`
	Quorum   int              `json:"quorum"`
	Votes    []approval.Vote  `json:"votes"`
	Preview  approval.Preview `json:"preview,omitzero"` // only when one approval is shown
}

func describeApproval(r *approval.Record) ApprovalInfo {
	return ApprovalInfo{
		ID: r.ID, State: r.State, Verdict: r.Verdict(), HopID: r.Hop.HopID,
		Source: r.Hop.Source, Target: r.Hop.Target, Skill: r.Hop.Skill, Session: r.Hop.SessionID,
		Rule: r.Rule, Async: r.Async(), Created: r.Created.UTC(), Deadline: r.Deadline.UTC(), Quorum: r.Quorum, Votes: r.Votes,
	}
}

func (s *Service) listApprovals(ctx context.Context, _ Operator, in Paged) (page Page[ApprovalInfo], err error) {
	if _, err := s.registry.View(ctx, in.Workspace); err != nil {
		return page, err
	}
	pending := func(yield func(ApprovalInfo, error) bool) {
		for r, err := range s.pipeline.Approvals.Open(ctx, in.Workspace, in.From) {
			if err != nil {
				yield(ApprovalInfo{}, err)
				return
			} else if r.State == approval.Pending && !yield(describeApproval(r), nil) {
				return
			}
		}
	}
	return fill(cmp.Or(in.Limit, defaults.PageSize), pending, func(a ApprovalInfo) string { return a.ID })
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

func (s *Service) showApproval(ctx context.Context, _ Operator, in Named) (ApprovalInfo, error) {
	r, err := s.approval(ctx, in.Workspace, in.ID)
	if err != nil {
		return ApprovalInfo{}, err
	}
	info := describeApproval(r)
	info.Preview, err = s.pipeline.Approvals.Preview(ctx, r)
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
