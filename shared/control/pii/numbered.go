package pii

import (
	"bytes"
	"strings"
)

// Account, tax and record numbers have no shape that sets them apart from order
// numbers, and neither has a card or an SSN with a typing error. So they count
// only straight after a label that names them.

// A numberLabel is what the words just before a number call it.
type numberLabel struct {
	kind  Type
	vague bool // as "account" is, without "number" or "bank"
}

// outweighsShape reports whether a label holds for a number that is grouped as a
// phone number is. "The hospital's number" or "a member's number" may well be one.
func (l numberLabel) outweighsShape() bool {
	return !l.vague && l.kind != IDNumber && l.kind != MedicalRecord
}

// labelledNumber matches the number at i, if it is what its label calls for.
func (s *Scanner) labelledNumber(i int, l numberLabel) match {
	if l.kind == "" {
		return match{}
	}
	end := s.numberEnd(i, l.kind)
	value, next := s.buf[i:end], s.at(end)
	if end == i || next == '_' || next == '%' || next == '@' || next == '(' ||
		(next == ',' || next == ':') && s.run(end+1, digit, 4)-end-1 >= 2 && end-i <= 3 {
		return match{}
	}
	if isOtherNumber(value) || !l.fits(value) || l.kind == IDNumber && s.isPosition(value, end) {
		return match{}
	}
	return match{l.kind, i, end}
}

// isPosition knows the first number of "record number 12345 of 99999", given its end.
func (s *Scanner) isPosition(value []byte, end int) bool {
	if countDigits(value) < len(value) || !s.has(end, " of ") {
		return false
	}
	total := end + len(" of ")
	return s.run(total, digit, longestWord)-total >= len(value)
}

// mayBeLabelled rules out, at little cost, the small figures, decimals and dates
// that most numbers in data are, given the end of the digits at i.
func (s *Scanner) mayBeLabelled(i, end int, next byte) bool {
	switch next {
	case '.':
		fraction := s.run(end+1, digit, longestWord)
		after := s.at(fraction)
		return fraction == end+1 || is(after, grouping|alnum) || countDigits(s.buf[i:end]) < end-i
	case '-':
		return s.buf[i] == '0' || s.run(i, urlSafe, len("2006-01-02")) < i+len("2006-01-02") || !isISODate(s.buf[i:])
	}
	return end-i >= shortestDocument || is(next, grouping) || count(s.buf[i:end], upper) > 0
}

// numberEnd returns the end of the groups of digits and capitals at i.
func (s *Scanner) numberEnd(i int, kind Type) (end int) {
	const longestNumber, longestGroup = 48, 6
	for start := i; ; start = end + 1 {
		end = s.run(start, alnum, longestNumber)
		separator := s.at(end)
		switch {
		case end-i >= longestNumber:
			return i
		case separator == '-', separator == '.', separator == '/':
			if c := s.at(end + 1); !is(c, digit) && (!is(c, upper) || separator != '-' && is(s.at(end+2), letter)) {
				return end
			}
		case separator != ' ' || end-start > longestGroup || isComplete(kind, s.buf[i:end]) || !s.isGroup(end+1, kind):
			return end
		}
	}
}

// isComplete reports whether a further group would be another number.
func isComplete(kind Type, value []byte) bool {
	switch kind {
	case CreditCard:
		return countDigits(value) >= 15
	case SSN, RoutingNumber:
		return countDigits(value) >= 8
	case IBAN:
		return len(value) > 2 && count(value, alnum) >= ibanLength(string(value[:2]))-1
	case Vehicle:
		return count(value, alnum) >= 7
	default:
		return bytes.ContainsAny(value, "-./") && countDigits(value) >= 6
	}
}

// isGroup reports whether the word at i, after a space, can be more of a number.
func (s *Scanner) isGroup(i int, kind Type) bool {
	const longestGroup = 10
	end := s.run(i, upper|digit, longestGroup)
	if next := s.at(end); end == i || is(next, alnum) || next == ':' || next == '\'' || next == '/' || next == '%' {
		return false
	}
	switch group := s.buf[i:end]; {
	case countDigits(group) > 0:
		return true
	case kind == NationalID: // a check letter
		return len(group) == 1 && group[0] != 'I'
	default:
		return kind == Vehicle && len(group) <= 3 && string(group) != "I" || kind == IBAN && len(group) == 4
	}
}

// isOtherNumber knows dates, decimals, hex constants and numbers that are blanked out.
func isOtherNumber(value []byte) bool {
	whole, fraction, _ := bytes.Cut(value, []byte("."))
	decimal := len(fraction) > 0 && countDigits(whole)+countDigits(fraction) == len(value)-1
	date := isISODate(value) && value[0] != '0' || len(value) == len("01/02/2006") && value[2] == '/' && value[5] == '/'
	return decimal || date || bytes.HasPrefix(value, []byte("0x")) ||
		bytes.Contains(value, []byte("XXXX")) || bytes.Contains(value, []byte("xxx")) ||
		bytes.Count(value, []byte("0")) == countDigits(value)
}

// fits reports whether a value has about the length and make-up of the label's type.
func (l numberLabel) fits(value []byte) bool {
	digits, letters := countDigits(value), count(value, letter)
	length := digits + letters
	if count(value, lower) > 3 || count(value, lower) > 0 && digits < 5 {
		return false
	}
	switch l.kind {
	case CreditCard:
		return 13 <= digits && digits <= mostDigits && letters <= 1 && '2' <= value[0] && value[0] <= '6'
	case SSN:
		return 8 <= digits && length <= 10 && letters <= 1
	case IBAN:
		return 14 <= length && length <= 35 && count(value[:2], upper) == 2 && digits >= 8
	case NPI:
		return digits == 10 && letters == 0
	case DEA:
		return digits == 7 && letters == 2
	case RoutingNumber:
		return 5 <= digits && length <= 11 && (!l.vague || digits == 9)
	case Passport:
		return 4 <= digits && 6 <= length && length <= 10
	case Vehicle:
		return 4 <= length && length <= 10 && (letters > 0 || digits >= 5) || length == 17
	case BankAccount:
		if l.vague { // twelve digits are more often a cloud account's
			return 8 <= digits && digits <= 18 && letters == 0 && len(value) != 12
		}
		return 5 <= digits && length <= 30
	case TaxID, NationalID:
		return 7 <= length && length <= 20 && (digits >= 5 || length >= 8)
	case IDNumber:
		if length > 15 && letters == 0 || length > 11 && count(value, hex) == length && count(value, lower) > 0 { // a machine's
			return false
		}
		fallthrough
	default:
		return 5 <= length && length <= 24 && (digits >= 4 || length >= 7)
	}
}

// numberLabelOf returns the label of the number at i. A label also covers the
// later numbers of a list, and reaches over a phrase, as in "the account number
// for the refund is".
func (s *Scanner) numberLabelOf(i int) numberLabel {
	const longestPhrase = 4
	text, listed := cutListed(s.behind(i))
	rest, word, between := lastWord(text)
	if len(word) == 0 || !joinsLabel(word, between) {
		return numberLabel{}
	}
	keyed := bytes.ContainsAny(between, `"'`)
	switch string(word) {
	case "is", "was", "are", "value":
	default:
		l := readNumberLabel(text[:len(text)-len(between)], keyed || bytes.IndexByte(between, '#') >= 0, between)
		if l.vague && (listed || !keyed && bytes.IndexByte(between, ' ') < 0) {
			return numberLabel{}
		}
		return l
	}
	for range longestPhrase + 1 {
		if len(rest) == 0 || strings.IndexByte(" ._", rest[len(rest)-1]) < 0 {
			break
		}
		switch text = rest[:len(rest)-1]; string(word) {
		case "is", "was", "are", "value", "for", "at", "on", "of", "with":
			if l := readNumberLabel(text, false, nil); l.kind != "" && !l.vague {
				return l
			}
		}
		if rest, word, between = lastWord(text); len(between) > 0 {
			break
		}
	}
	return numberLabel{}
}

// cutListed removes the earlier numbers of a list such as "A1234, B5678 and ".
func cutListed(text []byte) (rest []byte, listed bool) {
	for len(text) > 0 && text[len(text)-1] == ' ' {
		item := bytes.TrimSuffix(bytes.TrimSuffix(text[:len(text)-1], []byte(" and")), []byte(" or"))
		item = bytes.TrimSuffix(item, []byte(","))
		rest = trimEnd(item, urlSafe)
		if len(item) == len(text)-1 || countDigits(item[len(rest):]) < shortestDocument {
			break
		}
		text, listed = rest, true
	}
	return text, listed
}

// joinsLabel reports whether what stands after a word can join it to a value.
func joinsLabel(word, between []byte) bool {
	const longestAbbreviation = 4
	if len(between) == 1 && strings.IndexByte("-_.", between[0]) >= 0 {
		return len(word) <= longestAbbreviation && count(word, upper) == len(word) || string(word) == "No"
	}
	for k, c := range between {
		switch c {
		case ' ', '\t', ':', '=', '#', '"', '\'', '`', '*', '(', ')', '[', '|', '>', '-':
		case '.':
			if k > 0 || len(word) > longestAbbreviation {
				return false
			}
		case '\r', '\n':
			if bytes.IndexByte(between[:k], ':') < 0 || bytes.IndexByte(between[:k], '\n') >= 0 {
				return false
			}
		default:
			return false
		}
	}
	n := len(between)
	return n > 0 && between[n-1] != '-' && between[n-1] != '*' || n > 2
}

// A suffix is a word that can follow the noun of a label.
type suffix uint8

const (
	numberSuffix suffix = 1 << iota
	idSuffix
	cardSuffix
	codeSuffix
	recordSuffix
	licenseSuffix
	markSuffix // a "#" or a key's quotes, which show that a short word is meant as a label
)

func suffixOf(word []byte) suffix {
	switch string(word) {
	case "number", "numbers", "no", "nos", "num", "nr", "nbr", "nummer":
		return numberSuffix
	case "id", "ids", "identifier", "identification", "identity":
		return idSuffix
	case "card":
		return cardSuffix
	case "code":
		return codeSuffix
	case "record", "records", "rec":
		return recordSuffix
	case "license", "licence", "lic":
		return licenseSuffix
	}
	return 0
}

// readNumberLabel reads the label that text ends with: a noun, perhaps a word
// before it, and suffixes, as in "national ID card number".
func readNumberLabel(text []byte, marked bool, between []byte) numberLabel {
	var suffixes suffix
	if marked {
		suffixes = markSuffix
	}
	if bytes.IndexByte(between, '#') >= 0 {
		suffixes |= numberSuffix
	}
	var scratch lowered
	for range 5 {
		rest, word := cutLabelWord(text)
		noun := scratch.of(word)
		if found := suffixOf(noun); found != 0 {
			if found == idSuffix && bytes.HasSuffix(rest, []byte(".")) || found == cardSuffix && suffixes&idSuffix != 0 {
				break // any object has an "id", and a card's is not its number
			}
			text, suffixes = rest, suffixes|found
			continue
		}
		noun, joined := cutJoinedSuffix(noun)
		suffixes |= joined
		if kind := abbreviated(noun); kind != "" {
			constant := bytes.HasSuffix(rest, []byte("_")) && count(word, upper) > 0
			if suffixes&^markSuffix != 0 || !constant && (marked || count(word, upper) == len(word)) {
				return numberLabel{kind: kind}
			}
			break
		}
		return nameNumber(rest, noun, suffixes)
	}
	return numberLabel{}
}

// cutJoinedSuffix splits a word such as "taxid" or "kontonummer".
func cutJoinedSuffix(word []byte) ([]byte, suffix) {
	switch n := len(word); {
	case n > len("number") && (string(word[n-6:]) == "number" || string(word[n-6:]) == "nummer"):
		return word[:n-6], numberSuffix
	case n > len("paid") && string(word[n-2:]) == "id" && string(word) != "medicaid":
		return word[:n-2], idSuffix
	}
	return word, 0
}

// cutLabelWord splits off the last word of text, if it belongs with what followed it.
func cutLabelWord(text []byte) (rest, word []byte) {
	if n := len(text); n > len("'s ") && string(text[n-3:]) == "'s " {
		text = text[:n-3]
	}
	rest, word, between := lastWord(text)
	if len(between) > 1 && string(between) != ". " || len(between) == 1 && strings.IndexByte(" _-.", between[0]) < 0 ||
		len(between) == 2 && len(word) > len("acct") {
		return nil, nil
	}
	return rest, word
}

// abbreviated knows labels that are also words in some language, or names in
// code. They count in capitals, as keys, or with a suffix.
func abbreviated(noun []byte) Type {
	switch string(noun) {
	case "aba", "rtn", "bsb", "blz":
		return RoutingNumber
	case "ein", "fein", "tin", "utr", "nif", "nip", "rut":
		return TaxID
	case "sin", "nin", "nino", "dni", "nie", "bsn", "ppsn":
		return NationalID
	case "dl", "dln":
		return DriverLicense
	case "mbi":
		return IDNumber
	case "vin":
		return Vehicle
	case "dea":
		return DEA
	}
	return ""
}

// nameNumber returns what a label calls a number, given the text before its noun.
func nameNumber(before, noun []byte, suffixes suffix) numberLabel {
	var scratch lowered
	qualifier := func() []byte {
		_, word := cutLabelWord(before)
		return scratch.of(word)
	}
	has := func(one suffix) bool { return suffixes&one != 0 }
	when := func(ok bool, kind Type) numberLabel {
		if !ok {
			return numberLabel{}
		}
		return numberLabel{kind: kind}
	}
	numbered := has(numberSuffix | idSuffix)
	switch string(noun) {
	case "account", "acct", "konto", "cuenta", "compte", "rekening":
		switch string(qualifier()) {
		case "bank", "checking", "chequing", "savings", "current", "deposit", "brokerage", "loan":
			return when(!has(codeSuffix), BankAccount)
		case "aws", "amazon", "cloud", "service", "ledger", "gl":
			return numberLabel{}
		}
		if !has(idSuffix | codeSuffix | recordSuffix) {
			return numberLabel{BankAccount, !has(numberSuffix)}
		}
	case "acc":
		return when(has(numberSuffix), BankAccount)
	case "c":
		return when(bytes.HasSuffix(before, []byte("A/")) || bytes.HasSuffix(before, []byte("a/")), BankAccount)
	case "bban", "clabe":
		return when(true, BankAccount)
	case "iban":
		return when(true, IBAN)
	case "routing":
		if !has(idSuffix) {
			return numberLabel{RoutingNumber, !has(numberSuffix | codeSuffix)}
		}
	case "ifsc", "bankleitzahl":
		return when(true, RoutingNumber)
	case "sort", "transit":
		return when(has(codeSuffix) || has(numberSuffix) && string(noun) == "transit", RoutingNumber)
	case "tax", "vat", "gst", "steuer", "ust", "fiscal":
		return when(numbered, TaxID)
	case "file", "reference", "registration":
		switch string(qualifier()) {
		case "tax", "taxpayer", "vat", "gst":
			return when(true, TaxID)
		case "vehicle", "car":
			return when(string(noun) == "registration", Vehicle)
		}
	case "taxpayer", "itin", "gstin", "cpf", "cnpj", "cuit", "fiscale", "steueridentifikations":
		return when(true, TaxID)
	case "employer":
		return when(has(idSuffix), TaxID)
	case "national", "citizen", "resident", "government", "voter", "personal":
		return when(has(idSuffix), NationalID)
	case "nhs", "ni":
		return when(numbered, NationalID)
	case "nric", "curp", "pesel", "hkid", "cnic", "personalausweis", "ausweis", "cédula", "cedula":
		return when(true, NationalID)
	case "insurance":
		if string(qualifier()) == "national" || string(qualifier()) == "social" {
			return when(true, NationalID)
		}
		return when(numbered, IDNumber)
	case "ssn":
		return when(true, SSN)
	case "security":
		return when(string(qualifier()) == "social", SSN)
	case "ss", "social":
		return when(has(numberSuffix), SSN)
	case "mrn":
		return when(true, MedicalRecord)
	case "medical", "med", "health", "patient", "hospital", "chart":
		if has(licenseSuffix) {
			return when(true, IDNumber)
		}
		return when(has(numberSuffix) || has(recordSuffix) && string(noun) != "chart" || has(idSuffix) && string(noun) == "patient",
			MedicalRecord)
	case "npi":
		return when(true, NPI)
	case "provider":
		return when(string(qualifier()) == "national", NPI)
	case "passport":
		return when(true, Passport)
	case "driver", "drivers", "driving":
		return when(has(licenseSuffix), DriverLicense)
	case "employee", "staff", "personnel", "payroll", "student", "member",
		"membership", "subscriber", "beneficiary", "badge", "medicare", "medicaid":
		return when(numbered, IDNumber)
	case "policy":
		return when(has(numberSuffix), IDNumber)
	case "plan":
		return when(numbered && string(qualifier()) == "health", IDNumber)
	case "plate", "plates":
		switch string(qualifier()) {
		case "license", "licence", "number", "registration", "vehicle", "car":
			return when(true, Vehicle)
		}
		return when(has(numberSuffix), Vehicle)
	case "vehicle":
		return when(has(numberSuffix) && has(idSuffix), Vehicle)
	case "cc", "ccn", "visa", "mastercard", "amex", "creditcard":
		return when(!has(idSuffix), CreditCard)
	case "gift", "sim", "loyalty", "library", "rewards":
	default:
		return nameBySuffixes(noun, suffixes)
	}
	return numberLabel{}
}

// nameBySuffixes knows the labels that need no noun, such as "ID card".
func nameBySuffixes(before []byte, suffixes suffix) numberLabel {
	switch suffixes &^ markSuffix {
	case cardSuffix, cardSuffix | numberSuffix:
		return numberLabel{kind: CreditCard}
	case idSuffix | cardSuffix, idSuffix | cardSuffix | numberSuffix:
		switch string(before) {
		case "", "my", "your", "his", "her", "their", "an", "with", "and", "state":
			return numberLabel{kind: NationalID}
		}
	case idSuffix | numberSuffix, recordSuffix | numberSuffix, licenseSuffix | numberSuffix:
		switch string(before) { // any other word may say that it is a thing's
		case "", "my", "your", "his", "her", "their", "with", "and", "state", "certificate":
			return numberLabel{kind: IDNumber}
		}
	default:
	}
	return numberLabel{}
}
