package screen

import (
	"iter"
	"strings"
)

// longText is the most text that is joined at once, where there is a choice.
const longText = 64 << 10

// A feed joins the parts of a long joined text a window at a time, so that a reply
// in several parts is copied no more than a reply in one.
type feed struct {
	next func() (string, bool)
	part string
	used int // of part
}

func newFeed(parts iter.Seq[string]) *feed {
	next, _ := iter.Pull(parts) // a joined text is always scanned to its end
	return &feed{next: next}
}

// after returns the undecided tail of the last window and some of what follows,
// and reports whether there may be more.
func (f *feed) after(tail string) (window string, more bool) {
	if len(tail) <= f.used && len(f.part)-f.used > longText { // it is all in one part, so it needs no copy
		window, f.used = f.part[f.used-len(tail):], len(f.part)
		return window, true
	}
	size := max(longText, 2*len(tail))
	var joined strings.Builder
	joined.Grow(size)
	joined.WriteString(tail)
	for more = true; more && joined.Len() < size; {
		n := min(len(f.part)-f.used, size-joined.Len())
		joined.WriteString(f.part[f.used : f.used+n])
		if f.used += n; joined.Len() < size {
			f.part, more = f.next()
			f.used = 0
		}
	}
	return joined.String(), more
}
