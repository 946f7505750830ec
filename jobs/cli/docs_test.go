package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

var update = flag.Bool("update", false, "rewrite docs/flags.md")

// TestDocsExamples runs each page's sh blocks, in order, in a copy of the examples' folder. A yaml
// block that begins with "# NAME" is saved under that name, and a text block right after an sh
// block is what that prints.
func TestDocsExamples(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	blocks := regexp.MustCompile("(?ms)^```(sh|yaml)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?")
	for _, page := range append(pages, "../../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			folder := examplesCopy(t)
			for _, block := range blocks.FindAllStringSubmatch(string(text), -1) {
				kind, body, want := block[1], block[2], block[3]
				if name, named := strings.CutPrefix(strings.Split(body, "\n")[0], "# "); kind == "yaml" && named {
					if err := os.WriteFile(filepath.Join(folder, name), []byte(body), 0o600); err != nil {
						t.Fatal(err)
					}
				} else if kind == "sh" {
					if got := shell(t, folder, body); want != "" && got != want {
						t.Errorf("%s\nprints\n%s\nand the page says\n%s", body, got, want)
					}
				}
			}
		})
	}
}

func TestHelpExamples(t *testing.T) {
	folder := examplesCopy(t)
	for _, command := range new(process).app("").Commands {
		_, example, found := strings.Cut(shell(t, folder, "knnpipe "+command.Name+" --help"), "Example:\n")
		if !found {
			t.Fatalf("the help of %s has no example", command.Name)
		}
		shell(t, folder, strings.Split(example, "\n")[0])
	}
}

func TestFlagReference(t *testing.T) {
	const page = "../../docs/flags.md"
	want := flagReference(new(process).app("").Commands)
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(page); string(got) != want {
		t.Error("docs/flags.md is stale; run go test ./jobs/cli -run FlagReference -update")
	}
}

// flagReference lists each flag once, with the commands that take it.
func flagReference(commands []*cli.Command) string {
	var groups []string
	rows, takers, jobCommands := map[string][]string{}, map[string][]string{}, 0
	for _, command := range commands {
		jobCommands += min(1, len(command.Flags))
		for _, f := range command.Flags {
			group := f.(cli.CategorizableFlag).GetCategory()
			if group == "" {
				group = "Options of one command"
			}
			name, help, _ := strings.Cut(f.String(), "\t")
			row := fmt.Sprintf("| `%s` | %s |", name, help)
			if takers[row] == nil {
				if rows[group] == nil {
					groups = append(groups, group)
				}
				rows[group] = append(rows[group], row)
			}
			takers[row] = append(takers[row], command.Name)
		}
	}
	page := "# Flags\n\n<!-- Written by: go test ./jobs/cli -run FlagReference -update -->\n\n" +
		"A flag's name is also its key in a [job file](job-files.md) and, as in `KNNPIPE_MAX_MEMORY`, an\nenvironment variable. " +
		"The flag wins over the variable.\n"
	stageNames := "clean, impute, encode, normalize, binarize, crop, project, split"
	for _, group := range groups {
		page += "\n## " + group + "\n\n| Flag | Meaning | Commands |\n|---|---|---|\n"
		for _, row := range rows[group] {
			names := strings.Replace(strings.Join(takers[row], ", "), stageNames, "the stages", 1)
			if len(takers[row]) == jobCommands {
				names = "all"
			}
			page += row + " " + names + " |\n"
		}
	}
	return page
}
