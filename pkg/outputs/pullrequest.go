package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// CreatePullRequest is the settings of create-pull-request.
type CreatePullRequest struct {
	InRepo
	Creation
	Changes
	Draft               decode.Bool `json:"draft,omitzero" doc:"Open it as a draft, whatever the agent asks. Default: true."`
	Reviewers           List        `json:"reviewers,omitempty" doc:"People to ask for a review; copilot asks Copilot."`
	TeamReviewers       List        `json:"team-reviewers,omitempty" doc:"Teams to ask for a review."`
	Assignees           List        `json:"assignees,omitempty" doc:"People to assign, also to a fall-back issue."`
	BaseBranch          string      `json:"base-branch,omitempty" doc:"Branch to merge into. Default: the triggering pull request's base, else the run's branch."`
	AllowedBaseBranches List        `json:"allowed-base-branches,omitempty" doc:"Other base branches that the agent may choose."`
	AllowedBranches     List        `json:"allowed-branches,omitempty" doc:"Names that the agent may give the branch. Default: all."`
	Stacked             decode.Bool `json:"stacked,omitzero" doc:"Let a pull request be based on an earlier one of the same run. Default: true."`
	BranchPrefix        string      `json:"branch-prefix,omitempty" doc:"Text to put before the branch's name."`
	PreserveBranchName  bool        `json:"preserve-branch-name,omitempty" doc:"Add no suffix to the branch's name."`
	RecreateRef         bool        `json:"recreate-ref,omitempty" doc:"With preserve-branch-name, overwrite a branch of that name."`
	AllowEmpty          decode.Bool `json:"allow-empty,omitzero" doc:"Open the pull request even with no changes."`
	AutoMerge           string      `json:"auto-merge,omitempty" aw:"enum=true|false|merge|squash|rebase,expr" doc:"Turn on auto-merge, with this method."`
	AutoCloseIssue      decode.Bool `json:"auto-close-issue,omitzero" doc:"Add \"Fixes #N\" for the triggering issue. Default: true."`
	CloseOlder          decode.Bool `json:"close-older-pull-requests,omitzero" doc:"Close up to ten pull requests of earlier runs."`
	FallbackAsIssue     decode.Bool `json:"fallback-as-issue,omitzero" doc:"Open an issue when the pull request is refused. Default: true."`
	FallbackLabels      List        `json:"fallback-labels,omitempty" doc:"Labels for a fall-back issue. Default: those of labels."`
}

func (o *CreatePullRequest) traits(c *Config) traits {
	code := o.pushScopes()
	if o.headSource() != (credential.Source{}) && !o.mergesItself() {
		code = permission.Reads(permission.Contents)
	}
	reports := o.reportScopes(c, o.FallbackAsIssue.Maybe(true), c.Messages.PullRequestCreated+c.Messages.IssueCreated)
	return traits{max: 1, scopes: permission.Union(code, reports, permission.Writes(permission.PullRequests)), results: []string{"created_pr_number", "created_pr_url"}}
}

func (o *CreatePullRequest) mergesItself() bool { return o.AutoMerge != "" && o.AutoMerge != "false" }

// pullPolicyVariable is the Actions variable by which a repository, an organisation or an enterprise turns the output off.
const pullPolicyVariable = "GH_AW_POLICY_ALLOW_CREATE_PULL_REQUEST"

func (o *CreatePullRequest) resolve(c *Config, _ Context, diags *diag.List) {
	o.settle(c, &o.Common, diags)
}

type pullArgs struct {
	draft
	Branch string `json:"branch" doc:"The local branch that holds your commits. Default: the one checked out."`
	Base   string `json:"base" doc:"Branch to merge into, where the workflow lets you choose, or that of an earlier request to build on."`
	// Prompts pass these, but the workflow decides on drafts, and the order of a stack follows from base.
	Draft         bool     `yaml:"draft"`
	StackPosition int      `yaml:"stack_position"`
	StackRoot     string   `yaml:"stack_root"`
	Dependencies  []string `yaml:"dependencies"`
}

func (o *CreatePullRequest) tools() []*tool {
	about := "Open a pull request with your commits as they are now." + o.Creation.about() + o.Changes.about() + mention("Branch names", o.AllowedBranches)
	return define(tool{about: about, creates: true, pushes: true, attaches: true}, o.check, o.apply)
}

func (o *CreatePullRequest) check(c *call, a *pullArgs) error {
	if c.sandbox != nil {
		current, err := o.capture(c, a.Branch, string(a.Title), func(earlier *call) bool { return earlier == o.below(c, a) })
		if err != nil {
			return err
		}
		a.Branch = cmp.Or(a.Branch, current)
		c.request = c.request.With("branch", tree.Text(a.Branch))
	}
	usual := []string{"", o.BaseBranch}
	if o.BaseBranch == "" {
		usual = append(usual, c.runBranch(), c.event.Payload.Get("repository", "default_branch").Text())
	}
	if !slices.Contains(usual, a.Base) && o.below(c, a) == nil && (!o.AllowedBaseBranches.matches(a.Base) || branchName(a.Base) != a.Base) {
		return fmt.Errorf("%q may not be the base (allowed-base-branches); leave base out", a.Base)
	}
	return cmp.Or(o.AllowedBranches.permits("branch", branchName(a.Branch)), o.Creation.check(c, &a.draft),
		o.inspect(c, o.AllowEmpty.Or(false), fallbackToIssue, requestReview))
}

// below returns the earlier call whose branch this one builds on, or nil.
func (o *CreatePullRequest) below(c *call, a *pullArgs) *call {
	for _, earlier := range c.accepted {
		if earlier != c && earlier.tool == c.tool && a.Base != "" && a.Base != a.Branch && o.Stacked.Or(true) &&
			earlier.request.Get("branch").Text() == a.Base && earlier.repo.Is(c.repo) && a.Base != c.runBranch() {
			return earlier
		}
	}
	return nil
}

// runBranch returns the branch that the run is about: a pull request's base, or the one that it runs on. It may be "".
func (c *call) runBranch() string {
	branch, isBranch := strings.CutPrefix(c.job.Getenv("GITHUB_REF"), "refs/heads/")
	if !isBranch {
		branch = ""
	}
	return cmp.Or(c.event.Payload.Get("pull_request", "base", "ref").Text(), branch)
}

func (o *CreatePullRequest) base(c *call, a *pullArgs) (string, error) {
	if earlier := o.below(c, a); earlier != nil {
		if branch := earlier.outcome.Results[branchResult]; branch != "" {
			return branch, nil
		}
		return "", fmt.Errorf("the pull request for %q, which this one builds on, was not opened", a.Base)
	}
	if base := cmp.Or(a.Base, o.BaseBranch); base != "" {
		return base, nil
	}
	if base := c.runBranch(); base != "" && c.repo.Is(c.event.Repo) {
		return base, nil
	}
	return c.api.DefaultBranch(c.ctx, c.repo)
}

const branchResult = "created_pr_branch"

func (o *CreatePullRequest) apply(c *call, a *pullArgs) error {
	if strings.EqualFold(strings.TrimSpace(c.job.Getenv(pullPolicyVariable)), "false") {
		return errors.New("the Actions variable " + pullPolicyVariable + " forbids pull requests")
	}
	base, err := o.base(c, a)
	if err = errors.Join(err, o.useFork(c)); err != nil {
		return err
	}
	branch := branchName(o.BranchPrefix + strings.TrimPrefix(cmp.Or(branchName(a.Branch), c.job.Workflow.ID), o.BranchPrefix))
	if !o.PreserveBranchName {
		branch += c.salt()
	}
	earlier, err := search(c.pullsFrom(branch), onePage, func(pull *item) bool { return strings.Contains(pull.Body, c.requestMarker()) })
	if err != nil || len(earlier) > 0 {
		c.createdPull(cmp.Or(cmp.Or(earlier...), &item{}), branch)
		return err
	}
	return c.withClone(func(r *clone) error { return o.deliver(r, a, base, branch) })
}

func (c *call) pullsFrom(branch string) posts {
	return c.posts(github.Query(c.repo.Path("pulls"), "state", "all", "head", cmp.Or(c.fork, c).repo.Owner+":"+branch))
}

func (c *call) createdPull(pull *item, branch string) {
	c.created(pull)
	c.result("created_pr_number", pull.Number)
	c.result("created_pr_url", pull.URL)
	c.result(branchResult, branch)
}

func (o *CreatePullRequest) deliver(r *clone, a *pullArgs, base, branch string) error {
	c := r.call
	commits, err := o.commits(c)
	start, fetching := r.fetch(base, 1)
	if err = errors.Join(err, fetching); err != nil || start == "" {
		return cmp.Or(err, fmt.Errorf("%s has no branch %q", c.repo, base))
	}
	// On the commit that the agent worked from, the patch is sure to fit, and GitHub shows any conflict with what came since.
	if len(commits) > 0 && len(commits[0].parents) > 0 && r.reaches(base, commits[0].parents[0]) {
		start = commits[0].parents[0]
	}
	s, err := r.replay(commits, 0, start, base, "")
	if err != nil {
		return o.fallBack(c, a, err, "")
	}
	protected, err := o.screen(s.files, fallbackToIssue, requestReview)
	switch {
	case err != nil:
		return err
	case len(protected) > 0 && o.ProtectedFiles.Policy == fallbackToIssue:
		return o.openInstead(c, a, o.handOver(c, "No pull request was opened, as the patch changes protected files: "+strings.Join(protected, ", ")))
	case len(s.made) == 0 && !o.AllowEmpty.Or(false):
		return o.nothing(c)
	case len(s.made) == 0:
		empty, err := r.run("commit-tree", "--no-gpg-sign", "-p", start, "-m", string(a.Title), "-m", c.trailer(), start+"^{tree}")
		if s.made = []string{empty}; err != nil {
			return err
		}
	}
	if err := o.mayWrite(r.head(), base, branch); err != nil {
		return o.fallBack(c, a, err, "")
	}
	tip, err := o.publish(r.head(), s, branch, true)
	if err != nil {
		return o.fallBack(c, a, err, "")
	}
	pull, err := c.openPull(o.title(a.Title), o.body(c, o.describe(c, a, protected, s.files)), base, branch, o.Draft.Or(true))
	if err != nil {
		return o.fallBack(c, a, err, c.webURL()+"/compare/"+base+"..."+c.qualified(branch)+"?expand=1")
	}
	o.finish(c.on(pull), a, protected)
	c.startCI(branch, tip)
	c.createdPull(pull, branch)
	c.announce(c.config.Messages.PullRequestCreated, "Pull request opened: {item_url}")
	return nil
}

// mayWrite refuses a branch that holds someone else's work, unless the workflow says to overwrite it.
func (o *CreatePullRequest) mayWrite(r *clone, base, branch string) error {
	tip, err := r.fetch(branch, 1)
	if err != nil || tip == "" || !o.PreserveBranchName {
		return err
	}
	ours, _, err := r.delivered(branch)
	main, err2 := r.api.DefaultBranch(r.ctx, r.repo)
	if err = errors.Join(err, err2); err == nil && (branch == base || branch == main || ours == "" && !o.RecreateRef) {
		err = fmt.Errorf("the branch %q exists already (recreate-ref)", branch)
	}
	return err
}

var closer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(fix(e[sd])?|close[sd]?|resolve[sd]?):? +([\w.-]+/[\w.-]+)?#\d`)
})

func (o *CreatePullRequest) describe(c *call, a *pullArgs, protected, files []string) prose {
	var warning, fixes, stack string
	if len(protected) > 0 {
		warning = "> [!CAUTION]\n> " + c.policy().Phrase("Review these protected files before merging: "+strings.Join(protected, ", "))
	}
	if c.event.Subject == trigger.Issue && o.AutoCloseIssue.Or(true) && !closer().MatchString(string(a.Body)) {
		if fixes = fmt.Sprint("- Fixes #", c.event.Number); !c.repo.Is(c.event.Repo) {
			fixes = fmt.Sprint("- Fixes ", c.event.Repo, "#", c.event.Number)
		}
	}
	if earlier := o.below(c, a); earlier != nil {
		stack = fmt.Sprint("Depends on #", earlier.outcome.Number)
	}
	return prose(paragraphs(warning, string(a.Body), o.reminder(files), stack, fixes))
}

func (c *call) openPull(title, body, base, branch string, draft bool) (*item, error) {
	fields := []tree.Field{tree.S("title", title), tree.S("body", body), tree.S("base", base), tree.S("head", c.qualified(branch)), tree.F("draft", tree.Bool(draft))}
	if c.fork != nil {
		// Only someone who can push to the fork may let maintainers do so, and this token may not be theirs.
		fields = append(fields, tree.S("head_repo", c.fork.repo.String()), tree.F("maintainer_can_modify", tree.Bool(false)))
	}
	return c.once(c.pullsFrom(branch), onePage, func() (*item, error) { return c.send(http.MethodPost, c.repo.Path("pulls"), fields...) })
}

// finish does to a new pull request all that it can go without.
func (o *CreatePullRequest) finish(c *call, a *pullArgs, protected []string) {
	c.attempt("adding labels", c.addLabels(o.Labels.with(a.Labels...)))
	c.attempt("asking for reviews", c.requestReviews(logins(o.Reviewers), o.TeamReviewers.with()))
	c.attempt("assigning", c.assign(o.Assignees))
	if len(protected) > 0 {
		c.attempt("flagging protected files", c.submitReview("REQUEST_CHANGES", c.compose("A person must review the protected files that this changes."), nil))
	} else if o.mergesItself() {
		c.attempt("turning on auto-merge", c.mutate("enablePullRequestAutoMerge", "", nil,
			tree.S("pullRequestId", c.item.NodeID), tree.S("mergeMethod", strings.ToUpper(strings.TrimPrefix(o.AutoMerge, "true")))))
	}
	if o.CloseOlder.Or(false) {
		o.closeOlder(c, c.item, "")
	}
}

// fallBack keeps the work in an issue when it cannot become a pull request. compare is where to open one by hand, if the branch is there.
func (o *CreatePullRequest) fallBack(c *call, a *pullArgs, cause error, compare string) error {
	if !o.FallbackAsIssue.Or(true) {
		return cause
	}
	note := o.handOver(c, "No pull request could be opened: "+cause.Error())
	if compare != "" {
		note = prose("> [!NOTE]\n> " + c.policy().Phrase("No pull request could be opened: "+cause.Error()) + "\n>\n> The branch is there, so you can [open it yourself](" + compare + ").")
	}
	c.attempt("opening an issue instead", cause)
	if err := o.openInstead(c, a, note); err != nil {
		return errors.Join(cause, err)
	}
	return nil
}

func (o *CreatePullRequest) openInstead(c *call, a *pullArgs, note prose) error {
	labels := o.Labels.with(a.Labels...)
	if len(o.FallbackLabels) > 0 {
		labels = o.FallbackLabels.with()
	}
	policy := c.policy()
	policy.Limit = sanitize.DefaultLimit - utf8.RuneCountInString(string(note))
	issue, err := c.openIssue(o.title(a.Title), o.body(c, prose(policy.Text(string(a.Body)))+"\n\n"+note), labels)
	if err != nil {
		return err
	}
	c.created(issue)
	c.attempt("assigning", c.on(issue).assign(o.Assignees))
	c.announce(c.config.Messages.IssueCreated, "Issue opened: {item_url}")
	return nil
}

// announce tells the triggering item what the call has made, if the workflow asks for that. A status comment says so anyway.
func (c *call) announce(template, usual string, more ...string) {
	if !c.config.ActivationComments.Or(template != "") || c.event.Number == 0 || c.event.Subject == trigger.Discussion {
		return
	}
	aside := c.on(&item{Number: c.event.Number})
	aside.repo, aside.api = c.event.Repo, c.client
	values := c.values(append(more, "item_number", strconv.Itoa(c.outcome.Number), "item_url", c.outcome.URL)...)
	_, err := aside.comment(paragraphs(Render(cmp.Or(template, usual), values), c.requestMarker()), "")
	c.attempt("telling the triggering item", err)
}
