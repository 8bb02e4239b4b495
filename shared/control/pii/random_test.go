package pii_test

import (
	"encoding/ascii85"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"flag"
	"fmt"
	"math/rand/v2"
	"mime/quotedprintable"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/control/pii"
)

var seeds = flag.Uint64("seeds", 2, "how many times to make each kind of random data")

const (
	digits    = "0123456789"
	capitals  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	smalls    = "abcdefghijklmnopqrstuvwxyz"
	hexDigits = digits + "abcdef"
	base62    = digits + capitals + smalls
)

func pick(r *rand.Rand, alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(b)
}

// wrapped encodes data in lines, each from perLine bytes.
func wrapped(encode func([]byte) string, perLine int, newline string) func([]byte) string {
	return func(data []byte) string {
		var b strings.Builder
		for line := range slices.Chunk(data, perLine) {
			b.WriteString(encode(line) + newline)
		}
		return b.String()
	}
}

// spelled writes each byte as one character of an alphabet.
func spelled(alphabet string) func([]byte) string {
	return func(data []byte) string {
		return pick(rand.New(rand.NewPCG(uint64(data[0]), binary.BigEndian.Uint64(data))), alphabet, len(data))
	}
}

func encodeASCII85(data []byte) string {
	out := make([]byte, ascii85.MaxEncodedLen(len(data)))
	return string(out[:ascii85.Encode(out, data)])
}

func encodeXXD(row []byte) string {
	printable := slices.Clone(row)
	for i, c := range row {
		if c < ' ' || c > '~' {
			printable[i] = '.'
		}
	}
	return "000001f0: " + wrapped(hex.EncodeToString, 2, " ")(row) + " " + string(printable)
}

var encodings = map[string]func([]byte) string{
	"base64":            base64.StdEncoding.EncodeToString,
	"base64url":         base64.RawURLEncoding.EncodeToString,
	"MIME":              wrapped(base64.StdEncoding.EncodeToString, 57, "\r\n"),
	"PEM in JSON":       wrapped(base64.StdEncoding.EncodeToString, 48, `\n`),
	"wrapped base64url": wrapped(base64.URLEncoding.EncodeToString, 57, "\n"),
	"digests":           wrapped(func(b []byte) string { return `"sha256-` + base64.StdEncoding.EncodeToString(b) + `"` }, 32, ", "),
	"image": func(b []byte) string {
		return "![a](data:image/png;base64," + base64.StdEncoding.EncodeToString(b) + ")"
	},
	"escaped base64":  func(b []byte) string { return url.QueryEscape(base64.StdEncoding.EncodeToString(b)) },
	"base32":          wrapped(base32.StdEncoding.EncodeToString, 40, "\n"),
	"base62":          wrapped(spelled(base62), 32, " "),
	"ascii85":         encodeASCII85,
	"wrapped ascii85": wrapped(encodeASCII85, 64, "\n"),
	"Z85":             spelled(base62 + ".-:+=^!/*?&<>()[]{}@%$#"),
	"hex":             wrapped(hex.EncodeToString, 32, "\n"),
	"fingerprints":    wrapped(func(b []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", b), " ", ":") }, 16, "\n"),
	"spaced hex":      wrapped(func(b []byte) string { return fmt.Sprintf("% x", b) }, 16, "\n"),
	"hexdump":         hex.Dump,
	"xxd":             wrapped(encodeXXD, 16, "\n"),
	"decimal bytes":   func(b []byte) string { return fmt.Sprintf("%d", b) },
	"percent":         func(b []byte) string { return url.PathEscape(string(b)) },
	"string literal":  func(b []byte) string { return strconv.QuoteToASCII(string(b)) },
	"quoted-printable": func(b []byte) string {
		var out strings.Builder
		w := quotedprintable.NewWriter(&out)
		w.Binary = true
		_, _ = w.Write(b) // a Builder cannot fail
		_ = w.Close()
		return out.String()
	},
	"floats": wrapped(func(b []byte) string {
		return fmt.Sprintf("%.*f %d %.6f", 1+b[0]%9, float64(binary.BigEndian.Uint32(b))/(1<<30),
			binary.BigEndian.Uint16(b[4:]), float64(int16(binary.BigEndian.Uint16(b[6:])))/99)
	}, 8, "\n"),
}

func TestEncodedDataHoldsNoValue(t *testing.T) {
	const size = 192 << 10
	d := new(pii.Detector)
	for name, encode := range encodings {
		for seed := range *seeds {
			r, data := rand.New(rand.NewPCG(seed, 3)), make([]byte, 0, size)
			for len(data) < size {
				data = binary.BigEndian.AppendUint64(data, r.Uint64())
			}
			text := encode(data)
			for _, span := range append(d.Find(text), inPieces(t, d, text, func() int { return 1 + r.IntN(2000) })...) {
				t.Errorf("%s, seed %d: %s in %q", name, seed, span.Type,
					text[max(0, span.Start-40):span.Start]+"«"+text[span.Start:span.End]+"»"+text[span.End:min(len(text), span.End+20)])
			}
		}
	}
}

// Chance takes too long to spell most labels and shapes, so this test plants them.
func TestWhatChanceSpellsInBase64IsNoValue(t *testing.T) {
	var d pii.Detector
	if err := d.AddPattern("STAFF", `E\d{4}`); err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 4))
		for _, planted := range []string{
			"/DL+1a2345/", "-DL-A12345-", "/MRN12a34/", "/ABCPE1234F+", "/+4915112345678/", "/MT84MALT011000012345MTLCAST001S/", "/E1234/",
			"/AIza", "+AKIA" + "ABCDEFGHIJKLMN23/", "/Dr/Anna/",
		} {
			text := pick(r, base62, 100) + planted + pick(r, base62, 100)
			if spans := append(d.Find(text), inPieces(t, &d, text, func() int { return 1 + r.IntN(20) })...); spans != nil {
				t.Fatalf("seed %d: %v in %q", seed, spans, text)
			}
		}
	}
}

func TestAValueBesideEncodedDataIsStillFound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	blob := pick(r, base62+"+/", 200)
	for _, kind := range pii.Types() {
		for _, example := range found[kind] {
			for _, want := range []string{blob + "\n" + example + "\n" + blob, `{"file":"` + blob + `","note":" ` + example + "\n" + blob} {
				if text := unmark(want); kind != pii.Person && !strings.Contains(example, "BEGIN") &&
					mark(text, new(pii.Detector).Find(text), kind) != want {
					t.Errorf("%q is not found in %.12q…", example, text)
				}
			}
		}
	}
	for _, value := range []string{"ann@example.com", "219-09-9999", "4111111111111111", "MRN-448812", "ghp_" + pick(r, base62, 36)} {
		text := "https://example.com/" + pick(r, base62, 120) + "/" + value + "/" + pick(r, base62, 40)
		if spans := new(pii.Detector).Find(text); len(spans) != 1 || text[spans[0].Start:spans[0].End] != value {
			t.Errorf("%s in a URL: got %v", value, spans)
		}
	}
}

func TestRandomSecretsAreFoundWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	mixed := func(n int) string { return pick(r, base62, n) }
	number := func(n int) string { return pick(r, digits, n) }
	hexed := func(n int) string { return pick(r, hexDigits, n) }
	for range 200 {
		for _, secret := range []string{
			"xoxp-" + number(12) + "-" + number(12) + "-" + number(13) + "-" + hexed(32), "xoxb-" + number(12) + "-" + number(13) + "-" + mixed(24),
			"xoxe.xoxp-1-" + mixed(160), "xapp-1-A" + number(10) + "-" + number(13) + "-" + hexed(64), "github_pat_" + mixed(22) + "_" + mixed(59),
			"glpat-" + mixed(27) + ".01." + hexed(9), "glrt-" + mixed(20), "ghs_" + mixed(100) + "." + mixed(500),
			"sk-ant-api03-" + pick(r, base62+"-_", 95), "sk-or-v1-" + hexed(64), "sk-" + hexed(32),
			"hf_" + pick(r, capitals+smalls, 34), "AIza" + pick(r, base62+"-_", 35),
			"ABSK" + "QmVkcm9ja0FQSUtleS" + pick(r, base62+"+/", 130) + "==", "SG." + mixed(22) + "." + mixed(43),
			"dapi" + hexed(32), "rubygems_" + hexed(48), "dp.st.dev." + mixed(43), "hvb." + mixed(140), number(10) + ":AA" + mixed(33),
			"https://discord.com/api/webhooks/" + number(18) + "/" + mixed(68),
			"hooks.slack.com/triggers/T" + number(8) + "/" + number(13) + "/" + hexed(32),
			"https://a.webhook.office.com/webhookb2/" + hexed(32) + "@" + hexed(32) + "/IncomingWebhook/" + hexed(32),
			"https://a.westus.logic.azure.com:443/workflows/" + hexed(32) + "/triggers/manual/paths/invoke?sp=%2Frun&sig=" + mixed(40) + number(3),
		} {
			wantMarked(t, "Use «"+secret+"».\n«"+secret+"»\n")
		}
		for _, value := range []string{
			mixed(40), hexed(32), pick(r, capitals+digits, 32), hexed(8) + "-" + hexed(4) + "-" + hexed(4) + "-" + hexed(4) + "-" + hexed(12),
		} {
			for _, form := range []string{
				"ACME_TOKEN=«%s»", `{"token": "«%s»"}`, "the API token «%s» works",
				"with password «%s».", "export ACME_KEY='«%s»'", "?token=«%s»&x=1",
				"Authorization: Token «%s»", `os.environ["ACME_TOKEN"] = "«%s»"`,
				"your API key («%s») is ready", "--token «%s»", "clientSecret: «%s»",
				`"nextPageToken":"%s"`, "page_token=%s", `"NextToken": "%s"`, "continuation token %s",
				`"progressToken":"%s"`, `"ClientToken":"%s"`, "CACHE_KEY=%s",
			} {
				wantMarked(t, fmt.Sprintf(form, value))
			}
		}
	}
}

func wantMarked(t *testing.T, want string) {
	t.Helper()
	text := unmark(want)
	if got := mark(text, new(pii.Detector).Find(text), pii.Secret); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
