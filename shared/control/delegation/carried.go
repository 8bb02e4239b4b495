package delegation

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Carried is the chain that a call came with. It is zero if there was none.
type Carried struct {
	chain chain.Chain
	token string
	err   error // why it cannot be used
}

// Open reads the chain in a call's header or, failing that, in its baggage. It
// returns an error only for a failure of the gateway's own, since a bad chain
// stops only a call that asks for work.
func (g *Guard) Open(ctx context.Context, caller Caller, header http.Header, now time.Time) (c Carried, err error) {
	open := func(token string) {
		c.token = token
		c.chain, c.err = g.mint.Decrypt(ctx, token, caller.Workspace, caller.Agent, now)
	}
	switch token := header.Get(ChainHeader); {
	case caller.Partner != "": // its calls carry a signed envelope instead
	case token != "" && caller.Agent == "":
		c.err = refusal.ChainInvalid.New("the key speaks for no agent, so no chain was sent to it")
	case token != "":
		open(token)
	default:
		// Instrumentation copies baggage into every call, so a chain in it that was
		// meant for another agent is ignored. One that has expired is refused.
		for _, token := range chain.InBaggage(header) {
			if open(token); !errors.Is(c.err, refusal.ChainInvalid) {
				break
			}
			c = Carried{}
		}
	}
	if c.err == nil || errors.Is(c.err, refusal.ChainInvalid) || errors.Is(c.err, refusal.ChainExpired) {
		return c, nil
	}
	return Carried{}, c.err
}

// Suppose returns a chain that would give a call the user and the position in its
// facts. The holders between the root caller and the source are nobody known.
func Suppose(settings Settings, f *call.Facts) Carried {
	c := Carried{chain: chain.Chain{User: f.User}}
	if f.Chain.Depth == 1 && f.Chain.Authority == nil {
		return c
	}
	organisation := (&Call{Facts: f, Settings: settings}).organisation()
	c.token, c.chain.Caller, c.chain.Authority = "supposed", f.Chain.Root, f.Chain.Authority
	c.chain.Ancestry = slices.Repeat(chain.Ancestry{chain.NewLink(organisation, "", "")}, f.Chain.Depth)
	c.chain.Ancestry[0] = chain.NewLink(organisation, f.Chain.Root, "")
	return c
}

// User returns the chain's user, if it has one.
func (c *Carried) User() call.User { return c.chain.User }

// Position returns where a call from source stands that asks for no work: where
// its task began if it is about one, and otherwise where its chain puts it.
func (c *Carried) Position(source string, task *Place) call.Chain {
	if task != nil {
		return task.position(source)
	}
	return position(source, c.chain.Caller, len(c.chain.Ancestry), c.chain.Authority)
}

// Trace returns the trace ID of the chain that the call came with, or "".
func (s *Step) Trace() string {
	if s == nil {
		return ""
	}
	return s.Chain.Trace
}

// SetTrace sets the trace ID that the hop's own chain will carry.
func (s *Step) SetTrace(id string) {
	if s != nil {
		s.Chain.Trace = id
	}
}
