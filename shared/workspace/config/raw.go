package config

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// raw reads YAML that stands for a caller's JSON, so keys and digits stay as typed.
func (d *decoder) raw(node *yaml.Node, path string, depth int) (rawjson.Value, error) {
	if err := d.spend(node); err != nil {
		return rawjson.Value{}, err
	} else if depth > defaults.MaxNesting {
		return rawjson.Value{}, at(node, path, rawjson.ErrTooDeep)
	}
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		pairs, err := d.pairs(node, path, 0)
		var object rawjson.Object
		for _, p := range pairs {
			value, err := d.raw(p.value, path, depth+1)
			if err != nil {
				return rawjson.Value{}, err
			}
			object.Add(p.key.Value, value)
		}
		return object.Value(), err
	case yaml.SequenceNode:
		elements := make([]rawjson.Value, len(node.Content))
		for i, element := range node.Content {
			var err error
			if elements[i], err = d.raw(element, path, depth+1); err != nil {
				return rawjson.Value{}, err
			}
		}
		return rawjson.Array(elements...), nil
	default:
		value, err := rawScalar(node)
		return value, at(node, path, err)
	}
}

func rawScalar(node *yaml.Node) (rawjson.Value, error) {
	switch node.ShortTag() {
	case "!!null":
		return rawjson.Null, nil
	case "!!bool":
		var b bool
		if node.Decode(&b) != nil {
			return rawjson.Value{}, errors.New("write true or false")
		}
		return rawjson.Bool(b), nil
	case "!!int", "!!float":
		number, err := rawjson.Parse([]byte(node.Value))
		if err != nil {
			return rawjson.Value{}, fmt.Errorf("%s is not a JSON number; write it as one, or quote it", node.Value)
		}
		return number, nil
	}
	return rawjson.String(node.Value), nil
}
