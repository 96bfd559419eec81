package githubtest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
)

// Repo is a repository. Its default branch is main.
type Repo struct {
	github.Repo
	ID      int64
	Private bool
	// Roles maps a login to admin, maintain, write, triage, read or a custom role based on write.
	Roles map[string]string
	// Issues holds issues and pull requests, oldest first.
	Issues      []*Issue
	Labels      []Label
	Discussions []*Discussion
	Actions

	server     *Server
	dir        string
	lastNumber int
}

// AddRepo adds an empty public repository.
func (s *Server) AddRepo(fullName string) *Repo {
	s.t.Helper()
	name, err := github.ParseRepo(fullName)
	if err != nil {
		s.t.Fatal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	repo := &Repo{Repo: name, ID: s.NextID(), Roles: map[string]string{}, server: s}
	repo.labels([]string{"bug"}) // One of those that GitHub gives a new repository.
	s.repos[strings.ToLower(fullName)] = repo
	return repo
}

// Repo returns the repository with an owner/name, or nil.
func (s *Server) Repo(fullName string) *Repo { return s.repos[strings.ToLower(fullName)] }

// URL is the address of the repository's page, and of its git remote.
func (r *Repo) URL() string { return r.server.URL + "/" + r.String() }

// NextNumber returns the next of the numbers that issues, pull requests and discussions share.
func (r *Repo) NextNumber() int {
	r.lastNumber++
	return r.lastNumber
}

// JSON returns the repository as the API and event payloads show it.
func (r *Repo) JSON() Object {
	visibility := "public"
	if r.Private {
		visibility = "private"
	}
	return Object{
		"id": r.ID, "node_id": fmt.Sprint("R_", r.ID), "name": r.Name, "full_name": r.String(), "owner": NewUser(r.Owner),
		"private": r.Private, "visibility": visibility, "fork": false, "default_branch": "main",
		"html_url": r.URL(), "clone_url": r.URL() + ".git", "has_issues": true, "has_discussions": true,
	}
}

// User is an account.
type User struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

// NewUser returns a person, or an app when login ends in "[bot]".
func NewUser(login string) User {
	if strings.HasSuffix(login, "[bot]") {
		return User{login, "Bot"}
	}
	return User{login, "User"}
}

func (s *Server) repoRoutes() {
	const repo = "GET /repos/{owner}/{repo}"
	s.Handle(repo, "", func(c *Call) Answer { return OK(c.Repo.JSON()) })
	s.Handle(repo+"/collaborators/{user}/permission", "", getPermission)
	s.Handle(repo+"/contents", "contents:read", getContents)
	s.Handle(repo+"/contents/{path...}", "contents:read", getContents)
	s.Handle(repo+"/commits/{ref...}", "contents:read", getCommit)
	s.Handle(repo+"/git/blobs/{sha}", "contents:read", func(c *Call) Answer {
		content, err := c.Repo.run("", "cat-file", "blob", c.Param("sha"))
		if err != nil {
			return NotFound()
		} else if strings.Contains(c.Header.Get("Accept"), ".raw") {
			return OK([]byte(content))
		}
		return OK(Object{"sha": c.Param("sha"), "size": len(content), "encoding": "base64", "content": []byte(content)})
	})
	s.Handle(repo+"/branches/{branch...}", "contents:read", func(c *Call) Answer {
		sha := c.Repo.Resolve("refs/heads/" + c.Param("branch"))
		if sha == "" {
			return NotFound()
		}
		return OK(Object{"name": c.Param("branch"), "commit": Object{"sha": sha}, "protected": false})
	})
}

func getPermission(c *Call) Answer {
	role := c.Repo.Roles[c.Param("user")]
	if role == "" && !c.Repo.Private {
		role = "read"
	}
	level := "write"
	switch role {
	case "", "admin", "read":
		level = cmp.Or(role, "none")
	case "triage":
		level = "read"
	}
	return OK(Object{"permission": level, "role_name": role, "user": NewUser(c.Param("user"))})
}

func getCommit(c *Call) Answer {
	sha := c.Repo.Resolve(c.Param("ref"))
	switch {
	case sha == "":
		return Refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+c.Param("ref"))
	case strings.HasSuffix(c.Header.Get("Accept"), ".sha"):
		return OK([]byte(sha))
	}
	parts := strings.SplitN(c.Repo.Git("log", "-1", "--format=%cI%n%an%n%B", sha), "\n", 3)
	who := Object{"name": parts[1], "date": parts[0]}
	return OK(Object{
		"sha": sha, "html_url": c.Repo.URL() + "/commit/" + sha,
		"commit": Object{"message": parts[2], "author": who, "committer": who},
	})
}

func getContents(c *Call) Answer {
	name, sha := c.Param("path"), c.Repo.Resolve(cmp.Or(c.Query.Get("ref"), "main"))
	if sha == "" {
		return Refuse(http.StatusNotFound, "No commit found for the ref "+c.Query.Get("ref"))
	}
	if content, ok := c.Repo.File(sha, name); ok {
		if strings.Contains(c.Header.Get("Accept"), ".raw") {
			return OK([]byte(content))
		}
		entry := c.Repo.entries(sha, name)[0]
		entry["encoding"], entry["content"] = "base64", base64.StdEncoding.EncodeToString([]byte(content))
		return OK(entry)
	}
	if entries := c.Repo.entries(sha, cmp.Or(name, ".")+"/"); len(entries) > 0 {
		return OK(entries)
	}
	return NotFound()
}

func (r *Repo) entries(sha, pathspec string) (entries []Object) {
	listing, _ := r.run("", "ls-tree", "-z", "--long", sha, "--", pathspec)
	for line := range strings.SplitSeq(listing, "\x00") {
		if about, name, ok := strings.Cut(line, "\t"); ok {
			fields, kind := strings.Fields(about), "file"
			if fields[1] == "tree" {
				kind = "dir"
			}
			size, _ := strconv.Atoi(fields[3])
			entries = append(entries, Object{"type": kind, "name": path.Base(name), "path": name, "sha": fields[2], "size": size})
		}
	}
	return entries
}
