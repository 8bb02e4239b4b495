package push

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/jwks"
)

func bearer(header http.Header) string {
	scheme, credentials, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(credentials)
}

// hasToken accepts any one proof, since most senders give only one.
func hasToken(header http.Header, token string) bool {
	is := func(proof string) bool { return hmac.Equal([]byte(proof), []byte(token)) }
	return is(bearer(header)) || is(header.Get(tokenHeaders[0])) || is(header.Get(tokenHeaders[1]))
}

// checkSigned says what is wrong with a notification's JWT, or returns "". A2A
// fixes no claims, so the customary ones are checked where they are present.
func checkSigned(header http.Header, key any, body []byte, taskID string, now time.Time) (problem string) {
	var claims struct {
		jwt.Claims
		TaskID string `json:"taskId"`
		Digest string `json:"request_body_sha256"`
	}
	token, err := jwt.ParseSigned(bearer(header), jwks.Algorithms)
	if err != nil || token.Claims(key, &claims) != nil {
		return "Authorization does not hold a JWT signed by it"
	}
	digest := sha256.Sum256(body)
	switch {
	case now.Sub(claims.IssuedAt.Time()) > defaults.PushTokenAge:
		return "the JWT's iat is missing or too old"
	case claims.Validate(jwt.Expected{Time: now}) != nil:
		return "the JWT has expired or is not yet valid"
	case claims.TaskID != "" && claims.TaskID != taskID:
		return "the JWT is for another task"
	case claims.Digest != "" && !strings.EqualFold(claims.Digest, hex.EncodeToString(digest[:])):
		return "the JWT is for another body"
	}
	return ""
}
