package emf_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hopgate/hopgate/shared/deploy/aws/emf"
)

func TestOnlyALineWithSamplesPublishesMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := slog.New(emf.NewHandler(&out, "prod"))
		log.InfoContext(emf.With(t.Context(), emf.Latency.Of(1.5), emf.Denied.Of(1)), "hop", "status", 403)
		log.InfoContext(t.Context(), "plain")
		const want = `"msg":"hop","status":403,"Latency":1.5,"Denied":1,"Deployment":"prod","_aws":{"Timestamp":946684800000,` +
			`"CloudWatchMetrics":[{"Namespace":"Hopgate","Dimensions":[["Deployment"]],` +
			`"Metrics":[{"Name":"Latency","Unit":"Milliseconds"},{"Name":"Denied"}]}]}}` + "\n"
		if got := out.String(); !strings.Contains(got, want) || !strings.HasSuffix(got, `"msg":"plain"}`+"\n") {
			t.Errorf("the log is\n%s", got)
		}
	})
}
