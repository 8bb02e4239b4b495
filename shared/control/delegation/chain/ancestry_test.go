package chain_test

import (
	"slices"
	"testing"

	"github.com/hopgate/hopgate/shared/control/delegation/chain"
)

func FuzzAnAncestryFromAPartnerIsPassedOnUnchanged(f *testing.F) {
	text, _ := chain.Ancestry{chain.NewLink("org", "a", ""), chain.NewLink("org", "b", "plan")}.MarshalText()
	f.Add(string(text))
	f.Add(string(text[:33]) + "\n=")
	f.Fuzz(func(t *testing.T, text string) {
		var read, again chain.Ancestry
		if read.UnmarshalText([]byte(text)) != nil {
			return
		}
		written, _ := read.MarshalText()
		if err := again.UnmarshalText(written); err != nil || !slices.Equal(again, read) || len(written) > len(text) {
			t.Fatalf("%q came back as %q, %v", text, written, err)
		}
	})
}
