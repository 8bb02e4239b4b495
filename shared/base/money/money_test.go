package money_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hopgate/hopgate/shared/base/money"
)

func TestAnAmountIsReadAsItWasWritten(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		want := money.USD(r.Int64() >> r.IntN(64))
		var got money.USD
		if err := got.UnmarshalJSON([]byte(want.String())); err != nil || got != want {
			t.Fatalf("%s was read as %s, %v", want, got, err)
		}
	}
	for _, bad := range []string{"", "-1", "1e10", "$5", "NaN", "1/2"} {
		if new(money.USD).UnmarshalJSON([]byte(bad)) == nil {
			t.Errorf("%q was read", bad)
		}
	}
}

func TestAPriceHasAtLeastTwoPlaces(t *testing.T) {
	for amount, want := range map[money.USD]string{0: "$0.00", 50e9: "$50.00", 15e8: "$1.50", 1234e5: "$0.1234"} {
		if got := amount.Price(); got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

func TestASumDoesNotWrapAround(t *testing.T) {
	if small, large := money.Sum[int64](2, 3), money.Sum[int64](math.MaxInt64-1, 3); small != 5 || large != math.MaxInt64 {
		t.Errorf("got %d and %d", small, large)
	}
}
