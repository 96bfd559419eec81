package githubtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Label is a label of a repository.
type Label struct {
	Name        string `json:"name"`
	NodeID      string `json:"node_id"`
	Color       string `json:"color"`
	Description string `json:"description"`
}

// Labels returns labels with the given names, for an [Issue].
func Labels(names ...string) (labels []Label) {
	for _, name := range names {
		labels = append(labels, Label{Name: name})
	}
	return labels
}

// LabelNames returns the names of the issue's labels.
func (i *Issue) LabelNames() (names []string) {
	for _, label := range i.Labels {
		names = append(names, label.Name)
	}
	return names
}

// choices are the labels or logins of a request, each a name or an object. One that is only suggested is left out.
type choices []string

func (c *choices) UnmarshalJSON(data []byte) error {
	var entries []json.RawMessage
	err := json.Unmarshal(data, &entries)
	*c = choices{}
	for _, entry := range entries {
		var choice struct {
			Name, Login string
			Suggest     bool
		}
		if json.Unmarshal(entry, &choice.Name) != nil {
			err = errors.Join(err, json.Unmarshal(entry, &choice))
		}
		if !choice.Suggest {
			*c = append(*c, choice.Name+choice.Login)
		}
	}
	return err
}

func findLabel(labels []Label, name string) int {
	return slices.IndexFunc(labels, func(label Label) bool { return strings.EqualFold(label.Name, name) })
}

// labels looks labels up by name. Like GitHub, it creates those that the repository lacks.
func (r *Repo) labels(names []string) []Label {
	labels := []Label{}
	for _, name := range names {
		if findLabel(r.Labels, name) < 0 {
			r.Labels = append(r.Labels, Label{Name: name, NodeID: fmt.Sprint("LA_", r.server.NextID()), Color: "ededed"})
		}
		if findLabel(labels, name) < 0 {
			labels = append(labels, r.Labels[findLabel(r.Labels, name)])
		}
	}
	return labels
}

func (s *Server) labelRoutes() {
	const repo, onIssue = " /repos/{owner}/{repo}", " /repos/{owner}/{repo}/issues/{number}/labels"
	s.Handle("GET"+repo+"/labels", "issues:read pull-requests:read", func(c *Call) Answer { return OK(Page(c, c.Repo.Labels)) })
	s.Handle("GET"+repo+"/labels/{name}", "issues:read pull-requests:read", func(c *Call) Answer {
		if i := findLabel(c.Repo.Labels, c.Param("name")); i >= 0 {
			return OK(c.Repo.Labels[i])
		}
		return NotFound()
	})
	s.Handle("POST"+repo+"/labels", "issues:write pull-requests:write", func(c *Call) Answer {
		label := Label{NodeID: fmt.Sprint("LA_", s.NextID())}
		if c.Decode(&label); findLabel(c.Repo.Labels, label.Name) >= 0 {
			return Invalid("name already_exists")
		}
		c.Repo.Labels = append(c.Repo.Labels, label)
		return Created(label)
	})
	s.HandleIssue("GET"+onIssue, func(c *Call, issue *Issue) Answer { return OK(Page(c, issue.Labels)) })
	for _, method := range []string{http.MethodPost, http.MethodPut} {
		s.HandleIssue(method+onIssue, func(c *Call, issue *Issue) Answer {
			var in struct{ Labels choices }
			if c.Decode(&in); method == http.MethodPost {
				in.Labels = append(issue.LabelNames(), in.Labels...)
			}
			issue.Labels = c.Repo.labels(in.Labels)
			return OK(issue.Labels)
		})
	}
	s.HandleIssue("DELETE"+onIssue+"/{name}", func(c *Call, issue *Issue) Answer {
		i := findLabel(issue.Labels, c.Param("name"))
		if i < 0 {
			return Refuse(http.StatusNotFound, "Label does not exist")
		}
		issue.Labels = slices.Delete(issue.Labels, i, i+1)
		return OK(issue.Labels)
	})
}
