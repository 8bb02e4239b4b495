package pin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Tools returns the tools that the server has ever listed, in order of name.
func (s Server) Tools(ctx context.Context) ([]*Tool, error) {
	tools, _, err := s.read(ctx)
	return slices.SortedFunc(maps.Values(tools), func(a, b *Tool) int { return cmp.Compare(a.Name, b.Name) }), err
}

// A Change is a tool's latest definition, and the accepted one before it, with any PII
// masked. Either is absent if there was none, or it was too large to keep.
type Change struct {
	Before rawjson.Value `json:"before,omitzero"`
	After  rawjson.Value `json:"after,omitzero"`
	Digest string        `json:"digest"` // of the latest
}

// Change returns the definitions of a tool that Tools has returned, unless it has changed since.
func (s Server) Change(ctx context.Context, t *Tool) (Change, error) {
	c, err := s.change(ctx, t.item.Key)
	if err == nil && c.Digest != t.Digest {
		return Change{}, ErrNotListed
	}
	return c, err
}

func (s Server) change(ctx context.Context, tool store.Key) (c Change, err error) {
	item, found, err := store.Read(ctx, s.Store, s.changeKey(tool))
	if found {
		err = json.Unmarshal(item.Value, &c)
	}
	return c, err
}

// ErrNotListed is the error for a digest that is not of any tool's latest definition.
var ErrNotListed = errors.New("no tool has that definition now; it may have changed again")

// Accept accepts the definition with the given digest, so that an operator accepts
// only what they have seen. The event says who did. Accepting it twice does nothing.
func (s Server) Accept(ctx context.Context, digest string, event audit.Event) (t *Tool, err error) {
	err = store.RetryConflicts(ctx, func() error {
		tools, err := s.Tools(ctx)
		i := slices.IndexFunc(tools, func(t *Tool) bool { return t.Digest == digest })
		if err != nil || i < 0 {
			return cmp.Or(err, ErrNotListed)
		}
		if t = tools[i]; t.IsAccepted() {
			return nil
		}
		t.accept()
		event.Type, event.Workspace, event.Target, event.Skill, event.Tool = audit.ToolAccepted, s.Workspace, s.ID, t.Name, t.audit()
		return s.Store.Transact(ctx, t.put(t.item.Key), audit.Record(event))
	})
	return t, err
}
