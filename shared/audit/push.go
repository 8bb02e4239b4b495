package audit

// Events of a push notification. All of one notification's events share a hop ID.
const (
	PushNotification Type = "A2A_PUSH_NOTIFICATION" // it was accepted, refused or dropped as a repeat
	PushDelivered    Type = "A2A_PUSH_DELIVERED"
	PushDeadLettered Type = "A2A_PUSH_DEAD_LETTERED"
	PushReplayed     Type = "A2A_PUSH_REPLAYED"
	PushDiscarded    Type = "A2A_PUSH_DISCARDED"
)

// Push says which notification an event is about, and what became of it.
type Push struct {
	NotificationID string `json:"notification_id,omitzero"`
	ConfigHopID    string `json:"push_config_hop_id,omitzero"` // the hop that asked for notifications
	PushOrigin     string `json:"push_origin,omitzero"`        // "agent" or "gateway"
	PushRepeat     bool   `json:"push_repeat,omitzero"`
	PushTries      int    `json:"push_tries,omitzero"`
	PushProblem    string `json:"push_problem,omitzero"`
	WebhookStatus  int    `json:"webhook_status,omitzero"`
}
