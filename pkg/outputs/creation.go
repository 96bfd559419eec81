package outputs

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// Creation holds the keys of the outputs that open an issue, a discussion or a pull request.
type Creation struct {
	TitlePrefix        string `json:"title-prefix,omitempty" doc:"Text to put before each title."`
	Labels             List   `json:"labels,omitempty" doc:"Labels for each new item."`
	AllowedLabels      List   `json:"allowed-labels,omitempty" doc:"Labels that the agent may add. Default: all."`
	Expires            Expiry `json:"expires,omitempty" doc:"Close the item after this time, such as 7d."`
	BodyFooter         string `json:"body-footer,omitempty" doc:"Template for text after the agent's, whatever footer says."`
	CloseOlderKey      string `json:"close-older-key,omitempty" doc:"Key that tells which older items a new one replaces. Default: the workflow."`
	RequireTemporaryID bool   `json:"require-temporary-id,omitempty" doc:"Refuse a request that gives no temporary_id."`
	Closers
}

// Closers holds the key that frees closing keywords from code spans.
type Closers struct {
	NormalizeClosingKeywords bool `json:"normalize-closing-keywords,omitempty" doc:"Remove the backticks around a phrase such as \"Closes #1\", so that it takes effect."`
}

// creator is an output that embeds [Creation].
type creator interface{ creation() *Creation }

func (o *Creation) creation() *Creation { return o }

// title puts the prefix before a title that lacks it.
func (o *Creation) title(title headline) string {
	if strings.HasPrefix(string(title), strings.TrimSpace(o.TitlePrefix)) {
		return string(title)
	}
	prefix := o.TitlePrefix
	if strings.HasSuffix(prefix, "]") || strings.HasSuffix(prefix, "-") || strings.HasSuffix(prefix, ":") {
		prefix += " "
	}
	return sanitize.Shorten(prefix+string(title), maxTitle)
}

func (o *Creation) about() string {
	return mention("Titles get the prefix", List{o.TitlePrefix}) + mention("Labels that you may add", o.AllowedLabels)
}

// draft holds the arguments of a tool that creates an item.
type draft struct {
	Title  headline `json:"title" aw:"required" doc:"One line that sums it up."`
	Body   prose    `json:"body" aw:"required" doc:"The text, in Markdown, without the title."`
	Labels []string `json:"labels" doc:"Labels beside those that the workflow adds."`
}

func (o *Creation) check(c *call, d *draft) error {
	if o.RequireTemporaryID && c.id == "" {
		return errors.New("this workflow requires a temporary_id")
	}
	return checkLabels(Filter{Allowed: o.AllowedLabels}, d.Labels)
}

// body returns the text of a new item, with the lines by which it later expires or is replaced.
func (o *Creation) body(c *call, text prose) string {
	var key string
	if o.CloseOlderKey != "" {
		key = o.series(c)
	}
	return c.compose(prose(paragraphs(string(text), Render(o.BodyFooter, c.values()))), expiryLine(o.Expires), key)
}

// series returns the marker of the items that follow one another.
func (o *Creation) series(c *call) string {
	if o.CloseOlderKey != "" {
		return marker("close-key", o.CloseOlderKey)
	}
	return c.ownMarker()
}

// older returns the open items of earlier runs, the latest first.
func (o *Creation) older(c *call, kind trigger.Subject) ([]*item, error) {
	return search(c.newest(kind, "open"), manyPages, func(old *item) bool {
		return old.kind() == kind && old.bears(o.series(c)) && !strings.Contains(old.Body, c.runMarker())
	})
}

// closeOlder closes what a new item replaces: what came before it, and only in category if that is given.
func (o *Creation) closeOlder(c *call, made *item, category string) {
	const most = 10
	older, err := o.older(c, made.kind())
	c.attempt("finding older items", err)
	older = slices.DeleteFunc(older, func(old *item) bool { return old.Number > made.Number || !old.inCategory(category) })
	for _, old := range older[:min(len(older), most)] {
		c.attempt("closing "+old.URL, c.on(old).retire(c.compose(prose("Replaced by "+made.URL+"."))))
	}
}

// retire closes the call's item as no longer current, with a comment.
func (c *call) retire(comment string) error {
	if _, err := c.comment(comment, ""); err != nil {
		return err
	}
	return c.close(map[trigger.Subject]string{trigger.Issue: "not_planned", trigger.Discussion: "OUTDATED"}[c.item.kind()])
}

// close closes the call's item. A pull request takes no reason.
func (c *call) close(reason string, more ...tree.Field) error {
	switch c.item.kind() {
	case trigger.Discussion:
		return c.mutate("closeDiscussion", "", nil, tree.S("discussionId", c.item.NodeID), tree.S("reason", reason))
	case trigger.PullRequest:
		return c.do(http.MethodPatch, c.repo.Path("pulls", c.number), tree.S("state", "closed"))
	}
	return c.do(http.MethodPatch, c.path(), append(more, tree.S("state", "closed"), tree.S("state_reason", reason))...)
}
