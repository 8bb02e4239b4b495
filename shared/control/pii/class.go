package pii

// A class is a set of bytes.
type class uint16

const (
	digit class = 1 << iota
	lower
	upper
	hex
	accented // leads a two-byte letter: Latin, Greek, Cyrillic, Hebrew or Arabic
	opener   // can start a value
	prose    // lower-case words and what stands between them
	mailbox  // in an email address, before the "@"
	urlSafe  // in base64url, and so in most API tokens
	unusual  // may need folding
	blank
	opening  // a quote or bracket before a value
	joining  // between a label and its value
	grouping // between the digits of a number

	letter = lower | upper
	alnum  = letter | digit
)

func is(c byte, of class) bool { return classes[c]&of != 0 }

var classes = func() (table [256]class) {
	mark := func(of class, members string) {
		for i := range len(members) {
			table[members[i]] |= of
		}
	}
	const word = opener | mailbox | urlSafe
	mark(word|digit|hex, "0123456789")
	mark(word|lower|prose, "abcdefghijklmnopqrstuvwxyz")
	mark(word|upper, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	mark(hex, "abcdefABCDEF")
	mark(opener, "+(-[!#$@^&*_~?/")
	mark(prose, " ,.")
	mark(mailbox, "._%+-")
	mark(urlSafe, "-_")
	mark(unusual, `\%`)
	mark(blank, " \t\r\n")
	mark(opening, "\"'`[")
	mark(joining, "\"'`[:=>(")
	mark(grouping, " -./()")
	for c := 0x80; c <= 0xFF; c++ {
		table[c] |= unusual
		if c >= 0xC3 {
			table[c] |= opener
		}
		if 0xC3 <= c && c <= 0xDF {
			table[c] |= accented
		}
	}
	return table
}()
