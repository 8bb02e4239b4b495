package admin

import (
	"context"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// RecordUser is a POST, which keeps the subject out of addresses and their logs.
var RecordUser = define("POST", "/workspaces/{workspace}/issuers/{id}/user", auditors, (*Service).recordUser,
	"Give the keyed hash under which an issuer's user is audited")

// A UserQuery names one subject of the issuer that it is sent to.
type UserQuery struct {
	Named
	Subject string `json:"subject"`
}

// A RecordedUser is a user as audit events and usage name them.
type RecordedUser struct {
	User string `json:"user"`
}

func (s *Service) recordUser(ctx context.Context, _ Operator, in UserQuery) (out RecordedUser, err error) {
	view, err := s.registry.View(ctx, in.Workspace)
	if err != nil {
		return out, err
	}
	by := view.Issuer(in.ID)
	if by == nil {
		return out, refusal.NotFound.New("the workspace has no issuer %q", in.ID)
	} else if in.Subject == "" {
		return out, invalid(field.Errorf("subject", "give the subject of the user's tokens"))
	}
	out.User, err = s.pipeline.RecordedUser(ctx, in.Workspace, by, in.Subject)
	return out, err
}
