package document

import (
	"archive/tar"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// expand reads r to its end, and fails if the file would expand past its limit.
// The size is the one that the archive states, which may be false.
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

// editString shows the visitor a name or a comment, and reports whether the
// visitor changed it.
func (f *file) editString(name *string) bool {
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
	if renamed, noted := f.editString(&header.Name), f.editString(&header.Comment); err != nil || !changed && !renamed && !noted {
		return content, err
	}
	var out strings.Builder
	w := gzip.NewWriter(&out)
	w.Header = header
	w.Extra = nil // it may index the old data
	err = write(w, edited)
	return finished(&out, err, w.Close())
}

// write is io.WriteString without a second copy of all the content.
func write(w io.Writer, content string) error {
	_, err := io.CopyN(w, strings.NewReader(content), int64(len(content)))
	return err
}

func finished(out *strings.Builder, errs ...error) (string, error) {
	if errors.Join(errs...) != nil {
		return "", errDamaged // the cause could quote a name
	}
	return out.String(), nil
}

// bzip2 only reads, since Go cannot write the format.
func (f *file) bzip2(content string) error {
	defer f.readOnly()()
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
		renamed, noted := f.editString(&header.Name), f.editTarHeader(header)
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
	return finished(&out, failure, w.Close())
}

// editTarHeader is editString for all that a header says beside its file's name.
func (f *file) editTarHeader(header *tar.Header) (changed bool) {
	for _, note := range []*string{&header.Linkname, &header.Uname, &header.Gname} {
		changed = f.editString(note) || changed
	}
	for _, key := range slices.Sorted(maps.Keys(header.PAXRecords)) {
		// The other records are numbers, or repeat the header's fields.
		if note := header.PAXRecords[key]; (key == "comment" || strings.Contains(key, "xattr")) && f.editString(&note) {
			header.PAXRecords[key], changed = note, true
			header.Xattrs = nil //nolint:staticcheck // the writer prefers this old copy of the records
		}
	}
	return changed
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
