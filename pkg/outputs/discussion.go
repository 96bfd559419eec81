package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// CreateDiscussion is the settings of create-discussion.
type CreateDiscussion struct {
	InRepo
	Creation
	Category         string      `json:"category,omitempty" doc:"Name, slug or ID of the category. Default: the agent's choice, else the first."`
	RequiredCategory string      `json:"required-category,omitempty" doc:"Close older discussions only in this category."`
	MinBodyLength    int         `json:"min-body-length,omitempty" aw:"min=1" doc:"Refuse a body with fewer characters."`
	CloseOlder       decode.Bool `json:"close-older-discussions,omitzero" doc:"Close up to ten discussions of earlier runs."`
	FallbackToIssue  decode.Bool `json:"fallback-to-issue,omitzero" doc:"Open an issue where discussions are off or refused. Default: true."`
}

func (o *CreateDiscussion) traits(*Config) traits {
	if o.FallbackToIssue.Maybe(true) {
		return traits{max: 1, scopes: permission.Writes(permission.Discussions, permission.Issues)}
	}
	return traits{max: 1, scopes: permission.Writes(permission.Discussions)}
}

func (o *CreateDiscussion) resolve(*Config, Context, *diag.List) { o.Expires = cmp.Or(o.Expires, "7d") }

// UpdateDiscussion is the settings of update-discussion.
type UpdateDiscussion struct {
	OnItem
	Title         Grant `json:"title,omitzero" doc:"Let the agent change the title."`
	Body          Grant `json:"body,omitzero" doc:"Let the agent change the body."`
	Labels        Grant `json:"labels,omitzero" doc:"Let the agent change the labels."`
	AllowedLabels List  `json:"allowed-labels,omitempty" doc:"Labels that the agent may add and remove."`
}

func (o *UpdateDiscussion) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.Discussions)}
}

// CloseDiscussion is the settings of close-discussion.
type CloseDiscussion struct {
	OnItem
	Closing
	RequiredCategory string `json:"required-category,omitempty" doc:"Act only on a discussion in this category."`
}

func (o *CloseDiscussion) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.Discussions)}
}

type discussionArgs struct {
	draft
	Category string `json:"category" also:"category_id categoryId" doc:"Name of the category, where the workflow does not fix it."`
}

func (o *CreateDiscussion) tools() []*tool {
	check := func(c *call, a *discussionArgs) error {
		if length := utf8.RuneCountInString(string(a.Body)); length < o.MinBodyLength {
			return fmt.Errorf("body has %d characters, and this workflow wants at least %d", length, o.MinBodyLength)
		}
		return o.check(c, &a.draft)
	}
	return define(tool{about: "Start a discussion." + o.about(), creates: true}, check, o.apply)
}

var errNoDiscussions = errors.New("the repository has no discussions")

func (o *CreateDiscussion) apply(c *call, a *discussionArgs) error {
	title, labels := o.title(a.Title), o.Labels.with(a.Labels...)
	made, err := c.startDiscussion(cmp.Or(o.Category, a.Category), title, o.body(c, a.Body))
	if err == nil {
		c.attempt("adding labels", c.on(made).addLabels(labels))
	} else if (refused(err) || errors.Is(err, errNoDiscussions)) && o.FallbackToIssue.Or(true) {
		c.attempt("opening an issue instead", err)
		made, err = c.openIssue(title, o.body(c, "> [!NOTE]\n> This is an issue because a discussion could not be started.\n\n"+a.Body), labels)
	}
	if err != nil {
		return err
	}
	if c.created(made); o.CloseOlder.Or(false) {
		o.closeOlder(c, made, o.RequiredCategory)
	}
	return nil
}

func (c *call) startDiscussion(category, title, body string) (*item, error) {
	var repo struct {
		ID                    string
		HasDiscussionsEnabled bool
		DiscussionCategories  struct{ Nodes []node }
	}
	err := c.query("Categories", "", "id hasDiscussionsEnabled discussionCategories(first: 100) { nodes { id name slug } }", &repo)
	categories := repo.DiscussionCategories.Nodes
	if err != nil || !repo.HasDiscussionsEnabled || len(categories) == 0 {
		return nil, cmp.Or(err, errNoDiscussions)
	}
	id := categories[0].ID.Value
	if category != "" {
		if id = cmp.Or(named(categories, category), id); named(categories, category) == "" {
			c.job.Warnf("%s has no discussion category %q, so %q is used", c.repo, category, categories[0].Name)
		}
	}
	return c.once(c.newestDiscussions("all"), c.depth(), func() (*item, error) {
		var made struct{ Discussion thread }
		err := c.mutate("createDiscussion", "discussion { "+discussionFields+" }", &made,
			tree.S("repositoryId", repo.ID), tree.S("categoryId", id), tree.S("title", title), tree.S("body", body))
		return made.Discussion.item(), err
	})
}

type discussionEdit struct {
	edit
	Labels *[]string `json:"labels" doc:"All the labels that the discussion is to have."`
}

func (o *UpdateDiscussion) tools() []*tool {
	check := func(_ *call, a *discussionEdit) error {
		return checkLabels(Filter{Allowed: o.AllowedLabels}, *cmp.Or(a.Labels, &[]string{}))
	}
	granted := map[string]bool{"title": o.Title.Or(false), "body": o.Body.Or(false), "labels": o.Labels.Or(len(o.AllowedLabels) > 0)}
	about := "Edit a discussion. By default, body replaces the old text." + mention("Labels", o.AllowedLabels)
	return define(tool{about: about, on: discussions(), number: "discussion_number", edits: true, granted: granted}, check, o.apply)
}

func (o *UpdateDiscussion) apply(c *call, a *discussionEdit) (err error) {
	if a.Title != "" || a.Body != "" {
		err = c.mutate("updateDiscussion", "", nil, append(a.fields(c, "replace"), tree.S("discussionId", c.item.NodeID))...)
	}
	if err != nil || a.Labels == nil {
		return err
	}
	dropped := slices.DeleteFunc(names(c.item.Labels), func(label string) bool {
		return containsFold(*a.Labels, label) || o.AllowedLabels.permits("label", label) != nil
	})
	return errors.Join(c.addLabels(*a.Labels), c.removeLabels(dropped))
}

type closeDiscussionArgs struct {
	farewell
	Reason string `json:"reason" aw:"enum=RESOLVED|DUPLICATE|OUTDATED|ANSWERED" doc:"Why the discussion ends."`
}

func (o *CloseDiscussion) tools() []*tool {
	about := "Close a discussion." + mention("It must be in the category", List{o.RequiredCategory})
	return define(tool{about: about, on: discussions(), number: "discussion_number"}, nil, func(c *call, a *closeDiscussionArgs) error {
		if !c.item.inCategory(o.RequiredCategory) {
			return skipf("#%d is not in the category %q", c.number, o.RequiredCategory)
		}
		// GitHub has no reason called ANSWERED.
		return o.close(c, a.farewell, func() error { return c.close(strings.Replace(cmp.Or(a.Reason, "RESOLVED"), "ANSWERED", "RESOLVED", 1)) })
	})
}

// inCategory holds for anything but a discussion in another category than the one given.
func (i *item) inCategory(category string) bool {
	return category == "" || i.category == nil || named([]node{*i.category}, category) != ""
}

func (c *call) discussion(number int) (*item, error) {
	var repo struct{ Discussion thread }
	err := c.query("OneDiscussion", ", $number: Int!", "discussion(number: $number) { "+discussionFields+" }", &repo, tree.F("number", tree.Int(number)))
	return repo.Discussion.item(), err
}

func (c *call) commentOnDiscussion(body, replyTo string) (*item, error) {
	if replyTo != "" {
		// Threads are one level deep, so the answer to a reply goes under its parent.
		var data struct {
			Node struct{ ReplyTo struct{ ID string } }
		}
		const document = "query ThreadOf($id: ID!) { node(id: $id) { ... on DiscussionComment { replyTo { id } } } }"
		if err := c.api.GraphQL(c.ctx, document, tree.Map(tree.S("id", replyTo)), &data); err != nil {
			return nil, err
		}
		replyTo = cmp.Or(data.Node.ReplyTo.ID, replyTo)
	}
	var made struct{ Comment thread }
	err := c.mutate("addDiscussionComment", "comment { id url }", &made, tree.S("discussionId", c.item.NodeID), tree.S("body", body), tree.S("replyToId", replyTo))
	return made.Comment.item(), err
}
