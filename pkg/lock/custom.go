package lock

import (
	"reflect"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/codemod"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/setup"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// authored checks steps that the user wrote, and moves expressions out of their scripts.
func (b *builder) authored(steps []*tree.Node) []*tree.Node {
	checked := make([]*tree.Node, len(steps))
	for i, step := range steps {
		workflow.CheckStep(step, b.diags)
		checked[i] = codemod.BindExpressions(step, b.diags)
	}
	return checked
}

// additions returns what "jobs" adds to a generated job.
func (b *builder) additions(id string) workflow.Job {
	if additions, ok := b.w.Jobs[id]; ok {
		return additions
	}
	return b.w.Jobs[strings.ReplaceAll(id, "_", "-")]
}

// addsTo reports whether an entry of "jobs" adds to a generated job.
func addsTo(entry tree.Field) bool {
	return workflow.IsBuiltinJob(entry.Key) || successor(entry.Key) != entry.Key && entry.Value.Get("steps") == nil && entry.Value.Get("uses") == nil
}

// applyAdditions gives each generated job the rest of what "jobs" adds to it.
func (b *builder) applyAdditions() {
	for _, field := range b.w.Node().Get("jobs").Entries() {
		additions, j := b.w.Jobs[field.Key], b.job(successor(strings.ReplaceAll(field.Key, "-", "_")))
		if !addsTo(field) {
			continue
		} else if j == nil {
			b.diags.Warnf(diag.Low, field.Pos, "this workflow has no %s job to add to", field.Key).Fix("remove it, or enable the feature that the job is for")
			continue
		}
		j.need(additions.Needs...)
		j.grant(additions.Permissions)
		if additions.If != "" {
			j.condition, j.conditionPos = expr.And(j.condition, expr.Unwrap(additions.If)), additions.At("if")
		}
		if successor(field.Key) != field.Key {
			j.steps = append(b.authored(slices.Concat(additions.SetupSteps, additions.PreSteps)), j.steps...)
		}
		j.add(b.authored(additions.Steps)...)
		for _, output := range field.Value.Get("outputs").Entries() {
			j.outputs = j.outputs.WithField(output)
		}
		for _, variable := range additions.Env.Entries() {
			j.set("env", j.settings.Get("env").WithField(variable))
		}
		for _, key := range field.Value.Without("needs", "permissions", "if", "setup-steps", "pre-steps", "steps", "outputs", "env", "restore-memory").Fields {
			if slices.Contains([]string{"name", "timeout-minutes", "runs-on", "environment", "concurrency", "continue-on-error"}, key.Key) {
				j.settings = j.settings.WithField(key)
			} else if slices.Contains(decode.Keys(reflect.TypeFor[workflow.Job]()), key.Key) {
				b.diags.Errorf(key.Pos, "%q cannot be set on the generated job %s", key.Key, j.id).Fix("remove it, or define a job of another name")
			}
		}
	}
}

// inferScopes lets gh in the user's steps read what it asks for, unless the workflow has refused that scope, or all.
func (b *builder) inferScopes() {
	for _, j := range []*job{b.job(workflow.ActivationJob), b.job(workflow.AgentJob)} {
		for scope, level := range setup.Scopes(j.steps) {
			if _, decided := j.permissions[scope]; !decided && (j.id != workflow.AgentJob || len(b.w.Permissions) > 0) {
				j.permissions[scope] = level
			}
		}
	}
}

// customJobs adds the user's own jobs, in the order in which they were written.
func (b *builder) customJobs() {
	for _, field := range b.w.Node().Get("jobs").Entries() {
		if addsTo(field) {
			continue
		}
		declared := b.w.Jobs[field.Key]
		j := &job{
			id: field.Key, pos: field.Pos, authored: true, needs: declared.Needs, outputs: field.Value.Get("outputs"),
			condition: expr.Unwrap(declared.If), conditionPos: declared.At("if"),
			settings: field.Value.Without("needs", "if", "outputs", "setup-steps", "pre-steps", "steps", "restore-memory", "detection-gate"),
		}
		steps := b.authored(withShell(declared))
		if (declared.Uses == "") == (len(steps) == 0) {
			b.diags.Errorf(field.Pos, `the job %s needs exactly one of "steps" and "uses"`, j.id).Fix("give it steps, or a reusable workflow to call")
		} else if declared.Uses == "" && declared.RunsOn == nil {
			j.set("runs-on", tree.String(defaultRunner))
		}
		if field.Value.Get("needs") == nil {
			b.defaultNeeds(j)
		}
		j.add(steps[:len(declared.SetupSteps)]...)
		if len(steps) > 0 {
			b.equipCustom(j, declared)
		}
		j.add(steps[len(declared.SetupSteps):]...)
		b.jobs = append(b.jobs, j)
	}
}

// equipCustom adds the generated steps of one of the user's jobs.
func (b *builder) equipCustom(j *job, declared workflow.Job) {
	if b.settings.GHES {
		j.add(tree.Map(tree.S("name", "Point gh at this server"), tree.S("shell", "bash"), tree.S("run", `echo "GH_HOST=${GITHUB_SERVER_URL#*://}" >> "$GITHUB_ENV"`)))
	}
	if !declared.RestoreMemory || b.r.Memory.Empty() {
		return
	}
	step := tree.Map(tree.S("uses", b.settings.Runtime.Uses()))
	for _, id := range []string{workflow.PreActivationJob, workflow.ActivationJob} {
		if slices.Contains(j.needs, id) {
			step = step.With("with", tree.Map(tree.S("digest", expr.Wrap("needs."+id+".outputs."+digestOutput))))
		}
	}
	j.add(step)
	j.settings, j.permissions = j.settings.Without("permissions"), declared.Permissions
	b.restoreMemory(j)
}

// withShell returns a job's steps, each script that holds an expression naming the shell that runs it.
func withShell(declared workflow.Job) []*tree.Node {
	steps, shell := slices.Concat(declared.SetupSteps, declared.PreSteps, declared.Steps), declared.Defaults.Get("run", "shell")
	declared.RunsOn.Walk(func(label *tree.Node) {
		if shell == nil && strings.Contains(strings.ToLower(label.Value), "windows") {
			shell = tree.String("pwsh")
		}
	})
	for i, step := range steps {
		if step.Get("shell") == nil && expr.Has(step.Get("run").Text()) {
			steps[i] = step.With("shell", shell)
		}
	}
	return steps
}

// defaultNeeds makes a job wait for activation, unless activation has to wait for it.
func (b *builder) defaultNeeds(j *job) {
	switch {
	case slices.Contains(b.r.Trigger.Needs, j.id):
	case !b.promptReads("needs." + strings.ToLower(j.id) + "."):
		j.need(workflow.ActivationJob)
	case b.job(workflow.PreActivationJob) != nil:
		j.need(workflow.PreActivationJob)
		j.condition = expr.And(activated, j.condition)
	default:
		j.condition = expr.And(b.r.Trigger.Condition, j.condition)
	}
}

func (b *builder) promptReads(prefix string) bool {
	for _, read := range b.w.Prompt.Reads {
		if strings.HasPrefix(read.Path, prefix) {
			return true
		}
	}
	return false
}

// named reports whether the workflow refers to a generated job, which is then kept even if it has nothing to do.
func (b *builder) named(id string) bool {
	if b.additions(id).Node() != nil || b.promptReads("needs."+id+".") || slices.Contains(neededIn(expr.Wrap(expr.Unwrap(b.w.If))), id) {
		return true
	}
	for _, declared := range b.w.Jobs {
		if slices.ContainsFunc(declared.Needs, func(need string) bool { return successor(need) == id }) {
			return true
		}
	}
	return b.w.Mentions("needs." + id + ".")
}
