package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/parallel"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/source"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// role is why a file belongs to a bundle.
type role int

const (
	main role = iota
	imported
	// A resource is copied as it is, as is a plain Actions workflow that the agent may start.
	resource
	// A skillPart is a file in the folder of a skill. It is copied as it is too.
	skillPart
	// A worker is an agentic workflow that the agent may start. It has a bundle and a source of its own.
	worker
)

// maxParts bounds the files of a bundle.
const maxParts = workflow.MaxImports

// part is one file of a bundle.
type part struct {
	role
	// from is its path at the origin.
	from    string
	content []byte
	// root is the frontmatter of a workflow or an import, as it is at the origin.
	root *tree.Node
}

// outline is what a Markdown file says about other files.
type outline struct {
	root       *tree.Node
	references []workflow.Reference
}

// outline reads a text once in a session, since workflows share imports and most versions of a file are the same.
func (s *session) outline(content []byte) outline {
	read, _ := s.outlines.get(string(content), func() (outline, error) {
		return outline{frontmatter(content), workflow.References("", content)}, nil
	})
	return read
}

// bundle is a workflow and the files that it needs, as they would be installed.
type bundle struct {
	session *session
	origin  origin
	// base is the workflow's folder at the origin, which becomes dir.
	base, dir string
	// parts is by path in the checkout.
	parts map[string]*part
	// err is the first reason why the bundle is incomplete.
	err error
}

// gather reads a workflow that is to become the file to, and all that it needs.
func (s *session) gather(o origin, to string) *bundle {
	b := &bundle{session: s, origin: o, base: path.Dir(o.path), dir: path.Dir(to), parts: map[string]*part{}}
	b.take(main, o.path, to)
	b.giveSkills(to)
	return b
}

// installed returns the bundle of a file in a checkout's workflow folder.
func (s *session) installed(files fs.FS, file string) *bundle {
	b := &bundle{session: s, origin: local(files, true), base: s.Dir, dir: s.Dir, parts: map[string]*part{}}
	b.take(main, file, file)
	return b
}

// allInstalled returns the bundles of many files.
func (s *session) allInstalled(fsys fs.FS, files []string) []*bundle {
	bundles := make([]*bundle, len(files))
	parallel.Each(len(files), runtime.GOMAXPROCS(0), func(i int) { bundles[i] = s.installed(fsys, files[i]) })
	return bundles
}

// prefetch downloads workflows and all that they need side by side. What fails is reported when it is gathered again.
func (s *session) prefetch(origins []origin) {
	parallel.Each(len(origins), downloads, func(i int) { s.gather(origins[i], path.Join(s.Dir, path.Base(origins[i].path))) })
}

func (b *bundle) paths() []string { return slices.Sorted(maps.Keys(b.parts)) }

func (b *bundle) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bundle) take(r role, from, to string) {
	if taken := b.parts[to]; taken != nil {
		if taken.from != from {
			b.fail(fmt.Errorf("%s and %s would both become %s: choose another name", taken.from, from, to))
		}
		return
	}
	content, err := b.origin.read(from)
	switch {
	case len(b.parts) > maxParts:
		err = fmt.Errorf("it needs more than %d files", maxParts)
	case strings.EqualFold(to, project.ConfigPath) || strings.HasSuffix(strings.ToLower(to), project.LockSuffix):
		err = fmt.Errorf("it would bring %s, and settings and locks are never taken from elsewhere", from)
	}
	if err != nil {
		b.fail(err)
		return
	}
	p := &part{role: r, from: from, content: content}
	if b.parts[to] = p; r != main && r != imported {
		return
	}
	read := b.session.outline(content)
	p.root, p.content = read.root, []byte(source.Normalize(content))
	for _, reference := range read.references {
		p.rename(reference.Line, reference.Name, b.follow(from, to, reference))
	}
	for _, name := range localSkills(p.root) {
		if folder := b.takeSkills(skillFolder(name.Value)); folder != "" && folder != skillFolder(name.Value) {
			p.rename(name.Pos.Line, name.Value, folder)
		}
	}
	b.takeCompanions(from, p.root)
}

// rename replaces a name in a line, where it is not the end of a longer one.
func (p *part) rename(line int, old, name string) {
	if old == name {
		return
	}
	lines := strings.Split(string(p.content), "\n")
	for _, before := range []string{" ", `"`, "'", "[", ",", ":", "\t"} {
		if line > 0 && line <= len(lines) && strings.Contains(lines[line-1], before+old) {
			lines[line-1] = strings.Replace(lines[line-1], before+old, before+name, 1)
			p.content = []byte(strings.Join(lines, "\n"))
			return
		}
	}
}

// place returns where a file of the origin goes, or "" if that would be outside the workflow folder.
func (b *bundle) place(from string) string {
	switch {
	case b.base == "." && within(b.dir, from):
		return from
	case within(b.base, from) && (b.base != "." || from[0] != '.'):
		return path.Join(b.dir, strings.TrimPrefix(from, b.base+"/"))
	case within(b.dir, from):
		return from
	}
	return ""
}

// shared returns where the copy goes of something from outside the origin's workflow folder.
func (b *bundle) shared(from string) string {
	return path.Join(b.dir, "shared", strings.TrimPrefix(from, "."))
}

// follow takes the file that a reference means, and returns the name by which it is reached once installed.
// One that is not there is left for the compiler to find in the checkout or another repository, or to report.
func (b *bundle) follow(from, to string, r workflow.Reference) string {
	if strings.Contains(r.Name, ".md@") || expr.Has(r.Name) || r.Name == "" {
		return r.Name
	}
	candidates := workflow.Candidates(b.base, from, r.Name)
	if !r.Merged {
		candidates = append(candidates, path.Join(project.DefaultWorkflowDir, r.Name), path.Join(".github", r.Name))
	}
	found, err := b.origin.first(candidates...)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			b.fail(err)
		}
		return r.Name
	}
	target := b.place(found.path)
	switch {
	case target != "":
	case r.Optional:
		return r.Name // It is there for each repository to fill in for itself.
	case r.Merged && found.repo != nil && found.repo.Host == "":
		return found.spec(found.commit)
	default:
		target = b.shared(found.path)
	}
	if b.take(imported, found.path, target); slices.Contains(workflow.Candidates(b.dir, to, r.Name), target) {
		return r.Name
	}
	return strings.TrimPrefix(target, b.dir+"/")
}

// takeCompanions takes the resources that a file lists, and the workflows that its agent may start.
func (b *bundle) takeCompanions(from string, root *tree.Node) {
	for _, name := range root.Get("resources").Texts() {
		file := path.Join(path.Dir(from), name)
		if to := b.place(file); to != "" && !path.IsAbs(name) {
			b.take(resource, file, to)
		} else {
			b.fail(fmt.Errorf("its resource %.200q lies outside the workflow's folder", name))
		}
	}
	for _, key := range []string{"dispatch-workflow", "call-workflow"} {
		output := root.Get("safe-outputs", key)
		if target := output.Get("target-repo").Text(); target != "" && expr.Unwrap(target) != "github.repository" {
			continue
		} else if output.Is(tree.MapKind) {
			output = output.Get("workflows")
		}
		for _, name := range output.Texts() {
			stem := path.Join(b.base, path.Base(name))
			switch found, err := b.origin.first(stem+".md", stem+".yml", stem+".yaml"); {
			case errors.Is(err, fs.ErrNotExist): // The checkout may have its own, and otherwise compiling fails.
			case isMarkdown(found.path):
				b.take(worker, found.path, path.Join(b.dir, path.Base(found.path)))
			default:
				b.take(resource, found.path, path.Join(b.dir, path.Base(found.path)))
			}
		}
	}
}

// download returns a workflow's bundle, if it is whole and fit to install.
func (s *session) download(o origin, to string) (*bundle, error) {
	b := s.gather(o, to)
	if b.err != nil {
		return nil, b.err
	}
	file, err := source.Split(b.parts[to].content)
	switch {
	case err != nil:
		return nil, err
	case !file.HasFrontmatter:
		return nil, errors.New("it has no frontmatter, so it is not a workflow")
	case o.repo != nil && isPrivate(b.parts[to].root):
		return nil, errors.New(`it says "private: true", so it is not for other repositories`)
	}
	hidden := false
	for _, p := range b.parts {
		if !s.NoScreen && (isMarkdown(p.from) || p.role == imported) {
			found := screen(p.from, p.content)
			s.Diagnostics, hidden = append(s.Diagnostics, found...), hidden || len(found) > 0
		}
	}
	if hidden {
		return nil, errors.New("it may not say what it seems to say: read its raw text, and if you trust it pass --disable-security-scanner")
	}
	return b, nil
}
