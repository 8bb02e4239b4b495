package signedlog

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/audit/proof"
)

// Errors of a cursor.
var (
	ErrCursor  = errors.New("a cursor is a seq, or what an earlier export gave")
	ErrHistory = errors.New("the cursor is not of this chain: it is another workspace's, or the chain has since been restored from a backup; " +
		"after a restore, export from the seq of the A2A_AUDIT_EPOCH_OPENED event")
)

// A Cursor is where an export goes on. The zero Cursor is the oldest event in the store.
type Cursor struct {
	Seq uint64

	// after is the start of the hash of the checkpoint before Seq, or zero if any
	// will do. A restore reuses sequence numbers, and by Seq alone a reader would
	// then skip events without knowing.
	after [8]byte
}

func cursorAfter(c *proof.Checkpoint) Cursor {
	hash := c.Hash()
	return Cursor{c.Last + 1, [8]byte(hash[:])}
}

// Issued reports whether an export gave the cursor, as opposed to a person's naming a seq.
func (c Cursor) Issued() bool { return c.after != [8]byte{} }

func (c Cursor) follows(previous proof.Hash) bool {
	return !c.Issued() || c.after == [8]byte(previous[:])
}

func (c Cursor) String() string {
	if !c.Issued() {
		return strconv.FormatUint(c.Seq, 10)
	}
	return strconv.FormatUint(c.Seq, 10) + "-" + hex.EncodeToString(c.after[:])
}

// ParseCursor reads what [Cursor.String] wrote, or returns [ErrCursor].
func ParseCursor(text string) (c Cursor, err error) {
	seq, hash, _ := strings.Cut(text, "-")
	c.Seq, _ = strconv.ParseUint(seq, 10, 64)
	after, _ := hex.DecodeString(hash)
	if copy(c.after[:], after); c.String() != text || c.Issued() && c.Seq == 0 {
		return Cursor{}, ErrCursor
	}
	return c, nil
}
