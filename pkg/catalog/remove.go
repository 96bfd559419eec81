package catalog

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/lock"
	"github.com/ghaw/gh-aw/pkg/project"
)

// RemoveOptions say what to remove.
type RemoveOptions struct {
	Dir string
	// Workflows are IDs or paths. With Matching, one that names no workflow removes all whose ID contains it.
	Workflows []string
	Matching  bool
	// KeepImports keeps the imported files that nothing needs any more.
	KeepImports bool
}

// Remove deletes workflows with their locks, and the imports in the workflow folder that only they used.
// The maintenance workflow then serves only the others, or goes too.
func Remove(p *project.Project, options RemoveOptions) (*Report, error) {
	s, err := newSession(p, Options{Dir: options.Dir})
	if err != nil {
		return s.Report, err
	}
	var files, imports []string
	for _, argument := range options.Workflows {
		found, err := s.match(argument, options.Matching)
		if err != nil {
			return s.Report, err
		}
		files = append(files, found...)
	}
	for _, uses := range s.allInstalled(s.draft, files) {
		for name, part := range uses.parts {
			if (part.role == imported || part.role == skillPart) && !options.KeepImports && !isWorkflow(part.root) {
				imports = append(imports, name)
			}
		}
	}
	for _, file := range files {
		if _, err := s.draft.Write(project.File{Path: file}, project.File{Path: project.LockPath(file)}); err != nil {
			return s.Report, err
		}
	}
	for _, name := range s.unused(imports) {
		if err := s.put(name, nil); err != nil {
			s.notef("Kept %s: %v.", name, err)
		}
	}
	others, _ := project.Sources(s.draft, s.Dir) // The folder had the workflows a moment ago.
	removed := setOf(files)
	for i, uses := range s.allInstalled(p, others) {
		for _, name := range uses.paths() {
			if removed[name] {
				return s.Report, fmt.Errorf("%s needs %s: remove both, or edit it first", project.ID(others[i]), project.ID(name))
			}
		}
	}
	if s.has(path.Join(s.Dir, lock.MaintenanceFile)) {
		if diags, err := compile.Maintain(s.draft, s.Dir); err != nil || diags.HasErrors() {
			s.notef(`Could not update %s: run "gh aw compile", which says why.`, lock.MaintenanceFile)
		}
	}
	return s.Report, s.save(p, s.draft.Pending()...)
}

func (s *session) match(argument string, loosely bool) ([]string, error) {
	files, named, err := s.checkout.Find(s.Dir, argument)
	switch {
	case named && within(s.Dir, files[0]):
		return files, nil
	case named:
		return nil, fmt.Errorf("%s is not in the workflow folder %s: name its folder with --dir", files[0], s.Dir)
	}
	files, _ = project.Sources(s.checkout, s.Dir) // Find has reported a folder that cannot be read.
	files = slices.DeleteFunc(files, func(file string) bool {
		content, _ := s.checkout.ReadFile(file)
		return argument == "" || !strings.Contains(project.ID(file), strings.TrimSuffix(argument, "*")) || !isWorkflow(s.outline(content).root)
	})
	switch {
	case len(files) == 0 && err != nil:
		return nil, err
	case len(files) == 0:
		return nil, fmt.Errorf("%q is a folder: name the workflows to remove", argument)
	case !loosely:
		return nil, fmt.Errorf("%q is only part of the name of %s: pass --yes to remove every match", argument, names(files))
	}
	return files, nil
}
