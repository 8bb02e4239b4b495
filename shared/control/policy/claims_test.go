package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/control/policy"
)

func TestARuleMayReadOnlyTheClaimsThatAreListed(t *testing.T) {
	for when, unlisted := range map[string]string{
		"!('finance' in user.groups) && user.subject != user.issuer": "",
		"'a' in user['cognito:groups'] || user[skill] == 1":          "",
		"data.exists(user, user.name == 'a')":                        "",
		"metadata.user.name == 'a'":                                  "",
		"has(user.roles) && 'intern' in user.roles":                  "roles",
		"data.exists(d, d.owner != user['custom:team'])":             "custom:team",
		"user.address.country == 'NO'":                               "address",
	} {
		err := policy.Settings{Policies: []policy.Rule{{When: when}}}.CheckClaims([]string{"groups", "cognito:groups"})
		if (err == nil) != (unlisted == "") || err != nil && !strings.Contains(err.Error(), fmt.Sprintf("%q", unlisted)) {
			t.Errorf("%s: got %v; want an error only for %q", when, err, unlisted)
		}
	}
}
