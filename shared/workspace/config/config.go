// Package config reads configuration files. Every error names its line and
// says how to fix it.
package config

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// A File is a parsed configuration file.
type File struct {
	Workspaces []registry.Workspace `json:"workspaces"`

	Lines `json:"-"`
}

// Parse reads a file's YAML, or JSON. It checks the shape; Validate checks the values.
func Parse(text string) (*File, error) {
	file := new(File)
	var err error
	if file.Lines, err = Decode(text, file); err != nil {
		return nil, err
	}
	if len(file.Workspaces) == 0 {
		return nil, errors.New("line 1: the file declares no workspaces; `hopgate init` writes one to start from")
	}
	return file, nil
}

// Decode reads one YAML document into the struct that into points to, by its
// JSON names.
func Decode(text string, into any) (Lines, error) {
	text = norm.NFC.String(text) // a rule must not depend on how an editor stores accents
	documents, marks := yaml.NewDecoder(strings.NewReader(text)), exclamations(text)
	d := decoder{lines: Lines{}, budget: 1000 + 10*len(text)}
	for read := false; ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return d.lines, nil
		} else if err != nil {
			return nil, syntaxError(text, err)
		}
		root := document.Content[0]
		if err := refuseTags(root, marks); err != nil {
			return nil, err
		} else if isNull(root) {
			continue
		}
		if read {
			return nil, fmt.Errorf("line %d: a second YAML document starts here; merge it into the first", root.Line)
		}
		if err := d.decode(root, reflect.ValueOf(into).Elem(), ""); err != nil {
			return nil, err
		}
		read = true
	}
}

const noBreakSpace = "\u00a0"

// syntaxError points out the leavings of a copy from a web page, which are hard to see.
func syntaxError(text string, err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	advice := `indent with spaces, and quote a value that starts with "*" or "!", or holds ": "`
	if before, _, found := strings.Cut(text, noBreakSpace); found {
		advice = fmt.Sprintf("replace the no-break space on line %d with a plain one", 1+strings.Count(before, "\n"))
	} else if strings.HasPrefix(strings.TrimSpace(text), "```") {
		advice = "remove the ``` lines around it"
	}
	return fmt.Errorf("%s; this is not valid YAML: %s", problem, advice)
}

// Validate checks everything that can be known offline.
func (f *File) Validate(rules egress.Rules) error {
	workspaces, hashes, takers := map[string]bool{}, map[registry.Hash]string{}, map[issuer.Address]string{}
	for i, w := range f.Workspaces {
		err := w.Validate(rules)
		if workspaces[w.ID] {
			err = field.Errorf("id", "the workspace %q is declared twice; merge the two", w.ID)
		}
		workspaces[w.ID] = true
		for j, key := range w.Keys {
			if other := hashes[key.SHA256]; other != "" && key.Issuer == "" && err == nil {
				err = field.Errorf(field.Index("keys", j)+".sha256", "the workspace %q has the same key; give each its own", other)
			}
			hashes[key.SHA256] = w.ID
		}
		for j, by := range w.Issuers {
			if other := takers[by.Address()]; other != "" && err == nil {
				err = field.Errorf(field.Index("issuers", j)+".audience",
					"the workspace %q has the same issuer and audience; give each its own audience", other)
			}
			takers[by.Address()] = w.ID
		}
		if err != nil {
			return f.Locate(field.Within(field.Index("workspaces", i), err))
		}
	}
	return nil
}

// Variables returns the names of the environment variables that the file reads.
func (f *File) Variables() (names []string) {
	for _, w := range f.Workspaces {
		for _, use := range w.SecretUses() {
			names = append(names, use.Name)
		}
		for _, agent := range w.Agents {
			if name := agent.Auth.CredentialEnv; name != "" {
				names = append(names, name)
			}
		}
	}
	return names
}

// Lines maps each setting's path to the line it stands on.
type Lines map[string]int

// Locate puts the line number in front of a [field.Error]. A setting that was
// left out is placed at the nearest one around it.
func (l Lines) Locate(err error) error {
	problem, ok := errors.AsType[*field.Error](err)
	if !ok {
		return err
	}
	path := problem.Path
	for l[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return fmt.Errorf("line %d: %w", max(1, l[path]), err)
}
