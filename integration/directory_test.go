package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// listed returns the agents that GET /a2a shows, each with its skills, once no card is pending.
func (w *world) listed(query string, options ...option) string {
	w.Helper()
	var r *response
	w.eventually("the directory is complete", func() bool {
		r = w.do(http.MethodGet, "/a2a"+query, "", options...).ok()
		return r.get("incomplete").IsZero()
	})
	var agents []string
	for agent := range r.get("agents").Elements() {
		var skills []string
		for skill := range agent.Get("skills").Elements() {
			skills = append(skills, skill.Get("id").Text())
		}
		agents = append(agents, fmt.Sprint(agent.Get("id").Text(), skills))
	}
	return strings.Join(agents, " ")
}

func (w *world) publishCards() {
	w.peer.serves("/shop/.well-known/agent-card.json", `{"name":"Shop","description":"Mail jo.doe@example.com or see `+w.peer.URL+`/docs","skills":[
{"id":"quote","name":"Price quotes","tags":["Billing"]},{"id":"refund","description":"Gives money back"},{"id":"purge","description":"Wipes orders"},
{"id":"audit"},{"id":"backdoor","description":"Clandestine"}]}`)
	w.peer.serves("/writer/.well-known/agent-card.json", `{"name":"Écrivain","description":"Writes about prices","skills":[{"id":"draft"}]}`)
}

func TestTheDirectoryShowsAndSearchesWhatTheCallerIsPermitted(t *testing.T) {
	w := newWorld(t, `
keys: [{id: planner, agent: planner, sha256: $HASH_planner}, {id: other, sha256: $HASH_other}, {id: reader, sha256: $HASH_reader, scopes: [a2a:read]}]
agents:
  - {id: shop, endpoint: $PEER/shop, skills: [quote, refund, purge, audit]}
  - {id: writer, endpoint: $PEER/writer}
  - {id: cardless, endpoint: $PEER/cardless, skills: [count, purge]}
pii: {action: REDACT}
policies:
  - {id: no-purge, source: planner, skill: purge, action: DENY}
  - {id: no-audit, when: "skill == 'audit' && key != 'other'", action: DENY}
  - {id: large, skill: refund, when: "data.exists(d, d.amount > 100)", action: DENY}`)
	w.publishCards()
	for query, want := range map[string]string{
		"":                         "cardless[count] shop[quote refund] writer[draft]",
		"?skill=&q=":               "cardless[count] shop[quote refund] writer[draft]",
		"?skill=REFUND":            "shop[quote refund]",
		"?skill=count":             "cardless[count]",
		"?skill=quote&skill=draft": "",
		"?q=price":                 "shop[quote refund] writer[draft]",
		"?q=billing+MONEY":         "shop[quote refund]",
		"?q=%C3%A9criv":            "writer[draft]",
		"?q=price&skill=draft":     "writer[draft]",
		"?from=shop":               "shop[quote refund] writer[draft]",

		// What is not shown cannot be found.
		"?skill=purge": "", "?skill=backdoor": "", "?q=wipes": "", "?q=clandestine": "", "?q=jo.doe": "", "?q=/docs": "",
	} {
		equal(t, "the agents for "+query, w.listed(query), want)
	}
	equal(t, "another key's", w.listed("?skill=purge", w.as("other")), "cardless[count purge] shop[quote refund purge audit]")
	equal(t, "those of a key that cannot send", w.listed("", w.as("reader")), "cardless[] shop[] writer[]")

	body := w.do(http.MethodGet, "/a2a", "").ok().body
	contains(t, "the directory", body, `"name":"Shop"`, "Mail [EMAIL_ADDRESS] or see "+w.URL()+"/a2a/shop",
		`"tags":["Billing"]`, `"card_state":"unavailable"`)
	equal(t, "it shows the agent's address", strings.Contains(body, w.peer.URL), false)
	queries := []string{"?skill=" + strings.Repeat("x", 257)}
	if target == "embedded" { // API Gateway decodes a query itself
		queries = append(queries, "?q=%zz", "?q=%ff")
	}
	for _, query := range queries {
		w.do(http.MethodGet, "/a2a"+query, "").refused(400, "A2A_INVALID_PARAMS")
	}
}

func TestTheDirectoryWithholdsACardThatWouldBeRefused(t *testing.T) {
	const agents = "agents: [{id: shop, endpoint: $PEER/shop}, {id: writer, endpoint: $PEER/writer}]\n"
	w := newWorld(t, agents)
	w.publishCards()
	contains(t, "with no rules", w.listed(""), "shop[quote")
	for _, c := range []struct{ settings, want string }{
		{"pii: {action: BLOCK}", "shop[] writer[draft]"}, {"discovery: {require-signed-cards: true}", "shop[] writer[]"},
	} {
		w.apply(agents + c.settings)
		w.eventually(c.settings+" holds", func() bool { return w.listed("") == c.want })
	}
}

func TestTheDirectoryOfAThousandAgentsDoesNotWaitForThoseThatAreDown(t *testing.T) {
	var fetches atomic.Int64
	over := make(chan struct{})
	cards := newServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch id := strings.Split(r.URL.Path, "/")[1]; id[len(id)-2:] {
		case "00":
			<-over
		case "01":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fetches.Add(1)
			fmt.Fprintf(w, `{"name":%q,"skills":[{"id":"do-%s"}]}`, id, id)
		}
	}))
	t.Cleanup(func() { close(over) })
	var settings strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&settings, "\n  - {id: a%03d, endpoint: %s/a%03d}", i, cards.URL, i)
	}
	w := newWorld(t, "agents:"+settings.String())
	w.eventually("every agent that is up has its skill", func() bool {
		r := w.do(http.MethodGet, "/a2a", "").ok()
		equal(t, "the agents listed", len(slices.Collect(r.get("agents").Elements())), 1000)
		return strings.Count(r.body, `"do-`) == 980
	})
	if target == "embedded" { // each of several instances has a cache of its own
		contains(t, "a search", w.do(http.MethodGet, "/a2a?skill=do-a999", "").ok().body, `{"agents":[{"id":"a999"`)
		equal(t, "the cards fetched", fetches.Load(), 980)
	}
}

func TestALongDirectoryComesInPages(t *testing.T) {
	skills := strings.Repeat(`{"id":"s","description":"`+strings.Repeat("é ", 400)+`"},`, 20)
	var settings strings.Builder
	for i := range 140 {
		fmt.Fprintf(&settings, "\n  - {id: a%03d, endpoint: $PEER}", i)
	}
	w := newWorld(t, "agents:"+settings.String())
	w.peer.serves("/.well-known/agent-card.json", `{"name":"Wordy","skills":[`+skills+`{"id":"last"}]}`)
	var first *response
	w.eventually("the first page is full", func() bool {
		first = w.do(http.MethodGet, "/a2a", "").ok()
		return first.get("next").IsSet() && first.get("incomplete").IsZero()
	})
	rest := w.listed("?from=" + first.get("next").Text())
	equal(t, "the agents whose last skill is shown", strings.Count(first.body+rest, "last"), 140)
}
