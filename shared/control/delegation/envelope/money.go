package envelope

import (
	"errors"
	"strconv"

	"github.com/hopgate/hopgate/shared/base/money"
)

// Money is an amount of a budget or a report, which is at most [MaxMoney].
type Money money.USD

// The largest amounts. A whole tree of them cannot overflow.
const (
	Dollar    = Money(money.Dollar)
	MaxMoney  = 1e6 * Dollar
	MaxTokens = 1e15
)

var errMoney = errors.New("must be a decimal number of dollars from 0 to 1000000")

// UnmarshalJSON reads an amount exactly, dropping what is less than a billionth.
func (m *Money) UnmarshalJSON(data []byte) error {
	var amount money.USD
	if amount.UnmarshalJSON(data) != nil || Money(amount) > MaxMoney {
		return errMoney
	}
	*m = Money(amount)
	return nil
}

// MarshalJSON writes the amount as a number.
func (m Money) MarshalJSON() ([]byte, error) { return money.USD(m).MarshalJSON() }

func (m Money) String() string { return money.USD(m).String() }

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

// Display is Format for a page: dollars have their cents, and tokens their digits grouped.
func (r Resource) Display(n int64) string {
	if r == Dollars {
		return money.USD(n).Price()
	}
	text := r.Format(n)
	for i := len(strconv.FormatInt(n, 10)) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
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
