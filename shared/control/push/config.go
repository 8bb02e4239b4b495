package push

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A config is a caller's push configuration. It is stored encrypted, under its
// callback's ID. Once the peer is known to have it, it is also enrolled: listed
// in its task's roster.
type config struct {
	Callback  string      `json:"callback"`
	Workspace string      `json:"workspace"`
	Agent     string      `json:"agent"`
	Caller    string      `json:"caller"`
	Hop       audit.Hop   `json:"hop"`
	Origin    task.Origin `json:"origin,omitzero"`
	Version   a2a.Version `json:"version"` // the caller's
	Target    target      `json:"target"`
	ID        string      `json:"id,omitzero"`   // empty until the caller or the peer has named it
	Task      string      `json:"task,omitzero"` // the peer's; empty until it is known
	Alias     string      `json:"alias,omitzero"`
	Enrolled  bool        `json:"enrolled,omitzero"`

	item store.Item // as it was read
}

func configKey(callback string) store.Key { return ConfigSpace.Key(callback, "") }

// endKey marks an ended callback. It stands apart from the configuration, so
// that a slow hop's write cannot bring one back.
func endKey(callback string) store.Key { return ConfigSpace.Key(callback, "ended") }

func rosterOf(workspace, agent, task string) string { return "task#" + hash(workspace, agent, task) }

// shownTask is the task's ID as the caller knows it.
func (c *config) shownTask() string { return cmp.Or(c.Alias, c.Task) }

func (c *config) roster() string { return rosterOf(c.Workspace, c.Agent, c.shownTask()) }

// queue is shared by a caller's configurations for one task and URL, so order
// holds across a replacement, and one failing webhook delays no other.
func (c *config) queue() string { return hash(c.roster(), c.Caller, c.Target.URL) }

// slot is shared by a configuration and those that replace it by ID.
func (c *config) slot() string { return hash(c.Caller, cmp.Or(c.ID, c.Callback)) }

func (c *config) show(v a2a.Version) rawjson.Value { return c.Target.writeFor(v, c.ID, c.shownTask()) }

// save returns the write that keeps a configuration.
func (s *Service) save(ctx context.Context, c *config) (*store.Put, error) {
	plain, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	encrypted, err := s.Depot.Keyring.Encrypt(ctx, ConfigPurpose, plain, c.Callback)
	lifetime := defaults.PushUnconfirmed
	if c.Enrolled {
		lifetime = defaults.TaskOwnership
	}
	return &store.Put{Key: configKey(c.Callback), Value: encrypted, Expires: time.Now().Add(lifetime)}, err
}

// enrol returns the writes that keep a configuration and list it under its task.
func (s *Service) enrol(ctx context.Context, c *config) (saved, listed *store.Put, err error) {
	c.Enrolled = true
	if saved, err = s.save(ctx, c); err != nil {
		return nil, nil, err
	}
	return saved, &store.Put{Key: ConfigSpace.Key(c.roster(), c.Callback), Expires: saved.Expires}, nil
}

// end returns the writes that end the configurations' callbacks.
func end(configs ...*config) (ops []store.Op) {
	for _, c := range configs {
		ops = append(ops,
			&store.Put{Key: endKey(c.Callback), Expires: time.Now().Add(defaults.TaskOwnership + 24*time.Hour)},
			&store.Delete{Key: configKey(c.Callback)},
			&store.Delete{Key: ConfigSpace.Key(c.roster(), c.Callback)})
	}
	return ops
}

// load returns those of the callbacks' configurations that have not ended.
func (s *Service) load(ctx context.Context, callbacks ...string) (configs []*config, err error) {
	callbacks = slices.Compact(slices.Sorted(slices.Values(callbacks)))
	var gets []store.Op
	for _, callback := range callbacks {
		gets = append(gets, &store.Get{Key: configKey(callback)}, &store.Get{Key: endKey(callback)})
	}
	if len(gets) == 0 {
		return nil, nil
	}
	if err := s.Store.Do(ctx, gets...); err != nil {
		return nil, err
	}
	for i, callback := range callbacks {
		saved, ended := gets[2*i].(*store.Get), gets[2*i+1].(*store.Get)
		if !saved.Found || ended.Found {
			continue
		}
		plain, err := s.Depot.Keyring.Decrypt(ctx, ConfigPurpose, saved.Item.Value, callback)
		if err != nil {
			return nil, err
		}
		c := &config{item: saved.Item}
		if err := json.Unmarshal(plain, c); err != nil {
			return nil, err
		}
		configs = append(configs, c)
	}
	return configs, nil
}

// loadRoster returns a task's configurations, whoever's they are.
func (s *Service) loadRoster(ctx context.Context, roster string) ([]*config, error) {
	var callbacks []string
	for item, err := range s.Store.Query(ctx, store.Range{Partition: ConfigSpace.Partition(roster)}) {
		if err != nil {
			return nil, err
		}
		callbacks = append(callbacks, item.Sort)
	}
	configs, err := s.load(ctx, callbacks...)
	return slices.DeleteFunc(configs, func(c *config) bool { return c.roster() != roster }), err
}
