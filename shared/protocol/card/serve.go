package card

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// LabelsURI names the extension whose parameters are the gateway's labels. That
// is the one place for extra fields that every SDK's signature check keeps.
const LabelsURI = "urn:hopgate:discovery:v1"

// A Gateway is what a served card says about the gateway.
type Gateway struct {
	BaseURL         string // as callers reach it
	Streaming, Push bool
	Signer          *signing.Signer
	Schemes         []CallerScheme

	// Caller is the version that the caller has shown it speaks. A 1.0 caller gets
	// that shape alone, since a strict one rejects the members of 0.3.
	Caller a2a.Version

	// Screen, if set, is given a JSON object with all the text that the peer
	// wrote. It may rewrite the strings, or refuse the card.
	Screen func(rawjson.Value) (rawjson.Value, error)
}

// Serve returns the signed card to give the caller. It is built from the fields
// that the protocol defines, so nothing else of the peer's can leak through it.
func (f Found) Serve(ctx context.Context, g Gateway) (rawjson.Value, error) {
	base := strings.TrimRight(g.BaseURL, "/")
	address := base + "/a2a/" + url.PathEscape(f.agent.Agent)
	p, err := f.profile(address, g.Screen)
	if err != nil {
		return rawjson.Value{}, err
	}
	p.Capabilities = capabilities{
		Streaming:         new(g.Streaming && isTrue(p.Capabilities.Streaming)),
		PushNotifications: new(g.Push && isTrue(p.Capabilities.PushNotifications)),
		ExtendedAgentCard: new(f.Facts.ExtendedDeclared),
		Extensions:        append(p.Capabilities.Extensions, f.labels()),
	}
	rpc, rest := string(a2a.JSONRPC), string(a2a.REST)
	interfaces := []agentInterface{
		{URL: address, ProtocolBinding: rpc, ProtocolVersion: string(a2a.V10)},
		{URL: address + "/rest", ProtocolBinding: rest, ProtocolVersion: string(a2a.V10)},
		{URL: address, ProtocolBinding: rpc, ProtocolVersion: string(a2a.V03)},
	}
	if f.public.routes.v11.Revision != "" {
		interfaces = append(interfaces,
			agentInterface{URL: address, ProtocolBinding: rpc, ProtocolVersion: string(a2a.V11)},
			agentInterface{URL: address + "/rest", ProtocolBinding: rest, ProtocolVersion: string(a2a.V11)})
	}
	security := describeSchemes(g.Schemes)
	current := document{
		profile: p, SupportedInterfaces: interfaces, SecuritySchemes: security.schemes, SecurityRequirements: security.requirements,
	}
	if g.Caller == a2a.V10 {
		card := rawjson.Marshal(current)
		return sign(ctx, g.Signer, base+signing.JWKSPath, card, withParsedForm(payloads(card)))
	}
	card := rawjson.Marshal(bothShapes{
		profile: p, SupportedInterfaces: interfaces, SecurityRequirements: current.SecurityRequirements,
		Security: security.legacyRequirements,
		legacy: legacy{
			URL: address, PreferredTransport: rpc, AdditionalInterfaces: []legacyInterface{{address, rpc}},
			ProtocolVersion: "0.3.0", SupportsExtended: f.Facts.ExtendedDeclared,
			SecuritySchemes: security.legacySchemes,
		},
	})
	return sign(ctx, g.Signer, base+signing.JWKSPath, card, payloads(card))
}

// bothShapes is a card for clients of either version.
type bothShapes struct {
	profile
	legacy
	SupportedInterfaces  []agentInterface `json:"supportedInterfaces"`
	SecurityRequirements []requirement    `json:"securityRequirements"`
	Security             rawjson.Value    `json:"security"`
}

// profile returns what the caller may see of the peer's own words.
func (f *Found) profile(address string, screen func(rawjson.Value) (rawjson.Value, error)) (out profile, err error) {
	p := f.card.profile
	p.Skills = f.skills()
	for i := range p.Skills {
		p.Skills[i].SecurityRequirements = nil // the gateway's key serves for every skill
	}
	p.Capabilities.Extensions = slices.DeleteFunc(slices.Clone(p.Capabilities.Extensions), func(e extension) bool {
		return e.URI == LabelsURI
	})
	text := f.concealer(address).conceal(p)
	if screen != nil {
		if text, err = screen(text); err != nil {
			return out, err
		}
	}
	if err := decode(text, &out); err != nil {
		return out, refusal.CardUnavailable.New("the agent's card cannot be served once screened: %v", err)
	}
	return out, nil
}

func (f *Found) labels() extension {
	var params rawjson.Object
	params.Add("x-hopgate-trust-state", rawjson.String(f.Facts.TrustState)).Add("x-hopgate-card-kind", rawjson.String(f.Facts.CardKind))
	if f.Facts.AuthFinding != "" {
		params.Add("x-hopgate-auth-scheme-finding", rawjson.String(f.Facts.AuthFinding))
	}
	return extension{URI: LabelsURI, Description: "What the gateway found when it fetched the agent's own card.", Params: params.Value()}
}

// sign adds a detached signature for each text that a verifier might expect.
func sign(ctx context.Context, signer *signing.Signer, keySet string, card rawjson.Value, texts []rawjson.Value) (rawjson.Value, error) {
	var signatures []rawjson.Value
	for _, payload := range texts {
		token, err := signer.Sign(ctx, signing.Header{Type: "JOSE", KeySet: keySet}, []byte(payload.String()))
		if err != nil {
			return rawjson.Value{}, refusal.From(err)
		}
		parts := strings.Split(token, ".")
		var signature rawjson.Object
		signatures = append(signatures,
			signature.Add("protected", rawjson.String(parts[0])).Add("signature", rawjson.String(parts[2])).Value())
	}
	return card.With(rawjson.Array(signatures...), "signatures"), nil
}
