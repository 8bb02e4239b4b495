package embedded

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// keptToken returns the root operator's token from the data directory, first
// making one if there is none. Only the file's owner can read it.
func keptToken(dir string) (string, error) {
	path := filepath.Join(dir, "operator-token")
	kept, err := os.ReadFile(path)
	if token := strings.TrimSpace(string(kept)); err == nil && token != "" {
		return token, os.Chmod(path, 0o600) // a copy of the directory may have lost the mode
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	draft, err := os.CreateTemp(dir, ".token-*") // mode 0600
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	token := rand.Text()
	_, err = draft.WriteString(token + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	return token, os.Rename(draft.Name(), path)
}
