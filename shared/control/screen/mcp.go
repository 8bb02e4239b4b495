package screen

import (
	"context"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// ToolRequest is [Screen.Request] for a message from an MCP client.
func (s *Screen) ToolRequest(ctx context.Context, rules *Rules, scope Scope, envelope rawjson.Value) (Result, error) {
	return s.document(ctx, rules, scope, envelope, inToolRequest)
}

// ToolReply is [Screen.Reply] for a message from an MCP server.
func (s *Screen) ToolReply(ctx context.Context, rules *Rules, scope Scope, envelope rawjson.Value) (Result, error) {
	return s.document(ctx, rules, scope, envelope, inToolReply)
}

// mcpMember is [place.child] for the places of MCP.
func (p place) mcpMember(name string) place {
	switch p { // where a member's name is not folded
	case inSchema:
		return p
	case inInputs:
		return inMessage
	case inMeta:
		return metaMember(name)
	default:
	}
	folded := foldName(new([32]byte), name)
	switch p {
	case inToolRequest, inToolReply:
		return toolEnvelopeMember(folded)
	case inParams:
		if string(folded) == "requeststate" {
			return unscanned // the server's own, which only it can read
		}
		return messageMember(folded)
	case inMessage:
		return messageMember(folded)
	case inDefinition:
		return definitionMember(folded)
	default:
		return p.blockMember(folded)
	}
}

func toolEnvelopeMember(name []byte) place {
	switch string(name) {
	case "id":
		return inID
	case "params", "result":
		return inParams
	case "error":
		return inMessage
	case "jsonrpc", "method":
		return inName
	}
	return inData
}

func messageMember(name []byte) place {
	switch string(name) {
	case "name", "taskid", "taskids", "requestid", "progresstoken", "elicitationid",
		"cursor", "nextcursor", "protocolversion", "supportedversions",
		"progress", "total", "ttl", "ttlms", "pollinterval", "pollintervalms", "maxtokens":
		return inID
	case "message", "statusmessage", "description", "instructions", "systemprompt", "reason", "logger", "model", "stopreason",
		"method", "type", "role", "mode", "action", "level", "status", "resulttype", "cachescope", "createdat", "lastupdatedat":
		return inName
	case "params", "result", "error", "messages", "task", "tasks", "ref", "notifications":
		return inMessage
	case "inputrequests", "inputresponses":
		return inInputs
	case "content":
		return inBlocks
	case "contents":
		return inResource
	case "uri", "url", "resourcesubscriptions":
		return inURL
	case "tools", "prompts", "resources", "resourcetemplates", "roots", "capabilities", "serverinfo", "clientinfo", "modelpreferences":
		return inDefinition
	case "requestedschema":
		return inSchema
	case "meta":
		return inMeta
	}
	return inData
}

func metaMember(name string) place {
	switch name {
	case "progressToken", "traceparent", "io.modelcontextprotocol/protocolVersion",
		"io.modelcontextprotocol/subscriptionId", "io.modelcontextprotocol/logLevel":
		return inID
	case "io.modelcontextprotocol/clientInfo", "io.modelcontextprotocol/serverInfo", "io.modelcontextprotocol/clientCapabilities":
		return inDefinition
	case "io.modelcontextprotocol/related-task":
		return inMessage
	}
	return inData
}

func definitionMember(name []byte) place {
	switch string(name) {
	case "version":
		return inID
	case "uri", "uritemplate", "src", "websiteurl":
		return inURL
	case "inputschema", "outputschema":
		return inSchema
	case "meta":
		return inData
	}
	return inDefinition
}

// blockMember also serves a person's answer to a form, which is "content" too. So what
// a block does not define, its name included, is user data.
func (p place) blockMember(name []byte) place {
	switch string(name) {
	case "text":
		if p == inBlock {
			return inText
		}
		return inName
	case "type", "mimetype":
		return inName
	case "blob":
		return inFile
	case "data":
		return inMedia
	case "uri":
		return inURL
	case "resource", "content":
		return inResource
	case "tooluseid":
		return inID
	case "icons", "annotations":
		return inDefinition
	}
	return inData
}

// isMedia reports whether a block's data is a file.
func isMedia(block rawjson.Cursor) bool {
	for name, value := range block.Members() {
		if name == "type" {
			return value.Text() == "image" || value.Text() == "audio"
		}
	}
	return false
}
