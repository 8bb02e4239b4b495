package registry

import (
	"reflect"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// A Protocol is what an agent speaks: a version of A2A, or MCP. With none, its card says.
type Protocol string

// MCP is the protocol of a tool server, in whichever revision it and its client agree on.
const MCP Protocol = mcp.Protocol

// Values implements [field.Enum].
func (Protocol) Values() []Protocol { return []Protocol{Protocol(a2a.V03), Protocol(a2a.V10), MCP} }

// UnmarshalText reads a protocol.
func (p *Protocol) UnmarshalText(text []byte) error {
	var version a2a.Version
	if version.UnmarshalText(text) == nil {
		text = []byte(version)
	}
	return field.Choose(p, text)
}

func (p Protocol) version() a2a.Version {
	if p == MCP {
		return ""
	}
	return a2a.Version(p)
}

// IsMCP reports whether the agent is a tool server.
func (a Agent) IsMCP() bool { return a.Protocol == MCP }

// checkProtocol refuses settings that the agent's protocol would ignore.
func (a Agent) checkProtocol() error {
	switch {
	case !a.IsMCP() && a.PinTools:
		return field.Errorf("pin-tools", "only a tool server has tools; add protocol: mcp")
	case a.IsMCP() && a.Binding != "":
		return field.Errorf("binding", "a tool server is always reached by Streamable HTTP; remove it")
	case a.IsMCP() && !reflect.ValueOf(a.Settings).IsZero():
		return field.Errorf("protocol", "a tool server has no card; remove the settings about its card and its skills")
	}
	return nil
}
