package apigw

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// chunkBytes is how much of a body gathers before it is sent unasked.
const chunkBytes = 32 << 10

var (
	errAborted = errors.New("apigw: the handler failed after its reply began")
	errStalled = errors.New("apigw: the caller stopped reading")
)

// Streamed serves h to an integration whose transfer mode is STREAM. The
// payload ends only when the handler has returned, because Lambda freezes the
// instance then.
func Streamed(h http.Handler) Function {
	return func(ctx context.Context, event events.APIGatewayProxyRequest) (io.Reader, error) {
		ctx, cancel := withReserve(ctx)
		e, err := newExchange(ctx, event)
		if err != nil {
			cancel()
			return nil, err
		}
		reader, writer := io.Pipe()
		s := &stream{draft: draft{exchange: e, header: http.Header{}}, pipe: writer, heads: make(chan head, 1)}
		done := make(chan struct{})
		go s.keepAlive(done, strings.Contains(e.request.Header.Get("Accept"), "text/event-stream"))
		go func() {
			defer close(done)
			s.finish(run(h, s, e.request))
		}()

		head := <-s.heads
		response := &events.APIGatewayProxyStreamingResponse{StatusCode: head.status, Body: body{reader, cancel, done}}
		response.Headers, response.MultiValueHeaders = head.split()
		return response, nil
	}
}

// A body is the runtime's end of the pipe.
type body struct {
	*io.PipeReader
	cancel context.CancelFunc
	done   <-chan struct{}
}

// Close waits for the handler, so that a hop is recorded even when the runtime
// gives up on its reply.
func (b body) Close() error {
	b.cancel()
	err := b.PipeReader.Close()
	<-b.done
	return err
}

// A stream is the handler's end of the pipe.
type stream struct {
	draft // the handler's alone
	pipe  *io.PipeWriter
	heads chan head
	sent  bool // some of the body

	mu        sync.Mutex
	committed bool // a head has been sent
	begun     bool // the handler has flushed
}

func (s *stream) Write(p []byte) (int, error) { return write(s, p) }

// WriteString spares a large reply the copy that [io.WriteString] would make.
func (s *stream) WriteString(text string) (int, error) { return write(s, text) }

func write[T []byte | string](s *stream, p T) (int, error) {
	s.WriteHeader(http.StatusOK)
	for written := 0; written < len(p); {
		n := min(len(p)-written, chunkBytes-len(s.unsent))
		s.unsent = append(s.unsent, p[written:written+n]...)
		if len(s.unsent) == chunkBytes {
			if err := s.FlushError(); err != nil {
				return written, err
			}
		}
		written += n
	}
	return len(p), nil
}

func (s *stream) Flush() { _ = s.FlushError() } // the next Write reports it

// FlushError is what [http.ResponseController] calls.
func (s *stream) FlushError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.begun {
		s.begun = true
		s.commit(s.head())
	}
	if len(s.unsent) == 0 {
		return nil
	}
	err := s.send(s.unsent)
	s.unsent, s.sent = s.unsent[:0], true
	return err
}

// send gives up on a caller that has stopped reading, so that the hop is
// recorded before Lambda stops the function.
func (s *stream) send(chunk []byte) error {
	defer time.AfterFunc(defaults.WriteTimeout, func() { s.pipe.CloseWithError(errStalled) }).Stop()
	_, err := s.pipe.Write(chunk)
	return err
}

func (s *stream) commit(h head) {
	if !s.committed {
		s.committed = true
		s.heads <- h
	}
}

func (s *stream) finish(returned bool) {
	switch {
	case !returned && s.begun:
		s.pipe.CloseWithError(errAborted)
		return
	case !returned:
		s.written, s.unsent = s.refuse(errPanicked(), s.header.Get(traceHeader))
	case !s.sent && len(s.unsent) == 0:
		s.fill()
	}
	s.Flush()
	s.pipe.Close()
}

// keepAlive saves a slow reply from API Gateway's idle limit, at the price of
// its status and header: it commits 200 and sends whitespace until the handler
// has something to say.
func (s *stream) keepAlive(done <-chan struct{}, wantsEvents bool) {
	contentType := "application/json"
	if wantsEvents {
		contentType = "text/event-stream"
	}
	timer := time.NewTimer(defaults.SilentReply)
	defer timer.Stop()
	for {
		select {
		case <-done:
			return
		case <-timer.C:
		}
		s.mu.Lock()
		if !s.begun {
			s.commit(head{http.StatusOK, http.Header{"Content-Type": {contentType}}})
			_ = s.send([]byte(filler)) // the handler's own write reports a failure
			timer.Reset(defaults.StreamHeartbeat)
		}
		s.mu.Unlock()
	}
}
