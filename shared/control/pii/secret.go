package pii

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// issuers are the prefixes of API tokens, after the least that follows each.
// Keys that are meant to be published, such as Stripe's "pk_", are left out.
var issuers = [...]struct {
	shortest int
	prefixes string
}{
	{35, "AIza"}, {30, "ya29."}, {24, "GOCSPX-"}, // Google
	{80, "ABSKQmVkcm9ja0FQSUtleS bedrock-api-key-"},                                                    // Amazon Bedrock
	{30, "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_"},                                                       // GitHub
	{20, "glpat- gloas- gldt- glrt- glrtr- glcbt- glptt- glft- glimt- glagent- glwt- glsoat- glffct-"}, // GitLab
	{20, "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xoxe.xoxb- xoxe.xoxp- xapp- xwfp-"},                // Slack
	{16, "sk_live_ sk_test_ rk_live_ rk_test_"}, {24, "whsec_"},                                        // Stripe
	{20, "sk-"}, {30, "hf_ gsk_ r8_ pplx- nvapi- pcsk_ lsv2_pt_ lsv2_sk_ tvly-"}, {60, "xai-"}, // models and their tools
	{40, "hg_"},                                                                      // this gateway
	{30, "npm_ rubygems_"}, {50, "pypi-"}, {24, "dckr_pat_ dckr_oat_"}, {60, "AKCp"}, // package registries
	{40, "dop_v1_ doo_v1_ dor_v1_"},        // DigitalOcean
	{30, "shpat_ shpca_ shppa_ shpss_"},    // Shopify
	{22, "sq0atp- sq0csp-"},                // Square
	{60, "SG. xkeysib-"},                   // SendGrid, Brevo
	{24, "hvs. hvb. hvr."},                 // Vault
	{32, "dapi"},                           // Databricks
	{40, "dp.pt. dp.st. dp.sa. dp.ct."},    // Doppler
	{32, "glsa_ glc_ sntrys_ sntryu_"},     // Grafana, Sentry
	{40, "lin_api_ ntn_ PMAK- pul- HRKU-"}, // Linear, Notion, Postman, Pulumi, Heroku
	{100, "ATATT3 ops_eyJ"},                // Atlassian, 1Password
	{32, "pscale_tkn_ pscale_pw_"},         // PlanetScale
	{24, "sb_secret_ sbp_ tskey-"},         // Supabase, Tailscale
	{36, "nfp_ figd_ CCIPAT_ bkua_"},       // Netlify, Figma, CircleCI, Buildkite
	{27, "NRAK- pat-na1- pat-eu1-"},        // New Relic, HubSpot
	{58, "AGE-SECRET-KEY-1"},
}

type issuer struct {
	prefix   string
	shortest int
}

// issuersByInitial is issuers, by the first byte of the prefix.
var issuersByInitial = func() (table [utf8.RuneSelf][]issuer) {
	for _, row := range issuers {
		for prefix := range strings.FieldsSeq(row.prefixes) {
			table[prefix[0]] = append(table[prefix[0]], issuer{prefix, row.shortest})
		}
	}
	return table
}()

// credential matches a secret that announces itself.
func (s *Scanner) credential(i int) match {
	if s.has(i, "eyJ") {
		return s.jwt(i)
	}
	if s.has(i, "AKIA") || s.has(i, "ASIA") {
		// A presigned URL is meant to be handed on, and stops working without its key ID.
		if end := s.run(i, upper|digit, 21); end-i == 20 && !is(s.at(end), lower) && !bytes.HasSuffix(s.behind(i), []byte("Credential=")) &&
			!isTemplate(s.buf[i:end]) && !s.inBase64Block(i, end) {
			return match{Secret, i, end}
		}
	}
	if is(s.before(i, 1), urlSafe) || s.buf[i] >= utf8.RuneSelf {
		return match{}
	}
	for _, issuer := range issuersByInitial[s.buf[i]] {
		if !s.has(i, issuer.prefix) {
			continue
		}
		start := i + len(issuer.prefix)
		end := s.keyEnd(start, issuer.prefix)
		if body := s.buf[start:end]; len(body) >= issuer.shortest && (len(body) >= longestToken || isKeyBody(body)) &&
			(len(issuer.prefix) > longestChanceWord || !s.isChanceKey(i, start, end)) {
			return match{Secret, i, end}
		}
	}
	return match{}
}

const (
	shortestCredential = 16
	longestToken       = 512
	longestChanceWord  = 4 // random data seldom spells a longer prefix or label
)

// keyEnd returns the end of the key whose prefix ends at i. After a prefix that
// chance can make it reads no more than longestToken, since such keys are shorter.
func (s *Scanner) keyEnd(i int, prefix string) int {
	var also string
	limit := longestToken
	switch prefix {
	case "ABSKQmVkcm9ja0FQSUtleS", "glc_", "bedrock-api-key-", "sntrys_", "ops_eyJ", "ATATT3":
		also = "+/="
	case "ghs_", "glpat-", "glrt-", "ya29.", "SG.", "dp.st.":
		also = "."
	}
	if len(prefix) > longestChanceWord || len(prefix) == longestChanceWord && !is(prefix[len(prefix)-1], alnum) {
		limit = longest / 2
	}
	end := i
	for c := s.at(end); end-i < limit &&
		(is(c, urlSafe) || strings.IndexByte(also, c) >= 0 && (c != '.' || is(s.at(end+1), urlSafe))); c = s.at(end) {
		end++
	}
	return end
}

// isKeyBody tells what follows a key's prefix from the rest of a name, as in
// "sk-learn-for-beginners".
func isKeyBody(body []byte) bool {
	var t texture
	t.add(body)
	return !isTemplate(body) &&
		(t.alnum == len(body) || t.digits >= 8 || t.upper > 0 && !t.isName() && (t.changes > 0 || t.longestRun >= shortestCredential))
}

// isChanceKey reports whether a short prefix, at i, only happens to start some base64.
func (s *Scanner) isChanceKey(i, body, end int) bool {
	plain := body-i == len("hf_") && s.buf[body-1] == '_' // such keys have only letters and digits
	return end-body == longestToken || plain && (count(s.buf[body:end], alnum) < end-body || s.at(end) == '=') || s.inBase64Block(i, end)
}

// inBase64Block reports whether a key's prefix has only turned up in encoded
// data: buf[start:end] is joined to more of it, or is one of its wrapped lines.
func (s *Scanner) inBase64Block(start, end int) bool {
	behind := s.behind(start)
	if !bytes.HasSuffix(behind, []byte("\n")) {
		before, next := s.before(start, 1), s.at(end)
		joined := before == '+' || before == '/' || next == '+' || next == '/'
		return joined && count(s.buf[start:start+longestChanceWord], alnum) == longestChanceWord && s.encoded(start, end) ||
			s.followsNoise(start)
	}
	line := trimEnd(behind, blank)
	line = line[bytes.LastIndexByte(line, '\n')+1:]
	wrapped := len(line) == 60 || len(line) == 64 || len(line) == 76
	return wrapped && s.at(start+len(line)-1) > ' ' && s.at(start+len(line)) <= ' ' &&
		!bytes.HasPrefix(line, s.buf[start:start+len("sk-")]) && inBase64(line, nil)
}

// botToken matches a Telegram bot's token, given the bot's number.
func (s *Scanner) botToken(i, colon int) match {
	const length = 35
	if countDigits(s.buf[i:colon]) < colon-i || !s.has(colon, ":AA") || s.run(colon+1, urlSafe, length+1) != colon+1+length {
		return match{}
	}
	return match{Secret, i, colon + 1 + length}
}

// jwt matches a signed or encrypted token in compact form.
func (s *Scanner) jwt(i int) match {
	end, segments := s.run(i, urlSafe, longest), 1
	for segments < 5 && end-i < longest && s.at(end) == '.' && (is(s.at(end+1), urlSafe) || s.at(end+1) == '.' && segments == 1) {
		end = s.run(end+1, urlSafe, longest-(end-i))
		segments++
	}
	if l, ok := s.labelOf(i); segments < 2 || end-i < 30 || ok && l.isCursor() ||
		s.followsNoise(i) && bytes.Count(s.buf[i:end], []byte(".")) < 2 {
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
