package engine

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/terrace-iac/terrace/internal/testkit"
)

func TestOnlyTheEngineItselfIsBare(t *testing.T) {
	record := func(module, arch string) string {
		return "\nmod\t" + module + "\t(devel)\t\ndep\tx\tv1\nbuild\tGOARCH=" + arch + "\nbuild\tGOOS=" + runtime.GOOS + "\n"
	}
	tofu := record("github.com/opentofu/opentofu", runtime.GOARCH)
	for name, c := range map[string]struct {
		program string
		want    bool
	}{
		"the engine":           {tofu, true},
		"across two windows":   {strings.Repeat(" ", 2<<20-9) + tofu + strings.Repeat(" ", 5<<20), true},
		"a script":             {"#!/bin/sh\nexec tofu \"$@\"\n", false},
		"a version manager":    {record("example.com/manager", runtime.GOARCH) + "dep\tgithub.com/opentofu/opentofu\tv1\n", false},
		"another platform's":   {record("github.com/opentofu/opentofu", "mips"), false},
		"the other of the two": {record("github.com/hashicorp/terraform", runtime.GOARCH), false},
	} {
		e := &Engine{Path: filepath.Join(t.TempDir(), "tofu"), Tofu: true}
		if testkit.Write(t, e.Path, c.program); e.Bare() != c.want {
			t.Errorf("%s: bare should be %v", name, c.want)
		}
	}
}
