// Package schema derives JSON Schemas (2020-12) from Go types, by their JSON tags.
package schema

import (
	"encoding"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Dialect is the $schema of a whole document.
const Dialect = "https://json-schema.org/draft/2020-12/schema"

// A Schema is the part of JSON Schema that Go types need. The zero Schema allows anything.
type Schema struct {
	Dialect     string             `json:"$schema,omitzero"`
	Ref         string             `json:"$ref,omitzero"`
	Title       string             `json:"title,omitzero"`
	Description string             `json:"description,omitzero"`
	Type        string             `json:"type,omitzero"`
	Format      string             `json:"format,omitzero"`
	Encoding    string             `json:"contentEncoding,omitzero"`
	Enum        []any              `json:"enum,omitzero"`
	AnyOf       []*Schema          `json:"anyOf,omitzero"`
	Items       *Schema            `json:"items,omitzero"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Additional  any                `json:"additionalProperties,omitzero"` // false for a struct, a *Schema for a map
}

// A Generator makes schemas. The zero Generator writes each one out in full.
type Generator struct {
	// Shared, if not nil, collects named structs, and each use refers to
	// SharedAt and the name. A type that contains itself needs it.
	Shared   map[string]*Schema
	SharedAt string
}

// For returns the schema of the JSON that values of a type are written as.
func (g Generator) For(t reflect.Type) *Schema {
	switch reflect.New(t).Interface().(type) {
	case *time.Time:
		return &Schema{Type: "string", Format: "date-time"}
	case json.Marshaler, json.MarshalerTo:
		return new(Schema)
	case encoding.TextUnmarshaler:
		return &Schema{Type: "string", Enum: enumValues(t)}
	case *[]byte:
		return &Schema{Type: "string", Encoding: "base64"}
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return g.For(t.Elem())
	case t.Kind() == reflect.Struct:
		return g.share(t)
	case t.Kind() == reflect.Map:
		return &Schema{Type: "object", Additional: g.For(t.Elem())}
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return &Schema{Type: "array", Items: g.For(t.Elem())}
	case t.Kind() == reflect.String:
		return &Schema{Type: "string"}
	case t.Kind() == reflect.Bool:
		return &Schema{Type: "boolean"}
	case zero.CanInt(), zero.CanUint():
		return &Schema{Type: "integer"}
	case zero.CanFloat():
		return &Schema{Type: "number"}
	}
	return new(Schema)
}

func (g Generator) share(t reflect.Type) *Schema {
	if g.Shared == nil || t.Name() == "" {
		return g.Object(t)
	}
	name := nameOf(t)
	if _, begun := g.Shared[name]; !begun {
		g.Shared[name] = nil
		g.Shared[name] = g.Object(t)
	}
	return &Schema{Ref: g.SharedAt + name}
}

// Object returns a struct's own schema, never a reference to it.
func (g Generator) Object(t reflect.Type) *Schema {
	s := &Schema{Type: "object", Properties: map[string]*Schema{}, Additional: false}
	for _, f := range Fields(t) {
		if s.Properties[f.Name] = g.For(f.Type); f.Optional {
			continue
		}
		if s.Required = append(s.Required, f.Name); f.Type.Kind() == reflect.Pointer {
			s.Properties[f.Name] = &Schema{AnyOf: []*Schema{s.Properties[f.Name], {Type: "null"}}}
		}
	}
	return s
}

var typeArgumentPath = regexp.MustCompile(`\[(.*/)?`)

// nameOf returns a name such as admin.Page.session.Status.
func nameOf(t reflect.Type) string {
	return path.Base(t.PkgPath()) + "." + strings.TrimRight(typeArgumentPath.ReplaceAllString(t.Name(), "."), "]")
}

// enumValues returns the values of a field.Enum, or nil for another type.
func enumValues(t reflect.Type) (values []any) {
	list := reflect.Zero(t).MethodByName("Values")
	if t.Kind() != reflect.String || !list.IsValid() {
		return nil
	}
	for _, value := range list.Call(nil)[0].Seq2() {
		values = append(values, value.String())
	}
	return values
}

// A Field is a member of a struct's JSON.
type Field struct {
	Name     string
	Index    []int
	Type     reflect.Type
	Optional bool
}

// Fields lists a struct's tagged fields, and those of the structs it embeds
// that it does not hide.
func Fields(t reflect.Type) (fields []Field) {
	var inherited []Field
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && name == "" {
			inherited = append(inherited, embedded(f)...)
		} else if name != "" && name != "-" {
			fields = append(fields, Field{name, f.Index, f.Type, strings.Contains(options, "omit")})
		}
	}
	for _, f := range inherited {
		if !slices.ContainsFunc(fields, func(own Field) bool { return own.Name == f.Name }) {
			fields = append(fields, f)
		}
	}
	return fields
}

func embedded(outer reflect.StructField) []Field {
	t, optional := outer.Type, outer.Type.Kind() == reflect.Pointer
	if optional {
		t = t.Elem()
	}
	fields := Fields(t)
	for i, f := range fields {
		fields[i].Index, fields[i].Optional = slices.Concat(outer.Index, f.Index), f.Optional || optional
	}
	return fields
}
