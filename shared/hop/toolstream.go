package hop

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// follow reads a stream up to the response to the request, and passes on what the
// server says before that. The response waits for the hop's outcome, as any answer does.
//
// A server may hang up and expect to be resumed. The gateway does that itself, so a
// caller is never told the ID of a server's event, with which it could ask for a reply a second time.
func (s *toolStream) follow(ctx context.Context, request mcp.Request, out peer.Request) (jsonrpc.Reply, error) {
	if s.call.Kind == call.Listen {
		ctx = s.watch(ctx)
		s.ends = time.Time{}
		s.response.SetTimeout(0)
		s.call.tell(nil, jsonrpc.Reply{})
	}

	at := sse.Position{Retry: defaults.ResumeWait}
	for {
		reply, err := s.read(ctx, request, &at)
		if err == nil && reply.Body.IsZero() {
			if err = s.resume(ctx, out, at); err == nil {
				continue
			}
		}
		return reply, s.explain(ctx, err)
	}
}

// A toolStream is a server's stream on its way to the caller.
type toolStream struct {
	*toolLink
	watcher *watcher // nil until the call is known to be one that can last
	watched context.Context
}

// watch begins to recheck the call, if that has not begun.
func (s *toolStream) watch(ctx context.Context) context.Context {
	if s.watcher == nil {
		s.watched, s.watcher = s.Pipeline.watch(ctx, s.call)
		s.closeWhenRevoked()
	}
	return s.watched
}

func (s *toolStream) closeWhenRevoked() {
	if response := s.response; response != nil { // otherwise the request is yet to be made, under the watch
		context.AfterFunc(s.watched, func() { response.Body.Close() })
	}
}

func (s *toolStream) stopWatching() {
	if s.watcher != nil {
		s.watcher.stop()
	}
}

// allow gives a server that has shown that it is at work at least so much more time for its response.
func (s *toolStream) allow(more time.Duration) {
	if s.call.Kind != call.Listen {
		more = max(more, time.Until(s.ends))
		more = s.byDeadline(max(min(more, time.Until(s.call.Time.Add(defaults.LongestHop))), time.Millisecond))
		s.ends = time.Now().Add(more)
		s.response.SetTimeout(more)
	}
}

// read returns the response, or nothing if the stream ends without it.
func (s *toolStream) read(ctx context.Context, request mcp.Request, at *sse.Position) (jsonrpc.Reply, error) {
	defer s.response.Body.Close()
	for message, err := range mcp.ReadStream(s.response, at) {
		if err == nil && message.Answers(request) {
			reply, err := s.record(message.To(request), nil)
			s.response.Finish()
			return reply, err
		}
		if err == nil && !message.IsResponse() { // another request's response has not passed that request's controls
			err = s.pass(s.watch(ctx), message)
		}
		if s.countReceived(); err != nil {
			return jsonrpc.Reply{}, err
		}
	}
	return jsonrpc.Reply{}, nil
}

// pass screens a notification or a request from the server, and gives it to the caller.
// Each stands alone, so each is held to the newest configuration.
func (s *toolStream) pass(ctx context.Context, message mcp.Message) error {
	defer memory.Reply(ctx).Release()
	asks := message.ID.IsSet()
	if s.allow(s.call.agent.Timeout()); asks { // a person may be answering
		s.allow(defaults.LongestHop)
	}
	if !s.streams(s.call) {
		if asks {
			return refusal.Unsupported.New("the server asked the client for input, which takes a stream")
		}
		return nil
	}

	s.call = s.watcher.latest.Load()
	reply, err := s.inspect(ctx, s.present(message.Reply))
	if err == nil && !s.call.tell(s.header, reply) && !s.committed {
		return errInterrupted()
	}
	return err
}

// resume asks for the rest of a stream that has ended early.
func (s *toolStream) resume(ctx context.Context, out peer.Request, at sse.Position) error {
	if at.ID == "" || s.request.IsStateless() {
		return errBrokenOff
	}
	if s.watcher != nil {
		ctx = s.watched
	}
	wait := max(at.Retry, defaults.ResumeWait/10)
	if !s.ends.IsZero() {
		if out.Timeout = time.Until(s.ends) - wait; out.Timeout <= 0 {
			return refusal.PeerTimeout.New("the server did not finish answering in time")
		}
	}
	select {
	case <-ctx.Done():
		return errInterrupted()
	case <-time.After(wait):
	}

	out.Method, out.Body, out.Header = http.MethodGet, "", mcp.ResumeHeader(out.Header, at)
	response, err := s.Peers.Do(ctx, s.target, out)
	if err != nil {
		return errBrokenOff
	} else if response.Status != http.StatusOK || !mcp.IsStream(response) {
		response.Body.Close()
		return errBrokenOff
	}
	if s.accept(response); s.watcher != nil {
		s.closeWhenRevoked()
	}
	if s.ends.IsZero() {
		response.SetTimeout(0)
	}
	return nil
}

var errBrokenOff = errors.New("the stream ended with no response")

// explain names what ended the stream. One that only listens may end at either side's wish.
func (s *toolStream) explain(ctx context.Context, err error) error {
	if s.watcher != nil {
		ctx = s.watched
	}
	if err != nil && ctx.Err() != nil {
		err = whyEnded(ctx)
	}
	switch ended := errors.Is(err, refusal.Interrupted) || errors.Is(err, refusal.StreamTimeLimit); {
	case s.call.Kind == call.Listen && (ended || errors.Is(err, errBrokenOff)):
		return nil
	case errors.Is(err, errBrokenOff):
		return refusal.PeerFailed.New("the server's stream ended before its response")
	case errors.Is(err, refusal.StreamTimeLimit): // there is no task to resubscribe to
		return refusal.PeerTimeout.New("the call has lasted as long as this gateway can hold one")
	case ended:
		return refusal.CallerGone.New("the call was cancelled")
	}
	return err
}

// streams reports whether the caller can be told anything before its answer.
func (p *Pipeline) streams(c *resolved) bool {
	return c.Interim != nil && !p.NoStreaming && c.caller.Streaming.On()
}

// tell gives the caller a message ahead of its answer or, with none, opens its stream.
func (in *arrival) tell(header http.Header, message jsonrpc.Reply) bool {
	return in.Interim(in.respond(header, message, nil))
}
