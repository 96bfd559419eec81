package memory

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// run is one run of a workflow with a single memory. Each job has its own folders and only its own permissions.
type run struct {
	t            *testing.T
	name         string
	agent, later *job.Job
	log          bytes.Buffer
}

func newRepo(t *testing.T) (*githubtest.Server, *githubtest.Repo) {
	server := githubtest.New(t)
	repo := server.AddRepo("octo/app")
	repo.Private = true
	repo.Commit("main", map[string]string{"README.md": "code"})
	return server, repo
}

func newRun(t *testing.T, server *githubtest.Server, yaml string) *run {
	t.Helper()
	set, diags := resolve(yaml, Context{})
	var section plan.Builder
	if err := section.Add(plan.Memory, set); err != nil || len(diags) > 0 {
		t.Fatal(err, diags)
	}
	steps := set.RestoreSteps()
	r := &run{t: t, name: steps[len(steps)-1].Get("env", nameVariable).Text()}
	newJob := func(scopes permission.Set) *job.Job {
		env, temp := server.Env(), t.TempDir()
		maps.Copy(env, map[string]string{
			plan.Variable: section.String(), nameVariable: r.name, github.TokenVariable: server.NewToken(scopes), "RUNNER_TEMP": temp,
			"GITHUB_REPOSITORY": "octo/app", "GITHUB_EVENT_NAME": "issues", "GITHUB_EVENT_PATH": filepath.Join(temp, "event.json"),
		})
		r.must(writeFile(temp, "event.json", []byte(`{"issue":{"number":1}}`)))
		j, err := job.New(func(name string) string { return env[name] }, &r.log)
		r.must(err)
		j.Dir = t.TempDir()
		return j
	}
	r.agent, r.later = newJob(set.Permissions()), newJob(set.Jobs()[0].Permissions)
	return r
}

func start(t *testing.T, server *githubtest.Server, yaml string) *run {
	t.Helper()
	r := newRun(t, server, yaml)
	r.must(Restore(t.Context(), r.agent))
	return r
}

func (r *run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v\n%s", err, &r.log)
	}
}

func (r *run) write(name, content string) *run {
	r.must(writeFile(r.agent.Path(r.name), name, []byte(content)))
	return r
}

func (r *run) read(name string) string {
	data, _ := os.ReadFile(r.agent.Path(r.name, name))
	return string(data)
}

func (r *run) pack() {
	r.must(Pack(r.agent, r.later.Dir, func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("hunter2"), []byte("***")) }))
}

func (r *run) save() error {
	r.pack()
	return Save(r.t.Context(), r.later)
}

func TestRepoMemorySurvives(t *testing.T) {
	server, repo := newRepo(t)
	const yaml, odd = "repo-memory: {format-json: true}", `.é/12:30 "a"?.txt`
	first := start(t, server, yaml).write("state.json", `{"n":1}`).write(odd, "a\r\nhunter2").write("empty", "").write(".github/workflows/x.yml", "on: push")
	first.must(os.Symlink(first.agent.Getenv("GITHUB_EVENT_PATH"), first.agent.Path(first.name, "link")))
	first.must(first.save())
	if got := repo.Git("log", "--format=%p", "memory/My-flow"); got != "" || !strings.Contains(first.log.String(), "link is not saved") {
		t.Errorf("the branch has parents %q; log:\n%s", got, &first.log)
	}

	second := start(t, server, yaml)
	if entries, _ := os.ReadDir(second.agent.Path(second.name)); len(entries) != 3 || second.read(odd) != "a\r\n***" || second.read("state.json") != "{\n  \"n\": 1\n}\n" {
		t.Errorf("restored %v, %q, %q", entries, second.read(odd), second.read("state.json"))
	}
	second.must(os.Remove(second.agent.Path(second.name, odd)))
	server.Fail(githubtest.Fault{Match: "POST /graphql", Times: 1, Status: 502, Applied: true})
	second.must(second.write("state.json", `{"n":2}`).write("also empty", "").save())
	second.must(Save(t.Context(), second.later))
	if got := repo.Git("log", "--format=%cn", "memory/My-flow"); got != githubtest.Signer+"\n"+githubtest.Bot {
		t.Errorf("after a lost answer and a rerun, the committers are %q", got)
	}
	if _, kept := repo.File("memory/My-flow", odd); !kept {
		t.Error("a file that the agent deleted is gone from the branch")
	}
}

func TestConcurrentRunsLoseNothing(t *testing.T) {
	for _, seeded := range []bool{false, true} {
		server, repo := newRepo(t)
		if seeded {
			repo.Commit("memory/My-flow", map[string]string{"log.jsonl": "{}\n", "state.json": `{"seen":[]}`})
		}
		var runs []*run
		for i := range 4 {
			r := start(t, server, "repo-memory:")
			r.write("log.jsonl", r.read("log.jsonl")+fmt.Sprintf("{\"run\":%d}\n", i)).write("state.json", fmt.Sprintf(`{"seen":["item%d"],"key%d":1}`, i, i))
			runs = append(runs, r.write(fmt.Sprint(i, ".md"), "own"))
		}
		var group sync.WaitGroup
		for _, r := range runs {
			group.Go(func() {
				if err := r.save(); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		next := start(t, server, "repo-memory:")
		for i := range runs {
			all := next.read("log.jsonl") + next.read("state.json")
			for _, part := range []string{"{\"run\":%d}\n", "item%d", "key%d"} {
				if strings.Count(all, fmt.Sprintf(part, i)) != 1 || next.read(fmt.Sprint(i, ".md")) != "own" {
					t.Errorf("run %d is not there exactly once:\n%s", i, all)
				}
			}
		}
	}
}

func TestRepoLimits(t *testing.T) {
	server, _ := newRepo(t)
	for settings, want := range map[string]string{
		"max-file-size: 10":                     "a.md has 20 bytes, and max-file-size is 10",
		"max-file-count: 1":                     "2 files changed, and max-file-count is 1",
		"max-patch-size: 15":                    "the added lines have 21 bytes, and max-patch-size is 15",
		"create-orphan: false":                  "does not exist",
		"file-glob: '*.txt'":                    "",
		"allowed-extensions: [.txt], id: other": "",
	} {
		r := start(t, server, "repo-memory: {"+settings+"}").write("a.md", strings.Repeat("a", 20)).write("sub/b.md", "b")
		if _, err := Check(t.Context(), r.agent, nil); strings.HasPrefix(settings, "max") && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: the agent is told %v", settings, err)
		}
		if err := r.save(); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
	for _, forged := range []string{"%2E%2E/x", "%2Egithub/workflows/x.yml", "a/%2Egit/config", "big"} {
		r := start(t, server, "repo-memory:")
		r.pack()
		r.must(writeFile(r.later.Path(ChangesDir, r.name, "after"), forged, make([]byte, 200<<10)))
		if err := Save(t.Context(), r.later); err == nil {
			t.Errorf("saved %s from a forged artifact", forged)
		}
	}
	if writes := server.Writes(); len(writes) > 0 {
		t.Errorf("wrote %v", writes)
	}
}

func TestRestoreFailsClosed(t *testing.T) {
	server, _ := newRepo(t)
	if err := Restore(t.Context(), newRun(t, server, "repo-memory: {branch-name: main}").agent); !strings.Contains(fmt.Sprint(err), "default branch") {
		t.Errorf("the default branch gave %v", err)
	}
	server.Fail(githubtest.Fault{Status: 500})
	if err := Restore(t.Context(), newRun(t, server, "repo-memory:").agent); !strings.Contains(fmt.Sprint(err), "500") {
		t.Errorf("an outage gave %v", err)
	}
}

func TestWiki(t *testing.T) {
	server, _ := newRepo(t)
	wiki := server.AddRepo("octo/app.wiki")
	wiki.Commit("master", map[string]string{"Home.md": "home\n"})
	r := start(t, server, "repo-memory: {wiki: true}")
	r.must(r.write("Home.md", r.read("Home.md")+"more\n").save())
	if got, _ := wiki.File("master", "Home.md"); got != "home\nmore\n" {
		t.Errorf("the page holds %q", got)
	}
}

func TestCacheMemory(t *testing.T) {
	r := newRun(t, githubtest.New(t), "cache-memory: {allowed-extensions: [.json]}")
	r.write("old.json", "old").write(".git/hooks/x.json", "").write("run.sh", "")
	old, stamp := r.agent.Path(r.name, "old.json"), time.Unix(1e9, 0)
	r.must(os.Chmod(old, 0o755))
	r.must(os.Chtimes(old, stamp, stamp))
	r.must(os.Symlink(old, r.agent.Path(r.name, "link.json")))
	r.must(Restore(t.Context(), r.agent))
	entries, _ := os.ReadDir(r.agent.Path(r.name))
	if info, _ := os.Stat(old); len(entries) != 1 || info.Mode() != 0o644 {
		t.Errorf("restored %v with mode %v", entries, info.Mode())
	}

	r.must(os.Symlink(r.agent.Getenv("GITHUB_EVENT_PATH"), r.agent.Path(r.name, "link.json")))
	r.write("12:30.json", "hunter2").write("new.sh", "").pack()
	r.must(os.CopyFS(filepath.Join(r.later.Getenv("RUNNER_TEMP"), archiveDir), os.DirFS(filepath.Join(r.agent.Getenv("RUNNER_TEMP"), archiveDir))))
	r.must(Save(t.Context(), r.later))
	var saved []string
	r.must(walk(r.later.Dir, r.name, func(string) string { return "" }, nil, func(name string, data []byte) error {
		saved = append(saved, name+"="+string(data))
		return nil
	}))
	if info, _ := os.Stat(r.later.Path(r.name, "old.json")); !slices.Equal(saved, []string{"12:30.json=***", "old.json=old"}) || !info.ModTime().Equal(stamp) {
		t.Errorf("saved %q, dated %v", saved, info.ModTime())
	}
}

func TestCommentMemory(t *testing.T) {
	server, repo := newRepo(t)
	issue := repo.AddIssue(githubtest.Issue{Title: "t"})
	const yaml = "comment-memory: true"
	first := start(t, server, yaml)
	first.must(first.write("default.md", "one\n```````\n@team\n").save())
	repo.AddComment(issue, "stranger", strings.Replace(issue.Comments[0].Body, "one", "planted", 1))

	second, third := start(t, server, yaml), start(t, server, yaml)
	for i, r := range []*run{second, third} {
		r.must(r.write("default.md", r.read("default.md")+fmt.Sprintln("run", i)).save())
	}
	last := start(t, server, yaml)
	if got := last.read("default.md"); got != "one\n````\n@team\nrun 0\nrun 1\n" || len(issue.Comments) != 2 {
		t.Errorf("restored %q from %d comments", got, len(issue.Comments))
	}
	staged := start(t, server, "comment-memory: {staged: true}")
	if staged.must(staged.write("default.md", "preview").save()); strings.Contains(issue.Comments[0].Body, "preview") {
		t.Error("a staged note was saved")
	}
	if err := last.write("a.md", "a").write("b.md", "b").save(); !strings.Contains(fmt.Sprint(err), "max is 1") {
		t.Errorf("two notes gave %v", err)
	}
}

func TestMergeJSON(t *testing.T) {
	for _, test := range [][4]string{
		{`{"a":1,"b":1}`, `{"a":2,"b":1}`, `{"a":1,"b":2}`, `{"a":2,"b":2}`},
		{`{"a":1}`, `{"a":2}`, `{"a":3}`, `{"a":2}`},
		{`{"a":1,"b":1}`, `{"b":1}`, `{"a":1}`, `{}`},
		{`{"a":1}`, `{}`, `{"a":2}`, `{"a":2}`},
		{`{"todo":[1,2,3],"done":[]}`, `{"todo":[2,3],"done":[1]}`, `{"todo":[1,3,4],"done":[2]}`, `{"todo":[3,4],"done":[2,1]}`},
		{``, `[12345678901234567890,"<"]`, `["<",null]`, `["<",null,12345678901234567890]`},
	} {
		got, err := merge(t.Context(), nil, change{"s.json", []byte(test[0]), []byte(test[1])}, []byte(test[2]))
		if strings.Join(strings.Fields(string(got)), "") != test[3] || err != nil {
			t.Errorf("%q: got %s, %v", test, got, err)
		}
	}
}

func FuzzNote(f *testing.F) {
	for _, seed := range []string{"", "a\r\nb", "\n``````\n@team", "```````````````x", provenance, noteOpener + "other\nx"} {
		f.Add(seed)
	}
	j := &job.Job{Getenv: func(string) string { return "" }}
	f.Fuzz(func(t *testing.T, text string) {
		body := (&Comment{}).render(j, change{name: "id.md", after: tidy(text)})
		if id, got := parseNote(body); id != "id" || !bytes.Equal(got, tidy(text)) || strings.Count(body, fence) != 2 {
			t.Errorf("%q came back as %q, %q", text, id, got)
		}
	})
}
