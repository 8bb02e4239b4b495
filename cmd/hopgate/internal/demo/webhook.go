package demo

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A webhook passes on what it is sent, and can be down for one request.
type webhook struct {
	down  atomic.Bool
	posts chan post
}

type post struct {
	body   rawjson.Value
	status int // that the webhook answered
}

func newWebhook() *webhook { return &webhook{posts: make(chan post, 8)} }

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body, _ := rawjson.Parse(data) // a scene fails on what it cannot read
	p := post{body, http.StatusOK}
	if h.down.Swap(false) {
		p.status = http.StatusServiceUnavailable
	}
	w.WriteHeader(p.status)
	select {
	case h.posts <- p:
	default: // the scenes are over
	}
}

func (h *webhook) next(ctx context.Context) (post, error) {
	select {
	case p := <-h.posts:
		return p, nil
	case <-ctx.Done():
		return post{}, ctx.Err()
	}
}
