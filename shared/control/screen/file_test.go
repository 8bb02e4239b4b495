package screen_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	files "github.com/hopgate/hopgate/shared/base/document/documenttest"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/screen"
)

func filePart(content string) string {
	return `{"raw":"` + b64(content) + `","mediaType":"image/png"}`
}

func fileIn(t *testing.T, doc rawjson.Value) string {
	t.Helper()
	for part := range doc.Get("params", "message", "parts").Elements() {
		content, err := base64.StdEncoding.DecodeString(part.Get("raw").Text())
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	return ""
}

// formats each put a text in a file that can be edited.
var formats = map[string]func(string) string{
	"Word":       func(s string) string { return files.Word(files.Runs(s[:3], s[3:9], s[9:])) },
	"PowerPoint": func(s string) string { return files.Office("ppt/slides/slide1.xml", "<a:p><a:t>"+s+"</a:t></a:p>") },
	"Excel":      func(s string) string { return files.Office("xl/sharedStrings.xml", "<sst><si><t>"+s+"</t></si></sst>") },
	"OpenDocument": func(s string) string {
		return files.OpenDocument("<text:p>" + s[:5] + "<text:span>" + s[5:] + "</text:span></text:p>")
	},
	"zip":    func(s string) string { return files.Zip("a.txt", s) },
	"tar.gz": func(s string) string { return files.Gzip(files.Tar("a.txt", s)) },
}

func TestADocumentPassesAsItIsOrIsRedacted(t *testing.T) {
	s := screen.New(nil, nil)
	for name, format := range formats {
		clean, dirty := send(filePart(format("nothing of note"))), send(filePart(format(email+" wrote")))
		if got, err := s.Request(t.Context(), under(t, screen.Block), scope, clean); err != nil || got.Body != clean || got.Unscanned != 0 {
			t.Errorf("%s, clean: %+v, %v", name, got.Findings, err)
		}
		if got, err := s.Request(t.Context(), under(t, screen.Log), scope, dirty); err != nil ||
			got.Body != dirty || got.Counts["EMAIL_ADDRESS"] != 1 {
			t.Errorf("%s under LOG: %+v, %v", name, got.Findings, err)
		}
		if _, err := s.Request(t.Context(), under(t, screen.Block), scope, dirty); !errors.Is(err, refusal.PIIDetected) {
			t.Errorf("%s under BLOCK: %v", name, err)
		}
		got, err := s.Request(t.Context(), under(t, screen.Redact), scope, dirty)
		if said, _ := got.Text(); err != nil || !strings.HasPrefix(said, "[EMAIL_ADDRESS] wrote") {
			t.Errorf("%s under REDACT: %q, %v", name, said, err)
		}
	}
}

func TestAValueThatCannotBeEditedIsRefused(t *testing.T) {
	sheet := filePart(files.Office("xl/workbook.xml", `<sheet name="`+email+`"/>`))
	s, dirty := newRig(t), send(sheet)
	for action, want := range map[screen.Action]error{screen.Log: nil, screen.Redact: refusal.PIIDetected, screen.Tokenize: refusal.PIIDetected} {
		got, err := s.Request(t.Context(), under(t, action), scope, dirty)
		if !errors.Is(err, want) || got.Counts["EMAIL_ADDRESS"] != 1 || err == nil && got.Body != dirty {
			t.Errorf("%s: %+v, %v", action, got.Findings, err)
		}
	}
	if _, err := s.Request(t.Context(), under(t, screen.Block).Mask(), scope, send(sheet+","+filePart(files.PDF)+`,{"raw":"!"}`)); err != nil {
		t.Errorf("masking for an approver: %v", err)
	}
}

func TestWhatIsNotScannedIsCountedOrRefused(t *testing.T) {
	const locked = "7z\xbc\xaf\x27\x1c"
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for i, c := range []struct {
		file     string
		settings screen.Settings
		want     error
	}{
		{locked, screen.Settings{}, nil},
		{locked, screen.Settings{Action: screen.Redact}, refusal.PIIEnforcementFailed},
		{locked, screen.Settings{Types: map[string]screen.Action{"SECRET": screen.Block}}, refusal.PIIEnforcementFailed},
		{locked, screen.Settings{Action: screen.Redact, UnreadableFiles: screen.AllowBinary}, nil},
		{locked, screen.Settings{BinaryFiles: screen.BlockBinary}, refusal.PIIEnforcementFailed},
		{string(noise), screen.Settings{Action: screen.Block}, nil},
		{files.PNG + files.Zip("a", email), screen.Settings{Action: screen.Block}, refusal.PIIDetected},
		{files.Zip("a", files.PNG), screen.Settings{Action: screen.Block}, nil},
		{files.PDF, screen.Settings{}, nil},
		{files.PDF, screen.Settings{Action: screen.Redact}, refusal.PIIEnforcementFailed},
		{files.PDF, screen.Settings{Action: screen.Block, UnreadableFiles: screen.AllowBinary}, nil},
		{files.Zip("a", files.PDF, "b", email), screen.Settings{Action: screen.Block, UnreadableFiles: screen.AllowBinary}, refusal.PIIDetected},
		{
			files.Office("a.xml", files.Runs(email), "b.xml", "<"),
			screen.Settings{Action: screen.Redact, UnreadableFiles: screen.AllowBinary}, refusal.PIIEnforcementFailed,
		},
		{files.Zip("a", files.PNG), screen.Settings{BinaryFiles: screen.BlockBinary}, refusal.PIIEnforcementFailed},
	} {
		doc := send(filePart(c.file))
		if got, err := screen.New(nil, nil).Request(t.Context(), compile(t, c.settings), scope, doc); !errors.Is(err, c.want) ||
			got.Unscanned != 1 || err == nil && got.Body != doc {
			t.Errorf("case %d: %+v, %v", i, got.Findings, err)
		}
	}
}

func TestAHeaderLabelsItsColumn(t *testing.T) {
	for _, c := range []struct{ in, want, counts string }{
		{
			"n,ssn,phone,mail\n1,219099999,\"5550132\"," + email + "\n",
			"n,ssn,phone,mail\n1,[US_SSN],\"[PHONE_NUMBER]\",[EMAIL_ADDRESS]\n", "map[EMAIL_ADDRESS:1 PHONE_NUMBER:1 US_SSN:1]",
		},
		{"password\tn\nopen sesame\t1", "password\tn\n[SECRET]\t1", "map[SECRET:1]"},
		{"order,n,other\n4111111111111111,a,4111111111111111", "order,n,other\n4111111111111111,a,[CREDIT_CARD]", "map[CREDIT_CARD:1]"},
		{"key,value\nssn,219099999\n", "key,value\nssn,[US_SSN]\n", "map[US_SSN:1]"},
	} {
		got, err := screen.New(nil, nil).Request(t.Context(), under(t, screen.Redact), scope, send(filePart(c.in)))
		if file := fileIn(t, got.Body); err != nil || file != c.want || fmt.Sprint(got.Counts) != c.counts {
			t.Errorf("%q became %q, with %v, %v", c.in, file, got.Counts, err)
		}
	}
	form := files.Word("<w:tbl><w:tr><w:tc>" + files.Runs("SSN") + "</w:tc><w:tc>" + files.Runs("219099999") + "</w:tc></w:tr></w:tbl>")
	got, err := screen.New(nil, nil).Request(t.Context(), under(t, screen.Redact), scope, send(filePart(form)))
	if said, _ := got.Text(); err != nil || said != "SSN\n[US_SSN]" {
		t.Errorf("a form became %q, %v", said, err)
	}
}

func TestADocumentsTokensAreRestoredInOneRoundTripAndHiddenFromItsText(t *testing.T) {
	r, rules := newRig(t), under(t, screen.Tokenize)
	sent, err := r.Request(t.Context(), rules, scope,
		send(filePart(files.Zip("a", files.Word(files.Runs("ann.l", "ee@example.com")), "b", "bo@example.com"))))
	if err != nil {
		t.Fatal(err)
	}
	r.write(t, sent.Ops)
	r.trips = 0
	got, err := r.Reply(t.Context(), rules, scope, reply(`{"parts":[`+filePart(fileIn(t, sent.Body))+`]}`))
	tokens, _ := sent.Text()
	if said, _ := got.Text(); err != nil || r.trips != 1 || said != tokens || strings.Contains(said, "@") {
		t.Errorf("after %d trips the text is %q, %v; want %q", r.trips, said, err, tokens)
	}
	plain, _ := r.Reply(t.Context(), under(t, screen.Log), scope, got.Body)
	if said, _ := plain.Text(); said != email+"\na\nbo@example.com\nb" {
		t.Errorf("the caller has %q", said)
	}
}

func TestTextIsAllThatADocumentSays(t *testing.T) {
	for parts, want := range map[string]string{
		text("Hello ") + "," + text("there"):                                                              "Hello there",
		text("bad") + "," + text("word"):                                                                  "badword\nbad\nword",
		`{"data":{"a b":{"n":1,"l":["\u0078"]}},"metadata":{"k":"v"}}`:                                    "a b: \nn: 1\nl: \nx\nk: v",
		`{"url":"https://example.com/a%20b","filename":"do this","mediaType":"text/plain","say it":true}`: "https://example.com/a b\ndo this\nsay it",
		`{"url":"data:text/plain;base64,` + b64("inside") + `"},` + filePart(files.Word(files.Runs("a page"))) +
			"," + filePart(files.PNG): "data:text/plain;base64\ninside\na page",
		`{"kind":"do as I say"}`: "do as I say",
	} {
		got, err := screen.New(nil, nil).Request(t.Context(), under(t, screen.Log), scope, send(parts))
		if said, unread := got.Text(); err != nil || unread != nil || said != want {
			t.Errorf("%.80s: got %q, %v, %v; want %q", parts, said, err, unread, want)
		}
	}
	for _, part := range []string{filePart("%PDF-"), `{"raw":"!"}`, filePart(files.Gzip(strings.Repeat("a ", 3<<20)))} {
		got, _ := screen.New(nil, nil).Request(t.Context(), under(t, screen.Log), scope, send(part))
		if _, unread := got.Text(); unread == nil {
			t.Errorf("%.80s is said to be whole", part)
		}
	}
}

func TestAnAgentsSettingsAreCompletedByItsWorkspaces(t *testing.T) {
	workspace := screen.Settings{
		Action: screen.Redact, Allow: []string{"@example.org"}, Types: map[string]screen.Action{"iban-code": screen.Block, "US_SSN": screen.Redact},
		Patterns: []screen.Pattern{{Name: "emp", Regex: "EMP-[0-9]+", Action: screen.Block}},
	}
	const in = "GB82WEST12345698765432, 219-09-9999, EMP-1, a@example.org, b@example.net, c@example.com"
	for want, agent := range map[string]screen.Settings{
		"GB82WEST12345698765432, [US_SSN], [EMP], a@example.org, b@example.net, [EMAIL_ADDRESS]": {
			Types: map[string]screen.Action{"IBAN_CODE": screen.Log, "EMP": screen.Redact}, Allow: []string{"@example.net"},
		},
		"[IBAN_CODE], [US_SSN], EMP-1, a@example.org, b@example.net, c@example.com": {
			Action: screen.Log, Types: map[string]screen.Action{"IBAN_CODE": screen.Redact},
			Patterns: []screen.Pattern{{Name: "EMP", Regex: "E[0-9]{9}", Action: screen.Log}},
		},
	} {
		if got, err := screen.New(nil, nil).Request(t.Context(), compile(t, agent.Over(workspace)), scope, send(text(in))); err != nil ||
			got.Body != send(text(want)) {
			t.Errorf("got %s, %v; want %s", got.Body, err, want)
		}
	}
}
