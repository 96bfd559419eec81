package prepare

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/checkout"
	"github.com/ghaw/gh-aw/pkg/git"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/event"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// PullRequest is the "pull-request" phase. It follows the workflow's own steps, which hold secrets outside the
// sandbox and so must not run a contributor's code.
func PullRequest(ctx context.Context, j *job.Job) error {
	var set checkout.Set
	if err := j.Plan.Decode(plan.Checkout, &set); err != nil {
		return err
	}
	e, err := event.Read(j)
	if err != nil {
		return err
	}
	if set.PullRequest == "" || e.Subject != trigger.PullRequest || e.Item == nil {
		j.Logf("the event is not about a pull request")
		return nil
	}
	// When one of the workflow's own steps made the checkout, no entry and so no token of its own is found.
	repo := repository(j, slices.IndexFunc(set.Repositories, func(r checkout.Repository) bool { return r.Path == "" }), "")
	origin, _ := repo.Run(ctx, "--git-dir=.git", "config", "remote.origin.url")
	if !strings.HasSuffix(strings.ToLower(strings.TrimSuffix(origin, ".git")), strings.ToLower(e.Repo.String())) {
		j.Warnf("the pull request is not checked out, because the workspace's root does not hold %s", e.Repo)
		return nil
	}
	pull := e.Payload.Get("pull_request")
	if pull == nil || set.Floating {
		pull = &tree.Node{}
		if err := github.ForJob(j.Getenv).WithToken(repo.Token).Get(ctx, e.Repo.Path("pulls", e.Number), pull); err != nil {
			return fmt.Errorf("looking up pull request #%d: %w", e.Number, err)
		}
	}
	head := pull.Get("head", "sha").Text()
	// pull_request_target gives a fork's pull request the repository's secrets, so it keeps the base.
	if set.PullRequest == checkout.Head && e.Name != "pull_request_target" {
		if head, err = checkOutHead(ctx, j, repo, e, pull); err != nil {
			return fmt.Errorf("checking out pull request #%d: %w", e.Number, err)
		}
	}
	if err := event.NoteHead(j, head); err != nil {
		return err
	}
	source, trusted := j.Source()
	if !strings.EqualFold(source, e.Repo.String()) {
		// A called workflow's commit is in another repository, whose instructions are not about this one.
		trusted = pull.Get("base", "sha").Text()
	}
	if err := restore(ctx, j, repo, trusted); err != nil {
		return fmt.Errorf("restoring the engines' settings from commit %s: %w", trusted, err)
	}
	return Clean(ctx, j)
}

// checkOutHead returns the commit that it has checked out.
func checkOutHead(ctx context.Context, j *job.Job, repo git.Repo, e *event.Event, pull *tree.Node) (string, error) {
	from := fmt.Sprintf("refs/pull/%d/head", e.Number)
	branch := pull.Get("head", "ref").Text()
	tracking := "refs/remotes/origin/" + branch
	if !strings.EqualFold(pull.Get("head", "repo", "full_name").Text(), e.Repo.String()) {
		// A fork's branch may share its name with one of ours, and may have moved since a maintainer let it run.
		branch, tracking = fmt.Sprintf("pr-%d", e.Number), fmt.Sprintf("refs/remotes/origin/pull/%d/head", e.Number)
		if sha := pull.Get("head", "sha").Text(); github.IsSHA(sha) {
			from = sha
		}
	}
	commits, _ := strconv.Atoi(pull.Get("commits").Text())
	if err := deepen(ctx, repo, max(commits, 1)+1, "+"+from+":"+tracking); err != nil {
		return "", err
	}
	j.Logf("checking out pull request #%d as the branch %s", e.Number, branch)
	if _, err := repo.Run(ctx, "checkout", "--quiet", "--no-track", "-B", branch, tracking, "--"); err != nil {
		return "", err
	}
	return repo.Run(ctx, "rev-parse", "HEAD")
}

// deepen fetches at least depth commits of refspec, and takes no history away from the checkout.
func deepen(ctx context.Context, repo git.Repo, depth int, refspec string) error {
	shallow, err := repo.Run(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return err
	}
	if shallow != "true" {
		return fetch(ctx, repo, 0, refspec)
	}
	count, err := repo.Run(ctx, "rev-list", "--count", "--first-parent", "HEAD")
	if err != nil {
		return err
	}
	have, _ := strconv.Atoi(count)
	return fetch(ctx, repo, depth+have-1, refspec)
}
