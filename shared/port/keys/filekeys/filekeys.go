// Package filekeys is the embedded back end of the keys port: both root keys
// in one PEM file that only its owner can read, and beside it a file for each
// signing key that a rotation has made.
package filekeys

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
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
	signer
	wrapping cipher.AEAD
}

// Open reads the key file at path, first creating it if there is none.
func Open(path string) (*Keys, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		wrapping := &pem.Block{Type: wrappingBlock, Bytes: newSecret()}
		if err := create(path, wrapping); err != nil {
			return nil, fmt.Errorf("creating the key file: %w", err)
		}
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	blocks := decode(data)
	k := &Keys{signer: newSigner(path, blocks)}
	if k.err != nil {
		return nil, k.err
	}
	block, err := aes.NewCipher(blocks[wrappingBlock])
	if err != nil {
		return nil, damaged(path, wrappingBlock)
	}
	k.wrapping, err = cipher.NewGCMWithRandomNonce(block)
	return k, err
}

func damaged(path, block string) error {
	return fmt.Errorf("key file %s: no valid %s block; restore it from a backup", path, block)
}

func newSecret() []byte {
	secret := make([]byte, keys.DataKeyBytes)
	rand.Read(secret)
	return secret
}

// create writes a new signing key and the other blocks. The file appears whole and
// durable or not at all, and never replaces one that another process has just made.
func create(path string, others ...*pem.Block) error {
	signing, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(signing)
	if err != nil {
		return err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: signingBlock, Bytes: der})
	for _, block := range others {
		text = append(text, pem.EncodeToMemory(block)...)
	}

	draft, err := os.CreateTemp(filepath.Dir(path), ".keys-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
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

func decode(data []byte) map[string][]byte {
	blocks := map[string][]byte{}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		blocks[block.Type] = block.Bytes
	}
	return blocks
}

// Generate implements [keys.Wrapper].
func (k *Keys) Generate(ctx context.Context, purpose string) ([]byte, error) {
	return k.Wrap(ctx, purpose, newSecret())
}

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
