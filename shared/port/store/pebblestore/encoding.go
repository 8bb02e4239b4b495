package pebblestore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/base/varint"
	"github.com/hopgate/hopgate/shared/port/store"
)

// On disk a key is its partition, NUL, and its sort key. An item is a format
// byte; its expiry in Unix seconds and its count, as big-endian 64-bit
// integers; then its revision, its value and each log entry, every one behind
// its length as a uvarint.

const headerLen = 1 + 8 + 8

var errCorrupt = errors.New("pebblestore: an item is corrupt")

func appendKey(b []byte, key store.Key) []byte {
	return append(append(append(b, key.Partition...), 0), key.Sort...)
}

func decodeKey(b []byte) store.Key {
	partition, sort, _ := bytes.Cut(b, []byte{0})
	return store.Key{Partition: string(partition), Sort: string(sort)}
}

func appendItem(b []byte, item store.Item) []byte {
	var expires int64
	if !item.Expires.IsZero() {
		expires = item.Expires.Unix()
	}
	b = append(b, store.Format)
	b = binary.BigEndian.AppendUint64(b, uint64(expires))
	b = binary.BigEndian.AppendUint64(b, uint64(item.Count))
	b = varint.AppendBytes(b, item.Revision)
	b = varint.AppendBytes(b, item.Value)
	return varint.AppendBytes(b, item.Log...)
}

// decodeItem copies data, which Pebble only lends.
func decodeItem(key store.Key, data []byte) (store.Item, error) {
	if len(data) > 0 && data[0] > store.Format {
		return store.Item{}, store.ErrFormat
	}
	if len(data) < headerLen {
		return store.Item{}, errCorrupt
	}
	item := store.Item{Key: key, Count: int64(binary.BigEndian.Uint64(data[9:]))}
	if expires := int64(binary.BigEndian.Uint64(data[1:])); expires != 0 {
		item.Expires = time.Unix(expires, 0)
	}
	r := varint.NewReader(bytes.Clone(data[headerLen:]))
	item.Revision, item.Value = string(r.Bytes()), r.Bytes()
	for r.Len() > 0 {
		item.Log = append(item.Log, r.Bytes())
	}
	if r.Failed() {
		return store.Item{}, errCorrupt
	}
	return item, nil
}
