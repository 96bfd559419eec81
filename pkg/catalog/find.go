package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/parallel"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

var errNoWorkflow = errors.New("no workflow was found there")

// findRemote returns the workflows that a spec names.
func (s *session) findRemote(ctx context.Context, spec Spec) ([]origin, error) {
	o, err := s.open(ctx, spec)
	if err != nil {
		return nil, err
	}
	name, bare := o.path, !spec.exact && !strings.Contains(o.path, "/")
	paths := []string{name}
	switch {
	case path.Base(name) == "*":
		return o.discover(path.Dir(name))
	case !isMarkdown(name):
		if _, err := o.read(path.Join(name, manifestName)); err == nil {
			return s.unpack(o)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		} else if name == "" || !bare {
			return nil, fmt.Errorf("%s is no package, since it has no %s: name one workflow, as %s/NAME or %[3]s/PATH.md", path.Join(spec.Repo.String(), name), manifestName, spec.Repo)
		}
		paths = []string{"workflows/" + name + ".md", project.DefaultWorkflowDir + "/" + name + ".md"}
	case bare:
		paths = append(paths, "workflows/"+name, project.DefaultWorkflowDir+"/"+name)
	}
	found, err := o.first(paths...)
	if errors.Is(err, fs.ErrNotExist) {
		remedy := "check the name and the ref"
		known, _ := o.workflows(".") // Only for the suggestion.
		if nearest := diag.Nearest(project.ID(name), strings.Split(names(known), ", ")); nearest != "" && nearest != project.ID(name) {
			remedy = fmt.Sprintf("did you mean %q?", nearest)
		}
		return nil, fmt.Errorf("%s has no %s at %.7s; %s", spec.Repo, strings.Join(paths, " or "), o.commit, remedy)
	}
	return []origin{found}, err
}

// workflows returns the Markdown files in the workflow folders below root.
func (o origin) workflows(root string) (files []string, err error) {
	dirs := []string{path.Join(root, "workflows"), path.Join(root, project.DefaultWorkflowDir)}
	if path.Base(root) == "workflows" {
		dirs = []string{root}
	}
	seen := map[string]bool{}
	for _, dir := range dirs {
		names, _, err := o.list(dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if isMarkdown(name) && !seen[name] {
				files, seen[name] = append(files, path.Join(dir, name)), true
			}
		}
	}
	return files, nil
}

func (o origin) discover(root string) ([]origin, error) {
	files, err := o.workflows(root)
	if err != nil {
		return nil, err
	}
	return o.offered(files)
}

// offered returns those of files that are workflows for others to use.
func (o origin) offered(files []string) (found []origin, err error) {
	parallel.Each(len(files), downloads, func(i int) { _, _ = o.read(files[i]) }) // Each is read again below.
	for _, file := range files {
		content, err := o.read(file)
		if err != nil {
			return nil, err
		}
		if isOffered(content) {
			found = append(found, o.sibling(file))
		}
	}
	if len(found) == 0 {
		return nil, errNoWorkflow
	}
	return found, nil
}

func isOffered(content []byte) bool {
	root := frontmatter(content)
	return isWorkflow(root) && root.Get("redirect") == nil && !isPrivate(root)
}

func isWorkflow(root *tree.Node) bool {
	return root.Get("on") != nil && trigger.IsTrigger(root.Get("on"))
}

func isPrivate(root *tree.Node) bool { return root.Get("private").Text() == "true" }

// findLocal returns the workflows that a path or pattern names. Their imports may come from their own checkout, or else their folder.
func (s *session) findLocal(pattern string, confined bool) ([]origin, error) {
	files := fs.FS(s.checkout)
	name, err := s.checkout.Rel(pattern)
	inside := err == nil
	if err != nil && !confined {
		if pattern, err = filepath.Abs(pattern); err != nil {
			return nil, err
		}
		root := filepath.Dir(pattern)
		if other, err := project.Open(root); err == nil {
			root = other.Dir
			_ = other.Close() // It was only read.
		}
		files = os.DirFS(root)
		name, err = filepath.Rel(root, pattern)
	}
	if err != nil {
		return nil, err
	}
	o := local(files, inside).sibling(filepath.ToSlash(name))
	if !strings.Contains(o.path, "*") {
		return []origin{o}, nil
	}
	matches, err := fs.Glob(files, o.path)
	if err != nil {
		return nil, err
	}
	return o.offered(slices.DeleteFunc(matches, func(name string) bool { return !isMarkdown(name) }))
}

// local returns the origin of files on this machine.
func local(fsys fs.FS, isCheckout bool) origin {
	read := func(name string) ([]byte, error) {
		if !within(".", name) {
			return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
		}
		return fs.ReadFile(fsys, name)
	}
	return origin{isCheckout: isCheckout, read: read, list: func(dir string) (files, folders []string, err error) {
		if info, err := fs.Stat(fsys, dir); err != nil || !info.IsDir() {
			return nil, nil, nil //nolint:nilerr // It is no folder.
		}
		entries, err := fs.ReadDir(fsys, dir)
		for _, e := range entries {
			if e.IsDir() && e.Name() != ".git" {
				folders = append(folders, e.Name())
			} else if e.Type().IsRegular() {
				files = append(files, e.Name())
			}
		}
		return files, folders, err
	}}
}
