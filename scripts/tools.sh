#!/bin/sh
# Gets programs into .tools/ (or $TERRACE_TOOLS), and links them into its bin/.
# What is already there is not fetched again.
#
#   tools.sh GROUP...
#
#   engine      tofu, unless tofu or terraform is on PATH
#   linter      golangci-lint
#   engines     tofu and terraform
#   aws         moto, and the AWS provider
#   lab         the programs and providers that the lab tests compare with
#   peer        of those, Terragrunt and the small providers
#   scripts     shellcheck, for these scripts
#
# The first two need only Go. The others need micromamba, mamba or conda.
# $TOFU_RELEASES names a mirror of OpenTofu's releases.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

tofu_version=1.11.5
linter_version=2.12.2
gitlab_runner_version=4.63.0
azurite_version=3.37.0
fake_gcs_version=1.56.1

conda=
for name in conda mamba micromamba; do
  if have $name; then conda=$name; fi
done

# packages NAME SPEC... installs conda-forge packages into a folder of their own.
# Callers test its status, which turns off set -e inside it.
packages() {
  prefix=$tools/conda/$1
  shift
  # Conda writes the folder's path into programs, so a moved checkout needs them anew.
  if [ -f "$prefix/ready" ] && [ "$(cat "$prefix/ready")" = "$prefix $*" ]; then return; fi
  [ -n "$conda" ] || die "$* comes from conda-forge: install micromamba, mamba or conda"
  echo "Getting $* from conda-forge" >&2
  rm -rf "$prefix" &&
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" >&2 &&
    printf '%s\n' "$prefix $*" >"$prefix/ready"
}

# program NAME SPEC... installs the packages, and links the program NAME.
program() {
  packages "$@" && ln -sf "../conda/$1/bin/$1" "$tools/bin/$1"
}

# providers NAME SPEC... adds providers to the mirror that engine.tfrc names.
# The two engines look for a provider under different hosts.
providers() {
  packages "$@"
  for file in "$tools/conda/$1"/plugins/*/*/*/*/*/*; do
    path=${file#"$tools/conda/$1"/plugins/*/}
    for host in registry.terraform.io registry.opentofu.org; do
      mkdir -p "$tools/mirror/$host/${path%/*}"
      ln -f "$file" "$tools/mirror/$host/$path"
    done
  done
  quoted=$(printf '%s\n' "$tools/mirror" | sed -e 's/[\\"]/\\&/g')
  cat >"$tools/engine.tfrc" <<EOF
disable_checkpoint = true

provider_installation {
  filesystem_mirror {
    path = "$quoted"
  }
}
EOF
}

get_engine() {
  if have tofu || have terraform; then return; fi
  if [ -n "$conda" ] && program tofu opentofu=$tofu_version; then return; fi
  echo "Getting OpenTofu $tofu_version from its releases" >&2
  go run ./scripts/gettofu -version $tofu_version -dir "$tools/bin" \
    -releases "${TOFU_RELEASES:-https://github.com/opentofu/opentofu/releases/download}" ||
    die "could not get an engine: install OpenTofu or Terraform, and put it on PATH"
}

get_linter() {
  if [ -n "$conda" ] && program golangci-lint golangci-lint=$linter_version; then return; fi
  rm -f "$tools/bin/golangci-lint"
  GOBIN=$tools/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter_version
}

# from_npm PACKAGE VERSION PROGRAM installs a package into a folder of its own, and links one of its programs.
from_npm() {
  if ! have npm; then
    program node nodejs=20
    ln -sf ../conda/node/bin/npm "$tools/bin/npm"
  fi
  if [ "$(cat "$tools/npm/$1/ready" 2>/dev/null)" != "$2" ]; then
    echo "Getting $1 $2 from npm" >&2
    rm -rf "${tools:?}/npm/$1"
    npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$tools/npm/$1" "$1@$2" >&2
    echo "$2" >"$tools/npm/$1/ready"
  fi
  ln -sf "../npm/$1/node_modules/.bin/$3" "$tools/bin/$3"
}

get_lab() {
  get_peer
  providers large-providers \
    terraform-provider-azurerm=4.74.0 terraform-provider-google=7.33.0 \
    terraform-provider-helm=3.1.2 terraform-provider-kubernetes=3.1.0
  program sops go-sops=3.13.1
  program conftest conftest=0.68.0
  program actionlint actionlint=1.7.12
  program check-jsonschema check-jsonschema=0.35.0
  program shellcheck shellcheck=0.11.0
  program rsync rsync # with which gitlab-ci-local copies files
  from_npm gitlab-ci-local $gitlab_runner_version gitlab-ci-local
  from_npm azurite $azurite_version azurite-blob
  GOBIN=$tools/bin go install github.com/fsouza/fake-gcs-server@v$fake_gcs_version
  go -C cmd/terrace/testdata/terratest mod download
}

get_peer() {
  program terragrunt terragrunt=1.0.6
  providers small-providers \
    terraform-provider-archive=2.8.0 \
    terraform-provider-external=2.4.0 terraform-provider-local=2.9.0 terraform-provider-null=3.3.0 \
    terraform-provider-random=3.9.0 terraform-provider-time=0.14.0 terraform-provider-tls=4.3.0
}

[ $# -gt 0 ] || die "name a group: engine, linter, engines, aws, lab, peer or scripts"
mkdir -p "$tools/bin"
for group; do
  case $group in
  engine) get_engine ;;
  linter) get_linter ;;
  engines)
    program tofu opentofu=$tofu_version
    program terraform terraform=1.15.5
    ;;
  aws)
    program moto_server moto=5.1.22 flask flask-cors
    providers aws-provider terraform-provider-aws=6.46.0
    ;;
  lab) get_lab ;;
  peer) get_peer ;;
  scripts) program shellcheck shellcheck=0.11.0 ;;
  *) die "no group is named $group" ;;
  esac
done
