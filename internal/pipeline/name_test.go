package pipeline

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/project"
)

var oddName = rapid.Custom(func(t *rapid.T) string {
	parts := []string{"${{ odd }}", "$[[ odd ]]", "$(odd)", "$[odd]", "$odd", "$", "{{", "(", "`", "'", `"`, `\`, ",", " ", "#", ": ", "-", "_", "*", ";", "é", "A", "a", "0", "no", strings.Repeat("long", 12)}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 5).Draw(t, "parts"), "")
})

// TestNamesStayData reads each pipeline as the system, the shell and the flag parser would in turn.
func TestNamesStayData(t *testing.T) {
	expanded := regexp.MustCompile(`\$[{(\[ ]*odd`)
	rapid.Check(t, func(t *rapid.T) {
		name, folder, system := oddName.Draw(t, "name"), oddName.Draw(t, "folder"), rapid.SampledFrom(Systems()).Draw(t, "system")
		p, err := New(system, Tree{Project: &project.Project{}, Folder: folder, Stacks: []Stack{{Path: "x", Environment: name}}})
		if err != nil {
			t.Fatal(err)
		}
		if id := p.stages[0].id; !plainID.MatchString(id) || len(id) > longestID {
			t.Fatalf("the id is %q", id)
		}
		text, err := p.Text()
		var document yaml.Node
		if err != nil || yaml.Unmarshal(text, &document) != nil || expanded.Match(text) {
			t.Fatalf("%v: this is no YAML, or the system would expand a name:\n%s", err, text)
		}
		var names, folders []string
		for _, line := range linesOf(&document) {
			words, _ := shellquote.Split(line)
			flags := pflag.NewFlagSet("", pflag.ContinueOnError)
			environments := flags.StringSlice("env", nil, "")
			if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "--env=") }); i >= 0 && flags.Parse(words[i:i+1]) == nil {
				names = append(names, *environments...)
			}
			if len(words) == 2 && words[0] == "cd" && words[1] != "$"+system.top {
				folders = append(folders, strings.TrimPrefix(words[1], "$"+system.top+"/"))
			}
		}
		runs, scripts := 4, 10
		switch system.Name {
		case "gitlab":
			scripts = 6
		case "atlantis":
			runs, scripts = 2, 2
		}
		if !slices.Equal(names, slices.Repeat([]string{name}, runs)) || !slices.Equal(folders, slices.Repeat([]string{folder}, scripts)) {
			t.Fatalf("the jobs select %q in %q", names, folders)
		}
	})
}

func linesOf(n *yaml.Node) []string {
	return slices.Concat(append(each(n.Content, linesOf), strings.Split(n.Value, "\n"))...)
}
