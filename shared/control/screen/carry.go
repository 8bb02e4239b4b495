package screen

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A carry is what one stream of a task leaves for the next: its open texts, by name.
type carry map[string]body

// GetCarry returns the read that [Screen.Resume] needs to have been done.
func GetCarry(scope Scope, taskID string) *store.Get {
	return &store.Get{Key: carryKey(scope, taskID)}
}

// carryKey hashes the task's ID, which the peer chose.
func carryKey(scope Scope, taskID string) store.Key {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", scope.Agent, scope.Caller, taskID))
	return CarrySpace.Key(fmt.Sprintf("%s#%x", scope.Workspace, digest[:16]), "")
}

// Resume starts screening a resubscription, as the continuation of the caller's
// last stream of that task. It fails with refusal.PIIEnforcementFailed if the
// carry cannot be read and the rules withhold anything.
func (s *Screen) Resume(ctx context.Context, rules *Rules, scope Scope, stored *store.Get) (*Stream, error) {
	st := s.Stream(ctx, rules, scope)
	if st.carried = stored.Found; !stored.Found {
		return st, nil
	}
	var texts carry
	plain, err := s.keys.Decrypt(ctx, CarryPurpose, stored.Item.Value, stored.Partition)
	if err == nil {
		err = json.Unmarshal(plain, &texts)
	}
	if st.failed = err != nil; st.failed && rules.withholds {
		return nil, refusal.PIIEnforcementFailed.New("the end of the task's last stream could not be read").Because(err)
	}
	for name, text := range texts {
		st.texts.put(name, openText{body: text})
	}
	return st, nil
}

// saveCarry returns the operations that bring the stored carry up to date.
func (st *Stream) saveCarry() []store.Op {
	if st.origin.taskID.IsZero() {
		return nil
	}
	key := carryKey(st.scope, st.origin.taskID.Text())
	if st.final || len(st.texts.byName) == 0 {
		if st.carried && len(st.held) == 0 {
			return []store.Op{&store.Delete{Key: key}}
		}
		return nil
	}
	plain, err := json.Marshal(st.carry())
	if err == nil {
		plain, err = st.keys.Encrypt(st.ctx, CarryPurpose, plain, key.Partition)
	}
	if err != nil {
		st.failed = true
		return nil
	}
	return []store.Op{&store.Put{Key: key, Value: plain, Expires: time.Now().Add(defaults.ResumeCarryFor)}}
}

// carry returns as many open texts as fit in one item.
func (st *Stream) carry() carry {
	const overhead, growth = 64, 2 // of a text, once it is JSON
	texts, room := carry{}, store.MaxValueBytes/growth-overhead
	for _, name := range st.texts.names() {
		text := st.texts.get(name)
		need := overhead + len(name) + text.size()
		if need > room {
			st.incomplete = true
			continue
		}
		room -= need
		if st.rules.OnlyCounts() {
			text.Sent = len(text.Tail)
		}
		texts[name] = text.body
	}
	return texts
}
