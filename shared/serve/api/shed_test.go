package api

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// shedding returns a way to post to a handler that takes as long as the path says.
func shedding() func(takes time.Duration, size int, chunked bool) <-chan string {
	handler := new(Server).Shed(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := ReadBody(w, r)
		if err != nil {
			writeError(w, r, err)
			return
		}
		takes, _ := time.ParseDuration(strings.TrimPrefix(r.URL.Path, "/admin/"))
		time.Sleep(takes)
		fmt.Fprint(w, len(body))
	}))
	return func(takes time.Duration, size int, chunked bool) <-chan string {
		var body io.Reader = strings.NewReader(strings.Repeat("x", size))
		if chunked {
			body = io.MultiReader(body)
		}
		answer := make(chan string, 1)
		go func() {
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/admin/"+takes.String(), body))
			answer <- fmt.Sprint(w.Code, " ", w.Body)
		}()
		synctest.Wait()
		return answer
	}
}

func TestALargeRequestWaitsForMemoryAndIsThenShed(t *testing.T) {
	for _, chunked := range []bool{false, true} {
		for others, want := range map[time.Duration]string{defaults.RequestWait / 2: "200 4194304", 2 * defaults.RequestWait: "A2A_OVERLOADED"} {
			synctest.Test(t, func(t *testing.T) {
				post := shedding()
				for range defaults.OtherRequestMemory / 4 * 3 / defaults.MaxRequestBytes {
					done := post(others, defaults.MaxRequestBytes, chunked)
					defer func() { <-done }()
				}
				large := post(0, defaults.MaxRequestBytes, chunked)
				if len(large) > 0 || len(post(0, 300, chunked)) == 0 || len(post(0, 100_000, chunked)) == 0 {
					t.Error("the large request should wait, and no small one")
				}
				if got := <-large; !strings.Contains(got, want) {
					t.Errorf("chunked %t, behind calls of %v: got %s; want %s", chunked, others, got, want)
				}
			})
		}
	}
}

func TestARequestPastTheLimitIsTooLargeHoweverItIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, chunked := range []bool{false, true} {
			for _, excess := range []int{1, 2, 1 << 20} {
				if got := <-shedding()(0, defaults.MaxRequestBytes+excess, chunked); !strings.Contains(got, "A2A_REQUEST_TOO_LARGE") {
					t.Errorf("chunked %t, %d bytes over: got %s", chunked, excess, got)
				}
			}
		}
	})
}

func TestRaisedLimitsAreReachedAndCrowdOutNobody(t *testing.T) {
	l := &load{byShare: map[string]int{}}
	fill := func(s share) (n int) {
		for l.take(s) == nil {
			n++
		}
		return n
	}
	raised, got := share{name: "raised", requests: 10_000}, []int(nil)
	got = append(got, fill(raised))
	for i := range 5 {
		got = append(got, fill(share{name: fmt.Sprint(i), requests: usualRequests}))
	}
	if want := "[10000 1006 1006 54 32 32]"; fmt.Sprint(got) != want {
		t.Errorf("the shares got %v; want %s", got, want)
	}
	for range raised.requests {
		l.give(raised)
	}
	if want := 2*1006 + 54 + 2*32; l.total != want {
		t.Errorf("%d requests are left; want %d", l.total, want)
	}
}
