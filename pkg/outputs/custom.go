package outputs

import (
	"cmp"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Job is a job under "jobs". It runs when the agent has called its tool, and reads the calls from $GH_AW_AGENT_OUTPUT.
type Job struct {
	Common
	Custom
	Reply          string            `json:"output,omitempty" doc:"What the agent is told after a call."`
	AgentOutput    string            `json:"agent-output,omitempty" doc:"Another name for output."`
	Name           string            `yaml:"name" json:"-" doc:"The job's display name."`
	RunsOn         *tree.Node        `yaml:"runs-on" json:"-" doc:"The job's runner. Default: ubuntu-latest."`
	If             string            `yaml:"if" json:"-" doc:"A further condition for the job."`
	Needs          []string          `yaml:"needs" json:"-" doc:"Jobs to wait for, beside the agent and threat detection."`
	Permissions    permission.Set    `yaml:"permissions" json:"-" doc:"Scopes of the job's token. Default: none."`
	Env            map[string]string `yaml:"env" json:"-" doc:"Environment variables of the job."`
	TimeoutMinutes int               `yaml:"timeout-minutes" json:"-" aw:"min=1" doc:"The job's time limit."`
	Steps          []*tree.Node      `yaml:"steps" json:"-" aw:"required" doc:"The job's steps."`
	Outputs        *tree.Node        `yaml:"outputs" json:"-" doc:"The job's outputs, such as status and url."`
	Artifacts      []string          `yaml:"artifacts" json:"-" doc:"Files of the agent's that the job reads. All of /tmp/gh-aw/agent/ reaches it."`
}

func (o *Job) traits(*Config) traits { return traits{max: 1} }

func (o *Job) resolve(_ *Config, _ Context, diags *diag.List) {
	const carried = job.Dir + "/agent/"
	for _, file := range o.Artifacts {
		if !strings.HasPrefix(path.Clean(file)+"/", carried) {
			diags.Errorf(o.At("artifacts", file), "%s would not reach the job", file).As(diag.TypeUnsupported).Fix("have the agent write it under " + carried)
		}
	}
}

// CustomJob is a [Job] as the lock names and guards it.
type CustomJob struct {
	*Job
	// ID is the job's key in the lock, and the type of its items.
	ID string
	// Condition holds when the agent called the tool and the user's own condition does.
	Condition string
	// After lists the jobs that it waits for, by their keys in the lock.
	After []string
	// Staged is the value for GH_AW_SAFE_OUTPUTS_STAGED, or "".
	Staged string
	// Token is the job's own credential, for GH_TOKEN, or "". Mint is the step that yields it, if one must.
	Token string
	Mint  *tree.Node
}

// CustomJobs returns the jobs under "jobs", in order of name.
func (c *Config) CustomJobs() []CustomJob {
	var jobs []CustomJob
	for _, name := range sortedKeys(c.Jobs) {
		job, id := c.Jobs[name], toolName(name)
		called := "contains(format(',{0},', needs.agent.outputs.output_types), " + expr.Quote(","+id+",") + ")"
		var after []string
		for _, need := range job.Needs {
			// Assets and unlocking, which upstream gives jobs of their own, are part of safe_outputs.
			if slices.Contains([]string{"safe_outputs", "upload_assets", "unlock"}, toolName(need)) {
				need = "safe_outputs"
			} else if c.Jobs[need] != nil {
				need = toolName(need)
			}
			after = append(after, need)
		}
		custom := CustomJob{Job: job, ID: id, After: after, Condition: expr.And(called, expr.Unwrap(job.If)), Staged: c.stagedText(job)}
		if job.Source != (credential.Source{}) && !c.stagedForSure(job) {
			custom.Token, custom.Mint = job.Resolve("safe-outputs-app-token", job.Permissions, "github.token")
		}
		jobs = append(jobs, custom)
	}
	return jobs
}

func (c *Config) stagedText(o output) string {
	if c.stagedForSure(o) {
		return "true"
	}
	own, all := o.common().Staged.Expr, c.Staged.Expr
	if own == "" || all == "" {
		return own + all
	}
	// A variable yields the text "false", which || would take for true.
	isTrue := func(value string) string { return "format('{0}', " + expr.Unwrap(value) + ") == 'true'" }
	return expr.Wrap(expr.Or(isTrue(all), isTrue(own)))
}

// Script is a handler under "scripts".
type Script struct {
	Common
	Custom
	Name   string `yaml:"name" json:"-" doc:"The step's display name."`
	Script string `yaml:"script" json:"-" aw:"required" doc:"Body of an async function that gets item, its inputs, core and resolvedTemporaryIds."`
}

func (o *Script) traits(*Config) traits { return traits{} }

// Action is an action under "actions".
type Action struct {
	Common
	Custom
	Uses string            `yaml:"uses" json:"-" aw:"required" doc:"The action, as in a step."`
	Env  map[string]string `yaml:"env" json:"-" doc:"Environment variables of its step."`
}

func (o *Action) traits(*Config) traits { return traits{max: 1} }

// resolve takes the action's inputs from its metadata, unless the workflow lists them.
func (o *Action) resolve(_ *Config, ctx Context, diags *diag.List) {
	if o.Inputs != nil {
		return
	}
	metadata := readYAML(ctx.Files, ".github/aw/actions-lock.json").Get("entries", o.Uses)
	if folder, local := strings.CutPrefix(o.Uses, "./"); local {
		metadata = cmp.Or(readYAML(ctx.Files, path.Join(folder, "action.yml")), readYAML(ctx.Files, path.Join(folder, "action.yaml")))
	}
	o.Inputs = inputsOf(metadata.Get("inputs").Without())
	o.Description = cmp.Or(o.Description, metadata.Get("action_description").Text(), metadata.Get("description").Text())
	// What defaults to an expression, as a token does, is not for the agent to set.
	maps.DeleteFunc(o.Inputs, func(name string, _ Input) bool { return expr.Has(metadata.Get("inputs", name, "default").Text()) })
	if metadata.Get("inputs") == nil {
		diags.Warnf(diag.Low, o.At("uses"), "the inputs of %s are not known, so its tool takes no arguments", o.Uses).
			Fix("list those that the agent may set under inputs, or write inputs: {}")
	}
}

// checkCustom reports users' names that a lock or an MCP client could not tell apart, or could not spell.
func (c *Config) checkCustom(diags *diag.List) {
	taken := []string{"missing_tool", "missing_data", "pre_activation", "activation", "agent", "detection", "safe_outputs", "conclusion"}
	for _, o := range c.enabled {
		names := []string{o.key}
		if o, ok := o.output.(interface{ workers() []string }); ok {
			names = o.workers()
		}
		for _, name := range names {
			if !ascii.IsWord(name, "-_") {
				diags.Errorf(o.common().At(), "%q cannot name a tool", name).Fix("use only letters, digits, - and _")
			} else if slices.Contains(taken, toolName(name)) {
				diags.Errorf(o.common().At(), "the name %q is taken by another output or job", name).Fix("rename it")
			}
			taken = append(taken, toolName(name))
		}
		if o.common().Node().Get("inputs", typeKey) != nil {
			diags.Errorf(o.common().At("inputs", typeKey), `an input cannot be named "type", which tells the outputs apart`).Fix("rename it")
		}
	}
}

func (o *Job) tools() []*tool {
	return o.define(tool{}, reflect.TypeFor[datum](), func(c *call) error { c.reply = cmp.Or(o.Reply, o.AgentOutput); return nil }, nil)
}

// A script or an action runs in a step after the apply step, which hands it the requests in an output named after it.
func relayed(name string) string { return "steps." + ApplyStep + ".outputs.relay_" + toolName(name) }

func (o *Script) tools() []*tool {
	var items []*tree.Node
	return o.define(tool{}, reflect.TypeFor[datum](), nil, func(c *call) error {
		items = append(items, tree.Map(tree.S("key", c.key), tree.F("item", c.inputs().With(typeKey, tree.String(c.tool.kind)))))
		c.results["relay_"+c.tool.name] = jsonText(tree.List(items...))
		return nil
	})
}

func (o *Action) tools() []*tool {
	return o.define(tool{}, reflect.TypeFor[datum](), nil, func(c *call) error {
		c.results["relay_"+c.tool.name] = jsonText(c.inputs())
		return nil
	})
}
