package lock

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// newWritingJob adds a job that acts on what the agent produced, and so runs only once detection has passed.
func (b *builder) newWritingJob(id, condition string) *job {
	j := b.newJob(id, workflow.ActivationJob, workflow.AgentJob)
	j.condition = expr.And("!cancelled()", condition)
	if b.job(workflow.DetectionJob) != nil {
		j.need(workflow.DetectionJob)
		j.condition = expr.And(j.condition, b.detectionPassed())
	}
	return j
}

// outputJobs adds the job that applies safe outputs, those that run workers, and the user's own.
func (b *builder) outputJobs() {
	c := b.r.Outputs
	customs := c.CustomJobs()
	if c.Applies() || b.named(workflow.SafeOutputsJob) || slices.ContainsFunc(customs, func(custom outputs.CustomJob) bool {
		return slices.Contains(custom.After, workflow.SafeOutputsJob)
	}) {
		b.applyJob()
	}
	if c.CallWorkflow != nil {
		for _, call := range c.CallWorkflow.Calls() {
			b.workerJob(call)
		}
	}
	for _, custom := range customs {
		b.customOutputJob(custom)
	}
}

func (b *builder) applyJob() {
	c := b.r.Outputs
	j := b.newWritingJob(workflow.SafeOutputsJob, hasOutputs)
	b.outputSettings(j)
	j.need(c.Needs...)
	j.grant(c.Permissions())
	if c.ConcurrencyGroup != "" {
		j.set("concurrency", tree.Map(tree.S("group", c.ConcurrencyGroup)))
	}
	if c.TimeoutMinutes > 0 {
		j.set("timeout-minutes", tree.Int(c.TimeoutMinutes))
	}
	j.set("env", envNode(c.Env).With(outputs.AgentOutputVariable, tree.String(agentOutput)))
	b.setup(j)
	if slices.ContainsFunc(slices.Collect(maps.Values(c.Actions)), func(action *outputs.Action) bool { return strings.HasPrefix(action.Uses, "./") }) {
		// Under pull_request the default checkout is the pull request's own code, which must not run with these scopes.
		j.grant(permission.Reads(permission.Contents))
		j.add(tree.Map(tree.S("uses", "actions/checkout@v6"), tree.F("with", tree.Map(
			tree.S("ref", "${{ github.event.pull_request.base.sha }}"), tree.F("persist-credentials", tree.Bool(false))))))
	}
	const items = "safe-outputs-items"
	j.add(b.download(workflow.AgentJob, runDir),
		b.download(items, "${{ runner.temp }}/"+outputs.EarlierFolder).With("if", tree.String("github.run_attempt > 1")).With("continue-on-error", tree.Bool(true)))
	j.add(b.authored(c.Steps)...)
	mint, tokens := c.Credentials()
	env := append(b.reads(plan.Network), b.plan.AllVariables(plan.Outputs), variables(tokens))
	if c.UploadArtifact != nil {
		uploads, addresses := c.UploadArtifact.Steps(b.r.ArtifactPrefix)
		j.add(b.step(phase{title: "Pick the files to upload", id: outputs.UploadsStep, name: "uploads", env: b.reads(plan.Outputs, plan.Network)}))
		j.add(uploads...)
		env = append(env, variables(addresses))
	}
	writesStatus := c.AddComment != nil && len(b.r.Trigger.Activation.CommentOn) > 0
	if writesStatus {
		j.expose(outputs.ApplyStep, outputs.StatusOutput)
	}
	if len(b.r.Trigger.Activation.LockOn) > 0 || writesStatus {
		env = append(env, b.needsEnv())
	}
	for credential, address := range c.Destinations() {
		for _, secret := range expr.Secrets(credential) {
			b.lock.Manifest.AddSecret(secret, hostOf(address))
		}
	}
	j.add(mint...)
	j.add(b.step(phase{title: "Apply safe outputs", id: outputs.ApplyStep, name: "apply", env: env}))
	j.add(c.HandlerSteps(tokens)...)
	if unhandled := c.RetractEnv(); unhandled != nil {
		j.add(b.step(phase{title: "Note what is left to do", name: "retract", condition: "failure() || cancelled()", env: []plan.Variables{unhandled}}))
	}
	j.add(b.upload(items, "always()", runDir+"/"+outputs.ItemsFile, runDir+"/"+outputs.IDsFile, runDir+"/"+outputs.ErrorsFile))
	j.expose(outputs.ApplyStep, append(c.JobOutputs(), outputs.ErrorsOutput)...)
	if b.w.Mentions("process_safe_outputs_temporary_id_map") {
		j.output("process_safe_outputs_temporary_id_map", "steps."+outputs.ApplyStep+".outputs.temporary_id_map")
	}
}

// openSteering adds to the activation job the step that opens the run's steering issue, which the agent must be able to read.
func (b *builder) openSteering(j *job) {
	c, github := b.r.Outputs, b.r.Tools.GitHub
	if !c.Steer {
		return
	}
	if github == nil || !slices.Contains(github.Enabled(), "issues") || b.w.Permissions[permission.Issues] < permission.Read ||
		github.Allowed != nil && !slices.ContainsFunc(github.Allowed, func(rule tools.ToolRule) bool { return rule.Name == "issue_read" }) {
		b.diags.Errorf(c.At("steer"), "the agent could not read the steering issue").
			Fix(`add "issues: read" to permissions, and leave tools.github its issues toolset and issue_read`)
	}
	j.grant(permission.Writes(permission.Issues))
	token, mint := c.SteeringCredential()
	j.add(mint, b.step(phase{title: "Open the steering issue", name: "steer", token: token, env: b.early(plan.Outputs)}))
}

// workerJob runs a worker of call-workflow, with the scopes that its own jobs ask for and the secrets that it declares.
func (b *builder) workerJob(call outputs.Call) {
	dir, pos, worker := path.Dir(b.w.Path), b.r.Outputs.CallWorkflow.At("workflows"), call.Definition
	if call.Source != "" {
		var err error
		if worker, err = b.settings.Worker(path.Join(dir, call.Source)); err != nil {
			b.diags.Errorf(pos, "cannot call %s: %v", call.Source, err).Fix("make that workflow compile, without calling this one")
		}
	}
	j := b.newJob(call.ID, workflow.SafeOutputsJob)
	j.pos, j.condition = pos, expr.And("!cancelled()", "needs."+workflow.SafeOutputsJob+".result == 'success'", call.Condition)
	j.settings = tree.Map(tree.S("uses", "./"+path.Join(dir, call.File)), tree.F("with", call.With))
	for _, inner := range worker.Get("jobs").Entries() {
		if asked := cmp.Or(inner.Value.Get("permissions"), worker.Get("permissions")); asked != nil {
			var scopes permission.Set
			decode.Into(asked, &scopes, &diag.List{}) // Its faults are for GitHub to report.
			j.grant(scopes)
		}
	}
	for _, secret := range worker.Get("on", "workflow_call", "secrets").Entries() {
		j.set("secrets", j.settings.Get("secrets").With(secret.Key, tree.String(expr.Wrap("secrets."+secret.Key))))
	}
	worker.Walk(func(text *tree.Node) {
		for _, secret := range expr.Secrets(text.Value) {
			if secret != "GITHUB_TOKEN" && worker.Get("on", "workflow_call", "secrets") == nil {
				j.set("secrets", tree.String("inherit"))
			}
		}
	})
}

const agentOutput = runDir + "/" + outputs.AgentOutputFile

func (b *builder) outputSettings(j *job) {
	j.set("runs-on", b.r.Outputs.RunsOn)
	j.set("environment", b.w.Environment)
	j.set("environment", b.r.Outputs.Environment)
}

func (b *builder) customOutputJob(custom outputs.CustomJob) {
	j := b.newWritingJob(custom.ID, custom.Condition)
	j.pos = custom.At()
	j.need(custom.After...)
	j.grant(custom.Permissions)
	j.set("name", tree.Text(custom.Name))
	j.set("runs-on", tree.String(defaultRunner))
	b.outputSettings(j)
	j.set("runs-on", custom.RunsOn)
	if custom.TimeoutMinutes > 0 {
		j.set("timeout-minutes", tree.Int(custom.TimeoutMinutes))
	}
	j.set("env", envNode(custom.Env).With(outputs.AgentOutputVariable, tree.String(agentOutput)).With("GH_AW_SAFE_OUTPUTS_STAGED", tree.Text(custom.Staged)))
	j.add(b.download(workflow.AgentJob, runDir), custom.Mint)
	steps := b.authored(custom.Steps)
	// Later jobs would miss the outputs of steps that are skipped.
	if custom.Outputs == nil && custom.Staged != "true" {
		steps = b.onlyOnce(custom, steps)
	}
	for _, step := range steps {
		if custom.Token != "" && step.Get("run") != nil && step.Get("env", "GH_TOKEN") == nil && custom.Env["GH_TOKEN"] == "" {
			step = step.With("env", step.Get("env").With("GH_TOKEN", tree.String(custom.Token)))
		}
		j.add(step)
	}
	j.outputs = custom.Outputs
}

// onlyOnce makes a custom job's steps skip what an earlier attempt has completed. GitHub runs a job that succeeded
// again whenever one that it needs is run again. The note is named after the agent's work, so other work is not skipped.
func (b *builder) onlyOnce(custom outputs.CustomJob, steps []*tree.Node) []*tree.Node {
	const id, undone = "gh-aw-done", "steps.gh-aw-done.outcome != 'success'"
	b.job(workflow.AgentJob).expose("collect", "work_digest")
	note, tolerant := "done-"+custom.ID+"-${{ needs.agent.outputs.work_digest }}", tree.Bool(true)
	guarded := []*tree.Node{b.download(note, "${{ runner.temp }}/"+id).With("id", tree.String(id)).With("if", tree.String("github.run_attempt > 1")).With("continue-on-error", tolerant)}
	for _, step := range steps {
		own := step.Get("if")
		when := tree.String(expr.And(undone, expr.Unwrap(own.Text())))
		if own != nil {
			when = when.Placed(own.Pos)
		}
		guarded = append(guarded, step.With("if", when))
	}
	completed := undone
	if custom.Staged != "" {
		completed += " && env.GH_AW_SAFE_OUTPUTS_STAGED != 'true'"
	}
	return append(guarded, b.upload(note, completed, agentOutput).With("continue-on-error", tolerant))
}

// conclusionJob reports how the run ended, whatever happened after activation.
func (b *builder) conclusionJob() {
	c := b.r.Outputs
	scopes := permission.Union(c.ConclusionPermissions(), b.r.Trigger.ConclusionPermissions)
	j := b.newJob(workflow.ConclusionJob, workflow.ActivationJob)
	j.condition = "always() && needs." + workflow.ActivationJob + ".result != 'skipped'"
	b.outputSettings(j)
	j.grant(scopes)
	b.setup(j)
	// An agent job that failed early has uploaded nothing.
	j.add(b.download(workflow.AgentJob, runDir).With("continue-on-error", tree.Bool(true)))
	mint, tokens := c.ConclusionCredentials(j.permissions)
	j.add(mint...)
	env := append(b.reads(plan.Network), b.plan.AllVariables(plan.Outputs), variables(tokens), b.needsEnv(workflow.AgentJob, workflow.DetectionJob, workflow.SafeOutputsJob),
		plan.Variables{outputs.ResultsVariable: "${{ join(needs.*.result) }}"})
	j.add(b.step(phase{title: "Report the outcome", name: "conclude", env: env}))
}

// needsEnv passes on how the activation job and others ended. All of "needs" could be too large for a variable, as it may hold an event's text.
func (b *builder) needsEnv(others ...string) plan.Variables {
	entry := func(key, path string) string { return `"` + key + `": ` + expr.Wrap("toJSON(needs."+path+")") }
	var state []string
	for _, name := range []string{"comment_id", "issue_locked"} {
		if b.job(workflow.ActivationJob).outputs.Get(name) != nil {
			state = append(state, entry(name, "activation.outputs."+name))
		}
	}
	entries := []string{`"activation": {` + entry("result", "activation.result") + `, "outputs": {` + strings.Join(state, ", ") + " } }"}
	for _, id := range others {
		if b.job(id) != nil {
			entries = append(entries, entry(id, id))
		}
	}
	return plan.Variables{"GH_AW_NEEDS": "{" + strings.Join(entries, ", ") + " }"}
}

func variables(fields []tree.Field) plan.Variables {
	env := plan.Variables{}
	for _, field := range fields {
		env[field.Key] = field.Value.Text()
	}
	return env
}

func envNode(env map[string]string) *tree.Node {
	node := tree.Map()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		node.Fields = append(node.Fields, tree.F(name, tree.String(env[name])))
	}
	return node
}
