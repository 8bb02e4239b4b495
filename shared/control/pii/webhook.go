package pii

import (
	"bytes"
	"strings"
)

// webhooks are the URLs that let whoever has them post. Each has a domain, a
// mark in its path, and the least that follows the mark.
var webhooks = [...]struct {
	domain, mark string
	shortest     int
}{
	{"hooks.slack.com", "/", 32}, {"hooks.slack-gov.com", "/", 32},
	{"discord.com", "/webhooks/", 48}, {"discordapp.com", "/webhooks/", 48},
	{"webhook.office.com", "/webhookb2/", 64}, {"outlook.office.com", "/webhook/", 64}, // Teams connectors
	{"logic.azure.com", "sig=", 32}, {"api.powerplatform.com", "sig=", 32}, // Teams workflows
	{"chat.googleapis.com", "token=", 24},
	{"hooks.zapier.com", "/hooks/catch/", 10},
	{"api.telegram.org", "/bot", 40},
}

// webhook matches a whole webhook URL, given its first word.
func (s *Scanner) webhook(i, end int) match {
	const longestURL = 1024
	host := i
	switch string(s.buf[i:end]) {
	case "https", "http":
		if host = end + len("://"); !s.has(end, "://") {
			return match{}
		}
	case "hooks", "discord", "discordapp":
	default:
		return match{}
	}
	path := s.run(host, mailbox, longestDomain)
	for _, w := range &webhooks {
		sub, ok := bytes.CutSuffix(s.buf[host:path], []byte(w.domain))
		if !ok || len(sub) > 0 && sub[len(sub)-1] != '.' || s.at(path) != '/' && s.at(path) != ':' {
			continue
		}
		end = path
		for c := s.at(end); end-i < longestURL && (is(c, mailbox) || strings.IndexByte("/?&=@:~", c) >= 0); c = s.at(end) {
			end++
		}
		rest := bytes.TrimRight(s.buf[path:end], ".?:")
		if _, key, _ := bytes.Cut(rest, []byte(w.mark)); len(key) >= w.shortest && countDigits(key) > 0 && !isTemplate(key) {
			return match{Secret, i, path + len(rest)}
		}
	}
	return match{}
}
