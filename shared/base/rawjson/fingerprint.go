package rawjson

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Fingerprint returns a hash of what v means, in one pass. White space, the order
// of members, escapes and the notation of numbers make no difference to it. It is
// not a cryptographic hash, and a short value can be found from it by trial.
func (v Value) Fingerprint() uint64 {
	c := v.Cursor()
	return c.fingerprint()
}

// MemberFingerprint combines a member's name with the fingerprint of its value.
// The sum of these stands for an object, whatever the order of its members.
func MemberFingerprint(name string, value uint64) uint64 {
	return JoinFingerprints(xxhash.Sum64String(name), value)
}

// JoinFingerprints returns the fingerprint of a followed by b.
func JoinFingerprints(a, b uint64) uint64 {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:], a)
	binary.LittleEndian.PutUint64(pair[8:], b)
	return xxhash.Sum64(pair[:])
}

// fingerprint passes the value that starts at the token.
func (c *Cursor) fingerprint() uint64 {
	first := c.Peek()
	token, sum := c.Next(), uint64(first)
	switch {
	case first == '{':
		for c.Peek() != '}' {
			name, _ := c.Name()
			sum += MemberFingerprint(name, c.fingerprint())
		}
		c.Next()
	case first == '[':
		for c.Peek() != ']' {
			sum = JoinFingerprints(sum, c.fingerprint())
		}
		c.Next()
	case first == '"':
		sum = MemberFingerprint(token.Text(), sum)
	case token.IsNumber():
		sum = numberFingerprint(token.text)
	}
	return sum
}

// numberFingerprint hashes a number's sign, significant digits and exponent. It
// does not go through a float, which would take two long IDs for the same.
func numberFingerprint(number string) uint64 {
	var exponent int64
	if at := strings.IndexAny(number, "eE"); at >= 0 {
		exponent, _ = strconv.ParseInt(number[at+1:], 10, 32) // the largest, if it is too large
		number = number[:at]
	}
	whole, fraction, _ := strings.Cut(number, ".")
	digits := strings.TrimLeft(whole+fraction, "-0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return '0'
	}
	exponent = (exponent + int64(len(digits)-len(significant)-len(fraction))) * 2
	if number[0] == '-' {
		exponent++
	}
	return JoinFingerprints(MemberFingerprint(significant, '0'), uint64(exponent))
}
