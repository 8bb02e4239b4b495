package delegation

import (
	"cmp"
	"context"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Place is where a task began. The zero Place is at the start of a chain, in no tree.
type Place struct {
	Ref
	Ancestry  string // from [Step.Ancestry]
	Caller    string // the root caller, unless that is the task's owner
	Authority []string
}

func (p *Place) isZero() bool { return p.Ref == Ref{} && p.Ancestry == "" }

// ancestry returns those who held the work, ending with the task's agent. It is
// empty for a task that a root caller began.
func (p *Place) ancestry() (a chain.Ancestry) {
	_ = a.UnmarshalText([]byte(p.Ancestry)) // the gateway wrote it
	return a
}

func (p *Place) position(source string) call.Chain {
	return position(source, p.Caller, len(p.ancestry())-1, p.Authority)
}

func position(source, root string, depth int, authority []string) call.Chain {
	if depth <= 1 {
		root = source
	}
	return call.Chain{Depth: max(depth, 1), Root: root, Authority: authority}
}

// Position returns where the hop stands in its chain.
func (s *Step) Position() call.Chain {
	return call.Chain{Depth: max(s.Depth, 1), Root: s.Chain.Caller, Authority: s.Chain.Authority}
}

// place sets the hop's depth, root caller and authority. A later turn of a task
// has at least the task's depth, and the task's authority, even if it comes
// without its chain.
func (s *Step) place(ctx context.Context) (err error) {
	c := &s.call
	if s.Depth = len(s.Chain.Ancestry); s.incoming == "" {
		s.Chain.Caller = c.Caller.Source()
	}
	if began := c.Continues.position(c.Caller.Source()); began.Depth > max(s.Depth, 1) {
		s.Depth, s.Chain.Caller = began.Depth, began.Root
	}
	switch {
	case c.Continues.Root != "":
		s.Chain.Authority = c.Continues.Authority
	case s.Mode != Off:
		err = s.narrowAuthority(ctx)
	}
	return err
}

// narrowAuthority takes the authority that the call's envelope states. One that is
// wider than its parent's is not believed, even by a mode that lets the call through.
func (s *Step) narrowAuthority(ctx context.Context) (err error) {
	stated := envelope.StatedAuthority(cmp.Or(s.signed.Envelope, s.call.Content.Envelope()))
	if stated == nil || len(stated) > defaults.MaxAuthority {
		return nil
	}
	for i := range stated {
		if stated[i], err = s.guard.record(ctx, s.Workspace, stated[i]); err != nil {
			return err
		}
	}
	if s.Chain.Hop == "" || stated.Excess(s.Chain.Authority) == "" {
		s.Chain.Authority = stated
	}
	return nil
}
