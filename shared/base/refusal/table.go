package refusal

// JSON-RPC error codes: the standard ones, A2A's, MCP's, and the two that the
// official Go SDK reads as "unauthenticated" and "forbidden".
const (
	rpcParse           = -32700
	rpcInvalidRequest  = -32600
	rpcNoMethod        = -32601
	rpcInvalidParams   = -32602
	rpcInternal        = -32603
	rpcServer          = -32000
	rpcNoTask          = -32001
	rpcNotCancelable   = -32002
	rpcNoPush          = -32003
	rpcUnsupported     = -32004
	rpcBadReply        = -32006
	rpcVersion         = -32009
	rpcHeaderMismatch  = -32020
	rpcUnauthenticated = -31401
	rpcForbidden       = -31403
)

const (
	final     = false
	retryable = true
)

// Malformed requests.
var (
	InvalidJSON = define("A2A_INVALID_JSON", 400, rpcParse, final,
		"Send one UTF-8 JSON document with no repeated keys.")
	NestingTooDeep = define("A2A_NESTING_TOO_DEEP", 400, rpcInvalidRequest, final,
		"Flatten the document.")
	RequestTooLarge = define("A2A_REQUEST_TOO_LARGE", 413, rpcInvalidRequest, final,
		"Send large content as a file URL.")
	HeadersTooLarge = define("A2A_HEADERS_TOO_LARGE", 431, rpcInvalidRequest, final,
		"Send fewer or shorter headers.")
	BatchNotSupported = define("A2A_BATCH_NOT_SUPPORTED", 400, rpcInvalidRequest, final,
		"Send each call in its own request.")
	InvalidRequest = define("A2A_INVALID_REQUEST", 400, rpcInvalidRequest, final,
		"Correct the request.")
	InvalidParams = define("A2A_INVALID_PARAMS", 400, rpcInvalidParams, final,
		"Correct the parameters.")
	MethodMismatch = define("A2A_METHOD_MISMATCH", 400, rpcInvalidRequest, final,
		"Use the path that belongs to the method, or POST /a2a/{agent}.")
	MethodNotFound = define("A2A_METHOD_NOT_FOUND", 400, rpcNoMethod, final,
		"Use a method that the protocol defines.")
	VersionUnsupported = define("A2A_VERSION_NOT_SUPPORTED", 400, rpcVersion, final,
		"Use A2A 0.3 or 1.0.")
	RouteNotFound = define("A2A_ROUTE_NOT_FOUND", 404, rpcInvalidRequest, final,
		"Check the path and the HTTP method.")
)

// Identity and the registry.
var (
	Unauthenticated = define("A2A_UNAUTHENTICATED", 401, rpcUnauthenticated, final,
		"Send a valid key or token as Authorization: Bearer KEY.")
	UserUnauthenticated = define("A2A_USER_UNAUTHENTICATED", 401, rpcUnauthenticated, final,
		"Send a valid token of the user as X-Hopgate-User: Bearer TOKEN.")
	IssuerUnavailable = define("A2A_ISSUER_UNAVAILABLE", 503, rpcServer, retryable,
		"Retry later, or ask an operator to check the issuer's url.")
	ScopeDenied = define("A2A_SCOPE_DENIED", 403, rpcForbidden, final,
		"Use a key that has the scope.")
	WorkspaceSuspended = define("A2A_WORKSPACE_SUSPENDED", 403, rpcForbidden, final,
		"Ask an operator to resume the workspace.")
	AgentNotFound = define("A2A_AGENT_NOT_FOUND", 404, rpcServer, final,
		"Check the agent's ID, or ask an operator to register it.")
	AgentInactive = define("A2A_AGENT_INACTIVE", 403, rpcForbidden, final,
		"Ask an operator to activate the agent.")
	DelegatedTokenRequired = define("A2A_DELEGATED_TOKEN_REQUIRED", 401, rpcUnauthenticated, final,
		"Send the user's token as X-Delegated-Authorization: Bearer TOKEN.")
	TaskNotFound = define("A2A_TASK_NOT_FOUND", 404, rpcNoTask, final,
		"Use a task that this caller started through the gateway.")
	ContextNotOwned = define("A2A_CONTEXT_NOT_OWNED", 403, rpcForbidden, final,
		"Leave contextId out, or use one that this caller began.")
)

// The controls.
var (
	MessageTooLarge = define("A2A_MESSAGE_TOO_LARGE", 413, rpcInvalidParams, final,
		"Shorten the message.")
	PolicyDenied = define("A2A_POLICY_DENIED", 403, rpcForbidden, final,
		"Ask an operator if the call should be allowed.")
	PolicyError = define("A2A_POLICY_ERROR", 403, rpcForbidden, final,
		"Send the data that the rule expects, or ask an operator to correct the rule.")
	PIIDetected = define("A2A_PII_DETECTED", 403, rpcForbidden, final,
		"Leave personal data out of the exchange.")
	PIIEnforcementFailed = define("A2A_PII_ENFORCEMENT_FAILED", 403, rpcForbidden, final,
		"Use content that can be scanned.")
	GuardrailBlocked = define("A2A_GUARDRAIL_BLOCKED", 403, rpcForbidden, final,
		"Change the content, or ask an operator if it should be allowed.")
	GuardrailUnavailable = define("A2A_GUARDRAIL_UNAVAILABLE", 503, rpcServer, retryable,
		"Retry later. If it was the reply, the agent has had the call.")
	LoopDetected = define("A2A_LOOP_DETECTED", 409, rpcServer, final,
		"Fix the loop, then start a new session.")
	SessionKilled = define("A2A_SESSION_KILLED", 403, rpcForbidden, final,
		"Start a new session, or ask an operator to release this one.")
	SessionRateLimited = define("A2A_SESSION_RATE_LIMITED", 429, rpcServer, retryable,
		"Slow down and retry, or ask an operator to raise the limit.")
	CallCapExceeded = define("A2A_CALL_CAP_EXCEEDED", 429, rpcServer, retryable,
		"Wait for the next period, or ask an operator to raise the cap.")
	SpendCapExceeded = define("A2A_SPEND_CAP_EXCEEDED", 429, rpcServer, retryable,
		"Wait for the next month, or ask an operator to raise the cap.")
	SkillRequired = define("A2A_SKILL_REQUIRED", 400, rpcInvalidParams, final,
		"Name the skill in params.metadata.skill.")
)

// The delegation guard.
var (
	DelegationLoop = define("A2A_DELEGATION_LOOP", 409, rpcServer, final,
		"Return the work to the caller instead of delegating it back.")
	DelegationDepth = define("A2A_DELEGATION_TOO_DEEP", 409, rpcServer, final,
		"Do the work here, or return it to the caller.")
	ChainInvalid = define("A2A_CHAIN_INVALID", 403, rpcForbidden, final,
		"Pass on X-Hopgate-Chain unchanged, with a key that speaks for the agent that received it.")
	ChainExpired = define("A2A_CHAIN_EXPIRED", 403, rpcForbidden, final,
		"Return the work to the caller, or ask an operator to raise chain-seconds.")
	ChainRequired = define("A2A_CHAIN_REQUIRED", 403, rpcForbidden, final,
		"Pass on the X-Hopgate-Chain of the call being served.")
)

// Envelopes and their limits.
var (
	EnvelopeInvalid = define("A2A_ENVELOPE_INVALID", 400, rpcInvalidParams, final,
		"Correct params.metadata.delegation.")
	EnvelopeRequired = define("A2A_ENVELOPE_REQUIRED", 400, rpcInvalidParams, final,
		"Send an envelope in params.metadata.delegation.")
	DelegatorMismatch = define("A2A_DELEGATOR_MISMATCH", 403, rpcForbidden, final,
		"Correct delegator, or leave it out.")
	DelegateMismatch = define("A2A_DELEGATE_MISMATCH", 403, rpcForbidden, final,
		"Correct delegate, or leave it out.")
	ReturnPathInvalid = define("A2A_RETURN_PATH_INVALID", 409, rpcServer, final,
		"Correct return_to, or leave it out.")
	RootMismatch = define("A2A_ROOT_MISMATCH", 409, rpcServer, final,
		"Keep the parent's root_task_id, or leave it out.")
	RootNotOwned = define("A2A_ROOT_NOT_OWNED", 403, rpcForbidden, final,
		"Choose another root_task_id, or pass on the chain that came with the work.")
	RootNotFound = define("A2A_ROOT_NOT_FOUND", 404, rpcServer, final,
		"Check the root_task_id.")
	HopMismatch = define("A2A_HOP_MISMATCH", 409, rpcServer, final,
		"Correct hop, or leave it out.")
	MaxHopsExceeded = define("A2A_MAX_HOPS_EXCEEDED", 409, rpcServer, final,
		"Do the work here, or return it to the caller.")
	ParentMismatch = define("A2A_PARENT_MISMATCH", 409, rpcServer, final,
		"Name one parent task, or leave parent_task_id out.")
	ParentFinished = define("A2A_PARENT_FINISHED", 409, rpcServer, final,
		"Delegate before the task ends.")
	FanoutExceeded = define("A2A_FANOUT_EXCEEDED", 409, rpcServer, final,
		"Use fewer delegates.")
	RetriesExceeded = define("A2A_RETRIES_EXCEEDED", 409, rpcServer, final,
		"Report the failure to the caller.")
	DeadlineExceeded = define("A2A_DEADLINE_EXCEEDED", 409, rpcServer, final,
		"Return what there is to the caller.")
	WallClockExceeded = define("A2A_WALL_CLOCK_EXCEEDED", 409, rpcServer, final,
		"Return what there is to the caller.")
	LimitWidened = define("A2A_LIMIT_WIDENED", 409, rpcServer, final,
		"Ask for no more than the parent has, or leave the limit out.")
	LimitNotAllowed = define("A2A_LIMIT_NOT_ALLOWED", 403, rpcForbidden, final,
		"Ask for less, or ask an operator for a higher ceiling.")
	AuthorityWidened = define("A2A_AUTHORITY_WIDENED", 403, rpcForbidden, final,
		"Pass on no more authority than was given.")
	AuthorityDenied = define("A2A_AUTHORITY_DENIED", 403, rpcForbidden, final,
		"Narrow authority_scope.")
	TokensExceeded = define("A2A_TOKEN_BUDGET_EXCEEDED", 409, rpcServer, final,
		"Ask for fewer tokens, or wait for other delegates to settle.")
	MoneyExceeded = define("A2A_MONEY_BUDGET_EXCEEDED", 409, rpcServer, final,
		"Ask for less money, or wait for other delegates to settle.")
	PredecessorRunning = define("A2A_PREDECESSOR_RUNNING", 409, rpcServer, final,
		"Cancel the task or wait for it, then replace it under a new idempotency key.")
	PredecessorUnknown = define("A2A_PREDECESSOR_UNKNOWN", 409, rpcServer, final,
		"Name the latest task or hop that did this work.")
	DuplicateWork = define("A2A_DUPLICATE_WORK", 409, rpcServer, final,
		"Use the existing work, or name it in replaces.")
	WorkCancelled = define("A2A_DELEGATION_CANCELLED", 409, rpcServer, final,
		"Stop the work.")
	TreeTooLarge = define("A2A_TREE_TOO_LARGE", 409, rpcServer, final,
		"Wait for some of the delegates to finish.")
)

// Partners.
var (
	PartnerNotTrusted = define("A2A_PARTNER_NOT_TRUSTED", 403, rpcForbidden, final,
		"Ask an operator to list the partner and to mark its key.")
	SignatureInvalid = define("A2A_ENVELOPE_SIGNATURE_INVALID", 403, rpcForbidden, final,
		"Send the call through the partner's own gateway.")
	EnvelopeReplayed = define("A2A_ENVELOPE_REPLAYED", 409, rpcServer, final,
		"Sign a new envelope for each hop.")
	PartnerKeysUnavailable = define("A2A_PARTNER_KEYS_UNAVAILABLE", 503, rpcServer, retryable,
		"Retry later, or ask an operator to check jwks-url.")
)

// Idempotency.
var (
	IdempotencyMismatch = define("A2A_IDEMPOTENCY_MISMATCH", 409, rpcServer, final,
		"Send the first payload unchanged, or use a new key.")
	InFlight = define("A2A_IN_FLIGHT", 409, rpcServer, retryable,
		"Retry with the same key for its outcome.")
)

// Approval.
var (
	ApprovalDenied = define("A2A_APPROVAL_DENIED", 403, rpcForbidden, final,
		"Ask the approver before you send it again, as a new message.")
	ApprovalTimeout = define("A2A_APPROVAL_TIMEOUT", 408, rpcServer, final,
		"Send it again, as a new message, when an approver is at hand.")
	ApprovalUnavailable = define("A2A_APPROVAL_UNAVAILABLE", 403, rpcForbidden, final,
		"Send it again later, as a new message.")
	ApprovalPending = define("A2A_APPROVAL_PENDING", 409, rpcServer, retryable,
		"Repeat the same call to go on waiting; it cannot run twice.")
	TaskNotCancelable = define("A2A_TASK_NOT_CANCELABLE", 409, rpcNotCancelable, final,
		"Get the task to see where it stands.")
)

// Peers.
var (
	EndpointNotHTTPS = define("A2A_ENDPOINT_NOT_HTTPS", 502, rpcServer, final,
		"Ask an operator to register an https:// endpoint.")
	EgressDenied = define("A2A_EGRESS_DENIED", 502, rpcServer, final,
		"Ask an operator to register a public address.")
	PeerAuthFailed = define("A2A_PEER_AUTH_FAILED", 502, rpcServer, final,
		"Check the credential that the agent expects.")
	PeerUnreachable = define("A2A_PEER_UNREACHABLE", 502, rpcServer, retryable,
		"Retry later; the agent did not get the call.")
	PeerBusy = define("A2A_PEER_BUSY", 429, rpcServer, retryable,
		"Slow down, then retry; the agent did not take the call.")
	PeerUnavailable = define("A2A_PEER_UNAVAILABLE", 503, rpcServer, retryable,
		"Retry later; the agent did not take the call.")
	PeerRejected = define("A2A_PEER_REJECTED", 502, rpcServer, final,
		"Correct the call, or ask an operator to check the agent's endpoint.")
	PeerTimeout = define("A2A_PEER_TIMEOUT", 504, rpcServer, retryable,
		"The agent may have acted; check before you retry.")
	PeerRedirect = define("A2A_PEER_REDIRECT", 502, rpcServer, final,
		"Ask an operator to register the final URL.")
	PeerFailed = define("A2A_PEER_ERROR", 502, rpcServer, retryable,
		"The agent may have acted; check before you retry.")
	PeerInvalidReply = define("A2A_PEER_INVALID_RESPONSE", 502, rpcBadReply, final,
		"Ask an operator to check that the endpoint is an A2A agent.")
	ResponseTooLarge = define("A2A_RESPONSE_TOO_LARGE", 502, rpcServer, final,
		"Ask the agent for less, or an operator for a higher limit.")
	Unsupported = define("A2A_UNSUPPORTED_OPERATION", 400, rpcUnsupported, final,
		"Use a call that the agent supports.")
	PushNotAvailable = define("A2A_PUSH_NOT_AVAILABLE", 503, rpcNoPush, final,
		"Leave out the push configuration, and poll or stream the task.")
	CardUnavailable = define("A2A_CARD_UNAVAILABLE", 502, rpcServer, retryable,
		"Retry later, or ask an operator to check the card's URL.")
	CardNotTrusted = define("A2A_CARD_NOT_TRUSTED", 502, rpcServer, final,
		"Ask an operator to check the agent's pinned key.")
)

// Tools.
var (
	HeaderMismatch = define("A2A_HEADER_MISMATCH", 400, rpcHeaderMismatch, final,
		"Send Mcp- headers that repeat the body's values.")
	SessionEnded = define("A2A_MCP_SESSION_ENDED", 404, rpcServer, retryable,
		"Initialize a new session; the server did not take the call.")
	ToolWithheld = define("A2A_TOOL_WITHHELD", 403, rpcForbidden, final,
		"List the tools again, or ask an operator to accept this one.")
)

// Streams.
var (
	StreamingDisabled = define("A2A_STREAMING_DISABLED", 403, rpcUnsupported, final,
		"Send the message without streaming.")
	StreamUnscannable = define("A2A_STREAM_UNSCANNABLE", 502, rpcServer, final,
		"Ask the agent for less, or an operator for higher hold limits.")
	UpstreamTruncated = define("A2A_UPSTREAM_TRUNCATED", 502, rpcServer, retryable,
		"Resubscribe to the task.")
	StreamTimeLimit = define("A2A_STREAM_TIME_LIMIT", 504, rpcServer, retryable,
		"Resubscribe to the task.")
	StreamRulesChanged = define("A2A_STREAM_RULES_CHANGED", 409, rpcServer, retryable,
		"Resubscribe to the task.")
	Interrupted = define("A2A_STREAM_INTERRUPTED", 499, rpcServer, retryable,
		"Resubscribe to the task.")
)

// Push configurations, as a caller meets them.
var (
	PushURLDenied = define("A2A_PUSH_URL_DENIED", 400, rpcInvalidParams, final,
		"Give a public https:// URL for notifications.")
	PushConfigNotFound = define("A2A_PUSH_CONFIG_NOT_FOUND", 404, rpcNoTask, final,
		"List the task's push configurations to see their IDs.")
)

// The push callback, as an agent meets it.
var (
	PushCallbackUnknown = define("A2A_PUSH_CALLBACK_UNKNOWN", 404, rpcServer, final,
		"Stop sending to this URL.")
	PushUnauthenticated = define("A2A_PUSH_UNAUTHENTICATED", 401, rpcUnauthenticated, final,
		"Send the configuration's token, and a signed token if the agent's key is pinned.")
	PushWrongTask = define("A2A_PUSH_WRONG_TASK", 403, rpcForbidden, final,
		"Send each task's notifications to its own configurations.")
	PushBacklogFull = define("A2A_PUSH_BACKLOG_FULL", 429, rpcServer, retryable,
		"Send the notification again later.")
	PushNotAccepted = define("A2A_PUSH_NOT_ACCEPTED", 503, rpcInternal, retryable,
		"Send the notification again.")
)

// The gateway itself.
var (
	CallerGone = define("A2A_CALLER_GONE", 499, rpcServer, retryable,
		"The agent may have acted; check before you retry.")
	TooManyStreams = define("A2A_TOO_MANY_STREAMS", 429, rpcServer, retryable,
		"Wait for a stream to end, or ask an operator to raise the limit.")
	WorkspaceBusy = define("A2A_TOO_MANY_CALLS", 429, rpcServer, retryable,
		"Slow down, then retry.")
	Overloaded = define("A2A_OVERLOADED", 503, rpcServer, retryable,
		"Retry shortly; the agent did not get the call.")
	// NoFunction is API Gateway's answer when Lambda fails it, nearly always for want of concurrency.
	NoFunction = define("A2A_NO_FUNCTION", 503, rpcInternal, retryable,
		"Retry shortly with the same Idempotency-Key; rarely, the agent has acted.")
	StoreUnavailable = define("A2A_STORE_UNAVAILABLE", 503, rpcInternal, retryable,
		"Retry later; the agent did not get the call.")
	OutcomeLost = define("A2A_OUTCOME_NOT_RECORDED", 503, rpcInternal, final,
		"The agent may have acted; check before you retry.")
	OutcomeUnknown = define("A2A_OUTCOME_UNKNOWN", 502, rpcServer, final,
		"The agent may have acted; check before you send a new message.")
	Internal = define("A2A_INTERNAL_ERROR", 500, rpcInternal, retryable,
		"Give an operator the trace ID.")
)

// Administration.
var (
	OperatorUnauthenticated = define("A2A_OPERATOR_UNAUTHENTICATED", 401, rpcUnauthenticated, final,
		"Set HOPGATE_TOKEN to an operator token; an agent's key is not one.")
	OperatorForbidden = define("A2A_OPERATOR_FORBIDDEN", 403, rpcForbidden, final,
		"Ask an admin of every workspace for the role.")
	CrossOrigin = define("A2A_CROSS_ORIGIN", 403, rpcForbidden, final,
		"Use the console's own pages.")
	SignInFailed = define("A2A_SIGN_IN_FAILED", 401, rpcUnauthenticated, final,
		"Start the sign-in again.")
	ConfigInvalid = define("A2A_CONFIG_INVALID", 400, rpcInvalidParams, final,
		"Nothing was changed.")
	NotFound = define("A2A_NOT_FOUND", 404, rpcInvalidParams, final,
		"Check the name.")
	Conflict = define("A2A_CONFLICT", 409, rpcServer, retryable,
		"Nothing was changed.")
)
