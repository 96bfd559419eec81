package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/source"
	"github.com/ghaw/gh-aw/pkg/tree"
)

const (
	manifestName = "aw.yml"
	maxManifests = 100
)

// pack is what the manifests of a package list.
type pack struct {
	*session
	// root's path is the package's folder.
	root      origin
	manifests []string
	workflows []origin
	skills    []string
}

// unpack returns the workflows of the package whose folder is o's path. Each comes with the package's skills.
func (s *session) unpack(o origin) ([]origin, error) {
	p := &pack{session: s, root: o}
	err := p.include(path.Join(o.path, manifestName))
	if err == nil && len(p.workflows) == 0 {
		p.workflows, err = o.discover(o.path)
	}
	for i := range p.workflows {
		p.workflows[i].skills = p.skills
	}
	return p.workflows, err
}

func (p *pack) include(name string) error {
	if slices.Contains(p.manifests, name) {
		return nil
	} else if p.manifests = append(p.manifests, name); len(p.manifests) > maxManifests {
		return fmt.Errorf("the package has more than %d manifests", maxManifests)
	}
	data, err := p.root.read(name)
	if err != nil {
		return err
	}
	var diags diag.List
	manifest, before := tree.Parse([]byte(source.Normalize(data)), name, 1, &diags), len(p.workflows)
	switch version := manifest.Get("manifest-version").Text(); {
	case diags.HasErrors():
		return fmt.Errorf("%s: %s", diags[0].Pos, diags[0].Message)
	case version != "" && version != "1":
		return fmt.Errorf("%s has manifest-version %.20q, and only 1 is known: add its workflows one by one", name, version)
	case isPrivate(manifest):
		return fmt.Errorf(`%s says "private: true", so the package is not for other repositories`, name)
	case manifest.Get("experimental").Text() == "true":
		p.notef("%s says that the package is experimental.", name)
	}
	for _, field := range manifest.Entries() {
		switch field.Key {
		case "manifest-version", "name", "emoji", "icon", "description", "license", "private", "experimental":
		case "files", "includes", "imports", "skills", "agents", "resources":
			for _, entry := range field.Value.Elements() {
				if err := p.entry(path.Dir(name), entry); err != nil {
					return fmt.Errorf("%s: %w", entry.Pos, err)
				}
			}
		default:
			p.notef("%s: %s is not supported, and was ignored.", name, field.Key)
		}
	}
	// An included package that lists no workflow means all that its folders have, if they have any.
	if len(p.workflows) == before && name != p.manifests[0] {
		found, err := p.root.discover(path.Dir(name))
		if p.workflows = append(p.workflows, found...); !errors.Is(err, errNoWorkflow) {
			return err
		}
	}
	return nil
}

// entry takes one item of a manifest in dir: a path, a folder's children as in workflows/*, or a source and a destination.
func (p *pack) entry(dir string, entry *tree.Node) error {
	file, destination := strings.TrimSuffix(cmp.Or(entry.Get("source").Text(), entry.Text()), "/"), entry.Get("destination").Text()
	if !isPlainPath(file) || destination != "" && !isPlainPath(strings.TrimSuffix(destination, "/")) {
		return fmt.Errorf("%.200q must be a path within the package, and lead to one within the repository", file)
	}
	children := []string{path.Base(file)}
	if destination == "" && strings.HasPrefix(file, ".github/") {
		dir = "." // As in github/gh-aw, such a path starts at the repository's root.
	}
	if children[0] == "*" {
		files, folders, err := p.root.list(path.Join(dir, path.Dir(file)))
		if children = slices.Concat(files, folders); err != nil {
			return err
		}
	}
	for _, child := range children {
		listed, to := path.Join(path.Dir(file), child), destination
		if path.Base(file) == "*" && destination != "" {
			to = path.Join(destination, child)
		}
		if taken, err := p.take(p.root.sibling(path.Join(dir, listed)), listed, to, path.Base(file) == "*"); err != nil {
			return err
		} else if !taken && (path.Base(file) != "*" || within("agents", strings.TrimPrefix(listed, ".github/"))) {
			p.notef("Left out %s, since only workflows and skills are added, and only to the workflow folder: copy it yourself if you need it.", path.Join(dir, listed))
		}
	}
	return nil
}

// take adds what a manifest lists, if it is something that can be added. Under a wildcard, only what is fit is.
func (p *pack) take(o origin, listed, destination string, wildcard bool) (taken bool, err error) {
	to, folder := cmp.Or(destination, listed), strings.TrimPrefix(listed, ".github/")
	switch {
	case path.Base(listed) == manifestName && destination == "":
		return true, p.include(o.path)
	case within("skills", folder) && destination == "":
		o.path = strings.TrimSuffix(o.path, "/"+skillName)
		if _, err = o.read(path.Join(o.path, skillName)); err == nil && !slices.Contains(p.skills, o.path) {
			p.skills = append(p.skills, o.path)
		} else if wildcard && errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return true, err
	case path.Ext(to) != path.Ext(listed), !isMarkdown(to) && !isActions(to):
		return false, nil
	case path.Dir(to) != project.DefaultWorkflowDir && (destination != "" || isActions(to) || !within("workflows", folder)):
		return false, nil
	case wildcard && isMarkdown(to):
		if content, err := o.read(o.path); err != nil || !isOffered(content) {
			return false, err
		}
	}
	if o.name = project.ID(to); !slices.ContainsFunc(p.workflows, func(other origin) bool { return other.path == o.path && other.name == o.name }) {
		p.workflows = append(p.workflows, o)
	}
	return true, nil
}

// isActions reports whether a file is a plain Actions workflow.
func isActions(name string) bool {
	return strings.HasSuffix(name, ".yml") && !strings.HasSuffix(strings.ToLower(name), project.LockSuffix)
}
