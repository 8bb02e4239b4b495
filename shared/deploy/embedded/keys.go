package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/rotation"
)

const keyFile = "keys.pem"

// openKeys will not make new keys for an old store, which they could not read.
func openKeys(dir string) (*filekeys.Keys, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, keyFile)
	_, noKeys := os.Stat(path)
	if _, noStore := os.Stat(filepath.Join(dir, "store")); noKeys != nil && noStore == nil {
		return nil, fmt.Errorf("%s has a store but no %s; restore that file, or use a new data directory", dir, keyFile)
	}
	return filekeys.Open(path)
}

// checkKeys refuses a key file that is not the store's, before it signs or wraps anything.
func (g *Gateway) checkKeys(ctx context.Context, dir string) error {
	err := checkWrapping(ctx, g.gateway.Pipeline.Keyring)
	if err == nil {
		err = g.sealer.Init(ctx)
	}
	if errors.Is(err, keys.ErrUnwrap) || errors.Is(err, signedlog.ErrForeignKey) {
		return fmt.Errorf("%s belongs to another deployment; restore this one's, or use a new data directory (%w)",
			filepath.Join(dir, keyFile), err)
	}
	return err
}

// checkWrapping fails if the store has data keys and the root key opens none of them.
func checkWrapping(ctx context.Context, ring *keyring.Keyring) (failure error) {
	for _, purpose := range append(rotation.Names(), rotation.Fixed...) {
		status, err := ring.Status(ctx, purpose)
		if err == nil {
			_, err = ring.Key(ctx, purpose, status.Current)
		}
		if err == nil {
			return nil
		} else if !errors.Is(err, keyring.ErrNotAuthentic) { // which means that there is no such key yet
			failure = err
		}
	}
	return failure
}

// rotateAuditKey leaves what it cannot finish to upkeep, and its operator's leaving does not cut it short.
func (g *Gateway) rotateAuditKey(ctx context.Context) {
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	if err := g.sealer.RotateKey(ctx); err != nil {
		slog.ErrorContext(ctx, "the audit key was not rotated", "error", err)
	}
}
