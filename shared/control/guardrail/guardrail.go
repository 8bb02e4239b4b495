// Package guardrail has outside services judge the text of requests and replies:
// any HTTP endpoint, or a guardrail of Amazon Bedrock. It takes plain text and
// names, and knows no protocol that they came by.
package guardrail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A Judge asks some guardrails about one direction of one call.
type Judge struct {
	Client     *peer.Client
	Guardrails Set
	Credential func(context.Context, Guardrail) (string, error) // for one that names a credential

	Direction                        Direction
	Workspace, Source, Target, Skill string
}

// A Text is what a request or a reply says.
type Text struct {
	Value  string
	Unread error // why it lacks some of that, if it does; it is shown to the caller
}

// Findings say what each guardrail, by its ID, made of a text. They are fit to audit.
type Findings map[string]string

// The findings. A shadow's block or failure has the prefix.
const (
	Allowed      = "ALLOW"
	Blocked      = "BLOCK"
	Failed       = "ERROR"
	ShadowPrefix = "SHADOW_"
)

// With returns the findings of two texts together: the graver for each guardrail.
func (f Findings) With(more Findings) Findings {
	if f == nil {
		return maps.Clone(more)
	}
	for id, finding := range more {
		if known := f[id]; known == "" || known == Allowed || strings.HasSuffix(finding, Blocked) {
			f[id] = finding
		}
	}
	return f
}

// Check asks every guardrail at once. Its error is refusal.GuardrailBlocked or, if
// none blocks the text and one gives no verdict, refusal.GuardrailUnavailable.
func (j Judge) Check(ctx context.Context, text Text) (Findings, error) {
	if len(j.Guardrails) == 0 || text.Unread == nil && strings.TrimSpace(text.Value) == "" {
		return nil, nil
	}
	text.Value = strings.ToValidUTF8(text.Value, "\ufffd")
	refusals := make([]*refusal.Error, len(j.Guardrails))
	var asking sync.WaitGroup
	for i, g := range j.Guardrails {
		asking.Go(func() { refusals[i] = j.checkOne(ctx, g, text) })
	}
	asking.Wait()

	findings := Findings{}
	var blocked, failed error
	for i, g := range j.Guardrails {
		switch refused := refusals[i]; {
		case refused == nil:
			findings[g.ID] = Allowed
		case refused.Kind == refusal.GuardrailBlocked && g.Shadow:
			findings[g.ID] = ShadowPrefix + Blocked
		case refused.Kind == refusal.GuardrailBlocked:
			findings[g.ID], blocked = Blocked, cmp.Or(blocked, error(refused))
		case g.Shadow:
			findings[g.ID] = ShadowPrefix + Failed
			slog.WarnContext(ctx, "a shadow guardrail gave no verdict", "workspace", j.Workspace, "guardrail", g.ID, "cause", refused.Cause)
		default:
			findings[g.ID], failed = Failed, cmp.Or(failed, error(refused))
		}
	}
	return findings, cmp.Or(blocked, failed)
}

var errBlocked = errors.New("blocked")

func (j Judge) checkOne(ctx context.Context, g Guardrail, text Text) *refusal.Error {
	what := "the request"
	if j.Direction == Reply {
		what = "the agent's reply"
	}
	switch {
	case text.Unread != nil:
		return refusal.GuardrailBlocked.New("the guardrail %s cannot judge %s, since %v", g.ID, what, text.Unread)
	case len(text.Value) > defaults.MaxGuardrailText:
		return refusal.GuardrailBlocked.New("the guardrail %s cannot judge %s, since it has more than %d bytes of text",
			g.ID, what, defaults.MaxGuardrailText)
	}
	switch v, err := j.askInPieces(ctx, g, text.Value); {
	case v.blocks:
		return refusal.GuardrailBlocked.New("the guardrail %s blocked %s", g.ID, what).Quoting(quotableReason(v.reason, text.Value))
	case err != nil:
		return refusal.GuardrailUnavailable.New("the guardrail %s gave no verdict on %s: %v", g.ID, what, err).
			Because(fmt.Errorf("guardrail %s: %w", g.ID, errors.Join(err, errors.Unwrap(err))))
	}
	return nil
}

// askInPieces stops at the first piece that is blocked, or gets no verdict.
func (j Judge) askInPieces(ctx context.Context, g Guardrail, text string) (v verdict, err error) {
	target := peer.Target{Workspace: j.Workspace, Auth: g.auth()}
	if g.hasCredential() {
		if target.Credential, err = j.Credential(ctx, g); err != nil {
			return v, failure{"its credential cannot be read", err}
		}
	}
	var first sync.Once
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(defaults.GuardrailCallsAtOnce)
	for _, piece := range pieces(text, g.textBytes()) {
		group.Go(func() error {
			answer, err := j.ask(ctx, g, target, piece)
			if answer.blocks {
				first.Do(func() { v = answer })
				return errBlocked
			}
			return err
		})
	}
	err = group.Wait()
	return v, err
}

// pieces cuts a text to a size. Each piece starts with the end of the one before, so
// that a short passage is whole in one of them.
func pieces(text string, size int) (all []string) {
	for len(text) > size {
		end := runeStart(text, size)
		all, text = append(all, text[:end]), text[runeStart(text, end-defaults.GuardrailOverlap):]
	}
	return append(all, text)
}

// runeStart returns where the character at i starts.
func runeStart(text string, i int) int {
	for back := 1; back < utf8.UTFMax && i > 0 && !utf8.RuneStart(text[i]); back++ {
		i--
	}
	return i
}

// quotableReason returns a guardrail's reason as the end of a refusal. One that quotes the text
// is left out, since refusals are stored, and a blocked reply must not get out that way.
func quotableReason(reason, text string) string {
	const longest, quotation = 200, 12
	reason = strings.Join(strings.FieldsFunc(reason, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
	if len(reason) > longest {
		reason = reason[:runeStart(reason, longest)]
	}
	if text = strings.Join(strings.Fields(text), " "); reason == "" || strings.Contains(reason, text) {
		return ""
	}
	for i := 0; i+quotation <= len(reason); i++ {
		if strings.Contains(text, reason[i:i+quotation]) {
			return ""
		}
	}
	return ": " + strings.TrimRight(reason, ".")
}
