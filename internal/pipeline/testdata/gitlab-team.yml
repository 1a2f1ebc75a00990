# terrace pipeline: format_version=3 system=gitlab shards=2 tree="infra"
# Do not edit. Change the ci block of terrace.hcl, and run: terrace ci gitlab --write
# Order: prod-eu-it-s-home-77872ece (protected)

workflow:
  rules:
    - if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == "release/live"
      changes: [.gitlab-ci.yml, infra, infra/**/*]
    - if: $CI_COMMIT_BRANCH == "release/live" && $CI_PIPELINE_SOURCE == "push"
      changes: [.gitlab-ci.yml, infra, infra/**/*]
    - if: $CI_COMMIT_BRANCH == "release/live" && $CI_PIPELINE_SOURCE != "push"
stages: [check, plan, summary, deploy-prod-eu-it-s-home-77872ece]
variables:
  TERRACE_ALLOW_DESTROY_IN:
    description: Delete and replace in this protected environment
    value: (none)
    options: [(none), prod-eu-it-s-home-77872ece, (all)]
  TERRACE_ALLOW_UNREVIEWED_IN:
    description: Apply deferred stacks, unreviewed, in this environment
    value: (none)
    options: [(none), prod-eu-it-s-home-77872ece, (all)]
check:
  stage: check
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == "release/live" && $CI_PIPELINE_SOURCE != "schedule"
  needs: []
  interruptible: true
  image: tools:3
  variables:
    GIT_DEPTH: "0"
  before_script:
    - echo on
    - |
      set -e
      export TERRACE_BIN="$CI_PROJECT_DIR/.terrace/bin"
      mkdir -p "$TERRACE_BIN"
      export PATH="$TERRACE_BIN:$PATH"
      cp /opt/tools/terrace "$TERRACE_BIN"
      cp /opt/tools/tofu "$TERRACE_BIN"
  script:
    - |
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      cd "$CI_PROJECT_DIR"/infra
      terrace check --download
      terrace ci gitlab --check
pr1-prod-eu-it-s-home-77872ece:
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  needs:
    - job: check
      artifacts: false
  environment:
    name: plan-prod-eu-it-s-home-77872ece
    action: prepare
  interruptible: true
  image: tools:3
  variables:
    GIT_DEPTH: "0"
    ANSWER: "no"
    ROLE: plan-prod-eu-it-s-home-77872ece
  before_script:
    - echo on
    - |
      set -e
      export TERRACE_BIN="$CI_PROJECT_DIR/.terrace/bin"
      mkdir -p "$TERRACE_BIN"
      export PATH="$TERRACE_BIN:$PATH"
      cp /opt/tools/terrace "$TERRACE_BIN"
      cp /opt/tools/tofu "$TERRACE_BIN"
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/pr1-prod-eu-it-s-home-77872ece" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"/infra
      terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --changed "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --shard 1/2 -lock=false --out-dir "$out/pr1-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/pr1-prod-eu-it-s-home-77872ece/summary.json"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/pr1-prod-eu-it-s-home-77872ece/]
pr2-prod-eu-it-s-home-77872ece:
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  needs:
    - job: check
      artifacts: false
  environment:
    name: plan-prod-eu-it-s-home-77872ece
    action: prepare
  interruptible: true
  image: tools:3
  variables:
    GIT_DEPTH: "0"
    ANSWER: "no"
    ROLE: plan-prod-eu-it-s-home-77872ece
  before_script:
    - echo on
    - |
      set -e
      export TERRACE_BIN="$CI_PROJECT_DIR/.terrace/bin"
      mkdir -p "$TERRACE_BIN"
      export PATH="$TERRACE_BIN:$PATH"
      cp /opt/tools/terrace "$TERRACE_BIN"
      cp /opt/tools/tofu "$TERRACE_BIN"
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/pr2-prod-eu-it-s-home-77872ece" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"/infra
      terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --changed "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --shard 2/2 -lock=false --out-dir "$out/pr2-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/pr2-prod-eu-it-s-home-77872ece/summary.json"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/pr2-prod-eu-it-s-home-77872ece/]
summary:
  stage: summary
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
  environment:
    name: comment
    action: prepare
  interruptible: true
  image: tools:3
  before_script:
    - echo on
    - |
      set -e
      export TERRACE_BIN="$CI_PROJECT_DIR/.terrace/bin"
      mkdir -p "$TERRACE_BIN"
      export PATH="$TERRACE_BIN:$PATH"
      cp /opt/tools/terrace "$TERRACE_BIN"
      cp /opt/tools/tofu "$TERRACE_BIN"
  script:
    - |
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"/infra
      set --
      missing=
      for job in pr1-prod-eu-it-s-home-77872ece pr2-prod-eu-it-s-home-77872ece; do
        if [ -f "$out/$job/summary.json" ]; then set -- "$@" "$out/$job/summary.json"; else missing="$missing $job"; fi
      done
      uncommented=
      if [ -n "${GITLAB_TOKEN:-}" ]; then terrace ci comment --missing "$missing" "$@" || uncommented=1; else echo "To get this plan as a comment, set GITLAB_TOKEN."; fi
      [ "$#" -gt 0 ] || { echo "No plan left a result. See the jobs before this one." >&2; exit 1; }
      terrace summary "$@"
      terrace summary "$@" --summary-file "$out/plan.md" --summary-file "$out/summary/summary.json" --summary-file "$out/summary/summary.html"
      { [ -z "$missing" ] || printf '**This plan is incomplete.** No result from:%s\n\n' "$missing"; cat "$out/plan.md"; } >"$out/summary/summary.md"
      [ -z "$missing" ] || { echo "This plan is incomplete. No result from:$missing" >&2; exit 1; }
      [ -z "$uncommented" ] || { echo "The comment is not up to date. See the error above." >&2; exit 1; }
  artifacts:
    when: always
    expire_in: "7 days"
    expose_as: terrace plan
    paths: [.terrace/ci/summary/]
wait-prod-eu-it-s-home-77872ece:
  stage: deploy-prod-eu-it-s-home-77872ece
  rules:
    - if: $CI_COMMIT_BRANCH == "release/live" && $CI_PIPELINE_SOURCE != "schedule"
  needs:
    - job: check
      artifacts: false
  resource_group: terrace-prod-eu-it-s-home-77872ece
  image: tools:3
  variables:
    GIT_STRATEGY: none
  script:
    - echo No apply of prod-eu-it-s-home-77872ece is under way.
plan1-prod-eu-it-s-home-77872ece:
  stage: deploy-prod-eu-it-s-home-77872ece
  rules:
    - if: $CI_COMMIT_BRANCH == "release/live" && $CI_PIPELINE_SOURCE != "schedule"
  needs:
    - job: wait-prod-eu-it-s-home-77872ece
      artifacts: false
  environment:
    name: plan-prod-eu-it-s-home-77872ece
    action: prepare
  interruptible: true
  image: tools:3
  variables:
    GIT_DEPTH: "0"
    ANSWER: "no"
    ROLE: plan-prod-eu-it-s-home-77872ece
  before_script:
    - echo on
    - |
      set -e
      export TERRACE_BIN="$CI_PROJECT_DIR/.terrace/bin"
      mkdir -p "$TERRACE_BIN"
      export PATH="$TERRACE_BIN:$PATH"
      cp /opt/tools/terrace "$TERRACE_BIN"
      cp /opt/tools/tofu "$TERRACE_BIN"
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/plan1-prod-eu-it-s-home-77872ece" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"/infra
      terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --shard 1/2 -lock=false --out-dir "$out/plan1-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/plan1-prod-eu-it-s-home-77872ece/summary.json" --summary-file "$out/plan1-prod-eu-it-s-home-77872ece/summary.md" --summary-file "$out/plan1-prod-eu-it-s-home-77872ece/summary.html"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/plan1-prod-eu-it-s-home-77872ece/]
plan2-prod-eu-it-s-home-77872ece:
  stage: deploy-prod-eu-it-s-home-77872ece
  rules:
    - if: $CI_COMMIT_BRANCH == "release/live" && $CI_PIPELINE_SOURCE != "schedule"
  needs:
    - job: wait-prod-eu-it-s-home-77872ece
      artifacts: false
  environment:
    name: plan-prod-eu-it-s-home-77872ece
    action: prepare
  interruptible: true
  image: tools:3
  variables:
    GIT_DEPTH: "0"
    ANSWER: "no"
    ROLE: plan-prod-eu-it-s-home-77872ece
  before_script:
    - echo on
    - |
      set -e
      export TERRACE_BIN="$CI_PROJECT_DIR/.terrace/bin"
      mkdir -p "$TERRACE_BIN"
      export PATH="$TERRACE_BIN:$PATH"
      cp /opt/tools/terrace "$TERRACE_BIN"
      cp /opt/tools/tofu "$TERRACE_BIN"
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/plan2-prod-eu-it-s-home-77872ece" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"/infra
      terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --shard 2/2 -lock=false --out-dir "$out/plan2-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/plan2-prod-eu-it-s-home-77872ece/summary.json" --summary-file "$out/plan2-prod-eu-it-s-home-77872ece/summary.md" --summary-file "$out/plan2-prod-eu-it-s-home-77872ece/summary.html"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/plan2-prod-eu-it-s-home-77872ece/]
apply-prod-eu-it-s-home-77872ece:
  stage: deploy-prod-eu-it-s-home-77872ece
  rules:
    - if: $CI_COMMIT_BRANCH == "release/live" && $CI_PIPELINE_SOURCE != "schedule"
      when: manual
      allow_failure: false
  needs:
    - job: plan1-prod-eu-it-s-home-77872ece
      artifacts: true
    - job: plan2-prod-eu-it-s-home-77872ece
      artifacts: true
  environment:
    name: apply-prod-eu-it-s-home-77872ece
  resource_group: terrace-prod-eu-it-s-home-77872ece
  interruptible: false
  timeout: "6h"
  image: tools:3
  variables:
    GIT_DEPTH: "0"
  before_script:
    - echo on
    - |
      set -e
      export TERRACE_BIN="$CI_PROJECT_DIR/.terrace/bin"
      mkdir -p "$TERRACE_BIN"
      export PATH="$TERRACE_BIN:$PATH"
      cp /opt/tools/terrace "$TERRACE_BIN"
      cp /opt/tools/tofu "$TERRACE_BIN"
  script:
    - |
      set -e
      cd "$CI_PROJECT_DIR"
      git fetch --quiet --no-tags origin refs/heads/release/live
      if ! git diff --quiet HEAD FETCH_HEAD -- infra; then
        echo "release/live has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
        exit 3
      fi
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/apply-prod-eu-it-s-home-77872ece" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"/infra
      set --
      case "${TERRACE_ALLOW_DESTROY_IN:-}" in "prod-eu-it-s-home-77872ece" | "(all)") set -- "$@" --allow-destroy ;; esac
      case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "prod-eu-it-s-home-77872ece" | "(all)") set -- "$@" --allow-unreviewed ;; esac
      terrace ci merge --out-dir "$out/apply-prod-eu-it-s-home-77872ece/bundle" "$out/plan1-prod-eu-it-s-home-77872ece/bundle" "$out/plan2-prod-eu-it-s-home-77872ece/bundle"
      terrace run-all apply '--env="Prod (EU), it'\''s '\$'HOME"' --non-interactive -lock-timeout=5m --out-dir "$out/apply-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/apply-prod-eu-it-s-home-77872ece/summary.json" --summary-file "$out/apply-prod-eu-it-s-home-77872ece/summary.md" --summary-file "$out/apply-prod-eu-it-s-home-77872ece/summary.html" "$@"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/apply-prod-eu-it-s-home-77872ece/]
