package hop

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/sse"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// events sends the request and yields the peer's events. A peer that answers
// with one whole reply, as some do with an error, gives a stream of one.
func (l *link) events(ctx context.Context) iter.Seq2[a2a.Reply, error] {
	return func(yield func(a2a.Reply, error) bool) {
		response, err := l.open(ctx, l.request.Complete(l.ID))
		if err != nil {
			yield(a2a.Reply{}, err)
			return
		}
		defer response.Body.Close()
		if !strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), sse.ContentType) {
			yield(l.readWhole(response))
			return
		}
		for event, err := range sse.Read(counter{response.Body, &l.event.ResponseBytes}) {
			reply, unreadable := l.decode(response.Status, bytes.Clone(event.Data))
			switch {
			case err == nil, errors.Is(err, sse.ErrCutOff) && unreadable == nil: // only its blank line is missing
				err = unreadable
			case errors.Is(err, sse.ErrCutOff), errors.Is(err, refusal.PeerFailed):
				err = refusal.UpstreamTruncated.New("the agent's stream broke off")
			}
			if !yield(reply, err) {
				return
			}
		}
	}
}

// A counter adds up the bytes read through it.
type counter struct {
	io.Reader
	total *int
}

func (c counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.total += n
	return n, err
}
