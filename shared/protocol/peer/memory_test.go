package peer_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

func TestAWaitForMemoryDoesNotCountAgainstTheTimeout(t *testing.T) {
	for _, hangs := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			const size = 1 << 20
			pool, answer := memory.NewPool(size), strings.Repeat("x", size/4)
			for _, share := range []string{"one", "two"} {
				slow := pool.Claim(share)
				if err := slow.Grow(t.Context(), size/2, size/2); err != nil {
					t.Fatal(err)
				}
				time.AfterFunc(time.Hour, slow.Close)
			}
			client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
				if write(w, answer); hangs {
					<-r.Context().Done()
				}
			})
			request, began := call, time.Now()
			request.Timeout, request.Memory = time.Minute, pool.Claim("acme")
			got, err := fetch(t.Context(), client, peer.Target{}, request)
			if hangs {
				wantRefusal(t, err, refusal.PeerTimeout, "in time")
			} else if got != answer || time.Since(began) < time.Hour {
				t.Errorf("got %d bytes and %v after %v; want the answer, once there was room", len(got), err, time.Since(began))
			}
		})
	}
}
