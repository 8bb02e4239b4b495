// Package pin keeps a digest of each tool that an MCP server has listed.
//
// A model reads a tool's definition as instructions, and a server can change it at
// any time. Every change is audited. If the server is pinned, a tool that is new or
// has changed since its first listing is withheld until an operator accepts it.
package pin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Space holds the tools of each server.
const Space store.Space = "tool"

// A Server is the record of one server's tools.
type Server struct {
	Store         store.Store
	Workspace, ID string
	Pinned        bool
}

// A Tool is what is known of one tool.
type Tool struct {
	Name     string    `json:"name"`              // as it is recorded
	Digest   string    `json:"digest"`            // of the definition that was last listed
	Previous string    `json:"previous,omitzero"` // of the one before
	Since    time.Time `json:"since"`

	// Accepted are the latest digests that were. A server may list several, to different users.
	Accepted []string `json:"accepted,omitzero"`

	item store.Item
}

const maxAccepted = 8

// IsAccepted reports whether the latest definition may be shown and called.
func (t *Tool) IsAccepted() bool { return slices.Contains(t.Accepted, t.Digest) }

func (t *Tool) accept() {
	if !t.IsAccepted() {
		t.Accepted = append(t.Accepted[max(0, len(t.Accepted)+1-maxAccepted):], t.Digest)
	}
}

func (t *Tool) put(key store.Key) *store.Put {
	value, _ := json.Marshal(t) // plain data
	return &store.Put{Key: key, Value: value, If: store.IfUnchanged(t.item)}
}

func readTool(item store.Item) (*Tool, error) {
	t := &Tool{item: item}
	return t, json.Unmarshal(item.Value, t)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (s Server) partition() string { return s.Workspace + "#" + s.ID }

// toolKey goes by a digest, since the server chose the name.
func (s Server) toolKey(name string) store.Key {
	return Space.Key(s.partition(), digest([]byte(name))[:32])
}

// changeKey is in a partition of its own, so that a listing does not read definitions.
func (s Server) changeKey(tool store.Key) store.Key {
	return Space.Key(s.partition()+"#change", tool.Sort)
}

// The first listing's item holds when that listing ended, or must end.
const firstListing = "first listing"

func (s Server) firstKey() store.Key { return Space.Key(s.partition(), firstListing) }

// isFirst reports whether the server has yet to finish its first listing.
func isFirst(listing store.Item, now time.Time) bool {
	var ends time.Time
	return listing.Value == nil || ends.UnmarshalText(listing.Value) == nil && now.Before(ends)
}

func (s Server) read(ctx context.Context) (tools map[store.Key]*Tool, first store.Item, err error) {
	tools = map[store.Key]*Tool{}
	for item, err := range s.Store.Query(ctx, store.Range{Partition: s.firstKey().Partition}) {
		if err == nil && item.Sort == firstListing {
			first = item
		} else if err == nil {
			tools[item.Key], err = readTool(item)
		}
		if err != nil {
			return nil, first, err
		}
	}
	return tools, first, nil
}

// Check returns the reservation that refuses a call to a withheld tool.
func (s Server) Check(name string) call.Reservation {
	return &check{tool: store.Get{Key: s.toolKey(name)}, first: store.Get{Key: s.firstKey()}}
}

type check struct{ tool, first store.Get }

func (c *check) Ops() []store.Op { return []store.Op{&c.tool, &c.first} }

// Verdict lets any call through before the first listing, which would be trusted anyway.
func (c *check) Verdict(context.Context, store.Store) error {
	if !c.tool.Found {
		if isFirst(c.first.Item, time.Now()) {
			return nil
		}
		return refusal.ToolWithheld.New("the server's tools are pinned, and this is not one that has been accepted")
	}
	t, err := readTool(c.tool.Item)
	if err == nil && !t.IsAccepted() {
		return refusal.ToolWithheld.New("the tool is new or its definition has changed, and no operator has accepted that yet")
	}
	return err
}

func (*check) Release(call.Outcome) []store.Op { return nil }
