package engine

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/terrace-iac/terrace/internal/fsys"
	"github.com/terrace-iac/terrace/internal/process"
)

// ConfigFiles returns the CLI configuration files that an engine reads, in its order. One that the
// environment names may be relative, and need not exist.
func ConfigFiles(env process.Env, tofu bool) []string {
	if chosen := cmp.Or(env["TF_CLI_CONFIG_FILE"], env["TERRAFORM_CONFIG"]); chosen != "" {
		return []string{chosen}
	}
	home, xdg := cmp.Or(env["HOME"], env["USERPROFILE"]), env["XDG_CONFIG_HOME"]
	tofurc, terraformrc, folder := ".tofurc", ".terraformrc", ".terraform.d"
	if runtime.GOOS == "windows" {
		home, xdg = env["APPDATA"], ""
		tofurc, terraformrc, folder = "tofu.rc", "terraform.rc", "terraform.d"
	}
	if home == "" {
		return nil
	}
	mains, folders := []string{filepath.Join(home, terraformrc)}, []string{filepath.Join(home, folder)}
	if tofu {
		mains = slices.Insert(mains, 0, filepath.Join(home, tofurc))
	}
	if tofu && xdg != "" {
		mains = append(mains, filepath.Join(xdg, "opentofu", "tofurc"))
		folders = append(folders, filepath.Join(xdg, "opentofu"))
	}
	var files []string
	if i := slices.IndexFunc(mains, fsys.Exists); i >= 0 {
		files = append(files, mains[i])
	}
	if i := slices.IndexFunc(folders, fsys.Exists); i >= 0 {
		entries, _ := os.ReadDir(folders[i])
		for _, entry := range entries {
			if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".tfrc") {
				files = append(files, filepath.Join(folders[i], entry.Name()))
			}
		}
	}
	return files
}
