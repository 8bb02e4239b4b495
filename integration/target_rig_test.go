//go:build aws && linux

package integration

import (
	"testing"

	"github.com/hopgate/hopgate/integration/rig"
)

func init() {
	targets["rig"] = func(dir string) (Deployment, error) {
		return rig.Start(dir, "audit-archive: true, mail-from: gateway@example.com")
	}
	locally := startOwn
	startOwn = func(t *testing.T) ownDeployment {
		shared, ok := deployment.(*rig.Rig)
		if !ok {
			return locally(t)
		}
		own, err := shared.App.Deploy(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { equal(t, "what AWS would not allow", own.Close(), nil) }) // such as an instance's crash
		own.SetSpread(1)
		own.StartSources()
		return own
	}
}
