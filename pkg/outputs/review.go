package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Reviewing holds the key of the outputs that make up a review.
type Reviewing struct {
	CommitID string `json:"commit-id,omitempty" doc:"The commit that the review is of. Default: the pull request's head when the run started."`
}

// CreateReviewComment is the settings of create-pull-request-review-comment.
type CreateReviewComment struct {
	OnItem
	Reviewing
	Side string `json:"side,omitempty" aw:"enum=LEFT|RIGHT" doc:"Side of the diff unless the agent says. Default: RIGHT."`
}

func (o *CreateReviewComment) traits(*Config) traits {
	return traits{max: 10, scopes: permission.Writes(permission.PullRequests)}
}

// SubmitReview is the settings of submit-pull-request-review.
type SubmitReview struct {
	OnItem
	Reviewing
	AllowedEvents  List `json:"allowed-events,omitempty" aw:"enum=APPROVE|COMMENT|REQUEST_CHANGES" doc:"Verdicts that the agent may give. Default: all."`
	SupersedeOlder bool `json:"supersede-older-reviews,omitempty" doc:"After a review with no findings, dismiss the requests for changes that earlier runs made."`
}

func (o *SubmitReview) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.PullRequests)}
}

// review gathers a run's comments on one pull request, and its verdict, so that they arrive as one.
type review struct {
	// call is the verdict's, or else the first comment's.
	call     *call
	verdict  verdictArgs
	comments []*lineArgs
	keys     string
}

type lineArgs struct {
	Path      string `json:"path" aw:"required" doc:"The file, from the root of the repository."`
	Line      int    `json:"line" aw:"required" doc:"A line of the diff; the last, for a range."`
	Body      prose  `json:"body" aw:"required" doc:"The comment, in Markdown."`
	StartLine int    `json:"start_line,omitempty" doc:"The first line of a range."`
	Side      string `json:"side" aw:"enum=LEFT|RIGHT" doc:"LEFT for the old text, RIGHT for the new."`
	StartSide string `json:"start_side,omitempty" aw:"enum=LEFT|RIGHT" doc:"The side of start_line, if it is another."`
}

func (o *CreateReviewComment) tools() []*tool {
	check := func(_ *call, a *lineArgs) error {
		if a.Line < 1 || a.StartLine < 0 || a.StartLine > a.Line {
			return errors.New("line must be at least 1, and no less than start_line")
		}
		a.Side = cmp.Or(a.Side, o.Side, "RIGHT")
		if a.StartSide = cmp.Or(a.StartSide, a.Side); a.StartLine == 0 || a.StartLine == a.Line {
			a.StartLine, a.StartSide = 0, ""
		}
		return nil
	}
	t := onPull("Comment on lines of a pull request. All such comments arrive as one review.")
	t.relays = true
	return define(t, check, func(c *call, a *lineArgs) error {
		r := c.review()
		r.comments = append(r.comments, a)
		return nil
	})
}

type verdictArgs struct {
	Body  prose  `json:"body" doc:"The summary, in Markdown."`
	Event string `json:"event" also:"action" aw:"enum=APPROVE|REQUEST_CHANGES|COMMENT" doc:"The verdict. Default: COMMENT."`
}

func (o *SubmitReview) tools() []*tool {
	check := func(_ *call, a *verdictArgs) error {
		if a.Event = cmp.Or(a.Event, "COMMENT"); a.Event == "REQUEST_CHANGES" && a.Body == "" {
			return errors.New("a request for changes needs a body")
		}
		return o.AllowedEvents.permits("event", a.Event)
	}
	t := onPull("Submit a review of a pull request, with your comments on its lines." + mention("Events", o.AllowedEvents))
	t.relays = true
	return define(t, check, func(c *call, a *verdictArgs) error {
		r := c.review()
		r.call, r.verdict = c, verdictArgs{prose(paragraphs(string(r.verdict.Body), string(a.Body))), a.Event}
		return nil
	})
}

func (c *call) review() *review {
	name := fmt.Sprint("the review of ", c.repo, "#", c.number)
	if c.reviews[name] == nil {
		c.reviews[name] = &review{call: c, verdict: verdictArgs{Event: "COMMENT"}}
		c.finishers[name] = c.reviews[name].submit
	}
	c.reviews[name].keys += c.key
	return c.reviews[name]
}

func (r *review) submit() error {
	c := r.call
	if r.verdict == (verdictArgs{Event: "COMMENT"}) && len(r.comments) == 0 {
		return skipf("it says nothing")
	}
	c.key = c.keyFor([]byte(r.keys))
	err := c.submitReview(r.verdict.Event, c.compose(r.verdict.Body), r.comments)
	if github.Status(err) == http.StatusUnprocessableEntity && len(r.comments) > 0 {
		// One comment outside the diff fails them all. In the summary, none is lost.
		c.attempt("moving the comments into the summary", err)
		texts := []string{string(r.verdict.Body)}
		for _, comment := range r.comments {
			texts = append(texts, fmt.Sprintf("**%s:%d**", c.policy().Line(comment.Path), comment.Line), string(comment.Body))
		}
		err = c.submitReview(r.verdict.Event, c.compose(prose(c.policy().Text(paragraphs(texts...)))), nil)
	}
	if settings, ok := c.tool.output.(*SubmitReview); ok && err == nil && settings.SupersedeOlder && r.verdict.Event != "REQUEST_CHANGES" && len(r.comments) == 0 {
		c.attempt("dismissing older reviews", c.dismiss("A later review replaces this one.", func(old *item) bool {
			return old.State == "CHANGES_REQUESTED" && old.bears(c.ownMarker()) && !strings.Contains(old.Body, c.requestMarker())
		}))
	}
	return err
}

// seenHead returns the commit of the target that the agent was given, or the last one of any other pull request.
func (c *call) seenHead() (string, error) {
	if !c.isTriggering() {
		return c.item.Head.SHA, nil
	}
	seen, err := c.event.Head(c.job)
	return cmp.Or(seen, c.item.Head.SHA), err
}

func (c *call) submitReview(event, body string, comments []*lineArgs) error {
	path := c.repo.Path("pulls", c.number, "reviews")
	// Lines are numbered as in the commit that the agent saw, which may no longer be the last.
	commit, err := c.seenHead()
	if err != nil {
		return err
	}
	commit = cmp.Or(cmp.Or(c.config.SubmitReview, &SubmitReview{}).CommitID, cmp.Or(c.config.CreateReviewComment, &CreateReviewComment{}).CommitID, commit)
	submit := func(event string) (made *item, err error) {
		err = c.api.Do(c.ctx, http.MethodPost, path, struct {
			Commit   string      `json:"commit_id,omitempty"`
			Event    string      `json:"event"`
			Body     string      `json:"body"`
			Comments []*lineArgs `json:"comments,omitempty"`
		}{commit, event, body, comments}, &made)
		return made, err
	}
	_, err = c.once(c.posts(path), 0, func() (*item, error) {
		made, err := submit(event)
		if github.Status(err) == http.StatusUnprocessableEntity && strings.Contains(err.Error(), "own pull request") {
			c.attempt("commenting instead", err)
			return submit("COMMENT")
		}
		return made, err
	})
	return err
}

func (c *call) dismiss(message string, match func(*item) bool) error {
	found, err := search(c.posts(c.repo.Path("pulls", c.number, "reviews")), 0, match)
	if err == nil && len(found) == 0 && c.tool.output == c.config.DismissReview {
		return skipf("#%d has no such review by an agentic workflow", c.number)
	}
	for _, review := range found {
		err = errors.Join(err, c.do(http.MethodPut, c.repo.Path("pulls", c.number, "reviews", review.ID, "dismissals"), tree.S("message", message)))
	}
	return err
}

// DismissReview is the settings of dismiss-pull-request-review.
type DismissReview struct{ OnItem }

func (o *DismissReview) traits(*Config) traits {
	return traits{max: 10, scopes: permission.Writes(permission.PullRequests)}
}

type dismissArgs struct {
	ReviewID      reference `json:"review_id" doc:"The review's ID, or auto for every approval and request for changes. Default: every request for changes."`
	Author        string    `json:"author" doc:"Dismiss only the reviews of this login."`
	Justification prose     `json:"justification" aw:"required" doc:"Why it no longer holds."`
}

func (o *DismissReview) tools() []*tool {
	return define(onPull("Dismiss a review that an agentic workflow submitted. A person's review cannot be dismissed."), nil, func(c *call, a *dismissArgs) error {
		return c.dismiss(string(a.Justification), func(review *item) bool {
			named := a.ReviewID == "auto" || string(a.ReviewID) == fmt.Sprint(review.ID)
			chosen := named && review.State == "APPROVED" || (named || a.ReviewID == "") && review.State == "CHANGES_REQUESTED"
			return chosen && strings.EqualFold(cmp.Or(a.Author, review.User.Login), review.User.Login) && review.bears("<!-- gh-aw-workflow-id: ")
		})
	})
}
