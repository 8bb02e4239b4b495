// Package pii finds personal data and secrets in text.
//
// A scan goes once from left to right and asks, at the start of each word,
// whether a value starts there. Every rule looks a bounded distance each way,
// and the scan notices when one runs into the end of the text. So time is
// linear, and text scanned in pieces gives exactly the result of the whole.
package pii

import (
	"net/netip"
	"slices"
	"strings"
)

// A Type is a kind of value, under Presidio's name where it has one.
type Type string

// The built-in types.
const (
	Email         Type = "EMAIL_ADDRESS"
	Phone         Type = "PHONE_NUMBER"
	CreditCard    Type = "CREDIT_CARD"
	SSN           Type = "US_SSN"
	IBAN          Type = "IBAN_CODE"
	IPAddress     Type = "IP_ADDRESS"
	DateOfBirth   Type = "DATE_OF_BIRTH"
	Age           Type = "AGE"
	BankAccount   Type = "US_BANK_NUMBER"
	RoutingNumber Type = "ABA_ROUTING_NUMBER"
	TaxID         Type = "TAX_ID"
	NationalID    Type = "NATIONAL_ID"
	IDNumber      Type = "ID_NUMBER"
	Vehicle       Type = "VEHICLE_ID"
	Username      Type = "USERNAME"
	Passport      Type = "US_PASSPORT"
	DriverLicense Type = "US_DRIVER_LICENSE"
	MedicalRecord Type = "MEDICAL_RECORD_NUMBER"
	DEA           Type = "MEDICAL_LICENSE"
	NPI           Type = "US_NPI"
	Aadhaar       Type = "IN_AADHAAR"
	PAN           Type = "IN_PAN"
	Person        Type = "PERSON"
	StreetAddress Type = "STREET_ADDRESS"
	Secret        Type = "SECRET"
)

// Types returns the built-in types.
func Types() []Type {
	return []Type{
		Age, BankAccount, RoutingNumber, TaxID, NationalID, IDNumber, Vehicle, Username,
		Email, Phone, CreditCard, SSN, IBAN, IPAddress, DateOfBirth, Passport,
		DriverLicense, MedicalRecord, DEA, NPI, Aadhaar, PAN, Person, StreetAddress, Secret,
	}
}

// A Span is one value in a text, in byte offsets.
type Span struct {
	Type  Type `json:"type"`
	Start int  `json:"start"`
	End   int  `json:"end"`
}

// A Detector says what to look for. The zero Detector finds the built-in
// types. Once set up it is safe for concurrent use.
type Detector struct {
	// Tokens makes a scan report what [FormatToken] returns, as [Token].
	Tokens bool
	// OnlyLabelledNames leaves out the names that have no title or label.
	OnlyLabelledNames bool
	// NoStreets leaves out [StreetAddress], so that a stream does not wait for one.
	NoStreets bool

	patterns []*pattern
	first    [256]bool       // the bytes that any of them can start with
	values   map[string]bool // in lower case; a leading "@" allows a domain
	networks []netip.Prefix
}

// Allow exempts a value in any letter case, the email addresses of an
// "@domain", or the IP addresses of a CIDR range.
func (d *Detector) Allow(entry string) {
	entry = strings.ToLower(strings.TrimSpace(entry))
	if network, err := netip.ParsePrefix(entry); err == nil {
		d.networks = append(d.networks, network)
		return
	}
	if d.values == nil {
		d.values = map[string]bool{}
	}
	d.values[entry] = true
	d.values[bareNumber(entry)] = true
}

func (d *Detector) allows(kind Type, found []byte) bool {
	if d.values == nil && d.networks == nil {
		return false
	}
	value := strings.ToLower(string(found))
	switch kind {
	case Email:
		return d.values[value] || d.values[value[strings.LastIndexByte(value, '@'):]]
	case IPAddress:
		address, _ := netip.ParseAddr(value)
		return d.values[value] || slices.ContainsFunc(d.networks, func(n netip.Prefix) bool { return n.Contains(address) })
	case Phone, CreditCard, SSN, IBAN, Aadhaar, BankAccount, RoutingNumber, TaxID, NationalID, IDNumber, Vehicle:
		return d.values[bareNumber(value)]
	default:
		return d.values[value]
	}
}

// bareNumber drops the punctuation that only groups a number's digits.
func bareNumber(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" -.()+", r) {
			return -1
		}
		return r
	}, s)
}

// Find returns the values in text, in order. They never overlap.
func (d *Detector) Find(text string) (spans []Span) {
	var s Scanner
	s.Reset(d, text)
	for span, ok := s.Next(); ok; span, ok = s.Next() {
		spans = append(spans, span)
	}
	return spans
}
