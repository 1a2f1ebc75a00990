package bundle

import (
	"os"
	"testing"
	"time"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/stack"
	"github.com/terrace-iac/terrace/internal/state"
	"github.com/terrace-iac/terrace/internal/testkit"
	"github.com/terrace-iac/terrace/internal/tree"
)

// The manifest was written by the first release, from the tree beside it. If a digest were worked out
// in another way, every bundle that users have stored would pass for stale.
func TestABundleOfFormat1StillFitsItsTree(t *testing.T) {
	dir := fsys.Physical(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.CopyFS(dir, os.DirFS("testdata/v1-with-tree")))
	b, err := Open(dir+"/plans", "")
	must(err)
	e := b.Entry("app")
	changes := func() []string {
		tr, err := tree.Open(stack.Scope{Settings: api.Settings{Engine: testkit.IdleEngine(t), Env: testkit.Env()}, Dir: dir, Args: e.Args, Many: true}, stack.NewTools(0))
		must(err)
		l := tr.Locator
		h, err := l.Loader.Load(t.Context(), dir+"/app/terragrunt.hcl")
		must(err)
		s, err := l.LocateEarly(t.Context(), h)
		must(err)
		binder, args := review.NewBinder(t.Context(), l, nil, time.Time{}), lists.Map(e.Args, l.Concrete)
		now, err := binder.Code(s.Outline(), args)
		must(err)
		now.Engine, now.Values = e.Engine, binder.Values(s, args)
		now.State = review.VersionOf(l, &state.State{Location: s.State.Location})
		return review.Stale(review.Stack{Status: e.Status, Binding: e.Binding}, now)
	}
	if got := changes(); len(got) > 0 {
		t.Errorf("it is stale: %q", got)
	}
	testkit.Write(t, dir+"/app/name.txt", "other")
	if got := changes(); len(got) == 0 {
		t.Error("an edit goes unnoticed")
	}
}
