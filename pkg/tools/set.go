package tools

import (
	"maps"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
)

// The names of the built-in MCP servers.
const (
	SafeOutputsServer      = "safeoutputs"
	GitHubServer           = "github"
	AgenticWorkflowsServer = "agenticworkflows"
	ScriptsServer          = "mcpscripts"
	PlaywrightServer       = "playwright"
	FetchServer            = "webfetch"
)

// Context is what the rest of a workflow means for its tools.
type Context struct {
	// Permissions are those of the agent's job.
	Permissions    permission.Set
	Strict         bool
	HasSafeOutputs bool
	// NeedsGit is set when a pull-request output is enabled, which implies editing and git commands.
	NeedsGit bool
	// IntegrityReactions is the feature flag "integrity-reactions".
	IntegrityReactions bool
	// EngineFetches is set when the engine has a tool of its own for web-fetch.
	EngineFetches bool
}

// Set is everything that the agent may use, with defaults applied. It is the plan's "tools" section.
// Its servers' secrets travel in the section's variables, so only the step that runs the agent gets all of those.
type Set struct {
	// Bash lists the commands that the workflow allows; see [Set.Commands]. It is ["*"] for all, and empty for no shell.
	Bash             []string `json:"bash,omitempty"`
	Edit             bool     `json:"edit,omitempty"`
	WebFetch         bool     `json:"web-fetch,omitempty"`
	WebSearch        bool     `json:"web-search,omitempty"`
	GitHub           *GitHub  `json:"github,omitempty"`
	SafeOutputs      bool     `json:"safe-outputs,omitempty"`
	AgenticWorkflows bool     `json:"agentic-workflows,omitempty"`
	// FetchServer is set in place of WebFetch when the gateway does the fetching.
	FetchServer bool `json:"fetch-server,omitempty"`
	// AllowWriteTools is the flag of that name of the agentic-workflows server.
	AllowWriteTools bool        `json:"allow-write-tools,omitempty"`
	Playwright      *Playwright `json:"playwright,omitempty"`
	CLIProxy        bool        `json:"cli-proxy,omitempty"`
	// Timeout and StartupTimeout are in seconds.
	Timeout        decode.Int `json:"timeout,omitzero"`
	StartupTimeout decode.Int `json:"startup-timeout,omitzero"`
	Custom         Servers    `json:"mcp-servers,omitempty"`
	Scripts        Scripts    `json:"mcp-scripts,omitempty"`
	// Secrets holds each secret that a server or script is given, so that the gateway can take it out of their answers.
	Secrets []string `json:"secrets,omitempty"`
}

// Resolve checks the merged frontmatter and applies the defaults. It does not change its arguments.
func Resolve(builtin Builtin, servers Servers, scripts Scripts, c Context, diags *diag.List) *Set {
	s := &Set{
		Edit:             builtin.Edit.or(true) || c.NeedsGit,
		WebFetch:         builtin.WebFetch.or(false) && c.EngineFetches,
		FetchServer:      builtin.WebFetch.or(false) && !c.EngineFetches,
		WebSearch:        builtin.WebSearch.or(false),
		GitHub:           builtin.GitHub.resolve(c, diags),
		SafeOutputs:      c.HasSafeOutputs,
		AgenticWorkflows: builtin.AgenticWorkflows != nil && !builtin.AgenticWorkflows.Off,
		Playwright:       builtin.Playwright.resolve(diags),
		CLIProxy:         builtin.CLIProxy,
		Timeout:          builtin.Timeout,
		StartupTimeout:   builtin.StartupTimeout,
		Scripts:          Scripts{},
	}
	if s.AgenticWorkflows && c.Permissions[permission.Actions] == permission.None {
		diags.Errorf(builtin.AgenticWorkflows.At(), "the agentic-workflows tool reads runs, which the workflow's permissions do not grant").
			Fix(`add "actions: read" under permissions`)
	}
	s.AllowWriteTools = s.AgenticWorkflows && builtin.AgenticWorkflows.AllowWriteTools
	for name, script := range scripts {
		s.Scripts[name] = script.resolve(name, diags)
	}
	s.Custom = builtin.hostedServers(diags)
	taken := append(s.builtinServers(), s.customNames()...)
	for name, server := range servers {
		if slices.Contains(taken, name) {
			diags.Errorf(server.At(), "%q is the name of a built-in MCP server that this workflow uses", name).Fix("give the server another name")
		}
		s.Custom[name] = server.resolve(name, c, diags)
	}
	for _, custom := range s.Custom {
		if slices.Contains(custom.Allowed, "*") {
			custom.Allowed = nil
		}
	}
	s.resolveShell(builtin.Bash, c)
	s.listSecrets()
	return s
}

// listSecrets names the secrets one by one, because the default in "secrets.A || 'text'" is no secret.
func (s *Set) listSecrets() {
	var texts []string
	for _, custom := range s.Custom {
		texts = slices.Concat(texts, []string{custom.URL, custom.Command}, custom.Args, custom.EntrypointArgs, slices.Collect(maps.Values(custom.Env)))
	}
	for _, script := range s.Scripts {
		texts = slices.AppendSeq(texts, maps.Values(script.Env))
	}
	for _, text := range texts {
		for span := range expr.Spans(text) {
			whole := expr.Wrap(span.Body)
			names := expr.Secrets(whole)
			switch {
			// A step that mints a token passes it on as an output.
			case !expr.ReadsCredential(whole) && !strings.HasSuffix(span.Body, "token"):
			case !strings.Contains(span.Body, "'") || len(names) == 0 || slices.Contains(names, "*"):
				s.Secrets = append(s.Secrets, whole)
			default:
				for _, name := range names {
					s.Secrets = append(s.Secrets, expr.Wrap("secrets."+name))
				}
			}
		}
	}
	slices.Sort(s.Secrets)
	s.Secrets = slices.Compact(s.Secrets)
}

func (s *Set) resolveShell(bash *Bash, c Context) {
	switch {
	case bash == nil, !bash.Off && bash.Allowed == nil, slices.Contains(bash.Allowed, "*"), slices.Contains(bash.Allowed, ":*"):
		s.Bash = []string{"*"}
		return
	case len(bash.Allowed) == 0:
		// With no shell, what would have been a command is offered as MCP tools.
		s.CLIProxy = false
		if s.GitHub != nil {
			s.GitHub.Mode = ""
		}
		if s.Playwright != nil && s.Playwright.Mode == "cli" {
			s.Playwright.Mode, s.Playwright.Version = "mcp", ""
		}
	}
	s.Bash = slices.Clone(bash.Allowed)
	if c.NeedsGit {
		s.Bash = append(s.Bash, "git checkout:*", "git branch:*", "git switch:*", "git add:*", "git rm:*", "git commit:*", "git merge:*", "git status")
	}
}

// AnyCommand reports whether the agent may run every shell command.
func (s *Set) AnyCommand() bool { return slices.Contains(s.Bash, "*") }

// Commands returns the shell's allow-list: the workflow's own patterns as written ("git", "git status",
// "git:*", "git *" or "git*"), harmless readers, and the commands that other tools are used through.
// It is ["*"] for all commands and empty for no shell.
func (s *Set) Commands() []string {
	if len(s.Bash) == 0 || s.AnyCommand() {
		return s.Bash
	}
	commands := append([]string{"cat", "date", "echo", "grep", "head", "ls", "printf", "pwd", "sort", "tail", "uniq", "wc", "yq"}, s.Bash...)
	if s.UsesGH() {
		commands = append(commands, "gh:*")
	}
	if s.Playwright != nil && s.Playwright.Mode == "cli" {
		commands = append(commands, "playwright-cli:*")
	}
	for _, name := range s.CommandServers() {
		commands = append(commands, name+":*")
	}
	slices.Sort(commands)
	return slices.Compact(commands)
}

// UsesGH reports whether the agent reads GitHub with the gh command.
func (s *Set) UsesGH() bool { return s.GitHub != nil && s.GitHub.Mode == ModeGH }

func (s *Set) builtinServers() []string {
	var names []string
	add := func(name string, enabled bool) {
		if enabled {
			names = append(names, name)
		}
	}
	add(AgenticWorkflowsServer, s.AgenticWorkflows)
	add(GitHubServer, s.GitHub != nil && !s.UsesGH())
	add(ScriptsServer, len(s.Scripts) > 0)
	add(PlaywrightServer, s.Playwright != nil && s.Playwright.Mode == "mcp")
	add(SafeOutputsServer, s.SafeOutputs)
	add(FetchServer, s.FetchServer)
	return names
}

func (s *Set) customNames() []string { return slices.Sorted(maps.Keys(s.Custom)) }
