package prepare

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/git"
	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/runtime/event"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// runner is a job with a private repository checked out as actions/checkout leaves it.
type runner struct {
	*testing.T
	server *githubtest.Server
	remote *githubtest.Repo
	env    map[string]string
	dir    string
}

func newRunner(t *testing.T, section string) *runner {
	t.Parallel()
	r := &runner{T: t, server: githubtest.New(t), dir: filepath.Join(t.TempDir(), "work space")}
	r.remote, r.env = r.server.AddRepo("o/r"), r.server.Env()
	r.remote.Private = true
	temp := t.TempDir()
	maps.Copy(r.env, map[string]string{
		"GH_AW_PLAN": `{"version":1,"checkout":` + section + `}`, "GITHUB_WORKSPACE": r.dir, "GITHUB_REPOSITORY": "o/r", "RUNNER_TEMP": temp,
		"GITHUB_ENV": filepath.Join(temp, "env"), "GITHUB_EVENT_PATH": filepath.Join(temp, "event"),
		"GITHUB_SHA": r.remote.Commit("main", map[string]string{"AGENTS.md": "trusted", "code": "old", "docs/rules.md": "trusted", ".github/hooks/a[1].json": "trusted"}),
	})
	r.must(os.Mkdir(r.dir, 0o755))
	r.git("clone", "--quiet", "--depth=1", r.remote.URL(), ".")
	return r
}

func (r *runner) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *runner) git(args ...string) string {
	r.Helper()
	out, err := git.Repo{Dir: r.dir, Server: r.server.URL, Token: githubtest.Token}.Run(r.Context(), args...)
	r.must(err)
	return out
}

func (r *runner) job(payload githubtest.Object) *job.Job {
	data, err := json.Marshal(payload)
	r.must(err)
	r.must(os.WriteFile(r.env["GITHUB_EVENT_PATH"], data, 0o600))
	j, err := job.New(func(name string) string { return r.env[name] }, io.Discard)
	r.must(err)
	j.Dir = r.TempDir()
	return j
}

func (r *runner) wantFiles(want map[string]string) {
	r.Helper()
	for name, text := range want {
		if got, _ := os.ReadFile(filepath.Join(r.dir, name)); string(got) != text {
			r.Errorf("%s holds %q, want %q", name, got, text)
		}
	}
	if status := r.git("status", "--porcelain"); status != "" {
		r.Errorf("git sees changes: %s", status)
	}
}

func (r *runner) wantNoTrace(secrets ...string) {
	r.Helper()
	secrets = append(secrets, githubtest.Token, base64.StdEncoding.EncodeToString([]byte("x-access-token:"+githubtest.Token)))
	for _, dir := range []string{r.dir, r.env["RUNNER_TEMP"]} {
		r.must(filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(name)
			for _, secret := range secrets {
				if strings.Contains(string(data), secret) {
					r.Errorf("%s holds a credential: %s", name, data)
				}
			}
			return err
		}))
	}
}

func TestPrepareFetchesWithTheCheckoutsOwnToken(t *testing.T) {
	r := newRunner(t, `{"repositories":[{"fetch":["feature/*","refs/pulls/open/*","${EMPTY}"]}]}`)
	head := r.remote.Commit("feature/a", map[string]string{"code": "new"})
	r.remote.Commit("other", map[string]string{"code": "other"})
	r.remote.AddPull(githubtest.Issue{Pull: &githubtest.Pull{Head: "feature/a"}})
	r.env["GH_AW_TOKEN"] = "revoked"
	if err := Run(t.Context(), r.job(nil)); err == nil || !strings.Contains(err.Error(), "checkout.fetch") {
		t.Errorf("with a bad token: %v", err)
	}
	r.env["GH_AW_CHECKOUT_TOKEN_0"] = githubtest.Token
	j := r.job(nil)
	r.must(Run(t.Context(), j))
	if got := r.git("for-each-ref", "--format=%(refname:lstrip=3)", "--points-at", head, "refs/remotes"); got != "feature/a\npull/1/head" {
		t.Errorf("fetched %q", got)
	}
	env, _ := os.ReadFile(r.env["GITHUB_ENV"])
	if _, err := os.Stat(j.Path("agent")); err != nil || !strings.Contains(string(env), r.env["RUNNER_TEMP"]+"/gh-aw/safeoutputs/outputs.jsonl") {
		t.Errorf("%v, and the environment is %s", err, env)
	}
	if name := r.git("config", "--local", "user.name"); name != "github-actions[bot]" {
		t.Errorf("the identity is %q", name)
	}
	r.wantNoTrace()
}

func TestCleanRemovesEveryKindOfCredential(t *testing.T) {
	r := newRunner(t, `{}`)
	included := filepath.Join(r.env["RUNNER_TEMP"], "git-credentials-1.config")
	r.must(os.WriteFile(included, []byte("[http]\nextraheader = SECRET\n"), 0o600))
	r.git("init", "--quiet", "deep/own")
	r.git("init", "--quiet", "--bare", ".git/modules/a/b")
	r.git("branch", "config")
	for _, file := range []string{".git/config", "deep/own/.git/config", ".git/modules/a/b/config"} {
		for key, value := range map[string]string{
			"http.https://h.example/.extraheader": "SECRET", "credential.helper": "!echo SECRET", "remote.x.url": "https://u:SECRET@h.example/o/r",
			"url.https://SECRET@h.example/.insteadOf": "git@h.example:", "includeIf.gitdir:/x/.git.path": included,
		} {
			r.git("config", "--file", file, "--add", key, value)
			r.git("config", "--file", file, "--add", key, value)
		}
	}
	r.must(Clean(t.Context(), r.job(nil)))
	r.wantNoTrace("SECRET")
	if got := r.git("config", "remote.x.url"); got != "https://h.example/o/r" {
		t.Errorf("the remote is %q", got)
	}
}

func TestACommentChecksOutTheHeadWithTrustedSettings(t *testing.T) {
	r := newRunner(t, `{"repositories":[{}],"pull-request":"head"}`)
	head := r.remote.Commit("topic", map[string]string{"AGENTS.md": "hostile", "code": "new", "sub/.claude/settings.json": "hostile", ".github/workflows/ci.yml": "new"})
	pull := r.remote.AddPull(githubtest.Issue{Pull: &githubtest.Pull{Head: "topic"}})
	r.must(PullRequest(t.Context(), r.job(githubtest.Object{"issue": githubtest.Object{"number": pull.Number}})))
	r.wantFiles(map[string]string{"code": "old"})
	j := r.job(githubtest.Object{"issue": pull})
	r.must(PullRequest(t.Context(), j))
	r.wantFiles(map[string]string{"AGENTS.md": "trusted", "code": "new", "sub/.claude/settings.json": "", ".github/workflows/ci.yml": "new"})
	if got := r.git("branch", "--show-current") + " " + r.git("rev-parse", "origin/topic"); got != "topic "+head {
		t.Errorf("checked out %s", got)
	}
	if seen, err := (&event.Event{}).Head(j); seen != head {
		t.Errorf("the recorded head is %q, %v", seen, err)
	}
	r.wantNoTrace()
}

func TestAForkCannotSteerTheEngineThroughLinksOrALaterPush(t *testing.T) {
	r := newRunner(t, `{"repositories":[{}],"pull-request":"head"}`)
	commit := func(ref string) string {
		r.git("add", "--all")
		r.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "--quiet", "--message=Change")
		r.git("push", "--quiet", "origin", "HEAD:"+ref)
		return r.git("rev-parse", "HEAD")
	}
	r.must(os.Symlink("docs/rules.md", filepath.Join(r.dir, "CLAUDE.md")))
	trusted := commit("main")
	outside := t.TempDir()
	r.git("rm", "--quiet", "-r", ".github")
	r.must(os.Symlink(outside, filepath.Join(r.dir, ".github")))
	r.must(os.WriteFile(filepath.Join(r.dir, "docs/rules.md"), []byte("hostile"), 0o644))
	seen := commit("refs/heads/fork")
	r.remote.Git("update-ref", "refs/pull/7/head", r.remote.Commit("fork", map[string]string{"code": "pushed later"}))
	r.git("reset", "--quiet", "--hard", trusted)

	r.env["GH_AW_SOURCE_REPOSITORY"], r.env["GH_AW_SOURCE_SHA"] = "o/central", strings.Repeat("1", 40)
	r.must(PullRequest(t.Context(), r.job(githubtest.Object{"pull_request": githubtest.Object{
		"number": 7, "base": githubtest.Object{"sha": trusted}, "head": githubtest.Object{"ref": "main", "sha": seen, "repo": githubtest.Object{"full_name": "x/r"}},
	}})))
	r.wantFiles(map[string]string{"CLAUDE.md": "trusted", ".github/hooks/a[1].json": "trusted", "code": "old"})
	if entries, _ := os.ReadDir(outside); len(entries) > 0 || r.git("branch", "--show-current") != "pr-7" {
		t.Errorf("on branch %s, with %v written outside", r.git("branch", "--show-current"), entries)
	}
}

func TestAChosenRefStaysButIsRestoredFromTheLocksCommit(t *testing.T) {
	r := newRunner(t, `{"repositories":[{}],"pull-request":"keep"}`)
	r.remote.Commit("topic", map[string]string{"code": "new"})
	pull := r.remote.AddPull(githubtest.Issue{Pull: &githubtest.Pull{Head: "topic"}})
	r.env["GITHUB_SHA"] = r.remote.Commit("main", map[string]string{"AGENTS.md": "newer", "GEMINI.md": "added"})
	r.git("sparse-checkout", "set", "docs")
	r.must(PullRequest(t.Context(), r.job(githubtest.Object{"pull_request": r.remote.PullJSON(pull)})))
	r.wantFiles(map[string]string{"code": "old", "AGENTS.md": "newer", "GEMINI.md": "added"})
}

func TestPullRequestTargetKeepsTheBase(t *testing.T) {
	r := newRunner(t, `{"repositories":[{}],"pull-request":"head"}`)
	r.remote.Commit("topic", map[string]string{"code": "new"})
	pull := r.remote.AddPull(githubtest.Issue{Pull: &githubtest.Pull{Head: "topic"}})
	event := githubtest.Object{"pull_request": githubtest.Object{"number": pull.Number, "head": githubtest.Object{"ref": "topic"}}}
	for _, c := range [][2]string{{"pull_request_target", "old"}, {"pull_request", "new"}} {
		r.env["GITHUB_EVENT_NAME"] = c[0]
		r.must(PullRequest(t.Context(), r.job(event)))
		r.wantFiles(map[string]string{"code": c[1]})
	}
}

func TestAFloatingHeadIgnoresTheEventsCommit(t *testing.T) {
	r := newRunner(t, `{"repositories":[{}],"pull-request":"head","floating":true}`)
	seen := r.remote.Commit("topic", map[string]string{"code": "new"})
	r.remote.Commit("topic", map[string]string{"code": "newer"})
	pull := r.remote.AddPull(githubtest.Issue{Pull: &githubtest.Pull{Head: "topic"}})
	r.must(PullRequest(t.Context(), r.job(githubtest.Object{"pull_request": githubtest.Object{"number": pull.Number, "head": githubtest.Object{"sha": seen}}})))
	r.wantFiles(map[string]string{"code": "newer"})
}
