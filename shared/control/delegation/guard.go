// Package delegation bounds the work that agents hand to one another.
//
// Every hop carries a chain, which stops loops and runaway depth without a
// store. A hop with an envelope, and all its descendants, also have a place in
// a tree in the ledger, which holds them to fan-out, budgets and deadlines.
//
// A hop's [Step] goes through Locate, Enter, Read, Check, Ops, Verdict, Terms and
// Close, in that order. For a hop outside any tree none of them needs the store.
package delegation

import (
	"cmp"
	"context"

	"github.com/hopgate/hopgate/forward"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/port/jwks"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// The headers that carry a hop's ancestry.
const (
	ChainHeader    = forward.Header       // within an organisation
	EnvelopeHeader = "X-Hopgate-Envelope" // between organisations
)

// TaskPurpose names the data key for task IDs that are not fit to record.
const TaskPurpose keyring.Purpose = "delegation-task"

// Recordable returns a name that a caller or a peer chose, in a form that is
// fit to keep.
type Recordable func(ctx context.Context, workspace, name string) (string, error)

// A Guard holds what steps share.
type Guard struct {
	Ledger ledger.Ledger

	ring       *keyring.Keyring
	mint       *chain.Mint
	signer     *signing.Signer
	partners   *jwks.Cache
	recordable Recordable
}

// New returns a guard that finds partners' keys in the cache.
func New(s store.Store, ring *keyring.Keyring, signer *signing.Signer, partners *jwks.Cache, recordable Recordable) *Guard {
	return &Guard{
		Ledger: ledger.Ledger{Store: s}, ring: ring, mint: chain.NewMint(s, ring),
		signer: signer, partners: partners, recordable: recordable,
	}
}

// A Caller is an authenticated key.
type Caller struct {
	Workspace string
	Key       string // its ID
	Agent     string // that it speaks for, if any
	User      string // that it acts for, as recorded, if any
	KeySettings
}

// NewCaller returns the caller with the given key.
func NewCaller(c call.Caller, key KeySettings) Caller {
	_, user := call.SplitIdentity(c.Identity)
	return Caller{c.Workspace, c.Key, c.Agent, user, key}
}

// Identity returns who owns the roots that the caller begins. An agent answers for
// all its work, but people who come in by one key do not share theirs.
func (c Caller) Identity() string {
	switch {
	case c.Partner != "":
		return "partner:" + c.Partner
	case c.Agent != "":
		return agentPrefix + c.Agent
	case c.User != "":
		return "key:" + c.Key + "#" + c.User
	}
	return "key:" + c.Key
}

const (
	agentPrefix   = "agent:"
	outsidePrefix = "outside:"
)

// A Call is work on its way to an agent or a tool. Its session need not be known
// until [Step.Enter].
type Call struct {
	*call.Facts
	Settings Settings
	Key      KeySettings
	Agent    AgentSettings // the target's

	Carried   Carried       // from [Guard.Open]
	Continues Place         // of the task that the call is a later turn of
	Admission *AdmitRequest // if the hop travels another way
}

func (c *Call) caller() Caller { return NewCaller(c.Caller, c.Key) }

func (c *Call) organisation() string { return cmp.Or(c.Settings.Organisation, c.Caller.Workspace) }

// delegate returns the target's organisation, and its name there.
func (c *Call) delegate() (organisation, name string) {
	return cmp.Or(c.Agent.Organisation, c.organisation()), cmp.Or(c.Agent.RemoteID, c.Target)
}

func (g *Guard) record(ctx context.Context, workspace, name string) (string, error) {
	if name == "" || !call.IsIdentifier(name) {
		return "", nil
	}
	return g.recordable(ctx, workspace, name)
}

// EncryptID encrypts the ID of a task or a context, which can hold PII.
func (g *Guard) EncryptID(ctx context.Context, workspace, id string) ([]byte, error) {
	return g.ring.Encrypt(ctx, TaskPurpose, []byte(id), workspace)
}

// DecryptID undoes EncryptID.
func (g *Guard) DecryptID(ctx context.Context, workspace string, encrypted []byte) (string, error) {
	id, err := g.ring.Decrypt(ctx, TaskPurpose, encrypted, workspace)
	return string(id), err
}
