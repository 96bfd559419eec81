// Package prepare holds the phases that make the workspace ready for the agent.
package prepare

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/checkout"
	"github.com/ghaw/gh-aw/pkg/git"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// Run is the "prepare" phase. It follows the checkouts, and comes before the workflow's own steps.
func Run(ctx context.Context, j *job.Job) error {
	var set checkout.Set
	if err := j.Plan.Decode(plan.Checkout, &set); err != nil {
		return err
	}
	record := strings.Replace(outputs.Record, "${{ runner.temp }}", j.Getenv("RUNNER_TEMP"), 1)
	for _, dir := range []string{j.Path("agent"), filepath.Dir(record)} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	if err := j.SetEnv(outputs.RecordVariable, record); err != nil {
		return err
	}
	// Without this, gh in the workflow's steps would talk to github.com from an enterprise's runner.
	if host, ok := strings.CutPrefix(j.Getenv("GITHUB_SERVER_URL"), "https://"); ok && host != "github.com" && j.Getenv("GH_HOST") == "" {
		if err := j.SetEnv("GH_HOST", host); err != nil {
			return err
		}
	}
	// A job container runs as root in a folder of the runner's user. Git would refuse that folder, and the sandbox could not write to it.
	if os.Geteuid() == 0 {
		if err := os.Chown(j.Getenv("GITHUB_WORKSPACE"), 0, 0); err != nil {
			return err
		}
	}
	if err := Clean(ctx, j); err != nil {
		return err
	}
	for i, r := range set.Repositories {
		if err := fetchMore(ctx, j, repository(j, i, r.Path), r); err != nil {
			return fmt.Errorf("fetching %s in %s: %w; check checkout.fetch, and that the checkout's token can read the repository",
				strings.Join(r.Fetch, ", "), cmp.Or(r.Name, j.Repository()), err)
		}
	}
	return nil
}

// repository returns the i-th checkout, which is in the given folder, with its token.
func repository(j *job.Job, i int, folder string) git.Repo {
	return git.Repo{
		Dir:    filepath.Join(j.Getenv("GITHUB_WORKSPACE"), folder),
		Server: j.Getenv("GITHUB_SERVER_URL"),
		Token:  cmp.Or(j.Getenv(checkout.TokenVariable(i)), j.Getenv(github.TokenVariable)),
	}
}

func fetchMore(ctx context.Context, j *job.Job, repo git.Repo, r checkout.Repository) error {
	var refspecs []string
	for _, pattern := range r.Fetch {
		if refspec, ok := checkout.Refspec(pattern); ok {
			refspecs = append(refspecs, refspec)
		} else if pattern != "" { // An expression may have nothing to name.
			return fmt.Errorf("%q is not a ref or a pattern of refs", pattern)
		}
	}
	if len(refspecs) == 0 {
		return nil
	}
	j.Logf("fetching %s in %s", strings.Join(r.Fetch, ", "), repo.Dir)
	return fetch(ctx, repo, r.Depth.Or(1), refspecs...)
}

// fetch fetches from origin. A depth of 0 means no limit.
func fetch(ctx context.Context, repo git.Repo, depth int, refspecs ...string) error {
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if depth > 0 {
		args = append(args, "--depth="+strconv.Itoa(depth))
	}
	_, err := repo.Run(ctx, append(append(args, "--", "origin"), refspecs...)...)
	return err
}
