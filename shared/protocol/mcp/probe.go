package mcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A Probe finds out whether a server answers, without giving it anything to do.
type Probe struct {
	Peers    *peer.Client
	Target   peer.Target
	Endpoint string
	MaxBytes int64
}

var (
	probeID    = rawjson.String("hopgate-check")
	probeHello = rawjson.MustParse(`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"hopgate","version":"1"}}`)
)

// Run returns the protocol that the server speaks, as audit events name it. It asks as a
// stateless client would. Failing that it begins a session, and ends it again.
func (p Probe) Run(ctx context.Context) (protocol string, _ error) {
	discover := NewRequest(Discover, Stateless, probeID, rawjson.EmptyObject.With(probeHello.Get("clientInfo"), "_meta", metaClient))
	result, _, err := p.ask(ctx, discover)
	if slices.Contains(slices.Collect(result.Get("supportedVersions").Elements()), rawjson.String(Stateless)) {
		return protocolOf(Stateless), nil
	} else if errors.Is(err, refusal.PeerUnreachable) || errors.Is(err, refusal.PeerTimeout) {
		return "", err
	}

	result, session, err := p.ask(ctx, NewRequest(Initialize, "", probeID, probeHello))
	revision := result.Get("protocolVersion").Text()
	if session != "" {
		end := Request{Method: EndSession, Revision: revision}
		if response, err := p.send(ctx, end, session); err == nil { // a server need not let a client end one
			response.Body.Close()
		}
	}
	if revision == "" {
		return "", cmp.Or(err, error(refusal.PeerInvalidReply.New("the server's answer to initialize names no revision of MCP")))
	}
	return protocolOf(revision), nil
}

func (p Probe) send(ctx context.Context, r Request, session string) (*peer.Response, error) {
	header := r.Header()
	if header.Set("Accept", Accept); session != "" {
		header.Set(SessionHeader, session)
	} else {
		header.Set("Content-Type", "application/json")
	}
	return p.Peers.Do(ctx, p.Target, peer.Request{
		Method: r.HTTPMethod(), URL: p.Endpoint, Header: header, Body: r.Body.String(), MaxBytes: p.MaxBytes,
	})
}

// ask returns a request's result, and any session that came with it. No error quotes the server.
func (p Probe) ask(ctx context.Context, r Request) (result rawjson.Value, session string, _ error) {
	response, err := p.send(ctx, r, "")
	if err != nil {
		return result, "", err
	}
	defer response.Body.Close()
	if response.Status != http.StatusOK {
		return result, "", response.Refusal(time.Now())
	}
	answer, err := readAnswer(response, r)
	if code, _ := answer.Error.Get("code").Int(); err == nil && answer.Result.IsZero() {
		err = refusal.PeerRejected.New("the server answered %s with the JSON-RPC error %d", r.Method, code)
	}
	return answer.Result, response.Header.Get(SessionHeader), err
}

func readAnswer(response *peer.Response, r Request) (Message, error) {
	messages := ReadStream(response, new(sse.Position))
	if !IsStream(response) {
		messages = func(yield func(Message, error) bool) { yield(ReadWhole(response)) }
	}
	for message, err := range messages {
		if err != nil || message.Answers(r) {
			return message, err
		}
	}
	return Message{}, refusal.PeerInvalidReply.New("the server gave no response to %s", r.Method)
}
