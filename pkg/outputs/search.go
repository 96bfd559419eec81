package outputs

import (
	"cmp"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// posts is a list that is fetched as it is read.
type posts = iter.Seq2[*item, error]

func (c *call) posts(path string) posts { return github.List[*item](c.ctx, c.api, path, "") }

// newest lists the repository's issues or pull requests in a state, from the latest back.
func (c *call) newest(kind trigger.Subject, state string) posts {
	if kind == trigger.Discussion {
		return c.newestDiscussions(state)
	}
	return c.posts(github.Query(c.repo.Path(map[trigger.Subject]string{trigger.Issue: "issues", trigger.PullRequest: "pulls"}[kind]), "state", state))
}

// How many items a search looks through.
const (
	onePage   = 100
	manyPages = 1000
)

// search returns those of the first limit posts that match.
func search(all posts, limit int, match func(*item) bool) (found []*item, err error) {
	for post, err := range all {
		if err != nil {
			return nil, err
		}
		if match(post) {
			found = append(found, post)
		}
		if limit--; limit == 0 {
			break
		}
	}
	return found, nil
}

// once creates a post unless an earlier attempt at the job did. When an answer is lost, it looks again.
func (c *call) once(all posts, limit int, create func() (*item, error)) (*item, error) {
	find := func() ([]*item, error) {
		return search(all, limit, func(post *item) bool { return strings.Contains(post.Body, c.trailer()) })
	}
	var found []*item
	var err error
	// A tracker's token may be allowed to write and not to search, so it searches only when there can be something to find.
	if c.tool.service == nil || c.isRerun() {
		if found, err = find(); err != nil {
			return nil, err
		}
	}
	if len(found) > 0 {
		c.job.Logf("%s: %s is from an earlier attempt", c.tool.name, found[0].URL)
		return found[0], nil
	}
	made, err := create()
	if failure := (*github.Error)(nil); errors.As(err, &failure) && failure.Transient() {
		if found, _ = find(); len(found) > 0 {
			return found[0], nil
		}
	}
	return made, err
}

// depth is how far back to look for an earlier attempt's item: in the first attempt, there can hardly be one.
func (c *call) depth() int {
	if c.isRerun() {
		return manyPages
	}
	return onePage
}

func (s *session) isRerun() bool { return cmp.Or(s.job.Getenv("GITHUB_RUN_ATTEMPT"), "1") != "1" }

// thread is a discussion, or a comment in one, as GraphQL gives it.
type thread struct {
	ID, URL, Title, Body, AuthorAssociation string
	Number                                  int
	Closed                                  bool
	CreatedAt                               time.Time
	Author                                  account
	Category                                node
	Labels                                  struct{ Nodes []node }
	Replies                                 threads
}

type threads struct {
	Nodes    []thread
	PageInfo pageInfo
}

type pageInfo struct {
	HasNextPage bool
	EndCursor   string
}

const (
	postFields       = "id url body createdAt authorAssociation author { login type: __typename }"
	discussionFields = postFields + " number title closed category { id name slug } labels(first: 100) { nodes { name } }"
	pageFields       = " pageInfo { hasNextPage endCursor }"
)

func (t thread) item() *item {
	return &item{
		NodeID: t.ID, Number: t.Number, Title: t.Title, Body: t.Body, URL: t.URL, CreatedAt: t.CreatedAt, User: t.Author,
		Association: t.AuthorAssociation, Labels: t.Labels.Nodes, category: &t.Category,
		State: map[bool]string{true: "closed", false: "open"}[t.Closed],
	}
}

// paged lists the threads of a connection, each followed by its replies.
func paged(fetch func(cursor tree.Field) (threads, error)) posts {
	return func(yield func(*item, error) bool) {
		for cursor, more := "", true; more; {
			page, err := fetch(tree.S("after", cursor))
			if err != nil {
				yield(nil, err)
				return
			}
			for _, top := range page.Nodes {
				for _, t := range append([]thread{top}, top.Replies.Nodes...) {
					if !yield(t.item(), nil) {
						return
					}
				}
			}
			cursor, more = page.PageInfo.EndCursor, page.PageInfo.HasNextPage
		}
	}
}

func (c *call) newestDiscussions(state string) posts {
	states := map[string][]string{"open": {"OPEN"}, "all": {"OPEN", "CLOSED"}}[state]
	return paged(func(cursor tree.Field) (threads, error) {
		var repo struct{ Discussions threads }
		err := c.query("NewestDiscussions", ", $after: String, $states: [DiscussionState!]",
			"discussions(first: 100, after: $after, states: $states, orderBy: {field: CREATED_AT, direction: DESC}) { nodes { "+discussionFields+" }"+pageFields+" }",
			&repo, cursor, list("states", states))
		return repo.Discussions, err
	})
}

func (c *call) discussionComments() posts {
	return paged(func(cursor tree.Field) (threads, error) {
		var repo struct{ Discussion struct{ Comments threads } }
		err := c.query("DiscussionComments", ", $after: String, $number: Int!", "discussion(number: $number) { comments(first: 50, after: $after) { nodes { "+
			postFields+" replies(last: 50) { nodes { "+postFields+" } } }"+pageFields+" } }", &repo, cursor, tree.F("number", tree.Int(c.number)))
		return repo.Discussion.Comments, err
	})
}

// fetched makes posts of a list that one request returns, and that is asked for again each time that it is read.
func fetched(fetch func() ([]*item, error)) posts {
	return func(yield func(*item, error) bool) {
		all, err := fetch()
		if err != nil {
			yield(nil, err)
			return
		}
		for _, post := range all {
			if !yield(post, nil) {
				return
			}
		}
	}
}
