package a2a

// The JSON-RPC codes of the errors that A2A defines or takes from JSON-RPC.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeNoMethod           = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeServer             = -32000
	CodeNoTask             = -32001
	CodeNotCancelable      = -32002
	CodeNoPush             = -32003
	CodeUnsupported        = -32004
	CodeContentType        = -32005
	CodeInvalidReply       = -32006
	CodeNoExtendedCard     = -32007
	CodeExtensionRequired  = -32008
	CodeVersion            = -32009
	CodeGenerationMismatch = -32010
)

// The codes that the official Go SDK adds.
const (
	CodeUnauthenticated = -31401
	CodeForbidden       = -31403
)
