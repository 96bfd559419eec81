package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/source"
)

// DefaultCoolDown is how old a release must be before it is taken, which gives a bad one time to be withdrawn.
const DefaultCoolDown = 7 * 24 * time.Hour

// UpdateOptions say what to update, and how far.
type UpdateOptions struct {
	Options
	// Workflows are IDs or paths. None means all that have a source.
	Workflows []string
	// Major allows a new major version. Force also goes through a workflow whose source has not changed.
	Major, Force bool
	// NoMerge discards local edits. NoRedirect refuses a workflow that has moved.
	NoMerge, NoRedirect bool
	// NoBump leaves actions and images alone. NoReleaseBump allows a new major version only for GitHub's own actions.
	NoBump, NoReleaseBump bool
	CoolDown              time.Duration
}

// Update merges the changes at workflows' sources into them, and compiles them. A workflow that fails stays
// as it was and stops no other. One with a conflict is saved with markers. Either is an error.
// Actions and images then move to their newest releases.
func Update(ctx context.Context, p *project.Project, options UpdateOptions) (*Report, error) {
	s, err := newSession(p, options.Options)
	if err != nil {
		return s.Report, err
	}
	files, err := s.sourced(options.Workflows)
	if err != nil {
		return s.Report, err
	}
	u := &updater{session: s, options: options, failures: map[string]error{}, offered: map[string][]byte{}}
	u.prefetch(u.origins(ctx, files))
	// Workflows share imports, so they are compiled together. Each failure starts the rest afresh, with nothing to download.
	for again := true; again; {
		if again, err = u.attempt(ctx, files); err != nil {
			return s.Report, err
		}
	}
	if err := s.save(p, s.draft.Pending()...); err != nil {
		return s.Report, err
	}
	var failures []error
	for _, file := range files {
		if err := u.failures[file]; err != nil {
			failures = append(failures, fmt.Errorf("%s was not updated: %w", project.ID(file), err))
		}
	}
	if s.Notes = append(s.Notes, u.outcomes...); len(files) == 0 {
		s.notef(`No workflow in %s has a "source" to update from.`, s.Dir)
	}
	if !options.NoBump && len(u.leftovers) == 0 {
		u.bump(ctx, p, files)
	}
	s.checkVersion(ctx)
	return s.Report, errors.Join(append(failures, u.leftovers...)...)
}

// sourced returns the workflows that arguments name, or all that have a source.
func (s *session) sourced(arguments []string) (files []string, err error) {
	hasSource := func(file string) bool {
		content, _ := s.checkout.ReadFile(file) // One that cannot be read has none.
		root := s.outline(content).root
		return root.Get("source") != nil || root == nil && bytes.Contains(content, []byte("\nsource:"))
	}
	for _, argument := range arguments {
		found, named, err := s.checkout.Find(s.Dir, argument)
		if err != nil {
			return nil, err
		} else if named && !hasSource(found[0]) {
			return nil, fmt.Errorf(`%s has no "source" to update from: only workflows that were added from another repository have one`, found[0])
		}
		files = append(files, found...)
	}
	if len(arguments) == 0 {
		if files, err = project.Sources(s.checkout, s.Dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(files))), func(file string) bool { return !hasSource(file) }), nil
}

type updater struct {
	*session
	options  UpdateOptions
	failures map[string]error
	// offered holds the incoming version of each file that got a conflict, which other workflows may bring too.
	offered map[string][]byte
	progress
}

// origins returns the installed and the next versions of workflows, as far as that is easy to tell.
func (u *updater) origins(ctx context.Context, files []string) (found []origin) {
	for _, file := range files {
		local, _ := u.checkout.ReadFile(file) // Updating it reports every failure.
		if r, err := readRecord(local, u.outline(local).root); err == nil {
			next, err := u.next(ctx, r)
			if err != nil {
				break // With no network, each would wait in turn.
			} else if found = append(found, next); r.commit != "" && r.commit != next.commit {
				found = append(found, next.repo.at(ctx, r.commit, next.path, ""))
			}
		}
	}
	return found
}

// progress is what one attempt has done.
type progress struct {
	changed  []string
	outcomes []string
	// obsolete are files that came from a source and were never edited, which go if nothing needs them.
	obsolete []string
	// leftovers are errors that are saved, for the user to resolve.
	leftovers []error
}

// attempt updates, in a new draft, the workflows that have not failed yet. It asks for another when one more has.
func (u *updater) attempt(ctx context.Context, files []string) (again bool, err error) {
	u.draft, u.progress, u.Notes = u.checkout.Draft(), progress{}, nil
	owners := map[string]string{}
	for _, file := range files {
		if u.failures[file] != nil {
			continue
		}
		puts, before := u.puts, u.progress
		if u.failures[file] = u.update(ctx, file); u.failures[file] != nil && u.puts > puts {
			return true, nil
		} else if u.failures[file] != nil {
			u.progress = before
		}
		for _, changed := range u.changed[len(before.changed):] {
			owners[changed] = file
		}
	}
	for _, file := range u.unused(u.obsolete) {
		err = errors.Join(err, u.put(file, nil))
	}
	if err = errors.Join(err, context.Cause(ctx)); err != nil {
		return false, err
	}
	failed, err := u.compile(ctx, u.resolved(u.changed), compile.Options{RefreshStopTime: true})
	for _, file := range failed {
		u.failures[owners[file]] = fmt.Errorf("%s would not compile: pass --no-compile to get the new version and correct it", project.ID(file))
	}
	if err != nil || len(failed) > 0 {
		return err == nil, err
	}
	if failed, err = u.compile(ctx, u.resolved(u.dependents(u.changed)), compile.Options{}); len(failed) > 0 {
		u.leftovers = append(u.leftovers, fmt.Errorf("%s uses a file that was updated, and does not compile: correct or update it too", names(failed)))
	}
	u.Notes = slices.Compact(u.Notes)
	return false, err
}

// resolved returns those of some workflows that have no conflict in them or in their imports.
func (u *updater) resolved(files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return u.installed(u.draft, file).conflict() != "" })
}

// conflict returns a file of the bundle that has conflict markers, or "".
func (b *bundle) conflict() string {
	for _, name := range b.paths() {
		if p := b.parts[name]; p.role != worker && hasConflict(p.content) {
			return name
		}
	}
	return ""
}

func (u *updater) update(ctx context.Context, file string) error {
	local, err := u.checkout.ReadFile(file)
	if err != nil {
		return err
	} else if name := u.installed(u.checkout, file).conflict(); name != "" && (name == file || !u.options.NoMerge) {
		return fmt.Errorf("%s still has conflict markers: resolve them first", name)
	} else if u.outline(local).root == nil {
		return errors.New("its frontmatter has a mistake, which compiling it shows")
	}
	r, err := readRecord(local, u.outline(local).root)
	if err != nil {
		return err
	}
	old, next, err := u.versions(ctx, r, local)
	if err != nil {
		return err
	}
	old.skills = u.copiedSkills(u.outline(local).root)
	next.skills = old.skills
	incoming, base := u.gather(next, file), u.gather(old, file)
	if incoming.err != nil {
		return incoming.err
	} else if base.parts[file] == nil && !u.options.NoMerge || base.err != nil && !errors.Is(base.err, fs.ErrNotExist) {
		return fmt.Errorf("the version that was installed cannot be read (%w): pass --no-merge to replace yours", base.err)
	}
	// Most commits of a collection are about other workflows, and a new commit in the source would only churn the lock.
	unchanged := (r.commit != "" || isRelease(r.follows)) && old.spec(r.follows) == next.spec(next.follows) && base.equal(incoming)
	if unchanged && !u.options.Force && !u.options.NoMerge && u.Settings == (Settings{}) {
		edits := ""
		if distance(local, base.parts[file].content) > 0 {
			edits = ", and has local edits"
		}
		u.outcomes = append(u.outcomes, fmt.Sprintf("%s is up to date%s.", project.ID(file), edits))
		return nil
	}
	if incoming, err = u.download(next, file); err != nil {
		return err
	}
	u.changed = append(u.changed, file)
	u.outcomes = append(u.outcomes, fmt.Sprintf("Updated %s from %.7s to %s.", project.ID(file), old.commit, next))
	if err := u.mergeMain(ctx, file, local, base, incoming, !github.IsSHA(r.Ref)); err != nil {
		return err
	}
	return u.mergeParts(ctx, base, incoming)
}

// equal reports whether two bundles install the same text.
func (b *bundle) equal(other *bundle) bool {
	return slices.EqualFunc(b.paths(), other.paths(), func(name, otherName string) bool {
		return name == otherName && (b.parts[name].role == worker || bytes.Equal(b.parts[name].content, other.parts[name].content))
	})
}

// next returns the version of a workflow to take, before any redirect.
func (u *updater) next(ctx context.Context, r record) (origin, error) {
	repo, err := u.repository(r.Repo)
	if err != nil {
		return origin{}, err
	}
	ref, err := u.nextRef(ctx, repo, r.follows)
	if err != nil {
		return origin{}, err
	}
	return u.open(ctx, Spec{Repo: r.Repo, Path: r.Path, Ref: ref})
}

// versions returns the version of a workflow that was installed, and the one to take.
func (u *updater) versions(ctx context.Context, r record, local []byte) (old, next origin, err error) {
	if next, err = u.next(ctx, r); err != nil {
		return old, next, err
	}
	repo := next.repo
	if r.commit == "" {
		if r.commit, err = repo.commit(ctx, r.follows); err == nil && !isRelease(r.follows) {
			r.commit, err = u.nearest(ctx, repo.at(ctx, r.commit, r.Path, ""), local)
		}
		if err != nil {
			return old, next, err
		}
	}
	old = repo.at(ctx, r.commit, next.path, r.follows)
	next, err = u.redirected(ctx, next, u.options.NoRedirect)
	return old, next, err
}

// nearest finds the installed commit of a workflow whose source names only a branch: that of the version most
// like it. Of two equally like it the older is taken, which at worst gives a conflict, where the newer could lose a change.
func (u *updater) nearest(ctx context.Context, head origin, local []byte) (commit string, err error) {
	const patience = 8 // Versions to try beyond the best so far.
	repo, best, tries := head.repo, math.MaxInt, 0
	history := github.Query(repo.Path("commits"), "sha", head.commit, "path", head.path)
	for version, err := range github.List[struct{ SHA string }](ctx, repo.client, history, "") {
		var content []byte
		if err == nil {
			content, err = repo.at(ctx, version.SHA, "", "").read(head.path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if d := distance(local, content); err == nil && d <= best {
			commit, best, tries = version.SHA, d, 0
		}
		if tries++; best == 0 || tries > patience {
			break
		}
	}
	if commit == "" {
		return "", fmt.Errorf("%s has no %s", repo.Remote, head.path)
	}
	return commit, nil
}

// mergeMain first gives all three versions the same source and settings, so that those cannot conflict.
func (u *updater) mergeMain(ctx context.Context, file string, local []byte, base, incoming *bundle, byName bool) error {
	versions := [3][]byte{local, local, incoming.parts[file].content}
	if !u.options.NoMerge {
		versions[1] = base.parts[file].content
	}
	settings := u.Settings
	if own := stopAfter(local); own != stopAfter(versions[1]) && settings.StopAfter == "" && !settings.NoStopAfter {
		settings.StopAfter, settings.NoStopAfter = own, own == ""
	}
	for i, content := range versions {
		content, err := stamp(file, content, incoming.origin, byName)
		if err == nil {
			versions[i], err = settings.apply(file, content)
		}
		if err != nil {
			return err
		}
	}
	return u.mergeFile(ctx, file, source.SavedLike(local, versions[0]), versions[1], versions[2])
}

func (u *updater) mergeParts(ctx context.Context, base, incoming *bundle) error {
	workers := &adder{session: u.session, sources: map[string]string{}}
	for _, name := range incoming.paths() {
		p, before := incoming.parts[name], base.parts[name]
		local, err := u.draft.ReadFile(name)
		switch {
		case p.role == main:
		case p.role == worker:
			if err = nil; before == nil {
				workers.workers = append(workers.workers, incoming.origin.sibling(p.from))
			}
		case errors.Is(err, fs.ErrNotExist):
			// If a local edit has dropped the import, the file goes again.
			err, u.obsolete = u.put(name, p.content), append(u.obsolete, name)
		case err != nil:
		case u.options.NoMerge:
			err = u.mergeFile(ctx, name, local, local, p.content)
		case hasConflict(local):
			if !same(u.offered[name], p.content) {
				err = fmt.Errorf("%s has a conflict with another version of it: resolve that, then update again", name)
			}
		case before != nil:
			err = u.mergeFile(ctx, name, local, before.content, p.content)
		case !same(local, p.content):
			u.notef("Kept your %s, which differs from the one that %s now comes with.", name, incoming.origin)
		}
		if err != nil {
			return err
		}
	}
	for _, name := range base.paths() {
		if local, err := u.draft.ReadFile(name); err == nil && incoming.parts[name] == nil && base.parts[name].role != worker && same(local, base.parts[name].content) {
			u.obsolete = append(u.obsolete, name)
		}
	}
	err := workers.addWorkers(ctx)
	u.changed = append(u.changed, workers.added...)
	return err
}

func (u *updater) mergeFile(ctx context.Context, name string, local, base, incoming []byte) error {
	merged, conflict, err := merge(ctx, local, base, incoming)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	} else if conflict {
		u.offered[name] = incoming
		u.leftovers = append(u.leftovers, fmt.Errorf(`%s has a conflict: choose between the lines that <<<<<<< and >>>>>>> enclose, then compile`, name))
	}
	if saved, _ := u.draft.ReadFile(name); bytes.Equal(saved, merged) {
		return nil
	}
	return u.put(name, merged)
}
