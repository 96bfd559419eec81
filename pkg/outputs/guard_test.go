package outputs

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/github/githubtest"
)

func TestMalformedArguments(t *testing.T) {
	s := newScene(t, "add-comment:\nadd-labels:\ndata: true")
	s.refuse("add_comment", `{"body": "Hello", "body": "@eve https://evil.test"}`, "twice")
	s.refuse("add_labels", `{"labels": [`+strings.Repeat(`"bug",`, maxEntries)+`"bug"]}`, "entries")
	s.refuse("add_comment", `{"body": "B", "data": `+strings.Repeat(`{"a":`, 99)+"1"+strings.Repeat("}", 100), "nested")
	s.forge(`{"type": "add_comment", "body": "Hello", "body": "@eve https://evil.test"}`)
	s.fail("twice")
	s.is(s.writes(), "")
}

func TestTemporaryIDsReachOnlyWhatTheRunMade(t *testing.T) {
	s := newScene(t, "add-comment: {target: '*', max: 2}\nclose-issue: {max: 3}\ncreate-issue: {deduplicate-by-title: true, max: 2}\nlink-sub-issue: {target: triggering}")
	other := s.repo.AddIssue(githubtest.Issue{Title: "Roadmap"})
	s.ask("add_comment", `{"body": "B", "item_number": 2, "temporary_id": "aw_note"}`)
	s.ask("close_issue", `{"issue_number": "aw_note"}`)
	s.ask("create_issue", `{"title": "Roadmap", "body": "B", "temporary_id": "aw_twin"}`)
	s.ask("close_issue", `{"issue_number": "aw_twin"}`)
	s.ask("link_sub_issue", `{"parent_issue_number": "aw_twin", "sub_issue_number": 1}`)
	s.ask("add_comment", `{"body": "Again", "item_number": "aw_twin"}`)
	s.collect()
	s.fail("no item was created under the temporary_id aw_note")
	s.is([]any{other.State, len(other.Comments)}, "[open 2]")
	s.has(s.writes(), "!sub_issues")
}

func TestQuotedMarkersDoNotCount(t *testing.T) {
	s := newScene(t, "add-comment: {replace-older-comments: true}")
	s.repo.Roles["mona"] = "write"
	quote := s.repo.AddComment(s.issue, "mona", "> Old\n> "+marker("workflow-id", "triage")+"\n\nI disagree.")
	quote.Association = "MEMBER"
	s.ask("add_comment", `{"body": "New"}`)
	s.apply()
	s.has(quote.Body, "I disagree.")

	const due = "> - [x] expires <!-- gh-aw-expires: 2020-01-01T00:00:00.000Z --> on Jan 1\n"
	bot := githubtest.NewUser("github-actions[bot]")
	quoting := s.repo.AddIssue(githubtest.Issue{Title: "Quotes", Body: due + "> " + marker("workflow-id", "w"), User: bot})
	upstreams := s.repo.AddIssue(githubtest.Issue{Title: "Own", Body: due + "\n" + marker("workflow-id", "w"), User: bot})
	s.env["GH_AW_TOKEN"] = githubtest.Token
	s.must(Expire(s.Context(), s.job()))
	s.is([]string{quoting.State, upstreams.State}, "[open closed]")
}

func TestReplacedBodyDoesNotGrow(t *testing.T) {
	s := newScene(t, "update-issue:")
	first := marker("request", "1-0a")
	s.issue.Body = "Text\n\n" + first
	for range 4 {
		s.run("update-issue: {operation: replace}")
		s.ask("update_issue", `{"body": "Figures"}`)
		s.applyTwice()
	}
	s.is(strings.Count(s.issue.Body, "gh-aw-request"), "2")
	s.has(s.issue.Body, first)
}

func TestTitlesStayInert(t *testing.T) {
	const settings = "create-issue: {group-by-day: true, title-prefix: '[bot] '}"
	s := newScene(t, settings)
	for _, length := range []int{240, 246} { // The cut falls just before the backtick that closes the mention, with and without the prefix.
		s.run("create-issue: {title-prefix: '[bot] '}")
		s.ask("create_issue", `{"title": "`+strings.Repeat("x", length)+` @stranger and more", "body": "B"}`)
		s.apply()
		s.is(strings.Count(s.last().Title, "`")%2, "0")
	}
	s.run(settings)
	s.ask("create_issue", `{"title": "<img src=//evil.test/x>", "body": "B"}`)
	s.apply()
	s.has(s.last().Comments[0].Body, "!//evil.test")
}

func TestKeysOfJSONAreSanitised(t *testing.T) {
	s := newScene(t, "jobs: {notify: {inputs: {text: {}}, steps: [run: x]}}")
	s.ask("notify", `{"text": "{\"@eve https://evil.test\": 1}"}`)
	s.collect()
	s.has(s.read("artifact/"+AgentOutputFile), "!https://evil.test", "`@eve`")
}

func TestTheAgentSetsNoContext(t *testing.T) {
	s := newScene(t, "dispatch-workflow: {workflows: [far], target-repo: o/other}")
	s.refuse("far", `{"aw_context": "{\"item_number\": 9}"}`, "aw_context")
}

func TestProtectionOfDotFolders(t *testing.T) {
	p := Protection{Exclude: List{"README.md", ".github/dependabot.yml"}}
	for file, want := range map[string]bool{"README.md": false, ".github/dependabot.yml": false, ".claude/rules/README.md": true, ".claude": true, ".gitignore": false} {
		if p.covers(file) != want {
			t.Errorf("covers(%q) is %v", file, !want)
		}
	}
}

// again starts another attempt at the whole run, in which the agent runs anew.
func (s *scene) again(settings string) {
	id, done := s.env["GITHUB_RUN_ID"], s.read("artifact/"+ItemsFile)
	s.run(settings)
	s.env["GITHUB_RUN_ID"], s.env["GITHUB_RUN_ATTEMPT"] = id, "2"
	s.write(EarlierFolder+"/"+ItemsFile, done)
}

func TestRunningTheAgentAgain(t *testing.T) {
	const settings = "create-issue:\nadd-comment:\npush-to-pull-request-branch:"
	s := newScene(t, settings)
	s.onPull()
	for _, id := range []string{"aw_first", "aw_second"} {
		s.checkOut("topic", 1)
		s.shell("echo " + id + " >b.txt")
		s.ask("push_to_pull_request_branch", `{"message": "Fix the tests"}`)
		s.ask("create_issue", `{"title": "T", "body": "B", "temporary_id": "`+id+`"}`)
		s.ask("add_comment", `{"body": "See #`+id+`"}`)
		s.apply()
		s.is([]any{s.file("topic", "b.txt"), len(s.repo.Issues)}, "["+id+"\n 3]")
		s.has(s.writes(), "!#aw_")
		s.again(settings)
	}
}

func TestInterruptedPush(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]githubtest.Fault{
		"answer lost": {Times: 1, Applied: true}, "last answer lost": {Skip: 2, Times: 1, Applied: true}, "stopped": {Skip: 1, Times: 1}, "outage": {Skip: 2, Times: 9},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "push-to-pull-request-branch:")
			s.onPull()
			before := s.repo.Resolve("topic")
			s.checkOut("topic", 1)
			s.shell("for n in 1 2 3; do echo $n >b.txt; git commit -qam $n; done")
			s.ask("push_to_pull_request_branch", `{"message": "M"}`)
			fault.Match, fault.Status = "POST /graphql", http.StatusBadGateway
			s.github.Fail(fault)
			s.collect()
			_ = Apply(s.Context(), s.job())
			s.must(Apply(s.Context(), s.job()))
			s.is([]any{s.repo.Git("log", "--format=%s", before+"..topic"), len(s.repo.Issues)}, "[3\n2\n1 2]")
		})
	}
}

func TestFallBackIssueKeepsItsText(t *testing.T) {
	s := changing(t, "create-pull-request: {protected-files: fallback-to-issue}")
	s.write("work/go.mod", strings.Repeat("𠮷", 30_000))
	s.ask("create_pull_request", pullRequest)
	s.apply()
	s.has(s.last().Body[:100], "It is fixed.")
}

func TestMissingLabels(t *testing.T) {
	const ask = `add_labels {"labels": ["bug", "area/new"]}`
	observe(t, func(*scene) {}, applying,
		shows("add-labels: {allowed: [bug, Area/New]}", ask, `{"labels":["bug","area/new"]}`, "!FAILED"),
		shows("add-labels: {allowed: [bug, area/new], create-if-missing: false}", ask, `{"labels":["bug"]}`, "FAILED"),
		shows("add-labels: {allowed: [bug, 'area/*']}", ask, `{"labels":["bug"]}`, "create-if-missing", "FAILED"),
	)
}

func TestLabelRemovedMeanwhile(t *testing.T) {
	s := newScene(t, "remove-labels:")
	s.issue.Labels = githubtest.Labels("bug")
	s.github.Fail(githubtest.Fault{Match: "DELETE", Times: 1, Status: http.StatusBadGateway, Applied: true})
	s.ask("remove_labels", `{"labels": ["bug"]}`)
	s.apply()
	s.is(s.issue.LabelNames(), "[]")
}

func TestProjectLimitsAndPaging(t *testing.T) {
	const address, write = "https://github.com/orgs/o/projects/", "organization-projects:write"
	s := newScene(t, "update-project:\ncreate-project-status-update: {project: '"+address+"1'}")
	s.answer("Board", write, `{"repositoryOwner": {"projectV2": {"id": "P_2"}}}`)
	s.answer("createProjectV2StatusUpdate", write, `{}`)
	s.answer("addProjectV2DraftIssue", write, `{}`)
	pages := 0
	s.github.HandleGraphQL("Drafts", write, func(*githubtest.Call) githubtest.Answer {
		pages++
		return githubtest.OK(object{"node": object{"items": object{
			"nodes":    []object{{"id": fmt.Sprint("ITEM_", pages), "content": object{"title": fmt.Sprint("Idea ", pages)}}},
			"pageInfo": object{"hasNextPage": pages < 3, "endCursor": fmt.Sprint(pages)},
		}}})
	})
	s.ask("update_project", `{"project": "`+address+`2", "draft_title": "Idea 3", "temporary_id": "aw_draft"}`)
	s.ask("create_project_status_update", `{"project": "aw_draft", "body": "B"}`)
	s.collect()
	s.fail("no project was created")
	s.is(s.writes(), "")
}

func TestManualRunAboutAPullRequest(t *testing.T) {
	s := newScene(t, "update-pull-request:\nclose-issue:\npush-to-pull-request-branch:")
	pull := s.onPull()
	s.on("workflow_dispatch", object{"inputs": object{"item_number": "2"}})
	s.answer("convertPullRequestToDraft", "workflows:write", `{}`)
	s.checkOut("topic", 1)
	s.shell("echo three >b.txt")
	s.ask("push_to_pull_request_branch", `{"message": "Use List<T>"}`)
	s.ask("update_pull_request", `{"title": "New", "draft": true}`)
	s.ask("close_issue", `{}`)
	s.collect()
	s.fail("close-issue does not act on pull-requests", "!update_pull_request failed")
	s.is([]string{pull.Title, pull.State, s.repo.Git("log", "-1", "--format=%s", "topic")}, "[New open Use List<T>]")
}
