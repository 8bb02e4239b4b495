package pii

// pastUnits returns the end of what follows a street at i and names a part of a
// building: "Suite 200", "#4", "Apt. 3B" or "2nd Floor".
func (s *Scanner) pastUnits(i int) int {
	const mostUnits = 3
	for range mostUnits {
		start := s.pastAbbreviation(i)
		if s.at(start) == ',' {
			start++
		}
		if s.at(start) != ' ' && s.at(start) != '\n' {
			break
		}
		end := s.unit(start + 1)
		if end == 0 {
			break
		}
		i = end
	}
	return i
}

// pastAbbreviation passes the full stop of a short word, such as "Ave.", that ends at i.
func (s *Scanner) pastAbbreviation(i int) int {
	if text := s.behind(i); s.at(i) == '.' && is(s.before(i, 1), letter) && len(text)-len(trimEnd(text, letter)) <= len("Blvd") {
		return i + 1
	}
	return i
}

func (s *Scanner) unit(i int) int {
	const longestUnit = 5
	var scratch lowered
	end := s.run(i, alnum, len("apartment")+1)
	switch word := scratch.of(s.buf[i:end]); {
	case isOrdinal(word) && (s.has(end, " Floor") || s.has(end, " floor")):
		return end + len(" floor")
	case isUnit(word):
		if s.at(end) == '.' {
			end++
		}
		if s.at(end) != ' ' {
			return 0
		}
		end++
	case s.before(i, 1) == '\n':
		return 0
	case end == i+1 && s.buf[i]-'A' <= 'H'-'A' && s.before(i, 2) != '.' && (s.at(end) <= ' ' || s.at(end) == '.' || s.at(end) == ','):
		return end // 12 Elm Street B
	case is(s.at(i), upper) && s.before(i, 2) != ',' && (end == i+1 && s.at(end) == '-' || end > i+1 && countDigits(word) == len(word)-1):
		end = i // B12
	case s.at(i) != '#':
		return 0
	}
	if s.at(end) == '#' {
		if end++; s.at(end) == ' ' {
			end++
		}
	}
	start := end
	if end = s.run(start, alnum, longestUnit); s.at(end) == '-' && end-start <= 3 {
		end = s.run(end+1, alnum, 3)
	}
	if id := s.buf[start:end]; len(id) > 0 && (countDigits(id) > 0 || len(id) == 1 && is(id[0], upper)) && s.endsNumber(end) {
		return end
	}
	return 0
}

// pastLocality returns the end of the town, region, postcode and country after a
// street that ends at i, and whether they have a postcode. Capitalized words
// count if a postcode follows them, or if they stand alone after a comma.
func (s *Scanner) pastLocality(i int) (end int, coded bool) {
	const mostWords, mostParts = 14, 5
	end = i
	previous := i // the end of the last capitalized word
	listed, afterCode, parts := false, false, 0
	i = s.pastAbbreviation(i)
	for n := range mostWords {
		comma := s.at(i) == ','
		if comma {
			i++
		}
		switch c := s.at(i); {
		case c == '\n' && !coded && parts < 2:
			listed, parts = false, parts+1
		case c != ' ', comma && parts == mostParts, !comma && n == 0 && i > end && !s.endsInPostcode(i):
			return end, coded
		case comma:
			listed, afterCode, parts = i-1 <= end+1, false, parts+1
		}
		i++
		if stop := s.postcode(i, n > 0); stop > 0 && !coded {
			afterCode = comma || n == 0 // the town may follow, as in "10115 Berlin"
			i, end, coded, listed = stop, stop, true, afterCode
			continue
		}
		stop := s.placeWord(i)
		word := s.buf[i:stop]
		var scratch lowered
		plain := scratch.of(word)
		if n > 0 && !comma && isPlaceParticle(plain) && listed {
			i, afterCode = stop, false
			continue
		}
		region := len(word) == 2 && count(word, upper) == 2 // such as IN or OR
		if len(word) == 0 || !startsCapital(word) || s.at(stop) == ':' ||
			!region && (isFunctionWord(plain) || isMonth(word) || cueOf(word)&^filler != 0) {
			if listed && !comma && (coded || isFunctionWord(plain)) { // as in "Elm Road, Leeds with a note"
				end = max(end, previous)
			}
			break
		}
		if len(word) == 2 && s.at(stop) == '.' && (string(word) == "St" || string(word) == "Ft" || string(word) == "Mt") {
			i = stop + 1
			continue
		}
		if i, previous = stop, stop; afterCode || listed && (s.at(stop) != ' ' || region) {
			end, afterCode = stop, false
		} else if coded && !listed {
			break
		}
	}
	return end, coded
}

// endsInPostcode reports whether a town, a state and a ZIP code follow i, which
// shows that the full stop before i ended no sentence.
func (s *Scanner) endsInPostcode(i int) bool {
	const mostWords = 4
	for range mostWords {
		stop := s.placeWord(i + 1)
		word := s.buf[i+1 : stop]
		if len(word) == 0 || !startsCapital(word) {
			break
		}
		if i = stop; s.at(i) == ',' {
			i++
		}
		if s.at(i) != ' ' {
			break
		}
		if len(word) == 2 && count(word, upper) == 2 {
			return s.postcode(i+1, true) > 0
		}
	}
	return false
}

// postcode returns the end of a postcode at i, or 0. Four digits alone are one
// only beside the name of a place.
func (s *Scanner) postcode(i int, afterPlace bool) int {
	// In a shape, 9 is a digit and A a capital.
	for _, shape := range [...]string{
		"99999-9999", "99999-999", "9999-999", "999999", "99999", "9999 AA", "9999", "A9A 9A9",
		"AA99 9AA", "AA9A 9AA", "AA9 9AA", "A99 9AA", "A9A 9AA", "A9 9AA",
	} {
		n := 0
		for n < len(shape) && fitsShape(s.at(i+n), shape[n]) {
			n++
		}
		if n < len(shape) {
			continue
		}
		end := i + n
		state := is(s.before(i, 2), upper) && is(s.before(i, 3), upper) // so a phone number may follow
		if !s.endsNumber(end) && (!state || s.at(end) != ' ') {
			continue
		}
		if shape != "9999" || afterPlace || s.at(end) == ' ' && is(s.at(end+1), upper) {
			return end
		}
	}
	return 0
}

func fitsShape(c, shape byte) bool {
	return shape == '9' && is(c, digit) || shape == 'A' && is(c, upper) || c == shape
}
