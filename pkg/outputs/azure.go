package outputs

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/tree"
)

const azureAddress, azureProject = "AZURE_DEVOPS_ORG_URL", "SYSTEM_TEAMPROJECT"

// azureTraits gives the variables no usual values, as a step of the job may set them when it has logged in.
func azureTraits(limit int) traits {
	const bearer, personal = "SYSTEM_ACCESSTOKEN", "AZURE_DEVOPS_EXT_PAT"
	return traits{max: limit, service: &service{
		name: "Azure DevOps", address: variable{name: azureAddress}, credentials: []variable{{name: bearer}, {name: personal}},
		header: func(getenv func(string) string) (http.Header, error) {
			_, noProject := need(getenv, azureProject)
			password, err := need(getenv, personal)
			header := basic("", password)
			if token, unset := need(getenv, bearer); unset == nil {
				header, err = http.Header{"Authorization": {"Bearer " + token}}, nil
			}
			header.Set("X-TFS-FedAuthRedirect", "Suppress") // Otherwise a bad token gets a login page, and a status of success.
			return header, cmp.Or(noProject, err)
		},
	}}
}

// OnWorkItem holds the keys of an output that acts on existing work items of Azure DevOps.
type OnWorkItem struct {
	Common
	Target List `json:"target,omitempty" doc:"The work items to act on, beside those that the run creates: * for any, IDs, or an area path."`
}

func (o *OnWorkItem) traits(*Config) traits { return azureTraits(1) }

func (o *OnWorkItem) tool(about string) tool {
	return tool{about: about + mention("Beside those that you create, you may act on these IDs or area paths", o.Target)}
}

// workItem is a work item, as the API gives it.
type workItem struct {
	ID, Rev   int
	Fields    tree.Node
	Relations []relation
	URL       string
}

// relation is a work item's link to another, or to a file.
type relation struct {
	Rel, URL   string
	Attributes struct{ Comment string }
}

func (w *workItem) field(name string) string { return w.Fields.Get(name).Text() }

// azurePath returns the path of something in the project, with the version of its API.
func (c *call) azurePath(version string, below ...any) string {
	return github.Query(github.Path(append([]any{strings.TrimSpace(c.job.Getenv(azureProject)), "_apis"}, below...)...), "api-version", version)
}

// The versions of the API. Comments have no stable one.
const azureVersion, azureCommentsVersion = "7.1", "7.1-preview.4"

// azureItem returns a work item's ID and address, with a body.
func (c *call) azureItem(id int, body string) *item {
	return &item{NodeID: strconv.Itoa(id), Body: body, URL: c.api.APIURL() + github.Path(strings.TrimSpace(c.job.Getenv(azureProject)), "_workitems", "edit", id)}
}

// identify returns the ID that a reference stands for, and whether it is allowed whatever its area. The ID is 0 until the item is created.
func (o *OnWorkItem) identify(c *call, r reference) (id int, allowed bool, err error) {
	if name := r.temporary(); name != "" {
		made, err := c.madeUnder(name, func(made Applied) bool { return made.Type == "ado_create_work_item" })
		id, _ = strconv.Atoi(made.ID)
		return id, true, err
	}
	if id, _ = strconv.Atoi(strings.TrimPrefix(string(r), "#")); id < 1 {
		return 0, false, fmt.Errorf("%.40q is neither a work item's ID nor a temporary_id", r)
	}
	targets := o.Target.with()
	if allowed = slices.Contains(targets, wildcard) || slices.Contains(targets, strconv.Itoa(id)); !allowed && o.areas() == nil {
		return 0, false, fmt.Errorf("%s may not act on the work item %d (target)", c.tool.key, id)
	}
	return id, allowed, nil
}

func (o *OnWorkItem) areas() (areas List) {
	for _, target := range o.Target.with() {
		if _, err := strconv.Atoi(target); err != nil {
			areas = append(areas, target)
		}
	}
	return areas
}

// admit is as much of [OnWorkItem.open] as needs no network.
func (o *OnWorkItem) admit(c *call, r reference) error {
	_, _, err := o.identify(c, r)
	return err
}

// open fetches a work item that the output may act on, and notes it as the call's outcome.
func (o *OnWorkItem) open(c *call, r reference) (*workItem, error) {
	id, allowed, err := o.identify(c, r)
	w := &workItem{}
	if err == nil {
		err = c.api.Get(c.ctx, github.Query(c.azurePath(azureVersion, "wit", "workitems", id), "$expand", "relations"), w)
	}
	if err != nil {
		return nil, err
	}
	if area := w.field("System.AreaPath"); !allowed && !under(o.areas(), area) {
		return nil, fmt.Errorf("%s may not act on the work item %d, which is in the area %q (target)", c.tool.key, id, area)
	}
	c.created(c.azureItem(id, ""))
	return w, nil
}

// under reports whether an area or iteration path is one of some paths, or below one.
func under(paths List, path string) bool {
	return slices.ContainsFunc(paths.with(), func(parent string) bool {
		return strings.HasPrefix(strings.ToLower(path)+`\`, strings.ToLower(strings.TrimRight(parent, `\`))+`\`)
	})
}

// changes are the operations of a JSON Patch.
type changes []*tree.Node

func (p changes) with(op, path string, value *tree.Node) changes {
	if value == nil {
		return p
	}
	return append(p, tree.Map(tree.S("op", op), tree.S("path", path), tree.F("value", value)))
}

// set gives a field a value, unless that is empty.
func (p changes) set(field, value string) changes {
	return p.with("add", "/fields/"+field, tree.Text(value))
}

func (p changes) setMarkdown(field, text string) changes {
	return p.set(field, text).with("add", "/multilineFieldsFormat/"+field, tree.String("Markdown"))
}

func (p changes) relate(kind, address string, attribute tree.Field) changes {
	return p.with("add", "/relations/-", tree.Map(tree.S("rel", kind), tree.S("url", address), tree.F("attributes", tree.Map(attribute))))
}

// patch sends changes to a work item, or to "$" and a type for a new one.
func (c *call) patch(method string, which any, p changes) (*workItem, error) {
	made := &workItem{}
	return made, c.api.Call(c.ctx, github.Request{
		Method: method, Path: c.azurePath(azureVersion, "wit", "workitems", which), ContentType: "application/json-patch+json", Body: p,
	}, made)
}

// amend changes a work item, unless someone has done so since it was fetched and held to the limits.
func (c *call) amend(w *workItem, p changes) error {
	_, err := c.patch(http.MethodPatch, w.ID, append(changes{}.with("test", "/rev", tree.Int(w.Rev)), p...))
	return err
}

// checkTags holds tags to an allow-list. A semicolon or a comma would make two of one.
func checkTags(allowed List, tags []string) error {
	const maxLength = 256
	for _, tag := range tags {
		if len(tag) > maxLength || strings.ContainsFunc(tag, func(r rune) bool { return r < ' ' || r == ';' || r == ',' }) {
			return fmt.Errorf("%.60q cannot be a tag", tag)
		}
	}
	return allowed.permits("tag", List(tags).with()...)
}

// checkIdentity refuses the names under which Azure DevOps would start a coding agent.
func checkIdentity(filter Filter, identity string) error {
	filter.Blocked = filter.Blocked.with("Agency", "Agency <*", "GitHub Copilot", "GitHub Copilot <*")
	return filter.permits("identity", List{identity}.with()...)
}
