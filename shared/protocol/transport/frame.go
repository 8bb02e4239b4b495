package transport

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// prefixSize is the length of what precedes a gRPC message: a byte that says
// whether it is compressed, and its length in four more.
const prefixSize = 5

func frame(message []byte) string {
	var prefix [prefixSize]byte
	binary.BigEndian.PutUint32(prefix[1:], uint32(len(message))) // a request's size is limited far below this
	return string(prefix[:]) + string(message)
}

// frames reads the messages of a gRPC response.
type frames struct {
	response    *peer.Response
	limit, left int64 // of all the messages together, decompressed
}

func newFrames(response *peer.Response, limit int64) *frames {
	limit = cmp.Or(limit, defaults.MaxStreamBytes)
	return &frames{response: response, limit: limit, left: limit}
}

// next returns a message, which may be empty but is not nil, or io.EOF after the last.
func (f *frames) next() ([]byte, error) {
	var prefix [prefixSize]byte
	if n, err := io.ReadFull(f.response.Body, prefix[:]); n == 0 {
		return nil, err
	} else if err != nil {
		return nil, orRefusal(err, refusal.PeerFailed.New(cutShort))
	}
	size := int64(binary.BigEndian.Uint32(prefix[1:]))
	if size > f.left {
		return nil, f.tooLarge()
	}
	message, err := memory.ReadAll(io.LimitReader(f.response.Body, size), size, size, f.weigh)
	if err != nil || int64(len(message)) < size {
		return nil, orRefusal(err, refusal.PeerFailed.New(cutShort))
	}
	if compressed := prefix[0] != 0; compressed {
		if message, err = f.decompress(message); err != nil {
			return nil, err
		}
	}
	if f.left -= int64(len(message)); f.left < 0 {
		return nil, f.tooLarge()
	}
	return message, f.response.Weigh(len(message), true)
}

// weigh waits until the process has room for a message of the given size.
func (f *frames) weigh(size, _ int64) error { return f.response.Weigh(int(size), false) }

// decompress stops one byte past the limit.
func (f *frames) decompress(compressed []byte) (message []byte, err error) {
	if f.response.Header.Get("Grpc-Encoding") != "gzip" {
		return nil, refusal.PeerInvalidReply.New("the agent's message is compressed with something other than gzip")
	}
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err == nil {
		message, err = memory.ReadAll(io.LimitReader(reader, f.left+1), 0, f.left+1, f.weigh)
	}
	if err != nil {
		return nil, orRefusal(err, refusal.PeerInvalidReply.New("the agent's message is not valid gzip"))
	}
	return message, nil
}

func (f *frames) tooLarge() error {
	return refusal.ResponseTooLarge.New("the agent's answer is larger than %d bytes", f.limit)
}

const cutShort = "the agent's answer was cut short"

// orRefusal returns the refusal in err, or else the other one.
func orRefusal(err error, other *refusal.Error) error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused
	}
	return other
}
