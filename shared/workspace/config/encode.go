package config

import (
	"bytes"
	"errors"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// Encode is the inverse of [Decode].
func Encode(value any) ([]byte, error) {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	document, err := rawjson.AdoptOwn(data)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(nodeOf(document)), encoder.Close())
	return text.Bytes(), err
}

func nodeOf(value rawjson.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: value.String()}
	switch {
	case value.IsString():
		return textNode(value.Text())
	case value.IsObject():
		node = &yaml.Node{Kind: yaml.MappingNode}
		for name, member := range value.Members() {
			node.Content = append(node.Content, textNode(name), nodeOf(member))
		}
	case value.IsArray():
		node = &yaml.Node{Kind: yaml.SequenceNode}
		for element := range value.Elements() {
			node.Content = append(node.Content, nodeOf(element))
		}
	}
	return node
}

// textNode quotes what the library would write as a block that reads back differently.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if strings.IndexFunc(text, unicode.IsSpace) == 0 ||
		strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
