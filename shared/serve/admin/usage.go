package admin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// ShowUsage totals what a workspace's sealed events say was used.
var ShowUsage = define("GET", "/workspaces/{workspace}/usage", auditors, (*Service).showUsage,
	"Total calls, tokens and money by caller, agent, user and day")

// A UsageQuestion asks about every UTC day that overlaps a range of time.
type UsageQuestion struct {
	Workspace string    `json:"workspace"`
	By        string    `json:"by,omitzero"`    // such as "day,agent"; the default is caller
	Since     time.Time `json:"since,omitzero"` // the default is the start of the month
	Until     time.Time `json:"until,omitzero"`

	Caller string `json:"caller,omitzero"`
	Agent  string `json:"agent,omitzero"`
	User   string `json:"user,omitzero"` // as events show it

	Offset int  `json:"offset,omitzero"` // rows to skip
	Limit  int  `json:"limit,omitzero"`
	Wait   bool `json:"wait,omitzero"` // for the events recorded so far to be sealed
}

// A UsagePage is some of the rows, and the total of all of them.
type UsagePage struct {
	search.Usage
	More int `json:"more_rows,omitzero"` // after these
}

func (s *Service) showUsage(ctx context.Context, _ Operator, in UsageQuestion) (page UsagePage, err error) {
	if in.Offset < 0 || in.Limit < 0 || in.Limit > defaults.MaxUsageRows {
		return page, refusal.InvalidParams.New("limit must be from 1 to %d, and offset 0 or more", defaults.MaxUsageRows)
	}
	query := search.UsageQuery{From: in.Since, Until: in.Until, Caller: in.Caller, Agent: in.Agent, User: in.User}
	unsealed := false
	if query.By, err = search.ParseDimensions(in.By); err == nil && in.Wait {
		unsealed, err = s.awaitSealer(ctx, in.Workspace)
	} else if err == nil {
		err = s.requireChain(ctx, in.Workspace)
	}
	if err == nil {
		page.Usage, err = s.history.Usage(ctx, in.Workspace, query)
	}
	if errors.Is(err, search.ErrUsage) {
		return UsagePage{}, refusal.InvalidParams.New("%v", err)
	}
	rest := page.Rows[min(in.Offset, len(page.Rows)):]
	page.Rows = rest[:min(cmp.Or(in.Limit, defaults.MaxUsageRows), len(rest))]
	page.More, page.Behind = len(rest)-len(page.Rows), page.Behind || unsealed
	return page, chainError(err)
}
