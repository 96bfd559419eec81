package githubtest

import (
	"cmp"
	"fmt"
	"strings"
)

// Pull is what a pull request has beyond an [Issue].
type Pull struct {
	URL string `json:"url"`
	// Head and Base are branches. Base defaults to main.
	Head string `json:"-"`
	Base string `json:"-"`
	// Fork is the repository of Head, when that is another one.
	Fork   *Repo `json:"-"`
	Draft  bool  `json:"-"`
	Merged bool  `json:"-"`
	// Reviewers are the people and teams whose reviews were asked for.
	Reviewers []string  `json:"-"`
	Reviews   []*Review `json:"-"`
}

// AddPull adds an issue whose Pull is set, and points refs/pull/N/head at its branch if that exists.
func (r *Repo) AddPull(issue Issue) *Issue {
	pull := r.AddIssue(issue)
	if head := cmp.Or(pull.Pull.Fork, r); head.Resolve("refs/heads/"+pull.Pull.Head) != "" {
		r.Git("fetch", "--quiet", head.Dir(), fmt.Sprintf("+refs/heads/%s:refs/pull/%d/head", pull.Pull.Head, pull.Number))
	}
	return pull
}

// PullJSON returns a pull request as the pulls API and event payloads show it.
func (r *Repo) PullJSON(issue *Issue) any {
	side := func(repo *Repo, branch string) Object {
		return Object{"ref": branch, "label": repo.Owner + ":" + branch, "sha": repo.Resolve("refs/heads/" + branch), "repo": repo.JSON()}
	}
	plain, pull := *issue, issue.Pull
	plain.Pull = nil
	return struct {
		Issue
		Head   Object `json:"head"`
		Base   Object `json:"base"`
		Draft  bool   `json:"draft"`
		Merged bool   `json:"merged"`
	}{plain, side(cmp.Or(pull.Fork, r), pull.Head), side(r, pull.Base), pull.Draft, pull.Merged}
}

func (s *Server) pullRoutes() {
	const pulls = " /repos/{owner}/{repo}/pulls"
	s.Handle("GET"+pulls, "pull-requests:read", listPulls)
	s.Handle("POST"+pulls, "pull-requests:write", createPull)
	s.HandleIssue("GET"+pulls+"/{number}", func(c *Call, issue *Issue) Answer { return OK(c.Repo.PullJSON(issue)) })
	s.HandleIssue("PATCH"+pulls+"/{number}", func(c *Call, issue *Issue) Answer {
		if problem := edit(c, issue); problem != "" {
			return Invalid(problem)
		}
		return OK(c.Repo.PullJSON(issue))
	})
	s.HandleIssue("GET"+pulls+"/{number}/files", func(c *Call, issue *Issue) Answer {
		head := "refs/heads/" + issue.Pull.Head
		if issue.Pull.Fork != nil {
			head = fmt.Sprintf("refs/pull/%d/head", issue.Number)
		}
		var files []Object
		names, _ := c.Repo.run("", "diff", "--name-only", "-z", issue.Pull.Base+"..."+head)
		for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
			_, patch, _ := strings.Cut(c.Repo.Git("diff", issue.Pull.Base+"..."+head, "--", name), "\n@@")
			files = append(files, Object{"filename": name, "status": "modified", "patch": "@@" + patch})
		}
		return OK(Page(c, files))
	})
}

func listPulls(c *Call) Answer {
	// GitHub ignores a head filter that lacks its "owner:".
	owner, head, _ := strings.Cut(c.Query.Get("head"), ":")
	base := c.Query.Get("base")
	var pulls []any
	for _, issue := range listIssues(c) {
		if pull := issue.Pull; pull != nil && (head == "" || head == pull.Head && owner == cmp.Or(pull.Fork, c.Repo).Owner) && cmp.Or(base, pull.Base) == pull.Base {
			pulls = append(pulls, c.Repo.PullJSON(issue))
		}
	}
	return OK(Page(c, pulls))
}

func createPull(c *Call) Answer {
	var in struct {
		Head, Base string
		HeadRepo   string `json:"head_repo"`
		Draft      bool
	}
	c.Decode(&in)
	fork := c.Server.Repo(in.HeadRepo)
	holder := cmp.Or(fork, c.Repo)
	in.Head = strings.TrimPrefix(in.Head, holder.Owner+":")
	issue := Issue{User: NewUser(Bot), Pull: &Pull{Head: in.Head, Base: in.Base, Draft: in.Draft, Fork: fork}}
	head, base := holder.Resolve("refs/heads/"+in.Head), c.Repo.Resolve("refs/heads/"+in.Base)
	switch problem := edit(c, &issue); {
	case problem != "":
		return Invalid(problem)
	case head == "" || base == "":
		return Invalid("head or base is invalid")
	case holder.Git("rev-list", base+".."+head) == "":
		return Invalid("No commits between " + in.Base + " and " + in.Head)
	}
	for _, other := range c.Repo.Issues {
		if other.Pull != nil && other.State == "open" && other.Pull.Head == in.Head && other.Pull.Base == in.Base {
			return Invalid("A pull request already exists for " + c.Repo.Owner + ":" + in.Head + ".")
		}
	}
	return Created(c.Repo.PullJSON(c.Repo.AddPull(issue)))
}
