package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// PushToBranch is the settings of push-to-pull-request-branch.
type PushToBranch struct {
	OnItem
	Changes
	Branch                string      `json:"branch,omitempty" doc:"Push only to a pull request from this branch."`
	BaseBranch            string      `json:"base-branch,omitempty" doc:"The branch that the agent may merge in. Default: the pull request's base."`
	CommitTitleSuffix     string      `json:"commit-title-suffix,omitempty" doc:"Text to put after each commit's subject."`
	FallbackAsPullRequest decode.Bool `json:"fallback-as-pull-request,omitzero" doc:"Open a pull request to the branch when the commits no longer fit on it. Default: true."`
	IgnoreMissingBranch   decode.Bool `json:"ignore-missing-branch-failure,omitzero" doc:"Skip the push when the branch is gone."`
	CheckBranchProtection decode.Bool `json:"check-branch-protection,omitzero" doc:"Refuse to push to a protected branch. Default: true."`
	MergedBaseline        *tree.Node  `yaml:"allow-merged-base-baseline" json:"-" aw:"unsupported=warn" doc:"What a merge brings in always counts towards max-patch-size; raise that instead."`
}

func (o *PushToBranch) traits(c *Config) traits {
	pulls := permission.Reads(permission.PullRequests)
	if o.FallbackAsPullRequest.Maybe(true) || o.ExcludeLocks {
		pulls = permission.Writes(permission.PullRequests)
	}
	return traits{max: 1, scopes: permission.Union(o.pushScopes(), pulls, o.reportScopes(c, false, c.Messages.CommitPushed)), results: []string{"push_commit_sha", "push_commit_url"}}
}

func (o *PushToBranch) resolve(c *Config, _ Context, diags *diag.List) {
	o.settle(c, &o.Common, diags)
}

type pushArgs struct {
	Message plain  `json:"message" also:"commit_message" aw:"required" doc:"What the changes do. It is the commit message of changes that you have not committed."`
	Branch  string `json:"branch" doc:"The local branch that holds your commits. Default: the one checked out."`
}

func (o *PushToBranch) tools() []*tool {
	check := func(c *call, a *pushArgs) error {
		if c.sandbox != nil {
			if _, err := o.capture(c, a.Branch, string(a.Message), func(earlier *call) bool { return earlier.number == c.number }); err != nil {
				return err
			}
		}
		return o.inspect(c, false, fallbackToIssue)
	}
	about := "Push your commits, as they are now, to the branch of a pull request." + o.about()
	return define(tool{about: about, on: pulls(), number: "pull_request_number", pushes: true, attaches: true}, check, o.apply)
}

func (o *PushToBranch) apply(c *call, a *pushArgs) error {
	pull, branch := c.item, c.item.Head.Ref
	if from := pull.Head.Repo.FullName; !strings.EqualFold(from, c.repo.String()) {
		if o.HeadRepo == "" || !strings.EqualFold(from, o.HeadRepo) {
			return fmt.Errorf("#%d comes from a fork, which this workflow cannot push to (head-repo)", c.number)
		} else if err := o.useFork(c); err != nil {
			return err
		}
	}
	switch {
	case branch == pull.Head.Repo.DefaultBranch:
		return fmt.Errorf("#%d comes from the default branch, which is never pushed to", c.number)
	case o.Branch != "" && o.Branch != triggering && o.Branch != branch:
		return skipf("#%d does not come from the branch %q", c.number, o.Branch)
	}
	var about struct{ Protected bool }
	holder := cmp.Or(c.fork, c)
	err := holder.api.Get(c.ctx, holder.repo.Path("branches", github.Slashed(branch)), &about)
	switch {
	case github.IsNotFound(err) && o.IgnoreMissingBranch.Or(false):
		return skipf("the branch %q is gone", branch)
	case err != nil:
		return fmt.Errorf("reading the branch %q: %w", branch, err)
	case pull.State != "open":
		return fmt.Errorf("#%d is not open", c.number)
	case about.Protected && o.CheckBranchProtection.Or(true):
		return fmt.Errorf("the branch %q is protected (check-branch-protection)", branch)
	}
	return c.withClone(func(r *clone) (err error) {
		for range 3 {
			if err = o.deliver(r, a, branch); !errors.Is(err, errMoved) {
				break
			}
		}
		return err
	})
}

// errMoved marks a push that someone else's overtook, or that got further than its answer said. Another try starts from the new tip.
var errMoved = errors.New("the branch has moved")

func (o *PushToBranch) deliver(r *clone, a *pushArgs, branch string) error {
	c, head, base := r.call, r.head(), cmp.Or(o.BaseBranch, r.item.Base.Ref)
	// A fork's token is for its branches, and opens no pull request there.
	mayPropose := o.FallbackAsPullRequest.Or(true) && c.fork == nil
	commits, err := o.commits(c)
	start, fetching := head.fetch(branch, history)
	if err = errors.Join(err, fetching); err != nil {
		return err
	}
	earlier, count, err := head.delivered(branch)
	if err != nil {
		return err
	} else if earlier != "" && count >= len(commits) {
		o.finish(c, branch, earlier, namedFiles(commits))
		return nil
	}
	s, misfit := r.replay(commits, count, start, base, o.CommitTitleSuffix)
	if misfit != nil {
		if len(commits) == 0 || len(commits[0].parents) == 0 || !mayPropose || !r.reaches(branch, commits[0].parents[0]) {
			return misfit
		}
		if s, err = r.replay(commits, 0, commits[0].parents[0], base, o.CommitTitleSuffix); err != nil {
			return err
		}
	}
	protected, err := o.screen(s.files, fallbackToIssue)
	switch {
	case err != nil:
		return err
	case len(protected) > 0:
		note := o.handOver(c, "Nothing was pushed to "+c.item.URL+", as the patch changes protected files: "+strings.Join(protected, ", "))
		issue, err := c.openIssue(fmt.Sprint("Review changes for #", c.number), c.compose(note), nil)
		c.created(cmp.Or(issue, c.item))
		return err
	case len(s.made) == 0 && earlier != "":
		o.finish(c, branch, earlier, namedFiles(commits))
		return nil
	case len(s.made) == 0:
		return o.nothing(c)
	case misfit != nil:
		return o.propose(r, a, s, misfit)
	}
	tip, err := o.publish(head, s, branch, false)
	if err != nil {
		if moved, _ := head.fetch(branch, history); moved != start && moved != "" {
			return fmt.Errorf("%w: %w", errMoved, err)
		}
		return err
	}
	o.finish(c, branch, tip, s.files)
	return nil
}

// finish does what follows a push. None of it is repeated: the empty commit fails unless the branch is still at tip.
func (o *PushToBranch) finish(c *call, branch, tip string, files []string) {
	c.outcome.URL = cmp.Or(c.fork, c).webURL() + "/commit/" + tip
	c.result("push_commit_sha", tip)
	c.result("push_commit_url", c.outcome.URL)
	c.startCI(branch, tip)
	if c.remark = o.reminder(files); c.remark != "" {
		_, err := c.comment(c.compose(prose(c.remark)), "")
		c.attempt("saying that locks were left out", err)
	}
	c.announce(c.config.Messages.CommitPushed, "Commit pushed: {commit_url}", "commit_sha", tip, "short_sha", tip[:7], "commit_url", c.outcome.URL)
}

// propose offers the commits in a pull request to the branch that has moved on without them.
func (o *PushToBranch) propose(r *clone, a *pushArgs, s series, cause error) error {
	c, branch := r.call, r.item.Head.Ref+r.salt()
	c.attempt("opening a pull request instead", cause)
	if _, err := o.publish(r, s, branch, true); err != nil {
		return err
	}
	body := c.compose(prose(fmt.Sprintf("#%d changed while these commits were being written, so they are offered here.\n\n%s", c.number, c.policy().Text(string(a.Message)))))
	pull, err := c.openPull(fmt.Sprint("Changes for #", c.number), body, c.item.Head.Ref, branch, false)
	c.created(cmp.Or(pull, c.item))
	return err
}
