# gh-aw-metadata: {"schema_version":"v4","frontmatter_hash":"3be289dcaafaeb5a919e885705a41ab4f3b02001e58a0d868de02d1b8601e267","body_hash":"c41d214df5a7fe54bd73a8a6e0bcb00ebbb1294150da17f325d66944241d4c17","compiler_version":"dev","strict":true,"agent_id":"claude","agent_model":"sonnet","engine_versions":{"claude":"2.1.358"}}
# gh-aw-manifest: {"version":1,"secrets":["ADO_PAT","ANTHROPIC_API_KEY","GH_AW_GITHUB_MCP_SERVER_TOKEN","GH_AW_GITHUB_TOKEN","GITHUB_TOKEN","JIRA_API_TOKEN","JIRA_BASE_URL","JIRA_USER_EMAIL","LINEAR_API_KEY","SENTRY_ACCESS_TOKEN"],"actions":[{"repo":"actions/checkout","sha":"de0fac2e4500dabe0009e67214ff5f5447ce83dd","version":"v6.0.2"},{"repo":"actions/download-artifact","sha":"3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c","version":"v8.0.1"},{"repo":"actions/setup-node","sha":"48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e","version":"v6.4.0"},{"repo":"actions/upload-artifact","sha":"043fb46d1a93c77aae656e7c1c64a875d1fc6a0a","version":"v7.0.1"}],"destinations":{"ADO_PAT":["dev.azure.com","job safe_outputs"],"ANTHROPIC_API_KEY":["api.anthropic.com"],"JIRA_API_TOKEN":["vars.JIRA_BASE_URL || secrets.JIRA_BASE_URL"],"JIRA_USER_EMAIL":["vars.JIRA_BASE_URL || secrets.JIRA_BASE_URL"],"LINEAR_API_KEY":["api.linear.app"],"SENTRY_ACCESS_TOKEN":["server sentry"]}}
#
# Generated from .github/workflows/sample-2.md. Edit that file, then run "gh aw compile".
name: Sample 2
run-name: Sample 2
on:
  schedule:
    - cron: "18 22 * * *" # daily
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
        "id": "sample-2",
        "name": "Sample 2",
        "path": ".github/workflows/sample-2.md",
        "hash": "3be289dcaafaeb5a919e885705a41ab4f3b02001e58a0d868de02d1b8601e267",
        "strict": true
      },
      "activation": {},
      "experiments": {
        "list": [{"name": "tone", "variants": ["brief", "detailed"]}, {"name": "checklist", "variants": ["no", "yes"], "weight": [70, 30], "end_date": "2030-06-30"}]
      },
      "prompt": {"parts": [{"path": ".github/workflows/sample-2.md"}]},
      "checkout": {"repositories": [{}]},
      "engine": {
        "id": "claude",
        "version": "2.1.358",
        "model": "sonnet",
        "args": ["--effort", "high"],
        "max-turns": 40,
        "timeout-minutes": 30,
        "env": ["LOG_LEVEL"]
      },
      "network": {"allowed": ["defaults"]},
      "tools": {
        "bash": ["*"],
        "edit": true,
        "github": {"toolsets": ["repos", "issues"], "allowed-repos": ["acme/*"], "min-integrity": "approved", "approval-labels": ["reviewed"]},
        "safe-outputs": true,
        "mcp-servers": {"sentry": {"command": "npx", "args": ["@sentry/mcp-server@0.33.0"], "env": {"SENTRY_ACCESS_TOKEN": "${GH_AW_X_SECRETS_SENTRY_ACCESS_TOKEN_4772D809}"}, "allowed": ["find_projects", "search_events"]}},
        "secrets": ["${GH_AW_X_SECRETS_SENTRY_ACCESS_TOKEN_4772D809}"]
      },
      "outputs": {
        "jira-create-issue": {"max": 3},
        "jira-add-label": {"max": 1},
        "linear-add-comment": {"max": 1, "target": "ENG-123"},
        "ado-create-work-item": {"max": 1, "work-item-type": "Bug", "area-path": "Shop\\Checkout"},
        "noop": {"max": 1, "report-as-issue": false},
        "report-missing-tool": {},
        "report-missing-data": {},
        "report-incomplete": {}
      },
      "detection": {"engine": {"id": "claude", "version": "2.1.358", "model": "sonnet", "bare": true, "env": ["LOG_LEVEL"]}}
    }
jobs:
  activation:
    runs-on: ubuntu-slim
    permissions:
      contents: read
    outputs:
      runtime_digest: ${{ steps.setup.outputs.digest }}
      tone: ${{ steps.pick-experiment.outputs.tone }}
      checklist: ${{ steps.pick-experiment.outputs.checklist }}
      experiments: ${{ steps.pick-experiment.outputs.experiments }}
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
      - name: Choose the experiments' variants
        id: pick-experiment
        env:
          GH_AW_TOKEN: ${{ github.token }}
        run: gh-aw runtime experiments
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: experiment
          path: /tmp/gh-aw/experiments
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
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
    concurrency:
      group: gh-aw-claude-${{ github.workflow }}
      queue: max
    permissions:
      contents: read
      issues: read
    outputs:
      output_types: ${{ steps.collect.outputs.output_types }}
      has_patch: ${{ steps.collect.outputs.has_patch }}
      model: ${{ steps.collect.outputs.model }}
      error: ${{ steps.agentic_execution.outputs.error }}
      error_category: ${{ steps.agentic_execution.outputs.error_category }}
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
      - name: Set up node
        uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: "24"
          package-manager-cache: false
      - name: Install the engine and the sandbox
        run: gh-aw runtime install
      - name: Run the agent
        id: agentic_execution
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_AW_GITHUB_APPROVAL_LABELS: ${{ vars.GH_AW_GITHUB_APPROVAL_LABELS }}
          GH_AW_GITHUB_BLOCKED_USERS: ${{ vars.GH_AW_GITHUB_BLOCKED_USERS }}
          GH_AW_GITHUB_REFUSAL_LABELS: ${{ vars.GH_AW_GITHUB_REFUSAL_LABELS }}
          GH_AW_GITHUB_TRUSTED_USERS: ${{ vars.GH_AW_GITHUB_TRUSTED_USERS }}
          GH_AW_TOKEN: ${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN || secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN }}
          GH_AW_X_SECRETS_SENTRY_ACCESS_TOKEN_4772D809: ${{ secrets.SENTRY_ACCESS_TOKEN }}
          LOG_LEVEL: debug
        run: |
          export GH_AW_MCP_CONFIG="$RUNNER_TEMP/gh-aw/mcp-servers.json"
          mkdir -p "$(dirname "$GH_AW_MCP_CONFIG")"
          cat > "$GH_AW_MCP_CONFIG" << 'END_OF_MCP_CONFIG'
          {
            "mcpServers": {
              "github": {
                "type": "http",
                "url": "http://127.0.0.1:24680/mcp/github"
              },
              "safeoutputs": {
                "type": "http",
                "url": "http://127.0.0.1:24680/mcp/safeoutputs"
              },
              "sentry": {
                "type": "http",
                "url": "http://127.0.0.1:24680/mcp/sentry"
              }
            }
          }
          END_OF_MCP_CONFIG
          gh-aw runtime agent
      - name: Collect and redact the results
        id: collect
        if: always()
        env:
          GH_AW_SECRETS: ANTHROPIC_API_KEY,GH_AW_GITHUB_MCP_SERVER_TOKEN,GH_AW_GITHUB_TOKEN,GITHUB_TOKEN,SENTRY_ACCESS_TOKEN
          GH_AW_SECRET_ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_AW_SECRET_GH_AW_GITHUB_MCP_SERVER_TOKEN: ${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN }}
          GH_AW_SECRET_GH_AW_GITHUB_TOKEN: ${{ secrets.GH_AW_GITHUB_TOKEN }}
          GH_AW_SECRET_GITHUB_TOKEN: ${{ github.token }}
          GH_AW_SECRET_SENTRY_ACCESS_TOKEN: ${{ secrets.SENTRY_ACCESS_TOKEN }}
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
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          LOG_LEVEL: debug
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
      AZURE_DEVOPS_EXT_PAT: ${{ secrets.ADO_PAT }}
      AZURE_DEVOPS_ORG_URL: https://dev.azure.com/contoso
      SYSTEM_TEAMPROJECT: Shop
      GH_AW_AGENT_OUTPUT: /tmp/gh-aw/agent_output.json
    permissions: {}
    outputs:
      errors: ${{ steps.process_safe_outputs.outputs.errors }}
    steps:
      - uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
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
          JIRA_API_TOKEN: ${{ secrets.JIRA_API_TOKEN }}
          JIRA_BASE_URL: ${{ vars.JIRA_BASE_URL || secrets.JIRA_BASE_URL }}
          JIRA_USER_EMAIL: ${{ secrets.JIRA_USER_EMAIL }}
          LINEAR_API_KEY: ${{ secrets.LINEAR_API_KEY }}
          LINEAR_API_URL: https://api.linear.app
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
  push_experiments_state:
    needs: [activation]
    runs-on: ubuntu-slim
    permissions:
      contents: write
    steps:
      - uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
        with:
          digest: ${{ needs.activation.outputs.runtime_digest }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: experiment
          path: /tmp/gh-aw/experiments
      - name: Save the experiments' state
        env:
          GH_AW_TOKEN: ${{ github.token }}
        run: gh-aw runtime save-experiments
  conclusion:
    needs: [activation, agent, detection, safe_outputs, push_experiments_state]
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
