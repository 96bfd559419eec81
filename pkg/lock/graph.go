package lock

import (
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// dependsOn reports whether j waits for the job with the given id, directly or not.
func (b *builder) dependsOn(j *job, id string) bool {
	seen := map[string]bool{}
	for queue := append(make([]string, 0, 32), j.needs...); len(queue) > 0; queue = queue[1:] {
		if queue[0] == id {
			return true
		} else if seen[queue[0]] {
			continue
		} else if next := b.job(queue[0]); next != nil {
			seen[next.id], queue = true, append(queue, next.needs...)
		}
	}
	return false
}

// neededIn returns the jobs whose results the expressions in text read.
func neededIn(text string) []string {
	var ids []string
	if strings.Contains(text, "needs") {
		for _, path := range expr.PathsIn(text) {
			rest, isNeed := strings.CutPrefix(path, "needs.")
			if id, _, _ := strings.Cut(rest, "."); isNeed && id != "*" {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// eachNeed calls visit for every job that j's expressions read. Expressions ignore case, so id is in lower case.
func (j *job) eachNeed(visit func(id string, pos diag.Pos)) {
	var walk func(n *tree.Node, isCondition bool)
	walk = func(n *tree.Node, isCondition bool) {
		text := n.Value
		if isCondition && strings.Contains(text, "needs") && !expr.Has(text) {
			text = expr.Wrap(text)
		}
		for _, id := range neededIn(text) {
			visit(id, n.Pos)
		}
		for _, item := range n.Items {
			walk(item, false)
		}
		for _, field := range n.Fields {
			walk(field.Value, field.Key == "if")
		}
	}
	for _, part := range append([]*tree.Node{j.settings, j.outputs}, j.steps...) {
		if part != nil {
			walk(part, false)
		}
	}
	walk(&tree.Node{Value: j.condition, Pos: j.conditionPos}, true)
}

// jobNamed is like job, in any letter case.
func (b *builder) jobNamed(id string) *job {
	if i := slices.IndexFunc(b.jobs, func(j *job) bool { return strings.EqualFold(j.id, id) }); i >= 0 {
		return b.jobs[i]
	}
	return nil
}

// maxJobs keeps it cheap to ask, of each job, which others it waits for.
const maxJobs = 128

// link completes the needs of the generated jobs, and checks the graph.
func (b *builder) link() {
	if len(b.jobs) > maxJobs {
		b.diags.Errorf(b.w.At("jobs"), "a lock may have %d jobs, and this one has %d", maxJobs, len(b.jobs)).Fix("use a matrix, or call a reusable workflow")
		return
	}
	activation, agent := b.job(workflow.ActivationJob), b.job(workflow.AgentJob)
	b.followSuccessors()
	for _, j := range b.jobs {
		if j.authored && !b.dependsOn(j, agent.id) {
			if b.dependsOn(j, workflow.PreActivationJob) && !b.dependsOn(j, activation.id) {
				activation.need(j.id)
			}
			agent.need(j.id)
		}
	}
	b.placeCondition(activation, agent)
	for _, j := range b.jobs {
		// Actions gives an expression the results of direct needs only, and an empty value for any other.
		j.eachNeed(func(id string, pos diag.Pos) {
			if other := b.jobNamed(id); other != nil && other != j && !b.dependsOn(other, j.id) && (!j.authored || b.dependsOn(j, other.id)) {
				j.need(other.id)
			} else if pos.Line > 0 {
				b.diags.Warnf(diag.Medium, pos, "needs.%s is always empty here: the job %s does not run after a job of that name", id, j.id).
					Fix(`correct the name, or order the jobs with "needs"`)
			}
		})
	}
	if conclusion := b.job(workflow.ConclusionJob); conclusion != nil {
		for _, j := range b.jobs {
			if j != conclusion && j.id != workflow.PreActivationJob && !b.dependsOn(j, conclusion.id) {
				conclusion.need(j.id)
			}
		}
	}
	b.checkGraph()
}

// placeCondition puts the workflow's "if" on the earliest job that can evaluate it.
func (b *builder) placeCondition(activation, agent *job) {
	body := expr.Unwrap(b.w.If)
	if body == "" {
		return
	}
	target, needed := activation, neededIn(expr.Wrap(body))
	if slices.ContainsFunc(needed, func(id string) bool {
		other := b.jobNamed(id)
		return other == activation || other != nil && b.dependsOn(other, activation.id)
	}) {
		target = agent
	}
	targets := []*job{target}
	if first := b.jobs[0]; len(needed) == 0 && first != target {
		targets = append(targets, first)
	}
	for _, j := range targets {
		j.condition, j.conditionPos = expr.And(j.condition, body), b.w.At("if")
	}
}

func (b *builder) checkGraph() {
	var ids []string
	for _, j := range b.jobs {
		if slices.ContainsFunc(ids, func(id string) bool { return strings.EqualFold(id, j.id) }) {
			b.diags.Errorf(j.pos, "there are two jobs named %q", j.id).Fix("rename one of them")
		}
		ids = append(ids, j.id)
	}
	for _, j := range b.jobs {
		for _, id := range j.needs {
			if b.job(id) == nil {
				b.diags.Errorf(b.posOf(j), "the job %s needs %q, which does not exist", j.id, id).Fix("%s", diag.Suggest(id, ids))
			}
		}
		if (j.authored || j.pos.Line > 0) && b.dependsOn(j, j.id) {
			b.diags.Errorf(j.pos, "the job %s waits for itself, through its needs", j.id).Fix(`remove one link of the cycle from "needs"`)
		}
	}
}

func (b *builder) posOf(j *job) diag.Pos {
	if j.pos.Line > 0 {
		return j.pos
	}
	return b.w.At("on", "needs")
}
