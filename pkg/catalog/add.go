package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/project"
)

// MaxCopies is the most numbered copies that [Add] makes of a workflow.
const MaxCopies = 100

// AddOptions say what to add.
type AddOptions struct {
	Options
	// Specs are as for [ParseSpec].
	Specs []string
	// Name replaces the name of the one workflow. A Number above 1 makes NAME-1, NAME-2 and so on.
	Name   string
	Number int
	// Append is added to the end of each prompt.
	Append string
	// Force replaces files that exist.
	Force, NoAttributes bool
	// Confined refuses local files outside the checkout.
	Confined bool
}

// Check returns what is wrong with the options, as far as can be told without reading anything.
func (o *AddOptions) Check() error {
	if o.Number < 0 || o.Number > MaxCopies {
		return fmt.Errorf("the number of copies must be from 1 to %d", MaxCopies)
	} else if o.Name != "" {
		return CheckName(strings.TrimSuffix(o.Name, ".md"))
	}
	return nil
}

// Add installs workflows with all that they need, and compiles them. After an error, no file has changed.
func Add(ctx context.Context, p *project.Project, options AddOptions) (*Report, error) {
	s, err := newSession(p, options.Options)
	if err = cmp.Or(err, options.Check()); err != nil {
		return s.Report, err
	}
	a := &adder{session: s, options: options, sources: map[string]string{}}
	for _, text := range options.Specs {
		if err := a.addSpec(ctx, text); err != nil {
			return s.Report, fmt.Errorf("cannot add %s: %w", text, err)
		}
	}
	if err := a.addWorkers(ctx); err != nil {
		return s.Report, err
	}
	failed, err := s.compile(ctx, a.added, compile.Options{RefreshStopTime: true})
	if err == nil && len(failed) == 0 {
		failed, err = s.compile(ctx, s.dependents(a.added), compile.Options{})
	}
	if err != nil {
		return s.Report, err
	} else if len(failed) > 0 {
		return s.Report, fmt.Errorf("%s would not compile, so nothing was added: pass --no-compile to get the sources and correct them", names(failed))
	}
	files := slices.DeleteFunc(s.draft.Pending(), func(f project.File) bool { return options.NoAttributes && f.Path == ".gitattributes" })
	if err := s.save(p, files...); err != nil {
		return s.Report, err
	}
	for _, file := range a.added {
		s.notef("Added %s from %s.", project.ID(file), a.sources[file])
	}
	return s.Report, nil
}

// adder puts workflows into a session's draft.
type adder struct {
	*session
	options AddOptions
	// added lists the workflows, and sources says where each came from.
	added   []string
	sources map[string]string
	workers []origin
}

func (a *adder) addSpec(ctx context.Context, text string) error {
	spec, err := ParseSpec(text)
	var found []origin
	if err == nil && spec.Local != "" {
		found, err = a.findLocal(spec.Local, a.options.Confined)
	} else if err == nil {
		found, err = a.findRemote(ctx, spec)
	}
	if err != nil {
		return err
	} else if a.options.Name != "" && len(found)*len(a.options.Specs) > 1 {
		return errors.New("a name can be given to one workflow only")
	}
	a.prefetch(found)
	for _, o := range found {
		if isActions(o.path) && o.repo != nil {
			if err := a.addActions(o); err != nil {
				return err
			}
			continue
		}
		for i := range max(a.options.Number, 1) {
			name, number := cmp.Or(strings.TrimSuffix(a.options.Name, ".md"), o.name, project.ID(o.path)), 0
			if a.options.Number > 1 {
				name, number = fmt.Sprint(name, "-", i+1), i+1
			}
			switch to := path.Join(a.Dir, name+".md"); {
			case a.sources[to] != "":
				return fmt.Errorf("%s is being added from %s too: add one of them alone, with another name", name, a.sources[to])
			case !a.has(to) || a.options.Force:
				if err := a.add(ctx, o, to, number); err != nil && len(found) > 1 {
					return fmt.Errorf("%s: %w", o.path, err)
				} else if err != nil {
					return err
				}
			case strings.Contains(text, "*"):
				a.notef("Skipped %s, which exists.", name)
			default:
				return fmt.Errorf(`%s exists: choose another name, bring it up to date with "update", or replace it with "gh aw add --force"`, to)
			}
		}
	}
	return nil
}

func (a *adder) add(ctx context.Context, o origin, to string, number int) error {
	if err := CheckName(project.ID(to)); err != nil {
		return err
	} else if !isMarkdown(o.path) {
		return errors.New("a workflow's file ends in .md")
	}
	skills := o.skills
	o, err := a.redirected(ctx, o, false)
	if err != nil {
		return err
	}
	o.skills = skills
	b, err := a.download(o, to)
	if err != nil {
		return err
	}
	if b.parts[to].content, err = a.adapt(o, to, b.parts[to].content, number); err != nil {
		return err
	}
	a.added, a.sources[to] = append(a.added, to), o.String()
	for _, name := range b.paths() {
		p := b.parts[name]
		existing, _ := a.draft.ReadFile(name) // One that cannot be read differs.
		switch {
		case p.role == worker:
			a.workers = append(a.workers, o.sibling(p.from))
		case !a.has(name) || a.options.Force && (p.role == main || !same(existing, p.content)):
			err = a.put(name, p.content)
		case !same(existing, p.content):
			a.notef("Kept your %s, which differs from the one that %s came with.", name, project.ID(to))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addActions copies a package's plain Actions workflow, which has no source and is not compiled.
func (a *adder) addActions(o origin) error {
	to := path.Join(a.Dir, o.name+".yml")
	content, err := o.read(o.path)
	existing, _ := a.draft.ReadFile(to) // One that cannot be read differs.
	if err = cmp.Or(err, CheckName(o.name)); err != nil || a.has(to) && same(existing, content) {
		return err
	} else if a.has(to) && !a.options.Force {
		return fmt.Errorf(`%s exists: replace it with "gh aw add --force"`, to)
	}
	a.notef("Copied %s, a plain Actions workflow: read it before you push.", to)
	return a.put(to, content)
}

// adapt makes the changes that the options ask for, and records the source.
func (a *adder) adapt(o origin, to string, content []byte, number int) (_ []byte, err error) {
	if o.repo != nil {
		content, err = stamp(to, content, o, false)
	}
	if err == nil && number > 0 {
		content, err = numbered(to, content, number)
	}
	if err == nil {
		content, err = a.apply(to, content)
	}
	if text := strings.TrimSpace(a.options.Append); text != "" {
		content = fmt.Appendf(nil, "%s\n\n%s\n", bytes.TrimRight(content, "\n"), text)
	}
	return content, err
}

// addWorkers adds the workflows that those added may start, unless the checkout has them.
func (a *adder) addWorkers(ctx context.Context) error {
	a.options.Append = ""
	for len(a.workers) > 0 { // A worker may have workers.
		o := a.workers[0]
		a.workers = a.workers[1:]
		if to := path.Join(a.Dir, project.ID(o.path)+".md"); !a.has(to) {
			if err := a.add(ctx, o, to, 0); err != nil {
				return fmt.Errorf("cannot add the worker %s: %w", o, err)
			}
		}
	}
	return nil
}
