package compile

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

func jobsOf(t *testing.T, options Options, frontmatter string) *tree.Node {
	t.Helper()
	p := checkoutIn(t, t.TempDir(), map[string]string{"a.md": "---\n" + frontmatter + "\n---\nWork.\n"})
	return tree.Parse([]byte(lockOf(t, p, options, "a")), "a.lock.yml", 1, &diag.List{}).Get("jobs")
}

func TestOnlyTheSavingJobMayWriteAReadOnlyCache(t *testing.T) {
	for _, test := range []struct {
		on, want string
		ghes     bool
	}{
		{on: "issues", want: "update_cache_memory"},
		{on: "{slash_command: fix}", want: "update_cache_memory"},
		{on: "workflow_call", want: "update_cache_memory"},
		{on: "daily"},
		{on: "issues", ghes: true},
	} {
		var got []string
		for _, job := range jobsOf(t, Options{GHES: test.ghes}, "on: "+test.on+"\ntools: {cache-memory: true}").Entries() {
			if job.Value.Get("cache-mode") != nil {
				got = append(got, job.Key)
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%+v: cache-mode is on %q", test, got)
		}
	}
}

func TestStagedLockCannotSaveMemory(t *testing.T) {
	jobs := jobsOf(t, Options{Staged: true}, `on: daily
tools: {cache-memory: true, repo-memory: true}
jobs: {after: {needs: push_repo_memory, steps: [run: "true"]}}`)
	if named := jobs.Get("push_repo_memory"); jobs.Get("update_cache_memory") != nil || len(named.Get("steps").Elements()) != 1 || len(named.Get("permissions").Entries()) > 0 {
		t.Errorf("the lock saves a memory: %s", tree.Emit(nil, jobs).Text)
	}
}

func TestLimitsOfTheRunnerAreSaid(t *testing.T) {
	for frontmatter, want := range map[string]string{
		"on: issues\nexperiments: {storage: cache, tone: [a, b]}": "such runs are not counted",
		"on: push\nexperiments: {storage: cache, tone: [a, b]}":   "",
	} {
		report, err := Run(t.Context(), checkoutIn(t, t.TempDir(), map[string]string{"a.md": "---\n" + frontmatter + "\n---\nWork.\n"}), Options{Offline: true})
		if err != nil {
			t.Fatal(err)
		}
		said, _ := json.Marshal(report.Results)
		for _, warning := range []string{"such runs are not counted"} {
			if strings.Contains(string(said), warning) != (warning == want) {
				t.Errorf("%s: %s", frontmatter, said)
			}
		}
	}
}
