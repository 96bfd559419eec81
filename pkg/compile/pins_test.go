package compile_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/pin"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/remote"
)

// connected is a checkout with one workflow, whose compiles reach only the fake GitHub.
type connected struct {
	*testing.T
	github  *githubtest.Server
	project *project.Project
}

func newConnected(t *testing.T, frontmatter string) *connected {
	c, dir := &connected{T: t, github: githubtest.New(t)}, t.TempDir()
	t.Setenv("GITHUB_API_URL", c.github.URL)
	t.Setenv("GH_TOKEN", githubtest.Token)
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(dir, "none"))
	err := os.MkdirAll(filepath.Join(dir, project.DefaultWorkflowDir), 0o755)
	if err == nil {
		c.project, err = project.Open(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.project.Close() })
	c.edit(frontmatter)
	return c
}

func (c *connected) edit(frontmatter string) {
	c.put(".github/workflows/w.md", []byte("---\non: push\n"+frontmatter+"\n---\nWork.\n"))
}

func (c *connected) put(name string, content []byte) {
	if _, err := c.project.Write(project.File{Path: name, Content: content}); err != nil {
		c.Fatal(err)
	}
}

// compile returns the lock on disk afterwards, what was written, and the diagnostics as text.
func (c *connected) compile(options compile.Options) (lock string, written []string, said string) {
	c.Helper()
	report, err := compile.Run(c.Context(), c.project, options)
	if err != nil {
		c.Fatal(err)
	}
	for _, result := range report.Results {
		for _, d := range slices.Concat(result.Errors, result.Warnings) {
			said += fmt.Sprintf("%s fatal=%t %s: %s\n", d.Pos, d.Fatal, d.Message, d.Remedy)
		}
	}
	text, _ := c.project.ReadFile(".github/workflows/w.lock.yml")
	return string(text), report.Written, said
}

func (c *connected) want(text string, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestRemoteImportsResolveInTheirOwnCommitAndThenOffline(t *testing.T) {
	c := newConnected(t, "imports:\n  - o/lib/workflows/shared/mcp/a.md@v1.0.0#Part\n  - o/lib/gone.md@v1.0.0?")
	c.put(".github/workflows/shared/b.md", []byte("The local file.\n"))
	lib := c.github.AddRepo("o/lib")
	lib.Commit("main", map[string]string{
		"workflows/shared/mcp/a.md": "---\nimports: [shared/b.md, c.md]\n---\n# Part\nFrom a.\n# Other\nNot this.\n",
		"workflows/shared/b.md":     "---\nnetwork:\n  allowed: [b.example]\n---\nFrom b.\n",
		"workflows/c.md":            "From c.\n",
	})
	lib.Tag("v1.0.0", "main")
	lib.Commit("main", map[string]string{"workflows/shared/b.md": "A later b.\n"})

	_, written, said := c.compile(compile.Options{ReadOnly: true})
	if c.want(said, "w.md:4:5 fatal=true", "read-only", remote.Remedy); len(written) > 0 {
		t.Errorf("a read-only compile wrote %v", written)
	}
	lock, written, said := c.compile(compile.Options{})
	c.want(lock, "From a.", "From b.", "From c.", "b.example")
	if said != "" || !slices.Contains(written, remote.IndexPath) || strings.Contains(lock, "Not this.") {
		t.Errorf("wrote %v and said %s", written, said)
	}
	t.Setenv("GITHUB_API_URL", "http://127.0.0.1:1")
	for _, options := range []compile.Options{{}, {Offline: true}, {Check: true}} {
		if _, written, said := c.compile(options); len(written) > 0 || said != "" {
			t.Errorf("again with %+v: wrote %v and said %s", options, written, said)
		}
	}
}

func TestAnActionsPinIsRecordedAndNeverWeakened(t *testing.T) {
	c := newConnected(t, "steps:\n  - uses: o/act/sub@v1")
	act := c.github.AddRepo("o/act")
	first := act.Commit("main", map[string]string{"a": "1"})
	act.Tag("v1", "main")
	lock, _, said := c.compile(compile.Options{Offline: true})
	c.want(lock+said, "uses: o/act/sub@v1\n", "w.md:4:11 fatal=false no commit is known", pin.Path)

	lock, written, said := c.compile(compile.Options{})
	if c.want(lock, "o/act/sub@"+first+" # v1"); said != "" || !slices.Contains(written, pin.Path) {
		t.Errorf("wrote %v and said %s", written, said)
	}
	second := act.Commit("main", map[string]string{"a": "2"})
	act.Tag("v1", "main")
	lock, _, _ = c.compile(compile.Options{})
	c.want(lock, first)
	lock, _, _ = c.compile(compile.Options{RefreshActions: true})
	c.want(lock, second)

	c.put(pin.Path, nil)
	t.Setenv("GH_TOKEN", "revoked")
	lock, _, said = c.compile(compile.Options{RefreshActions: true})
	c.want(lock+said, second, "keeps its pin")

	t.Setenv("GH_TOKEN", githubtest.Token)
	c.edit("steps:\n  - uses: o/act/sub@v9\n  - uses: actions/cache")
	lock, _, said = c.compile(compile.Options{})
	c.want(lock+said, second, "fatal=true no commit is known for o/act/sub@v9", "no such tag", "the newest known one")
}

func TestImagesArePinnedThroughTheDaemon(t *testing.T) {
	c := newConnected(t, "services:\n  db: {image: 'postgres:17'}\nmcp-servers:\n  s: {container: 'o/server:1', allowed: [a]}\nsteps:\n  - uses: docker://o/private")
	_, _, said := c.compile(compile.Options{})
	c.want(said, "no digest is known for the image postgres:17")
	digest := "sha256:" + strings.Repeat("a", 64)
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		if strings.Contains(r.URL.Path, "private") {
			http.Error(w, "denied", http.StatusUnauthorized)
		} else if strings.Contains(r.URL.Path, "/distribution/") {
			_, _ = fmt.Fprintf(w, `{"Descriptor":{"digest":%q}}`, digest)
		}
	}))
	defer daemon.Close()
	t.Setenv("DOCKER_HOST", "tcp://"+daemon.Listener.Addr().String())
	lock, _, said := c.compile(compile.Options{})
	c.want(lock+said, "image: postgres:17@"+digest, `"o/server:1@`+digest, "docker://o/private\n", "wants a login")
	c.put(pin.Path, nil)
	if again, _, _ := c.compile(compile.Options{Offline: true}); again != lock {
		t.Errorf("without the pins file, the lock became:\n%s", again)
	}
}

func TestNewTrustIsReportedUntilItIsApproved(t *testing.T) {
	const server = "mcp-servers:\n  s:\n    url: https://%s/mcp\n    allowed: [a]\n    headers: {Key: '${{ secrets.KEY }}'}\n"
	c := newConnected(t, fmt.Sprintf(server, "a.example"))
	if _, _, said := c.compile(compile.Options{}); said != "" {
		t.Errorf("a first compile said %s", said)
	}
	c.edit(fmt.Sprintf(server, "b.example") + "steps:\n  - uses: oven-sh/setup-bun@v2\n    with: {token: '${{ secrets.OTHER }}'}\n  - uses: actions/cache@v5\nsafe-outputs:\n  add-comment:")
	for range 2 {
		_, _, said := c.compile(compile.Options{})
		c.want(said, "w.md:10:19 fatal=false the secret OTHER sent to oven-sh/setup-bun is new", "the secret OTHER sent to oven-sh/setup-bun", "the action oven-sh/setup-bun", "b.example", "--approve")
		if strings.Contains(said, "actions/cache") || strings.Contains(said, "GITHUB_TOKEN") {
			t.Errorf("said %s", said)
		}
	}
	for _, approve := range []bool{true, false} {
		if lock, _, said := c.compile(compile.Options{Approve: approve}); said != "" || strings.Contains(lock, "unapproved") {
			t.Errorf("after approval: %s", said)
		}
	}
}

func TestEnterpriseServerGetsArtifactActionsThatItSupports(t *testing.T) {
	c := newConnected(t, "tools:\n  cache-memory:\nsafe-outputs:\n  add-comment:")
	lock, _, _ := c.compile(compile.Options{GHES: true})
	c.want(lock, "upload-artifact@")
	for line := range strings.Lines(lock) {
		if strings.Contains(line, "overwrite:") || strings.Contains(line, "uses: actions/") && strings.Contains(line, "-artifact@") && !strings.Contains(line, "# v3.") {
			t.Errorf("the lock has %s", line)
		}
	}
}
