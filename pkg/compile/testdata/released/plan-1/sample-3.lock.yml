# gh-aw-metadata: {"schema_version":"v4","frontmatter_hash":"6abfb028799b77d95011801170f5487ddb15106c662eb67ad9434992a469fe8a","body_hash":"c41d214df5a7fe54bd73a8a6e0bcb00ebbb1294150da17f325d66944241d4c17","compiler_version":"dev","strict":true,"agent_id":"copilot","engine_versions":{"copilot":"1.0.102"}}
# gh-aw-manifest: {"version":1,"secrets":["COPILOT_GITHUB_TOKEN","GH_AW_GITHUB_MCP_SERVER_TOKEN","GH_AW_GITHUB_TOKEN","GITHUB_TOKEN","WEBHOOK"],"actions":[{"repo":"actions/checkout","sha":"de0fac2e4500dabe0009e67214ff5f5447ce83dd","version":"v6.0.2"},{"repo":"actions/download-artifact","sha":"3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c","version":"v8.0.1"},{"repo":"actions/upload-artifact","sha":"043fb46d1a93c77aae656e7c1c64a875d1fc6a0a","version":"v7.0.1"}],"destinations":{"COPILOT_GITHUB_TOKEN":["api.githubcopilot.com"],"WEBHOOK":["job post_to_chat"]}}
#
# Generated from .github/workflows/sample-3.md. Edit that file, then run "gh aw compile".
name: Sample 3
run-name: Sample 3
on:
  workflow_dispatch:
    inputs:
      aw_context:
        description: Set by a calling workflow; leave empty
        type: string
permissions: {}
concurrency:
  group: gh-aw-${{ github.workflow }}
env:
  GH_AW_PLAN: |
    {
      "version": 1,
      "workflow": {
        "id": "sample-3",
        "name": "Sample 3",
        "path": ".github/workflows/sample-3.md",
        "hash": "6abfb028799b77d95011801170f5487ddb15106c662eb67ad9434992a469fe8a",
        "strict": true
      },
      "activation": {},
      "prompt": {"parts": [{"path": ".github/workflows/sample-3.md"}]},
      "checkout": {"repositories": [{}]},
      "engine": {"id": "copilot", "version": "1.0.102"},
      "network": {"allowed": ["defaults", "docs.example.com"]},
      "tools": {
        "bash": ["*"],
        "edit": true,
        "github": {},
        "safe-outputs": true,
        "playwright": {"mode": "cli", "browsers": ["chromium"]}
      },
      "outputs": {
        "noop": {"max": 1, "report-as-issue": false},
        "report-missing-tool": {},
        "report-missing-data": {},
        "report-incomplete": {},
        "jobs": {"post-to-chat": {"max": 1, "description": "Post a message to the team's chat", "inputs": {"text": {"type": "string", "required": true}}}}
      },
      "detection": {"engine": {"id": "copilot", "version": "1.0.102", "bare": true}}
    }
jobs:
  activation:
    runs-on: ubuntu-slim
    permissions:
      contents: read
    outputs:
      runtime_digest: ${{ steps.setup.outputs.digest }}
    steps:
      - id: setup
        uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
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
    outputs:
      output_types: ${{ steps.collect.outputs.output_types }}
      has_patch: ${{ steps.collect.outputs.has_patch }}
      model: ${{ steps.collect.outputs.model }}
      error: ${{ steps.agentic_execution.outputs.error }}
      error_category: ${{ steps.agentic_execution.outputs.error_category }}
      work_digest: ${{ steps.collect.outputs.work_digest }}
    steps:
      - uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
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
      - name: Install Playwright
        env:
          PACKAGE: "@playwright/cli@0.1.13"
          PLAYWRIGHT_BROWSERS_PATH: ${{ runner.tool_cache }}/ms-playwright
        run: |
          npm install --global --ignore-scripts "$PACKAGE"
          playwright-cli install-browser chromium --with-deps
      - name: Install the engine and the sandbox
        run: gh-aw runtime install
      - name: Run the agent
        id: agentic_execution
        env:
          COPILOT_GITHUB_TOKEN: ${{ secrets.COPILOT_GITHUB_TOKEN }}
          GH_AW_GITHUB_APPROVAL_LABELS: ${{ vars.GH_AW_GITHUB_APPROVAL_LABELS }}
          GH_AW_GITHUB_BLOCKED_USERS: ${{ vars.GH_AW_GITHUB_BLOCKED_USERS }}
          GH_AW_GITHUB_REFUSAL_LABELS: ${{ vars.GH_AW_GITHUB_REFUSAL_LABELS }}
          GH_AW_GITHUB_TRUSTED_USERS: ${{ vars.GH_AW_GITHUB_TRUSTED_USERS }}
          GH_AW_MODEL_AGENT_COPILOT: ${{ vars.GH_AW_MODEL_AGENT_COPILOT }}
          GH_AW_TOKEN: ${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN || secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN }}
        run: |
          export GH_AW_MCP_CONFIG="$HOME/.copilot/mcp-config.json"
          mkdir -p "$(dirname "$GH_AW_MCP_CONFIG")"
          cat > "$GH_AW_MCP_CONFIG" << 'END_OF_MCP_CONFIG'
          {
            "mcpServers": {
              "github": {
                "type": "http",
                "url": "http://127.0.0.1:24680/mcp/github",
                "tools": [
                  "*"
                ]
              },
              "safeoutputs": {
                "type": "http",
                "url": "http://127.0.0.1:24680/mcp/safeoutputs",
                "tools": [
                  "*"
                ]
              }
            }
          }
          END_OF_MCP_CONFIG
          gh-aw runtime agent
      - name: Collect and redact the results
        id: collect
        if: always()
        env:
          GH_AW_SECRETS: COPILOT_GITHUB_TOKEN,GH_AW_GITHUB_MCP_SERVER_TOKEN,GH_AW_GITHUB_TOKEN,GITHUB_TOKEN
          GH_AW_SECRET_COPILOT_GITHUB_TOKEN: ${{ secrets.COPILOT_GITHUB_TOKEN }}
          GH_AW_SECRET_GH_AW_GITHUB_MCP_SERVER_TOKEN: ${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN }}
          GH_AW_SECRET_GH_AW_GITHUB_TOKEN: ${{ secrets.GH_AW_GITHUB_TOKEN }}
          GH_AW_SECRET_GITHUB_TOKEN: ${{ github.token }}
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
      - uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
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
          COPILOT_GITHUB_TOKEN: ${{ secrets.COPILOT_GITHUB_TOKEN }}
          GH_AW_MODEL_DETECTION_COPILOT: ${{ vars.GH_AW_MODEL_DETECTION_COPILOT }}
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
  post_to_chat:
    needs: [activation, agent, detection]
    if: ${{ !cancelled() && contains(format(',{0},', needs.agent.outputs.output_types), ',post_to_chat,') && needs.detection.result == 'success' && needs.detection.outputs.success == 'true' }}
    runs-on: ubuntu-latest
    env:
      GH_AW_AGENT_OUTPUT: /tmp/gh-aw/agent_output.json
    permissions: {}
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: agent
          path: /tmp/gh-aw
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: done-post_to_chat-${{ needs.agent.outputs.work_digest }}
          path: ${{ runner.temp }}/gh-aw-done
        id: gh-aw-done
        if: github.run_attempt > 1
        continue-on-error: true
      - env:
          WEBHOOK: ${{ secrets.WEBHOOK }}
        run: jq '.items[] | select(.type == "post_to_chat") | {text}' "$GH_AW_AGENT_OUTPUT" | curl --json @- "$WEBHOOK"
        if: steps.gh-aw-done.outcome != 'success'
      - if: steps.gh-aw-done.outcome != 'success'
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: done-post_to_chat-${{ needs.agent.outputs.work_digest }}
          path: /tmp/gh-aw/agent_output.json
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
        continue-on-error: true
  conclusion:
    needs: [activation, agent, detection, post_to_chat]
    if: always() && needs.activation.result != 'skipped'
    runs-on: ubuntu-slim
    permissions:
      issues: write
    steps:
      - uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
        with:
          digest: ${{ needs.activation.outputs.runtime_digest }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: agent
          path: /tmp/gh-aw
        continue-on-error: true
      - name: Report the outcome
        env:
          GH_AW_NEEDS: "{\"activation\": {\"result\": ${{ toJSON(needs.activation.result) }}, \"outputs\": { } }, \"agent\": ${{ toJSON(needs.agent) }}, \"detection\": ${{ toJSON(needs.detection) }} }"
          GH_AW_RESULTS: ${{ join(needs.*.result) }}
          GH_AW_TOKEN: ${{ secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN }}
        run: gh-aw runtime conclude
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: detection
          path: /tmp/gh-aw/detection
        if: always() && needs.detection.result != 'skipped'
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
