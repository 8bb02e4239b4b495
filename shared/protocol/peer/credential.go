package peer

import (
	"crypto/tls"
	"strings"
	"unicode"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
)

// CheckCredential reports whether credential, which may be empty, suits a.
// Its errors are about the field "credential", and never quote it.
func (a Auth) CheckCredential(credential string) error {
	if problem := a.credentialProblem(clean(credential)); problem != "" {
		return field.Errorf("credential", "%s", problem)
	}
	return nil
}

func (a Auth) credentialProblem(credential string) string {
	unused := !a.Scheme.TakesCredential() || a.Mode == Delegated && a.Scheme != MutualTLS
	switch {
	case credential == "" && (unused || a.Scheme == ""):
		return ""
	case credential == "":
		return "is missing or empty, and " + string(a.Scheme) + " needs one"
	case unused:
		return "would never be sent with " + a.Presented() + "; remove it"
	case len(credential) > defaults.MaxCredentialBytes:
		return "is too long to be a key, token or certificate"
	case a.Scheme == MutualTLS, a.Scheme == "" && strings.Contains(credential, "-----BEGIN "):
		if _, err := keyPair(credential); err != nil {
			return "must be one PEM text with the certificate chain and its unencrypted private key"
		}
	case hasControl(credential):
		return "holds a line break or another control character; give it on one line"
	}
	return ""
}

// clean drops what editors and shells put around a secret.
func clean(secret string) string {
	return strings.TrimSpace(strings.TrimPrefix(secret, "\ufeff"))
}

func hasControl(s string) bool { return strings.ContainsFunc(s, unicode.IsControl) }

func keyPair(pem string) (tls.Certificate, error) { return tls.X509KeyPair([]byte(pem), []byte(pem)) }

// bearer returns the Authorization value for a token, which people often copy
// with the word Bearer before it.
func bearer(token string) string {
	const prefix = "Bearer "
	if len(token) > len(prefix) && strings.EqualFold(token[:len(prefix)], prefix) {
		token = strings.TrimSpace(token[len(prefix):])
	}
	return prefix + token
}
