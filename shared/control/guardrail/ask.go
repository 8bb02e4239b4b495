package guardrail

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// A verdict is one answer of a guardrail.
type verdict struct {
	blocks bool
	reason string
}

// A failure is why there is no verdict, in words for the caller. Its cause is for the log.
type failure struct {
	said  string
	cause error
}

func (f failure) Error() string { return f.said }

// Unwrap returns only the cause's text. If the cause is a refusal about a peer,
// callers must not take it for one about the agent.
func (f failure) Unwrap() error { return errors.New(f.cause.Error()) }

var jsonHeader = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}

// ask makes one call, through the egress guard. Its errors quote neither the text nor the answer.
func (j Judge) ask(ctx context.Context, g Guardrail, target peer.Target, text string) (verdict, error) {
	question, read := j.question, plainVerdict
	if g.onBedrock() {
		question, read = func(text string) rawjson.Value { return bedrockQuestion(j.Direction, text) }, bedrockVerdict
	}
	if ctx.Err() != nil {
		return verdict{}, errors.New("the call ended first")
	}
	response, err := j.Client.Do(ctx, target, peer.Request{
		Method: http.MethodPost, URL: g.endpoint(), Header: jsonHeader, Body: question(text).String(),
		Timeout: g.timeout(), MaxBytes: defaults.MaxGuardrailAnswer,
	})
	if err != nil {
		return verdict{}, explain(g, err)
	}
	body, err := response.ReadAll()
	if response.Status != http.StatusOK {
		return verdict{}, fmt.Errorf("it answered HTTP %d", response.Status)
	} else if err != nil {
		return verdict{}, explain(g, err)
	}
	answer, err := rawjson.Parse(body)
	if err != nil {
		return verdict{}, errors.New("its answer is not JSON")
	}
	return read(answer)
}

// explain puts the refusal of a call to a peer in words that fit a guardrail.
func explain(g Guardrail, err error) error {
	switch refused := refusal.From(err); refused.Kind {
	case refusal.PeerTimeout:
		return fmt.Errorf("it did not answer within %v", g.timeout())
	case refusal.ResponseTooLarge:
		return errors.New("its answer is too large")
	default:
		said := strings.ReplaceAll(refused.Detail, "the agent", "the guardrail")
		if refused.Cause == nil {
			return errors.New(said)
		}
		return failure{said, refused.Cause}
	}
}

func (j Judge) question(text string) rawjson.Value {
	return new(rawjson.Object).Add("direction", rawjson.String(string(j.Direction))).Add("source", rawjson.String(j.Source)).
		Add("target", rawjson.String(j.Target)).Add("skill", rawjson.String(j.Skill)).Add("text", rawjson.String(text)).Value()
}

func plainVerdict(answer rawjson.Value) (verdict, error) {
	switch strings.ToLower(answer.Get("action").Text()) {
	case "allow":
		return verdict{}, nil
	case "block":
		return verdict{blocks: true, reason: answer.Get("reason").Text()}, nil
	}
	return verdict{}, errors.New(`its answer has no action of "allow" or "block"`)
}
