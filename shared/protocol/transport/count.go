package transport

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A message is counted before it is decoded, since decoding can take a hundred
// times its size in memory.

// maxProtobufDepth admits any JSON that the gateway would: each level of an
// object is three of protobuf.
const maxProtobufDepth = 3 * defaults.MaxNesting

// valueWeight is how many bytes of JSON cost as much memory, with all their
// copies, as one decoded value.
const valueWeight = 80

// maxValues returns the most values in one message of the call.
func (c *Call) maxValues() int {
	return int(c.Client.Fit(defaults.MaxProtobufValues*valueWeight) / valueWeight)
}

// countJSON returns about how many values v holds.
func countJSON(v rawjson.Value) (values int) {
	text := v.String()
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ',', '[', '{':
			values++
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		}
	}
	return values
}

// countProtobuf returns about how many values the JSON form of a message holds.
// It stops at what is malformed or too deep, which the decoder will refuse.
func countProtobuf(kind protoreflect.MessageDescriptor, wire []byte, depth int) (values int) {
	for len(wire) > 0 && depth > 0 {
		number, encoding, size := protowire.ConsumeField(wire)
		if size < 0 {
			break
		}
		if field := kind.Fields().ByNumber(number); field != nil {
			if field.Cardinality() == protoreflect.Repeated || field.Message() != nil && kind.ParentFile().Package() != "google.protobuf" {
				values++
			}
			if field.Message() != nil && encoding == protowire.BytesType {
				_, _, tag := protowire.ConsumeTag(wire)
				inner, _ := protowire.ConsumeBytes(wire[tag:])
				values += countProtobuf(field.Message(), inner, depth-1)
			}
		}
		wire = wire[size:]
	}
	return values
}
