//go:build aws

package kmskeys_test

import (
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/keys/keystest"
	"github.com/hopgate/hopgate/shared/port/keys/kmskeys"
)

func create(t *testing.T, spec, usage string) string {
	var created struct{ KeyMetadata struct{ Arn string } }
	if err := moto.For(t).Call(t.Context(), moto.KMS, "CreateKey", moto.Args{"KeySpec": spec, "KeyUsage": usage}, &created); err != nil {
		t.Fatal(err)
	}
	return created.KeyMetadata.Arn
}

func TestContract(t *testing.T) {
	keystest.Run(t, func(t *testing.T) keys.Keys {
		return kmskeys.New(moto.For(t).Config(), create(t, "ECC_NIST_P256", "SIGN_VERIFY"), create(t, "SYMMETRIC_DEFAULT", "ENCRYPT_DECRYPT"))
	})
}

func TestASigningKeyOnAnotherCurveIsRefused(t *testing.T) {
	_, err := kmskeys.New(moto.For(t).Config(), create(t, "ECC_NIST_P384", "SIGN_VERIFY"), "").PublicKey(t.Context())
	if err == nil || !strings.Contains(err.Error(), "must be ECC_NIST_P256") {
		t.Errorf("PublicKey: %v; want an error that names the curve", err)
	}
}
