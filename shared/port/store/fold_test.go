package store_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/hopgate/hopgate/shared/port/store"
)

func TestAFoldDropsJustTheEntriesThatItReplayed(t *testing.T) {
	key := store.Key{Partition: "p"}
	for entries, drop := range map[int]int{1: 1, store.MaxDrop: store.MaxDrop, store.MaxDrop + 1: store.MaxDrop} {
		item := store.Item{Key: key, Revision: "r", Log: slices.Repeat([][]byte{{'e'}}, entries)}
		got, err := store.Fold(item, func(oldest store.Item) ([]byte, error) { return slices.Concat(oldest.Log...), nil })
		want := &store.Compact{Key: key, Revision: "r", Drop: drop, Value: bytes.Repeat([]byte{'e'}, drop)}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%d entries: got %+v, %v", entries, got, err)
		}
	}
}

func TestALogThatCannotBeReplayedIsNotFolded(t *testing.T) {
	damaged := errors.New("damaged")
	got, err := store.Fold(store.Item{Log: [][]byte{{1}}}, func(store.Item) ([]byte, error) { return nil, damaged })
	if got != nil || !errors.Is(err, damaged) {
		t.Errorf("got %+v, %v", got, err)
	}
}
