package api

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/hop"
)

// Shed refuses a request, before its body is read, if its workspace or the
// whole process has too much in hand. It is for a long-lived process; a Lambda
// never has more than one request. Nothing is audited, which would add to the load.
func (s *Server) Shed(next http.Handler) http.Handler {
	l := &load{byShare: map[string]int{}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		share, limit := s.shareOf(r)
		size := r.ContentLength
		if size < 0 || size > defaults.MaxRequestBytes {
			size = defaults.MaxRequestBytes
		}
		weight := 1 + int(size/defaults.LoadUnitBytes)
		if err := l.take(share, weight, limit); err != nil {
			writeError(w, r, err)
			return
		}
		defer l.give(share, weight)
		next.ServeHTTP(w, r)
	})
}

// shareOf gives each workspace a share of its own, and so too operators,
// approvers, peers' callbacks and all who are unknown.
func (s *Server) shareOf(r *http.Request) (share string, limit int) {
	switch first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); first {
	case "admin", "console", "approve", "healthz":
		return "/" + first, defaults.WorkspaceLoad
	case "push":
		return "/push/" + s.Pipeline.Push.Workspace(r.Context(), strings.TrimPrefix(r.URL.Path, "/push/")), defaults.WorkspaceLoad
	}
	caller, err := s.Pipeline.Registry.Identify(r.Context(), hop.Bearer(r.Header.Get("Authorization")))
	if err != nil {
		return "", defaults.WorkspaceLoad
	}
	return caller.Workspace, max(defaults.WorkspaceLoad, caller.Limits.PlainCalls()) + caller.Limits.OpenCalls()
}

// A load is the work that a process has in hand.
type load struct {
	mu      sync.Mutex
	total   int
	byShare map[string]int
}

func (l *load) take(share string, weight, limit int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch held := l.byShare[share]; {
	case held+weight > limit:
		return refusal.WorkspaceBusy.New("too many calls like this one are in flight").After(time.Second)
	case l.total >= defaults.ProcessLoad && held >= defaults.AssuredLoad:
		return refusal.Overloaded.New("the gateway has too many calls in flight").After(time.Second)
	}
	l.total, l.byShare[share] = l.total+weight, l.byShare[share]+weight
	return nil
}

func (l *load) give(share string, weight int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total, l.byShare[share] = l.total-weight, l.byShare[share]-weight
}
