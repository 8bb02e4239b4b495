package trial

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Hop describes a call. It names its source, or a key that speaks for one.
type Hop struct {
	Source    string        `json:"source,omitzero"`
	Key       string        `json:"key,omitzero"`
	Target    string        `json:"target"`
	Skill     string        `json:"skill,omitzero"`
	Operation string        `json:"operation,omitzero"` // the default is message/send
	Session   string        `json:"session,omitzero"`
	Data      rawjson.Value `json:"data,omitzero"` // one data part, or a list of them
	Metadata  rawjson.Value `json:"metadata,omitzero"`
}

func (h Hop) resolve(w registry.Workspace) (hop policy.Hop, err error) {
	var operation a2a.Operation
	if err := field.OneOf(&operation, []byte(cmp.Or(h.Operation, string(a2a.Send))), policy.Operations...); err != nil {
		return hop, field.Within("operation", err)
	}
	hop = policy.Hop{
		Workspace: w.ID, Key: strings.TrimSpace(h.Key), Source: strings.TrimSpace(h.Source), Target: strings.TrimSpace(h.Target),
		Skill: norm.NFC.String(strings.TrimSpace(h.Skill)), Operation: string(operation), Session: h.Session,
		Params: rawjson.EmptyObject.With(h.Metadata, "metadata"), Data: h.parts,
	}
	if i := slices.IndexFunc(w.Keys, func(k registry.Key) bool { return k.ID == hop.Key }); i >= 0 {
		hop.Source = cmp.Or(hop.Source, w.Keys[i].Source())
	} else if i := slices.IndexFunc(w.Keys, func(k registry.Key) bool { return k.Source() == hop.Source }); i >= 0 {
		hop.Key = cmp.Or(hop.Key, w.Keys[i].ID)
	}
	switch {
	case hop.Source == "":
		return hop, field.Errorf("source", "give the calling agent, or as key the ID of one of the workspace's keys")
	case hop.Target == "":
		return hop, field.Errorf("target", "give the agent that is called")
	case h.Metadata.IsSet() && !h.Metadata.IsObject():
		return hop, field.Errorf("metadata", "must be an object")
	}
	return hop, nil
}

func (h Hop) parts() []rawjson.Value {
	if h.Data.IsArray() || !h.Data.IsSet() {
		return slices.Collect(h.Data.Elements())
	}
	return []rawjson.Value{h.Data}
}
