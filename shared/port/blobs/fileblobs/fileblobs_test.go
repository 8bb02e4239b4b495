package fileblobs_test

import (
	"os"
	"testing"

	"github.com/hopgate/hopgate/shared/port/blobs/blobstest"
	"github.com/hopgate/hopgate/shared/port/blobs/fileblobs"
)

func TestContractAndExpiry(t *testing.T) {
	dir := t.TempDir()
	b, err := fileblobs.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	blobstest.Run(t, b)
	err = b.Expire(t.Context())
	if left, _ := os.ReadDir(dir); err != nil || len(left) != 1 || left[0].Name() != "folder%2Flive" {
		t.Errorf("Expire left %v, %v; want only the live blob", left, err)
	}
}

func TestArchiveContract(t *testing.T) {
	a, err := fileblobs.OpenArchive(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	blobstest.RunArchive(t, a)
	if err := a.Put(t.Context(), "../outside", nil); err == nil {
		t.Error("a file was put outside the archive")
	}
}
