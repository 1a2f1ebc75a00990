//go:build unix

package main

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

var updateReference = flag.Bool("update-reference", false, "write docs/commands.md from the help")

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	const file = "../../docs/commands.md"
	want := reference(newApp(process.Env{}))
	if *updateReference {
		testkit.Write(t, file, want)
	}
	if got, _ := os.ReadFile(file); string(got) != want {
		t.Error("docs/commands.md differs from the help: run `make reference`")
	}
}

const referenceHead = `# Commands

<!-- Generated from --help by "make reference". -->

| Exit code | Meaning |
|---|---|
| 0 | Done |
| 1 | An error, or findings of ` + "`check`" + ` |
| 2 | Changes, with ` + "`-detailed-exitcode`" + `; or drift |
| 3 | Stopped for a person: a stale bundle, changes beyond the review, a deferred stack, a policy, a guard |
| 130, 143, 129 | Interrupted by SIGINT, SIGTERM, SIGHUP |

Among stacks, 1 beats 3, 3 beats 2, and 2 beats 0. A command for one stack exits with the engine's own code.
Flags with one dash, and all words after ` + "`--`" + `, go to the engine. A flag wins over its variable.
`

func reference(a *app) string {
	root := a.commands()
	type group struct {
		title string
		flags *pflag.FlagSet
	}
	var groups []group
	for _, g := range []struct {
		title  string
		define func(*pflag.FlagSet)
	}{{"Selection flags", a.selectFlags}, {"Loading flags", a.loadFlags}, {"Run flags", a.runFlags}} {
		all, own := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
		g.define(all)
		own.SortFlags = false
		all.VisitAll(func(f *pflag.Flag) {
			if !slices.ContainsFunc(groups, func(other group) bool { return other.flags.Lookup(f.Name) != nil }) {
				own.AddFlag(f)
			}
		})
		groups = append(groups, group{g.title, own})
	}
	var out strings.Builder
	out.WriteString(referenceHead)
	for _, cmd := range documented(root) {
		fmt.Fprintf(&out, "\n## %s\n\n%s\n\n```sh\n%s\n```\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"),
			cmp.Or(cmd.Long, cmd.Short+"."), strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"))
		var links []string
		shared := map[string]bool{}
		for _, g := range groups {
			whole := true
			g.flags.VisitAll(func(f *pflag.Flag) { whole = whole && cmd.Flags().Lookup(f.Name) != nil })
			if whole {
				g.flags.VisitAll(func(f *pflag.Flag) { shared[f.Name] = true })
				links = append(links, fmt.Sprintf("[%s](#%s)", strings.ToLower(g.title), strings.ReplaceAll(strings.ToLower(g.title), " ", "-")))
			}
		}
		flagTable(&out, cmd.Flags(), func(name string) bool { return shared[name] || root.PersistentFlags().Lookup(name) != nil })
		if len(links) > 0 {
			fmt.Fprintf(&out, "\nTakes the %s.\n", strings.Join(links, ", "))
		}
	}
	for _, g := range append(groups, group{"Global flags", root.PersistentFlags()}) {
		fmt.Fprintf(&out, "\n## %s\n", g.title)
		flagTable(&out, g.flags, func(string) bool { return false })
	}
	return out.String()
}

// documented returns the commands that the help shows and that do something.
func documented(cmd *cobra.Command) (commands []*cobra.Command) {
	for _, child := range cmd.Commands() {
		switch {
		case child.Hidden || child.Name() == "help" || child.Name() == "completion":
		case child.HasAvailableSubCommands():
			if child.Flags().Lookup("json") != nil { // it prints something itself
				commands = append(commands, child)
			}
			commands = append(commands, documented(child)...)
		default:
			commands = append(commands, child)
		}
	}
	return commands
}

func flagTable(out *strings.Builder, flags *pflag.FlagSet, skip func(string) bool) {
	header := "\n| Flag | Meaning | Variable |\n|---|---|---|\n"
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden || skip(f.Name) {
			return
		}
		name, usage := describeFlag(f)
		variable := ""
		if names := f.Annotations[envAnnotation]; len(names) > 0 {
			variable = "`" + names[0] + "`"
		}
		fmt.Fprintf(out, "%s| `%s` | %s | %s |\n", header, name, strings.ReplaceAll(usage, "|", `\|`), variable)
		header = ""
	})
}

func TestEveryExampleInTheHelpParses(t *testing.T) {
	for _, cmd := range documented(newApp(process.Env{}).commands()) {
		if cmd.Example == "" || (cmd.GroupID == "" && !cmd.Parent().HasParent() && cmd.Name() != "version") {
			t.Errorf("%s needs an example and a group", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			if words := strings.Fields(line); len(words) > 0 && words[0] == "terrace" {
				a := newApp(process.Env{})
				if _, err := a.normalise(a.commands(), words[1:]); err != nil {
					t.Errorf("%s: %v", line, err)
				}
			}
		}
	}
}

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	link      = regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)
)

// TestTheReadmeIsTrue runs its terrace commands on a copy of the examples, and looks for the rows
// that it shows in what they print. Its make targets are what runs this test.
func TestTheReadmeIsTrue(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	e := newEstate(t, testkit.Engine(t), false, "")
	examples := os.DirFS("../../examples")
	err = fs.WalkDir(examples, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if data, _ := fs.ReadFile(examples, name); err == nil && !entry.IsDir() && !strings.Contains(name, ".tfstate") {
			e.write("examples/"+name, string(data))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	var printed, shown []string
	for _, block := range codeBlock.FindAllStringSubmatch(string(readme), -1) {
		switch {
		case block[1] == "sh" && strings.HasPrefix(block[2], "cd examples"):
			out, err := process.Output(t.Context(), process.Command{Path: "sh", Args: []string{"-ec", block[2]}, Dir: e.dir, Env: e.env})
			if printed = append(printed, rows(string(out))...); err != nil {
				t.Fatalf("%s\n%v", block[2], err)
			}
		case block[1] == "console":
			shown = append(shown, rows(block[2])...)
		}
	}
	if len(shown) == 0 {
		t.Error("the README shows no table")
	}
	for _, row := range shown {
		if !slices.Contains(printed, row) {
			t.Errorf("no command of the README prints %q", row)
		}
	}
}

// rows returns the stack, the status and the counts of each row of a table.
func rows(text string) (found []string) {
	for _, row := range regexp.MustCompile(`(?m)^\S+ +[a-z]+( +\d+){3}`).FindAllString(text, -1) {
		found = append(found, strings.Join(strings.Fields(row), " "))
	}
	return found
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	readme, _ := os.ReadFile("../../README.md")
	for _, page := range append(pages, "../../README.md", "../../CONTRIBUTING.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(string(text), ""), -1) {
			if !fsys.Exists(filepath.Join(filepath.Dir(page), match[1])) {
				t.Errorf("%s links to %s", page, match[1])
			}
		}
		if name := strings.TrimPrefix(page, "../../"); strings.HasPrefix(name, "docs/") && !strings.Contains(string(readme), "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

// followPage writes a page's files into an empty folder, and runs its commands. edits are pairs of an old
// and a new text for the files.
func followPage(t *testing.T, name, dir string, env process.Env, edits ...string) ([]byte, error) {
	page, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range regexp.MustCompile("(?s)\n`([^`\n]+)` [^\n]*:\n\n```hcl\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		testkit.Write(t, filepath.Join(dir, file[1]), strings.NewReplacer(edits...).Replace(file[2]))
	}
	return process.Output(t.Context(), process.Command{Path: "sh", Args: []string{"-ec", pageBlocks(t, name, "sh")[0]}, Dir: dir, Env: env})
}

func TestGettingStartedWorks(t *testing.T) {
	t.Parallel()
	e := newEstate(t, testkit.Engine(t), false, "")
	out, err := followPage(t, "getting-started.md", e.dir, e.env)
	if printed := rows(string(out)); err != nil || !slices.Contains(printed, "app previewed 1 0 0") || !slices.Contains(printed, "app succeeded 0 0 1") {
		t.Errorf("%v\n%s", err, out)
	}
}
