// Package blobstest is the contract of the blobs port, as a test.
package blobstest

import (
	"bytes"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/port/blobs"
)

// Run tests an empty back end. It leaves one live blob and one expired.
func Run(t *testing.T, b blobs.Blobs) {
	data := bytes.Repeat([]byte{0, 0xff, '\n'}, 2<<20)
	err := errors.Join(
		b.Put(t.Context(), "folder/live", data, time.Now().Add(time.Hour)),
		b.Put(t.Context(), "folder/expired", []byte("old"), time.Now().Add(-time.Second)),
	)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := b.Get(t.Context(), "folder/live"); err != nil || !bytes.Equal(got, data) {
		t.Errorf("Get returned %d bytes, %v; want the %d that were put", len(got), err, len(data))
	}
	for _, name := range []string{"folder/expired", "folder/absent"} {
		if _, err := b.Get(t.Context(), name); !errors.Is(err, blobs.ErrNotFound) {
			t.Errorf("Get(%s): %v; want ErrNotFound", name, err)
		}
	}
}

// RunArchive tests an empty archive.
func RunArchive(t *testing.T, a blobs.Archive) {
	const name = "workspace=org:team/day=2027-01-02/file.jsonl.gz"
	if _, err := a.Get(t.Context(), name); !errors.Is(err, blobs.ErrNotFound) {
		t.Errorf("Get of an absent file: %v; want ErrNotFound", err)
	}
	for _, data := range [][]byte{bytes.Repeat([]byte{0, 0xff, '\n'}, 1<<20), []byte("shorter")} {
		var rivals sync.WaitGroup
		for range 3 {
			rivals.Go(func() {
				if err := a.Put(t.Context(), name, data); err != nil {
					t.Error(err)
				}
				if got, err := a.Get(t.Context(), name); err != nil || !bytes.Equal(got, data) {
					t.Errorf("Get returned %d bytes, %v; want the %d that were put", len(got), err, len(data))
				}
			})
		}
		rivals.Wait()
	}
}
