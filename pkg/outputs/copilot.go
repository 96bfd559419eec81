package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

const (
	copilot = "copilot"
	// agentSecret holds a personal token: Copilot takes no work from a job's token or an app's.
	agentSecret = "GH_AW_AGENT_TOKEN"
)

// AssignToAgent is the settings of assign-to-agent.
type AssignToAgent struct {
	OnItem
	Intents
	Name               string `json:"name,omitempty" aw:"enum=copilot,expr" doc:"The agent. Default: copilot."`
	Allowed            List   `json:"allowed,omitempty" doc:"Agents that may be chosen."`
	Model              string `json:"model,omitempty" doc:"The model that Copilot uses. Default: auto."`
	ReasoningEffort    string `yaml:"reasoning-effort" json:"-" aw:"unsupported=warn" doc:"GitHub's API takes no reasoning effort; remove the key."`
	CustomAgent        string `json:"custom-agent,omitempty" doc:"Custom agent to use."`
	CustomInstructions string `json:"custom-instructions,omitempty" doc:"Instructions for the agent."`
	PullRequestRepo    string `json:"pull-request-repo,omitempty" doc:"Repository in which the agent opens its pull request."`
	AllowedPullRepos   List   `json:"allowed-pull-request-repos,omitempty" doc:"Other repositories that may be chosen for the pull request."`
	BaseBranch         string `json:"base-branch,omitempty" doc:"Branch that the pull request targets."`
	IgnoreIfError      bool   `json:"ignore-if-error,omitempty" doc:"Warn instead of failing when the assignment is refused."`
}

func (o *AssignToAgent) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.Issues), secret: agentSecret}
}

// CreateAgentSession is the settings of create-agent-session.
type CreateAgentSession struct {
	InRepo
	Base string `json:"base,omitempty" doc:"Branch that the task starts from. Default: the repository's."`
}

func (o *CreateAgentSession) traits(*Config) traits { return traits{max: 1, secret: agentSecret} }

// assignsCopilot reports whether an item that the workflow creates may be handed to Copilot.
func (c *Config) assignsCopilot() bool {
	return c.CreateIssue != nil && containsFold(c.CreateIssue.Assignees, copilot) ||
		c.CreatePullRequest != nil && containsFold(c.CreatePullRequest.Assignees, copilot)
}

type agentArgs struct {
	Agent           string `json:"agent" aw:"enum=copilot" doc:"The agent."`
	PullRequestRepo string `json:"pull_request_repo" doc:"Repository for the agent's pull request, as owner/name."`
	intent
}

func (o *AssignToAgent) tools() []*tool {
	check := func(c *call, a *agentArgs) error {
		home := cmp.Or(o.PullRequestRepo, c.repo.String())
		a.PullRequestRepo = cmp.Or(a.PullRequestRepo, home)
		return errors.Join(o.Allowed.permits("agent", copilot), List(o.AllowedPullRepos.with(home)).permits("repository", a.PullRequestRepo))
	}
	about := "Hand an issue or a pull request to the Copilot coding agent."
	return define(o.offer(tool{about: about, on: append(issues(), pulls()...), number: "issue_number"}), check, o.apply)
}

func (o *AssignToAgent) apply(c *call, a *agentArgs) error {
	repo, err := github.ParseRepo(a.PullRequestRepo)
	if err != nil {
		return err
	}
	var target item
	model := o.Model
	if model == "auto" {
		model = ""
	}
	if err = c.api.Get(c.ctx, repo.Path(), &target); err == nil {
		err = c.assignCopilot(a.intent, tree.F("agentAssignment", tree.Map(tree.S("targetRepositoryId", target.NodeID), tree.S("baseRef", o.BaseBranch),
			tree.S("customAgent", o.CustomAgent), tree.S("customInstructions", o.CustomInstructions), tree.S("model", model))))
	}
	if err != nil && o.IgnoreIfError {
		return skipf("%v", err)
	}
	return err
}

func (c *call) assignCopilot(why intent, more ...tree.Field) error {
	if err := c.maySuggest(why); err != nil {
		return err
	}
	// GitHub's documentation requires both. The second adds the field "model", which the schema lacks.
	c.api = c.api.WithHeader("GraphQL-Features", "issues_copilot_assignment_api_support,coding_agent_model_selection")
	var repo struct{ SuggestedActors struct{ Nodes []node } }
	err := c.query("Assignable", "", "suggestedActors(capabilities: [CAN_BE_ASSIGNED], first: 100) { nodes { name: login ... on Bot { id } } }", &repo)
	id := named(repo.SuggestedActors.Nodes, "copilot-swe-agent")
	if err != nil || id == "" {
		return cmp.Or(err, fmt.Errorf("this token cannot assign Copilot in %s: store a personal token in the secret %s", c.repo, agentSecret))
	}
	who := list("assigneeIds", []string{id})
	if why != (intent{}) {
		who = tree.F("assignees", tree.List(tree.Map(append(c.reasons(why, "suggest"), tree.S("actorId", id))...)))
	}
	return c.mutate("addAssigneesToAssignable", "", nil, append(more, tree.S("assignableId", c.item.NodeID), who)...)
}

type taskArgs struct {
	Body prose `json:"body" aw:"required" doc:"The task, with all that is needed to do it."`
}

func (o *CreateAgentSession) tools() []*tool {
	return define(tool{about: "Start a Copilot coding agent on a task."}, nil, func(c *call, a *taskArgs) error {
		var task struct {
			URL string `json:"html_url"`
		}
		err := c.api.Do(c.ctx, http.MethodPost, github.Path("agents", "repos", c.repo.Owner, c.repo.Name, "tasks"),
			tree.Map(tree.S("prompt", string(a.Body)), tree.S("base_ref", o.Base)), &task)
		c.outcome.URL = task.URL
		return err
	})
}
