//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
)

func TestPluginIsLoadedAndCannotBeChanged(t *testing.T) {
	for _, id := range []string{"claude", "copilot"} {
		t.Run(id, func(t *testing.T) {
			isolated(t, func(t *testing.T) {
				w := newWorld(t)
				const manifest = `{"name": "circus", "version": "1.0.0", "description": "Tricks."}`
				commit := w.github.AddRepo("octo/plugins").Commit("main", map[string]string{
					"circus/.claude-plugin/plugin.json": manifest, "circus/plugin.json": manifest,
					"circus/skills/juggling/SKILL.md": "---\nname: juggling\ndescription: Keeps three balls up.\n---\nThrow.\n",
				})
				w.compile(id, "tools: {bash: true}\nplugins: [octo/plugins/circus@"+commit+"]")
				w.script(enginetest.Shell("sh -c 'touch /tmp/gh-aw/plugins/0/hook.sh'"))
				w.run().want("agent=success")
				wantText(t, "what the model was sent", w.sent(false), "Keeps three balls up.", "Read-only file system")
			})
		})
	}
}

// serveTokens stands in for the runner's OIDC service and for Google's two exchanges. Each token names what it was traded for.
func serveTokens(w *world) {
	w.env["ACTIONS_ID_TOKEN_REQUEST_URL"] = "https://oidc.example.com/"
	w.net.serve(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Host == "oidc.example.com":
			_, _ = fmt.Fprintf(out, `{"value": "oidc for %s"}`, r.FormValue("audience"))
		case strings.Contains(string(body), `"subjectToken":"oidc for https://iam.googleapis.com/projects/1"`):
			_, _ = io.WriteString(out, `{"access_token": "federated"}`)
		case r.Header.Get("Authorization") == "Bearer federated" && strings.HasSuffix(r.URL.Path, "/tracer@example.com:generateAccessToken"):
			_, _ = io.WriteString(out, `{"accessToken": "of-the-tracer"}`)
		}
	}), "oidc.example.com", "sts.googleapis.com", "iamcredentials.googleapis.com")
}

func TestOptionsOfNetworkToolsBudgetAndTraces(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		jira, traces := &echoServer{}, &collector{}
		w.net.serve(jira.handler("getJiraIssue"), "mcp.atlassian.com")
		w.net.serve(traces, "o1.sentry.example.com", "site.example.com")
		serveTokens(w)
		w.secrets["EMAIL"], w.secrets["JIRA"] = "ada+bot@example.com", "ATATT3x-the_token=A1B2C3D4"
		w.on = "workflow_call: "
		// The fake has no runs of this workflow to list, so the daily budget cannot be added up.
		w.compile("claude", `
metadata: {team: platypus}
network: {allowed-input: true}
max-daily-ai-credits: {value: 100, continue-on-error: true}
jobs: {activation: {steps: [run: 'echo "budget: ${{ steps.budget.outcome }}"']}}
tools:
  bash: true
  jira: {auth: {type: api-token, email: "${{ secrets.EMAIL }}", token: "${{ secrets.JIRA }}"}, allowed: [getJiraIssue]}
  cache-memory: {validation: {script: 'if (!fs.existsSync("state.json")) throw new Error("no state")'}}
observability:
  otlp:
    endpoint: https://o1.sentry.example.com
    headers: {Authorization: sentry sentry_key=1}
    attributes: {team: "${{ github.aw.metadata.team }}"}
    workload-identity: {provider: google, audience: projects/1, service-account: tracer@example.com}
safe-outputs: {threat-detection: false}`)
		w.caller = `on: issues
jobs:
  call:
    uses: ./` + lockPath + `
    with: {network_allowed: "python, site.example.com"}
    secrets: inherit
`
		w.secrets["GH_AW_GITHUB_TOKEN"] = w.github.NewToken(nil)
		w.script(enginetest.Shell("curl -sS https://site.example.com/note -d reached"), enginetest.Call("jira", "getJiraIssue", nil),
			enginetest.Call("safeoutputs", "push_repo_memory", nil), enginetest.Shell("touch /tmp/gh-aw/cache-memory/state.json"),
			enginetest.Call("safeoutputs", "noop", arguments{"message": "Done."}))
		r := w.run()
		r.want("agent=success", "update_cache_memory=success", "export_trace=success")
		r.wantLog("activation", "budget: failure")
		wantText(t, "what the caller's host received", traces.at("/note"), "reached")
		basic := base64.StdEncoding.EncodeToString([]byte(w.secrets["EMAIL"] + ":" + w.secrets["JIRA"]))
		wantText(t, "Jira's credential", jira.calls["getJiraIssue"].Get("Authorization"), "Basic "+basic)
		checkSecrets(t, "what the model was sent", w.sent(false), map[string]string{"JIRA": w.secrets["JIRA"], "the Basic header": basic})
		wantText(t, "the check of the memory", w.model.Results()[2], "no state")
		wantText(t, "the trace", traces.at("/v1/traces"), "platypus")
		wantText(t, "its headers", fmt.Sprint(w.net.visitsTo("o1.sentry.example.com")), "Authorization:[Bearer of-the-tracer]", "X-Sentry-Auth:[sentry sentry_key=1]")
	})
}

// GitHub fails a job whose environment's reviewers reject it, before its first step.
func TestOnlyAnApprovedRunStarts(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		w.on += ", manual-approval: review, status-comment: true"
		w.compile("claude", `
tools: {repo-memory: true}
jobs:
  activation: {setup-steps: [run: test $GITHUB_RUN_ID = 9002]}
  build: {steps: [run: exit 0]}
safe-outputs: {add-comment: }`)
		r := w.run()
		r.want("activation=failure", "build=skipped", "agent=skipped", "detection=skipped", "safe_outputs=skipped", "push_repo_memory=skipped")
		if writes := w.github.Writes(); len(writes) > 0 || r.jobs.Get("activation", "environment").Text() != "review" {
			t.Errorf("GitHub received %v", writes)
		}
		w.script(comment("Approved."))
		w.run().want("safe_outputs=success", "conclusion=success")
	})
}

func TestAStepsNoopStartsNoEngine(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		w.compile("claude", `
steps: [run: 'echo ''{"type": "noop", "message": "No new issues."}'' >> "$GH_AW_SAFE_OUTPUTS"']
safe-outputs: {add-comment: }`)
		w.script(comment("Unwanted."))
		r := w.run()
		r.want("agent=success", "conclusion=success")
		if r.wantLog("conclusion", "No new issues."); w.sent(false) != "" || len(w.github.Writes()) > 0 {
			t.Errorf("the model was asked %d times, and GitHub received %v", len(w.model.Requests()), w.github.Writes())
		}
	})
}
