package model

import (
	"math/rand/v2"
	"testing"
)

func TestTheTableFitsInFourMegabytes(t *testing.T) {
	if Size > 4_000_000 {
		t.Errorf("the table has %d bytes", Size)
	}
}

func TestReadingEightBytesAtATimeGivesTheSameWord(t *testing.T) {
	r, alphabet := rand.New(rand.NewPCG(1, 1)), []rune("aaabcdmzzzeeeiioouAZ09 -'éЖ`{@[")
	for range 100_000 {
		runes := make([]rune, 1+r.IntN(30))
		for i := range runes {
			runes[i] = alphabet[r.IntN(1+r.IntN(len(alphabet)))]
		}
		text := Text{Bytes: []byte(string(runes))}
		if got, want := text.WordAt(0), text.spell(0); got != want {
			t.Fatalf("%q: got %+v, want %+v", text.Bytes, got, want)
		}
	}
}

func TestPackedSumsEqualPlainOnes(t *testing.T) {
	r, table := rand.New(rand.NewPCG(1, 2)), new(Table)
	random := func(limit int) (weights [Hidden]int16) {
		for h := range weights {
			weights[h] = int16(r.IntN(2*limit+1) - limit)
		}
		return weights
	}
	for range 1000 {
		var plain [Hidden]int
		e, output := Entry(r.Uint64()), random(1000)
		for d := range Dimensions {
			weights := random(150)
			table.SetRow(d, &weights)
			for h, w := range weights {
				plain[h] += int(w) * (int(e>>(4*d)&15)*2 - Largest)
			}
		}
		table.SetOutput(&output, 0)
		want := 0
		for h, sum := range plain {
			want += max(0, sum) * int(output[h])
		}
		var sum lanes
		sum.addWord((*[Dimensions * rowSize]byte)(table[rowsAt:]), e)
		if got := sum.output((*[2 * Hidden]byte)(table[outputAt:])); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	}
}
