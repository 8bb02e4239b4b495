package pii

import "bytes"

// namesAThing knows the places in technical text where what the model takes for
// a name is a variable or a character's name.
func (s *Scanner) namesAThing(i, end int) bool {
	name := s.buf[i:end]
	switch {
	case count(name, lower) == len(name):
		return s.isVariableAt(i, end)
	case count(name, lower) == 0:
		return s.inCharacterName(i)
	}
	return false
}

// isVariableAt reports whether a word in lower case is compared, assigned to, or follows code.
func (s *Scanner) isVariableAt(i, end int) bool {
	for _, operator := range [...]string{" =", " <=", " >=", " !=", " +=", " -=", " &&", " ||", " is None", " is not None"} {
		if s.has(end, operator) {
			return true
		}
	}
	behind := s.behind(i)
	for _, operator := range [...]string{" = ", "== ", "!= ", ":= ", "&& ", "|| ", "\treturn ", "  return "} {
		if bytes.HasSuffix(behind, []byte(operator)) {
			return !bytes.HasSuffix(behind, []byte("ame = "))
		}
	}
	return false
}

// inCharacterName knows Unicode's names, such as "THAI CHARACTER SARA AA".
func (s *Scanner) inCharacterName(i int) bool {
	const mostWords = 4
	text := s.behind(i)
	for range mostWords {
		rest, word, between := lastWord(text)
		if string(between) != " " || count(word, upper) < len(word) {
			break
		}
		switch text = rest; string(word) {
		case "LETTER", "CHARACTER", "LIGATURE", "SYLLABLE", "VOWEL":
			_, script, _ := lastWord(rest)
			return len(script) > len("THE") && count(script, upper) == len(script)
		case "TO", "FROM", "FOR", "OF", "BY":
			return false
		}
	}
	return false
}
