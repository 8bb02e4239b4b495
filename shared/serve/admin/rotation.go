package admin

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/rotation"
)

// The operations on the deployment's own keys, which serve every workspace.
var (
	ShowRotation = define("GET", "/rotation", auditors, (*Service).showRotation,
		"Show which of the deployment's keys are in use")
	RotateDataKeys = define("POST", "/rotation/data-keys", admins, (*Service).rotateDataKeys,
		"Give purposes a new data key each, all or none")
	RotateAuditKey = define("POST", "/rotation/audit-key", admins, (*Service).rotateAuditKey,
		"Ask the sealer for a new key to sign checkpoints with")
)

// DataKeys is the status of one purpose's keys.
type DataKeys struct {
	Purpose  keyring.Purpose `json:"purpose"`
	Protects string          `json:"protects"`
	keyring.Status
}

// RotationStatus is the status of all the keys that can be rotated.
type RotationStatus struct {
	DataKeys []DataKeys          `json:"data-keys"` // of the purposes that are in use
	AuditKey signedlog.KeyStatus `json:"audit-key"`
}

func (s *Service) showRotation(ctx context.Context, _ Operator, _ struct{}) (status RotationStatus, err error) {
	if status.DataKeys, err = s.dataKeys(ctx, rotation.Purposes); err == nil {
		status.AuditKey, err = s.chains.KeyStatus(ctx)
	}
	return status, err
}

func (s *Service) dataKeys(ctx context.Context, purposes []rotation.Purpose) (all []DataKeys, err error) {
	for _, p := range purposes {
		status, err := s.pipeline.Keyring.Status(ctx, p.Name)
		if err != nil {
			return nil, err
		} else if status.Newest > 0 {
			all = append(all, DataKeys{p.Name, p.Protects, status})
		}
	}
	return all, nil
}

// A Notice says how long a new key waits before it is used. The default is ten
// minutes for a key that others verify, and otherwise no time.
type Notice struct {
	AfterSeconds *int `json:"after-seconds,omitzero"`
}

func (n Notice) duration(fallback time.Duration) (time.Duration, error) {
	return rotationTime("after-seconds", field.Or(n.AfterSeconds, int(fallback/time.Second)))
}

func rotationTime(name string, seconds int) (time.Duration, error) {
	if err := field.Between(name, seconds, 0, int(defaults.MaxKeyNotice/time.Second)); err != nil {
		return 0, invalid(err)
	}
	return time.Duration(seconds) * time.Second, nil
}

// A DataKeyRotation says which data keys to replace, and how.
type DataKeyRotation struct {
	Purposes []keyring.Purpose `json:"purposes,omitzero"` // the default is all that nobody outside the gateway depends on
	Notice

	// OverlapSeconds is how long earlier keys are accepted once the new one has
	// started. The default is for ever.
	OverlapSeconds *int `json:"overlap-seconds,omitzero"`
}

// RotatedDataKeys lists the purposes that got a new key. One that has never been used has none to replace.
type RotatedDataKeys struct {
	Rotated []DataKeys `json:"rotated"`
}

func (in DataKeyRotation) schedule(p rotation.Purpose, now time.Time) (how keyring.Rotation, err error) {
	notice, err := in.duration(p.Notice())
	if notice > 0 {
		how.Starts = now.Add(notice)
	}
	if in.OverlapSeconds == nil || err != nil {
		return how, err
	}
	overlap, err := rotationTime("overlap-seconds", *in.OverlapSeconds)
	how.Retires = now.Add(notice + overlap)
	return how, err
}

func (s *Service) rotateDataKeys(ctx context.Context, by Operator, in DataKeyRotation) (out RotatedDataKeys, err error) {
	purposes, err := rotation.Choose(in.Purposes, in.OverlapSeconds != nil)
	if err != nil {
		return out, refusal.InvalidParams.New("%v", err)
	}
	var rotated []rotation.Purpose
	err = store.RetryConflicts(ctx, func() error {
		var (
			puts   []*store.Put
			events []audit.Event
		)
		rotated = nil
		for _, p := range purposes {
			put, event, err := s.nextDataKey(ctx, by, p, in)
			if err != nil {
				return err
			} else if put != nil {
				puts, events, rotated = append(puts, put), append(events, event), append(rotated, p)
			}
		}
		if len(puts) == 0 {
			return nil
		}
		return s.pipeline.Store.Transact(ctx, slices.Concat(puts, []*store.Put{audit.Record(events...)})...)
	})
	if err == nil {
		out.Rotated, err = s.dataKeys(ctx, rotated) // which also has this process use them from now on
	}
	return out, err
}

// nextDataKey returns the write that adds a purpose's key, which is nil if it is not in use.
func (s *Service) nextDataKey(ctx context.Context, by Operator, p rotation.Purpose, in DataKeyRotation) (*store.Put, audit.Event, error) {
	event := by.Event(audit.DataKeyRotated, audit.Deployment)
	how, err := in.schedule(p, event.Time.UTC())
	if err != nil {
		return nil, event, err
	}
	if p.Shared && in.OverlapSeconds == nil {
		status, err := s.pipeline.Keyring.Status(ctx, p.Name)
		if err != nil {
			return nil, event, err
		} else if status.Newest+1-status.Oldest >= defaults.MaxPublishedKeys {
			return nil, event, refusal.InvalidParams.New("%s has %d keys that are not retired, which is the most; give an overlap",
				p.Name, defaults.MaxPublishedKeys)
		}
	}
	put, id, err := s.pipeline.Keyring.Rotate(ctx, p.Name, how)
	event.Rotation = audit.Rotation{
		KeyPurpose: string(p.Name), NewKey: strconv.FormatUint(id, 10),
		KeyStarts: cmp.Or(how.Starts, event.Time.UTC()), OverlapEnds: how.Retires,
	}
	return put, event, err
}

func (s *Service) rotateAuditKey(ctx context.Context, by Operator, in Notice) (status signedlog.KeyStatus, err error) {
	notice, err := in.duration(defaults.KeyNotice)
	if err != nil {
		return status, err
	}
	requested := audit.Record(by.Event(audit.AuditKeyRequested, audit.Deployment))
	if err := s.pipeline.Store.Transact(ctx, signedlog.RequestKey(by.Name, notice), requested); err != nil {
		return status, err
	}
	if s.WakeSealer != nil {
		s.WakeSealer(ctx)
	}
	return s.chains.KeyStatus(ctx)
}
