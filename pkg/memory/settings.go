// Package memory keeps an agent's files from one run to the next: in the Actions cache, on a git
// branch, or in a comment.
//
// Saving is a write, so the agent job only restores and packs. Later jobs check what it packed, as
// untrusted input, and save it once threat detection has passed.
package memory

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Settings are the memory keys under "tools". Resolved, they are the plan's memory section.
type Settings struct {
	Caches  []Cache    `yaml:"cache-memory" json:"caches,omitempty" doc:"Folders that persist in the Actions cache."`
	Repos   []Repo     `yaml:"repo-memory" json:"repos,omitempty" doc:"Folders that persist on git branches."`
	Comment *Comment   `yaml:"comment-memory" json:"comment,omitempty" doc:"Notes that persist in comments on an issue or pull request."`
	Ledger  *tree.Node `yaml:"ledger" json:"-" aw:"unsupported=error" doc:"have the agent append to a .jsonl file in a repo-memory"`
}

const defaultID = "default"

// Folder is what cache and repo memories have in common.
type Folder struct {
	ID          string   `json:"id" doc:"Names the memory and its folder. Default: default."`
	Description string   `yaml:"description" json:"-" doc:"Tells the agent what the memory is for."`
	Extensions  []string `json:"allowed-extensions,omitempty" doc:"The only file types that are kept, such as .json. Default: all."`

	Validation *Validation `json:"validation,omitempty" doc:"What the folder must pass before it is saved."`
}

func (f *Folder) check(origin decode.Origin, diags *diag.List) {
	if f.ID != "" && !validID(f.ID) {
		diags.Errorf(origin.At("id"), "%q cannot name a memory", f.ID).Fix("use letters, digits, - and _")
	}
	for _, extension := range f.Extensions {
		if !strings.HasPrefix(extension, ".") {
			diags.Errorf(origin.At("allowed-extensions", extension), "%q is not a file extension", extension).Fix("start it with a dot, as in .json")
		}
	}
}

func validID(id string) bool { return len(id) <= 128 && ascii.IsWord(id, "-_") }

// refusal says why a file is not kept, or returns "".
func (f *Folder) refusal(name string) string {
	if len(f.Extensions) > 0 && !slices.ContainsFunc(f.Extensions, func(extension string) bool {
		return strings.HasSuffix(strings.ToLower(name), strings.ToLower(extension))
	}) {
		return "its type is not among allowed-extensions"
	}
	return ""
}

// Cache is a folder that persists in the Actions cache.
type Cache struct {
	decode.Origin
	decode.Switch
	Folder
	Key           string `yaml:"key" json:"-" doc:"Workflows with the same key share the memory. Default: one key per workflow."`
	RetentionDays int    `yaml:"retention-days" json:"-" aw:"min=1,max=90" doc:"Days to keep a copy as an artifact. Default: 1."`
	RestoreOnly   bool   `json:"restore-only,omitempty" doc:"Read the memory and never save it."`
	Scope         string `yaml:"scope" json:"-" aw:"enum=workflow|repo" doc:"repo falls back to other workflows' memories. Strict mode refuses it."`
}

// Check implements [decode.Checker].
func (c *Cache) Check(diags *diag.List) {
	c.check(c.Origin, diags)
	readsSteps := slices.ContainsFunc(expr.PathsIn(c.Key), func(path string) bool { return strings.HasPrefix(path, "steps.") })
	if readsSteps || expr.ReadsCredential(c.Key) {
		diags.Errorf(c.At("key"), "a cache key cannot read secrets or steps: keys are public, and another job saves the cache").
			Fix("build it from github, inputs or vars")
	}
}

// name is that of the cache's folder and of its artifact.
func (c *Cache) name() string {
	if c.ID == defaultID {
		return "cache-memory"
	}
	return "cache-memory-" + c.ID
}

// Repo is a folder that persists on a git branch.
type Repo struct {
	decode.Origin
	decode.Switch
	Folder
	Branch       string   `json:"branch-name" doc:"The branch. Default: the prefix, a slash, and the id or else the workflow's file name."`
	BranchPrefix string   `yaml:"branch-prefix" json:"-" doc:"Start of the default branch name. Default: memory."`
	TargetRepo   string   `json:"target-repo,omitempty" doc:"owner/name of the repository that holds the branch. Default: this one."`
	Wiki         bool     `json:"wiki,omitempty" doc:"Keep the files in the repository's wiki."`
	CreateOrphan *bool    `json:"create-orphan,omitempty" doc:"Create the branch when it is missing. Default: true."`
	Globs        []string `json:"file-glob,omitempty" doc:"The only paths that are kept, from the memory's folder. * stops at a slash and ** does not."`
	MaxFileSize  int      `json:"max-file-size" aw:"min=1,max=104857600" doc:"Bytes in a changed file. Default: 102400."`
	MaxFileCount int      `json:"max-file-count" aw:"min=1,max=1000" doc:"Files that one run may change. Default: 100."`
	MaxPatchSize int      `json:"max-patch-size" aw:"min=1,max=1048576" doc:"Bytes in the lines that one run adds. Default: 10240."`
	FormatJSON   bool     `json:"format-json,omitempty" doc:"Indent changed .json files."`

	credential.Source
	ReadApp  *credential.App `yaml:"github-app-read" json:"-" doc:"GitHub App that restores the memory, in place of github-app."`
	WriteApp *credential.App `yaml:"github-app-write" json:"-" doc:"GitHub App that saves the memory, in place of github-app."`
	Ledger   *tree.Node      `yaml:"ledger" json:"-" aw:"unsupported=error" doc:"have the agent append to a .jsonl file, which keeps the rows of concurrent runs"`
}

// Check implements [decode.Checker].
func (r *Repo) Check(diags *diag.List) {
	r.check(r.Origin, diags)
	checkRepo(r.Origin, r.TargetRepo, diags)
	if p := r.BranchPrefix; p != "" && (!validID(p) || len(p) < 4 || len(p) > 32 || strings.EqualFold(p, "copilot")) {
		diags.Errorf(r.At("branch-prefix"), "%q cannot be a branch prefix", p).Fix(`use 4 to 32 letters, digits, - and _, other than "copilot"`)
	}
	if r.Branch != "" && !expr.Has(r.Branch) && !validBranch(r.Branch) {
		diags.Errorf(r.At("branch-name"), "%q cannot name a branch", r.Branch).Fix("use a name such as memory/notes")
	}
	for _, glob := range r.Globs {
		if path.IsAbs(glob) || !doublestar.ValidatePattern(glob) {
			diags.Errorf(r.At("file-glob", glob), "%q is not a pattern below the memory's folder", glob).Fix("write a pattern such as *.json or notes/**")
		}
	}
}

func validBranch(name string) bool {
	return name != "" && name[0] != '-' && !strings.Contains(name, "..") && !strings.Contains("/"+name+"/", "//") &&
		!strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`~^:?*[\`, r) })
}

func checkRepo(origin decode.Origin, name string, diags *diag.List) {
	if _, err := github.ParseRepo(name); name != "" && !expr.Has(name) && err != nil {
		diags.Errorf(origin.At("target-repo"), "%q is not a repository", name).Fix("write owner/name")
	}
}

func (r *Repo) name() string { return "repo-memory/" + r.ID }

func (r *Repo) refusal(name string) string {
	// One pattern may hold several, separated by spaces.
	globs := strings.Fields(strings.Join(r.Globs, " "))
	switch {
	case strings.HasPrefix(strings.ToLower(name), ".github/"):
		return "GitHub would act on files in .github"
	case strings.Contains(strings.ToLower("/"+name+"/"), "/.git/") || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }):
		return "git cannot hold its name"
	case len(globs) > 0 && !slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }):
		return "it matches no file-glob"
	}
	return r.Folder.refusal(name)
}

// Comment keeps notes in comments on an issue or pull request.
type Comment struct {
	decode.Origin
	decode.Switch
	credential.Source
	ID           string      `json:"memory-id" doc:"Name of the note that the agent starts with. Default: default."`
	Max          decode.Int  `json:"max,omitzero" aw:"min=1,max=100" doc:"Notes that one run may change. Default: 1."`
	Target       string      `json:"target,omitempty" doc:"Number of the issue or pull request. Default: the one that triggered the run."`
	TargetRepo   string      `json:"target-repo,omitempty" doc:"owner/name of its repository. Default: this one."`
	Footer       decode.Bool `json:"footer,omitzero" doc:"Link to the run below the note. Default: true."`
	Staged       decode.Bool `json:"staged,omitzero" doc:"Log changes and do not save them."`
	AllowedRepos []string    `yaml:"allowed-repos" json:"-" aw:"unsupported=warn" doc:"remove it: notes are only ever kept in target-repo"`
	IssueIntent  bool        `yaml:"issue-intent" json:"-" aw:"unsupported=warn" doc:"remove it"`
	Samples      *tree.Node  `yaml:"samples" json:"-" doc:"Sample notes, for readers."`

	// OwnToken says that the comments are not written as github-actions.
	OwnToken bool `yaml:"-" json:"own-token,omitempty"`
}

const commentName = "comment-memory"

// Check implements [decode.Checker].
func (c *Comment) Check(diags *diag.List) {
	checkRepo(c.Origin, c.TargetRepo, diags)
	if !validID(cmp.Or(c.ID, defaultID)) {
		diags.Errorf(c.At("memory-id"), "%q cannot name a memory", c.ID).Fix("use letters, digits, - and _")
	}
	if c.Target == "triggering" || c.Target == "*" {
		c.Target = ""
	}
	if strings.Trim(c.Target, "0123456789") != "" && !expr.Has(c.Target) {
		diags.Errorf(c.At("target"), "%q is not an issue or pull request", c.Target).Fix(`write a number or "triggering"`)
	}
}
