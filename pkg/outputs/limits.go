package outputs

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// output is the settings of one kind of write. Embedding [Common], [InRepo] or [OnItem] supplies the first two methods.
type output interface {
	common() *Common
	limits() OnItem
	traits(c *Config) traits
	tools() []*tool
}

// resolver is an output that has defaults to fill in, or rules that reach beyond its own keys.
type resolver interface {
	resolve(c *Config, ctx Context, diags *diag.List)
}

// traits are what the compiler needs to know of an output.
type traits struct {
	// max is the default of the key; 0 means no limit.
	max    int
	scopes permission.Set
	// results are the job outputs that the output sets.
	results []string
	// secret names the secret to try first, for an API that refuses the job's own token.
	secret string
	// report marks the outputs that only tell of the run. They are on by default, and the conclusion job posts them.
	report bool
	// service is the tracker that the output writes to, or nil for GitHub.
	service *service
}

// Common holds the keys of every output.
type Common struct {
	decode.Origin
	decode.Switch
	credential.Source
	Max     decode.Int  `json:"max,omitzero" aw:"min=-1" doc:"Most requests of this kind in one run; -1 for no limit."`
	Staged  decode.Bool `json:"staged,omitzero" doc:"Preview these writes in the run's summary instead of making them."`
	Samples *tree.Node  `yaml:"samples" json:"-" doc:"Example requests, as a note for readers of the workflow."`
	Footer  Footer      `json:"footer,omitempty" doc:"Whether posts say which run wrote them: true, false, or if-body."`
}

// InRepo holds the keys of an output that can write to another repository.
type InRepo struct {
	Common
	TargetRepo   string `json:"target-repo,omitempty" doc:"Repository to write to, or * for any. Default: this one."`
	AllowedRepos List   `json:"allowed-repos,omitempty" doc:"Other repositories that the agent may choose; * matches any text."`
}

// OnItem holds the keys of an output that acts on an existing issue, pull request or discussion.
type OnItem struct {
	InRepo
	Target              string `json:"target,omitempty" doc:"The item to act on: triggering (default), * for any, or a number."`
	RequiredLabels      List   `json:"required-labels,omitempty" doc:"Act only on an item that has all these labels."`
	RequiredTitlePrefix string `json:"required-title-prefix,omitempty" doc:"Act only on an item whose title starts with this."`
}

func (o *Common) common() *Common { return o }
func (o *Common) limits() OnItem  { return OnItem{InRepo: InRepo{Common: *o}} }
func (o *InRepo) limits() OnItem  { return OnItem{InRepo: *o} }
func (o *OnItem) limits() OnItem  { return *o }

const (
	triggering = "triggering"
	wildcard   = "*"
)

func (o OnItem) check(key string, diags *diag.List) {
	if number, _ := strconv.Atoi(o.Target); number < 1 && !slices.Contains([]string{"", triggering, wildcard}, o.Target) && !expr.Has(o.Target) {
		diags.Errorf(o.At("target"), "%q is not a target of %s", o.Target, key).Fix(`use "triggering", "*", a number or an expression`)
	}
	for _, repo := range append([]string{o.TargetRepo}, o.AllowedRepos...) {
		if repo != wildcard {
			checkRepo(strings.ReplaceAll(repo, wildcard, "x"), o.Origin, "target-repo", diags)
		}
	}
}

func checkRepo(repo string, in decode.Origin, key string, diags *diag.List) {
	if repo == "" || expr.Has(repo) {
		return
	}
	if _, err := github.ParseRepo(repo); err != nil {
		diags.Errorf(in.At(key), "%q is not a repository", repo).Fix("write it as owner/name")
	}
}

func isName(text string) bool { return ascii.IsWord(text, "-_.") && strings.Trim(text, ".") != "" }

// Kinds lets an output that serves several kinds of item give up some, and their scopes.
type Kinds struct {
	Issues       decode.Bool `json:"issues,omitzero" doc:"Whether to act on issues. Default: true."`
	PullRequests decode.Bool `json:"pull-requests,omitzero" doc:"Whether to act on pull requests. Default: true."`
	Discussions  decode.Bool `json:"discussions,omitzero" doc:"Whether to act on discussions. Default: when a discussion can trigger the workflow."`
}

// scopes returns write access to the kinds of item that can be the target.
func (k Kinds) scopes(c *Config, target string) permission.Set {
	on := func(prefixes ...string) bool {
		return slices.ContainsFunc(c.events, func(event string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(event, prefix) })
		})
	}
	// A caller or a dispatcher can hand over an item of any kind.
	open := target != "" && target != triggering || on("workflow_", "repository_dispatch", "check_")
	scopes := permission.Set{}
	for scope, wanted := range map[string]bool{
		permission.Issues:       k.Issues.Maybe(true) && (open || on("issue") || c.CreateIssue != nil),
		permission.PullRequests: k.PullRequests.Maybe(true) && (open || on("issue_comment", "pull_request") || c.CreatePullRequest != nil),
		permission.Discussions:  k.Discussions.Maybe(on("discussion") || c.CreateDiscussion != nil),
	} {
		if wanted {
			scopes[scope] = permission.Write
		}
	}
	return scopes
}

// issueAndPullScopes is [Kinds.scopes] for a write that no discussion takes.
func issueAndPullScopes(c *Config, target string) permission.Set {
	return Kinds{Discussions: decode.BoolOf(false)}.scopes(c, target)
}

// Filter holds the keys that limit which names the agent may choose.
type Filter struct {
	Allowed List `json:"allowed,omitempty" doc:"Names that the agent may choose; * matches any text. Default: all."`
	Blocked List `json:"blocked,omitempty" doc:"Names that the agent may not choose, whatever allowed says."`
}

// permits explains which of names the filter refuses, if any.
func (f Filter) permits(what string, names ...string) error {
	for _, name := range names {
		if f.Blocked.matches(name) {
			return fmt.Errorf("the %s %q is blocked", what, name)
		}
		if err := f.Allowed.permits(what, name); err != nil {
			return err
		}
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string {
	if len(m) == 0 {
		return nil // Most are empty, and an iterator would allocate.
	}
	return slices.Sorted(maps.Keys(m))
}

// toolName is how a key or a user's name for an output is spelled in tool calls and job names.
func toolName(key string) string { return strings.ReplaceAll(key, "-", "_") }
