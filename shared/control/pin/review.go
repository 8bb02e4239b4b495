package pin

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A Listing is one page of a server's tools.
type Listing struct {
	Tools []Definition
	Last  bool      // no page follows
	Hop   audit.Hop // that asked for it

	// Record returns the name and the definition in forms that are fit to keep.
	Record func(Definition) (Definition, error)
}

// A Definition is a tool as its server lists it.
type Definition struct {
	Name string
	JSON rawjson.Value
}

// Review records what is new in a listing, and returns the tools that may be shown.
// It writes nothing unless something is.
func (s Server) Review(ctx context.Context, l Listing) (shown []Definition, err error) {
	err = store.RetryConflicts(ctx, func() error {
		shown, err = s.review(ctx, l, time.Now())
		return err
	})
	return shown, err
}

func (s Server) review(ctx context.Context, l Listing, now time.Time) (shown []Definition, _ error) {
	tools, first, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	var writes errgroup.Group
	writes.SetLimit(16)
	listed := map[store.Key]bool{}
	for _, d := range l.Tools {
		key := s.toolKey(d.Name)
		text, err := d.JSON.Sorted()
		if err != nil || listed[key] { // a second definition under one name could not be told from the first
			continue
		}
		listed[key] = true

		t, known := tools[key]
		if !known && len(tools) >= defaults.MaxTools {
			if !s.Pinned {
				shown = append(shown, d)
			}
			continue
		} else if !known {
			t = new(Tool)
			tools[key] = t
		}
		if sum := digest(text); sum != t.Digest {
			wasAccepted := t.IsAccepted()
			if t.Previous, t.Digest, t.Since = t.Digest, sum, now; !s.Pinned || !known && isFirst(first, now) {
				t.accept()
			}
			changed := *t
			writes.Go(func() error { return s.record(ctx, l, d, &changed, wasAccepted) })
		}
		if !s.Pinned || t.IsAccepted() {
			shown = append(shown, d)
		}
	}
	if err := writes.Wait(); err != nil {
		return nil, err
	}
	return shown, s.endFirst(ctx, first, l.Last, now)
}

// record makes a tool's new definition durable, together with its audit event.
func (s Server) record(ctx context.Context, l Listing, d Definition, t *Tool, wasAccepted bool) error {
	key := s.toolKey(d.Name)
	kept, err := l.Record(d)
	if err != nil {
		return err
	}
	change, err := s.change(ctx, key)
	if err != nil {
		return err
	}
	if wasAccepted {
		change.Before = change.After
	}
	if t.Name, change.After, change.Digest = kept.Name, kept.JSON, t.Digest; kept.JSON.Len() > defaults.MaxToolDefinition {
		change.After = rawjson.Value{}
	}

	event := audit.Event{Type: audit.ToolChanged, Time: t.Since, Workspace: s.Workspace, Hop: l.Hop}
	if event.Skill, event.Tool = t.Name, t.audit(); t.Previous == "" {
		event.Type = audit.ToolRecorded
	}
	value, _ := json.Marshal(change) // plain data
	return s.Store.Transact(ctx, t.put(key), &store.Put{Key: s.changeKey(key), Value: value}, audit.Record(event))
}

func (t *Tool) audit() audit.Tool {
	return audit.Tool{ToolDigest: t.Digest, PreviousToolDigest: t.Previous, ToolWithheld: !t.IsAccepted()}
}

// endFirst ends the first listing with its last page, or soon after its first, so that
// a server cannot stay trusted by always promising one more.
func (s Server) endFirst(ctx context.Context, first store.Item, last bool, now time.Time) error {
	if !isFirst(first, now) || first.Value != nil && !last {
		return nil
	}
	ends := now.Add(defaults.FirstListing)
	if last {
		ends = time.Time{} // by any instance's clock
	}
	value, _ := ends.UTC().MarshalText() // the year has four digits
	return s.Store.Transact(ctx, &store.Put{Key: s.firstKey(), Value: value, If: store.IfUnchanged(first)})
}
