// Package push carries a peer's notifications to the caller that asked for them.
//
// The peer never learns the caller's webhook. An [Exchange] swaps it for a
// signed callback on the way out, and back again in replies. What the peer
// posts to the callback is checked, screened and put in a durable queue, which
// the request itself and then [Service.Step] deliver in order.
package push

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/parcel"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/webhook"
)

// The store spaces that this package uses.
const (
	ConfigSpace store.Space = "push-config"
	QueueSpace  store.Space = "push-queue"
	DeadSpace   store.Space = "push-dead"
)

// The data keys that this package uses.
const (
	CallbackPurpose keyring.Purpose = "push-callback" // signs callbacks and makes their tokens
	ConfigPurpose   keyring.Purpose = "push-config"
	BodyPurpose     keyring.Purpose = "push-body" // also the folder of large bodies
	SigningPurpose  keyring.Purpose = "push-signing"
)

// Timer is the kind of timer that runs [Service.Step].
const Timer timers.Kind = "push"

// A Service is push notifications for every workspace. It is safe for
// concurrent use, and any number of them can share a store.
type Service struct {
	Store     store.Store
	Depot     parcel.Depot
	Timers    timers.Timers
	Screen    *screen.Screen
	Webhooks  *webhook.Client
	Egress    egress.Rules
	PublicURL string // where peers reach the deployment
	Directory Directory

	// Judge has the guardrails judge a notification of an agent that is guarded. It
	// returns their findings, and the refusal if they stop it.
	Judge func(ctx context.Context, workspace string, hop audit.Hop, screened *screen.Result) (map[string]string, error)
}

// A Directory knows each workspace's configuration.
type Directory interface {
	// Standing returns what holds now for an agent's notifications, or the
	// refusal for a suspended workspace or an inactive agent.
	Standing(ctx context.Context, workspace, agent string) (Standing, error)
}

// A Standing is the part of a workspace's configuration that governs one
// agent's notifications.
type Standing struct {
	Settings  Settings
	Screen    *screen.Rules
	Guarded   bool // guardrails judge its replies
	PinnedKey any  // a parsed public key, or nil
}

// A Scope says whose call a configuration belongs to.
type Scope struct {
	Workspace string
	Agent     string
	Caller    string // the identity that owns tasks
	Settings  Settings
	Hop       audit.Hop   // notifications are recorded under its names
	Origin    task.Origin // of the task, should a notification be the first news of it

	// Alias is the gateway's own ID for the task, if it gave the caller one.
	// Notifications and replies name the task by it.
	Alias string
}

// Secret returns the newest secret that verifies the signatures on one caller's
// deliveries. Each caller has its own, so none can forge another's.
func (s *Service) Secret(ctx context.Context, workspace, caller string) (webhook.Secret, error) {
	secrets, err := s.secrets(ctx, workspace, caller)
	if err != nil {
		return nil, err
	}
	return secrets[0], nil
}

// secrets returns the caller's secrets, newest first. A delivery is signed with
// all of them, since a receiver may still hold any that is not retired.
func (s *Service) secrets(ctx context.Context, workspace, caller string) (secrets []webhook.Secret, err error) {
	keys, err := s.Depot.Keyring.Accepted(ctx, SigningPurpose)
	for _, key := range keys {
		secrets = append(secrets, key.MAC(workspace, caller))
	}
	return secrets, err
}

// hash makes a key's part from names that could be anything.
func hash(names ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", names))
	return hex.EncodeToString(sum[:16])
}

// erase is a deletion that can have a condition and be part of a transaction.
func erase(key store.Key, condition store.Condition) *store.Put {
	return &store.Put{Key: key, Expires: time.Unix(1, 0), If: condition}
}
