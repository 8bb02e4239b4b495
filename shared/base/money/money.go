// Package money counts US dollars exactly.
package money

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"sync"
)

// USD is a number of billionths of a dollar, and is never negative. In JSON it is
// a decimal number of dollars, bare or in a string.
type USD int64

// Dollar is one dollar.
const Dollar USD = 1e9

var errAmount = errors.New("must be a decimal number of dollars, such as 12.50")

// UnmarshalJSON reads an amount exactly, dropping what is less than a billionth.
func (m *USD) UnmarshalJSON(data []byte) error {
	r, ok := Decimal(strings.Trim(string(data), `"`))
	if !ok {
		return errAmount
	}
	n := new(big.Int).Mul(r.Num(), big.NewInt(int64(Dollar)))
	if !n.Quo(n, r.Denom()).IsInt64() {
		return errAmount
	}
	*m = USD(n.Int64())
	return nil
}

// MarshalJSON writes the amount as a number.
func (m USD) MarshalJSON() ([]byte, error) { return []byte(m.String()), nil }

// String returns the number of dollars, with no more places than it needs.
func (m USD) String() string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%09d", m/Dollar, m%Dollar), "0"), ".")
}

// Price returns the amount for a person: with its sign, and at least two places.
func (m USD) Price() string {
	dollars, places, _ := strings.Cut(m.String(), ".")
	return "$" + dollars + "." + places + "00"[min(len(places), 2):]
}

var decimalForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{1,20}(\.\d{1,40})?([eE][-+]?\d{1,2})?$`) })

// Decimal reads a number that is not negative, and is short enough to be cheap to work with.
func Decimal(text string) (*big.Rat, bool) {
	if !decimalForm().MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// Sum adds two figures that are not negative. Peers choose the figures, so a sum
// stops at the largest number instead of wrapping around.
func Sum[N ~int64](a, b N) N { return a + min(b, 1<<63-1-a) }
