package console

import (
	"slices"
	"sync"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// results are a search's filters and what it found.
type results struct {
	Form form
	admin.HistoryPage
}

// runSearch runs a list with the filters that all have, and those given. It waits
// for the sealer only before it would say that there is nothing.
func runSearch[In any](v *visit, op admin.Operation[In, admin.HistoryPage], in *In, q *admin.Search, filters ...*input) (found results) {
	q.Paged = v.paged()
	found.Form = slices.Concat(form{
		{Name: "session", Label: "Session", into: &q.Session},
		{Name: "trace", Label: "Trace", into: &q.Trace},
		{Name: "agent", Label: "Agent", into: &q.Agent},
	}, filters, form{
		{Name: "since", Label: "Since (UTC)", Type: "datetime-local", Advanced: true, into: &q.Since},
		{Name: "until", Label: "Until (UTC)", Type: "datetime-local", Advanced: true, into: &q.Until},
	})
	found.Form.submit(v, func() (err error) {
		if found.HistoryPage, err = run(v, op, *in); err == nil && len(found.Items) == 0 && found.Next == "" && !v.polled() {
			q.Wait = true
			found.HistoryPage, err = run(v, op, *in)
		}
		return err
	})
	return found
}

func hops(v *visit) error {
	var in admin.HopSearch
	v.show("hops", "Hops", runSearch(v, admin.ListHops, &in, &in.Search,
		&input{
			Name: "decision", Label: "Decision",
			Options: choices("Any", search.Allowed, search.Held, search.Denied, search.Failed), into: &in.Decision,
		},
		&input{Name: "code", Label: "Reason", Suggestions: reasons(), into: &in.Code},
		&input{Name: "source", Label: "From", Advanced: true, into: &in.Source},
		&input{Name: "target", Label: "To", Advanced: true, into: &in.Target},
		&input{
			Name: "supporting", Label: "Include card fetches and MCP's supporting calls",
			Type: "checkbox", Advanced: true, into: &in.Supporting,
		},
	))
	return nil
}

// reasons returns why a hop can be denied or fail, in the words that pages show.
var reasons = sync.OnceValue(func() []string {
	all := []string{words(audit.AgentError)}
	for _, kind := range refusal.All() {
		if kind.Control() != "" {
			all = append(all, words(kind.Code))
		}
	}
	slices.Sort(all)
	return all
})

func receipt(v *visit) error {
	document, err := run(v, admin.Receipt, v.named())
	return v.download("receipt-"+v.named().ID+".json", document, err)
}
