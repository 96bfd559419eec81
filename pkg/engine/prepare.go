package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Input is what a workflow says about its agent.
type Input struct {
	Config  *Config
	Limits  Limits
	Sandbox *sandbox.Config
	Servers []tools.Server
	// Permissions are those of the agent's job.
	Permissions permission.Set
	Strict      bool
	// Timeout is the workflow's timeout-minutes.
	Timeout decode.Int
	// Inherit names variables of the job that the agent gets too. None may hold a secret.
	Inherit []string
	// Steps and PostSteps are the workflow's own that run before and after the agent, and Services and Container the job's keys.
	Steps, PostSteps    []*tree.Node
	Services, Container *tree.Node

	detection bool
}

// Plan is the plan's section "engine". It names the variables of the step, and holds none of their values.
type Plan struct {
	ID string `json:"id"`
	Options
	Budget
	MaxDailyCredits Amount `json:"max-daily-ai-credits,omitzero"`
	MaxDailyTokens  Amount `json:"max-daily-effective-tokens,omitzero"`
	// Timeout is in minutes, and ToolTimeout in seconds.
	Timeout     decode.Int `json:"timeout-minutes,omitzero"`
	ToolTimeout int        `json:"tool-timeout,omitempty"`
	// Env names the variables that the agent gets as they are.
	Env []string `json:"env,omitempty"`
	// Secrets names the variables that are read from secrets, besides the engine's keys. The agent gets placeholders.
	Secrets []string `json:"secrets,omitempty"`
	// Defaults are the literals in their expressions. A variable that holds one holds no secret.
	Defaults []string `json:"defaults,omitempty"`
	// Servers tells the proxy where variables may go.
	Servers []Binding        `json:"http-servers,omitempty"`
	Sandbox sandbox.Settings `json:"sandbox,omitzero"`
}

// HasDailyLimit reports whether earlier runs may keep this one from starting.
func (p *Plan) HasDailyLimit() bool {
	return p.MaxDailyCredits.Set && p.MaxDailyCredits.Value >= 0 || p.MaxDailyTokens.Set && p.MaxDailyTokens.Value >= 0
}

// Execution is an engine's part of a lock.
type Execution struct {
	Plan *Plan
	// Env and Run are those of the step that runs the engine. The step also needs the variables of the plan's sections.
	Env map[string]string
	Run string
	// Permissions are the scopes that the engine itself uses.
	Permissions permission.Set
}

// StepName is the name of the step that runs the agent.
const StepName = "Run the agent"

// ModelAddress returns where the engine's key is sent, as the workflow wrote it.
func (x *Execution) ModelAddress() string {
	e := Lookup(x.Plan.ID)
	for _, name := range e.Bases {
		if x.Env[name] != "" {
			return x.Env[name]
		}
	}
	return cmp.Or(x.Plan.APITarget, e.Base)
}

// Prepare checks what a workflow says about its agent, and returns the agent's part of the lock.
func Prepare(in Input, diags *diag.List) *Execution {
	x := prepare(in, diags)
	e := Lookup(x.Plan.ID)
	servers := x.bindServers(in.Servers, diags)
	// The delimiter is quoted, so the shell expands nothing, and no line of the configuration can equal it.
	x.Run = `export GH_AW_MCP_CONFIG="` + e.configFile + "\"\n" +
		`mkdir -p "$(dirname "$GH_AW_MCP_CONFIG")"` + "\n" +
		`cat > "$GH_AW_MCP_CONFIG" << 'END_OF_MCP_CONFIG'` + "\n" + e.configure(servers) + "END_OF_MCP_CONFIG\n" +
		"gh-aw runtime agent\n"
	return x
}

func prepare(in Input, diags *diag.List) *Execution {
	c := cmp.Or(in.Config, &Config{})
	e := cmp.Or(Lookup(c.EngineID()), Lookup(Default)) // Decoding has reported an unknown one.
	c.checkFor(e, diags)
	p := &Plan{ID: e.ID, Options: c.Options, Budget: in.Limits.Budget, Timeout: in.Timeout, Sandbox: in.Sandbox.Settings()}
	p.Version = cmp.Or(c.Version, c.Runtime.Version, e.Version)
	p.Model = cmp.Or(c.Model, c.Provider.Model, in.Limits.Model)
	p.MaxTurns, p.MaxDailyCredits, p.MaxDailyTokens = cmp.Or(p.MaxTurns, c.MaxTurns), in.Limits.MaxDailyCredits.Value, in.Limits.MaxDailyTokens
	p.Weights = *cmp.Or(c.TokenWeights, &Weights{})
	if limit, err := time.ParseDuration(c.MCP.ToolTimeout); err == nil {
		p.ToolTimeout = int(limit.Seconds())
	}
	if expr.ReadsCredential(in.Limits.Model) {
		diags.Errorf(c.At("model"), "model reads a secret, which the agent could see").Fix("keep the model's name in a variable: ${{ vars.NAME }}")
	}

	x := &Execution{Plan: p, Env: map[string]string{}, Permissions: permission.Set{}}
	x.addCredential(e, c, in.Permissions, diags)
	if name := e.ModelVariable(in.detection); p.Model == "" {
		x.Env[name] = expr.Wrap("vars." + name)
	}
	p.Env = slices.DeleteFunc(slices.Concat(in.Inherit, exported(in.Steps)), e.ownsVariable)
	p.Sandbox.Scratch = scratchNames(slices.Concat(in.Steps, in.PostSteps))
	p.addServices(in.Services, in.Container != nil)
	if in.Sandbox != nil {
		x.addEnv(e, in.Sandbox.Agent.Env, in.Sandbox.Agent.Origin, in.Strict, diags)
	}
	x.addEnv(e, c.Env, c.Origin, in.Strict, diags)
	slices.Sort(p.Env)
	p.Env = slices.Compact(p.Env)
	return x
}

// addCredential gives the step the model's key, unless the workflow has another way to the model.
func (x *Execution) addCredential(e *Engine, c *Config, granted permission.Set, diags *diag.List) {
	switch {
	case c.Auth != nil:
		if x.Permissions = permission.Writes(permission.IDToken); granted[permission.IDToken] != permission.Write {
			diags.Errorf(c.Auth.At(), "engine.auth needs an OIDC token, which the workflow may not request").Fix(`add "id-token: write" under permissions`)
		}
	case e.ID == "copilot" && granted[permission.CopilotRequests] == permission.Write:
		x.Env[e.Keys[0]], x.Permissions = "${{ github.token }}", permission.Writes(permission.CopilotRequests)
	case c.Env[CopilotProvider] != "", slices.ContainsFunc(e.Keys, func(key string) bool { return c.Env[key] != "" }):
	default:
		x.Env[e.Keys[0]] = expr.Wrap("secrets." + strings.Join(e.Secrets, " || secrets."))
	}
}

func (x *Execution) addEnv(e *Engine, env map[string]string, origin decode.Origin, strict bool, diags *diag.List) {
	const remedy = "give the secret to the MCP server or the step that needs it"
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value, pos := env[name], origin.At("env", name)
		secret := expr.ReadsCredential(value)
		switch {
		case !isVariable(name):
			diags.Errorf(pos, "%.60q cannot name an environment variable", name).As(diag.TypeParse).Fix(`use letters, digits and "_"`)
		case name == "GH_AW_PLAN" || name == "GH_AW_TOKEN" || name == "GH_AW_MCP_CONFIG" || strings.HasPrefix(name, "GH_AW_X_") || strings.HasPrefix(name, "ACTIONS_"):
			diags.Errorf(pos, "the variable %s belongs to the runtime", name).Fix("choose another name")
		case e.ownsVariable(name):
			if x.Env[name] = value; secret && slices.Contains(e.Bases, name) {
				x.addSecret(name, value)
			}
		case secret && strict:
			diags.Errorf(pos, "strict mode does not allow the secret in %s, because the agent's environment holds no secrets", name).Fix(remedy)
		case secret:
			diags.Warnf(diag.Medium, pos, "%s is left unset, because the agent's environment holds no secrets", name).Fix(remedy)
		default:
			x.Env[name], x.Plan.Env = value, append(x.Plan.Env, name)
		}
	}
}

func isVariable(name string) bool { return ascii.IsWord(name, "_") && (name[0] < '0' || name[0] > '9') }
