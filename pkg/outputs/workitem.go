package outputs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// AzureCreate is the settings of ado-create-work-item.
type AzureCreate struct {
	Common
	Type             string            `json:"work-item-type,omitempty" doc:"The work item's type. Default: Task."`
	DescriptionField string            `json:"description-field,omitempty" doc:"The field for the text. Default: System.Description, or a Bug's steps to reproduce."`
	AreaPath         string            `json:"area-path,omitempty" doc:"The work item's area."`
	IterationPath    string            `json:"iteration-path,omitempty" doc:"The work item's iteration."`
	Assignee         string            `json:"assignee,omitempty" doc:"Who it is assigned to."`
	Tags             List              `json:"tags,omitempty" doc:"Tags for each new work item."`
	AllowedTags      List              `json:"allowed-tags,omitempty" doc:"Tags that the agent may add. Default: all."`
	CustomFields     map[string]string `json:"custom-fields,omitempty" doc:"Values of other fields, by reference name."`
	ArtifactLink     struct {
		Enabled    bool   `json:"enabled,omitempty" doc:"Whether to add the link."`
		Repository string `json:"repository,omitempty" doc:"A Git repository of the project."`
		Branch     string `json:"branch,omitempty" doc:"Its branch. Default: main."`
	} `json:"artifact-link,omitzero" doc:"Link each new work item to a branch in Azure Repos."`
}

func (o *AzureCreate) traits(*Config) traits { return azureTraits(1) }

func (o *AzureCreate) resolve(_ *Config, _ Context, diags *diag.List) {
	if o.ArtifactLink.Enabled && o.ArtifactLink.Repository == "" {
		diags.Errorf(o.At("artifact-link"), "artifact-link names no repository").Fix("add repository")
	}
}

const (
	descriptionField = "System.Description"
	maxWorkItemTitle = 255
)

type workItemArgs struct {
	Title       headline `json:"title" aw:"required" doc:"One line that sums it up."`
	Description prose    `json:"description" aw:"required" doc:"The text, in Markdown."`
	Tags        []string `json:"tags" doc:"Tags beside those that the workflow adds."`
}

func (o *AzureCreate) tools() []*tool {
	check := func(_ *call, a *workItemArgs) error {
		return cmp.Or(checkTags(o.AllowedTags, a.Tags), checkIdentity(Filter{}, o.Assignee))
	}
	return define(tool{about: "Create a work item in Azure DevOps." + mention("Tags that you may add", o.AllowedTags), creates: true}, check, o.apply)
}

func (o *AzureCreate) apply(c *call, a *workItemArgs) error {
	field := descriptionField
	if strings.EqualFold(o.Type, "Bug") {
		field = "Microsoft.VSTS.TCM.ReproSteps" // A bug's form does not show the description.
	}
	field = cmp.Or(o.DescriptionField, field)
	p := changes{}.set("System.Title", sanitize.Truncate(string(a.Title), maxWorkItemTitle)).setMarkdown(field, c.signed(a.Description)).
		set("System.AreaPath", o.AreaPath).set("System.IterationPath", o.IterationPath).set("System.AssignedTo", o.Assignee).
		set("System.Tags", strings.Join(o.Tags.with(a.Tags...), "; "))
	for _, name := range sortedKeys(o.CustomFields) {
		p = p.set(name, o.CustomFields[name])
	}
	if link := o.ArtifactLink; link.Enabled {
		var repo struct {
			ID      string
			Project struct{ ID string }
		}
		if err := c.api.Get(c.ctx, c.azurePath(azureVersion, "git", "repositories", link.Repository), &repo); err != nil {
			return err
		}
		p = p.relate("ArtifactLink", "vstfs:///Git/Ref/"+url.PathEscape(repo.Project.ID+"/"+repo.ID+"/GB"+cmp.Or(link.Branch, "main")), tree.S("name", "Branch"))
	}
	return c.post(func() ([]*item, error) { return c.latestWorkItems(field) }, func() (*item, error) {
		made, err := c.patch(http.MethodPost, "$"+cmp.Or(o.Type, "Task"), p)
		return c.azureItem(made.ID, ""), err
	})
}

// latestWorkItems returns those that the token made last, with a field for their body. A search of the text would lag behind.
func (c *call) latestWorkItems(field string) (all []*item, err error) {
	const query = "SELECT [System.Id] FROM WorkItems WHERE [System.TeamProject] = @project AND [System.CreatedBy] = @me AND [System.CreatedDate] >= @today - 31 ORDER BY [System.Id] DESC"
	var found struct{ WorkItems, Value []workItem }
	err = c.api.Do(c.ctx, http.MethodPost, github.Query(c.azurePath(azureVersion, "wit", "wiql"), "$top", strconv.Itoa(onePage)), tree.Map(tree.S("query", query)), &found)
	if err != nil || len(found.WorkItems) == 0 {
		return nil, err
	}
	var ids []string
	for _, w := range found.WorkItems {
		ids = append(ids, strconv.Itoa(w.ID))
	}
	err = c.api.Get(c.ctx, github.Query(c.azurePath(azureVersion, "wit", "workitems"), "ids", strings.Join(ids, ","), "fields", field), &found)
	for _, w := range found.Value {
		all = append(all, c.azureItem(w.ID, w.field(field)))
	}
	return all, err
}

// AzureUpdate is the settings of ado-update-work-item.
type AzureUpdate struct {
	OnWorkItem
	Status            Grant  `json:"status,omitzero" doc:"Let the agent change the state."`
	Title             Grant  `json:"title,omitzero" doc:"Let the agent replace the title."`
	Body              Grant  `json:"body,omitzero" doc:"Let the agent replace the description."`
	AreaPath          Grant  `json:"area-path,omitzero" doc:"Let the agent change the area."`
	IterationPath     Grant  `json:"iteration-path,omitzero" doc:"Let the agent change the iteration."`
	Assignee          Grant  `json:"assignee,omitzero" doc:"Let the agent change the assignee."`
	Tags              Grant  `json:"tags,omitzero" doc:"Let the agent replace the tags."`
	MarkdownBody      bool   `json:"markdown-body,omitempty" doc:"Store the description as Markdown, which cannot be undone, and not as plain text."`
	TitlePrefix       string `json:"title-prefix,omitempty" doc:"Act only on a work item whose title starts with this."`
	TagPrefix         string `json:"tag-prefix,omitempty" doc:"Act only on a work item that has a tag which starts with this."`
	AllowedTags       List   `json:"allowed-tags,omitempty" doc:"Tags that the agent may give. Default: all."`
	AllowedAreas      List   `json:"allowed-area-prefixes,omitempty" doc:"Areas that the agent may choose, with those below them. Default: all."`
	AllowedIterations List   `json:"allowed-iteration-prefixes,omitempty" doc:"Iterations that the agent may choose, with those below them. Default: all."`
}

type workItemEdit struct {
	ID            reference `json:"id" aw:"required" doc:"The work item's ID or temporary_id."`
	Title         headline  `json:"title" doc:"The new title."`
	Body          prose     `json:"body" doc:"The new description."`
	State         string    `json:"state" doc:"The new state, such as Active."`
	AreaPath      string    `json:"area_path" doc:"The new area."`
	IterationPath string    `json:"iteration_path" doc:"The new iteration."`
	Assignee      string    `json:"assignee" doc:"The new assignee's e-mail address or name."`
	Tags          *[]string `json:"tags" doc:"All the tags that it is to have."`
}

func (o *AzureUpdate) tools() []*tool {
	t := o.tool("Edit a work item in Azure DevOps." + mention("Tags", o.AllowedTags) + mention("Areas", o.AllowedAreas) + mention("Iterations", o.AllowedIterations))
	t.edits, t.granted = true, map[string]bool{
		"state": o.Status.Or(false), "title": o.Title.Or(false), "body": o.Body.Or(false), "area_path": o.AreaPath.Or(false),
		"iteration_path": o.IterationPath.Or(false), "assignee": o.Assignee.Or(false), "tags": o.Tags.Or(false),
	}
	within := func(allowed List, path string) error {
		if path != "" && len(allowed) > 0 && !under(allowed, path) {
			return fmt.Errorf("%.80q is not at or below any of: %s", path, strings.Join(allowed.with(), ", "))
		}
		return nil
	}
	return define(t, func(c *call, a *workItemEdit) error {
		return cmp.Or(o.admit(c, a.ID), within(o.AllowedAreas, a.AreaPath), within(o.AllowedIterations, a.IterationPath),
			checkIdentity(Filter{}, a.Assignee), checkTags(o.AllowedTags, *cmp.Or(a.Tags, &[]string{})))
	}, o.apply)
}

func (o *AzureUpdate) apply(c *call, a *workItemEdit) error {
	w, err := o.open(c, a.ID)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(w.field("System.Title"), o.TitlePrefix) || !strings.Contains("; "+w.field("System.Tags"), "; "+o.TagPrefix) {
		return skipf("the work item %d lacks the required title-prefix or tag-prefix", w.ID)
	}
	p := changes{}.set("System.State", a.State).set("System.AreaPath", a.AreaPath).set("System.IterationPath", a.IterationPath).set("System.AssignedTo", a.Assignee)
	if a.Title != "" {
		p = p.set("System.Title", sanitize.Truncate((&Creation{TitlePrefix: o.TitlePrefix}).title(a.Title), maxWorkItemTitle))
	}
	if a.Body != "" && o.MarkdownBody {
		p = p.setMarkdown(descriptionField, c.attributed(string(a.Body)))
	} else if a.Body != "" {
		// The field is HTML, in which what Markdown holds as code would be live.
		p = p.set(descriptionField, strings.ReplaceAll(html.EscapeString(html.UnescapeString(c.framed(string(a.Body)))), "\n", "<br>"))
	}
	if a.Tags != nil {
		// To this field "add" would add, and "replace" needs it to be there.
		op := map[bool]string{true: "add", false: "replace"}[w.field("System.Tags") == ""]
		p = p.with(op, "/fields/System.Tags", tree.String(strings.Join(List(*a.Tags).with(), "; ")))
	}
	return c.amend(w, p)
}

// AzureComment is the settings of ado-comment-on-work-item.
type AzureComment struct{ OnWorkItem }

// workItemTarget holds the argument that names a work item.
type workItemTarget struct {
	ID reference `json:"work_item_id" aw:"required" doc:"The work item's ID or temporary_id."`
}

type workItemComment struct {
	workItemTarget
	Body prose `json:"body" aw:"required" doc:"The comment, in Markdown."`
}

func (o *AzureComment) tools() []*tool {
	check := func(c *call, a *workItemComment) error { return o.admit(c, a.ID) }
	return define(o.tool("Comment on a work item in Azure DevOps."), check, func(c *call, a *workItemComment) error {
		w, err := o.open(c, a.ID)
		if err != nil {
			return err
		}
		comments := c.azurePath(azureCommentsVersion, "wit", "workItems", w.ID, "comments")
		latest := func() (all []*item, err error) {
			var page struct{ Comments []struct{ Text string } }
			err = c.api.Get(c.ctx, github.Query(comments, "order", "desc", "$top", strconv.Itoa(onePage)), &page)
			for _, comment := range page.Comments {
				all = append(all, c.azureItem(w.ID, comment.Text))
			}
			return all, err
		}
		return c.post(latest, func() (*item, error) {
			return c.azureItem(w.ID, ""), c.do(http.MethodPost, github.Query(comments, "format", "markdown"), tree.S("text", c.signed(a.Body)))
		})
	})
}

// AzureAssign is the settings of ado-assign-work-item.
type AzureAssign struct {
	OnWorkItem
	Filter
}

type workItemAssignment struct {
	workItemTarget
	Assignee string `json:"assignee" aw:"required" doc:"Their e-mail address or name."`
}

func (o *AzureAssign) tools() []*tool {
	check := func(c *call, a *workItemAssignment) error {
		return cmp.Or(o.admit(c, a.ID), checkIdentity(o.Filter, a.Assignee))
	}
	return define(o.tool("Assign a work item in Azure DevOps."+mention("Identities", o.Allowed)), check, func(c *call, a *workItemAssignment) error {
		w, err := o.open(c, a.ID)
		if err != nil {
			return err
		}
		return c.amend(w, changes{}.set("System.AssignedTo", strings.TrimSpace(a.Assignee)))
	})
}

// AzureLink is the settings of ado-link-work-items.
type AzureLink struct {
	OnWorkItem
	AllowedTypes List `json:"allowed-link-types,omitempty" aw:"enum=parent|child|related|predecessor|successor|duplicate|duplicate-of" doc:"Kinds of link that the agent may make. Default: all."`
}

func (o *AzureLink) traits(*Config) traits { return azureTraits(5) }

type workItemLink struct {
	Source  reference `json:"source_id" aw:"required" doc:"ID or temporary_id of the work item that gets the link."`
	Target  reference `json:"target_id" aw:"required" doc:"ID or temporary_id of the one that it leads to."`
	Type    string    `json:"link_type" aw:"required,enum=parent|child|related|predecessor|successor|duplicate|duplicate-of" doc:"What the target is to the source; duplicate-of says that the source duplicates it."`
	Comment headline  `json:"comment" doc:"Why they are linked."`
}

func (o *AzureLink) tools() []*tool {
	check := func(c *call, a *workItemLink) error {
		if a.Source == a.Target {
			return errors.New("a work item cannot be linked to itself")
		}
		return cmp.Or(o.admit(c, a.Source), o.admit(c, a.Target), o.AllowedTypes.permits("link type", a.Type))
	}
	return define(o.tool("Link two work items in Azure DevOps."+mention("Link types", o.AllowedTypes)), check, func(c *call, a *workItemLink) error {
		target, noTarget := o.open(c, a.Target)
		source, noSource := o.open(c, a.Source)
		if err := cmp.Or(noSource, noTarget); err != nil {
			return err
		}
		kind := "System.LinkTypes." + map[string]string{
			"parent": "Hierarchy-Reverse", "child": "Hierarchy-Forward", "related": "Related", "predecessor": "Dependency-Reverse",
			"successor": "Dependency-Forward", "duplicate": "Duplicate-Forward", "duplicate-of": "Duplicate-Reverse",
		}[a.Type]
		if slices.ContainsFunc(source.Relations, func(r relation) bool { return r.Rel == kind && path.Base(r.URL) == strconv.Itoa(target.ID) }) {
			return nil
		}
		return c.amend(source, changes{}.relate(kind, target.URL, tree.S("comment", string(a.Comment))))
	})
}

// AzureAttach is the settings of ado-upload-workitem-attachment.
type AzureAttach struct {
	OnWorkItem
	MaxFileSize   int    `json:"max-file-size,omitempty" aw:"min=1,max=104857600" doc:"Largest file, in bytes. Default: 5242880."`
	Extensions    List   `json:"allowed-extensions,omitempty" doc:"Extensions that files may have, such as .log. Default: all."`
	CommentPrefix string `json:"comment-prefix,omitempty" doc:"Text to put before the attachment's comment."`
}

type workItemFile struct {
	workItemTarget
	Path    string   `json:"file_path" aw:"required" doc:"The file, from the root of the workspace."`
	Comment headline `json:"comment" doc:"What the file is."`
}

func (o *AzureAttach) content(c *call, a *workItemFile) ([]byte, error) {
	if !filepath.IsLocal(a.Path) || strings.ContainsAny(a.Path, `:\`) {
		return nil, errors.New("file_path must be a path in the workspace")
	}
	if err := cmp.Or(o.admit(c, a.ID), o.Extensions.permits("extension", path.Ext(a.Path))); err != nil {
		return nil, err
	}
	content, err := c.file(a.Path, "", cmp.Or(o.MaxFileSize, 5<<20))
	if bytes.Contains(content, []byte("##vso[")) {
		return nil, errors.New("the file holds a command for Azure Pipelines")
	}
	return content, err
}

func (o *AzureAttach) tools() []*tool {
	t := o.tool("Attach a file to a work item in Azure DevOps." + mention("Extensions", o.Extensions))
	t.attaches = true
	return define(t, func(c *call, a *workItemFile) error { _, err := o.content(c, a); return err }, o.apply)
}

func (o *AzureAttach) apply(c *call, a *workItemFile) error {
	content, unread := o.content(c, a)
	w, err := o.open(c, a.ID)
	if err = cmp.Or(unread, err); err != nil || slices.ContainsFunc(w.Relations, func(r relation) bool { return strings.Contains(r.Attributes.Comment, c.trailer()) }) {
		return err
	}
	var stored struct{ URL string }
	err = c.api.Call(c.ctx, github.Request{
		Method: http.MethodPost, Path: github.Query(c.azurePath(azureVersion, "wit", "attachments"), "fileName", path.Base(a.Path)),
		ContentType: "application/octet-stream", Body: content,
	}, &stored)
	if err != nil {
		return err
	}
	comment := strings.TrimSpace(o.CommentPrefix + string(a.Comment) + " (" + c.trailer() + ")")
	return c.amend(w, changes{}.relate("AttachedFile", stored.URL, tree.S("comment", comment)))
}
