package outputs

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestProjects(t *testing.T) {
	const address = "https://github.com/orgs/o/projects/7"
	s := newScene(t, "create-project: {target-owner: o}\nupdate-project: {project: '"+address+"', views: [{name: Board, layout: board}, {name: All, layout: table}]}\ncreate-project-status-update:")
	const write = "organization-projects:write"
	s.answer("ProjectOwner", write, `{"repositoryOwner": {"id": "O_1"}}`)
	s.answer("createProjectV2", write, `{"createProjectV2": {"projectV2": {"url": "https://github.com/orgs/o/projects/8"}}}`)
	s.answer("Board", write, `{"repositoryOwner": {"projectV2": {"id": "P_1", "views": {"nodes": [{"name": "All"}]}, "fields": {"nodes": [
		{"id": "F1", "name": "Status", "dataType": "SINGLE_SELECT", "options": [{"id": "S1", "name": "Todo", "color": "RED"}]},
		{"id": "F2", "name": "Sprint", "dataType": "ITERATION", "configuration": {"iterations": [{"id": "I1", "name": "One"}]}}]}}}}`)
	s.answer("createProjectV2Field", write, `{"createProjectV2Field": {"projectV2Field": {"id": "F3", "name": "story_points", "dataType": "NUMBER"}}}`)
	s.answer("updateProjectV2Field", write, `{"updateProjectV2Field": {"projectV2Field": {"id": "F1", "dataType": "SINGLE_SELECT", "options": [{"id": "S2", "name": "Done"}]}}}`)
	s.answer("addProjectV2ItemById", write, `{"addProjectV2ItemById": {"item": {"id": "ITEM_1"}}}`)
	s.answer("Drafts", write, `{"node": {"items": {"nodes": []}}}`)
	s.answer("addProjectV2DraftIssue", write, `{"addProjectV2DraftIssue": {"projectItem": {"id": "ITEM_2"}}}`)
	s.answer("updateProjectV2ItemFieldValue", write, `{}`)
	s.answer("createProjectV2StatusUpdate", write, `{"createProjectV2StatusUpdate": {"statusUpdate": {"id": "SU_1"}}}`)
	s.answer("POST /orgs/{org}/projectsV2/{number}/views", write, `{}`)
	s.refuse("update_project", `{"project": "https://github.com/orgs/o/projects/9", "content_number": 1}`, "acts only on")
	s.refuse("create_project_status_update", `{"project": "`+address+`", "body": "B", "start_date": "today"}`, "not a date")
	s.ask("create_project_status_update", `{"project": "#aw_new", "body": "Begun", "status": "AT_RISK"}`)
	s.ask("create_project", `{"temporary_id": "aw_new", "item_url": "`+s.issue.HTMLURL+`"}`)
	s.ask("update_project", `{"content_type": "issue", "content_number": 1, "fields": {"status": "Done", "story_points": 3}}`)
	s.ask("update_project", `{"content_type": "draft_issue", "draft_title": "Idea", "temporary_id": "aw_draft"}`)
	s.ask("update_project", `{"draft_issue_id": "aw_draft", "fields": {"Sprint": "one"}}`)
	s.apply()
	s.has(s.writes(), `"ownerId":"O_1","title":"Project: Crash"`, `"contentId":"`+s.issue.NodeID, `"status":"AT_RISK"`, `/projectsV2/7/views {"name":"Board","layout":"board"}`, `!"name":"All"`,
		`{"id":"S1","name":"Todo","color":"RED","description":""},{"name":"Done"`, `"value":{"singleSelectOptionId":"S2"}`, `"fieldId":"F3","value":{"number":3}`,
		`"itemId":"ITEM_2","fieldId":"F2","value":{"iterationId":"I1"}`)
	var results []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.config.JobOutputs()))) {
		results = append(results, name+"="+s.output(name))
	}
	s.is(results, "[item-id=ITEM_1 project-id=P_1 project-number=8 project-title=Project: Crash project-url=https://github.com/orgs/o/projects/8 status=AT_RISK status-update-id=SU_1]")
}

func TestReleaseAlertsAndCheck(t *testing.T) {
	s := newScene(t, "update-release:\ncreate-code-scanning-alert: {driver: Scanner}\ncreate-check-run:")
	s.env["GITHUB_SHA"] = strings.Repeat("a", 40)
	s.on("release", object{"release": object{"tag_name": "v1"}})
	s.answer("GET /repos/{owner}/{repo}/releases", "contents:read", `[{"id": 4, "tag_name": "v2"}, {"id": 3, "tag_name": "v1", "body": "Old"}]`)
	s.answer("PATCH /repos/{owner}/{repo}/releases/{id}", "contents:write", `{}`)
	s.answer("POST /repos/{owner}/{repo}/code-scanning/sarifs", "security-events:write", `{}`)
	s.answer("POST /repos/{owner}/{repo}/check-runs", "checks:write", `{}`)
	s.refuse("create_code_scanning_alert", `{"file": "../x", "line": 1, "severity": "error", "message": "M"}`, "path in the repository")
	s.ask("update_release", `{"operation": "append", "body": "New"}`)
	s.ask("create_code_scanning_alert", `{"file": "a b.go", "line": 3, "severity": "info", "message": "One", "ruleIdSuffix": "sql"}`)
	s.ask("create_code_scanning_alert", `{"file": "c.go", "line": 4, "severity": "error", "message": "Two"}`)
	s.ask("create_check_run", `{"conclusion": "failure", "title": "Bad", "summary": "Two findings"}`)
	s.apply()
	s.has(s.writes(), `/releases/3 {"tag_name":"v1","body":"Old\n\n---\n\nNew`, `"name":"Triage (Result)","head_sha":"aaaa`, `"conclusion":"failure"`)
	uploads := s.github.Requests("sarifs")
	var upload struct{ Sarif string }
	s.must(json.Unmarshal([]byte(uploads[0].Body), &upload))
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(upload.Sarif)))
	s.must(err)
	sarif, _ := io.ReadAll(unpacked)
	s.is(len(uploads), "1")
	s.has(string(sarif), `"name":"Scanner"`, `"ruleId":"triage-sql","level":"note"`, `"uri":"a%20b.go"`, `"text":"Two"`)
}

func TestUploadAsset(t *testing.T) {
	s := newScene(t, "upload-asset: {max-size: 1}")
	s.repo.Commit("main", map[string]string{"a.txt": "one\n"})
	s.shell("echo one >one.png; echo two >two.PNG; seq 999 >big.png; echo x >x.svg; ln -s one.png link.png")
	s.refuse("upload_asset", `{"path": "big.png"}`, "limit of size")
	s.refuse("upload_asset", `{"path": "x.svg"}`, "not allowed")
	s.refuse("upload_asset", `{"path": "link.png"}`, "not a regular file")
	_, name, _ := strings.Cut(s.ask("upload_asset", `{"path": "one.png"}`), s.repo.URL()+"/blob/assets/My-Triage/")
	s.ask("upload_asset", `{"path": "two.PNG"}`)
	s.applyTwice()
	s.is(s.file("assets/My-Triage", strings.TrimSuffix(name, "?raw=true"))+s.repo.Git("rev-list", "--count", "assets/My-Triage"), "one\n2")

	s.forge(`{"type": "upload_asset", "path": "x.png", "attachment": "safeoutputs-files/../../work/one.png"}`)
	s.fail("cannot be the name of an attachment")
}

func TestUploadArtifact(t *testing.T) {
	s := newScene(t, "upload-artifact: {max-uploads: 2, allowed-paths: 'out/**'}\nadd-comment:")
	s.shell("mkdir -p out/sub; echo a >out/a.txt; echo b >out/sub/b.txt; echo c >out/c.log; echo s >secret; ln -s ../secret out/link")
	s.refuse("upload_artifact", `{"path": "secret"}`, "0 files match")
	s.ask("add_comment", `{"body": "Get [it](#aw_files)"}`)
	s.ask("upload_artifact", `{"path": "out", "filters": {"exclude": ["*.log"]}, "temporary_id": "aw_files"}`)
	s.collect()
	s.must(Uploads(t.Context(), s.job()))
	s.is(s.output("path_1")+s.output("path_2"), s.path("artifact/safeoutputs-files/upload-1"))
	s.shell("cd " + s.output("path_1") + `; test "$(find . ! -type d | sort | xargs)" = './a.txt ./sub/b.txt'`)
	s.env["GH_AW_UPLOAD_1"] = "https://github.com/o/r/artifacts/5"
	s.apply()
	s.has(s.issue.Comments[0].Body, "[it](https://github.com/o/r/artifacts/5)")

	// A second attempt keeps the artifact that the comment links to, unless the files have changed.
	s.write(EarlierFolder+"/"+ItemsFile, s.read("artifact/"+ItemsFile))
	s.write("output", "")
	s.must(Uploads(t.Context(), s.job()))
	s.is(s.read("output"), "")
	s.write("artifact/safeoutputs-files/upload-1/a.txt", "changed")
	s.must(Uploads(t.Context(), s.job()))
	s.is(s.output("path_1"), s.path("artifact/safeoutputs-files/upload-1"))

	s.must(os.Symlink(s.path("work/secret"), s.output("path_1")+"/link"))
	s.fail("only regular files")
}

func TestDispatch(t *testing.T) {
	s := newScene(t, "create-issue:\ndispatch-workflow: {workflows: worker, allowed-refs: 'fix/*'}\ndispatch-repository:\n  ping: {workflow: ci, event_type: go, allowed_repositories: [o/r], inputs: {env: {type: choice, options: [a, b], default: a}}}")
	s.answer("POST /repos/{owner}/{repo}/actions/workflows/{file}/dispatches", "actions:write", `{}`)
	s.answer("POST /repos/{owner}/{repo}/dispatches", "contents:write", `{}`)
	s.refuse("worker", `{"fast": true}`, "issue is needed")
	s.refuse("worker", `{"issue": "1", "fast": "yes"}`, "true or false")
	s.refuse("worker", `{"issue": "1", "ref": "tags/fix/a"}`, "not allowed")
	s.refuse("ping", `{"env": "c"}`, "one of: a, b")
	s.refuse("ping", `{"repo": "x/y"}`, "not allowed")
	s.ask("worker", `{"issue": "aw_new"}`)
	s.ask("create_issue", `{"title": "T", "body": "B", "temporary_id": "aw_new"}`)
	s.ask("ping", `{}`)
	s.apply()
	s.has(s.writes(), `/worker.lock.yml/dispatches {"ref":"refs/heads/main","inputs":{"issue":"2","fast":"false","aw_context":"{`, `\"item_type\":\"issue\"`,
		`{"event_type":"go","client_payload":{"env":"a","workflow":"ci"`)

	// A dispatch leaves nothing to recognise it by, so the second attempt goes by the first one's list.
	before := s.writes()
	s.write(EarlierFolder+"/"+ItemsFile, s.read("artifact/"+ItemsFile))
	s.write("output", "")
	s.must(Apply(t.Context(), s.job()))
	s.is(s.writes()+s.output("created_issue_number"), before+"2")
}

func TestUsersOwnTools(t *testing.T) {
	s := newScene(t, `call-workflow: [worker]
jobs:
  post-to-chat: {output: Sent., inputs: {text: {required: true}, data: {}, loud: {type: boolean, default: "true"}}, steps: [run: x]}
scripts:
  tally: {inputs: {count: {type: number}}, script: return count}
actions:
  notify: {uses: ./notify}`)
	s.refuse("post_to_chat", `{"txt": "Hi"}`, `did you mean "text"`)
	s.has(s.ask("post_to_chat", `{"text": "Hi @eve", "data": "{\"a\": \"`+"`"+` @eve\"}"}`), "Sent.")
	s.ask("tally", `{"count": "2"}`)
	s.ask("tally", `{"count": 3}`)
	s.refuse("notify", `{"text": "Hi", "token": "mine"}`, "unknown argument")
	s.ask("notify", `{"text": "Hi"}`)
	s.ask("worker", `{"depth": 2}`)
	s.is(s.collect(), "[post_to_chat tally notify call_workflow]")
	s.apply()
	var output struct{ Items []struct{ Text, Data string } }
	s.must(json.Unmarshal([]byte(s.read("artifact/"+AgentOutputFile)), &output))
	s.is([]any{output.Items[0].Text, json.Valid([]byte(output.Items[0].Data))}, "[Hi `@eve` true]")
	s.has(s.read("artifact/"+AgentOutputFile), `"loud":true`)
	s.is([]string{s.output("relay_notify"), s.output("call_workflow_name"), s.output("call_workflow_payload")}, `[{"text":"Hi"} worker {"depth":2}]`)

	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("node is not installed, so the script's step is not run")
	}
	script := strings.Replace(s.config.HandlerSteps(nil)[0].Get("with", "script").Text(), "return count", "const count = item.count * 2; console.log(count)", 1)
	cmd := exec.Command("node", "--input-type=module", "-e", script)
	cmd.Env = []string{"GH_AW_IDS=" + s.output("temporary_id_map"), "GH_AW_ITEMS=" + s.output("relay_tally"), "RUNNER_TEMP=" + t.TempDir()}
	printed, _ := cmd.CombinedOutput()
	s.is(string(printed), "4\n6\n")
}
