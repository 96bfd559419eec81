package lock

import (
	"maps"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/prompt"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// activated holds when the gate has let the run through.
const activated = "needs." + workflow.PreActivationJob + ".outputs.activated == 'true'"

// gateJob decides whether an event starts the agent, before any job that can write has run.
func (b *builder) gateJob() {
	on := b.r.Trigger
	if on.Gate == nil && len(on.Steps) == 0 && !b.named(workflow.PreActivationJob) {
		return
	}
	j := b.newJob(workflow.PreActivationJob, slices.Clone(on.Needs)...)
	j.condition, j.conditionPos = on.Condition, b.w.At("on")
	j.grant(on.GatePermissions)
	b.setup(j)
	token, mint := on.Resolve("app-token", permission.Reads(permission.Issues, permission.PullRequests), "github.token")
	// In this job, only searches use the token from on.github-token or on.github-app.
	if on.Gate == nil || on.Gate.SkipIfMatch == nil && on.Gate.SkipIfNoMatch == nil {
		token, mint = jobToken, nil
	}
	j.add(mint, b.step(phase{title: "Check whether to run", id: "gate", name: "gate", token: token, env: append(b.reads(plan.Gate), withJobToken(token))}))
	j.expose("gate", "activated", "matched_command")
	if b.w.Node().Get("on", "restore-memory").Text() == "true" {
		b.restoreMemory(j)
	}
	j.add(b.authored(on.Steps)...)
	for _, step := range on.Steps {
		if id := step.Get("id").Text(); id != "" {
			j.output(id+"_result", "steps."+id+".outcome")
		}
	}
}

// activationJob acknowledges the event and writes the prompt.
func (b *builder) activationJob() {
	on, gate := b.r.Trigger, b.job(workflow.PreActivationJob)
	j := b.newJob(workflow.ActivationJob)
	if j.condition, j.conditionPos = on.Condition, b.w.At("on"); gate != nil {
		j.condition, j.needs = activated, []string{gate.id}
	}
	j.need(on.Needs...)
	j.set("environment", tree.Text(on.ManualApproval))
	j.grant(permission.Union(permission.Reads(permission.Contents), on.ActivationPermissions))
	b.setup(j)
	token, mint := on.Resolve("app-token", j.permissions, "github.token")
	env := func(sections ...plan.Section) []plan.Variables {
		return append(b.early(sections...), sourceEnv(), withJobToken(token))
	}
	j.add(mint, b.step(phase{title: "Activate", id: activateStep, name: "activate", token: token, env: env(plan.Activation, plan.Engine, plan.Network, plan.Outputs)}))
	b.pickExperiments(j)
	b.fetchSkills(j, token)
	b.openSteering(j)
	j.add(b.step(phase{title: "Write the prompt", name: "prompt", token: token, env: append(env(plan.Tools, plan.Memory, plan.Outputs), b.promptValues(j))}),
		ownArtifact(b.upload("activation", "", runDir+"/aw_info.json", runDir+"/aw-prompts/", runDir+"/agents/", runDir+"/skills/")),
		ownArtifact(b.upload("info", "", runDir+"/aw_info.json")))
	if len(on.Activation.CommentOn) > 0 {
		j.expose(activateStep, "comment_id", "comment_repo", "comment_url")
	}
	if on.Activation.LockOn != nil {
		j.expose(activateStep, "issue_locked")
	}
	if on.Activation.Commands != nil {
		j.expose(activateStep, "slash_command")
	}
	if on.Activation.Labels != nil {
		j.expose(activateStep, "label_command")
	}
}

const activateStep = "sanitized"

// withJobToken adds the job's own token for a step whose main token is another.
func withJobToken(token string) plan.Variables {
	if token == jobToken {
		return nil
	}
	return plan.Variables{"GH_AW_SOURCE_TOKEN": jobToken}
}

// early is like reads, without what only the agent's job or a later one can evaluate.
func (b *builder) early(sections ...plan.Section) []plan.Variables {
	env := b.reads(sections...)
	maps.DeleteFunc(env[0], func(_, value string) bool {
		return slices.ContainsFunc(expr.PathsIn(value), func(path string) bool {
			return strings.HasPrefix(path, "needs.") || strings.HasPrefix(path, "steps.")
		})
	})
	return env
}

// promptValues returns the variables of the prompt, without those that read a step which has not run by then.
func (b *builder) promptValues(j *job) plan.Variables {
	values := b.plan.Variables(plan.Prompt)
	for _, read := range b.w.Prompt.Reads {
		parts := strings.Split(read.Path, ".")
		if parts[0] == "steps" && !slices.ContainsFunc(j.steps, func(step *tree.Node) bool { return strings.EqualFold(step.Get("id").Text(), parts[1]) }) {
			delete(values, plan.VariableName(read.Path))
			b.diags.Warnf(diag.Low, read.Pos, "%s is always empty here: the prompt is written before that step runs", read.Path).
				Fix("have the step write a file for the agent to read, or move it to a job and read needs.JOB.outputs")
		}
	}
	return values
}

// ownArtifact adapts an upload to the activation job, which cannot read the prefix from its own outputs.
func ownArtifact(step *tree.Node) *tree.Node {
	return step.Rewrite(func(text *tree.Node) *tree.Node {
		return text.WithText(strings.Replace(text.Value, activationOutputs, prompt.Sanitized, 1))
	})
}

const activationOutputs = "needs." + workflow.ActivationJob + ".outputs."

// finishTriggers does what has to wait until every job exists.
func (b *builder) finishTriggers() {
	on := b.r.Trigger
	for _, id := range on.Needs {
		if j := b.job(id); j != nil && !j.authored {
			b.diags.Errorf(b.w.At("on", "needs", id), "on.needs names the generated job %s", id).Fix(`name only jobs of your own, from "jobs"`)
		}
	}
	// A job that waits for nothing would otherwise start on every comment, and on forks' pull requests.
	for _, j := range b.jobs {
		if j.authored && len(j.needs) == 0 && !strings.Contains(j.condition, on.Condition) {
			j.condition = expr.And(on.Condition, j.condition)
		}
	}
	if gate := b.job(workflow.PreActivationJob); gate != nil {
		read := func(text *tree.Node) *tree.Node { return readGate(text, "steps."+gate.stepID("gate")+".outputs.") }
		gate.steps, gate.outputs = tree.List(gate.steps...).Rewrite(read).Items, gate.outputs.Rewrite(read)
	}
	// A job that its reviewers reject fails without a step, which is no failure to report.
	if conclusion := b.job(workflow.ConclusionJob); conclusion != nil && on.ManualApproval != "" {
		activation := b.job(workflow.ActivationJob)
		activation.output("approved", "steps."+activation.stepID(activateStep)+".outcome != 'skipped'")
		conclusion.condition = expr.And(conclusion.condition, activationOutputs+"approved == 'true'")
	}
	b.dropLateNeeds(b.job(workflow.ActivationJob))
	b.declareCall()
	b.exposeWhatIsRead()
}

// readGate points steps that were written for github/gh-aw, which has a step for each check, at our one.
func readGate(text *tree.Node, gate string) *tree.Node {
	if !strings.Contains(text.Value, "steps.check_") {
		return text
	}
	pairs := []string{"steps.check_membership.outputs.is_team_member", gate + "is_team_member",
		"steps.check_command_position.outputs.matched_command", gate + "matched_command",
		"steps.check_skip_if_match.outputs.skip_check_ok", gate + "activated",
		"steps.check_skip_if_no_match.outputs.skip_no_match_check_ok", gate + "activated"}
	for check := range strings.FieldsSeq("command_position stop_time rate_limit skip_roles skip_bots skip_if_check_failing") {
		pairs = append(pairs, "steps.check_"+check+".outputs."+check+"_ok", gate+"activated")
	}
	return text.WithText(strings.NewReplacer(pairs...).Replace(text.Value))
}

// dropLateNeeds removes the prompt's variables that read a job which runs later. They are empty either way, and link has said so.
func (b *builder) dropLateNeeds(j *job) {
	var late []string
	for _, read := range b.w.Prompt.Reads {
		if parts := strings.Split(read.Path, "."); parts[0] == "needs" && !slices.ContainsFunc(j.needs, func(id string) bool { return strings.EqualFold(id, parts[1]) }) {
			late = append(late, plan.VariableName(read.Path))
		}
	}
	for i, step := range j.steps {
		if late != nil && step.Get("env") != nil {
			j.steps[i] = step.With("env", step.Get("env").Without(late...))
		}
	}
}

func activationOffers() []string {
	return strings.Fields(`text title body comment_id comment_repo comment_url issue_locked slash_command label_command
		engine_id model target_repo target_repo_name target_checkout_ref artifact_prefix`)
}

// exposeWhatIsRead adds outputs only on demand: an event's text is long, and the conclusion gets all outputs in one variable.
func (b *builder) exposeWhatIsRead() {
	activation := b.job(workflow.ActivationJob)
	offered := activationOffers()
	visit := func(text *tree.Node) {
		if !strings.Contains(text.Value, workflow.ActivationJob+".outputs") {
			return
		}
		paths := expr.PathsIn(text.Value)
		if !expr.Has(text.Value) {
			paths = expr.PathsOf(text.Value) // A condition needs no braces.
		}
		for _, path := range paths {
			_, rest, _ := strings.Cut(path, ".")
			name, _ := strings.CutPrefix(rest, workflow.ActivationJob+".outputs.")
			switch {
			case name == rest || !slices.Contains(offered, name) || activation.outputs.Get(name) != nil:
			case name == "artifact_prefix" && !b.r.Trigger.Callable():
				activation.outputs = activation.outputs.With(name, tree.String(""))
			default:
				activation.expose(activateStep, name)
			}
		}
	}
	b.r.Trigger.Events.Walk(visit)
	for _, j := range b.jobs {
		visit(tree.String(j.condition))
		j.walk(visit)
	}
}

// declareCall completes on.workflow_call: a caller can pass only the secrets, and read only the outputs, that are listed there.
func (b *builder) declareCall() {
	const event = "workflow_call"
	on := b.r.Trigger
	if !on.Callable() {
		return
	}
	call := on.Events.Get(event)
	declare := func(kind, name string, value tree.Field) {
		if prompt.Lookup(call.Get(kind), name) == nil {
			call = call.With(kind, call.Get(kind).With(name, tree.Map(value)))
		}
	}
	for _, name := range slices.Sorted(slices.Values(b.lock.Manifest.Secrets)) {
		if name != "GITHUB_TOKEN" && name != "*" {
			declare("secrets", name, tree.F("required", tree.Bool(false)))
		}
	}
	if applying := b.job(workflow.SafeOutputsJob); applying != nil {
		for _, output := range applying.outputs.Entries() {
			declare("outputs", output.Key, tree.S("value", expr.Wrap("jobs."+applying.id+".outputs."+output.Key)))
		}
	}
	on.Events = on.Events.With(event, call)
}
