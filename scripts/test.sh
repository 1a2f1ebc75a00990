#!/bin/sh
# Gets what the tests need, and runs them.
#
#   test.sh       all that need only Go, git and an engine
#   test.sh TAG   only those behind the build tag aws or lab
#
# They use one engine, unless $TERRACE_TEST_ENGINES names the ones to use.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# The packages that start goroutines, or whose tests share a value between some. Only these
# run with the race detector. The tests of orchestrator take whole runs through it: plans,
# bundles and applies in rounds.
concurrent='
  ./graph ./orchestrator
  ./internal/broker ./internal/capacity ./internal/cloud ./internal/config ./internal/drift ./internal/engine
  ./internal/job ./internal/journal ./internal/memo ./internal/module ./internal/policy
  ./internal/process ./internal/providers ./internal/review ./internal/run ./internal/source
  ./internal/state ./internal/tree ./internal/view
'

scripts/tools.sh engine "$@"
if [ -z "${TERRACE_TEST_ENGINES:-}" ]; then
  TERRACE_TEST_ENGINES=terraform
  if have tofu; then TERRACE_TEST_ENGINES=tofu; fi
fi
export TERRACE_TEST_ENGINES
echo "Testing with $TERRACE_TEST_ENGINES"

if [ $# -eq 0 ]; then
  # Go turns cgo off where it finds no C compiler.
  if [ "$(go env CGO_ENABLED)" != 1 ]; then
    echo "The race detector is off: it needs a C compiler"
    exec go test -timeout 30m ./...
  fi
  # shellcheck disable=SC2086 # no package has a space in its path
  raced=$(go list $concurrent)
  plain=$(go list ./... | grep -vxF "$raced")
  status=0
  # shellcheck disable=SC2086
  go test -timeout 30m $plain || status=$?
  echo "With the race detector"
  # shellcheck disable=SC2086
  GORACE="atexit_sleep_ms=0 ${GORACE:-}" go test -race -timeout 30m $raced || status=$?
  exit $status
fi

# The tests are found by their files, so none is left out for its name.
tag=$1
tags=$tag
if [ "$tag" = lab ]; then scripts/browser.sh; fi
if [ "$tag" = aws ]; then # one of them compares with Terragrunt
  scripts/tools.sh peer
  tags=aws,lab
fi
files=$(grep -rlE --include='*_test.go' "^//go:build (.*[ (])?$tag([ )]|\$)" ./*/) ||
  die "no test has the build tag $tag"
# shellcheck disable=SC2086 # no Go file has a space in its path
names=$(sed -n 's/^func \(Test[A-Za-z0-9_]*\)(.*testing\.T).*/\1/p' $files | sort -u | paste -sd '|' -)
[ -n "$names" ] || die "no test has the build tag $tag"
folders=$(printf '%s\n' "$files" | sed 's|/[^/]*$||' | sort -u)

export TERRACE_TEST_CLI_CONFIG="$tools/engine.tfrc" TF_CLI_CONFIG_FILE="$tools/engine.tfrc"
# Go's test cache does not see a change in the programs that these tests run.
# shellcheck disable=SC2086
exec go test -tags "$tags" -count 1 -timeout 40m -run "^($names)\$" $folders
