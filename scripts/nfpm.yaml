# The Debian package. dist.sh fills dist/stage.
name: terrace
version: ${VERSION}
arch: amd64
section: admin
maintainer: The terrace project
license: Apache-2.0
description: |-
  Runs a tree of Terraform or OpenTofu stacks as one graph
  It reads Terragrunt's stack files unchanged, and needs tofu or terraform
  on PATH.
recommends: [ca-certificates, git]
umask: 0o022
contents:
  - src: dist/stage/linux_amd64/terrace
    dst: /usr/bin/terrace
    file_info: { mode: 0o755 }
  # Not on PATH, where it would clash with Terragrunt itself.
  - src: /usr/bin/terrace
    dst: /usr/lib/terrace/as-terragrunt/terragrunt
    type: symlink
  - src: dist/stage/terrace.bash
    dst: /usr/share/bash-completion/completions/terrace
  - src: dist/stage/terrace.zsh
    dst: /usr/share/zsh/vendor-completions/_terrace
  - src: dist/stage/terrace.fish
    dst: /usr/share/fish/vendor_completions.d/terrace.fish
  - src: LICENSE
    dst: /usr/share/doc/terrace/copyright
  - src: README.md
    dst: /usr/share/doc/terrace/README.md
