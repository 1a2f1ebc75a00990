# Needs Go, make and git. Whatever else a target needs, it gets into .tools/.

VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev)
COMMIT ?= $(shell git rev-parse --short=12 HEAD 2>/dev/null)
GO_LDFLAGS = -X main.version=$(VERSION) -X main.commit=$(COMMIT)

.PHONY: build reference bench demo test test-short test-aws test-lab lint lint-scripts dist clean help

build: ## Build bin/terrace
	go build -ldflags '$(GO_LDFLAGS)' -o bin/ ./cmd/terrace

demo: build ## Plan and apply the examples, then plan a change to them
	@scripts/demo.sh

test: ## Run the tests on one engine, or on those in TERRACE_TEST_ENGINES
	@scripts/test.sh

test-short: ## Run the tests that need no engine
	go test -short ./...

test-aws: ## Test the AWS provider and the S3 backend against moto (needs micromamba or conda)
	@scripts/test.sh aws

test-lab: ## Test against Terragrunt, sops, conftest and the CI linters (needs micromamba or conda)
	@scripts/test.sh lab

lint: ## Run gofmt, golangci-lint and go vet
	@scripts/lint.sh

lint-scripts: ## Run shellcheck (needs micromamba or conda)
	@scripts/tools.sh scripts
	"$${TERRACE_TOOLS:-.tools}/bin/shellcheck" -x scripts/*.sh .ci/run

reference: ## Write docs/commands.md from the help
	go test ./cmd/terrace -run TestTheCommandReferenceIsCurrent -update-reference

bench: build ## Time terrace beside Terragrunt and the bare engine; SCENARIOS picks some (needs micromamba or conda)
	@scripts/bench.sh $(SCENARIOS)

dist: build ## Write archives, a .deb and checksums to dist/
	@VERSION='$(VERSION)' GO_LDFLAGS='$(GO_LDFLAGS)' scripts/dist.sh

clean: ## Remove bin/, dist/ and .tools/
	rm -rf bin dist .tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s%s\n", $$1, $$2 }' Makefile
