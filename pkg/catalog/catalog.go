// Package catalog brings workflows into a repository, keeps them up to date and takes them out again.
// Each operation works on a draft of the checkout, compiles that, and then saves all of it or nothing.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/project"
)

// Options are what [Add] and [Update] share.
type Options struct {
	Dir    string
	Getenv func(string) string
	Settings
	// NoCompile saves the sources alone. NoScreen skips the search for text that is hidden from readers.
	NoCompile, NoScreen bool
}

// Report is the outcome of an operation. It is returned beside an error too.
type Report struct {
	// Notes say what was done or left, a sentence each.
	Notes       []string
	Diagnostics diag.List
	// Written and Removed are the files that changed.
	Written, Removed []string
}

func (r *Report) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// String returns the report for a person or a model to read.
func (r *Report) String() string {
	var text strings.Builder
	for _, d := range r.Diagnostics.Sorted() {
		text.WriteString(d.Render(""))
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(r.Written))) {
		text.WriteString("Wrote " + file + "\n")
	}
	for _, file := range r.Removed {
		text.WriteString("Removed " + file + "\n")
	}
	for _, note := range r.Notes {
		text.WriteString(note + "\n")
	}
	return diag.Printable(text.String())
}

// save writes files to the checkout, all or none.
func (r *Report) save(p *project.Project, files ...project.File) error {
	changed, err := p.Write(files...)
	slices.Sort(changed)
	for _, file := range files {
		if _, saved := slices.BinarySearch(changed, file.Path); saved && file.Content == nil {
			r.Removed = append(r.Removed, file.Path)
		} else if saved {
			r.Written = append(r.Written, file.Path)
		}
	}
	return err
}

// session is one operation on a workflow folder.
type session struct {
	Options
	*Report
	checkout, draft *project.Project
	// repositories holds each that was asked, so that nothing is downloaded twice.
	repositories map[string]*repository
	outlines     memo[outline]
	// puts counts the calls of put.
	puts int
}

func newSession(p *project.Project, options Options) (s *session, err error) {
	s = &session{Options: options, Report: &Report{}, checkout: p, draft: p.Draft(), repositories: map[string]*repository{}}
	if s.Dir, err = project.WorkflowDir(options.Dir); err != nil {
		return s, err
	}
	return s, s.check()
}

// CheckName returns an error unless name can be a workflow's file name, without its extension.
func CheckName(name string) error {
	switch {
	case strings.ContainsAny(name, `/\`) || strings.Contains(name, ".."):
		return fmt.Errorf(`the name %.100q must be a file name, not a path: it cannot contain "/", "\" or ".."`, name)
	case name == "" || len(name) > 200 || strings.ContainsAny(name[:1], ".- ") || strings.ContainsAny(name, `:*?"<>|`) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf(`%.100q cannot name a workflow: start with a letter or digit, use at most 200 bytes, and leave out :*?"<>|`, name)
	case strings.EqualFold(name, "README"):
		return errors.New("README cannot name a workflow, since that file is never compiled")
	}
	return nil
}

// put writes a file of the workflow folder to the draft. It refuses any link below that folder, wherever it leads.
func (s *session) put(name string, content []byte) error {
	if !within(s.Dir, name) {
		return fmt.Errorf("%s is outside the workflow folder %s", name, s.Dir)
	}
	for at := name; at != s.Dir; at = path.Dir(at) {
		if s.checkout.IsLink(at) {
			return fmt.Errorf("%s is a symbolic link, and nothing is written through one: replace it with what it points to, or remove it", at)
		} else if info, err := s.draft.Stat(at); err == nil && info.IsDir() == (at == name) {
			return fmt.Errorf("cannot write %s, since %s is in the way: move or remove it", name, at)
		}
	}
	s.puts++
	_, err := s.draft.Write(project.File{Path: name, Content: content})
	return err
}

func within(dir, name string) bool {
	return fs.ValidPath(name) && (dir == "." || strings.HasPrefix(name, dir+"/")) && !slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git")
}

// has reports whether the draft has something at a path, or something there keeps it from telling.
func (s *session) has(name string) bool {
	_, err := s.draft.Stat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// compile compiles workflows of the draft, and returns those that failed.
func (s *session) compile(ctx context.Context, files []string, options compile.Options) (failed []string, err error) {
	if len(files) == 0 || s.NoCompile {
		return nil, nil
	}
	options.Dir = s.Dir
	for _, file := range files {
		options.Workflows = append(options.Workflows, filepath.Join(s.draft.Dir, file))
	}
	report, err := compile.Run(ctx, s.draft, options)
	if err != nil {
		return nil, err
	}
	for _, result := range report.Results {
		s.Diagnostics = append(append(s.Diagnostics, result.Errors...), result.Warnings...)
		if result.Valid {
			continue
		}
		i := slices.IndexFunc(files, func(file string) bool { return path.Base(file) == result.Workflow })
		if i < 0 {
			return nil, errors.New(result.Errors[0].Message)
		}
		failed = append(failed, files[i])
	}
	return failed, nil
}

// dependents returns the compiled workflows, other than those given, that use a file which the draft changes.
func (s *session) dependents(given []string) (found []string) {
	changed, skipped := map[string]bool{}, setOf(given)
	for _, file := range s.draft.Pending() {
		changed[file.Path] = true
	}
	files, _ := project.Sources(s.draft, s.Dir) // A folder that cannot be listed has none.
	files = slices.DeleteFunc(files, func(file string) bool { return skipped[file] || !s.has(project.LockPath(file)) })
	for i, uses := range s.allInstalled(s.draft, files) {
		if slices.ContainsFunc(uses.paths(), func(name string) bool { return changed[name] }) {
			found = append(found, files[i])
		}
	}
	return found
}

// unused returns those of candidates that no other Markdown file of the draft's folder needs.
func (s *session) unused(candidates []string) []string {
	unused, others := setOf(candidates), []string{}
	if len(unused) == 0 {
		return nil
	}
	err := fs.WalkDir(s.draft, s.Dir, func(name string, _ fs.DirEntry, err error) error {
		if isMarkdown(name) && !unused[name] {
			others = append(others, name)
		}
		return err
	})
	if err != nil {
		return nil // What cannot be read may need them.
	}
	for _, uses := range s.allInstalled(s.draft, others) {
		for name := range uses.parts {
			delete(unused, name)
		}
	}
	return slices.Sorted(maps.Keys(unused))
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

func names(files []string) string {
	var ids []string
	for _, file := range files {
		ids = append(ids, project.ID(file))
	}
	return strings.Join(ids, ", ")
}
