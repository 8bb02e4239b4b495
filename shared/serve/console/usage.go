package console

import (
	"maps"
	"net/url"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// usageRows is how many rows the page shows. A year's days fit.
const usageRows = 400

// A statement is the usage page: its filters and what they select.
type statement struct {
	Form form
	admin.UsagePage
	query url.Values
}

func usage(v *visit) error {
	in := admin.UsageQuestion{Workspace: v.Workspace, Limit: usageRows}
	s := statement{query: v.r.Form, Form: form{
		{Name: "by", Label: "Total by", Options: choices("Caller", search.ByAgent, search.ByUser, search.ByDay), into: &in.By},
		{Name: "caller", Label: "Caller", into: &in.Caller},
		{Name: "agent", Label: "Agent", into: &in.Agent},
		{Name: "user", Label: "User", into: &in.User},
		{Name: "since", Label: "Since (UTC)", Type: "datetime-local", Advanced: true, into: &in.Since},
		{Name: "until", Label: "Until (UTC)", Type: "datetime-local", Advanced: true, into: &in.Until},
	}}
	s.Form.submit(v, func() (err error) {
		// It waits for the sealer only before it would say that there is nothing.
		if s.UsagePage, err = run(v, admin.ShowUsage, in); err == nil && len(s.Rows) == 0 {
			in.Wait = true
			s.UsagePage, err = run(v, admin.ShowUsage, in)
		}
		return err
	})
	v.show("usage", "Usage", s)
	return nil
}

// Within returns the address of the page for one name alone, broken down another
// way, or "" if the name cannot be selected.
func (s statement) Within(d search.Dimension, name string) string {
	next := map[search.Dimension]search.Dimension{
		search.ByCaller: search.ByAgent, search.ByAgent: search.ByUser, search.ByUser: search.ByDay,
	}[d]
	if name == "" || next == "" {
		return ""
	}
	query := maps.Clone(s.query)
	query.Set(string(d), name)
	query.Set("by", string(next))
	return "usage?" + query.Encode()
}

// Share returns a row's part of the money, or failing that of the tokens or the calls.
func (s statement) Share(row search.UsageRow) string {
	switch {
	case s.Total.Money > 0:
		return percent(int(row.Money), int(s.Total.Money))
	case s.Total.Tokens > 0:
		return percent(int(row.Tokens), int(s.Total.Tokens))
	}
	return percent(int(row.Calls), int(s.Total.Calls))
}
