package compile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/lockmeta"
)

func TestTrackerSecretsGoOnlyWhereTheManifestSays(t *testing.T) {
	const source = `---
on: daily
safe-outputs:
  jira-add-comment: {staged: true}
  linear-create-issue:
  ado-create-work-item:
  env: {AZURE_DEVOPS_ORG_URL: "https://dev.azure.com/a", SYSTEM_TEAMPROJECT: b, AZURE_DEVOPS_EXT_PAT: "${{ secrets.ADO }}"}
---
Work.
`
	lock := lockOf(t, checkoutIn(t, t.TempDir(), map[string]string{"a.md": source}), Options{}, "a")
	manifest, err := lockmeta.ParseManifest([]byte(lock))
	got := fmt.Sprint(manifest.Destinations["LINEAR_API_KEY"], manifest.Destinations["ADO"], strings.Count(lock, "secrets.LINEAR_API_KEY"), strings.Count(lock, "JIRA_API_TOKEN"))
	if want := "[api.linear.app] [dev.azure.com job safe_outputs] 1 0"; err != nil || got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestBodyFootersOfImportsAddUp(t *testing.T) {
	p := checkoutIn(t, t.TempDir(), map[string]string{
		"a.md":      "---\non: daily\nimports: [shared.md]\nsafe-outputs: {create-issue: null, body-footer: Ours}\n---\nWork.\n",
		"shared.md": "---\nsafe-outputs: {body-footer: Theirs}\n---\n",
	})
	if lock := lockOf(t, p, Options{}, "a"); !strings.Contains(lock, `Ours\n\nTheirs`) {
		t.Errorf("the lock lacks a footer:\n%s", lock)
	}
}

func TestSteeringNeedsAnAgentThatReadsIssues(t *testing.T) {
	for _, frontmatter := range []string{"permissions: {contents: read}\ntools: {github: {toolsets: [repos]}}", "permissions: read-all\ntools: {github: {allowed: [list_issues]}}"} {
		p := checkoutIn(t, t.TempDir(), map[string]string{"a.md": "---\non: daily\nsafe-outputs: {steer: true}\n" + frontmatter + "\n---\nWork.\n"})
		report, err := Run(t.Context(), p, Options{Offline: true})
		if err != nil {
			t.Fatal(err)
		}
		if results, _ := json.Marshal(report.Results); !strings.Contains(string(results), "could not read the steering issue") {
			t.Errorf("%s gives %s", frontmatter, results)
		}
	}
}
