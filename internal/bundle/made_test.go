package bundle

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"filippo.io/age"

	"github.com/terrace-iac/terrace/internal/api"
	"github.com/terrace-iac/terrace/internal/review"
	"github.com/terrace-iac/terrace/internal/workdir"
)

func TestMadeFilesTravelWithTheirPlan(t *testing.T) {
	made := workdir.Made{
		Files: []workdir.File{
			{Path: "../out/run", Mode: 0o755, Data: []byte("private bytes")},
			{Path: "latest", Mode: fs.ModeSymlink | 0o777, Data: []byte("../out/run")},
		},
		Elsewhere: map[string]string{"/build/a.zip": "digest"},
	}
	identity, _ := age.GenerateX25519Identity()
	shardDir, dir := t.TempDir(), t.TempDir()
	shard, _ := Extend(shardDir, "")
	all, _ := Extend(dir, identity.String())
	err := shard.Put(&Entry{Path: "fn", Folder: "fn"}, review.Stack{Status: api.Planned, Args: []string{"plan"}, File: []byte("plan"), Made: made})
	if err := errors.Join(err, all.Merge(shard), all.Save("")); err != nil {
		t.Fatal(err)
	}
	if got, err := all.Review(all.Entry("fn")); err != nil || !reflect.DeepEqual(got.Made, made) {
		t.Errorf("%+v, %v", got.Made, err)
	}
	file := filepath.Join(dir, "fn", madeFile)
	if data, err := os.ReadFile(file); err != nil || bytes.Contains(data, made.Files[0].Data) {
		t.Errorf("the files are not encrypted: %v", err)
	}

	other, _ := pack(made.Files[:1])
	_ = os.WriteFile(filepath.Join(shardDir, "fn", madeFile), other, 0o600)
	if _, err := shard.Review(shard.Entry("fn")); !errors.As(err, new(*DamagedError)) {
		t.Errorf("other files gave %v", err)
	}

	save(t, dir, identity.String(), "", "fn")
	if _, err := os.Stat(file); err == nil {
		t.Error("the files of an earlier plan are still there")
	}
}
