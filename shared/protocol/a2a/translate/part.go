package translate

import (
	"cmp"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// The kinds of a 0.3 part.
var textKind, dataKind, fileKind = rawjson.String("text"), rawjson.String("data"), rawjson.String("file")

// Positions in partFields.
const (
	partKind = iota
	partText
	partData
	partFile
	partRaw
	partURL
	partFilename
	partMediaType
	partMetadata
)

// 0.3 gives only files a name and a media type. On other parts they travel as
// unknown members.
var partFields = &shape{"a part", []member{
	partKind:      {v03: "kind"},
	partText:      same("text"),
	partData:      same("data"),
	partFile:      {v03: "file"},
	partRaw:       {v10: "raw"},
	partURL:       {v10: "url"},
	partFilename:  same("filename"),
	partMediaType: same("mediaType"),
	partMetadata:  same("metadata"),
}}

// anyPartFields reads a part in either version's form.
var anyPartFields = &shape{"a part", []member{
	partKind: same("kind"), partText: same("text"), partData: same("data"), partFile: same("file"), partRaw: same("raw"),
	partURL: same("url"), partFilename: same("filename"), partMediaType: same("mediaType"), partMetadata: same("metadata"),
}}

// fileFields lists the members of a 0.3 file in the order of partRaw and the
// three positions after it.
var fileFields = &shape{"a file", []member{{v03: "bytes"}, {v03: "uri"}, {v03: "name"}, {v03: "mimeType"}}}

// wrappedFlag, in a 0.3 part's metadata, says that its data is {"value": X} only
// because X is not an object. The official Go and Python SDKs use it too.
const wrappedFlag = "data_part_compat"

func part(t *translator, v rawjson.Value) rawjson.Value {
	var out rawjson.Object
	var p values
	if t.forgiving {
		p = loosePart(t, v, &out)
	} else {
		p = partFields.read(t, v, &out)
	}
	if t.to == a2a.V10 {
		return partTo10(t, &p, &out)
	}

	switch content(t, &p) {
	case partText:
		p[partKind] = textKind
	case partData:
		p[partKind] = dataKind
		if !p[partData].IsObject() {
			p[partData] = rawjson.EmptyObject.With(p[partData], "value")
			p[partMetadata] = p[partMetadata].With(rawjson.True, wrappedFlag)
		}
	default:
		var file values
		copy(file[:], p[partRaw:partMetadata])
		p[partKind], p[partFile] = fileKind, fileFields.write(t, &file, new(rawjson.Object))
		p[partFilename], p[partMediaType] = rawjson.Value{}, rawjson.Value{}
	}
	return partFields.write(t, &p, &out)
}

// loosePart reads a part whose writer mixed the versions, filled in the members
// that its kind has no use for, or left out an empty text.
func loosePart(t *translator, v rawjson.Value, out *rawjson.Object) values {
	p := anyPartFields.read(t, v, out)
	if p[partFile].IsObject() {
		file := fileFields.read(&translator{to: a2a.V10}, p[partFile], out)
		for i, value := range file[:partMetadata-partRaw] {
			p[partRaw+i] = cmp.Or(value, p[partRaw+i])
		}
	}
	p[partFile] = rawjson.Value{}
	if (p[partKind] == textKind || p[partKind] == fileKind) && p[partData] == rawjson.EmptyObject {
		p[partData] = rawjson.Value{}
	}
	if !p[partText].IsSet() && !p[partRaw].IsSet() && !p[partURL].IsSet() &&
		(p[partData].IsZero() || p[partData] == rawjson.Null && t.to == a2a.V10) {
		p[partText] = rawjson.String("")
	}
	return p
}

func partTo10(t *translator, p *values, out *rawjson.Object) rawjson.Value {
	if p[partFile].IsSet() {
		file := fileFields.read(t, p[partFile], out)
		copy(p[partRaw:partMetadata], file[:])
	}
	if content(t, p) == partData && p[partMetadata].Get(wrappedFlag) == rawjson.True {
		// An object is never unwrapped: policy has judged it where it stood.
		if value := p[partData].Get("value"); !value.IsZero() && !value.IsObject() &&
			p[partData].With(rawjson.Value{}, "value") == rawjson.EmptyObject {
			out.Add("data", value) // even null, which write would take for absent
			p[partData] = rawjson.Value{}
			if p[partMetadata] = p[partMetadata].With(rawjson.Value{}, wrappedFlag); p[partMetadata] == rawjson.EmptyObject {
				p[partMetadata] = rawjson.Value{}
			}
		}
	}
	return partFields.write(t, p, out)
}

// content returns the position of the part's one content, and clears the empty
// stand-ins that some encoders write for the others.
func content(t *translator, p *values) int {
	found, empty := -1, -1
	for _, i := range [...]int{partData, partRaw, partText, partURL} {
		switch {
		case p[i].IsZero():
		case p[i] == rawjson.Null && (i != partData || t.to == a2a.V10):
			p[i] = rawjson.Value{}
		case p[i] == rawjson.Null || p[i].String() == `""`:
			empty = i
		default:
			t.require(found < 0, "a part holds more than one of text, data and a file")
			found = i
		}
	}
	if found < 0 {
		found = empty
	}
	t.require(found >= 0, "a part holds no text, data or file")
	for _, i := range [...]int{partData, partRaw, partText, partURL} {
		if i != found {
			p[i] = rawjson.Value{}
		}
	}
	return found
}
