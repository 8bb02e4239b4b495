package forward

import "math"

// A Figure is one measure of what a task has used so far, without its delegates.
type Figure struct {
	name  string
	value any
}

// Tokens is the number of model tokens used.
func Tokens(n int64) Figure { return Figure{"tokens", n} }

// MoneyUSD is the money spent. It is rounded to the nine places that Hopgate counts.
func MoneyUSD(amount float64) Figure { return Figure{"money_usd", math.Round(amount*1e9) / 1e9} }

// Usage returns the metadata that reports the figures. Put it on the agent's
// reply, or on the message of the task's last status. The reservation of a figure
// that is left out stands; zero gives it back.
func Usage(figures ...Figure) map[string]any {
	usage := map[string]any{}
	for _, f := range figures {
		usage[f.name] = f.value
	}
	return map[string]any{"delegation": map[string]any{"usage": usage}}
}
