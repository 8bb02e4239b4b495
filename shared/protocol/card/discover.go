package card

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// The kinds of card.
const (
	publicKind   = "PUBLIC"
	extendedKind = "EXTENDED"
)

// noDelegatedToken is why an extended card was skipped that takes a user's token.
const noDelegatedToken = "NO_DELEGATED_TOKEN"

// Options are what a caller can say when it asks for a card.
type Options struct {
	Refresh        bool
	DelegatedToken string
}

// Found is the card that one caller may see.
type Found struct {
	Facts audit.Card

	agent        Agent
	public, card *Card
}

// Discover returns the agent's extended card if it has one and there is a
// credential to ask with, and otherwise its public card. With an error, Facts
// holds whatever was learnt.
func (r *Resolver) Discover(ctx context.Context, a Agent, options Options) (found Found, err error) {
	found.agent = a
	public := r.lookUp(ctx, &a, options.Refresh)
	if public.card == nil && errors.Is(public.err, errGuarded) && a.Auth.Mode == peer.Delegated && options.DelegatedToken != "" {
		public = r.lookUpFor(ctx, &a, options, publicKind, r.fetchPublic)
	}
	if found.public, err = found.take(publicKind, public); err != nil {
		return found, err
	}
	facts := &found.Facts
	facts.AuthFinding = found.public.Finding(a)
	facts.ExtendedDeclared = found.public.declaresExtended()
	switch {
	case !facts.ExtendedDeclared:
	case a.Auth.Mode == peer.Delegated && options.DelegatedToken == "":
		facts.ExtendedSkipped = noDelegatedToken
	case a.Auth.Mode != peer.Delegated && a.Credential == "" && !a.Auth.Scheme.IsOwnProof():
		facts.ExtendedSkipped = "NO_CREDENTIAL"
	default:
		extended := r.lookUpFor(ctx, &a, options, extendedKind, r.fetchExtended)
		if errors.Is(extended.err, errNoExtended) {
			facts.ExtendedSkipped = "NOT_CONFIGURED"
			break
		}
		facts.PublicTrustState, facts.TrustState = facts.TrustState, ""
		if _, err = found.take(extendedKind, extended); err != nil {
			return found, err
		}
	}
	found.countSkills()
	return found, nil
}

// take makes e the card to serve, if it is trusted.
func (f *Found) take(kind string, e entry) (card *Card, err error) {
	f.Facts.CardKind = kind
	if e.card != nil {
		f.Facts.TrustState = string(e.card.Trust)
		f.Facts.CardStale = f.Facts.CardStale || e.err != nil
	}
	f.card, err = f.agent.accept(e)
	return f.card, err
}

// lookUpFor returns a card that is kept for one credential alone.
func (r *Resolver) lookUpFor(
	ctx context.Context, a *Agent, options Options, kind string, fetch func(context.Context, *Agent, string) (*Card, error),
) entry {
	token := ""
	if a.Auth.Mode == peer.Delegated {
		token = options.DelegatedToken
	}
	k := a.key()
	k.credential = sha256.Sum256(fmt.Appendf(nil, "%s %q %x", kind, token, a.authDigest()))
	return r.extended.get(ctx, k, a.maxAge(options.Refresh), a.authDigest, func(ctx context.Context) (*Card, error) {
		card, err := fetch(ctx, a, token)
		if err != nil {
			return nil, unavailable(err)
		}
		return card, nil
	})
}

func (r *Resolver) fetchExtended(ctx context.Context, a *Agent, token string) (*Card, error) {
	to, err := r.Interface(ctx, *a, a2a.V10)
	if err != nil {
		return nil, err
	}
	answer := r.call(ctx, a, to, a2a.ExtendedCard, "", token)
	switch code, _ := answer.Reply.Error.Get("code").Int(); {
	case slices.Contains(noSuchCall, answer.Status), slices.Contains(noExtendedCard, int(code)), answer.Reply.Result == rawjson.Null:
		return nil, refusal.CardUnavailable.New("the agent has no extended card").Because(errNoExtended)
	case answer.Err != nil:
		return nil, answer.Err
	case !answer.Reply.Error.IsZero():
		return nil, refusal.CardUnavailable.New("the agent answered error %d for its extended card", code).Because(errRejected)
	}
	return r.read(ctx, a, answer.To.URL, []byte(answer.Reply.Result.String()))
}

// The HTTP statuses and JSON-RPC codes by which agents say that they have no extended card.
var (
	noSuchCall     = []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	noExtendedCard = []int{a2a.CodeNoExtendedCard, refusal.Unsupported.RPC, refusal.MethodNotFound.RPC}
)

// skills returns a copy of those that the allow list lets callers see.
func (f *Found) skills() []skill {
	return slices.DeleteFunc(slices.Clone(f.card.Skills), func(s skill) bool {
		return len(f.agent.Skills) > 0 && !slices.Contains(f.agent.Skills, s.ID)
	})
}

func (f *Found) countSkills() {
	f.Facts.SkillsServed = len(f.skills())
	f.Facts.SkillsHidden = len(f.card.Skills) - f.Facts.SkillsServed
	public := map[string]bool{}
	for _, s := range f.public.Skills {
		public[s.ID] = true
	}
	for _, s := range f.card.Skills {
		if !public[s.ID] {
			f.Facts.ExtendedOnlySkills++
		}
	}
}
