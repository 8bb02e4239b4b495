package pii

import "bytes"

// birthDate matches a date that follows a word for birth.
func (s *Scanner) birthDate(i int) match {
	hitEnd := s.hitEnd
	end := s.date(i)
	if end == 0 && s.hitEnd == hitEnd {
		return match{}
	}
	if !s.followsBirth(i) {
		s.hitEnd = hitEnd // however the date ends, it is no value
		return match{}
	}
	return match{DateOfBirth, i, end}
}

func (s *Scanner) followsBirth(i int) bool {
	if c := s.contextOf(i); c.says(birthCue) && !c.beyond && c.gap <= 2 {
		return true
	}
	label := s.behind(i)
	return bytes.IndexByte(label, 'B') >= 0 && bytes.HasSuffix(bytes.TrimRight(label, ".: "), []byte("D.O.B"))
}

// date returns the end of a day, month and year in any usual order, or 0.
func (s *Scanner) date(i int) (end int) {
	years, months := 0, 0
	for field := range 3 {
		end = s.run(i, digit, 9)
		switch digits := s.buf[i:end]; {
		case field == 0 && len(digits) == 8 && !is(s.at(end), alnum):
			return end
		case len(digits) == 4:
			years++
		case len(digits) == 1, len(digits) == 2:
			if is(s.at(end), lower) && (s.has(end, "st") || s.has(end, "nd") || s.has(end, "rd") || s.has(end, "th")) {
				end += 2
			}
		case len(digits) > 0 || field == 2:
			return 0
		default:
			if end = s.run(i, letter, len("September")+1); !isMonth(s.buf[i:end]) {
				return 0
			}
			months++
		}
		if field == 2 {
			break
		}
		for i = end; i < end+2 && isDateSeparator(s.at(i)); {
			i++
		}
		if i == end {
			return 0
		}
		if s.has(i, "of ") {
			i += len("of ")
		}
	}
	if years > 1 || months > 1 {
		return 0
	}
	return end
}

func isDateSeparator(c byte) bool { return c == ' ' || ',' <= c && c <= '/' }

// isMonth is asked of every capitalized word, so it first tests two letters at once.
func isMonth(word []byte) bool {
	const initials = 1<<('j'%32) | 1<<('f'%32) | 1<<('m'%32) | 1<<('a'%32) | 1<<('s'%32) | 1<<('o'%32) | 1<<('n'%32) | 1<<('d'%32)
	const thirds = 1<<('n'%32) | 1<<('b'%32) | 1<<('r'%32) | 1<<('y'%32) | 1<<('l'%32) |
		1<<('g'%32) | 1<<('p'%32) | 1<<('t'%32) | 1<<('v'%32) | 1<<('c'%32)
	return len(word) >= len("may") && (uint32(initials)>>(word[0]%32))&(uint32(thirds)>>(word[2]%32))&1 != 0 && namesMonth(word)
}

func namesMonth(word []byte) bool {
	switch start := [...]byte{word[0] | 0x20, word[1] | 0x20, word[2] | 0x20}; string(start[:]) {
	case "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec":
	default:
		return false
	}
	var scratch lowered
	switch string(scratch.of(word)) {
	case "january", "february", "march", "april", "june", "july", "august", "sept", "september", "october", "november", "december":
		return true
	}
	return len(word) == len("may")
}
