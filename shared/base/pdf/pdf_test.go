package pdf_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	files "github.com/hopgate/hopgate/shared/base/document/documenttest"
	"github.com/hopgate/hopgate/shared/base/pdf"
)

func read(content string) (string, error) {
	contents, err := pdf.Read(content, new(1<<20))
	var texts []string
	for _, text := range contents.Texts {
		texts = append(texts, strings.TrimPrefix(text.Label+"="+text.Value, "="))
	}
	return strings.Join(append(append(texts, contents.Markup...), contents.Files...), "|"), err
}

const (
	even      = "<</Subtype/Type1/FirstChar 97/Widths[500 500 500 500]>>"
	composite = "<</Subtype/Type0/Encoding/Identity-H/DescendantFonts[<</W[1[500]2 9 500]>>]%s>>"
	letters   = "1 beginbfchar <0001> <FB01> endbfchar 2 beginbfrange <0002> <0004> <0061> <0005> <0006> [<0040> <D83DDE00>] endbfrange"
)

var samples = map[string]struct{ file, want string }{
	"escapes":          {files.PDF(`BT (a\(b\)\100 (c)\` + "\n" + `d) Tj <6 56> Tj ET % the end`), "a(b)@ (c)de`"},
	"kerning and gaps": {files.PDF("BT /F 10 Tf [(a) -20 (b) -300 (c) -5000 (d)] TJ ET", even), "ab c\td"},
	"glyph by glyph":   {files.PDF("BT /F 10 Tf (a) Tj 5 0 Td (b) Tj ET BT 10 0 Td (c) Tj 9 0 Td (d) Tj 0 -12 TD (a) Tj (b) ' ET", even), "abc d\na\nb"},
	"turned":           {files.PDF("0 2 -2 0 0 0 cm BT /F 10 Tf (a) Tj 5 0 Td (b) Tj 0 -12 Td (c) Tj ET", even), "ab\nc"},
	"a map of letters": {
		files.PDF("BT /F 9 Tf <000100020003000400050006> Tj ET", fmt.Sprintf(composite, "/ToUnicode 6 0 R"), files.Stream("", letters)), "fiabc@😀",
	},
	"named glyphs":        {files.PDF(`BT /F 9 Tf (\1\2\3\4\5x) Tj ET`, "<</Encoding<</Differences[1/at/nine/eacute/uni0416/f_i]>>>>"), "@9éЖfix"},
	"a form in itself":    {files.PDF("/X Do /X Do", files.Stream("/Subtype/Form", "BT (once) Tj ET /X Do")), "once"},
	"an inline image":     {files.PDF("BI /W 1 ID \x00(EI \x80\x01 EI BT (after) Tj ET"), "after"},
	"a field":             {files.PDF("", "<</T(ssn)/V 6 0 R>>", "<FEFF00310032>"), "ssn|ssn=12"},
	"a packed note":       {files.PDF("", files.Stream("/Type/ObjStm/N 1/First 4", "9 0 <</Cont#65nts(note)>>")), "note"},
	"an attachment":       {files.PDF("", "<</EF<</F 6 0 R>>>>", "<</Filter/ASCIIHexDecode/Length 7 0 R>>stream\n6869>\nendstream"), "hi"},
	"metadata":            {files.PDF("", "<</Type/Metadata/Filter[/ASCII85Decode]>>stream\n4CKm,~>\nendstream"), "<a/>"},
	"properties":          {files.PDF("", "<</Author(Ann)/Producer(p)>>") + "trailer <</Info 5 0 R>>", "Author=Ann"},
	"an earlier revision": {files.Page("old") + "4 0 obj " + files.Stream("", "BT 0 99 Td (new) Tj ET") + " endobj", "new\nold"},
}

func TestTextIsFoundWhereverAndHoweverItIsWritten(t *testing.T) {
	for name, c := range samples {
		if got, err := read(c.file); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	whole := files.Page("hello")
	for name, c := range map[string]struct {
		file string
		want error
	}{
		"encrypted":        {strings.Replace(whole, "/Root", "/Encrypt 9 0 R/Root", 1), pdf.ErrEncrypted},
		"cut short":        {whole[:strings.Index(whole, "endstream")-5], pdf.ErrDamaged},
		"no pages":         {"%PDF-1.4\nhello", pdf.ErrDamaged},
		"an open string":   {files.PDF("BT (hello Tj ET"), pdf.ErrDamaged},
		"deep arrays":      {files.PDF("", strings.Repeat("[", 100_000)), pdf.ErrDamaged},
		"another filter":   {strings.Replace(whole, "FlateDecode", "LZWDecode", 1), pdf.ErrFilter},
		"no letters":       {files.PDF("BT /F 9 Tf <"+strings.Repeat("0001", 20)+"> Tj ET", fmt.Sprintf(composite, "")), pdf.ErrFonts},
		"a bomb":           {files.PDF(strings.Repeat(" ", 2<<20)), pdf.ErrTooLarge},
		"many values":      {files.PDF("", "["+strings.Repeat("0 ", 100_000)+"]"), pdf.ErrTooLarge},
		"one stream often": {files.PDF(strings.Repeat("q Q ", 10_000), "<</Type/Page/Contents["+strings.Repeat("4 0 R ", 100)+"]>>"), pdf.ErrTooLarge},
	} {
		if _, err := read(c.file); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v; want %v", name, err, c.want)
		}
	}
}

func TestAnyJumbleOfSyntaxEndsWithinItsRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(`<< >> [ ] ( ) < > \ % / # 0 -1 1e300 5 6 R 5_0_R 6_0_R 4_0_R obj endobj stream endstream trailer (a) <0001> <FFFFFFFF> null
		/Type /Page /Parent /Contents /Length /First /ObjStm /Subtype /Type0 /Form /W /Widths /Differences /Encoding /ToUnicode /DescendantFonts
		/F /X BT Tf Tj TJ Td Tm cm q Q Do BI ID EI endbfchar endbfrange`)
	jumble := func() string {
		var out strings.Builder
		for range random.IntN(12) {
			out.WriteString(strings.ReplaceAll(words[random.IntN(len(words))], "_", " ") + " ")
		}
		return out.String()
	}
	readable := 0
	for range 1500 {
		const room = 1 << 16
		file := files.PDF("/F 9 Tf (ab) Tj "+jumble(), "<<"+jumble()+"/ToUnicode 6 0 R>>", "<<"+jumble()+">>stream\n"+jumble()+"\nendstream") + jumble()
		left := room
		if _, err := pdf.Read(file, &left); err == nil {
			readable++
			if left < 0 || left >= room {
				t.Fatalf("%d of %d bytes are left after %q", left, room, file)
			}
		}
	}
	if readable < 100 {
		t.Errorf("only %d files were read to their end", readable)
	}
}
