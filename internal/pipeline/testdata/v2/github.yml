# terrace pipeline: format_version=2 system=github shards=1 tree="."
# Do not edit. Change the ci block of terrace.hcl, and run: terrace ci github --write
# Order: shared, then prod (protected)

name: terrace
on:
  pull_request:
    branches: [main]
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      allow_destroy:
        description: Delete and replace in this protected environment
        type: choice
        default: (none)
        options: [(none), shared, prod, (all)]
      allow_unreviewed:
        description: Apply deferred stacks, unreviewed, in this environment
        type: choice
        default: (none)
        options: [(none), shared, prod, (all)]
  schedule:
    - cron: "17 5 * * *"
permissions: {}
concurrency:
  group: terrace-${{ github.event_name == 'schedule' && 'drift' || github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
defaults:
  run:
    shell: bash
jobs:
  check:
    name: check
    if: ${{ github.event_name != 'schedule' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: ${{ github.ref == 'refs/heads/main' && github.event_name != 'schedule' }}
      - name: Stop if the branch has moved on
        if: ${{ github.ref == 'refs/heads/main' && github.event_name != 'schedule' }}
        run: |
          set -e
          cd "$GITHUB_WORKSPACE"
          git fetch --quiet --no-tags origin refs/heads/main
          if ! git diff --quiet HEAD FETCH_HEAD --; then
            echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
            exit 3
          fi
      - name: check
        id: terrace
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          cd "$GITHUB_WORKSPACE"
          terrace check
          terrace ci github --check
  pr-shared:
    name: plan changes to shared
    needs: [check]
    if: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    environment: plan-shared
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: plan changes to shared
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          terrace run-all plan --env=shared --changed HEAD^1 --hold-deletions -lock=false --out-dir "$out/pr-shared/bundle" --summary-file "$out/pr-shared/summary.json"
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: pr-shared
          path: .terrace/ci/pr-shared
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  pr-prod:
    name: plan changes to prod
    needs: [pr-shared]
    if: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    environment: plan-prod
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: pr-shared
          path: .terrace/ci/pr-shared
      - name: plan changes to prod
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          terrace ci merge --out-dir "$out/pr-prod/bundle" "$out/pr-shared/bundle"
          terrace run-all plan --env=prod --changed HEAD^1 -lock=false --out-dir "$out/pr-prod/bundle" --summary-file "$out/pr-prod/summary.json"
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: pr-prod
          path: .terrace/ci/pr-prod
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  summary:
    name: summary
    needs: [check, pr-shared, pr-prod]
    if: ${{ !cancelled() && github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository && needs.check.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          name: pr-shared
          path: .terrace/ci/pr-shared
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          name: pr-prod
          path: .terrace/ci/pr-prod
      - name: summary
        id: terrace
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          set --
          missing=
          for job in pr-shared pr-prod; do
            if [ -f "$out/$job/summary.json" ]; then set -- "$@" "$out/$job/summary.json"; else missing="$missing $job"; fi
          done
          [ "$#" -gt 0 ] || { echo "No plan left a result. See the jobs before this one." >&2; exit 1; }
          terrace summary "$@"
          terrace summary "$@" --summary-file "$out/plan.md" --summary-file "$out/summary/summary.json" --summary-file "$out/summary/summary.html"
          { [ -z "$missing" ] || printf '**This plan is incomplete.** No result from:%s\n\n' "$missing"; cat "$out/plan.md"; } >"$out/summary/summary.md"
          [ -z "$missing" ] || { echo "This plan is incomplete. No result from:$missing" >&2; exit 1; }
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/summary/summary.md ]; then cat .terrace/ci/summary/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: summary
          path: .terrace/ci/summary
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  plan-shared:
    name: plan shared
    needs: [check]
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' && github.event_name != 'schedule' && needs.check.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    environment: plan-shared
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: plan shared
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          terrace run-all plan --env=shared --hold-deletions -lock=false --out-dir "$out/plan-shared/bundle" --summary-file "$out/plan-shared/summary.json" --summary-file "$out/plan-shared/summary.md" --summary-file "$out/plan-shared/summary.html"
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/plan-shared/summary.md ]; then cat .terrace/ci/plan-shared/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: plan-shared
          path: .terrace/ci/plan-shared
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  apply-shared:
    name: apply shared
    needs: [plan-shared]
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' && github.event_name != 'schedule' && needs.plan-shared.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    environment: apply-shared
    outputs:
      deletions: ${{ steps.terrace_deletions.outputs.deletions }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: ${{ github.run_attempt != '1' }}
      - name: Stop if the branch has moved on
        if: ${{ github.run_attempt != '1' }}
        run: |
          set -e
          cd "$GITHUB_WORKSPACE"
          git fetch --quiet --no-tags origin refs/heads/main
          if ! git diff --quiet HEAD FETCH_HEAD --; then
            echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
            exit 3
          fi
      - uses: actions/download-artifact@v8
        with:
          name: plan-shared
          path: .terrace/ci/plan-shared
      - name: apply shared
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
          TERRACE_ALLOW_DESTROY_IN: ${{ inputs.allow_destroy }}
          TERRACE_ALLOW_UNREVIEWED_IN: ${{ inputs.allow_unreviewed }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          set --
          case "${TERRACE_ALLOW_DESTROY_IN:-}" in "shared" | "(all)") set -- "$@" --allow-destroy ;; esac
          case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "shared" | "(all)") set -- "$@" --allow-unreviewed ;; esac
          terrace ci merge --out-dir "$out/apply-shared/bundle" "$out/plan-shared/bundle"
          exec terrace run-all apply --env=shared --hold-deletions --non-interactive -lock-timeout=5m --out-dir "$out/apply-shared/bundle" --summary-file "$out/apply-shared/summary.json" --summary-file "$out/apply-shared/summary.md" --summary-file "$out/apply-shared/summary.html" "$@"
      - name: Look for deletions
        id: terrace_deletions
        run: |
          if grep -Eq '"holds_deletions": *true' "$GITHUB_WORKSPACE/.terrace/ci/apply-shared/summary.json"; then
            echo deletions=some >>"$GITHUB_OUTPUT"
          fi
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/apply-shared/summary.md ]; then cat .terrace/ci/apply-shared/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: apply-shared
          path: .terrace/ci/apply-shared
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  plan-prod:
    name: plan prod
    needs: [apply-shared]
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' && github.event_name != 'schedule' && needs.apply-shared.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    environment: plan-prod
    outputs:
      changes: ${{ steps.terrace.outputs.changes }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: plan prod
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          code=0
          terrace run-all plan --env=prod -lock=false --out-dir "$out/plan-prod/bundle" --summary-file "$out/plan-prod/summary.json" --summary-file "$out/plan-prod/summary.md" --summary-file "$out/plan-prod/summary.html" -detailed-exitcode || code=$?
          case "$code" in
            0) echo changes=none >>"$GITHUB_OUTPUT" ;;
            2) test -f "$out/plan-prod/summary.json" ;;
            *) exit "$code" ;;
          esac
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/plan-prod/summary.md ]; then cat .terrace/ci/plan-prod/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: plan-prod
          path: .terrace/ci/plan-prod
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  apply-prod:
    name: apply prod
    needs: [plan-prod]
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' && github.event_name != 'schedule' && needs.plan-prod.result == 'success' && !(needs.plan-prod.outputs.changes == 'none') }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read
    environment: apply-prod
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: ${{ github.run_attempt != '1' }}
      - name: Stop if the branch has moved on
        if: ${{ github.run_attempt != '1' }}
        run: |
          set -e
          cd "$GITHUB_WORKSPACE"
          git fetch --quiet --no-tags origin refs/heads/main
          if ! git diff --quiet HEAD FETCH_HEAD --; then
            echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
            exit 3
          fi
      - name: Stop unless an approval is required
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          set -e
          gh api "repos/$GITHUB_REPOSITORY/environments/apply-prod" --jq '.protection_rules[].type' >"$RUNNER_TEMP/rules"
          if ! grep -qx required_reviewers "$RUNNER_TEMP/rules"; then
            echo "prod is protected, but no one had to approve this. In the repository's settings, give the environment apply-prod required reviewers." >&2
            exit 3
          fi
      - uses: actions/download-artifact@v8
        with:
          name: plan-prod
          path: .terrace/ci/plan-prod
      - name: apply prod
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
          TERRACE_ALLOW_DESTROY_IN: ${{ inputs.allow_destroy }}
          TERRACE_ALLOW_UNREVIEWED_IN: ${{ inputs.allow_unreviewed }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          set --
          case "${TERRACE_ALLOW_DESTROY_IN:-}" in "prod" | "(all)") set -- "$@" --allow-destroy ;; esac
          case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "prod" | "(all)") set -- "$@" --allow-unreviewed ;; esac
          exec terrace run-all apply --env=prod --non-interactive -lock-timeout=5m --out-dir "$out/plan-prod/bundle" --summary-file "$out/apply-prod/summary.json" --summary-file "$out/apply-prod/summary.md" --summary-file "$out/apply-prod/summary.html" "$@"
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/apply-prod/summary.md ]; then cat .terrace/ci/apply-prod/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: apply-prod
          path: .terrace/ci/apply-prod
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  finish-shared:
    name: finish deletions in shared
    needs: [apply-shared, apply-prod, plan-prod]
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' && github.event_name != 'schedule' && needs.apply-shared.result == 'success' && needs.apply-shared.outputs.deletions == 'some' && (needs.apply-prod.result == 'success' || (needs.plan-prod.outputs.changes == 'none')) }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    environment: apply-shared
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: ${{ github.run_attempt != '1' }}
      - name: Stop if the branch has moved on
        if: ${{ github.run_attempt != '1' }}
        run: |
          set -e
          cd "$GITHUB_WORKSPACE"
          git fetch --quiet --no-tags origin refs/heads/main
          if ! git diff --quiet HEAD FETCH_HEAD --; then
            echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
            exit 3
          fi
      - uses: actions/download-artifact@v8
        with:
          name: apply-shared
          path: .terrace/ci/apply-shared
      - name: finish deletions in shared
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
          TERRACE_ALLOW_DESTROY_IN: ${{ inputs.allow_destroy }}
          TERRACE_ALLOW_UNREVIEWED_IN: ${{ inputs.allow_unreviewed }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          set --
          case "${TERRACE_ALLOW_DESTROY_IN:-}" in "shared" | "(all)") set -- "$@" --allow-destroy ;; esac
          case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "shared" | "(all)") set -- "$@" --allow-unreviewed ;; esac
          exec terrace run-all apply --env=shared --finish-deletions --non-interactive -lock-timeout=5m --out-dir "$out/apply-shared/bundle" --summary-file "$out/finish-shared/summary.json" --summary-file "$out/finish-shared/summary.md" --summary-file "$out/finish-shared/summary.html" "$@"
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/finish-shared/summary.md ]; then cat .terrace/ci/finish-shared/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: finish-shared
          path: .terrace/ci/finish-shared
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  drift-shared:
    name: drift shared
    if: ${{ github.event_name == 'schedule' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    environment: plan-shared
    steps:
      - uses: actions/checkout@v6
        with:
          ref: refs/heads/main
          persist-credentials: false
      - name: drift shared
        id: terrace
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          terrace drift --env=shared --summary-file "$out/drift-shared/summary.json" --summary-file "$out/drift-shared/summary.md" --summary-file "$out/drift-shared/summary.html"
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/drift-shared/summary.md ]; then cat .terrace/ci/drift-shared/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: drift-shared
          path: .terrace/ci/drift-shared
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  drift-prod:
    name: drift prod
    if: ${{ github.event_name == 'schedule' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    environment: plan-prod
    steps:
      - uses: actions/checkout@v6
        with:
          ref: refs/heads/main
          persist-credentials: false
      - name: drift prod
        id: terrace
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"
          terrace drift --env=prod --no-inventory --summary-file "$out/drift-prod/summary.json" --summary-file "$out/drift-prod/summary.md" --summary-file "$out/drift-prod/summary.html"
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/drift-prod/summary.md ]; then cat .terrace/ci/drift-prod/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: drift-prod
          path: .terrace/ci/drift-prod
          include-hidden-files: true
          overwrite: true
          retention-days: 7
