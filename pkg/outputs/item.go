package outputs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// item is an issue, a pull request, a discussion or a comment, in the shape that the REST API gives it.
type item struct {
	ID               int64
	NodeID           string `json:"node_id"`
	Number, Comments int
	Title, Body      string
	State            string
	URL              string    `json:"html_url"`
	CreatedAt        time.Time `json:"created_at"`
	User             account
	Association      string `json:"author_association"`
	Labels           []node
	Assignees        []account
	Pull             *struct{} `json:"pull_request"`
	Head, Base       struct {
		Ref, SHA string
		Repo     struct {
			FullName      string `json:"full_name"`
			DefaultBranch string `json:"default_branch"`
		}
	}
	Draft, Merged  bool
	MergeableState string `json:"mergeable_state"`
	// category is set on a discussion, and on nothing else.
	category *node
}

type account struct{ Login, Type string }

// node is a named thing with a GraphQL ID.
type node struct {
	Name, Slug, Color, Description string
	// ID is a number where the thing came from the REST API.
	ID tree.Node
}

func names(nodes []node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

// named returns the ID of the node with a name, a slug or an ID, or "".
func named(nodes []node, name string) string {
	for _, n := range nodes {
		if containsFold([]string{n.Name, n.Slug}, name) || n.ID.Value == name {
			return n.ID.Value
		}
	}
	return ""
}

func (i *item) kind() trigger.Subject {
	switch {
	case i.category != nil:
		return trigger.Discussion
	case i.Pull != nil || i.Head.Ref != "":
		return trigger.PullRequest
	}
	return trigger.Issue
}

// bears reports whether a post holds a marker that can be believed: anyone can copy one into a post of their own,
// and a collaborator or a bot that quotes a post quotes its markers too.
func (i *item) bears(marker string) bool {
	trusted := i.User.Type == "Bot" || slices.Contains([]string{"OWNER", "MEMBER", "COLLABORATOR"}, i.Association)
	for line := range strings.Lines(i.Body) {
		if trusted && strings.Contains(line, marker) && !strings.HasPrefix(strings.TrimSpace(line), ">") {
			return true
		}
	}
	return false
}

// meets skips the request unless the item has every label and the title prefix.
func (i *item) meets(labels List, prefix string) error {
	for _, label := range labels {
		if label = strings.TrimSpace(label); (label != "" || len(labels.with()) == 0) && !containsFold(names(i.Labels), label) {
			return skipf("#%d lacks the required label %q", i.Number, label)
		}
	}
	if !strings.HasPrefix(i.Title, prefix) {
		return skipf("the title of #%d does not start with the required prefix %q", i.Number, prefix)
	}
	return nil
}

func issues() []trigger.Subject      { return []trigger.Subject{trigger.Issue} }
func pulls() []trigger.Subject       { return []trigger.Subject{trigger.PullRequest} }
func discussions() []trigger.Subject { return []trigger.Subject{trigger.Discussion} }

// subjects returns the kinds of item that the settings leave.
func (k Kinds) subjects() []trigger.Subject {
	allowed := map[trigger.Subject]bool{trigger.Issue: k.Issues.Or(true), trigger.PullRequest: k.PullRequests.Or(true), trigger.Discussion: k.Discussions.Or(true)}
	return slices.DeleteFunc(slices.Concat(issues(), pulls(), discussions()), func(kind trigger.Subject) bool { return !allowed[kind] })
}

// load fetches the call's target, and holds it to the output's requirements.
func (c *call) load() (err error) {
	on := c.tool.on
	c.item = &item{}
	switch {
	case slices.Equal(on, pulls()):
		err = c.api.Get(c.ctx, c.repo.Path("pulls", c.number), c.item)
	case slices.Equal(on, discussions()) || c.event.Subject == trigger.Discussion && c.isTriggering():
		c.item, err = c.discussion(c.number)
	default:
		// Discussions share their numbers with issues, but not their API.
		if err = c.api.Get(c.ctx, c.path(), c.item); refused(err) && slices.Contains(on, trigger.Discussion) {
			if discussion, notFound := c.discussion(c.number); notFound == nil {
				c.item, err = discussion, nil
			}
		}
	}
	if err != nil {
		return fmt.Errorf("reading %s#%d: %w", c.repo, c.number, err)
	}
	if !slices.Contains(on, c.item.kind()) {
		return fmt.Errorf("%s does not act on %s, such as #%d", c.tool.key, c.item.kind(), c.number)
	}
	c.outcome.URL, c.outcome.Number = c.item.URL, c.number
	limits := c.tool.limits()
	return c.item.meets(limits.RequiredLabels, limits.RequiredTitlePrefix)
}

// adopt makes an item that the agent named only by a part of it, such as a comment, the target, if it may be.
func (c *call) adopt(repo string, number int) (err error) {
	found, err := c.chooseRepo(repo)
	if err != nil {
		return err
	}
	if c.tool.target() != wildcard && (number != c.number || !found.Is(c.repo)) {
		return fmt.Errorf("%s may act only on #%d (target), not on %s#%d", c.tool.key, c.number, repo, number)
	}
	c.repo, c.number = found, number
	return c.load()
}

// created notes what the call made.
func (c *call) created(made *item) {
	c.outcome.URL, c.outcome.Number, c.outcome.ID = made.URL, made.Number, made.NodeID
}

// attempt warns of an error in a step that is not worth failing the request for, as its main effect has been had.
func (c *call) attempt(doing string, err error) {
	if err != nil {
		c.job.Warnf("%s: %s: %v", c.tool.name, doing, err)
	}
}

// on returns a copy of the call that acts on another item of the same repository.
func (c *call) on(other *item) *call {
	aside := *c
	aside.item, aside.number = other, other.Number
	return &aside
}
