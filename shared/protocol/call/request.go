package call

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// A Request is a call in its own protocol, as far as the pipeline needs to know it.
type Request interface {
	Content
	Heading() Heading

	// Skills returns the skills that the call names, each once.
	Skills() []string
	// TaskID returns the task that the call continues or acts on, or "". TaskIDs
	// adds any other that it could let the caller read.
	TaskID() string
	TaskIDs() []string
	// ContextID returns the conversation that the call names, or "".
	ContextID() string
	// TakesTask reports whether the caller can be answered with a task, and whether
	// that would suit it better than waiting.
	TakesTask() (can, prefers bool)

	// News returns what a reply to the call, or an event of its stream, says of the work.
	News(jsonrpc.Reply) News
}

// A Heading says what a request is. It is zero as far as the request could not be read.
type Heading struct {
	Kind      Kind
	Operation string
	Protocol  string
	ID        rawjson.Value
	Body      rawjson.Value // the whole envelope
}

// IsIdentifier reports whether a caller's name for something is fit to keep
// in a key or an audit event.
func IsIdentifier(s string) bool {
	return len(s) <= defaults.MaxIdentifierBytes && !strings.ContainsFunc(s, func(r rune) bool {
		return unicode.IsControl(r) || r == unicode.ReplacementChar
	})
}

// SkillName returns a skill's name in the form that rules are kept in, so that
// extra spaces or another encoding of an accent cannot get it past a rule.
func SkillName(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

// notContent are the folded names in metadata that route, identify or trace a
// call, and say nothing of what it asks for.
var notContent = []string{
	"skill", "delegation", "traceparent", "tracestate", "baggage", "progresstoken",
	"messageid", "requestid", "correlationid", "traceid", "spanid", "idempotencykey",
}

// MetadataFingerprint returns the part of [Content.Fingerprint] that comes from metadata.
func MetadataFingerprint(metadata rawjson.Value) (sum uint64) {
	for name, value := range metadata.Members() {
		if value.IsSet() && !slices.Contains(notContent, rawjson.FoldName(name)) {
			sum += rawjson.MemberFingerprint(name, value.Fingerprint())
		}
	}
	return sum
}
