package keyring_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
)

// A deployment has a process that rotates, and a warm one that holds data from before.
type deployment struct {
	*testing.T
	store       *porttest.Spy
	start       func() *keyring.Keyring
	admin, warm *keyring.Keyring
	old         []byte
}

func onFakeClock(t *testing.T, test func(deployment)) {
	synctest.Test(t, func(t *testing.T) {
		d, k := deployment{T: t, store: &porttest.Spy{Store: porttest.Store(t)}}, porttest.Keys(t)
		d.start = func() *keyring.Keyring { return keyring.New(d.store, k) }
		d.admin, d.warm = d.start(), d.start()
		d.old = d.encrypt(d.warm)
		test(d)
	})
}

func (d deployment) ok(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d deployment) encrypt(r *keyring.Keyring) []byte {
	encrypted, err := r.Encrypt(d.Context(), "links", []byte("secret"))
	d.ok(err)
	return encrypted
}

func (d deployment) opens(r *keyring.Keyring, encrypted []byte) bool {
	plain, err := r.Decrypt(d.Context(), "links", encrypted)
	if !errors.Is(err, keyring.ErrNotAuthentic) {
		d.ok(err)
	}
	return string(plain) == "secret"
}

func (d deployment) rotate(how keyring.Rotation) {
	put, _, err := d.admin.Rotate(d.Context(), "links", how)
	d.ok(err)
	d.ok(d.store.Transact(d.Context(), put))
}

// want checks the key that a process encrypts under, and those that it accepts.
func (d deployment) want(r *keyring.Keyring, want string) {
	d.Helper()
	got := fmt.Sprint(d.encrypt(r)[0], " of")
	accepted, err := r.Accepted(d.Context(), "links")
	d.ok(err)
	for _, key := range accepted {
		got += fmt.Sprint(" ", key.ID)
	}
	if got != want {
		d.Errorf("the key is %s; want %s", got, want)
	}
}

func TestAWarmProcessTakesUpANewKeyWithOneRead(t *testing.T) {
	onFakeClock(t, func(d deployment) {
		d.rotate(keyring.Rotation{})
		d.store.Watch(nil)
		time.Sleep(defaults.KeyRefresh - time.Second)
		d.want(d.warm, "1 of 1")
		time.Sleep(time.Second)
		for range 100 {
			d.want(d.warm, "2 of 2 1")
		}
		if !d.opens(d.warm, d.old) || d.store.Trips() != 1 {
			d.Errorf("the old data does not open, or there were %d trips", d.store.Trips())
		}
	})
}

func TestAWarmProcessOpensWhatAQuickerOneEncrypted(t *testing.T) {
	onFakeClock(t, func(d deployment) {
		d.rotate(keyring.Rotation{})
		d.rotate(keyring.Rotation{})
		if fresh := d.encrypt(d.start()); fresh[0] != 3 || !d.opens(d.warm, fresh) {
			d.Errorf("data under key %d does not open", fresh[0])
		}
		d.want(d.warm, "3 of 3 2 1")
	})
}

func TestAKeyIsPublishedBeforeItStartsAndRetiresOthersAfterTheOverlap(t *testing.T) {
	onFakeClock(t, func(d deployment) {
		starts := time.Now().Add(time.Hour)
		d.rotate(keyring.Rotation{Starts: starts, Retires: starts.Add(time.Second)})
		time.Sleep(time.Hour - time.Second)
		d.want(d.warm, "1 of 2 1")
		status, err := d.admin.Status(d.Context(), "links")
		if err != nil || status.Current != 1 || status.Newest != 2 || !status.Starts.Equal(starts) || !d.opens(d.warm, d.old) {
			d.Errorf("before the start, Status = %+v, %v, or the old data is refused", status, err)
		}
		time.Sleep(time.Second)
		d.want(d.warm, "2 of 2 1")
		time.Sleep(time.Second)
		d.want(d.warm, "2 of 2")
		d.rotate(keyring.Rotation{})
		d.want(d.start(), "3 of 3 2")
		if d.opens(d.warm, d.old) || d.opens(d.start(), d.old) {
			d.Error("data under a retired key opens")
		}
	})
}

func TestAnUrgentRotationOvertakesOneThatWaits(t *testing.T) {
	onFakeClock(t, func(d deployment) {
		d.rotate(keyring.Rotation{Starts: time.Now().Add(time.Hour)})
		d.rotate(keyring.Rotation{Retires: time.Now()})
		d.want(d.start(), "3 of 3")
		time.Sleep(2 * time.Hour)
		d.want(d.warm, "3 of 3")
	})
}

func TestHashesUnderTheFirstKeyOutliveItsRetirement(t *testing.T) {
	onFakeClock(t, func(d deployment) {
		before, err := d.warm.First(d.Context(), "links")
		d.ok(err)
		d.rotate(keyring.Rotation{Retires: time.Now()})
		after, err := d.start().First(d.Context(), "links")
		if d.ok(err); !bytes.Equal(before.MAC("session"), after.MAC("session")) {
			d.Error("the hash changed")
		}
	})
}

func TestOfTwoRotationsAtOnceOneConflicts(t *testing.T) {
	onFakeClock(t, func(d deployment) {
		slow, _, err := d.warm.Rotate(d.Context(), "links", keyring.Rotation{})
		d.ok(err)
		d.rotate(keyring.Rotation{})
		if err := d.store.Transact(d.Context(), slow); !errors.Is(err, store.ErrConflict) {
			d.Errorf("the slower write: %v; want a conflict", err)
		}
		if put, _, err := d.admin.Rotate(d.Context(), "unused", keyring.Rotation{}); put != nil || err != nil {
			d.Errorf("Rotate of a purpose with no key = %v, %v", put, err)
		}
	})
}

func TestAListThatIsTooOldIsNotUsedWhenTheStoreIsDown(t *testing.T) {
	onFakeClock(t, func(d deployment) {
		time.Sleep(defaults.KeyRefresh)
		d.store.Watch(func(int) error { return errors.New("down") })
		if _, err := d.warm.Decrypt(d.Context(), "links", d.old); !errors.Is(err, keyring.ErrUnavailable) {
			d.Errorf("Decrypt: %v; want ErrUnavailable", err)
		}
		d.store.Watch(nil)
		d.want(d.warm, "1 of 1")
	})
}
