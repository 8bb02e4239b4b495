// Package blobstest is the contract of the blobs port, as a test.
package blobstest

import (
	"bytes"
	"errors"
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
