package audit

import "github.com/hopgate/hopgate/shared/base/money"

// UsageReported records usage that is not in the event that ends a hop. It names
// the key and the user that asked for the work, whoever brought the report.
const UsageReported Type = "A2A_USAGE_REPORTED"

// Usage is what a peer reported beyond its earlier reports of the same work, so
// the sum over all events counts everything once.
type Usage struct {
	Tokens int64     `json:"tokens,omitzero"`
	Money  money.USD `json:"money_usd,omitzero"`
}
