package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// projectTraits are those of an output for Projects, which a job's own token cannot reach.
func projectTraits(limit int, results ...string) traits {
	scopes := permission.Union(permission.Writes("organization-projects"), permission.Reads(permission.Issues, permission.PullRequests))
	return traits{max: limit, scopes: scopes, secret: "GH_AW_PROJECT_GITHUB_TOKEN", results: append(results, "project-id", "project-number", "project-url")}
}

// Layout holds the fields and views that a project is given.
type Layout struct {
	Fields []ProjectField `json:"field-definitions,omitempty" doc:"Fields to create."`
	Views  []ProjectView  `json:"views,omitempty" doc:"Views to create."`
}

// ProjectField is a field of a project.
type ProjectField struct {
	Name     string   `json:"name" aw:"required" doc:"The field's name."`
	DataType string   `json:"data-type" aw:"required,enum=DATE|TEXT|NUMBER|SINGLE_SELECT|ITERATION" doc:"The field's type."`
	Options  []string `json:"options,omitempty" doc:"Choices of a SINGLE_SELECT field."`
}

// ProjectView is a view of a project.
type ProjectView struct {
	Name          string `json:"name" aw:"required" doc:"The view's name."`
	Layout        string `json:"layout" aw:"required,enum=table|board|roadmap" doc:"How the view shows items."`
	Filter        string `json:"filter,omitempty" doc:"Query that selects the items."`
	VisibleFields []int  `json:"visible-fields,omitempty" doc:"IDs of the fields to show."`
	Description   string `yaml:"description" json:"-" doc:"A note for readers of the workflow."`
}

// CreateProject is the settings of create-project.
type CreateProject struct {
	Common
	Layout
	TargetOwner string `json:"target-owner,omitempty" doc:"Owner of the project unless the agent names one."`
	TitlePrefix string `json:"title-prefix,omitempty" doc:"Text to put before a title that is taken from the triggering item."`
}

func (o *CreateProject) traits(*Config) traits { return projectTraits(1, "project-title", "item-id") }

// UpdateProject is the settings of update-project.
type UpdateProject struct {
	InRepo
	Layout
	Project string `json:"project,omitempty" doc:"Address of the one project to act on, beside those that the run creates. Default: any."`
}

func (o *UpdateProject) traits(*Config) traits { return projectTraits(10, "item-id") }

// ProjectStatus is the settings of create-project-status-update.
type ProjectStatus struct {
	Common
	Project string `json:"project,omitempty" doc:"Address of the one project to act on, beside those that the run creates. Default: any."`
}

func (o *ProjectStatus) traits(*Config) traits {
	t := projectTraits(1, "status-update-id", "status")
	t.scopes = permission.Writes("organization-projects")
	return t
}

type newProjectArgs struct {
	Title     headline `json:"title" doc:"The title. Default: that of the triggering item."`
	Owner     string   `json:"owner" doc:"The organisation or user that owns it."`
	OwnerType string   `json:"owner_type" aw:"enum=org|user" doc:"Which of the two the owner is."`
	ItemURL   string   `json:"item_url" doc:"Address or temporary_id of an issue of this repository to add."`
}

func (o *CreateProject) tools() []*tool {
	check := func(c *call, a *newProjectArgs) error {
		if a.Title == "" && c.event.Item != nil {
			a.Title = headline(c.policy().Line(cmp.Or(o.TitlePrefix, "Project") + ": " + c.event.Item.Title))
		}
		if a.Owner = cmp.Or(a.Owner, o.TargetOwner); a.Title == "" || !isName(a.Owner) {
			return errors.New("title and owner are needed")
		}
		return nil
	}
	return define(tool{about: "Create a project." + mention("Default owner", List{o.TargetOwner}), creates: true}, check, o.apply)
}

func (o *CreateProject) apply(c *call, a *newProjectArgs) error {
	var data struct {
		RepositoryOwner struct {
			ID         string
			ProjectsV2 struct{ Nodes []item }
		}
	}
	err := c.api.GraphQL(c.ctx, `query ProjectOwner($login: String!) { repositoryOwner(login: $login) { id ... on ProjectV2Owner {
		projectsV2(first: 20, orderBy: {field: CREATED_AT, direction: DESC}) { nodes { title html_url: url } } } } }`, tree.Map(tree.S("login", a.Owner)), &data)
	if err != nil {
		return err
	}
	// A project has no body to mark, so in a later attempt it is known by its title.
	for _, recent := range data.RepositoryOwner.ProjectsV2.Nodes {
		if recent.Title == string(a.Title) && c.isRerun() {
			c.outcome.URL = cmp.Or(c.outcome.URL, recent.URL)
		}
	}
	if c.outcome.URL == "" {
		var made struct{ ProjectV2 struct{ URL string } }
		if err := c.mutate("createProjectV2", "projectV2 { url }", &made, tree.S("ownerId", data.RepositoryOwner.ID), tree.S("title", string(a.Title))); err != nil {
			return err
		}
		c.outcome.URL = made.ProjectV2.URL
	}
	b, err := c.openBoard(c.outcome.URL)
	if err == nil {
		err = b.arrange(o.Layout)
	}
	if c.result("project-title", a.Title); err == nil && a.ItemURL != "" {
		var id string
		id, err = b.addIssue(reference(a.ItemURL))
		c.result("item-id", id)
	}
	return err
}

// checkProject settles which project a request is for.
func checkProject(asked *string, fixed string) error {
	_, _, _, valid := parseProject(fixed)
	if *asked = cmp.Or(*asked, fixed); reference(*asked).temporary() != "" {
		return nil
	}
	if _, _, _, ok := parseProject(*asked); !ok {
		return errors.New("project must be an address such as https://github.com/orgs/OWNER/projects/1, or a temporary_id")
	}
	if valid && !strings.EqualFold(*asked, fixed) {
		return fmt.Errorf("this workflow acts only on the project %s", fixed)
	}
	return nil
}

type projectArgs struct {
	Project       string            `json:"project" doc:"The project's address or temporary_id."`
	Operation     string            `json:"operation" aw:"enum=create_fields|create_view" doc:"Change the project itself, and not an item."`
	ContentType   string            `json:"content_type" aw:"enum=issue|pull_request|draft_issue" doc:"The kind of item to add or update."`
	ContentNumber reference         `json:"content_number" doc:"Number or temporary_id of the issue or pull request."`
	TargetRepo    string            `json:"target_repo" doc:"Its repository, as owner/name."`
	DraftTitle    headline          `json:"draft_title" doc:"Title of a draft issue."`
	DraftBody     prose             `json:"draft_body" doc:"Body of a draft issue."`
	DraftID       reference         `json:"draft_issue_id" doc:"The temporary_id of a draft issue that an earlier request adds."`
	Fields        map[string]string `json:"fields" doc:"Values for the item's fields, by name."`
	Definitions   []struct {
		Name     string   `json:"name" aw:"required"`
		DataType string   `json:"data_type" aw:"required,enum=TEXT|NUMBER|DATE|SINGLE_SELECT|ITERATION"`
		Options  []string `json:"options"`
	} `json:"field_definitions" doc:"The fields for create_fields."`
	View *struct {
		Name          string `json:"name" aw:"required"`
		Layout        string `json:"layout" aw:"required,enum=table|board|roadmap"`
		Filter        string `json:"filter"`
		VisibleFields []int  `json:"visible_fields"`
	} `json:"view" doc:"The view for create_view."`
	// A project's number cannot be chosen, so a missing one cannot be made; that is for create_project.
	CreateIfMissing bool `yaml:"create_if_missing"`
}

func (o *UpdateProject) tools() []*tool {
	check := func(c *call, a *projectArgs) (err error) {
		if a.ContentNumber == "" && a.DraftTitle == "" && a.DraftID == "" && a.Definitions == nil && a.View == nil {
			return errors.New("give content_number, draft_title, draft_issue_id, field_definitions or view")
		}
		if a.TargetRepo != "" {
			c.repo, err = c.chooseRepo(a.TargetRepo)
		}
		return cmp.Or(err, checkProject(&a.Project, o.Project))
	}
	return define(tool{about: "Add an item to a project and set its fields, or give the project fields or a view." + mention("Project", List{o.Project}), creates: true}, check, o.apply)
}

func (o *UpdateProject) apply(c *call, a *projectArgs) error {
	b, err := c.openBoard(a.Project)
	if err != nil {
		return err
	}
	layout := Layout{slices.Clone(o.Fields), slices.Clone(o.Views)}
	for _, definition := range a.Definitions {
		layout.Fields = append(layout.Fields, ProjectField(definition))
	}
	if v := a.View; v != nil {
		layout.Views = append(layout.Views, ProjectView{Name: v.Name, Layout: v.Layout, Filter: v.Filter, VisibleFields: v.VisibleFields})
	}
	err = b.arrange(layout)
	switch {
	case err != nil || a.ContentNumber == "" && a.DraftID == "" && a.DraftTitle == "":
		return err
	case a.ContentNumber != "":
		c.outcome.ID, err = b.addIssue(a.ContentNumber)
	case c.made[a.DraftID.temporary()].ID != "" && a.DraftID != "":
		c.outcome.ID = c.made[a.DraftID.temporary()].ID
	default:
		c.outcome.ID, err = b.addDraft(string(a.DraftTitle), string(a.DraftBody))
	}
	c.result("item-id", c.outcome.ID)
	for _, name := range sortedKeys(a.Fields) {
		if err == nil {
			err = b.set(c.outcome.ID, c.policy().Line(name), c.policy().Line(a.Fields[name]))
		}
	}
	return err
}

type statusArgs struct {
	Project    string `json:"project" doc:"The project's address or temporary_id."`
	Body       prose  `json:"body" aw:"required" doc:"The update, in Markdown."`
	Status     string `json:"status" aw:"enum=ON_TRACK|AT_RISK|OFF_TRACK|COMPLETE|INACTIVE" doc:"Default: ON_TRACK."`
	StartDate  string `json:"start_date" doc:"As YYYY-MM-DD. Default: today."`
	TargetDate string `json:"target_date" doc:"As YYYY-MM-DD. Default: today."`
}

func (o *ProjectStatus) tools() []*tool {
	check := func(_ *call, a *statusArgs) error {
		return errors.Join(checkProject(&a.Project, o.Project), checkDate(a.StartDate), checkDate(a.TargetDate))
	}
	return define(tool{about: "Post a status update on a project." + mention("Project", List{o.Project})}, check, func(c *call, a *statusArgs) error {
		b, err := c.openBoard(a.Project)
		if err != nil {
			return err
		}
		a.Status = cmp.Or(a.Status, "ON_TRACK")
		c.result("status", a.Status)
		if i := slices.IndexFunc(b.StatusUpdates.Nodes, func(update item) bool { return strings.Contains(update.Body, c.requestMarker()) }); i >= 0 {
			c.result("status-update-id", b.StatusUpdates.Nodes[i].NodeID)
			return nil
		}
		var made struct{ StatusUpdate struct{ ID string } }
		today := time.Now().UTC().Format(time.DateOnly)
		err = c.mutate("createProjectV2StatusUpdate", "statusUpdate { id }", &made, tree.S("projectId", b.ID), tree.S("body", c.compose(a.Body)),
			tree.S("status", a.Status), tree.S("startDate", cmp.Or(a.StartDate, today)), tree.S("targetDate", cmp.Or(a.TargetDate, today)))
		c.result("status-update-id", made.StatusUpdate.ID)
		return err
	})
}
