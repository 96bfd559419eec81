package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/project"
)

// repository is another repository, with what has been learnt of it.
type repository struct {
	github.Remote
	client *github.Client
	// commits is by ref. files and folders are by commit and path, and only they may be used concurrently.
	commits  map[string]string
	files    memo[[]byte]
	folders  memo[[]entry]
	releases []release
	listed   bool
}

// entry is a file or folder in a folder of a repository.
type entry struct{ Type, Name string }

func (s *session) repository(remote github.Remote) (*repository, error) {
	key := strings.ToLower(remote.String())
	if s.repositories[key] == nil {
		client, err := remote.Client(s.Getenv)
		if err != nil {
			return nil, err
		}
		// Only another host than the usual one has to be recorded.
		if client.APIURL() == github.ForUser(s.Getenv, "").APIURL() {
			remote.Host = ""
		}
		s.repositories[key] = &repository{Remote: remote, client: client, commits: map[string]string{}}
	}
	return s.repositories[key], nil
}

var errNoRef = errors.New("no such branch, tag or commit")

// commit resolves a ref once, so that all of an operation's files come from one commit. An empty ref is the default branch.
func (r *repository) commit(ctx context.Context, ref string) (commit string, err error) {
	if commit = r.commits[ref]; commit != "" {
		return commit, nil
	}
	name := ref
	ask := func(client *github.Client) (commit string, err error) {
		if ref == "" {
			if name, err = client.DefaultBranch(ctx, r.Repo); err != nil {
				return "", err
			}
		}
		return client.Commit(ctx, r.Repo, name)
	}
	// GitHub refuses an expired token, or one without an organisation's single sign-on, even for what anyone may read.
	commit, err = ask(r.client)
	if refusal, ok := errors.AsType[*github.Error](err); ok && !refusal.RateLimited && r.client.HasToken() &&
		(refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden) {
		if public, publicErr := ask(r.client.WithToken("")); publicErr == nil {
			r.client, commit, err = r.client.WithToken(""), public, nil
		}
	}
	switch {
	case github.IsNotFound(err):
		return "", fmt.Errorf(`the repository %s does not exist, or your login cannot read it: check the name, and "gh auth status"`, r.Remote)
	case github.Status(err) == http.StatusUnprocessableEntity:
		return "", fmt.Errorf("%s@%s: %w", r.Remote, name, errNoRef)
	}
	r.commits[ref] = commit
	return commit, err
}

// origin is a workflow in one state of its repository, or on this machine.
type origin struct {
	path string
	read func(name string) ([]byte, error)
	// list returns the names in a folder. One that does not exist has none.
	list func(dir string) (files, folders []string, err error)
	// name and skills are what a package adds: the workflow's name once installed, and folders that go with it.
	name   string
	skills []string
	// isCheckout is set for a file of the checkout that it is added to.
	isCheckout bool
	// repo is nil for a local file.
	repo   *repository
	commit string
	// follows is the branch or tag that updates come from. It is empty for the default branch.
	follows string
}

func (r *repository) at(ctx context.Context, commit, name, follows string) origin {
	list := func(dir string) (files, folders []string, err error) {
		entries, err := r.folders.get(commit+dir, func() (entries []entry, err error) {
			err = r.client.Get(ctx, github.Query(r.Path("contents", github.Slashed(dir)), "ref", commit), &entries)
			if _, isFile := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !isFile && !github.IsNotFound(err) {
				return nil, fmt.Errorf("listing %s: %w", dir, err)
			}
			return entries, nil
		})
		for _, e := range entries {
			if plain := isPlainPath(e.Name) && !strings.Contains(e.Name, "/"); plain && e.Type == "file" {
				files = append(files, e.Name)
			} else if plain && e.Type == "dir" {
				folders = append(folders, e.Name)
			}
		}
		return files, folders, err
	}
	return origin{path: name, repo: r, commit: commit, follows: follows, list: list, read: func(name string) ([]byte, error) {
		content, err := r.files.get(commit+name, func() ([]byte, error) { return r.download(ctx, commit, name) })
		if content == nil && err == nil {
			err = fmt.Errorf("%s in %s at %.7s: %w", name, r.Remote, commit, fs.ErrNotExist)
		}
		return content, err
	}}
}

// download returns nil for a file that does not exist.
func (r *repository) download(ctx context.Context, commit, name string) ([]byte, error) {
	if !isPlainPath(name) {
		return nil, nil
	}
	content, err := r.client.File(ctx, r.Repo, name, commit)
	if err != nil && !github.IsNotFound(err) {
		return nil, fmt.Errorf("downloading %s: %w", name, err)
	} else if len(content) > project.MaxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, project.MaxFileSize>>20)
	}
	return content, nil
}

// sibling returns another file of the same commit.
func (o origin) sibling(name string) origin {
	o.path, o.name, o.skills = name, "", nil
	return o
}

// spec returns the text that [ParseSpec] turns back into this file, at a ref.
func (o origin) spec(ref string) string {
	if o.repo.Host != "" || strings.Contains(o.path, "@") {
		return (&url.URL{Scheme: "https", Host: o.repo.client.Host(), Path: path.Join("/", o.repo.Repo.String(), "blob", ref, o.path)}).String()
	}
	return o.repo.Repo.String() + "/" + o.path + "@" + ref
}

func (o origin) String() string {
	if o.repo == nil {
		return o.path
	}
	return o.spec(cmp.Or(o.follows, o.commit[:7]))
}

// open resolves a spec's ref. The origin's path is still the spec's.
func (s *session) open(ctx context.Context, spec Spec) (origin, error) {
	repo, err := s.repository(spec.Repo)
	if err != nil {
		return origin{}, err
	}
	commit, err := repo.commit(ctx, spec.Ref)
	for failure := err; spec.exact && errors.Is(err, errNoRef); {
		first, rest, more := strings.Cut(spec.Path, "/")
		if !more {
			return origin{}, failure
		}
		spec.Ref, spec.Path = spec.Ref+"/"+first, rest
		commit, err = repo.commit(ctx, spec.Ref)
	}
	if len(spec.Ref) >= 7 && strings.HasPrefix(commit, strings.ToLower(spec.Ref)) {
		spec.Ref = ""
	}
	return repo.at(ctx, commit, spec.Path, spec.Ref), err
}

// first returns the first of some paths that exists.
func (o origin) first(paths ...string) (origin, error) {
	for _, name := range paths {
		if _, err := o.read(name); !errors.Is(err, fs.ErrNotExist) {
			return o.sibling(name), err
		}
	}
	return o, fmt.Errorf("%s: %w", strings.Join(paths, " or "), fs.ErrNotExist)
}

// redirected follows "redirect" keys to where a workflow now lives.
func (s *session) redirected(ctx context.Context, o origin, refuse bool) (origin, error) {
	const maxHops = 20
	for seen := []string{}; ; {
		content, err := o.read(o.path)
		target := s.outline(content).root.Get("redirect").Text()
		if err != nil || target == "" || o.repo == nil {
			return o, err
		}
		switch here := o.spec(o.commit); {
		case refuse:
			return o, fmt.Errorf("%s has moved to %s: leave out --no-redirect to follow it", o, target)
		case slices.Contains(seen, here) || len(seen) == maxHops:
			return o, fmt.Errorf("the redirects from %s go round in a circle, or through more than %d files", seen[0], maxHops)
		default:
			seen = append(seen, here)
		}
		spec, err := ParseSpec(target)
		if err != nil || !isMarkdown(spec.Path) {
			return o, fmt.Errorf("%s redirects to %.200q, which is not owner/repo/path.md@ref", o, target)
		}
		if !spec.exact {
			spec.Repo.Host = o.repo.Host
		}
		s.notef("%s has moved to %s.", o, target)
		if o, err = s.open(ctx, spec); err != nil {
			return o, err
		}
	}
}
