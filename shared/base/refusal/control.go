package refusal

import "slices"

// Control names the part of the gateway that ends a hop with this kind of refusal,
// as operators are shown it. It is empty for a malformed request and for a fault.
func (k *Kind) Control() string {
	for control, kinds := range byControl {
		if slices.Contains(kinds, k) {
			return control
		}
	}
	return ""
}

var byControl = map[string][]*Kind{
	"identity":    {Unauthenticated, UserUnauthenticated, IssuerUnavailable, ScopeDenied, WorkspaceSuspended, DelegatedTokenRequired},
	"ownership":   {TaskNotFound, ContextNotOwned},
	"agent":       {AgentNotFound, AgentInactive, CardNotTrusted},
	"size":        {MessageTooLarge, ResponseTooLarge},
	"policy":      {PolicyDenied, PolicyError, SkillRequired},
	"pii":         {PIIDetected, PIIEnforcementFailed, StreamUnscannable},
	"guardrails":  {GuardrailBlocked, GuardrailUnavailable},
	"tool pins":   {ToolWithheld},
	"idempotency": {IdempotencyMismatch, InFlight},
	"delegation": {
		DelegationLoop, DelegationDepth, ChainInvalid, ChainExpired, ChainRequired,
		EnvelopeInvalid, EnvelopeRequired, DelegatorMismatch, DelegateMismatch, ReturnPathInvalid,
		RootMismatch, RootNotOwned, HopMismatch, MaxHopsExceeded, ParentMismatch, ParentFinished,
		FanoutExceeded, RetriesExceeded, DeadlineExceeded, WallClockExceeded, LimitWidened,
		LimitNotAllowed, AuthorityWidened, AuthorityDenied, TokensExceeded, MoneyExceeded,
		PredecessorRunning, PredecessorUnknown, DuplicateWork, WorkCancelled, TreeTooLarge,
		PartnerNotTrusted, SignatureInvalid, EnvelopeReplayed, PartnerKeysUnavailable,
	},
	"session":  {LoopDetected, SessionKilled, SessionRateLimited},
	"caps":     {CallCapExceeded, SpendCapExceeded, TooManyStreams, WorkspaceBusy},
	"approval": {ApprovalDenied, ApprovalTimeout, ApprovalUnavailable},
	"peer": {
		EndpointNotHTTPS, EgressDenied, PeerAuthFailed, PeerUnreachable, PeerTimeout,
		PeerRedirect, PeerFailed, PeerInvalidReply, UpstreamTruncated,
		PeerBusy, PeerUnavailable, PeerRejected,
	},
}
