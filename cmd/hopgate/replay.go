package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
	"github.com/hopgate/hopgate/shared/workspace/trial"
)

func (f policyTestFlags) runReplay(cmd *cobra.Command) error {
	draft, err := f.declared(cmd, f.workspace)
	if err != nil {
		return err
	}
	users, err := f.describedUsers(cmd, &draft)
	if err != nil {
		return err
	}
	// An agent has the skills that the gateway knows of, and any that the draft adds.
	offers := map[string]call.Offer{}
	var unknown error
	replay, err := trial.NewReplay(draft.Settings, func(agent string) call.Offer {
		offer, ok := offers[agent]
		if !ok && unknown == nil {
			offer, unknown = request(cmd, admin.ShowSkills, admin.Named{Workspace: draft.ID, ID: agent})
			declared := trial.Declared(draft)(agent)
			offer.Skills, offer.Complete = append(offer.Skills, declared.Skills...), offer.Complete || declared.Complete
			offers[agent] = offer
		}
		return offer
	}, users...)
	if err != nil {
		return err
	}
	var search admin.HopSearch
	search.Workspace, search.Since, search.Limit = draft.ID, f.since, defaults.MaxHistoryPage
	progress, hops := newProgress(cmd, "replayed"), 0
	for entry, err := range each(searchPages(cmd, admin.ListHops, &search, &search.Search)) {
		if err = cmp.Or(err, unknown); err != nil {
			progress.erase()
			return err
		}
		replay.Add(entry.Event)
		hops++
		progress.report("%d hops", hops)
	}
	if progress.erase(); unknown != nil {
		return unknown
	}
	return output(cmd, replay.Report(), showReplay)
}

// describedUsers reads the file of users, and asks how each is recorded. Only their
// subjects are sent.
func (f policyTestFlags) describedUsers(cmd *cobra.Command, draft *registry.Workspace) (users []call.User, err error) {
	if f.users == "" {
		return nil, nil
	}
	users, err = parseYAML(cmd, f.users, func(text string) ([]call.User, error) { return trial.ParseUsers(text, &draft.Settings) })
	if err != nil {
		return nil, err
	}
	for i, user := range users {
		recorded, err := request(cmd, admin.RecordUser, admin.UserQuery{
			Named: admin.Named{Workspace: draft.ID, ID: user.Issuer}, Subject: user.Subject,
		})
		if err != nil {
			return nil, err
		}
		users[i].Recorded = recorded.User
	}
	return users, nil
}

func showReplay(w io.Writer, r trial.Report) {
	table("No recorded hop would be decided differently.", "HOPS\tWAS\tWOULD BE\tRULE\tSOURCE\tTARGET\tSKILL\tOPERATION\tEXAMPLE",
		func(g trial.Group) []string {
			return []string{
				strconv.Itoa(g.Hops), string(g.Was), cmp.Or(string(g.Now), "unknown"),
				g.Rule, g.Source, g.Target, g.Skill, g.Operation, g.Example,
			}
		})(w, slices.Concat(r.Changed, r.Unknown))
	count := func(groups []trial.Group) (hops int) {
		for _, g := range groups {
			hops += g.Hops
		}
		return hops
	}
	fmt.Fprintf(w, "Of %d hops, %d would change, %d would not, %d cannot be told, and %d never reached the policy.\n",
		r.Hops, count(r.Changed), r.Unchanged, count(r.Unknown), r.Unjudged)
	if len(r.Unreplayable) > 0 {
		fmt.Fprintf(w, "These rules cannot be replayed, because a message's data and metadata are never recorded: %s\n",
			strings.Join(r.Unreplayable, ", "))
	}
}
