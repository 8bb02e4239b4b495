package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/schema"
)

// A decoder fills Go values from YAML nodes. The YAML library could, but it
// would lose each setting's line, turn a hash of digits into a number, and
// speak of Go types in its errors.
type decoder struct {
	lines  Lines
	budget int // nodes left to visit; aliases can multiply a small file
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, path string) (err error) {
	if d.lines[path] == 0 {
		d.lines[path] = node.Line
	}
	if err := d.spend(node); err != nil {
		return err
	}
	if node = resolve(node); isNull(node) {
		if node.Value == "" && !isBlock(into.Type()) { // or a forgotten condition would match every call
			return at(node, path, errEmpty)
		}
		return nil
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if raw, ok := reflect.TypeAssert[*rawjson.Value](into.Addr()); ok {
		*raw, err = d.raw(node, path, 0)
		return err
	}
	_, isText := reflect.TypeAssert[encoding.TextUnmarshaler](into.Addr())
	switch kind := into.Kind(); {
	case isText:
	case kind == reflect.Struct, kind == reflect.Map:
		return d.mapping(node, into, path)
	case kind == reflect.Slice:
		return d.sequence(node, into, path)
	}
	return at(node, path, decodeScalar(node, into))
}

var errEmpty = errors.New("this is empty; fill it in or remove it")

// isBlock reports whether a setting holds others, all of which may be commented out.
func isBlock(t reflect.Type) bool {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t.Kind() == reflect.Map || t.Kind() == reflect.Struct &&
		t != reflect.TypeFor[time.Time]() && t != reflect.TypeFor[rawjson.Value]()
}

func (d *decoder) spend(node *yaml.Node) error {
	if d.budget--; d.budget < 0 {
		return fmt.Errorf("line %d: the file's aliases expand without bound; write the values out", node.Line)
	}
	return nil
}

// mapping takes keys in any letter case, with "_" for "-".
func (d *decoder) mapping(node *yaml.Node, into reflect.Value, path string) error {
	pairs, err := d.pairs(node, path, 0)
	if err != nil {
		return err
	}
	var fields map[string][]int
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
	} else {
		fields = fieldsOf(into.Type())
	}
	for _, p := range pairs {
		if fields == nil {
			if err := d.mapEntry(p, into, path); err != nil {
				return err
			}
			continue
		}
		index, known := fields[p.name]
		if !known {
			return at(p.key, path, unknownKey(p.key.Value, slices.Sorted(maps.Keys(fields))))
		}
		child := strings.TrimPrefix(path+"."+p.name, ".")
		d.lines[child] = p.key.Line
		if err := d.decode(p.value, into.FieldByIndex(index), child); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapEntry(p pair, into reflect.Value, path string) error {
	key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
	path += "." + p.key.Value
	if isNull(p.key) || isNull(resolve(p.value)) {
		return at(p.key, path, errEmpty)
	}
	if err := d.decode(p.key, key, path); err != nil {
		return err
	}
	if err := d.decode(p.value, value, path); err != nil {
		return err
	}
	into.SetMapIndex(key, value)
	return nil
}

type pair struct {
	name       string // the key, as the manual spells it
	key, value *yaml.Node
}

// pairs lists a mapping's entries, then those it merges in with "<<" and does
// not override.
func (d *decoder) pairs(node *yaml.Node, path string, depth int) ([]pair, error) {
	if strings.Contains(node.Value, noBreakSpace) {
		return nil, at(node, path, errors.New("replace the no-break space with a plain one"))
	} else if node.Kind != yaml.MappingNode || depth > 16 {
		return nil, at(node, path, errors.New("expected lines of the form `key: value` here"))
	}
	var pairs []pair
	var merged []*yaml.Node
	lines := map[string]int{}
	for entry := range slices.Chunk(node.Content, 2) {
		key, value := resolve(entry[0]), entry[1]
		name := strings.ToLower(strings.ReplaceAll(key.Value, "_", "-"))
		if err := d.spend(key); err != nil {
			return nil, err
		}
		switch source := resolve(value); {
		case key.Tag == "!!merge" && source.Kind == yaml.SequenceNode:
			merged = append(merged, source.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, source)
		case lines[name] != 0:
			return nil, at(key, path, fmt.Errorf("%q is already set on line %d; keep one", key.Value, lines[name]))
		default:
			pairs, lines[name] = append(pairs, pair{name, key, value}), key.Line
		}
	}
	for _, source := range merged {
		inherited, err := d.pairs(resolve(source), path, depth+1)
		if err != nil {
			return nil, err
		}
		for _, p := range inherited {
			if lines[p.name] == 0 {
				pairs, lines[p.name] = append(pairs, p), p.key.Line
			}
		}
	}
	return pairs, nil
}

// sequence takes a list of strings as one comma-separated string, too.
func (d *decoder) sequence(node *yaml.Node, into reflect.Value, path string) error {
	elements := node.Content
	switch {
	case node.Kind == yaml.ScalarNode && into.Type().Elem().Kind() == reflect.String:
		for word := range strings.SplitSeq(node.Value, ",") {
			if word = strings.TrimSpace(word); word != "" {
				elements = append(elements, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: word, Line: node.Line})
			}
		}
	case node.Kind != yaml.SequenceNode:
		return at(node, path, errors.New(`expected a list here; start each entry with "- "`))
	}
	into.Set(reflect.MakeSlice(into.Type(), 0, len(elements))) // so that an export of [] reads back the same
	for i, element := range elements {
		if isNull(resolve(element)) {
			return at(element, field.Index(path, i), errEmpty)
		}
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		if err := d.decode(element, into.Index(i), field.Index(path, i)); err != nil {
			return err
		}
	}
	return nil
}

// fieldsOf indexes a struct's fields by their JSON names.
func fieldsOf(t reflect.Type) map[string][]int {
	fields := map[string][]int{}
	for _, f := range schema.Fields(t) {
		fields[f.Name] = f.Index
	}
	return fields
}

func unknownKey(key string, known []string) error {
	return fmt.Errorf("unknown key %q; the keys here are %s", key, strings.Join(known, ", "))
}

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func at(node *yaml.Node, path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", node.Line, field.Within(cmp.Or(path, "the file"), err))
}
