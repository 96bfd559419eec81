package githubtest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Dir returns the bare git repository, which is made when first needed.
func (r *Repo) Dir() string {
	if r.dir == "" {
		r.dir = filepath.Join(r.server.t.TempDir(), "repo.git")
		r.Git("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
	}
	return r.dir
}

// Fork returns a new repository with the same main branch. As on GitHub, it can read all the objects of its parent, later ones too.
func (r *Repo) Fork(name string) *Repo {
	fork := r.server.AddRepo(name)
	if err := os.WriteFile(filepath.Join(fork.Dir(), "objects", "info", "alternates"), []byte(filepath.Join(r.Dir(), "objects")), 0o600); err != nil {
		r.server.t.Error(err)
	}
	fork.Git("update-ref", "refs/heads/main", r.Resolve("main"))
	return fork
}

func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_CONFIG_PARAMETERS='http.receivepack=true' 'uploadpack.allowAnySHA1InWant=true' 'uploadpack.allowFilter=true' 'receive.autogc=false'",
	}
}

func (r *Repo) run(input string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"--git-dir", r.Dir()}, args...)...)
	var stderr strings.Builder
	cmd.Env, cmd.Stdin, cmd.Stderr = gitEnv(), strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), nil
}

// Git runs git in the repository and returns its trimmed output. A failure fails the test.
func (r *Repo) Git(args ...string) string {
	r.server.t.Helper()
	out, err := r.run("", args...)
	if err != nil {
		r.server.t.Error(err)
	}
	return strings.TrimSpace(out)
}

// Commit adds or replaces files on a branch and returns the commit. A new branch starts from main.
// A file that starts with "#!" is executable.
func (r *Repo) Commit(branch string, files map[string]string) string {
	r.server.t.Helper()
	var b strings.Builder
	fmt.Fprintf(&b, "commit refs/heads/%s\nmark :1\ncommitter Test <test@example.com> now\ndata 12\nChange files\n", branch)
	for _, parent := range []string{branch, "main"} {
		if sha := r.Resolve("refs/heads/" + parent); sha != "" {
			fmt.Fprintf(&b, "from %s\n", sha)
			break
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		mode := "644"
		if strings.HasPrefix(files[name], "#!") {
			mode = "755"
		}
		fmt.Fprintf(&b, "M %s inline %s\ndata %d\n%s\n", mode, name, len(files[name]), files[name])
	}
	out, err := r.run(b.String()+"\nget-mark :1\n", "fast-import", "--quiet", "--date-format=now")
	if err != nil {
		r.server.t.Error(err)
	}
	return strings.TrimSpace(out)
}

// Tag adds or moves an annotated tag.
func (r *Repo) Tag(name, ref string) { r.Git("tag", "--force", "--message", name, name, ref) }

// Resolve returns the commit that ref names, or "".
func (r *Repo) Resolve(ref string) string {
	out, _ := r.run("", "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	return strings.TrimSpace(out)
}

// File returns a file's content at ref.
func (r *Repo) File(ref, path string) (content string, ok bool) {
	content, err := r.run("", "cat-file", "blob", ref+":"+path)
	return content, err == nil
}

func isGit(r *http.Request) bool {
	return strings.HasSuffix(r.URL.Path, "/info/refs") || strings.HasSuffix(r.URL.Path, "/git-upload-pack") ||
		strings.HasSuffix(r.URL.Path, "/git-receive-pack")
}

// serveGit serves git's smart HTTP protocol at /owner/name and /owner/name.git.
func (s *Server) serveGit(w http.ResponseWriter, r *http.Request, c *Call) {
	owner, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	name, _, _ := strings.Cut(rest, "/")
	repo, needs := s.Repo(owner+"/"+strings.TrimSuffix(name, ".git")), "contents:read"
	if strings.HasSuffix(r.URL.RequestURI(), "git-receive-pack") {
		needs = "contents:write"
	}
	git, err := exec.LookPath("git")
	switch {
	case err != nil:
		s.t.Error(err)
	case repo == nil:
		http.Error(w, "Repository not found.", http.StatusNotFound)
	case !c.authenticated() && (c.Token != "" || repo.Private || needs == "contents:write"):
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
	case c.Token != "" && !c.May(needs):
		http.Error(w, "Permission to "+repo.String()+".git denied to "+Bot+".", http.StatusForbidden)
	default:
		backend := cgi.Handler{
			Path: git, Args: []string{"http-backend"}, Root: "/" + owner + "/" + name, Dir: repo.Dir(),
			Env: append(gitEnv(), "GIT_PROJECT_ROOT="+repo.Dir(), "GIT_HTTP_EXPORT_ALL=1"),
		}
		backend.ServeHTTP(w, r)
	}
}
