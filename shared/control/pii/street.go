package pii

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// street matches a street address, with the unit, town and postcode that follow it.
func (s *Scanner) street(i int) match {
	var end int
	switch c := s.buf[i]; {
	case s.detector.NoStreets:
	case is(c, digit):
		end = s.numberThenStreet(i)
	case startsCapital(s.buf[i:]) && s.mayStartStreet(i):
		end = s.streetThenNumber(i)
	}
	if end == 0 {
		return match{}
	}
	end, _ = s.pastLocality(s.pastUnits(end))
	return match{StreetAddress, i, end}
}

// A lead is how strongly the words before some text suggest an address.
type lead uint8

const (
	noLead    lead = iota
	faintLead      // "to", "from", "is"
	placeLead      // "at", or a word such as "deliver" in the sentence
	labelLead      // "address is", "lives at", `"street":`
)

// leadOf reads back from i, within the sentence or the key.
func (s *Scanner) leadOf(i int) (l lead) {
	const farthest = 6
	if s.followsAddressLabel(i) {
		return labelLead
	}
	text := s.behind(i)
	for n := range farthest {
		rest, word, between := lastWord(text)
		if len(word) == 0 || endsSentence(between) || n > 0 && bytes.ContainsAny(between, "\n\";") {
			break
		}
		var scratch lowered
		switch plain := scratch.of(word); {
		case isAddressLabel(plain, rest), isAddressHint(plain):
			return placeLead
		case n > 0 || string(between) != " ":
		case string(plain) == "at":
			l = placeLead
		case isPreposition(plain), string(plain) == "from":
			l = faintLead
		}
		text = rest
	}
	return l
}

// followsAddressLabel knows "address is", "lives at", "Address:" and `"addressLine1":"`.
func (s *Scanner) followsAddressLabel(i int) bool {
	const mostWords = 3
	text := s.behind(i)
	for range mostWords {
		rest, word, between := lastWord(text)
		var scratch lowered
		plain := scratch.of(word)
		if joins := isPreposition(plain) || string(plain) == "line"; !joins && !isAddressLabel(plain, rest) ||
			endsSentence(between) || bytes.ContainsAny(between, ",({") || countDigits(between) > 1 {
			return false
		} else if !joins {
			return true
		}
		text = rest
	}
	return false
}

// startsNumber reports whether the digits at i are not part of a longer number or of a name in code.
func (s *Scanner) startsNumber(i int) bool {
	switch c, previous := s.before(i, 1), s.before(i, 2); c {
	case '"', '\'', '(', '[', '>', '|', '*', '=', ';', '#':
		return true
	case ':':
		return !is(previous, digit)
	case ',':
		return !is(previous, digit) || s.run(i, digit, 4) != i+3
	case '.':
		return is(previous, lower) && is(s.before(i, 3), lower)
	default:
		return c <= ' ' || c >= utf8.RuneSelf
	}
}

// houseNumber returns the end of a number such as "12", "221B" or "28-30", or 0.
func (s *Scanner) houseNumber(i int) int {
	const longestNumber = 5
	end := i
	for range 2 {
		start := end
		if end = s.run(start, digit, longestNumber+1); end == start || end-start > longestNumber {
			return 0
		}
		if s.has(end, "bis") {
			end += len("bis")
		} else if is(s.at(end), letter) {
			end++
		}
		if c := s.at(end); start > i || c != '-' && c != '/' || !is(s.at(end+1), digit) {
			break
		}
		end++
	}
	if is(s.at(end), alnum|accented) {
		return 0
	}
	return end
}

// numberThenStreet returns the end of "12 Elm Street" or "5 rue de Rivoli", or 0.
func (s *Scanner) numberThenStreet(i int) int {
	if !s.startsNumber(i) {
		return 0
	}
	numberEnd := s.houseNumber(i)
	if numberEnd == 0 {
		return 0
	}
	start := numberEnd + 1
	comma := s.at(numberEnd) == ','
	if comma {
		start++
	}
	if s.at(start-1) != ' ' || !is(s.at(start), alnum|accented) {
		return 0
	}
	// Before a lower-case word, a short number is nearly always a count, and some others are years.
	plain := numberEnd-i < 3 || numberEnd-i == 4 && (s.has(i, "19") || s.has(i, "20"))
	if is(s.buf[start], lower) && (plain || comma) && !s.followsPreposition(i) && !s.has(start, "rue ") {
		return 0
	}
	name := s.streetName(start)
	if name.end == 0 || s.countsSomething(i, start) && !s.followedAsAddress(name.end) {
		return 0
	}
	lead := s.leadOf(i)
	if comma && lead == noLead && name.kind < strongType {
		return 0
	}
	var sure bool
	switch {
	case name.kind == strongType:
		sure = true
	case name.lowerCase:
		sure = name.kind == everydayType && lead >= placeLead || lead == labelLead
	case name.kind == everydayType:
		sure = numberEnd-i > 1 || lead > noLead || s.startsName(start) || s.followedAsAddress(name.end)
	case name.kind == weakType:
		sure = lead >= placeLead || s.followedAsAddress(name.end) || numberEnd-i > 1 && lead == faintLead && s.startsName(start)
	default:
		sure = !isMonth(s.buf[start:s.run(start, letter, longestWord)]) &&
			(lead == labelLead || lead > noLead && s.followedAsAddress(name.end))
	}
	if !sure {
		return 0
	}
	return name.end
}

// countsSomething knows "Step 2 Review Road" and "24 Hour Drive", given where the
// number and the word after it start.
func (s *Scanner) countsSomething(number, next int) bool {
	var scratch lowered
	_, word, between := lastWord(s.behind(number))
	return string(between) == " " && isNumbered(scratch.of(word)) ||
		isMeasure(scratch.of(s.buf[next:s.run(next, letter, longestWord)])) && !s.has(next, "New")
}

// followsPreposition reports whether a word of two letters, such as "at", or a label stands before i.
func (s *Scanner) followsPreposition(i int) bool {
	if s.before(i, 1) != ' ' {
		return s.before(i, 1) == '"'
	}
	return s.before(i, 2) == ':' || !is(s.before(i, 4), letter) && isPreposition(s.buf[max(0, i-len("at ")):i-1])
}

// followedAsAddress reports whether a unit or a postcode follows a street that ends at i.
func (s *Scanner) followedAsAddress(i int) bool {
	end := s.pastUnits(i)
	_, coded := s.pastLocality(end)
	return coded || end > i && bytes.IndexByte(s.buf[i:end], '#') < 0
}

// A streetName is the words after a house number.
type streetName struct {
	end       int
	kind      streetType // of the word that says what it is, if it has one
	lowerCase bool       // only that word shows it to be a name
}

// streetName reads words up to the last that is a type of street, or all the
// capitalized ones if none is.
func (s *Scanner) streetName(i int) (name streetName) {
	const mostWords, mostLowerCase = 7, 3
	var previous []byte
	var lowerCase int
	var typeFirst streetType // of a street such as "Rue Cler"
	atStart := true          // no more than a direction or an article has been read
	for n := range mostWords {
		end := s.placeWord(i)
		if end == i {
			break
		}
		var scratch, before lowered
		word := s.buf[i:end]
		plain, capital := scratch.of(word), startsCapital(word)
		switch kind := streetTypeOf(plain); {
		case n > 0 && kind != noType && (capital || kind > weakType) && !isNoStreet(before.of(previous), plain):
			name = streetName{end, max(kind, name.kind), lowerCase > 0}
			if !capital && kind == everydayType && len(previous) > 1 && count(previous, upper) == len(previous) {
				return streetName{} // 2 SSD drive
			}
		case atStart && string(plain) == "broadway":
			name = streetName{end, everydayType, !capital}
		case atStart && (leadingTypeOf(plain) == strongType || capital && leadingTypeOf(plain) != noType):
			typeFirst = leadingTypeOf(plain)
		case n > 0 && isPlaceParticle(plain) && (typeFirst != noType || name.kind == noType && !capital):
		case name.kind != noType && typeFirst == noType && isDirection(plain) && (capital || len(word) > 2):
			name.end = end
			return name
		case isUnit(plain) && n > 0, isFunctionWord(plain) && (len(word) > 1 || !capital):
			return name
		case is(word[0], digit):
			if typeFirst != noType && name.end == 0 { // Highway 9
				return streetName{s.pastHouseNumber(i - 1), typeFirst, false}
			}
			if !isOrdinal(plain) && (n != 1 || !isDirection(before.of(previous))) {
				return name
			}
		case !capital && (typeFirst == noType || bytes.IndexByte(word, '\'') != 1):
			if lowerCase++; name.kind != noType || lowerCase > mostLowerCase || isMeasure(plain) {
				return name
			}
		case typeFirst != noType && lowerCase == 0:
			name = streetName{end, typeFirst, false}
		case name.kind == noType && lowerCase == 0 && count(word, lower) > 0 && !isMeasure(plain):
			name.end = end
		}
		atStart = atStart && (len(word) <= 2 || isDirection(plain))
		if previous = word; s.at(end) == '\'' && word[len(word)-1] == 's' || s.at(end) == '.' &&
			(name.kind == noType || name.end < end) && (len(word) <= 2 || string(plain) == "ave") {
			end++ // N. Main, Queens' Road
		}
		if s.has(end, ". ") && name.end == end && s.isQuadrant(end+2) {
			end++ // Ave. NW
		}
		if s.at(end) != ' ' {
			break
		}
		i = end + 1
	}
	return name
}

func (s *Scanner) isQuadrant(i int) bool {
	return (s.at(i) == 'N' || s.at(i) == 'S') && (s.at(i+1) == 'E' || s.at(i+1) == 'W') && !is(s.at(i+2), alnum)
}

// placeWord returns the end of a word such as "Elm", "5th" or "John's", or i if
// the text there is part of something else, such as an email address.
func (s *Scanner) placeWord(i int) int {
	for end := i; end-i < longestWord; {
		switch c := s.at(end); {
		case is(c, accented) && s.at(end+1) != 0:
			end += 2
		case is(c, alnum), (c == '\'' || c == '-') && end > i && is(s.at(end+1), letter|accented):
			end++
		case c == '@', c == '_', c == '(', c == '=',
			c == '.' && end-i > 1 && is(s.at(end+1), lower|digit), c == '-' && is(s.at(end+1), digit):
			return i
		default:
			return end
		}
	}
	return i
}

// streetThenNumber returns the end of "Hauptstraße 5", "Via Roma 12", "PO Box 7"
// or a street that has a label in place of a number, or 0.
func (s *Scanner) streetThenNumber(i int) int {
	if c := s.before(i, 1); c == '.' || c == '/' || c == '_' || c == '-' {
		return 0
	}
	if end := s.postBox(i); end > 0 {
		return end
	}
	end := s.placeWord(i)
	var scratch lowered
	word := scratch.of(s.buf[i:end])
	switch {
	case hasStreetEnding(word):
		return s.pastHouseNumber(end)
	case bytes.HasSuffix(word, []byte("str")) && s.at(end) == '.':
		return s.pastHouseNumber(end + 1)
	case bytes.HasSuffix(word, []byte("er")) && s.at(end) == ' ' && is(s.at(end+1), upper):
		for _, kind := range [...]string{" Straße", " Strasse", " Str.", " Allee", " Platz", " Weg"} {
			if s.has(end, kind) {
				return s.pastHouseNumber(end + len(kind))
			}
		}
	case precedesNumber(word):
		name := s.streetName(i)
		if name.kind == noType || name.end == 0 || name.lowerCase {
			return 0
		}
		// "Via" is also English.
		if end = s.pastHouseNumber(name.end); end > 0 && (string(word) != "via" || s.leadOf(i) > noLead || s.followedAsAddress(end)) {
			return end
		}
	}
	if !s.mayFollowAddressLabel(i) || !s.followsAddressLabel(i) {
		return 0
	}
	if name := s.streetName(i); name.end > 0 && !name.lowerCase && (name.kind > weakType || s.followedAsAddress(name.end)) {
		return max(name.end, s.pastHouseNumber(name.end))
	}
	return 0
}

// mayStartStreet rules out, at little cost, most capitalized words as the start
// of a street.
func (s *Scanner) mayStartStreet(i int) bool {
	buf, end := s.buf, s.pastWord(i)
	if end+len(". 1") > len(buf) {
		return true
	}
	next, after, last := buf[end], buf[end+1], buf[end-1]
	switch {
	case next == '-' && is(after, upper), next == '\'' && after != 's', is(after, digit), after == ' ' && is(buf[end+2], digit):
		return true
	case next == ' ' && is(after, upper) && (last == 'r' || buf[i] == 'P'), next == '.' && last == 'P':
		return true
	case next == ' ' && end-i >= len("rue") && end-i <= len("travessa") && strings.IndexByte("VPCARTU", buf[i]) >= 0:
		if precedesNumber(new(lowered).of(buf[i:end])) {
			return true
		}
	}
	return s.mayFollowAddressLabel(i)
}

// mayFollowAddressLabel looks only at how the one or two words before i end.
func (s *Scanner) mayFollowAddressLabel(i int) bool {
	if !s.followsPreposition(i) || i < len("ss is ") {
		return false
	}
	switch string(s.buf[i-len("ss is ") : i-len(" is ")]) {
	case "ss", "es", "ed", "et", "ng", "ce", "is":
		return true
	}
	return !is(s.buf[i-2], letter)
}

// pastHouseNumber returns the end of the number after a street that ends at i, or 0.
func (s *Scanner) pastHouseNumber(i int) int {
	if s.at(i) == ',' {
		i++
	}
	if s.at(i) != ' ' {
		return 0
	}
	if end := s.houseNumber(i + 1); end > 0 && s.endsNumber(end) {
		return end
	}
	return 0
}

// endsNumber reports whether the digits before i are not the first group of a longer number.
func (s *Scanner) endsNumber(i int) bool {
	c := s.at(i)
	return !is(c, alnum) && c != '@' && c != '%' && (!is(c, grouping) && c != ':' || !is(s.at(i+1), digit))
}

func (s *Scanner) postBox(i int) int {
	if s.buf[i] != 'P' {
		return 0
	}
	for _, box := range [...]string{
		"PO Box", "P.O. Box", "P.O.Box", "P. O. Box", "PO BOX", "P.O. BOX", "Post Office Box", "Postfach", "Postbus",
	} {
		if s.has(i, box) {
			return s.pastHouseNumber(i + len(box))
		}
	}
	return 0
}
