package memory

import (
	"io"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// ReadAll reads a body to its end. Length is what the body declares, if that is
// positive, and r must fail once it passes limit. Unless grow is nil, each buffer
// waits for it, and it is given what [Claim.Grow] takes.
//
// A body that declares its length is read in place. For any other the buffer grows
// fourfold, so the copies come to a third of its last size, where [io.ReadAll]
// copies it all.
func ReadAll(r io.Reader, length, limit int64, grow func(size, most int64) error) ([]byte, error) {
	size, most := int64(1<<10), limit
	if length > 0 {
		size, most = min(length, defaults.MaxBodyBytes), min(length, limit)
	}
	for data := []byte(nil); ; size *= 4 {
		if int64(len(data)) > most { // the length was wrong
			most = limit
		}
		size = max(min(size, most), int64(len(data)))
		if grow != nil {
			if err := grow(size, most); err != nil {
				return data, err
			}
		}
		// The spare byte lets the body end, or pass the limit, with no further growth.
		data = append(make([]byte, 0, size+1), data...)
		for len(data) < cap(data) {
			n, err := r.Read(data[len(data):cap(data)])
			if data = data[:len(data)+n]; err == io.EOF {
				return data, nil
			} else if err != nil {
				return data, err
			}
		}
	}
}
