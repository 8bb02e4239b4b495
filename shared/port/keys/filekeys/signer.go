package filekeys

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hopgate/hopgate/shared/port/keys"
)

// A signer is the signing key of one file, or the reason why it has none.
type signer struct {
	dir, name string
	key       *ecdsa.PrivateKey
	err       error
}

// newSigner names a key by its file and its fingerprint, so that a key which is
// replaced by hand has a new name.
func newSigner(path string, blocks map[string][]byte) signer {
	key, err := x509.ParseECPrivateKey(blocks[signingBlock])
	if err != nil {
		return signer{err: damaged(path, signingBlock)}
	}
	public, err := key.PublicKey.Bytes()
	return signer{dir: filepath.Dir(path), name: fmt.Sprintf("%s#%.8x", filepath.Base(path), sha256.Sum256(public)), key: key, err: err}
}

// Sign implements [keys.Signer].
func (s signer) Sign(_ context.Context, message []byte) ([]byte, error) {
	if s.err != nil {
		return nil, s.err
	} else if err := keys.CheckSize(message); err != nil {
		return nil, err
	}
	digest := sha256.Sum256(message)
	return ecdsa.SignASN1(rand.Reader, s.key, digest[:])
}

// PublicKey implements [keys.Signer].
func (s signer) PublicKey(context.Context) (*ecdsa.PublicKey, error) {
	if s.err != nil {
		return nil, s.err
	}
	return &s.key.PublicKey, nil
}

// Name implements [keys.Signer].
func (s signer) Name() string { return s.name }

// NewSuccessor implements [keys.Signer]. The name is that of a new file beside this key's.
func (s signer) NewSuccessor(context.Context) (string, error) {
	name := "audit-key-" + rand.Text()[:12] + ".pem"
	return name, create(filepath.Join(s.dir, name))
}

// Successor implements [keys.Signer].
func (s signer) Successor(name string) keys.Signer {
	path := filepath.Join(s.dir, filepath.Base(name))
	data, err := os.ReadFile(path)
	if err != nil {
		return signer{name: name, err: fmt.Errorf("%w; restore that file from a backup", err)}
	}
	next := newSigner(path, decode(data))
	next.name = name
	return next
}
