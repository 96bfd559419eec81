package outputs

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Jira holds the keys of the outputs for Jira Cloud.
type Jira struct{ Common }

// JiraCreate is the settings of jira-create-issue.
type JiraCreate struct{ Jira }

// JiraUpdate is the settings of jira-update-issue.
type JiraUpdate struct{ Jira }

// JiraComment is the settings of jira-add-comment.
type JiraComment struct{ Jira }

// JiraLabel is the settings of jira-add-label.
type JiraLabel struct{ Jira }

const (
	jiraAddress = "JIRA_BASE_URL"
	jiraAPI     = "/rest/api/3"
	// Jira takes 255 characters in a line, and 32,767 in a document, its markup included.
	maxJiraLine, maxJiraDocument = 255, 31_000
)

func (o *Jira) traits(*Config) traits {
	const email, token = "JIRA_USER_EMAIL", "JIRA_API_TOKEN"
	return traits{max: 1, service: &service{
		name: "Jira", address: variable{jiraAddress, "${{ vars." + jiraAddress + " || secrets." + jiraAddress + " }}"},
		credentials: []variable{{email, "${{ secrets." + email + " }}"}, {token, "${{ secrets." + token + " }}"}},
		header: func(getenv func(string) string) (http.Header, error) {
			user, noUser := need(getenv, email)
			password, noPassword := need(getenv, token)
			return basic(user, password), errors.Join(noUser, noPassword)
		},
	}}
}

// jiraText holds the arguments that are an issue's text.
type jiraText struct {
	Description plain `json:"description" doc:"The description, as plain text."`
}

type jiraIssueArgs struct {
	Project string   `json:"project_key" aw:"required" doc:"The project's key, such as ENG."`
	Type    string   `json:"issue_type" aw:"required" doc:"Name of the issue's type, such as Task."`
	Summary headline `json:"summary" aw:"required" doc:"One line that sums it up."`
	jiraText
}

func (o *JiraCreate) tools() []*tool {
	check := func(_ *call, a *jiraIssueArgs) error {
		if !ascii.IsWord(a.Project, "_") {
			return fmt.Errorf("%.40q is not the key of a project", a.Project)
		}
		return checkDocument(a.Description)
	}
	return define(tool{about: "Create an issue in Jira, not on GitHub.", creates: true}, check, func(c *call, a *jiraIssueArgs) error {
		type issue struct {
			Key    string
			Fields struct{ Description json.RawMessage }
		}
		latest := func() (all []*item, err error) {
			var page struct{ Issues []issue }
			jql := `project = "` + a.Project + `" AND creator = currentUser() ORDER BY created DESC`
			err = c.api.Get(c.ctx, github.Query(jiraAPI+"/search/jql", "jql", jql, "fields", "description", "maxResults", strconv.Itoa(onePage)), &page)
			for _, found := range page.Issues {
				all = append(all, c.jiraItem(found.Key, found.Fields.Description))
			}
			return all, err
		}
		return c.post(latest, func() (*item, error) {
			var made issue
			err := c.api.Do(c.ctx, http.MethodPost, jiraAPI+"/issue", tree.Map(tree.F("fields", tree.Map(
				tree.F("project", tree.Map(tree.S("key", a.Project))), tree.F("issuetype", tree.Map(tree.S("name", a.Type))),
				jiraSummary(a.Summary), tree.F("description", c.jiraDocument(a.Description, c.trailer()))))), &made)
			return c.jiraItem(made.Key, nil), err
		})
	})
}

// jiraTarget holds the argument that names an existing issue.
type jiraTarget struct {
	Key string `json:"issue_key" aw:"required" doc:"The issue's key, such as ENG-123, or the temporary_id of one that you asked to create."`
}

// locate returns the issue's path in the API, and notes the issue as the call's outcome.
func (a jiraTarget) locate(c *call) (path string, err error) {
	key := strings.TrimSpace(a.Key)
	if id := reference(key).temporary(); id != "" {
		var made Applied
		made, err = c.madeUnder(id, func(made Applied) bool { return made.Type == "jira_create_issue" })
		key = made.ID
	} else if !ascii.IsWord(key, "-_") {
		err = fmt.Errorf("%.40q is not the key of an issue", key)
	}
	c.outcome.URL, c.outcome.ID = c.jiraItem(key, nil).URL, key
	return jiraAPI + github.Path("issue", key), err
}

// edit sends a change to the issue. Sending it again changes nothing more.
func (a jiraTarget) edit(c *call, kind string, fields ...tree.Field) error {
	path, _ := a.locate(c) // The check has vouched for it.
	return c.do(http.MethodPut, path, tree.F(kind, tree.Map(fields...)))
}

type jiraEditArgs struct {
	jiraTarget
	Summary headline `json:"summary" doc:"The new summary."`
	jiraText
}

func (o *JiraUpdate) tools() []*tool {
	check := func(c *call, a *jiraEditArgs) error {
		_, err := a.locate(c)
		if a.Summary == "" && a.Description == "" {
			return errors.New("summary or description is needed")
		}
		return errors.Join(err, checkDocument(a.Description))
	}
	return define(tool{about: "Replace the summary or the description of an issue in Jira."}, check, func(c *call, a *jiraEditArgs) error {
		if a.Description == "" {
			return a.edit(c, "fields", jiraSummary(a.Summary))
		}
		return a.edit(c, "fields", jiraSummary(a.Summary), tree.F("description", c.jiraDocument(a.Description, "")))
	})
}

type jiraCommentArgs struct {
	jiraTarget
	Body plain `json:"body" aw:"required" doc:"The comment, as plain text."`
}

func (o *JiraComment) tools() []*tool {
	check := func(c *call, a *jiraCommentArgs) error {
		_, err := a.locate(c)
		return errors.Join(err, checkDocument(a.Body))
	}
	return define(tool{about: "Comment on an issue in Jira, not on GitHub."}, check, func(c *call, a *jiraCommentArgs) error {
		path, _ := a.locate(c)
		latest := func() (all []*item, err error) {
			var page struct {
				Comments []struct{ Body json.RawMessage }
			}
			err = c.api.Get(c.ctx, github.Query(path+"/comment", "orderBy", "-created", "maxResults", strconv.Itoa(onePage)), &page)
			for _, comment := range page.Comments {
				all = append(all, c.jiraItem(c.outcome.ID, comment.Body))
			}
			return all, err
		}
		return c.post(latest, func() (*item, error) {
			return c.jiraItem(c.outcome.ID, nil), c.do(http.MethodPost, path+"/comment", tree.F("body", c.jiraDocument(a.Body, c.trailer())))
		})
	})
}

type jiraLabelArgs struct {
	jiraTarget
	Label string `json:"label" aw:"required" doc:"The label, in letters, digits, dots, - and _."`
}

func (o *JiraLabel) tools() []*tool {
	check := func(c *call, a *jiraLabelArgs) error {
		if !isName(a.Label) || len(a.Label) > maxJiraLine {
			return fmt.Errorf("%.60q cannot be a label in Jira", a.Label)
		}
		_, err := a.locate(c)
		return err
	}
	return define(tool{about: "Add a label to an issue in Jira, which keeps those that it has."}, check, func(c *call, a *jiraLabelArgs) error {
		return a.edit(c, "update", tree.F("labels", tree.List(tree.Map(tree.S("add", a.Label)))))
	})
}

// jiraItem returns an issue with a document for its body. It has no address if the API's is Atlassian's gateway, which serves no pages.
func (c *call) jiraItem(key string, document json.RawMessage) *item {
	issue := &item{NodeID: key, Body: string(document)}
	if site := strings.TrimRight(c.job.Getenv(jiraAddress), "/ \n"); !strings.Contains(site, "/ex/jira/") {
		issue.URL = site + "/browse/" + key
	}
	return issue
}

func jiraSummary(text headline) tree.Field {
	return tree.S("summary", sanitize.Truncate(string(text), maxJiraLine))
}

func checkDocument(text plain) error {
	if length := utf8.RuneCountInString(jsonText(document(string(text)))); length > maxJiraDocument {
		return fmt.Errorf("the text makes a document of %d characters, and Jira takes %d; shorten it", length, maxJiraDocument)
	}
	return nil
}

// jiraDocument returns the whole of a post, with a last line.
func (c *call) jiraDocument(text plain, last string) *tree.Node {
	return document(paragraphs(c.framed(string(text)), last))
}

// document returns plain text in the Atlassian Document Format, which allows no empty text.
func document(text string) *tree.Node {
	content := tree.List()
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		var inline []*tree.Node
		for line := range strings.FieldsFuncSeq(paragraph, func(r rune) bool { return r == '\n' }) {
			inline = append(inline, tree.Map(tree.S("type", "hardBreak")), tree.Map(tree.S("type", "text"), tree.S("text", line)))
		}
		if inline != nil {
			content.Items = append(content.Items, tree.Map(tree.S("type", "paragraph"), tree.F("content", tree.List(inline[1:]...))))
		}
	}
	return tree.Map(tree.S("type", "doc"), tree.F("version", tree.Int(1)), tree.F("content", content))
}
