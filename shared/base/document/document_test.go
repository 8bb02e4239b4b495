package document_test

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/document"
	files "github.com/hopgate/hopgate/shared/base/document/documenttest"
)

const secret = "top secret"

// hide replaces the secret with something that XML must escape.
func hide(t document.Text, replace func(start, end int, with []byte)) {
	for at := 0; strings.Contains(t.Value[at:], secret); at += len(secret) {
		at += strings.Index(t.Value[at:], secret)
		replace(at, at+len(secret), []byte("<x>"))
	}
}

// texts returns all that a file says, with its labels.
func texts(t *testing.T, content string) string {
	t.Helper()
	var all []string
	_, err := new(document.Reader).Visit(content, func(text document.Text, _ func(int, int, []byte)) {
		if text.Cells == nil {
			all = append(all, strings.TrimLeft(text.Label+"/"+text.Beside+"="+text.Value, "/="))
			return
		}
		for cell := range text.Cells {
			all = append(all, cell.Label+"="+text.Value[cell.Start:cell.End])
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(all, "|")
}

func part(t *testing.T, archive, name string) string {
	t.Helper()
	r, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(r.File, func(f *zip.File) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("there is no %s", name)
	}
	entry, _ := r.File[i].Open()
	content, err := io.ReadAll(entry)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func hidden(t *testing.T, content string) string {
	t.Helper()
	result, err := new(document.Reader).Visit(content, hide)
	if err != nil || !result.Changed {
		t.Fatalf("changed: %t, %v", result.Changed, err)
	}
	return result.Content
}

func TestAnEditLeavesTheRestOfAPartAsItWas(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"runs": {
			`<w:p><w:t>a &amp; to</w:t><w:t>p</w:t> <w:t xml:space="preserve"> sec</w:t><w:t>ret b</w:t></w:p>`,
			`<w:p><w:t>a &amp; &lt;x&gt;</w:t><w:t></w:t> <w:t xml:space="preserve"></w:t><w:t xml:space="preserve"> b</w:t></w:p>`,
		},
		"around a deletion": {
			`<w:p><w:t>top </w:t><w:delText>top secret</w:delText><w:t>secret</w:t></w:p>`,
			`<w:p><w:t>&lt;x&gt;</w:t><w:delText>&lt;x&gt;</w:delText><w:t></w:t></w:p>`,
		},
		"a slide":      {`<a:p><a:t>top secre</a:t><a:t>t b</a:t></a:p>`, `<a:p><a:t>&lt;x&gt;</a:t><a:t> b</a:t></a:p>`},
		"a property":   {`<dc:title><![CDATA[top secret]]></dc:title>`, `<dc:title>&lt;x&gt;</dc:title>`},
		"an attribute": {`<a w:author='top secret' style='top secret' /><b  c='d'/>`, `<a w:author="&lt;x&gt;" style="top secret"/><b  c='d'/>`},
		"a filter":     {`<filter val="top secret"/><v error="top secret"/>`, `<filter val="&lt;x&gt;"/><v error="&lt;x&gt;"/>`},
		"a link":       {`<r Target="mailto:top secret"></r>`, `<r Target="mailto:%3Cx%3E"></r>`},
		"a cell": {
			`<sheetData><row><c r="A1" t="e"><v>top secret</v></c></row></sheetData>`,
			`<sheetData><row><c r="A1" t="str"><v>&lt;x&gt;</v></c></row></sheetData>`,
		},
	} {
		if got := part(t, hidden(t, files.Office("a.xml", c.in, "b.png", files.PNG)), "a.xml"); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestAnOpenDocumentCellLosesItsCopyOfAnEditedValue(t *testing.T) {
	const table = `<t:table><t:table-row><t:table-cell %s><x:p>%s</x:p></t:table-cell></t:table-row></t:table>`
	in := fmt.Sprintf(table, `o:value-type="float" o:value="1" t:style-name="s"`, `top<x:s/><x:span>secret</x:span>`)
	want := fmt.Sprintf(table, `o:value-type="string" t:style-name="s"`, `&lt;x&gt;<x:s/><x:span></x:span>`)
	if got := part(t, hidden(t, files.OpenDocument(in)), "content.xml"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTextIsEditedAlikeHoweverItDividesIntoRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const whole = "é top secret,top secrettop secret and top"
	for range 200 {
		var runs []string
		for rest := []rune(whole); len(rest) > 0; {
			n := min(random.IntN(9), len(rest))
			runs, rest = append(runs, string(rest[:n])), rest[n:]
		}
		if got := texts(t, hidden(t, files.Word(files.Runs(runs...)))); got != "é <x>,<x><x> and top" {
			t.Fatalf("%q became %q", runs, got)
		}
	}
}

var workbook = files.Office(
	"xl/sharedStrings.xml",
	`<sst><si><t>Staff</t></si><si><r><t>S</t></r><r><t>SN</t></r></si><si><t>top secret</t></si><si><t>unused</t></si></sst>`,
	"xl/styles.xml", `<s><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></s>`,
	"xl/worksheets/sheet1.xml", `<sheetData><row><c r="A1" t="s"><v>0</v></c></row>`+
		`<row><c r="B2" t="s"><v>1</v></c><c r="C2" t="inlineStr"><is><t>Born</t></is></c></row>`+
		`<row><c r="B3"><v>2.19099999E+8</v></c><c s="1"><v>29284</v></c></row><row><c r="C4" t="s"><v>2</v></c></row></sheetData>`)

func TestHeadersLabelTheirColumns(t *testing.T) {
	row := func(cells ...string) (xml string) {
		for _, cell := range cells {
			xml += "<w:tc>" + files.Runs(cell) + "</w:tc>"
		}
		return "<w:tr>" + xml + "</w:tr>"
	}
	for in, want := range map[string]string{
		"\ufeffa,\"b, c\"\r\n\r\n1, \"2\"\"\n3\" \r\n,4\r\n5,": "a=1|b, c=2\"\"\n3|b, c=4|a=5",
		"a\tb,c\td\n1\t2\t3":          "a=1|b,c=2|d=3",
		"a;b\n1;2\n3\n4;5;6\n7;8":     "a=1|b=2|a=3|a=4|b=5|a=7|b=8",
		"sep=;\r\na;b\r\n1;2":         "a=1|b=2",
		"Staff\n\na,b\n1,2":           "a=1|b=2",
		"Staff,,\na,b,c\n1,2,3":       "a=1|b=2|c=3",
		"# made, today\na,b,c\n1,2,3": "a=1|b=2|c=3",
		"a,b\n\nx,y\n\nz,w":           "a=x|b=y|a=z|b=w",
		"ssn\n1\n2\n":                 "ssn=1|ssn=2",
		"1,2\n3,4\n":                  "1,2\n3,4\n",
		"Dear Ann, hello.\nThis is a line of prose.\nAnd so is this one.": "Dear Ann, hello.\nThis is a line of prose.\nAnd so is this one.",
		`print("%PDF-1.4", "endobj", "startxref", "%%EOF")`:               `print("%PDF-1.4", "endobj", "startxref", "%%EOF")`,
		workbook: "Staff|SSN|Born|SSN/=219099999|Born/=1980-03-04|Born/=top secret|unused",
		files.Word("<w:tbl>" + row("By", "Sales") + row("a", "b", "c") + row("x", "y", "z") + "</w:tbl>"): "By|Sales|a|Sales/a=b|b=c|a/=x|b/=y|c/=z",
		files.Office("a.xml", `<property name="ssn"><vt:i4>1</vt:i4></property>`):                         "ssn/=1",
		files.Word("<w:tbl>" + row("Last name", "Lee") + row("First name",
			"Ann") + "</w:tbl>"): "Last name|Lee|First name|Lee/First name=Ann",
	} {
		if got := texts(t, in); got != want {
			t.Errorf("%.60q:\n got %q\nwant %q", in, got, want)
		}
	}
}

func TestANumberIsReadAsItsCellShowsIt(t *testing.T) {
	for _, c := range [][3]string{
		{`000\-00\-0000`, "78051120", "078-05-1120"},
		{`[&lt;=9999999]###\-####;\(###\)\ ###\-####`, "4155550132", "(415) 555-0132"},
		{`###\-####`, "12", "12"},
		{"#,##0.00", "219099999", "219099999"},
	} {
		in := files.Office("xl/styles.xml", `<s><numFmt numFmtId="164" formatCode="`+c[0]+`"/><cellXfs><xf numFmtId="164"/></cellXfs></s>`,
			"a.xml", "<sheetData><row><c><v>"+c[1]+"</v></c></row></sheetData>")
		if got := texts(t, in); got != c[2] {
			t.Errorf("%s as %s is %s", c[1], c[0], got)
		}
	}
}

func TestUTF16NeedsNoByteOrderMark(t *testing.T) {
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") }
	for in, want := range map[string]string{wide(secret) + "\x00": wide("<x>") + "\x00", "\x00" + wide(secret): "\x00" + wide("<x>")} {
		if got := hidden(t, in); got != want {
			t.Errorf("%q became %q", in, got)
		}
	}
}

func TestATarsOwnersAndAttributesAreEdited(t *testing.T) {
	var in strings.Builder
	w := tar.NewWriter(&in)
	header := tar.Header{Name: "a", Uname: "é" + secret, PAXRecords: map[string]string{"SCHILY.xattr.user.by": secret}}
	if err := errors.Join(w.WriteHeader(&header), w.Close()); err != nil {
		t.Fatal(err)
	}
	if got := hidden(t, in.String()); strings.Contains(got, secret) {
		t.Errorf("got %q", strings.ReplaceAll(got, "\x00", ""))
	}
}

func TestArchivesAreEditedAtEveryDepth(t *testing.T) {
	in := files.Gzip(files.Tar("top secret.zip", files.Zip("book", workbook, "top secret.txt", "a", "top secret.txt", "b top secret")))
	got := texts(t, hidden(t, in))
	if strings.Contains(got, secret) || !strings.Contains(got, "Born/=<x>") || !strings.HasSuffix(got, "a|<x>.txt|b <x>|<x>#2.txt|<x>.zip") {
		t.Errorf("got %q", got)
	}
}

func TestWhatCannotBeWrittenIsShownAsFixed(t *testing.T) {
	const bzip2 = "BZh91AY&SY\x66\xa3\xd8\xf6\x00\x00\x04\x11\x80\x40\x00\x0a\x00\xdc\x00\x20\x00\x31\x0c\x08\x20\x69\x9a\x9c\xa4\x00\x53\xc5\xdc\x91\x4e\x14\x24\x19\xa8\xf6\x3d\x80"
	for name, in := range map[string]string{
		"a sheet's name":                       files.Office("xl/workbook.xml", `<sheet name="top secret"/>`),
		"a column's name":                      files.Office("a.xml", `<tableColumn name="top secret"/>`),
		"text before a zip":                    secret + files.Zip("a", "b"),
		"a zip with a comment, after an image": files.PNG + strings.TrimSuffix(files.Zip("a", secret), "\x00\x00") + "\x02\x00hi",
		"bzip2":                                bzip2,
	} {
		fixed := false
		result, err := new(document.Reader).Visit(files.Zip("a", in), func(text document.Text, replace func(int, int, []byte)) {
			fixed = fixed || text.Fixed && text.Value == secret
			hide(text, replace)
		})
		if err != nil || result.Changed || !fixed {
			t.Errorf("%s: changed %t, fixed %t, %v", name, result.Changed, fixed, err)
		}
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	locked := []byte(files.Zip("a", "b"))
	locked[strings.Index(string(locked), "PK\x01\x02")+8] |= 1
	deep := "a"
	for range defaults.MaxFileDepth + 1 {
		deep = files.Gzip(deep)
	}
	for in, want := range map[string]string{
		string(locked):                  "encrypted",
		`{\rtf1 a}`:                     "not supported",
		"\xff\xfe\x00\x00a\x00\x00\x00": "not supported",
		files.Gzip("\xff\xfe" + strings.Repeat("a\x00", defaults.MaxExpandedFileBytes/4)): "limit",
		files.PDF:                     "PDF",
		"junk\n" + files.PDF + "junk": "PDF",
		files.Zip("a", files.PDF):     "PDF",
		files.Zip("META-INF/manifest.xml", "<manifest:encryption-data/>"):                    "encrypted",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00": "encrypted",
		files.Zip("a", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):                                   "not supported",
		files.Office("xl/workbook.bin", "\x00"):                                              "not supported",
		workbook[:len(workbook)/2]:                                                           "damaged",
		files.Gzip("a") + "more than a header":                                               "damaged",
		files.Word("<w:t>&unknown;</w:t>"):                                                   "damaged",
		files.Word(strings.Repeat("<a>", 1000)):                                              "nested",
		deep:                                                                                 "nested",
		files.Zip() + strings.Repeat("PK\x01\x02", defaults.MaxFileEntries+1):                "too many",
		files.Gzip(strings.Repeat("\x00", defaults.MaxExpandedFileBytes+1)):                  "limit",
		files.Word(files.Runs(strings.Repeat("a", 3<<20))):                                   "limit",
		files.Word("<a" + strings.Repeat(` b=""`, 10_000) + "/>"):                            "limit",
	} {
		if result, err := new(document.Reader).Visit(in, hide); err == nil || !strings.Contains(err.Error(), want) || result.Content != in {
			t.Errorf("%.40q: got %v; want %q", in, err, want)
		}
	}
}

func TestAFileThatCannotBeReadHidesNothingBesideIt(t *testing.T) {
	result, err := new(document.Reader).Visit(files.Zip("a", secret, "b", files.PDF, "c", secret), hide)
	if got := part(t, result.Content, "a") + part(t, result.Content, "b") + part(t, result.Content, "c"); err == nil ||
		result.Lost || got != "<x>"+files.PDF+"<x>" {
		t.Errorf("got %q, %v", got, err)
	}
	halfRead := files.Office("a.xml", files.Runs(secret), "b.xml", "<")
	if result, err = new(document.Reader).Visit(files.Zip("a", halfRead), hide); err == nil || !result.Lost {
		t.Errorf("lost: %t, %v", result.Lost, err)
	}
}

func TestEditingALargeFileTakesTwoCopiesAndBothCount(t *testing.T) {
	const size = defaults.MaxExpandedFileBytes/2 - 1<<19
	in := files.Gzip(strings.Repeat("plain words here", size/16))
	lengthen := func(_ document.Text, replace func(int, int, []byte)) { replace(0, 1, []byte("longer")) }
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result, err := new(document.Reader).Visit(in, lengthen)
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; err != nil || !result.Changed || took > 5*size/2 {
		t.Errorf("it took %d MiB, %v", took>>20, err)
	}
	if result, err = new(document.Reader).Visit(in+in, lengthen); err == nil || !result.Lost {
		t.Errorf("at twice the size, lost: %t, %v", result.Lost, err)
	}
}

func TestTheFilesOfAMessageShareALimit(t *testing.T) {
	const each = defaults.MaxExpandedFileBytes/2 - 1000
	var r document.Reader
	in, read := files.Gzip(files.PNG+strings.Repeat("\x00", each-len(files.PNG))), 0
	for ; read < 100; read++ {
		if _, err := r.Visit(in, hide); err != nil {
			break
		}
	}
	if read != defaults.MaxExpandedBytes/each {
		t.Errorf("%d files were read", read)
	}
}

func TestAnyJumbleOfMarkupIsEditedOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	words := strings.Split(`<p>|</p>|<t>|</t>|<si>|</si>|<sheetData>|</sheetData>|<table>|<row>|</row>|<c r="ZZ9">|<c t="s">|<c r="é">|</c>|<v>|</v>|<tc>|</tc>|`+
		`<s/>|<br/>|<gridSpan val="-5"/>|0|top |secret|top secret|<a author="top secret">|<![CDATA[]]>`, "|")
	jumble := func() (xml string) {
		for range random.IntN(30) {
			xml += words[random.IntN(len(words))]
		}
		return xml
	}
	for range 400 {
		in := files.Office("xl/sharedStrings.xml", jumble(), "a.xml", jumble())
		result, err := new(document.Reader).Visit(in, hide)
		if err != nil || strings.Contains(texts(t, result.Content), secret) {
			t.Fatalf("%v after %q and %q", err, part(t, in, "xl/sharedStrings.xml"), part(t, in, "a.xml"))
		}
	}
}
