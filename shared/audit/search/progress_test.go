package search

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
)

// FuzzProgress checks that stored progress is refused, or is read as what it would be stored as.
func FuzzProgress(f *testing.F) {
	f.Add(encodeProgress(7, []ulid.ULID{ulid.Make()}, []ulid.ULID{ulid.Make(), ulid.Make()}))
	f.Add(encodeProgress(0, nil, nil))
	f.Fuzz(func(t *testing.T, stored []byte) {
		p, err := decodeProgress(stored)
		if err != nil {
			return
		}
		if again, err := decodeProgress(encodeProgress(p.through, p.open.sorted(), p.early.sorted())); err != nil || !reflect.DeepEqual(p, again) {
			t.Errorf("%+v is read back as %+v, %v", p, again, err)
		}
	})
}

// These values stand for what deployments have stored. Never change them.
func TestStoredProgressAndKeysStayTheSame(t *testing.T) {
	stored := hex.EncodeToString(encodeProgress(258, []ulid.ULID{{0: 1}}, []ulid.ULID{{15: 2}}))
	if want := "0000000000000102" + "00000001" + "01" + strings.Repeat("00", 30) + "02"; stored != want {
		t.Errorf("progress is stored as %s, want %s", stored, want)
	}
	tally := tallyKey("acme", index.Scales[0], time.Unix(60, 0))
	for want, got := range map[string]string{
		"chain#progress#acme":    progressKey("acme").Partition,
		"chain#open#acme":        overflowPartition("acme"),
		"chain#index#acme#1#2#3": shardKey("acme", index.Node{Level: 1, Number: 2}, 3).Partition,
		"chain#tally#acme#hour":  tally.Partition,
		"1970-01-01T00:01:00Z":   tally.Sort,
	} {
		if got != want {
			t.Errorf("got the key %q, want %q", got, want)
		}
	}
}
