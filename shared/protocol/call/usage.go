package call

import "github.com/hopgate/hopgate/shared/base/money"

// Usage is what a peer says that some work has used, without the work that it
// handed on to others.
type Usage struct {
	Tokens int64     `json:"tokens,omitzero"`
	Money  money.USD `json:"money_usd,omitzero"`
}

// IsZero reports whether nothing was used.
func (u Usage) IsZero() bool { return u == Usage{} }

// Max returns the higher of each figure in two reports of the same work.
func (u Usage) Max(other Usage) Usage {
	return Usage{max(u.Tokens, other.Tokens), max(u.Money, other.Money)}
}

// Beyond returns how far each figure has risen since an earlier report of the same work.
func (u Usage) Beyond(earlier Usage) Usage {
	return Usage{max(u.Tokens-earlier.Tokens, 0), max(u.Money-earlier.Money, 0)}
}

// A Payer is who asked for some work. It is kept with the work, because the
// report of its usage can come later and through someone else.
type Payer struct {
	Key    string `json:"key"`
	Agent  string `json:"agent,omitzero"`  // that the key speaks for
	User   string `json:"user,omitzero"`   // as recorded
	Capped bool   `json:"capped,omitzero"` // the key had a cap on its spend
}

// Payer returns who pays for the work that the call asks for.
func (f *Facts) Payer() Payer {
	return Payer{f.Caller.Key, f.Caller.Agent, f.User.Recorded, f.Caller.SpendCapped}
}
