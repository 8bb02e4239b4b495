package card

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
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

	Revision a2a.Version `json:"revision,omitzero"` // of 1.0, if the card names a later one
}

// Announced returns the version to name in a call's header.
func (i Interface) Announced() a2a.Version { return cmp.Or(i.Revision, i.Version) }

// isProtobuf reports whether calls are rebuilt as protobuf messages, which have no
// room for unknown members or for integers above 2^53.
func (i Interface) isProtobuf() bool {
	return i.Binding == a2a.GRPC || i.Binding == a2a.REST && i.Version == a2a.V03
}

// routes are the interfaces to use for callers of each version. They differ
// when the peer speaks both, and are zero when the card offers nothing usable.
type routes struct{ v03, v10, v11 candidate }

func (r routes) to(caller a2a.Version) candidate {
	switch caller {
	case a2a.V03:
		return r.v03
	case a2a.V11:
		return r.v11
	default:
		return r.v10
	}
}

// assumed is the interface of an agent whose card says nothing.
func (a *Agent) assumed() Interface {
	version := a2a.V03
	if a.Binding == a2a.REST || a.Binding == a2a.GRPC {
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
	guessed  bool   // the card's version is none that A2A has
	listed   string // the card's URL, moved to the endpoint's origin, if it can be this agent's
}

// route chooses among a card's interfaces: one that can be called, then one that
// passes JSON on as it is, then the nearest to the endpoint, then one that needs
// no translation, then the peer's favourite.
func (a *Agent) route(offered []agentInterface) routes {
	listsEndpoint := slices.ContainsFunc(offered, func(i agentInterface) bool { return pathOf(i.URL) == pathOf(a.Endpoint) })
	var candidates []candidate
	for _, i := range offered {
		if c, ok := a.consider(i, listsEndpoint); ok {
			candidates = append(candidates, c)
		}
	}
	if a.servesOnlyGRPC(offered) && a.Binding == "" {
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.Binding != a2a.GRPC })
	}
	if len(candidates) == 0 {
		return routes{}
	}
	best := func(caller a2a.Version) candidate {
		return slices.MinFunc(candidates, func(x, y candidate) int {
			return cmp.Or(
				falseFirst(x.nearness == elsewhere, y.nearness == elsewhere),
				falseFirst(x.isProtobuf(), y.isProtobuf()),
				cmp.Compare(x.nearness, y.nearness),
				// An endpoint that the card does not list is most likely JSON-RPC.
				falseFirst(x.nearness == elsewhere && x.Binding != a2a.JSONRPC, y.nearness == elsewhere && y.Binding != a2a.JSONRPC),
				falseFirst(x.guessed, y.guessed),
				falseFirst(x.Announced() != caller, y.Announced() != caller),
				falseFirst((x.Version == a2a.V03) != (caller == a2a.V03), (y.Version == a2a.V03) != (caller == a2a.V03)),
			)
		})
	}
	return routes{v03: best(a2a.V03), v10: best(a2a.V10), v11: best(a2a.V11)}
}

// falseFirst orders false before true.
func falseFirst(x, y bool) int {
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
	c.URL, c.Tenant, c.Binding = a.Endpoint, i.Tenant, bindingOf(i.ProtocolBinding)
	switch named := a2a.Named(cmp.Or(i.ProtocolVersion, string(a2a.V10))); {
	case named == unknownVersion:
		return c, false
	case strings.HasPrefix(string(named), "0."): // 0.2 has the same methods
		c.Version = a2a.V03
	case laterRevision.MatchString(string(named)):
		c.Version, c.Revision = a2a.V10, named
	default: // some cards give the version of JSON-RPC, or the agent's own
		c.Version, c.guessed = a2a.V10, named != a2a.V10
	}
	if c.Binding == "" || c.Version != cmp.Or(a.Protocol, c.Version) || c.Binding != cmp.Or(a.Binding, c.Binding) {
		return c, false
	}

	if c.Binding == a2a.GRPC {
		c.nearness, c.URL = a.locateGRPC(i.URL)
		return c, true
	}
	endpoint, endpointErr := url.Parse(a.Endpoint)
	theirs, err := url.Parse(i.URL)
	if c.nearness = elsewhere; err != nil || endpointErr != nil || i.URL == "" {
		return c, true
	}
	theirs = endpoint.ResolveReference(theirs)
	below := strings.HasPrefix(pathOf(theirs.String()), strings.TrimSuffix(pathOf(a.Endpoint), "/")+"/")
	switch {
	case pathOf(theirs.String()) == pathOf(a.Endpoint):
		// A server that mounts an agent at /calc/ redirects /calc, and the reverse.
		c.nearness, c.URL = atEndpoint, withSlashOf(theirs, a.Endpoint)
		c.listed = c.URL
	case sameOrigin(theirs.String(), a.Endpoint) && (listsEndpoint || below):
		c.nearness, c.URL, c.listed = nearby, theirs.String(), theirs.String()
	case below:
		theirs.Scheme, theirs.User, theirs.Host = endpoint.Scheme, nil, endpoint.Host
		c.listed = theirs.String()
	}
	return c, true
}

var laterRevision = regexp.MustCompile(`^1\.[1-9][0-9]?$`)

// bindingOf reads a binding however a card spells it. It returns "" for one that
// the gateway does not speak.
func bindingOf(name string) a2a.Binding {
	switch separators.Replace(strings.ToLower(name)) {
	case "", "jsonrpc", "jsonrpc2", "jsonrpc2.0":
		return a2a.JSONRPC
	case "httpjson", "rest":
		return a2a.REST
	case "grpc":
		return a2a.GRPC
	}
	return ""
}

var separators = strings.NewReplacer("-", "", "_", "", "+", "", " ", "")

// withSlashOf returns the endpoint with a final slash if the card's URL has
// one, and otherwise without.
func withSlashOf(theirs *url.URL, endpoint string) string {
	if pathOf(endpoint) == "/" {
		return endpoint
	}
	address, query, hasQuery := strings.Cut(endpoint, "?")
	if address = strings.TrimSuffix(address, "/"); strings.HasSuffix(theirs.Path, "/") {
		address += "/"
	}
	if hasQuery {
		address += "?" + query
	}
	return address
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
	return u.Scheme + " " + strings.ToLower(u.Hostname()) + " " + portOf(rawURL)
}
