package main

import (
	"testing"
	"time"
)

var noon = time.Date(2030, 6, 15, 12, 0, 0, 0, time.UTC)

func TestATimeIsADateOrADistanceFromNow(t *testing.T) {
	for text, want := range map[string]string{
		"90m": "2030-06-15T10:30:00Z", "7d": "2030-06-08T12:00:00Z",
		"2030-01-31": "2030-01-31T00:00:00Z", "2030-01-31T09:00:00+02:00": "2030-01-31T07:00:00Z",
		"-2h": "", "0001-01-01": "", "01/02/2030": "", "7": "", "999999d": "",
	} {
		if got, err := parseTime(text, noon, ago); timestamp(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzATimeIsNeverLostOrOnTheWrongSideOfNow(f *testing.F) {
	for _, text := range []string{"1h30m", "99999d", "2030-12-31", "0001-01-01T00:00:00Z"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		later, err := parseTime(text, noon, ahead)
		if err != nil {
			return
		}
		if earlier, err := parseTime(text, noon, ago); err != nil || later.IsZero() ||
			!later.Equal(earlier) && (later.Before(noon) || earlier.After(noon)) {
			t.Errorf("%q is %v ahead, and %v ago (%v)", text, later, earlier, err)
		}
	})
}
