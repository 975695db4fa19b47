name: mcptack scan
description: Review a checkout's MCP configs, tool definitions and agent instructions before they are trusted
branding:
  icon: anchor
  color: gray-dark

inputs:
  paths:
    description: Folders or config files to scan, one on each line
    default: .
  tools-file:
    description: A saved catalog to scan too
  lock:
    description: A lock to compare with
  baseline:
    description: A baseline of triaged findings. In a pull request, the base branch's copy is used.
  policy:
    description: A policy file. In a pull request, the base branch's copy is used.
  fail-on:
    description: The lowest severity that fails the job (info, low, medium, high, critical or none)
    default: high
  max-tokens:
    description: Report a server whose definitions take more tokens than this
  online:
    description: Ask OSV about the packages in launch commands
    default: "false"
  live:
    description: Start the servers whose launch is pinned in the lock, and list them. Only on push, schedule and workflow_dispatch.
    default: "false"
  upload-sarif:
    description: Send the findings to code scanning, which needs the security-events permission
    default: "false"

outputs:
  exit-code:
    description: 0 clean, 1 findings, 2 could not check everything
    value: ${{ steps.scan.outputs.exit-code }}
  sarif-file:
    description: The path of the SARIF report
    value: ${{ steps.scan.outputs.sarif-file }}
  html-file:
    description: The path of the HTML report
    value: ${{ steps.scan.outputs.html-file }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - name: Build mcptack
      shell: bash
      env:
        CGO_ENABLED: "0"
        GOWORK: "off"
      run: go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$RUNNER_TEMP/mcptack-bin/" ./cmd/mcptack

    # Inputs reach the script as variables, so none is ever read as shell code.
    - name: Scan
      id: scan
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_TOOLS_FILE: ${{ inputs.tools-file }}
        INPUT_LOCK: ${{ inputs.lock }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_ONLINE: ${{ inputs.online }}
        INPUT_LIVE: ${{ inputs.live }}
        BASE_SHA: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
      run: bash "$GITHUB_ACTION_PATH/action/scan.sh" "$RUNNER_TEMP/mcptack-bin/mcptack"

    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.scan.outputs.sarif-file != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.scan.outputs.sarif-file }}
        category: mcptack
