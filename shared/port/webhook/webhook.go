// Package webhook posts to a URL that a user gave: one guarded try, its
// Standard Webhooks signature, and when to try again.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/egress"
)

// maxReply is how much of a reply is read, only so that its connection can be used again.
const maxReply = 16 << 10

// A Client posts under an egress guard. It is safe for concurrent use.
type Client struct{ transport *egress.Transport }

// New returns a Client with a pool of its own.
func New(guard *egress.Guard) *Client { return &Client{guard.Transport(nil)} }

// Close closes the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// A Result is how one try ended.
type Result struct {
	// Err is nil after a 2xx. It quotes neither the URL nor anything that the
	// server sent, so it can be logged and audited.
	Err        error
	Status     int           // zero if there was no answer
	RetryAfter time.Duration // zero unless the server asked for a wait
}

var (
	errTimeout  = errors.New("the webhook did not answer in time")
	errNoAnswer = errors.New("the connection ended without an answer")
)

// Post sends a JSON body once, follows no redirect, and returns within
// [defaults.WebhookTimeout]. The header may be nil.
func (c *Client) Post(ctx context.Context, url string, header http.Header, body []byte) Result {
	ctx, cancel := context.WithTimeout(ctx, defaults.WebhookTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return Result{Err: egress.ErrURL}
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Hopgate"}}
	maps.Copy(request.Header, header)
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return Result{Err: explain(ctx, err)}
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReply) // the status has decided
	if response.StatusCode/100 == 2 {
		return Result{Status: response.StatusCode}
	}
	return Result{
		Err:        fmt.Errorf("the webhook answered HTTP %d", response.StatusCode),
		Status:     response.StatusCode,
		RetryAfter: RetryAfter(response.Header.Get("Retry-After"), time.Now()),
	}
}

// explain keeps the guard's errors. Those of net/http can quote what a server sent.
func explain(ctx context.Context, err error) error {
	for _, known := range []error{egress.ErrURL, egress.ErrNotHTTPS, egress.ErrAddress, egress.ErrUnreachable} {
		if errors.Is(err, known) {
			return err
		}
	}
	if ctx.Err() != nil {
		return errTimeout
	}
	return errNoAnswer
}
