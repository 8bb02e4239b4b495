package infra

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/serve/api"
)

// writeZips packs each built function into dir, and returns the files' names.
// A name holds its content's hash, so CloudFormation updates only the functions
// that changed, and a rollback finds the earlier code still in the bucket.
func writeZips(code, dir string) (map[api.Function]string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	names := map[api.Function]string{}
	for _, f := range functions.All {
		packed, err := pack(filepath.Join(code, string(f.Name), "bootstrap"))
		if err != nil {
			return nil, err
		}
		names[f.Name] = fmt.Sprintf("%s-%.8x.zip", f.Name, sha256.Sum256(packed))
		if err := os.WriteFile(filepath.Join(dir, names[f.Name]), packed, 0o644); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// pack gives the same zip for the same bytes, whatever the file's time and mode.
func pack(bootstrap string) ([]byte, error) {
	binary, err := os.ReadFile(bootstrap)
	if err != nil {
		return nil, err
	}
	header := &zip.FileHeader{Name: filepath.Base(bootstrap), Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(executable)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	file, err := archive.CreateHeader(header)
	if err == nil {
		_, err = file.Write(binary)
	}
	err = errors.Join(err, archive.Close())
	return packed.Bytes(), err
}
