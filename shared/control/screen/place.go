package screen

import (
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A place is the role that a JSON value has in its document. Whatever the
// protocol does not define is user data, and so is everything beneath it.
type place uint8

const (
	inData     place = iota // scanned under its key, keys included
	inRequest               // a call's envelope
	inReply                 // a reply's envelope
	inProtocol              // a message, task, event or error, or one of their fields
	inID                    // never rewritten
	inParts
	inPart
	inText // of a part
	inName // a part's kind, name or media type: scanned under no key
	inFile // base64
	inURL
	inBody       // a call's params or result, which in 1.0 may be a push configuration
	inPushConfig // one by name
	inPush       // the gateway's to replace, if the body is a push configuration
	inCard
	unscanned

	// The places of MCP.
	inToolRequest // a client's envelope
	inToolReply   // a server's
	inParams      // their params or result
	inMessage     // any other object of the protocol's
	inMeta
	inInputs     // requests for input, or their answers, under names that are never rewritten
	inBlocks     // content, whose texts are joined as a message's parts are
	inBlock      // one element of that
	inResource   // a block that stands alone, or a resource's contents
	inMedia      // a file, if its block is an image or a sound
	inDefinition // of a tool, a prompt or a resource: scanned under no key, since it has no values
	inSchema     // scanned as a definition is, but no name in it is the protocol's
)

// child returns the place of an object's member.
func (p place) child(name string) place {
	if p == inData || p == unscanned {
		return p
	} else if p > unscanned {
		return p.mcpMember(name)
	}
	folded := foldName(new([32]byte), name)
	switch p {
	case inRequest, inReply:
		return p.envelopeMember(folded)
	case inProtocol, inBody, inPushConfig:
		return p.protocolMember(folded)
	case inPart:
		return partMember(folded)
	case inCard:
		return cardMember(string(folded))
	default:
		return inData
	}
}

// element returns the place of an array's elements.
func (p place) element() place {
	switch p {
	case inParts:
		return inPart
	case inBlocks:
		return inBlock
	case inProtocol, inBody, inPushConfig, inID, inURL, inCard, unscanned, inMessage, inResource, inDefinition, inSchema:
		return p
	default:
		return inData
	}
}

// joins reports whether the texts of an array's elements are read as one.
func (p place) joins() bool { return p == inParts || p == inBlocks }

// describes reports whether the place holds a peer's words about itself, where no key
// labels a value and no number is one.
func (p place) describes() bool { return p == inDefinition || p == inSchema }

func (p place) envelopeMember(name []byte) place {
	switch string(name) {
	case "id":
		if p == inReply {
			return unscanned // the caller's own
		}
		return inID
	case "params", "result":
		return inBody
	case "error", "jsonrpc", "method":
		return inProtocol
	}
	return inData
}

func (p place) protocolMember(name []byte) place {
	switch string(name) {
	case "id", "messageid", "taskid", "contextid", "artifactid", "referencetaskids", "pushnotificationconfigid",
		"tenant", "extensions", "pagetoken", "nextpagetoken":
		return inID
	case "message", "task", "tasks", "status", "history", "artifact", "artifacts", "statusupdate", "artifactupdate",
		"configuration", "kind", "role", "state", "timestamp", "name", "description":
		return inProtocol
	case "configs", "pushnotificationconfig", "taskpushnotificationconfig":
		return inPushConfig
	case "parts":
		return inParts
	case "url", "token", "authentication":
		if p == inPushConfig {
			return unscanned
		}
		if p == inBody {
			return inPush
		}
	}
	return inData
}

func partMember(name []byte) place {
	switch string(name) {
	case "text":
		return inText
	case "file":
		return inPart
	case "raw", "bytes":
		return inFile
	case "url", "uri":
		return inURL
	case "kind", "name", "filename", "mimetype", "mediatype":
		return inName
	}
	return inData
}

func cardMember(name string) place {
	switch name {
	case "id", "version", "uri":
		return inID
	case "tenant", "protocolversion", "signatures", "security", "securityrequirements",
		"url", "authorizationurl", "deviceauthorizationurl", "tokenurl", "refreshurl", "openidconnecturl", "oauth2metadataurl":
		return unscanned
	case "params", "metadata", "provider": // an extension's own data; the people behind the agent
		return inData
	}
	if strings.HasSuffix(name, "url") {
		return inURL
	}
	return inCard
}

// isPushConfig tells a push configuration from the other objects of the
// protocol. In a 1.0 call or result it has no name to go by.
func isPushConfig(object rawjson.Cursor) bool {
	var url, task bool
	for name := range object.Members() {
		switch rawjson.FoldName(name) {
		case "url":
			url = true
		case "taskid":
			task = true
		case "parts", "message", "status", "task", "tasks", "artifact", "artifacts", "statusupdate", "artifactupdate", "code":
			return false
		}
	}
	return url && task
}

// foldName is rawjson.FoldName, without an allocation for a short name of ASCII letters.
func foldName(scratch *[32]byte, name string) []byte {
	if len(name) > len(scratch) {
		return []byte(rawjson.FoldName(name))
	}
	out := scratch[:len(name)]
	for i := range out {
		c := name[i] | 0x20
		if c-'a' > 'z'-'a' {
			return []byte(rawjson.FoldName(name))
		}
		out[i] = c
	}
	return out
}
