package config

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// decodeScalar goes by the setting's type, not by how YAML would read the
// text, so that quoting a value never changes it.
func decodeScalar(node *yaml.Node, into reflect.Value) error {
	if node.Kind == yaml.MappingNode && node.Style == yaml.FlowStyle && into.Kind() == reflect.String { // such as a pasted JWKS
		return errors.New("expected a single value here; put text that begins with { in single quotes")
	} else if node.Kind != yaml.ScalarNode {
		return errors.New("expected a single value here")
	}
	as := func(tag, want string) error {
		retagged := yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: strings.TrimSpace(node.Value)}
		if retagged.Decode(into.Addr().Interface()) != nil {
			return fmt.Errorf("%q is not %s", node.Value, want)
		}
		return nil
	}
	switch target := into.Addr().Interface().(type) {
	case *time.Time:
		if target.UnmarshalText([]byte(strings.Replace(node.Value, " ", "T", 1))) == nil { // YAML takes a space only without a zone
			return nil
		}
		return as("!!timestamp", "a time; write 2030-12-31 or 2030-12-31T18:00:00Z")
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(node.Value))
	case json.Unmarshaler: // such as money, which is held as an integer but written as a decimal
		value, err := rawjson.Parse([]byte(node.Value))
		if err != nil {
			value = rawjson.String(node.Value)
		}
		return target.UnmarshalJSON([]byte(value.String()))
	case *bool:
		node = &yaml.Node{Value: strings.ToLower(node.Value)}
		return as("", "true or false")
	}
	if into.CanInt() { // always decimal: YAML would read 010 as eight
		n, err := strconv.ParseInt(strings.ReplaceAll(strings.TrimSpace(node.Value), "_", ""), 10, into.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q is not a whole number; write digits only", node.Value)
		}
		into.SetInt(n)
		return nil
	}
	if into.Kind() != reflect.String {
		return as("", "a valid value")
	}
	into.SetString(node.Value)
	return nil
}
