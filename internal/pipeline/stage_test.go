package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/project"
)

// declared writes environments, each given as "NAME AFTER...".
func declared(environments ...string) string {
	return strings.Join(each(environments, func(line string) string {
		names := strings.Fields(line)
		after := each(names[1:], func(name string) string { return `"` + name + `"` })
		return fmt.Sprintf("environment %q {\npaths = [%[1]q]\nafter = [%s]\n}\n", names[0], strings.Join(after, ","))
	}), "")
}

func TestOrder(t *testing.T) {
	for _, c := range []struct {
		name, settings string
		stacks         []string
		want           string
	}{
		{"by after", declared("prod test", "test dev", "dev"), []string{"net", "dev/a", "test/a", "prod/a"}, "shared, then dev, then test, then prod"},
		{"declared names mean nothing", declared("prod", "dev"), []string{"net", "dev/a", "prod/a"}, "shared, then dev and prod"},
		{"through an empty one", declared("a b", "b c", "c shared"), []string{"a/x", "c/x"}, "c, then a"},
		{"by dependency", declared("a", "b"), []string{"a/x b/x", "b/x"}, "b, then a"},
		{"shared stacks that come last", declared("a", "b"), []string{"dns a/x", "a/x", "b/x"}, "a, then shared, then b"},
		{"only shared", "", []string{"a", "b a ../outside"}, "shared"},
		{"by name", "", []string{"net", "envs/prod-eu/a", "envs/production/a", "envs/pre-prod/a", "envs/zoo/a", "envs/qa/a", "envs/test/a", "envs/dev2/a"},
			"shared, then dev2, then qa and test, then zoo, then pre-prod, then prod-eu and production"},
		{"a dependency beats a name", "", []string{"envs/dev/a envs/prod/a", "envs/prod/a"}, "prod, then dev"},
		{"a cycle through shared", declared("a"), []string{"net", "a/x net", "dns a/x"},
			"the environments cannot be applied one after another:\n  a/x (a) depends on net (shared)\n  dns (shared) depends on a/x (a)\n"},
		{"a dependency against after", declared("a", "b a"), []string{"a/x b/x", "b/x"},
			"the environments cannot be applied one after another:\n  a/x (a) depends on b/x (b)\n  b has a in its after\n"},
		{"a control character", `environment "a\nb" { paths = ["a"] }`, []string{"a"}, `the environment "a\nb" has a control character`},
		{"one id twice", declared("A", idOf("A")), []string{"A", idOf("A")}, `the environments "A" and "` + idOf("A") + `" would both be`},
	} {
		switch p, err := New(github, treeOf(t, c.settings, c.stacks...)); {
		case err != nil && !strings.HasPrefix(err.Error(), c.want):
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		case err == nil && p.order() != c.want:
			t.Errorf("%s: got %s, want %s", c.name, p.order(), c.want)
		}
	}
}

// drawTree draws environments with their after and their dependencies, which all point to earlier ones.
func drawTree(t *rapid.T) Tree {
	tree := Tree{Project: &project.Project{}, Folder: "."}
	var earlier []string
	some := func() []string {
		return slices.DeleteFunc(slices.Clone(earlier), func(string) bool { return rapid.IntRange(0, 2).Draw(t, "edge") > 0 })
	}
	names := rapid.Permutation([]string{project.Shared, "a", "a-1", "a_1", "A", "plan-a", "prod"}).Draw(t, "names")
	for _, name := range names[:rapid.IntRange(1, len(names)).Draw(t, "count")] {
		if name != project.Shared {
			tree.Project.Environments = append(tree.Project.Environments, project.Environment{Name: name, After: some(), Protected: rapid.Bool().Draw(t, "protected")})
		}
		if len(earlier) == 0 || rapid.IntRange(0, 4).Draw(t, "stacks") > 0 {
			tree.Stacks = append(tree.Stacks, Stack{Path: name, Environment: name, Upstreams: some()})
		}
		earlier = append(earlier, name)
	}
	return tree
}

func TestJobsKeepEveryOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree := drawTree(t)
		p, err := New(azure, tree)
		if err != nil {
			t.Fatal(err)
		}
		p.Shards = rapid.IntRange(1, 3).Draw(t, "shards")
		waits, reads, ids := map[job][]job{}, map[job][]job{}, map[string]bool{}
		for _, j := range p.all() {
			if ids[strings.ToLower(azureID(j))] {
				t.Fatalf("two jobs are %s", azureID(j))
			}
			ids[strings.ToLower(azureID(j))] = true
			for _, need := range p.needs(j) {
				if !ids[azureID(need)] {
					t.Fatalf("%s comes before %s, which it needs", j.id(), need.id())
				}
				waits[j] = slices.Concat(waits[j], waits[need], []job{need})
			}
			for _, input := range p.inputs(j) {
				reads[j] = slices.Concat(reads[j], reads[input], []job{input})
			}
		}
		follows := func(by map[job][]job, k kind, name string, earlier kind, others []string) {
			for _, j := range p.jobs(k, p.named(name)...) {
				for _, other := range p.jobs(earlier, p.named(others...)...) {
					if !slices.Contains(by[j], other) {
						t.Fatalf("%s does not follow %s", j.id(), other.id())
					}
				}
			}
		}
		for _, s := range tree.Stacks {
			follows(waits, planJob, s.Environment, applyJob, s.Upstreams)
			follows(reads, pullJob, s.Environment, pullJob, s.Upstreams)
			follows(reads, applyJob, s.Environment, planJob, []string{s.Environment})
		}
		for _, s := range tree.Stacks {
			for _, upstream := range p.named(s.Upstreams...) {
				finish := job{kind: finishJob, stage: upstream}
				follows(waits, finishJob, upstream.name, applyJob, each(p.stages, func(s *stage) string { return s.name }))
				if own := p.named(s.Environment)[0]; p.holds(own) && !slices.Contains(p.needs(finish), job{kind: finishJob, stage: own}) {
					t.Fatalf("%s does not wait for that of %s", finish.id(), own.id)
				}
			}
		}
		for _, s := range p.stages {
			used := slices.ContainsFunc(tree.Stacks, func(other Stack) bool { return slices.Contains(other.Upstreams, s.name) })
			if finished := slices.Contains(p.all(), job{kind: finishJob, stage: s}); finished && !used {
				t.Fatalf("%s holds deletions for no one", s.id)
			}
		}
		for _, e := range tree.Project.Environments {
			follows(waits, planJob, e.Name, applyJob, e.After)
		}
	})
}

func (p *Pipeline) named(names ...string) []*stage {
	return slices.DeleteFunc(slices.Clone(p.stages), func(s *stage) bool { return !slices.Contains(names, s.name) })
}
