package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/protocol/card"
)

// A directory is the agents that a key may call.
type directory struct {
	Agents     []rawjson.Value `json:"agents"`              // of listings
	Incomplete bool            `json:"incomplete,omitzero"` // some cards are pending, so a search may have missed their agents
	Next       string          `json:"next,omitzero"`       // the from that gives the rest
}

type listing struct {
	ID          string              `json:"id"`
	URL         string              `json:"url"`
	Card        string              `json:"card"`
	CardState   hop.CardState       `json:"card_state,omitzero"`
	Name        string              `json:"name,omitzero"`
	Description string              `json:"description,omitzero"`
	Skills      []card.SkillSummary `json:"skills"`
}

func (s *Server) directory(_ http.ResponseWriter, r *http.Request, caller hop.Caller) (d directory, err error) {
	q, err := readDirectoryQuery(r.URL.RawQuery)
	if err != nil {
		return d, err
	}
	agents, err := s.Pipeline.Directory(r.Context(), caller, q.from)
	room := defaults.MaxDirectoryBytes
	for _, agent := range agents {
		if d.Incomplete = d.Incomplete || agent.State == hop.CardPending; !q.matches(agent) {
			continue
		}
		address := s.Pipeline.PublicURL + "/a2a/" + agent.ID
		entry := rawjson.Marshal(listing{agent.ID, address, address + cardPath, agent.State, agent.Name, agent.Description, agent.Skills})
		if room -= entry.Len(); room < 0 && len(d.Agents) > 0 {
			d.Next = agent.ID
			break
		}
		d.Agents = append(d.Agents, entry)
	}
	return d, err
}

// A directoryQuery selects the agents that have all its skills and all its words.
type directoryQuery struct {
	skills, words []string
	from          string
}

func readDirectoryQuery(raw string) (q directoryQuery, err error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return q, refusal.InvalidParams.New("the query is not URL-encoded; write %% as %%25 and ; as %%3B")
	}
	for _, name := range []string{"skill", "q"} {
		if text := strings.Join(values[name], " "); len(text) > defaults.MaxIdentifierBytes || !utf8.ValidString(text) {
			return q, refusal.InvalidParams.New("%s must be at most %d bytes of UTF-8", name, defaults.MaxIdentifierBytes)
		}
	}
	return directoryQuery{
		skills: slices.DeleteFunc(values["skill"], func(skill string) bool { return skill == "" }),
		words:  strings.Fields(strings.ToLower(strings.Join(values["q"], " "))),
		from:   values.Get("from"),
	}, nil
}

// matches looks only at what the caller is shown, so a search tells nothing of the rest.
func (q directoryQuery) matches(agent hop.Listing) bool {
	for _, wanted := range q.skills {
		if !slices.ContainsFunc(agent.Skills, func(s card.SkillSummary) bool { return strings.EqualFold(s.ID, wanted) }) {
			return false
		}
	}
	if len(q.words) == 0 {
		return true
	}
	texts := []string{agent.ID, agent.Name, agent.Description}
	for _, s := range agent.Skills {
		texts = append(append(texts, s.ID, s.Name, s.Description), s.Tags...)
	}
	text := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(q.words, func(word string) bool { return !strings.Contains(text, word) })
}

// A serverDirectory is the tool servers that a key may reach.
type serverDirectory struct {
	Servers []serverListing `json:"servers"`
}

type serverListing struct {
	ID  string `json:"id"`
	URL string `json:"url"`
}

func (s *Server) toolServers(_ http.ResponseWriter, r *http.Request, caller hop.Caller) (d serverDirectory, _ error) {
	ids, err := caller.ToolServers(r.Context())
	for _, id := range ids {
		d.Servers = append(d.Servers, serverListing{id, s.Pipeline.PublicURL + "/mcp/" + id})
	}
	return d, err
}
