package trial

import (
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// toolRequest returns the MCP request that the call describes.
func (c Call) toolRequest(method mcp.Method) (none mcp.Request, _ error) {
	arguments := c.Data
	if list := slices.Collect(c.Data.Elements()); c.Data.IsArray() && len(list) == 1 { // as a rule sees them
		arguments = list[0]
	}
	switch {
	case c.Text != "":
		return none, field.Errorf("text", "a call to a tool server has none; give its arguments as data")
	case method.Kind() == call.Send && strings.TrimSpace(c.Skill) == "":
		return none, field.Errorf("skill", "give the name of the tool or the prompt, or the URI of the resource")
	case arguments.IsSet() && method != mcp.CallTool && method != mcp.GetPrompt:
		return none, field.Errorf("data", "%s takes no arguments", method)
	case arguments.IsSet() && !arguments.IsObject():
		return none, field.Errorf("data", "give the arguments as one object")
	}
	return requestNaming(method, c.Skill).WithParam(arguments, "arguments").WithParam(c.Metadata, "_meta"), nil
}

// requestNaming returns a request that has only the name of what it asks for, if it asks for work.
func requestNaming(method mcp.Method, name string) mcp.Request {
	params := rawjson.EmptyObject
	if method == mcp.ReadResource {
		params = params.With(rawjson.String(name), "uri")
	} else if method.Kind() == call.Send {
		params = params.With(rawjson.String(name), "name")
	}
	return mcp.NewRequest(method, "", rawjson.String("trial"), params)
}
