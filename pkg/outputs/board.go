package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// board is a project that a call has opened.
type board struct {
	c *call
	// path is the project's in the REST API, which alone can create views.
	path          string
	ID            string
	Fields        struct{ Nodes []field }
	Views         struct{ Nodes []node }
	StatusUpdates struct{ Nodes []item }
}

// parseProject reads a project's address, in which kind is "orgs" or "users".
func parseProject(address string) (kind, owner string, number int, ok bool) {
	parts := strings.Split(address, "/")
	if len(parts) < 7 || parts[3] != "orgs" && parts[3] != "users" || parts[5] != "projects" {
		return "", "", 0, false
	}
	number, err := strconv.Atoi(parts[6])
	return parts[3], parts[4], number, err == nil && isName(parts[4])
}

const projectFieldFields = `... on ProjectV2FieldCommon { id name dataType } ... on ProjectV2SingleSelectField { options { id name color description } }
	... on ProjectV2IterationField { configuration { iterations { id name: title } } }`

func (c *call) openBoard(address string) (*board, error) {
	if id := reference(address).temporary(); id != "" {
		if made := c.made[id]; made.Type == "create_project" {
			address = made.URL
		}
	}
	kind, owner, number, ok := parseProject(address)
	if !ok {
		return nil, errors.New("no project was created under that temporary_id")
	}
	var data struct{ RepositoryOwner struct{ ProjectV2 *board } }
	err := c.api.GraphQL(c.ctx, `query Board($login: String!, $number: Int!) { repositoryOwner(login: $login) { ... on ProjectV2Owner { projectV2(number: $number) {
		id fields(first: 100) { nodes { `+projectFieldFields+` } } views(first: 100) { nodes { name } }
		statusUpdates(first: 20, orderBy: {field: CREATED_AT, direction: DESC}) { nodes { node_id: id body } } } } } }`,
		tree.Map(tree.S("login", owner), tree.F("number", tree.Int(number))), &data)
	b := data.RepositoryOwner.ProjectV2
	if err != nil || b == nil {
		return nil, fmt.Errorf("opening %s, which takes a github-token with access to projects: %w", address, cmp.Or(err, fs.ErrNotExist))
	}
	b.c, b.path, c.outcome.URL = c, github.Path(kind, owner, "projectsV2", number), address
	c.result("project-id", b.ID)
	c.result("project-number", number)
	c.result("project-url", address)
	return b, nil
}

// arrange creates the fields and views that the project lacks.
func (b *board) arrange(layout Layout) error {
	for _, wanted := range layout.Fields {
		if _, err := b.field(wanted); err != nil {
			return err
		}
	}
	for _, view := range layout.Views {
		if containsFold(names(b.Views.Nodes), view.Name) {
			continue
		}
		var visible *tree.Node
		for _, id := range view.VisibleFields {
			visible = tree.List(append(visible.Elements(), tree.Int(id))...)
		}
		if err := b.c.do(http.MethodPost, b.path+"/views", tree.S("name", view.Name), tree.S("layout", view.Layout), tree.S("filter", view.Filter), tree.F("visible_fields", visible)); err != nil {
			return err
		}
		b.Views.Nodes = append(b.Views.Nodes, node{Name: view.Name})
	}
	return nil
}

// field returns the project's field of a name, which it creates if need be.
func (b *board) field(wanted ProjectField) (field, error) {
	if found, err := findField(b.Fields.Nodes, wanted.Name); err == nil {
		return found, nil
	}
	var made struct{ ProjectV2Field field }
	err := b.c.mutate("createProjectV2Field", "projectV2Field { "+projectFieldFields+" }", &made,
		tree.S("projectId", b.ID), tree.S("name", wanted.Name), tree.S("dataType", wanted.DataType), options(nil, wanted.Options...))
	b.Fields.Nodes = append(b.Fields.Nodes, made.ProjectV2Field)
	return made.ProjectV2Field, err
}

// options returns the choices of a field. Those that it has keep their IDs, or items would lose their values.
func options(have []node, more ...string) tree.Field {
	var all *tree.Node
	for _, name := range more {
		have = append(slices.Clone(have), node{Name: name})
	}
	for _, option := range have {
		all = tree.List(append(all.Elements(), tree.Map(tree.S("id", option.ID.Value), tree.S("name", option.Name),
			tree.S("color", cmp.Or(option.Color, "GRAY")), tree.F("description", tree.String(option.Description))))...)
	}
	return tree.F("singleSelectOptions", all)
}

// set gives an item's field a value. It creates a missing field, with the type that the value suggests, and a missing option.
func (b *board) set(itemID, name, value string) error {
	wanted := ProjectField{Name: name, DataType: "TEXT"}
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		wanted.DataType = "NUMBER"
	} else if value != "" && checkDate(value) == nil {
		wanted.DataType = "DATE"
	}
	f, err := b.field(wanted)
	if err == nil && f.DataType == "SINGLE_SELECT" && named(f.Options, value) == "" {
		var changed struct{ ProjectV2Field field }
		err = b.c.mutate("updateProjectV2Field", "projectV2Field { "+projectFieldFields+" }", &changed, tree.S("fieldId", f.ID), options(f.Options, value))
		f = changed.ProjectV2Field
	}
	if err != nil {
		return err
	}
	encoded, err := f.encode(value, "")
	if err != nil {
		return err
	}
	return b.c.mutate("updateProjectV2ItemFieldValue", "", nil,
		tree.S("projectId", b.ID), tree.S("itemId", itemID), tree.S("fieldId", f.ID), tree.F("value", tree.Map(encoded)))
}

// addIssue returns the project's item for an issue or a pull request. GitHub adds one only if there is none.
func (b *board) addIssue(r reference) (string, error) {
	_, issue, err := b.c.issueAt(r)
	if err != nil {
		return "", err
	}
	var made struct{ Item struct{ ID string } }
	err = b.c.mutate("addProjectV2ItemById", "item { id }", &made, tree.S("projectId", b.ID), tree.S("contentId", issue.NodeID))
	return made.Item.ID, err
}

// addDraft returns the project's item for the draft issue of a title, which it adds if there is none.
func (b *board) addDraft(title, body string) (string, error) {
	if title == "" {
		return "", errors.New("no draft issue was added under that draft_issue_id")
	}
	for after, more := "", true; more; {
		var data struct {
			Node struct {
				Items struct {
					Nodes []struct {
						ID      string
						Content struct{ Title string }
					}
					PageInfo pageInfo
				}
			}
		}
		err := b.c.api.GraphQL(b.c.ctx, "query Drafts($id: ID!, $after: String) { node(id: $id) { ... on ProjectV2 { items(first: 100, after: $after) { "+
			"nodes { id content { ... on DraftIssue { title } } }"+pageFields+" } } } }", tree.Map(tree.S("id", b.ID), tree.S("after", after)), &data)
		if err != nil {
			return "", err
		}
		for _, entry := range data.Node.Items.Nodes {
			if entry.Content.Title == title {
				return entry.ID, nil
			}
		}
		after, more = data.Node.Items.PageInfo.EndCursor, data.Node.Items.PageInfo.HasNextPage
	}
	var made struct{ ProjectItem struct{ ID string } }
	err := b.c.mutate("addProjectV2DraftIssue", "projectItem { id }", &made, tree.S("projectId", b.ID), tree.S("title", title), tree.S("body", body))
	return made.ProjectItem.ID, err
}
