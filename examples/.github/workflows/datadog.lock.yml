# gh-aw-metadata: {"schema_version":"v4","frontmatter_hash":"014d816a420b8f9432e8d8c1aa3b17cb32f50473842cc19ae6856c67d669d68c","body_hash":"1123374fcd29d9481ea062bee5f6d8f2d521cd99f7a4f7b679e00015b5994cba","compiler_version":"dev","strict":true,"agent_id":"copilot","engine_versions":{"copilot":"1.0.102"}}
# gh-aw-manifest: {"version":1,"secrets":["COPILOT_GITHUB_TOKEN","DD_API_KEY","DD_APPLICATION_KEY","DD_SITE","GH_AW_GITHUB_TOKEN","GITHUB_TOKEN"],"actions":[{"repo":"actions/checkout","sha":"de0fac2e4500dabe0009e67214ff5f5447ce83dd","version":"v6.0.2"},{"repo":"actions/download-artifact","sha":"3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c","version":"v8.0.1"},{"repo":"actions/upload-artifact","sha":"043fb46d1a93c77aae656e7c1c64a875d1fc6a0a","version":"v7.0.1"}],"destinations":{"COPILOT_GITHUB_TOKEN":["api.githubcopilot.com"],"DD_API_KEY":["mcp.datadoghq.com"],"DD_APPLICATION_KEY":["mcp.datadoghq.com"],"DD_SITE":["mcp.datadoghq.com"]}}
#
# Generated from .github/workflows/datadog.md. Edit that file, then run "gh aw compile".
#
# Reads Datadog through an HTTP MCP server whose keys the agent never sees.
name: Service health
run-name: Service health
on:
  workflow_dispatch:
    inputs:
      service:
        description: The service to look at
        required: true
        type: string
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
        "id": "datadog",
        "name": "Service health",
        "path": ".github/workflows/datadog.md",
        "hash": "014d816a420b8f9432e8d8c1aa3b17cb32f50473842cc19ae6856c67d669d68c",
        "strict": true
      },
      "activation": {},
      "prompt": {"parts": [{"path": ".github/workflows/datadog.md"}], "values": {"inputs": "${GH_AW_X_TOJSON_89633D46}"}},
      "checkout": {"repositories": [{}]},
      "engine": {
        "id": "copilot",
        "version": "1.0.102",
        "secrets": ["DD_API_KEY", "DD_APPLICATION_KEY", "DD_SITE"],
        "defaults": ["datadoghq.com"],
        "http-servers": [{"name": "datadog", "url": "https://mcp.datadoghq.com/api/unstable/mcp-server/mcp", "headers": {"DD_API_KEY": "$${DD_API_KEY}", "DD_APPLICATION_KEY": "$${DD_APPLICATION_KEY}", "DD_SITE": "$${DD_SITE}"}}]
      },
      "network": {"allowed": ["defaults", "mcp.datadoghq.com"]},
      "tools": {
        "bash": ["*"],
        "edit": true,
        "safe-outputs": true,
        "mcp-servers": {"datadog": {"url": "https://mcp.datadoghq.com/api/unstable/mcp-server/mcp", "allowed": ["search_datadog_dashboards", "search_datadog_slos", "search_datadog_metrics", "get_datadog_metric"]}}
      },
      "outputs": {
        "create-issue": {"max": 1, "title-prefix": "[slo] "},
        "noop": {"max": 1, "report-as-issue": false},
        "report-missing-tool": {},
        "report-missing-data": {},
        "report-incomplete": {}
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
        uses: ghaw/gh-aw@0971b9cb4ff0213c27831d7691f079ed897a1ca9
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
          GH_AW_X_TOJSON_89633D46: ${{ toJSON(inputs) }}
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
      - name: Run the agent
        id: agentic_execution
        env:
          COPILOT_GITHUB_TOKEN: ${{ secrets.COPILOT_GITHUB_TOKEN }}
          DD_API_KEY: ${{ secrets.DD_API_KEY }}
          DD_APPLICATION_KEY: ${{ secrets.DD_APPLICATION_KEY }}
          DD_SITE: ${{ secrets.DD_SITE || 'datadoghq.com' }}
          GH_AW_MODEL_AGENT_COPILOT: ${{ vars.GH_AW_MODEL_AGENT_COPILOT }}
        run: |
          export GH_AW_MCP_CONFIG="$HOME/.copilot/mcp-config.json"
          mkdir -p "$(dirname "$GH_AW_MCP_CONFIG")"
          cat > "$GH_AW_MCP_CONFIG" << 'END_OF_MCP_CONFIG'
          {
            "mcpServers": {
              "datadog": {
                "type": "http",
                "url": "https://mcp.datadoghq.com/api/unstable/mcp-server/mcp",
                "headers": {
                  "DD_API_KEY": "${DD_API_KEY}",
                  "DD_APPLICATION_KEY": "${DD_APPLICATION_KEY}",
                  "DD_SITE": "${DD_SITE}"
                },
                "tools": [
                  "search_datadog_dashboards",
                  "search_datadog_slos",
                  "search_datadog_metrics",
                  "get_datadog_metric"
                ],
                "env": {
                  "DD_API_KEY": "\\${DD_API_KEY}",
                  "DD_APPLICATION_KEY": "\\${DD_APPLICATION_KEY}",
                  "DD_SITE": "\\${DD_SITE}"
                }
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
          GH_AW_SECRETS: COPILOT_GITHUB_TOKEN,DD_API_KEY,DD_APPLICATION_KEY,DD_SITE,GITHUB_TOKEN
          GH_AW_SECRET_COPILOT_GITHUB_TOKEN: ${{ secrets.COPILOT_GITHUB_TOKEN }}
          GH_AW_SECRET_DD_API_KEY: ${{ secrets.DD_API_KEY }}
          GH_AW_SECRET_DD_APPLICATION_KEY: ${{ secrets.DD_APPLICATION_KEY }}
          GH_AW_SECRET_DD_SITE: ${{ secrets.DD_SITE }}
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
  safe_outputs:
    needs: [activation, agent, detection]
    if: ${{ !cancelled() && needs.agent.result != 'skipped' && needs.agent.outputs.output_types != '' && needs.detection.result == 'success' && needs.detection.outputs.success == 'true' }}
    runs-on: ubuntu-slim
    env:
      GH_AW_AGENT_OUTPUT: /tmp/gh-aw/agent_output.json
    permissions:
      issues: write
    outputs:
      created_issue_number: ${{ steps.process_safe_outputs.outputs.created_issue_number }}
      created_issue_url: ${{ steps.process_safe_outputs.outputs.created_issue_url }}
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
          GH_AW_TOKEN: ${{ secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN }}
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
          GH_AW_NEEDS: "{\"activation\": {\"result\": ${{ toJSON(needs.activation.result) }}, \"outputs\": { } }, \"agent\": ${{ toJSON(needs.agent) }}, \"detection\": ${{ toJSON(needs.detection) }}, \"safe_outputs\": ${{ toJSON(needs.safe_outputs) }} }"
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
