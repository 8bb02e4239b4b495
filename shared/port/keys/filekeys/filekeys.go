// Package filekeys is the embedded back end of the keys port: both root keys
// in one PEM file that only its owner can read.
package filekeys

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hopgate/hopgate/shared/port/keys"
)

const (
	signingBlock  = "EC PRIVATE KEY"
	wrappingBlock = "HOPGATE WRAPPING KEY"
)

// Keys implements [keys.Keys].
type Keys struct {
	signing  *ecdsa.PrivateKey
	wrapping cipher.AEAD
}

// Open reads the key file at path, first creating it if there is none.
func Open(path string) (*Keys, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("creating the key file: %w", err)
		}
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	k, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("key file %s: %w; restore it from a backup", path, err)
	}
	return k, nil
}

// create makes the file appear whole and durable or not at all, and never
// replaces one that another process has just made.
func create(path string) error {
	signing, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(signing)
	if err != nil {
		return err
	}
	wrapping := make([]byte, 32)
	rand.Read(wrapping)

	draft, err := os.CreateTemp(filepath.Dir(path), ".keys-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	err = errors.Join(
		pem.Encode(draft, &pem.Block{Type: signingBlock, Bytes: der}),
		pem.Encode(draft, &pem.Block{Type: wrappingBlock, Bytes: wrapping}),
		draft.Sync(),
		draft.Close(),
	)
	if err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := vfs.Default.OpenDir(filepath.Dir(path)) // unlike os.Open's, its Sync does not fail on Windows
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func parse(data []byte) (*Keys, error) {
	blocks := map[string][]byte{}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		blocks[block.Type] = block.Bytes
	}
	signing, err := x509.ParseECPrivateKey(blocks[signingBlock])
	if err != nil {
		return nil, fmt.Errorf("no valid %s block", signingBlock)
	}
	block, err := aes.NewCipher(blocks[wrappingBlock])
	if err != nil {
		return nil, fmt.Errorf("no valid %s block", wrappingBlock)
	}
	wrapping, err := cipher.NewGCMWithRandomNonce(block)
	return &Keys{signing: signing, wrapping: wrapping}, err
}

// Sign implements [keys.Signer].
func (k *Keys) Sign(_ context.Context, message []byte) ([]byte, error) {
	if err := keys.CheckSize(message); err != nil {
		return nil, err
	}
	digest := sha256.Sum256(message)
	return ecdsa.SignASN1(rand.Reader, k.signing, digest[:])
}

// PublicKey implements [keys.Signer].
func (k *Keys) PublicKey(context.Context) (*ecdsa.PublicKey, error) { return &k.signing.PublicKey, nil }

// Wrap implements [keys.Wrapper].
func (k *Keys) Wrap(_ context.Context, purpose string, key []byte) ([]byte, error) {
	if err := keys.CheckSize(key); err != nil {
		return nil, err
	}
	return k.wrapping.Seal(nil, nil, key, []byte(purpose)), nil
}

// Unwrap implements [keys.Wrapper].
func (k *Keys) Unwrap(_ context.Context, purpose string, wrapped []byte) ([]byte, error) {
	key, err := k.wrapping.Open(nil, nil, wrapped, []byte(purpose))
	if err != nil {
		return nil, keys.ErrUnwrap
	}
	return key, nil
}
