package demo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

var scenes = []struct {
	title string
	play  func(*stage, context.Context) error
}{
	{"An allowed hop", (*stage).allowed},
	{"A policy denial", (*stage).denied},
	{"A redaction", (*stage).redacted},
	{"A killed loop", (*stage).looped},
	{"An approval", (*stage).approved},
	{"A push notification that succeeds on retry", (*stage).pushed},
	{"A delegation that tries to come back round", (*stage).delegated},
	{"A tool call, and a tool that changes", (*stage).pinned},
	{"The audit chain", (*stage).audited},
}

func (s *stage) allowed(ctx context.Context) error {
	e := outgoingMessage{agent: "researcher", skill: "summarize", text: "Summarize last night's incident."}
	s.say("planner", "%s", e.text)
	answer, err := s.send(ctx, e)
	if err == nil {
		s.say("researcher", "%s", answer)
	}
	return err
}

func (s *stage) denied(ctx context.Context) error {
	e := outgoingMessage{agent: "researcher", skill: "delete_reports", text: "Delete last year's reports."}
	s.say("planner", "%s (skill %s)", e.text, e.skill)
	return s.refused(ctx, e, refusal.PolicyDenied)
}

func (s *stage) redacted(ctx context.Context) error {
	const email, card = "customer@example.com", "4111 1111 1111 1111"
	e := outgoingMessage{
		agent: "researcher", skill: "summarize", text: "Summarize the complaint from " + email + " about card " + card + ".",
	}
	s.say("planner", "%s", e.text)
	if _, err := s.send(ctx, e); err != nil {
		return err
	}
	heard := s.agents.researcher.takeHeard()
	s.say("it arrives", "%s", heard)
	if strings.Contains(heard, email) || strings.Contains(heard, card) {
		return errors.New("personal data reached the agent")
	}
	return nil
}

func (s *stage) looped(ctx context.Context) error {
	e := outgoingMessage{agent: "researcher", session: "case-1042", skill: "summarize", text: "Summarize it again."}
	for i := 1; i < defaults.LoopRepetitions; i++ {
		if _, err := s.send(ctx, e); err != nil {
			return err
		}
	}
	s.say("planner", "%s (%d times in session %s)", e.text, defaults.LoopRepetitions, e.session)
	if err := s.refused(ctx, e, refusal.LoopDetected); err != nil {
		return err
	}
	e.skill, e.text = "translate", "Translate it instead."
	s.say("planner", "%s", e.text)
	return s.refused(ctx, e, refusal.SessionKilled)
}

// refused sends a message that the gateway must stop short of the agent.
func (s *stage) refused(ctx context.Context, e outgoingMessage, want *refusal.Kind) error {
	s.agents.researcher.takeHeard()
	_, err := s.send(ctx, e)
	if err == nil || s.agents.researcher.takeHeard() != "" {
		return errors.New("the call reached the agent")
	} else if !strings.Contains(err.Error(), want.Code) {
		return err
	}
	s.say("hopgate", "%v", err)
	return nil
}

func (s *stage) audited(ctx context.Context) error {
	export, exportErr := admin.Export.Call(ctx, s.admin, admin.Paged{Workspace: workspace})
	pem, pemErr := admin.PublicKeys.Call(ctx, s.admin, struct{}{})
	keys, keysErr := proof.ParsePublicKeys(pem.Body)
	summary, err := proof.Verify(bytes.NewReader(export.Body), keys, nil)
	if err := cmp.Or(exportErr, pemErr, keysErr, err); err != nil {
		return err
	}
	s.say("verified", "%d events, offline, with only the public key", summary.Events)

	forged := bytes.Replace(export.Body, []byte(`"policy_decision":"DENY"`), []byte(`"policy_decision":"ALLOW"`), 1)
	if _, err = proof.Verify(bytes.NewReader(forged), keys, nil); err == nil {
		return errors.New("a forged export verified")
	}
	s.say("forged copy", "%v", err)
	return nil
}
