package document

import (
	"archive/zip"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// endsAsZip finds an archive that follows something else, such as an image.
func endsAsZip(content string) bool {
	const record = 22 // bytes that end an archive, the last two being the length of its comment
	end := content[max(0, len(content)-record-math.MaxUint16):]
	at := strings.LastIndex(end, "PK\x05\x06")
	if end = end[max(at, 0):]; at < 0 || len(end) < record {
		return false
	}
	return int(binary.LittleEndian.Uint16([]byte(end[record-2:record]))) == len(end)-record
}

func (f *file) zip(content string) (string, error) {
	if strings.Count(content, "PK\x01\x02") > defaults.MaxFileEntries { // before the directory takes memory
		return "", errTooMany
	}
	r, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return "", errDamaged
	}
	if before, _, _ := strings.Cut(content, "PK\x03\x04"); before != "" && len(r.File) > 0 { // an edit would drop it
		defer f.readOnly()()
		if _, err := f.readInner(before); err != nil {
			return "", err
		}
	}
	o, err := f.openOffice(r)
	if err != nil {
		return "", err
	}
	edits, taken := map[*zip.File]string{}, names{}
	changed := f.editString(&r.Comment)
	for _, entry := range o.inOrder(r.File) {
		part, err := f.unzip(entry)
		if err != nil {
			return "", err
		}
		edited, err := f.readPart(entry, part, o)
		if err != nil {
			return "", err
		}
		renamed := o == nil && f.editString(&entry.Name) // a document's parts have the names that its format gives them
		if noted := f.editString(&entry.Comment); edited != part || renamed || noted {
			edits[entry], changed = edited, true
		}
		entry.Name = taken.claim(entry.Name, renamed)
	}
	if !changed {
		return content, nil
	}
	return rezip(r, edits)
}

func (f *file) unzip(entry *zip.File) (string, error) {
	const encrypted = 1
	if entry.Flags&encrypted != 0 {
		return "", errEncrypted
	}
	r, err := entry.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return "", errFormat
	} else if err != nil {
		return "", errDamaged
	}
	defer r.Close()
	return f.expand(r, entry.UncompressedSize64)
}

// rezip writes an archive again. The entries that have no edit keep their bytes.
func rezip(r *zip.Reader, edits map[*zip.File]string) (string, error) {
	var out strings.Builder
	w := zip.NewWriter(&out)
	failure := w.SetComment(r.Comment)
	for _, entry := range r.File {
		edited, ok := edits[entry]
		if !ok && !strings.HasSuffix(entry.Name, "/") {
			failure = cmp.Or(failure, w.Copy(entry))
			continue
		}
		header := entry.FileHeader
		header.Extra = nil // it may repeat the old name or size
		to, err := w.CreateHeader(&header)
		if err == nil {
			err = write(to, edited)
		}
		failure = cmp.Or(failure, err)
	}
	return finished(&out, failure, w.Close())
}
