//go:build interop

package interop

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// The 1.0 clients verify the card's signature as they discover it.
func TestDiscovery(t *testing.T) {
	forEachPair(t, func(p pair) {
		card, _ := p.do("discover", "{}")
		equal(p, "the card", fmt.Sprint(card.Name, card.Skills), "Echo[{echo}]")
		equal(p, "it is signed", len(card.Signatures) > 0, true)
	})
}

func TestEveryKindOfPartComesBack(t *testing.T) {
	forEachPair(t, func(p pair) {
		more := p.spelt(
			`,{"kind":"data","data":{"to":["jo.doe@example.com",1.5]}}
			,{"kind":"file","file":{"name":"a.txt","mimeType":"text/plain","bytes":"aGk/Pz4+"}}
			,{"kind":"file","file":{"name":"b.pdf","mimeType":"application/pdf","uri":"https://files.example/b"}}`,
			`,{"data":{"to":["jo.doe@example.com",1.5]}}
			,{"filename":"a.txt","mediaType":"text/plain","raw":"aGk/Pz4+"}
			,{"filename":"b.pdf","mediaType":"application/pdf","url":"https://files.example/b"}`)
		const rendered = `{"to":["jo.doe@example.com",1.5]}<a.txt text/plain aGk/Pz4+><b.pdf application/pdf https://files.example/b>`
		for _, op := range []string{"send", "stream"} {
			reply, said := p.do(op, p.params(message{text: "reply", more: more}))
			equal(p, op+": the message", reply.state()+said, p.screened("reply"+rendered))

			task, said := p.do(op, p.params(message{text: "Café 🛰", more: more}))
			equal(p, op+": the state", task.state(), "completed")
			equal(p, op+": the artifact", said, p.signed("Café 🛰"+rendered))
		}
	})
}

func TestATaskThatNeedsInputIsContinuedAndRead(t *testing.T) {
	forEachPair(t, func(p pair) {
		for _, op := range []string{"send", "stream"} {
			asked, said := p.do(op, p.params(message{text: "ask"}))
			equal(p, op+": the first turn", asked.state()+": "+said, "input-required: "+question)

			done, said := p.do(op, p.params(message{text: "Oslo", task: asked}))
			equal(p, op+": the second turn", done.state()+": "+said, "completed: "+p.signed("Oslo"))
			equal(p, op+": its task", done.task()+done.ContextID, asked.task()+asked.ContextID)

			read, said := p.do("get", about(asked))
			equal(p, "the task", read.state()+": "+said, "completed: "+p.signed("Oslo"))
			read, _ = p.do("get", fmt.Sprintf(`{"id":%q,"historyLength":1}`, asked.task()))
			equal(p, "the length of its history", len(read.History), 1)
		}
	})
}

func TestASubscriberSeesItsTaskCancelled(t *testing.T) {
	forEachPair(t, func(p pair) {
		task, _ := p.do("send", p.params(message{text: "wait", detached: true}))
		var states []string
		for event, err := range p.try("resubscribe", about(task)) {
			if err != nil {
				p.Fatalf("resubscribe, after %v: %v", states, err)
			}
			equal(p, "the event's task", event.task(), task.task())
			if len(states) == 0 && p.client.version == a2a.V10 {
				equal(p, "the first event's own ID", event.ID, task.task()) // only a task has one
			}
			if states = append(states, event.state()); len(states) == 1 { // so events are not held back
				cancelled, _ := p.do("cancel", about(task))
				equal(p, "the cancelled task", cancelled.state(), "canceled")
			}
		}
		if len(states) < 2 || states[len(states)-1] != "canceled" {
			p.Errorf("the subscriber saw %v; want the task and then its cancellation", states)
		}
	})
}

func TestAClientListsItsOwnTasksPageByPage(t *testing.T) {
	forEachPair(t, func(p pair) {
		switch {
		case p.client.name == "js-03" || p.client.name == "py-03":
			p.Skip("this SDK has no call to list tasks")
		case p.agent.name == "js-03" || p.agent.name == "py-03": // nor a way to answer one
			p.refused("list", "{}", "not found")
			return
		}
		var sent, listed []string
		for range 3 {
			task, _ := p.do("send", p.params(message{text: "Hello"}))
			sent = append(sent, task.task())
		}
		var page answer
		for _, size := range []int{2, 1} {
			page, _ = p.do("list", fmt.Sprintf(p.spelt(
				`{"page_size":2,"include_artifacts":true,"page_token":%q}`,
				`{"pageSize":2,"includeArtifacts":true,"pageToken":%q}`), page.NextPageToken))
			equal(p, "the page's tasks, of the total", fmt.Sprint(len(page.Tasks), page.TotalSize), fmt.Sprint(size, 3))
			for _, task := range page.Tasks {
				equal(p, "a listed task", task.said(), p.signed("Hello"))
				listed = append(listed, task.task())
			}
		}
		equal(p, "the last page's token", page.NextPageToken, "")
		slices.Sort(sent)
		slices.Sort(listed)
		equal(p, "the listed tasks", fmt.Sprint(listed), fmt.Sprint(sent))
	})
}

func TestAClientShowsWhyItWasRefused(t *testing.T) {
	forEachPair(t, func(p pair) {
		denial := "A2A_POLICY_DENIED.*no-deletes"
		if p.client.name == "py-10-rest" {
			denial = "403" // it shows the words only of the protocol's own errors
		}
		for _, op := range []string{"send", "stream"} {
			p.refused(op, p.params(message{text: "Hello", skill: "delete_all"}), denial)
		}
		for _, op := range []string{"get", "cancel", "resubscribe"} {
			reason := "A2A_TASK_NOT_FOUND"
			if p.client.name == "js-03" && op != "resubscribe" {
				reason = "TaskNotFoundError" // it puts its own words to the protocol's codes
			}
			p.refused(op, `{"id":"another"}`, reason)
		}
	})
}

func TestAClientShowsTheAgentsOwnError(t *testing.T) {
	forEachPair(t, func(p pair) {
		task, _ := p.do("send", p.params(message{text: "Hello"}))
		p.refused("cancel", about(task), "cancel")
		for _, op := range []string{"send", "stream"} {
			p.refused(op, p.params(message{text: "More", task: task}), "terminal state|invalid params|not supported") // as the SDKs word it
		}
	})
}
