package outputs

import (
	"strings"
	"testing"
)

func TestApproveWorkflowRun(t *testing.T) {
	s := newScene(t, "approve-workflow-run: {allowed-workflows: ['ci*.yaml'], allowed-repos: ['mona/*'], allowed-pull-requests: ['1'], protected-files: {exclude: [README.md, '/tools/**/go.mod']}}")
	triggering := s.onPull()
	s.answer("POST /repos/{owner}/{repo}/actions/runs/{id}/approve", "actions:write", `{}`)
	s.ask("approve_workflow_run", `{"workflow_run_id": "31000000007"}`)
	s.collect()
	const (
		pull = `[{"number": 2, "head": {"ref": "topic", "sha": "abc", "repo": {"full_name": "mona/r"}}, "base": {"sha": "def"}}]`
		run  = `{"event": "pull_request", "status": "completed", "conclusion": "action_required", "path": ".github/workflows/ci.yml",
			"html_url": "https://github.com/run", "head_sha": "abc", "head_branch": "topic", "head_repository": {"full_name": "mona/r"}}`
		changes = `{"files": [{"filename": "README.md"}, {"filename": "tools/a/go.mod"}, {"filename": "b.txt"}]}`
	)
	for _, c := range []struct{ old, changed, want string }{
		{`"head_sha": "abc"`, `"head_sha": "older"`, "latest commit"},
		{`"head_branch": "topic"`, `"head_branch": "other"`, "latest commit"},
		{`"head_repository": {"full_name": "mona/r`, `"head_repository": {"full_name": "mona/other`, "latest commit"},
		{"mona/r", "eve/r", "(allowed-repos)"},
		{`"number": 2`, `"number": 9`, "(allowed-pull-requests)"},
		{`"pull_request"`, `"push"`, "not a pull_request run"},
		{"action_required", "success", "does not wait"},
		{"ci.yml", "deploy.yml", "deploy.yml"},
		{"b.txt", ".github/workflows/ci.yml", "protected file"},
		{`"b.txt"`, `"b.txt", "previous_filename": "go.mod"`, `protected file "go.mod"`},
		{`{"filename": "b.txt"}`, strings.Repeat(`{"filename": "b.txt"},`, 297) + `{"filename": "c.txt"}`, "too many files"},
		{"", "", "approve_workflow_run: https://github.com/run"},
		{`"number": 2`, `"number": 1`, "approve_workflow_run: https://github.com/run"},
	} {
		before := s.writes()
		s.answer("GET /repos/{owner}/{repo}/pulls", "pull-requests:read", strings.Replace(pull, c.old, c.changed, 1))
		s.answer("GET /repos/{owner}/{repo}/actions/runs/{id}", "actions:read", strings.Replace(run, c.old, c.changed, 1))
		s.answer("GET /repos/{owner}/{repo}/compare/def...abc", "contents:read", strings.Replace(changes, c.old, c.changed, 1))
		s.log.Reset()
		_ = Apply(t.Context(), s.job())
		s.has(s.log.String(), c.want)
		s.is(strings.Contains(s.writes()[len(before):], "POST /repos/o/r/actions/runs/31000000007/approve"), map[bool]string{true: "true", false: "false"}[strings.HasSuffix(c.want, "/run")])
	}
	s.has(triggering.Comments[0].Body, "[workflow run](https://github.com/run) was approved")

	s.on("pull_request_target", object{"pull_request": s.repo.PullJSON(triggering)})
	s.fail("approves nothing")
}
