package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A trial is one kind of request to one place.
type trial struct {
	name     string
	url, key string
	user     string             // the token of the person whom the work is for
	body     func(n int) string // of a connection's nth request; nil for a GET
	want     string             // in every answer, so that a refusal is never timed as a hop
	lone     bool               // each request is in a new session
	serial   bool               // it is ordered, so more connections would only queue
}

// A result is one measurement.
type result struct {
	perSecond float64
	p50       time.Duration
}

// compare measures the trials in turn, round after round, so that a change in
// the machine's mood falls on all of them.
func compare(connections int, trials ...trial) ([]result, error) {
	taken := make([][]result, len(trials))
	for round := range *rounds + 1 {
		for i, t := range trials {
			length := *window
			if round == 0 { // a warm-up
				length /= 4
			}
			r, err := t.measure(connections, length)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.name, err)
			}
			taken[i] = append(taken[i], r)
			time.Sleep(settle)
		}
	}
	medians := make([]result, len(trials))
	for i, results := range taken {
		medians[i] = result{
			median(results[1:], func(r result) float64 { return r.perSecond }),
			median(results[1:], func(r result) time.Duration { return r.p50 }),
		}
	}
	return medians, nil
}

// settle lets a gateway finish sealing, which would otherwise slow the next trial.
const settle = 300 * time.Millisecond

func median[T any, N cmp.Ordered](list []T, of func(T) N) N {
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(of(a), of(b)) })
	return of(list[len(list)/2])
}

var (
	client   = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}, Timeout: time.Minute}
	sessions atomic.Int64
)

// hopsPerSession keeps each session under the default rate limit.
const hopsPerSession = 50

func (t trial) measure(connections int, length time.Duration) (result, error) {
	if t.serial {
		connections = 1
	}
	latencies := make([][]time.Duration, connections)
	group, failed := errgroup.WithContext(context.Background())
	start := time.Now()
	for c := range connections {
		group.Go(func() error {
			var session string
			var answer bytes.Buffer
			for n := 0; n == 0 || time.Since(start) < length && failed.Err() == nil; n++ {
				if t.lone || n%hopsPerSession == 0 {
					session = "session-" + strconv.FormatInt(sessions.Add(1), 36)
				}
				began := time.Now()
				if err := t.call(n, session, &answer); err != nil {
					return err
				}
				latencies[c] = append(latencies[c], time.Since(began))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return result{}, err
	}
	all := slices.Concat(latencies...)
	return result{float64(len(all)) / time.Since(start).Seconds(), median(all, func(d time.Duration) time.Duration { return d })}, nil
}

func (t trial) call(n int, session string, answer *bytes.Buffer) error {
	method, body := http.MethodGet, ""
	if t.body != nil {
		method, body = http.MethodPost, t.body(n)
	}
	request, err := http.NewRequest(method, t.url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + t.key}, "X-Session-Id": {session}}
	if t.user != "" {
		request.Header.Set("X-Hopgate-User", "Bearer "+t.user)
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer.Reset()
	if _, err := answer.ReadFrom(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || !bytes.Contains(answer.Bytes(), []byte(cmp.Or(t.want, "completed"))) {
		return fmt.Errorf("got %s %.400s", response.Status, answer)
	}
	return nil
}

// once makes one request and returns its answer.
func (t trial) once() (string, error) {
	var answer bytes.Buffer
	err := t.call(0, "", &answer)
	return answer.String(), err
}
