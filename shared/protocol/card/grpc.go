package card

import (
	"net/url"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// GRPCURL returns the address of a gRPC interface as a URL. Cards mostly give
// just a host and a port, and then the URL has the scheme that is passed in.
func GRPCURL(address, scheme string) string {
	named, rest, hasScheme := strings.Cut(address, "://")
	switch {
	case !hasScheme:
		rest = address
	case named == "http", named == "https":
		return address
	}
	return scheme + "://" + strings.TrimLeft(rest, "/") // as in dns:///host:443
}

// locateGRPC says where to call a gRPC interface. Its port tells it from the
// agent's other interfaces, whichever host the peer believes it has.
func (a *Agent) locateGRPC(address string) (nearness, string) {
	scheme, _, _ := strings.Cut(a.Endpoint, "://")
	theirs := GRPCURL(address, scheme)
	switch {
	case pathOf(theirs) == pathOf(a.Endpoint) && portOf(theirs) == portOf(a.Endpoint):
		return atEndpoint, a.Endpoint
	case pathOf(theirs) == "/" && sameOrigin(theirs, a.Endpoint):
		return nearby, theirs
	}
	return elsewhere, a.Endpoint
}

// servesOnlyGRPC reports whether the endpoint is the port that the agent keeps
// for gRPC: its card is served from another, and offers nothing else at this one.
func (a *Agent) servesOnlyGRPC(offered []agentInterface) bool {
	isGRPC := func(i agentInterface) bool { return bindingOf(i.ProtocolBinding) == a2a.GRPC }
	return a.CardURL != "" && !sameOrigin(a.CardURL, a.Endpoint) &&
		!slices.ContainsFunc(offered, func(i agentInterface) bool { return !isGRPC(i) && sameOrigin(i.URL, a.Endpoint) }) &&
		slices.ContainsFunc(offered, func(i agentInterface) bool {
			where, _ := a.locateGRPC(i.URL)
			return isGRPC(i) && where != elsewhere
		})
}

func portOf(rawURL string) string {
	switch u, err := url.Parse(rawURL); {
	case err != nil:
		return ""
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "http":
		return "80"
	}
	return "443"
}
