package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Config is the top-level key "engine". A nil *Config stands for the defaults.
type Config struct {
	decode.Origin
	ID string `yaml:"id" aw:"short" doc:"copilot (the default), claude, codex or gemini."`
	Options
	Env          map[string]string `yaml:"env" doc:"Environment variables for the agent. Only the engine's key and base URL may be secrets."`
	MaxTurns     Amount            `yaml:"max-turns" doc:"Same as the top-level max-turns."`
	Concurrency  *tree.Node        `yaml:"concurrency" doc:"Concurrency group of the agent's job."`
	TokenWeights *Weights          `yaml:"token-weights" doc:"How tokens count towards max-effective-tokens."`
	MCP          struct {
		ToolTimeout    string `yaml:"tool-timeout" doc:"Longest MCP tool call, such as 90s or 5m."`
		SessionTimeout string `yaml:"session-timeout" doc:"Always met: an MCP session lasts as long as the agent."`
	} `yaml:"mcp" doc:"Limits on MCP calls."`
	Runtime struct {
		ID      string `yaml:"id" doc:"Same as engine.id."`
		Version string `yaml:"version" doc:"Same as engine.version."`
	} `yaml:"runtime" doc:"Another way to name the engine."`
	Provider struct {
		ID      string     `yaml:"id" doc:"The engine's own provider."`
		Name    string     `yaml:"name" doc:"Same as id."`
		Model   string     `yaml:"model" doc:"Same as engine.model."`
		Auth    *tree.Node `yaml:"auth" aw:"unsupported=error" doc:"Put the provider's key and base URL in engine.env, or use engine.auth."`
		Request *tree.Node `yaml:"request" aw:"unsupported=error" doc:"Requests are not reshaped: put the provider's full base URL in engine.env."`
	} `yaml:"provider" doc:"Another way to name the model."`
	ModelProvider    string     `yaml:"model-provider" doc:"The engine's own provider."`
	DisplayName      string     `yaml:"display-name" doc:"For readers only."`
	Description      string     `yaml:"description" doc:"For readers only."`
	Harness          *tree.Node `yaml:"harness" aw:"unsupported=warn" doc:"The engine runs directly and retries by itself; to wrap it, set engine.command."`
	ModelRouting     *tree.Node `yaml:"model-routing" aw:"unsupported=error" doc:"Name a model, or use model: auto for Copilot's own routing."`
	Driver           *tree.Node `yaml:"driver" aw:"unsupported=error" doc:"Only the engines' own programs are run; to start another, set engine.command."`
	CopilotSDK       bool       `yaml:"copilot-sdk" aw:"unsupported=warn" doc:"Copilot runs through its command-line program."`
	ToolProfile      string     `yaml:"tool-profile" aw:"unsupported=error" doc:"List the toolchain's commands under tools.bash."`
	Extensions       *tree.Node `yaml:"extensions" aw:"unsupported=error" doc:"Extensions belong to the Pi engine; use mcp-servers."`
	Behaviors        *tree.Node `yaml:"behaviors" aw:"unsupported=error" doc:"Engines cannot be defined in a workflow; use copilot, claude, codex or gemini."`
	RuntimeID        string     `yaml:"runtime-id" aw:"unsupported=error" doc:"Engines cannot be defined in a workflow; use copilot, claude, codex or gemini."`
	Models           *tree.Node `yaml:"models" aw:"unsupported=error" doc:"Engines cannot be defined in a workflow; use the top-level model and models."`
	Extra            *tree.Node `yaml:"options" aw:"unsupported=error" doc:"Engines cannot be defined in a workflow; use engine.args."`
	DetectionEngine  string     `yaml:"detection-engine" aw:"unsupported=error" doc:"Use safe-outputs.threat-detection.engine."`
	Checksums        string     `yaml:"checksums-sha256" aw:"unsupported=error" doc:"Copilot is installed from npm, which checks its own digests; pin engine.version."`
	FallbackModels   []string   `yaml:"fallback-models" aw:"unsupported=warn" doc:"A model that fails is not replaced; an alias under models picks the first that is offered."`
	ContextWindow    int        `yaml:"context-window" aw:"unsupported=warn" doc:"It belongs to the Pi engine; remove it."`
	DynamicWorkflows bool       `yaml:"dynamic-workflows" doc:"Only false is honoured."`
	Experimental     bool       `yaml:"experimental" doc:"For readers only."`
	Steps            *tree.Node `yaml:"steps" aw:"unsupported=error" doc:"Move them to the top-level steps."`
}

// Options are the keys under "engine" that reach the plan as they are.
type Options struct {
	Version          string     `json:"version,omitempty" doc:"Release of the engine's npm package. Default: the one that gh-aw is tested with."`
	Model            string     `json:"model,omitempty" doc:"Same as the top-level model, and wins over it."`
	Command          string     `json:"command,omitempty" doc:"Shell words that start the engine, which is then not installed."`
	Args             []string   `json:"args,omitempty" doc:"More arguments for the engine."`
	Agent            string     `json:"agent,omitempty" doc:"Custom agent to run as: a file in .github/agents (Copilot) or .claude/agents (Claude)."`
	Bare             bool       `json:"bare,omitempty" doc:"Do not load the repository's instruction files, such as AGENTS.md."`
	Cwd              string     `json:"cwd,omitempty" doc:"The agent's working folder, from the workspace."`
	APITarget        string     `json:"api-target,omitempty" doc:"Host name of the model's API."`
	Auth             *Auth      `json:"auth,omitempty" doc:"Trades the job's OIDC token for the model's, so that no key is stored."`
	MaxContinuations decode.Int `json:"max-continuations,omitzero" aw:"min=1" doc:"Copilot: how often autopilot may carry on by itself."`
	PermissionMode   string     `json:"permission-mode,omitempty" aw:"enum=default|dontAsk|auto|acceptEdits|plan|bypassPermissions" doc:"Claude: its permission mode. Default: only the declared tools."`
	UserAgent        string     `json:"user-agent,omitempty" doc:"Codex: the name that it gives to the model's API."`
	Config           string     `json:"config,omitempty" doc:"Codex: more text for config.toml."`
}

// EngineID returns the ID of the engine that the settings choose.
func (c *Config) EngineID() string {
	if c == nil {
		return Default
	}
	return cmp.Or(c.ID, c.Runtime.ID, Default)
}

// Fetches reports whether the engine has a tool of its own that fetches pages through the proxy.
// Codex has none, and Copilot's and Gemini's first look up the host, which nothing in the sandbox can.
func (c *Config) Fetches() bool { return c.EngineID() == "claude" }

// Check implements [decode.Checker].
func (c *Config) Check(diags *diag.List) {
	switch id := c.EngineID(); {
	case Lookup(id) != nil:
	case diag.Nearest(id, IDs()) != "":
		diags.Errorf(c.At("id"), "unknown engine %.60q", id).Fix("%s", diag.Suggest(id, IDs()))
	default:
		diags.Errorf(c.At("id"), "the engine %.60q is not supported", id).As(diag.TypeUnsupported).Fix("%s", diag.Suggest(id, IDs()))
	}
	if version := cmp.Or(c.Version, c.Runtime.Version); !expr.Has(version) && version != "" && !ValidVersion(version) {
		diags.Errorf(c.At("version"), "%.60q is not a version", version).Fix(`write a release such as "1.2.3", or "latest"`)
	}
	if c.DynamicWorkflows {
		diags.Warnf(diag.Low, c.At("dynamic-workflows"), "engine.dynamic-workflows is always off").As(diag.TypeUnsupported).Fix("remove the key")
	}
	if !expr.Has(c.APITarget) && strings.ContainsAny(c.APITarget, "/ ?#@") {
		diags.Errorf(c.At("api-target"), "engine.api-target must be a host name, not %.60q", c.APITarget).Fix("leave out the protocol and the path")
	}
	if limit, err := time.ParseDuration(cmp.Or(c.MCP.ToolTimeout, "1s")); err != nil || limit < time.Second {
		diags.Errorf(c.At("mcp", "tool-timeout"), "%.60q is not a duration of a second or more", c.MCP.ToolTimeout).Fix(`write it like "90s" or "5m"`)
	}
	for _, key := range []string{"model", "command", "args", "agent", "cwd", "config", "user-agent", "version"} {
		c.Node().Get(key).Walk(func(text *tree.Node) {
			if expr.ReadsCredential(text.Value) {
				diags.Errorf(text.Pos, "engine.%s reads a secret, which the agent could see", key).Fix("give the secret to an MCP server or to a step")
			}
		})
	}
}

// ValidVersion reports whether text names a release or a tag, and so cannot make npm fetch another package.
func ValidVersion(text string) bool {
	return ascii.IsWord(text, ".-+") && text[0] != '.' && text[0] != '-' && !strings.HasSuffix(text, ".tgz") && !strings.Contains(text, ".tar")
}

// checkFor reports settings that the chosen engine does not have.
func (c *Config) checkFor(e *Engine, diags *diag.List) {
	for _, key := range []string{"agent", "bare", "max-continuations", "permission-mode", "user-agent", "config"} {
		if c.Node().Get(key) != nil && !slices.Contains(e.options, key) {
			diags.Warnf(diag.Low, c.At(key), "engine.%s has no effect with %s", key, e.Name).As(diag.TypeUnsupported).Fix("remove it")
		}
	}
	if provider := cmp.Or(c.ModelProvider, c.Provider.ID, c.Provider.Name); provider != "" && !slices.Contains(e.Providers, provider) {
		diags.Errorf(c.At("model-provider"), "%s cannot use the provider %.60q", e.Name, provider).As(diag.TypeUnsupported).
			Fix("use that provider's engine, or set %s in engine.env", e.Bases[0])
	}
}
