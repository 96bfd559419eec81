package compile

import (
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Only GitHub acts on these keys, so the lock is held to the rules of its documentation.
func TestConcurrencyIsWhatGitHubAccepts(t *testing.T) {
	for _, test := range []struct {
		frontmatter, run, agent string
		ghes                    bool
	}{
		{frontmatter: "on: daily", agent: `{"group":"gh-aw-copilot-${{ github.workflow }}","queue":"max"}`},
		{frontmatter: "on: daily", agent: `{"group":"gh-aw-copilot-${{ github.workflow }}"}`, ghes: true},
		{frontmatter: "on: daily\nconcurrency: {job-discriminator: '${{ github.run_id }}'}", agent: `-${{ github.workflow }}-${{ github.run_id }}"`},
		{frontmatter: "on: pull_request", run: `"cancel-in-progress":true}`},
		// A queue cannot be had together with cancelling.
		{frontmatter: "on: pull_request\nconcurrency: {queue: max}", run: `}}","queue":"max"}`},
	} {
		p := checkoutIn(t, t.TempDir(), map[string]string{"a.md": "---\n" + test.frontmatter + "\n---\nWork.\n"})
		root := tree.Parse([]byte(lockOf(t, p, Options{GHES: test.ghes}, "a")), "a.lock.yml", 1, &diag.List{})
		run, _ := root.Get("concurrency").MarshalJSON()
		agent, _ := root.Get("jobs", "agent", "concurrency").MarshalJSON()
		if !strings.Contains(string(run), test.run) || !strings.Contains(string(agent), test.agent) {
			t.Errorf("%+v: the run has %s, and the agent %s", test, run, agent)
		}
	}
}

// A job sees an environment's secrets only if it names that environment.
func TestEveryJobThatReadsASecretHasTheEnvironment(t *testing.T) {
	const app = `github-app: {client-id: a, private-key: "${{ secrets.KEY }}"}`
	jobs := jobsOf(t, Options{}, `on: {issues: , skip-if-match: is:open, `+app+`}
environment: {name: prod, deployment: false}
tools: {repo-memory: {`+app+`}, cache-memory: true}
safe-outputs: {add-comment: }
observability: {otlp: {endpoint: "${{ secrets.OTLP }}"}}`)
	for _, job := range jobs.Entries() {
		text, _ := job.Value.MarshalJSON()
		if named := strings.Contains(string(text), `"environment":{"name":"prod","deployment":false}`); named != (job.Key != "update_cache_memory") {
			t.Errorf("%s names the environment: %v", job.Key, named)
		}
	}
}

func TestAnAppsTokenIsForTheRepositoryThatItServes(t *testing.T) {
	const app = `{app-id: a, private-key: "${{ secrets.KEY }}"}`
	for job, frontmatter := range map[string]string{
		"safe_outputs":     "checkout: {repository: acme/lib, safe-outputs-github-app: " + app + "}\nsafe-outputs: {create-pull-request: {target-repo: acme/lib}}",
		"push_repo_memory": "tools: {repo-memory: {target-repo: acme/lib, github-app: " + strings.Replace(app, "app-id", "client-id", 1) + "}}",
		"agent":            "plugins: [{plugin: acme/lib/tidy@" + strings.Repeat("a", 40) + ", github-app: " + app + "}]",
	} {
		if text, _ := jobsOf(t, Options{}, "on: daily\n"+frontmatter).Get(job).MarshalJSON(); !strings.Contains(string(text), `"owner":"acme","repositories":"lib"`) {
			t.Errorf("%s is %s", job, text)
		}
	}
}

func TestTheCheckoutGetsTheScopeThatItNeeds(t *testing.T) {
	for frontmatter, want := range map[string]string{
		"permissions: {issues: read}":                                                 "read",
		"permissions: {issues: read, contents: none}":                                 "",
		"permissions: {}":                                                             "",
		"permissions: {issues: read}\ncheckout: false":                                "",
		"permissions: {issues: read}\ncheckout: {github-token: '${{ secrets.PAT }}'}": "",
	} {
		if got := jobsOf(t, Options{}, "on: daily\n"+frontmatter).Get("agent", "permissions", "contents").Text(); got != want {
			t.Errorf("%s: contents is %q", frontmatter, got)
		}
	}
}
