package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// UpdatePullRequest is the settings of update-pull-request.
type UpdatePullRequest struct {
	OnItem
	Title        Grant      `json:"title,omitzero" doc:"Let the agent change the title. Default: true."`
	Body         Grant      `json:"body,omitzero" doc:"Let the agent change the body. Default: true."`
	UpdateBranch bool       `json:"update-branch,omitempty" doc:"Merge the base branch in first."`
	SyncStack    *tree.Node `yaml:"sync-stack" json:"-" aw:"unsupported=warn" doc:"GitHub's API cannot update a whole stack, so only the pull request's own branch is; remove the key."`
	Operation    string     `json:"operation,omitempty" aw:"enum=replace|append|prepend|replace-island" doc:"How the body changes unless the agent says. Default: replace."`
}

func (o *UpdatePullRequest) traits(*Config) traits {
	if o.UpdateBranch {
		return traits{max: 1, scopes: permission.Writes(permission.PullRequests, permission.Contents)}
	}
	return traits{max: 1, scopes: permission.Writes(permission.PullRequests)}
}

// ClosePullRequest is the settings of close-pull-request.
type ClosePullRequest struct {
	OnItem
	Closing
}

func (o *ClosePullRequest) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.PullRequests)}
}

// MergePullRequest is the settings of merge-pull-request.
type MergePullRequest struct {
	OnItem
	AllowedBranches List `json:"allowed-branches,omitempty" doc:"Branches that may be merged from. Default: all."`
}

func (o *MergePullRequest) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Union(permission.Writes(permission.Contents), permission.Reads(permission.PullRequests))}
}

// MarkReadyForReview is the settings of mark-pull-request-as-ready-for-review.
type MarkReadyForReview struct{ OnItem }

func (o *MarkReadyForReview) traits(*Config) traits {
	// GitHub refuses the mutation to a token that cannot write contents.
	return traits{max: 1, scopes: permission.Writes(permission.PullRequests, permission.Contents)}
}

// AddReviewer is the settings of add-reviewer.
type AddReviewer struct {
	OnItem
	AllowedReviewers List `json:"allowed-reviewers,omitempty" doc:"People who may be asked; copilot is Copilot. Default: all."`
	AllowedTeams     List `json:"allowed-team-reviewers,omitempty" doc:"Teams that may be asked. Default: all."`
}

func (o *AddReviewer) traits(*Config) traits {
	return traits{max: 3, scopes: permission.Writes(permission.PullRequests)}
}

// onPull returns a tool that acts on a pull request.
func onPull(about string) tool { return tool{about: about, on: pulls(), number: "pull_request_number"} }

type pullEdit struct {
	edit
	UpdateBranch *bool `json:"update_branch" doc:"Merge the base branch in first, where the workflow allows it."`
	Draft        *bool `json:"draft" doc:"Make it a draft, or ready for review."`
}

func (o *UpdatePullRequest) tools() []*tool {
	t := onPull("Edit a pull request. The default operation is " + cmp.Or(o.Operation, "replace") + ".")
	t.edits, t.granted = true, map[string]bool{"title": o.Title.Or(true), "body": o.Body.Or(true), "update_branch": o.UpdateBranch}
	return define(t, nil, o.apply)
}

func (o *UpdatePullRequest) apply(c *call, a *pullEdit) (err error) {
	if o.UpdateBranch && (a.UpdateBranch == nil || *a.UpdateBranch) {
		// A 422 says that the branch is up to date, or has conflicts.
		if err = c.do(http.MethodPut, c.repo.Path("pulls", c.number, "update-branch")); github.Status(err) == http.StatusUnprocessableEntity {
			c.attempt("updating the branch", err)
			err = nil
		}
	}
	if err == nil && (a.Title != "" || a.Body != "") {
		err = c.do(http.MethodPatch, c.repo.Path("pulls", c.number), a.fields(c, cmp.Or(o.Operation, "replace"))...)
	}
	if err == nil && a.Draft != nil {
		// GitHub wants a token that writes contents for this, which is too much to grant for an optional argument.
		if err = c.setDraft(*a.Draft); refused(err) {
			c.attempt("changing whether it is a draft", err)
			return nil
		}
	}
	return err
}

func (c *call) setDraft(draft bool) error {
	if c.item.Draft == draft {
		return nil
	}
	return c.mutate(map[bool]string{true: "convertPullRequestToDraft", false: "markPullRequestReadyForReview"}[draft], "", nil, tree.S("pullRequestId", c.item.NodeID))
}

func (o *ClosePullRequest) tools() []*tool {
	return define(onPull("Close a pull request without merging it."), nil, func(c *call, a *farewell) error {
		return o.close(c, *a, func() error { return c.close("") })
	})
}

type readyArgs struct {
	Reason prose `json:"reason" aw:"required" doc:"A comment that says why it is ready."`
}

func (o *MarkReadyForReview) tools() []*tool {
	return define(onPull("Take a pull request out of draft."), nil, func(c *call, a *readyArgs) error {
		if !c.item.Draft {
			return skipf("#%d is not a draft", c.number)
		}
		err := c.setDraft(false)
		if err == nil {
			_, err = c.comment(c.compose(a.Reason), "")
		}
		return err
	})
}

type mergeArgs struct {
	Method  string   `json:"merge_method" aw:"enum=merge|squash|rebase" doc:"How to merge. Default: merge."`
	Title   headline `json:"commit_title" doc:"Subject of the merge commit."`
	Message plain    `json:"commit_message" doc:"The rest of its message."`
}

func (o *MergePullRequest) tools() []*tool {
	return define(onPull("Merge a pull request whose checks have passed and whose reviews are settled. It cannot merge into the default branch."), nil, o.apply)
}

func (o *MergePullRequest) apply(c *call, a *mergeArgs) error {
	if c.item.Merged {
		return nil
	}
	// GitHub works out whether a pull request can be merged only once somebody has asked.
	for wait := time.Second; c.item.MergeableState == "unknown" && wait < 10*time.Second; wait *= 2 {
		time.Sleep(wait)
		if err := c.load(); err != nil {
			return err
		}
	}
	if seen, err := c.seenHead(); err != nil || seen != c.item.Head.SHA {
		return cmp.Or(err, fmt.Errorf("#%d has had a push since the agent saw it, at %.7s", c.number, seen))
	}
	if err := o.gate(c); err != nil {
		return err
	}
	// With the commit named, a push that comes after the gates makes the merge fail.
	return c.do(http.MethodPut, c.repo.Path("pulls", c.number, "merge"), tree.S("sha", c.item.Head.SHA),
		tree.S("merge_method", a.Method), tree.S("commit_title", string(a.Title)), tree.S("commit_message", string(a.Message)))
}

func (o *MergePullRequest) gate(c *call) error {
	var repo struct {
		PullRequest struct {
			ReviewDecision string
			ReviewThreads  struct {
				TotalCount int
				Nodes      []struct{ IsResolved bool }
			}
		}
	}
	err := c.query("MergeGates", ", $number: Int!", "pullRequest(number: $number) { reviewDecision reviewThreads(first: 100) { totalCount nodes { isResolved } } }",
		&repo, tree.F("number", tree.Int(c.number)))
	pull, reviews := c.item, repo.PullRequest
	resolved := slices.DeleteFunc(reviews.ReviewThreads.Nodes, func(thread struct{ IsResolved bool }) bool { return !thread.IsResolved })
	switch {
	case err != nil:
		return err
	case pull.Base.Ref == pull.Base.Repo.DefaultBranch:
		return fmt.Errorf("#%d would merge into the default branch, which is left to people", c.number)
	case pull.State != "open" || pull.Draft:
		return skipf("#%d is closed or a draft", c.number)
	case pull.MergeableState != "clean" && pull.MergeableState != "has_hooks":
		return skipf("#%d has conflicts, or checks that have not passed (%s)", c.number, pull.MergeableState)
	case reviews.ReviewDecision != "" && reviews.ReviewDecision != "APPROVED" || len(resolved) < reviews.ReviewThreads.TotalCount:
		return skipf("#%d awaits a review, or has unresolved threads", c.number)
	}
	return o.AllowedBranches.permits("branch", pull.Head.Ref)
}

type reviewerArgs struct {
	Reviewers []string `json:"reviewers" doc:"Logins of people, or copilot."`
	Teams     []string `json:"team_reviewers" doc:"Slugs of teams."`
}

func (o *AddReviewer) tools() []*tool {
	check := func(_ *call, a *reviewerArgs) error {
		a.Reviewers, a.Teams = logins(a.Reviewers), logins(a.Teams)
		if count := len(a.Reviewers) + len(a.Teams); count == 0 {
			return errors.New("reviewers or team_reviewers is needed")
		} else if o.Max.Value >= 0 && count > o.Max.Value {
			return fmt.Errorf("%d reviewers are more than the limit of %d (max)", count, o.Max.Value)
		}
		return errors.Join(o.AllowedReviewers.permits("reviewer", a.Reviewers...), o.AllowedTeams.permits("team", a.Teams...))
	}
	about := "Ask for reviews of a pull request." + mention("Reviewers", o.AllowedReviewers) + mention("Teams", o.AllowedTeams)
	return define(onPull(about), check, func(c *call, a *reviewerArgs) error { return c.requestReviews(a.Reviewers, a.Teams) })
}

func (c *call) requestReviews(people, teams []string) (err error) {
	path := c.repo.Path("pulls", c.number, "requested_reviewers")
	// One reviewer who cannot be asked fails a whole request, so Copilot, who may be turned off, is asked apart.
	if containsFold(people, copilot) {
		err = c.do(http.MethodPost, path, list("reviewers", []string{"copilot-pull-request-reviewer[bot]"}))
	}
	people = slices.DeleteFunc(people, func(login string) bool { return containsFold([]string{copilot, c.item.User.Login}, login) })
	if len(people)+len(teams) > 0 {
		err = errors.Join(err, c.do(http.MethodPost, path, list("reviewers", people), list("team_reviewers", teams)))
	}
	return err
}
