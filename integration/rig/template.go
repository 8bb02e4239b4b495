//go:build aws && linux

package rig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

// properties are a resource's, with every reference resolved.
type properties map[string]any

// into decodes the properties into a struct that has some of their names.
func (p properties) into(target any) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}

func (p properties) text(name string) string {
	text, _ := p[name].(string)
	return text
}

// only returns those of the named properties that are set.
func (p properties) only(names ...string) moto.Args {
	kept := maps.Clone(p)
	maps.DeleteFunc(kept, func(name string, _ any) bool { return !slices.Contains(names, name) })
	return kept
}

// attributes are what Fn::GetAtt gives for a resource, and what Ref does under "Ref".
type attributes map[string]string

type creator func(id, kind string, p properties) (attributes, error)

// A template is as much of CloudFormation as the CDK's output needs.
type template struct {
	Resources map[string]struct {
		Type       string
		Properties map[string]any
		DependsOn  []string
	}
	Outputs map[string]struct{ Value any }

	create  creator
	created map[string]attributes
	outputs map[string]string
	err     error // the first
}

func parseTemplate(text string) (*template, error) {
	t := &template{outputs: map[string]string{}, created: map[string]attributes{
		"AWS::AccountId": {"Ref": moto.Account}, "AWS::Region": {"Ref": moto.Region},
		"AWS::Partition": {"Ref": "aws"}, "AWS::URLSuffix": {"Ref": "amazonaws.com"},
	}}
	return t, json.Unmarshal([]byte(text), t)
}

// deploy creates each resource after those it depends on.
func (t *template) deploy(create creator) error {
	t.create = create
	for _, id := range slices.Sorted(maps.Keys(t.Resources)) {
		t.resource(id)
	}
	for name, output := range t.Outputs {
		t.outputs[name] = fmt.Sprint(t.resolve(output.Value))
	}
	return t.err
}

func (t *template) fail(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
}

func (t *template) resource(id string) attributes {
	if known, begun := t.created[id]; begun {
		if known == nil {
			t.fail("%s depends on itself", id)
		}
		return known
	}
	t.created[id] = nil
	declared := t.Resources[id]
	for _, other := range declared.DependsOn {
		t.resource(other)
	}
	p := t.resolve(declared.Properties).(map[string]any)
	created := attributes{"Ref": id}
	if t.err == nil {
		more, err := t.create(id, declared.Type, p)
		if maps.Copy(created, more); err != nil {
			t.fail("creating %s: %w", id, err)
		}
	}
	t.created[id] = created
	return created
}

func (t *template) resolve(value any) any {
	switch value := value.(type) {
	case []any:
		resolved := make([]any, len(value))
		for i, member := range value {
			resolved[i] = t.resolve(member)
		}
		return resolved
	case map[string]any:
		resolved := map[string]any{}
		for name, member := range value {
			if resolved[name] = t.resolve(member); name == "Ref" || strings.HasPrefix(name, "Fn::") {
				return t.call(name, resolved[name])
			}
		}
		return resolved
	}
	return value
}

func (t *template) call(function string, argument any) any {
	arguments, _ := argument.([]any)
	switch function {
	case "Ref":
		return t.resource(argument.(string))["Ref"]
	case "Fn::GetAtt":
		value, ok := t.resource(arguments[0].(string))[arguments[1].(string)]
		if !ok {
			t.fail("the rig does not know the attribute %v", arguments)
		}
		return value
	case "Fn::Join":
		var parts []string
		for _, part := range arguments[1].([]any) {
			parts = append(parts, fmt.Sprint(part))
		}
		return strings.Join(parts, arguments[0].(string))
	}
	t.fail("the rig does not know %s", function)
	return ""
}
