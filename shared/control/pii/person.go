package pii

import (
	"bytes"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

// A certainty says how surely some words introduce a person's name.
type certainty uint8

const (
	never    certainty = iota
	perhaps            // so the name must start with a common given name
	probably           // so it must be capitalized
	surely
)

func certaintyOf(word, qualifier []byte) certainty {
	switch string(word) {
	case "surname", "firstname", "lastname", "middlename", "forename", "cardholder":
		return surely
	case "patient", "passenger", "applicant", "beneficiary", "fullname":
		return probably
	case "customer", "client", "user", "author", "owner", "contact", "employee", "recipient", "sender", "holder", "guest", "attn":
		return perhaps
	case "name":
		switch string(qualifier) {
		case "first", "last", "middle", "given", "maiden", "patient", "holder", "cardholder", "passenger":
			return surely
		case "my", "his", "her", "full", "family", "legal", "customer", "contact", "employee", "applicant", "recipient", "guest", "real":
			return probably
		}
		return perhaps
	}
	return never
}

func (s *Scanner) labelledName(i int, l label, sure certainty) match {
	const longestName = 64
	if sure == never {
		return match{}
	}
	if sure == surely && l.quote != 0 { // a field's whole value, in any case or script
		end := i
		for c := s.at(end); end-i < longestName && (isLetter(c) || c != l.quote && strings.IndexByte(" .'-", c) >= 0); c = s.at(end) {
			end++
		}
		if c := s.at(end); end > i && (c == l.quote || c == 0) && isLetter(s.buf[i]) &&
			!isPlaceholder(s.buf[i:end]) && !bytes.HasSuffix(s.buf[i:end], []byte("name")) {
			return match{Person, i, end}
		}
	}
	if l.spoken && sure == perhaps && string(l.word) != "name" {
		return match{}
	}
	// A form's "Name:" line, as against a key in code.
	form := string(l.word) == "Name" && l.quote == 0 && len(l.qualifier()) == 0 && !l.spoken
	m := s.name(i, sure)
	if m.end == 0 && form && s.startsName(i) {
		if m = s.name(i, probably); strings.IndexByte(string(s.buf[m.start:m.end]), ' ') < 0 {
			return match{}
		}
	}
	return m
}

// titleBefore says how surely a title or a greeting makes a name of what is at i.
func (s *Scanner) titleBefore(i int) certainty {
	if i < len("m ") || s.buf[i-1] != ' ' {
		return never
	}
	text, dotted := s.buf[max(0, i-len(" Professor. ")):i-1], s.buf[i-2] == '.'
	if dotted {
		text = text[:len(text)-1]
	}
	switch string(text[len(trimEnd(text, alnum)):]) {
	case "Mr", "Mrs", "Ms", "Mx", "Dr", "Prof", "Mme", "Mlle", "Sra", "Rev":
		return probably
	case "Miss", "Sir", "Dame", "Madam", "Doctor", "Professor", "Herr", "Frau", "Monsieur", "Madame":
		if !dotted {
			return probably
		}
	case "Dear", "Hi", "Hello", "am", "m", "named", "patient", "Patient", "customer", "Customer":
		if !dotted {
			return perhaps
		}
	}
	return never
}

// name matches a few capitalized words, with initials and particles.
func (s *Scanner) name(i int, sure certainty) match {
	end := 0
	for k, words := i, 0; words < 6; words++ {
		stop := s.nameWord(k)
		word := s.buf[k:stop]
		first, size := utf8.DecodeRune(word)
		switch {
		case words == 0 && sure == perhaps && !isGivenName(word):
			return match{}
		case words > 0 && model.IsParticle(word):
		case !unicode.IsUpper(first) || isNoName(word) || is(s.at(stop), digit) ||
			strings.IndexByte("_(@", s.at(stop)) >= 0 || words > 0 && s.at(stop) == ':':
			stop = k
		case size == len(word): // an initial
			if s.at(stop) == '.' {
				stop++
			}
		case count(word, upper) > 2 && count(word, lower) > 0, count(word, upper) == len(word) && sure != surely:
			stop = k
		default:
			end = stop
		}
		if stop == k || s.at(stop) != ' ' {
			break
		}
		k = stop + 1
	}
	if end == 0 || s.at(end) == '.' && is(s.at(end+1), letter) {
		return match{}
	}
	return match{Person, i, end}
}

// nameWord returns the end of a word such as "Müller", "O'Neil" or "Smith-Jones".
func (s *Scanner) nameWord(i int) int {
	end := i
	for end-i < longestWord {
		switch c := s.at(end); {
		case is(c, accented):
			end += 2
		case is(c, letter), (c == '-' || c == '\'') && end > i && is(s.at(end+1), upper):
			end++
		default:
			return end
		}
	}
	return end
}

// isNoName knows capitalized words that follow a name or a title without being one.
func isNoName(word []byte) bool {
	switch string(word) {
	case "Mr", "Mrs", "Ms", "Dr", "Prof", "Sir", "Madam", "The", "This", "That", "It", "In", "If", "And", "Or", "We", "You",
		"Please", "Suite", "Apt", "Unit", "None", "Unknown", "String", "Optional",
		"Required", "Name", "Firstname", "Lastname", "Surname", "Email", "Phone":
		return true
	}
	return false
}

func isGivenName(word []byte) bool { return givenNames()[string(word)] }

// givenNames leaves out names that are also ordinary words, such as Mark and Will.
var givenNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(`
		Aaron Abdul Adam Aditya Ahmad Ahmed Aisha Alan Albert Alejandro Alex Alexander Alexandra Ali Alice Amanda Amit Amy
		Ana Anders Andrea Andreas Andrew Angela Anil Anita Ann Anna Anne Anthony Antonio Arjun Arthur Ashley Barbara Ben
		Benjamin Betty Bob Brandon Brenda Brian Bruce Camille Carl Carlos Carmen Carol Caroline Catherine Charles Charlie
		Charlotte Chen Chloe Chris Christina Christine Christopher Claire Claudia Cynthia Daniel Dave David Deborah Deepak
		Dennis Diana Diego Dmitri Donald Donna Dorothy Douglas Edward Elena Elizabeth Emily Emma Eric Erik Ethan Eva Fatima
		Fernando Francesco Francisco Gabriel Gary George Giovanni Giulia Gregory Hannah Hans Harry Hassan Heather Helen Henry
		Hiroshi Ian Ibrahim Igor Ingrid Irina Isabel Isabella Ivan Jack Jacob James Jane Janet Jason Javier Jean Jeffrey
		Jennifer Jeremy Jerry Jessica Jim Joan Joe Johan John Jonathan Jorge Jose José Joseph Joshua Juan Judith Julie Justin
		Karen Karl Kate Katherine Kathleen Keith Kelly Kenji Kenneth Kevin Kimberly Klaus Kyle Larry Lars Laura Lauren Li Liam
		Linda Lisa Luca Lucas Lucy Luis Manuel Marco Margaret Maria María Marie Mario Martha Martin Mary Matthew Megan Mehmet
		Mei Melissa Michael Michelle Miguel Mike Mohamed Mohammed Muhammad Nancy Natalia Natalie Nathan Neha Nicholas Nicole
		Noah Olga Oliver Olivia Omar Pablo Pamela Patricia Patrick Paul Pedro Peter Philip Pierre Piotr Priya Rachel Rahul Raj
		Rajesh Ravi Raymond Rebecca Ricardo Richard Robert Roberto Roger Ronald Ruth Ryan Sam Samantha Samuel Sandra Sanjay
		Sara Sarah Scott Sean Sergei Sharon Simon Sofia Sophia Sophie Stefan Stephanie Stephen Steve Steven Susan Sven
		Takashi Teresa Thomas Tim Timothy Tom Tyler Victor Victoria Vikram Vladimir Walter Wei William Yuki Yusuf Zoe`) {
		names[name] = true
	}
	return names
})
