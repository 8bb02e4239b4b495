package integration

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/document"
	files "github.com/hopgate/hopgate/shared/base/document/documenttest"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// attachment says nothing true of its content.
func attachment(content string) string {
	return `{"kind":"file","file":{"mimeType":"image/png","bytes":"` + base64.StdEncoding.EncodeToString([]byte(content)) + `"}}`
}

// withPart puts a part in place of the one that says "§".
func withPart(result, part string) string { return strings.Replace(result, textPart("§"), part, 1) }

// attached returns the text of the files among some parts.
func (w *world) attached(parts rawjson.Value) (text string) {
	w.Helper()
	for part := range parts.Elements() {
		content := must(base64.StdEncoding.DecodeString(part.Get("file", "bytes").Text()))(w.T)
		must(new(document.Reader).Visit(string(content), func(t document.Text, _ func(int, int, []byte)) { text += t.Value }))(w.T)
	}
	return text
}

func TestDocumentsAreScreenedBothWaysAndOnStreams(t *testing.T) {
	w := newWorld(t, "pii: {action: REDACT}")
	letter := attachment(files.Word(files.Runs("Ask "+address[:5], address[5:])))
	sheet := attachment(files.Office("xl/workbook.xml", `<sheet name="`+address+`"/>`))
	clean := attachment(files.Word(files.Runs("Nothing here"))) + "," + attachment(files.PNG)

	passed := w.send(sendParts("", clean)).ok()
	contains(t, "the clean files at the peer", w.peer.last().body, clean)
	w.send(sendParts("", letter+","+attachment("item,ssn\npen,460899847"))).ok()
	equal(t, "the peer's files", w.attached(w.peer.last().body.Get("params", "message", "parts")), "Ask [EMAIL_ADDRESS]item,ssn\npen,[US_SSN]")
	w.send(sendParts("", sheet)).refused(403, "A2A_PII_DETECTED", "cannot be redacted")
	w.send(sendParts("", attachment(files.PDF))).refused(403, "A2A_PII_ENFORCEMENT_FAILED", "PDF")
	w.peer.wantCalls(2)

	w.peer.answers(withPart(completedTask("u", "§"), letter))
	for artifact := range w.send(hello).ok().get("result", "artifacts").Elements() {
		equal(t, "the reply's file", w.attached(artifact.Get("parts")), "Ask [EMAIL_ADDRESS]")
	}
	w.peer.streams(working, withPart(chunk("§"), letter), withPart(chunk("§"), sheet), finished)
	s := w.stream()
	s.advance()
	s.advance()
	equal(t, "the stream's file", w.attached(s.get("result", "artifact", "parts")), "Ask [EMAIL_ADDRESS]")
	s.advance()
	equal(t, "what comes in place of the workbook", s.code(), "A2A_PII_DETECTED")

	equal(t, "the files audited as not scanned", w.trail().of(passed)[audit.HopResult].Unscanned, 1)
	w.wantNowhere(address)
}

const (
	iban      = "GB82WEST12345698765432"
	payment   = "Pay " + iban + " for " + address
	forwarded = "Pay " + iban + " for [EMAIL_ADDRESS]"
	payments  = `
pii: {action: REDACT}
agents:
  - {id: researcher, endpoint: '$PEER/a2a', protocol: '0.3', pii: {types: {IBAN_CODE: LOG}, patterns: [{name: CASE, regex: 'C-[0-9]+'}]}}
  - {id: writer, endpoint: '$PEER/a2a', protocol: '0.3'}
`
)

func TestAnAgentsPIISettingsHoldForAllItsTraffic(t *testing.T) {
	w, mine := newWorld(t, payments), newInbox(t)
	w.post("/a2a/writer", say("", payment)).ok()
	contains(t, "another agent's request", w.peer.last().body, "Pay [IBAN_CODE] for [EMAIL_ADDRESS]")

	w.peer.keepsPushConfigs()
	w.send(withWebhook(say("", payment), "pushNotificationConfig", mine)).ok()
	contains(t, "the request", w.peer.last().body, forwarded)
	w.callback(w.peer.last()).notify(payment).ok()
	contains(t, "the notification", mine.next().body, forwarded)

	w.peer.answers(completedTask("t", payment))
	contains(t, "the reply", w.send(hello).ok().body, forwarded)
	contains(t, "the task", w.post("/a2a/researcher", rpc("tasks/get", `{"id":"t"}`)).ok().body, forwarded)
	w.peer.streams(working, chunk(payment[:12]), chunk(payment[12:]), finished)
	equal(t, "the stream", w.stream().rest(), forwarded)
}

func TestAnAgentsPIISettingsHoldForAHeldCallAndItsPreview(t *testing.T) {
	w, ops := approvalWorld(t, "", payments)
	held := w.hold(sendParts("refund_order", textPart(payment+" in C-42")))
	link := ops.link()
	contains(t, "the preview", w.visit(http.MethodGet, link, nil).body, "Pay [IBAN_CODE] for [EMAIL_ADDRESS] in [CASE]")
	w.decide(link, "approve", "")
	(<-held).ok()
	contains(t, "the request", w.peer.last().body, forwarded+" in [CASE]")
}

func TestAnAgentsPIISettingsSurviveAnEditAndMustFitTheWorkspaces(t *testing.T) {
	const agents = "agents: [{id: researcher, endpoint: '$PEER/a2a', protocol: '0.3', pii: {types: {CASE: BLOCK}}}]"
	w := newWorld(t, "pii: {patterns: [{name: CASE, regex: 'C-[0-9]+'}]}\n"+agents)
	info := must(admin.ShowAgent.Call(t.Context(), w.admin(), admin.Named{Workspace: w.workspace, ID: "researcher"}))(t)
	edit := admin.AgentEdit{Workspace: w.workspace, Agent: info.Declared()}
	edit.TimeoutSeconds = 20
	equal(t, "what the edit changed",
		fmt.Sprint(must(admin.EditAgent.Call(t.Context(), w.admin(), edit))(t).Result.Changes[0].Changed), "[timeout-seconds]")
	w.send(say("", "See C-42")).refused(403, "A2A_PII_DETECTED")

	edit.PII.Types["NONESUCH"] = "LOG"
	_, err := admin.EditAgent.Call(t.Context(), w.admin(), edit)
	contains(t, "an edit with an unknown type", err, "pii.types.NONESUCH")
	for settings, want := range map[string]string{agents: "agents[0].pii.types.CASE", "pii: {action: LOG}\nagents: []": "the agent researcher"} {
		_, err = admin.Apply.Call(t.Context(), w.admin(), admin.Application{File: w.file(settings)})
		contains(t, "dropping the pattern", err, want)
	}
}
