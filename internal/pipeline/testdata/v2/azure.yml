# terrace pipeline: format_version=2 system=azure shards=1 tree="."
# Do not edit. Change the ci block of terrace.hcl, and run: terrace ci azure --write
# Order: shared, then prod (protected)

trigger:
  branches:
    include: [main]
pr:
  branches:
    include: [main]
schedules:
  - cron: "17 5 * * *"
    displayName: drift
    branches:
      include: [main]
    always: "true"
parameters:
  - name: allow_destroy
    displayName: Delete and replace in this protected environment
    type: string
    default: (none)
    values: [(none), shared, prod, (all)]
  - name: allow_unreviewed
    displayName: Apply deferred stacks, unreviewed, in this environment
    type: string
    default: (none)
    values: [(none), shared, prod, (all)]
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
            fetchDepth: "1"
            persistCredentials: "false"
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              cd "$BUILD_SOURCESDIRECTORY"
              terrace check
              terrace ci azure --check
            name: terrace
            displayName: check
            target:
              commands: restricted
  - stage: pull_request
    dependsOn: [check]
    condition: and(succeeded(), eq(variables['Build.Reason'], 'PullRequest'), ne(variables['System.PullRequest.IsFork'], 'True'))
    jobs:
      - job: pr__shared
        displayName: plan changes to shared
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-shared
        steps:
          - checkout: self
            fetchDepth: "2"
            persistCredentials: "false"
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"
              terrace run-all plan --env=shared --changed HEAD^1 --hold-deletions -lock=false --out-dir "$out/pr-shared/bundle" --summary-file "$out/pr-shared/summary.json"
            name: terrace
            displayName: plan changes to shared
            target:
              commands: restricted
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/pr-shared"
              mkdir -p "$out"
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/pr-shared
              ArtifactName: pr-shared
      - job: pr__prod
        displayName: plan changes to prod
        dependsOn: [pr__shared]
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-prod
        steps:
          - checkout: self
            fetchDepth: "2"
            persistCredentials: "false"
          - task: DownloadBuildArtifacts@1
            inputs:
              buildType: current
              downloadType: single
              artifactName: pr-shared
              downloadPath: $(Build.SourcesDirectory)/.terrace/ci
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"
              terrace ci merge --out-dir "$out/pr-prod/bundle" "$out/pr-shared/bundle"
              terrace run-all plan --env=prod --changed HEAD^1 -lock=false --out-dir "$out/pr-prod/bundle" --summary-file "$out/pr-prod/summary.json"
            name: terrace
            displayName: plan changes to prod
            target:
              commands: restricted
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/pr-prod"
              mkdir -p "$out"
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/pr-prod
              ArtifactName: pr-prod
      - job: summary
        displayName: summary
        dependsOn: [pr__shared, pr__prod]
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
              artifactName: pr-shared
              downloadPath: $(Build.SourcesDirectory)/.terrace/ci
          - task: DownloadBuildArtifacts@1
            continueOnError: true
            inputs:
              buildType: current
              downloadType: single
              artifactName: pr-prod
              downloadPath: $(Build.SourcesDirectory)/.terrace/ci
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"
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
            name: terrace
            displayName: summary
            target:
              commands: restricted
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
  - stage: deploy__shared
    displayName: shared
    dependsOn: [check]
    condition: and(succeeded(), eq(variables['Build.SourceBranch'], 'refs/heads/main'), not(eq(variables['Build.Reason'], 'Schedule')))
    lockBehavior: sequential
    jobs:
      - job: plan__shared
        displayName: plan shared
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-shared
        steps:
          - checkout: self
            fetchDepth: "1"
            persistCredentials: "true"
          - bash: |
              set -e
              cd "$BUILD_SOURCESDIRECTORY"
              git fetch --quiet --no-tags origin refs/heads/main
              if ! git diff --quiet HEAD FETCH_HEAD --; then
                echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
                exit 3
              fi
            displayName: Stop if the branch has moved on
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"
              terrace run-all plan --env=shared --hold-deletions -lock=false --out-dir "$out/plan-shared/bundle" --summary-file "$out/plan-shared/summary.json" --summary-file "$out/plan-shared/summary.md" --summary-file "$out/plan-shared/summary.html"
            name: terrace
            displayName: plan shared
            target:
              commands: restricted
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/plan-shared"
              mkdir -p "$out"
              if [ -f "$out/summary.md" ]; then
                cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/plan-shared.md"
                echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/plan-shared.md"
              fi
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/plan-shared
              ArtifactName: plan-shared
      - deployment: apply__shared
        displayName: apply shared
        dependsOn: [plan__shared]
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-apply-shared
        environment: terrace-apply-shared
        strategy:
          runOnce:
            deploy:
              steps:
                - checkout: self
                  fetchDepth: "1"
                  persistCredentials: "true"
                - download: none
                - bash: |
                    set -e
                    cd "$BUILD_SOURCESDIRECTORY"
                    git fetch --quiet --no-tags origin refs/heads/main
                    if ! git diff --quiet HEAD FETCH_HEAD --; then
                      echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
                      exit 3
                    fi
                  displayName: Stop if the branch has moved on
                  condition: and(succeeded(), ne(variables['System.StageAttempt'], '1'))
                - task: DownloadBuildArtifacts@1
                  inputs:
                    buildType: current
                    downloadType: single
                    artifactName: plan-shared
                    downloadPath: $(Build.SourcesDirectory)/.terrace/ci
                - bash: |
                    set -e
                    command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
                    case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
                    out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
                    cd "$BUILD_SOURCESDIRECTORY"
                    set --
                    case "${TERRACE_ALLOW_DESTROY_IN:-}" in "shared" | "(all)") set -- "$@" --allow-destroy ;; esac
                    case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "shared" | "(all)") set -- "$@" --allow-unreviewed ;; esac
                    terrace ci merge --out-dir "$out/apply-shared/bundle" "$out/plan-shared/bundle"
                    exec terrace run-all apply --env=shared --hold-deletions --non-interactive -lock-timeout=5m --out-dir "$out/apply-shared/bundle" --summary-file "$out/apply-shared/summary.json" --summary-file "$out/apply-shared/summary.md" --summary-file "$out/apply-shared/summary.html" "$@"
                  name: terrace
                  displayName: apply shared
                  target:
                    commands: restricted
                  env:
                    TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
                    TERRACE_ALLOW_DESTROY_IN: ${{ parameters.allow_destroy }}
                    TERRACE_ALLOW_UNREVIEWED_IN: ${{ parameters.allow_unreviewed }}
                - bash: |
                    if grep -Eq '"holds_deletions": *true' "$BUILD_SOURCESDIRECTORY/.terrace/ci/apply-shared/summary.json"; then
                      echo "##vso[task.setvariable variable=deletions;isOutput=true]some"
                    fi
                  name: terrace_deletions
                  displayName: Look for deletions
                - bash: |
                    out="$BUILD_SOURCESDIRECTORY/.terrace/ci/apply-shared"
                    mkdir -p "$out"
                    if [ -f "$out/summary.md" ]; then
                      cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/apply-shared.md"
                      echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/apply-shared.md"
                    fi
                  displayName: Gather the results
                  condition: always()
                - task: PublishBuildArtifacts@1
                  condition: always()
                  inputs:
                    PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/apply-shared
                    ArtifactName: apply-shared
  - stage: deploy__prod
    displayName: prod
    dependsOn: [deploy__shared]
    condition: and(succeeded(), eq(variables['Build.SourceBranch'], 'refs/heads/main'), not(eq(variables['Build.Reason'], 'Schedule')))
    lockBehavior: sequential
    jobs:
      - job: plan__prod
        displayName: plan prod
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-prod
        steps:
          - checkout: self
            fetchDepth: "1"
            persistCredentials: "true"
          - bash: |
              set -e
              cd "$BUILD_SOURCESDIRECTORY"
              git fetch --quiet --no-tags origin refs/heads/main
              if ! git diff --quiet HEAD FETCH_HEAD --; then
                echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
                exit 3
              fi
            displayName: Stop if the branch has moved on
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"
              code=0
              terrace run-all plan --env=prod -lock=false --out-dir "$out/plan-prod/bundle" --summary-file "$out/plan-prod/summary.json" --summary-file "$out/plan-prod/summary.md" --summary-file "$out/plan-prod/summary.html" -detailed-exitcode || code=$?
              case "$code" in
                0) echo "##vso[task.setvariable variable=changes;isOutput=true]none" ;;
                2) test -f "$out/plan-prod/summary.json" ;;
                *) exit "$code" ;;
              esac
            name: terrace
            displayName: plan prod
            target:
              commands: restricted
            env:
              TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/plan-prod"
              mkdir -p "$out"
              if [ -f "$out/summary.md" ]; then
                cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/plan-prod.md"
                echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/plan-prod.md"
              fi
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/plan-prod
              ArtifactName: plan-prod
      - job: approve__prod
        displayName: approve prod
        dependsOn: [plan__prod]
        condition: and(succeeded(), not(eq(dependencies.plan__prod.outputs['terrace.changes'], 'none')))
        pool: server
        timeoutInMinutes: "10090"
        steps:
          - task: ManualValidation@1
            timeoutInMinutes: 10080
            inputs:
              notifyUsers: ""
              onTimeout: reject
              instructions: Read the plan of prod on this run's page. Resume applies it.
      - deployment: apply__prod
        displayName: apply prod
        dependsOn: [approve__prod]
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-apply-prod
        environment: terrace-apply-prod
        strategy:
          runOnce:
            deploy:
              steps:
                - checkout: self
                  fetchDepth: "1"
                  persistCredentials: "true"
                - download: none
                - bash: |
                    set -e
                    cd "$BUILD_SOURCESDIRECTORY"
                    git fetch --quiet --no-tags origin refs/heads/main
                    if ! git diff --quiet HEAD FETCH_HEAD --; then
                      echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
                      exit 3
                    fi
                  displayName: Stop if the branch has moved on
                  condition: and(succeeded(), ne(variables['System.StageAttempt'], '1'))
                - task: DownloadBuildArtifacts@1
                  inputs:
                    buildType: current
                    downloadType: single
                    artifactName: plan-prod
                    downloadPath: $(Build.SourcesDirectory)/.terrace/ci
                - bash: |
                    set -e
                    command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
                    case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
                    out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
                    cd "$BUILD_SOURCESDIRECTORY"
                    set --
                    case "${TERRACE_ALLOW_DESTROY_IN:-}" in "prod" | "(all)") set -- "$@" --allow-destroy ;; esac
                    case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "prod" | "(all)") set -- "$@" --allow-unreviewed ;; esac
                    exec terrace run-all apply --env=prod --non-interactive -lock-timeout=5m --out-dir "$out/plan-prod/bundle" --summary-file "$out/apply-prod/summary.json" --summary-file "$out/apply-prod/summary.md" --summary-file "$out/apply-prod/summary.html" "$@"
                  name: terrace
                  displayName: apply prod
                  target:
                    commands: restricted
                  env:
                    TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
                    TERRACE_ALLOW_DESTROY_IN: ${{ parameters.allow_destroy }}
                    TERRACE_ALLOW_UNREVIEWED_IN: ${{ parameters.allow_unreviewed }}
                - bash: |
                    out="$BUILD_SOURCESDIRECTORY/.terrace/ci/apply-prod"
                    mkdir -p "$out"
                    if [ -f "$out/summary.md" ]; then
                      cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/apply-prod.md"
                      echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/apply-prod.md"
                    fi
                  displayName: Gather the results
                  condition: always()
                - task: PublishBuildArtifacts@1
                  condition: always()
                  inputs:
                    PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/apply-prod
                    ArtifactName: apply-prod
  - stage: finish__shared
    displayName: finish deletions in shared
    dependsOn: [deploy__shared, deploy__prod]
    condition: and(not(canceled()), in(dependencies.deploy__shared.result, 'Succeeded', 'SucceededWithIssues'), in(dependencies.deploy__prod.result, 'Succeeded', 'SucceededWithIssues'), eq(dependencies.deploy__shared.outputs['apply__shared.apply__shared.terrace_deletions.deletions'], 'some'))
    lockBehavior: sequential
    jobs:
      - deployment: finish__shared
        displayName: finish deletions in shared
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-apply-shared
        environment: terrace-apply-shared
        strategy:
          runOnce:
            deploy:
              steps:
                - checkout: self
                  fetchDepth: "1"
                  persistCredentials: "true"
                - download: none
                - bash: |
                    set -e
                    cd "$BUILD_SOURCESDIRECTORY"
                    git fetch --quiet --no-tags origin refs/heads/main
                    if ! git diff --quiet HEAD FETCH_HEAD --; then
                      echo "main has moved on, so this run applies nothing more. Use the run of its newest commit, or start one." >&2
                      exit 3
                    fi
                  displayName: Stop if the branch has moved on
                - task: DownloadBuildArtifacts@1
                  inputs:
                    buildType: current
                    downloadType: single
                    artifactName: apply-shared
                    downloadPath: $(Build.SourcesDirectory)/.terrace/ci
                - bash: |
                    set -e
                    command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
                    case "${TERRACE_PLAN_KEY:-}" in "" | \$\(*) echo "The secret TERRACE_PLAN_KEY is not set. Bundles hold secrets, and travel only encrypted." >&2; exit 1 ;; esac
                    out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
                    cd "$BUILD_SOURCESDIRECTORY"
                    set --
                    case "${TERRACE_ALLOW_DESTROY_IN:-}" in "shared" | "(all)") set -- "$@" --allow-destroy ;; esac
                    case "${TERRACE_ALLOW_UNREVIEWED_IN:-}" in "shared" | "(all)") set -- "$@" --allow-unreviewed ;; esac
                    exec terrace run-all apply --env=shared --finish-deletions --non-interactive -lock-timeout=5m --out-dir "$out/apply-shared/bundle" --summary-file "$out/finish-shared/summary.json" --summary-file "$out/finish-shared/summary.md" --summary-file "$out/finish-shared/summary.html" "$@"
                  name: terrace
                  displayName: finish deletions in shared
                  target:
                    commands: restricted
                  env:
                    TERRACE_PLAN_KEY: $(TERRACE_PLAN_KEY)
                    TERRACE_ALLOW_DESTROY_IN: ${{ parameters.allow_destroy }}
                    TERRACE_ALLOW_UNREVIEWED_IN: ${{ parameters.allow_unreviewed }}
                - bash: |
                    out="$BUILD_SOURCESDIRECTORY/.terrace/ci/finish-shared"
                    mkdir -p "$out"
                    if [ -f "$out/summary.md" ]; then
                      cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/finish-shared.md"
                      echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/finish-shared.md"
                    fi
                  displayName: Gather the results
                  condition: always()
                - task: PublishBuildArtifacts@1
                  condition: always()
                  inputs:
                    PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/finish-shared
                    ArtifactName: finish-shared
  - stage: drift
    dependsOn: []
    condition: eq(variables['Build.Reason'], 'Schedule')
    jobs:
      - job: drift__shared
        displayName: drift shared
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-shared
        steps:
          - checkout: self
            fetchDepth: "1"
            persistCredentials: "false"
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"
              terrace drift --env=shared --summary-file "$out/drift-shared/summary.json" --summary-file "$out/drift-shared/summary.md" --summary-file "$out/drift-shared/summary.html"
            name: terrace
            displayName: drift shared
            target:
              commands: restricted
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/drift-shared"
              mkdir -p "$out"
              if [ -f "$out/summary.md" ]; then
                cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/drift-shared.md"
                echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/drift-shared.md"
              fi
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/drift-shared
              ArtifactName: drift-shared
      - job: drift__prod
        displayName: drift prod
        pool:
          vmImage: ubuntu-latest
        timeoutInMinutes: "360"
        workspace:
          clean: all
        variables:
          - group: terrace
          - group: terrace-plan-prod
        steps:
          - checkout: self
            fetchDepth: "1"
            persistCredentials: "false"
          - bash: |
              set -e
              command -v terrace >/dev/null || { echo "terrace is not on PATH. Set install in the ci block of terrace.hcl." >&2; exit 1; }
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci"
              cd "$BUILD_SOURCESDIRECTORY"
              terrace drift --env=prod --no-inventory --summary-file "$out/drift-prod/summary.json" --summary-file "$out/drift-prod/summary.md" --summary-file "$out/drift-prod/summary.html"
            name: terrace
            displayName: drift prod
            target:
              commands: restricted
          - bash: |
              out="$BUILD_SOURCESDIRECTORY/.terrace/ci/drift-prod"
              mkdir -p "$out"
              if [ -f "$out/summary.md" ]; then
                cp "$out/summary.md" "$AGENT_TEMPDIRECTORY/drift-prod.md"
                echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/drift-prod.md"
              fi
            displayName: Gather the results
            condition: always()
          - task: PublishBuildArtifacts@1
            condition: always()
            inputs:
              PathtoPublish: $(Build.SourcesDirectory)/.terrace/ci/drift-prod
              ArtifactName: drift-prod
