package outputs

import (
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// effect is one call under some settings, and what must show in the reply, the writes, the log or the summary. "!" marks what must not.
type effect struct {
	settings, call string
	want           []string
}

func shows(settings, call string, want ...string) effect { return effect{settings, call, want} }

// observe runs each effect in a scene of its own, where prepare has set the stage, through the phase that finish runs.
func observe(t *testing.T, prepare func(*scene), finish func(*scene) error, effects ...effect) {
	t.Parallel()
	for _, e := range effects {
		t.Run(e.settings, func(t *testing.T) {
			s := newScene(t, e.settings)
			prepare(s)
			tool, args, _ := strings.Cut(e.call, " ")
			reply, _ := s.call(tool, args)
			s.collect()
			if err := finish(s); err != nil {
				reply += " FAILED"
			}
			s.has(reply+s.writes()+s.log.String()+s.read("summary"), e.want...)
		})
	}
}

func applying(s *scene) error { return Apply(s.Context(), s.job()) }

func TestEffectsOnIssues(t *testing.T) {
	const issue, comment = `create_issue {"title": "T", "body": "B"}`, `add_comment {"body": "@mona, fixes #1, fixes #2"}`
	const link, agent = `link_sub_issue {"parent_issue_number": 1, "sub_issue_number": 2}`, `assign_to_agent {"pull_request_repo": "o/code"}`
	const swap = `replace_label {"label_to_remove": "bug", "label_to_add": "done"}`
	observe(t, func(s *scene) {
		s.repo.Roles["mona"], s.issue.Labels, s.issue.Assignees = "write", githubtest.Labels("bug"), []githubtest.User{githubtest.NewUser("hubot")}
		s.repo.AddIssue(githubtest.Issue{Title: "Old", Body: marker("close-key", "weekly"), User: githubtest.NewUser("github-actions[bot]")})
		s.github.AddRepo("o/code").Commit("main", map[string]string{"a.txt": "one\n"})
		s.repo.AddComment(s.issue, "eve", "Spam").ID = 77
		s.answer("Assignable", "", `{"repository": {"suggestedActors": {"nodes": [{"name": "copilot-swe-agent", "id": "BOT_1"}]}}}`)
		s.answer("addAssigneesToAssignable", "issues:write", `{}`)
		s.answer("POST /repos/{owner}/{repo}/code-scanning/sarifs", "security-events:write", `{}`)
	}, applying,
		shows("create-issue:\nmessages: {body-header: Above, disclosure-header: By a machine}", issue, `"body":"By a machine\n\nAbove\n\nB`),
		shows("create-issue: {staged: true}\nmessages: {staged-description: Only looking}", issue, "Only looking", "!POST"),
		shows("create-issue: {require-temporary-id: true}", issue, "temporary_id", "!POST"),
		shows("create-issue: {close-older-issues: true, close-older-key: weekly}", issue, `PATCH /repos/o/r/issues/2 {"state":"closed"`),
		shows("create-issue: {normalize-closing-keywords: true}", "create_issue {\"title\": \"T\", \"body\": \"`Closes #1`\"}", `"body":"Closes #1`),
		shows("add-comment:\nmax-bot-mentions: 1", comment, "@mona, fixes #1, `fixes #2`"),
		shows("add-comment:\nmentions: {allowed-collaborators: false}", comment, "`@mona`"),
		shows("add-comment:\nmentions: {allowed-collaborators: false}", `add_comment {"body": "Hi @octocat"}`, "Hi @octocat"),
		shows("add-comment:\nmentions: {allow-context: false}", `add_comment {"body": "Hi @octocat"}`, "`@octocat`"),
		shows("add-comment: {allows-comment-ids: [77], target: '*'}", `add_comment {"body": "B", "item_number": 1, "comment_id": 77}`, "PATCH /repos/o/r/issues/comments/77"),
		shows("add-comment: {allows-comment-ids: [78], target: '*'}", `add_comment {"body": "B", "item_number": 1, "comment_id": 77}`, "!PATCH", "!POST"),
		shows("update-issue:\nremove-labels: {blocked: bug}", `update_issue {"labels": []}`, "is blocked", "!PATCH"),
		shows("update-issue:\nassign-to-user: {allowed: mona}", `update_issue {"assignees": ["hubot", "eve"]}`, `"eve" is not allowed`, "!PATCH"),
		shows("update-issue:\nunassign-from-user: {blocked: hubot}", `update_issue {"assignees": []}`, "is blocked", "!PATCH"),
		shows("update-issue: {title: true, required-title-prefix: Cr}", `update_issue {"title": "New", "assignees": ["@mona"]}`, `{"title":"CrNew","assignees":["mona"]}`),
		shows("close-issue: {state-reason: [completed, duplicate]}", `close_issue {"state_reason": "not_planned"}`, "not allowed", "!PATCH"),
		shows("add-comment:\nmentions: {allowed: eve}", `add_comment {"body": "Hi @eve, @bob"}`, "Hi @eve, `@bob`"),
		shows("hide-comment:", `hide_comment {"comment_id": 77}`, "minimizeComment", "!FAILED"),
		shows("replace-label: {allowed-add: [next]}", swap, `"done" is not allowed`),
		shows("replace-label: {allowed-remove: [next]}", swap, `"bug" is not allowed`),
		shows("link-sub-issue: {parent-required-labels: bug, sub-title-prefix: Old}", link, "/issues/1/sub_issues"),
		shows("link-sub-issue: {parent-required-labels: epic}", link, "skipped", "!POST"),
		shows("link-sub-issue: {sub-required-labels: task}", link, "skipped", "!POST"),
		shows("link-sub-issue: {sub-title-prefix: New}", link, "skipped", "!POST"),
		shows("assign-to-user: {unassign-first: true}", `assign_to_user {"assignee": "mona"}`, `PATCH /repos/o/r/issues/1 {"assignees":["mona"]}`),
		shows("assign-to-agent: {pull-request-repo: o/code, custom-instructions: Be brief}", agent, `"customInstructions":"Be brief"`),
		shows("assign-to-agent: {allowed-pull-request-repos: o/code}", agent, "targetRepositoryId"),
		shows("assign-to-agent: {pull-request-repo: o/gone, ignore-if-error: true}", "assign_to_agent {}", "skipped", "!FAILED"),
		shows("create-code-scanning-alert: {target-repo: o/code}", `create_code_scanning_alert {"file": "a.txt", "line": 1, "column": 2, "severity": "error", "message": "M"}`,
			"POST /repos/o/code/code-scanning/sarifs", "!FAILED"),
	)
}

func TestEffectsOnNewPullRequests(t *testing.T) {
	const pull = "create_pull_request " + pullRequest
	observe(t, func(s *scene) {
		s.repo.Commit("main", map[string]string{"a.txt": "one\n", "go.mod": "module m\n"})
		s.repo.AddPull(githubtest.Issue{Title: "Old", Body: marker("workflow-id", "triage"), User: githubtest.NewUser("github-actions[bot]"), Pull: &githubtest.Pull{Head: "main"}})
		s.checkOut("main", 1)
		s.shell("git switch -qc fix; echo two >a.txt; git commit -qam Fix; git switch -qc risky; echo x >go.mod; git commit -qam Risk")
	}, applying,
		shows("create-pull-request: {allowed-branches: 'bot/*'}", pull, "not allowed", "!POST"),
		shows("create-pull-request: {auto-close-issue: false, team-reviewers: core}", pull, "!Fixes #1", `"team_reviewers":["core"]`),
		shows("create-pull-request: {close-older-pull-requests: true}", pull, `/2 {"state":"closed"`),
		shows("create-pull-request:\nmessages: {pull-request-created: 'See {item_number}'}", pull, `/issues/1/comments {"body":"See 3`),
		shows("create-pull-request: {protected-files: {policy: fallback-to-issue}}", `create_pull_request {"title": "T", "body": "B"}`, "POST /repos/o/r/issues ", "!/pulls"),
		shows("create-pull-request: {allowed-files: 'docs/**'}", pull, `"a.txt" is not among the files`, "!POST"),
		shows("create-pull-request: {if-no-changes: error}", `create_pull_request {"title": "T", "body": "B", "branch": "main"}`, "if-no-changes", "FAILED"),
	)
}

func TestEffectsOnPullRequests(t *testing.T) {
	const push = `push_to_pull_request_branch {"commit_message": "M"}`
	pull := func(s *scene) {
		s.onPull()
		s.checkOut("topic", 1)
		s.shell("echo three >b.txt")
	}
	t.Run("as it is", func(t *testing.T) {
		observe(t, pull, applying,
			shows("push-to-pull-request-branch:\nmessages: {commit-pushed: 'Now at {short_sha}'}", push, `{"body":"Now at `, "!{short_sha}"),
			shows("add-reviewer: {allowed-team-reviewers: core}", `add_reviewer {"team_reviewers": ["admins"]}`, "not allowed", "!POST"),
			shows("push-to-pull-request-branch: {branch: other}", push, "does not come from", "!FAILED", "!POST"),
			shows("mark-pull-request-as-ready-for-review:", `mark_pull_request_as_ready_for_review {"reason": "R"}`, "not a draft", "!POST"),
		)
	})
	t.Run("protected", func(t *testing.T) {
		observe(t, func(s *scene) {
			pull(s)
			s.answer("GET /repos/{owner}/{repo}/branches/{branch...}", "contents:read", `{"protected": true}`)
		}, applying,
			shows("push-to-pull-request-branch:", push, "is protected", "FAILED"),
			shows("push-to-pull-request-branch: {check-branch-protection: false}", push, "createCommitOnBranch", "!FAILED"),
		)
	})
	t.Run("deleted", func(t *testing.T) {
		observe(t, func(s *scene) {
			pull(s)
			s.github.Fail(githubtest.Fault{Match: "GET /repos/o/r/branches/topic", Times: 1, Status: 404})
		}, applying,
			shows("push-to-pull-request-branch:", push, "FAILED"),
			shows("push-to-pull-request-branch: {ignore-missing-branch-failure: true}", push, "is gone", "!FAILED"),
		)
	})
}

func TestEffectsOnFiles(t *testing.T) {
	observe(t, func(s *scene) { s.shell("seq 99 >a.svg") }, func(*scene) error { return nil },
		shows("upload-asset: {allowed-exts: .svg}", `upload_asset {"path": "a.svg"}`, ".svg?raw=true"),
		shows("upload-artifact: {max-size-bytes: 10}", `upload_artifact {"path": "a.svg"}`, "limit"),
		shows("upload-artifact: {defaults: {if-no-files: ignore}}", `upload_artifact {"path": "gone"}`, "does not mind"),
	)
}

func TestEffectsOnDiscussions(t *testing.T) {
	observe(t, func(s *scene) { s.repo.AddDiscussion("General", githubtest.Issue{Title: "Idea"}) }, applying,
		shows("add-comment: {target: '*', discussions: true}", `add_comment {"body": "B", "item_number": 2}`, "addDiscussionComment", "!FAILED"),
		shows("add-labels: {target: 2, discussions: true}", `add_labels {"labels": ["bug"]}`, "addLabelsToLabelable", "!FAILED"),
		shows("close-discussion: {target: 2, required-category: Reports}", `close_discussion {}`, "not in the category", "!closeDiscussion"),
		shows("create-discussion: {category: Gone}", `create_discussion {"title": "T", "body": "B"}`, `no discussion category "Gone"`, "createDiscussion"),
	)
}

func TestUnarchivedUpload(t *testing.T) {
	s := newScene(t, "upload-artifact: {skip-archive: true, retention-days: 3}")
	s.shell("mkdir out; echo a >out/résumé.html; echo b >out/b.html")
	s.refuse("upload_artifact", `{"path": "out"}`, "one file at a time")
	s.ask("upload_artifact", `{"path": "out/résumé.html"}`)
	s.collect()
	s.must(Uploads(s.Context(), s.job()))
	s.is(s.output("path_1"), s.path("artifact/safeoutputs-files/upload-1/upload-1-r-sum-.html"))
	steps, _ := s.config.UploadArtifact.Steps("")
	s.has(jsonText(steps[0]), `"archive":false,"retention-days":3`)
}

func TestCredentialsOfLesserKeys(t *testing.T) {
	const app = "{client-id: id, private-key: '${{ secrets.KEY }}'}"
	for settings, want := range map[string][]string{
		"create-pull-request: {head-repo: bot/fork, head-github-app: " + app + "}":                 {`"owner":"bot"`, `"repositories":"fork"`, `"permission-contents":"write"`, "!permission-pull-requests"},
		"github-app: " + app + "\ncreate-pull-request: {github-token-for-extra-empty-commit: app}": {`_CI":"${{ steps.safe-outputs-app-token.outputs.token }}`},
		"create-pull-request: {github-token-for-extra-empty-commit: none}":                         {"!_CI"},
		"create-issue: {assignees: copilot}":                                                       {`GH_AW_TOKEN_COPILOT":"${{ secrets.GH_AW_AGENT_TOKEN }}`},
		"add-comment:\nmentions: {allowed-teams: core, github-app: " + app + "}":                   {`"permission-members":"read"`},
	} {
		config, _ := resolve(settings)
		mint, env := config.Credentials()
		(&scene{T: t}).has(jsonText(tree.List(append(mint, tree.Map(env...))...)), want...)
	}
}

func TestJobStagedByEitherExpression(t *testing.T) {
	config, _ := resolve("staged: '${{ vars.ALL }}'\njobs: {a: {staged: '${{ vars.OWN }}', steps: [run: x]}}")
	(&scene{T: t}).has(config.CustomJobs()[0].Staged, "format('{0}', vars.ALL) == 'true'", "format('{0}', vars.OWN) == 'true'")
}

func TestEffectsOnReports(t *testing.T) {
	const lack = `missing_data {"data_type": "Logs", "reason": "Gone", "alternatives": "Guess"}`
	observe(t, func(s *scene) { s.env[ResultsVariable] = "success" }, func(s *scene) error { return s.conclude(`{"agent": {"result": "success"}}`) },
		shows("add-comment:\nmessages: {agent-failure-issue: Tell the team}", lack, "[aw] Triage failed", "Guess", "Tell the team"),
		shows("report-missing-data: {report-as-failure: false}", lack, "The agent lacked data", "!POST"),
		shows("report-missing-data: {create-issue: true, title-prefix: '[lack]'}", lack, `"title":"[lack] Triage"`, "!Triage failed"),
	)
}

func TestEffectsOfAnotherJobsFailure(t *testing.T) {
	observe(t, func(s *scene) { s.env[ResultsVariable] = "success,failure" }, func(s *scene) error { return s.conclude(`{"agent": {"result": "success"}}`) },
		shows("add-comment:", `add_comment {"body": "B"}`, "A job failed", "POST /repos/o/r/issues "),
		shows("add-comment:\nreport-failed-jobs: false", `add_comment {"body": "B"}`, "A job failed", "!POST"),
	)
}
