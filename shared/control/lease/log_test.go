package lease

import (
	"slices"
	"testing"

	"github.com/hopgate/hopgate/shared/port/store"
)

func FuzzFoldingChangesNoVerdict(f *testing.F) {
	f.Add([]byte("\x01\x00\x02\x02\x01\x02\x03\x02\x02\x01\x03\x00\x03\x04\x02\x04\x28\x02\x05\x29\x01\x06\x10\x03\x07\x30\x02"), uint8(8))
	f.Fuzz(func(t *testing.T, script []byte, at uint8) {
		var log [][]byte
		for ; len(script) >= 3; script = script[3:] {
			log = append(log, entry{uint64(script[0]), uint32(script[1]), uint32(script[2] % 8)}.appendTo(nil))
		}
		compact := fold(store.Item{Log: log[:min(int(at), len(log))]})
		if compact == nil {
			return
		}
		whole, folded := holders(store.Item{Log: log}), holders(store.Item{Value: compact.Value, Log: log[compact.Drop:]})
		if !slices.Equal(whole, folded) || len(whole) > 7 {
			t.Errorf("the log gives %v, and once folded %v", whole, folded)
		}
	})
}
