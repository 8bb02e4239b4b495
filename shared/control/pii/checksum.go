package pii

func luhn(digits []byte) bool {
	sum := 0
	for i := range digits {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

// verhoeff multiplies the digits, each permuted by its position, in the
// dihedral group of order 10.
func verhoeff(digits []byte) bool {
	const permutation = "1576283094"
	product := 0
	for i := range digits {
		d := int(digits[len(digits)-1-i] - '0')
		for range i % 8 {
			d = int(permutation[d] - '0')
		}
		turn := d % 5
		if product >= 5 {
			turn = 5 - turn
		}
		product = (product+turn)%5 + 5*((product/5+d/5)%2)
	}
	return product == 0
}

// mod97 is the check of ISO 13616, over an IBAN with no spaces.
func mod97(iban []byte) bool {
	remainder := 0
	for i := range iban {
		if c := iban[(i+4)%len(iban)]; is(c, digit) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int((c|0x20)-'a') + 10) % 97
		}
	}
	return remainder == 1
}

// deaCheck is the check over the seven digits of a DEA number.
func deaCheck(digits []byte) bool {
	sum := 0
	for i, c := range digits[:6] {
		sum += int(c-'0') * (1 + i%2)
	}
	return sum%10 == int(digits[6]-'0')
}

// isBarcode reports whether 13 digits end in an EAN's check digit.
func isBarcode(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		sum += int(c-'0') * (1 + i%2*2)
	}
	return sum%10 == 0
}
