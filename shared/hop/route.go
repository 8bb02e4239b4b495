package hop

import (
	"context"
	"encoding/base64"

	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// A route says how an admitted call is to be answered.
type route struct {
	request call.Request      // for the peer
	aliases map[string]string // the peer's names for the gateway's own tasks
	push    *push.Exchange    // if the call deals with push configurations

	answer answer           // if the call is not to be sent
	held   *approval.Record // that the call's task stands for, until the peer has one
}

// callersName returns the ID by which the caller knows one of the peer's tasks.
func (r *route) callersName(peerTask string) string {
	for id, theirs := range r.aliases {
		if theirs == peerTask && theirs != "" {
			return id
		}
	}
	return peerTask
}

// An answer is what the gateway gives in place of sending a call.
type answer struct {
	reply jsonrpc.Reply

	// With no reply, the answer is this task as the peer has it now.
	peerTask string
	alias    string // the gateway's own name for it, if it has one

	hop    string           // the earlier try whose outcome this is, if any
	awaits *approval.Record // that a subscription follows once it has had the reply
}

func (a *answer) isZero() bool { return a.reply.Body.IsZero() && a.peerTask == "" }

// findRoute readies a call for its peer, or finds what is to answer it instead.
func (p *Pipeline) findRoute(ctx context.Context, c *resolved, request call.Request, prior *replay.Prior) (r route, err error) {
	r.request = request
	if r.aliases, err = p.aliases(ctx, c); err != nil {
		return r, err
	}
	if prior != nil {
		if prior.Refusal != nil {
			return r, prior.Refusal
		}
		r.answer = answer{reply: prior.Reply, peerTask: prior.Task, hop: prior.Hop}
		return r, nil
	}
	if c.origin.Approval != "" && c.origin.PeerTask == "" {
		if r, err = p.followHeldTask(ctx, c, r); err != nil {
			return r, err
		}
	}
	return p.swapPush(ctx, c, r)
}

// aliases returns the peer's name, if it has one yet, for each task of the
// gateway's own that the call names.
func (p *Pipeline) aliases(ctx context.Context, c *resolved) (aliases map[string]string, err error) {
	for id, origin := range c.lookup.Origins() {
		if origin.Approval == "" {
			continue
		}
		if aliases == nil {
			aliases = map[string]string{}
		}
		if aliases[id], err = p.decryptID(ctx, c.Caller.Workspace, origin.PeerTask); err != nil {
			return nil, err
		}
	}
	return aliases, nil
}

// encryptID returns the form in which an ID is stored if it will be needed again.
func (p *Pipeline) encryptID(ctx context.Context, workspace, id string) (task.Encrypted, error) {
	if id == "" {
		return "", nil
	}
	encrypted, err := p.Guard.EncryptID(ctx, workspace, id)
	return task.Encrypted(base64.RawStdEncoding.EncodeToString(encrypted)), err
}

func (p *Pipeline) decryptID(ctx context.Context, workspace string, id task.Encrypted) (string, error) {
	encrypted, err := base64.RawStdEncoding.DecodeString(string(id))
	if id == "" || err != nil {
		return "", err
	}
	return p.Guard.DecryptID(ctx, workspace, encrypted)
}
