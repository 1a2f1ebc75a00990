# terrace pipeline: format_version=3 system=gitlab shards=1 tree="."
# Do not edit. Change the ci block of terrace.hcl, and run: terrace ci gitlab --write
# Order: shared, then prod (protected)

workflow:
  rules:
    - if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == "main"
    - if: $CI_COMMIT_BRANCH == "main" && $CI_PIPELINE_SOURCE == "push"
    - if: $CI_COMMIT_BRANCH == "main" && $CI_PIPELINE_SOURCE != "push"
stages: [check, plan, summary, deploy-shared, deploy-prod, finish-shared, drift]
variables:
  TERRACE_ALLOW_DESTROY_IN:
    description: Delete and replace in this protected environment
    value: (none)
    options: [(none), shared, prod, (all)]
  TERRACE_ALLOW_UNREVIEWED_IN:
    description: Apply deferred stacks, unreviewed, in this environment
    value: (none)
    options: [(none), shared, prod, (all)]
check:
  stage: check
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == "main" && $CI_PIPELINE_SOURCE != "schedule"
  needs: []
  interruptible: true
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      cd "$CI_PROJECT_DIR"
      terrace check --download
      terrace ci gitlab --check
pr-shared:
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  needs:
    - job: check
      artifacts: false
  environment:
    name: plan-shared
    action: prepare
  interruptible: true
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/pr-shared" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      terrace run-all plan --env=shared --changed "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --hold-deletions -lock=false --out-dir "$out/pr-shared/bundle" --summary-file "$out/pr-shared/summary.json"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/pr-shared/]
pr-prod:
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  needs:
    - job: pr-shared
      artifacts: true
  environment:
    name: plan-prod
    action: prepare
  interruptible: true
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/pr-prod" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      terrace ci merge --out-dir "$out/pr-prod/bundle" "$out/pr-shared/bundle"
      terrace run-all plan --env=prod --changed "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -lock=false --out-dir "$out/pr-prod/bundle" --summary-file "$out/pr-prod/summary.json"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/pr-prod/]
summary:
  stage: summary
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
  environment:
    name: comment
    action: prepare
  interruptible: true
  script:
    - |
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      set --
      missing=
      for job in pr-shared pr-prod; do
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
plan-shared:
  stage: deploy-shared
  rules:
    - if: $CI_COMMIT_BRANCH == "main" && $CI_PIPELINE_SOURCE != "schedule"
  needs:
    - job: check
      artifacts: false
  environment:
    name: plan-shared
    action: prepare
  resource_group: terrace-shared
  interruptible: true
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/plan-shared" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      terrace run-all plan --env=shared --hold-deletions -lock=false --out-dir "$out/plan-shared/bundle" --summary-file "$out/plan-shared/summary.json" --summary-file "$out/plan-shared/summary.md" --summary-file "$out/plan-shared/summary.html"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/plan-shared/]
apply-shared:
  stage: deploy-shared
  rules:
    - if: $CI_COMMIT_BRANCH == "main" && $CI_PIPELINE_SOURCE != "schedule"
  needs:
    - job: plan-shared
      artifacts: true
  environment:
    name: apply-shared
  resource_group: terrace-shared
  interruptible: false
  timeout: "6h"
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      set -e
      cd "$CI_PROJECT_DIR"
      git fetch --quiet --no-tags origin refs/heads/main
      if ! git diff --quiet HEAD FETCH_HEAD --; then
        echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
        exit 3
      fi
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/apply-shared" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      set --
      case "${TERRACE_ALLOW_DESTROY_IN:-}" in "shared" | "(all)") set -- "$@" --allow-destroy ;; esac
      case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "shared" | "(all)") set -- "$@" --allow-unreviewed ;; esac
      terrace ci merge --out-dir "$out/apply-shared/bundle" "$out/plan-shared/bundle"
      terrace run-all apply --env=shared --hold-deletions --non-interactive -lock-timeout=5m --out-dir "$out/apply-shared/bundle" --summary-file "$out/apply-shared/summary.json" --summary-file "$out/apply-shared/summary.md" --summary-file "$out/apply-shared/summary.html" "$@"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/apply-shared/]
plan-prod:
  stage: deploy-prod
  rules:
    - if: $CI_COMMIT_BRANCH == "main" && $CI_PIPELINE_SOURCE != "schedule"
  needs:
    - job: apply-shared
      artifacts: false
  environment:
    name: plan-prod
    action: prepare
  resource_group: terrace-prod
  interruptible: true
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/plan-prod" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      terrace run-all plan --env=prod -lock=false --out-dir "$out/plan-prod/bundle" --summary-file "$out/plan-prod/summary.json" --summary-file "$out/plan-prod/summary.md" --summary-file "$out/plan-prod/summary.html"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/plan-prod/]
apply-prod:
  stage: deploy-prod
  rules:
    - if: $CI_COMMIT_BRANCH == "main" && $CI_PIPELINE_SOURCE != "schedule"
      when: manual
      allow_failure: false
  needs:
    - job: plan-prod
      artifacts: true
  environment:
    name: apply-prod
  resource_group: terrace-prod
  interruptible: false
  timeout: "6h"
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      set -e
      cd "$CI_PROJECT_DIR"
      git fetch --quiet --no-tags origin refs/heads/main
      if ! git diff --quiet HEAD FETCH_HEAD --; then
        echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
        exit 3
      fi
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/apply-prod" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      set --
      case "${TERRACE_ALLOW_DESTROY_IN:-}" in "prod" | "(all)") set -- "$@" --allow-destroy ;; esac
      case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "prod" | "(all)") set -- "$@" --allow-unreviewed ;; esac
      terrace run-all apply --env=prod --non-interactive -lock-timeout=5m --out-dir "$out/plan-prod/bundle" --summary-file "$out/apply-prod/summary.json" --summary-file "$out/apply-prod/summary.md" --summary-file "$out/apply-prod/summary.html" "$@"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/apply-prod/]
finish-shared:
  stage: finish-shared
  rules:
    - if: $CI_COMMIT_BRANCH == "main" && $CI_PIPELINE_SOURCE != "schedule"
  needs:
    - job: apply-shared
      artifacts: true
    - job: apply-prod
      artifacts: false
  environment:
    name: apply-shared
  resource_group: terrace-shared
  interruptible: false
  timeout: "6h"
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      if ! grep -Eq '"holds_deletions": *true' "$CI_PROJECT_DIR/.terrace/ci/apply-shared/summary.json"; then
        test -f "$CI_PROJECT_DIR/.terrace/ci/apply-shared/summary.json" || { echo 'The result of the apply is missing. Start a new run.' >&2; exit 1; }
        echo "No deletion was held."
        exit 0
      fi
    - |
      set -e
      cd "$CI_PROJECT_DIR"
      git fetch --quiet --no-tags origin refs/heads/main
      if ! git diff --quiet HEAD FETCH_HEAD --; then
        echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
        exit 3
      fi
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/finish-shared" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      set --
      case "${TERRACE_ALLOW_DESTROY_IN:-}" in "shared" | "(all)") set -- "$@" --allow-destroy ;; esac
      case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "shared" | "(all)") set -- "$@" --allow-unreviewed ;; esac
      terrace run-all apply --env=shared --finish-deletions --non-interactive -lock-timeout=5m --out-dir "$out/apply-shared/bundle" --summary-file "$out/finish-shared/summary.json" --summary-file "$out/finish-shared/summary.md" --summary-file "$out/finish-shared/summary.html" "$@"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/finish-shared/]
drift-shared:
  stage: drift
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  needs: []
  environment:
    name: plan-shared
    action: prepare
  interruptible: true
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/drift-shared" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      terrace drift --env=shared --summary-file "$out/drift-shared/summary.json" --summary-file "$out/drift-shared/summary.md" --summary-file "$out/drift-shared/summary.html"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/drift-shared/]
drift-prod:
  stage: drift
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  needs: []
  environment:
    name: plan-prod
    action: prepare
  interruptible: true
  script:
    - |
      (
      trap 'terrace ci keep "$CI_PROJECT_DIR/.terrace/ci/drift-prod" || true' EXIT
      set -e
      command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
      out="$CI_PROJECT_DIR/.terrace/ci"
      cd "$CI_PROJECT_DIR"
      terrace drift --env=prod --no-inventory --summary-file "$out/drift-prod/summary.json" --summary-file "$out/drift-prod/summary.md" --summary-file "$out/drift-prod/summary.html"
      )
  artifacts:
    when: always
    expire_in: "7 days"
    paths: [.terrace/ci/drift-prod/]
