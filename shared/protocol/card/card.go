// Package card fetches, checks and caches peers' Agent Cards, and builds the
// card that the gateway serves in their place.
package card

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A Card is what a peer says about itself, in either version, as far as it can
// be believed. It does not change once made.
type Card struct {
	Trust Trust

	document        // in 1.0's terms
	location string // the URL that it came from
	size     int
	routes   routes
}

// parse reads a card of either version, or of both.
func parse(text rawjson.Value) (document, error) {
	var old legacy
	if err := decode(text, &old); err != nil {
		return document{}, err
	}
	var d document
	if err := decode(text, &d); err != nil {
		return document{}, err
	}
	if d.Name == "" && old.URL == "" && len(d.SupportedInterfaces) == 0 {
		return document{}, errors.New("it has no name and no interface")
	}
	old.upgrade(&d)
	return d, nil
}

// decode reads members under any spelling. Its errors quote nothing.
func decode(text rawjson.Value, into any) error {
	err := json.Unmarshal([]byte(text.String()), into, json.MatchCaseInsensitiveNames(true))
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("the value at byte %d has the wrong type", wrong.ByteOffset)
	} else if err != nil {
		return errors.New("it has a field under two spellings")
	}
	return nil
}

// schemes returns the declared ways to authenticate, in the order of their names.
func (d *document) schemes() (schemes []securityScheme) {
	for _, name := range slices.Sorted(maps.Keys(d.SecuritySchemes)) {
		if scheme := d.SecuritySchemes[name]; scheme != (securityScheme{}) {
			schemes = append(schemes, scheme)
		}
	}
	return schemes
}

func (d *document) declaresExtended() bool { return isTrue(d.Capabilities.ExtendedAgentCard) }

func isTrue(b *bool) bool { return b != nil && *b }
