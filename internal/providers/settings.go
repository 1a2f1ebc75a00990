package providers

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	hcl1 "github.com/hashicorp/hcl"

	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/lists"
)

// settings is what the user has told the engine about installing providers.
type settings struct {
	cacheDir     string // absolute, or empty
	mayBreakLock bool   // use cached packages that no lock file pins
	overrides    bool   // dev_overrides may put other programs in the place of packages
	origin       string // equal for inits that get their packages from the same places
}

// readSettings reads the environment and the engine's CLI configuration, where the first value
// found wins. It is for the engine to complain of a broken file.
func readSettings(r Request) settings {
	mayBreak := r.Env["TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE"]
	s := settings{cacheDir: r.Env["TF_PLUGIN_CACHE_DIR"], mayBreakLock: mayBreak != "" && mayBreak != "0"}
	files := lists.Map(engine.ConfigFiles(r.Env, r.Tofu), func(file string) string { return fsys.Abs(r.Dir, file) })
	for _, path := range files {
		var file struct {
			CacheDir string `hcl:"plugin_cache_dir"`
			MayBreak bool   `hcl:"plugin_cache_may_break_dependency_lock_file"`
		}
		text, err := os.ReadFile(path)
		s.overrides = s.overrides || bytes.Contains(text, []byte("dev_overrides"))
		if err == nil && hcl1.Unmarshal(text, &file) == nil {
			s.cacheDir = cmp.Or(s.cacheDir, os.Expand(file.CacheDir, func(name string) string { return r.Env[name] }))
			s.mayBreakLock = s.mayBreakLock || file.MayBreak
		}
	}
	if s.cacheDir != "" {
		s.cacheDir = fsys.Abs(r.Dir, s.cacheDir)
	}
	if own := filepath.Join(r.Dir, "terraform.d", "plugins"); fsys.Exists(own) { // a mirror that the engine finds by itself
		files = append(files, own)
	}
	s.origin = digest(append(files, fmt.Sprint(r.Tofu, s.mayBreakLock), r.Env["TF_CLI_ARGS"], r.Env["TF_CLI_ARGS_init"])...)
	return s
}
