package peer

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// RuntimeSessionHeader tells Amazon Bedrock AgentCore which machine is to take a call.
const RuntimeSessionHeader = "X-Amzn-Bedrock-Agentcore-Runtime-Session-Id"

// NewRuntimeSession returns the name of the session that the parts stand for.
// AgentCore takes 33 to 256 characters, and answers with at most 100 letters,
// digits, hyphens and underscores, so the name meets both rules.
func NewRuntimeSession(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return "hopgate-" + hex.EncodeToString(sum[:20])
}
