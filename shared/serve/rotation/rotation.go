// Package rotation says, for each purpose in the keyring, whether its key can be
// rotated and what that means for those who depend on it.
package rotation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/push"
	"github.com/hopgate/hopgate/shared/control/replay"
	"github.com/hopgate/hopgate/shared/control/screen"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/signing"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A Purpose is one whose key can be rotated. A hash that it keys and that must
// go on matching is made under [keyring.Keyring.First].
type Purpose struct {
	Name     keyring.Purpose
	Protects string

	// Retirable says that it protects nothing stored, so refusing an old key loses no data.
	Retirable bool

	// Shared says that others hold its keys' public halves, or secrets made from
	// them. It is rotated only when it is named.
	Shared bool
}

// Purposes are all that can be rotated.
var Purposes = []Purpose{
	{Name: registry.CredentialPurpose, Protects: "agents' credentials"},
	{Name: registry.SecretPurpose, Protects: "workspaces' secrets"},
	{Name: registry.GuardrailPurpose, Protects: "guardrails' credentials"},
	{Name: operator.Purpose, Protects: "operators' addresses and sign-in"},
	{Name: approval.HeldPurpose, Protects: "held messages and their replies"},
	{Name: approval.PreviewPurpose, Protects: "what approvers are shown"},
	{Name: replay.Purpose, Protects: "replies kept for retries"},
	{Name: screen.TokenPurpose, Protects: "the values behind PII tokens"},
	{Name: screen.CarryPurpose, Protects: "text held back from streams"},
	{Name: delegation.TaskPurpose, Protects: "task IDs in the ledger"},
	{Name: push.ConfigPurpose, Protects: "callers' webhooks"},
	{Name: push.BodyPurpose, Protects: "waiting notifications"},
	{Name: chain.Purpose, Protects: "delegation chains", Retirable: true},
	{Name: approval.LinkPurpose, Protects: "approvers' links", Retirable: true},
	{Name: push.CallbackPurpose, Protects: "agents' callbacks", Retirable: true},
	{Name: push.SigningPurpose, Protects: "signatures on notifications", Retirable: true, Shared: true},
	{Name: signing.Purpose, Protects: "signatures on cards, envelopes and tokens", Retirable: true, Shared: true},
}

// Fixed are the purposes that only key hashes which must go on matching. A new
// key would release every killed session that has PII in its name, and part
// such a session's or a user's past events from its later ones.
var Fixed = []keyring.Purpose{screen.IdentifierPurpose}

// Notice returns how long a new key waits by default before it is used.
func (p Purpose) Notice() time.Duration {
	if p.Shared {
		return defaults.KeyNotice
	}
	return 0
}

// Choose returns the named purposes, or if there are none, all that are not shared.
func Choose(names []keyring.Purpose, retiring bool) ([]Purpose, error) {
	if retiring && len(names) == 0 {
		return nil, errors.New("an overlap retires the old keys, so name the purposes that it is for")
	}
	for _, name := range names {
		switch i := slices.IndexFunc(Purposes, func(p Purpose) bool { return p.Name == name }); {
		case slices.Contains(Fixed, name):
			return nil, fmt.Errorf("%s is never rotated, because its hashes must go on matching", name)
		case i < 0:
			return nil, fmt.Errorf("%.64q is not a purpose; they are %v", name, Names())
		case retiring && !Purposes[i].Retirable:
			return nil, fmt.Errorf("the old keys of %s cannot be retired, because %s would be lost; leave out the overlap",
				name, Purposes[i].Protects)
		}
	}
	return slices.DeleteFunc(slices.Clone(Purposes), func(p Purpose) bool {
		return !slices.Contains(names, p.Name) && (len(names) > 0 || p.Shared)
	}), nil
}

// Names returns the names of the [Purposes].
func Names() (names []keyring.Purpose) {
	for _, p := range Purposes {
		names = append(names, p.Name)
	}
	return names
}
