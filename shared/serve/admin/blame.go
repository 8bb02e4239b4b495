package admin

import (
	"slices"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// stoppedBy reports whether a code is one with which a control ends a hop.
func stoppedBy(control, code string) bool {
	return slices.ContainsFunc(refusalsOf(control), func(k *refusal.Kind) bool { return k.Code == code })
}

func refusalsOf(control string) []*refusal.Kind {
	switch control {
	case "identity":
		return []*refusal.Kind{refusal.ScopeDenied, refusal.WorkspaceSuspended, refusal.DelegatedTokenRequired, refusal.ContextNotOwned}
	case "agent":
		return []*refusal.Kind{refusal.AgentNotFound, refusal.AgentInactive, refusal.CardNotTrusted}
	case "size":
		return []*refusal.Kind{refusal.MessageTooLarge, refusal.ResponseTooLarge}
	case "policy":
		return []*refusal.Kind{refusal.PolicyDenied, refusal.PolicyError, refusal.SkillRequired}
	case "pii":
		return []*refusal.Kind{refusal.PIIDetected, refusal.PIIEnforcementFailed, refusal.StreamUnscannable}
	case "delegation":
		return []*refusal.Kind{
			refusal.DelegationLoop, refusal.DelegationDepth, refusal.ChainInvalid, refusal.ChainExpired, refusal.ChainRequired,
			refusal.EnvelopeInvalid, refusal.EnvelopeRequired, refusal.DelegatorMismatch, refusal.DelegateMismatch, refusal.ReturnPathInvalid,
			refusal.RootMismatch, refusal.RootNotOwned, refusal.HopMismatch, refusal.MaxHopsExceeded, refusal.ParentMismatch, refusal.ParentFinished,
			refusal.FanoutExceeded, refusal.RetriesExceeded, refusal.DeadlineExceeded, refusal.WallClockExceeded, refusal.LimitWidened,
			refusal.LimitNotAllowed, refusal.AuthorityWidened, refusal.AuthorityDenied, refusal.TokensExceeded, refusal.MoneyExceeded,
			refusal.PredecessorRunning, refusal.PredecessorUnknown, refusal.DuplicateWork, refusal.WorkCancelled, refusal.TreeTooLarge,
			refusal.PartnerNotTrusted, refusal.SignatureInvalid, refusal.EnvelopeReplayed, refusal.PartnerKeysUnavailable,
		}
	case "session":
		return []*refusal.Kind{refusal.LoopDetected, refusal.SessionKilled, refusal.SessionRateLimited}
	case "caps":
		return []*refusal.Kind{refusal.CallCapExceeded, refusal.SpendCapExceeded}
	case "approval":
		return []*refusal.Kind{refusal.ApprovalDenied, refusal.ApprovalTimeout, refusal.ApprovalUnavailable}
	case "peer":
		return []*refusal.Kind{
			refusal.EndpointNotHTTPS, refusal.EgressDenied, refusal.PeerAuthFailed, refusal.PeerUnreachable, refusal.PeerTimeout,
			refusal.PeerRedirect, refusal.PeerFailed, refusal.PeerInvalidReply, refusal.UpstreamTruncated,
			refusal.PeerBusy, refusal.PeerUnavailable, refusal.PeerRejected,
		}
	}
	return nil
}
