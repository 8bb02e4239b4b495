package hop

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// findUser returns the person whom a call is for: the one in its chain, else the
// one whose token it carries, else the caller itself if its issuer has users.
func (p *Pipeline) findUser(
	ctx context.Context, caller *registry.Caller, header http.Header, carried *delegation.Carried,
) (call.User, error) {
	if user := carried.User(); !user.IsZero() {
		return user, nil
	}
	values := header[UserHeader]
	if len(values) == 0 {
		return p.userOf(ctx, caller.Workspace, caller.Holder)
	}
	if len(values) > 1 || Bearer(values[0]) == "" {
		return call.User{}, refusal.UserUnauthenticated.New("%s must be sent once, as Bearer and a token", UserHeader)
	}
	holder, err := caller.VerifyUser(ctx, Bearer(values[0]))
	if refused := refusal.From(err); err != nil && refused.Kind == refusal.Unauthenticated {
		return call.User{}, refusal.UserUnauthenticated.New("in %s, %s", UserHeader, refused.Detail)
	} else if err != nil {
		return call.User{}, err
	}
	return p.userOf(ctx, caller.Workspace, holder)
}

// userOf returns the user who holds a token, or none if its issuer has no users.
func (p *Pipeline) userOf(ctx context.Context, workspace string, h issuer.Holder) (call.User, error) {
	if h.Issuer == nil || !h.Issuer.Users {
		return call.User{}, nil
	}
	recorded, err := p.RecordedUser(ctx, workspace, h.Issuer, h.Subject)
	return call.User{Issuer: h.Issuer.ID, Subject: h.Subject, Claims: h.Claims, Recorded: recorded}, err
}

// RecordedUser returns the name under which a user is audited. It goes by the
// issuer's URL, so a person is the same for each of its audiences.
func (p *Pipeline) RecordedUser(ctx context.Context, workspace string, by *issuer.Issuer, subject string) (string, error) {
	return p.Screen.User(ctx, workspace, by.Address().Issuer, subject)
}

// resolveUser opens the call's chain, and makes its user part of its facts.
func (p *Pipeline) resolveUser(ctx context.Context, c *resolved) (err error) {
	switch c.Kind {
	case call.Cleanup, call.Handover: // the gateway's own calls carry nothing
	case call.Deferred:
		c.User, c.follower = c.held.Step.Chain.User, c.held.Follower
	default:
		if c.carried, err = p.openChain(ctx, c); err != nil {
			return err
		}
		if c.User, err = p.findUser(ctx, &c.caller, c.Header, &c.carried); err != nil {
			return err
		}
		if !c.carried.User().IsZero() && (c.Kind.AsksForWork() || c.agent.IsMCP()) {
			own, err := p.userOf(ctx, c.Caller.Workspace, c.caller.Holder)
			if err != nil {
				return err
			}
			c.follower = c.Caller.For(own).Identity
		}
	}
	if err := p.followUser(ctx, c); err != nil {
		return err
	}
	if c.Caller = c.Caller.For(c.User); c.Kind.AsksForWork() && !c.User.IsZero() {
		data, _ := json.Marshal(c.User) // plain data
		c.encryptedUser, err = p.encryptID(ctx, c.Caller.Workspace, string(data))
	}
	return err
}

// followUser gives a call the user of its task, if its caller began that task under
// a user's chain and now comes without one. An agent often polls a task long after it
// has answered the call that brought the chain.
func (p *Pipeline) followUser(ctx context.Context, c *resolved) error {
	for id, origin := range c.lookup.Origins() {
		follows := origin.Follower == c.Caller.For(c.User).Identity || c.Kind == call.Handover && origin.Owner == c.approval.Task.Owner
		if id != c.taskID || origin.User == "" || !follows {
			continue
		}
		data, err := p.decryptID(ctx, c.Caller.Workspace, origin.User)
		if err != nil {
			return err
		}
		c.User, c.follower = call.User{}, origin.Follower
		return json.Unmarshal([]byte(data), &c.User)
	}
	return nil
}
