package pii

import "bytes"

// A context is what the words before a value say about it.
type context struct {
	cue    cue
	gap    int  // other words between the cue and the value
	beyond bool // another number stands between them
}

// says reports whether the context has one of the cues.
func (c context) says(cues cue) bool { return c.cue&cues != 0 }

// names reports whether one of the cues is the value's own label, or nearly.
func (c context) names(cues cue) bool { return c.says(cues) && c.gap <= 1 && !c.beyond }

// contextOf reads back from i to the nearest cue. Under a key only the key's own
// last words count; in prose, a few words of the same sentence do.
func (s *Scanner) contextOf(i int) context {
	if s.recent.at != i {
		s.recent.at, s.recent.context = i, readContext(s.behind(i))
	}
	return s.recent.context
}

// behind returns the text that a rule at i may look back on.
func (s *Scanner) behind(i int) []byte { return s.buf[max(0, i-reach):i] }

func readContext(text []byte) (c context) {
	const farthest = 4
	key, keyed := cutKey(text)
	if keyed {
		text = key
	}
	var hint context
	place := false // an office that is "at" a number has a street address
	for c.gap <= farthest {
		rest, word, between := lastWord(text)
		if len(word) == 0 || keyed && bytes.ContainsAny(between, "\",{};&\n:=") ||
			c.gap > 0 && (endsSentence(between) || bytes.ContainsAny(between, "\n\";")) {
			break
		}
		if !keyed && holdsTime(between) { // the word belongs to an earlier line or field of a log
			break
		}
		text, c.beyond = rest, c.beyond || !keyed && (countDigits(between) > 2 || endsLineWithNumber(between))
		if len(word) == 2*TokenBytes && bytes.HasPrefix(between, []byte("]")) { // a token stands for a value, and is no label
			text, c.beyond = rest[:max(0, bytes.LastIndexByte(rest, '['))], true
			continue
		}
		switch found := cueOf(word); {
		case string(word) == "App" && bytes.HasSuffix(rest, []byte("Whats")):
			c.cue = phoneCue
			return c
		case found == filler && hint.cue == 0 && c.gap == 0 && isOwnNumber(rest, word):
			return context{cue: phoneHint, beyond: c.beyond}
		case found == filler:
			place = place || string(word) == "at"
			continue
		case found == identifier:
			hint = context{cue: identifier}
			continue
		case found&(phoneHint|phoneVerb) != 0:
			if hint.cue == 0 && (found&phoneHint != 0 && c.gap == 0 && !place || found&phoneVerb != 0 && !keyed) {
				hint = context{found, c.gap, c.beyond}
			}
			continue
		case found == phoneCue && hint.cue == identifier:
			return hint
		case found&(otherCue|versionCue) != 0 &&
			(c.gap > 0 || c.beyond || hint.cue&^identifier != 0 || len(word) > len("ref") && endsSentence(between)):
		case found != 0:
			c.cue = found
			return c
		}
		if c.gap++; keyed {
			break
		}
	}
	return hint
}

// isOwnNumber knows "my number", which unlike "my order number" is a phone's.
func isOwnNumber(before, word []byte) bool {
	var scratch lowered
	switch string(scratch.of(word)) {
	case "number", "nummer", "numero", "número", "numéro":
	default:
		return false
	}
	_, owner, _ := lastWord(before)
	switch string(scratch.of(owner)) {
	case "my", "your", "his", "her", "our", "their", "meine", "mijn", "mi", "mio", "meu", "mon":
		return true
	}
	return false
}

// cutKey returns text up to the end of the key that it ends with, as in
// `"key": "` or `key=`. A colon with no quotes is prose.
func cutKey(text []byte) (key []byte, ok bool) {
	text = trimEnd(text, blank|opening)
	if len(text) < 2 || text[len(text)-1] != ':' && text[len(text)-1] != '=' {
		return nil, false
	}
	key = trimEnd(text[:len(text)-1], blank)
	if unquoted := trimEnd(key, opening); len(unquoted) < len(key) || text[len(text)-1] == '=' {
		return unquoted, true
	}
	return nil, false
}

// lastWord splits off the last word of text, or of a camelCase name, and what
// follows it.
func lastWord(text []byte) (rest, word, after []byte) {
	end := len(text)
	for end > 0 && !isLetter(text[end-1]) {
		end--
	}
	start := end
	for start > 0 && isLetter(text[start-1]) && !is(text[start-1], upper) {
		start--
	}
	if start < end && start > 0 && is(text[start-1], upper) {
		start--
	} else {
		for start > 0 && is(text[start-1], upper) {
			start--
		}
	}
	return text[:start], text[start:end], text[end:]
}

func isLetter(c byte) bool { return is(c, letter) || c >= 0x80 }

// endsLineWithNumber reports whether a label has had its value on a line of its
// own. The "1." of a list on the next line is no value.
func endsLineWithNumber(between []byte) bool {
	line := bytes.IndexByte(between, '\n')
	return line > 0 && is(between[0], blank) && bytes.IndexByte(between[:line], ':') < 0 && countDigits(between[:line]) > 0
}

// holdsTime reports whether text has a time with seconds in it.
func holdsTime(text []byte) bool {
	for i := 1; i+len(":04:05") <= len(text); i++ {
		if text[i] == ':' && text[i+3] == ':' && countDigits(text[i-1:i+len(":04:05")]) == 5 {
			return true
		}
	}
	return false
}

func endsSentence(between []byte) bool {
	for i, c := range between {
		if (c == '.' || c == '!' || c == '?') && i+1 < len(between) && is(between[i+1], blank) {
			return true
		}
	}
	return false
}

func trimEnd(text []byte, of class) []byte {
	for len(text) > 0 && is(text[len(text)-1], of) {
		text = text[:len(text)-1]
	}
	return text
}

func countDigits(text []byte) int { return count(text, digit) }

func count(text []byte, of class) (n int) {
	for _, c := range text {
		if is(c, of) {
			n++
		}
	}
	return n
}

// A lowered holds a short word in lower case, for a switch.
type lowered [24]byte

// of returns nothing for a word that is too long to be in any list.
func (l *lowered) of(word []byte) []byte {
	if len(word) > len(l) {
		return nil
	}
	for i, c := range word {
		if is(c, upper) {
			c += 'a' - 'A'
		}
		l[i] = c
	}
	return l[:len(word)]
}
