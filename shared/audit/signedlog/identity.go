package signedlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/store"
)

// An identity is what a sealer signs as. Its key is already in the store.
type identity struct {
	deployment string
	keyID      string
	keys       proof.Keys // that one key
	signer     keys.Signer
	checked    time.Time // when the store last said that this key signs
}

// ErrForeignKey is the error for a signer whose key the deployment does not know.
// One checkpoint under it would keep every later export from verifying against
// the public keys that auditors hold.
var ErrForeignKey = errors.New("the signing key is not this deployment's")

// Init gives a new deployment its ID and the signer's public key. In any other
// it returns [ErrForeignKey] unless the key is among [Reader.PublicKeys].
// Sealing does the same when it must; Init does it before the first event.
func (s *Sealer) Init(ctx context.Context) error {
	_, err := s.identify(ctx)
	return err
}

// AddKey lets a signer sign for a deployment that began with another, and
// returns the ID of its key.
func AddKey(ctx context.Context, s store.Store, signer keys.Signer) (keyID string, err error) {
	if _, err := NewReader(s).PublicKeys(ctx); err != nil {
		return "", err
	}
	key, err := signer.PublicKey(ctx)
	if err != nil {
		return "", fmt.Errorf("reading the audit signing key: %w", err)
	}
	keyID, block, err := proof.EncodePublicKey(key)
	if err != nil {
		return "", err
	}
	return keyID, s.Do(ctx, putKey(keyID, block))
}

func putKey(keyID string, block []byte) *store.Put {
	return &store.Put{Key: store.Key{Partition: keysPartition, Sort: keyID}, Value: block, If: store.IfAbsent}
}

// checkKey returns [ErrForeignKey] if the deployment has keys and this is not one of them.
func (s *Sealer) checkKey(ctx context.Context, keyID string) (foreign error) {
	for known, err := range s.store.Query(ctx, store.Range{Partition: keysPartition}) {
		if err != nil {
			return fmt.Errorf("reading the audit public keys: %w", err)
		} else if known.Sort == keyID {
			return nil
		}
		foreign = fmt.Errorf("%w: it is %s, and the store has %s; to replace the key on purpose, run `hopgate audit add-key`",
			ErrForeignKey, keyID, known.Sort)
	}
	return foreign
}

func (s *Sealer) identify(ctx context.Context) (*identity, error) {
	known, now := s.identity.Load(), time.Now().Round(0) // by the wall clock, which runs on while a function is frozen
	if known != nil && now.Sub(known.checked).Abs() < defaults.SigningKeyRefresh {
		return known, nil
	}
	state, err := readSuccession(ctx, s.store)
	if err != nil {
		return nil, err
	}
	signer := state.signer(s.signer, now)
	if known != nil && known.signer.Name() == signer.Name() {
		renewed := *known
		renewed.checked = now
		s.identity.CompareAndSwap(known, &renewed)
		return &renewed, nil
	}
	key, err := signer.PublicKey(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the audit signing key: %w", err)
	}
	keyID, block, err := proof.EncodePublicKey(key)
	if err != nil {
		return nil, err
	}
	if err := s.checkKey(ctx, keyID); err != nil {
		return nil, err
	}
	err = s.store.Do(ctx, putKey(keyID, block), &store.Put{Key: deploymentKey, Value: []byte(audit.NewID(time.Now())), If: store.IfAbsent})
	if err != nil {
		return nil, fmt.Errorf("storing the audit public key: %w", err)
	}
	deployment, _, err := store.Read(ctx, s.store, deploymentKey)
	if err != nil {
		return nil, fmt.Errorf("reading the deployment's ID: %w", err)
	}
	id := &identity{deployment: string(deployment.Value), keyID: keyID, keys: proof.Keys{keyID: key}, signer: signer, checked: now}
	s.identity.Store(id)
	return id, nil
}

// sign completes a round of checkpoints. One bad signature would spoil every later
// export, so it checks its own, and starts again if the key has been rotated.
func (s *Sealer) sign(ctx context.Context, round []*proof.Checkpoint) error {
	var rejected error
	for range 2 {
		id, err := s.identify(ctx)
		if err != nil {
			return err
		}
		for _, c := range round {
			c.Deployment, c.KeyID = id.deployment, id.keyID
		}
		proof.JoinRound(round...)
		signature, err := id.signer.Sign(ctx, round[0].SignedText())
		if err != nil {
			return fmt.Errorf("signing checkpoints: %w", err)
		}
		signature, err = proof.LowS(signature)
		for _, c := range round {
			c.Signature = signature
		}
		if rejected = errors.Join(err, id.keys.Check(round[0])); rejected == nil {
			return nil
		}
		s.identity.Store(nil)
	}
	return fmt.Errorf("a new checkpoint does not verify: %w", rejected)
}
