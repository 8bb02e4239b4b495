package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

func TestAFileIsReloadedOnlyOnceItHasSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var applied []string
		path := filepath.Join(t.TempDir(), "hopgate.yaml")
		file := watchedFile{
			path: path,
			read: func() (admin.Application, error) {
				text, err := os.ReadFile(path)
				return admin.Application{File: string(text)}, err
			},
			apply: func(_ context.Context, in admin.Application) (admin.Applied, error) {
				applied = append(applied, in.File)
				return admin.Applied{}, nil
			},
		}
		go file.watch(t.Context(), file.look())
		for _, text := range []string{"", "one", "one two", "one two three"} {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			time.Sleep(settleFor * 3 / 4)
		}
		time.Sleep(time.Minute)
		if synctest.Wait(); !slices.Equal(applied, []string{"one two three"}) {
			t.Errorf("applied %q; want only the whole file, once", applied)
		}
	})
}
