package hop

import (
	"cmp"
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Admit governs a hop that the gateway does not carry. The result in the reply is
// a [delegation.AdmitResponse]. Of the request, only the header and Malformed are read.
func (p *Pipeline) Admit(ctx context.Context, r Request, asked delegation.AdmitRequest) Response {
	r.Agent, r.Body = asked.Delegate, a2a.Request{Op: a2a.Send}
	in := p.arrive(r, call.Admission)
	message := standIn(asked, in.id)
	in.admission, in.Body, in.heading = &asked, message, message.Heading()
	if in.Malformed == nil {
		in.Malformed = cmp.Or(message.Validate(), asked.Validate())
	}
	response, _ := p.run(ctx, in)
	return response
}

// standIn returns the message that stands for an admission before the rules and
// the approver. If it has no request ID it takes the hop's, so that it is never
// taken for a retry.
func standIn(asked delegation.AdmitRequest, hop string) a2a.Request {
	params := rawjson.EmptyObject.With(rawjson.Array(), "message", "parts").
		With(rawjson.String(asked.Skill), "metadata", "skill").With(asked.Envelope, "metadata", "delegation")
	if asked.Protocol != "" {
		params = params.With(rawjson.String(asked.Protocol), "protocol")
	}
	return a2a.NewRequest(a2a.Send, a2a.V03, rawjson.String(cmp.Or(asked.RequestID, hop)), params)
}

// admissionContent is the content of an admission's stand-in.
type admissionContent struct{ call.Content }

// Payload implements [call.Content]. The envelope is all that an admission carries.
func (a admissionContent) Payload() rawjson.Value {
	return rawjson.EmptyObject.With(a.Envelope(), "metadata", "delegation")
}

func (in *arrival) content() call.Content {
	if in.kind == call.Admission {
		return admissionContent{in.Body}
	}
	return in.Body
}

func (in *arrival) operation() string {
	if in.kind == call.Admission {
		return call.AdmitOperation
	}
	return in.heading.Operation
}

// findDelegate takes a delegate that is not a registered agent at its name. The
// gateway will not call it, so only its caps and delegation settings matter.
func (c *resolved) findDelegate(ctx context.Context) (registry.Agent, error) {
	if !registry.IsID(c.Agent) || c.recordedTarget != c.Agent {
		return registry.Agent{}, refusal.InvalidParams.New("delegate must be a name such as an agent's ID")
	}
	agent, err := c.caller.Agent(ctx, c.Agent)
	if err != nil && !errors.Is(err, refusal.AgentNotFound) {
		return registry.Agent{}, err
	}
	return registry.Agent{ID: c.Agent, Caps: agent.Caps, Delegation: agent.Delegation}, nil
}

// grantAdmission answers with the terms on which the caller may make its hop.
// From then on the delegate may have the work.
func (x *exchange) grantAdmission(ctx context.Context) (jsonrpc.Reply, error) {
	terms, err := x.call.step.Admitted(ctx)
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	x.delivery, x.last = call.Delivered, jsonrpc.NewResult(rawjson.Null, rawjson.Marshal(terms))
	return x.last, nil
}
