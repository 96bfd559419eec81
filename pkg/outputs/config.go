// Package outputs is the safe outputs: the writes that an agent may ask for.
//
// Each family's file declares its settings, its traits (limits, scopes, job outputs) and its tools. A tool has
// typed arguments, a check that needs no network, and an effect. The check runs three times: when the agent
// calls the tool, when the record is collected, and in the job that applies it, which trusts neither.
package outputs

import (
	"bytes"
	"cmp"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Config is the value of "safe-outputs" and, after [Config.Resolve], the plan's "outputs" section.
type Config struct {
	decode.Origin
	credential.Source
	Catalog
	Settings

	events  []string
	enabled []enabled
}

// Settings holds all keys of "safe-outputs" that are not built-in outputs.
type Settings struct {
	DispatchRepository map[string]*DispatchRepository `json:"dispatch-repository,omitempty" doc:"Events for other repositories, each offered to the agent as a tool."`

	Jobs    map[string]*Job    `json:"jobs,omitempty" doc:"Jobs of your own, each offered to the agent as a tool."`
	Scripts map[string]*Script `json:"scripts,omitempty" doc:"JavaScript handlers, each offered to the agent as a tool."`
	Actions map[string]*Action `json:"actions,omitempty" doc:"Actions, each offered to the agent as a tool that it may call once."`

	Staged                  decode.Bool `json:"staged,omitzero" doc:"Preview every write in the run's summary instead of making it."`
	Footer                  decode.Bool `json:"footer,omitzero" doc:"Say under each post which run wrote it. Default: true."`
	BodyFooter              string      `json:"body-footer,omitempty" doc:"Template for text after the agent's in every post, whatever footer says."`
	Data                    *Data       `json:"data,omitempty" doc:"Let posts carry a JSON object: true, a JSON Schema, or a mapping of keys to types."`
	Steer                   bool        `yaml:"steer" json:"-" doc:"Open an issue for each run, in which people can steer the agent by commenting."`
	Messages                Messages    `json:"messages,omitzero" doc:"Templates for footers and notices."`
	Mentions                Mentions    `json:"mentions,omitzero" doc:"Who may be notified by an @mention."`
	AllowedDomains          []string    `json:"allowed-domains,omitempty" doc:"Domains and ecosystems that posts may link to, beside GitHub and those of network."`
	URLs                    string      `json:"urls,omitempty" aw:"enum=allowed-only|allowed-or-code-region" doc:"Whether addresses in code are held to allowed-domains too. Default: allowed-only."`
	AllowedGitHubReferences *[]string   `json:"allowed-github-references,omitempty" doc:"Repositories whose items posts may refer to; repo means this one. Default: all."`
	MaxBotMentions          decode.Int  `json:"max-bot-mentions,omitzero" aw:"min=0" doc:"How many phrases such as \"fixes #1\" stay active in a post. Default: 10."`
	MaxPatchSize            int         `yaml:"max-patch-size" json:"-" aw:"min=1,max=10240" doc:"Default for the max-patch-size of each output."`
	MaxPatchFiles           int         `yaml:"max-patch-files" json:"-" aw:"min=1" doc:"Default for the max-patch-files of each output."`
	ActivationComments      decode.Bool `json:"activation-comments,omitzero" doc:"Link a new pull request, fall-back issue or commit from the triggering item. Default: true."`

	ReportFailureAsIssue Categories  `json:"report-failure-as-issue,omitempty" doc:"Report a failed run in an issue: true (default), false, or the categories to report (!name leaves one out)."`
	ReportFailedJobs     decode.Bool `json:"report-failed-jobs,omitzero" doc:"Also report the failure of any other job, such as your own. Default: true."`
	FailureIssueRepo     string      `json:"failure-issue-repo,omitempty" doc:"Repository for failure reports. Default: this one."`
	GroupReports         bool        `json:"group-reports,omitempty" doc:"Make failure reports sub-issues of one issue."`
	// FailureExpiry is how long a failure report stays open. It comes from aw.json.
	FailureExpiry Expiry `yaml:"-" json:"failure-expires,omitempty"`
	// QuietDetection keeps what threat detection stops out of the failure report.
	QuietDetection bool `yaml:"-" json:"quiet-detection,omitempty"`
	// SteeringIssue is set with Steer. It yields the issue's number to the step that writes the prompt.
	SteeringIssue *string `yaml:"-" json:"steering-issue,omitempty"`

	DismissAlias     *DismissReview    `yaml:"dismiss-review" json:"-" doc:"Another name for dismiss-pull-request-review."`
	ThreatDetection  *tree.Node        `yaml:"threat-detection" json:"-" doc:"The check that runs before anything is written."`
	RunsOn           *tree.Node        `yaml:"runs-on" json:"-" doc:"Runner of the jobs that write."`
	Environment      *tree.Node        `yaml:"environment" json:"-" doc:"Deployment environment of the jobs that write."`
	Env              map[string]string `yaml:"env" json:"-" doc:"Environment variables of the safe_outputs job."`
	Needs            []string          `yaml:"needs" json:"-" doc:"Jobs of your own that the safe_outputs job waits for."`
	Steps            []*tree.Node      `yaml:"steps" json:"-" doc:"Steps that run in the safe_outputs job before anything is written."`
	ConcurrencyGroup string            `yaml:"concurrency-group" json:"-" doc:"Concurrency group in which the safe_outputs job queues."`
	TimeoutMinutes   int               `yaml:"timeout-minutes" json:"-" aw:"min=1" doc:"Time limit of the safe_outputs job."`
	IDToken          string            `yaml:"id-token" json:"-" aw:"enum=write|none" doc:"Whether the safe_outputs job may ask for an OIDC token. Default: when a step is a known cloud login."`

	LinearToken   credential.Token `yaml:"linear-token" json:"-" doc:"Expression for a personal API key of Linear. Default: the secret LINEAR_API_KEY."`
	ClaimAdapters *tree.Node       `yaml:"claim-adapters" json:"-" aw:"unsupported=error" doc:"Workflows here hold no claims on a work queue; use a job under safe-outputs.jobs."`
}

// Catalog holds the built-in outputs. A nil one is not enabled.
type Catalog struct {
	CreateIssue               *CreateIssue         `json:"create-issue,omitempty" doc:"Open issues."`
	UpdateIssue               *UpdateIssue         `json:"update-issue,omitempty" doc:"Edit issues."`
	CloseIssue                *CloseIssue          `json:"close-issue,omitempty" doc:"Close issues."`
	LinkSubIssue              *LinkSubIssue        `json:"link-sub-issue,omitempty" doc:"Make one issue a sub-issue of another."`
	SetIssueType              *SetIssueType        `json:"set-issue-type,omitempty" doc:"Set or clear an issue's type."`
	SetIssueField             *SetIssueField       `json:"set-issue-field,omitempty" doc:"Set one of an issue's fields."`
	AddComment                *AddComment          `json:"add-comment,omitempty" doc:"Comment on issues, pull requests and discussions."`
	HideComment               *HideComment         `json:"hide-comment,omitempty" doc:"Collapse comments."`
	AddLabels                 *AddLabels           `json:"add-labels,omitempty" doc:"Add labels."`
	RemoveLabels              *RemoveLabels        `json:"remove-labels,omitempty" doc:"Remove labels."`
	ReplaceLabel              *ReplaceLabel        `json:"replace-label,omitempty" doc:"Swap one label for another."`
	AssignMilestone           *AssignMilestone     `json:"assign-milestone,omitempty" doc:"Put issues in a milestone."`
	AssignToUser              *AssignToUser        `json:"assign-to-user,omitempty" doc:"Assign people."`
	UnassignFromUser          *UnassignFromUser    `json:"unassign-from-user,omitempty" doc:"Unassign people."`
	AssignToAgent             *AssignToAgent       `json:"assign-to-agent,omitempty" doc:"Hand issues and pull requests to Copilot."`
	CreateAgentSession        *CreateAgentSession  `json:"create-agent-session,omitempty" doc:"Start Copilot tasks."`
	CreateDiscussion          *CreateDiscussion    `json:"create-discussion,omitempty" doc:"Start discussions."`
	UpdateDiscussion          *UpdateDiscussion    `json:"update-discussion,omitempty" doc:"Edit discussions."`
	CloseDiscussion           *CloseDiscussion     `json:"close-discussion,omitempty" doc:"Close discussions."`
	CreatePullRequest         *CreatePullRequest   `json:"create-pull-request,omitempty" doc:"Open pull requests with the agent's changes."`
	PushToPullRequestBranch   *PushToBranch        `json:"push-to-pull-request-branch,omitempty" doc:"Push the agent's changes to pull requests."`
	UpdatePullRequest         *UpdatePullRequest   `json:"update-pull-request,omitempty" doc:"Edit pull requests."`
	ClosePullRequest          *ClosePullRequest    `json:"close-pull-request,omitempty" doc:"Close pull requests without merging."`
	MergePullRequest          *MergePullRequest    `json:"merge-pull-request,omitempty" doc:"Merge pull requests that pass every gate."`
	MarkReadyForReview        *MarkReadyForReview  `json:"mark-pull-request-as-ready-for-review,omitempty" doc:"Take pull requests out of draft."`
	AddReviewer               *AddReviewer         `json:"add-reviewer,omitempty" doc:"Ask for reviews."`
	CreateReviewComment       *CreateReviewComment `json:"create-pull-request-review-comment,omitempty" doc:"Comment on lines of a pull request."`
	SubmitReview              *SubmitReview        `json:"submit-pull-request-review,omitempty" doc:"Submit reviews."`
	DismissReview             *DismissReview       `json:"dismiss-pull-request-review,omitempty" doc:"Dismiss reviews that agentic workflows submitted."`
	ReplyToReviewComment      *ReplyToReview       `json:"reply-to-pull-request-review-comment,omitempty" doc:"Reply in review threads."`
	ResolveReviewThread       *ResolveReviewThread `json:"resolve-pull-request-review-thread,omitempty" doc:"Resolve review threads."`
	CreateProject             *CreateProject       `json:"create-project,omitempty" doc:"Create projects."`
	UpdateProject             *UpdateProject       `json:"update-project,omitempty" doc:"Add items, fields and views to projects."`
	CreateProjectStatusUpdate *ProjectStatus       `json:"create-project-status-update,omitempty" doc:"Post a project's status."`
	UpdateRelease             *UpdateRelease       `json:"update-release,omitempty" doc:"Edit release notes."`
	UploadAsset               *UploadAsset         `json:"upload-asset,omitempty" doc:"Publish files on a branch of their own."`
	UploadArtifact            *UploadArtifact      `json:"upload-artifact,omitempty" doc:"Keep files as artifacts of the run."`
	CreateCodeScanningAlert   *CreateScanningAlert `json:"create-code-scanning-alert,omitempty" doc:"Report findings to code scanning."`
	Autofix                   *Autofix             `json:"autofix-code-scanning-alert,omitempty" doc:"Propose fixes for code scanning alerts, and have GitHub prepare its own."`
	UploadCoverage            *UploadCoverage      `json:"upload-code-coverage,omitempty" doc:"Upload a coverage report to GitHub."`
	CreateCheckRun            *CreateCheckRun      `json:"create-check-run,omitempty" doc:"Report a result as a check."`
	DispatchWorkflow          *DispatchWorkflow    `json:"dispatch-workflow,omitempty" doc:"Start other workflows."`
	ApproveWorkflowRun        *ApproveWorkflowRun  `json:"approve-workflow-run,omitempty" doc:"Let the waiting workflow runs of pull requests start."`
	CallWorkflow              *CallWorkflow        `json:"call-workflow,omitempty" doc:"Run a reusable workflow as part of this run."`
	JiraCreate                *JiraCreate          `json:"jira-create-issue,omitempty" doc:"Create issues in Jira."`
	JiraUpdate                *JiraUpdate          `json:"jira-update-issue,omitempty" doc:"Edit issues in Jira."`
	JiraComment               *JiraComment         `json:"jira-add-comment,omitempty" doc:"Comment on issues in Jira."`
	JiraLabel                 *JiraLabel           `json:"jira-add-label,omitempty" doc:"Label issues in Jira."`
	LinearCreate              *LinearCreate        `json:"linear-create-issue,omitempty" doc:"Create issues in Linear."`
	LinearUpdate              *LinearUpdate        `json:"linear-update-issue,omitempty" doc:"Edit one issue in Linear."`
	LinearComment             *LinearComment       `json:"linear-add-comment,omitempty" doc:"Comment on one issue in Linear."`
	AzureCreate               *AzureCreate         `json:"ado-create-work-item,omitempty" doc:"Create work items in Azure DevOps."`
	AzureUpdate               *AzureUpdate         `json:"ado-update-work-item,omitempty" doc:"Edit work items in Azure DevOps."`
	AzureComment              *AzureComment        `json:"ado-comment-on-work-item,omitempty" doc:"Comment on work items in Azure DevOps."`
	AzureAssign               *AzureAssign         `json:"ado-assign-work-item,omitempty" doc:"Assign work items in Azure DevOps."`
	AzureLink                 *AzureLink           `json:"ado-link-work-items,omitempty" doc:"Link work items in Azure DevOps."`
	AzureAttach               *AzureAttach         `json:"ado-upload-workitem-attachment,omitempty" doc:"Attach files to work items in Azure DevOps."`
	Noop                      *Noop                `json:"noop,omitempty" doc:"Say that nothing needed doing. On by default."`
	MissingTool               *MissingTool         `json:"report-missing-tool,omitempty" doc:"Report a tool that the task needs. On by default."`
	MissingData               *MissingData         `json:"report-missing-data,omitempty" doc:"Report data that the task needs. On by default."`
	Incomplete                *Incomplete          `json:"report-incomplete,omitempty" doc:"Report that the task could not be finished. On by default."`
}

// Context is what [Config.Resolve] needs to know of the rest of the workflow.
type Context struct {
	// EventNames are the keys of the lock's "on".
	EventNames []string
	WorkflowID string
	// Files is the checkout, and Dir the folder in it that holds the workflows.
	Files fs.FS
	Dir   string
	// Remembers says that comment memory is on, which counts as an output.
	Remembers bool
	// FailureExpiryHours overrides how long failure reports stay open.
	FailureExpiryHours int
	// Unmaintained says that aw.json turns off the workflow that closes expired items.
	Unmaintained bool
}

// Resolve applies the defaults. Call it once, after imports are merged; on the zero Config if there is no "safe-outputs".
func (c *Config) Resolve(ctx Context, diags *diag.List) {
	c.events, c.DismissReview = ctx.EventNames, cmp.Or(c.DismissReview, c.DismissAlias)
	c.Mentions.Anyone = c.Mentions.Node().Text() == "true"
	if c.Node() != nil {
		c.Noop = cmp.Or(c.Noop, &Noop{ReportAsIssue: decode.BoolOf(false)})
		c.MissingTool = cmp.Or(c.MissingTool, &MissingTool{})
		c.MissingData = cmp.Or(c.MissingData, &MissingData{})
		c.Incomplete = cmp.Or(c.Incomplete, &Incomplete{})
	}
	if c.index(); !ctx.Remembers && !c.any(func(e enabled) bool { return !e.report }) {
		c.CreateIssue = &CreateIssue{Creation: Creation{TitlePrefix: "[" + ctx.WorkflowID + "]", Labels: List{ctx.WorkflowID}}}
		c.index()
	}
	if ctx.FailureExpiryHours > 0 {
		c.FailureExpiry = hours(ctx.FailureExpiryHours)
	}
	for _, e := range c.enabled {
		own := e.common()
		if e.max > 0 && !own.Max.Set {
			own.Max = decode.IntOf(e.max)
		}
		e.limits().check(e.key, diags)
		if made, ok := e.output.(creator); ok && ctx.Unmaintained && made.creation().Expires != "" && made.creation().Expires != never {
			diags.Warnf(diag.Low, own.At("expires"), "nothing will close what expires, as aw.json turns maintenance off").
				Fix(`remove "expires", or "maintenance": false`)
		}
		if e.service != nil && own.Source != (credential.Source{}) {
			diags.Errorf(own.At(), "%s does not write to GitHub, so it takes no GitHub credential", e.key).Fix("remove github-token and github-app")
		}
		if r, ok := e.output.(resolver); ok {
			r.resolve(c, ctx, diags)
		}
	}
	c.QuietDetection = c.ThreatDetection.Get("report-as-issue").IsFalse()
	c.resolveSteering(diags)
	c.checkCustom(diags)
	for _, entry := range c.AllowedDomains {
		sandbox.CheckEntry(entry, c.At("allowed-domains", entry), diags)
	}
}

// enabled is an output that the workflow has turned on, with its key or, for one that the user defined, its name.
type enabled struct {
	output
	traits
	key string
	// cataloged marks a field of [Catalog].
	cataloged bool
}

// index drops the outputs that are turned off, and lists the rest, so that later work is in proportion to those.
func (c *Config) index() {
	c.enabled = make([]enabled, 0, 8)
	catalog := reflect.ValueOf(&c.Catalog).Elem()
	for i := range catalog.NumField() {
		if field := catalog.Field(i); field.IsNil() {
			continue
		} else if o := field.Interface().(output); o.common().Off {
			field.SetZero()
		} else {
			key, _, _ := strings.Cut(catalog.Type().Field(i).Tag.Get("json"), ",")
			c.enabled = append(c.enabled, enabled{output: o, key: key, cataloged: true})
		}
	}
	c.enabled = indexNamed(indexNamed(indexNamed(indexNamed(c.enabled, c.DispatchRepository), c.Jobs), c.Scripts), c.Actions)
	for i, e := range c.enabled {
		c.enabled[i].traits = e.output.traits(c)
	}
}

func indexNamed[O output](list []enabled, named map[string]O) []enabled {
	for _, name := range sortedKeys(named) {
		if named[name].common().Off {
			delete(named, name)
		} else {
			list = append(list, enabled{output: named[name], key: name})
		}
	}
	return list
}

func (c *Config) any(match func(enabled) bool) bool { return slices.ContainsFunc(c.enabled, match) }

// MarshalJSON implements [json.Marshaler] for a resolved Config. The default would first build an encoder for every output that there is.
func (c *Config) MarshalJSON() ([]byte, error) {
	text := []byte{'{'}
	for _, e := range c.enabled {
		if e.cataloged {
			own, err := tree.JSON(e.output)
			if err != nil {
				return nil, err
			}
			text = append(append(append(text, `"`+e.key+`":`...), own...), ',')
		}
	}
	rest, err := tree.JSON(&c.Settings)
	if rest = bytes.Trim(rest, "\n"); len(rest) <= len("{}") {
		return append(bytes.TrimSuffix(text, []byte(",")), '}'), err
	}
	return append(text, rest[1:]...), err
}
