package peer

import (
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// A Response is a peer's answer. Reading Body enforces the request's limits.
// Closing it, which any goroutine may do, ends the call.
type Response struct {
	Status int
	Header http.Header
	Body   io.ReadCloser

	// GRPCStatus is the name of the gRPC status that Status stands for, if any.
	GRPCStatus string

	secret  secret
	length  int64 // as declared; not positive if unknown
	limit   int64 // of the decompressed body
	largest int64 // of what is held at once
	read    int64
	trailer *http.Header
	grow    func(size, most int64) error
	claim   *memory.Claim
}

// Received returns how many bytes of the body have been read.
func (r *Response) Received() int { return int(min(r.read, r.limit)) }

// Trailer returns the fields that followed the body, once that has been read to its end.
func (r *Response) Trailer() http.Header { return *r.trailer }

// ReadAll reads the body to its end and closes it.
func (r *Response) ReadAll() ([]byte, error) {
	defer r.Body.Close()
	if r.limit = min(r.limit, r.largest); r.length > r.limit {
		return nil, r.tooLarge()
	}
	data, err := memory.ReadAll(r.Body, r.length, r.limit, r.grow)
	r.claim.Settle(int64(cap(data)))
	return data, err
}

// SetTimeout gives the rest of the exchange a new timeout, or none. The request must have had one.
func (r *Response) SetTimeout(timeout time.Duration) {
	x := r.Body.(*exchange)
	if x.deadline = time.Now().Add(timeout); timeout > 0 {
		x.timeout.Reset(timeout)
	} else {
		x.timeout.Stop()
	}
}

// Finish closes a body whose last event has been read. It first gives the peer a moment
// to end it, since only then can the connection be used again.
func (r *Response) Finish() {
	const patience, most = 10 * time.Millisecond, 4 << 10
	r.SetTimeout(patience)
	_, _ = io.CopyN(io.Discard, r.Body, most) // if this fails, the connection is closed
	r.Body.Close()
}

// Weigh is [sse.Weigh] for a body that is a stream.
func (r *Response) Weigh(size int, whole bool) error {
	if int64(size) > r.largest {
		return r.outOfMemory()
	}
	if whole {
		r.claim.Settle(int64(size))
		return nil
	}
	return r.grow(int64(size), r.limit)
}

// An exchange holds one call to its time and size limits, and is the body of
// its response.
type exchange struct {
	Response

	ctx         context.Context
	cancel      context.CancelFunc
	deadline    time.Time   // of the whole exchange, if it has a timeout
	timeout     *time.Timer // stands still while we wait for memory
	idleTimeout time.Duration
	idle        *time.Timer // runs only while we wait for the peer

	wire    io.ReadCloser
	content io.Reader // wire, decompressed
	err     error     // ends all reading
}

func begin(ctx context.Context, r Request, largest int64) *exchange {
	x := &exchange{
		Response: Response{limit: cmp.Or(r.MaxBytes, math.MaxInt64), largest: largest, claim: r.Memory}, idleTimeout: r.IdleTimeout,
	}
	x.grow = x.awaitMemory
	var stop context.CancelCauseFunc
	x.ctx, stop = context.WithCancelCause(ctx)
	x.cancel = func() { stop(nil) }
	if r.Timeout > 0 {
		x.deadline, x.timeout = time.Now().Add(r.Timeout), time.AfterFunc(r.Timeout, func() { stop(context.DeadlineExceeded) })
	}
	if r.IdleTimeout > 0 {
		x.idle = time.AfterFunc(r.IdleTimeout, func() { stop(errIdle) })
		x.idle.Stop()
	}
	return x
}

// awaitMemory waits for room for the answer. The timeout is paused meanwhile,
// since the delay is not the peer's, and timing out would lose its answer.
func (x *exchange) awaitMemory(size, most int64) error {
	if x.claim == nil || size <= defaults.UnweighedBytes {
		return nil
	}
	if left := time.Until(x.deadline); x.timeout != nil && x.timeout.Stop() {
		defer func() {
			x.deadline = time.Now().Add(left)
			x.timeout.Reset(left)
		}()
	}
	if err := x.claim.Grow(x.ctx, size, most); err != nil {
		return failure(x.ctx, err, theAgent)
	}
	return nil
}

func (x *exchange) startWaiting() {
	if x.idle != nil {
		x.idle.Reset(x.idleTimeout)
	}
}

func (x *exchange) stopWaiting() {
	if x.idle != nil {
		x.idle.Stop()
	}
}

// accept takes over res, and refuses it if its headers are reason enough.
func (x *exchange) accept(res *http.Response) error {
	x.wire, x.content, x.trailer = res.Body, res.Body, &res.Trailer
	x.Status, x.Header, x.Body, x.length = res.StatusCode, res.Header, x, res.ContentLength
	switch {
	case res.StatusCode < http.StatusOK:
		return refusal.PeerFailed.New("the agent tried to switch protocols")
	case res.StatusCode/100 == 3:
		return StatusRefusal(res.StatusCode, res.Header, time.Now())
	case res.StatusCode >= http.StatusBadRequest: // the status stands, whether or not its body can be read
		x.length = 0
	case res.ContentLength > x.limit:
		return x.tooLarge()
	}
	switch strings.ToLower(res.Header.Get("Content-Encoding")) {
	case "", "identity":
	case "gzip", "x-gzip":
		x.content = &gunzip{source: res.Body}
		x.length = 0
		res.Header.Del("Content-Encoding")
		res.Header.Del("Content-Length")
	default:
		if res.StatusCode < http.StatusBadRequest {
			return refusal.PeerFailed.New("the agent's answer has a Content-Encoding other than gzip")
		}
	}
	return nil
}

func (x *exchange) Read(p []byte) (int, error) {
	if x.err != nil {
		return 0, x.err
	}
	x.startWaiting()
	n, err := x.content.Read(p)
	x.stopWaiting()
	switch x.read += int64(n); {
	case x.read > x.limit:
		n, x.err = n-int(x.read-x.limit), x.tooLarge()
	case err == io.EOF:
		x.err = io.EOF
	case err != nil:
		x.err = failure(x.ctx, err, theAgent)
	}
	return n, x.err
}

func (x *exchange) Close() error {
	x.cancel()
	if x.timeout != nil {
		x.timeout.Stop()
	}
	if x.wire != nil {
		x.wire.Close()
	}
	return nil
}

func (r *Response) tooLarge() error {
	if r.limit == r.largest {
		return r.outOfMemory()
	}
	return refusal.ResponseTooLarge.New("the agent's answer is larger than %d bytes", r.limit)
}

func (r *Response) outOfMemory() error {
	return refusal.ResponseTooLarge.New(
		"the agent's answer is larger than %d bytes, the most that this function's memory-mb lets it hold at once", r.largest)
}

// gunzip puts off reading the gzip header until the first Read, where the
// timeouts apply.
type gunzip struct {
	source io.Reader
	reader *gzip.Reader
}

func (g *gunzip) Read(p []byte) (n int, err error) {
	if g.reader == nil {
		if g.reader, err = gzip.NewReader(g.source); err != nil {
			return 0, err
		}
	}
	return g.reader.Read(p)
}
