# terrace pipeline: format_version=3 system=azure shards=2 tree="infra"
# Do not edit. Change the ci block of terrace.hcl, and run: terrace ci azure --write
# Order: prod-eu-it-s-home-77872ece (protected)

trigger:
  branches:
    include: [release/live]
  paths:
    include: [azure-pipelines.yml, infra]
pr:
  branches:
    include: [release/live]
  paths:
    include: [azure-pipelines.yml, infra]
parameters:
  - name: allow_destroy
    displayName: Delete and replace in this protected environment
    type: string
    default: (none)
    values: [(none), prod-eu-it-s-home-77872ece, (all)]
  - name: allow_unreviewed
    displayName: Apply deferred stacks, unreviewed, in this environment
    type: string
    default: (none)
    values: [(none), prod-eu-it-s-home-77872ece, (all)]
stages:
  - stage: check
    dependsOn: []
    condition: not(eq(variables['Build.Reason'], 'Schedule'))
    jobs:
      - job: check
        displayName: check
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        steps:
          - checkout: self
            fetchDepth: "0"
            persistCredentials: "false"
          - bash: |
              set -e
              export TERRACE_BIN="$AGENT_TEMPDIRECTORY/terrace/bin"
              mkdir -p "$TERRACE_BIN"
              export PATH="$TERRACE_BIN:$PATH"
              echo "##vso[task.prependpath]$TERRACE_BIN"
              cp /opt/tools/terrace "$TERRACE_BIN"
              cp /opt/tools/tofu "$TERRACE_BIN"
            displayName: Install
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              cd "$BUILD_SOURCESDIRECTORY"/infra
              terrace check --download
              terrace ci azure --check
            name: terrace
            displayName: check
            target:
              commands: restricted
  - stage: pull_request
    dependsOn: [check]
    condition: and(succeeded(), eq(variables['Build.Reason'], 'PullRequest'), ne(variables['System.PullRequest.IsFork'], 'True'))
    jobs:
      - job: pr1__prod__eu__it__s__home__77872ece
        displayName: plan changes to prod-eu-it-s-home-77872ece 1/2
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-prod-eu-it-s-home-77872ece
        steps:
          - checkout: self
            fetchDepth: "0"
            persistCredentials: "false"
          - bash: |
              set -e
              export TERRACE_BIN="$AGENT_TEMPDIRECTORY/terrace/bin"
              mkdir -p "$TERRACE_BIN"
              export PATH="$TERRACE_BIN:$PATH"
              echo "##vso[task.prependpath]$TERRACE_BIN"
              cp /opt/tools/terrace "$TERRACE_BIN"
              cp /opt/tools/tofu "$TERRACE_BIN"
            displayName: Install
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"/infra
              terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --changed HEAD^1 --shard 1/2 -lock=false --out-dir "$out/pr1-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/pr1-prod-eu-it-s-home-77872ece/summary.json"
            name: terrace
            displayName: plan changes to prod-eu-it-s-home-77872ece 1/2
            target:
              commands: restricted
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              set -e
              command -v terrace >/dev/null || exit 0
              cd "$BUILD_SOURCESDIRECTORY"/infra
              terrace ci keep "$BUILD_SOURCESDIRECTORY/.terrace/ci/pr1-prod-eu-it-s-home-77872ece"
            displayName: Keep the logs and any unsaved state
            condition: always()
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/pr1-prod-eu-it-s-home-77872ece"
              mkdir -p "$out"
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/pr1-prod-eu-it-s-home-77872ece
              ArtifactName: pr1-prod-eu-it-s-home-77872ece
      - job: pr2__prod__eu__it__s__home__77872ece
        displayName: plan changes to prod-eu-it-s-home-77872ece 2/2
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-prod-eu-it-s-home-77872ece
        steps:
          - checkout: self
            fetchDepth: "0"
            persistCredentials: "false"
          - bash: |
              set -e
              export TERRACE_BIN="$AGENT_TEMPDIRECTORY/terrace/bin"
              mkdir -p "$TERRACE_BIN"
              export PATH="$TERRACE_BIN:$PATH"
              echo "##vso[task.prependpath]$TERRACE_BIN"
              cp /opt/tools/terrace "$TERRACE_BIN"
              cp /opt/tools/tofu "$TERRACE_BIN"
            displayName: Install
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"/infra
              terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --changed HEAD^1 --shard 2/2 -lock=false --out-dir "$out/pr2-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/pr2-prod-eu-it-s-home-77872ece/summary.json"
            name: terrace
            displayName: plan changes to prod-eu-it-s-home-77872ece 2/2
            target:
              commands: restricted
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              set -e
              command -v terrace >/dev/null || exit 0
              cd "$BUILD_SOURCESDIRECTORY"/infra
              terrace ci keep "$BUILD_SOURCESDIRECTORY/.terrace/ci/pr2-prod-eu-it-s-home-77872ece"
            displayName: Keep the logs and any unsaved state
            condition: always()
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/pr2-prod-eu-it-s-home-77872ece"
              mkdir -p "$out"
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/pr2-prod-eu-it-s-home-77872ece
              ArtifactName: pr2-prod-eu-it-s-home-77872ece
      - job: summary
        displayName: summary
        dependsOn: [pr1__prod__eu__it__s__home__77872ece, pr2__prod__eu__it__s__home__77872ece]
        condition: not(canceled())
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        steps:
          - checkout: self
            fetchDepth: "1"
            persistCredentials: "false"
          - task: DownloadBuildArtifacts@1
            continueOnError: true
            inputs:
              buildType: current
              downloadType: single
              artifactName: pr1-prod-eu-it-s-home-77872ece
              downloadPath: $(Build.SourcesDirectory)/.terrace/ci
          - task: DownloadBuildArtifacts@1
            continueOnError: true
            inputs:
              buildType: current
              downloadType: single
              artifactName: pr2-prod-eu-it-s-home-77872ece
              downloadPath: $(Build.SourcesDirectory)/.terrace/ci
          - bash: |
              set -e
              export TERRACE_BIN="$AGENT_TEMPDIRECTORY/terrace/bin"
              mkdir -p "$TERRACE_BIN"
              export PATH="$TERRACE_BIN:$PATH"
              echo "##vso[task.prependpath]$TERRACE_BIN"
              cp /opt/tools/terrace "$TERRACE_BIN"
              cp /opt/tools/tofu "$TERRACE_BIN"
            displayName: Install
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"/infra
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
            name: terrace
            displayName: summary
            target:
              commands: restricted
            env:
              SYSTEM_ACCESSTOKEN: $(System.AccessToken)
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/summary"
              mkdir -p "$out"
              if [ -f "$out/summary.md" ]; then
                cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/summary.md"
                echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/summary.md"
              fi
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/summary
              ArtifactName: summary
  - stage: deploy__prod__eu__it__s__home__77872ece
    displayName: prod-eu-it-s-home-77872ece
    dependsOn: [check]
    condition: and(succeeded(), eq(variables['Build.SourceBranch'], 'refs/heads/release/live'), not(eq(variables['Build.Reason'], 'Schedule')))
    lockBehavior: sequential
    jobs:
      - job: plan1__prod__eu__it__s__home__77872ece
        displayName: plan prod-eu-it-s-home-77872ece 1/2
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-prod-eu-it-s-home-77872ece
        steps:
          - checkout: self
            fetchDepth: "0"
            persistCredentials: "true"
          - bash: |
              set -e
              cd "$BUILD_SOURCESDIRECTORY"
              git fetch --quiet --no-tags origin refs/heads/release/live
              if ! git diff --quiet HEAD FETCH_HEAD -- infra; then
                echo "release/live has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
                exit 3
              fi
            displayName: Stop if the branch has moved on
          - bash: |
              set -e
              export TERRACE_BIN="$AGENT_TEMPDIRECTORY/terrace/bin"
              mkdir -p "$TERRACE_BIN"
              export PATH="$TERRACE_BIN:$PATH"
              echo "##vso[task.prependpath]$TERRACE_BIN"
              cp /opt/tools/terrace "$TERRACE_BIN"
              cp /opt/tools/tofu "$TERRACE_BIN"
            displayName: Install
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"/infra
              code=0
              terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --shard 1/2 -lock=false --out-dir "$out/plan1-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/plan1-prod-eu-it-s-home-77872ece/summary.json" --summary-file "$out/plan1-prod-eu-it-s-home-77872ece/summary.md" --summary-file "$out/plan1-prod-eu-it-s-home-77872ece/summary.html" -detailed-exitcode || code=$?
              case "$code" in
                0) echo "##vso[task.setvariable variable=changes;isOutput=true]none" ;;
                2) test -f "$out/plan1-prod-eu-it-s-home-77872ece/summary.json" ;;
                *) exit "$code" ;;
              esac
            name: terrace
            displayName: plan prod-eu-it-s-home-77872ece 1/2
            target:
              commands: restricted
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              set -e
              command -v terrace >/dev/null || exit 0
              cd "$BUILD_SOURCESDIRECTORY"/infra
              terrace ci keep "$BUILD_SOURCESDIRECTORY/.terrace/ci/plan1-prod-eu-it-s-home-77872ece"
            displayName: Keep the logs and any unsaved state
            condition: always()
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/plan1-prod-eu-it-s-home-77872ece"
              mkdir -p "$out"
              if [ -f "$out/summary.md" ]; then
                cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/plan1-prod-eu-it-s-home-77872ece.md"
                echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/plan1-prod-eu-it-s-home-77872ece.md"
              fi
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/plan1-prod-eu-it-s-home-77872ece
              ArtifactName: plan1-prod-eu-it-s-home-77872ece
      - job: plan2__prod__eu__it__s__home__77872ece
        displayName: plan prod-eu-it-s-home-77872ece 2/2
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-prod-eu-it-s-home-77872ece
        steps:
          - checkout: self
            fetchDepth: "0"
            persistCredentials: "true"
          - bash: |
              set -e
              cd "$BUILD_SOURCESDIRECTORY"
              git fetch --quiet --no-tags origin refs/heads/release/live
              if ! git diff --quiet HEAD FETCH_HEAD -- infra; then
                echo "release/live has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
                exit 3
              fi
            displayName: Stop if the branch has moved on
          - bash: |
              set -e
              export TERRACE_BIN="$AGENT_TEMPDIRECTORY/terrace/bin"
              mkdir -p "$TERRACE_BIN"
              export PATH="$TERRACE_BIN:$PATH"
              echo "##vso[task.prependpath]$TERRACE_BIN"
              cp /opt/tools/terrace "$TERRACE_BIN"
              cp /opt/tools/tofu "$TERRACE_BIN"
            displayName: Install
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"/infra
              code=0
              terrace run-all plan '--env="Prod (EU), it'\''s '\$'HOME"' --shard 2/2 -lock=false --out-dir "$out/plan2-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/plan2-prod-eu-it-s-home-77872ece/summary.json" --summary-file "$out/plan2-prod-eu-it-s-home-77872ece/summary.md" --summary-file "$out/plan2-prod-eu-it-s-home-77872ece/summary.html" -detailed-exitcode || code=$?
              case "$code" in
                0) echo "##vso[task.setvariable variable=changes;isOutput=true]none" ;;
                2) test -f "$out/plan2-prod-eu-it-s-home-77872ece/summary.json" ;;
                *) exit "$code" ;;
              esac
            name: terrace
            displayName: plan prod-eu-it-s-home-77872ece 2/2
            target:
              commands: restricted
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              set -e
              command -v terrace >/dev/null || exit 0
              cd "$BUILD_SOURCESDIRECTORY"/infra
              terrace ci keep "$BUILD_SOURCESDIRECTORY/.terrace/ci/plan2-prod-eu-it-s-home-77872ece"
            displayName: Keep the logs and any unsaved state
            condition: always()
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/plan2-prod-eu-it-s-home-77872ece"
              mkdir -p "$out"
              if [ -f "$out/summary.md" ]; then
                cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/plan2-prod-eu-it-s-home-77872ece.md"
                echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/plan2-prod-eu-it-s-home-77872ece.md"
              fi
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/plan2-prod-eu-it-s-home-77872ece
              ArtifactName: plan2-prod-eu-it-s-home-77872ece
      - job: approve__prod__eu__it__s__home__77872ece
        displayName: approve prod-eu-it-s-home-77872ece
        dependsOn: [plan1__prod__eu__it__s__home__77872ece, plan2__prod__eu__it__s__home__77872ece]
        condition: and(succeeded(), not(and(eq(dependencies.plan1__prod__eu__it__s__home__77872ece.outputs['terrace.changes'], 'none'), eq(dependencies.plan2__prod__eu__it__s__home__77872ece.outputs['terrace.changes'], 'none'))))
        pool: server
        timeoutInMinutes: "10090"
        steps:
          - task: ManualValidation@1
            timeoutInMinutes: 10080
            inputs:
              notifyUsers: one@example.com,two@example.com
              approvers: one@example.com,two@example.com
              onTimeout: reject
              instructions: Read the plan of prod-eu-it-s-home-77872ece on this run's page. Resume applies it.
      - deployment: apply__prod__eu__it__s__home__77872ece
        displayName: apply prod-eu-it-s-home-77872ece
        dependsOn: [approve__prod__eu__it__s__home__77872ece]
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-apply-prod-eu-it-s-home-77872ece
        environment: terrace-apply-prod-eu-it-s-home-77872ece
        strategy:
          runOnce:
            deploy:
              steps:
                - checkout: self
                  fetchDepth: "0"
                  persistCredentials: "true"
                - download: none
                - bash: |
                    set -e
                    cd "$BUILD_SOURCESDIRECTORY"
                    git fetch --quiet --no-tags origin refs/heads/release/live
                    if ! git diff --quiet HEAD FETCH_HEAD -- infra; then
                      echo "release/live has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
                      exit 3
                    fi
                  displayName: Stop if the branch has moved on
                  condition: and(succeeded(), ne(variables['System.StageAttempt'], '1'))
                - task: DownloadBuildArtifacts@1
                  inputs:
                    buildType: current
                    downloadType: single
                    artifactName: plan1-prod-eu-it-s-home-77872ece
                    downloadPath: $(Build.SourcesDirectory)/.terrace/ci
                - task: DownloadBuildArtifacts@1
                  inputs:
                    buildType: current
                    downloadType: single
                    artifactName: plan2-prod-eu-it-s-home-77872ece
                    downloadPath: $(Build.SourcesDirectory)/.terrace/ci
                - bash: |
                    set -e
                    export TERRACE_BIN="$AGENT_TEMPDIRECTORY/terrace/bin"
                    mkdir -p "$TERRACE_BIN"
                    export PATH="$TERRACE_BIN:$PATH"
                    echo "##vso[task.prependpath]$TERRACE_BIN"
                    cp /opt/tools/terrace "$TERRACE_BIN"
                    cp /opt/tools/tofu "$TERRACE_BIN"
                  displayName: Install
                - bash: ./log-in prod-eu-it-s-home-77872ece
                  continueOnError: "false"
                  displayName: Log in
                - bash: |
                    set -e
                    command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
                    case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
                    out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
                    cd "$BUILD_SOURCESDIRECTORY"/infra
                    set --
                    case "${TERRACE_ALLOW_DESTROY_IN:-}" in "prod-eu-it-s-home-77872ece" | "(all)") set -- "$@" --allow-destroy ;; esac
                    case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "prod-eu-it-s-home-77872ece" | "(all)") set -- "$@" --allow-unreviewed ;; esac
                    terrace ci merge --out-dir "$out/apply-prod-eu-it-s-home-77872ece/bundle" "$out/plan1-prod-eu-it-s-home-77872ece/bundle" "$out/plan2-prod-eu-it-s-home-77872ece/bundle"
                    exec terrace run-all apply '--env="Prod (EU), it'\''s '\$'HOME"' --non-interactive -lock-timeout=5m --out-dir "$out/apply-prod-eu-it-s-home-77872ece/bundle" --summary-file "$out/apply-prod-eu-it-s-home-77872ece/summary.json" --summary-file "$out/apply-prod-eu-it-s-home-77872ece/summary.md" --summary-file "$out/apply-prod-eu-it-s-home-77872ece/summary.html" "$@"
                  name: terrace
                  displayName: apply prod-eu-it-s-home-77872ece
                  target:
                    commands: restricted
                  env:
                    TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
                    TERRACE_ALLOW_DESTROY_IN: ${{ parameters.allow_destroy }}
                    TERRACE_ALLOW_UNREVIEWED_IN: ${{ parameters.allow_unreviewed }}
                    TOKEN: $(TOKEN)
                - bash: |
                    set -e
                    command -v terrace >/dev/null || exit 0
                    cd "$BUILD_SOURCESDIRECTORY"/infra
                    terrace ci keep "$BUILD_SOURCESDIRECTORY/.terrace/ci/apply-prod-eu-it-s-home-77872ece"
                  displayName: Keep the logs and any unsaved state
                  condition: always()
                  env:
                    TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
                - bash: |
                    out="$BUILD_SOURCESDIRECTORY/.terrace/ci/apply-prod-eu-it-s-home-77872ece"
                    mkdir -p "$out"
                    if [ -f "$out/summary.md" ]; then
                      cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/apply-prod-eu-it-s-home-77872ece.md"
                      echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/apply-prod-eu-it-s-home-77872ece.md"
                    fi
                  displayName: Gather the results
                  condition: always()
                - task: PublishBuildArtifacts@1
                  condition: always()
                  inputs:
                    PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/apply-prod-eu-it-s-home-77872ece
                    ArtifactName: apply-prod-eu-it-s-home-77872ece
