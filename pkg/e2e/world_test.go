//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/version"
)

const (
	home     = "/tmp/runner"
	lockPath = ".github/workflows/test.lock.yml"
	modelKey = "sk-model-key-that-stays-outside-0123456789"
	nobody   = 65534
)

// world is a private repository with one workflow and one issue, and all that a run of it talks to.
type world struct {
	t      *testing.T
	net    *internet
	github *githubtest.Server
	repo   *githubtest.Repo
	issue  *githubtest.Issue
	model  *enginetest.Model

	// on is the workflow's trigger. event and payload are what happens: by default, the issue is opened.
	on, event string
	payload   githubtest.Object
	// prompt is added to the workflow's text. beside holds other files that the compiler is to find.
	prompt string
	beside map[string]string
	// actor causes the event, and has the write role unless a test changes that.
	actor   string
	secrets map[string]string
	// env is the runner's environment.
	env map[string]string
	// privileged keeps root, when the tests have it. Otherwise the runner is an ordinary user.
	privileged bool
	// beforeJob, if set, is called as each job starts.
	beforeJob func(id string, r *run)

	// rerun makes the next run another attempt at the last one.
	rerun bool
	// caller, if set, is the text of a workflow that the event starts, and that calls the lock.
	caller string

	runs int
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, net: newInternet(t), github: githubtest.New(t), actor: "maintainer", secrets: map[string]string{}}
	w.github.URL = "https://github.com"
	w.net.serve(w.github, "github.com", "api.github.com")
	w.repo = w.github.AddRepo("octo/app")
	w.repo.Private, w.repo.Roles[w.actor] = true, "write"
	w.repo.Commit("main", map[string]string{"README.md": "# App\n", "package.json": "{}\n"})
	w.issue = w.repo.AddIssue(githubtest.Issue{Title: "Crash on start", Body: "It prints a stack trace.", User: githubtest.NewUser(w.actor)})
	w.on, w.event, w.payload = "issues: {types: [opened]}", "issues", githubtest.Object{"action": "opened", "issue": w.issue}
	for _, name := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "MODEL_KEY"} {
		w.secrets[name] = modelKey
	}

	write(t, home+"/roots.pem", w.net.rootPEM)
	// Most runs need not wait for the linker: this Go hands out the binary that TestMain built.
	write(t, home+"/quick-go/go", "#!/bin/bash\nwhile [ \"$1\" != -o ]; do shift; done\ncp "+binary+" \"$2\"\n")
	// Jobs run one at a time here, so the action may empty /tmp/gh-aw as it does on GitHub.
	write(t, home+"/hook.sh", `unset ACT; if mkdir "$E2E_RUN/started-$GITHUB_JOB" 2>/dev/null; then curl -fsS "$E2E_RUNNER/job/$GITHUB_JOB"; fi`)
	for _, name := range []string{"action.yml", "scripts/action.sh", "go.mod"} {
		w.copy(filepath.Join(checkout(), name), home+"/actions/"+version.Repository()+"/"+name)
	}
	w.copy("testdata/actions", home+"/actions/actions")
	w.env = map[string]string{
		"HOME": home, "PATH": os.Getenv("PATH"), "HTTPS_PROXY": w.net.proxy, "E2E_GO": home + "/quick-go", "E2E_CACHE": home + "/cache",
		"SSL_CERT_FILE": home + "/roots.pem", "GIT_SSL_CAINFO": home + "/roots.pem", "CURL_CA_BUNDLE": home + "/roots.pem",
		"OPENSSL_CONF": os.DevNull, // Node.js would look below the checkout, which the runner's user may not read.
	}
	return w
}

func (w *world) copy(from, to string) {
	must(w.t, os.MkdirAll(filepath.Dir(to), 0o755))
	command(w.t, "", "cp", "-R", from, to)
}

// script sets what the model says, at the address of every engine's provider.
func (w *world) script(steps ...enginetest.Step) {
	w.model = enginetest.New(w.t, steps...)
	w.net.serve(w.model, "api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com", "models.example.com")
}

// sent returns all that the model received from the agent, or from threat detection.
func (w *world) sent(detection bool) string {
	var text strings.Builder
	for _, request := range w.model.Requests() {
		if request.Detection == detection {
			text.WriteString(request.Body)
		}
	}
	return text.String()
}

// compile commits a workflow, and the lock that gh-aw makes of it.
func (w *world) compile(engine, frontmatter string) {
	w.t.Helper()
	settings := "id: " + engine
	if engine == "copilot" {
		// Copilot's own service needs a login that cannot be scripted, so it is given a provider.
		settings += `, env: {COPILOT_PROVIDER_BASE_URL: "https://models.example.com/v1", COPILOT_PROVIDER_API_KEY: "${{ secrets.MODEL_KEY }}"}`
	}
	source := fmt.Sprintf("---\non: {%s}\npermissions: {contents: read, issues: read, pull-requests: read}\n"+
		"engine: {%s}\nmodel: %s\n%s\n---\n# Triage\n\nHandle issue #${{ github.event.issue.number }}: ${{ steps.sanitized.outputs.text }}\n%s",
		w.on, settings, enginetest.ModelID(engine), strings.TrimSpace(frontmatter), w.prompt)
	dir, sourcePath := w.t.TempDir(), strings.Replace(lockPath, ".lock.yml", ".md", 1)
	write(w.t, filepath.Join(dir, sourcePath), source)
	committed := map[string]string{sourcePath: source}
	for name, content := range w.beside {
		write(w.t, filepath.Join(dir, name), content)
		committed[name] = content
	}
	command(w.t, dir, "git", "init", "--quiet")
	command(w.t, dir, binary, "compile", "--offline", "--no-check-update")
	lock, err := os.ReadFile(filepath.Join(dir, lockPath))
	must(w.t, err)
	committed[lockPath] = string(lock)
	w.repo.Commit("main", committed)
}

// run raises the event, and runs the lock under act to its end.
func (w *world) run() *run {
	t := w.t
	t.Helper()
	w.runs++
	id, attempt := 9000+w.runs, 1
	if w.rerun {
		id, attempt = 9001, w.runs
	}
	r := &run{t: t, dir: fmt.Sprint(home, "/run", w.runs)}
	command(t, "", "git", "clone", "--quiet", w.repo.Dir(), r.dir+"/repo")
	if w.rerun {
		w.copy(fmt.Sprint(home, "/run", w.runs-1, "/artifacts"), r.dir+"/artifacts")
	}
	command(t, r.dir+"/repo", "git", "remote", "set-url", "origin", w.repo.URL())
	lock, _ := w.repo.File("main", lockPath)
	// act rejects these keys.
	write(t, r.dir+"/repo/"+lockPath, regexp.MustCompile(`(?m)^ +(queue: max|copilot-requests: write|code-quality: write|cache-mode: write)\n`).ReplaceAllString(lock, ""))
	var diags diag.List
	r.jobs = tree.Parse([]byte(lock), lockPath, 1, &diags).Get("jobs")

	w.payload["repository"], w.payload["sender"] = w.repo.JSON(), githubtest.NewUser(w.actor)
	event, err := json.Marshal(w.payload)
	must(t, err)
	write(t, r.dir+"/event.json", string(event))
	r.token = w.github.NewToken(nil)
	runner := httptest.NewServer(w.runner(r))
	defer runner.Close()

	entry := lockPath
	if w.caller != "" {
		entry = ".github/workflows/caller.yml"
		write(t, r.dir+"/repo/"+entry, w.caller)
	}
	args := []string{w.event, "--json", "--workflows", entry, "--eventpath", r.dir + "/event.json", "--actor", w.actor,
		"--platform", "ubuntu-latest=-self-hosted", "--platform", "ubuntu-slim=-self-hosted", "--concurrent-jobs", "1",
		"--no-cache-server", "--no-skip-checkout", "--action-cache-path", r.dir + "/act", "--secret", "GITHUB_TOKEN=" + r.token}
	for name, value := range w.secrets {
		args = append(args, "--secret", name+"="+value)
	}
	for name, value := range map[string]string{
		"GITHUB_RUN_ID": fmt.Sprint(id), "GITHUB_RUN_ATTEMPT": fmt.Sprint(attempt), "RUNNER_ARCH": runnerArch(),
		"BASH_ENV": home + "/hook.sh", "E2E_RUN": r.dir, "E2E_RUNNER": runner.URL, "DOCKER_HOST": strings.Replace(runner.URL, "http", "tcp", 1),
	} {
		args = append(args, "--env", name+"="+value)
	}
	action, err := os.ReadFile(filepath.Join(checkout(), "action.yml"))
	must(t, err)
	for _, uses := range regexp.MustCompile(`uses: ([\w-]+/[\w-]+)[\w/-]*@(\w+)`).FindAllStringSubmatch(lock+string(action), -1) {
		args = append(args, "--local-repository", uses[1]+"@"+uses[2]+"="+home+"/actions/"+uses[1])
	}
	act := exec.CommandContext(t.Context(), "act", args...)
	act.Dir = r.dir + "/repo"
	for name, value := range w.env {
		act.Env = append(act.Env, name+"="+value)
	}
	if os.Getuid() == 0 && !w.privileged {
		command(t, "", "chown", "-R", fmt.Sprint(nobody, ":", nobody), home)
		act.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	output, _ := act.CombinedOutput() // Tests check each job's result.
	r.read(string(output))
	secrets := maps.Clone(w.secrets)
	secrets["GITHUB_TOKEN"] = r.token
	r.checkArtifacts(secrets)
	return r
}

// runner does what GitHub does for each job and act does not: it gives it a token with only
// the job's permissions. It also stands where Docker would.
func (w *world) runner(r *run) http.Handler {
	return http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		id, ok := strings.CutPrefix(request.URL.Path, "/job/")
		if !ok {
			w.t.Errorf("a run that needs no container asked Docker for %s", request.URL)
			return
		}
		if r.jobs.Get(id) == nil {
			return // A job of the caller.
		}
		var scopes permission.Set
		if asked := r.jobs.Get(id, "permissions"); asked != nil {
			decode.Into(asked, &scopes, &diag.List{})
		}
		w.github.Grant(r.token, scopes)
		if r.jobs.Get(id, "cache-mode").Text() == "write" {
			write(w.t, r.dir+"/cache-write-"+id, "")
		}
		if w.beforeJob != nil {
			w.beforeJob(id, r)
		}
	})
}

// files returns the content of every file below dir.
func files(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && !entry.IsDir() {
			data, err := os.ReadFile(filepath.Join(dir, name))
			must(t, err)
			found[name] = string(data)
		}
		return nil
	})
	return found
}
