package lock

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// job is a job of the lock while it is being put together.
type job struct {
	id    string
	pos   diag.Pos
	needs []string
	// condition is the body of the job's "if", and conditionPos where the user wrote a part of it.
	condition    string
	conditionPos diag.Pos
	permissions  permission.Set
	// settings holds the job's other keys, such as runs-on.
	settings *tree.Node
	outputs  *tree.Node
	steps    []*tree.Node
	// authored marks a job that is wholly the user's.
	authored bool
}

// newJob adds a generated job that runs on the small runner.
func (b *builder) newJob(id string, needs ...string) *job {
	j := &job{id: id, needs: needs, permissions: permission.Set{}, settings: tree.Map(tree.F("runs-on", b.slimRunner())), steps: make([]*tree.Node, 0, 8)}
	b.jobs = append(b.jobs, j)
	return j
}

func (b *builder) slimRunner() *tree.Node {
	return cmp.Or(b.r.Outputs.RunsOn, b.w.RunsOnSlim, tree.String(slim))
}

// slim is the small runner, on which GitHub ends a job after slimMinutes.
const (
	slim        = "ubuntu-slim"
	slimMinutes = 15
)

// job returns the job with the given id, or nil.
func (b *builder) job(id string) *job {
	for _, j := range b.jobs {
		if j.id == id {
			return j
		}
	}
	return nil
}

// add appends the steps that are not nil.
func (j *job) add(steps ...*tree.Node) {
	for _, step := range steps {
		if step != nil {
			j.steps = append(j.steps, step)
		}
	}
}

// set gives the job a key, unless value is nil.
func (j *job) set(key string, value *tree.Node) {
	if value != nil {
		j.settings = j.settings.With(key, value)
	}
}

func (j *job) need(ids ...string) {
	for _, id := range ids {
		if !slices.Contains(j.needs, id) {
			j.needs = append(j.needs, id)
		}
	}
}

func (j *job) grant(scopes permission.Set) { j.permissions = permission.Union(j.permissions, scopes) }

// walk calls visit for every text value in the job but its condition.
func (j *job) walk(visit func(text *tree.Node)) {
	j.settings.Walk(visit)
	j.outputs.Walk(visit)
	for _, step := range j.steps {
		step.Walk(visit)
	}
}

// output sets an output of the job to an expression's body.
func (j *job) output(name, body string) {
	j.outputs = j.outputs.With(name, tree.String(expr.Wrap(body)))
}

// expose passes outputs of a step on as the job's, under the same names.
func (j *job) expose(step string, names ...string) {
	for _, name := range names {
		j.output(name, "steps."+step+".outputs."+name)
	}
}

func (j *job) node() *tree.Node {
	fields := append(make([]tree.Field, 0, 16), tree.F("name", j.settings.Get("name")))
	if len(j.needs) > 0 {
		fields = append(fields, tree.F("needs", tree.Strings(j.needs...)))
	}
	fields = append(fields, tree.Field{Key: "if", Value: condition(j.condition), Pos: j.conditionPos})
	for _, setting := range j.settings.Entries() {
		if setting.Key != "name" {
			fields = append(fields, setting)
		}
	}
	if j.permissions != nil {
		fields = append(fields, tree.F("permissions", j.permissions.Node()))
	}
	if fields = append(fields, tree.F("outputs", j.outputs)); len(j.steps) > 0 {
		fields = append(fields, tree.F("steps", tree.List(j.steps...)))
	}
	return tree.Map(fields...)
}

func condition(body string) *tree.Node {
	if body != "" && body[0] == '!' {
		return tree.String(expr.Wrap(body)) // Bare, YAML would need it quoted.
	}
	return tree.Text(body)
}

// setup starts a generated job: it puts gh-aw on PATH, between the steps that the user wants before and after that.
// The first job obtains the binary, and later ones check theirs against its digest.
func (b *builder) setup(j *job) {
	additions := b.additions(j.id)
	j.add(b.authored(additions.SetupSteps)...)
	var id string
	var with *tree.Node
	switch {
	case j == b.jobs[0]:
		id = "setup"
		j.output(digestOutput, "steps.setup.outputs.digest")
	case j.id == workflow.ActivationJob:
		j.output(digestOutput, "needs."+workflow.PreActivationJob+".outputs."+digestOutput)
		with = tree.Map(tree.F("digest", j.outputs.Get(digestOutput)))
	default:
		with = tree.Map(tree.S("digest", expr.Wrap("needs."+workflow.ActivationJob+".outputs."+digestOutput)))
	}
	j.add(tree.Map(tree.S("id", id), tree.S("uses", b.runtime), tree.F("with", with)))
	if additions.RestoreMemory && j.id != workflow.AgentJob {
		b.restoreMemory(j)
	}
	j.add(b.authored(additions.PreSteps)...)
}

// restoreMemory lets a job other than the agent's read the memories.
func (b *builder) restoreMemory(j *job) {
	j.grant(b.r.Memory.Permissions())
	j.add(b.r.Memory.RestoreSteps()...)
}

const digestOutput = "runtime_digest"

// phase is a step that calls the runtime.
type phase struct {
	title, id, name string
	condition       string
	// token is the whole expression for the phase's GitHub token.
	token string
	env   []plan.Variables
	// script replaces the plain call, when more has to be done.
	script string
}

func (b *builder) step(p phase) *tree.Node {
	variables := make([]tree.Field, 0, 32)
	define := func(name, value string) {
		i, found := slices.BinarySearchFunc(variables, name, func(f tree.Field, name string) int { return strings.Compare(f.Key, name) })
		if !found {
			variables = slices.Insert(variables, i, tree.Field{Key: name})
		}
		variables[i].Value = b.value(value)
	}
	for _, more := range p.env {
		for name, value := range more {
			define(name, value)
		}
	}
	if p.token != "" {
		define("GH_AW_TOKEN", p.token)
	}
	var env *tree.Node
	if len(variables) > 0 {
		env = tree.Map(variables...)
	}
	if p.script == "" {
		p.script = "gh-aw runtime " + p.name
	}
	return tree.Map(tree.S("name", p.title), tree.S("id", p.id), tree.F("if", condition(p.condition)), tree.F("env", env), tree.S("run", p.script))
}

// value returns the value of a step's variable, at the place where the user wrote it. Most occur in many steps.
func (b *builder) value(text string) *tree.Node {
	if b.values[text] == nil {
		b.values[text] = &tree.Node{Kind: tree.StringKind, Value: text, Pos: b.w.PosOfExpression(text)}
	}
	return b.values[text]
}

// jobToken is the job's own GITHUB_TOKEN.
const jobToken = "${{ github.token }}"

// sourceEnv tells a phase which commit the running lock came from, which under workflow_call is not the event's.
func sourceEnv() plan.Variables {
	return plan.Variables{"GH_AW_SOURCE_REPOSITORY": "${{ job.workflow_repository }}", "GH_AW_SOURCE_SHA": "${{ job.workflow_sha }}"}
}
