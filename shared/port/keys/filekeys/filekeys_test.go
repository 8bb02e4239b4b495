package filekeys_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/keys/keystest"
)

func open(t *testing.T, path string) keys.Keys {
	t.Helper()
	k, err := filekeys.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func TestContract(t *testing.T) {
	keystest.Run(t, func(t *testing.T) keys.Keys { return open(t, filepath.Join(t.TempDir(), "keys.pem")) })
}

func TestTheFileIsPrivateAndKeepsItsKeys(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.pem")
	first, _ := open(t, path).PublicKey(t.Context())
	second, _ := open(t, path).PublicKey(t.Context())
	if !first.Equal(second) {
		t.Error("reopening made a new signing key")
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("Stat = %v, %v; want mode 0600", info, err)
	}
}

func TestADamagedFileIsNeverReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.pem")
	if err := os.WriteFile(path, []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := filekeys.Open(path); err == nil || !strings.Contains(err.Error(), "restore it") {
		t.Errorf("Open: %v; want advice to restore the file", err)
	}
	if data, _ := os.ReadFile(path); string(data) != "damaged" {
		t.Error("the file was overwritten")
	}
}
