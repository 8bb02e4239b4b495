// Package documenttest builds small files for tests.
package documenttest

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"io"
	"slices"
	"strings"
)

// PNG is the start of an image.
const PNG = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01"

// PDF is the start and the end of a PDF.
const PDF = "%PDF-1.7\nstartxref\n9\n%%EOF\n"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Zip returns an archive of names and contents, given by turns.
func Zip(entries ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for entry := range slices.Chunk(entries, 2) {
		must(io.WriteString(must(w.Create(entry[0])), entry[1]))
	}
	check(w.Close())
	return out.String()
}

// Tar is Zip for a tar archive.
func Tar(entries ...string) string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	for entry := range slices.Chunk(entries, 2) {
		check(w.WriteHeader(&tar.Header{Name: entry[0], Size: int64(len(entry[1])), Mode: 0o600}))
		must(io.WriteString(w, entry[1]))
	}
	check(w.Close())
	return out.String()
}

// Gzip compresses content.
func Gzip(content string) string {
	var out strings.Builder
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(io.WriteString(w, content))
	check(w.Close())
	return out.String()
}

// Office returns a package of Microsoft Office's with the given parts.
func Office(parts ...string) string {
	return Zip(append([]string{"[Content_Types].xml", "<Types/>"}, parts...)...)
}

// Runs returns a paragraph of Word's.
func Runs(texts ...string) string {
	return "<w:p><w:r><w:t>" + strings.Join(texts, "</w:t></w:r><w:r><w:t>") + "</w:t></w:r></w:p>"
}

// Word returns a document with the given body.
func Word(body string) string {
	return Office("word/document.xml", `<?xml version="1.0"?><w:document xmlns:w="urn:w"><w:body>`+body+"</w:body></w:document>")
}

// OpenDocument returns a file with the given content.xml.
func OpenDocument(content string) string {
	return Zip("mimetype", "application/vnd.oasis.opendocument.text", "content.xml", content)
}
