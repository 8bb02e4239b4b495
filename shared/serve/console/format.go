package console

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/config"
)

// functions all return plain text or data, which the templates then escape.
var functions = template.FuncMap{
	"assetVersion": assetVersion, "random": rand.Text, "anchor": anchor,
	"caller": caller, "waitEnded": waitEnded, "protocol": admin.ProtocolName,
	"count": count, "millis": millis, "percent": percent, "bytes": size, "when": when, "now": time.Now, "left": approval.TimeLeft,
	"words": words, "sentence": sentence, "tone": tone, "reason": admin.Reason, "join": strings.Join,
	"json": indented, "yaml": asYAML, "spending": spending, "confirm": confirm, "subject": subject,
	"amounts": amounts, "deciders": deciders, "mostRefusals": func() int { return ledger.MostRefusals },
}

// count groups a whole number's digits.
func count(n any) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func millis(ms float64) string {
	switch {
	case ms == 0:
		return "–"
	case ms < 10:
		return strings.TrimSuffix(strconv.FormatFloat(ms, 'f', 1, 64), ".0") + " ms"
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return strings.TrimSuffix(strconv.FormatFloat(ms/1000, 'f', 1, 64), ".0") + " s"
}

func percent(part, whole int) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

func size(n int) string {
	if n < 10_000 {
		return count(n) + " B"
	}
	return count(n/1000) + " KB"
}

// when leaves out the year if it is this one.
func when(t time.Time) string {
	if t = t.UTC(); t.Year() != time.Now().UTC().Year() {
		return t.Format("2 Jan 2006 15:04 UTC")
	}
	return t.Format("2 Jan 15:04:05 UTC")
}

var acronyms = strings.NewReplacer("pii", "PII")

// words turns a name such as A2A_PII_BLOCKED into "PII blocked".
func words(name any) string {
	return sentence(acronyms.Replace(strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(fmt.Sprint(name), "A2A_"), "_", " "))))
}

func sentence(text string) string {
	first, n := utf8.DecodeRuneInString(text)
	if n == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[n:]
}

// tone returns the colour of a state's badge. The word is always there too.
func tone(state any) string {
	switch strings.ToLower(fmt.Sprint(state)) {
	case "allowed", "allow", "active", "approved", "completed", "verified", "delivered":
		return "good"
	case "denied", "deny", "refused", "revoked", "suspended", "invalid", "error", "never_sent", "stopped", "dead", "blocked":
		return "bad"
	case "failed", "warn", "require_approval", "waiting", "held", "expired",
		"rejected", "unknown", "allowed_by_default", "may_have_acted", "retrying":
		return "warn"
	case "running", "self_signed", "sending":
		return "info"
	}
	return ""
}

// caller names an identity as the other pages name a caller. A key keeps its prefix,
// since an agent can have the same name.
func caller(identity string) string { return strings.TrimPrefix(identity, "agent:") }

// subject returns a message's skill or a call's tool, or else what kind of call it was.
func subject(e audit.Event) string {
	switch {
	case e.Type == audit.PushNotification:
		return "push notification"
	case e.Skill != "" && (a2a.Operation(e.Operation).CarriesMessage() || mcp.Method(e.Operation).Kind() == call.Send):
		return e.Skill
	}
	return e.Operation
}

func indented(event audit.Event) (string, error) {
	text, err := json.Marshal(event, jsontext.WithIndent("  "), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(text), err
}

func asYAML(value any) (string, error) {
	text, err := config.Encode(value)
	return strings.TrimSpace(string(text)), err
}

// anchor returns an element's ID that is the same each time the page is drawn.
func anchor(names ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", names))
	return "a" + hex.EncodeToString(sum[:8])
}

// A confirmation is a button that says what it will do before it does it.
type confirmation struct{ Dialog, Button, Action, ID, Effect, Seen string }

// confirm can be given the revision of what the button changes.
func confirm(button, action, id, effect string, seen ...string) confirmation {
	return confirmation{anchor(action, id), button, action, id, effect, strings.Join(seen, "")}
}
