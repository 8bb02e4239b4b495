package pii

import "bytes"

// ResetIdentifier starts on an identifier. Most are random, and one in millions
// would pass any check digit, so the scan yields only what chance does not make.
func (s *Scanner) ResetIdentifier(d *Detector, id string) {
	s.Reset(d, id)
	s.identifier = true
}

// isPlain reports whether a value in an identifier is plainly what it seems.
func isPlain(kind Type, value []byte) bool {
	digits, letters := countDigits(value), count(value, letter)
	switch kind {
	case IPAddress, Secret, PAN, DEA: // what identifiers are made of, or look like
		return false
	case Age, BankAccount, RoutingNumber, IDNumber, Vehicle, Username: // what sessions and tasks are named after
		return false
	case IBAN:
		return digits >= 2*letters && (letters == 2 || count(value, hex) < len(value))
	case Passport, DriverLicense, MedicalRecord, TaxID, NationalID:
		return digits >= 7 && letters <= 1 || bytes.HasPrefix(value, []byte("MRN-"))
	default:
		return true
	}
}
