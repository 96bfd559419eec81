package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

const linearKey, linearTeam, linearProject = "LINEAR_API_KEY", "LINEAR_TEAM_ID", "LINEAR_PROJECT_ID"

func linearTraits(settings ...variable) traits {
	return traits{max: 1, service: &service{
		name: "Linear", address: variable{"LINEAR_API_URL", "https://api.linear.app"},
		credentials: []variable{{linearKey, "${{ secrets." + linearKey + " }}"}}, settings: settings,
		header: func(getenv func(string) string) (http.Header, error) {
			key, err := need(getenv, linearKey)
			return http.Header{"Authorization": {key}}, err // A personal key has no scheme before it.
		},
	}}
}

// LinearCreate is the settings of linear-create-issue.
type LinearCreate struct {
	Common
	Team    string `json:"team-id,omitempty" doc:"The team's ID, key or name. Default: the variable LINEAR_TEAM_ID."`
	Project string `json:"project-id,omitempty" doc:"The project's ID, or the end of its address. Default: the variable LINEAR_PROJECT_ID."`
}

func (o *LinearCreate) traits(*Config) traits {
	return linearTraits(variable{linearTeam, "${{ vars." + linearTeam + " }}"}, variable{linearProject, "${{ vars." + linearProject + " }}"})
}

// LinearComment is the settings of linear-add-comment.
type LinearComment struct {
	Common
	Target string `json:"target" aw:"required" doc:"The issue's ID, or its identifier such as ENG-123."`
}

func (o *LinearComment) traits(*Config) traits { return linearTraits() }

// LinearUpdate is the settings of linear-update-issue.
type LinearUpdate struct {
	LinearComment
	Title Grant `json:"title,omitzero" doc:"Let the agent replace the title."`
	Body  Grant `json:"body,omitzero" doc:"Let the agent replace the description."`
}

func (o *LinearUpdate) resolve(_ *Config, _ Context, diags *diag.List) {
	if !o.Title.Maybe(false) && !o.Body.Maybe(false) {
		diags.Errorf(o.At(), "linear-update-issue may change nothing").Fix("add title: true, body: true, or both")
	}
}

// linearPost is an issue or a comment.
type linearPost struct{ ID, URL string }

// linearMutate runs a mutation that yields an entity. id, unless empty, says which to change.
func (c *call) linearMutate(entity, verb, id string, input ...tree.Field) (*item, error) {
	parameters, arguments := "", ""
	if id != "" {
		parameters, arguments = "$id: String!, ", "id: $id, "
	}
	document := fmt.Sprintf("mutation(%s$input: %s%sInput!) { result: %s%s(%sinput: $input) { success post: %s { id url } } }",
		parameters, strings.ToUpper(entity[:1])+entity[1:], verb, entity, verb, arguments, entity)
	var data struct {
		Result struct {
			Success bool
			Post    linearPost
		}
	}
	err := c.api.GraphQL(c.ctx, document, tree.Map(tree.S("id", id), tree.F("input", tree.Map(input...))), &data)
	if err == nil && !data.Result.Success {
		err = errors.New("the answer from Linear says that nothing was written")
	}
	return &item{NodeID: data.Result.Post.ID, URL: data.Result.Post.URL}, err
}

// linearFind returns the issues or comments whose field holds the call's trailer.
func (c *call) linearFind(connection, field string) func() ([]*item, error) {
	return func() (found []*item, err error) {
		var data struct{ Found struct{ Nodes []linearPost } }
		err = c.api.GraphQL(c.ctx, "query($text: String!) { found: "+connection+"(first: 1, filter: {"+field+": {contains: $text}}) { nodes { id url } } }",
			tree.Map(tree.S("text", c.key)), &data)
		for _, post := range data.Found.Nodes {
			found = append(found, &item{NodeID: post.ID, URL: post.URL, Body: c.trailer()})
		}
		return found, err
	}
}

type linearIssueArgs struct {
	Title headline `json:"title" aw:"required" doc:"One line that sums it up."`
	Body  prose    `json:"body" aw:"required" doc:"The description, in Markdown."`
}

func (o *LinearCreate) tools() []*tool {
	return define(tool{about: "Create an issue in Linear, not on GitHub.", creates: true}, nil, func(c *call, a *linearIssueArgs) error {
		team, project, err := o.place(c)
		if err != nil {
			return err
		}
		return c.post(c.linearFind("issues", "description"), func() (*item, error) {
			return c.linearMutate("issue", "Create", "", tree.S("teamId", team), tree.S("projectId", project),
				tree.S("title", string(a.Title)), tree.S("description", c.signed(a.Body)))
		})
	})
}

// place returns the IDs of the team and of the project, if there is one, however the workflow names them.
func (o *LinearCreate) place(c *call) (team, project string, err error) {
	isID := func(name string) bool { return len(name) == 36 && strings.Count(name, "-") == 4 }
	var data struct {
		Teams   struct{ Nodes []linearPost }
		Project linearPost
	}
	if team = o.Team; team == "" {
		if team, err = need(c.job.Getenv, linearTeam); err != nil {
			return "", "", err
		}
	}
	if !isID(team) {
		const document = "query($name: String!) { teams(first: 2, filter: {or: [{key: {eqIgnoreCase: $name}}, {name: {eqIgnoreCase: $name}}]}) { nodes { id } } }"
		if err = c.api.GraphQL(c.ctx, document, tree.Map(tree.S("name", team)), &data); err != nil || len(data.Teams.Nodes) != 1 {
			return "", "", cmp.Or(err, fmt.Errorf("%d teams in Linear have the key or name %q; give team-id the team's ID", len(data.Teams.Nodes), team))
		}
		team = data.Teams.Nodes[0].ID
	}
	if project = cmp.Or(o.Project, strings.TrimSpace(c.job.Getenv(linearProject))); project != "" && !isID(project) {
		err = c.api.GraphQL(c.ctx, "query($id: String!) { project(id: $id) { id } }", tree.Map(tree.S("id", project)), &data)
		project = data.Project.ID
	}
	return team, project, err
}

type linearCommentArgs struct {
	Body prose `json:"body" aw:"required" doc:"The comment, in Markdown."`
}

// check refuses a call whose target came from an expression that was empty. Before the job that writes, it may not be known.
func (o *LinearComment) check(c *call) error {
	if c.api != nil && strings.TrimSpace(o.Target) == "" {
		return errors.New("target is empty in this run")
	}
	return nil
}

func (o *LinearComment) tools() []*tool {
	check := func(c *call, _ *linearCommentArgs) error { return o.check(c) }
	return define(tool{about: "Comment on this workflow's issue in Linear, not on GitHub." + mention("Issue", List{o.Target})}, check, func(c *call, a *linearCommentArgs) error {
		return c.post(c.linearFind("comments", "body"), func() (*item, error) {
			return c.linearMutate("comment", "Create", "", tree.S("issueId", o.Target), tree.S("body", c.signed(a.Body)))
		})
	})
}

type linearEditArgs struct {
	Title headline `json:"title" doc:"The new title."`
	Body  prose    `json:"body" doc:"The new description, in Markdown."`
}

func (o *LinearUpdate) tools() []*tool {
	t := tool{about: "Edit this workflow's issue in Linear." + mention("Issue", List{o.Target}), edits: true, granted: map[string]bool{"title": o.Title.Or(false), "body": o.Body.Or(false)}}
	return define(t, func(c *call, _ *linearEditArgs) error { return o.check(c) }, func(c *call, a *linearEditArgs) error {
		var description string
		if a.Body != "" {
			description = c.attributed(string(a.Body))
		}
		changed, err := c.linearMutate("issue", "Update", o.Target, tree.S("title", string(a.Title)), tree.S("description", description))
		c.created(changed)
		return err
	})
}
