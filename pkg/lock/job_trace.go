package lock

import (
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/telemetry"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

const traceJob = "export_trace"

// traceJob sends the run's trace once every other job has ended.
func (b *builder) traceJob() {
	otlp := b.w.Observability.OTLP
	if otlp == nil {
		return
	}
	if taken := b.job(traceJob); taken != nil {
		b.diags.Errorf(taken.pos, "the job name %s is taken by observability.otlp", traceJob).Fix("rename the job")
	}
	b.section(plan.Telemetry, true, otlp)
	var all []string
	for _, other := range b.jobs {
		all = append(all, other.id)
	}
	j := b.newJob(traceJob, all...)
	j.condition = "always() && needs." + workflow.ActivationJob + ".result != 'skipped'"
	j.set("environment", b.w.Environment)
	scopes, token, mint := otlp.Credential()
	j.grant(permission.Union(scopes, permission.Reads(permission.Actions)))
	b.setup(j)
	env := append(b.reads(), b.plan.AllVariables(plan.Telemetry))
	if j.add(mint); mint != nil {
		env = append(env, plan.Variables{telemetry.TokenVariable: token})
	}
	// An agent job that failed early has uploaded nothing.
	j.add(b.download(workflow.AgentJob, runDir).With("continue-on-error", tree.Bool(true)),
		b.step(phase{title: "Export the trace", name: "trace", token: jobToken, env: env}))
	for _, endpoint := range otlp.Endpoints {
		tree.List(endpoint.Node(), otlp.Node().Get("headers")).Walk(func(text *tree.Node) {
			for _, secret := range expr.Secrets(text.Value) {
				b.lock.Manifest.AddSecret(secret, hostOf(endpoint.URL))
			}
		})
	}
}
