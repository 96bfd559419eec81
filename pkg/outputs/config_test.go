package outputs

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/plan"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		if err := writeFile("testdata/"+name, []byte(got)); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile("testdata/" + name)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

// everything enables each built-in output.
func everything() string {
	settings := map[string]string{
		"dispatch-workflow": "[worker]", "call-workflow": "false", "dispatch-repository": "{ping: {workflow: w, event_type: e, repository: o/x}}",
		"create-issue": "{expires: 2d, labels: '${{ inputs.labels }}', deduplicate-by-title: true, github-token: '${{ secrets.PAT }}'}",
		"update-issue": "{title: null, body: false}", "add-comment": "{target: 7, hide-older-comments: true, footer: false}",
		"approve-workflow-run": "{allowed-workflows: ci.yml}", "ado-update-work-item": "{target: [1, 2], status: true, title: true, body: true, tags: true, area-path: true, iteration-path: true, assignee: true}",
		"linear-add-comment": "{target: ENG-1}", "linear-update-issue": "{target: ENG-1, title: true, body: true}",
		"create-pull-request": "{protected-files: allowed, draft: '${{ inputs.draft }}'}",
	}
	lines := []string{"mentions: true\nallowed-github-references: []\nreport-failure-as-issue: false\njobs: {notify: {inputs: {text: {required: true}}, steps: [run: x]}}"}
	for _, key := range append(slices.Clone(decode.Keys(reflect.TypeFor[Catalog]())), "dispatch-repository") {
		lines = append(lines, key+": "+settings[key])
	}
	return strings.Join(lines, "\n")
}

// Newer runtimes read older plans, so the section's form may only grow.
func TestPlanSection(t *testing.T) {
	config, diags := resolve(everything())
	var built plan.Builder
	if err := built.Add(plan.Outputs, config); err != nil || len(diags) > 0 {
		t.Fatal(err, errorOf(diags))
	}
	golden(t, "plan.json", built.String())
}

// Prompts name tools and their arguments, so these are an interface too.
func TestToolList(t *testing.T) {
	s := newScene(t, everything())
	var lines strings.Builder
	for tool, err := range s.connect().Tools(t.Context(), nil) {
		s.must(err)
		var schema struct {
			Properties map[string]json.RawMessage
			Required   []string
		}
		encoded, _ := json.Marshal(tool.InputSchema)
		s.must(json.Unmarshal(encoded, &schema))
		fmt.Fprintln(&lines, tool.Name, sortedKeys(schema.Properties), "required:", schema.Required)
	}
	golden(t, "tools.txt", lines.String())
}

// Each output's scopes are in one table, to be read against GitHub's list of the permissions that its endpoints need.
func TestScopesOfEachOutput(t *testing.T) {
	config, _ := resolve(everything(), "issue_comment")
	var lines strings.Builder
	for _, e := range config.enabled {
		fmt.Fprintln(&lines, e.key, e.scopes)
	}
	golden(t, "scopes.txt", lines.String())
}

func TestPermissions(t *testing.T) {
	for _, c := range []struct{ settings, event, want string }{
		{"", "push", "map[issues:write]"},
		{"noop:", "push", "map[issues:write]"},
		{"add-comment:", "issues", "map[issues:write]"},
		{"add-comment:", "pull_request", "map[pull-requests:write]"},
		{"add-comment:", "issue_comment", "map[issues:write pull-requests:write]"},
		{"add-comment:", "discussion_comment", "map[discussions:write]"},
		{"add-labels: {target: '*', issues: false}", "schedule", "map[pull-requests:write]"},
		{"create-pull-request: {fallback-as-issue: false}", "push", "map[contents:write pull-requests:write]"},
		{"create-issue: {staged: true}\nupdate-release:", "push", "map[contents:write]"},
		{"staged: '${{ inputs.dry }}'\ncreate-issue:", "push", "map[issues:write]"},
		{"create-pull-request: {fallback-as-issue: false, head-repo: bot/r, head-github-token: '${{ secrets.A }}'}", "push", "map[contents:read pull-requests:write]"},
		{"push-to-pull-request-branch: {fallback-as-pull-request: false}", "push", "map[contents:write pull-requests:read]"},
		{"create-pull-request: {fallback-as-issue: false}\nactivation-comments: true", "issues", "map[contents:write issues:write pull-requests:write]"},
		{"jira-create-issue:\nado-create-work-item:\nlinear-create-issue:", "push", "map[]"},
		{"upload-artifact:\nsteps: [uses: azure/login@v2]", "push", "map[id-token:write]"},
	} {
		if config, _ := resolve(c.settings, c.event); fmt.Sprint(config.Permissions()) != c.want {
			t.Errorf("%q on %s: got %v, want %s", c.settings, c.event, config.Permissions(), c.want)
		}
	}
	quiet, _ := resolve("report-failure-as-issue: false\nnoop: {report-as-issue: false}\nreport-incomplete: false")
	if scopes := quiet.ConclusionPermissions(); scopes != nil {
		t.Errorf("a conclusion that posts nothing gets %v", scopes)
	}
}

func TestCredentials(t *testing.T) {
	const app = "github-app: {client-id: id, private-key: '${{ secrets.KEY }}'}\n"
	for settings, want := range map[string]string{
		"add-comment: {github-token: '${{ secrets.A }}'}": "GH_AW_TOKEN_ADD_COMMENT=${{ secrets.A }}",
		"update-project:":             "GH_AW_TOKEN_UPDATE_PROJECT=${{ secrets.GH_AW_PROJECT_GITHUB_TOKEN || secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN }}",
		app + "create-issue:":         "GH_AW_TOKEN=${{ steps.safe-outputs-app-token.outputs.token }}",
		app + "assign-to-agent:":      "GH_AW_TOKEN_ASSIGN_TO_AGENT=${{ secrets.GH_AW_AGENT_TOKEN ||",
		"create-check-run:\n  " + app: "GH_AW_TOKEN_CREATE_CHECK_RUN=${{ steps.safe-outputs-app-token-create-check-run.outputs.token }}",
		"jira-add-label:":             "JIRA_API_TOKEN=${{ secrets.JIRA_API_TOKEN }}",
		"linear-create-issue:\nlinear-token: '${{ secrets.L }}'":  "LINEAR_API_KEY=${{ secrets.L }}",
		"create-issue:\nmentions:\n  " + app:                      "GH_AW_TOKEN_MENTIONS=${{ steps.safe-outputs-app-token-mentions.outputs.token }}",
		"create-pull-request:\n  head-repo: bot/r\n  head-" + app: "GH_AW_TOKEN_CREATE_PULL_REQUEST_HEAD=${{ steps.safe-outputs-app-token-create-pull-request-head.outputs.token }}",
		"push-to-pull-request-branch: {}":                         "GH_AW_TOKEN_PUSH_TO_PULL_REQUEST_BRANCH_CI=${{ secrets.GH_AW_CI_TRIGGER_TOKEN }}",
	} {
		config, _ := resolve(settings)
		mint, env := config.Credentials()
		var got strings.Builder
		for _, field := range env {
			fmt.Fprintln(&got, field.Key+"="+field.Value.Text())
		}
		if !strings.Contains(got.String(), want) || len(mint) != strings.Count(settings, "github-app") {
			t.Errorf("%q: got %d steps and\n%s", settings, len(mint), &got)
		}
	}
}

func TestDiagnostics(t *testing.T) {
	for settings, want := range map[string]string{
		"add-comment: {target: all}":                                                            `w.md:1:15: "all" is not a target of add-comment`,
		"create-issue: {target-repo: solo}":                                                     "is not a repository",
		"create-issue: {expires: soon}":                                                         "a time such as 2h",
		"create-pull-request: {allow-workflows: true}":                                          "needs a GitHub App",
		"create-pull-request: {allowed-files: 'a['}":                                            "not a valid glob",
		"dispatch-workflow: [gone]":                                                             `no readable workflow "gone"`,
		"dispatch-workflow: [plain]":                                                            "does not run on workflow_dispatch",
		"call-workflow: [triage]":                                                               "would start itself",
		"jobs: {noop: {steps: [run: x]}}":                                                       `"noop" is taken`,
		"scripts: {a: {script: x, inputs: {type: {}}}}":                                         `cannot be named "type"`,
		"actions: {a: {uses: x/y@v1}}":                                                          "inputs of x/y@v1 are not known",
		"claim-adapters: {}":                                                                    "is not supported",
		"approve-workflow-run:":                                                                 "allowed-workflows",
		"data: {verdict: text}":                                                                 `"text" is not a type`,
		"data: {type: array}":                                                                   "does not describe an object",
		"add-labels: {item-schema: {$ref: other.json}}":                                         "is not a JSON Schema",
		"add-comment: {hide-older-comments: true, replace-older-comments: true}":                "both replaced and hidden",
		"create-pull-request: {head-repo: solo}":                                                "is not a repository",
		"create-pull-request: {head-github-token: '${{ secrets.A }}'}":                          "but no fork",
		"jira-add-label: {github-token: '${{ secrets.A }}'}":                                    "takes no GitHub credential",
		"linear-update-issue: {target: ENG-1}":                                                  "may change nothing",
		"ado-create-work-item: {artifact-link: {enabled: true}}":                                "names no repository",
		"upload-code-coverage: {max: 2}":                                                        "one coverage report",
		"jobs: {a: {artifacts: [/tmp/gh-aw/agent/a/, /tmp/gh-aw/agent/../b], steps: [run: x]}}": "../b would not reach the job",
		"steer: true\nfailure-issue-repo: o/x":                                                  "cannot be in another repository",
		"upload-artifact: {max: '${{ inputs.uploads }}'}":                                       "needs a fixed limit",
	} {
		if _, diags := resolve(settings); len(diags) != 1 || !strings.Contains(fmt.Sprint(diags[0].Pos, ": ", diags[0].Message), want) || diags[0].Remedy == "" {
			t.Errorf("%q: got %v, want %q", settings, errorOf(diags), want)
		}
	}
}
