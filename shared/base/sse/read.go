// Package sse reads and writes Server-Sent Events.
package sse

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ContentType is the media type of an event stream.
const ContentType = "text/event-stream"

// ErrCutOff is the error for a stream that ends inside an event.
var ErrCutOff = errors.New("sse: the stream ended inside an event")

// An Event is one event of a stream.
type Event struct {
	Name string // "" unless the stream gave one; at most 64 bytes are kept
	Data []byte // valid until the next event is asked for
}

// Keep returns the event's data in memory that the reader will not use again.
func (e Event) Keep() []byte {
	if len(e.Data) > bufferSize { // the reader has let go of so large a buffer
		return e.Data
	}
	return bytes.Clone(e.Data)
}

// Read yields each event of r that has data, as soon as it is complete. A clean
// end just ends the sequence. An error is yielded last: r's own, or [ErrCutOff]
// along with the data so far, since some servers omit the last blank line.
//
// Only the event in hand takes memory, so limiting r limits that.
func Read(r io.Reader) iter.Seq2[Event, error] { return read(r, parser{}, nil) }

// A Weigh is told the size of the event in hand as it grows, and again when it is
// whole. It can make the reading wait, or end it with an error.
type Weigh func(size int, whole bool) error

// ReadJSON is Read for events that hold JSON, from a server that may frame them
// loosely. An event ends with the line that completes its value, whether or not a
// blank line follows. A body that is bare JSON, one object or several, gives an
// event for each. With weigh, which may be nil, a caller can bound the memory of
// many streams together.
func ReadJSON(r io.Reader, weigh Weigh) iter.Seq2[Event, error] {
	return read(r, parser{json: true}, weigh)
}

// A Position is where a stream that has broken off can be taken up again.
type Position struct {
	ID    string        // of the last whole event that had one
	Retry time.Duration // that the server would have its client wait first
}

// ReadResumable is ReadJSON for a stream that may be resumed. It keeps at up to date.
func ReadResumable(r io.Reader, weigh Weigh, at *Position) iter.Seq2[Event, error] {
	return read(r, parser{json: true, at: at}, weigh)
}

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func read(r io.Reader, start parser, weigh Weigh) iter.Seq2[Event, error] {
	if weigh == nil {
		weigh = func(int, bool) error { return nil }
	}
	return func(yield func(Event, error) bool) {
		p := start
		whole := func(event Event, _ error) bool {
			if err := weigh(len(event.Data), true); err != nil {
				yield(Event{}, err)
				return false
			}
			return yield(event, nil)
		}
		buffer := buffers.Get().(*[bufferSize]byte)
		defer buffers.Put(buffer)
		for {
			n, err := r.Read(buffer[:])
			if !p.feed(buffer[:n], whole) {
				return
			}
			if err == nil && len(p.data) > 0 {
				err = weigh(len(p.data), false)
			}
			switch {
			case err == nil:
				continue
			case !errors.Is(err, io.EOF):
				yield(Event{}, err)
			case p.insideEvent():
				yield(p.event(), ErrCutOff)
			}
			return
		}
	}
}

// bufferSize is also the most that a stream keeps, of an event or a frame, for the next.
const bufferSize = 16 << 10

const (
	bom          = "\ufeff"
	maxFieldName = len(bom + "event")
	maxEventName = 64
	maxEventID   = 1 << 10
)

// A parser takes a stream in pieces of any size.
type parser struct {
	name, data []byte // of the event; each line of data ends in LF

	field      []byte // the start of the line, up to its colon
	inValue    bool   // the colon has passed
	valueBegun bool   // and so has the optional space after it
	afterCR    bool   // the last line ended in CR, so an LF may follow
	pastFirst  bool   // the line that may have a BOM has passed

	at        *Position // nil if the stream cannot be resumed
	id, retry []byte    // of the event

	json    bool    // events hold JSON
	begun   bool    // something other than white space has come
	bare    bool    // that was a brace, so there are no fields
	nesting nesting // of data
	scanned int     // how much of data nesting has seen
}

// feed reports whether the consumer wants more.
func (p *parser) feed(chunk []byte, yield func(Event, error) bool) bool {
	if p.json && !p.begun {
		start := trimBlank(chunk)
		p.begun, p.bare = len(start) > 0, bytes.HasPrefix(start, []byte("{"))
	}
	if p.bare {
		return p.feedBare(chunk, yield)
	}
	for len(chunk) > 0 {
		if p.afterCR {
			chunk, p.afterCR = bytes.TrimPrefix(chunk, []byte("\n")), false
		}
		end := bytes.IndexAny(chunk, "\r\n")
		if end < 0 {
			p.extendLine(chunk)
			break
		}
		p.extendLine(chunk[:end])
		chunk, p.afterCR = chunk[end+1:], chunk[end] == '\r'
		if blank := p.endLine(); (blank || p.json && p.valueEnded()) && !p.dispatch(yield) {
			return false
		}
	}
	return true
}

func (p *parser) feedBare(chunk []byte, yield func(Event, error) bool) bool {
	p.field = p.field[:0] // white space came first
	for {
		if len(p.data) == 0 {
			chunk = trimBlank(chunk)
		}
		n, ended := p.nesting.scan(chunk)
		if p.data, chunk = append(p.data, chunk[:n]...), chunk[n:]; !ended {
			return true
		}
		if !p.dispatch(yield) {
			return false
		}
	}
}

// trimBlank drops leading white space and the bytes of a BOM, which may come in pieces.
func trimBlank(text []byte) []byte {
	for len(text) > 0 && strings.IndexByte(" \t\r\n"+bom, text[0]) >= 0 {
		text = text[1:]
	}
	return text
}

// valueEnded reports whether the latest line of data completes an object or an array.
func (p *parser) valueEnded() bool {
	_, ended := p.nesting.scan(p.data[p.scanned:])
	p.scanned = len(p.data)
	return ended
}

// dispatch ends the event, and reports whether the consumer wants more.
func (p *parser) dispatch(yield func(Event, error) bool) bool {
	event := p.event()
	p.advance()
	p.name, p.data, p.nesting, p.scanned = p.name[:0], p.data[:0], nesting{}, 0
	if cap(p.data) > bufferSize {
		p.data = nil
	}
	return len(event.Data) == 0 || yield(event, nil)
}

// advance moves the position past an event that has ended.
func (p *parser) advance() {
	if len(p.id) > 0 {
		p.at.ID = string(p.id)
	}
	if len(p.retry) > 0 {
		if millis, err := strconv.ParseUint(string(p.retry), 10, 32); err == nil {
			p.at.Retry = time.Duration(millis) * time.Millisecond
		}
	}
	p.id, p.retry = p.id[:0], p.retry[:0]
}

func (p *parser) extendLine(text []byte) {
	if !p.inValue {
		var field []byte
		field, text, p.inValue = bytes.Cut(text, []byte(":"))
		p.field = appendUpTo(p.field, field, maxFieldName+1)
		if p.inValue && p.inField("event") {
			p.name = p.name[:0]
		}
	}
	if len(text) == 0 {
		return
	}
	if !p.valueBegun {
		text, p.valueBegun = bytes.TrimPrefix(text, []byte(" ")), true
	}
	switch {
	case p.inField("data"):
		p.data = append(p.data, text...)
	case p.inField("event"):
		p.name = appendUpTo(p.name, text, maxEventName)
	case p.at != nil && p.inField("id"):
		p.id = appendUpTo(p.id, text, maxEventID)
	case p.at != nil && p.inField("retry"):
		p.retry = appendUpTo(p.retry, text, maxEventName)
	}
}

func (p *parser) endLine() (blank bool) {
	if p.inField("data") {
		p.data = append(p.data, '\n')
	}
	blank = p.inField("") && !p.inValue
	p.field, p.inValue, p.valueBegun, p.pastFirst = p.field[:0], false, false, true
	return blank
}

func (p *parser) inField(name string) bool {
	if !p.pastFirst {
		return string(bytes.TrimPrefix(p.field, []byte(bom))) == name
	}
	return string(p.field) == name
}

// insideEvent reports whether something other than a comment is unfinished.
func (p *parser) insideEvent() bool { return len(p.data) > 0 || len(p.name) > 0 || !p.inField("") }

func (p *parser) event() Event {
	return Event{Name: string(p.name), Data: bytes.TrimSuffix(p.data, []byte("\n"))}
}

func appendUpTo(dst, src []byte, limit int) []byte {
	return append(dst, src[:min(len(src), limit-len(dst))]...)
}
