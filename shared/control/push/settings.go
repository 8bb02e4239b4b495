package push

import (
	"cmp"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/port/egress"
)

// A Delivery says who posts to a caller's webhook.
type Delivery string

// The deliveries.
const (
	Gateway Delivery = "gateway"
	Direct  Delivery = "direct" // the peer does, unscreened and unaudited
)

// Values implements [field.Enum].
func (Delivery) Values() []Delivery { return []Delivery{Gateway, Direct} }

// UnmarshalText reads a delivery.
func (d *Delivery) UnmarshalText(text []byte) error { return field.Choose(d, text) }

// Settings are a workspace's.
type Settings struct {
	Delivery        Delivery `json:"delivery,omitzero"`
	MaxBodyBytes    int64    `json:"max-body-bytes,omitzero"`
	CallbackBaseURL string   `json:"callback-base-url,omitzero"`
}

// Validate checks the settings.
func (s Settings) Validate(rules egress.Rules) error {
	if strings.ContainsAny(s.CallbackBaseURL, "?#") {
		return field.Errorf("callback-base-url", "has a query or a fragment; write it as https://host/path")
	}
	if s.CallbackBaseURL != "" {
		if err := rules.CheckURL(s.CallbackBaseURL); err != nil {
			return field.Within("callback-base-url", err)
		}
	}
	return field.Between("max-body-bytes", s.MaxBodyBytes, 1, defaults.MaxRequestBytes)
}

func (s Settings) bodyLimit() int64 { return cmp.Or(s.MaxBodyBytes, defaults.PushBodyBytes) }
