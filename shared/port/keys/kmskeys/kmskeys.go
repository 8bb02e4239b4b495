// Package kmskeys is the KMS back end of the keys port.
package kmskeys

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/hopgate/hopgate/shared/port/keys"
)

// PurposeKey names the purpose in the encryption context.
const PurposeKey = "hopgate:purpose"

// SuccessorTag marks a key that [Keys.NewSuccessor] made. Its value is the ARN
// of the key that it stands in for, and a role is granted such keys by it.
const SuccessorTag = "hopgate:signs-for"

// Keys implements [keys.Keys].
type Keys struct {
	client   *kms.Client
	signing  string
	wrapping string
}

// New returns the keys with the given ARNs: an ECC_NIST_P256 key for signing
// and a symmetric one for wrapping.
func New(config aws.Config, signing, wrapping string) *Keys {
	return &Keys{client: kms.NewFromConfig(config), signing: signing, wrapping: wrapping}
}

// Sign implements [keys.Signer].
func (k *Keys) Sign(ctx context.Context, message []byte) ([]byte, error) {
	if err := keys.CheckSize(message); err != nil {
		return nil, err
	}
	out, err := k.client.Sign(ctx, &kms.SignInput{
		KeyId: &k.signing, Message: message, MessageType: types.MessageTypeRaw, SigningAlgorithm: types.SigningAlgorithmSpecEcdsaSha256,
	})
	if err != nil {
		return nil, err
	}
	return out.Signature, nil
}

// PublicKey implements [keys.Signer].
func (k *Keys) PublicKey(ctx context.Context) (*ecdsa.PublicKey, error) {
	out, err := k.client.GetPublicKey(ctx, &kms.GetPublicKeyInput{KeyId: &k.signing})
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParsePKIXPublicKey(out.PublicKey)
	public, ok := parsed.(*ecdsa.PublicKey)
	if err != nil || !ok || public.Curve != elliptic.P256() {
		return nil, fmt.Errorf("the signing key %s is %s; it must be ECC_NIST_P256", k.signing, out.KeySpec)
	}
	return public, nil
}

// Name implements [keys.Signer]. It is the signing key's ARN.
func (k *Keys) Name() string { return k.signing }

// NewSuccessor implements [keys.Signer]. KMS cannot rotate an asymmetric key, so
// this is another KMS key. Its tag can take five minutes to let a role use it.
func (k *Keys) NewSuccessor(ctx context.Context) (string, error) {
	out, err := k.client.CreateKey(ctx, &kms.CreateKeyInput{
		KeySpec: types.KeySpecEccNistP256, KeyUsage: types.KeyUsageTypeSignVerify,
		Description: new("Signs Hopgate's audit checkpoints in place of " + k.signing),
		Tags:        []types.Tag{{TagKey: new(SuccessorTag), TagValue: &k.signing}},
	}, func(o *kms.Options) { o.RetryMaxAttempts = 1 }) // a repeat could make a second key, which is billed
	if err != nil {
		return "", err
	}
	return aws.ToString(out.KeyMetadata.Arn), nil
}

// Successor implements [keys.Signer].
func (k *Keys) Successor(name string) keys.Signer { return &Keys{client: k.client, signing: name} }

// Generate implements [keys.Wrapper].
func (k *Keys) Generate(ctx context.Context, purpose string) ([]byte, error) {
	out, err := k.client.GenerateDataKeyWithoutPlaintext(ctx, &kms.GenerateDataKeyWithoutPlaintextInput{
		KeyId: &k.wrapping, NumberOfBytes: aws.Int32(keys.DataKeyBytes), EncryptionContext: map[string]string{PurposeKey: purpose},
	})
	if err != nil {
		return nil, err
	}
	return out.CiphertextBlob, nil
}

// Wrap implements [keys.Wrapper].
func (k *Keys) Wrap(ctx context.Context, purpose string, key []byte) ([]byte, error) {
	if err := keys.CheckSize(key); err != nil {
		return nil, err
	}
	out, err := k.client.Encrypt(ctx, &kms.EncryptInput{
		KeyId: &k.wrapping, Plaintext: key, EncryptionContext: map[string]string{PurposeKey: purpose},
	})
	if err != nil {
		return nil, err
	}
	return out.CiphertextBlob, nil
}

// Unwrap implements [keys.Wrapper].
func (k *Keys) Unwrap(ctx context.Context, purpose string, wrapped []byte) ([]byte, error) {
	out, err := k.client.Decrypt(ctx, &kms.DecryptInput{
		KeyId: &k.wrapping, CiphertextBlob: wrapped, EncryptionContext: map[string]string{PurposeKey: purpose},
	})
	_, altered := errors.AsType[*types.InvalidCiphertextException](err)
	_, foreign := errors.AsType[*types.IncorrectKeyException](err)
	switch {
	case altered, foreign:
		return nil, keys.ErrUnwrap
	case err != nil:
		return nil, err
	case aws.ToString(out.KeyId) != k.wrapping: // emulators decrypt under whichever key the ciphertext names
		return nil, keys.ErrUnwrap
	}
	return out.Plaintext, nil
}
