package pii

import "bytes"

// A cue is what a word says about a number near it.
type cue uint32

const (
	filler     cue = 1 << iota // nothing, and it is no distance either
	identifier                 // "id", which turns "phone" into something else
	otherCue                   // the number counts or names a thing
	versionCue
	phoneCue
	phoneHint // labels a phone number, among other things
	phoneVerb // the same, but only in a sentence
	cardCue
	ssnCue
	addressCue
	birthCue
	passportCue
	licenseCue
	recordCue
	deaCue
	npiCue
	aadhaarCue
	panCue
)

// cueOf reads a word in any letter case, also as a plural or run together with "number".
func cueOf(word []byte) cue {
	if len(word) > 0 && word[len(word)-1] >= 0x80 && holdsPhoneWord(word) {
		return phoneCue
	}
	var scratch lowered
	word = scratch.of(word)
	if found := lookUpCue(word); found != 0 {
		return found
	}
	for _, suffix := range [...]string{"s", "number", "nummer", "num", "no"} {
		if stem := len(word) - len(suffix); stem > 1 && word[stem] == suffix[0] && string(word[stem:]) == suffix {
			return lookUpCue(word[:stem])
		}
	}
	return 0
}

// holdsPhoneWord is for scripts that put no space around a word.
func holdsPhoneWord(phrase []byte) bool {
	const nearby = 24 // bytes, or eight characters
	phrase = phrase[max(0, len(phrase)-nearby):]
	for _, word := range [...]string{"电话", "手机", "電話", "手機", "携帯", "連絡先", "전화", "연락처"} {
		if bytes.Contains(phrase, []byte(word)) {
			return true
		}
	}
	return false
}

func lookUpCue(word []byte) cue {
	switch string(word) {
	case "number", "no", "num", "nr", "nbr", "nummer", "numero", "número", "numéro", "value", "list", "primary", "secondary",
		"main", "new", "is", "was", "are", "be", "at", "on", "to", "of", "or", "and", "as", "via", "a", "an", "the", "this",
		"that", "it", "s", "e", "my", "me", "us", "our", "your", "his", "her", "him", "their", "them", "please", "back",
		"de", "ist", "est", "es", "sie", "mich", "uns", "unter", "op", "au", "al", "moi",
		"mig", "på", "para", "date", "licence", "license", "lic", "security", "record":
		return filler
	case "id", "identifier":
		return identifier
	case "order", "invoice", "inv", "ord", "po", "tracking", "shipment", "ticket", "case", "ref", "reference", "serial",
		"sku", "isbn", "issn", "ean", "upc", "gtin", "imei", "barcode", "part", "item", "product", "model", "transaction",
		"txn", "confirmation", "booking", "receipt", "timestamp", "ts", "time", "epoch", "duration", "nonce", "seed", "hash",
		"checksum", "crc", "trace", "span", "job", "run", "pid", "commit", "merge", "sha", "issue", "bug", "cve", "size", "byte", "offset",
		"length", "count", "total", "sum", "price", "cost", "amount", "balance", "revenue", "usd", "eur", "gbp", "zip", "code":
		return otherCue
	case "revision":
		return otherCue | versionCue
	case "version", "ver", "v", "rev", "release", "build", "firmware", "upgrade", "upgraded", "update", "updated", "bump", "bumped",
		"section", "sec", "chapter", "clause", "paragraph", "table", "figure", "rfc", "oid",
		"step", "subsection", "appendix", "annex", "article", "requirement", "exercise":
		return versionCue
	case "phone", "telephone", "tel", "ph", "mobile", "mob", "cell", "cellphone", "fax", "whatsapp", "landline", "hotline",
		"helpline", "msisdn", "telefon", "telefono", "teléfono", "telefone", "téléphone", "tél", "telefoon", "mobil", "móvil",
		"celular", "cel", "cellulare", "gsm", "tlf", "tfn", "telp", "telf", "handy", "телефон", "тел", "Телефон", "Тел":
		return phoneCue
	case "contact", "kontakt", "contacto", "contato", "contatto":
		return phoneHint | phoneVerb
	case "office", "home", "work", "desk", "direct", "caller", "callback", "sms", "pager":
		return phoneHint
	case "call", "called", "calling", "dial", "dialed", "dialled", "ring", "reach", "reachable", "text", "texted", "message",
		"voicemail", "answer", "answering", "phoned", "rufen", "anrufen", "erreichbar", "erreichen", "appeler", "appelez",
		"joindre", "llamar", "llame", "llama", "llámame", "chiama", "chiamami", "chiamare", "bel", "bellen", "ligue", "ligar":
		return phoneVerb
	case "card", "cc", "ccn", "credit", "creditcard", "debit", "visa", "mastercard", "amex", "maestro", "diners", "jcb",
		"karte", "kreditkarte", "carte", "tarjeta":
		return cardCue
	case "ssn", "ss", "social", "socialsecurity", "itin", "tin", "taxpayer":
		return ssnCue
	case "ip", "ipv", "addr", "address", "host", "server", "client", "dns", "nameserver", "gateway", "ping", "remote", "peer":
		return addressCue
	case "dob", "born", "birth", "birthday", "birthdate", "dateofbirth", "geburtsdatum", "naissance", "nacimiento":
		return birthCue
	case "passport", "reisepass", "passeport", "pasaporte":
		return passportCue
	case "driver", "driving", "dl", "dln", "driverslicense", "driverlicense":
		return licenseCue
	case "mrn", "medical", "medicalrecord", "patient":
		return recordCue
	case "dea":
		return deaCue
	case "npi", "provider":
		return npiCue
	case "aadhaar", "aadhar", "uidai":
		return aadhaarCue
	case "pan":
		return panCue | cardCue
	}
	return 0
}
