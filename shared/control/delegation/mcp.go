package delegation

import (
	"cmp"
	"net/http"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// metaChain is the member of _meta in which a chain can come.
const metaChain = "hopgate-chain"

// LiftChain moves any chain in an MCP request's _meta to where [Guard.Open] looks for
// it, since many clients fix their headers when they connect. A chain that is already in
// the header wins. It returns a copy of the header if it has to change it.
func LiftChain(request mcp.Request, header http.Header) (mcp.Request, http.Header) {
	token, baggage := request.Meta.Get(metaChain), request.Meta.Get("baggage")
	if token.IsZero() && baggage.IsZero() {
		return request, header
	}
	header = header.Clone()
	if header.Get(ChainHeader) == "" && token.Text() != "" {
		header.Set(ChainHeader, token.Text())
	}
	meta := request.Meta.With(rawjson.Value{}, metaChain)
	if baggage.IsString() {
		rest := rawjson.Value{}
		if others := chain.MoveBaggage(header, baggage.Text()); others != "" {
			rest = rawjson.String(others)
		}
		meta = meta.With(rest, "baggage")
	}
	return request.WithParam(meta, "_meta"), header
}

// AttachToTool is [Terms.Attach] for an MCP request, whose metadata is _meta.
func (t Terms) AttachToTool(request mcp.Request, header http.Header) mcp.Request {
	t.setHeader(header)
	switch {
	case t.Signed != "":
		return request.WithParam(t.shared(cmp.Or(request.Meta, rawjson.EmptyObject)).With(t.Envelope, "delegation"), "_meta")
	case !t.Envelope.IsZero():
		return request.WithParam(t.Envelope, "_meta", "delegation")
	case !request.Envelope().Get("usage").IsZero(): // see withoutUsage
		return request.WithParam(rawjson.Value{}, "_meta", "delegation", "usage")
	default:
		return request
	}
}
