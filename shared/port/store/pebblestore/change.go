package pebblestore

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hopgate/hopgate/shared/port/store"
)

// A change turns operations into one batch. Its keys are distinct and locked,
// so it reads from the database and never from the batch.
type change struct {
	db      *pebble.DB
	batch   *pebble.Batch
	reader  *pebble.Iterator // nil until the first read
	now     time.Time
	scratch []byte
}

var changes = sync.Pool{New: func() any { return new(change) }}

func newChange(db *pebble.DB, now time.Time) *change {
	c := changes.Get().(*change)
	c.db, c.batch, c.now = db, db.NewBatch(), now
	return c
}

func (c *change) close() {
	if c.reader != nil {
		c.reader.Close()
	}
	c.batch.Close()
	*c = change{scratch: c.scratch}
	changes.Put(c)
}

func (c *change) apply(op store.Op) (err error) {
	switch op := op.(type) {
	case *store.Get:
		op.Item, op.Found, err = c.read(op.Key)
		return err
	case *store.Put:
		return c.put(op)
	case *store.Delete:
		return c.delete(op)
	case *store.Append:
		return c.append(op)
	case *store.Compact:
		return c.compact(op)
	case *store.Add:
		return c.add(op)
	}
	return fmt.Errorf("%w: %T is not an operation", store.ErrLimit, op)
}

func (c *change) put(op *store.Put) error {
	if op.If != (store.Condition{}) {
		old, found, err := c.read(op.Key)
		if err != nil {
			return err
		}
		if op.Conflict = op.If.Absent && found || old.Revision != op.If.Revision; op.Conflict {
			return nil
		}
	}
	op.Revision = newRevision()
	return c.write(store.Item{Key: op.Key, Value: op.Value, Revision: op.Revision, Expires: op.Expires})
}

func (c *change) append(op *store.Append) error {
	item, _, err := c.read(op.Key)
	if err != nil {
		return err
	}
	item.Key, item.Log, item.Expires = op.Key, append(item.Log, op.Entry), op.Expires.Truncate(time.Second)
	size := len(item.Value)
	for _, entry := range item.Log {
		size += len(entry)
	}
	if size > store.MaxValueBytes {
		return fmt.Errorf("%w: a log has grown to %d bytes", store.ErrLimit, size)
	}
	op.Item = item
	return c.write(item)
}

func (c *change) compact(op *store.Compact) error {
	item, _, err := c.read(op.Key)
	if err != nil {
		return err
	}
	if op.Conflict = item.Revision != op.Revision || len(item.Log) < op.Drop; op.Conflict {
		return nil
	}
	item.Value, item.Revision, item.Log = op.Value, newRevision(), item.Log[op.Drop:]
	return c.write(item)
}

func (c *change) add(op *store.Add) error {
	item, _, err := c.read(op.Key)
	if err != nil {
		return err
	}
	op.Total = item.Count + op.Delta
	item.Key, item.Count, item.Expires = op.Key, op.Total, op.Expires
	return c.write(item)
}

// read does not use Pebble's Get, which skips the Bloom filters of the last level.
// Most keys that a hop looks for are new, and each would cost a block from the disk.
func (c *change) read(key store.Key) (_ store.Item, found bool, err error) {
	if c.reader == nil {
		if c.reader, err = c.db.NewIter(&pebble.IterOptions{UseL6Filters: true}); err != nil {
			return store.Item{}, false, err
		}
	}
	c.scratch = appendKey(c.scratch[:0], key)
	if !c.reader.SeekPrefixGE(c.scratch) { // a key's prefix is all of it
		return store.Item{}, false, c.reader.Error()
	}
	data, err := c.reader.ValueAndErr()
	if err != nil {
		return store.Item{}, false, err
	}
	item, err := decodeItem(key, data)
	if err != nil || item.Expired(c.now) {
		return store.Item{}, false, err
	}
	return item, true, nil
}

func (c *change) write(item store.Item) error {
	c.scratch = appendKey(c.scratch[:0], item.Key)
	keyLen := len(c.scratch)
	c.scratch = appendItem(c.scratch, item)
	return c.batch.Set(c.scratch[:keyLen], c.scratch[keyLen:], nil)
}

func (c *change) delete(op *store.Delete) error {
	if op.Revision != "" {
		if item, _, err := c.read(op.Key); err != nil || item.Revision != op.Revision {
			return err
		}
	}
	c.scratch = appendKey(c.scratch[:0], op.Key)
	return c.batch.Delete(c.scratch, nil)
}

func newRevision() string { return strconv.FormatUint(rand.Uint64(), 36) }
