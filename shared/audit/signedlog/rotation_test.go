package signedlog_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/audit/signedlog/logtest"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/porttest"
)

// A vault counts the keys that it makes, and can refuse as KMS does.
type vault struct {
	keys.Signer
	made     atomic.Int64
	forbids  bool      // making keys
	disabled bool      // its own key
	usable   time.Time // when successors are
}

func (v *vault) Sign(ctx context.Context, message []byte) ([]byte, error) {
	if v.disabled {
		return nil, errInjected
	}
	return v.Signer.Sign(ctx, message)
}

func (v *vault) NewSuccessor(ctx context.Context) (string, error) {
	if v.forbids {
		return "", errInjected
	}
	v.made.Add(1)
	return v.Signer.NewSuccessor(ctx)
}

func (v *vault) Successor(name string) keys.Signer {
	return &vault{Signer: v.Signer.Successor(name), disabled: time.Now().Before(v.usable)}
}

// withVault starts with one batch sealed, on a fake clock.
func withVault(t *testing.T, test func(*rig, *vault)) {
	logtest.Warm(t)
	synctest.Test(t, func(t *testing.T) {
		v := &vault{Signer: porttest.Keys(t)}
		r := rigOn(t, porttest.Store(t), v)
		r.signs()
		test(r, v)
	})
}

// signs seals a batch, and returns the ID of the key that signed it.
func (r *rig) signs() string {
	r.Helper()
	r.seal(r.record(acme, 1))
	return r.latest().KeyID
}

// rotate has another sealer than the rig's go on with a rotation.
func (r *rig) rotate() (signedlog.KeyStatus, error) {
	failure := newSealer(r.store, r.signer, signedlog.Hooks{}).RotateKey(r.Context())
	status, err := r.reader.KeyStatus(r.Context())
	r.ok(err)
	return status, failure
}

func TestANewKeyIsPublishedFirstAndThenEverySealerUsesIt(t *testing.T) {
	withVault(t, func(r *rig, _ *vault) {
		old := r.latest().KeyID
		r.put(signedlog.RequestKey("ops", defaults.KeyNotice))
		status, err := r.rotate()
		r.ok(err)
		time.Sleep(defaults.KeyNotice - time.Second)
		if status.Pending || len(logtest.Keys(r, r.store)) != 2 || r.signs() != old {
			r.Fatalf("the status is %+v; want a key that is published and does not sign yet", status)
		}
		time.Sleep(defaults.SigningKeyRefresh)
		if got := r.signs(); got != status.Made[0].ID {
			r.Errorf("the key %s signs; want %+v", got, status.Made)
		}
		r.ok(r.sealer.Sweep(r.Context()))
		r.checkSettled()
		if e := logtest.Events(r, r.store, audit.Deployment); len(e) != 1 ||
			e[0].Type != audit.AuditKeyRotated || e[0].Operator != "ops" || e[0].NewKey != status.Made[0].ID {
			r.Errorf("the events are %+v", e)
		}
	})
}

func TestTheOldKeySignsUntilTheNewOneWorks(t *testing.T) {
	withVault(t, func(r *rig, v *vault) {
		old := r.latest().KeyID
		v.usable = time.Now().Add(5 * time.Minute)
		r.put(signedlog.RequestKey("ops", 0))
		for range 5 {
			if status, err := r.rotate(); err != nil || !status.Pending || r.signs() != old {
				r.Fatalf("while the key cannot be used, the status is %+v, %v", status, err)
			}
			time.Sleep(time.Minute)
		}
		if status, err := r.rotate(); err != nil || status.Pending || r.signs() == old || v.made.Load() != 1 {
			r.Errorf("the status is %+v, %v, after %d keys were made", status, err, v.made.Load())
		}
	})
}

func TestARotationThatFailsEndsAndCanBeAskedForAgain(t *testing.T) {
	withVault(t, func(r *rig, v *vault) {
		old := r.latest().KeyID
		failed := func(status signedlog.KeyStatus, err error) {
			r.Helper()
			if !errors.Is(err, errInjected) || status.Pending || status.Problem == "" || len(status.Made) > 0 || r.signs() != old {
				r.Fatalf("the status is %+v, %v; want a failure that leaves the old key", status, err)
			}
		}
		v.forbids = true
		r.put(signedlog.RequestKey("ops", 0))
		failed(r.rotate())

		v.forbids, v.usable = false, time.Now().Add(time.Hour)
		r.put(signedlog.RequestKey("ops", 0))
		_, err := r.rotate()
		r.ok(err)
		time.Sleep(10 * time.Minute)
		failed(r.rotate())

		v.usable, v.disabled = time.Time{}, true // and the old key is lost meanwhile
		r.put(signedlog.RequestKey("ops", 0))
		status, err := r.rotate()
		if time.Sleep(defaults.SigningKeyRefresh); err != nil || status.Problem != "" || r.signs() == old {
			r.Errorf("the status is %+v, %v", status, err)
		}
		r.checkChain(acme)
	})
}

func TestRivalSealersAnswerARequestWithOneKey(t *testing.T) {
	for seed := range uint64(12) {
		withVault(t, func(r *rig, v *vault) {
			var mu sync.Mutex
			random := rand.New(rand.NewPCG(seed, 2))
			faulty := faultyStore{r.store, func(string, string) fate {
				mu.Lock()
				defer mu.Unlock()
				if seed == 0 || random.IntN(3) > 0 {
					return succeeds
				}
				return isLost + fate(random.IntN(3))
			}}
			r.put(signedlog.RequestKey("ops", 0))
			for range 8 {
				var rivals sync.WaitGroup
				for range 4 {
					rivals.Go(func() { _ = newSealer(faulty, v, signedlog.Hooks{}).RotateKey(r.Context()) })
				}
				rivals.Wait()
				time.Sleep(4 * time.Minute)
			}
			status, err := r.rotate()
			r.ok(errors.Join(err, r.sealer.Sweep(r.Context())))
			events := logtest.Events(r, r.store, audit.Deployment)
			if len(status.Made) != 1 || len(events) != 1 || r.signs() != status.Made[0].ID || seed == 0 && v.made.Load() != 1 {
				r.Errorf("seed %d: %d keys were made, with %d events, and the status is %+v", seed, v.made.Load(), len(events), status)
			}
		})
	}
}

func TestAKeyThatTheDeployerConfiguresTakesOverFromRotatedOnes(t *testing.T) {
	withVault(t, func(r *rig, _ *vault) {
		r.put(signedlog.RequestKey("ops", 0))
		_, err := r.rotate()
		r.ok(err)
		own := porttest.Keys(r)
		id, err := signedlog.AddKey(r.Context(), r.store, own)
		r.ok(err)
		if r.sealer = newSealer(r.store, own, signedlog.Hooks{}); r.signs() != id {
			r.Errorf("the key %s signs; want %s", r.latest().KeyID, id)
		}
		r.checkChain(acme)
	})
}
