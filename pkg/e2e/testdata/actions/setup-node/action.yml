name: Stand-in for actions/setup-node
description: Puts the tests' Node.js, and the engines beside it, on PATH.
inputs:
  node-version: {description: Ignored, default: ""}
  package-manager-cache: {description: Ignored, default: ""}
runs:
  using: composite
  steps:
    - shell: bash
      run: printf '%s\n' /tmp/e2e/tools/bin /tmp/e2e/tools/node/bin >>"$GITHUB_PATH"
