package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

// Text draws the tree, a hop to a line.
func (v *View) Text() string {
	var b strings.Builder
	b.WriteString(v.Root)
	if v.Cancelled {
		b.WriteString("  CANCELLED")
	}
	b.WriteString("\n")
	draw(&b, v.Hops, "")
	for _, u := range v.Unstopped {
		fmt.Fprintf(&b, "Still open at %s: %s.\n", strings.TrimSpace(u.Agent+" "+u.Task), u.Problem)
	}
	if v.Truncated {
		b.WriteString("The tree has more hops than these.\n")
	}
	return b.String()
}

func draw(b *strings.Builder, hops []*Branch, indent string) {
	for i, hop := range hops {
		joint, below := "├─ ", "│  "
		if i == len(hops)-1 {
			joint, below = "└─ ", "   "
		}
		b.WriteString(indent + joint + strings.Join(hop.facts(), "  ") + "\n")
		draw(b, hop.Children, indent+below)
	}
}

func (b *Branch) facts() []string {
	facts := []string{b.Envelope.Delegator + " → " + b.Envelope.Delegate}
	if b.Skill != "" {
		facts[0] += " (" + b.Skill + ")"
	}
	if b.Outcome == Refused {
		return append(facts, strings.TrimSpace("✗ REFUSED "+b.Code))
	}
	facts = append(facts, string(b.Outcome))
	if code := cmp.Or(b.Violation, b.Code); code != "" {
		facts = append(facts, "! "+code)
	}
	for _, r := range envelope.Resources {
		used, reported := b.Used.Of(r)
		switch budget, limited := b.Envelope.Budget.Of(r); {
		case limited && used > budget:
			facts = append(facts, fmt.Sprintf("%s of %s OVERSPENT", r.Format(used), r.Format(budget)))
		case limited && reported:
			facts = append(facts, fmt.Sprintf("%s of %s", r.Format(used), r.Format(budget)))
		case limited && slices.Contains(b.Shared, r):
			facts = append(facts, r.Format(budget)+" shared")
		case limited:
			facts = append(facts, r.Format(budget)+" reserved")
		case reported:
			facts = append(facts, r.Format(used))
		}
	}
	return facts
}
