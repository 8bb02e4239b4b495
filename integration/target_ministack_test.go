package integration

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// miniStack is the deployment that `make ministack` left running, at HOPGATE_URL.
type miniStack struct {
	running
	endpoint string

	mu     sync.Mutex
	logs   strings.Builder
	newest map[string]int64 // the time of the last line read, by log group
	err    error            // the first failure to read the logs
}

func findMiniStack() (*miniStack, error) {
	endpoint, _, ok := strings.Cut(running{}.URL(), "/_aws/execute-api/")
	if !ok {
		return nil, errors.New("run `make ministack`, and then the exports that it prints")
	}
	var found struct {
		LogGroups []struct{ LogGroupName string }
	}
	m := &miniStack{endpoint: endpoint, newest: map[string]int64{}}
	if err := m.callLogs("DescribeLogGroups", map[string]any{}, &found); err != nil {
		return nil, err
	}
	for _, group := range found.LogGroups {
		m.newest[group.LogGroupName] = 0
	}
	if len(m.newest) == 0 {
		return nil, errors.New("MiniStack has no log groups, so no case could find a secret in the logs")
	}
	return m, nil
}

// Logs returns what the functions have logged. A line may appear more than once.
func (m *miniStack) Logs() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	for group := range m.newest {
		m.err = cmp.Or(m.err, m.readOn(group))
	}
	return m.logs.String()
}

func (m *miniStack) readOn(group string) error {
	const (
		pageSize  = 10_000
		overlapMS = 1000 // MiniStack dates a line before it stores it
	)
	for from := m.newest[group] - overlapMS; ; from = m.newest[group] {
		var page struct {
			Events []struct {
				Timestamp int64
				Message   string
			}
		}
		if err := m.callLogs("FilterLogEvents",
			map[string]any{"logGroupName": group, "startTime": max(from, 0), "limit": pageSize}, &page); err != nil {
			return err
		}
		for _, event := range page.Events {
			m.logs.WriteString(event.Message + "\n")
			m.newest[group] = event.Timestamp
		}
		if len(page.Events) < pageSize {
			return nil
		}
	}
}

// callLogs calls CloudWatch Logs. MiniStack asks for no signature.
func (m *miniStack) callLogs(operation string, args map[string]any, result any) error {
	body, err := json.Marshal(args)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodPost, m.endpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("X-Amz-Target", "Logs_20140328."+operation)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", operation, response.Status)
	}
	return json.UnmarshalRead(response.Body, result, json.MatchCaseInsensitiveNames(true))
}

// Close leaves the deployment running, and fails if a case was given only part of the logs.
func (m *miniStack) Close() error { return m.err }
