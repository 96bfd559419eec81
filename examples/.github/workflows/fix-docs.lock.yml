# gh-aw-metadata: {"schema_version":"v4","frontmatter_hash":"7751b5d955fe3b6b84749d4fc84480f65e67eb41c0181bfc6d58a95eb5e24d1c","body_hash":"68be68784beeaa21657059d13ada45ecb5e65279db7074126010a69a03750f22","compiler_version":"dev","strict":true,"agent_id":"codex","engine_versions":{"codex":"0.177.4"}}
# gh-aw-manifest: {"version":1,"secrets":["CODEX_API_KEY","GH_AW_CI_TRIGGER_TOKEN","GH_AW_GITHUB_MCP_SERVER_TOKEN","GH_AW_GITHUB_TOKEN","GITHUB_TOKEN","OPENAI_API_KEY"],"actions":[{"repo":"actions/checkout","sha":"de0fac2e4500dabe0009e67214ff5f5447ce83dd","version":"v6.0.2"},{"repo":"actions/download-artifact","sha":"3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c","version":"v8.0.1"},{"repo":"actions/upload-artifact","sha":"043fb46d1a93c77aae656e7c1c64a875d1fc6a0a","version":"v7.0.1"}],"destinations":{"CODEX_API_KEY":["api.openai.com"],"OPENAI_API_KEY":["api.openai.com"]}}
#
# Generated from .github/workflows/fix-docs.md. Edit that file, then run "gh aw compile".
#
# Turns a /fix-docs comment into a pull request.
name: Fix the docs
run-name: Fix the docs
on:
  issue_comment:
    types: [created, edited]
permissions: {}
concurrency:
  group: gh-aw-${{ github.workflow }}-${{ github.event.issue.number || github.run_id }}${{ !(startsWith(github.event.comment.body, '/fix-docs') && !github.event.issue.pull_request) && format('-{0}', github.run_id) || '' }}
env:
  GH_AW_PLAN: |
    {
      "version": 1,
      "workflow": {
        "id": "fix-docs",
        "name": "Fix the docs",
        "path": ".github/workflows/fix-docs.md",
        "hash": "7751b5d955fe3b6b84749d4fc84480f65e67eb41c0181bfc6d58a95eb5e24d1c",
        "strict": true
      },
      "gate": {"roles": ["admin", "maintainer", "write"], "commands": ["fix-docs"]},
      "activation": {"commands": ["fix-docs"], "reaction": "eyes", "react-to": ["issues"], "comment-on": ["issues"]},
      "prompt": {"parts": [{"path": ".github/workflows/fix-docs.md"}]},
      "checkout": {"repositories": [{}], "pull-request": "head"},
      "engine": {"id": "codex", "version": "0.177.4"},
      "network": {"allowed": ["defaults"]},
      "tools": {"bash": ["*"], "edit": true, "github": {}, "safe-outputs": true},
      "outputs": {
        "create-pull-request": {"max": 1, "title-prefix": "[docs] ", "allowed-files": ["docs/**"], "max-patch-size": 4096, "max-patch-files": 100},
        "noop": {"max": 1, "report-as-issue": false},
        "report-missing-tool": {},
        "report-missing-data": {},
        "report-incomplete": {}
      },
      "detection": {"engine": {"id": "codex", "version": "0.177.4", "bare": true}}
    }
jobs:
  pre_activation:
    if: startsWith(github.event.comment.body, '/fix-docs') && !github.event.issue.pull_request
    runs-on: ubuntu-slim
    permissions: {}
    outputs:
      runtime_digest: ${{ steps.setup.outputs.digest }}
      activated: ${{ steps.gate.outputs.activated }}
      matched_command: ${{ steps.gate.outputs.matched_command }}
    steps:
      - id: setup
        uses: ghaw/gh-aw@0971b9cb4ff0213c27831d7691f079ed897a1ca9
      - name: Check whether to run
        id: gate
        env:
          GH_AW_TOKEN: ${{ github.token }}
        run: gh-aw runtime gate
  activation:
    needs: [pre_activation]
    if: needs.pre_activation.outputs.activated == 'true'
    runs-on: ubuntu-slim
    permissions:
      contents: read
      issues: write
    outputs:
      runtime_digest: ${{ needs.pre_activation.outputs.runtime_digest }}
      comment_id: ${{ steps.sanitized.outputs.comment_id }}
      comment_repo: ${{ steps.sanitized.outputs.comment_repo }}
      comment_url: ${{ steps.sanitized.outputs.comment_url }}
      slash_command: ${{ steps.sanitized.outputs.slash_command }}
    steps:
      - uses: ghaw/gh-aw@0971b9cb4ff0213c27831d7691f079ed897a1ca9
        with:
          digest: ${{ needs.pre_activation.outputs.runtime_digest }}
      - name: Activate
        id: sanitized
        env:
          GH_AW_SOURCE_REPOSITORY: ${{ job.workflow_repository }}
          GH_AW_SOURCE_SHA: ${{ job.workflow_sha }}
          GH_AW_TOKEN: ${{ github.token }}
        run: gh-aw runtime activate
      - name: Write the prompt
        env:
          GH_AW_SOURCE_REPOSITORY: ${{ job.workflow_repository }}
          GH_AW_SOURCE_SHA: ${{ job.workflow_sha }}
          GH_AW_TOKEN: ${{ github.token }}
        run: gh-aw runtime prompt
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: activation
          path: |-
            /tmp/gh-aw/aw_info.json
            /tmp/gh-aw/aw-prompts/
            /tmp/gh-aw/agents/
            /tmp/gh-aw/skills/
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: info
          path: /tmp/gh-aw/aw_info.json
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
  agent:
    needs: [activation]
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: read
      pull-requests: read
    outputs:
      output_types: ${{ steps.collect.outputs.output_types }}
      has_patch: ${{ steps.collect.outputs.has_patch }}
      model: ${{ steps.collect.outputs.model }}
      error: ${{ steps.agentic_execution.outputs.error }}
      error_category: ${{ steps.agentic_execution.outputs.error_category }}
    steps:
      - uses: ghaw/gh-aw@0971b9cb4ff0213c27831d7691f079ed897a1ca9
        with:
          digest: ${{ needs.activation.outputs.runtime_digest }}
      - name: Check out the repository
        uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Prepare the workspace
        env:
          GH_AW_SOURCE_REPOSITORY: ${{ job.workflow_repository }}
          GH_AW_SOURCE_SHA: ${{ job.workflow_sha }}
          GH_AW_TOKEN: ${{ github.token }}
          GH_AW_SAFE_OUTPUTS: ${{ runner.temp }}/gh-aw/safeoutputs/outputs.jsonl
        run: gh-aw runtime prepare
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: activation
          path: /tmp/gh-aw
      - name: Install the engine and the sandbox
        run: gh-aw runtime install
      - name: Check out the pull request
        env:
          GH_AW_SOURCE_REPOSITORY: ${{ job.workflow_repository }}
          GH_AW_SOURCE_SHA: ${{ job.workflow_sha }}
          GH_AW_TOKEN: ${{ github.token }}
        run: gh-aw runtime pull-request
      - name: Run the agent
        id: agentic_execution
        env:
          GH_AW_GITHUB_APPROVAL_LABELS: ${{ vars.GH_AW_GITHUB_APPROVAL_LABELS }}
          GH_AW_GITHUB_BLOCKED_USERS: ${{ vars.GH_AW_GITHUB_BLOCKED_USERS }}
          GH_AW_GITHUB_REFUSAL_LABELS: ${{ vars.GH_AW_GITHUB_REFUSAL_LABELS }}
          GH_AW_GITHUB_TRUSTED_USERS: ${{ vars.GH_AW_GITHUB_TRUSTED_USERS }}
          GH_AW_MODEL_AGENT_CODEX: ${{ vars.GH_AW_MODEL_AGENT_CODEX }}
          GH_AW_TOKEN: ${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN || secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN }}
          OPENAI_API_KEY: ${{ secrets.CODEX_API_KEY || secrets.OPENAI_API_KEY }}
        run: |
          export GH_AW_MCP_CONFIG="$RUNNER_TEMP/gh-aw/config.toml"
          mkdir -p "$(dirname "$GH_AW_MCP_CONFIG")"
          cat > "$GH_AW_MCP_CONFIG" << 'END_OF_MCP_CONFIG'
          [mcp_servers."github"]
          url = "http://127.0.0.1:24680/mcp/github"
          default_tools_approval_mode = "approve"
          [mcp_servers."safeoutputs"]
          url = "http://127.0.0.1:24680/mcp/safeoutputs"
          default_tools_approval_mode = "approve"
          END_OF_MCP_CONFIG
          gh-aw runtime agent
      - name: Collect and redact the results
        id: collect
        if: always()
        env:
          GH_AW_SECRETS: CODEX_API_KEY,GH_AW_GITHUB_MCP_SERVER_TOKEN,GH_AW_GITHUB_TOKEN,GITHUB_TOKEN,OPENAI_API_KEY
          GH_AW_SECRET_CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          GH_AW_SECRET_GH_AW_GITHUB_MCP_SERVER_TOKEN: ${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN }}
          GH_AW_SECRET_GH_AW_GITHUB_TOKEN: ${{ secrets.GH_AW_GITHUB_TOKEN }}
          GH_AW_SECRET_GITHUB_TOKEN: ${{ github.token }}
          GH_AW_SECRET_OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: gh-aw runtime collect
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: agent
          path: ${{ runner.temp }}/gh-aw/artifact
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
  detection:
    needs: [activation, agent]
    if: ${{ !cancelled() && needs.agent.result != 'skipped' && needs.agent.outputs.output_types != '' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      success: ${{ steps.detection.outputs.success }}
    steps:
      - uses: ghaw/gh-aw@0971b9cb4ff0213c27831d7691f079ed897a1ca9
        with:
          digest: ${{ needs.activation.outputs.runtime_digest }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: agent
          path: /tmp/gh-aw/threat-detection
      - name: Install the engine and the sandbox
        run: gh-aw runtime install
      - name: Look for threats
        id: detection
        env:
          GH_AW_MODEL_DETECTION_CODEX: ${{ vars.GH_AW_MODEL_DETECTION_CODEX }}
          OPENAI_API_KEY: ${{ secrets.CODEX_API_KEY || secrets.OPENAI_API_KEY }}
        run: gh-aw runtime detect
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: detection
          path: |-
            /tmp/gh-aw/threat-detection/detection_result.json
            /tmp/gh-aw/threat-detection/detection.log
            /tmp/gh-aw/threat-detection/detection/
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
  safe_outputs:
    needs: [activation, agent, detection]
    if: ${{ !cancelled() && needs.agent.result != 'skipped' && needs.agent.outputs.output_types != '' && needs.detection.result == 'success' && needs.detection.outputs.success == 'true' }}
    runs-on: ubuntu-slim
    env:
      GH_AW_AGENT_OUTPUT: /tmp/gh-aw/agent_output.json
    permissions:
      contents: write
      issues: write
      pull-requests: write
    outputs:
      created_pr_number: ${{ steps.process_safe_outputs.outputs.created_pr_number }}
      created_pr_url: ${{ steps.process_safe_outputs.outputs.created_pr_url }}
      errors: ${{ steps.process_safe_outputs.outputs.errors }}
    steps:
      - uses: ghaw/gh-aw@0971b9cb4ff0213c27831d7691f079ed897a1ca9
        with:
          digest: ${{ needs.activation.outputs.runtime_digest }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: agent
          path: /tmp/gh-aw
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: safe-outputs-items
          path: ${{ runner.temp }}/gh-aw-applied
        if: github.run_attempt > 1
        continue-on-error: true
      - name: Apply safe outputs
        id: process_safe_outputs
        env:
          GH_AW_POLICY_ALLOW_CREATE_PULL_REQUEST: ${{ vars.GH_AW_POLICY_ALLOW_CREATE_PULL_REQUEST }}
          GH_AW_TOKEN: ${{ secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN }}
          GH_AW_TOKEN_CREATE_PULL_REQUEST_CI: ${{ secrets.GH_AW_CI_TRIGGER_TOKEN }}
        run: gh-aw runtime apply
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: safe-outputs-items
          path: |-
            /tmp/gh-aw/safe-output-items.jsonl
            /tmp/gh-aw/temporary-id-map.json
            /tmp/gh-aw/safe-output-errors.json
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
  conclusion:
    needs: [activation, agent, detection, safe_outputs]
    if: always() && needs.activation.result != 'skipped'
    runs-on: ubuntu-slim
    permissions:
      issues: write
    steps:
      - uses: ghaw/gh-aw@0971b9cb4ff0213c27831d7691f079ed897a1ca9
        with:
          digest: ${{ needs.activation.outputs.runtime_digest }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: agent
          path: /tmp/gh-aw
        continue-on-error: true
      - name: Report the outcome
        env:
          GH_AW_NEEDS: "{\"activation\": {\"result\": ${{ toJSON(needs.activation.result) }}, \"outputs\": {\"comment_id\": ${{ toJSON(needs.activation.outputs.comment_id) }} } }, \"agent\": ${{ toJSON(needs.agent) }}, \"detection\": ${{ toJSON(needs.detection) }}, \"safe_outputs\": ${{ toJSON(needs.safe_outputs) }} }"
          GH_AW_RESULTS: ${{ join(needs.*.result) }}
          GH_AW_TOKEN: ${{ secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN }}
        run: gh-aw runtime conclude
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: detection
          path: /tmp/gh-aw/detection
        if: always() && needs.detection.result != 'skipped'
        continue-on-error: true
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: safe-outputs-items
          path: /tmp/gh-aw
        if: always() && needs.safe_outputs.result != 'skipped'
        continue-on-error: true
      - name: Sum up the run
        if: always()
        run: gh-aw runtime usage
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: usage
          path: ${{ runner.temp }}/gh-aw/usage
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
