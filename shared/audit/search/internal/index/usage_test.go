package index_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/hopgate/hopgate/shared/audit/search/internal/index"
	"github.com/hopgate/hopgate/shared/port/store"
)

func byAgent(s index.Sheet) (agents map[string]index.Totals, all index.Totals) {
	agents = map[string]index.Totals{}
	for p, t := range s.Rows {
		agents[p.Agent], all = agents[p.Agent].Plus(t), all.Plus(t)
	}
	return agents, all
}

func TestACrowdedSheetFitsAnItemAndLosesNoSum(t *testing.T) {
	for _, agents := range []int{10, 9000} {
		sheet, largest := index.Sheet{Through: 7}, index.Parties{Caller: "c", Agent: "a", User: "spender"}
		sheet.Add(largest, index.Totals{Money: 1})
		for n := range 9000 {
			sheet.Add(index.Parties{Caller: "c", Agent: fmt.Sprintf("%064d", n%agents), User: fmt.Sprintf("%064d", n)},
				index.Totals{Calls: 1, Tokens: int64(n)})
		}
		wantAgents, wantAll := byAgent(sheet)
		value := sheet.Encode()
		read, err := index.DecodeSheet(value)
		gotAgents, gotAll := byAgent(read)
		if err != nil || len(value) > store.MaxValueBytes || read.Through != 7 || gotAll != wantAll {
			t.Errorf("%d agents: %d bytes that come to %+v, %v; want %+v", agents, len(value), gotAll, err, wantAll)
		}
		if agents == 10 && (!maps.Equal(gotAgents, wantAgents) || read.Rows[largest].Money != 1) {
			t.Errorf("the agents' totals or the largest row changed: %+v", gotAgents)
		}
	}
}

func FuzzADamagedSheetGivesNoNegativeFigure(f *testing.F) {
	r := rand.New(rand.NewPCG(4, 4))
	var sheet index.Sheet
	for n := range 5 {
		sheet.Add(index.Parties{Caller: "c", Agent: fmt.Sprint(n)}, index.Totals{Calls: 1, Tokens: r.Int64()})
	}
	for range 200 {
		value := sheet.Encode()
		value[r.IntN(len(value))] = byte(r.Uint32())
		f.Add(value[:1+r.IntN(len(value))])
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		read, _ := index.DecodeSheet(value)
		if _, all := byAgent(read); all.Calls < 0 || all.Tokens < 0 || all.Money < 0 {
			t.Errorf("%x comes to %+v", value, all)
		}
	})
}
