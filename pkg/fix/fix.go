// Package fix is the operation that applies codemods to a checkout's workflows.
package fix

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/ghaw/gh-aw/pkg/codemod"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/parallel"
	"github.com/ghaw/gh-aw/pkg/project"
)

// The file that an old version kept the schema in.
const (
	schemaID   = "delete-schema-file"
	schemaPath = ".github/aw/schemas/agentic-workflow.json"
)

// Codemods returns all that [Run] can apply, in order.
func Codemods() []codemod.Codemod {
	return append(codemod.All(), codemod.Codemod{ID: schemaID, Summary: "delete " + schemaPath + `, which "gh aw schema" replaces`},
		codemod.Codemod{ID: guideID, Summary: `bring the guides that "gh aw init" wrote up to this version`})
}

// Options say what to fix.
type Options struct {
	// Workflows are IDs, paths or folders. None means every Markdown file in Dir and below.
	Workflows []string
	Dir       string
	// Disabled are the IDs of codemods to leave out.
	Disabled []string
	// Write saves the changes. Without it they are only returned.
	Write bool
}

// Change is a file that codemods change, add or remove.
type Change struct {
	project.File
	Codemods []string
	Diff     string
}

// Report is the outcome of one call.
type Report struct {
	Changes []Change
	// Problems are about files that were left as they are. Those of type [diag.TypeDeprecated] need a person's decision.
	Problems diag.List
}

// Run applies codemods. With Write it saves every change or, on an error, none.
func Run(ctx context.Context, p *project.Project, options Options) (*Report, error) {
	var ids []string
	for _, c := range Codemods() {
		ids = append(ids, c.ID)
	}
	for _, id := range options.Disabled {
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("there is no codemod %q; %s", id, diag.Suggest(id, ids))
		}
	}
	dir, err := project.WorkflowDir(options.Dir)
	if err != nil {
		return nil, err
	}
	files, err := sources(p, dir, options.Workflows)
	if err != nil {
		return nil, err
	}
	codemods := slices.DeleteFunc(codemod.All(), func(c codemod.Codemod) bool { return slices.Contains(options.Disabled, c.ID) })
	report, branch := &Report{}, defaultBranch(p)
	each := make([]Report, len(files))
	parallel.Each(len(files), runtime.GOMAXPROCS(0), func(i int) {
		file, own := files[i], &each[i]
		if ctx.Err() != nil {
			return
		} else if data, err := p.ReadFile(file); err != nil {
			own.Problems.Errorf(diag.Pos{File: file}, "cannot read the file: %v", err).Fix("make it a readable file inside the checkout")
		} else if fixed, applied := codemod.Fix(file, data, codemods, branch, &own.Problems); len(applied) > 0 {
			own.add(file, data, fixed, applied...)
		}
	})
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	for _, own := range each {
		report.Changes, report.Problems = append(report.Changes, own.Changes...), append(report.Problems, own.Problems...)
	}
	serena := path.Join(dir, codemod.SerenaPath)
	if _, err := p.Stat(serena); errors.Is(err, fs.ErrNotExist) &&
		slices.ContainsFunc(report.Changes, func(c Change) bool { return slices.Contains(c.Codemods, codemod.SerenaImportID) }) {
		report.add(serena, nil, []byte(codemod.SerenaFile), codemod.SerenaImportID)
	}
	if _, err := p.Stat(schemaPath); err == nil && len(options.Workflows) == 0 && !slices.Contains(options.Disabled, schemaID) {
		report.Changes = append(report.Changes, Change{File: project.File{Path: schemaPath}, Codemods: []string{schemaID}, Diff: "deleted " + schemaPath + "\n"})
	}
	for _, name := range []string{SkillPath, AgentPath} {
		old, err := p.ReadFile(name)
		if err == nil && len(options.Workflows) == 0 && !slices.Contains(options.Disabled, guideID) && !p.IsLink(name) && !bytes.Equal(Guide(old), old) {
			report.add(name, old, Guide(old), guideID)
		}
	}
	if options.Write {
		changed := make([]project.File, len(report.Changes))
		for i, change := range report.Changes {
			changed[i] = change.File
		}
		_, err = p.Write(changed...)
	}
	return report, err
}

func (r *Report) add(name string, before, after []byte, codemods ...string) {
	r.Changes = append(r.Changes, Change{project.File{Path: name, Content: after}, codemods, string(diff.Diff("a/"+name, before, "b/"+name, after))})
}

// Diff returns every change as one patch, each file below the IDs of its codemods.
func (r *Report) Diff() string {
	var text strings.Builder
	for _, change := range r.Changes {
		text.WriteString("# " + strings.Join(change.Codemods, ", ") + "\n" + change.Diff)
	}
	return text.String()
}

func sources(p *project.Project, dir string, arguments []string) (files []string, err error) {
	for _, argument := range arguments {
		found, _, err := p.Find(dir, argument)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	if len(arguments) == 0 {
		if _, err := project.Sources(p, dir); err != nil {
			return nil, err
		}
		err = fs.WalkDir(p, dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && name != dir {
				if _, err := p.Stat(path.Join(name, "SKILL.md")); err == nil {
					return fs.SkipDir // A skill's frontmatter is no workflow's.
				}
			}
			// Saving would replace a link with a copy of its target.
			if err == nil && entry.Type().IsRegular() && strings.EqualFold(path.Ext(name), ".md") {
				files = append(files, name)
			}
			return err
		})
	}
	return slices.Compact(slices.Sorted(slices.Values(files))), err
}

// defaultBranch returns the branch that the clone recorded as its origin's default, or "".
func defaultBranch(p *project.Project) string {
	head, _ := p.ReadFile(".git/refs/remotes/origin/HEAD") // Many checkouts have none.
	_, branch, _ := strings.Cut(strings.TrimSpace(string(head)), "ref: refs/remotes/origin/")
	return branch
}

// Summary returns the problems and what to do next. option is how the caller asks for changes to be saved.
func (r *Report) Summary(written bool, option string) string {
	var text strings.Builder
	for _, problem := range r.Problems.Sorted() {
		text.WriteString(problem.Render(""))
	}
	switch {
	case len(r.Changes) > 0 && written:
		fmt.Fprintf(&text, "Files changed: %d. Compile to bring their locks up to date.\n", len(r.Changes))
	case len(r.Changes) > 0:
		fmt.Fprintf(&text, "Files to change: %d. Nothing was saved; pass %s to do so.\n", len(r.Changes), option)
	case len(r.Problems) == 0:
		text.WriteString("Nothing to fix.\n")
	}
	return text.String()
}
