package pii

func (s *Scanner) iban(i int) match {
	var compact [34]byte
	length := ibanLength(string([]byte{s.buf[i] &^ 0x20, s.buf[i+1] &^ 0x20}))
	if length == 0 || !is(s.buf[i+3], digit) {
		return match{}
	}
	end := i
	for k := range length {
		// Words in lower case pass one time in 97 too, so those must be in fours.
		if c := s.at(end); k >= 4 && (c == ' ' || c == '-') && (k%4 == 0 || !is(s.at(end+1), lower)) {
			end++
		}
		if compact[k] = s.at(end); !is(compact[k], alnum) {
			return match{}
		}
		end++
	}
	if is(s.at(end), alnum) && !s.endsToken(end) || !mod97(compact[:length]) {
		return match{}
	}
	// One lower-case hash in 97 passes, if it starts like Belgium's or Germany's.
	if iban := compact[:length]; count(iban, hex) == length && count(iban[4:], lower) > 0 {
		return match{}
	}
	return match{IBAN, i, end}
}

// ibanLength returns the length that the IBAN registry gives a country, or 0.
func ibanLength(country string) int {
	switch country {
	case "NO":
		return 15
	case "BE":
		return 16
	case "DK", "FI", "FK", "FO", "GL", "NL", "SD":
		return 18
	case "MK", "SI":
		return 19
	case "AT", "BA", "EE", "KZ", "LT", "LU", "MN", "XK":
		return 20
	case "CH", "HR", "LI", "LV":
		return 21
	case "BG", "BH", "CR", "DE", "GB", "GE", "IE", "ME", "RS", "VA":
		return 22
	case "AE", "GI", "IL", "IQ", "OM", "SO", "TL":
		return 23
	case "AD", "CZ", "ES", "MD", "PK", "RO", "SA", "SE", "SK", "TN", "VG":
		return 24
	case "LY", "PT", "ST":
		return 25
	case "IR", "IS", "TR":
		return 26
	case "BI", "DJ", "FR", "GR", "IT", "MC", "MR", "SM":
		return 27
	case "AL", "AZ", "BY", "CY", "DO", "GT", "HN", "HU", "LB", "NI", "PL", "SV":
		return 28
	case "BR", "EG", "PS", "QA", "UA":
		return 29
	case "JO", "KW", "MU", "YE":
		return 30
	case "MT", "SC":
		return 31
	case "LC":
		return 32
	case "RU":
		return 33
	}
	return 0
}
