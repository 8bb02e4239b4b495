package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
)

var personal = []string{
	"jo.doe@example.com", "+1 415 555 2671", "4111 1111 1111 1111", "460-89-9847", "GB82WEST12345698765432", "203.0.113.77",
}

const personalCounts = "map[CREDIT_CARD:1 EMAIL_ADDRESS:1 IBAN_CODE:1 IP_ADDRESS:1 PHONE_NUMBER:1 US_SSN:1]"

func TestEachPIIActionWorksInBothDirections(t *testing.T) {
	text := "Reach them at " + strings.Join(personal, " or ") + "."
	for action, want := range map[string]struct {
		code  string
		leaks int
	}{"LOG": {"", len(personal)}, "REDACT": {"", 0}, "BLOCK": {"A2A_PII_DETECTED", 0}} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t, "pii: {action: "+action+"}")
			leaks := func(text string) (n int) {
				for _, value := range personal {
					n += strings.Count(text, value)
				}
				return n
			}
			outbound := w.send(say("", text))
			equal(t, "the outbound code", outbound.code(), want.code)
			if want.code == "" {
				equal(t, "values at the peer", leaks(w.peer.last().body.String()), want.leaks)
			} else {
				w.peer.wantCalls(0)
			}
			w.peer.answers(completedTask("t", text))
			inbound := w.send(hello)
			equal(t, "the inbound code", inbound.code(), want.code)
			equal(t, "values at the caller", leaks(outbound.body+inbound.body), want.leaks)

			outcome := audit.HopResult
			if want.code != "" {
				outcome = audit.HopDenied
			}
			trail := w.trail()
			equal(t, "the request's counts", fmt.Sprint(trail.of(outbound)[outcome].RequestPII), personalCounts)
			equal(t, "the reply's counts", fmt.Sprint(trail.of(inbound)[outcome].ResponsePII), personalCounts)
			equal(t, "the audited action", trail.of(inbound)[outcome].PIIAction, action)
			w.wantNowhere(personal...)
		})
	}
}

func TestAnIdentifierThatHoldsPIIIsRecordedAsAHash(t *testing.T) {
	w := newWorld(t, "")
	const email = "session.owner@example.com"
	r := w.send(say(email, "Hello"), inSession(email), header("X-Trace-Id", email)).ok()
	w.post("/a2a/"+email+"/message:send", hello).refused(404, "A2A_AGENT_NOT_FOUND")
	recorded := w.trail().of(r)[audit.HopResult].SessionID
	contains(t, "the recorded session", recorded, "pii:")

	w.cli("sessions", "kill", recorded)
	w.send(hello, inSession(email)).refused(403, "A2A_SESSION_KILLED")
	w.cli("sessions", "release", email)
	w.send(hello, inSession(email)).ok()
	w.wantNowhere(email)
}
