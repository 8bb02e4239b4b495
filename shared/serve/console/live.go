package console

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/serve/admin"
)

// livePages are those that assets/console.js fetches again while someone is there to read them.
var livePages = []string{
	"overview", "hops", "sessions", "sessions/show", "approvals", "approvals/decided",
	"approvals/{id}", "trees", "trees/show", "push", "push/show",
}

func (r Route) isLive() bool {
	return r.Method == http.MethodGet && slices.Contains(livePages, strings.TrimPrefix(r.Path, inWorkspace+"/"))
}

// polled reports whether the script made the request, and not a person.
func (v *visit) polled() bool { return v.r.Header.Get("X-Hopgate-Poll") != "" }

// Waiting returns how many approvals wait, as the tab's title has it. It is empty if
// none does, and if they cannot be read.
func (v *visit) Waiting() string {
	const most = 20
	found, _ := run(v, admin.ListApprovals, admin.Paged{Workspace: v.Workspace, Limit: most})
	switch {
	case found.Next != "":
		return "(" + strconv.Itoa(most) + "+) "
	case len(found.Items) > 0:
		return "(" + strconv.Itoa(len(found.Items)) + ") "
	}
	return ""
}

// waiting is all that a tab in the background asks for.
func waiting(v *visit) error {
	v.answer.Page = []byte(v.Waiting())
	return nil
}
