package outputs

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// CreateIssue is the settings of create-issue.
type CreateIssue struct {
	InRepo
	Creation
	Assignees          List        `json:"assignees,omitempty" doc:"People to assign; copilot hands the issue to Copilot."`
	AllowedFields      List        `json:"allowed-fields,omitempty" doc:"Issue fields that the agent may set. Default: all."`
	Group              decode.Bool `json:"group,omitzero" doc:"Make new issues sub-issues of one issue for the workflow."`
	GroupByDay         decode.Bool `json:"group-by-day,omitzero" doc:"Comment on the issue that the workflow opened today, if there is one."`
	CloseOlder         decode.Bool `json:"close-older-issues,omitzero" doc:"Close up to ten issues of earlier runs."`
	Intent             *tree.Node  `yaml:"issue-intent" json:"-" aw:"unsupported=warn" doc:"GitHub takes no rationale or confidence for a new issue; remove the key."`
	DeduplicateByTitle Distance    `json:"deduplicate-by-title,omitempty" doc:"Skip an issue whose title exists already: true, or the number of edits by which titles may differ."`
}

func (o *CreateIssue) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.Issues), results: []string{"created_issue_number", "created_issue_url"}}
}

// Distance is "true", "false", or a number of edits up to 100.
type Distance string

// DecodeNode implements [decode.Custom].
func (s *Distance) DecodeNode(d *decode.Decoder, n *tree.Node) {
	if *s = Distance(n.Value); s.edits() < 0 && !n.IsFalse() && !expr.Has(n.Value) {
		d.Mismatch(n, "true, false or a number from 0 to 100")
	}
}

// Shapes implements [decode.Shaped].
func (Distance) Shapes() []any { return []any{false, 0, ""} }

// edits returns the distance, or -1 when titles are not compared.
func (s Distance) edits() int {
	if edits, err := strconv.Atoi(string(s)); s == "true" || err == nil && edits <= 100 {
		return edits
	}
	return -1
}

type issueArgs struct {
	draft
	Fields    []fieldValue `json:"fields" doc:"Issue fields to set."`
	BlockedBy []reference  `json:"blocked_by" doc:"Numbers or temporary_ids of the issues that must be done first; owner/name#1 in another repository."`
	Parent    reference    `json:"parent" doc:"Number or temporary_id of the issue to put this one under."`
}

func (o *CreateIssue) tools() []*tool {
	return define(tool{about: "Open an issue." + o.about() + mention("Fields that you may set", o.AllowedFields), creates: true}, o.check, o.apply)
}

func (o *CreateIssue) check(c *call, a *issueArgs) error {
	for _, field := range a.Fields {
		if err := o.AllowedFields.permits("field", field.Name); err != nil {
			return err
		}
	}
	for _, other := range c.accepted {
		if title := other.args.Get("title").Text(); other.tool == c.tool && o.duplicates(a.Title, title) {
			return skipf("this run already asks for an issue titled %q", title)
		}
	}
	if a.Parent != "" {
		if _, _, err := c.resolve(a.Parent); err != nil {
			return err
		}
	}
	return o.Creation.check(c, &a.draft)
}

func (o *CreateIssue) duplicates(title headline, other string) bool {
	normal := func(title headline) string { return strings.ToLower(strings.Join(strings.Fields(o.title(title)), " ")) }
	edits := o.DeduplicateByTitle.edits()
	return edits >= 0 && diag.Distance(normal(title), normal(headline(other))) <= edits
}

func (o *CreateIssue) apply(c *call, a *issueArgs) error {
	if done, err := o.reuse(c, a); done || err != nil {
		return err
	}
	issue, err := c.openIssue(o.title(a.Title), o.body(c, a.Body), o.Labels.with(a.Labels...))
	if err != nil {
		return err
	}
	c.createdIssue(issue)
	aside := c.on(issue)
	c.attempt("assigning", aside.assign(o.Assignees))
	if a.Parent != "" {
		repo, parent, _ := c.resolve(a.Parent)
		c.attempt("linking to the parent", c.link(repo, parent, issue))
	} else if o.Group.Or(false) {
		c.attempt("grouping", c.group(c.job.Workflow.ID, o.title(headline(c.job.Workflow.Name+": issues")), o.Labels.with(), o.Expires, issue))
	}
	for _, blocker := range a.BlockedBy {
		other, err := c.related(blocker)
		if err == nil {
			err = c.do(http.MethodPost, aside.path("dependencies", "blocked_by"), tree.F("issue_id", tree.Int(int(other.ID))))
		}
		c.attempt("noting what blocks it", err)
	}
	if o.CloseOlder.Or(false) {
		o.closeOlder(c, issue, "")
	}
	// Two issues can name each other, so one of them was written before the other had a number.
	c.finishers["references in "+issue.URL] = func() error {
		if body := c.substitute(issue.Body); body != issue.Body {
			return aside.do(http.MethodPatch, aside.path(), tree.S("body", body))
		}
		return nil
	}
	return aside.setFields(a.Fields, nil, intent{})
}

func (c *call) createdIssue(issue *item) {
	c.created(issue)
	c.result("created_issue_number", issue.Number)
	c.result("created_issue_url", issue.URL)
}

// reuse lets an existing issue stand for the requested one, if the settings say that it does.
func (o *CreateIssue) reuse(c *call, a *issueArgs) (done bool, err error) {
	if o.DeduplicateByTitle.edits() >= 0 {
		for state, depth := range map[string]int{"open": manyPages, "closed": onePage} {
			twins, err := search(c.newest(trigger.Issue, state), depth, func(other *item) bool {
				return other.kind() == trigger.Issue && o.duplicates(a.Title, other.Title) && !strings.Contains(other.Body, c.requestMarker())
			})
			if err != nil {
				return false, err
			}
			if len(twins) > 0 && c.id != "" {
				// Requests that refer to this one then reach its twin. Only the workflow's own gets a key.
				twin := Applied{Type: c.tool.kind, URL: twins[0].URL, Number: twins[0].Number, Repo: c.repo.String()}
				if twins[0].bears(c.authorMarker()) {
					twin.Key = c.key
				}
				c.made[c.id] = twin
			}
			if len(twins) > 0 {
				return false, skipf("%s has the same title", twins[0].URL)
			}
		}
	}
	if !o.GroupByDay.Or(false) {
		return false, nil
	}
	older, err := o.older(c, trigger.Issue)
	if err != nil || len(older) == 0 || older[0].CreatedAt.UTC().Format(time.DateOnly) != time.Now().UTC().Format(time.DateOnly) {
		return false, err
	}
	c.createdIssue(older[0])
	_, err = c.on(older[0]).comment(c.compose(prose("## "+c.policy().Phrase(string(a.Title))+"\n\n")+a.Body), "")
	return true, err
}

// openIssue opens the one issue of the call, whose body must hold its request marker.
func (c *call) openIssue(title, body string, labels []string) (*item, error) {
	return c.once(c.newest(trigger.Issue, "all"), c.depth(), func() (*item, error) {
		return c.send(http.MethodPost, c.repo.Path("issues"), tree.S("title", title), tree.S("body", body), list("labels", labels))
	})
}

// standing returns the open issue that holds a marker and suits, and opens one if there is none.
func (c *call) standing(mark, title, body string, labels []string, suits func(*item) bool) (issue *item, opened bool, err error) {
	found, err := search(c.newest(trigger.Issue, "open"), manyPages, func(issue *item) bool { return issue.bears(mark) && suits(issue) })
	if err != nil || len(found) > 0 {
		return cmp.Or(found...), false, err
	}
	method, path := http.MethodPost, c.repo.Path("issues")
	if c.spare != nil {
		method, path = http.MethodPatch, c.on(c.spare).path()
	}
	issue, err = c.send(method, path, tree.S("title", sanitize.Shorten(title, maxTitle)), tree.S("body", paragraphs(body, mark)), list("labels", labels))
	return issue, true, err
}

// group puts an issue under the open parent for a key, and starts a new parent when that one is full.
func (c *call) group(key, title string, labels []string, expires Expiry, issue *item) error {
	const capacity = 64
	body := paragraphs("This issue gathers others as its sub-issues.", expiryLine(expires))
	parent, _, err := c.standing(marker("group", key), title, body, labels, func(parent *item) bool {
		others, err := search(c.posts(c.on(parent).path("sub_issues")), 0, func(sub *item) bool { return sub.ID != issue.ID })
		return err == nil && len(others) < capacity
	})
	if err != nil {
		return err
	}
	return c.link(c.repo, parent.Number, issue)
}

// link makes an issue a sub-issue, unless it is one of that parent already.
func (c *call) link(repo github.Repo, parent int, issue *item) error {
	path := repo.Path("issues", parent, "sub_issues")
	linked, err := search(c.posts(path), 0, func(sub *item) bool { return sub.ID == issue.ID })
	if err != nil || len(linked) > 0 {
		return err
	}
	return c.do(http.MethodPost, path, tree.F("sub_issue_id", tree.Int(int(issue.ID))))
}
