package workdir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestStacksNeverShareADataFolder(t *testing.T) {
	dir := testkit.Tree(t, "-- a/main.tf --\n-- b/main.tf --\n")
	a, b, shared := &Spec{StackDir: filepath.Join(dir, "a")}, &Spec{StackDir: filepath.Join(dir, "b")}, filepath.Join(dir, "data")
	for named, within := range map[string]string{
		"":                         filepath.Join(a.Dir(), ".terraform"),
		"own/data":                 filepath.Join(a.Dir(), "own/data"),
		shared:                     shared,
		"../../../../../data":      shared,
		shared + "/" + b.ownName(): shared, // as in a hook of b
	} {
		env := process.Env{dataVariable: named}
		got, passed := a.DataDir(env), a.WithDataDir(env)
		if got == b.DataDir(env) || !fsys.Inside(within, got) || fsys.Inside(b.DataDir(env), got) {
			t.Errorf("%q: a has %s and b %s", named, got, b.DataDir(env))
		}
		if (passed[dataVariable] != named) != (within == shared) || a.DataDir(passed) != got || env[dataVariable] != named {
			t.Errorf("%q: the engine is given %q for %s", named, passed[dataVariable], got)
		}
		if within == shared && passed[dataVariable] != got {
			t.Errorf("%q: the engine is given %q, not %s", named, passed[dataVariable], got)
		}
	}
}

func TestWorkspace(t *testing.T) {
	for _, c := range []struct{ selected, variable, want string }{
		{"", "", ""}, {"default", "", ""}, {"blue\n", "", "blue"}, {"blue", "green", "green"}, {"blue", "default", ""},
	} {
		spec, env := &Spec{StackDir: testkit.Tree(t, "")}, process.Env{"TF_WORKSPACE": c.variable}
		if c.selected != "" {
			testkit.Write(t, filepath.Join(spec.DataDir(env), selectionFile), c.selected)
		}
		if got := spec.Workspace(env); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func keepWorkspace(t *testing.T, spec *Spec, env process.Env) {
	t.Helper()
	if err := (&Copy{Spec: spec}).KeepWorkspace(env, spec, env); err != nil {
		t.Fatal(err)
	}
}

func TestTheLatestChoiceInASharedDataFolderHolds(t *testing.T) {
	dir := testkit.Tree(t, "")
	a, b := &Spec{StackDir: filepath.Join(dir, "a")}, &Spec{StackDir: filepath.Join(dir, "b")}
	env := process.Env{dataVariable: filepath.Join(dir, "data")}
	for _, step := range []struct{ folder, choice, a, b string }{
		{a.DataDir(env), "red", "red", ""},
		{env[dataVariable], "blue", "blue", "blue"}, // by the bare engine
		{b.DataDir(env), "green", "blue", "green"},
		{a.DataDir(env), "default", "", "green"},
		{env[dataVariable], "default", "", ""},
	} {
		testkit.Write(t, filepath.Join(step.folder, selectionFile), step.choice)
		for spec, want := range map[*Spec]string{a: step.a, b: step.b} {
			before := spec.Workspace(env)
			keepWorkspace(t, spec, env)
			if after := spec.Workspace(env); before != want || after != want {
				t.Fatalf("%+v: %s is in %q, and after a run in %q", step, filepath.Base(spec.StackDir), before, after)
			}
		}
	}
}

func TestAWorkspaceFollowsTheEngineToAnotherFolder(t *testing.T) {
	dir := testkit.Tree(t, "")
	for _, recorded := range []bool{true, false} {
		before := &Spec{StackDir: t.TempDir(), Root: dir, Subdir: "v1"}
		after := &Spec{StackDir: before.StackDir, Root: dir, Subdir: "v2"}
		if err := before.Select("blue", nil); err != nil {
			t.Fatal(err)
		}
		if !recorded {
			if err := os.Remove(filepath.Join(before.Base(), dirRecord)); err != nil {
				t.Fatal(err)
			}
		}
		found := after.Workspace(nil)
		keepWorkspace(t, after, nil)
		if kept := readName(after.DataDir(nil), selectionFile); found != "blue" || kept != "blue" || after.LastDir() != after.Dir() {
			t.Errorf("recorded %t: found %q, and kept %q in %s", recorded, found, kept, after.LastDir())
		}
	}
}
