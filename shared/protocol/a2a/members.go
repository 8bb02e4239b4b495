package a2a

// The members of each object that the gateway decides on.
var (
	ofCall          = []string{"jsonrpc", "id", "method", "params"}
	ofParams        = []string{"message", "metadata", "configuration", "skill", "id", "taskId", "name", "tenant"}
	ofConfiguration = []string{"blocking", "returnImmediately", "pushNotificationConfig", "taskPushNotificationConfig"}
	ofMetadata      = []string{"skill", "delegation"}
	ofMessage       = []string{"kind", "role", "parts", "messageId", "taskId", "contextId", "referenceTaskIds", "metadata"}
	ofPart          = []string{"kind", "text", "data", "file", "raw", "url"}
	ofReply         = []string{"jsonrpc", "id", "result", "error"}
)
