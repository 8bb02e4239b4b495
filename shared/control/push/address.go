package push

import (
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/base32"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// secretPrefix begins every secret that a peer is given, so that any of them
// can be found in a text and removed.
const secretPrefix = "hgpush_"

var secretPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(secretPrefix + `\w{32,}`) })

// Conceal removes the gateway's callbacks and tokens from a reply or a stream's
// event. A peer can quote them in answer to any call, long after it got them.
func Conceal(reply jsonrpc.Reply) jsonrpc.Reply {
	if !strings.Contains(reply.Body.String(), secretPrefix) {
		return reply
	}
	return jsonrpc.ReplyOf(conceal(reply.Body))
}

func conceal(v rawjson.Value) rawjson.Value {
	text := v.String()
	if !strings.Contains(text, secretPrefix) {
		return v
	}
	out := v.Splice(len(text))
	for at := secretPattern().FindStringIndex(text); at != nil; at = secretPattern().FindStringIndex(text) {
		out.Cut(at[0], at[1]-at[0])
		_, _ = out.WriteString("[hidden]")
		text = text[at[1]:]
	}
	concealed, _ := out.Value() // a secret is plain characters of one string, since no escape ends with the prefix's first letter
	return concealed
}

// An address stands for one configuration in a peer's hands.
type address struct {
	key      *keyring.Key
	callback string
}

func (s address) mac(use string) string {
	return base32.StdEncoding.EncodeToString(s.key.MAC(use, s.callback)[:20])
}

// path is the last segment of the callback's URL.
func (s address) path() string {
	return fmt.Sprintf("%s%d_%s_%s", secretPrefix, s.key.ID, s.callback, s.mac("path"))
}

func (s address) token() string { return secretPrefix + s.mac("token") }

func errNoCallback() error {
	return refusal.PushCallbackUnknown.New("the callback is not the gateway's, or its configuration has ended")
}

// openAddress reads a path. Once the key is loaded, a forged one costs no store
// call, unless it names a newer key.
func (s *Service) openAddress(ctx context.Context, path string) (address, error) {
	number, rest, _ := strings.Cut(strings.TrimPrefix(path, secretPrefix), "_")
	callback, _, _ := strings.Cut(rest, "_")
	id, _ := strconv.ParseUint(number, 10, 64) // no key has the ID zero
	key, err := s.Depot.Keyring.Key(ctx, CallbackPurpose, id)
	if errors.Is(err, keyring.ErrNotAuthentic) {
		return address{}, errNoCallback()
	} else if err != nil {
		return address{}, err
	}
	if opened := (address{key, callback}); hmac.Equal([]byte(opened.path()), []byte(path)) {
		return opened, nil
	}
	return address{}, errNoCallback()
}

// forPeer returns the target that the peer is given for a configuration.
func (s *Service) forPeer(ctx context.Context, settings Settings, c *config) (target, error) {
	if settings.Delivery == Direct {
		return c.Target, nil
	}
	base := strings.TrimRight(cmp.Or(settings.CallbackBaseURL, s.PublicURL), "/")
	if base == "" {
		return target{}, refusal.PushNotAvailable.New(
			"the gateway does not know its own URL, and the workspace sets no push.callback-base-url")
	}
	key, err := s.Depot.Keyring.Current(ctx, CallbackPurpose)
	if err != nil {
		return target{}, err
	}
	at := address{key, c.Callback}
	token := at.token()
	return target{URL: base + "/push/" + at.path(), Token: token, Schemes: []string{"Bearer"}, Credentials: token}, nil
}
