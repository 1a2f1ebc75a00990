package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace-iac/terrace/internal/config"
)

// The build sets these. Without that, they come from what Go recorded.
var version, commit string

// versionLine answers --version. Under Terragrunt's name it holds no other number, since the programs that
// call that take any for its version.
func versionLine(program string) string {
	if strings.TrimSuffix(filepath.Base(program), ".exe") == "terragrunt" {
		return "terragrunt version v" + config.TerragruntVersion
	}
	return versionText()
}

func versionText() string {
	v, c := version, commit
	if info, ok := debug.ReadBuildInfo(); ok {
		if info.Main.Version != "(devel)" {
			v = cmp.Or(v, info.Main.Version)
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				c = cmp.Or(c, setting.Value[:min(len(setting.Value), 12)])
			}
		}
	}
	return fmt.Sprintf("terrace version %s (commit %s)", cmp.Or(v, "v0.0.0-dev"), cmp.Or(c, "unknown"))
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print terrace's version and commit", Args: cobra.NoArgs, Example: "  terrace version",
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), versionText()) },
	}
}
