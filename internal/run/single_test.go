package run

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestOneStackParsesOnlyItsOwnFilesAndItsUpstreams(t *testing.T) {
	t.Parallel()
	const include = "include { path = find_in_parent_folders(\"root.hcl\") }\n"
	files := "-- root.hcl --\n-- net/terragrunt.hcl --\n" + include
	for i := range 50 {
		files += fmt.Sprintf("-- app%d/main.tf --\n-- app%[1]d/terragrunt.hcl --\n%sdependencies { paths = [\"../net\"] }\n", i, include)
	}
	req := api.Request{
		Dir: filepath.Join(testkit.Tree(t, files), "app7"), Args: []string{"plan"},
		Settings: api.Settings{Engine: testkit.Engine(t), Env: testkit.Env(), NoProviderCache: true},
	}
	parses := 0
	result, err := Do(t.Context(), req, Options{One: true}, func(ctx context.Context, r *Run) (Outcomes, error) {
		defer func() { parses = r.Runner.Loader.Parses() }()
		return AtTerminal(api.Terminal{Stdout: io.Discard, Stderr: io.Discard})(ctx, r)
	})
	if err != nil || result.Stacks[0].Status != api.Unchanged || parses != 3 {
		t.Errorf("got %+v, %v, with %d files parsed", result.Stacks, err, parses)
	}
}
