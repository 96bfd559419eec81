package workflow

import (
	"path"
	"slices"
	"time"

	"github.com/ghaw/gh-aw/pkg/checkout"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/memory"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/skill"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// Context is what a workflow's defaults depend on from outside it.
type Context struct {
	// Strict applies the strict rules whatever the workflow says.
	Strict   bool
	Seed     string
	Now      time.Time
	StopTime string
	Config   project.Config
}

// Resolved holds each feature with its defaults applied.
type Resolved struct {
	Trigger  *trigger.Resolved
	Outputs  *outputs.Config
	Tools    *tools.Set
	Memory   *memory.Set
	Checkout *checkout.Set
	Network  *sandbox.Network
	Agent    *engine.Execution
	// Detection is nil when no job examines the agent's outputs.
	Detection *Detection
	// ArtifactPrefix goes before the name of each of the run's artifacts.
	ArtifactPrefix string
}

// Detection is threat detection: its settings, its plan section and the step that runs it.
type Detection struct {
	*engine.Detection
	Plan      *engine.DetectionPlan
	Execution *engine.Execution
}

// Resolve applies defaults and the rules between features. Call it once.
func (w *Workflow) Resolve(c Context, diags *diag.List) *Resolved {
	strict := c.Strict || w.IsStrict()
	r := &Resolved{Outputs: &w.SafeOutputs}
	r.Trigger = w.On.Resolve(trigger.Context{ID: w.ID, Seed: c.Seed, Strict: strict, Now: c.Now, PriorStopTime: c.StopTime, RateLimit: w.RateLimit}, diags)
	events := r.Trigger.EventNames
	if r.Trigger.Callable() {
		r.ArtifactPrefix = "${{ needs." + ActivationJob + ".outputs.artifact_prefix }}"
	}
	w.checkRules(events, strict, diags)
	// In a private repository the checkout would fail without this.
	if _, decided := w.Permissions[permission.Contents]; !decided && len(w.Permissions) > 0 && w.Checkout.UsesJobToken() {
		w.Permissions[permission.Contents] = permission.Read
	}
	r.Outputs.Resolve(outputs.Context{
		EventNames: events, WorkflowID: w.ID, Files: w.files, Dir: path.Dir(w.Path),
		Remembers: w.Tools.Comment != nil && !w.Tools.Comment.Off, FailureExpiryHours: c.Config.Maintenance.ActionFailureIssueExpires,
		Unmaintained: c.Config.Maintenance.Off,
	}, diags)
	r.Tools = w.resolveTools(strict, diags)
	remembering := memory.Context{WorkflowID: w.ID, Strict: strict, ArtifactPrefix: r.ArtifactPrefix, Staged: r.Outputs.Staged}
	if r.Tools.GitHub != nil {
		remembering.Guard = r.Tools.GitHub.Guard
	}
	r.Memory = memory.Resolve(w.Tools.Settings, remembering, diags)
	r.Checkout = checkout.Resolve(w.Checkout, checkout.Context{Steps: slices.Concat(w.PreSteps, w.Steps), Events: events, Permissions: w.Permissions}, diags)
	if note := r.Checkout.Instructions(); note != "" && w.Prompt != nil {
		w.Prompt.Notes = append(w.Prompt.Notes, note)
	}
	r.Network = w.Network.With(r.Tools.Hosts()...)
	agent := engine.Input{
		Config: w.Engine, Limits: w.Limits, Sandbox: w.Sandbox, Servers: r.Tools.Servers(),
		Permissions: w.Permissions, Strict: strict, Timeout: w.TimeoutMinutes,
		Steps: slices.Concat(w.PreSteps, w.Steps, w.PreAgentSteps), PostSteps: w.PostSteps, Services: w.Services, Container: w.Container,
	}
	for _, field := range w.Env.Entries() {
		if ForeignSecret(field.Value) == "" {
			agent.Inherit = append(agent.Inherit, field.Key)
		}
	}
	r.Agent = engine.Prepare(agent, diags)
	w.loadPlugins(r.Agent.Plan, diags)
	r.Agent.Plan.Env = slices.DeleteFunc(r.Agent.Plan.Env, func(name string) bool { return slices.Contains(w.ExcludedEnv, name) })
	r.Detection = w.resolveDetection(agent, r.Memory.Saves(), diags)
	return r
}

// loadPlugins points the engine at each plugin. The agent may not change one, since its hooks run whatever tools.bash says.
func (w *Workflow) loadPlugins(p *engine.Plan, diags *diag.List) {
	if len(w.Plugins) > 0 && p.ID != "copilot" && p.ID != "claude" {
		diags.Errorf(w.At("plugins"), "plugins are not supported with the engine %s", p.ID).As(diag.TypeUnsupported).
			Fix("name the plugin's skills under skills, and its servers under mcp-servers")
	}
	w.Plugins = skill.Newest(w.Plugins, diags)
	for i := range w.Plugins {
		p.Args = append(slices.Clip(p.Args), "--plugin-dir="+skill.PluginFolder(i))
		p.Sandbox.DenyWrite = append(p.Sandbox.DenyWrite, skill.PluginFolder(i))
	}
}

func (w *Workflow) resolveTools(strict bool, diags *diag.List) *tools.Set {
	builtin := w.Tools.Builtin
	if w.Features.CLIProxy {
		github := tools.GitHub{}
		if builtin.GitHub != nil {
			github = *builtin.GitHub
		}
		github.Mode, builtin.GitHub = tools.ModeGH, &github
	}
	return tools.Resolve(builtin, w.Servers, w.Scripts, tools.Context{
		Permissions: w.Permissions, Strict: strict, HasSafeOutputs: true,
		NeedsGit: w.SafeOutputs.NeedsPatch(), IntegrityReactions: w.Features.IntegrityReactions, EngineFetches: w.Engine.Fetches(),
	}, diags)
}

// resolveDetection examines the outputs of a workflow that declares any, or that saves a memory.
func (w *Workflow) resolveDetection(agent engine.Input, remembers bool, diags *diag.List) *Detection {
	var declared struct {
		SafeOutputs struct {
			Detection engine.Detection `yaml:"threat-detection"`
		} `yaml:"safe-outputs"`
	}
	if field, ok := w.SafeOutputs.Node().Field("threat-detection"); ok {
		decode.Into(tree.Map(tree.F("safe-outputs", tree.Map(field))), &declared, diags)
	}
	d := &Detection{Detection: &declared.SafeOutputs.Detection}
	if w.SafeOutputs.Node() == nil && !remembers || !d.Runs() {
		return nil
	}
	d.Plan, d.Execution = engine.PrepareDetection(d.Detection, agent, diags)
	return d
}
