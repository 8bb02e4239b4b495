package document

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// expand reads r to its end, within the file's room. The size is what the file states.
func (f *file) expand(r io.Reader, size uint64) (string, error) {
	const setUp = 512 // what an entry costs, however empty
	if f.entries++; f.entries > defaults.MaxFileEntries {
		return "", errTooMany
	}
	if size > uint64(max(f.room, 0)) {
		return "", errTooLarge
	}
	var out strings.Builder
	out.Grow(int(size))
	_, err := io.Copy(&out, io.LimitReader(r, int64(f.room)+1))
	if err != nil {
		err = errDamaged
	}
	return out.String(), cmp.Or(f.spend(setUp+max(int(size), out.Len())), err)
}

// readExpanded returns what r holds with the visitor's edits, and whether there were any.
func (f *file) readExpanded(r io.Reader, size uint64) (edited string, changed bool, err error) {
	content, err := f.expand(r, size)
	if err == nil {
		edited, err = f.readInner(content)
	}
	return edited, edited != content, err
}

// rename shows the visitor a name or a comment, and reports whether it changed it.
func (f *file) rename(name *string) bool {
	was := *name
	*name = f.edit(Text{Value: was})
	return *name != was
}

func (f *file) gzip(content string) (string, error) {
	r, err := gzip.NewReader(strings.NewReader(content))
	if err != nil {
		return "", errDamaged
	}
	header := r.Header
	size := binary.LittleEndian.Uint32([]byte(content[len(content)-4:])) // of its last member
	if int(size) > f.room {                                              // a file that is cut short ends in anything
		size = 0
	}
	edited, changed, err := f.readExpanded(r, uint64(size))
	if renamed, noted := f.rename(&header.Name), f.rename(&header.Comment); err != nil || !changed && !renamed && !noted {
		return content, err
	}
	var out strings.Builder
	w := gzip.NewWriter(&out)
	w.Header = header
	w.Extra = nil // it may index the old data
	err = write(w, edited)
	return written(&out, err, w.Close())
}

// write is io.WriteString without a second copy of all the content.
func write(w io.Writer, content string) error {
	_, err := io.CopyN(w, strings.NewReader(content), int64(len(content)))
	return err
}

func written(out *strings.Builder, errs ...error) (string, error) {
	if errors.Join(errs...) != nil {
		return "", errDamaged // the cause could quote a name
	}
	return out.String(), nil
}

// bzip2 only reads, since Go cannot write the format.
func (f *file) bzip2(content string) error {
	defer f.fix()()
	_, _, err := f.readExpanded(bzip2.NewReader(strings.NewReader(content)), 0)
	return err
}

func (f *file) tar(content string) (string, error) {
	type member struct {
		*tar.Header
		content string
	}
	var members []member
	var changed bool
	taken := names{}
	for r := tar.NewReader(strings.NewReader(content)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return "", errDamaged
		}
		edited, differs, err := f.readExpanded(r, uint64(header.Size))
		if err != nil {
			return "", err
		}
		renamed, noted := f.rename(&header.Name), f.tarNotes(header)
		header.Name, header.Size, header.Format = taken.claim(header.Name, renamed), int64(len(edited)), tar.FormatUnknown
		members, changed = append(members, member{header, edited}), changed || differs || renamed || noted
	}
	if !changed {
		return content, nil
	}
	var out strings.Builder
	var failure error
	w := tar.NewWriter(&out)
	for _, m := range members {
		failure = cmp.Or(failure, w.WriteHeader(m.Header))
		failure = cmp.Or(failure, write(w, m.content))
	}
	return written(&out, failure, w.Close())
}

// tarNotes is rename for all that a header says beside its file's name.
func (f *file) tarNotes(header *tar.Header) (changed bool) {
	for _, note := range []*string{&header.Linkname, &header.Uname, &header.Gname} {
		changed = f.rename(note) || changed
	}
	for _, key := range slices.Sorted(maps.Keys(header.PAXRecords)) {
		// The other records are numbers, or repeat the header's fields.
		if note := header.PAXRecords[key]; (key == "comment" || strings.Contains(key, "xattr")) && f.rename(&note) {
			header.PAXRecords[key], changed = note, true
			header.Xattrs = nil //nolint:staticcheck // the writer prefers this old copy of the records
		}
	}
	return changed
}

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
		defer f.fix()()
		if _, err := f.readInner(before); err != nil {
			return "", err
		}
	}
	o, err := f.openOffice(r)
	if err != nil {
		return "", err
	}
	edits, taken := map[*zip.File]string{}, names{}
	changed := f.rename(&r.Comment)
	for _, entry := range o.inOrder(r.File) {
		part, err := f.unzip(entry)
		if err != nil {
			return "", err
		}
		edited, err := f.readPart(entry, part, o)
		if err != nil {
			return "", err
		}
		renamed := o == nil && f.rename(&entry.Name) // a document's parts have the names that its format gives them
		if noted := f.rename(&entry.Comment); edited != part || renamed || noted {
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
	return written(&out, failure, w.Close())
}

// names counts the uses of each name that an edit has given to an archive's files.
type names map[string]int

// claim numbers a name that an edit has made equal to an earlier one.
func (n names) claim(name string, edited bool) string {
	if !edited || strings.HasSuffix(name, "/") {
		return name
	}
	if n[name]++; n[name] == 1 {
		return name
	}
	extension := path.Ext(name)
	return strings.TrimSuffix(name, extension) + "#" + strconv.Itoa(n[name]) + extension
}
