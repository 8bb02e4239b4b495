package functions_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/serve/rotation"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func TestEveryRouteHasADeclaredFunctionWithCode(t *testing.T) {
	for _, route := range api.Routes {
		if !slices.ContainsFunc(functions.All, func(f functions.Function) bool { return f.Name == route.Function }) {
			t.Errorf("%s is served by %s, which functions.All lacks", route.Path, route.Function)
		}
	}
	for _, f := range functions.All {
		if _, err := os.Stat(filepath.Join(string(f.Name), "main.go")); err != nil {
			t.Error(err)
		}
	}
}

func TestNoFunctionThatTakesCallsHoldsWhatReachesApprovers(t *testing.T) {
	for _, f := range functions.All {
		used := slices.Concat(f.Decrypts, f.Encrypts)
		if slices.Contains(used, approval.LinkPurpose) && f.Name != api.Approve && f.Name != "approvalstep" {
			t.Errorf("%s can make an approver's link", f.Name)
		}
		if slices.Contains(used, registry.SecretPurpose) && f.Name != api.Admin && f.Name != "approvalstep" {
			t.Errorf("%s can open an approver's webhook", f.Name)
		}
	}
}

func TestEveryPurposeIsEitherRotatedOrFixed(t *testing.T) {
	for _, f := range functions.All {
		for _, purpose := range slices.Concat(f.Decrypts, f.Encrypts) {
			if slices.Contains(rotation.Names(), purpose) == slices.Contains(rotation.Fixed, purpose) {
				t.Errorf("%s uses %s, which must be in one of rotation.Purposes and rotation.Fixed", f.Name, purpose)
			}
		}
	}
}
