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
	"github.com/ghaw/gh-aw/pkg/runtime/status"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// Hiding holds the key that limits why a comment may be hidden.
type Hiding struct {
	AllowedReasons List `json:"allowed-reasons,omitempty" aw:"enum=spam|abuse|off_topic|outdated|resolved|low_quality" doc:"Reasons that may be given for hiding a comment. Default: all."`
}

// AddComment is the settings of add-comment.
type AddComment struct {
	OnItem
	Kinds
	Hiding
	Closers
	HideOlder    *HideOlder  `json:"hide-older-comments,omitempty" doc:"Collapse the comments that earlier runs left on the item."`
	HideMatch    List        `yaml:"hide-older-comments-match" json:"-" doc:"Another name for hide-older-comments.match."`
	ReplaceOlder decode.Bool `json:"replace-older-comments,omitzero" doc:"Rewrite the last comment that an earlier run left on the item, if there is one."`
	MaxLinks     int         `json:"max-links,omitempty" aw:"min=1" doc:"Most web addresses in a comment. Default: 50."`
	CommentIDs   List        `json:"allows-comment-ids,omitempty" doc:"Comments that the agent may edit instead of adding one."`
}

// StatusOutput is the output of the safe_outputs job that is set when the agent has written into the status comment.
const StatusOutput = "status_written"

// HideOlder says whose earlier comments to collapse.
type HideOlder struct {
	Enabled decode.Bool `json:"enabled,omitzero" aw:"short" doc:"Whether to collapse them. Default: true."`
	Match   List        `json:"match,omitempty" doc:"Other workflows whose comments to collapse too."`
}

func (o *AddComment) traits(c *Config) traits {
	return traits{max: 1, scopes: o.scopes(c, o.Target), results: []string{"comment_id", "comment_url"}}
}

func (o *AddComment) resolve(_ *Config, _ Context, diags *diag.List) {
	if o.HideOlder == nil {
		return
	}
	if o.HideOlder.Match = append(o.HideOlder.Match, o.HideMatch...); o.ReplaceOlder.Or(false) && o.HideOlder.Enabled.Maybe(true) {
		diags.Errorf(o.At("replace-older-comments"), "older comments cannot be both replaced and hidden").Fix("remove one of the two keys")
	}
}

// HideComment is the settings of hide-comment.
type HideComment struct {
	OnItem
	Kinds
	Hiding
}

func (o *HideComment) traits(c *Config) traits {
	return traits{max: 5, scopes: o.scopes(c, cmp.Or(o.Target, wildcard))}
}

func (o *HideComment) resolve(*Config, Context, *diag.List) { o.Target = cmp.Or(o.Target, wildcard) }

type commentArgs struct {
	Body      prose  `json:"body" aw:"required" doc:"The comment, in Markdown."`
	ReplyTo   string `json:"reply_to_id" doc:"In a discussion, the GraphQL ID of the comment to reply to."`
	CommentID string `json:"comment_id" doc:"ID of a comment to edit instead, where the workflow offers one."`
	Target    string `json:"target" aw:"enum=status" doc:"Write into this run's status comment, if the item has one."`
}

func (o *AddComment) tools() []*tool {
	check := func(_ *call, a *commentArgs) error {
		if a.CommentID != "" && !slices.Contains(o.CommentIDs.with(), a.CommentID) {
			return errors.New("this workflow does not let you edit that comment (allows-comment-ids)")
		}
		text := strings.ToLower(string(a.Body))
		if links, limit := strings.Count(text, "https://")+strings.Count(text, "http://"), cmp.Or(o.MaxLinks, 50); links > limit {
			return fmt.Errorf("body has %d web addresses, and the limit is %d (max-links)", links, limit)
		}
		return nil
	}
	return define(tool{about: "Comment on an issue, a pull request or a discussion.", on: o.subjects(), number: "item_number", creates: true}, check, o.apply)
}

// rewritten returns the ID of the comment to edit instead of adding one, or "". Comments in a discussion are only added.
func (o *AddComment) rewritten(c *call, a *commentArgs) (string, error) {
	switch id := status.Load(c.job).CommentID; {
	case a.CommentID != "" || c.item.kind() == trigger.Discussion:
		return a.CommentID, nil
	case a.Target != "" && id != "" && c.isTriggering():
		return id, nil
	case !o.ReplaceOlder.Or(false):
		return "", nil
	}
	own, err := search(c.comments(), 0, func(old *item) bool { return old.bears(c.ownMarker()) })
	// What an earlier attempt wrote for this request is found again, and what this run wrote for another stays.
	if slices.ContainsFunc(own, func(old *item) bool { return old.bears(c.requestMarker()) }) {
		return "", nil
	}
	if own = slices.DeleteFunc(own, func(old *item) bool { return old.bears(c.runMarker()) }); len(own) == 0 {
		return "", err
	}
	return fmt.Sprint(own[len(own)-1].ID), nil
}

// isTriggering reports whether the call's target is the item that the run is about.
func (c *call) isTriggering() bool { return c.number == c.event.Number && c.repo.Is(c.event.Repo) }

func (o *AddComment) apply(c *call, a *commentArgs) error {
	var made *item
	id, err := o.rewritten(c, a)
	if id != "" {
		made, err = c.send(http.MethodPatch, c.repo.Path("issues", "comments", id), tree.S("body", c.compose(a.Body)))
	} else if err == nil {
		if asked := c.event.Comment; asked != nil && c.isTriggering() {
			a.ReplyTo = cmp.Or(a.ReplyTo, asked.NodeID)
		}
		made, err = c.comment(c.compose(a.Body), a.ReplyTo)
	}
	if err != nil {
		return err
	}
	c.outcome.URL, c.outcome.ID = made.URL, made.NodeID
	c.result("comment_url", made.URL)
	if c.result("comment_id", made.ID); made.ID == 0 {
		c.result("comment_id", made.NodeID)
	}
	if id != "" && id == status.Load(c.job).CommentID {
		c.result(StatusOutput, true)
	}
	if o.HideOlder != nil && o.HideOlder.Enabled.Or(true) && o.AllowedReasons.permits("reason", "outdated") == nil {
		c.attempt("hiding older comments", o.hideOlder(c))
	}
	return nil
}

func (o *AddComment) hideOlder(c *call) error {
	markers := []string{c.ownMarker()}
	for _, workflow := range o.HideOlder.Match.with() {
		markers = append(markers, marker("workflow-id", workflow))
	}
	older, err := search(c.comments(), 0, func(old *item) bool {
		return slices.ContainsFunc(markers, old.bears) && !strings.Contains(old.Body, c.runMarker())
	})
	// REST does not say which are hidden already. All but the last few were, by the runs that followed them.
	const most = 20
	for _, old := range older[max(len(older)-most, 0):] {
		err = errors.Join(err, c.hide(old.NodeID, "outdated"))
	}
	return err
}

func (c *call) hide(id, reason string) error {
	return c.mutate("minimizeComment", "", nil, tree.S("subjectId", id), tree.S("classifier", strings.ToUpper(reason)))
}

func (c *call) comments() posts {
	if c.item.kind() == trigger.Discussion {
		return c.discussionComments()
	}
	return c.posts(c.path("comments"))
}

// comment posts body, which must hold the call's request marker, on its item. In a discussion it may be a reply.
func (c *call) comment(body, replyTo string) (*item, error) {
	return c.once(c.comments(), 0, func() (*item, error) {
		if c.item.kind() == trigger.Discussion {
			return c.commentOnDiscussion(body, replyTo)
		}
		return c.send(http.MethodPost, c.path("comments"), tree.S("body", body))
	})
}

type hideArgs struct {
	CommentID string `json:"comment_id" aw:"required" doc:"The comment's GraphQL ID (node_id), such as IC_kwDO…, or its number."`
	Reason    string `json:"reason" aw:"enum=SPAM|ABUSE|OFF_TOPIC|OUTDATED|RESOLVED|LOW_QUALITY" doc:"Why it is hidden."`
}

func (o *HideComment) tools() []*tool {
	check := func(_ *call, a *hideArgs) error {
		a.Reason = cmp.Or(a.Reason, cmp.Or(o.AllowedReasons...), "spam")
		return o.AllowedReasons.permits("reason", a.Reason)
	}
	return define(tool{about: "Collapse a comment." + mention("Reasons", o.AllowedReasons), on: o.subjects()}, check, o.apply)
}

func (o *HideComment) apply(c *call, a *hideArgs) error {
	if number, err := strconv.Atoi(a.CommentID); err == nil {
		var comment item
		if err := c.api.Get(c.ctx, c.repo.Path("issues", "comments", number), &comment); err != nil {
			return err
		}
		a.CommentID = comment.NodeID
	}
	if err := c.adoptNode(a.CommentID); err != nil {
		return err
	}
	return c.hide(a.CommentID, a.Reason)
}

// adoptNode makes the item that holds a comment or a thread the target. An ID alone could be from any repository.
func (c *call) adoptNode(id string) error {
	type holder struct {
		Number     int
		Repository struct{ NameWithOwner string }
	}
	var data struct {
		Node struct{ Issue, PullRequest, Discussion holder }
	}
	const where = " { number repository { nameWithOwner } } }"
	err := c.api.GraphQL(c.ctx, "query Holder($id: ID!) { node(id: $id) { ... on IssueComment { issue"+where+
		" ... on DiscussionComment { discussion"+where+" ... on PullRequestReviewComment { pullRequest"+where+
		" ... on PullRequestReviewThread { pullRequest"+where+" } }", tree.Map(tree.S("id", id)), &data)
	found := cmp.Or(data.Node.Issue, data.Node.PullRequest, data.Node.Discussion)
	if err != nil || found.Number == 0 {
		return cmp.Or(err, fmt.Errorf("%.60q is not the ID of a comment or a thread", id))
	}
	return c.adopt(found.Repository.NameWithOwner, found.Number)
}
