package pii_test

import (
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/control/pii"
)

// tables holds pasted tables, with each value and its type between « and ».
var tables = []string{
	"Here they are:\n\n| **Date of birth** | Row | Joined |\n|---|---|---|\n" + strings.Repeat("| «DATE_OF_BIRTH1985-04-12» | 1 | 2020-01-02 |\n",
		5) + "\n2024-01-02 | sent",
	"note,dob\r\n\"late, again\",«DATE_OF_BIRTH12.04.85»\r\n" + strings.Repeat("and so on ", 60) + ",\"«DATE_OF_BIRTHMarch 5, 1980»\"",
	"ssn\tseat\tclass\n«US_SSN219099999»\t\tfirst\n" + strings.Repeat("«US_SSN219099996»\tby the window\tsecond\n", 3) + "The total is\n219099995",
	"host;password;last_name\ndb;«SECRETswordfish»;«PERSONli»\n",
	"connect(user, password,\nhost, timeout)",
	"user,password\nThen we wait, sleeping",
}

func TestAHeaderLabelsItsColumn(t *testing.T) {
	for _, want := range tables {
		text := unmarkTable(want)
		if got := mark(text, new(pii.Detector).Find(text), ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := mark(text, inPieces(t, new(pii.Detector), text, func() int { return 1 }), ""); got != want {
			t.Errorf("a byte at a time: got %q, want %q", got, want)
		}
	}
}

func TestAHeaderHoldsToTheEndOfALongTable(t *testing.T) {
	const rows = 20_000
	if got := len(new(pii.Detector).Find("dob,seat\n" + strings.Repeat("1985-04-12,7\n", rows))); got != rows {
		t.Errorf("%d of %d dates were found", got, rows)
	}
}

func unmarkTable(marked string) string {
	for _, kind := range pii.Types() {
		marked = strings.ReplaceAll(marked, "«"+string(kind), "")
	}
	return unmark(marked)
}
