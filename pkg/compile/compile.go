// Package compile holds the operations on a checkout's workflows that the CLI and the MCP server share:
// compiling, checking, scanning and reporting status.
package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/heap"
	"github.com/ghaw/gh-aw/pkg/lock"
	"github.com/ghaw/gh-aw/pkg/lockmeta"
	"github.com/ghaw/gh-aw/pkg/parallel"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// batch is one call: the checkout, and what all of its workflows share.
type batch struct {
	Options
	project  *project.Project
	config   project.Config
	loader   *workflow.Loader
	hasher   *lockmeta.Hasher
	settings lock.Settings
	fetched  fetched
	// notes are diagnostics that belong to no one workflow.
	notes diag.List
}

// target is a source to compile. One that the user named must be a workflow; others are merely found.
type target struct {
	path  string
	named bool
	// err is why an argument names no source.
	err error
}

// Run compiles workflows, checks them as the options ask, and writes what they allow. A workflow that
// fails is an invalid result, stops no other, and keeps its old lock. An error means that the call
// could not start, or, beside the results so far, that ctx ended.
func Run(ctx context.Context, p *project.Project, options Options) (*Report, error) {
	b, err := newCall(p, options)
	if err != nil {
		return nil, err
	}
	fixed, err := b.fixSources(ctx)
	if err != nil {
		return nil, err
	}
	targets, err := b.targets()
	if err != nil {
		return nil, err
	}
	report := &Report{}
	if !b.notes.HasErrors() {
		b.connect(ctx)
		if report.Results = b.compileAll(ctx, targets); b.resolvePins(ctx, report) {
			report.Results = b.compileAll(ctx, targets)
		}
		b.noteUnpinnedRuntime(report)
	}
	if b.Validate {
		b.validateImages(ctx, report)
	}
	if b.Check && len(b.Workflows) == 0 {
		b.checkOrphans(report)
		b.checkMaintenance(report)
	}
	scans := b.scan(ctx, report, report.Compiled())
	if err := context.Cause(ctx); err != nil {
		return report, err
	}
	report.addBatch("compiler", b.notes)
	if b.DryRun {
		b.gate(report, scans)
	}
	b.write(report)
	report.Written = append(fixed, report.Written...)
	return report, nil
}

func newCall(p *project.Project, options Options) (b *batch, err error) {
	if err := cmp.Or(options.Conflict(), engine.CheckFlag(options.Engine)); err != nil {
		return nil, err
	}
	options.normalize()
	b = &batch{Options: options, project: p, loader: workflow.NewLoader(p, options.Cache)}
	if b.Dir, err = project.WorkflowDir(b.Dir); err != nil {
		return nil, err
	}
	b.hasher = b.loader.Hasher()
	b.config = project.LoadConfig(p, &b.notes)
	b.Strict = b.Strict || b.config.Strict
	b.settings = lock.Settings{
		Seed: cmp.Or(b.ScheduleSeed, b.config.ScheduleSeed), Now: time.Now(), GHES: b.GHES || b.config.GHES,
		Config: b.config, Trace: len(b.Scanners)+len(b.Optional) > 0,
		AllowActionRefs: b.AllowActionRefs, Environment: b.Environment, Pinning: lock.Pinning{Pins: b.loadPins()},
	}
	b.settings.Runtime, err = b.runtimeAction()
	return b, err
}

func (b *batch) targets() ([]target, error) {
	var targets []target
	seen := map[string]bool{}
	add := func(files []string, named bool) {
		for _, file := range files {
			if !seen[file] && (named || !strings.EqualFold(path.Base(file), "README.md")) {
				targets, seen[file] = append(targets, target{path: file, named: named}), true
			}
		}
	}
	for _, argument := range b.Workflows {
		files, named, err := b.project.Find(b.Dir, argument)
		if add(files, named); err != nil {
			targets = append(targets, target{path: argument, err: err})
		}
	}
	if len(b.Workflows) == 0 {
		files, err := project.Sources(b.project, b.Dir)
		if err != nil {
			return nil, err
		}
		add(files, false)
	}
	if len(targets) == 0 && !b.Purge && (!b.Check || len(b.orphans()) == 0) {
		return nil, fmt.Errorf("no workflow found in %s: a workflow is a Markdown file that opens with frontmatter", cmp.Or(strings.Join(b.Workflows, ", "), b.Dir))
	}
	return targets, nil
}

// each calls work for the indexes below count, on all cores, starting them in order until stop says so.
func each(count int, stop func() bool, work func(i int)) {
	const many = 24
	if count >= many {
		heap.ExpectGrowth()
	}
	parallel.Each(count, runtime.GOMAXPROCS(0), func(i int) {
		if !stop() {
			work(i)
		}
	})
}

func (b *batch) compileAll(ctx context.Context, targets []target) []*Result {
	results := make([]*Result, len(targets))
	var done atomic.Int64
	var failed atomic.Bool
	each(len(targets), func() bool { return ctx.Err() != nil || b.FailFast && failed.Load() }, func(i int) {
		results[i] = b.compile(targets[i])
		if !results[i].Valid {
			failed.Store(true)
		}
		b.Progress(int(done.Add(1)), len(targets), results[i].Workflow)
	})
	results = slices.DeleteFunc(results, func(r *Result) bool { return r == nil })
	if first := slices.IndexFunc(results, func(r *Result) bool { return !r.Valid }); b.FailFast && first >= 0 {
		results = results[:first+1] // Whatever other cores had started must not make the outcome vary.
	}
	return results
}

func (b *batch) compile(t target) (result *Result) {
	name := path.Base(t.path)
	defer func() {
		if cause := recover(); cause != nil {
			var diags diag.List
			diags.Errorf(diag.Pos{File: t.path}, "the compiler failed on this workflow: %v", cause).Fix("this is a fault in gh-aw; please report it with the workflow")
			result = newResult(name, diags)
		}
	}()
	if t.err != nil {
		return newResult(name, diag.List{{Type: diag.TypeResolution, Message: t.err.Error(), Fatal: true}})
	}
	defer b.loader.Release(t.path)
	w, diags := b.loader.Load(t.path, workflow.Overrides{Engine: b.Engine, Staged: b.Staged})
	if w == nil || w.Kind != workflow.Runnable {
		if w != nil && !diags.HasErrors() {
			explainNoLock(w, t.named, &diags)
		}
		return newResult(name, diags)
	}
	prior, err := b.priorLock(t.path)
	if err != nil {
		diags.Errorf(diag.Pos{File: project.LockPath(t.path)}, "cannot read the existing lock: %v", err).Fix("make it a regular file, or remove it")
	}
	built := b.build(w, prior, false, &diags)
	if b.Emit && built != nil {
		built.Test = b.buildTestLock(t.path, prior, &diags)
	}
	if built != nil {
		built.Root = nil // The tree is several times the size of the text, and every lock is kept until the end.
	}
	result = newResult(name, diags)
	result.Labels = w.Labels
	if result.Valid {
		result.Lock, result.CompiledFile = built, built.Path
		if b.Check {
			b.check(result, w, prior)
		}
	}
	return result
}

// priorLock returns the lock on disk, or nil when there is none.
func (b *batch) priorLock(source string) ([]byte, error) {
	data, err := b.project.ReadFile(project.LockPath(source))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// build generates a workflow's lock, or returns nil when diags has errors.
func (b *batch) build(w *workflow.Workflow, prior []byte, test bool, diags *diag.List) *lock.Lock {
	before, _ := lockmeta.ParseMetadata(prior) // A lock without readable metadata has nothing to keep.
	settings := b.settings
	settings.Enforce, settings.Strict = b.Strict, b.Strict
	if b.Check {
		settings.Strict = before.Strict || b.config.Strict // The gate's own strictness is no reason for a lock to differ.
	}
	if !b.RefreshStopTime {
		settings.StopTime = before.StopTime
	}
	settings.Runtime = settings.Runtime.NoWeakerThan(prior)
	// A test lock leaves steps out, so it is no measure of what is new.
	if earlier, err := lockmeta.ParseManifest(prior); err == nil {
		settings.Earlier, settings.Approve = &earlier, b.Approve || before.DryRun
	}
	var err error
	if settings.Metadata, err = b.hasher.Stamp(w.Path, w.Imported); err != nil && !diags.HasErrors() {
		diags.Errorf(diag.Pos{File: w.Path}, "cannot hash the sources: %v", err).Fix("check that every import is a readable file")
	}
	settings.Metadata.DryRun, settings.Worker = test, b.workers(w.Path)
	return lock.Build(w, settings, diags)
}

func (b *batch) buildTestLock(source string, prior []byte, diags *diag.List) *lock.Lock {
	w, found := b.loader.Load(source, workflow.Overrides{Engine: b.Engine, Staged: true, Rehearsal: true})
	var built *lock.Lock
	if w != nil {
		built = b.build(w, prior, true, &found)
	}
	*diags = append(*diags, slices.DeleteFunc(found, func(d *diag.Diagnostic) bool { return !d.Fatal })...)
	return built
}

// explainNoLock says why a Markdown file gets no lock, so that none is skipped in silence.
func explainNoLock(w *workflow.Workflow, named bool, diags *diag.List) {
	pos := diag.Pos{File: w.Path, Line: 1, Column: 1}
	switch {
	case w.Kind == workflow.Redirect:
		diags.Warnf(diag.Info, pos, "this file only redirects to %s, so it has no lock", w.Redirect).As("redirect_only_workflow").
			Fix("add the workflow from its new place, and remove this file")
	case w.Kind == workflow.Shared:
		diags.Warnf(diag.Info, pos, `this file has no trigger, so it is a fragment for imports and has no lock`).As("shared_workflow").
			Fix(`to run it, add "on:" with an event`)
	case named:
		diags.Errorf(pos, "this file has no frontmatter, so it is not a workflow").As(diag.TypeParse).Fix(`start it with a line "---", then "on:" with an event, then another "---"`)
	default:
		diags.Warnf(diag.Low, pos, "this file has no frontmatter, so it was skipped").As("not_a_workflow").Fix(`if it is a workflow, make "---" its first line`)
	}
}
