package tools

import (
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// DefaultToken is the body of the expression for the token that reads GitHub when the workflow names none.
const DefaultToken = "secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN || secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN"

// ModeGH is the [GitHub.Mode] in which the agent uses the gh command instead of MCP tools.
const ModeGH = "gh-proxy"

// GitHub is the agent's read access to GitHub.
type GitHub struct {
	decode.Origin
	decode.Switch
	credential.Source
	Mode     string     `json:"mode,omitempty" aw:"enum=local|remote|gh-proxy" doc:"gh-proxy gives the agent the gh command; local and remote give it MCP tools."`
	Type     string     `yaml:"type" json:"-" aw:"enum=local|remote" doc:"Both values give the same MCP tools."`
	Toolsets []string   `json:"toolsets,omitempty" aw:"short" doc:"Groups of tools. Default: context, repos, issues and pull_requests."`
	Allowed  []ToolRule `json:"allowed,omitempty" doc:"The only tools that the agent may call."`
	ReadOnly *bool      `yaml:"read-only" json:"-" doc:"Always true: writes go through safe-outputs."`
	Lockdown *bool      `yaml:"lockdown" json:"-" doc:"true means min-integrity: approved, and false means none."`
	Guard
	IntegrityProxy *bool    `yaml:"integrity-proxy" json:"-" doc:"Whether gh in the workflow's own steps is filtered too, when min-integrity is set. Default: true."`
	Version        string   `yaml:"version" json:"-" aw:"unsupported=warn" doc:"remove it: the GitHub tools are part of gh-aw and have its version"`
	Args           []string `yaml:"args" json:"-" aw:"unsupported=warn" doc:"remove it: the GitHub tools are part of gh-aw and take no arguments"`
	Mounts         []string `yaml:"mounts" json:"-" aw:"unsupported=warn" doc:"remove it: the GitHub tools run in no container"`
	Features       []string `yaml:"features" json:"-" aw:"unsupported=warn" doc:"remove it: the GitHub tools are part of gh-aw and have no feature flags"`
}

// ToolRule allows one tool.
type ToolRule struct {
	Name     string `json:"name" aw:"short,required" doc:"The tool's name."`
	MaxCalls int    `json:"max-calls,omitempty" aw:"min=1" doc:"How often it may be called in a run."`
}

// Guard says whose content, from which repositories, the agent may see.
type Guard struct {
	AllowedRepos         List     `json:"allowed-repos,omitempty" doc:"all, public, or patterns such as owner/name, owner/* and owner/prefix*."`
	PrivateToPublic      []string `json:"private-to-public-flows,omitempty" doc:"allow lets a workflow in a public repository read private ones."`
	MinIntegrity         string   `json:"min-integrity,omitempty" aw:"enum=none|unapproved|approved|merged,expr" doc:"Least trusted content that the agent sees. Default: approved in a public repository, else none."`
	BlockedUsers         List     `json:"blocked-users,omitempty" doc:"Users whose content is always withheld."`
	TrustedUsers         List     `json:"trusted-users,omitempty" doc:"Users whose content counts as approved."`
	ApprovalLabels       List     `json:"approval-labels,omitempty" doc:"Labels that make an item count as approved."`
	RefusalLabels        List     `json:"refusal-labels,omitempty" doc:"Labels that lower an item to none."`
	EndorsementReactions []string `json:"endorsement-reactions,omitempty" aw:"enum=THUMBS_UP|THUMBS_DOWN|HEART|HOORAY|CONFUSED|ROCKET|EYES|LAUGH" doc:"Reactions by which a maintainer approves an item."`
	DisapprovalReactions []string `json:"disapproval-reactions,omitempty" aw:"enum=THUMBS_UP|THUMBS_DOWN|HEART|HOORAY|CONFUSED|ROCKET|EYES|LAUGH" doc:"Reactions by which a maintainer lowers an item."`
	EndorserMinIntegrity string   `json:"endorser-min-integrity,omitempty" aw:"enum=unapproved|approved|merged" doc:"Whose reactions count: unapproved (triage), approved (write, the default) or merged (maintain)."`
	DisapprovalIntegrity string   `json:"disapproval-integrity,omitempty" aw:"enum=none|unapproved|approved|merged" doc:"Level of a disapproved item. Default: none."`
}

// central returns the lists that a repository or organization can add to in every workflow at once, by the name of its variable.
func (g *Guard) central() map[string]*List {
	return map[string]*List{
		"GH_AW_GITHUB_BLOCKED_USERS": &g.BlockedUsers, "GH_AW_GITHUB_TRUSTED_USERS": &g.TrustedUsers,
		"GH_AW_GITHUB_APPROVAL_LABELS": &g.ApprovalLabels, "GH_AW_GITHUB_REFUSAL_LABELS": &g.RefusalLabels,
	}
}

// Env returns the variables that a step needs for [Set.Policy].
func (s *Set) Env() map[string]string {
	env := map[string]string{}
	if s.GitHub != nil {
		for name := range s.GitHub.central() {
			env[name] = expr.Wrap("vars." + name)
		}
	}
	return env
}

// Policy returns the guard's settings at run time, with the central lists added.
func (s *Set) Policy(getenv func(string) string) Guard {
	var guard Guard
	if s.GitHub != nil {
		guard = s.GitHub.Guard
	}
	for name, list := range guard.central() {
		*list = slices.Concat(*list, splitList(getenv(name)))
	}
	return guard
}

func defaultToolsets() []string { return []string{"context", "repos", "issues", "pull_requests"} }

// allToolsets is what "all" stands for. Dependabot needs a scope that few workflows have, so it must be named.
func allToolsets() []string {
	return append(defaultToolsets(), "actions", "code_security", "discussions", "gists", "git", "labels", "notifications",
		"orgs", "projects", "search", "secret_protection", "security_advisories", "stargazers", "users")
}

// hostedToolsets have no tools here.
func hostedToolsets() []string {
	return []string{"code_quality", "copilot", "copilot_issue_intents", "copilot_spaces", "experiments", "github_support_docs_search", "governance"}
}

// toolsetScopes returns the scopes that a toolset reads.
func toolsetScopes(toolset string) []string {
	switch toolset {
	case "repos", "git":
		return []string{permission.Contents}
	case "issues", "labels":
		return []string{permission.Issues}
	case "pull_requests":
		return []string{permission.PullRequests}
	case permission.Actions, permission.Discussions:
		return []string{toolset}
	case "code_security", "secret_protection", "security_advisories":
		return []string{permission.SecurityEvents}
	case "dependabot":
		return []string{permission.SecurityEvents, "vulnerability-alerts"}
	}
	return nil
}

// Enabled returns the toolsets with the shorthands spelled out.
func (g *GitHub) Enabled() []string {
	var enabled []string
	for _, name := range g.Toolsets {
		switch name {
		case "default", "action-friendly":
			enabled = append(enabled, defaultToolsets()...)
		case "all":
			enabled = append(enabled, allToolsets()...)
		default:
			enabled = append(enabled, name)
		}
	}
	if len(enabled) == 0 {
		enabled = defaultToolsets()
	}
	slices.Sort(enabled)
	return slices.Compact(enabled)
}

func (g *GitHub) resolve(c Context, diags *diag.List) *GitHub {
	var resolved GitHub
	if g != nil {
		resolved = *g
	}
	if g = &resolved; g.Off {
		return nil
	}
	if g.Mode != ModeGH {
		g.Mode = ""
	}
	if g.ReadOnly != nil && !*g.ReadOnly {
		diags.Errorf(g.At("read-only"), "the GitHub tools cannot write").Fix("remove read-only, and declare the writes under safe-outputs")
	}
	if g.Lockdown != nil && g.MinIntegrity == "" {
		if g.MinIntegrity = "none"; *g.Lockdown {
			g.MinIntegrity = "approved"
		}
	}
	if g.Mode == ModeGH && len(g.Allowed) > 0 {
		diags.Warnf(diag.Low, g.At("allowed"), "tools.github.allowed names MCP tools, and does not limit the gh command of mode gh-proxy").
			Fix(`remove "mode: gh-proxy" to have the list enforced`)
	}
	g.checkToolsets(c, diags)
	g.checkRepositories(c, diags)
	g.resolveReactions(c, diags)
	return g
}

func (g *GitHub) checkToolsets(c Context, diags *diag.List) {
	known := append(allToolsets(), "dependabot", "default", "action-friendly", "all")
	for _, name := range g.Toolsets {
		if at := g.At("toolsets", name); slices.Contains(hostedToolsets(), name) {
			diags.Warnf(diag.Low, at, "the toolset %q is not supported and adds no tool", name).As(diag.TypeUnsupported).Fix("remove it")
		} else if !slices.Contains(known, name) && !expr.Has(name) {
			diags.Errorf(at, "unknown GitHub toolset %q", name).As(diag.TypeParse).Fix("%s", diag.Suggest(name, known))
		}
	}
	if len(g.Toolsets) == 0 && g.Node() == nil {
		return // Toolsets that nobody asked for are not worth a warning each.
	}
	severity, missing := diag.Low, g.Lacks(g.Enabled(), c.Permissions)
	if len(g.Lacks(g.Toolsets, c.Permissions)) > 0 {
		severity = diag.Medium
	}
	if scopes := missing.Scopes(); len(scopes) > 0 {
		diags.Warnf(severity, g.At("toolsets"), "the GitHub toolsets read %s, which the workflow's permissions do not grant", strings.Join(scopes, ", ")).
			Fix(`add "%s: read" under permissions, or name fewer toolsets`, strings.Join(scopes, `: read", "`))
	}
}

// Lacks returns the permissions that toolsets need and the job's token is not granted. Another token has scopes of its own.
func (g *GitHub) Lacks(toolsets []string, granted permission.Set) permission.Set {
	missing := permission.Set{}
	for _, toolset := range toolsets {
		for _, scope := range toolsetScopes(toolset) {
			if granted[scope] == permission.None && g.Token == "" && g.App == nil {
				missing[scope] = permission.Read
			}
		}
	}
	return missing
}

func (g *GitHub) checkRepositories(c Context, diags *diag.List) {
	for _, pattern := range g.AllowedRepos {
		owner, name, _ := strings.Cut(pattern, "/")
		valid := owner != "" && name != "" && !strings.ContainsAny(owner+strings.TrimSuffix(name, "*"), "*/, ")
		if !valid && pattern != "all" && pattern != "public" && !expr.Has(pattern) {
			diags.Errorf(g.At("allowed-repos", pattern), "%q is not a repository pattern", pattern).As(diag.TypeParse).
				Fix("write all, public, owner/name, owner/* or owner/prefix*")
		}
	}
	if g.AllowedRepos != nil && len(g.AllowedRepos) == 0 {
		diags.Errorf(g.At("allowed-repos"), "tools.github.allowed-repos is empty").Fix(`name a repository, or set "github: false"`)
	}
	if len(g.PrivateToPublic) > 0 && c.Strict {
		diags.Errorf(g.At("private-to-public-flows"), "strict mode does not let private content into a public repository's logs and outputs").
			Fix(`remove private-to-public-flows, or set "strict: false"`)
	}
}

func (g *GitHub) resolveReactions(c Context, diags *diag.List) {
	if !c.IntegrityReactions {
		if len(g.EndorsementReactions)+len(g.DisapprovalReactions) > 0 {
			diags.Errorf(g.At(), "endorsement and disapproval reactions need the integrity-reactions feature").
				Fix(`add "integrity-reactions: true" under features`)
		}
		return
	}
	if g.EndorsementReactions == nil {
		g.EndorsementReactions = []string{"THUMBS_UP", "HEART"}
	}
	if g.DisapprovalReactions == nil {
		g.DisapprovalReactions = []string{"THUMBS_DOWN", "CONFUSED"}
	}
}

// FiltersSteps reports whether gh is filtered in the workflow's own steps too: it is when the workflow sets a level that withholds something.
func (s *Set) FiltersSteps() bool {
	g := s.GitHub
	return g != nil && (g.IntegrityProxy == nil || *g.IntegrityProxy) && g.Node().Get("min-integrity") != nil &&
		(g.MinIntegrity != "none" || g.Node().Get("blocked-users") != nil || g.AllowedRepos != nil && !slices.Contains(g.AllowedRepos, "all"))
}

// Token returns the expression for the token that reads GitHub, and the step that must first mint it, if any.
// granted is the agent job's permissions. The token is "" when no tool reads GitHub.
func (s *Set) Token(granted permission.Set) (token string, mint *tree.Node) {
	var source credential.Source
	if s.GitHub != nil {
		source = s.GitHub.Source
	} else if !s.AgenticWorkflows {
		return "", nil
	}
	return source.Resolve("github-mcp-app-token", permission.Reads(granted.Scopes()...), DefaultToken)
}
