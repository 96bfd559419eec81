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

// UpdateIssue is the settings of update-issue.
type UpdateIssue struct {
	OnItem
	Status      Grant  `json:"status,omitzero" doc:"Let the agent open and close the issue."`
	Title       Grant  `json:"title,omitzero" doc:"Let the agent change the title."`
	Body        Grant  `json:"body,omitzero" doc:"Let the agent change the body. Default: true."`
	Labels      Grant  `json:"labels,omitzero" doc:"Let the agent replace the labels, within what add-labels allows. Default: true."`
	Assignees   Grant  `json:"assignees,omitzero" doc:"Let the agent replace the assignees. Default: true."`
	Milestone   Grant  `json:"milestone,omitzero" doc:"Let the agent change the milestone. Default: true."`
	Operation   string `json:"operation,omitempty" aw:"enum=replace|append|prepend|replace-island" doc:"How the body changes unless the agent says. Default: append."`
	TitlePrefix string `yaml:"title-prefix" json:"-" doc:"Another name for required-title-prefix."`
}

func (o *UpdateIssue) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.Issues)}
}

func (o *UpdateIssue) resolve(*Config, Context, *diag.List) {
	o.RequiredTitlePrefix = cmp.Or(o.RequiredTitlePrefix, o.TitlePrefix)
}

// Closing holds the key of the outputs that close an item.
type Closing struct {
	AllowBody decode.Bool `json:"allow-body,omitzero" doc:"Post the agent's closing comment. Default: true."`
}

// CloseIssue is the settings of close-issue.
type CloseIssue struct {
	OnItem
	Closing
	Intents
	StateReason List `json:"state-reason,omitempty" aw:"enum=completed|not_planned|duplicate" doc:"The reason, or a list of those that the agent may give. Default: any, else completed."`
}

func (o *CloseIssue) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.Issues)}
}

// LinkSubIssue is the settings of link-sub-issue.
type LinkSubIssue struct {
	InRepo
	Parent               string `json:"target,omitempty" doc:"The only existing issue that may be the parent: triggering, or a number. Default: any."`
	ParentRequiredLabels List   `json:"parent-required-labels,omitempty" doc:"Labels that the parent must have."`
	ParentTitlePrefix    string `json:"parent-title-prefix,omitempty" doc:"Text that the parent's title must start with."`
	SubRequiredLabels    List   `json:"sub-required-labels,omitempty" doc:"Labels that the sub-issue must have."`
	SubTitlePrefix       string `json:"sub-title-prefix,omitempty" doc:"Text that the sub-issue's title must start with."`
}

func (o *LinkSubIssue) traits(*Config) traits {
	return traits{max: 5, scopes: permission.Writes(permission.Issues)}
}

func (o *LinkSubIssue) resolve(*Config, Context, *diag.List) { o.Parent = cmp.Or(o.Parent, wildcard) }

// edit holds the arguments of a tool that changes an item's text.
type edit struct {
	Title     headline `json:"title" doc:"The new title."`
	Body      prose    `json:"body" doc:"Text for the body, in Markdown."`
	Operation string   `json:"operation" aw:"enum=append|prepend|replace|replace-island" doc:"How body changes the old text; replace-island keeps one section of this workflow's own up to date."`
}

// fields returns the new title and body of the call's item. A required prefix stays, or the item would slip out of reach.
func (a *edit) fields(c *call, operation string) []tree.Field {
	var title, body string
	if a.Title != "" {
		title = (&Creation{TitlePrefix: c.tool.output.limits().RequiredTitlePrefix}).title(a.Title)
	}
	if a.Body != "" {
		body = c.revise(c.item.Body, cmp.Or(a.Operation, operation), a.Body)
	}
	return []tree.Field{tree.S("title", title), tree.S("body", body)}
}

type issueEdit struct {
	edit
	Status    string    `json:"status" aw:"enum=open|closed" doc:"The new state."`
	Labels    *[]label  `json:"labels" doc:"All the labels that the issue is to have."`
	Assignees *[]string `json:"assignees" doc:"All the people that it is to be assigned to."`
	Milestone int       `json:"milestone" doc:"Number of its milestone, or -1 for none."`
}

const noMilestone = -1

func (o *UpdateIssue) tools() []*tool {
	granted := map[string]bool{
		"status": o.Status.Or(false), "title": o.Title.Or(false), "body": o.Body.Or(true),
		"labels": o.Labels.Or(true), "assignees": o.Assignees.Or(true), "milestone": o.Milestone.Or(true),
	}
	return define(tool{about: "Edit an issue. The default operation is " + cmp.Or(o.Operation, "append") + ".", on: issues(), number: "issue_number", edits: true, granted: granted}, nil, o.apply)
}

// keepsToLists keeps an edit from being the way round the lists of the outputs for labels and assignees.
func (a *issueEdit) keepsToLists(c *call) (err error) {
	without := func(all, some []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return containsFold(some, name) })
	}
	if a.Labels != nil {
		before, after := names(c.item.Labels), labelNames(*a.Labels)
		err = cmp.Or(checkLabels(cmp.Or(c.config.AddLabels, &AddLabels{}).Filter, without(after, before)),
			cmp.Or(c.config.RemoveLabels, &RemoveLabels{}).permits("label", without(before, after)...))
	}
	if a.Assignees != nil {
		var before []string
		for _, person := range c.item.Assignees {
			before = append(before, person.Login)
		}
		*a.Assignees = logins(*a.Assignees)
		err = cmp.Or(err, cmp.Or(c.config.AssignToUser, &AssignToUser{}).permits("user", without(*a.Assignees, before)...),
			cmp.Or(c.config.UnassignFromUser, &UnassignFromUser{}).permits("user", without(before, *a.Assignees)...))
	}
	return err
}

func (o *UpdateIssue) apply(c *call, a *issueEdit) error {
	if err := a.keepsToLists(c); err != nil {
		return err
	}
	fields := append(a.fields(c, cmp.Or(o.Operation, "append")), tree.S("state", a.Status))
	if a.Labels != nil {
		labels, err := c.labelField(*a.Labels)
		if fields = append(fields, labels); err != nil {
			return err
		}
	}
	if a.Assignees != nil {
		fields = append(fields, tree.F("assignees", tree.Strings(*a.Assignees...)))
	}
	if a.Milestone > 0 {
		fields = append(fields, tree.F("milestone", tree.Int(a.Milestone)))
	} else if a.Milestone == noMilestone {
		fields = append(fields, tree.F("milestone", tree.Null()))
	}
	return c.do(http.MethodPatch, c.path(), fields...)
}

type farewell struct {
	Body prose `json:"body" doc:"A comment that says why."`
}

// close posts the agent's comment, if it may, and then closes the call's item, if it is open.
func (o *Closing) close(c *call, a farewell, closing func() error) error {
	if a.Body != "" && !o.AllowBody.Or(true) {
		c.job.Warnf("%s: the comment is left out, as allow-body is false", c.tool.name)
	} else if a.Body != "" {
		if _, err := c.comment(c.compose(a.Body), ""); err != nil {
			return err
		}
	}
	if c.item.State == "closed" {
		return nil
	}
	return closing()
}

type closeIssueArgs struct {
	farewell
	StateReason string    `json:"state_reason" aw:"enum=completed|not_planned|duplicate" doc:"Why the issue ends."`
	DuplicateOf reference `json:"duplicate_of" doc:"Number of the issue that this one duplicates; owner/name#1 in another repository."`
	intent
}

func (o *CloseIssue) tools() []*tool {
	check := func(_ *call, a *closeIssueArgs) error {
		if a.StateReason == "" || len(o.StateReason) < 2 {
			return nil
		}
		return o.StateReason.permits("reason", a.StateReason)
	}
	return define(o.offer(tool{about: "Close an issue." + mention("Reasons", o.StateReason), on: issues(), number: "issue_number"}), check, o.apply)
}

func (o *CloseIssue) apply(c *call, a *closeIssueArgs) (err error) {
	reason, original := cmp.Or(a.StateReason, cmp.Or(o.StateReason...), "completed"), &item{}
	if len(o.StateReason) == 1 {
		reason = o.StateReason[0]
	}
	if a.DuplicateOf != "" && o.StateReason.permits("reason", "duplicate") == nil {
		reason = "duplicate"
		if original, err = c.related(a.DuplicateOf); err != nil {
			return err
		}
	}
	return o.close(c, a.farewell, func() error {
		if a.intent != (intent{}) { // Only GraphQL takes it.
			return c.mutate("closeIssue", "", nil, append(c.reasons(a.intent, "isSuggestion"),
				tree.S("issueId", c.item.NodeID), tree.S("stateReason", strings.ToUpper(reason)), tree.S("duplicateIssueId", original.NodeID))...)
		} else if original.ID == 0 {
			return c.close(reason)
		}
		return c.close(reason, tree.F("duplicate_issue_id", tree.Int(int(original.ID))))
	})
}

func (c *call) issueAt(r reference) (repo github.Repo, issue *item, err error) {
	repo, number, err := c.resolve(r)
	if err == nil {
		err = c.api.Get(c.ctx, repo.Path("issues", number), &issue)
	}
	return repo, issue, err
}

// related returns an issue that the call only points to, which may be in any repository that the output allows.
func (c *call) related(r reference) (issue *item, err error) {
	there, text := *c, strings.Replace(strings.TrimPrefix(string(r), c.job.Getenv("GITHUB_SERVER_URL")+"/"), "/issues/", "#", 1)
	if name, number, _ := strings.Cut(text, "#"); strings.Contains(name, "/") && !strings.EqualFold(name, c.repo.String()) {
		if there.repo, err = c.chooseRepo(name); err != nil {
			return nil, err
		}
		r = reference(number)
	}
	_, issue, err = there.issueAt(r)
	return issue, err
}

type linkArgs struct {
	Parent reference `json:"parent_issue_number" aw:"required" doc:"Number or temporary_id of the parent."`
	Sub    reference `json:"sub_issue_number" aw:"required" doc:"Number or temporary_id of the sub-issue."`
}

func (o *LinkSubIssue) tools() []*tool {
	check := func(c *call, a *linkArgs) error {
		if a.Parent == a.Sub {
			return errors.New("an issue cannot be its own parent")
		}
		_, number, parent := c.resolve(a.Parent)
		only := strings.Replace(cmp.Or(o.Parent, triggering), triggering, strconv.Itoa(c.event.Number), 1)
		if only != wildcard && a.Parent.temporary() == "" && only != strconv.Itoa(number) {
			return fmt.Errorf("only #%s may be the parent (target)", only)
		}
		_, _, sub := c.resolve(a.Sub)
		return errors.Join(parent, sub, c.mayFollow(a.Parent, only))
	}
	return define(tool{about: "Make one issue a sub-issue of another."}, check, o.apply)
}

func (o *LinkSubIssue) apply(c *call, a *linkArgs) error {
	repo, parent, err := c.issueAt(a.Parent)
	if err != nil {
		return err
	}
	_, sub, err := c.issueAt(a.Sub)
	if err != nil {
		return err
	}
	if err := cmp.Or(parent.meets(o.ParentRequiredLabels, o.ParentTitlePrefix), sub.meets(o.SubRequiredLabels, o.SubTitlePrefix)); err != nil {
		return err
	}
	c.created(sub)
	return c.link(repo, parent.Number, sub)
}
