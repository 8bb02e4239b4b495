package screen

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A messageStyle is how a stream uses its status messages. Most agents report
// progress in whole ones, which must not wait. Some stream an answer through
// them in pieces, where any last word may be half of a value.
type messageStyle struct {
	inPieces bool
	last     rune // of the last message with text
}

// observe takes the next message's text, and reports whether it plainly starts
// afresh, as "Saving" does after "Loading".
func (d *messageStyle) observe(text string) (afresh bool) {
	first, size := utf8.DecodeRuneInString(text)
	second, _ := utf8.DecodeRuneInString(text[size:])
	switch {
	case unicode.IsSpace(d.last), unicode.IsSpace(first) && second != ' ', strings.ContainsRune(",.@", first) && second != '.':
		d.inPieces = true
	case unicode.IsUpper(first) && unicode.IsLower(second):
		afresh = unicode.IsLetter(d.last) || unicode.IsDigit(d.last) || strings.ContainsRune(".!?…%", d.last)
		d.inPieces = d.inPieces && (!afresh || !strings.Contains(text, " "))
	}
	d.last, _ = utf8.DecodeLastRuneInString(text)
	return afresh
}

// passMessage takes an event that is neither an artifact's nor the last. A
// message cannot be cut, so one whose end is in doubt waits whole.
func (st *Stream) passMessage(e event) {
	var said share
	if len(e.shares) > 0 {
		said = e.shares[0]
	}
	waiting, before := len(st.held) > 0, st.texts.get(messages).body
	st.hold(e)
	switch first, _ := said.edges(); {
	case said.text != "":
		if afresh := st.messageStyle.observe(jsonText.decode(said.text)); afresh && !waiting && !st.messageStyle.inPieces {
			before = body{}
		}
		st.releaseDecided(before)
	case !waiting:
		st.releaseHeld(1, "")
	case st.messageStyle.inPieces && !first.IsZero() && said.n == 0: // data, such as a tool call, ends the run of pieces
		st.messageStyle = messageStyle{}
		st.releaseDecided(before)
	}
}

// releaseDecided releases the held messages up to the one where doubt starts.
func (st *Stream) releaseDecided(before body) {
	text, ends := st.heldText()
	var probe joinedText
	probe.start(&st.rules.detector, before, text, true)
	tail := probe.undecided().Tail
	st.texts.longestTail = max(st.texts.longestTail, len(tail))
	if tail == "" || !st.messageStyle.inPieces && !probe.scanner.Suspect() {
		st.releaseHeld(len(st.held), "")
	} else if n, _ := slices.BinarySearch(ends, max(0, len(text)-len(tail))+1); n > 0 {
		st.releaseHeld(n, text[ends[n-1]:])
	}
}

// heldText joins the held messages, and returns where each ends.
func (st *Stream) heldText() (text string, ends []int) {
	var texts []string
	length := 0
	for _, e := range st.held {
		for _, share := range e.shares {
			texts, length = append(texts, share.text), length+len(share.text)
		}
		ends = append(ends, length)
	}
	return strings.Join(texts, ""), ends
}
