package store

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// The port's limits are DynamoDB's, less room for a back end's own attributes.
const (
	MaxPartitionBytes   = 2048
	MaxSortBytes        = 1000
	MaxValueBytes       = 380 << 10 // an item's value and log together
	MaxDrop             = 200       // entries in one Compact
	MaxTransactionItems = 100
	MaxTransactionBytes = 3800 << 10
)

// Check returns [ErrLimit] if ops are not a valid argument to Do. Back ends
// call it first, so that all of them refuse the same calls.
func Check[O Op](ops []O) error {
	seen := make(map[Key]bool, len(ops))
	for _, op := range ops {
		key := op.key()
		if problem := checkOp(op); problem != "" {
			return fmt.Errorf("%w: %s", ErrLimit, problem)
		}
		if seen[key] {
			return fmt.Errorf("%w: two operations share a key", ErrLimit)
		}
		seen[key] = true
	}
	return nil
}

// CheckTransaction is Check for the argument to Transact.
func CheckTransaction(puts []*Put) error {
	size := 0
	for _, put := range puts {
		size += len(put.Partition) + len(put.Sort) + len(put.Value)
	}
	if len(puts) > MaxTransactionItems || size > MaxTransactionBytes {
		return fmt.Errorf("%w: a transaction of %d items and %d bytes", ErrLimit, len(puts), size)
	}
	return Check(puts)
}

func checkOp(op Op) (problem string) {
	key := op.key()
	switch {
	case key.Partition == "" || strings.IndexByte(key.Partition, 0) >= 0:
		return "a partition is empty or holds NUL"
	case len(key.Partition) > MaxPartitionBytes || len(key.Sort) > MaxSortBytes:
		return "a key is too long"
	case !utf8.ValidString(key.Partition) || !utf8.ValidString(key.Sort):
		return "a key is not UTF-8"
	}
	var value []byte
	switch op := op.(type) {
	case *Put:
		value = op.Value
	case *Append:
		value = op.Entry
	case *Compact:
		if op.Drop < 1 || op.Drop > MaxDrop {
			return fmt.Sprintf("a compaction drops %d entries", op.Drop)
		}
		value = op.Value
	}
	if len(value) > MaxValueBytes {
		return fmt.Sprintf("a value has %d bytes", len(value))
	}
	return ""
}
