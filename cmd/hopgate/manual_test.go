package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These cases cover what the manual mentions in passing, and the examples that
// need AWS. `make test-manual` runs the rest.

// mentions returns what follows a program's name in the manual's code. A
// command in a block is whole, and one in a sentence need not be.
func mentions(t *testing.T, program string) (inBlocks, inSentences []string) {
	paths, _ := filepath.Glob("../../docs/*/*.md")
	block := regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	command := regexp.MustCompile(`(?m)(?:^ *|\$ |\$\(|\| |&& )(?:bin/)?` + program + ` ((?:"[^"]*"|'[^']*'|\\\n|[^\n#|&;<>)])*)`)
	for _, path := range append(paths, "../../README.md", "../../CONTRIBUTING.md", "../../docs/tutorial.md") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, b := range block.FindAllStringSubmatch(string(page), -1) {
			if b[1] == "sh" || strings.HasPrefix(b[2], "$ ") {
				for _, c := range command.FindAllStringSubmatch(b[2], -1) {
					inBlocks = append(inBlocks, strings.ReplaceAll(c[1], "\\\n", " "))
				}
			}
		}
		for _, c := range regexp.MustCompile("`(?:bin/)?"+program+" ([^`>|]*)").FindAllStringSubmatch(block.ReplaceAllString(string(page), ""), -1) {
			inSentences = append(inSentences, strings.NewReplacer("[", "", "]", "").Replace(c[1]))
		}
	}
	if len(inBlocks) == 0 || len(inSentences) == 0 {
		t.Fatal("the manual has no example of", program)
	}
	return inBlocks, inSentences
}

func checkUsage(line string, whole bool) error {
	words := regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`).FindAllString(line, -1)
	for i, word := range words {
		words[i] = strings.Trim(word, `"'`)
	}
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(words)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil && (whole || strings.HasPrefix(err.Error(), "unknown")) {
		return err
	}
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return fmt.Errorf("there is no verb %s", args[0])
	} else if whole {
		return cmd.ValidateArgs(args)
	}
	return nil
}

func TestEveryCommandAndFlagInTheManualExists(t *testing.T) {
	inBlocks, inSentences := mentions(t, "hopgate")
	for i, line := range append(inBlocks, inSentences...) {
		if err := checkUsage(line, i < len(inBlocks)); err != nil {
			t.Errorf("hopgate %s: %v", line, err)
		}
	}
}

func TestEveryMakeTargetInTheManualExists(t *testing.T) {
	var rules string
	paths, _ := filepath.Glob("../../scripts/*.mk")
	for _, path := range append(paths, "../../Makefile") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		rules += "\n" + string(text)
	}
	inBlocks, inSentences := mentions(t, "make")
	for _, line := range append(inBlocks, inSentences...) {
		if target := strings.Fields(line)[0]; !strings.Contains(rules, "\n"+target+":") {
			t.Errorf("make %s: there is no such target", target)
		}
	}
}
