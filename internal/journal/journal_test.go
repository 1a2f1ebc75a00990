package journal

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/testkit"
)

// sample is a journal as the first release wrote it. It is never regenerated: every later release
// must read it.
const sample = "testdata/version1"

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheStoredSampleIsRead(t *testing.T) {
	runs, err := Journal{Dir: sample}.Runs()
	must(t, err)
	at := func(minute int) time.Time { return time.Date(2026, 1, 2, 3, minute, 0, 0, time.UTC) }
	want := &Run{
		ID: "a", Started: at(0), User: "ci", Commit: "0123abc", Dirty: true, Dir: ".", Command: []string{"apply"}, Many: true,
		Stacks: []Stack{
			{Path: "net", Status: "succeeded", Backend: "s3", State: "s3://b/net", Outputs: true,
				Changes: []api.Change{{Address: "aws_vpc.it", Action: "create"}}, Hooks: []Hook{{Name: "lint", ExitCode: 0}}},
			{Path: "app", Status: "failed", Backend: "local", State: "<root>/app/terraform.tfstate"},
		},
		End: &End{Time: at(1), ExitCode: 1},
	}
	if len(runs) != 4 || !reflect.DeepEqual(runs[0], want) {
		t.Fatalf("got %d runs, the first of them %+v", len(runs), runs[0])
	}
	if killed := runs[3]; killed.End != nil || killed.Stacks[0].Status != Unfinished {
		t.Errorf("the run that was killed reads as %+v", killed)
	}
	var ledger Ledger
	must(t, Journal{Dir: sample}.Update(&ledger))
	if want := map[string]Holding{
		"s3://b/net":                   {Path: "net", Backend: "s3", Run: "c", Emptied: true},
		"s3://b/core/net":              {Path: "core/net", Backend: "s3", Run: "c"},
		"<root>/app/terraform.tfstate": {Path: "app", Backend: "local", Run: "b", Emptied: true},
	}; !maps.Equal(ledger.Holdings, want) || !maps.Equal(ledger.Moves, map[string]string{"core": "base"}) {
		t.Errorf("the ledger is %+v", ledger)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	j := Journal{Dir: testkit.Tree(t, "-- journal.jsonl --\n"+`{"format_version": 2, "run": 7}`)}
	_, err := j.Runs()
	for _, err := range []error{err, j.Update(&Ledger{})} {
		if err == nil || !strings.Contains(err.Error(), "newer terrace") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyAWholeDestroyEmptiesAState(t *testing.T) {
	for command, want := range map[string]bool{
		"destroy": true, "apply -destroy": true, "apply": false, "destroy -target=a.b": false, "destroy --exclude a.b": false, "state rm a.b": false,
	} {
		for _, status := range []string{"succeeded", "failed"} {
			j, ledger := Journal{Dir: t.TempDir()}, Ledger{}
			must(t, j.Start(Run{ID: "r", Command: strings.Fields(command)}))
			must(t, j.Record("r", Stack{Path: "a", Status: status, State: "place"}))
			must(t, j.Update(&ledger))
			if got := ledger.Holdings["place"].Emptied; got != (want && status == "succeeded") {
				t.Errorf("%s, %s: emptied is %t", command, status, got)
			}
		}
	}
}

func TestIdle(t *testing.T) {
	for i, c := range []struct {
		run  Run
		want bool
	}{
		{Run{Command: []string{"apply"}, End: &End{}, Stacks: []Stack{{}}}, true},
		{Run{Command: []string{"apply"}}, false},
		{Run{Command: []string{"apply"}, End: &End{ExitCode: 1}}, false},
		{Run{Command: []string{"apply"}, End: &End{}, Stacks: []Stack{{Outputs: true}}}, false},
		{Run{Command: []string{"destroy"}, End: &End{}, Stacks: []Stack{{Changes: []api.Change{{}}}}}, false},
		{Run{Command: []string{"import"}, End: &End{}}, false},
	} {
		if c.run.Idle() != c.want {
			t.Errorf("case %d: want %t", i, c.want)
		}
	}
}

func TestConcurrentRunsDoNotMix(t *testing.T) {
	j := Journal{Dir: t.TempDir()}
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			id := fmt.Sprint(i)
			// A line that is lost shows below.
			_ = j.Start(Run{ID: id, Stacks: []Stack{{Path: id}}})
			_ = j.Record(id, Stack{Path: id, Status: strings.Repeat(id, 9000)})
			_ = j.End(id, End{})
		})
	}
	group.Wait()
	runs, err := j.Runs()
	must(t, err)
	if len(runs) != 16 || slices.ContainsFunc(runs, func(r *Run) bool { return r.End == nil || r.Stacks[0].Status != strings.Repeat(r.ID, 9000) }) {
		t.Errorf("of %d runs, not all are whole", len(runs))
	}
}

// Wherever a write is cut short, all lines before it count, and so do all that are written later.
func TestATornRecordDoesNoHarm(t *testing.T) {
	j := Journal{Dir: t.TempDir()}
	file := filepath.Join(j.Dir, fileName)
	rapid.Check(t, func(t *rapid.T) {
		must(t, fsys.Remove(file))
		var (
			whole []byte
			kept  Ledger
		)
		for i := range rapid.IntRange(1, 4).Draw(t, "runs") {
			id, path := fmt.Sprint(i), rapid.String().Draw(t, "path")
			for _, write := range []func() error{
				func() error { return j.Start(Run{ID: id, Stacks: []Stack{{Path: path, Status: Unfinished}}}) },
				func() error { return j.Record(id, Stack{Path: path, Status: "succeeded", State: "of " + path}) },
				func() error { return j.End(id, End{ExitCode: i}) },
			} {
				before, _ := os.ReadFile(file)
				must(t, write())
				after, _ := os.ReadFile(file)
				line := bytes.TrimLeft(after[len(before):], "\n")
				torn := rapid.IntRange(0, 3).Draw(t, "fate") == 0
				if torn {
					must(t, os.Truncate(file, int64(len(after)-rapid.IntRange(2, len(line)).Draw(t, "lost"))))
				} else {
					whole = append(whole, line...)
				}
				if must(t, j.Update(&kept)); torn {
					break
				}
			}
		}
		got, err := j.Runs()
		must(t, err)
		if want, _ := parse(whole); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		var fresh Ledger
		must(t, j.Update(&fresh))
		written := map[string]bool{}
		for _, run := range got {
			for _, stack := range run.Stacks {
				written[stack.State] = true
			}
		}
		delete(written, "")
		if !reflect.DeepEqual(kept, fresh) || len(fresh.Holdings) != len(written) {
			t.Fatalf("step by step the ledger is %+v, and at once %+v", kept, fresh)
		}
	})
}

func TestALedgerNoticesAnotherJournal(t *testing.T) {
	var ledger Ledger
	must(t, Journal{Dir: sample}.Update(&ledger))
	other := Journal{Dir: t.TempDir()}
	must(t, other.Record("r", Stack{Path: strings.Repeat("long", 1000), State: "place"}))
	if must(t, other.Update(&ledger)); len(ledger.Holdings) != 1 {
		t.Errorf("the ledger is %+v", ledger)
	}
	if must(t, Journal{Dir: t.TempDir()}.Update(&ledger)); len(ledger.Holdings) != 0 {
		t.Errorf("with no journal, the ledger is %+v", ledger)
	}
}

func FuzzJournal(f *testing.F) {
	stored, err := os.ReadFile(filepath.Join(sample, fileName))
	must(f, err)
	f.Add(stored)
	f.Add(stored[:len(stored)/2])
	f.Add([]byte(`{"format_version":1,"start":{"command":["mv"],"stacks":[{},{}]}}` + "\n" + `{"format_version":1,"stack":{},"end":{}}`))
	f.Add([]byte(`{"format_version":1,"run":"x","start":null,"end":{}}` + "\nnull\n[]\n\x00\x00"))
	f.Add([]byte(`{"format_version":9}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		j := Journal{Dir: t.TempDir()}
		must(t, os.WriteFile(filepath.Join(j.Dir, fileName), data, 0o600))
		before, err := j.Runs()
		if err != nil {
			return
		}
		id := NewID(time.Now())
		must(t, j.Start(Run{ID: id}))
		after, err := j.Runs()
		must(t, err)
		must(t, j.Update(&Ledger{}))
		if len(after) != len(before)+1 || after[len(before)].ID != id {
			t.Fatalf("a run was added to %d, and there are %d", len(before), len(after))
		}
		for _, run := range after {
			run.Idle()
		}
		must(t, j.Update(&Ledger{}))
	})
}

func TestLogsArePrivateAndOldOnesGo(t *testing.T) {
	j := Journal{Dir: t.TempDir()}
	id := func(i int) string { return fmt.Sprintf("%03d", i) }
	for i := range keptRuns + 2 {
		logs := &Logs{Journal: j, ID: id(i)}
		logs.Write("../up", "one")
		logs.Close("../up")
		logs.Write("../up", "two")
		must(t, logs.CloseAll())
	}
	last := j.LogFile(id(keptRuns+1), "../up")
	text, err := os.ReadFile(last)
	must(t, err)
	info, err := os.Stat(last)
	must(t, err)
	if string(text) != "one\ntwo\n" || info.Mode().Perm() != 0o600 || !fsys.Inside(filepath.Join(j.Dir, "logs", id(keptRuns+1)), last) {
		t.Errorf("%s has the mode %v, and holds %q", last, info.Mode(), text)
	}
	if kept := fsys.Subfolders(filepath.Join(j.Dir, "logs")); len(kept) != keptRuns || filepath.Base(kept[0]) != id(2) {
		t.Errorf("kept: %q", kept)
	}
}

func TestDescribe(t *testing.T) {
	root := testkit.Tree(t, "-- a --\n")
	testkit.Run(t, root, "git", "init", "-q")
	testkit.Run(t, root, "git", "add", ".")
	testkit.Run(t, root, "git", "commit", "-qm", "first")
	commit := strings.TrimSpace(testkit.Run(t, root, "git", "rev-parse", "HEAD"))
	for _, dirty := range []bool{false, true} {
		run := Describe(t.Context(), "id", time.Now(), root, testkit.Env().With(process.Env{"GITHUB_ACTOR": "bot"}))
		if run.User != "bot" || run.Commit != commit || run.Dirty != dirty {
			t.Errorf("got %+v", run)
		}
		testkit.Write(t, filepath.Join(root, "a"), "changed")
	}
}
