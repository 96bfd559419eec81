package outputs

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/tree"
)

func TestRecordFromUsersSteps(t *testing.T) {
	s := newScene(t, "add-comment: {max: 2}")
	s.write("private/outputs.jsonl", "\ufeff{\r\n  \"type\": \"add-comment\",\r\n  \"body\": \"From a step\"\r\n}\r\n{\"type\": \"close_issue\"}\nnot json")
	s.ask("add_comment", `{"body": "From the agent"}`)
	s.refuse("add_comment", `{"body": "Too many"}`, "limit of 2")
	s.write("private/outputs.jsonl", s.read("private/outputs.jsonl")+`{"type": "add_comment", "body": "Late"}`)
	s.apply()
	s.is(len(s.issue.Comments), "2")
	s.has(s.read("artifact/"+AgentOutputFile), "not a JSON object", "is not an output that this workflow enables", "limit of 2")
}

func TestForgedOutputIsCheckedAgain(t *testing.T) {
	s := newScene(t, "add-comment:\nmentions: false")
	other := s.repo.AddIssue(githubtest.Issue{Title: "Other"})
	s.forge(`null`, `7`, `{"type": "close_issue"}`, `{"type": "add_comment", "body": "B", "item_number": 2}`, `{"type": "add_comment", "body": ["B"]}`,
		`{"type": "add_comment", "body": "@octocat <!-- gh-aw-workflow-id: x -->"}`, `{"type": "add_comment", "body": "More"}`)
	s.fail("not an output that this workflow enables", "only on #1", "body must be text", "limit of 1")
	s.is([]int{len(s.issue.Comments), len(other.Comments)}, "[1 0]")
	s.has(s.issue.Comments[0].Body, "`@octocat`", "!workflow-id: x")
	s.has(s.output(ErrorsOutput), "limit of 1")

	s.must(os.Remove(s.path("artifact/" + AgentOutputFile)))
	s.must(os.Symlink(s.env["GITHUB_EVENT_PATH"], s.path("artifact/"+AgentOutputFile)))
	s.has(fmt.Sprint(Apply(t.Context(), s.job())), "not a regular file")
}

func TestStaged(t *testing.T) {
	s := newScene(t, "create-issue: {staged: true, title-prefix: '[ai] '}\nadd-comment: {max: 2}\nmessages: {staged-title: '## Would {operation}'}")
	s.ask("create_issue", `{"title": "T", "body": "The body", "temporary_id": "aw_new"}`)
	s.ask("add_comment", `{"body": "On the new one", "item_number": "aw_new"}`)
	s.ask("add_comment", `{"body": "Real"}`)
	s.apply()
	s.is([]int{len(s.repo.Issues), len(s.issue.Comments)}, "[1 1]")
	s.has(s.read("summary"), "## Would create issue", `"title": "[ai] T"`, "The body")

	s.run("staged: true\nclose-issue:")
	before := len(s.github.Requests(""))
	s.ask("close_issue", `{}`)
	s.apply()
	s.must(s.conclude(`{"agent": {"result": "failure"}}`))
	s.is([]int{len(s.github.Requests("")) - before, len(s.config.Permissions()), len(s.config.ConclusionPermissions())}, "[0 0 0]")
}

func TestExpressionsInSettings(t *testing.T) {
	s := newScene(t, `add-labels: {max: "${{ inputs.max }}", allowed: "${{ inputs.allowed }}", target: "${{ inputs.number }}"}
remove-labels: {allowed: "${{ inputs.unset }}"}
add-comment: {target: "${{ inputs.unset }}", target-repo: "${{ inputs.repo }}"}
allowed-domains: [example.org, playwright]
allowed-github-references: []`)
	other := s.github.AddRepo("o/other")
	there := other.AddIssue(githubtest.Issue{Title: "There"})
	s.env["GH_AW_X_INPUTS_MAX"], s.env["GH_AW_X_INPUTS_ALLOWED"], s.env["GH_AW_X_INPUTS_NUMBER"], s.env["GH_AW_X_INPUTS_REPO"] = "1", `["a", "b"]`, "1", "o/other"
	s.refuse("add_labels", `{"labels": ["c"]}`, "choose from: a, b")
	s.refuse("add_labels", `{"labels": ["a", "b"]}`, "limit of 1")
	s.refuse("remove_labels", `{"labels": ["a"]}`, "not allowed")
	s.ask("add_comment", `{"body": "#5 https://example.org/a https://cdn.playwright.dev/b"}`)
	s.apply()
	s.has(there.Comments[0].Body, "`#5` https://example.org/a https://cdn.playwright.dev/b")
}

const succeeded = `{"agent": {"result": "success"}, "detection": {"result": "success", "outputs": {"success": "true"}}}`

func TestFailureReport(t *testing.T) {
	const settings = "add-comment:\ngroup-reports: true\nmessages: {run-failure: 'Oh, it {status}'}"
	s := newScene(t, settings)
	status := s.repo.AddComment(s.issue, githubtest.Bot, "Working")
	s.issue.Locked = true
	needs := fmt.Sprintf(`{"activation": {"outputs": {"comment_id": "%d", "issue_locked": "true"}}, "agent": {"result": "failure", "outputs": {"error": "no model"}}}`, status.ID)
	s.must(s.conclude(needs))
	s.must(s.conclude(needs))
	report := s.repo.Issue(2)
	s.is([]any{report.Title, len(report.Comments), s.last().SubIssues[0] == report, status.Body, s.issue.Locked}, "[[aw] Triage failed 0 true Oh, it failed false]")
	s.has(report.Body+s.read("summary"), "The agent failed\n\n```\nno model", "## Triage failed")

	s.run(settings)
	s.must(s.conclude(succeeded))
	s.run(settings)
	s.ask("missing_tool", `{"reason": "a leaked secret"}`)
	s.collect()
	s.must(s.conclude(`{"agent": {"result": "success"}, "detection": {"result": "failure", "outputs": {"success": "false"}}}`))
	s.has(report.Comments[0].Body, "delivered nothing")
	s.has(report.Comments[1].Body+s.read("summary"), "Threat detection stopped", "!a leaked secret")

	s.run("add-comment:\nthreat-detection: {report-as-issue: false}")
	s.must(s.conclude(`{"agent": {"result": "skipped"}, "detection": {"result": "failure"}}`))
	s.has(s.read("summary"), "Threat detection stopped")

	s.run("add-comment:\nreport-failure-as-issue: ['!agent_failure']\nmessages: {append-only-comments: true}")
	s.must(s.conclude(needs))
	s.is([]any{len(s.repo.Issues), len(report.Comments), len(s.issue.Comments), status.Body}, "[3 2 2 Oh, it failed]")
}

func TestAWithheldJobOutputIsAFailure(t *testing.T) {
	s := newScene(t, "add-comment:")
	s.ask("add_comment", `{"body": "Lost"}`)
	s.ask("missing_tool", `{"reason": "never examined"}`)
	s.collect()
	s.must(s.conclude(`{"agent": {"result": "success", "outputs": {"has_patch": "false"}}, "detection": {"result": "skipped"}}`))
	s.has(s.last().Title+s.last().Body, "Triage failed", "GitHub withheld", "!never examined", "!delivered nothing")
}

func TestAgentsReports(t *testing.T) {
	const settings = "add-comment:\nnoop:\nreport-missing-tool: {create-issue: true, labels: gap}"
	s := newScene(t, settings)
	s.ask("noop", `{"message": "All is well, @eve."}`)
	s.collect()
	s.must(s.conclude(succeeded))
	s.is(s.last().Title, "[aw] No-Op Runs")
	s.has(s.last().Body+s.read("summary"), "All is well, `@eve`.", "Triage succeeded")

	s.run(settings)
	s.ask("missing_tool", `{"tool": "docker", "reason": "To build."}`)
	s.ask("missing_data", `{"data_type": "logs"}`)
	s.ask("report_incomplete", `{"reason": "The server is down."}`)
	s.collect()
	s.has(fmt.Sprint(s.conclude(succeeded)), "could not finish")
	failure, tool, incomplete := s.repo.Issue(3), s.repo.Issue(4), s.repo.Issue(5)
	s.is([]any{tool.Title, tool.LabelNames(), incomplete.Title}, "[[missing tool] Triage [gap] [incomplete] Triage]")
	s.has(failure.Body, "**logs**", "!docker")
}

func TestExpire(t *testing.T) {
	s := newScene(t, "create-pull-request:\ncreate-discussion:")
	due := "- [x] expires <!-- gh-aw-expires: " + time.Now().Add(-time.Hour).UTC().Format(time.RFC3339) + " --> on a day"
	bot := githubtest.NewUser(githubtest.Bot)
	for _, body := range []string{due, strings.Replace(due, "[x]", "[ ]", 1), expiryLine("2h")} {
		s.repo.AddIssue(githubtest.Issue{Title: "T", Body: body, User: bot})
	}
	s.repo.AddIssue(githubtest.Issue{Title: "A copy", Body: due})
	s.repo.AddPull(githubtest.Issue{Title: "T", Body: "> " + due + "\n\n" + marker("workflow-id", "w"), User: bot, Pull: &githubtest.Pull{Head: "x"}})
	discussion := s.repo.AddDiscussion("General", githubtest.Issue{Title: "T", Body: due, User: bot})
	s.must(Expire(t.Context(), s.job()))
	var states []string
	for _, issue := range s.repo.Issues {
		states = append(states, issue.State)
	}
	s.is(append(states, discussion.StateReason), "[open closed open open open closed OUTDATED]")
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte("{\"type\": \"noop\"}\nx\n{\n\"a\": [\"aw_abc\"]}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		requests, _ := parseRecord(data)
		if ordered := inOrder(requests, func(*tree.Node) bool { return false }); len(ordered) != len(requests) {
			t.Errorf("%d requests were ordered as %d", len(requests), len(ordered))
		}
	})
}
