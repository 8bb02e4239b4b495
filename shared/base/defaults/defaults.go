// Package defaults holds every default and fixed limit that the manual states.
package defaults

import "time"

// Requests. These are fixed, and a body fits inside API Gateway's and Lambda's own limits.
const (
	MaxRequestBytes    = 4 << 20
	MaxHeaderBytes     = 16 << 10 // all names and values together; API Gateway's own limit is lower
	MaxNesting         = 64
	MaxIdentifierBytes = 256 // a session, trace, task or skill
	MaxTaskReferences  = 32
	MaxDrainBytes      = 64 << 20         // of a refused body, read so that its sender can hear why
	DrainTimeout       = 10 * time.Second // for reading that much
	WriteTimeout       = time.Minute      // for a caller to take a reply or an event
)

// Messages and replies. A workspace can change these.
const (
	MaxMessageLength = 50_000 // characters of text, over all parts
	MaxBodyBytes     = 16 << 20
	MaxStreamBytes   = 64 << 20
)

// One workspace's calls in flight. A flood of either kind leaves the other
// workspaces about a quarter of Lambda's default concurrency, or more.
const (
	MaxOpenCalls  = 250 // streams and holds
	MaxPlainCalls = 500 // the rest
	SampledCalls  = 100 // how many of those hold a lease, on average, when the workspace is at its limit
)

// The load of the local gateway.
const (
	SpareRequests   = 256  // that a workspace can have in hand beyond its calls in flight
	OtherRequests   = 512  // of operators, of approvers, of callbacks and of unknown callers, each
	ProcessRequests = 3072 // past it, only a workspace with fewer than AssuredRequests gets in
	AssuredRequests = 32

	// One workspace, or one kind of other request, can take at most three
	// quarters of each pool of memory.
	RequestMemory      = 96 << 20 // for the bodies of all workspaces' requests
	OtherRequestMemory = 32 << 20 // and of all other requests
	ReplyMemory        = 128 << 20

	UnweighedBytes  = 16 << 10         // a body no larger never waits for memory
	RequestWait     = 30 * time.Second // for memory, before a request is shed
	SoftMemoryLimit = 576 << 20        // of the Go runtime

	MinFreeDisk = 256 << 20 // what the store needs to finish the work it has begun
)

// Peers.
const (
	ConnectTimeout  = 10 * time.Second
	PeerTimeout     = 300 * time.Second
	LongestHop      = 16 * time.Minute    // past Lambda's limit; a hop with no outcome by then has died
	TaskOwnership   = 90 * 24 * time.Hour // since the task's last message
	MaxSessionTasks = 1000                // that are shown, or asked to stop, at once
)

// Streams.
const (
	StreamIdleTimeout = 300 * time.Second
	FirstHeartbeat    = time.Second     // the latest that a stream's headers are sent
	StreamLinger      = time.Second     // for a stream to end, after an event that sounds final
	OpeningWait       = 2 * time.Second // after an artifact's first event, to learn whether more of it follows
	StreamHeartbeat   = 15 * time.Second
	WatchInterval     = time.Second      // between an open call's checks that its session and key are still good
	UnwatchedFor      = 10 * time.Second // for which an open call goes on while those checks cannot be made
	HoldCharacters    = 1_000_000
	HoldBytes         = 8_000_000
	HoldEvents        = 20_000
	ResumeCarryFor    = time.Hour
)

// Task lists.
const (
	PageSize       = 50
	MaxPageSize    = 100
	MaxListedPages = 10 // of the peer's, read for one of the gateway's
)

// Sessions.
const (
	LoopRepetitions  = 5
	CycleRepetitions = 3
	MaxCycleLength   = 4
	ChainRepetitions = 20 // identical calls under one chain, which may be parallel attempts
	HopsPerMinute    = 600
	SessionHistory   = 100
	SessionKill      = 24 * time.Hour
)

// LongestPeerWait is the longest Retry-After of a peer's that is passed on.
const LongestPeerWait = 24 * time.Hour

// The directory of agents.
const (
	DirectoryPatience = 2 * time.Second // for all the cards that are not cached
	DirectoryFetches  = 256             // at once
	DirectoryRest     = time.Minute     // for which the directory does not wait again for an agent that was too slow
	MaxDirectoryBytes = 2 << 20         // of one answer
	MaxSummaryBytes   = 16 << 10        // of one agent's summary
	MaxSummaryText    = 1 << 10         // of one name or description
)

// Discovery.
const (
	CardCache   = time.Hour
	CardTimeout = 10 * time.Second

	MaxCardCache      = 7 * 24 * time.Hour
	CardRetry         = 10 * time.Second       // how long a failed fetch is remembered
	CardQuickFailure  = 100 * time.Millisecond // a connection that fails sooner is not remembered
	CachedCards       = 4096                   // in each process, public and extended apart
	CachedCardBytes   = 32 << 20               // of each of those two caches
	MaxCardSignatures = 8                      // any more are ignored
)

// Files inside a message. These are fixed.
const (
	MaxExpandedFileBytes = 32 << 20  // that one file expands to
	MaxExpandedBytes     = 128 << 20 // that all the files of a message or a stream expand to
	MaxFileDepth         = 4         // of archives and documents inside one another
	MaxFileEntries       = 10_000    // in one file, at all depths
	FilesExpanding       = 2         // at once, in one process
)

// Guardrails.
const (
	GuardrailTimeout   = 5 * time.Second // for one call
	GuardrailTextBytes = 100_000         // in one call
	BedrockTextBytes   = 25_000          // the same, for Bedrock
	GuardrailWindow    = 1000            // bytes of a stream's text that are judged together

	// These are fixed.
	MaxGuardrails        = 8
	MaxGuardrailText     = 4 << 20     // bytes of one request, reply or window
	MaxGuardrailAnswer   = 1 << 20     // bytes
	GuardrailOverlap     = 400         // bytes that a call repeats from the one before
	GuardrailWindowWait  = time.Second // the longest that an event waits for its window to fill
	GuardrailCallsAtOnce = 4           // to one guardrail, for one text
)

// PIITokenLifetime is how long a token stands for its value.
const PIITokenLifetime = 24 * time.Hour

// PII. These are fixed.
const (
	MaxPIITokenLifetime = 365 * 24 * time.Hour
	MaxPIITokens        = 1000   // different values tokenized in one request
	MaxPIITokenLookups  = 10_000 // different tokens looked up for one reply
	MaxPIIPatterns      = 32
	MaxPIIPatternMatch  = 256       // bytes
	MaxStreamTail       = 128 << 10 // bytes of one text that are undecided
	LoggedStreamTexts   = 256       // unfinished texts followed at once under LOG
)

// The delegation guard.
const (
	DelegationDepth    = 8
	MaxDelegationDepth = 32
	ChainLifetime      = 24 * time.Hour
	OpenChildren       = 100  // of one hop, at once, unless it states a max_fanout
	MaxOpenChildren    = 2000 // of one hop, whatever it states, counting those whose descendants are open
	DelegationRetries  = 2
)

// Envelopes.
const (
	MaxEnvelopeBytes = 4 << 10
	MaxRootBytes     = 128
	MaxAuthority     = 32 // entries of an authority scope
)

// The tokens of issuers and partners, and their public keys.
const (
	SignedEnvelopeLifetime = 5 * time.Minute
	ClockSkew              = time.Minute
	MaxAudiences           = 10
	MaxSubjectBytes        = 512
	CarriedClaimsBytes     = 1 << 10 // of a user's listed claims in a chain; more are kept in the store
	CachedClaims           = 512     // of those, in each process
	CachedTokens           = 8192    // in each process
	TokenCache             = time.Minute

	MaxKeySetBytes = 64 << 10
	KeySetTimeout  = 4 * time.Second
	KeySetCache    = 10 * time.Minute
	KeySetRetry    = 10 * time.Second   // between fetches that an unknown key or a failure prompts
	KeySetLifetime = 7 * 24 * time.Hour // for which keys serve while their source is down
)

// The ledger.
const (
	LedgerRetention    = 90 * 24 * time.Hour
	TreePage           = 500  // rows
	ReplacedWithinRows = 5000 // searched for a task that completed in its first reply
	LedgerPage         = 50
	SearchWindow       = 7 * 24 * time.Hour
	MaxSearchReads     = 2000 // entries examined for one page
	MinSearchLength    = 3
	MaxSearchLength    = 200
)

// IdempotencyRetention is how long a key's outcome is kept.
const IdempotencyRetention = 24 * time.Hour

// Approvals.
const (
	ApprovalTimeout    = 300 * time.Second
	MaxApprovalTimeout = 7 * 24 * time.Hour
	LongestHold        = 300 * time.Second // a longer timeout makes approval asynchronous
	ApprovalClaim      = 15 * time.Minute  // for an approved message to be dispatched
	ApprovalRejoin     = 24 * time.Hour    // past the timeout, for a retry to find its approval
	ApprovalRetention  = 30 * 24 * time.Hour
	MaxPreviewBytes    = 256 << 10
	MaxReasonLength    = 500 // characters
)

// Webhooks: push deliveries and approval notices.
const (
	WebhookTimeout    = 10 * time.Second // one try, from connecting to the end of the reply
	WebhookFirstRetry = 4 * time.Second  // at most; each wait is double the last
	WebhookLastRetry  = time.Hour        // where the doubling stops
	WebhookHostSlots  = 32               // tries in flight from one workspace to one host; twice as many to all hosts
)

// Push notifications.
const (
	PushBodyBytes    = 1 << 20            // a workspace can change it, up to MaxRequestBytes
	PushFieldBytes   = 4 << 10            // a configuration's URL, token or credentials
	PushConfigs      = 16                 // of one caller on one task
	PushBacklog      = 1000               // notifications waiting for one task and webhook
	PushUnconfirmed  = 7 * 24 * time.Hour // how long a configuration lasts that its peer neither confirms nor uses
	PushRepeatWindow = 24 * time.Hour
	PushRetryFor     = 24 * time.Hour
	PushDeadLetters  = 30 * 24 * time.Hour // since the notification arrived
	PushTokenAge     = 5 * time.Minute     // of an agent's signed token
)

// SealingWindow is how long the stream on AWS gathers events for the sealer.
// Each batch costs a signature, and a write for each of its workspaces, so
// longer is cheaper. This still leaves time for a cold start and a retry within
// 10 seconds.
const SealingWindow = 6 * time.Second

// QuickHop is the longest hop whose intent and outcome share an item of the audit inbox.
const QuickHop = 10 * time.Second

// ScheduledSweep is how often the sealer on AWS looks for events that its feed missed.
const ScheduledSweep = time.Minute

// SealerWorkspaces is how many workspaces' chains a sealer reads or writes at a time.
const SealerWorkspaces = 16

// AuditUpkeep is how often the embedded sealer closes dead hops and applies retention.
const AuditUpkeep = time.Minute

// The bounds of a workspace's audit retention. The feed on AWS can repeat an
// item for a day, and the chain must still know it then.
const (
	MinRetentionDays = 2
	MaxRetentionDays = 36500
)

// The audit archive. A file ends at the first of its three limits, or with its day.
const (
	ArchiveFileAge    = time.Hour
	ArchiveFileEvents = 25_000
	ArchiveFileBytes  = 16 << 20 // before compression

	ArchiveTime           = 30 * time.Second // after which an upkeep begins no further file
	ArchivedRetentionDays = 30               // in the store, unless the workspace says otherwise
)

// Rotation of the deployment's own keys.
const (
	KeyRefresh        = 5 * time.Minute // for which a process trusts its list of a purpose's data keys
	SigningKeyRefresh = time.Minute     // for which a sealer trusts that the audit key has not changed

	// KeyNotice is how long a public key is published before it signs. It covers
	// KeyRefresh and the five minutes for which a client may cache the key set.
	KeyNotice    = 10 * time.Minute
	MaxKeyNotice = 90 * 24 * time.Hour

	// MaxPublishedKeys bounds the keys in the key set, and the signatures on a notification.
	MaxPublishedKeys = 16
)

// The rows in a page of events or hops.
const (
	HistoryPage    = 50
	MaxHistoryPage = 1000
)

// An agent that drops the chain.
const (
	UnchainedWindow = time.Hour          // after it is sent work, in which its calls are taken to be for that work
	UnchainedMemory = 7 * 24 * time.Hour // for which it stays flagged if it makes no further call
)

// MaxTalliedNames is how many agents, how many routes between them and how many error codes the statistics keep for each interval.
const MaxTalliedNames = 256

// Totals of usage.
const (
	MaxUsageDays = 366    // in one question
	MaxUsageRows = 10_000 // in one answer
)

// AuditSweep is how often the embedded sealer looks for events that its feed missed.
const AuditSweep = 5 * time.Second

// MaxRestoreReasonBytes bounds the reason recorded when an audit epoch opens.
const MaxRestoreReasonBytes = 1024

// Operators.
const (
	OperatorTokenLifetime    = 90 * 24 * time.Hour
	MaxOperatorTokenLifetime = 366 * 24 * time.Hour
	MaxGrants                = 64 // of one token
	MaxRoleMappings          = 500
	ConsoleSession           = 12 * time.Hour
	SignInWindow             = 10 * time.Minute // for a person to come back from the provider
)

// The admin API.
const (
	MaxConsoleFormBytes = 256 << 10
	FormRemembered      = 7 * 24 * time.Hour // for which a console form that is sent again does nothing
	FormAnswerKept      = 10 * time.Minute   // for which it gets the same page, with any new secret on it
	AdminPageSize       = 100
	MaxAdminPageSize    = 500
	KeyOverlap          = 24 * time.Hour // how long a rotated key's old secret still works
	MaxKeyOverlap       = 30 * 24 * time.Hour
	MaxPlanDetails      = 1000             // changes in one workspace that a plan shows values for
	VerifyTimeout       = 25 * time.Second // API Gateway waits 29 s
)

// Storage.
const (
	// ConfigFreshness is how long a process trusts cached configuration. With
	// the round trip that refreshes it, a change holds within one second.
	ConfigFreshness = 500 * time.Millisecond
	// LongestStall is how long DynamoDB can hold a request while a partition
	// splits or changes its leader.
	LongestStall = 5 * time.Second
	// StorePatience is how long a call to DynamoDB that is safe to repeat goes
	// unanswered before it is sent again.
	StorePatience = 400 * time.Millisecond
	// StoreTimeout bounds one store round trip of a hop. It outlasts a stall.
	StoreTimeout = LongestStall + 2*time.Second
)

// Outbound connections.
const (
	MaxReplyHeaderBytes    = 64 << 10
	IdleConnectionsPerHost = 256
	// HTTP2StreamWindow is how far a gRPC peer may send ahead of a slow caller.
	HTTP2StreamWindow = 1 << 20
	// MaxProtobufValues bounds one gRPC message, since a value of two bytes on
	// the wire can take two hundred in memory.
	MaxProtobufValues = 500_000
	// IdleConnection is just under the 5 s after which Node and Uvicorn hang up.
	// A call that met their close halfway could not be sent again.
	IdleConnection = 4 * time.Second
)

// The tokens of the GATEWAY_JWT scheme.
const (
	GatewayTokenLifetime = 5 * time.Minute
	GatewayTokenReuse    = time.Minute // after which a process signs another
	CachedGatewayTokens  = 4096
)

// Peer credentials.
const (
	MaxCredentialBytes = 32 << 10
	CachedCredentials  = 1024 // grants, and as many TLS identities, per process
	GrantTimeout       = 10 * time.Second
	MaxGrantBytes      = 256 << 10       // a token or discovery response
	GrantLifetime      = 5 * time.Minute // of a token that states none
	GrantRenewal       = time.Minute     // before expiry, or half the lifetime if that is less
)

// Policy conditions.
const (
	MaxConditionLength = 4096    // characters
	MaxConditionCost   = 200_000 // CEL cost units, for one rule on one hop
)

// Lambda and API Gateway.
const (
	// LambdaReserve is how long before Lambda's deadline a call is cut short:
	// time to record its outcome and answer.
	LambdaReserve = StoreTimeout + time.Second
	// SilentReply is how long a reply can be pending before it commits status
	// 200. API Gateway cuts a connection that is silent for 300 s.
	SilentReply = 295 * time.Second
	// LongestLambdaHold ends a synchronous approval while its status can still be sent.
	LongestLambdaHold = 290 * time.Second
	// MaxBufferedBytes is Lambda's limit on a reply that is not streamed.
	MaxBufferedBytes = 6 << 20
	// SecretCache is how long a value from Secrets Manager is reused.
	SecretCache = time.Minute
	// SealingLagAlarm is how long an unsealed event can wait before that is a fault.
	SealingLagAlarm = time.Minute
	// MinConcurrency is the least unreserved concurrency that passes `hopgate doctor`.
	MinConcurrency = 100
	// ThrottleRate is the API's throttle, in requests a second. It is under the account's
	// own limit in every region, since API Gateway refuses a stage that asks for more.
	ThrottleRate = 2000
	// ThrottleBurst is the same, in requests at once.
	ThrottleBurst = 1000
	// LogRetentionDays is how long the functions' logs are kept.
	LogRetentionDays = 90
)

// MaxRecordedReason is how many bytes of a refusal's detail its audit event keeps.
const MaxRecordedReason = 400

// Tool servers.
const (
	MaxTools          = 2000             // whose definitions are recorded for one server
	MaxToolDefinition = 64 << 10         // bytes of one that are kept, to show a change
	FirstListing      = time.Minute      // for the pages of the listing that is trusted
	HeldProgress      = 10 * time.Second // between notifications that a call is still held
	ResumeWait        = time.Second      // before a server's stream is resumed, unless it names a wait
	ToolCancelTimeout = 2 * time.Second  // for a server to take the cancellation of a call that the gateway has ended
)
