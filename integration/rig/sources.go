//go:build aws && linux

package rig

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

// batchingWindow is shorter than the template's, which would only add waiting.
const batchingWindow = 500 * time.Millisecond

// A mapping feeds a table's stream to a function.
type mapping struct {
	EventSourceArn, FunctionName    string
	BatchSize, MaximumRetryAttempts int
	FilterCriteria                  struct{ Filters []struct{ Pattern string } }

	function *Function
	stream   *moto.Stream
	patterns []any
}

func (r *Rig) createMapping(ctx context.Context, p properties) (err error) {
	m := new(mapping)
	if err := p.into(m); err != nil {
		return err
	}
	for _, filter := range m.FilterCriteria.Filters {
		var pattern any
		if err := json.Unmarshal([]byte(filter.Pattern), &pattern); err != nil {
			return err
		}
		m.patterns = append(m.patterns, pattern)
	}
	f := r.functions[arn("lambda", "function:"+m.FunctionName)]
	for _, action := range []string{"DescribeStream", "GetShardIterator", "GetRecords"} {
		if !f.role.allows(access{Action: "dynamodb:" + action, Resource: m.EventSourceArn}) {
			return fmt.Errorf("the %s function's role does not allow %s", f.name, action)
		}
	}
	r.mapping, r.sources, m.function = m, append(r.sources, r.poll), f
	m.stream, err = r.Moto.Stream(ctx, m.EventSourceArn)
	return err
}

// StartSources has the stream and the schedule invoke their functions from now on.
func (r *Rig) StartSources() {
	for _, source := range r.sources {
		r.background.Go(func() { source(r.running) })
	}
}

// Pause holds back the stream and the schedules until resume is called.
func (r *Rig) Pause() (resume func()) {
	r.paused.Lock()
	return r.paused.Unlock
}

// trigger invokes a function for an event source.
func (r *Rig) trigger(f *Function, event []byte) error {
	r.paused.RLock()
	defer r.paused.RUnlock()
	_, err := f.Invoke(event)
	return err
}

func (r *Rig) poll(ctx context.Context) {
	for window := time.Tick(batchingWindow); ; {
		select {
		case <-ctx.Done():
			return
		case <-window:
		}
		if err := r.DeliverStream(ctx); err != nil && ctx.Err() == nil {
			r.violate("reading the stream: %w", err)
		}
	}
}

// DeliverStream waits for a batch of the table's stream, and hands it to its
// function. A test calls it in place of [Rig.StartSources].
func (r *Rig) DeliverStream(ctx context.Context) error {
	m := r.mapping
	records, err := m.stream.Next(ctx, m.BatchSize)
	if records = slices.DeleteFunc(records, m.filtersOut); len(records) > 0 {
		m.deliver(records)
	}
	return err
}

func (m *mapping) deliver(records []moto.Record) {
	event, err := json.Marshal(moto.Args{"Records": records})
	if half := len(records) / 2; len(event) > maxPayloadBytes && half > 0 {
		m.deliver(records[:half])
		m.deliver(records[half:])
		return
	}
	r := m.function.rig
	for range 1 + m.MaximumRetryAttempts {
		if err = r.trigger(m.function, event); err == nil {
			return
		}
	}
	r.violate("a batch became a dead letter: %w", err)
}

func (m *mapping) filtersOut(record moto.Record) bool {
	return len(m.patterns) > 0 && !slices.ContainsFunc(m.patterns, func(pattern any) bool { return matches(pattern, record) })
}

// matches knows the exact values and the prefixes of Lambda's event filters.
func matches(pattern, value any) bool {
	if choices, ok := pattern.([]any); ok {
		return slices.ContainsFunc(choices, func(choice any) bool {
			if rule, ok := choice.(map[string]any); ok {
				text, isText := value.(string)
				return isText && strings.HasPrefix(text, rule["prefix"].(string))
			}
			return choice == value
		})
	}
	object, _ := value.(map[string]any)
	for name, inner := range pattern.(map[string]any) {
		if !matches(inner, object[name]) {
			return false
		}
	}
	return true
}

// createSchedule runs a rule's targets at once, and then at its rate.
func (r *Rig) createSchedule(p properties) error {
	var rule struct{ Targets []struct{ Arn string } }
	var minutes time.Duration
	if _, err := fmt.Sscanf(p.text("ScheduleExpression"), "rate(%d minute", &minutes); err != nil {
		return fmt.Errorf("the rig knows only rates in minutes: %w", err)
	}
	err := p.into(&rule)
	for _, target := range rule.Targets {
		r.sources = append(r.sources, func(ctx context.Context) {
			for ticks := time.Tick(minutes * time.Minute); ctx.Err() == nil; {
				if !r.invokers[[2]string{"events.amazonaws.com", target.Arn}] {
					r.violate("the schedule may not invoke %s", target.Arn)
				} else if err := r.trigger(r.functions[target.Arn], []byte(ScheduledEvent)); err != nil {
					r.violate("a scheduled run failed: %w", err)
				}
				select {
				case <-ctx.Done():
				case <-ticks:
				}
			}
		})
	}
	return err
}

// ScheduledEvent is what a schedule sends.
const ScheduledEvent = `{"version":"0","detail-type":"Scheduled Event","source":"aws.events","detail":{}}`
