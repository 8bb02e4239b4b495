package pii

import "bytes"

// age matches the years of one person's age. Ages of things and of groups, as
// in "a 10-year-old bug" and "children aged 5 to 12", are left alone.
func (s *Scanner) age(i, end int) match {
	const oldest = 119
	if end-i > 3 || s.before(i, 1) == ':' || s.buf[i] == '0' || countDigits(s.buf[i:end]) < end-i || atoi(s.buf[i:end]) > oldest {
		return match{}
	}
	if s.followsAge(i) && s.endsAge(end) || s.yearsOld(i, end) {
		return match{Age, i, end}
	}
	return match{}
}

// followsAge knows "Age: ", ", aged ", "her age is " and the key "age".
func (s *Scanner) followsAge(i int) bool {
	text, spoken := bytes.CutSuffix(s.behind(i), []byte(" is "))
	if last := text[max(0, len(text)-len("ge:** ")):]; bytes.IndexByte(last, 'g') < 0 && bytes.IndexByte(last, 'G') < 0 ||
		!s.mayFollowLabel(i) {
		return false
	}
	rest, word, between := lastWord(text)
	switch string(word) {
	case "age", "Age", "AGE", "aged", "Aged":
	default:
		return false
	}
	_, owner, gap := lastWord(rest)
	switch string(bytes.Trim(between, "* ")) {
	case "":
		return isPersonWord(owner) && string(gap) == " " ||
			!spoken && (bytes.HasSuffix(gap, []byte(", ")) || bytes.HasSuffix(gap, []byte("(")))
	case ":":
		return len(between) <= len(":** ") && is(word[0], upper) && (len(owner) == 0 || len(gap) > 1 || len(gap) == 1 && gap[0] == '\n') ||
			isPersonWord(owner) || bytes.HasSuffix(gap, []byte(", "))
	case `":"`, `": "`:
		return bytes.HasSuffix(gap, []byte(`"`)) || isPersonWord(owner)
	}
	return false
}

// endsAge reports whether what follows a number leaves it one age, in years.
func (s *Scanner) endsAge(i int) bool {
	switch c := s.at(i); c {
	case '+', '%', '-', '/':
		return false
	case '.', ',', ':':
		return !is(s.at(i+1), digit)
	case ' ':
		for _, word := range [...]string{
			"to ", "or ", "and o", "and u", "and ab", "through", "- ", "sec", "min", "hour", "day", "week", "month",
		} {
			if s.has(i+1, word) {
				return false
			}
		}
	}
	return true
}

// yearsOld knows "I am 45 years old" and "a 45-year-old woman".
func (s *Scanner) yearsOld(i, end int) bool {
	if c := s.at(end); c != ' ' && c != '-' || s.at(end+1) != 'y' {
		return false
	}
	for _, phrase := range [...]string{"-year-old ", " year old ", " year-old ", " yo ", " y/o "} {
		if start := end + len(phrase); s.has(end, phrase) {
			return isPersonWord(s.buf[start:s.run(start, letter, len(lowered{}))])
		}
	}
	if !s.has(end, " years old") && !s.has(end, " years of age") || is(s.at(end+len(" years old")), letter) {
		return false
	}
	rest, word, between := lastWord(s.behind(i))
	switch string(word) + string(between) {
	case "am ", "m ":
		return true
	case "is ", "was ", "s ", "turned ":
		_, word, _ = lastWord(rest)
		return isPersonWord(word)
	}
	return len(word) > 1 && is(word[0], upper) && (string(between) == ", " || string(between) == " (")
}

func isPersonWord(word []byte) bool {
	var scratch lowered
	switch string(scratch.of(word)) {
	case "i", "he", "she", "who", "my", "his", "her", "man", "woman", "male", "female", "boy", "girl", "child", "lady", "gentleman",
		"son", "daughter", "mother", "father", "wife", "husband", "brother",
		"sister", "patient", "applicant", "customer", "student", "employee":
		return true
	}
	return false
}
