#!/bin/sh
# Gets Terragrunt, an engine and the providers, and runs the benchmarks.
# $ENGINE is tofu, which is the default, or terraform.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

scripts/tools.sh engines peer aws
export TF_CLI_CONFIG_FILE="$tools/engine.tfrc"
exec go run ./scripts/bench -terrace "$PWD/bin/terrace" -engine "${ENGINE:-tofu}" "$@"
