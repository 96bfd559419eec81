//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
)

type arguments = map[string]any

func comment(body string) enginetest.Step {
	return enginetest.Call("safeoutputs", "add_comment", arguments{"body": body})
}

func TestIssueIsTriaged(t *testing.T) {
	for _, id := range engine.IDs() {
		t.Run(id, func(t *testing.T) {
			isolated(t, func(t *testing.T) {
				w := newWorld(t)
				w.compile(id, `
safe-outputs:
  add-comment:
  add-labels: {allowed: [bug]}`)
				w.repo.AddComment(w.issue, w.actor, "It began with version 2.")
				w.script(
					enginetest.Call("github", "issue_read", arguments{"method": "get_comments", "owner": "octo", "repo": "app", "issue_number": w.issue.Number}),
					comment("This is a bug, @everyone."),
					enginetest.Call("safeoutputs", "add_labels", arguments{"labels": []string{"bug"}}),
				)
				r := w.run()
				r.want("agent=success", "detection=success", "safe_outputs=success", "conclusion=success")

				for _, request := range w.model.Requests() {
					wantText(t, "the model's credential", fmt.Sprint(request.Header), modelKey)
				}
				wantText(t, "what the model was sent", w.sent(false), "Handle issue #1", "It prints a stack trace.", "It began with version 2.")
				checkSecrets(t, "what the model was sent", w.sent(false)+w.sent(true), w.secrets)
				if len(w.issue.Comments) != 2 || !strings.HasPrefix(w.issue.Comments[1].Body, "This is a bug, `@everyone`.") {
					t.Errorf("GitHub received %+v", w.github.Writes())
				}
				if !slices.Equal(w.issue.LabelNames(), []string{"bug"}) || len(w.github.Writes()) != 2 {
					t.Errorf("the labels are %v, after %v", w.issue.LabelNames(), w.github.Writes())
				}
				wantText(t, "aw_info.json", r.artifact("activation")["aw_info.json"], `"`+id+`"`)
				wantText(t, "agent_output.json", r.artifact("agent")["agent_output.json"], "add_comment", "add_labels")
				wantText(t, "agent_usage.json", r.artifact("agent")["agent_usage.json"], fmt.Sprint(4*enginetest.InputTokens))
				wantText(t, "safe-output-items.jsonl", r.artifact("safe-outputs-items")["safe-output-items.jsonl"], w.issue.Comments[len(w.issue.Comments)-1].HTMLURL)
				w.wantTriageAudit(r, id)
			})
		})
	}
}

func TestPagesAreFetched(t *testing.T) {
	for _, id := range engine.IDs() {
		t.Run(id, func(t *testing.T) {
			isolated(t, func(t *testing.T) {
				w := newWorld(t)
				w.compile(id, "tools: {web-fetch: true, bash: false}\nnetwork: {allowed: [docs.example.org]}")
				pages := http.NewServeMux()
				pages.Handle("/old", http.RedirectHandler("/guide", http.StatusFound))
				pages.Handle("/away", http.RedirectHandler("https://other.example.net/guide", http.StatusFound))
				pages.HandleFunc("/guide", func(w http.ResponseWriter, _ *http.Request) {
					_, _ = io.WriteString(w, "<html><body><h1>Guide</h1><p>Wombats dig burrows.</p></body></html>")
				})
				w.net.serve(pages, "docs.example.org", "other.example.net")
				w.script(enginetest.Fetch("https://docs.example.org/old"), enginetest.Fetch("https://docs.example.org/away"), enginetest.Fetch("https://other.example.net/guide"))
				r := w.run()
				r.want("agent=success")
				wantText(t, "what the model was sent", w.sent(false), "Wombats dig burrows.")
				wantText(t, "access.log", r.artifact("agent")["sandbox/firewall/logs/access.log"], "docs.example.org:443")
				r.wantLog("agent", "blocked other.example.net:443")
				if visits := w.net.visitsTo("other.example.net"); len(visits) > 0 {
					t.Errorf("a host that is not allowed received %v", visits)
				}
			})
		})
	}
}

func TestRunningAgainMakesNoDuplicates(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		w.compile("claude", `
safe-outputs:
  create-issue:
  add-comment:
  jobs:
    notify:
      description: Tells the team.
      runs-on: ubuntu-latest
      inputs: {text: {type: string, required: true, description: What to say.}}
      needs: safe_outputs
      steps:
        - run: grep -o "for the team" "$GH_AW_AGENT_OUTPUT" >> `+home+`/journal
        - {if: '${{ always() || failure() }}', run: echo finished >> `+home+`/journal}`)
		w.script(
			enginetest.Call("safeoutputs", "create_issue", arguments{"title": "Add a test", "body": "The crash on start has no test yet.", "temporary_id": "aw_test"}),
			comment("See #aw_test."),
			enginetest.Call("safeoutputs", "notify", arguments{"text": "News for the team"}),
		)
		for _, w.rerun = range []bool{false, true} {
			r := w.run()
			r.want("safe_outputs=success", "notify=success")
			if got := fmt.Sprint(w.comments()); got != "[See #2.]" || len(w.repo.Issues) != 2 {
				t.Errorf("there are %d issues, and the comments are %s", len(w.repo.Issues), got)
			}
			if got, _ := os.ReadFile(home + "/journal"); string(got) != "for the team\nfinished\n" {
				t.Errorf("the custom job ran as %q", got)
			}
		}
	})
}

func TestEngineFailureIsReported(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		w.compile("claude", "safe-outputs: {add-comment: null}")
		w.script(enginetest.Fail(http.StatusBadRequest))
		r := w.run()
		r.want("agent=failure", "safe_outputs=skipped", "conclusion=success")
		r.wantLog("agent", "::error::", "scripted failure")
		report := w.repo.Issue(2)
		if report == nil {
			t.Fatalf("no issue reports the failure; GitHub received %v", w.github.Writes())
		}
		wantText(t, "the report", report.Body, "scripted failure", "/actions/runs/9001")
		w.wantAudit(r, `[.overview.failure_kind, (.key_findings[0].description | contains("scripted failure"))]`, `["driver_exit",true]`)
	})
}
