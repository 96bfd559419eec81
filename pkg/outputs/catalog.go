package outputs

import (
	"reflect"
	"slices"
	"strings"
)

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
