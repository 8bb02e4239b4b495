package document_test

import (
	"archive/zip"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/document"
	files "github.com/hopgate/hopgate/shared/base/document/documenttest"
)

// checkVisit edits a file. Its cells must be in order, and what it becomes must be readable.
func checkVisit(t *testing.T, in string) {
	t.Helper()
	result, err := new(document.Reader).Visit(in, func(text document.Text, replace func(int, int, []byte)) {
		if hide(text, replace); text.Cells == nil {
			return
		}
		done := 0
		for cell := range text.Cells {
			if cell.Start < done || cell.End < cell.Start || cell.End > len(text.Value) {
				t.Fatalf("the cell %v follows %d in %q", cell, done, text.Value)
			}
			done = cell.End
		}
	})
	if !result.Changed && result.Content != in {
		t.Fatal("a file with no edit has changed")
	}
	if _, again := new(document.Reader).Visit(result.Content, hide); err == nil && again != nil {
		t.Fatalf("the edited file cannot be read: %v", again)
	}
}

// stored is files.Zip without compression, which would take most of a fuzzer's time.
func stored(entries ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for entry := range slices.Chunk(entries, 2) { // a Builder does not fail
		to, _ := w.CreateHeader(&zip.FileHeader{Name: entry[0]})
		_, _ = io.WriteString(to, entry[1])
	}
	_ = w.Close()
	return out.String()
}

func FuzzFile(f *testing.F) {
	for _, seed := range []string{workbook, files.Tar(secret, secret), files.Gzip(secret), files.PNG + files.Zip("a", secret), files.PDF} {
		f.Add(seed)
	}
	f.Fuzz(checkVisit)
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"\ufeffsep=;\r\na;\"b\"\"\"\r\n1;top secret;", "a\tb\n\n1\t", "\xff\xfea\x00,\x00\x00\xd8"} {
		f.Add(seed)
	}
	f.Fuzz(checkVisit)
}

func FuzzMarkup(f *testing.F) {
	f.Add(files.Runs("top ", "secret")+`<a author="top secret"/>`, "", "")
	f.Add(`<sheetData><row><c r="B1" t="s"><v>0</v></c><c><v>12</v></c></row></sheetData>`, "<si><t>top secret</t></si>", `00\-0`)
	f.Add(`<table><table-row><table-cell value="top secret"><p>top<s/>secret</p></table-cell></table-row></table>`, "", "dyy")
	f.Fuzz(func(t *testing.T, part, shared, format string) {
		styles := `<numFmt numFmtId="1" formatCode="` + strings.ReplaceAll(format, `"`, "") + `"/><cellXfs><xf numFmtId="1"/></cellXfs>`
		checkVisit(t, stored("xl/workbook.xml", part, "xl/sharedStrings.xml", shared, "xl/styles.xml", styles))
		checkVisit(t, stored("mimetype", "opendocument", "content.xml", part))
	})
}
