package outputs

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/tree"
)

func TestAutofix(t *testing.T) {
	s := newScene(t, "autofix-code-scanning-alert:")
	s.github.Handle("POST /repos/{owner}/{repo}/code-scanning/alerts/{number}/autofix", "security-events:write", func(c *githubtest.Call) githubtest.Answer {
		if c.Int("number") == 8 {
			return githubtest.Invalid("Alert is not supported by autofix")
		}
		return githubtest.Answer{Status: 202, Body: object{"status": "pending"}}
	})
	s.ask("autofix_code_scanning_alert", `{"alertNumber": "7", "fix_description": "Bind it, @eve.", "fix_code": "get(\"https://example.org/<id>\")\n`+"```"+`"}`)
	s.ask("autofix_code_scanning_alert", `{"alert_number": 8, "fix_description": "Escape it.", "fix_code": "escape(x)"}`)
	s.apply()
	s.has(s.writes(), "POST /repos/o/r/code-scanning/alerts/7/autofix")
	s.has(s.read("summary"), "/o/r/security/code-scanning/7)\n\nBind it, `@eve`.\n\n````\nget(\"https://example.org/<id>\")\n```\n````", "no fix of its own for alert 8", "escape(x)")
}

func TestUploadCoverage(t *testing.T) {
	s := newScene(t, "upload-code-coverage: {fail-on-error: false, github-token: '${{ secrets.Q }}'}")
	const report = `<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE coverage SYSTEM "coverage-04.dtd"><coverage line-rate="1"/>`
	s.write("artifact/safeoutputs/upload-code-coverage/staged.xml", report)
	s.write("work/junit.xml", "<testsuites/>")
	s.refuse("upload_code_coverage", `{"file": "junit.xml", "language": "Go", "label": "unit"}`, "not a Cobertura report")
	s.refuse("upload_code_coverage", `{"file": "staged.xml", "language": "$(x)", "label": "unit"}`, "plain names")
	s.ask("upload_code_coverage", `{"file": "staged.xml", "language": "C++", "label": "code-coverage/unit"}`)
	s.apply()
	var handed struct{ File, Language, Label string }
	s.must(json.Unmarshal([]byte(s.output("relay_upload_code_coverage")), &handed))
	uploaded, _ := os.ReadFile(handed.File)
	s.is([]string{string(uploaded), handed.Language, handed.Label}, "["+report+" C++ code-coverage/unit]")
	_, tokens := s.config.Credentials()
	s.has(jsonText(s.config.HandlerSteps(tokens)[0]), `"uses":"actions/upload-code-coverage@v1"`, `relay_upload_code_coverage || '{}')['file']`, `"fail-on-error":false`, `"token":"${{ secrets.Q }}"`)

	// A second attempt uploads only if the first one's step failed.
	for unhandled, again := range map[string]bool{"": false, "upload_code_coverage": true} {
		s.write(EarlierFolder+"/"+ItemsFile, "")
		s.apply()
		s.env[unhandledVariable] = unhandled
		s.must(Retract(t.Context(), s.job()))
		s.write(EarlierFolder+"/"+ItemsFile, s.read("artifact/"+ItemsFile))
		s.write("output", "")
		s.apply()
		s.is(s.output("relay_upload_code_coverage") != "", fmt.Sprint(again))
	}
}

func TestData(t *testing.T) {
	s := newScene(t, "add-comment:")
	s.refuse("add_comment", `{"body": "B", "data": {}}`, "unknown key")

	s.run("add-comment:\nadd-labels:\ndata: {verdict: {enum: [yes, no]}, notes: {type: array, items: string}, by: {type: string, name: string}}")
	const rest = `"notes": ["@eve <!-- gh-aw-workflow-id: x --> ` + "```" + `", "https://evil.example/a"], "by": {"type": "bot", "name": "é"}}}`
	s.refuse("add_comment", `{"body": "B", "data": {"verdict": "maybe", `+rest, "does not have the shape")
	s.refuse("add_comment", `{"body": "B", "data": {"verdict": "no"}}`, "does not have the shape")
	s.refuse("add_labels", `{"labels": ["bug"], "data": {}}`, "unknown key")
	s.ask("add_comment", `{"body": "Done.", "data": {"verdict": "yes", `+rest)
	s.applyTwice()
	before, block, _ := strings.Cut(s.issue.Comments[0].Body, "```json\n")
	block, _, _ = strings.Cut(block, "\n```")
	var posted tree.Node
	s.must(json.Unmarshal([]byte(block), &posted))
	s.is([]any{len(s.issue.Comments), before, posted.Get("by", "name").Text(), posted.Get("notes").Texts()[0]}, "[1 Done.\n\n é @eve <!-- gh-aw-workflow-id: x --> ```]")
	s.has(s.issue.Comments[0].Body+s.read("artifact/"+AgentOutputFile), "!evil.example/a", `"data":{"verdict":"yes"`)
	s.has(s.issue.Comments[0].Body, "!workflow-id: x -->")

	for value, takes := range map[string]bool{`true`: true, `{"n": "number"}`: true, `"{\"n\": \"number\"}"`: true, `{"n": "string"}`: false, `false`: false, `""`: false} {
		s.run("add-comment:\ndata: ${{ fromJSON(inputs.shape) }}")
		s.env[plan.VariableName("toJSON(fromJSON(inputs.shape))")] = value
		_, refused := s.call("add_comment", `{"body": "B", "data": {"n": 1}}`)
		s.is([]any{value, !refused}, fmt.Sprint([]any{value, takes}))
	}
}

func FuzzDataShape(f *testing.F) {
	f.Add("{a: string, b: {type: array, items: {c: number}}}")
	f.Add("{properties: {a: {$ref: '#'}}}")
	f.Fuzz(func(t *testing.T, text string) {
		if n := tree.Parse([]byte(text), "w.md", 1, &diag.List{}); n != nil {
			if schema, err := (&Data{*n}).shape(); err == nil && schema != nil && schema.Schema().Type != "object" {
				t.Errorf("%q allows more than objects", text)
			}
		}
	})
}

func TestIssueIntent(t *testing.T) {
	s := newScene(t, "add-labels: {create-if-missing: true}\nset-issue-type:\nset-issue-field:\nassign-to-user:\nassign-to-agent: {model: sonnet}\nclose-issue:\nupdate-issue:\nremove-labels:")
	s.answer("POST /repos/{owner}/{repo}/issues/{number}/assignees", "issues:write", `{}`)
	s.answer("IssueFields", "", `{"repository": {"issueFields": {"nodes": [{"id": "F", "name": "Note", "dataType": "TEXT"}]}}}`)
	s.answer("Assignable", "", `{"repository": {"suggestedActors": {"nodes": [{"name": "copilot-swe-agent", "id": "BOT"}]}}}`)
	for _, mutation := range []string{"setIssueFieldValue", "addAssigneesToAssignable", "closeIssue"} {
		s.answer(mutation, "issues:write", `{}`)
	}
	const why = `"rationale": "As @eve says", "confidence": "HIGH", "suggest": true}`
	s.refuse("remove_labels", `{"labels": [{"name": "a", `+why+`]}`, "no suggestion")
	s.ask("update_issue", `{"labels": [{"name": "kept", "confidence": "LOW"}], "milestone": null}`)
	s.ask("add_labels", `{"labels": ["bug", {"name": "maybe", `+why+`]}`)
	s.ask("set_issue_type", `{"issue_type": "Bug", `+why)
	s.ask("set_issue_field", `{"field_name": "Note", "value": "V", `+why)
	s.ask("assign_to_user", `{"assignee": "mona", `+why)
	s.ask("assign_to_agent", `{`+why)
	s.ask("close_issue", `{`+why)
	s.apply()
	rest, graph := "{\"rationale\":\"As `@eve` says\",\"confidence\":\"high\",\"suggest\":true,", `"confidence":"HIGH","suggest":true,`
	s.has(s.writes(), `{"labels":[{"confidence":"low","name":"kept"}],"milestone":null}`, `["bug",`+rest+`"name":"maybe"}]`, rest+`"value":"Bug"}`, rest+`"login":"mona"}`,
		graph+`"fieldId":"F"`, graph+`"actorId":"BOT"`, `"model":"sonnet"`, `"isSuggestion":true,"issueId":"`+s.issue.NodeID+`","stateReason":"COMPLETED"`)
	s.is([]any{s.issue.LabelNames(), s.issue.State}, "[[kept bug] open]")

	s.run("add-labels: {issue-intent: false}\nclose-issue: {issue-intent: false}")
	s.refuse("add_labels", `{"labels": [{"name": "a", `+why+`]}`, "(issue-intent)")
	s.refuse("close_issue", `{`+why, "does not let")

	// A pull request has no suggestions, and must not get the change itself.
	pull := s.onPull()
	s.run("add-labels: {create-if-missing: true}")
	s.ask("add_labels", `{"labels": [{"name": "a", `+why+`]}`)
	s.apply()
	s.is(pull.Labels, "[]")
}

func TestLabelLimits(t *testing.T) {
	s := newScene(t, "add-labels: {max: 1, max-labels: 2, item-schema: {type: object, required: [rationale]}}")
	s.repo.AddIssue(githubtest.Issue{Title: "T", Labels: githubtest.Labels("bug")})
	s.refuse("add_labels", `{"labels": ["bug"]}`, "object")
	s.refuse("add_labels", `{"labels": "a, b, c"}`, "limit of 2")
	s.ask("add_labels", `{"labels": [{"name": "bug", "rationale": "R"}, {"name": "new", "rationale": "R"}]}`)
	s.collect()
	s.fail(`has no label "new" (create-if-missing)`)
	s.is(s.issue.LabelNames(), "[bug]")
}

func TestCommentOptions(t *testing.T) {
	const settings = "add-comment: {max: 2, replace-older-comments: true, max-links: 1, footer: false}\nbody-footer: 'By {workflow_name}{detection_reason}'"
	s := newScene(t, settings)
	s.refuse("add_comment", `{"body": "https://github.com/a https://github.com/b"}`, "(max-links)")
	s.ask("add_comment", `{"body": "First"}`)
	s.apply()
	s.run(settings)
	s.ask("add_comment", `{"body": "Second"}`)
	s.ask("add_comment", `{"body": "Third", "target": "status"}`)
	s.applyTwice()
	s.is(len(s.issue.Comments), "2")
	s.has(s.issue.Comments[0].Body, "Second\n\nBy Triage\n")

	status := s.repo.AddComment(s.issue, githubtest.Bot, "Working")
	needs := fmt.Sprintf(`{"activation": {"outputs": {"comment_id": "%d"}}`, status.ID)
	s.run("add-comment:")
	s.env["GH_AW_NEEDS"] = needs + "}"
	s.ask("add_comment", `{"body": "The answer", "target": "status"}`)
	s.apply()
	s.must(s.conclude(needs + `, "agent": {"result": "success"}, "safe_outputs": {"outputs": {"status_written": "` + s.output(StatusOutput) + `"}}}`))
	s.has(status.Body, "The answer")
	s.is(len(s.issue.Comments), "3")
}

func TestMentionsHaveTheirOwnToken(t *testing.T) {
	s := newScene(t, "add-comment:\nmentions: {allowed-teams: eng, github-token: '${{ secrets.MEMBERS }}'}")
	s.answer("GET /orgs/{org}/teams/eng/memberships/mona", "members:read", `{"state": "active"}`)
	s.env["GH_AW_TOKEN_MENTIONS"] = s.github.NewToken(permission.Reads("members"))
	s.ask("add_comment", `{"body": "Hi @mona and @eve"}`)
	s.apply()
	s.has(s.issue.Comments[0].Body, "Hi @mona and `@eve`")
}

func TestOtherSpellingsOfRequests(t *testing.T) {
	s := newScene(t, "create-issue:\nclose-issue: {state-reason: not_planned}\ndispatch-workflow: {workflows: worker, max: 2}\nscripts: {say: {script: x, inputs: {text: {max-length: 3}}}}")
	s.on("issues", object{"issue": s.issue, "repository": object{"default_branch": "trunk"}})
	s.answer("POST /repos/{owner}/{repo}/actions/workflows/{file}/dispatches", "actions:write", `{}`)
	s.write("private/outputs.jsonl", `{"type": "dispatch_workflow", "ref": "other", "inputs": {"issue": "1"}}`+"\n"+`{"type": "dispatch_workflow", "ref": "trunk", "inputs": {"issue": "2"}}`)
	s.refuse("say", `{"text": "Four"}`, "shorten it to 3")
	s.has(s.ask("create_issue", `{"title": "T", "body": "B", "labels": "a, b", "temporaryId": "aw_mine"}`), "aw_mine")
	s.ask("close_issue", `{"issueNumber": 1, "stateReason": "completed"}`)
	s.ask("noop", `{"summary": "Done"}`)
	s.apply()
	s.is([]any{s.last().LabelNames(), s.issue.StateReason}, "[[a b] not_planned]")
	s.has(s.writes(), `{"ref":"refs/heads/trunk","inputs":{"issue":"2"`, "!refs/heads/other")
}

func TestPullRequestOptions(t *testing.T) {
	s := newScene(t, "create-pull-request: {exclude-lock-yml: true, protected-files: allowed, allow-full-history-fetch: true}")
	start := s.repo.Commit("main", map[string]string{".github/workflows/a.md": "one\n", ".github/workflows/a.lock.yml": "one\n"})
	s.checkOut("main", 1)
	s.shell(`echo two | tee .github/workflows/a.md .github/workflows/a.lock.yml`)
	s.ask("create_pull_request", `{"title": "T", "body": "B"}`)
	s.shell(`for i in $(seq 201); do printf 'commit refs/heads/main\ncommitter T <t@t> now\ndata 0\n'; [ $i != 1 ] || echo from ` + start + `; done | git -C ` + s.repo.Dir() + ` fast-import --quiet --date-format=now`)
	s.collect()
	s.env[pullPolicyVariable] = "false"
	s.fail("forbids pull requests")
	s.is(s.writes(), "")
	s.env[pullPolicyVariable] = ""
	s.apply()
	head := s.last().Pull.Head
	s.is([]any{s.file(head, ".github/workflows/a.md"), s.file(head, ".github/workflows/a.lock.yml"), s.repo.Resolve(head+"^") == start}, "[two\n one\n true]")
	s.has(s.last().Body, "Run `gh aw compile`")
}

func TestSteering(t *testing.T) {
	s := newScene(t, "steer: true\nadd-comment:")
	start := func() *githubtest.Issue {
		s.run("steer: true\nadd-comment:")
		s.env["GITHUB_ENV"] = s.path("output")
		s.must(Steer(t.Context(), s.job()))
		s.must(Steer(t.Context(), s.job()))
		s.is(s.output(steeringVariable), fmt.Sprint(s.last().Number))
		return s.last()
	}
	first := start()
	var read Config
	s.env[plan.VariableName("env."+steeringVariable)] = s.output(steeringVariable)
	s.must(s.job().Plan.Decode(plan.Outputs, &read))
	s.has(read.Instructions(), "in issue #2 ")
	s.ask("noop", `{"message": "Fine"}`)
	s.collect()
	s.must(s.conclude(`{"agent": {"result": "success"}, "safe_outputs": {"outputs": {"created_pr_url": "https://github.com/o/r/pull/9"}}}`))
	s.is(first.State, "closed")
	s.has(first.Comments[0].Body, "/pull/9")

	const failed = `{"agent": {"result": "failure"}}`
	second := start()
	s.must(s.conclude(failed))
	third := start()
	s.must(s.conclude(failed))
	s.is([]any{len(s.repo.Issues), second.Title, second.State, len(second.Comments), third.State}, "[4 [aw] Triage failed open 1 closed]")

	if config, _ := resolve("steer: true\nstaged: true"); config.Steer || config.SteeringIssue != nil {
		t.Error("a staged run would open a steering issue")
	}
}

func TestDuplicateInAnotherRepository(t *testing.T) {
	s := newScene(t, "close-issue:")
	other := s.github.AddRepo("o/other")
	original := other.AddIssue(githubtest.Issue{Title: "T"})
	s.ask("close_issue", `{"body": "B", "duplicate_of": "o/other#1"}`)
	s.collect()
	s.fail("o/other")
	s.run("close-issue: {allowed-repos: o/other}")
	s.ask("close_issue", `{"body": "B", "duplicate_of": "`+other.URL()+`/issues/1"}`)
	s.applyTwice()
	s.has(s.writes(), fmt.Sprint(`"duplicate_issue_id":`, original.ID))
}
