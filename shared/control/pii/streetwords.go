package pii

import "bytes"

// The functions here take a word in lower case.

// A streetType says how surely a word makes a street of the name beside it.
type streetType uint8

const (
	noType       streetType = iota
	weakType                // it ends many other names: Park, Center, Port
	everydayType            // it has a common meaning besides: Drive, Court, Way
	strongType
)

// streetTypeOf knows the words that end a street's name, also in the plural.
func streetTypeOf(word []byte) streetType {
	switch string(word) {
	case "street", "avenue", "ave", "road", "boulevard", "blvd", "parkway", "pkwy", "highway", "hwy", "expressway", "expy",
		"freeway", "turnpike", "crescent", "mews", "esplanade":
		return strongType
	case "st", "rd", "drive", "dr", "lane", "ln", "way", "court", "ct", "place", "pl", "plaza", "square", "sq", "circle", "cir",
		"terrace", "ter", "trail", "trl", "alley", "gardens", "quay", "wharf", "parade", "promenade", "pike", "causeway", "marg":
		return everydayType
	}
	if isWeakType(word) || isWeakType(bytes.TrimSuffix(word, []byte("s"))) {
		return weakType
	}
	return noType
}

func isWeakType(word []byte) bool {
	switch string(word) {
	case "annex", "arcade", "bayou", "beach", "bend", "bluff", "branch", "bridge", "brook", "burg", "bypass", "camp", "canyon", "cape",
		"center", "centre", "chase", "circle", "circuit", "circus", "cliff", "close", "club", "common", "concourse", "corner", "course",
		"court", "cove", "creek", "crest", "crossing", "crossroad", "curve", "dale", "dam", "divide", "drive", "embankment", "estate",
		"extension", "fall", "ferry", "field", "flat", "ford", "forest", "forge", "fork", "fort", "garden", "gate", "gateway", "glen",
		"green", "grove", "harbor", "harbour", "haven", "heights", "hill", "hollow", "inlet", "island", "isle", "junction", "key", "knoll",
		"lake", "land", "landing", "light", "loaf", "lock", "lodge", "loop", "mall", "manor", "market", "meadow", "mill", "mission",
		"motorway", "mount", "mountain", "neck", "orchard", "oval", "overpass",
		"park", "parkway", "pass", "passage", "path", "pier", "pine",
		"plain", "point", "port", "prairie", "radial", "ramp", "ranch", "rapid", "rest", "ridge", "rise", "river", "road", "route", "row",
		"rue", "run", "shoal", "shore", "skyway", "spring", "spur", "square", "station", "stravenue", "stream", "street", "summit",
		"throughway", "trace", "track", "trafficway", "tunnel", "underpass", "union", "vale", "valley", "via", "viaduct", "view", "village",
		"ville", "vista", "walk", "wall", "way", "well", "yard":
		return true
	}
	return false
}

// leadingTypeOf knows the words that start a street's name after the house number.
func leadingTypeOf(word []byte) streetType {
	switch string(word) {
	case "rue", "avenue", "boulevard", "quai", "chemin", "allée", "impasse", "jalan", "lorong", "camino":
		return strongType
	case "highway", "hwy", "paseo":
		return everydayType
	case "place", "route", "via", "corso", "plaza":
		return weakType
	}
	if precedesNumber(word) {
		return strongType
	}
	return noType
}

// precedesNumber knows those that start one in countries where the number comes last.
func precedesNumber(word []byte) bool {
	switch string(word) {
	case "via", "viale", "piazza", "corso", "calle", "carrer", "carrera", "avenida", "paseo", "rua", "praça", "travessa", "ulica", "rue":
		return true
	}
	return false
}

// hasStreetEnding knows the languages that write a street's name and type as one word.
func hasStreetEnding(word []byte) bool {
	const shortestName = 3
	for n := len("weg"); n <= min(len("strasse"), len(word)-shortestName); n++ {
		switch string(word[len(word)-n:]) {
		case "straße", "strasse", "gasse", "platz", "allee", "weg", "damm", "straat", "laan", "gracht", "plein",
			"gatan", "vägen", "vej", "veien", "katu":
			return true
		}
	}
	return false
}

// isNoStreet knows the phrases that end as a street's name does.
func isNoStreet(name, kind []byte) bool {
	switch string(name) {
	case "google", "hard", "flash", "disk", "usb", "ssd", "shared", "test", "wheel", "network", "supreme", "district", "appeals", "federal":
		return string(kind) == "drive" || string(kind) == "court"
	case "bad", "api", "nat", "best", "easy", "right", "wrong", "fast", "public", "private", "primary", "data", "help":
		return true
	case "first", "second", "third", "1st", "2nd", "3rd", "one", "two":
		return string(kind) == "place" || string(kind) == "way"
	}
	return isFunctionWord(name) && len(name) > 1
}

// isAddressLabel reports whether a word, after the given text, announces a street address.
func isAddressLabel(word, before []byte) bool {
	switch string(word) {
	case "street", "located", "situated", "lives", "resides", "residing", "residence", "headquartered", "adresse", "anschrift", "dirección":
		return true
	case "address", "addresses", "addr":
		var scratch lowered
		_, qualifier, _ := lastWord(before)
		switch string(scratch.of(qualifier)) {
		case "ip", "v", "mac", "email", "web", "memory", "base", "start", "return",
			"network", "server", "remote", "local", "wallet", "virtual", "socket":
			return false
		}
		return true
	}
	return false
}

func isAddressHint(word []byte) bool {
	switch string(word) {
	case "live", "living", "location", "moved", "ship", "shipped", "shipping",
		"deliver", "delivered", "delivery", "billing", "home", "office", "property":
		return true
	}
	return false
}

func isPreposition(word []byte) bool {
	switch string(word) {
	case "at", "on", "in", "to", "is":
		return true
	}
	return false
}

func isDirection(word []byte) bool {
	switch string(word) {
	case "north", "south", "east", "west", "northeast", "northwest", "southeast", "southwest", "n", "s", "e", "w", "ne", "nw", "se", "sw":
		return true
	}
	return false
}

func isUnit(word []byte) bool {
	switch string(word) {
	case "apartment", "apt", "suite", "ste", "unit", "floor", "level", "building", "bldg", "room", "rm", "flat", "tower", "sector":
		return true
	}
	return false
}

func isOrdinal(word []byte) bool {
	switch digits := countDigits(word); string(word[digits:]) {
	case "st", "nd", "rd", "th":
		return digits > 0
	}
	return false
}

func isPlaceParticle(word []byte) bool {
	switch string(word) {
	case "of", "the", "upon", "de", "del", "della", "dei", "des", "di",
		"do", "dos", "da", "das", "du", "la", "las", "le", "les", "los", "am":
		return true
	}
	return false
}

// isFunctionWord knows words that are in sentences and not in the names of places.
func isFunctionWord(word []byte) bool {
	switch string(word) {
	case "a", "an", "the", "this", "that", "these", "those", "each", "every",
		"another", "other", "any", "some", "no", "not", "all", "more", "same",
		"i", "we", "you", "he", "she", "it", "they", "my", "our", "your",
		"his", "her", "its", "their", "which", "who", "what", "when", "how",
		"and", "or", "but", "if", "so", "then", "as", "at", "by", "for",
		"from", "in", "into", "of", "off", "on", "to", "with", "per", "near",
		"up", "down", "across", "along", "over", "is", "are", "was", "were", "be", "has", "have", "can", "please", "thanks", "thank",
		"today", "tomorrow", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday":
		return true
	}
	return false
}

// isNumbered knows what a number names in "step 2" or "version 3".
func isNumbered(word []byte) bool {
	switch string(word) {
	case "step", "version", "phase", "part", "chapter", "section", "figure",
		"table", "page", "line", "item", "option", "top", "day", "week":
		return true
	}
	return false
}

// isMeasure knows what a number counts in "a 5 minute drive" or "a 4 lane highway".
func isMeasure(word []byte) bool {
	switch string(bytes.TrimSuffix(word, []byte("s"))) {
	case "minute", "min", "hour", "day", "week", "month", "year", "mile",
		"km", "m", "meter", "metre", "foot", "feet", "block", "lane", "way",
		"am", "pm", "bit", "byte", "kb", "mb", "gb", "tb", "percent", "new", "different", "major", "time":
		return true
	}
	return false
}
