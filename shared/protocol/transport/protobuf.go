package transport

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// The protobuf library's errors quote what they were given, so none is passed on.

// toProtobuf returns the wire form of a request.
func toProtobuf(kind protoreflect.MessageDescriptor, params rawjson.Value, maxValues int) ([]byte, error) {
	if countJSON(params) > maxValues {
		return nil, refusal.MessageTooLarge.New("the call holds more than %d values, which is too many to send over gRPC", maxValues)
	}
	message := newMessage(kind)
	if params.IsSet() {
		if err := fill(message, params); err != nil {
			return nil, refusal.InvalidParams.New("the call cannot be put into gRPC for this agent: params%v", err)
		}
	}
	wire, err := proto.Marshal(message.Interface())
	if err != nil {
		return nil, refusal.InvalidParams.New("the call cannot be put into gRPC for this agent")
	}
	return wire, nil
}

func newMessage(kind protoreflect.MessageDescriptor) protoreflect.Message {
	found, _ := protoregistry.GlobalTypes.FindMessageByName(kind.FullName()) // it is registered with its descriptor
	return found.New()
}

// fill sets a message's fields from an object. Unlike protojson, it reads a member
// under any spelling, as the controls have, and its errors name the member by its
// path. Members that the message has no field for are dropped, as are second spellings.
func fill(message protoreflect.Message, object rawjson.Value) error {
	if !object.IsObject() {
		return errors.New(" must be an object")
	}
	for name, value := range object.Members() {
		field := fieldNamed(message.Descriptor(), name)
		if field == nil || message.Has(field) || value == rawjson.Null && !holdsAnyJSON(field) {
			continue
		}
		if oneof := field.ContainingOneof(); oneof != nil && message.WhichOneof(oneof) != nil {
			if value.String() == `""` || value == rawjson.Null { // some encoders write these for the choices not taken
				continue
			} else if !isBlank(message, message.WhichOneof(oneof)) {
				return fmt.Errorf(" has more than one kind of %s", oneof.Name())
			}
		}
		if err := set(message, field, value); err != nil {
			return fmt.Errorf(".%s%w", field.JSONName(), err)
		}
	}
	return nil
}

func fieldNamed(kind protoreflect.MessageDescriptor, name string) protoreflect.FieldDescriptor {
	if name == "content" && kind.FullName() == "a2a.v1.Message" { // the Go SDK's copy of 0.3's proto file renames it
		name = "parts"
	}
	for i, fields := 0, kind.Fields(); i < fields.Len(); i++ {
		if rawjson.SameName(name, fields.Get(i).JSONName()) {
			return fields.Get(i)
		}
	}
	return nil
}

func holdsAnyJSON(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.Message().FullName() == "google.protobuf.Value"
}

// isBlank reports whether a field that is set holds an empty string or JSON's null.
func isBlank(message protoreflect.Message, field protoreflect.FieldDescriptor) bool {
	switch value := message.Get(field).Interface().(type) {
	case string:
		return value == ""
	case []byte:
		return len(value) == 0
	case protoreflect.Message:
		return holdsAnyJSON(field) && value.Has(field.Message().Fields().ByName("null_value"))
	}
	return false
}

func set(message protoreflect.Message, field protoreflect.FieldDescriptor, value rawjson.Value) error {
	switch {
	case field.Message() == nil || field.Message().ParentFile() != field.ParentFile(): // a scalar, or a type with a JSON form of its own
		if field.Enum() != nil {
			value = constantNamed(field.Enum(), value)
		}
		alone := message.New()
		if protojson.Unmarshal([]byte(rawjson.EmptyObject.With(value, field.JSONName()).String()), alone.Interface()) != nil {
			return errors.New(" has a value that its type cannot hold")
		}
		if field.Message() != nil && holdsRoundedInteger(value) {
			return errors.New(" has an integer that gRPC would round; send it as a string")
		}
		if alone.Has(field) {
			message.Set(field, alone.Get(field))
		}
	case !field.IsList():
		return fill(message.Mutable(field).Message(), value)
	case !value.IsArray():
		return errors.New(" must be an array")
	default:
		list := message.Mutable(field).List()
		for element := range value.Elements() {
			if err := fill(list.AppendMutable().Message(), element); err != nil {
				return fmt.Errorf("[%d]%w", list.Len()-1, err)
			}
		}
	}
	return nil
}

// holdsRoundedInteger reports whether v has an integer that would become another as a
// double, which is protobuf's only number for free-form JSON. It may be someone's ID.
func holdsRoundedInteger(v rawjson.Value) bool {
	const exactDigits = 15
	for decoder := jsontext.NewDecoder(strings.NewReader(v.String())); ; {
		token, err := decoder.ReadToken()
		if err != nil { // the end, since v is well formed
			return false
		} else if token.Kind() != '0' {
			continue
		}
		if text := token.String(); len(text) > exactDigits && !strings.ContainsAny(text, ".eE") {
			// An encoder writes a double either exactly or in its fewest digits.
			double, _ := strconv.ParseFloat(text, 64)
			if text != strconv.FormatFloat(double, 'f', 0, 64) && text != strconv.FormatFloat(double, 'f', -1, 64) {
				return true
			}
		}
	}
}

// constantNamed respells a constant that is written loosely, such as "user" for ROLE_USER.
func constantNamed(enum protoreflect.EnumDescriptor, value rawjson.Value) rawjson.Value {
	for i, constants := 0, enum.Values(); i < constants.Len(); i++ {
		name := string(constants.Get(i).Name())
		if rawjson.SameName(value.Text(), name) || rawjson.SameName(string(enum.Name())+value.Text(), name) {
			return rawjson.String(name)
		}
	}
	return value
}

// fromProtobuf returns the ProtoJSON of a peer's message.
func fromProtobuf(kind protoreflect.MessageDescriptor, wire []byte, maxValues int) (rawjson.Value, error) {
	if countProtobuf(kind, wire, maxProtobufDepth) > maxValues {
		return rawjson.Value{}, refusal.ResponseTooLarge.New("the agent's message holds more than %d values", maxValues)
	}
	message := newMessage(kind).Interface()
	if (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxProtobufDepth}).Unmarshal(wire, message) != nil {
		return rawjson.Value{}, refusal.PeerInvalidReply.New("the agent's answer is not a well-formed %s", kind.FullName())
	}
	text, err := asJSON(message)
	if err != nil {
		return rawjson.Value{},
			refusal.PeerInvalidReply.New("the agent's answer has no JSON form: it is nested too deeply, or holds a value such as NaN")
	}
	return text, nil
}

func asJSON(message proto.Message) (rawjson.Value, error) {
	text, err := protojson.Marshal(message)
	if err == nil {
		err = (*jsontext.Value)(&text).Compact() // protojson adds spaces at random
	}
	if err != nil {
		return rawjson.Value{}, err
	}
	return rawjson.Adopt(text)
}
