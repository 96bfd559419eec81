package checkout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Context is what the rest of a workflow means for its checkouts.
type Context struct {
	// Steps are the workflow's own. When one of them checks out, there is no default checkout.
	Steps []*tree.Node
	// Events are the names of the lock's triggers.
	Events []string
	// Permissions are the agent job's.
	Permissions permission.Set
}

// Set is a workflow's checkouts after merging, and the plan's checkout section.
type Set struct {
	Repositories []Repository `json:"repositories,omitempty"`
	// PullRequest is what to do with the workspace's root when the event is about a pull request.
	PullRequest Mode `json:"pull-request,omitempty"`
	// Floating takes the head that the pull request has by then.
	Floating bool `json:"floating,omitempty"`

	entries []Entry
}

// Mode says how a pull request's code reaches the workspace.
type Mode string

// The modes. Both end by restoring the engines' settings and instruction files.
const (
	// Head checks out the pull request's head.
	Head Mode = "head"
	// Keep leaves the ref that the workflow chose.
	Keep Mode = "keep"
)

// Repository is what the runtime needs to know of a checkout.
type Repository struct {
	// Name is empty for the workflow's own repository, and Path for the workspace's root.
	Name  string     `json:"name,omitempty"`
	Path  string     `json:"path,omitempty"`
	Depth decode.Int `json:"depth,omitzero"`
	Fetch []string   `json:"fetch,omitempty"`
}

// TokenVariable names the variable that holds the token of the i-th repository, if it has its own.
func TokenVariable(i int) string { return "GH_AW_CHECKOUT_TOKEN_" + strconv.Itoa(i) }

// Resolve merges the entries that share a repository and a folder, and adds the default checkout.
func Resolve(config Config, c Context, diags *diag.List) *Set {
	s := &Set{entries: merge(config.Entries, diags)}
	ownStep := slices.ContainsFunc(c.Steps, func(step *tree.Node) bool { return strings.HasPrefix(step.Get("uses").Text(), "actions/checkout@") })
	level, declared := c.Permissions[permission.Contents]
	atRoot := len(s.entries) > 0 && s.entries[0].Path == ""
	if !config.Off && !atRoot && !ownStep && (!declared || level != permission.None) {
		s.entries, atRoot = slices.Insert(s.entries, 0, Entry{}), true
	}
	for _, e := range s.entries {
		s.Repositories = append(s.Repositories, Repository{Name: e.name(), Path: e.Path, Depth: e.FetchDepth, Fetch: e.Fetch})
	}
	var root Entry
	if atRoot {
		root = s.entries[0]
	}
	readable := level != permission.None || root.Token != "" || root.App != nil
	if !config.Off && (atRoot || ownStep) && readable && root.name() == "" && slices.ContainsFunc(c.Events, canBeAboutPullRequest) {
		s.Floating = slices.ContainsFunc(config.Entries, func(e Entry) bool { return e.Floating })
		declined := slices.ContainsFunc(config.Entries, func(e Entry) bool { return e.PullRequest != nil && !*e.PullRequest })
		if s.PullRequest = Head; root.Ref != "" || declined {
			s.PullRequest = Keep
		}
	}
	return s
}

func canBeAboutPullRequest(event string) bool {
	return strings.HasPrefix(event, "pull_request") || event == "issue_comment" || event == "workflow_call"
}

func merge(entries []Entry, diags *diag.List) []Entry {
	var merged []Entry
	for _, e := range entries {
		i := slices.IndexFunc(merged, func(other Entry) bool { return other.Path == e.Path })
		if current := slices.IndexFunc(merged, func(other Entry) bool { return other.Current }); e.Current && current >= 0 && current != i {
			diags.Errorf(e.At("current"), "a second checkout is marked as current").Fix("keep it only on the repository that the agent works on")
		}
		switch {
		case i < 0:
			merged = append(merged, e)
		case strings.EqualFold(merged[i].name(), e.name()):
			merged[i].absorb(e)
		default:
			// Upstream allows this, so the later one wins here too.
			diags.Warnf(diag.Low, e.At("repository"), "this checkout replaces another repository in the same folder").Fix(`give one of them a "path"`)
			merged[i] = e
		}
	}
	// A checkout empties its folder, so it must come before those inside it.
	slices.SortStableFunc(merged, func(a, b Entry) int { return cmp.Compare(a.nesting(), b.nesting()) })
	return merged
}

func (e *Entry) nesting() int { return strings.Count(e.Path, "/") + min(len(e.Path), 1) }

func (e *Entry) name() string {
	if e.Wiki {
		return strings.TrimSuffix(cmp.Or(e.Repository, "${{ github.repository }}"), ".wiki") + ".wiki"
	}
	return e.Repository
}

// token returns the expression for the i-th checkout's own token, or "", and the step that mints it.
func (s *Set) token(i int) (token string, mint *tree.Node) {
	e := s.entries[i]
	if e.Token == "" && e.App == nil {
		return "", nil
	}
	return e.For(strings.TrimSuffix(e.Repository, ".wiki")).Resolve("checkout-app-token-"+strconv.Itoa(i), permission.Reads(permission.Contents), "github.token")
}

// Steps returns the steps that check everything out. The "prepare" phase must follow them at once.
func (s *Set) Steps() []*tree.Node {
	var steps []*tree.Node
	for i, e := range s.entries {
		token, mint := s.token(i)
		if mint != nil {
			steps = append(steps, mint)
		}
		with := tree.Map(
			tree.S("repository", e.name()), tree.S("ref", e.Ref), tree.S("path", e.Path), tree.S("token", token),
			// With ForceClean the action's own removal, which fails on some submodules, gives way to that of "prepare".
			tree.F("persist-credentials", tree.Bool(e.ForceClean)),
			tree.F("fetch-depth", e.FetchDepth.Node()), tree.S("sparse-checkout", e.SparseCheckout), tree.S("submodules", e.Submodules),
		)
		if e.LFS {
			with = with.With("lfs", tree.Bool(true))
		}
		name := "Check out the repository"
		if e.Path != "" && !expr.Has(e.Path) {
			name = "Check out " + e.Path
		}
		steps = append(steps, tree.Map(tree.S("name", name), tree.S("uses", "actions/checkout@v6"), tree.F("with", with)).Placed(e.At()))
	}
	return steps
}

// Env returns the tokens that the "prepare" and "pull-request" phases need, besides GH_AW_TOKEN.
func (s *Set) Env() map[string]string {
	env := map[string]string{}
	for i, e := range s.entries {
		if token, _ := s.token(i); token != "" && (len(e.Fetch) > 0 || e.Path == "" && s.PullRequest != "") {
			env[TokenVariable(i)] = token
		}
	}
	return env
}

// Instructions tells the agent what is checked out. It is empty for the default checkout, and may hold expressions.
func (s *Set) Instructions() string {
	if !slices.ContainsFunc(s.entries, func(e Entry) bool { return e.Node() != nil }) {
		return ""
	}
	lines := []string{"These repositories are checked out, in folders relative to the workspace:"}
	for _, e := range s.entries {
		facts := []string{"history depth " + cmp.Or(e.FetchDepth.Node().Text(), "1")}
		if e.FetchDepth == decode.IntOf(0) {
			facts[0] = "full history"
		}
		if len(e.Fetch) > 0 {
			facts = append(facts, "also fetched under refs/remotes/origin: "+strings.Join(e.Fetch, ", "))
		}
		if e.SparseCheckout != "" {
			facts = append(facts, "only some paths are present")
		}
		if e.Current {
			facts = append(facts, "work on this one, and aim GitHub operations at it, unless told otherwise")
		}
		lines = append(lines, fmt.Sprintf("- `%s`: %s (%s)", cmp.Or(e.Path, "."), cmp.Or(e.name(), "this repository"), strings.Join(facts, "; ")))
	}
	return strings.Join(append(lines, "Git has no credentials here. If you need a ref that is missing, say that it should be added to `checkout.fetch`."), "\n")
}
