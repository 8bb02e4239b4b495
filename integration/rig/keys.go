//go:build aws && linux

package rig

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
)

// withKeyTags adds what IAM knows of tags to a call to KMS. Making a key with
// tags also takes the right to tag.
func (r *Rig) withKeyTags(ctx context.Context, asked access, body []byte) []access {
	var requested, held struct {
		Tags []struct{ TagKey, TagValue string }
	}
	_ = json.Unmarshal(body, &requested)
	for _, tag := range requested.Tags {
		asked.Context["aws:RequestTag/"+tag.TagKey] = []string{tag.TagValue}
	}
	switch asked.Action {
	case "kms:CreateKey":
		if asked.Resource = "*"; len(requested.Tags) > 0 {
			return []access{asked, {"kms:TagResource", "*", asked.Context}}
		}
	case "kms:Sign", "kms:GetPublicKey":
		_ = r.Moto.Call(ctx, moto.KMS, "ListResourceTags", moto.Args{"KeyId": asked.Resource}, &held) // an unknown key has none
		for _, tag := range held.Tags {
			asked.Context["aws:ResourceTag/"+tag.TagKey] = []string{tag.TagValue}
		}
	}
	return []access{asked}
}
