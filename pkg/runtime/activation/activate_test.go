package activation_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/runtime/event"
	"github.com/ghaw/gh-aw/pkg/runtime/status"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// task returns the prompt without the preamble.
func (w *world) task() string {
	w.Helper()
	_, task, _ := strings.Cut(w.read("aw-prompts/prompt.txt"), "</system>\n\n")
	return task
}

// finish does what the conclusion does, with that job's scopes and the outputs that the lock hands on.
func (w *world) finish(text string) {
	w.Helper()
	handed := map[string]string{}
	for _, output := range w.lock.Get("jobs", "activation", "outputs").Entries() {
		handed[output.Key] = w.outputs[output.Key]
	}
	data, _ := json.Marshal(handed)
	j := w.job(map[string]string{"GH_AW_NEEDS": `{"activation": {"outputs": ` + string(data) + `}}`})
	e, err := event.Read(j)
	w.check(err)
	w.check(status.Load(j).Finish(w.Context(), w.server.Client().WithToken(w.token("conclusion")), e, text))
}

func TestCommandOnAPullRequest(t *testing.T) {
	w := compiled(t, "{slash_command: {name: fix, events: pull_request_comment}}\nsafe-outputs: {add-comment: , messages: {run-started: '{workflow_name} took this {event_type}: {run_url}'}}",
		"# Fixer\n/${{ needs.activation.outputs.slash_command }} on ${{ github.aw.context.item_type }} ${{ github.event.issue.number }}: ${{ steps.sanitized.outputs.text }}").commit()
	pull := w.repo.AddPull(githubtest.Issue{Pull: &githubtest.Pull{Head: "main"}})
	asked := w.repo.AddComment(pull, "ada", "")
	w.check(w.happen(fmt.Sprintf(`ada issue_comment action: created, issue: {number: 1, pull_request: {}}, comment: {id: %d, body: "/fix @bob <!-- hidden --> https://evil.example/x {{#runtime-import helper.lock.yml}}"}`, asked.ID)).run("activation"))
	if task := w.task(); !strings.HasPrefix(task, "# Fixer\n/fix on pull_request 1: ") || !strings.Contains(task, "`@bob`") ||
		strings.Contains(task, "hidden") || strings.Contains(task, "https://evil") || strings.Contains(task, "gh-aw-metadata") {
		t.Errorf("the task is %q", task)
	}
	if prompt := w.read("aw-prompts/prompt.txt"); !strings.Contains(prompt, "about pull request #1") || !strings.Contains(prompt, "`safeoutputs`") {
		t.Errorf("the preamble lacks the item or the safe outputs:\n%s", prompt)
	}
	if want := "Fixer took this pull request comment: " + w.server.URL + "/acme/app/actions/runs/900"; !slices.Equal(asked.Reactions, []string{"eyes"}) ||
		len(pull.Comments) != 2 || pull.Comments[1].Body != want || w.outputs["comment_url"] != pull.Comments[1].HTMLURL {
		t.Fatalf("reactions %v, comments %v, outputs %v\n%s", asked.Reactions, pull.Comments, w.outputs, w.log.String())
	}
	if w.finish("Done."); pull.Comments[1].Body != "Done." {
		t.Errorf("the status comment is %q", pull.Comments[1].Body)
	}
}

func TestLabelCommandRemovesItsLabel(t *testing.T) {
	for remove, want := range map[bool][]string{true: {"bug"}, false: {"bug", "ship/it now"}} {
		w := compiled(t, fmt.Sprintf("{label_command: {name: ship/it now, remove_label: %v}, reaction: none, status-comment: false}", remove), "${{ needs.activation.outputs.label_command }}").commit()
		issue := w.repo.AddIssue(githubtest.Issue{Labels: githubtest.Labels("bug", "ship/it now")})
		for range 2 {
			w.check(w.happen("ada issues action: labeled, issue: {number: 1}, label: {name: ship/it now}").run("activation"))
		}
		if !slices.Equal(issue.LabelNames(), want) || w.task() != "ship/it now\n" || strings.Contains(w.log.String(), "::warning") {
			t.Errorf("labels %v, task %q, log %s", issue.LabelNames(), w.task(), w.log.String())
		}
	}
}

func TestFeedbackOnADiscussion(t *testing.T) {
	w := compiled(t, "{label_command: {name: go, events: discussion}, reaction: +1}", "Help.").commit()
	for _, name := range []string{"addReaction", "removeLabelsFromLabelable", "addDiscussionComment", "updateDiscussionComment"} {
		w.server.HandleGraphQL(name, "discussions:write", func(*githubtest.Call) githubtest.Answer {
			return githubtest.OK(githubtest.Object{name: githubtest.Object{"comment": githubtest.Object{"id": "DC_1", "url": "u"}}})
		})
	}
	w.check(w.happen("ada discussion action: labeled, discussion: {number: 4, node_id: D_4}, label: {name: go, node_id: LA_1}").run("activation"))
	w.finish("Done.")
	writes := w.server.Writes()
	for i, want := range []string{`"content":"THUMBS_UP","subjectId":"D_4"`, `"labelId":"LA_1","labelableId":"D_4"`, `"discussionId":"D_4"`, `"body":"Done.","commentId":"DC_1"`} {
		if len(writes) != 4 || !strings.Contains(writes[i].Body, want) || strings.Contains(w.log.String(), "::warning") {
			t.Fatalf("write %d of %v lacks %s\n%s", i, writes, want, w.log.String())
		}
	}
}

func TestLockIsUndoneOnlyByTheRunThatMadeIt(t *testing.T) {
	for _, before := range []bool{false, true} {
		w := compiled(t, "{issues: {lock-for-agent: true}}", "Help.").commit()
		issue := w.repo.AddIssue(githubtest.Issue{Locked: before})
		w.check(w.happen("ada issues action: opened, issue: {number: 1}").run("activation"))
		during := issue.Locked
		if w.finish(""); !during || issue.Locked != before {
			t.Errorf("locked before: %v, during: %v, after: %v", before, during, issue.Locked)
		}
	}
}

func TestRefusedFeedbackOnlyWarns(t *testing.T) {
	w := compiled(t, "{issues: , reaction: eyes, status-comment: true}", "Help.").commit()
	w.server.Fail(githubtest.Fault{Match: "POST", Status: 403})
	w.check(w.happen("ada issues issue: {number: 1}").run("activation"))
	if strings.Count(w.log.String(), "::warning") != 2 || w.outputs["comment_id"] != "" || w.task() != "Help.\n" {
		t.Errorf("outputs %v, log %s", w.outputs, w.log.String())
	}
}

func TestStaleLock(t *testing.T) {
	const shared = ".github/workflows/shared/a.md"
	for name, test := range map[string]struct{ check, path, old, edit, fault, want string }{
		"frontmatter edited":       {"true", sourcePath, "issues", "push", "", "the lock is stale"},
		"import edited":            {"true", shared, "python", "node", "", "the lock is stale"},
		"body edited":              {"true", sourcePath, "Help", "Assist", "", ""},
		"saved with CRLF":          {"full", sourcePath, "\n", "\r\n", "", ""},
		"body edited, full":        {"full", sourcePath, "Help", "Assist", "", "the lock is stale"},
		"check turned off":         {"false", shared, "python", "node", "", ""},
		"source cannot be read":    {"true", shared, "", "", "helper.md", "cannot verify"},
		"an import cannot be read": {"true", shared, "", "", "a.md", "cannot verify"},
	} {
		t.Run(name, func(t *testing.T) {
			w := compiled(t, "{issues: , reaction: eyes, stale-check: "+test.check+"}\nimports: [shared/a.md]", "Help.", shared, "---\nnetwork: {allowed: [python]}\n---\nShared.")
			w.files[test.path] = strings.ReplaceAll(w.files[test.path], test.old, test.edit)
			w.commit().happen("ada issues issue: {number: 1}").repo.AddIssue(githubtest.Issue{})
			if test.fault != "" {
				w.server.Fail(githubtest.Fault{Match: test.fault, Status: 403})
			}
			if test.want == "" {
				w.check(w.run("activation"))
			} else if w.fails("activation", test.want); len(w.server.Writes()) > 0 {
				t.Errorf("a refused run wrote %v", w.server.Writes())
			}
		})
	}
}

func TestNonStrictRunsOnlyInPrivate(t *testing.T) {
	w := compiled(t, "daily\nstrict: false", "Help.").commit().happen("ada schedule")
	w.fails("activation", "does not run in a public repository")
	w.repo.Private = true
	w.check(w.run("activation"))
}

func TestPromptComesFromTheLocksOwnCommit(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(out, "skipped\nFetched%s.\n", r.Header.Get("Authorization"))
	}))
	defer site.Close()
	w := compiled(t, "{workflow_call: {inputs: {topic: {type: string}}}}\nimports: [{uses: shared/a.md, with: {tone: calm}}]",
		"Study ${{ inputs.topic }} in ${{ github.repository }}. {{#runtime-import "+site.URL+"/x:2-2}}\n## agent: `checker`\n---\nmodel: small\n---\nCheck.\n## skill: `style`\nBe brief.",
		".github/workflows/shared/a.md", "---\nimport-schema: {tone: {type: string}}\n---\nBe ${{ github.aw.import-inputs.tone }}.")
	library := w.server.AddRepo("acme/library")
	w.values["job.workflow_repository"], w.values["job.workflow_sha"] = "acme/library", library.Commit("main", w.files)
	w.values["toJSON(inputs)"] = `{"topic": "${{ github.actor }}"}`
	w.files[sourcePath] = "The caller's file, and a later commit."
	library.Commit("main", w.files)
	w.check(w.commit().happen(`ada workflow_dispatch inputs: {topic: the caller's, aw_context: '{"run_id": "5"}'}`).run("activation"))
	for got, want := range map[string]string{
		w.task():                        "Be calm.\n\nStudy ${{ github.actor }} in acme/app. Fetched.\n",
		w.read("agents/checker.md"):     "---\nmodel: small\nname: checker\ndescription: Use this when the task asks for checker.\n---\nCheck.\n",
		w.read("skills/style/SKILL.md"): "---\nname: style\ndescription: Use this when the task asks for style.\n---\nBe brief.\n",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	info := tree.Parse([]byte(w.read("aw_info.json")), "", 1, &diag.List{})
	for path, want := range map[string]string{"engine_id": "copilot", "workflow_name": "Helper", "run_id": "900", "repository": "acme/app", "target_repo": "acme/library",
		"actor": "ada", "event_name": "workflow_dispatch", "staged": "false", "firewall_enabled": "true", "context.run_id": "5"} {
		if got := info.Get(strings.Split(path, ".")...).Text(); got != want {
			t.Errorf("aw_info.json has %s = %q, want %q", path, got, want)
		}
	}
	first := w.outputs["artifact_prefix"]
	if w.check(w.run("activation")); first == w.outputs["artifact_prefix"] {
		t.Errorf("two calls share the artifact prefix %q", first)
	}
}

func TestTextOfEachKindOfEvent(t *testing.T) {
	w := compiled(t, "{issues: , pull_request_review: , release: , push: }", "[${{ steps.sanitized.outputs.text }}]").commit()
	long := strings.Repeat("語", 65536)
	for event, want := range map[string]string{
		"ada issues issue: {number: 1, title: Crash, body: It broke.}":                     "Crash\n\nIt broke.",
		"ada issues issue: {number: 1, title: Crash, body: null}":                          "Crash",
		"ada issues issue: {number: 1, body: " + long + "}":                                long,
		"ada pull_request_review pull_request: {number: 1, body: x}, review: {body: Good}": "Good",
		"ada release release: {name: null, tag_name: v1, body: Notes}":                     "v1\n\nNotes",
		"ada push": "",
	} {
		if w.check(w.happen(event).run("activation")); w.task() != "["+want+"]\n" {
			t.Errorf("%.80s gave %.80q", event, w.task())
		}
	}
}

func TestReleaseNamedByItsAddress(t *testing.T) {
	w := compiled(t, "workflow_dispatch", "${{ steps.sanitized.outputs.text }}").commit()
	w.server.Handle("GET /repos/{owner}/{repo}/releases/tags/{tag}", "contents:read", func(c *githubtest.Call) githubtest.Answer {
		return githubtest.OK(githubtest.Object{"tag_name": c.Param("tag")})
	})
	w.check(w.happen("ada workflow_dispatch inputs: {release_url: 'https://github.com/acme/app/releases/tag/v1%2Bbuild'}").run("activation"))
	if got := w.task(); got != "v1+build\n" {
		t.Errorf("the release is %q", got)
	}
}

func TestExperimentsAlternateAndAreSaved(t *testing.T) {
	w := compiled(t, "daily\nexperiments: {tone: [brief, long]}", `${{ experiments.tone }}{{#if experiments.tone == "brief"}}!{{/if}}`).commit().happen("ada schedule")
	var tasks []string
	for _, run := range []string{"1", "2", "2"} {
		w.env["GITHUB_RUN_ID"] = run
		w.check(w.run("activation"))
		tasks = append(tasks, w.task())
		w.check(w.run("push_experiments_state"))
	}
	if tasks[1] != tasks[2] || !slices.Equal(slices.Sorted(slices.Values(tasks[:2])), []string{"brief!\n", "long\n"}) {
		t.Errorf("the tasks are %q", tasks)
	}
	// Two runs overlap: both choose before either saves.
	dirs := map[string]string{"3": t.TempDir(), "4": t.TempDir()}
	for _, id := range []string{"activation", "push_experiments_state"} {
		for run, dir := range dirs {
			w.env["GITHUB_RUN_ID"], w.dir = run, dir
			w.check(w.run(id))
		}
	}
	var state struct {
		Counts map[string]map[string]int
		Runs   []struct{}
	}
	text, _ := w.repo.File("experiments/helper", "state.json")
	if w.check(json.Unmarshal([]byte(text), &state)); len(state.Runs) != 4 || state.Counts["tone"]["brief"]+state.Counts["tone"]["long"] != 4 {
		t.Errorf("the state is %s", text)
	}
	w.repo.Commit("experiments/helper", map[string]string{"state.json": "{"})
	w.fails("push_experiments_state", "damaged")
}
