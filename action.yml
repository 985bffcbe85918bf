name: kubedrift
description: Compare Kubernetes manifests with a cluster, and annotate every real difference
branding: {icon: git-pull-request, color: blue}

inputs:
  path:
    description: Manifest files, folders or URLs, one a line. With no source in any input, those of .kubedrift.yaml are compared
    default: ""
  kustomize:
    description: Kustomizations' folders, one a line
    default: ""
  helm-release:
    description: Helm releases as [NAMESPACE/]NAME, one a line; * matches any text
    default: ""
  helmfile:
    description: Helmfiles, one a line. A helmfile can run any program, so use only those that you trust
    default: ""
  flux:
    description: Clusters' folders of a Flux repository, one a line
    default: ""
  argocd:
    description: Files or folders of Argo CD's Applications and ApplicationSets, one a line
    default: ""
  base:
    description: The Git revision that the change is measured from, such as a pull request's base commit. The checkout must have it
    default: ""
  args:
    description: More arguments of kubedrift diff, one a line and unquoted, such as --context=staging
    default: ""
  fail-on:
    description: Which differences fail the step (any, drift or none). What could not be checked always does
    default: drift
  working-directory:
    description: The folder to run in
    default: .

outputs:
  exit-status:
    description: The exit status of kubedrift diff
    value: ${{ steps.diff.outputs.exit-status }}
  markdown:
    description: The path of a file that holds one pull request comment
    value: ${{ steps.diff.outputs.markdown }}
  json:
    description: The path of the JSON report; empty if nothing could be checked
    value: ${{ steps.diff.outputs.json }}

# Inputs travel in the environment, never through a shell. With -I, Python imports nothing from the checkout.
runs:
  using: composite
  steps:
    - name: Install kubedrift
      shell: bash
      run: |
        python3 -I -m venv "$RUNNER_TEMP/kubedrift"
        "$RUNNER_TEMP/kubedrift/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - name: Compare
      id: diff
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_KUSTOMIZE: ${{ inputs.kustomize }}
        INPUT_HELM_RELEASE: ${{ inputs.helm-release }}
        INPUT_HELMFILE: ${{ inputs.helmfile }}
        INPUT_FLUX: ${{ inputs.flux }}
        INPUT_ARGOCD: ${{ inputs.argocd }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
      run: |
        "$RUNNER_TEMP/kubedrift/bin/python" -I -m kubedrift.cli.github_action
