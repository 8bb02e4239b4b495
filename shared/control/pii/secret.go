package pii

import (
	"bytes"
	"strings"
)

// issuers are the prefixes of API tokens, with the least that follows each.
var issuers = [...]struct {
	prefix   string
	shortest int
}{
	{"AIza", 35}, {"ya29.", 30}, {"GOCSPX-", 24}, // Google
	{"ghp_", 30}, {"gho_", 30}, {"ghu_", 30}, {"ghs_", 30}, {"ghr_", 30}, {"github_pat_", 30}, {"glpat-", 20},
	{"xoxb-", 20}, {"xoxp-", 20}, {"xoxa-", 20}, {"xoxs-", 20}, {"xapp-", 20}, // Slack
	{"sk_live_", 16}, {"sk_test_", 16}, {"rk_live_", 16}, {"rk_test_", 16}, {"whsec_", 24}, // Stripe
	{"sk-", 20}, {"hf_", 30}, {"gsk_", 30}, // model providers
	{"hg_", 40}, // this gateway
	{"npm_", 30}, {"pypi-", 50}, {"dop_v1_", 40}, {"shpat_", 30}, {"SG.", 60}, {"hvs.", 24},
}

// credential matches a secret that announces itself.
func (s *Scanner) credential(i int) match {
	if s.has(i, "eyJ") {
		return s.jwt(i)
	}
	if s.has(i, "AKIA") || s.has(i, "ASIA") {
		// A presigned URL is meant to be handed on, and stops working without its key ID.
		if end := s.run(i, upper|digit, 21); end-i == 20 && !bytes.HasSuffix(s.behind(i), []byte("Credential=")) {
			return match{Secret, i, end}
		}
	}
	if is(s.before(i, 1), urlSafe) {
		return match{}
	}
	for k, first := 0, s.buf[i]; k < len(issuers); k++ {
		issuer := &issuers[k]
		if issuer.prefix[0] != first || !s.has(i, issuer.prefix) {
			continue
		}
		start := i + len(issuer.prefix)
		end := s.run(start, urlSafe, longestToken)
		if strings.HasSuffix(issuer.prefix, ".") && s.at(end) == '.' && is(s.at(end+1), urlSafe) {
			end = s.run(end+1, urlSafe, longestToken)
		}
		if body := s.buf[start:end]; len(body) >= issuer.shortest && (count(body, upper) > 0 || count(body, alnum) == len(body)) {
			return match{Secret, i, end}
		}
	}
	return match{}
}

const shortestCredential, longestToken = 16, 512

// jwt matches a signed or encrypted token in compact form.
func (s *Scanner) jwt(i int) match {
	end, segments := s.run(i, urlSafe, longest), 1
	for segments < 5 && end-i < longest && s.at(end) == '.' && (is(s.at(end+1), urlSafe) || s.at(end+1) == '.' && segments == 1) {
		end = s.run(end+1, urlSafe, longest-(end-i))
		segments++
	}
	if segments < 2 || end-i < 30 {
		return match{start: i, end: end}
	}
	return match{Secret, i, end}
}

// privateKey matches a PEM block from its first line to its last or, if that is
// missing, to the end of its lines of base64.
func (s *Scanner) privateKey(i int) match {
	const dashes, shortestLine = "-----", 16
	if !s.has(i, dashes+"BEGIN ") {
		return match{}
	}
	header := s.run(i+len(dashes), upper|digit|blank, 48)
	if !s.has(header, dashes) || !bytes.Contains(s.buf[i:header], []byte("PRIVATE KEY")) {
		return match{}
	}
	end := 0
	for k, run := header+len(dashes), 0; k-i < longest; k++ {
		c := s.at(k)
		if s.has(k, dashes+"END ") && end > 0 {
			return match{Secret, i, s.run(s.run(k+len(dashes), upper|digit|blank, 48), urlSafe, len(dashes))}
		}
		if run++; !is(c, alnum) && c != '+' && c != '/' && c != '=' {
			run = 0
		}
		if run >= shortestLine {
			end = k + 1
		}
		if c == 0 || s.has(k, dashes+"B") || k-max(end, header) > 256 {
			break
		}
	}
	if end == 0 {
		return match{}
	}
	return match{Secret, i, end}
}
