//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
	"github.com/ghaw/gh-aw/pkg/github/githubtest"
)

func TestInlinedPromptAndSavedCacheReachTheNextRun(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		const shared = ".github/workflows/shared/tone.md"
		w.on, w.event = "workflow_dispatch: {inputs: {topic: {type: string}}}, stale-check: false", "workflow_dispatch"
		w.payload = githubtest.Object{"inputs": githubtest.Object{"topic": "wombats"}}
		w.beside = map[string]string{shared: "---\nimport-schema: {tone: {type: string}}\n---\nWrite a ${{ github.aw.import-inputs.tone }} note on ${{ inputs.topic }}.\n"}
		w.compile("claude", `
inlined-imports: true
imports: [{uses: shared/tone.md, with: {tone: brief}}]
tools: {bash: true}
cache: {key: "deps-${{ github.run_id }}", path: deps, restore-keys: [deps-]}`)
		w.script(enginetest.Shell("mkdir -p deps && echo $GITHUB_RUN_ID >> deps/runs.txt && paste -s deps/runs.txt"))
		w.run().want("agent=success")

		w.repo.Commit("main", map[string]string{shared: "Edited since.\n", ".github/workflows/test.md": "Edited since.\n"})
		w.script(enginetest.Shell("cat deps/runs.txt"))
		w.run().want("agent=success")
		wantText(t, "what the second run found in the cache", w.model.Results()[0], "9001")
		if wantText(t, "what the model was sent", w.sent(false), "Write a brief note on wombats.", "Handle issue"); strings.Contains(w.sent(false), "Edited since") {
			t.Error("the prompt was read from the repository")
		}
	})
}

func TestMaintenanceClosesWhatHasExpired(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		w.compile("claude", "safe-outputs: {create-issue: {expires: 2d, max: 2}, create-discussion: {expires: 2d}, threat-detection: false}")
		post := func(tool, title string) enginetest.Step {
			return enginetest.Call("safeoutputs", tool, arguments{"title": title, "body": strings.Repeat("Nothing new. ", 10)})
		}
		w.script(post("create_issue", "Old"), post("create_issue", "New"), post("create_discussion", "Old"))
		w.run().want("safe_outputs=success")
		old, recent, discussion := w.repo.Issue(2), w.repo.Issue(3), w.repo.Discussions[0]
		year := regexp.MustCompile(`gh-aw-expires: \d+`)
		for _, body := range []*string{&old.Body, &discussion.Body} {
			*body = year.ReplaceAllString(*body, "gh-aw-expires: 2001")
		}

		dir := t.TempDir()
		command(t, "", "git", "clone", "--quiet", w.repo.Dir(), dir)
		command(t, dir, binary, "compile", "--offline")
		maintenance, err := os.ReadFile(filepath.Join(dir, ".github/workflows/agentics-maintenance.yml"))
		must(t, err)
		w.repo.Commit("main", map[string]string{lockPath: string(maintenance)})
		w.event, w.payload = "schedule", githubtest.Object{}
		w.run().want("expire=success")
		if old.State != "closed" || discussion.State != "closed" || recent.State != "open" || w.issue.State != "open" {
			t.Errorf("GitHub received %v", w.github.Writes())
		}
	})
}

// ownRepositories hides from an app's token the repositories that it was not minted for, as GitHub does.
func (a *apps) ownRepositories(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	hidden := false
	for holder, token := range a.tokens {
		covered, rest := regexp.MustCompile(`for (\w+)/(.*):`).FindStringSubmatch(holder), strings.TrimPrefix(r.URL.Path, "/repos/")
		inside := regexp.MustCompile("^" + covered[1] + "/(" + strings.ReplaceAll(covered[2], ",", "|") + `)\b`)
		hidden = hidden || strings.HasSuffix(r.Header.Get("Authorization"), token) && rest != r.URL.Path && !inside.MatchString(rest)
	}
	a.mu.Unlock()
	if hidden {
		http.Error(w, `{"message": "Not Found"}`, http.StatusNotFound)
		return
	}
	a.world.github.ServeHTTP(w, r)
}

func TestAppTokenReachesOnlyItsRepositories(t *testing.T) {
	isolated(t, func(t *testing.T) {
		w := newWorld(t)
		minted := &apps{world: w, tokens: map[string]string{}}
		w.net.serve(minted, "apps.example.com")
		w.net.serve(http.HandlerFunc(minted.ownRepositories), "api.github.com")
		var steps []enginetest.Step
		for _, name := range []string{"library", "vault"} {
			other := w.github.AddRepo("octo/" + name)
			other.Private = true
			other.AddIssue(githubtest.Issue{Title: "News of the " + name, User: githubtest.NewUser(w.actor)})
			steps = append(steps, enginetest.Call("github", "issue_read", arguments{"method": "get", "owner": "octo", "repo": name, "issue_number": 1}))
		}
		w.secrets["APP_KEY"] = appKey
		w.compile("claude", `
tools:
  github: {toolsets: [issues], github-app: {client-id: tool, private-key: "${{ secrets.APP_KEY }}", repositories: [app, library]}}`)
		w.script(steps...)
		w.run().want("agent=success")
		if wantText(t, "the first answer", w.model.Results()[0], "News of the library"); strings.Contains(w.sent(false), "News of the vault") {
			t.Error("the agent read a repository that its token does not cover")
		}
	})
}
