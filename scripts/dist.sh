#!/bin/sh
# Writes the packages of a release to dist/. `make dist` builds bin/terrace
# first, and sets $VERSION and $GO_LDFLAGS.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
release=terrace_${VERSION#v}
stage=dist/stage

rm -rf dist
mkdir -p $stage
for shell in bash zsh fish powershell; do
  bin/terrace completion $shell >$stage/terrace.$shell
done
mv $stage/terrace.powershell $stage/terrace.ps1

# git writes both kinds of archive, which saves needing tar and zip.
# Only a tree can hold a link. Its objects go into a repository of their own.
git init --quiet --bare $stage/git
scratch() { git --git-dir $stage/git "$@"; }
nothing=$(scratch mktree </dev/null)
link=$(printf ../terrace | scratch hash-object -w --stdin)
link=$(printf '120000 blob %s\tterragrunt\n' "$link" | scratch mktree)
link=$(printf '040000 tree %s\tas-terragrunt\n' "$link" | scratch mktree)

for platform in linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64; do
  echo "Building $platform"
  program=$stage/$platform/terrace format=tar.gz tree=$link
  if [ "${platform%_*}" = windows ]; then program=$program.exe format=zip tree=$nothing; fi
  CGO_ENABLED=0 GOOS=${platform%_*} GOARCH=${platform#*_} \
    go build -trimpath -ldflags "-s -w $GO_LDFLAGS" -o "$program" ./cmd/terrace
  scratch -c tar.umask=022 archive --output "dist/${release}_$platform.$format" \
    --add-file "$program" --add-file LICENSE --add-file README.md --prefix completions/ \
    --add-file $stage/terrace.bash --add-file $stage/terrace.zsh \
    --add-file $stage/terrace.fish --add-file $stage/terrace.ps1 --prefix '' "$tree"
done

go run $nfpm package --config scripts/nfpm.yaml --packager deb --target "dist/${release}_amd64.deb"

rm -rf $stage
cd dist
if have sha256sum; then
  sha256sum terrace_* >SHA256SUMS
else
  shasum -a 256 terrace_* >SHA256SUMS
fi
cat SHA256SUMS
