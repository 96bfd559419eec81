package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/sanitize"
)

// Changes holds the keys of the outputs that write the agent's commits.
type Changes struct {
	ProtectedFiles Protection  `json:"protected-files,omitzero" doc:"What to do when manifests, instruction files or dot-folders change."`
	AllowedFiles   List        `json:"allowed-files,omitempty" doc:"Globs of the only files that may change."`
	ExcludedFiles  List        `json:"excluded-files,omitempty" doc:"Globs of files whose changes are left out."`
	MaxPatchSize   decode.Int  `json:"max-patch-size,omitzero" aw:"min=1,max=10240" doc:"Largest patch, in KB. Default: 4096."`
	MaxPatchFiles  decode.Int  `json:"max-patch-files,omitzero" aw:"min=1" doc:"Most files in a patch. Default: 100."`
	IfNoChanges    string      `json:"if-no-changes,omitempty" aw:"enum=warn|error|ignore,expr" doc:"What an empty patch leads to. Default: warn."`
	SignedCommits  decode.Bool `json:"signed-commits,omitzero" doc:"Have GitHub sign the commits, where its API can express them. Default: true."`
	PatchFormat    string      `yaml:"patch-format" json:"-" aw:"enum=am|bundle,expr" doc:"Either value gives one readable patch that keeps commits, messages and merges."`
	AllowWorkflows bool        `yaml:"allow-workflows" json:"-" doc:"Ask the GitHub App for the scope that changes workflow files."`
	CIToken        string      `yaml:"github-token-for-extra-empty-commit" json:"-" doc:"Token, or app, that pushes an empty commit to start CI. Default: the secret GH_AW_CI_TRIGGER_TOKEN."`
	ExcludeLocks   bool        `json:"exclude-lock-yml,omitempty" doc:"Leave out changes to the locks of workflows, which a job's own token cannot push."`
	FullHistory    bool        `json:"allow-full-history-fetch,omitempty" doc:"Look for the patch's starting point in all of a branch's history, not only its last 200 commits."`
	Fork
}

const (
	defaultPatchSize  = 4096
	defaultPatchFiles = 100
	fallbackToIssue   = "fallback-to-issue"
	requestReview     = "request-review"
)

// changer is an output that embeds [Changes].
type changer interface{ changes() *Changes }

func (o *Changes) changes() *Changes { return o }

func (o *Changes) settle(c *Config, own *Common, diags *diag.List) {
	o.MaxPatchSize = cmp.Or(o.MaxPatchSize, decode.IntOf(cmp.Or(c.MaxPatchSize, defaultPatchSize)))
	o.MaxPatchFiles = cmp.Or(o.MaxPatchFiles, decode.IntOf(cmp.Or(c.MaxPatchFiles, defaultPatchFiles)))
	if o.AllowWorkflows && c.App == nil && own.App == nil {
		diags.Errorf(own.At("allow-workflows"), "allow-workflows needs a GitHub App, as a job's own token cannot change workflows").
			Fix("add safe-outputs.github-app")
	}
	if _, ok := expr.Whole(o.CIToken); !ok && !slices.Contains([]string{"", "app", "default", "none"}, o.CIToken) {
		diags.Errorf(own.At("github-token-for-extra-empty-commit"), "github-token-for-extra-empty-commit must be an expression, app or none").
			Fix("store the token as a secret and write ${{ secrets.NAME }}")
	}
	o.Fork.settle(own, diags)
	for _, pattern := range slices.Concat(o.AllowedFiles, o.ExcludedFiles) {
		if !expr.Has(pattern) && !doublestar.ValidatePattern(pattern) {
			diags.Errorf(own.At(), "%q is not a valid glob", pattern).Fix("close its brackets and braces, or escape them with a backslash")
		}
	}
}

// pushScopes returns what writing commits needs.
func (o *Changes) pushScopes() permission.Set {
	if o.AllowWorkflows {
		return permission.Writes(permission.Contents, "workflows")
	}
	return permission.Writes(permission.Contents)
}

// reportScopes returns what it takes to open an issue instead, and to tell the triggering item with one of some templates.
func (o *Changes) reportScopes(c *Config, fallsBack bool, templates string) (scopes permission.Set) {
	if c.ActivationComments.Maybe(templates != "") {
		scopes = issueAndPullScopes(c, triggering)
	}
	if policy := o.ProtectedFiles.Policy; fallsBack || policy == fallbackToIssue || expr.Has(policy) {
		return permission.Union(scopes, permission.Writes(permission.Issues))
	}
	return scopes
}

// ciToken returns the expression for the token that starts CI, given that of the job's main token.
func (o *Changes) ciToken(shared string) string {
	switch o.CIToken {
	case "none":
		return ""
	case "app":
		return shared
	case "", "default":
		return "${{ secrets.GH_AW_CI_TRIGGER_TOKEN }}"
	}
	return o.CIToken
}

func (o *Changes) about() string {
	return mention("Only these files may change", o.AllowedFiles) + mention("Changes to these files are left out", o.excluded())
}

const workflowsFolder = ".github/workflows/"

func (o *Changes) excluded() List {
	if o.ExcludeLocks {
		return o.ExcludedFiles.with(workflowsFolder + "**/*.lock.yml")
	}
	return o.ExcludedFiles.with()
}

// reminder returns what to tell people when changed files may have left a lock behind, or "".
func (o *Changes) reminder(files []string) string {
	if !o.ExcludeLocks || !slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, workflowsFolder) }) {
		return ""
	}
	return "> [!NOTE]\n> The workflows' locks were left out. Run `gh aw compile` on this branch."
}

func globbed(patterns List, file string) bool {
	return slices.ContainsFunc(patterns.with(), func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, file) })
}

// screen holds changed files to the limits, and returns the protected ones among them if the policy is not to refuse those.
func (o *Changes) screen(files []string, tolerated ...string) (protected []string, err error) {
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	if limit := o.MaxPatchFiles.Or(defaultPatchFiles); len(files) > limit {
		return nil, fmt.Errorf("the patch changes %d files, and the limit is %d (max-patch-files)", len(files), limit)
	}
	for _, file := range files {
		if len(o.AllowedFiles) > 0 && !globbed(o.AllowedFiles, file) || globbed(o.excluded(), file) {
			return nil, fmt.Errorf("%q is not among the files that may change (allowed-files, excluded-files)", file)
		}
		if o.ProtectedFiles.covers(file) {
			protected = append(protected, file)
		}
	}
	if len(protected) > 0 && !slices.Contains(tolerated, o.ProtectedFiles.Policy) {
		return nil, fmt.Errorf("the patch changes protected files (protected-files): %s", strings.Join(protected, ", "))
	}
	return protected, nil
}

// inspect is the check of a call's patch. An agent that has forgotten its changes is told so, whatever if-no-changes says.
func (o *Changes) inspect(c *call, mayBeEmpty bool, tolerated ...string) error {
	commits, err := o.commits(c)
	switch {
	case err != nil:
		return err
	case len(commits) > 0 || mayBeEmpty:
	case o.IfNoChanges == "error" && c.sandbox != nil:
		c.reply = "There are no changes, which this workflow counts as a failure."
	case c.sandbox != nil:
		return errors.New("there are no changes to deliver: edit files, and commit them to the branch that you name")
	}
	protected, err := o.screen(namedFiles(commits), tolerated...)
	if len(protected) > 0 {
		c.reply = "It changes protected files, so a person will be asked to review it first: " + strings.Join(protected, ", ")
	}
	return err
}

// nothing is the outcome of a patch that changes nothing.
func (o *Changes) nothing(c *call) error {
	switch o.IfNoChanges {
	case "error":
		return errors.New("there are no changes (if-no-changes)")
	case "ignore":
		c.job.Logf("%s: there are no changes", c.tool.name)
		return nil
	}
	return skipf("there are no changes")
}

// handOver returns the part of a fall-back issue that lets a person finish the job.
func (o *Changes) handOver(c *call, reason string) prose {
	const shown = 20_000
	patch, _ := c.attached(o.sizeLimit()) // It was read a moment ago.
	steps := fmt.Sprintf("gh run download %s --repo %s --name agent --dir agent\ngit am --3way agent/%s", c.job.Getenv("GITHUB_RUN_ID"), c.event.Repo, c.attachment)
	preview := sanitize.Truncate(strings.ToValidUTF8(string(patch), "?"), shown)
	return prose(paragraphs("> [!WARNING]\n> "+c.policy().Phrase(reason), "Review the patch. To apply it:", fence(steps),
		"<details><summary>The start of the patch</summary>", fence(preview), "</details>"))
}
