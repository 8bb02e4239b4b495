package envelope

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// Money is a number of billionths of a US dollar. In JSON it is a decimal
// number of dollars, bare or in a string.
type Money int64

// The largest amounts. A whole tree of them cannot overflow.
const (
	Dollar    Money = 1e9
	MaxMoney        = 1e6 * Dollar
	MaxTokens       = 1e15
)

var errMoney = errors.New("must be a decimal number of dollars from 0 to 1000000")

// UnmarshalJSON reads an amount exactly, dropping what is less than a billionth.
func (m *Money) UnmarshalJSON(data []byte) error {
	r, ok := decimal(strings.Trim(string(data), `"`))
	if !ok {
		return errMoney
	}
	n := new(big.Int).Mul(r.Num(), big.NewInt(int64(Dollar)))
	if n.Quo(n, r.Denom()).Cmp(big.NewInt(int64(MaxMoney))) > 0 {
		return errMoney
	}
	*m = Money(n.Int64())
	return nil
}

// MarshalJSON writes the amount as a number.
func (m Money) MarshalJSON() ([]byte, error) { return []byte(m.String()), nil }

func (m Money) String() string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%09d", m/Dollar, m%Dollar), "0"), ".")
}

// A Resource is something that is spent.
type Resource string

// The resources, by their names in a budget.
const (
	Tokens  Resource = "tokens"
	Dollars Resource = "money_usd"
)

// Resources lists them.
var Resources = [...]Resource{Tokens, Dollars}

// Format writes an amount of the resource for a person.
func (r Resource) Format(n int64) string {
	if r == Dollars {
		return "$" + Money(n).String()
	}
	return strconv.FormatInt(n, 10) + " tokens"
}

// Amounts are a budget's or a report's figures. Nil means that none is stated.
type Amounts struct {
	Tokens *int64 `json:"tokens,omitzero"`
	Money  *Money `json:"money_usd,omitzero"`
}

// Of returns the amount of a resource, if it is stated.
func (a Amounts) Of(r Resource) (n int64, stated bool) {
	p := a.Tokens
	if r == Dollars {
		p = (*int64)(a.Money)
	}
	if p == nil {
		return 0, false
	}
	return *p, true
}

// Set states the amount of a resource.
func (a *Amounts) Set(r Resource, n int64) {
	if r == Dollars {
		a.Money = new(Money(n))
	} else {
		a.Tokens = &n
	}
}

// Valid reports whether the amounts are in range.
func (a Amounts) Valid() bool { return a.Tokens == nil || 0 <= *a.Tokens && *a.Tokens <= MaxTokens }
