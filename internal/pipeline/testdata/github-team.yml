# terrace pipeline: format_version=3 system=github shards=2 tree="infra"
# Do not edit. Change the ci block of terrace.hcl, and run: terrace ci github --write
# Order: prod-eu-it-s-home-77872ece (protected)

name: terrace infra
on:
  pull_request:
    branches: [release/live]
    paths: [.github/workflows/infra.yml, infra, infra/**]
  push:
    branches: [release/live]
    paths: [.github/workflows/infra.yml, infra, infra/**]
  workflow_dispatch:
    inputs:
      allow_destroy:
        description: Delete and replace in this protected environment
        type: choice
        default: (none)
        options: [(none), prod-eu-it-s-home-77872ece, (all)]
      allow_unreviewed:
        description: Apply deferred stacks, unreviewed, in this environment
        type: choice
        default: (none)
        options: [(none), prod-eu-it-s-home-77872ece, (all)]
permissions: {}
concurrency:
  group: terrace-infra-${{ github.event_name == 'schedule' && 'drift' || github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
defaults:
  run:
    shell: bash
jobs:
  check:
    name: check
    if: ${{ github.event_name != 'schedule' }}
    runs-on:
      - self-hosted
      - linux
    permissions:
      contents: read
    timeout-minutes: 90
    env:
      TG_PARALLELISM: "4"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: ${{ github.ref == 'refs/heads/release/live' && github.event_name != 'schedule' }}
      - name: Stop if the branch has moved on
        if: ${{ github.ref == 'refs/heads/release/live' && github.event_name != 'schedule' }}
        run: |
          set -e
          cd "$GITHUB_WORKSPACE"
          git fetch --quiet --no-tags origin refs/heads/release/live
          if ! git diff --quiet HEAD FETCH_HEAD -- infra; then
            echo "release/live has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
            exit 3
          fi
      - name: Install
        run: |
          set -e
          export TERRACE_BIN="$RUNNER_TEMP/terrace/bin"
          mkdir -p "$TERRACE_BIN"
          export PATH="$TERRACE_BIN:$PATH"
          echo "$TERRACE_BIN" >>"$GITHUB_PATH"
          cp /opt/tools/terrace "$TERRACE_BIN"
          cp /opt/tools/tofu "$TERRACE_BIN"
      - name: check
        id: terrace
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          cd "$GITHUB_WORKSPACE"/infra
          terrace check --download
          terrace ci github --check
  pr1-prod-eu-it-s-home-77872ece:
    name: plan changes to prod-eu-it-s-home-77872ece 1/2
    needs: [check]
    if: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on:
      - self-hosted
      - linux
    permissions:
      contents: read
    environment: plan-prod-eu-it-s-home-77872ece
    timeout-minutes: 90
    env:
      TG_PARALLELISM: "4"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install
        run: |
          set -e
          export TERRACE_BIN="$RUNNER_TEMP/terrace/bin"
          mkdir -p "$TERRACE_BIN"
          export PATH="$TERRACE_BIN:$PATH"
          echo "$TERRACE_BIN" >>"$GITHUB_PATH"
          cp /opt/tools/terrace "$TERRACE_BIN"
          cp /opt/tools/tofu "$TERRACE_BIN"
      - name: plan changes to prod-eu-it-s-home-77872ece 1/2
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"/infra
          terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --changed HEAD^1 --shard 1/2 -lock=false --out-dir "$out/pr1-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/pr1-prod-eu-it-s-home-77872ece/summary.json"
      - name: Keep the logs and any unsaved state
        if: ${{ always() }}
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || exit 0
          cd "$GITHUB_WORKSPACE"/infra
          terrace ci keep "$GITHUB_WORKSPACE/.terrace/ci/pr1-prod-eu-it-s-home-77872ece"
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: pr1-prod-eu-it-s-home-77872ece
          path: .terrace/ci/pr1-prod-eu-it-s-home-77872ece
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  pr2-prod-eu-it-s-home-77872ece:
    name: plan changes to prod-eu-it-s-home-77872ece 2/2
    needs: [check]
    if: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on:
      - self-hosted
      - linux
    permissions:
      contents: read
    environment: plan-prod-eu-it-s-home-77872ece
    timeout-minutes: 90
    env:
      TG_PARALLELISM: "4"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install
        run: |
          set -e
          export TERRACE_BIN="$RUNNER_TEMP/terrace/bin"
          mkdir -p "$TERRACE_BIN"
          export PATH="$TERRACE_BIN:$PATH"
          echo "$TERRACE_BIN" >>"$GITHUB_PATH"
          cp /opt/tools/terrace "$TERRACE_BIN"
          cp /opt/tools/tofu "$TERRACE_BIN"
      - name: plan changes to prod-eu-it-s-home-77872ece 2/2
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"/infra
          terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --changed HEAD^1 --shard 2/2 -lock=false --out-dir "$out/pr2-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/pr2-prod-eu-it-s-home-77872ece/summary.json"
      - name: Keep the logs and any unsaved state
        if: ${{ always() }}
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || exit 0
          cd "$GITHUB_WORKSPACE"/infra
          terrace ci keep "$GITHUB_WORKSPACE/.terrace/ci/pr2-prod-eu-it-s-home-77872ece"
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: pr2-prod-eu-it-s-home-77872ece
          path: .terrace/ci/pr2-prod-eu-it-s-home-77872ece
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  summary:
    name: summary
    needs: [check, pr1-prod-eu-it-s-home-77872ece, pr2-prod-eu-it-s-home-77872ece]
    if: ${{ !cancelled() && github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository && needs.check.result == 'success' }}
    runs-on:
      - self-hosted
      - linux
    permissions:
      contents: read
      pull-requests: write
    timeout-minutes: 90
    env:
      TG_PARALLELISM: "4"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          name: pr1-prod-eu-it-s-home-77872ece
          path: .terrace/ci/pr1-prod-eu-it-s-home-77872ece
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          name: pr2-prod-eu-it-s-home-77872ece
          path: .terrace/ci/pr2-prod-eu-it-s-home-77872ece
      - name: Install
        run: |
          set -e
          export TERRACE_BIN="$RUNNER_TEMP/terrace/bin"
          mkdir -p "$TERRACE_BIN"
          export PATH="$TERRACE_BIN:$PATH"
          echo "$TERRACE_BIN" >>"$GITHUB_PATH"
          cp /opt/tools/terrace "$TERRACE_BIN"
          cp /opt/tools/tofu "$TERRACE_BIN"
      - name: summary
        id: terrace
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"/infra
          set --
          missing=
          for job in pr1-prod-eu-it-s-home-77872ece pr2-prod-eu-it-s-home-77872ece; do
            if [ -f "$out/$job/summary.json" ]; then set -- "$@" "$out/$job/summary.json"; else missing="$missing $job"; fi
          done
          uncommented=
          terrace ci comment --missing "$missing" "$@" || uncommented=1
          [ "$#" -gt 0 ] || { echo "No plan left a result. See the jobs before this one." >&2; exit 1; }
          terrace summary "$@"
          terrace summary "$@" --summary-file "$out/plan.md" --summary-file "$out/summary/summary.json" --summary-file "$out/summary/summary.html"
          { [ -z "$missing" ] || printf '**This plan is incomplete.** No result from:%s\n\n' "$missing"; cat "$out/plan.md"; } >"$out/summary/summary.md"
          [ -z "$missing" ] || { echo "This plan is incomplete. No result from:$missing" >&2; exit 1; }
          [ -z "$uncommented" ] || { echo "The comment is not up to date. See the error above." >&2; exit 1; }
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
  plan1-prod-eu-it-s-home-77872ece:
    name: plan prod-eu-it-s-home-77872ece 1/2
    needs: [check]
    if: ${{ !cancelled() && github.ref == 'refs/heads/release/live' && github.event_name != 'schedule' && needs.check.result == 'success' }}
    runs-on:
      - self-hosted
      - linux
    permissions:
      contents: read
    environment: plan-prod-eu-it-s-home-77872ece
    outputs:
      changes: ${{ steps.terrace.outputs.changes }}
    timeout-minutes: 90
    env:
      TG_PARALLELISM: "4"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install
        run: |
          set -e
          export TERRACE_BIN="$RUNNER_TEMP/terrace/bin"
          mkdir -p "$TERRACE_BIN"
          export PATH="$TERRACE_BIN:$PATH"
          echo "$TERRACE_BIN" >>"$GITHUB_PATH"
          cp /opt/tools/terrace "$TERRACE_BIN"
          cp /opt/tools/tofu "$TERRACE_BIN"
      - name: plan prod-eu-it-s-home-77872ece 1/2
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"/infra
          code=0
          terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --shard 1/2 -lock=false --out-dir "$out/plan1-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/plan1-prod-eu-it-s-home-77872ece/summary.json" --summary-file "$out/plan1-prod-eu-it-s-home-77872ece/summary.md" --summary-file "$out/plan1-prod-eu-it-s-home-77872ece/summary.html" -detailed-exitcode || code=$?
          case "$code" in
            0) echo changes=none >>"$GITHUB_OUTPUT" ;;
            2) test -f "$out/plan1-prod-eu-it-s-home-77872ece/summary.json" ;;
            *) exit "$code" ;;
          esac
      - name: Keep the logs and any unsaved state
        if: ${{ always() }}
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || exit 0
          cd "$GITHUB_WORKSPACE"/infra
          terrace ci keep "$GITHUB_WORKSPACE/.terrace/ci/plan1-prod-eu-it-s-home-77872ece"
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/plan1-prod-eu-it-s-home-77872ece/summary.md ]; then cat .terrace/ci/plan1-prod-eu-it-s-home-77872ece/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: plan1-prod-eu-it-s-home-77872ece
          path: .terrace/ci/plan1-prod-eu-it-s-home-77872ece
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  plan2-prod-eu-it-s-home-77872ece:
    name: plan prod-eu-it-s-home-77872ece 2/2
    needs: [check]
    if: ${{ !cancelled() && github.ref == 'refs/heads/release/live' && github.event_name != 'schedule' && needs.check.result == 'success' }}
    runs-on:
      - self-hosted
      - linux
    permissions:
      contents: read
    environment: plan-prod-eu-it-s-home-77872ece
    outputs:
      changes: ${{ steps.terrace.outputs.changes }}
    timeout-minutes: 90
    env:
      TG_PARALLELISM: "4"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install
        run: |
          set -e
          export TERRACE_BIN="$RUNNER_TEMP/terrace/bin"
          mkdir -p "$TERRACE_BIN"
          export PATH="$TERRACE_BIN:$PATH"
          echo "$TERRACE_BIN" >>"$GITHUB_PATH"
          cp /opt/tools/terrace "$TERRACE_BIN"
          cp /opt/tools/tofu "$TERRACE_BIN"
      - name: plan prod-eu-it-s-home-77872ece 2/2
        id: terrace
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
          case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
          out="$GITHUB_WORKSPACE/.terrace/ci"
          cd "$GITHUB_WORKSPACE"/infra
          code=0
          terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --shard 2/2 -lock=false --out-dir "$out/plan2-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/plan2-prod-eu-it-s-home-77872ece/summary.json" --summary-file "$out/plan2-prod-eu-it-s-home-77872ece/summary.md" --summary-file "$out/plan2-prod-eu-it-s-home-77872ece/summary.html" -detailed-exitcode || code=$?
          case "$code" in
            0) echo changes=none >>"$GITHUB_OUTPUT" ;;
            2) test -f "$out/plan2-prod-eu-it-s-home-77872ece/summary.json" ;;
            *) exit "$code" ;;
          esac
      - name: Keep the logs and any unsaved state
        if: ${{ always() }}
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || exit 0
          cd "$GITHUB_WORKSPACE"/infra
          terrace ci keep "$GITHUB_WORKSPACE/.terrace/ci/plan2-prod-eu-it-s-home-77872ece"
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/plan2-prod-eu-it-s-home-77872ece/summary.md ]; then cat .terrace/ci/plan2-prod-eu-it-s-home-77872ece/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: plan2-prod-eu-it-s-home-77872ece
          path: .terrace/ci/plan2-prod-eu-it-s-home-77872ece
          include-hidden-files: true
          overwrite: true
          retention-days: 7
  apply-prod-eu-it-s-home-77872ece:
    name: apply prod-eu-it-s-home-77872ece
    needs: [plan1-prod-eu-it-s-home-77872ece, plan2-prod-eu-it-s-home-77872ece]
    if: ${{ !cancelled() && github.ref == 'refs/heads/release/live' && github.event_name != 'schedule' && needs.plan1-prod-eu-it-s-home-77872ece.result == 'success' && needs.plan2-prod-eu-it-s-home-77872ece.result == 'success' && !(needs.plan1-prod-eu-it-s-home-77872ece.outputs.changes == 'none' && needs.plan2-prod-eu-it-s-home-77872ece.outputs.changes == 'none') }}
    runs-on:
      - self-hosted
      - linux
    permissions:
      contents: read
      actions: read
      id-token: write
    environment: apply-prod-eu-it-s-home-77872ece
    timeout-minutes: 90
    env:
      TG_PARALLELISM: "4"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: ${{ github.run_attempt != '1' }}
      - name: Stop if the branch has moved on
        if: ${{ github.run_attempt != '1' }}
        run: |
          set -e
          cd "$GITHUB_WORKSPACE"
          git fetch --quiet --no-tags origin refs/heads/release/live
          if ! git diff --quiet HEAD FETCH_HEAD -- infra; then
            echo "release/live has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
            exit 3
          fi
      - name: Stop unless an approval is required
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          set -e
          gh api "repos/$GITHUB_REPOSITORY/environments/apply-prod-eu-it-s-home-77872ece" --jq '.protection_rules[].type' >"$RUNNER_TEMP/rules"
          if ! grep -qx required_reviewers "$RUNNER_TEMP/rules"; then
            echo "prod-eu-it-s-home-77872ece is protected, but no one had to approve this. In the repository's settings, give the environment apply-prod-eu-it-s-home-77872ece required reviewers." >&2
            exit 3
          fi
      - uses: actions/download-artifact@v8
        with:
          name: plan1-prod-eu-it-s-home-77872ece
          path: .terrace/ci/plan1-prod-eu-it-s-home-77872ece
      - uses: actions/download-artifact@v8
        with:
          name: plan2-prod-eu-it-s-home-77872ece
          path: .terrace/ci/plan2-prod-eu-it-s-home-77872ece
      - name: Install
        run: |
          set -e
          export TERRACE_BIN="$RUNNER_TEMP/terrace/bin"
          mkdir -p "$TERRACE_BIN"
          export PATH="$TERRACE_BIN:$PATH"
          echo "$TERRACE_BIN" >>"$GITHUB_PATH"
          cp /opt/tools/terrace "$TERRACE_BIN"
          cp /opt/tools/tofu "$TERRACE_BIN"
      - name: Log in
        env:
          TOKEN: ${{ secrets.TOKEN }}
        run: ./log-in prod-eu-it-s-home-77872ece
      - name: apply prod-eu-it-s-home-77872ece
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
          cd "$GITHUB_WORKSPACE"/infra
          set --
          case "${TERRACE_ALLOW_DESTROY_IN:-}" in "prod-eu-it-s-home-77872ece" | "(all)") set -- "$@" --allow-destroy ;; esac
          case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "prod-eu-it-s-home-77872ece" | "(all)") set -- "$@" --allow-unreviewed ;; esac
          terrace ci merge --out-dir "$out/apply-prod-eu-it-s-home-77872ece/bundle" "$out/plan1-prod-eu-it-s-home-77872ece/bundle" "$out/plan2-prod-eu-it-s-home-77872ece/bundle"
          exec terrace run-all apply '--env="Prod (EU), it'\''s '\$'HOME"' --non-interactive -lock-timeout=5m --out-dir "$out/apply-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/apply-prod-eu-it-s-home-77872ece/summary.json" --summary-file "$out/apply-prod-eu-it-s-home-77872ece/summary.md" --summary-file "$out/apply-prod-eu-it-s-home-77872ece/summary.html" "$@"
      - name: Keep the logs and any unsaved state
        if: ${{ always() }}
        env:
          TERRACE_PLAN_KEY: ${{ secrets.TERRACE_PLAN_KEY }}
        run: |
          set -e
          command -v terrace >/dev/null || exit 0
          cd "$GITHUB_WORKSPACE"/infra
          terrace ci keep "$GITHUB_WORKSPACE/.terrace/ci/apply-prod-eu-it-s-home-77872ece"
      - name: Show the summary
        if: ${{ always() }}
        run: if [ -f .terrace/ci/apply-prod-eu-it-s-home-77872ece/summary.md ]; then cat .terrace/ci/apply-prod-eu-it-s-home-77872ece/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: apply-prod-eu-it-s-home-77872ece
          path: .terrace/ci/apply-prod-eu-it-s-home-77872ece
          include-hidden-files: true
          overwrite: true
          retention-days: 7
