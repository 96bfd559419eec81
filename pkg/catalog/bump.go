package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/lockmeta"
	"github.com/ghaw/gh-aw/pkg/pin"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/source"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// bumper moves the actions and images of workflows to their newest releases, in a session's draft.
type bumper struct {
	*updater
	pins *pin.Set
	// commits and digests are the new pins. moved holds the repositories and images that they belong to.
	commits, digests map[string]string
	moved            map[string]bool
	// unreadable holds the repositories that could not be asked.
	unreadable map[string]bool
}

// bump is the second half of an update. It saves all of its changes or none, and a failure is only a note.
func (u *updater) bump(ctx context.Context, p *project.Project, files []string) {
	u.draft = p.Draft()
	b := &bumper{updater: u, commits: map[string]string{}, moved: map[string]bool{}, unreadable: map[string]bool{}}
	notes, diagnostics := len(u.Notes), len(u.Diagnostics)
	err := b.run(ctx, files)
	if err == nil {
		u.Diagnostics = u.Diagnostics[:diagnostics] // Warnings are about what was there before.
		err = u.save(p, u.draft.Pending()...)
	}
	if err != nil {
		u.Notes = u.Notes[:notes]
		u.notef("Actions and images keep their versions: %v.", err)
	}
}

func (b *bumper) run(ctx context.Context, files []string) error {
	recorded, err := b.draft.ReadFile(pin.Path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		b.pins, err = pin.Parse(recorded)
	}
	if err != nil {
		return err
	}
	// An edit to a file that has a source would conflict with the source's own bump.
	all, _ := project.Sources(b.draft, b.Dir) // A folder that cannot be listed has none.
	sourced, wanted, named := map[string]bool{}, map[string]bool{}, setOf(files)
	for i, uses := range b.allInstalled(b.draft, all) {
		parts, chosen := uses.parts, named[all[i]] || len(b.options.Workflows) == 0
		hasSource := parts[all[i]] != nil && parts[all[i]].root.Get("source") != nil
		for name, part := range parts {
			if part.role <= imported && part.from == name {
				sourced[name], wanted[name] = sourced[name] || hasSource, wanted[name] || chosen
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if wanted[name] {
			if err := b.bumpFile(ctx, name, !sourced[name] && !b.checkout.IsLink(name)); err != nil {
				return err
			}
		}
	}
	manifests := map[string]lockmeta.Manifest{}
	for _, file := range all {
		lock, _ := b.draft.ReadStart(project.LockPath(file), 64<<10) // Without a lock, nothing goes stale.
		manifests[file], _ = lockmeta.ParseManifest(lock)
	}
	b.bumpImages(ctx, manifests, wanted)
	if len(b.moved) == 0 {
		return context.Cause(ctx)
	}
	if recorded, err = b.pins.Record(b.commits, b.digests); err == nil {
		_, err = b.draft.Write(project.File{Path: pin.Path, Content: recorded})
	}
	if err != nil {
		return err
	}
	failed, err := b.compile(ctx, slices.DeleteFunc(all, func(file string) bool {
		return !slices.ContainsFunc(manifests[file].Actions, func(a lockmeta.Action) bool { return b.moved[pin.Repository(a.Repo)] }) &&
			!slices.ContainsFunc(manifests[file].Containers, func(c lockmeta.Container) bool { return b.moved[c.Image] })
	}), compile.Options{})
	if len(failed) > 0 {
		return fmt.Errorf("%s would not compile", names(failed))
	}
	return err
}

// bumpImages looks up again the tags of the recorded images that the wanted workflows run.
func (b *bumper) bumpImages(ctx context.Context, manifests map[string]lockmeta.Manifest, wanted map[string]bool) {
	before := map[string]string{}
	for file, manifest := range manifests {
		for _, container := range manifest.Containers {
			if pinned, recorded := b.pins.Image(container.Image); recorded && wanted[file] {
				before[container.Image] = pinned
			}
		}
	}
	images := slices.Sorted(maps.Keys(before))
	var failures map[string]error
	b.digests, failures = pin.ResolveImages(ctx, images)
	for _, image := range images {
		if err := failures[image]; err != nil {
			b.notef("The image %s keeps its pin: %v.", image, err)
		} else if before[image] != image+"@"+b.digests[image] {
			b.moved[image] = true
			b.notef("Pinned the image %s to %.19s.", image, b.digests[image])
		}
	}
}

func (b *bumper) bumpFile(ctx context.Context, name string, editable bool) error {
	content, err := b.draft.ReadFile(name)
	if err != nil {
		return err
	}
	lines, edited := strings.Split(source.Normalize(content), "\n"), false
	for _, uses := range actionsIn(b.outline(content).root) {
		line, repository := &lines[uses.Pos.Line-1], pin.Repository(uses.Value)
		if b.unreadable[repository] {
			continue
		}
		switch next, err := b.bumpAction(ctx, uses.Value, *line, editable && strings.Contains(*line, uses.Value)); {
		case err != nil && github.Status(err) == 0:
			return err // With no network, the others would fail too.
		case err != nil:
			b.unreadable[repository] = true
			b.notef("The action %s keeps its version: %v.", repository, err)
		case next != *line:
			*line, edited = next, true
		}
	}
	if !edited {
		return nil
	}
	return b.put(name, source.SavedLike(content, []byte(strings.Join(lines, "\n"))))
}

// actionsIn returns each "uses" that names an action or a reusable workflow of another repository.
func actionsIn(n *tree.Node) (found []*tree.Node) {
	if n == nil {
		return nil
	}
	if uses := n.Get("uses"); strings.Contains(uses.Text(), "@") && !strings.Contains(uses.Value, ".md@") && !strings.ContainsAny(uses.Value, ":$") {
		found = append(found, uses)
	}
	for _, field := range n.Fields {
		found = append(found, actionsIn(field.Value)...)
	}
	for _, item := range n.Items {
		found = append(found, actionsIn(item)...)
	}
	return found
}

// bumpAction finds the release that an action should have, records its pin, and returns the line that names it.
// Branches stay, and so do commits without a version in a comment.
func (b *bumper) bumpAction(ctx context.Context, uses, line string, editable bool) (string, error) {
	name, ref, _ := strings.Cut(uses, "@")
	pinned, current, _ := b.pins.Lookup(uses)
	series := semantic(ref) != "" && !isRelease(ref)
	if _, comment, _ := strings.Cut(line, "#"); github.IsSHA(ref) {
		current, _, _ = strings.Cut(strings.TrimSpace(comment), " ")
		current = strings.TrimRight(current, ",;")
	} else if !series || !isRelease(current) {
		current = ref
	}
	remote, err := github.ParseRepo(pin.Repository(uses))
	if err != nil || semantic(current) == "" || !editable && !series {
		return line, nil //nolint:nilerr // Compiling reports a name that is wrong.
	}
	repo, err := b.repository(github.Remote{Repo: remote})
	if err != nil {
		return line, err
	}
	next, _, _, err := b.newest(ctx, repo, current, editable && (!b.options.NoReleaseBump || remote.Owner == "actions"))
	within := series && pin.Satisfies(next, ref)
	// A pin that was made for the series itself may be a release that is still too recent, so it could move back.
	young := slices.ContainsFunc(repo.releases, func(r release) bool { return pin.Satisfies(r.Tag, ref) && newer(r.Tag, next) })
	if err != nil || next == current || !within && !editable || within && current == ref && young {
		return line, err
	}
	commit, err := repo.commit(ctx, next)
	if err != nil || pinned == name+"@"+commit {
		return line, err
	}
	key := name + "@" + next
	switch {
	case within && current == ref && pinned != uses:
		key = uses
	case within:
	case github.IsSHA(ref):
		code, comment, _ := strings.Cut(line, "#")
		line = strings.Replace(code, ref, commit, 1) + "#" + strings.Replace(comment, current, next, 1)
	case series && ref == semver.Major(ref) && semver.IsValid(next):
		line = strings.Replace(line, uses, name+"@"+semver.Major(next), 1)
	default:
		line = strings.Replace(line, uses, key, 1)
	}
	if b.commits[key] == "" {
		b.notef("Moved the action %s from %s to %s.", name, current, next)
	}
	b.commits[key], b.moved[pin.Repository(uses)] = commit, true
	return line, nil
}
