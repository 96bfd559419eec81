# gh-aw-metadata: {"schema_version":"v4","frontmatter_hash":"b0c121d0201f1dc8381479af01325b4fd0f152d0e6ec8279495252cab0926be7","body_hash":"c41d214df5a7fe54bd73a8a6e0bcb00ebbb1294150da17f325d66944241d4c17","stop_time":"2027-04-02 17:54:42","compiler_version":"dev","strict":true,"agent_id":"claude","agent_model":"reviewer","engine_versions":{"claude":"2.1.358"}}
# gh-aw-manifest: {"version":1,"secrets":["DD_API_KEY","DD_APPLICATION_KEY","DD_SITE","GH_AW_GITHUB_MCP_SERVER_TOKEN","GH_AW_GITHUB_TOKEN","GITHUB_TOKEN","LIBRARY_TOKEN","OTLP_ENDPOINT","OTLP_TOKEN","SKILLS_TOKEN"],"actions":[{"repo":"actions/cache/restore","sha":"27d5ce7f107fe9357f9df03efb73ab90386fccae","version":"v5.0.5"},{"repo":"actions/cache/save","sha":"27d5ce7f107fe9357f9df03efb73ab90386fccae","version":"v5.0.5"},{"repo":"actions/checkout","sha":"de0fac2e4500dabe0009e67214ff5f5447ce83dd","version":"v6.0.2"},{"repo":"actions/download-artifact","sha":"3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c","version":"v8.0.1"},{"repo":"actions/upload-artifact","sha":"043fb46d1a93c77aae656e7c1c64a875d1fc6a0a","version":"v7.0.1"},{"repo":"octo/skills/testing","sha":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}],"destinations":{"DD_API_KEY":["mcp.datadoghq.com"],"DD_APPLICATION_KEY":["mcp.datadoghq.com"],"DD_SITE":["mcp.datadoghq.com"],"GITHUB_TOKEN":["script open-bugs"],"LIBRARY_TOKEN":["actions/checkout"],"OTLP_ENDPOINT":["secrets.OTLP_ENDPOINT"],"OTLP_TOKEN":["secrets.OTLP_ENDPOINT"]}}
#
# Generated from .github/workflows/sample-1.md. Edit that file, then run "gh aw compile".
name: Sample 1
run-name: Sample 1
on:
  issues:
    types: [opened, edited, reopened]
  pull_request:
    types: [opened, edited, reopened]
  discussion:
    types: [created, edited]
  discussion_comment:
    types: [created, edited]
  pull_request_review_comment:
    types: [created, edited]
  issue_comment:
    types: [created, edited]
permissions: {}
concurrency:
  group: gh-aw-${{ github.workflow }}-${{ github.event.issue.number || github.event.pull_request.number || github.event.discussion.number || github.run_id }}${{ !((github.event_name != 'discussion' || startsWith(github.event.discussion.body, '/triage')) && ((github.event_name != 'discussion_comment' && github.event_name != 'issue_comment' && github.event_name != 'pull_request_review_comment') || startsWith(github.event.comment.body, '/triage')) && (github.event_name != 'issues' || github.event.action == 'opened' || ((github.event.action == 'opened' || github.event.action == 'edited' || github.event.action == 'reopened') && startsWith(github.event.issue.body, '/triage'))) && (github.event_name != 'pull_request' || startsWith(github.event.pull_request.body, '/triage'))) && format('-{0}', github.run_id) || '' }}
env:
  GH_AW_PLAN: |
    {
      "version": 1,
      "workflow": {
        "id": "sample-1",
        "name": "Sample 1",
        "path": ".github/workflows/sample-1.md",
        "hash": "b0c121d0201f1dc8381479af01325b4fd0f152d0e6ec8279495252cab0926be7",
        "strict": true
      },
      "gate": {
        "roles": ["admin", "maintainer", "write"],
        "commands": ["triage"],
        "without-command": ["issues.opened"],
        "stop-time": "2027-04-02 17:54:42"
      },
      "activation": {
        "commands": ["triage"],
        "reaction": "eyes",
        "react-to": ["discussions", "issues", "pull-requests"],
        "comment-on": ["discussions", "issues", "pull-requests"]
      },
      "prompt": {
        "parts": [{"path": ".github/workflows/sample-1.md"}],
        "notes": ["These repositories are checked out, in folders relative to the workspace:\n- `.`: this repository (full history; also fetched under refs/remotes/origin: release/*)\n- `library`: octo/library (history depth 1; work on this one, and aim GitHub operations at it, unless told otherwise)\nGit has no credentials here. If you need a ref that is missing, say that it should be added to `checkout.fetch`."]
      },
      "checkout": {
        "repositories": [{"depth": 0, "fetch": ["release/*"]}, {"name": "octo/library", "path": "library"}],
        "pull-request": "head"
      },
      "engine": {
        "id": "claude",
        "version": "2.1.358",
        "model": "reviewer",
        "auth": {"provider": "anthropic", "federation-rule-id": "fdrl_123", "organization-id": "00000000-0000-0000-0000-000000000000", "service-account-id": "svac_123"},
        "models": {"blocked": ["*-preview"], "providers": {"anthropic": {"models": {"my-model": {"cost": {"input": 0.6, "output": 2.4, "cache_read": 0.12}}}}}, "default-ai-credits-pricing": {"input": 1, "output": 4}, "aliases": {"reviewer": ["*opus*", "large"]}},
        "secrets": ["DD_API_KEY", "DD_APPLICATION_KEY", "DD_SITE"],
        "defaults": ["datadoghq.com"],
        "http-servers": [{"name": "datadog", "url": "https://mcp.datadoghq.com/api/unstable/mcp-server/mcp", "headers": {"DD_API_KEY": "$${DD_API_KEY}", "DD_APPLICATION_KEY": "$${DD_APPLICATION_KEY}", "DD_SITE": "$${DD_SITE}"}}],
        "sandbox": {"mounts": ["/srv/data:/data:ro"], "allow-write": ["~/go/pkg/mod"], "deny-write": [".github"], "deny-read": ["fixtures/private"]}
      },
      "network": {
        "allowed": ["defaults", "python", "example.com", "https://api.example.org", "db.example.org:8443", "mcp.datadoghq.com"],
        "blocked": ["ads.example.com"]
      },
      "tools": {
        "bash": ["*"],
        "edit": true,
        "github": {},
        "safe-outputs": true,
        "mcp-servers": {"datadog": {"url": "https://mcp.datadoghq.com/api/unstable/mcp-server/mcp", "allowed": ["search_datadog_metrics", "get_datadog_metric"]}},
        "mcp-scripts": {"open-bugs": {"description": "List open bugs that have a label", "inputs": {"label": {"type": "string", "required": true}, "limit": {"type": "number", "default": 10}}, "run": "gh issue list --label \"$$INPUT_LABEL\" --limit \"$$INPUT_LIMIT\"", "env": {"GH_TOKEN": "${GH_AW_X_SECRETS_GITHUB_TOKEN_8D327D24}"}}},
        "secrets": ["${GH_AW_X_SECRETS_GITHUB_TOKEN_8D327D24}"]
      },
      "memory": {
        "caches": [{"id": "default"}],
        "repos": [{"id": "default", "branch-name": "memory/sample-1", "file-glob": ["*.md", "*.jsonl"], "max-file-size": 102400, "max-file-count": 100, "max-patch-size": 10240}]
      },
      "outputs": {
        "add-labels": {"max": 3},
        "noop": {"max": 1, "report-as-issue": false},
        "report-missing-tool": {},
        "report-missing-data": {},
        "report-incomplete": {}
      },
      "detection": {
        "engine": {"id": "claude", "version": "2.1.358", "model": "reviewer", "bare": true, "auth": {"provider": "anthropic", "federation-rule-id": "fdrl_123", "organization-id": "00000000-0000-0000-0000-000000000000", "service-account-id": "svac_123"}, "models": {"blocked": ["*-preview"], "providers": {"anthropic": {"models": {"my-model": {"cost": {"input": 0.6, "output": 2.4, "cache_read": 0.12}}}}}, "default-ai-credits-pricing": {"input": 1, "output": 4}, "aliases": {"reviewer": ["*opus*", "large"]}}}
      },
      "telemetry": {
        "endpoint": [{"url": "${GH_AW_X_SECRETS_OTLP_ENDPOINT_0B1830BB}", "headers": {"values": {"Authorization": "${GH_AW_X_SECRETS_OTLP_TOKEN_90540643}"}}}],
        "if-missing": "warn",
        "attributes": {"session.id": "{{ gh-aw.run.id }}"},
        "resource-attributes": {"team": "platform"}
      }
    }
jobs:
  pre_activation:
    if: (github.event_name != 'discussion' || startsWith(github.event.discussion.body, '/triage')) && ((github.event_name != 'discussion_comment' && github.event_name != 'issue_comment' && github.event_name != 'pull_request_review_comment') || startsWith(github.event.comment.body, '/triage')) && (github.event_name != 'issues' || github.event.action == 'opened' || ((github.event.action == 'opened' || github.event.action == 'edited' || github.event.action == 'reopened') && startsWith(github.event.issue.body, '/triage'))) && (github.event_name != 'pull_request' || startsWith(github.event.pull_request.body, '/triage'))
    runs-on: ubuntu-slim
    permissions: {}
    outputs:
      runtime_digest: ${{ steps.setup.outputs.digest }}
      activated: ${{ steps.gate.outputs.activated }}
      matched_command: ${{ steps.gate.outputs.matched_command }}
    steps:
      - id: setup
        uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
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
      discussions: write
      issues: write
      pull-requests: write
    outputs:
      runtime_digest: ${{ needs.pre_activation.outputs.runtime_digest }}
      comment_id: ${{ steps.sanitized.outputs.comment_id }}
      comment_repo: ${{ steps.sanitized.outputs.comment_repo }}
      comment_url: ${{ steps.sanitized.outputs.comment_url }}
      slash_command: ${{ steps.sanitized.outputs.slash_command }}
    steps:
      - uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
        with:
          digest: ${{ needs.pre_activation.outputs.runtime_digest }}
      - name: Activate
        id: sanitized
        env:
          GH_AW_SOURCE_REPOSITORY: ${{ job.workflow_repository }}
          GH_AW_SOURCE_SHA: ${{ job.workflow_sha }}
          GH_AW_TOKEN: ${{ github.token }}
        run: gh-aw runtime activate
      - name: Fetch skills
        env:
          GH_AW_SKILL: skills/review
          GH_AW_SOURCE_REPOSITORY: ${{ job.workflow_repository }}
          GH_AW_SOURCE_SHA: ${{ job.workflow_sha }}
          GH_AW_TOKEN: ${{ github.token }}
        run: gh-aw runtime skill
      - name: Fetch skills
        env:
          GH_AW_SKILL: octo/skills/testing@aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
          GH_AW_TOKEN: ${{ secrets.SKILLS_TOKEN }}
        run: gh-aw runtime skill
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
      id-token: write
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
          fetch-depth: 0
      - name: Check out library
        uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          repository: octo/library
          path: library
          token: ${{ secrets.LIBRARY_TOKEN }}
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
      - name: Download cache-memory
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: /tmp/gh-aw/cache-memory
          key: memory-none-nopolicy-sample1-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: memory-none-nopolicy-sample1-
      - name: Check cache-memory
        run: gh-aw runtime restore-memory
        env:
          GH_AW_MEMORY: cache-memory
      - name: Restore repo-memory/default
        run: gh-aw runtime restore-memory
        env:
          GH_AW_MEMORY: repo-memory/default
          GH_AW_TOKEN: ${{ github.token }}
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
          DD_API_KEY: ${{ secrets.DD_API_KEY }}
          DD_APPLICATION_KEY: ${{ secrets.DD_APPLICATION_KEY }}
          DD_SITE: ${{ secrets.DD_SITE || 'datadoghq.com' }}
          GH_AW_GITHUB_APPROVAL_LABELS: ${{ vars.GH_AW_GITHUB_APPROVAL_LABELS }}
          GH_AW_GITHUB_BLOCKED_USERS: ${{ vars.GH_AW_GITHUB_BLOCKED_USERS }}
          GH_AW_GITHUB_REFUSAL_LABELS: ${{ vars.GH_AW_GITHUB_REFUSAL_LABELS }}
          GH_AW_GITHUB_TRUSTED_USERS: ${{ vars.GH_AW_GITHUB_TRUSTED_USERS }}
          GH_AW_TOKEN: ${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN || secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN }}
          GH_AW_X_SECRETS_GITHUB_TOKEN_8D327D24: ${{ secrets.GITHUB_TOKEN }}
        run: |
          export GH_AW_MCP_CONFIG="$RUNNER_TEMP/gh-aw/mcp-servers.json"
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
                }
              },
              "github": {
                "type": "http",
                "url": "http://127.0.0.1:24680/mcp/github"
              },
              "mcpscripts": {
                "type": "http",
                "url": "http://127.0.0.1:24680/mcp/mcpscripts"
              },
              "safeoutputs": {
                "type": "http",
                "url": "http://127.0.0.1:24680/mcp/safeoutputs"
              }
            }
          }
          END_OF_MCP_CONFIG
          gh-aw runtime agent
      - name: Collect and redact the results
        id: collect
        if: always()
        env:
          GH_AW_SECRETS: DD_API_KEY,DD_APPLICATION_KEY,DD_SITE,GH_AW_GITHUB_MCP_SERVER_TOKEN,GH_AW_GITHUB_TOKEN,GITHUB_TOKEN,LIBRARY_TOKEN
          GH_AW_SECRET_DD_API_KEY: ${{ secrets.DD_API_KEY }}
          GH_AW_SECRET_DD_APPLICATION_KEY: ${{ secrets.DD_APPLICATION_KEY }}
          GH_AW_SECRET_DD_SITE: ${{ secrets.DD_SITE }}
          GH_AW_SECRET_GH_AW_GITHUB_MCP_SERVER_TOKEN: ${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN }}
          GH_AW_SECRET_GH_AW_GITHUB_TOKEN: ${{ secrets.GH_AW_GITHUB_TOKEN }}
          GH_AW_SECRET_GITHUB_TOKEN: ${{ github.token }}
          GH_AW_SECRET_LIBRARY_TOKEN: ${{ secrets.LIBRARY_TOKEN }}
        run: gh-aw runtime collect
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: agent
          path: ${{ runner.temp }}/gh-aw/artifact
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
      - name: Upload cache-memory
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: cache-memory
          path: ${{ runner.temp }}/gh-aw/cache-memory/cache-memory.tar
          retention-days: 1
          overwrite: true
  detection:
    needs: [activation, agent]
    if: ${{ !cancelled() && ((needs.agent.result != 'skipped' && needs.agent.outputs.output_types != '') || needs.agent.result == 'success') }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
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
      discussions: write
      issues: write
      pull-requests: write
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
  update_cache_memory:
    needs: [activation, agent, detection]
    if: ${{ !cancelled() && needs.agent.result == 'success' && needs.detection.result == 'success' && needs.detection.outputs.success == 'true' }}
    runs-on: ubuntu-slim
    cache-mode: write
    permissions: {}
    steps:
      - uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
        with:
          digest: ${{ needs.activation.outputs.runtime_digest }}
      - name: Download cache-memory
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: cache-memory
          path: ${{ runner.temp }}/gh-aw/cache-memory
      - name: Unpack cache-memory
        run: gh-aw runtime save-memory
        env:
          GH_AW_MEMORY: cache-memory
      - name: Save cache-memory
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: /tmp/gh-aw/cache-memory
          key: memory-none-nopolicy-sample1-${{ github.run_id }}-${{ github.run_attempt }}
  push_repo_memory:
    needs: [activation, agent, detection]
    if: ${{ !cancelled() && needs.agent.result == 'success' && needs.detection.result == 'success' && needs.detection.outputs.success == 'true' }}
    runs-on: ubuntu-slim
    permissions:
      contents: write
    steps:
      - uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
        with:
          digest: ${{ needs.activation.outputs.runtime_digest }}
      - name: Download the agent's output
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: agent
          path: /tmp/gh-aw
      - name: Push repo-memory/default
        run: gh-aw runtime save-memory
        env:
          GH_AW_MEMORY: repo-memory/default
          GH_AW_TOKEN: ${{ github.token }}
  conclusion:
    needs:
      - activation
      - agent
      - detection
      - safe_outputs
      - update_cache_memory
      - push_repo_memory
    if: always() && needs.activation.result != 'skipped'
    runs-on: ubuntu-slim
    permissions:
      discussions: write
      issues: write
      pull-requests: write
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
  export_trace:
    needs:
      - pre_activation
      - activation
      - agent
      - detection
      - safe_outputs
      - update_cache_memory
      - push_repo_memory
      - conclusion
    if: always() && needs.activation.result != 'skipped'
    runs-on: ubuntu-slim
    permissions:
      actions: read
    steps:
      - uses: ghaw/gh-aw@6c146ddf216e5a3fdd318e7effda533c666d3fcf
        with:
          digest: ${{ needs.activation.outputs.runtime_digest }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: agent
          path: /tmp/gh-aw
        continue-on-error: true
      - name: Export the trace
        env:
          GH_AW_TOKEN: ${{ github.token }}
          GH_AW_X_SECRETS_OTLP_ENDPOINT_0B1830BB: ${{ secrets.OTLP_ENDPOINT }}
          GH_AW_X_SECRETS_OTLP_TOKEN_90540643: ${{ secrets.OTLP_TOKEN }}
        run: gh-aw runtime trace
