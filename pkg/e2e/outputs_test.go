//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
)

func TestPeopleSteerARun(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		w.repo.Private = false // The integrity filter is then on, and the issue is a bot's.
		w.compile("claude", "safe-outputs: {steer: true, add-comment: null, threat-detection: false}")
		w.beforeJob = func(id string, _ *run) {
			if issue := w.repo.Issue(2); id == "agent" && issue != nil {
				w.repo.AddComment(issue, w.actor, "steer: look at the parser first")
			}
		}
		w.script(enginetest.Call("github", "issue_read", arguments{"method": "get_comments", "owner": "octo", "repo": "app", "issue_number": 2}), comment("It is the parser."))
		w.run().want("activation=success", "agent=success", "safe_outputs=success", "conclusion=success")
		wantText(t, "what the model was sent", w.sent(false), "in issue #2 of this repository", "look at the parser first")
		if issue := w.repo.Issue(2); issue == nil || issue.State != "closed" {
			t.Errorf("the steering issue is %+v", issue)
		}
	})
}

func TestOutputsBeyondGitHubsAPI(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		received := make(chan string, 8)
		w.net.serve(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			body, _ := io.ReadAll(r.Body)
			received <- fmt.Sprintln(r.Method, r.URL.Path, user, password, string(body))
			_, _ = io.WriteString(answer, `{"key": "ENG-7"}`)
		}), "jira.example.com")
		w.secrets["JIRA_USER_EMAIL"], w.secrets["JIRA_API_TOKEN"], w.secrets["PAGER"] = "bot@example.com", "jira-token-0123456789", "pager-token-0123456789"
		w.compile("claude", `
tools: {bash: true}
safe-outputs:
  threat-detection: false
  env: {JIRA_BASE_URL: "https://jira.example.com"}
  jira-create-issue:
  upload-code-coverage:
  jobs:
    page:
      github-token: ${{ secrets.PAGER }}
      steps:
        - run: echo "a token of ${#GH_TOKEN} characters"`)
		w.script(enginetest.Shell(`env; echo '<coverage line-rate="1"/>' >coverage.xml`),
			enginetest.Call("safeoutputs", "upload_code_coverage", arguments{"file": "coverage.xml", "language": "Go", "label": "unit"}),
			enginetest.Call("safeoutputs", "jira_create_issue", arguments{"project_key": "ENG", "issue_type": "Task", "summary": "Crash on start"}),
			enginetest.Call("safeoutputs", "page", arguments{}))
		r := w.run()
		r.want("agent=success", "safe_outputs=success", "page=success", "conclusion=success")
		r.wantLog("safe_outputs", `uploaded Go unit <coverage line-rate="1"/>`)
		r.wantLog("page", "a token of 22 characters")
		checkSecrets(t, "what the model was sent", w.sent(false), w.secrets)
		if len(received) != 1 {
			t.Fatalf("Jira received %d requests", len(received))
		}
		wantText(t, "Jira's request", <-received, "POST /rest/api/3/issue bot@example.com jira-token-0123456789", "Crash on start")
	})
}
