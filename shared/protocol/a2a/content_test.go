package a2a_test

import (
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

func TestAFingerprintFollowsWhatIsAskedAndNotIDsOrSpelling(t *testing.T) {
	owners := map[uint64]string{}
	for _, same := range [][]string{
		{
			`{"message":{"parts":[{"kind":"text","text":"Go"}]}}`,
			`{"message":{"messageId":"m","contextId":"c","taskId":"t","role":"ROLE_USER","parts":[{"text":"G\u006f","metadata":{},"data":null}]}}`,
			`{"MESSAGE":{"Parts":[{"TEXT":"Go"}],"metadata":{"request_id":"7"}},"configuration":{"blocking":false}}`,
			`{"message":{"parts":[{"text":"Go"}]},"metadata":{"skill":"s","traceparent":"00","delegation":{"idempotency_key":"k"}}}`,
		},
		{`{"message":{"parts":[{"text":"go"}]}}`},
		{`{"message":{"parts":[{"text":"Go"},{"text":"Go"}]}}`},
		{`{"message":{"parts":[{"text":"Go"}],"metadata":{"page":2}}}`},
		{`{"message":{"parts":[{"text":"Go","metadata":{"page":2}}]}}`},
		{`{"message":{"parts":[{"text":"Go"}]},"metadata":{"page":2}}`},
		{`{"message":{"parts":[{"text":"Go"}]},"metadata":{"delegation":{"title":"Two"}}}`},
		{`{"message":{"parts":[{"data":{"id":1,"n":2}}]}}`, `{"message":{"parts":[{"kind":"data","data":{"n":2.0,"id":1}}]}}`},
		{`{"message":{"parts":[{"data":{"id":2,"n":2}}]}}`},
		{`{"message":{"parts":[{"file":{"uri":"a","mimeType":"x"}}]}}`, `{"message":{"parts":[{"file":{"mime_type":"x","name":null,"uri":"a"}}]}}`},
		{`{"message":{"parts":[{"file":{"uri":"b","mimeType":"x"}}]}}`},
	} {
		of := func(params string) uint64 {
			return a2a.NewRequest(a2a.Send, a2a.V03, rawjson.String(params), rawjson.MustParse(params)).Fingerprint()
		}
		if other, taken := owners[of(same[0])]; taken {
			t.Errorf("%s and %s have one fingerprint", other, same[0])
		}
		owners[of(same[0])] = same[0]
		for _, params := range same {
			if of(params) != of(same[0]) {
				t.Errorf("%s and %s have different fingerprints", same[0], params)
			}
		}
	}
}
