package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
)

// DefaultWorkflowDir is the folder that GitHub runs workflows from.
const DefaultWorkflowDir = ".github/workflows"

// LockSuffix ends the name of a compiled workflow.
const LockSuffix = ".lock.yml"

// WorkflowDir returns the workflow folder: the given one, else $GH_AW_WORKFLOWS_DIR, else the default.
func WorkflowDir(given string) (string, error) {
	dir := cmp.Or(given, os.Getenv("GH_AW_WORKFLOWS_DIR"), DefaultWorkflowDir)
	if !filepath.IsLocal(dir) {
		return "", fmt.Errorf("the workflow folder %q must be a relative path inside the repository", dir)
	}
	return path.Clean(filepath.ToSlash(dir)), nil
}

// ID returns the name by which a source or lock path is known: its base name without the extension.
func ID(file string) string {
	name := path.Base(file)
	if id, ok := strings.CutSuffix(name, LockSuffix); ok {
		return id
	}
	return strings.TrimSuffix(name, path.Ext(name))
}

// LockPath returns the path of the lock for a source.
func LockPath(file string) string { return path.Join(path.Dir(file), ID(file)+LockSuffix) }

// Sources returns the Markdown files directly in dir, sorted.
func Sources(fsys fs.FS, dir string) ([]string, error) { return Files(fsys, dir, ".md") }

// missingFolder is an [fs.ErrNotExist] that names the workflow folder and the remedy.
type missingFolder string

func (dir missingFolder) Error() string {
	return "the folder " + string(dir) + ` does not exist: start a workflow with "gh aw new NAME", or name another folder with --dir`
}

func (missingFolder) Unwrap() error { return fs.ErrNotExist }

// Files returns the files directly in dir whose names end in suffix, in any letter case, sorted.
func Files(fsys fs.FS, dir, suffix string) ([]string, error) {
	entries, err := fs.ReadDir(fsys, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingFolder(dir)
	} else if err != nil {
		return nil, fmt.Errorf("listing workflows: %w", err)
	}
	var files []string
	for _, entry := range entries {
		// Editors keep their own files beside a source, under names that start with a dot.
		if name := entry.Name(); !entry.IsDir() && name[0] != '.' && strings.HasSuffix(strings.ToLower(name), suffix) {
			files = append(files, path.Join(dir, name))
		}
	}
	return files, nil
}

// Find returns the sources that an argument names: a workflow's ID in dir, the path of a source or
// of its lock, or a folder. named is false for a folder.
func (p *Project) Find(dir, argument string) (files []string, named bool, err error) {
	typed := argument
	if stem, ok := strings.CutSuffix(typed, LockSuffix); ok {
		typed = stem + ".md"
	}
	relative, err := p.Rel(typed)
	if err != nil {
		return nil, false, err
	}
	withExtension := func(name string) string {
		if strings.EqualFold(path.Ext(name), ".md") {
			return name
		}
		return name + ".md"
	}
	inDir := path.Join(dir, filepath.ToSlash(typed))
	candidates := []string{withExtension(relative), withExtension(inDir), relative}
	if !strings.ContainsAny(typed, `/\`) {
		slices.Reverse(candidates[:2]) // A bare name means the workflow, even beside a README of the same name.
	}
	for _, candidate := range candidates {
		switch info, err := p.Stat(candidate); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, false, fmt.Errorf("cannot read %s: %w", argument, err)
		case info.IsDir():
			files, err := Sources(p, candidate)
			return files, false, err
		case candidate == withExtension(candidate):
			return []string{candidate}, true, nil
		}
	}
	remedy := `"gh aw list" shows the workflows`
	known, _ := Sources(p, dir) // Only for the suggestion.
	for i, file := range known {
		known[i] = ID(file)
	}
	if nearest := diag.Nearest(strings.TrimSuffix(path.Base(relative), ".md"), known); nearest == argument {
		remedy = "its file is a link that leads nowhere"
	} else if nearest != "" {
		remedy = fmt.Sprintf("did you mean %q?", nearest)
	}
	return nil, false, fmt.Errorf("workflow %q not found in %s; %s", argument, dir, remedy)
}

// FindLocks returns the locks that arguments name, as [Project.Find] reads them, or all of dir's. A lock needs no source.
func (p *Project) FindLocks(dir string, arguments []string) ([]string, error) {
	var locks []string
	if len(arguments) == 0 {
		if _, err := p.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			return nil, missingFolder(dir)
		}
		arguments = []string{filepath.Join(p.Dir, dir)}
	}
	for _, argument := range arguments {
		relative, err := p.Rel(argument)
		if err != nil {
			return nil, err
		}
		found := []string{LockPath(relative)}
		if info, err := p.Stat(relative); err == nil && info.IsDir() {
			if found, err = Files(p, relative, LockSuffix); err != nil {
				return nil, err
			}
		} else if !strings.ContainsAny(argument, `/\`) {
			found = []string{path.Join(dir, strings.TrimSuffix(strings.TrimSuffix(argument, LockSuffix), ".md")+LockSuffix)}
		}
		if len(found) == 0 {
			return nil, fmt.Errorf(`no lock found in %s: run "gh aw compile" first`, relative)
		}
		locks = append(locks, found...)
	}
	return slices.Compact(slices.Sorted(slices.Values(locks))), nil
}
