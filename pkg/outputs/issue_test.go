package outputs

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/ghaw/gh-aw/pkg/github/githubtest"
)

func TestCreateIssue(t *testing.T) {
	s := newScene(t, "create-issue: {title-prefix: '[ai]', labels: [auto], allowed-labels: ['area/*'], assignees: mona, expires: 2d, max: 2}\nadd-comment:")
	s.repo.Roles["mona"] = "write"
	s.refuse("create_issue", `{"title": "T"}`, `needs the key "body"`)
	s.refuse("create_issue", `{"title": "T", "body": "B", "lables": []}`, `did you mean "labels"`)
	s.refuse("create_issue", `{"title": "T", "body": "B", "labels": ["urgent"]}`, `"urgent" is not allowed`)
	s.refuse("create_issue", `{"title": "T", "body": "<!-- hidden -->"}`, "nothing that a reader would see")
	s.refuse("create_issue", `{"title": "T", "body": "B", "repo": "o/other"}`, `repository "o/other" is not allowed`)
	s.ask("add_comment", `{"body": "See #aw_second."}`)
	s.ask("create_issue", `{"title": "One", "body": "Next: #aw_second @mona @stranger https://evil.test/x", "labels": ["area/ui"], "temporary_id": "aw_first"}`)
	s.ask("create_issue", `{"title": "Two", "body": "After #aw_first", "temporary_id": "aw_second", "parent": 1, "labels": null}`)
	s.refuse("create_issue", `{"title": "Three", "body": "B"}`, "limit of 2")
	s.applyTwice()

	s.is(len(s.repo.Issues), "3")
	one, two := s.repo.Issue(2), s.repo.Issue(3)
	s.is([]any{one.Title, one.LabelNames(), one.Assignees[0].Login, s.issue.SubIssues[0] == two, len(s.issue.Comments)}, "[[ai] One [auto area/ui] mona true 1]")
	s.has(one.Body, "Next: #3 @mona `@stranger` (evil.test/redacted)", "Written by [Triage]", "<!-- gh-aw-workflow-id: triage -->", "- [x] expires <!-- gh-aw-expires: 2")
	s.has(two.Body, "After #2")
	s.has(s.issue.Comments[0].Body, "See #3.")
	s.is(s.output("created_issue_number")+" "+s.output("comment_url"), "2 "+s.issue.Comments[0].HTMLURL)
	s.has(s.read("artifact/"+ItemsFile), `"type":"create_issue"`, `"temporaryId":"aw_first"`)
	s.has(s.read("artifact/"+IDsFile), `"aw_second":{`, `"number":3,"repo":"o/r"`)
}

func TestLesserKeys(t *testing.T) {
	s := newScene(t, `urls: allowed-or-code-region
create-issue: {body-footer: 'From {workflow_name}', footer: false}
link-sub-issue: {target: triggering}
submit-pull-request-review: {commit-id: abc}
merge-pull-request: {required-labels: ready}`)
	s.onPull()
	s.answer("MergeGates", "", `{}`)
	s.answer("GET /repos/{owner}/{repo}/pulls/{number}", "", `{"state": "open", "head": {"ref": "topic"}, "base": {"ref": "next"}}`)
	s.refuse("link_sub_issue", `{"parent_issue_number": 1, "sub_issue_number": 3}`, "only #2")
	s.ask("create_issue", `{"title": "T", "body": "`+"`http://a.test`"+` http://b.test"}`)
	s.ask("submit_pull_request_review", `{"body": "B"}`)
	s.ask("merge_pull_request", `{}`)
	s.apply()
	s.has(s.last().Body+s.writes()+s.log.String(), "`http://a.test` (b.test/redacted)\n\nFrom Triage", `"commit_id":"abc"`, "lacks the required label")
}

func TestLostAnswerMakesNoDuplicate(t *testing.T) {
	s := newScene(t, "create-issue:")
	s.github.Fail(githubtest.Fault{Match: "POST /repos/o/r/issues", Times: 1, Status: http.StatusBadGateway, Applied: true})
	s.answer("POST /repos/{owner}/{repo}/issues/{number}/dependencies/blocked_by", "issues:write", `{}`)
	s.ask("create_issue", `{"title": "T", "body": "B", "blocked_by": 1}`)
	s.apply()
	s.is([]any{len(s.repo.Issues), s.output("created_issue_number")}, "[2 2]")
	s.has(s.writes(), fmt.Sprintf(`/issues/2/dependencies/blocked_by {"issue_id":%d}`, s.issue.ID))
}

func TestCloseOlderAndGroup(t *testing.T) {
	const settings = "create-issue: {close-older-issues: true, group: true, max: 2}"
	s := newScene(t, settings)
	copied := s.repo.AddIssue(githubtest.Issue{Title: "Mine", Body: "<!-- gh-aw-workflow-id: triage -->"})
	s.ask("create_issue", `{"title": "Monday", "body": "B"}`)
	s.apply()
	monday, parent := s.repo.Issue(3), s.repo.Issue(4)
	s.run(settings)
	s.ask("create_issue", `{"title": "Tuesday", "body": "B"}`)
	s.ask("create_issue", `{"title": "Tuesday too", "body": "B"}`)
	s.applyTwice()
	s.is([]any{monday.State, monday.StateReason, len(monday.Comments), copied.State, parent.State, len(parent.SubIssues), s.repo.Issue(5).State}, "[closed not_planned 1 open open 3 open]")
}

func TestExistingIssueStandsIn(t *testing.T) {
	const settings = "create-issue: {group-by-day: true, deduplicate-by-title: 1, max: 3}"
	s := newScene(t, settings)
	s.ask("create_issue", `{"title": "crush", "body": "B"}`)
	s.ask("create_issue", `{"title": "Morning", "body": "B"}`)
	s.refuse("create_issue", `{"title": "morning!", "body": "B"}`, "already asks")
	s.apply()
	s.run(settings)
	s.ask("create_issue", `{"title": "Late", "body": "More"}`)
	s.applyTwice()
	s.is([]any{len(s.repo.Issues), s.last().Title, len(s.last().Comments)}, "[2 Morning 1]")
	s.has(s.last().Comments[0].Body, "## Late\n\nMore")
}

func TestUpdateIssue(t *testing.T) {
	const settings = "footer: false\nupdate-issue: {status: null, target: '*', max: 9, title-prefix: Cr}"
	s := newScene(t, settings)
	other := s.repo.AddIssue(githubtest.Issue{Title: "Other", Body: "Mine."})
	s.refuse("update_issue", `{"title": "New"}`, "does not let update_issue change title")
	s.refuse("update_issue", `{"operation": "append"}`, "changes nothing")
	s.ask("update_issue", `{"body": "Last."}`)
	s.ask("update_issue", `{"body": "First.", "operation": "PREPEND", "status": "closed"}`)
	s.ask("update_issue", `{"body": "Island 1", "operation": "replace-island"}`)
	s.ask("update_issue", `{"body": "No.", "issue_number": "#2"}`)
	s.applyTwice()
	s.run(settings)
	s.ask("update_issue", `{"body": "Island 2", "operation": "replace-island"}`)
	s.apply()
	s.is([]any{s.issue.State, other.Body, s.issue.Body[:6]}, "[closed Mine. First.]")
	s.has(s.issue.Body, "It crashes.\n\n---\n\nLast.", "Island 2", "!Island 1", "!Written by", "!gh-aw-workflow-id")
	s.has(s.log.String(), "does not start with the required prefix")

	s.run("update-issue: {max: 2}\nadd-labels: {blocked: deploy}")
	s.forge(`{"type": "update_issue", "labels": ["bug"]}`, `{"type": "update_issue", "labels": ["bug", "deploy"]}`)
	s.fail(`"deploy" is blocked`)
	s.is(s.issue.LabelNames(), "[bug]")
}

func TestCloseAndLinkIssues(t *testing.T) {
	s := newScene(t, "close-issue: {target: '*', max: 3, required-labels: stale}\nlink-sub-issue: {parent-title-prefix: Crash}")
	stale := s.repo.AddIssue(githubtest.Issue{Title: "Old", Labels: githubtest.Labels("Stale")})
	s.ask("close_issue", `{"body": "Bye"}`)
	s.ask("close_issue", `{"issue_number": 2, "body": "Same as #1", "duplicate_of": "o/r#1"}`)
	s.ask("link_sub_issue", `{"parent_issue_number": 1, "sub_issue_number": 2}`)
	s.ask("link_sub_issue", `{"parent_issue_number": 2, "sub_issue_number": 1}`)
	s.applyTwice()
	s.is([]any{s.issue.State, stale.State, stale.StateReason, len(stale.Comments), len(s.issue.SubIssues), len(stale.SubIssues)}, "[open closed duplicate 1 1 0]")
}

func TestLabels(t *testing.T) {
	s := newScene(t, "add-labels: {allowed: [bug, 'team-*', '*[bot]'], blocked: team-secret, max: 2, create-if-missing: true}\nremove-labels: {allowed: [new/old, gone]}")
	s.issue.Labels = githubtest.Labels("new/old")
	s.refuse("add_labels", `{"labels": ["Team-Secret"]}`, "blocked")
	s.refuse("add_labels", `{"labels": ["bug", "team-a", "team-b"]}`, "limit of 2")
	s.refuse("add_labels", `{"labels": ["bug"], "item_number": 7}`, "only on #1")
	s.ask("add_labels", `{"labels": ["bug", "x[bot]"], "issue_number": 1}`)
	s.ask("remove_labels", `{"labels": ["new/old", "gone"]}`)
	s.applyTwice()
	s.is(s.issue.LabelNames(), "[bug x[bot]]")

	s.run("replace-label: {allowed-transitions: [{from: bug, to: fixed}]}")
	s.refuse("replace_label", `{"label_to_remove": "fixed", "label_to_add": "bug"}`, "bug → fixed")
	s.ask("replace_label", `{"label_to_remove": "bug", "label_to_add": "fixed"}`)
	s.applyTwice()
	s.is(s.issue.LabelNames(), "[x[bot] fixed]")

	s.run("add-labels:")
	s.forge(`{"type": "add_labels", "labels": ["invented"]}`)
	s.fail(`no label "invented"`)
}

func TestAssignments(t *testing.T) {
	s := newScene(t, "assign-to-user: {allowed: [mona]}\nunassign-from-user:\nassign-milestone: {allowed: v*, auto_create: true}\nset-issue-type: {max: 2}\nset-issue-field: {allowed-fields: [Priority]}")
	s.repo.Roles["mona"], s.issue.Assignees = "write", []githubtest.User{{Login: "hubot"}}
	s.answer("GET /repos/{owner}/{repo}/milestones", "issues:read", `[{"number": 1, "title": "v1"}]`)
	s.answer("POST /repos/{owner}/{repo}/milestones", "issues:write", `{"number": 2, "title": "v2"}`)
	s.answer("IssueFields", "", `{"repository": {"issueFields": {"nodes": [{"id": "F1", "name": "Priority", "dataType": "SINGLE_SELECT", "options": [{"id": "O1", "name": "High"}]},
		{"id": "F2", "name": "Cost", "dataType": "NUMBER"}]}}}`)
	s.answer("setIssueFieldValue", "issues:write", `{}`)
	s.refuse("assign_to_user", `{"assignee": "eve"}`, "not allowed")
	s.ask("assign_to_user", `{"assignees": ["@mona"]}`)
	s.ask("unassign_from_user", `{"assignee": "hubot"}`)
	s.ask("assign_milestone", `{"issue_number": 1, "milestone_title": "v2"}`)
	s.ask("set_issue_type", `{"issue_type": "Bug"}`)
	s.ask("set_issue_type", `{"issue_type": ""}`)
	s.ask("set_issue_field", `{"field_name": "priority", "value": "high"}`)
	s.ask("set_issue_field", `{"field_node_id": "F2", "value": 3}`)
	s.collect()
	s.fail(`the field "Cost" is not allowed`)
	s.is(s.issue.Assignees, "[{mona User}]")
	s.has(s.writes(), `{"milestone":2}`, `{"type":"Bug"}`, `{"type":null}`, `{"fieldId":"F1","singleSelectOptionId":"O1"}`, "!F2")
}

func TestCopilot(t *testing.T) {
	s := newScene(t, "assign-to-agent: {custom-agent: docs}\ncreate-issue: {assignees: copilot}\ncreate-agent-session: {base: dev}")
	personal := s.github.NewToken(s.config.Permissions())
	s.env["GH_AW_TOKEN_ASSIGN_TO_AGENT"], s.env["GH_AW_TOKEN_COPILOT"] = personal, personal
	s.answer("Assignable", "", `{"repository": {"suggestedActors": {"nodes": [{"name": "mona"}, {"name": "copilot-swe-agent", "id": "BOT_1"}]}}}`)
	s.answer("addAssigneesToAssignable", "issues:write", `{}`)
	s.answer("POST /agents/repos/{owner}/{repo}/tasks", "", `{}`)
	s.refuse("assign_to_agent", `{"pull_request_repo": "x/y"}`, "not allowed")
	s.ask("assign_to_agent", `{}`)
	s.ask("create_issue", `{"title": "T", "body": "B"}`)
	s.ask("create_agent_session", `{"body": "Fix it"}`)
	s.apply()
	s.has(s.writes(), `"customAgent":"docs"`, `"assignableId":"`+s.issue.NodeID+`","assigneeIds":["BOT_1"]`, `"assignableId":"`+s.last().NodeID, `{"prompt":"Fix it","base_ref":"dev"}`)
	for _, request := range s.github.Requests("graphql") {
		s.is(request.Token, personal)
	}
}

func TestComments(t *testing.T) {
	const settings = "add-comment: {hide-older-comments: {match: other}, max: 2}\nhide-comment: {allowed-reasons: [off_topic]}\nmessages: {footer: '> By {workflow_name} on #{triggering_number}{effective_tokens_suffix}'}"
	s := newScene(t, settings)
	pull := s.onPull()
	theirs := s.repo.AddComment(pull, githubtest.Bot, "<!-- gh-aw-workflow-id: other -->")
	spam := s.repo.AddComment(pull, "eve", "Buy <!-- gh-aw-workflow-id: triage -->")
	s.write("artifact/agent_usage.json", `{"input_tokens": 1000, "output_tokens": 200}`)
	s.ask("add_comment", `{"body": "First, @octocat"}`)
	s.apply()
	s.is([]string{theirs.Hidden, spam.Hidden}, "[OUTDATED ]")
	s.has(pull.Comments[2].Body, "First, @octocat\n\n> By Triage on #2 · 1.2K tokens")

	s.run(settings)
	s.ask("add_comment", `{"body": "Same"}`)
	s.ask("add_comment", `{"body": "Same"}`)
	s.refuse("hide_comment", `{"comment_id": "IC_1", "reason": "spam"}`, "not allowed")
	s.ask("hide_comment", `{"comment_id": "`+spam.NodeID+`"}`)
	s.applyTwice()
	s.is([]any{len(pull.Comments), pull.Comments[2].Hidden, pull.Comments[3].Hidden, spam.Hidden}, "[5 OUTDATED  OFF_TOPIC]")

	foreign := s.github.AddRepo("x/y")
	s.forge(`{"type": "hide_comment", "comment_id": "` + foreign.AddComment(foreign.AddIssue(githubtest.Issue{}), "eve", "Hi").NodeID + `"}`)
	s.fail(`repository "x/y" is not allowed`)
}

func TestDiscussions(t *testing.T) {
	const settings = "create-discussion: {category: audits, labels: [report], close-older-discussions: true, min-body-length: 4}"
	s := newScene(t, settings)
	s.repo.AddIssue(githubtest.Issue{Labels: githubtest.Labels("report", "idea")})
	s.refuse("create_discussion", `{"title": "T", "body": "B"}`, "at least 4")
	s.ask("create_discussion", `{"title": "Monday", "body": "Report"}`)
	s.apply()
	idea := s.repo.AddDiscussion("Ideas", githubtest.Issue{Title: "Idea", Body: "Old", Labels: githubtest.Labels("report")})
	s.repo.AddDiscussion("Ideas", githubtest.Issue{Title: "Another"})
	s.run(settings)
	s.ask("create_discussion", `{"title": "Tuesday", "body": "Report"}`)
	s.applyTwice()
	monday, tuesday := s.repo.Discussions[0], s.repo.Discussions[3]
	s.is([]any{len(s.repo.Discussions), monday.StateReason, tuesday.State, tuesday.Category, tuesday.LabelNames()}, "[4 OUTDATED open Audits [report]]")
	s.has(tuesday.Body, "gh-aw-expires")

	question := s.repo.AddComment(&idea.Issue, "mona", "Why?")
	s.on("discussion_comment", object{"discussion": idea.Issue, "comment": question})
	s.run("add-comment: {discussions: true}\nupdate-discussion: {body: null, labels: null}\nclose-discussion: {required-category: ideas}")
	s.ask("add_comment", `{"body": "Because."}`)
	s.ask("update_discussion", `{"body": "New", "labels": ["idea"]}`)
	s.ask("close_discussion", `{"body": "Done", "reason": "ANSWERED"}`)
	s.applyTwice()
	s.is([]any{len(idea.Comments), idea.ReplyTo[idea.Comments[1]] == question.NodeID, idea.Body[:3], idea.LabelNames(), idea.StateReason}, "[3 true New [idea] RESOLVED]")

	s.run(settings)
	s.answer("Categories", "", `{"repository": {"hasDiscussionsEnabled": false}}`)
	s.ask("create_discussion", `{"title": "Wednesday", "body": "Report"}`)
	s.apply()
	s.is(s.last().Title, "Wednesday")
}
