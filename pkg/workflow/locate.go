package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/remote"
)

// location is where a file lives.
type location struct {
	// path is from the root of the file's own repository.
	path string
	// entry, for a file in another repository, is the import through which that repository was reached, at its commit.
	entry *remote.Spec
}

func (l location) remote() bool { return l.entry != nil }

// locate finds the file that from imports.
func (g *graph) locate(from *unit, r reference) (*document, location, error) {
	// A name without a ref is looked for nearby first, and shared/ is never an owner.
	spec, err := remote.Parse(r.name)
	isSpec := err == nil && spec.Repo.Owner != "shared"
	hasRef := strings.Contains(r.name[strings.LastIndex(r.name, ".md")+1:], "@")
	if hasRef && err != nil {
		return nil, location{}, err
	} else if !hasRef || !isSpec {
		doc, at, err := g.locateNearby(from, r)
		// An optional file that is absent must not send a compile to the network.
		if !isSpec || r.optional || !errors.Is(err, fs.ErrNotExist) {
			return doc, at, err
		}
		doc, at, remoteErr := g.fetch(spec, nil, r)
		if remoteErr != nil {
			return nil, at, fmt.Errorf("%w; as a file of the repository %s, %w", err, spec.Repo, remoteErr)
		}
		return doc, at, nil
	}
	return g.fetch(spec, nil, r)
}

// locateNearby looks in from's own repository, at from's commit.
func (g *graph) locateNearby(from *unit, r reference) (doc *document, at location, err error) {
	candidates, err := g.localCandidates(from, r.name)
	if err != nil {
		return nil, at, err
	}
	failure := fmt.Errorf("%s: %w", candidates[0], fs.ErrNotExist)
	for _, candidate := range candidates {
		if entry := from.location.entry; entry != nil {
			doc, at, err = g.fetch(remote.Spec{Repo: entry.Repo, Ref: entry.Ref, Path: candidate}, entry, r)
		} else {
			at = location{path: candidate}
			doc, err = g.loader.document(candidate, g.outline)
		}
		if errors.Is(err, remote.ErrNotCached) {
			failure = err
		} else if !errors.Is(err, fs.ErrNotExist) {
			return doc, at, err
		}
	}
	return nil, at, failure
}

func (g *graph) fetch(spec remote.Spec, entry *remote.Spec, r reference) (*document, location, error) {
	load := g.loader.Remote
	if load == nil {
		load = func(spec remote.Spec) (remote.File, error) {
			return remote.NewCache(g.loader, remote.Options{}).Load(context.Background(), spec)
		}
	}
	file, err := load(spec)
	if err != nil {
		return nil, location{}, err
	}
	if file.Unconfirmed != nil {
		g.diags.Warnf(diag.Low, r.pos, "%s is used as last seen, at %s: %v", spec, file.Spec.Ref, file.Unconfirmed).
			Fix("compile again when GitHub answers, or pass --offline")
	}
	return g.loader.cache.parse(file.Path, file.Content, g.outline), location{path: spec.Path, entry: cmp.Or(entry, &file.Spec)}, nil
}

// Candidates returns the paths that name may mean in the file from, the likelier first. A bare name or "./"
// means that file's own folder, while any other relative path starts at base, the workflow's.
func Candidates(base, from, name string) []string {
	candidates := []string{path.Join(base, name), path.Join(path.Dir(from), name)}
	switch {
	case strings.HasPrefix(name, "/") || strings.HasPrefix(name, ".github/") || strings.HasPrefix(name, ".agents/"):
		return []string{path.Clean(strings.TrimPrefix(name, "/"))}
	case strings.HasPrefix(name, "./") || !strings.Contains(name, "/"):
		candidates[0], candidates[1] = candidates[1], candidates[0]
	}
	return candidates
}

// localCandidates returns those of the [Candidates] that may be imported.
func (g *graph) localCandidates(from *unit, name string) ([]string, error) {
	base := path.Dir(g.units[0].path)
	if entry := from.location.entry; entry != nil {
		// In another repository, the workflow's folder is taken to be the one that holds shared/.
		base, _, _ = strings.Cut(path.Dir(entry.Path)+"/", "/shared/")
		if base = path.Clean(base); strings.HasPrefix(entry.Path, "shared/") {
			base = "."
		}
	}
	if name == "" {
		return nil, errors.New(`it names no file under "uses"`)
	}
	var allowed []string
	for _, candidate := range Candidates(base, from.location.path, name) {
		if top, _, _ := strings.Cut(candidate, "/"); top == ".github" || top == ".agents" || strings.HasPrefix(candidate, base+"/") ||
			(base == "." || from.location.remote()) && top != ".." && top != ".git" {
			allowed = append(allowed, candidate)
		}
	}
	if len(allowed) == 0 {
		return nil, errors.New("it lies outside .github, .agents and the workflow's folder")
	}
	return allowed, nil
}

func (g *graph) unresolved(r reference, err error) {
	remedy := `correct the path, which starts at the workflow's folder, or mark it optional with "?"`
	switch {
	case errors.Is(err, remote.ErrNotCached) && !errors.Is(err, fs.ErrNotExist):
		remedy = remote.Remedy
	case errors.Is(err, remote.ErrNotCached):
		remedy += "; if it is in that repository, " + remote.Remedy
	case strings.Contains(r.name, "@"):
		remedy = `check owner/repo/path@ref, and that "gh auth status" shows a login that can read it`
	}
	g.diags.Errorf(r.pos, "cannot import %q: %v", r.name, err).As(diag.TypeResolution).Fix("%s", remedy)
}
