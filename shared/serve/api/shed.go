package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/hop"
)

// Shed bounds the requests that a process has in hand, and the memory of their
// bodies and replies. It is for a long-lived process; a Lambda never has more than
// one request. A request that it refuses is not audited, which would add to the load.
//
// Requests and replies have a pool each, because a call holds its request while it
// waits for room for its reply. Requests that belong to no workspace have a third, since
// anyone can send those.
func (s *Server) Shed(next http.Handler) http.Handler {
	l := &load{byShare: map[string]int{}}
	keyed := memory.NewPool(defaults.RequestMemory)
	others := memory.NewPool(defaults.OtherRequestMemory)
	replies := memory.NewPool(defaults.ReplyMemory)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		allowPages(w, r) // so that a page can read these refusals too
		share, requests := s.shareOf(r), others
		if share.isWorkspace {
			requests = keyed
		}
		if err := l.take(share); err != nil {
			writeError(w, r, err)
			return
		}
		defer l.give(share)
		request, reply := requests.Claim(share.name), replies.Claim(share.name)
		defer request.Close()
		defer reply.Close()
		r = r.WithContext(memory.WithReply(r.Context(), reply))
		if err := weigh(r, request); err != nil {
			writeError(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// A share is the part of the process that one kind of caller can have.
type share struct {
	name        string
	requests    int
	isWorkspace bool
}

// shareOf gives each workspace a share of its own, and so too operators,
// approvers, peers' callbacks and all who are unknown.
func (s *Server) shareOf(r *http.Request) share {
	switch first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); first {
	case "admin", "console", "approve", "healthz":
		return share{"/" + first, defaults.OtherRequests, false}
	case "push":
		workspace := s.Pipeline.Push.Workspace(r.Context(), strings.TrimPrefix(r.URL.Path, "/push/"))
		return share{"/push/" + workspace, defaults.OtherRequests, workspace != ""}
	}
	caller, err := s.Pipeline.Registry.Identify(r.Context(), hop.Bearer(r.Header.Get("Authorization")))
	if err != nil {
		return share{"", defaults.OtherRequests, false}
	}
	return share{caller.Workspace, caller.Limits.PlainCalls() + caller.Limits.OpenCalls() + defaults.SpareRequests, true}
}

// weigh waits for room for a request's body. One that declares no length is read
// here, so that it is weighed by what it turns out to be. The wait has an end,
// because the calls that hold the room may be waiting for this one, further up its chain.
func weigh(r *http.Request, claim *memory.Claim) error {
	if r.ContentLength >= 0 && r.ContentLength <= defaults.UnweighedBytes {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), defaults.RequestWait)
	defer cancel()
	var refused error
	grow := func(size, most int64) error {
		if claim.Grow(ctx, size, most) != nil {
			refused = refusal.Overloaded.New("the gateway has too many large requests in hand").After(time.Second)
		}
		return refused
	}
	if r.ContentLength > 0 {
		size := min(r.ContentLength, defaults.MaxRequestBytes)
		return grow(size, size)
	}

	// The handler reads on from where this stops, and so meets the same excess or fault.
	const limit = defaults.MaxRequestBytes + 1
	data, err := memory.ReadAll(io.LimitReader(r.Body, limit), 0, limit, grow)
	if claim.Settle(int64(len(data))); err == nil {
		r.ContentLength = int64(len(data))
	}
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(data), r.Body))
	return refused
}

// A load is the requests that a process has in hand.
type load struct {
	mu      sync.Mutex
	byShare map[string]int
	total   int // of each share's first usualRequests
}

// usualRequests is a workspace's share by default. An operator who has raised its
// limits has asked for more than that, so the rest is not held against the process.
const usualRequests = defaults.MaxPlainCalls + defaults.MaxOpenCalls + defaults.SpareRequests

func (l *load) take(s share) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch held := l.byShare[s.name]; {
	case held >= s.requests:
		return refusal.WorkspaceBusy.New("too many calls like this one are in flight").After(time.Second)
	case held >= usualRequests:
	case l.total >= defaults.ProcessRequests && held >= defaults.AssuredRequests:
		return refusal.Overloaded.New("the gateway has too many calls in flight").After(time.Second)
	default:
		l.total++
	}
	l.byShare[s.name]++
	return nil
}

func (l *load) give(s share) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byShare[s.name]--; l.byShare[s.name] < usualRequests {
		l.total--
	}
}
