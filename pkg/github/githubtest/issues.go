package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Issue is an issue, or a pull request when Pull is set.
type Issue struct {
	ID          int64     `json:"id"`
	NodeID      string    `json:"node_id"`
	Number      int       `json:"number"`
	Title       string    `json:"title"`
	Body        string    `json:"body"`
	State       string    `json:"state"`
	StateReason string    `json:"state_reason,omitempty"`
	Locked      bool      `json:"locked"`
	User        User      `json:"user"`
	Association string    `json:"author_association"`
	Labels      []Label   `json:"labels"`
	Assignees   []User    `json:"assignees"`
	HTMLURL     string    `json:"html_url"`
	RepoURL     string    `json:"repository_url"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	Pull        *Pull     `json:"pull_request,omitempty"`

	Comments  []*Comment `json:"-"`
	SubIssues []*Issue   `json:"-"`
	Reactions []string   `json:"-"`
}

// Comment is a comment on an issue or a pull request.
type Comment struct {
	ID          int64     `json:"id"`
	NodeID      string    `json:"node_id"`
	Body        string    `json:"body"`
	User        User      `json:"user"`
	Association string    `json:"author_association"`
	HTMLURL     string    `json:"html_url"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`

	Reactions []string `json:"-"`
	// Hidden is the reason for which the comment was minimised.
	Hidden string `json:"-"`
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// AddIssue adds an issue, filling in what it leaves out. The default author is octocat.
func (r *Repo) AddIssue(issue Issue) *Issue {
	if issue.Number == 0 {
		issue.Number = r.NextNumber()
	}
	r.lastNumber = max(r.lastNumber, issue.Number)
	issue.ID = r.server.NextID()
	issue.NodeID, issue.HTMLURL = fmt.Sprint("I_", issue.ID), fmt.Sprint(r.URL(), "/issues/", issue.Number)
	if issue.Pull != nil {
		issue.NodeID, issue.HTMLURL = fmt.Sprint("PR_", issue.ID), fmt.Sprint(r.URL(), "/pull/", issue.Number)
		issue.Pull.Base, issue.Pull.URL = cmp.Or(issue.Pull.Base, "main"), r.server.URL+r.Path("pulls", issue.Number)
	}
	issue.RepoURL, issue.State = r.server.URL+r.Path(), cmp.Or(issue.State, "open")
	issue.User = NewUser(cmp.Or(issue.User.Login, "octocat"))
	issue.Association = cmp.Or(issue.Association, r.association(issue.User.Login))
	issue.CreatedAt, issue.UpdatedAt = cmp.Or(issue.CreatedAt, now()), cmp.Or(issue.UpdatedAt, issue.CreatedAt, now())
	issue.Labels, issue.Assignees = r.labels(issue.LabelNames()), append([]User{}, issue.Assignees...)
	r.Issues = append(r.Issues, &issue)
	return &issue
}

func (r *Repo) association(login string) string {
	if r.Roles[login] != "" {
		return "COLLABORATOR"
	}
	return "NONE"
}

// Issue returns the issue or pull request with a number, or nil.
func (r *Repo) Issue(number int) *Issue {
	for _, issue := range r.Issues {
		if issue.Number == number {
			return issue
		}
	}
	return nil
}

// AddComment adds a comment to an issue or pull request.
func (r *Repo) AddComment(issue *Issue, login, body string) *Comment {
	id := r.server.NextID()
	comment := &Comment{
		ID: id, NodeID: fmt.Sprint("IC_", id), Body: body, User: NewUser(login), Association: r.association(login),
		HTMLURL: fmt.Sprint(issue.HTMLURL, "#issuecomment-", id), CreatedAt: now(), UpdatedAt: now(),
	}
	issue.Comments, issue.UpdatedAt = append(issue.Comments, comment), now()
	return comment
}

// HandleIssue adds a route for the issue or pull request that {number} names. The token needs
// "issues" for the one and "pull-requests" for the other: to read for a GET, else to write.
func (s *Server) HandleIssue(pattern string, handle func(*Call, *Issue) Answer) {
	s.Handle(pattern, "", func(c *Call) Answer {
		issue := c.Repo.Issue(c.Int("number"))
		if issue == nil || issue.Pull == nil && strings.Contains(pattern, "/pulls/") {
			return NotFound()
		}
		return c.guard(issue, func() Answer { return handle(c, issue) })
	})
}

func (c *Call) guard(issue *Issue, handle func() Answer) Answer {
	scope, level := "issues", ":write"
	if issue.Pull != nil {
		scope = "pull-requests"
	}
	if c.Method == http.MethodGet {
		level = ":read"
	}
	if c.Token != "" && !c.May(scope+level) {
		return c.Forbid(scope + level)
	}
	return handle()
}

func (s *Server) handleComment(pattern string, handle func(*Call, *Issue, *Comment) Answer) {
	s.Handle(pattern, "", func(c *Call) Answer {
		for _, issue := range c.Repo.Issues {
			for _, comment := range issue.Comments {
				if comment.ID == int64(c.Int("id")) {
					return c.guard(issue, func() Answer { return handle(c, issue, comment) })
				}
			}
		}
		return NotFound()
	})
}

func (s *Server) issueRoutes() {
	const issues = " /repos/{owner}/{repo}/issues"
	s.Handle("GET"+issues, "issues:read", func(c *Call) Answer { return OK(Page(c, listIssues(c))) })
	s.Handle("POST"+issues, "issues:write", func(c *Call) Answer {
		issue := Issue{User: NewUser(Bot)}
		if problem := edit(c, &issue); problem != "" {
			return Invalid(problem)
		}
		return Created(c.Repo.AddIssue(issue))
	})
	s.HandleIssue("GET"+issues+"/{number}", func(_ *Call, issue *Issue) Answer { return OK(issue) })
	s.HandleIssue("PATCH"+issues+"/{number}", func(c *Call, issue *Issue) Answer {
		if problem := edit(c, issue); problem != "" {
			return Invalid(problem)
		}
		return OK(issue)
	})
	for _, method := range []string{http.MethodPut, http.MethodDelete} {
		s.HandleIssue(method+issues+"/{number}/lock", func(_ *Call, issue *Issue) Answer {
			issue.Locked = method == http.MethodPut
			return NoContent()
		})
	}
	s.HandleIssue("POST"+issues+"/{number}/reactions", func(c *Call, issue *Issue) Answer { return react(c, &issue.Reactions) })
	s.HandleIssue("GET"+issues+"/{number}/comments", func(c *Call, issue *Issue) Answer { return OK(Page(c, issue.Comments)) })
	s.HandleIssue("POST"+issues+"/{number}/comments", func(c *Call, issue *Issue) Answer {
		return withBody(c, func(body string) Answer { return Created(c.Repo.AddComment(issue, Bot, body)) })
	})
	s.handleComment("GET"+issues+"/comments/{id}", func(_ *Call, _ *Issue, comment *Comment) Answer { return OK(comment) })
	s.handleComment("PATCH"+issues+"/comments/{id}", func(c *Call, _ *Issue, comment *Comment) Answer {
		return withBody(c, func(body string) Answer {
			comment.Body, comment.UpdatedAt = body, now()
			return OK(comment)
		})
	})
	s.handleComment("DELETE"+issues+"/comments/{id}", func(_ *Call, issue *Issue, comment *Comment) Answer {
		issue.Comments = slices.DeleteFunc(issue.Comments, func(other *Comment) bool { return other == comment })
		return NoContent()
	})
	s.handleComment("POST"+issues+"/comments/{id}/reactions", func(c *Call, _ *Issue, comment *Comment) Answer {
		return react(c, &comment.Reactions)
	})
}

// GitHub's limits, in characters.
const (
	maxTitle = 256
	maxBody  = 65536
)

func withBody(c *Call, use func(string) Answer) Answer {
	var in struct{ Body string }
	if c.Decode(&in); strings.TrimSpace(in.Body) == "" || utf8.RuneCountInString(in.Body) > maxBody {
		return Invalid("body is blank or too long (maximum is 65536 characters)")
	}
	return use(in.Body)
}

func react(c *Call, reactions *[]string) Answer {
	var in struct{ Content string }
	c.Decode(&in)
	answer := OK(Object{"id": c.Server.NextID(), "content": in.Content})
	if !slices.Contains(*reactions, in.Content) {
		*reactions, answer.Status = append(*reactions, in.Content), http.StatusCreated
	}
	return answer
}

// edit applies the fields that a request sets, or says why it can't.
func edit(c *Call, issue *Issue) (problem string) {
	in := struct {
		Title, Body, State string
		StateReason        string `json:"state_reason"`
		Labels, Assignees  choices
	}{Title: issue.Title, Body: issue.Body, State: issue.State, StateReason: issue.StateReason}
	c.Decode(&in)
	switch {
	case strings.TrimSpace(in.Title) == "" || utf8.RuneCountInString(in.Title) > maxTitle:
		return "title is blank or too long (maximum is 256 characters)"
	case utf8.RuneCountInString(in.Body) > maxBody:
		return "body is too long (maximum is 65536 characters)"
	}
	issue.Title, issue.Body, issue.State, issue.StateReason, issue.UpdatedAt = in.Title, in.Body, in.State, in.StateReason, now()
	if in.Labels != nil {
		issue.Labels = c.Repo.labels(in.Labels)
	}
	if in.Assignees != nil {
		issue.Assignees = []User{}
		for _, login := range in.Assignees {
			issue.Assignees = append(issue.Assignees, NewUser(login))
		}
	}
	return ""
}

// listIssues applies the filters and the order of a list of issues or pull requests.
func listIssues(c *Call) []*Issue {
	state, creator := cmp.Or(c.Query.Get("state"), "open"), c.Query.Get("creator")
	since, _ := time.Parse(time.RFC3339, c.Query.Get("since"))
	labels := strings.FieldsFunc(c.Query.Get("labels"), func(r rune) bool { return r == ',' })
	issues := slices.DeleteFunc(slices.Clone(c.Repo.Issues), func(issue *Issue) bool {
		return state != "all" && issue.State != state || creator != "" && issue.User.Login != creator || issue.UpdatedAt.Before(since) ||
			slices.ContainsFunc(labels, func(name string) bool { return findLabel(issue.Labels, name) < 0 })
	})
	if c.Query.Get("direction") != "asc" {
		slices.Reverse(issues)
	}
	return issues
}
