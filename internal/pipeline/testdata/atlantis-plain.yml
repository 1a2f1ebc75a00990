# terrace pipeline: format_version=3 system=atlantis shards=1 tree="."
# Do not edit. Change the ci block of terrace.hcl, and run: terrace ci atlantis --write
# Order: shared, then prod (protected)

version: 3
parallel_plan: false
parallel_apply: false
abort_on_execution_order_fail: true
projects:
  - name: shared
    dir: .
    branch: /^main$/
    workflow: terrace-shared
    execution_order_group: 0
    autoplan:
      when_modified: ['**/*']
  - name: prod
    dir: .
    branch: /^main$/
    workflow: terrace-prod
    execution_order_group: 1
    depends_on: [shared]
    autoplan:
      when_modified: ['**/*']
    apply_requirements: [approved, mergeable, undiverged]
workflows:
  terrace-shared:
    plan:
      steps:
        - run: |
            set -ef
            out="$DIR/.terragrunt-cache/atlantis/cdb4ee2a"
            cd "$DIR"
            terrace ci atlantis --check
            rm -f "$out/shared.applied" "$PLANFILE"
            terrace run-all plan --env=shared --no-color --out-dir "$out/bundle" --hold-deletions -lock=false
            echo "The plans are in $out/bundle." >"$PLANFILE"
    apply:
      steps:
        - run: |
            set -ef
            out="$DIR/.terragrunt-cache/atlantis/cdb4ee2a"
            cd "$DIR"
            granted=
            for word in $(printf %s "${COMMENT_ARGS:-}" | tr -d '\\' | tr , ' '); do
              case "$word" in
                --allow-destroy | --allow-unreviewed) granted="$granted $word" ;;
                *) echo "An apply takes only --allow-destroy and --allow-unreviewed." >&2; exit 1 ;;
              esac
            done
            terrace run-all apply --env=shared --no-color --out-dir "$out/bundle" --hold-deletions --non-interactive -lock-timeout=5m $granted
            echo "$granted" >"$out/shared.applied"
            for id in shared prod; do [ -f "$out/$id.applied" ] || exit 0; done
            read -r granted <"$out/shared.applied"
            terrace run-all apply --env=shared --no-color --out-dir "$out/bundle" --finish-deletions --non-interactive -lock-timeout=5m $granted
  terrace-prod:
    plan:
      steps:
        - run: |
            set -ef
            out="$DIR/.terragrunt-cache/atlantis/cdb4ee2a"
            cd "$DIR"
            rm -f "$out/prod.applied" "$PLANFILE"
            terrace run-all plan --env=prod --no-color --out-dir "$out/bundle" -lock=false
            echo "The plans are in $out/bundle." >"$PLANFILE"
    apply:
      steps:
        - run: |
            set -ef
            out="$DIR/.terragrunt-cache/atlantis/cdb4ee2a"
            cd "$DIR"
            granted=
            for word in $(printf %s "${COMMENT_ARGS:-}" | tr -d '\\' | tr , ' '); do
              case "$word" in
                --allow-destroy | --allow-unreviewed) granted="$granted $word" ;;
                *) echo "An apply takes only --allow-destroy and --allow-unreviewed." >&2; exit 1 ;;
              esac
            done
            terrace run-all apply --env=prod --no-color --out-dir "$out/bundle" --non-interactive -lock-timeout=5m $granted
            echo "$granted" >"$out/prod.applied"
            for id in shared prod; do [ -f "$out/$id.applied" ] || exit 0; done
            read -r granted <"$out/shared.applied"
            terrace run-all apply --env=shared --no-color --out-dir "$out/bundle" --finish-deletions --non-interactive -lock-timeout=5m $granted
