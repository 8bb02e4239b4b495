package guardrail

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// Bedrock names a guardrail of Amazon Bedrock, which is asked with ApplyGuardrail.
type Bedrock struct {
	Guardrail string `json:"guardrail"` // its ID or ARN
	Version   string `json:"version"`
	Region    string `json:"region,omitzero"` // an ARN has its own
}

// Only a change of configuration needs these, so a function does not compile them as it starts.
var (
	bedrockID      = lazyRegexp(`^(arn:aws(-[a-z-]+)?:bedrock:[a-z0-9-]{1,20}:[0-9]{12}:guardrail/)?[a-z0-9]{1,64}$`)
	bedrockVersion = lazyRegexp(`^([1-9][0-9]{0,7}|DRAFT)$`)
	awsRegion      = lazyRegexp(`^[a-z]+(-[a-z0-9]+)+$`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func (b Bedrock) validate() error {
	switch {
	case b == Bedrock{}:
	case !bedrockID().MatchString(b.Guardrail):
		return field.Errorf("guardrail", "give the guardrail's ID, such as gr1a2b3c4d5e, or its ARN")
	case !bedrockVersion().MatchString(b.Version):
		return field.Errorf("version", "give the number of one of the guardrail's versions, or DRAFT")
	case !awsRegion().MatchString(b.region()):
		return field.Errorf("region", "give the guardrail's AWS region, such as us-east-1")
	case cmp.Or(b.Region, b.region()) != b.region():
		return field.Errorf("region", "the guardrail's ARN is in %s; remove this", b.region())
	}
	return nil
}

func (b Bedrock) region() string {
	if parts := strings.Split(b.Guardrail, ":"); len(parts) > 3 {
		return parts[3]
	}
	return b.Region
}

func (b Bedrock) endpoint(base string) string {
	base = cmp.Or(strings.TrimRight(base, "/"), "https://bedrock-runtime."+b.region()+".amazonaws.com")
	return base + "/guardrail/" + url.QueryEscape(b.Guardrail) + "/version/" + b.Version + "/apply"
}

func bedrockQuestion(direction Direction, text string) rawjson.Value {
	source := "INPUT"
	if direction == Reply {
		source = "OUTPUT"
	}
	block := rawjson.EmptyObject.With(rawjson.String(text), "text", "text")
	return new(rawjson.Object).Add("source", rawjson.String(source)).Add("content", rawjson.Array(block)).Value()
}

// bedrockVerdict takes any intervention for a block, since the text that Bedrock has
// masked cannot be put back into a message. The reason names the policies that
// acted, and nothing beneath them, where Bedrock quotes what it matched.
func bedrockVerdict(answer rawjson.Value) (verdict, error) {
	switch answer.Get("action").Text() {
	case "NONE":
		coverage := answer.Get("guardrailCoverage", "textCharacters")
		total, _ := coverage.Get("total").Int()
		if guarded, stated := coverage.Get("guarded").Int(); stated && guarded < total {
			return verdict{}, errors.New("it judged only some of the text")
		}
		return verdict{}, nil
	case "GUARDRAIL_INTERVENED":
		policies := map[string]bool{}
		for assessment := range answer.Get("assessments").Elements() {
			for name := range assessment.Members() {
				if strings.HasSuffix(name, "Policy") {
					policies[name] = true
				}
			}
		}
		return verdict{blocks: true, reason: strings.Join(slices.Sorted(maps.Keys(policies)), ", ")}, nil
	}
	return verdict{}, errors.New("its answer has no action that is known")
}
