// Package checkout decides which repositories the agent's job checks out, and how.
package checkout

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Config is the "checkout" key: false, one entry or a list. The zero value is the default checkout.
type Config struct {
	Off     bool
	Entries []Entry
}

// DecodeNode implements [decode.Custom].
func (c *Config) DecodeNode(d *decode.Decoder, n *tree.Node) {
	if c.Off = n.IsFalse(); !n.Is(tree.BoolKind) {
		d.Decode(n, &c.Entries)
	}
}

// Shapes implements [decode.Shaped].
func (Config) Shapes() []any { return []any{false, []Entry{}} }

// UsesJobToken reports whether the workspace's root is checked out with the job's own token.
func (c Config) UsesJobToken() bool {
	return !c.Off && !slices.ContainsFunc(c.Entries, func(e Entry) bool { return e.Path == "" && (e.Token != "" || e.App != nil) })
}

// Entry is one checkout.
type Entry struct {
	decode.Origin
	credential.Source
	Repository     string           `yaml:"repository" doc:"The owner/name to check out. Default: this repository."`
	Ref            string           `yaml:"ref" doc:"Branch, tag or commit. Default: the event's, or a pull request's head."`
	Path           string           `yaml:"path" doc:"Folder within the workspace. Default: its root."`
	FetchDepth     decode.Int       `yaml:"fetch-depth" aw:"min=0" doc:"Commits to fetch; 0 means all. Default: 1."`
	Fetch          []string         `yaml:"fetch" doc:"More refs to fetch: branches, patterns with one *, or refs/pulls/open/*."`
	SparseCheckout string           `yaml:"sparse-checkout" doc:"Patterns of the paths to check out, one on each line."`
	Submodules     string           `yaml:"submodules" aw:"enum=true|false|recursive" doc:"Whether to check out submodules."`
	LFS            bool             `yaml:"lfs" doc:"Download Git LFS files."`
	Wiki           bool             `yaml:"wiki" doc:"Check out the repository's wiki instead."`
	Current        bool             `yaml:"current" doc:"Tell the agent that this is the repository to work on."`
	OldToken       credential.Token `yaml:"token" doc:"Another name for github-token."`
	ForceClean     bool             `yaml:"force-clean-git-credentials" doc:"Have gh-aw remove the credentials, where actions/checkout fails to."`
	Repo           string           `yaml:"repo" doc:"Another name for repository."`
	PullRequest    *bool            `yaml:"pull-request" doc:"False keeps the event's ref, instead of checking out a pull request's head."`
	Floating       bool             `yaml:"pull-request-floating-head" doc:"Take a fork's head as it is now, not as it was at the event."`
	Multi          bool             `yaml:"multi" aw:"unsupported=error" doc:"list each repository as a checkout of its own"`
	AllowedRepos   []string         `yaml:"allowed-repos" doc:"Only for multi."`
	MaxRepos       int              `yaml:"max-repos" doc:"Only for multi."`
	AllowPrivate   bool             `yaml:"allow-private-repos" doc:"Only for multi."`
	OutputsApp     *credential.App  `yaml:"safe-outputs-github-app" doc:"The app that pushes to this repository, if safe-outputs names no credential."`
}

// Check implements [decode.Checker].
func (e *Entry) Check(diags *diag.List) {
	if e.Repository != "" && e.Repo != "" {
		diags.Errorf(e.At("repo"), `a checkout has both "repo" and "repository"`).Fix("keep one of the two")
	}
	e.Repository = cmp.Or(e.Repository, e.Repo)
	if e.Token = cmp.Or(e.Token, e.OldToken); e.Token != "" && e.App != nil {
		diags.Errorf(e.At("github-app"), "a checkout has both a token and a GitHub App").Fix("keep one of the two")
	}
	if owner, name, _ := strings.Cut(e.Repository, "/"); e.Repository != "" && !expr.Has(e.Repository) && (owner == "" || name == "" || strings.ContainsAny(name, "/ ")) {
		diags.Errorf(e.At("repository"), "%q does not name a repository", e.Repository).Fix("write it as owner/name")
	}
	if e.Repository == "${{ github.repository }}" {
		e.Repository = ""
	}
	if rest, ok := strings.CutPrefix(e.Path, "${{ github.workspace }}"); ok {
		e.Path = "./" + rest
	}
	if e.Path = path.Clean(e.Path); path.IsAbs(e.Path) || strings.HasPrefix(e.Path+"/", "../") {
		diags.Errorf(e.At("path"), "the checkout's path %q is outside the workspace", e.Path).Fix("give a folder relative to the workspace")
	} else if e.Path == "." {
		e.Path = ""
	}
	for _, pattern := range e.Fetch {
		if _, ok := Refspec(pattern); !ok && !expr.Has(pattern) {
			diags.Errorf(e.At("fetch", pattern), "%q is not a ref or a pattern of refs", pattern).Fix(`write a branch, a pattern with one "*", or refs/pulls/open/*`)
		}
	}
}

// absorb merges a later entry for the same repository and folder into e.
func (e *Entry) absorb(later Entry) {
	if mine, theirs := e.FetchDepth.Or(1), later.FetchDepth.Or(1); !e.FetchDepth.Set || mine != 0 && (theirs == 0 || theirs > mine) {
		e.FetchDepth = later.FetchDepth
	}
	if e.Token == "" && e.App == nil {
		e.Source = later.Source
	}
	e.Ref, e.Submodules = cmp.Or(e.Ref, later.Ref), cmp.Or(e.Submodules, later.Submodules)
	e.LFS, e.Current, e.ForceClean = e.LFS || later.LFS, e.Current || later.Current, e.ForceClean || later.ForceClean
	e.Fetch = union(e.Fetch, later.Fetch)
	e.SparseCheckout = strings.Join(union(strings.Split(e.SparseCheckout, "\n"), strings.Split(later.SparseCheckout, "\n")), "\n")
}

func union(first, second []string) []string {
	var all []string
	for _, item := range slices.Concat(first, second) {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// Refspec returns what git fetches for one item of "fetch". Branches and pull requests land under refs/remotes/origin.
func Refspec(pattern string) (refspec string, ok bool) {
	if pattern == "" || strings.Count(pattern, "*") > 1 || strings.ContainsAny(pattern, ": \t\n^~?[\\") || strings.Contains(pattern, "..") {
		return "", false
	}
	if pattern == "refs/pulls/open/*" {
		pattern = "refs/pull/*/head"
	} else if !strings.HasPrefix(pattern, "refs/") {
		pattern = "refs/heads/" + pattern
	}
	if strings.HasPrefix(pattern, "refs/tags/") {
		return "+" + pattern + ":" + pattern, true
	}
	return "+" + pattern + ":refs/remotes/origin/" + strings.TrimPrefix(strings.TrimPrefix(pattern, "refs/"), "heads/"), true
}
