package days

import (
	"net/http"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func TestANotificationIsTriedForADayAndThenIsADeadLetter(t *testing.T) {
	inWorld(t, "", func(w *world) {
		w.webhookDown.Store(true)
		w.contains("the message", w.send(w.Context(), `{"pushNotificationConfig":{"url":"`+outside+`/webhook"}}`), "200 ")
		callback := w.postsTo("/agent")[0].body.Get("params", "configuration", "pushNotificationConfig")
		began, all := time.Now(), admin.LetterSearch{Paged: admin.Paged{Workspace: "acme"}}
		w.contains("the notification", w.do(w.Context(), http.MethodPost, callback.Get("url").Text(),
			`{"kind":"task","id":"t","contextId":"c","status":{"state":"completed"}}`,
			"X-A2A-Notification-Token", callback.Get("token").Text()), "200 ")
		id := w.postsTo("/webhook")[0].id

		pass(22 * time.Hour)
		w.equal("the dead letters within the day", len(operate(w, admin.ListDeadLetters, all).Items), 0)
		w.contains("the backlog", operate(w, admin.ListBacklogs, all).Items, id, "HTTP 503")

		pass(2*time.Hour + time.Minute)
		tries, dead := w.postsTo("/webhook"), operate(w, admin.ListDeadLetters, all).Items
		if lasted := tries[len(tries)-1].at.Sub(began); len(dead) != 1 || lasted < 23*time.Hour || lasted > 24*time.Hour {
			w.Fatalf("after tries for %v the dead letters are %v", lasted, dead)
		}
		w.contains("the dead letter", dead[0], id+" dead payments", "HTTP 503")
		w.equal("its tries", dead[0].Tries, len(tries))
		w.equal("the backlog", len(operate(w, admin.ListBacklogs, all).Items), 0)
		pass(3 * time.Hour)
		w.equal("the tries, hours on", len(w.postsTo("/webhook")), len(tries))

		letters := admin.Letters{Workspace: "acme", IDs: []string{id}}
		for range 2 {
			w.equal("a replay while the webhook is down", operate(w, admin.ReplayDeadLetters, letters).Items[0],
				push.Fate{ID: id, State: push.Retrying, Problem: "the webhook answered HTTP 503"})
		}
		w.webhookDown.Store(false)
		pass(time.Hour)
		w.equal("its fate", operate(w, admin.ShowLetters, letters).Items[0].State, push.Delivered)
		w.equal("the tries of the replay", len(w.postsTo("/webhook"))-len(tries), 2)
	})
}
