package document

import (
	"strings"
)

type format int

// The formats. Those after opaque hold other things.
const (
	plain format = iota
	wide         // text in UTF-16
	unsupported
	pdfFile
	opaque
	zipFile
	gzipFile
	bzip2File
	tarFile
)

// unsupportedStarts begin formats that are known to hold text: Office before 2007 and
// encrypted Office, 7z, RAR, xz, Zstandard, LZ4, Cabinet, SQLite, Parquet, Avro, RTF and UTF-32.
var unsupportedStarts = []string{
	"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "7z\xbc\xaf\x27\x1c", "Rar!\x1a\x07", "\xfd7zXZ\x00", "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18",
	"MSCF\x00\x00", "SQLite format 3\x00", "PAR1\x15", "Obj\x01", `{\rtf1`, "\xff\xfe\x00\x00", "\x00\x00\xfe\xff",
}

// encryptedOffice starts the name, in UTF-16, of what holds an encrypted Office file.
const encryptedOffice = "E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00"

func formatOf(content string) format {
	at := func(offset int, mark string) bool {
		return len(content) > offset && strings.HasPrefix(content[offset:], mark)
	}
	for _, start := range unsupportedStarts {
		if at(0, start) {
			return unsupported
		}
	}
	switch _, isWide := utf16Order(content); {
	case at(0, "PK\x03\x04"), at(0, "PK\x05\x06"):
		return zipFile
	case at(0, "\x1f\x8b\x08"):
		return gzipFile
	case at(0, "BZh") && at(4, "1AY&SY"):
		return bzip2File
	case at(257, "ustar\x00"), at(257, "ustar  \x00"):
		return tarFile
	case at(0, "%PDF-"), isLatePDF(content):
		return pdfFile
	case endsAsZip(content):
		return zipFile
	case isWide:
		return wide
	case isText(content):
		return plain
	}
	return opaque
}

// isLatePDF knows a PDF that starts after something else, as viewers allow.
func isLatePDF(content string) bool {
	const latest = 1024
	return strings.Contains(content[:min(len(content), latest)], "%PDF-") &&
		(strings.Contains(content, "startxref\n") || strings.Contains(content, "startxref\r") || !isText(content))
}
