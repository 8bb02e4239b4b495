package card

import (
	"cmp"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// Settings are an agent's own. They are meant to be embedded in its entry.
type Settings struct {
	CardURL   string   `json:"card-url,omitzero"`
	Skills    []string `json:"skills,omitzero"`     // the IDs that callers may see; none means all
	PublicKey string   `json:"public-key,omitzero"` // PEM, or the text of a JWK
}

// Validate checks the settings.
func (s Settings) Validate(rules egress.Rules) error {
	for i, id := range s.Skills {
		if strings.TrimSpace(id) == "" {
			return field.Errorf(field.Index("skills", i), "is empty; give a skill's ID, or remove it")
		}
	}
	if s.PublicKey != "" {
		if _, err := parsePublicKey(s.PublicKey); err != nil {
			return field.Within("public-key", err)
		}
	}
	if s.CardURL != "" {
		return field.Within("card-url", rules.CheckURL(s.CardURL))
	}
	return nil
}

// Discovery is a workspace's settings.
type Discovery struct {
	RequireSignedCards bool `json:"require-signed-cards,omitzero"`
	CacheSeconds       int  `json:"cache-seconds,omitzero"`
}

// Validate checks the settings.
func (d Discovery) Validate() error {
	if d.CacheSeconds < 0 || d.CacheSeconds > int(defaults.MaxCardCache.Seconds()) {
		return field.Errorf("cache-seconds", "must be from 1 to %.0f", defaults.MaxCardCache.Seconds())
	}
	return nil
}

func (d Discovery) lifetime() time.Duration {
	return cmp.Or(time.Duration(d.CacheSeconds)*time.Second, defaults.CardCache)
}

// An Agent is what the resolver needs to know about a registered agent.
type Agent struct {
	peer.Target // with Auth as configured, so perhaps without a scheme
	Settings
	Discovery

	Endpoint string
	Protocol a2a.Version // empty to go by the card
	Binding  a2a.Binding // empty to go by the card
	MaxBytes int64       // of a card; zero for the default
}
