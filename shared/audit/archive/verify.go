package archive

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
)

// A Summary describes one workspace's files, which have verified.
type Summary struct {
	proof.Summary
	Files int `json:"files"`

	// Superseded are genuine files of a history that a restore from backup
	// replaced. They hold the events that were lost, and are no part of the chain.
	Superseded []string `json:"superseded,omitzero"`
}

// Options say what else a [Verify] is to check or to do.
type Options struct {
	proof.Options
	Progress io.Writer // if not nil, it is given each file's text
}

// Verify checks every workspace in a copy of the archive, or in one folder of
// it, holding one file in memory at a time. Its error names the first bad file.
func Verify(tree fs.FS, keys proof.Keys, o Options) (summaries []Summary, err error) {
	workspaces, err := list(tree)
	switch {
	case err != nil:
		return nil, err
	case len(workspaces) == 0:
		return nil, &proof.Error{Fault: proof.Empty, Detail: "the directory holds no files of an archive"}
	case len(workspaces) > 1 && o.Options != proof.Options{}:
		return nil, errors.New("a kept checkpoint or a first seq is for one workspace; name that workspace's folder")
	}
	for _, workspace := range slices.Sorted(maps.Keys(workspaces)) {
		summary, err := checker{tree, keys, o}.chain(workspaces[workspace])
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, summary)
	}
	return summaries, nil
}

// list returns each workspace's files. Athena reads every file that is not
// hidden, so one that cannot be verified is a fault.
func list(tree fs.FS) (map[string][]file, error) {
	workspaces := map[string][]file{}
	return workspaces, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "_") {
			return err
		}
		f, ok := parsePath(name)
		if !ok {
			return blame(f, proof.Inserted, "it is not named as a file of the archive is")
		}
		workspaces[f.workspace] = append(workspaces[f.workspace], f)
		return nil
	})
}

func blame(f file, fault proof.Fault, format string, args ...any) error {
	return fmt.Errorf("%s: %w", f.path, &proof.Error{Fault: fault, Detail: fmt.Sprintf(format, args...)})
}

// sortOut returns the files of the present history in order, and the others.
// Within one history each file starts later in the chain than all before it.
func sortOut(files []file) (current, superseded []file) {
	slices.SortFunc(files, func(a, b file) int { return cmp.Or(a.id.Compare(b.id), cmp.Compare(a.path, b.path)) })
	for _, f := range files {
		for len(current) > 0 && current[len(current)-1].first >= f.first {
			current, superseded = current[:len(current)-1], append(superseded, current[len(current)-1])
		}
		current = append(current, f)
	}
	return current, superseded
}

type checker struct {
	tree fs.FS
	keys proof.Keys
	Options
}

func (c checker) chain(files []file) (Summary, error) {
	current, superseded := sortOut(files)
	for len(current) > 1 && current[1].first <= c.From {
		current = current[1:]
	}
	chain, start := proof.NewChain(c.keys, c.Options.Options), current[0].first
	for _, f := range current {
		text, err := c.read(chain, f)
		if err != nil {
			return Summary{}, err
		}
		start = archivedFrom(text, start)
	}
	// A signed prune excuses the missing start of an export, but not of the
	// archive that the pruned events were moved to.
	if start = max(start, c.From); start < current[0].first {
		return Summary{}, blame(current[0], proof.Missing,
			"seq %d to %d belong before this file, and the chain says that they were archived", start, current[0].first-1)
	}
	whole, err := chain.End()
	if bad, ok := errors.AsType[*proof.Error](err); ok {
		bad.Line = 0 // it could be of any file
		return Summary{}, fmt.Errorf("workspace %q: %w", chain.Summary().Workspace, err)
	}
	summary := Summary{Summary: whole, Files: len(current)}
	for _, f := range superseded {
		alone := proof.NewChain(c.keys, proof.Options{})
		if _, err := c.read(alone, f); err != nil {
			return Summary{}, err
		}
		if s := alone.Summary(); whole.Epoch == 1 || s.Workspace != whole.Workspace || s.Deployment != whole.Deployment {
			return Summary{}, blame(f, proof.Inserted, "another file has its place in the chain, and no restore from backup explains that")
		}
		summary.Superseded = append(summary.Superseded, f.path)
	}
	return summary, err
}

// read adds a file to a chain, and checks that it is where a query would look for it.
func (c checker) read(chain *proof.Chain, f file) ([]byte, error) {
	compressed, err := c.tree.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer compressed.Close()
	text, err := ReadText(compressed)
	if err != nil {
		return nil, blame(f, proof.Unreadable, "%v", err)
	}
	if c.Progress != nil {
		_, _ = c.Progress.Write(text)
	}
	before := chain.Summary().Events
	if err := chain.Read(bytes.NewReader(text)); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	s := chain.Summary()
	if s.Events == before {
		return nil, blame(f, proof.Empty, "the file holds no records")
	}
	first, day := s.Last+1-uint64(s.Events-before), Day(s.SealedAt)
	if f.first != first || cmp.Or(f.workspace, s.Workspace) != s.Workspace || cmp.Or(f.day, day) != day {
		return nil, blame(f, proof.Foreign, "it was moved or renamed: it starts at seq %d of the workspace %q, and was sealed on %s",
			first, s.Workspace, day)
	}
	return text, nil
}

// archivedFrom returns the lowest seq that a prune in the text says was archived,
// or else the given one. A quotation mark inside a JSON string is always escaped,
// so no value can pass for a prune.
func archivedFrom(text []byte, lowest uint64) uint64 {
	for line := range bytes.Lines(text) {
		_, afterSeq, _ := bytes.Cut(line, []byte(","))
		var prune audit.Upkeep
		if bytes.HasPrefix(afterSeq, []byte(`"type":"`+audit.Pruned+`"`)) && json.Unmarshal(line, &prune) == nil && prune.ArchivedFrom > 0 {
			lowest = min(lowest, prune.ArchivedFrom)
		}
	}
	return lowest
}
