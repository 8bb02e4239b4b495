// Package sse reads and writes Server-Sent Events.
package sse

import (
	"bytes"
	"errors"
	"io"
	"iter"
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

// Read yields each event of r that has data, as soon as it is complete. A clean
// end just ends the sequence. An error is yielded last: r's own, or [ErrCutOff]
// along with the data so far, since some servers omit the last blank line.
//
// Only the event in hand takes memory, so limiting r limits that.
func Read(r io.Reader) iter.Seq2[Event, error] {
	return ReadWeighed(r, func(int, bool) error { return nil })
}

// A Weigh is told the size of the event in hand as it grows, and again when it is
// whole. It can make the reading wait, or end it with an error.
type Weigh func(size int, whole bool) error

// ReadWeighed is Read for a caller that bounds the memory of many streams together.
func ReadWeighed(r io.Reader, weigh Weigh) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var p parser
		whole := func(event Event, _ error) bool {
			if err := weigh(len(event.Data), true); err != nil {
				yield(Event{}, err)
				return false
			}
			return yield(event, nil)
		}
		buffer := make([]byte, bufferSize)
		for {
			n, err := r.Read(buffer)
			if !p.feed(buffer[:n], whole) {
				return
			}
			if err == nil && len(p.data) > 0 {
				err = weigh(len(p.data), false)
			}
			switch {
			case err == nil:
				continue
			case err != io.EOF:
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
)

// A parser takes a stream in pieces of any size.
type parser struct {
	name, data []byte // of the event; each line of data ends in LF

	field      []byte // the start of the line, up to its colon
	inValue    bool   // the colon has passed
	valueBegun bool   // and so has the optional space after it
	afterCR    bool   // the last line ended in CR, so an LF may follow
	pastFirst  bool   // the line that may have a BOM has passed
}

// feed reports whether the consumer wants more.
func (p *parser) feed(chunk []byte, yield func(Event, error) bool) bool {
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
		if blank := p.endLine(); blank {
			event := p.event()
			if p.name, p.data = p.name[:0], p.data[:0]; cap(p.data) > bufferSize {
				p.data = nil
			}
			if len(event.Data) > 0 && !yield(event, nil) {
				return false
			}
		}
	}
	return true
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
