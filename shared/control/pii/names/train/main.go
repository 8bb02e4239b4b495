// Command train makes the table of the name model from a folder of data, which
// README.md describes. The same data gives the same table on one kind of machine.
//
//	go run ./shared/control/pii/names/train -o shared/control/pii/names/table.bin FOLDER
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"

	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

type options struct {
	epochs    int
	sentences int // made from the templates, in each epoch
	seed      uint64
}

func main() {
	var o options
	out := flag.String("o", "table.bin", "the file to write")
	flag.IntVar(&o.epochs, "epochs", 14, "passes over the data")
	flag.IntVar(&o.sentences, "sentences", 30_000, "sentences to make from the templates in each pass")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of every random choice")
	flag.Parse()
	if err := run(flag.Args(), *out, o); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func run(args []string, out string, o options) error {
	if len(args) != 1 {
		return errors.New("give one folder of data")
	}
	table, err := train(os.DirFS(args[0]), o, os.Stderr)
	if err != nil {
		return err
	}
	return os.WriteFile(out, table[:], 0o644)
}

func train(folder fs.FS, o options, progress io.Writer) (*model.Table, error) {
	d, err := load(folder)
	if err != nil {
		return nil, err
	}
	r := rand.New(rand.NewPCG(o.seed, 0))
	fixed := d.fixedExamples()
	d.lexicon.markFrequent(fixed)
	n := newNetwork(r, d.lexicon)
	for epoch := range o.epochs {
		examples := d.madeExamples(r, o.sentences)
		for _, e := range fixed {
			// Most words are plainly no name, and a sample of those teaches as much as all.
			if !e.easy || r.IntN(8) == 0 {
				examples = append(examples, e)
			}
		}
		r.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
		var loss float64
		for i, e := range examples {
			done := (float64(epoch) + float64(i)/float64(len(examples))) / float64(o.epochs)
			loss += n.learn(r, e, float32(1-done))
		}
		fmt.Fprintf(progress, "pass %d: %d examples, mean loss %.4f\n", epoch+1, len(examples), loss/float64(len(examples)))
	}
	return n.table(d.pairs(), progress), nil
}
