package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hopgate/hopgate/shared/workspace/config"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

//go:embed starter.yaml
var starter string

func initCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a configuration file to start from, with a new key",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, secret := cmp.Or(strings.Join(args, ""), defaultConfig), registry.NewSecret()
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, os.ErrExist) {
				return fmt.Errorf("%s already exists; name another file", path)
			} else if err != nil {
				return err
			}
			_, err = file.WriteString(strings.Replace(starter, "KEY_HASH", string(registry.HashOf(secret)), 1))
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			if err := writeSchema(filepath.Join(filepath.Dir(path), schemaFile)); err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return writeJSON(cmd.OutOrStdout(), map[string]string{"file": path, "key": secret})
			}
			fmt.Fprintf(cmd.OutOrStdout(), `Wrote %[1]s. It holds only the hash of the planner's key, so keep this:
  export HOPGATE_KEY=%[2]s
Set your agent's endpoint in the file, then run:
  hopgate dev --config %[1]s
`, path, secret)
			return nil
		},
	})
}

// schemaFile is what the starter's first line tells editors to read.
const schemaFile = "hopgate.schema.json"

func writeSchema(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(writeJSON(file, config.Schema()), file.Close())
}
