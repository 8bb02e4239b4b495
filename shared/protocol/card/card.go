// Package card fetches, checks and caches peers' Agent Cards, and builds the
// card that the gateway serves in their place.
package card

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A Card is what a peer says about itself, in either version, as far as it can
// be believed. It does not change once made.
type Card struct {
	Trust Trust

	document             // in 1.0's terms
	location string      // the URL that it came from
	openedBy peer.Scheme // of the stored credential, if the card was refused without it
	size     int
	routes   routes
	skillIDs []string // sorted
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

// decode reads members under any spelling. Its errors quote no value.
func decode(text rawjson.Value, into any) error {
	unmarshal := func(text rawjson.Value) error {
		return json.Unmarshal([]byte(text.String()), into, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))
	}
	err := unmarshal(text)
	if errors.Is(err, jsontext.ErrDuplicateName) {
		err = unmarshal(transform(text, oneSpelling))
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s has the wrong type; it must be %s", fieldAt(wrong.JSONPointer), jsonType(wrong.GoType))
	} else if twice, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it has %s under two spellings", fieldAt(twice.JSONPointer))
	}
	return err
}

// oneSpelling drops the members of an object that repeat another's value under
// another spelling of its name.
func oneSpelling(v rawjson.Value) rawjson.Value {
	if !v.IsObject() {
		return v
	}
	var object rawjson.Object
	seen := map[string]rawjson.Value{}
	for name, member := range v.Members() {
		if folded := rawjson.FoldName(name); !rawjson.Agree(seen[folded], member) {
			seen[folded] = member
			object.Add(name, member)
		}
	}
	return object.Value()
}

// fieldAt returns a path such as skills[1].tags. It stops before any name that
// the peer chose, which has not been screened.
func fieldAt(pointer jsontext.Pointer) string {
	var path string
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path += "[" + token + "]"
			continue
		}
		path = strings.TrimPrefix(fmt.Sprintf("%s.%.40s", path, token), ".")
		chosen := strings.HasSuffix(rawjson.FoldName(strings.ReplaceAll(token, "-", "")), "schemes")
		if chosen && token != pointer.LastToken() {
			return "a value in " + path
		}
	}
	return cmp.Or(path, "the card")
}

func jsonType(t reflect.Type) string {
	if t == nil {
		return "as A2A defines it"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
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
