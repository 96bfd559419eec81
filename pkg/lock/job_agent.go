package lock

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/setup"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// defaultRunner has the privileges that the sandbox needs, and the tools that users' steps expect.
const defaultRunner = "ubuntu-latest"

// artifactDir is where the collect phase builds the agent's artifact.
const artifactDir = "${{ runner.temp }}/gh-aw/artifact"

// agentJob runs the agent with a token that can only read.
func (b *builder) agentJob() {
	w, r := b.w, b.r
	j := b.newJob(workflow.AgentJob, workflow.ActivationJob)
	j.set("runs-on", tree.String(defaultRunner))
	j.set("runs-on", w.RunsOn)
	j.set("environment", w.Environment)
	j.set("container", agentContainer(w.Container))
	j.set("services", w.Services)
	j.set("concurrency", b.agentConcurrency())
	j.grant(permission.Union(w.Permissions, r.Memory.Permissions(), r.Agent.Permissions))
	b.setup(j)
	j.add(b.authored(w.PreSteps)...)
	b.fetchPlugins(j)
	b.equip(j)
	j.add(b.step(phase{title: "Install the engine and the sandbox", name: "install", env: b.reads(plan.Engine)}))
	if r.Checkout.PullRequest != "" {
		j.add(b.checkoutPhase("Check out the pull request", "pull-request"))
	}
	j.add(b.authored(w.PreAgentSteps)...)
	token, mint := r.Tools.Token(w.Permissions)
	env := append(b.reads(plan.Network, plan.Outputs), b.plan.AllVariables(plan.Engine, plan.Tools), r.Tools.Env(), r.Agent.Env)
	j.add(mint, b.step(phase{title: engine.StepName, id: "agentic_execution", token: token, env: env, script: r.Agent.Run}))
	j.add(b.authored(w.SecretMasking.Steps)...)
	j.add(b.authored(w.PostSteps)...)
	j.add(b.step(phase{title: "Collect and redact the results", id: "collect", name: "collect", condition: "always()", env: append(b.reads(plan.Network, plan.Memory, plan.Outputs), b.secretsOf(j))}),
		b.upload(workflow.AgentJob, "always()", artifactDir))
	j.add(r.Memory.UploadSteps()...)
	j.expose("collect", "output_types", "has_patch", "model")
	j.expose("agentic_execution", "error", "error_category")
	b.limitDailyCredits(j)
	b.recordModelKey(r.Agent)
}

// limitDailyCredits makes the agent wait on the activation job's count of earlier runs.
func (b *builder) limitDailyCredits(j *job) {
	if !b.r.Agent.Plan.HasDailyLimit() {
		return
	}
	activation := b.job(workflow.ActivationJob)
	activation.grant(permission.Reads(permission.Actions))
	token, mint := credential.Source{App: b.w.MaxDailyCredits.App}.Resolve("budget-token", permission.Reads(permission.Actions), "github.token")
	check := b.step(phase{title: "Check the daily budget", id: "budget", name: "budget", token: token, env: b.early(plan.Engine)})
	if j.condition = activationOutputs + "within_budget == 'true'"; b.w.MaxDailyCredits.ContinueOnError {
		j.condition, check = activationOutputs+"within_budget != 'false'", check.With("continue-on-error", tree.Bool(true))
	}
	activation.add(mint, check)
	activation.expose("budget", "within_budget")
}

// recordModelKey notes in the manifest where an engine's key goes, so that a change of address needs approval.
func (b *builder) recordModelKey(x *engine.Execution) {
	for _, name := range engine.Lookup(x.Plan.ID).Keys {
		for _, secret := range expr.Secrets(x.Env[name]) {
			b.lock.Manifest.AddSecret(secret, hostOf(x.ModelAddress()))
		}
	}
}

// hostOf returns the host of an address as it was written, which may be an expression.
func hostOf(address string) string {
	if body, whole := expr.Whole(address); whole {
		return body
	}
	_, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(cmp.Or(rest, address), "/")
	return host
}

// lacksNode reports whether a runner may be without the Node.js that engines need. GitHub's own images have it.
func lacksNode(runner *tree.Node) bool {
	return runner != nil && !strings.HasPrefix(runner.Text(), "ubuntu-")
}

// equip checks out the code and runs all that prepares the workspace.
func (b *builder) equip(j *job) {
	w, r := b.w, b.r
	j.add(r.Checkout.Steps()...)
	prepare := b.checkoutPhase("Prepare the workspace", "prepare")
	j.add(prepare.With("env", prepare.Get("env").With(outputs.RecordVariable, tree.String(outputs.Record))), b.download(workflow.ActivationJob, runDir))
	var commands []string
	for _, name := range slices.Sorted(maps.Keys(w.Servers)) {
		commands = append(commands, w.Servers[name].Command)
	}
	if (lacksNode(w.RunsOn) || w.Container != nil) && r.Agent.Plan.Command == "" {
		commands = append(commands, "npm")
	}
	j.add(w.Runtimes.Steps(slices.Concat(w.Steps, w.PreAgentSteps, w.PostSteps), commands, b.diags)...)
	for _, cache := range w.Cache {
		j.add(cache.Step())
	}
	j.add(r.Memory.RestoreSteps()...)
	if r.Tools.FiltersSteps() && len(w.Steps)+len(w.PreAgentSteps) > 0 {
		j.add(b.step(phase{title: "Filter gh in the workflow's own steps", name: "filter-gh", env: append(b.reads(plan.Tools), r.Tools.Env())}))
	}
	j.add(b.authored(w.Steps)...)
	j.add(r.Tools.Steps()...)
}

func (b *builder) checkoutPhase(title, name string) *tree.Node {
	return b.step(phase{title: title, name: name, token: jobToken, env: append(b.reads(plan.Checkout), b.r.Checkout.Env(), sourceEnv())})
}

// secretsOf returns a variable for each secret that the job reads, so that all can be redacted from its files.
func (b *builder) secretsOf(j *job) plan.Variables {
	secrets, names := plan.Variables{}, map[string]bool{}
	tree.List(b.w.Env, j.settings, tree.List(j.steps...)).Walk(func(text *tree.Node) {
		for _, name := range expr.Secrets(text.Value) {
			if name != "*" {
				secrets["GH_AW_SECRET_"+name], names[name] = expr.Wrap("secrets."+name), true
			}
		}
	})
	secrets["GH_AW_SECRET_GITHUB_TOKEN"], names["GITHUB_TOKEN"] = jobToken, true
	secrets["GH_AW_SECRETS"] = strings.Join(slices.Sorted(maps.Keys(names)), ",")
	return secrets
}

// agentConcurrency makes the agent jobs of runs that nothing tells apart take turns.
func (b *builder) agentConcurrency() *tree.Node {
	if b.w.Engine != nil && b.w.Engine.Concurrency != nil {
		return b.w.Engine.Concurrency
	} else if !b.r.Trigger.RunsAlone() {
		return nil
	}
	group := "gh-aw-" + b.r.Agent.Plan.ID + "-${{ github.workflow }}"
	if extra := b.w.Concurrency.JobDiscriminator; extra != "" {
		group += "-" + extra
	}
	// Enterprise Server would refuse a file with the key "queue".
	if queue := b.w.Features.GroupConcurrencyQueue; queue != nil && !*queue || b.settings.GHES {
		return tree.Map(tree.S("group", group))
	}
	return tree.Map(tree.S("group", group), tree.S("queue", "max"))
}

// hasOutputs is the condition that the agent asked for something. Under act, a skipped job's outputs are not empty.
const hasOutputs = "needs.agent.result != 'skipped' && needs.agent.outputs.output_types != ''"

const detectionDir = runDir + "/threat-detection"

// detectionJob examines what the agent produced, on a runner that the agent never touched.
func (b *builder) detectionJob() {
	d := b.r.Detection
	if d == nil {
		return
	}
	j := b.newJob(workflow.DetectionJob, workflow.ActivationJob, workflow.AgentJob)
	produced := hasOutputs
	if b.r.Memory.Saves() {
		produced = expr.Or(produced, "needs.agent.result == 'success'")
	}
	j.condition = expr.And("!cancelled()", produced, b.detectionEnabled())
	j.set("runs-on", tree.String(defaultRunner))
	j.set("runs-on", d.RunsOn)
	j.set("environment", b.w.Environment)
	j.set("environment", d.Environment)
	j.grant(permission.Union(permission.Reads(permission.Contents), d.Execution.Permissions))
	b.setup(j)
	j.add(b.download(workflow.AgentJob, detectionDir))
	j.add(b.authored(d.Steps)...)
	env := b.reads(plan.Detection)
	if d.Plan.Engine != nil {
		if lacksNode(d.RunsOn) {
			j.add(new(setup.Runtimes).Steps(nil, []string{"npm"}, b.diags)...)
		}
		j.add(b.step(phase{title: "Install the engine and the sandbox", name: "install", env: env}))
		b.recordModelKey(d.Execution)
	}
	j.add(b.step(phase{title: "Look for threats", id: "detection", env: append(env, b.plan.AllVariables(plan.Detection), d.Execution.Env), script: d.Execution.Run}))
	j.add(b.authored(d.PostSteps)...)
	j.add(b.upload(workflow.DetectionJob, "always()", detectionDir+"/detection_result.json", detectionDir+"/detection.log", detectionDir+"/detection/"))
	j.expose("detection", "success")
}

// detectionEnabled is the condition under which detection runs, when an expression decides that. Only "false" turns it off.
func (b *builder) detectionEnabled() string {
	if enabled := b.r.Detection.Enabled.Expr; enabled != "" {
		return "format('{0}', " + expr.Unwrap(enabled) + ") != 'false'"
	}
	return ""
}

// detectionPassed is the condition of every job that acts on the agent's work.
func (b *builder) detectionPassed() string {
	passed := "needs.detection.result == 'success' && needs.detection.outputs.success == 'true'"
	if enabled := b.detectionEnabled(); enabled != "" {
		return expr.Or("!("+enabled+")", passed)
	}
	return passed
}
