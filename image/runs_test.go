//go:build image

package image

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/runs/runstest"
)

// hostConfig returns the command that MCP hosts are told to run: a token, an actor and nothing mounted.
// The only additions lead the container to the fake GitHub.
func hostConfig(w *runstest.World, actor string, options ...string) []string {
	return slices.Concat([]string{
		"env", "GITHUB_TOKEN=" + githubtest.Token, "GITHUB_ACTOR=" + actor, "docker", "run", "--rm", "-i", "-e", "GITHUB_TOKEN", "-e", "GITHUB_ACTOR",
		"--pull", "never", "--network", "host", "-e", "GITHUB_API_URL=" + w.URL,
	}, options, []string{imageName, "mcp-server"})
}

func TestRunsAreAnalysedWithNothingMounted(t *testing.T) {
	t.Parallel()
	w := runstest.New(t)
	good, bad := w.Succeed("triage", nil), w.Break("triage", "no such file", nil)
	w.Repo.Roles["ann"] = "write"
	w.Repo.Commit("fix", runstest.Files{"a": ""})
	w.Repo.AddPull(githubtest.Issue{Pull: &githubtest.Pull{Head: "fix"}})
	audit := tool("audit", fmt.Sprintf(`{"run_ids_or_urls": [%q]}`, bad.URL))

	for _, options := range [][]string{nil, {"--read-only", "--user", "4321:4321"}} {
		answers := overMCP(t, hostConfig(w, "ann", options...), audit, tool("logs", `{"repo": "octo/app"}`), tool("health", `{"repo": "octo/app"}`),
			tool("checks", `{"repo": "octo/app", "pr_number": "1"}`), tool("audit-diff", fmt.Sprintf(`{"base_run_id": %q, "compare_run_ids": ["%d"]}`, good.URL, bad.ID)),
			tool("logs", `{}`)).Answers
		runstest.Expect(t, answers[0].Text, `.key_findings[0].description | endswith("no such file")`, "true")
		runstest.Expect(t, answers[1].Text, "[.summary.total_tokens, (.runs | length), (.file_path, .resource_uri | type)]", `[2000,2,"string","string"]`)
		runstest.Expect(t, answers[2].Text, ".workflows[0].recent_conclusions", `["success","failure"]`)
		runstest.Expect(t, answers[3].Text, ".state", `"no_checks"`)
		runstest.Expect(t, answers[4].Text, ".run_metrics_diff.token_usage_change", `"+0%"`)
		if last := answers[5]; !last.IsError || !strings.Contains(last.Text, "GITHUB_REPOSITORY") {
			t.Errorf("got %+v, want advice on naming a repository", last)
		}
	}

	runstest.Expect(t, overMCP(t, append(hostConfig(w, "ann"), "--validate-actor"), audit).Answers[0].Text, ".overview.run_id", fmt.Sprint(bad.ID))
	for actor, want := range map[string]string{"": "GITHUB_ACTOR", "stranger": "insufficient role"} {
		answer := overMCP(t, append(hostConfig(w, actor), "--validate-actor"), audit).Answers[0]
		if !answer.IsError || !strings.HasPrefix(answer.Text, "MCP error -32600") || !strings.Contains(answer.Text, want) {
			t.Errorf("for %q got %+v", actor, answer)
		}
	}
}
