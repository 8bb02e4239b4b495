package delegation

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
	"github.com/hopgate/hopgate/shared/control/delegation/partner"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// A Mode says what the guard does about a violation.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	Observe Mode = "observe"
	Off     Mode = "off"
)

// Values implements [field.Enum].
func (Mode) Values() []Mode { return []Mode{Enforce, Observe, Off} }

// UnmarshalText reads a mode.
func (m *Mode) UnmarshalText(text []byte) error { return field.Choose(m, text) }

// Settings are a workspace's.
type Settings struct {
	Mode            Mode              `json:"mode,omitzero"`
	Rule            chain.Rule        `json:"rule,omitzero"`
	MaxDepth        int               `json:"max-depth,omitzero"`
	ChainSeconds    int               `json:"chain-seconds,omitzero"`
	Organisation    string            `json:"organisation,omitzero"` // the workspace's name by default
	RequireEnvelope bool              `json:"require-envelope,omitzero"`
	Authority       envelope.Scope    `json:"authority,omitzero"` // unset allows any
	Ceiling         Ceiling           `json:"ceiling,omitzero"`
	Partners        []partner.Partner `json:"partners,omitzero"`
}

// A Ceiling is the largest budget that a hop may bring into the workspace, and
// what it gets if it states none.
type Ceiling struct {
	Tokens           *int64          `json:"tokens,omitzero"`
	MoneyUSD         *envelope.Money `json:"money-usd,omitzero"`
	WallClockSeconds *int64          `json:"wall-clock-seconds,omitzero"`
	MaxRetries       *int64          `json:"max-retries,omitzero"`
	MaxFanout        *int64          `json:"max-fanout,omitzero"`
}

func (c Ceiling) budget() envelope.Budget {
	return envelope.Budget{
		Amounts:   envelope.Amounts{Tokens: c.Tokens, Money: c.MoneyUSD},
		WallClock: c.WallClockSeconds, MaxRetries: c.MaxRetries, MaxFanout: c.MaxFanout,
	}
}

// KeySettings are a gateway key's.
type KeySettings struct {
	NeverRoot bool   `json:"never-root,omitzero"` // its calls must carry a chain
	Partner   string `json:"partner,omitzero"`    // its calls must carry that partner's signed envelope
}

// AgentSettings are an agent's.
type AgentSettings struct {
	RequireEnvelope bool           `json:"require-envelope,omitzero"`
	Authority       envelope.Scope `json:"authority,omitzero"`      // unset allows any
	Organisation    string         `json:"organisation,omitzero"`   // if it is not the workspace's
	RemoteID        string         `json:"remote-id,omitzero"`      // its ID there, if that differs
	ShareMetadata   []string       `json:"share-metadata,omitzero"` // the members that may go there
}

// Validate checks the settings under the deployment's egress rules.
func (s Settings) Validate(rules egress.Rules) error {
	c := s.Ceiling
	err := cmp.Or(
		field.Between("max-depth", s.MaxDepth, 1, defaults.MaxDelegationDepth),
		field.Between("chain-seconds", s.ChainSeconds, 1, int(defaults.LedgerRetention/time.Second)),
		checkOrganisation("organisation", s.Organisation),
		field.Between("ceiling.tokens", field.Or(c.Tokens, 0), 0, envelope.MaxTokens),
		field.Between("ceiling.wall-clock-seconds", field.Or(c.WallClockSeconds, 0), 1, envelope.MaxCount),
		field.Between("ceiling.max-retries", field.Or(c.MaxRetries, 0), 0, envelope.MaxCount),
		field.Between("ceiling.max-fanout", field.Or(c.MaxFanout, 0), 0, envelope.MaxCount),
	)
	if field.Or(c.WallClockSeconds, 1) == 0 {
		return field.Errorf("ceiling.wall-clock-seconds", "must be at least 1; leave it out for no limit")
	}
	for i, p := range s.Partners {
		path := field.Index("partners", i)
		if p.Name == "" || p.Name == s.Organisation || slices.ContainsFunc(s.Partners[:i], named(p.Name)) {
			return field.Errorf(path+".name", "give each partner the name of its own organisation")
		}
		err = cmp.Or(err, checkOrganisation(path+".name", p.Name), field.Within(path, p.Validate(rules)))
	}
	return err
}

// Validate checks that the key's partner is one of the workspace's.
func (k KeySettings) Validate(workspace Settings) error {
	if k.Partner != "" && !slices.ContainsFunc(workspace.Partners, named(k.Partner)) {
		return field.Errorf("partner", "list %s under the workspace's delegation.partners", k.Partner)
	}
	return nil
}

// Validate checks the agent's names.
func (a AgentSettings) Validate() error {
	if a.Organisation == "" && (a.RemoteID != "" || a.ShareMetadata != nil) {
		return field.Errorf("organisation", "name the organisation that remote-id and share-metadata are for")
	}
	return checkOrganisation("organisation", a.Organisation)
}

// IsForeign reports whether the agent belongs to another organisation than its workspace.
func (a AgentSettings) IsForeign(s Settings, workspace string) bool {
	return a.Organisation != "" && a.Organisation != cmp.Or(s.Organisation, workspace)
}

func checkOrganisation(path, name string) error {
	if len(name) > 64 || !call.IsIdentifier(name) || strings.ContainsAny(name, "/@ ") {
		return field.Errorf(path, "must be at most 64 bytes, without spaces, / or @")
	}
	return nil
}

func named(name string) func(partner.Partner) bool {
	return func(p partner.Partner) bool { return p.Name == name }
}

func (s Settings) depth() int { return cmp.Or(s.MaxDepth, defaults.DelegationDepth) }

func (s Settings) chainLifetime() time.Duration {
	return cmp.Or(time.Duration(s.ChainSeconds)*time.Second, defaults.ChainLifetime)
}
