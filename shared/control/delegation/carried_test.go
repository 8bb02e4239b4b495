package delegation_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

func TestAChainInBaggageIsIgnoredOnlyIfItIsAnothers(t *testing.T) {
	g := newGateway(t, "")
	baggage := http.Header{"Baggage": g.start("a", "b", "").ok().header["Baggage"]}

	late := g.call("b", "c", baggage, message(""))
	late.Time = late.Time.Add(25 * time.Hour)
	g.admit(late).is(refusal.ChainExpired)

	g.admit(g.call("b", "a", baggage, message(""))).is(refusal.DelegationLoop)
	keyAlone := g.call("b", "a", baggage, message(""))
	keyAlone.Caller.Agent, keyAlone.Caller.Key = "", "b"
	g.admit(keyAlone).ok()
}
