package chain

import (
	"iter"
	"net/http"
	"net/url"
	"strings"
)

// A chain also travels as a member of W3C baggage, which OpenTelemetry's HTTP
// instrumentation copies from the call that an agent is serving to those it makes.
const (
	baggageHeader = "Baggage"
	baggageMember = "hopgate-chain"

	// The W3C limits. Some libraries drop the whole header if it exceeds either.
	maxBaggageBytes   = 8192
	maxBaggageMembers = 64

	// maxOffered bounds the work that one call can cause. Instrumentation keeps
	// one member of a name, so more than one is already unusual.
	maxOffered = 4
)

// InBaggage returns the tokens that a call's baggage offers. Any of them may have
// been meant for another agent.
func InBaggage(header http.Header) (tokens []string) {
	for member := range members(header) {
		if value, ok := chainIn(member); ok && len(tokens) < maxOffered {
			if token, err := url.PathUnescape(value); err == nil {
				tokens = append(tokens, token)
			}
		}
	}
	return tokens
}

// SetBaggage makes the token the only chain in the header's baggage. An empty
// token leaves none. Other members follow it, as many as fit within the limits.
func SetBaggage(header http.Header, token string) {
	var kept []string
	size := 0
	keep := func(member string) {
		if size+len(member) <= maxBaggageBytes && len(kept) < maxBaggageMembers {
			kept, size = append(kept, member), size+len(member)+len(",")
		}
	}
	if token != "" {
		keep(baggageMember + "=" + token) // a token has no character that needs escaping
	}
	for member := range members(header) {
		if _, isChain := chainIn(member); !isChain {
			keep(member)
		}
	}
	delete(header, baggageHeader)
	if len(kept) > 0 {
		header[baggageHeader] = []string{strings.Join(kept, ",")}
	}
}

// MoveBaggage adds to a header the chains in baggage that came some other way, and
// returns the rest of that baggage.
func MoveBaggage(header http.Header, baggage string) (rest string) {
	var others []string
	for member := range members(http.Header{baggageHeader: {baggage}}) {
		if _, isChain := chainIn(member); isChain {
			header.Add(baggageHeader, member)
		} else {
			others = append(others, member)
		}
	}
	return strings.Join(others, ",")
}

func members(header http.Header) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, line := range header[baggageHeader] {
			for member := range strings.SplitSeq(line, ",") {
				if member = strings.TrimSpace(member); member != "" && !yield(member) {
					return
				}
			}
		}
	}
}

// chainIn returns a member's value without its properties, and whether the member
// is a chain. Some libraries unescape names, read a plus as a space, trim them or
// change their case, so this does too.
func chainIn(member string) (value string, ok bool) {
	member, _, _ = strings.Cut(member, ";")
	name, value, _ := strings.Cut(member, "=")
	name, _ = url.QueryUnescape(name) // a malformed name is no chain's
	name = strings.TrimFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
	return strings.TrimSpace(value), strings.EqualFold(name, baggageMember)
}
