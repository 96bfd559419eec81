package memory

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
)

func resolve(yaml string, context Context) (*Set, diag.List) {
	var settings Settings
	var diags diag.List
	decode.Into(tree.Parse([]byte(yaml), "f.md", 1, &diags), &settings, &diags)
	context.WorkflowID = "My-flow"
	return Resolve(settings, context, &diags), diags
}

func TestPlanSection(t *testing.T) {
	set, diags := resolve(`
cache-memory: [{allowed-extensions: .json}, {id: b, key: k, restore-only: true}]
repo-memory:
  - {branch-prefix: daily, file-glob: "*.md", format-json: true}
  - {id: x, target-repo: a/b, create-orphan: false, max-file-size: 5, github-token: "${{ secrets.T }}"}
  - {id: w, wiki: true}
comment-memory: {target: "*", max: 2, footer: false}`, Context{Staged: decode.BoolOf(true)})
	got, _ := json.Marshal(set)
	const limits = `"max-file-count":100,"max-patch-size":10240`
	const want = `{"caches":[{"id":"default","allowed-extensions":[".json"]},{"id":"b","restore-only":true}],"repos":[` +
		`{"id":"default","branch-name":"daily/My-flow","file-glob":["*.md"],"max-file-size":102400,` + limits + `,"format-json":true},` +
		`{"id":"x","branch-name":"daily/x","target-repo":"a/b","create-orphan":false,"max-file-size":5,` + limits + `},` +
		`{"id":"w","branch-name":"master","wiki":true,"max-file-size":102400,` + limits + `}],` +
		`"comment":{"memory-id":"default","max":2,"footer":false,"staged":true}}`
	if string(got) != want || len(diags) > 0 {
		t.Errorf("got %s, %v", got, diags)
	}
	if off, _ := resolve("cache-memory: false\nrepo-memory: false\ncomment-memory:\n", Context{}); !off.Empty() || off.Instructions() != "" || len(off.Jobs()) > 0 {
		t.Errorf("memories that are off gave %+v", off)
	}
}

// The wanted prefixes are those that github/gh-aw compiles from the same settings.
func TestExistingCachesCarryOver(t *testing.T) {
	for _, test := range []struct {
		yaml  string
		guard tools.Guard
		want  string
	}{
		{"true", tools.Guard{}, "memory-none-nopolicy-myflow-"},
		{"{id: logs}", tools.Guard{}, "memory-none-nopolicy-logs-myflow-"},
		{"true", tools.Guard{MinIntegrity: "approved", AllowedRepos: tools.List{"all"}}, "memory-approved-b949e17f-myflow-"},
		{"true", tools.Guard{
			MinIntegrity: "merged", AllowedRepos: tools.List{"o/b", "o/a"}, BlockedUsers: tools.List{"Zed", "amy", "${{ vars.GH_AW_GITHUB_BLOCKED_USERS }}"},
			TrustedUsers: tools.List{"${{ vars.FRIENDS }}", "${{ vars.GH_AW_GITHUB_TRUSTED_USERS }}"},
		}, "memory-merged-8aab01b9-myflow-"},
		{`{key: "a-${{ github.workflow }}-${{ github.run_id }}"}`, tools.Guard{}, "memory-none-nopolicy-a-${{ github.workflow }}-"},
		{`{key: "k-${{ env.GH_AW_WORKFLOW_ID_SANITIZED }}", scope: repo}`, tools.Guard{}, "memory-none-nopolicy-k-myflow-\nmemory-none-nopolicy-k-"},
	} {
		set, _ := resolve("cache-memory: "+test.yaml, Context{Guard: test.guard})
		if got := set.RestoreSteps()[0].Get("with", "restore-keys").Text(); got != test.want {
			t.Errorf("%s: restores %q, want %q", test.yaml, got, test.want)
		}
	}
}

func TestOnlyLaterJobsWrite(t *testing.T) {
	set, _ := resolve(`{cache-memory: true, repo-memory: {branch-name: "m/${{ inputs.name }}"}, comment-memory: true}`, Context{})
	got := map[string]string{}
	for _, j := range append(set.Jobs(), Job{Name: "agent", Permissions: set.Permissions(), Steps: append(set.RestoreSteps(), set.UploadSteps()...)}) {
		scopes, _ := j.Permissions.Node().MarshalJSON()
		got[j.Name] = string(scopes)
		for _, step := range j.Steps {
			got[j.Name] += " " + strings.TrimPrefix(step.Get("uses").Text()+step.Get("run").Text(), "gh-aw runtime ")
			if step.Get("run") != nil && step.Get("env", "GH_AW_X_INPUTS_NAME") == nil {
				t.Errorf("%s cannot read the branch's name", step.Get("name").Text())
			}
		}
	}
	want := map[string]string{
		"agent": `{"contents":"read","issues":"read","pull-requests":"read"} ` +
			"actions/cache/restore@v5 restore-memory restore-memory restore-memory actions/upload-artifact@v7",
		"update_cache_memory":   "{} actions/download-artifact@v8 save-memory actions/cache/save@v5",
		"push_repo_memory":      `{"contents":"write"} actions/download-artifact@v8 save-memory`,
		"update_comment_memory": `{"issues":"write","pull-requests":"write"} actions/download-artifact@v8 save-memory`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOneCacheOverItsLimitDoesNotCostAnother(t *testing.T) {
	set, _ := resolve("cache-memory: [{id: a}, {id: b}]", Context{})
	steps := set.Jobs()[0].Steps
	var got []string
	for _, step := range steps {
		got = append(got, step.Get("if").Text())
	}
	want := []string{"", "", "", "${{ !cancelled() }}", "${{ !cancelled() }}", "${{ !cancelled() && steps." + steps[4].Get("id").Text() + ".outcome == 'success' }}"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestMistakes(t *testing.T) {
	for yaml, want := range map[string]string{
		"cache-memory: {id: ../x}":                               "cannot name a memory",
		"cache-memory: [{key: a}, {key: b}]":                     "two memories would share /tmp/gh-aw/cache-memory",
		"cache-memory: {scope: repo}":                            "strict mode refuses",
		"cache-memory: {key: '${{ secrets.A }}'}":                "cannot read secrets",
		"cache-memory: {allowed-extensions: json}":               "not a file extension",
		"repo-memory: {branch-prefix: Copilot}":                  "cannot be a branch prefix",
		"repo-memory: {branch-name: 'a:b'}":                      "cannot name a branch",
		"repo-memory: {target-repo: nope}":                       "is not a repository",
		"repo-memory: {file-glob: /etc/*}":                       "not a pattern",
		"repo-memory: {validation: {script: '${{ inputs.x }}'}}": "cannot hold an expression",
		"comment-memory: {target: latest}":                       "not an issue or pull request",
	} {
		if _, diags := resolve(yaml, Context{Strict: true}); len(diags) != 1 || !strings.Contains(diags[0].Render(""), want) ||
			!strings.HasPrefix(diags[0].Render(""), "f.md:1:") {
			t.Errorf("%s: got %v, want %q", yaml, diags, want)
		}
	}
}
