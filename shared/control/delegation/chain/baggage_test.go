package chain_test

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/baggage"

	"github.com/hopgate/hopgate/shared/control/delegation/chain"
)

func TestAChainIsFoundHoweverBaggageIsWritten(t *testing.T) {
	for lines, want := range map[string]string{
		"hopgate-chain=1.a":                                       "1.a",
		"a=b , hopgate-chain = 1.a ;p=q, c=d":                     "1.a",
		"a=b\nHopgate%2DChain=1%2Ea":                              "1.a",
		"broken,,hopgate-chain=%zz,hopgate-chain=1.a":             "1.a",
		"x-hopgate-chain=1.a,a=hopgate-chain,b;hopgate-chain=1.a": "",
		strings.Repeat("hopgate-chain=1,", 100):                   "1 1 1 1",
	} {
		if got := strings.Join(chain.InBaggage(http.Header{"Baggage": strings.Split(lines, "\n")}), " "); got != want {
			t.Errorf("%q offers %q, want %q", lines, got, want)
		}
	}
}

// OpenTelemetry's Python library reads each of these as the chain's name, and keeps
// the last member of a name.
func TestACallersMemberCannotTakeTheChainsPlace(t *testing.T) {
	for _, name := range []string{"hopgate-chain+", "+hopgate-chain", "hopgate-chain%1F", "%20hopgate%2Dchain"} {
		header := http.Header{"Baggage": {name + "=other,user=ann"}}
		if chain.SetBaggage(header, "1.a"); header.Get("Baggage") != "hopgate-chain=1.a,user=ann" {
			t.Errorf("%s: the agent is sent %q", name, header.Get("Baggage"))
		}
	}
}

func TestBaggageKeepsOneChainAndStaysReadable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		header := http.Header{}
		for range random.IntN(150) {
			name := []string{"hopgate-chain", "user", "team"}[random.IntN(3)]
			header.Add("Baggage", name+"="+strings.Repeat("v", random.IntN(1<<random.IntN(11))))
		}
		token := []string{"", "1." + strings.Repeat("t", 2000)}[random.IntN(2)]
		chain.SetBaggage(header, token)

		read, err := baggage.Parse(header.Get("Baggage"))
		if err != nil || read.Member("hopgate-chain").Value() != token || !slices.Equal(chain.InBaggage(header), strings.Fields(token)) {
			t.Fatalf("%v, in %q", err, header)
		}
	}
}

func FuzzNoOtherChainSurvivesInBaggage(f *testing.F) {
	f.Add("a=b , Hopgate%2DChain = 1.a ;p=q, c=d")
	f.Add("hopgate+chain=1.a,,hopgate-chain=%zz")
	f.Fuzz(func(t *testing.T, offered string) {
		header := http.Header{"Baggage": {offered}}
		chain.SetBaggage(header, "1.mine")
		if got := chain.InBaggage(header); !slices.Equal(got, []string{"1.mine"}) {
			t.Errorf("the peer is offered %q", got)
		}
		rest := chain.MoveBaggage(http.Header{}, offered)
		if got := chain.InBaggage(http.Header{"Baggage": {rest}}); got != nil {
			t.Errorf("%q stayed behind in %q", got, rest)
		}
	})
}
