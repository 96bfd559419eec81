package outputs

import (
	"testing"

	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/runtime/event"
)

func TestReview(t *testing.T) {
	const settings = "create-pull-request-review-comment:\nsubmit-pull-request-review: {allowed-events: [COMMENT, REQUEST_CHANGES], supersede-older-reviews: true, footer: if-body}"
	s := newScene(t, settings)
	pull := s.onPull()
	s.refuse("submit_pull_request_review", `{"event": "APPROVE"}`, "not allowed")
	s.refuse("create_pull_request_review_comment", `{"path": "b.txt", "line": 1, "start_line": 2, "body": "B"}`, "start_line")
	s.ask("submit_pull_request_review", `{"event": "request_changes", "body": "Not yet."}`)
	s.ask("create_pull_request_review_comment", `{"path": "b.txt", "line": "2", "start_line": 1, "body": "Here"}`)
	s.applyTwice()
	first := pull.Pull.Reviews[0]
	s.is([]any{len(pull.Pull.Reviews), first.State, first.Comments}, "[1 CHANGES_REQUESTED [{b.txt Here RIGHT 2 1}]]")

	s.run(settings)
	s.ask("create_pull_request_review_comment", `{"path": "a.txt", "line": 1, "body": "Outside the diff"}`)
	s.ask("submit_pull_request_review", `{}`)
	s.applyTwice()
	s.is([]any{len(pull.Pull.Reviews), first.State}, "[2 CHANGES_REQUESTED]")
	s.has(pull.Pull.Reviews[1].Body, "**a.txt:1**\n\nOutside the diff")

	s.run(settings)
	s.ask("submit_pull_request_review", `{"body": "No findings."}`)
	s.applyTwice()
	s.is([]any{len(pull.Pull.Reviews), first.State}, "[3 DISMISSED]")

	first.State = "CHANGES_REQUESTED"
	human := &githubtest.Review{ID: 1, State: "CHANGES_REQUESTED", Body: first.Body, User: githubtest.NewUser("mona")}
	pull.Pull.Reviews = append(pull.Pull.Reviews, human)
	s.run("dismiss-pull-request-review:")
	s.ask("dismiss_pull_request_review", `{"justification": "Fixed."}`)
	s.applyTwice()
	s.is([]string{first.State, human.State}, "[DISMISSED CHANGES_REQUESTED]")
}

func TestThreads(t *testing.T) {
	s := newScene(t, "reply-to-pull-request-review-comment:\nresolve-pull-request-review-thread:")
	s.onPull()
	s.answer("GET /repos/{owner}/{repo}/pulls/{number}/comments", "pull-requests:read", `[]`)
	s.answer("POST /repos/{owner}/{repo}/pulls/{number}/comments/{id}/replies", "pull-requests:write", `{}`)
	s.answer("Holder", "", `{"node": {"pullRequest": {"number": 2, "repository": {"nameWithOwner": "o/r"}}}}`)
	s.answer("resolveReviewThread", "contents:write", `{}`)
	s.ask("reply_to_pull_request_review_comment", `{"comment_id": 4000000000, "body": "Done."}`)
	s.ask("resolve_pull_request_review_thread", `{"thread_id": "PRRT_1"}`)
	s.apply()
	s.has(s.writes(), `/pulls/2/comments/4000000000/replies {"body":"Done.`, `"threadId":"PRRT_1"`)
	s.answer("Holder", "", `{"node": {"pullRequest": {"number": 9, "repository": {"nameWithOwner": "o/r"}}}}`)
	s.fail("may act only on #2")
}

func TestEditPullRequest(t *testing.T) {
	s := newScene(t, "update-pull-request: {title: false, update-branch: true}\nadd-reviewer: {allowed-reviewers: mona}\nmark-pull-request-as-ready-for-review:\nclose-pull-request: {allow-body: false}")
	pull := s.onPull()
	pull.Pull.Draft, pull.Body = true, "Old.\n<!-- gh-aw-workflow-id: maker -->"
	s.answer("PUT /repos/{owner}/{repo}/pulls/{number}/update-branch", "contents:write", `{}`)
	s.answer("markPullRequestReadyForReview", "pull-requests:write", `{}`)
	s.refuse("update_pull_request", `{"title": "T"}`, "change title")
	s.refuse("add_reviewer", `{"reviewers": ["eve"]}`, "not allowed")
	s.ask("update_pull_request", `{"body": "New.", "pr": 2}`)
	s.ask("add_reviewer", `{"reviewers": ["mona"], "team_reviewers": ["core"]}`)
	s.ask("mark_pull_request_as_ready_for_review", `{"reason": "Green."}`)
	s.ask("close_pull_request", `{"body": "Bye."}`)
	s.apply()
	s.is([]any{pull.State, pull.Pull.Reviewers, len(pull.Comments)}, "[closed [mona core] 1]")
	s.has(pull.Body, "New.", "!Old.", "<!-- gh-aw-workflow-id: maker -->")
	s.has(s.writes(), "update-branch", "markPullRequestReadyForReview")
}

func TestMergeGates(t *testing.T) {
	s := newScene(t, "merge-pull-request:")
	s.onPull()
	s.answer("PUT /repos/{owner}/{repo}/pulls/{number}/merge", "contents:write", `{}`)
	s.ask("merge_pull_request", `{"merge_method": "squash"}`)
	s.collect()
	for _, c := range []struct{ seen, base, state, resolved, want string }{
		{"older", "next", "clean", "true", "a push since the agent saw it"}, {"abc", "main", "clean", "true", "default branch"},
		{"abc", "next", "unstable", "true", "checks"}, {"abc", "next", "clean", "false", "unresolved"}, {"abc", "next", "clean", "true", "merge_pull_request: "},
	} {
		s.must(event.NoteHead(s.job(), c.seen))
		s.is(s.writes(), "")
		s.answer("GET /repos/{owner}/{repo}/pulls/{number}", "", `{"state": "open", "mergeable_state": "`+c.state+`", "head": {"ref": "topic", "sha": "abc"},
			"base": {"ref": "`+c.base+`", "repo": {"default_branch": "main"}}}`)
		s.answer("MergeGates", "", `{"repository": {"pullRequest": {"reviewThreads": {"totalCount": 1, "nodes": [{"isResolved": `+c.resolved+`}]}}}}`)
		s.log.Reset()
		_ = Apply(t.Context(), s.job())
		s.has(s.log.String(), c.want)
	}
	s.has(s.writes(), `{"sha":"abc","merge_method":"squash"}`)
}

func TestAnApprovalIsOfTheCommitThatTheAgentSaw(t *testing.T) {
	s := newScene(t, "submit-pull-request-review:")
	pull := s.onPull()
	s.on("issue_comment", object{"issue": object{"number": pull.Number, "pull_request": object{}}})
	s.ask("submit_pull_request_review", `{"event": "APPROVE", "body": "Fine."}`)
	s.collect()
	s.must(event.NoteHead(s.job(), "seen"))
	s.must(Apply(t.Context(), s.job()))
	s.has(s.writes(), `"commit_id":"seen"`)
}

func TestAnEmptyTargetOpensNoOtherItem(t *testing.T) {
	s := newScene(t, "assign-milestone: {target: '${{ inputs.issue }}'}\nlink-sub-issue: {target: '${{ inputs.issue }}'}")
	s.refuse("assign_milestone", `{"issue_number": 2, "milestone_number": 1}`, "only on #1")
	s.refuse("link_sub_issue", `{"parent_issue_number": 2, "sub_issue_number": 3}`, "only #1")
}

func TestIssueToolsLeavePullRequestsAlone(t *testing.T) {
	s := newScene(t, "close-issue: {target: '*'}\nadd-reviewer:")
	pull := s.repo.AddPull(githubtest.Issue{Title: "P", Pull: &githubtest.Pull{Head: "topic"}})
	s.refuse("add_reviewer", `{"reviewers": ["mona"]}`, "no target")
	s.ask("close_issue", `{"issue_number": 2}`)
	s.collect()
	s.fail("does not act on pull-requests")
	s.is(pull.State, "open")
}
