package screen

import (
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/pii"
)

// Reason returns what to record of why a call was refused. A detail can repeat a
// name that a caller or a peer chose, so each value in it gives way to its type,
// whatever the workspace allows. Rules, if there are any, add their own patterns.
func Reason(refused *refusal.Error, rules *Rules) string {
	reason := withoutValues(&builtIn, refused.OwnDetail())
	if rules != nil && len(rules.settings.Patterns) > 0 {
		reason = withoutValues(&rules.detector, reason)
	}
	if len(reason) > defaults.MaxRecordedReason {
		reason = reason[:defaults.MaxRecordedReason] + "…"
	}
	return strings.ToValidUTF8(reason, "")
}

func withoutValues(d *pii.Detector, text string) string {
	var masked strings.Builder
	from := 0
	for _, span := range d.Find(text) {
		masked.WriteString(text[from:span.Start] + "[" + string(span.Type) + "]")
		from = span.End
	}
	return masked.String() + text[from:]
}
