package card

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// An Interface is where and how to call a peer. Its URL is always on the
// registered endpoint's origin.
type Interface struct {
	URL     string      `json:"url"`
	Version a2a.Version `json:"protocol"`
	Binding a2a.Binding `json:"binding"`
	Tenant  string      `json:"tenant,omitzero"`
}

// routes are the interfaces to use for callers of each version. They differ
// when the peer speaks both, and are zero when the card offers nothing usable.
type routes struct{ v03, v10 Interface }

// assumed is the interface of an agent whose card says nothing.
func (a *Agent) assumed() Interface {
	version := a2a.V03
	if a.Binding == a2a.REST {
		version = a2a.V10
	}
	return Interface{URL: a.Endpoint, Version: cmp.Or(a.Protocol, version), Binding: cmp.Or(a.Binding, a2a.JSONRPC)}
}

// A nearness says how a card's URL relates to the registered endpoint.
type nearness int

const (
	atEndpoint nearness = iota // the same path, whichever host the peer believes it has
	nearby                     // the same origin, and this agent's: below the endpoint, or listed with it
	elsewhere                  // not to be called, and so taken to describe the endpoint
)

type candidate struct {
	Interface
	nearness nearness
}

// route chooses among a card's interfaces: the nearest to the endpoint, then
// one that needs no translation, then the peer's favourite.
func (a *Agent) route(offered []agentInterface) routes {
	listsEndpoint := slices.ContainsFunc(offered, func(i agentInterface) bool { return pathOf(i.URL) == pathOf(a.Endpoint) })
	var candidates []candidate
	for _, i := range offered {
		if c, ok := a.consider(i, listsEndpoint); ok {
			candidates = append(candidates, c)
		}
	}
	if len(candidates) == 0 {
		return routes{}
	}
	best := func(caller a2a.Version) Interface {
		return slices.MinFunc(candidates, func(x, y candidate) int {
			return cmp.Or(
				cmp.Compare(x.nearness, y.nearness),
				// An endpoint that the card does not list is most likely JSON-RPC.
				last(x.nearness == elsewhere && x.Binding == a2a.REST, y.nearness == elsewhere && y.Binding == a2a.REST),
				last(x.Version != caller, y.Version != caller),
			)
		}).Interface
	}
	return routes{v03: best(a2a.V03), v10: best(a2a.V10)}
}

// last orders false before true.
func last(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return 1
	}
	return -1
}

// consider reports whether the gateway can use an interface, and the agent's
// settings let it.
func (a *Agent) consider(i agentInterface, listsEndpoint bool) (c candidate, ok bool) {
	c.URL, c.Tenant = a.Endpoint, i.Tenant
	if c.Version.UnmarshalText([]byte(cmp.Or(i.ProtocolVersion, string(a2a.V10)))) != nil ||
		c.Binding.UnmarshalText([]byte(i.ProtocolBinding)) != nil ||
		c.Version == a2a.V03 && c.Binding == a2a.REST ||
		c.Version != cmp.Or(a.Protocol, c.Version) || c.Binding != cmp.Or(a.Binding, c.Binding) {
		return c, false
	}
	theirs, ours := pathOf(i.URL), pathOf(a.Endpoint)
	switch {
	case theirs == ours:
		c.nearness = atEndpoint
	case sameOrigin(i.URL, a.Endpoint) && (listsEndpoint || strings.HasPrefix(theirs, strings.TrimSuffix(ours, "/")+"/")):
		c.nearness, c.URL = nearby, i.URL
	default:
		c.nearness = elsewhere
	}
	return c, true
}

// pathOf returns a URL's path as a server would resolve it.
func pathOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return path.Clean("/" + u.Path)
}

func sameOrigin(a, b string) bool {
	origin := originOf(a)
	return origin != "" && origin == originOf(b)
}

func originOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" || u.User != nil {
		return ""
	}
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return u.Scheme + " " + strings.ToLower(u.Hostname()) + " " + cmp.Or(u.Port(), port)
}
