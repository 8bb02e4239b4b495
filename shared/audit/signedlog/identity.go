package signedlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/port/store"
)

// An identity is what a sealer signs as. Its key is already in the store.
type identity struct {
	deployment string
	keyID      string
	keys       proof.Keys // that one key
}

// Init gives the deployment its ID, if it has none, and adds the signer's
// public key to those that [Reader.PublicKeys] returns. Sealing does the same
// when it must; Init makes the key available before the first event.
func (s *Sealer) Init(ctx context.Context) error {
	_, err := s.identify(ctx)
	return err
}

func (s *Sealer) identify(ctx context.Context) (*identity, error) {
	if known := s.identity.Load(); known != nil {
		return known, nil
	}
	key, err := s.signer.PublicKey(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the audit signing key: %w", err)
	}
	keyID, block, err := proof.EncodePublicKey(key)
	if err != nil {
		return nil, err
	}
	err = s.store.Do(ctx,
		&store.Put{Key: store.Key{Partition: keysPartition, Sort: keyID}, Value: block, If: store.IfAbsent},
		&store.Put{Key: deploymentKey, Value: []byte(audit.NewID(time.Now())), If: store.IfAbsent})
	if err != nil {
		return nil, fmt.Errorf("storing the audit public key: %w", err)
	}
	deployment, _, err := store.Read(ctx, s.store, deploymentKey)
	if err != nil {
		return nil, fmt.Errorf("reading the deployment's ID: %w", err)
	}
	id := &identity{deployment: string(deployment.Value), keyID: keyID, keys: proof.Keys{keyID: key}}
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
		signature, err := s.signer.Sign(ctx, round[0].SignedText())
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
