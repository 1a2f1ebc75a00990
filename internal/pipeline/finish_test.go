package pipeline

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestFinishingJobsWait(t *testing.T) {
	p, err := New(github, treeOf(t, declared("a", "b", "c", "d", "other"), "a/x", "b/x a/x", "c/x b/x", "d/x c/x", "other/x"))
	if err != nil {
		t.Fatal(err)
	}
	got := each(p.jobs(finishJob, p.holding()...), func(j job) string { return fmt.Sprint(j.id(), each(p.needs(j), job.id)) })
	want := []string{
		"finish-c[apply-c apply-other apply-d]",
		"finish-b[apply-b apply-other apply-d finish-c]",
		"finish-a[apply-a apply-other apply-d finish-c finish-b]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnOrderAloneHoldsNothing(t *testing.T) {
	for _, system := range Systems() {
		text := string(textOf(t, system, treeOf(t, declared("a", "b a"), "net", "a/x", "b/x"), 1))
		if strings.Contains(text, "deletions") {
			t.Errorf("%s:\n%s", system.Name, text)
		}
	}
}

func TestGitLabFinishesAfterMoreJobsThanNeedsTakes(t *testing.T) {
	stacks := []string{"net"}
	for i := range gitlabMostNeeds {
		stacks = append(stacks, fmt.Sprintf("envs/e%d/x net", i))
	}
	var file struct {
		Stages []string
		Finish struct {
			Needs        []any
			Dependencies []string
		} `yaml:"finish-shared"`
	}
	if err := yaml.Unmarshal(textOf(t, gitlab, treeOf(t, `ci { schedule = "" }`, stacks...), 1), &file); err != nil {
		t.Fatal(err)
	}
	if file.Finish.Needs != nil || !slices.Equal(file.Finish.Dependencies, []string{"apply-shared"}) || file.Stages[len(file.Stages)-1] != "finish-shared" {
		t.Errorf("got %+v", file)
	}
}

func TestEarlierFormatsAreKnown(t *testing.T) {
	tree := treeOf(t, "environment \"prod\" {\npaths = [\"envs/prod\"]\nprotected = true\n}", "net", "envs/prod/app net")
	for i, system := range []System{github, gitlab, azure, github, gitlab, azure} {
		old, err := os.ReadFile(filepath.Join("testdata", fmt.Sprint("v", 1+i/3), system.Name+".yml"))
		if err != nil {
			t.Fatal(err)
		}
		p, _ := New(system, tree)
		if shards, err := p.Replaces(old); shards != 1 || err != nil || !p.IsEarlierFormat(old) {
			t.Errorf("%s: it is not known: %d, %v", system.Name, shards, err)
		}
		if p.IsEarlierFormat(bytes.ReplaceAll(old, []byte("prod"), []byte("live"))) || p.IsEarlierFormat(textOf(t, system, tree, 1)) {
			t.Errorf("%s: another file passes for it", system.Name)
		}
	}
}
