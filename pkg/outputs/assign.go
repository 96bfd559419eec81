package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// AssignMilestone is the settings of assign-milestone.
type AssignMilestone struct {
	OnItem
	Filter
	AutoCreate bool `json:"auto_create,omitempty" doc:"Create an allowed milestone that the repository lacks."`
}

func (o *AssignMilestone) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.Issues)}
}

func (o *AssignMilestone) resolve(*Config, Context, *diag.List) {
	o.Target = cmp.Or(o.Target, wildcard)
}

// Assigning holds the keys of assign-to-user and unassign-from-user.
type Assigning struct {
	OnItem
	Filter
}

func (o *Assigning) traits(c *Config) traits {
	return traits{max: 1, scopes: issueAndPullScopes(c, o.Target)}
}

// AssignToUser is the settings of assign-to-user.
type AssignToUser struct {
	Assigning
	Intents
	UnassignFirst decode.Bool `json:"unassign-first,omitzero" doc:"Replace the item's assignees."`
}

// UnassignFromUser is the settings of unassign-from-user.
type UnassignFromUser struct{ Assigning }

type milestoneArgs struct {
	Number int      `json:"milestone_number" doc:"The milestone's number."`
	Title  headline `json:"milestone_title" doc:"The milestone's title, in place of its number."`
}

func (o *AssignMilestone) tools() []*tool {
	check := func(_ *call, a *milestoneArgs) error {
		if (a.Number == 0) == (a.Title == "") {
			return errors.New("give either milestone_number or milestone_title")
		}
		return o.permits("milestone", List{string(a.Title)}.with()...)
	}
	about := "Put an issue in a milestone." + mention("Milestones", o.Allowed)
	return define(tool{about: about, on: issues(), number: "issue_number"}, check, o.apply)
}

func (o *AssignMilestone) apply(c *call, a *milestoneArgs) error {
	found, err := search(c.posts(github.Query(c.repo.Path("milestones"), "state", "all")), 0, func(milestone *item) bool {
		return milestone.Number == a.Number || strings.EqualFold(milestone.Title, string(a.Title))
	})
	milestone := cmp.Or(found...)
	if err == nil && milestone == nil && o.AutoCreate && a.Title != "" {
		milestone, err = c.send(http.MethodPost, c.repo.Path("milestones"), tree.S("title", string(a.Title)))
	}
	if err != nil || milestone == nil {
		return cmp.Or(err, errors.New("there is no such milestone; auto_create would make one that is named by its title"))
	}
	if err := o.permits("milestone", milestone.Title); err != nil && !slices.Contains(o.Allowed, strconv.Itoa(milestone.Number)) {
		return err
	}
	return c.do(http.MethodPatch, c.path(), tree.F("milestone", tree.Int(milestone.Number)))
}

type assigneeArgs struct {
	Assignees []string `json:"assignees" doc:"Their logins."`
	Assignee  string   `json:"assignee" doc:"One login, in place of assignees."`
}

func (o *Assigning) tool(about string) tool {
	return tool{about: about + mention("Users", o.Allowed), on: append(issues(), pulls()...), number: "issue_number"}
}

func (o *Assigning) check(_ *call, a *assigneeArgs) error {
	const most = 10
	if a.Assignees = logins(append(a.Assignees, a.Assignee)); len(a.Assignees) == 0 || len(a.Assignees) > most {
		return errors.New("assignees must name from 1 to 10 people")
	}
	return o.permits("user", a.Assignees...)
}

// logins returns names without the "@" that people and models put before them.
func logins(names List) []string {
	var bare List
	for _, name := range names.with() {
		bare = append(bare, strings.TrimPrefix(name, "@"))
	}
	return bare.with()
}

type assignArgs struct {
	assigneeArgs
	intent
}

func (o *AssignToUser) tools() []*tool {
	check := func(c *call, a *assignArgs) error { return o.check(c, &a.assigneeArgs) }
	return define(o.offer(o.tool("Assign people to an issue or a pull request.")), check, func(c *call, a *assignArgs) error {
		return c.assignPeople(a.Assignees, a.intent, o.UnassignFirst.Or(false))
	})
}

func (o *UnassignFromUser) tools() []*tool {
	return define(o.tool("Take people off an issue or a pull request."), o.check, func(c *call, a *assigneeArgs) error {
		return c.do(http.MethodDelete, c.path("assignees"), list("assignees", a.Assignees))
	})
}

// assignPeople adds assignees, or with replace makes them the only ones. A suggestion replaces nobody.
func (c *call) assignPeople(people []string, why intent, replace bool) error {
	if len(people) == 0 {
		return nil
	}
	entries := tree.List()
	for _, login := range people {
		entry, err := c.explained("login", login, why)
		if err != nil {
			return err
		}
		entries.Items = append(entries.Items, entry)
	}
	method, path := http.MethodPost, c.path("assignees")
	if replace && !why.Suggest {
		method, path = http.MethodPatch, c.path()
	}
	assigned, err := c.send(method, path, tree.F("assignees", entries))
	for _, login := range people {
		// GitHub passes over those who cannot be assigned, and says nothing.
		if err == nil && !why.Suggest && !slices.ContainsFunc(assigned.Assignees, func(a account) bool { return strings.EqualFold(a.Login, login) }) {
			err = fmt.Errorf("%s cannot be assigned in %s", login, c.repo)
		}
	}
	return err
}

// assign gives a new item the assignees that the workflow lists, Copilot among them.
func (c *call) assign(assignees List) error {
	err := c.assignPeople(slices.DeleteFunc(logins(assignees), func(login string) bool { return strings.EqualFold(login, copilot) }), intent{}, false)
	if containsFold(assignees, copilot) {
		aside := *c
		if c.job.Getenv(tokenVariableOf(copilot)) != "" {
			aside.api = c.clientOf(copilot)
		}
		err = errors.Join(err, aside.assignCopilot(intent{}))
	}
	return err
}
