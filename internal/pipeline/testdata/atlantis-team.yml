# terrace pipeline: format_version=3 system=atlantis shards=1 tree="infra"
# Do not edit. Change the ci block of terrace.hcl, and run: terrace ci atlantis --write
# Order: prod-eu-it-s-home-77872ece (protected)

version: 3
parallel_plan: false
parallel_apply: false
abort_on_execution_order_fail: true
projects:
  - name: prod-eu-it-s-home-77872ece
    dir: .
    branch: /^release\/live$/
    workflow: terrace-prod-eu-it-s-home-77872ece
    execution_order_group: 0
    autoplan:
      when_modified: [atlantis.yaml, infra, infra/**/*]
    apply_requirements: [approved, mergeable, undiverged]
workflows:
  terrace-prod-eu-it-s-home-77872ece:
    plan:
      steps:
        - run: |
            set -ef
            out="$DIR/.terragrunt-cache/atlantis/infra"
            cd "$DIR"/infra
            terrace ci atlantis --check
            rm -f "$out/prod-eu-it-s-home-77872ece.applied" "$PLANFILE"
            terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --no-color --out-dir "$out/bundle" -lock=false
            echo "The plans are in $out/bundle." >"$PLANFILE"
    apply:
      steps:
        - run: |
            set -ef
            out="$DIR/.terragrunt-cache/atlantis/infra"
            cd "$DIR"/infra
            granted=
            for word in $(printf %s "${COMMENT_ARGS:-}" | tr -d '\\' | tr , ' '); do
              case "$word" in
                --allow-destroy | --allow-unreviewed) granted="$granted $word" ;;
                *) echo "An apply takes only --allow-destroy and --allow-unreviewed." >&2; exit 1 ;;
              esac
            done
            terrace run-all apply '--env="Prod (EU), it'\''s '\$'HOME"' --no-color --out-dir "$out/bundle" --non-interactive -lock-timeout=5m $granted
