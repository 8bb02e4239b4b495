// Package functions declares each Lambda function and all that its role may
// do. The code of each is in the directory of the same name.
package functions

import (
	"iter"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/control/lease"
	"github.com/hopgate/hopgate/shared/control/pin"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/quota"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/control/session"
	"github.com/hopgate/hopgate/shared/control/task"
	"github.com/hopgate/hopgate/shared/control/usage"
	"github.com/hopgate/hopgate/shared/port/jwks"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/webhook"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/serve/rotation"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Function is one Lambda function.
type Function struct {
	Name     api.Function
	Timeout  time.Duration
	MemoryMB int
	Grants
}

// Grants are a function's role.
type Grants struct {
	Reads  spaces
	Puts   spaces // it adds items, and can neither read nor remove one
	Writes spaces // it also reads

	// A purpose also names the folder of its large bodies.
	Decrypts purposes // it uses data keys that another function made
	Encrypts purposes // it also makes the first key
	Rotates  purposes // it adds later keys, without seeing them

	Starts kinds // of timer

	Peers       bool // it acts as workspaces' roles
	Mails       bool // it sends mail from the deployment's address
	Signs       bool // it signs checkpoints, keeps their copies, writes the archive and makes new signing keys
	Administers bool // it reads the operator token, the archive, and the settings that the doctor checks
}

type (
	spaces   = []store.Space
	purposes = []keyring.Purpose
	kinds    = []timers.Kind
)

// Sealer is the function that the table's stream and a schedule invoke.
const Sealer api.Function = "sealer"

// Steps yields each kind of timer, and the function that runs its step.
func Steps() iter.Seq2[timers.Kind, api.Function] {
	return func(yield func(timers.Kind, api.Function) bool) {
		_ = yield(approval.Timer, approvalStep) && yield(push.Timer, pushStep)
	}
}

const (
	approvalStep api.Function = "approvalstep"
	pushStep     api.Function = "pushstep"
)

// longest is the most that Lambda allows.
const longest = 15 * time.Minute

// waitingMB is the memory of the functions that carry plain hops. They mostly wait
// for a peer, and Lambda bills that time by their size.
const waitingMB = 128

// All is every function of a deployment.
var All = []Function{
	{api.Send, longest, waitingMB, messages},
	{api.Stream, longest, 256, join(messages, streams)},
	{api.RPC, longest, waitingMB, join(messages, streams)},
	{api.MCP, longest, waitingMB, join(calls, Grants{Writes: spaces{pin.Space}})},
	{api.Tasks, longest, 256, join(hops, callers, ownedTasks, trees, admissions, Grants{
		Encrypts: purposes{approval.HeldPurpose, approval.PreviewPurpose}, // an admission can be held
	})},
	{api.PushConfig, time.Minute, 256, join(hops, callers, ownedTasks, trees, pushConfigs)}, // any reply can tell of a task that has ended
	{api.Card, time.Minute, 256, join(audited, callers, Grants{
		Decrypts: purposes{registry.CredentialPurpose},
		Encrypts: purposes{screen.IdentifierPurpose, signing.Purpose},
		Peers:    true,
	})},
	{api.Approve, time.Minute, 256, join(audited, approvals, Grants{
		Decrypts: purposes{approval.LinkPurpose, approval.PreviewPurpose},
	})},
	{approvalStep, longest, 256, join(hops, ownedTasks, trees, pushConfigs, deliveries, Grants{
		Reads:    spaces{pin.Space},
		Decrypts: purposes{registry.SecretPurpose}, // approvers' webhooks
		Encrypts: purposes{approval.LinkPurpose, approval.HeldPurpose, chain.Purpose, signing.Purpose},
		Mails:    true,
		Puts:     spaces{chain.Space},
	})},
	{api.PushCallback, time.Minute, 256, join(audited, screening, guardrails, metering, trees, pushConfigs, deliveries, Grants{
		Writes: spaces{task.Space}, // a notification can name a task before the peer's reply does
	})},
	{pushStep, 5 * time.Minute, 256, join(audited, Grants{
		Reads:    spaces{push.ConfigSpace},
		Writes:   spaces{push.QueueSpace, push.DeadSpace, webhook.Space},
		Decrypts: purposes{push.ConfigPurpose, push.BodyPurpose},
		Encrypts: purposes{push.SigningPurpose},
		Starts:   kinds{push.Timer},
	})},
	{api.Admin, 2 * time.Minute, 512, join(hops, approvals, trees, deliveries, Grants{
		// It cancels a root's or a session's tasks in hops of its own.
		Reads:       spaces{signedlog.Space, audit.InboxSpace, push.ConfigSpace},
		Writes:      spaces{registry.Space, operator.Space, session.Space, task.Space, signedlog.RequestSpace, pin.Space},
		Decrypts:    purposes{approval.PreviewPurpose, push.ConfigPurpose},
		Encrypts:    purposes{registry.CredentialPurpose, registry.SecretPurpose, registry.GuardrailPurpose, operator.Purpose},
		Rotates:     rotation.Names(),
		Administers: true,
	})},
	{Sealer, 2 * time.Minute, 512, Grants{
		Reads:  spaces{registry.Space, signedlog.RequestSpace},
		Writes: spaces{signedlog.Space, audit.InboxSpace},
		Signs:  true,
	}},
}

// What each kind of work takes.
var (
	audited = Grants{Reads: spaces{registry.Space}, Puts: spaces{audit.InboxSpace}}

	screening = Grants{Writes: spaces{screen.TokenSpace}, Encrypts: purposes{screen.TokenPurpose, screen.IdentifierPurpose}}

	guardrails = Grants{Decrypts: purposes{registry.GuardrailPurpose}, Peers: true}

	// Any reply or notification can report a task's usage, which is charged to whoever began it.
	metering = Grants{Reads: spaces{task.Space}, Writes: spaces{usage.Space, quota.Space}}

	hops = join(audited, screening, guardrails, metering, Grants{
		Decrypts: purposes{registry.CredentialPurpose}, Encrypts: purposes{signing.Purpose}, Peers: true,
	})

	// A caller takes a lease, and can come with an issuer's token or a chain.
	callers = Grants{Reads: spaces{chain.Space}, Writes: spaces{lease.Space, jwks.Space}, Decrypts: purposes{chain.Purpose}}

	// Reading an approval ends it if it is overdue, its session killed or its root cancelled.
	approvals = Grants{Reads: spaces{session.Space, ledger.TreeSpace}, Writes: spaces{approval.Space}, Starts: kinds{approval.Timer}}

	// A task can be the gateway's own, which stands for an approval.
	ownedTasks = join(approvals, Grants{Writes: spaces{task.Space}})

	trees = Grants{Writes: spaces{ledger.TreeSpace, ledger.RowSpace, ledger.IndexSpace}, Encrypts: purposes{delegation.TaskPurpose}}

	admissions = Grants{
		Writes:   spaces{session.Space, replay.Space, chain.Space},
		Encrypts: purposes{chain.Purpose, signing.Purpose, replay.Purpose},
	}

	pushConfigs = Grants{Writes: spaces{push.ConfigSpace}, Encrypts: purposes{push.ConfigPurpose, push.CallbackPurpose}}

	deliveries = Grants{
		Writes:   spaces{push.QueueSpace, push.DeadSpace, webhook.Space},
		Encrypts: purposes{push.BodyPurpose, push.SigningPurpose},
		Starts:   kinds{push.Timer},
	}

	calls = join(hops, callers, ownedTasks, trees, admissions, Grants{
		Encrypts: purposes{approval.HeldPurpose, approval.PreviewPurpose},
	})
	messages = join(calls, pushConfigs)

	streams = Grants{Writes: spaces{screen.CarrySpace}, Encrypts: purposes{screen.CarryPurpose}}
)

func join(parts ...Grants) (g Grants) {
	for _, p := range parts {
		g.Reads, g.Puts, g.Writes = append(g.Reads, p.Reads...), append(g.Puts, p.Puts...), append(g.Writes, p.Writes...)
		g.Decrypts, g.Encrypts, g.Starts = append(g.Decrypts, p.Decrypts...), append(g.Encrypts, p.Encrypts...), append(g.Starts, p.Starts...)
		g.Rotates = append(g.Rotates, p.Rotates...)
		g.Peers, g.Mails = g.Peers || p.Peers, g.Mails || p.Mails
		g.Signs, g.Administers = g.Signs || p.Signs, g.Administers || p.Administers
	}
	return g
}
