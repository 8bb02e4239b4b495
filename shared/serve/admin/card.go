package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/card"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

const maxCardBytes = 1 << 20

// agentFromCard completes a registration. The card is not trusted yet, so it
// supplies only a name, and a path on the origin that the operator typed.
func (s *Service) agentFromCard(ctx context.Context, in Registration) (agent registry.Agent, err error) {
	agent = registry.Agent{ID: strings.TrimSpace(in.ID), Endpoint: strings.TrimSpace(in.Endpoint), Auth: in.Auth}
	agent.CardURL, agent.PublicKey = strings.TrimSpace(in.CardURL), in.PublicKey
	if agent.Protocol, agent.PinTools = in.Protocol, in.PinTools; agent.IsMCP() {
		if agent.ID == "" {
			return agent, field.Errorf("id", "a tool server has no card to take its ID from; give one")
		}
		return agent, nil
	}
	if err := s.pipeline.Egress.CheckURL(agent.CardURL); err != nil {
		return agent, field.Within("card-url", err)
	}
	given, _ := url.Parse(agent.CardURL) // it was just checked
	if agent.ID != "" && agent.Endpoint != "" && strings.HasSuffix(given.Path, ".json") {
		return agent, nil // the card may be one that only the credential opens
	}
	var card rawjson.Value
	if card, agent.CardURL, err = s.findCard(ctx, in, given); err != nil {
		return agent, field.Within("card-url", err)
	}
	slug := strings.ToLower(notAlphanumeric.ReplaceAllString(card.Get("name").Text(), "-"))
	if agent.ID = cmp.Or(agent.ID, strings.Trim(slug[:min(len(slug), 64)], "-")); agent.ID == "" {
		return agent, field.Errorf("id", "the card's name cannot be made into an ID; give one")
	}
	if agent.Endpoint == "" {
		agent.Endpoint = endpointIn(card, given.Scheme)
		if named, err := url.Parse(agent.Endpoint); err != nil ||
			named.Scheme != given.Scheme || !strings.EqualFold(named.Host, given.Host) {
			return agent, field.Errorf("endpoint",
				"the card sends calls to %.200q, which is not where the card is; give the endpoint yourself", agent.Endpoint)
		}
	}
	return agent, nil
}

func (s *Service) findCard(ctx context.Context, in Registration, given *url.URL) (card rawjson.Value, location string, err error) {
	ctx, cancel := context.WithTimeout(ctx, defaults.CardTimeout)
	defer cancel()
	locations := []*url.URL{given}
	if !strings.HasSuffix(given.Path, ".json") {
		locations = []*url.URL{given.JoinPath(".well-known/agent-card.json"), given.JoinPath(".well-known/agent.json"), given}
	}
	var first error
	for _, location := range locations {
		anonymous := peer.Target{Workspace: in.Workspace, Auth: peer.Auth{CA: in.Auth.CA}}
		if card, err = s.readCard(ctx, anonymous, location.String()); err == nil {
			return card, location.String(), nil
		}
		first = cmp.Or(first, err)
	}
	return rawjson.Value{}, "", fmt.Errorf("no Agent Card could be read: %w", first)
}

func (s *Service) readCard(ctx context.Context, anonymous peer.Target, location string) (rawjson.Value, error) {
	response, err := s.pipeline.Peers.Do(ctx, anonymous, peer.Request{
		Method: http.MethodGet, URL: location, Header: http.Header{"Accept": {"application/json"}}, MaxBytes: maxCardBytes,
	})
	var body []byte
	if err == nil {
		body, err = response.ReadAll()
	}
	if err != nil {
		return rawjson.Value{}, errors.New(refusal.From(err).Detail)
	} else if response.Status != http.StatusOK {
		return rawjson.Value{}, fmt.Errorf("the server answered HTTP %d", response.Status)
	}
	card, err := rawjson.Parse(body)
	if err != nil || !card.Get("name").IsString() {
		return rawjson.Value{}, errors.New("the answer is not JSON with an agent's name")
	}
	return card, nil
}

// endpointIn returns the first URL in a card of either version that the gateway can
// call. It takes a gRPC address, under the given scheme, only if there is no other.
func endpointIn(text rawjson.Value, scheme string) (grpc string) {
	offers := slices.Concat(slices.Collect(text.Get("supportedInterfaces").Elements()),
		[]rawjson.Value{text}, slices.Collect(text.Get("additionalInterfaces").Elements()))
	for _, offer := range offers {
		name := cmp.Or(offer.Get("protocolBinding"), offer.Get("preferredTransport"), offer.Get("transport"), rawjson.String("JSONRPC"))
		var binding a2a.Binding
		switch url := offer.Get("url").Text(); {
		case url == "" || binding.UnmarshalText([]byte(name.Text())) != nil:
		case binding != a2a.GRPC:
			return url
		case grpc == "":
			grpc = card.GRPCURL(url, scheme)
		}
	}
	return grpc
}
