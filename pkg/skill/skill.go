// Package skill gives the agent the skills and plugins that a workflow names, from its own repository or from others.
package skill

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/git"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// Variable tells [Fetch] which skills to get.
const Variable = "GH_AW_SKILL"

// Entry is one item of "skills".
type Entry struct {
	decode.Origin
	credential.Source
	Skill string `yaml:"skill" aw:"short,required" doc:"A folder of this repository, or owner/repo/path@ref. Without a path, all of that repository's skills."`
}

// Check implements [decode.Checker].
func (e *Entry) Check(diags *diag.List) {
	if _, err := parse(e.Skill); err != nil && !expr.Has(e.Skill) {
		diags.Errorf(e.At("skill"), "%v", err).Fix("write a folder of this repository, or owner/repo/path@ref")
	}
}

// location is where skills are. repo is empty for the workflow's own repository.
type location struct{ repo, folder, ref string }

func parse(name string) (location, error) {
	rest, ref, remote := strings.Cut(name, "@")
	at := location{folder: rest, ref: ref}
	if remote {
		owner, rest, _ := strings.Cut(rest, "/")
		repo, folder, _ := strings.Cut(rest, "/")
		at.repo, at.folder = owner+"/"+repo, folder
		if _, err := github.ParseRepo(at.repo); err != nil {
			return at, fmt.Errorf("%q does not name a skill: %w", name, err)
		}
	}
	at.folder = path.Clean(strings.TrimSuffix(at.folder, "/SKILL.md"))
	if name == "" || !fs.ValidPath(at.folder) || strings.ContainsAny(ref, ": \n*") {
		return at, fmt.Errorf("%q does not name a skill", name)
	}
	return at, nil
}

// Fetch is the phase that puts skills where the agent's job finds them. Local ones come from the lock's own commit,
// so that a pull request cannot rewrite them.
func Fetch(ctx context.Context, j *job.Job) error {
	name := strings.TrimSpace(j.Getenv(Variable))
	err := fetch(ctx, j, name, func(repo git.Repo, at location, files []string) error { return install(ctx, j, repo, at, files) })
	if err != nil {
		return fmt.Errorf("fetching the skill %s: %w", name, err)
	}
	return nil
}

// fetch gives use a temporary repository that has the named commit, and the names of its files.
func fetch(ctx context.Context, j *job.Job, name string, use func(git.Repo, location, []string) error) error {
	at, err := parse(name)
	if err != nil {
		return err
	}
	if at.repo == "" {
		at.repo, at.ref = j.Source()
	}
	dir, err := os.MkdirTemp(j.Getenv("RUNNER_TEMP"), "skill")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	repo := git.Repo{Dir: dir, Server: j.Getenv("GITHUB_SERVER_URL"), Token: j.Getenv(github.TokenVariable), Env: []string{"GIT_LITERAL_PATHSPECS=1"}}
	var files string
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"remote", "add", "origin", repo.Server + "/" + at.repo},
		{"fetch", "--quiet", "--depth=1", "--filter=blob:none", "--", "origin", cmp.Or(at.ref, "HEAD")},
		{"ls-tree", "-r", "-z", "--name-only", "FETCH_HEAD"},
	} {
		if files, err = repo.Run(ctx, args...); err != nil {
			return fmt.Errorf("%w; check the name, and that its token can read %s", err, at.repo)
		}
	}
	return use(repo, at, strings.Split(files, "\x00"))
}

// checkOut leaves only the given folders in the repository's own.
func checkOut(ctx context.Context, repo git.Repo, folders ...string) error {
	// A link is written as a file that holds its target, so it cannot bring a file of the runner along.
	if _, err := repo.Run(ctx, append([]string{"-c", "core.symlinks=false", "checkout", "--quiet", "FETCH_HEAD", "--"}, folders...)...); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(repo.Dir, ".git"))
}

func install(ctx context.Context, j *job.Job, repo git.Repo, at location, files []string) error {
	folders := matching(files, at.folder)
	if len(folders) == 0 {
		return fmt.Errorf("%s has no SKILL.md there", at.repo)
	}
	if err := checkOut(ctx, repo, folders...); err != nil {
		return err
	}
	for _, folder := range folders {
		name := path.Base(path.Join(at.repo, folder))
		if _, err := os.Stat(j.Path("skills", name)); err == nil {
			j.Warnf("the skill in %s is left out: the agent has one named %s already", folder, name)
			continue
		}
		j.Logf("the agent gets the skill %s", name)
		if err := os.CopyFS(j.Path("skills", name), os.DirFS(filepath.Join(repo.Dir, folder))); err != nil {
			return err
		}
	}
	return nil
}

// matching returns the skills in or below folder. Failing those, folder may be a skill's name or the end of its path.
func matching(files []string, folder string) []string {
	var below, named []string
	for _, file := range files {
		switch dir := path.Dir(file); {
		case path.Base(file) != "SKILL.md":
		case folder == "." || strings.HasPrefix(dir+"/", folder+"/"):
			below = append(below, dir)
		case strings.HasSuffix(dir, "/"+folder):
			named = append(named, dir)
		}
	}
	if slices.Contains(below, folder) && folder != "." {
		return []string{folder}
	} else if len(below) > 0 {
		return below
	}
	return named
}
