// Package lock turns a workflow into the text of its lock: a short Actions workflow whose steps
// call the runtime, and the plan that they read. It is a pure function of its arguments.
package lock

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/lockmeta"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/version"
	"github.com/ghaw/gh-aw/pkg/workflow"
)

// Settings are all that a lock depends on besides its workflow.
type Settings struct {
	// Metadata holds the sources' hashes; the rest is filled in.
	Metadata lockmeta.Metadata
	Pinning
	Runtime Runtime
	// Strict overrides "strict: false" in the lock, and Enforce only in the checks.
	Strict, Enforce bool
	// Trace records where each line came from, for scanners' findings.
	Trace bool
	// Seed scatters fuzzy schedules.
	Seed string
	// StopTime is the deadline of the existing lock. Without one, "stop-after" counts from Now.
	StopTime string
	Now      time.Time
	// Environment, if set, is given to every job.
	Environment           string
	GHES, AllowActionRefs bool
	// Config is the repository's aw.json.
	Config project.Config
	// Worker returns the lock that a source under call-workflow compiles to.
	Worker func(source string) (*tree.Node, error)
}

// Lock is a compiled workflow.
type Lock struct {
	Path string
	tree.Document
	// Root is the YAML that the document holds.
	Root     *tree.Node
	Metadata lockmeta.Metadata
	Manifest lockmeta.Manifest
	Runtime  Runtime
	// Images are the MCP servers' containers, and Scripts the shell scripts that are not steps.
	Images      []tools.Image
	Scripts     []*tree.Node
	Movables    []Movable
	Jobs, Steps int
	// Test is the staged version that "compile --dry-run --emit" writes instead.
	Test *Lock
}

type builder struct {
	w        *workflow.Workflow
	r        *workflow.Resolved
	settings Settings
	diags    *diag.List
	plan     plan.Builder
	jobs     []*job
	lock     *Lock
	// runtime is the "uses" of the action that brings gh-aw.
	runtime string
	values  map[string]*tree.Node
}

// Build returns the workflow's lock, or nil when diags then holds an error. It goes on after errors, to find them all.
func Build(w *workflow.Workflow, settings Settings, diags *diag.List) *Lock {
	b := &builder{w: w, settings: settings, diags: diags, lock: &Lock{Path: project.LockPath(w.Path), Runtime: settings.Runtime}}
	b.runtime, b.values = settings.Runtime.Uses(), make(map[string]*tree.Node, 32)
	b.r = w.Resolve(workflow.Context{
		Strict: settings.Enforce || settings.Strict, Seed: settings.Seed, Now: settings.Now, StopTime: settings.StopTime, Config: settings.Config,
	}, diags)
	b.describe()
	b.buildPlan()
	b.gateJob()
	b.activationJob()
	b.customJobs()
	b.agentJob()
	b.detectionJob()
	b.outputJobs()
	b.memoryJobs()
	b.experimentJob()
	b.conclusionJob()
	b.reportUsage()
	b.traceJob()
	b.applyAdditions()
	b.inferScopes()
	b.carryAmbient()
	b.freeStepIDs()
	b.applyEnvironment()
	b.checkRunners()
	b.link()
	b.pinAll()
	b.finishTriggers()
	b.offerOutputs()
	root := b.root()
	b.checkLimits(root, root.Pos)
	if diags.HasErrors() {
		return nil
	}
	emit := tree.Emit
	if settings.Trace {
		emit = tree.Trace
	}
	b.lock.Root, b.lock.Document = root, emit(b.header(), root)
	return b.lock
}

func (b *builder) describe() {
	meta, agent := b.settings.Metadata, b.r.Agent
	meta.CompilerVersion, meta.StopTime, meta.Strict = version.Version, b.r.Trigger.StopTime, b.settings.Strict || b.w.IsStrict()
	meta.AgentID, meta.AgentModel, meta.EngineVersions = agent.Plan.ID, agent.Plan.Model, map[string]string{agent.Plan.ID: agent.Plan.Version}
	b.lock.Metadata = meta
	b.lock.Manifest.Redirect = b.w.Redirect
	for _, script := range b.w.Node().Get("mcp-scripts").Entries() {
		if run := script.Value.Get("run"); run != nil {
			b.lock.Scripts = append(b.lock.Scripts, run)
		}
	}
}

func (b *builder) header() []string {
	lines := []string{b.lock.Metadata.Comment(), b.lock.Manifest.Comment(), "",
		"Generated from " + b.w.Path + `. Edit that file, then run "gh aw compile".`}
	if b.lock.Metadata.DryRun {
		lines = append(lines, `TEST VERSION, written by "gh aw compile --dry-run --emit": outputs are staged and authored steps are left out.`)
	}
	for _, text := range []string{b.w.Description, b.w.Intent} {
		if text = strings.TrimSpace(text); text != "" {
			lines = append(append(lines, ""), strings.Split(text, "\n")...)
		}
	}
	return lines
}

func (b *builder) root() *tree.Node {
	jobs := make([]tree.Field, 0, 16)
	for _, j := range b.jobs {
		jobs = append(jobs, tree.Field{Key: j.id, Value: j.node(), Pos: j.pos})
		b.lock.Steps += len(j.steps)
	}
	b.lock.Jobs = len(b.jobs)
	name := tree.String(b.w.Title).Placed(b.w.At("name"))
	runName := name
	if b.w.RunName != "" {
		runName = b.w.Node().Get("run-name")
	}
	return tree.Map(
		tree.F("name", name),
		tree.F("run-name", runName),
		tree.Field{Key: "on", Value: b.events(), Pos: b.w.At("on")},
		tree.F("permissions", tree.Map()),
		tree.F("concurrency", b.concurrency()),
		tree.F("env", b.w.Env.With(plan.Variable, tree.String(b.plan.String()))),
		tree.F("jobs", tree.Map(jobs...)),
	).Placed(diag.Pos{File: b.w.Path, Line: 1, Column: 1})
}

// events returns "on". zizmor warns of every workflow_run, so it is told when the gate checks who caused that run.
// The comment covers all of "on", and so must not hide a pull_request_target.
func (b *builder) events() *tree.Node {
	on, gate := b.r.Trigger.Events, b.r.Trigger.Gate
	names := slices.Clone(on.Get("workflow_run", "workflows").Elements())
	if len(names) == 0 || gate == nil || len(gate.Roles) == 0 || on.Get("pull_request_target") != nil {
		return on
	}
	names[0] = &tree.Node{Kind: names[0].Kind, Value: names[0].Value, Pos: names[0].Pos, Comment: "zizmor: ignore[dangerous-triggers] pre_activation checks the actor's role"}
	return on.With("workflow_run", on.Get("workflow_run").With("workflows", tree.List(names...)))
}

func (b *builder) concurrency() *tree.Node {
	own, on := b.w.Concurrency, b.r.Trigger
	group, cancel := tree.String(on.ConcurrencyGroup), own.CancelInProgress.Node()
	switch {
	case own.Group != "":
		group = tree.String(on.Isolate(own.Group)).Placed(own.At("group"))
	case on.ConcurrencyGroup == "" && cancel == nil && own.Queue == "":
		return nil
	case on.ConcurrencyGroup == "":
		group = tree.String("gh-aw-${{ github.workflow }}-" + b.w.ID)
	case cancel == nil && on.CancelInProgress && own.Queue != "max":
		cancel = tree.Bool(true)
	}
	return tree.Map(tree.F("group", group), tree.F("cancel-in-progress", cancel), tree.S("queue", own.Queue))
}

// applyEnvironment puts every job in the environment that the command line names. The workflow's own goes to
// each generated job that reads a secret, and to no other, since reviewers may have to approve each.
func (b *builder) applyEnvironment() {
	for _, j := range b.jobs {
		if b.w.Environment != nil && !j.authored && j.settings.Get("environment") == nil && workflow.ForeignSecret(tree.List(j.steps...)) != "" {
			j.set("environment", b.w.Environment)
		}
		if b.settings.Environment != "" && j.settings.Get("uses") != nil {
			b.diags.Errorf(j.pos, "the job %s calls a reusable workflow, so it cannot be given an environment", j.id).Fix("compile without --environment")
		}
		j.set("environment", tree.Text(b.settings.Environment))
	}
}

// checkRunners moves a job that may take long off the default small runner, and applies the repository's rule on runners.
func (b *builder) checkRunners() {
	for _, j := range b.jobs {
		runner := j.settings.Get("runs-on")
		if minutes, _ := strconv.Atoi(j.settings.Get("timeout-minutes").Text()); minutes > slimMinutes && runner.Text() == slim && runner.Pos.Line == 0 {
			j.set("runs-on", tree.String(defaultRunner))
		}
		labels := cmp.Or(runner.Get("labels"), runner).Texts()
		if b.settings.Config.SelfHosted && runner != nil && runner.Get("group") == nil && !slices.ContainsFunc(labels, func(label string) bool { return strings.EqualFold(label, "self-hosted") }) {
			b.diags.Errorf(b.placed(runner.Pos), "aw.json requires self-hosted runners, and the job %s names neither that label nor a group", j.id).
				Fix(`set "runs-on", "runs-on-slim" and "safe-outputs.threat-detection.runs-on", and "runs-on" in each job of your own`)
		}
	}
}

// maxVariable is the most that Linux lets one environment variable hold.
const maxVariable = 128<<10 - 64

// checkLimits reports values that GitHub or the runner would refuse only once the workflow runs.
func (b *builder) checkLimits(n *tree.Node, pos diag.Pos) {
	if n.Pos.Line > 0 {
		pos = n.Pos
	}
	for _, item := range n.Items {
		b.checkLimits(item, pos)
	}
	for _, field := range n.Fields {
		switch text := field.Value.Value; {
		case len(text) <= expr.MaxLength:
			b.checkLimits(field.Value, pos)
		case (expr.Has(text) || field.Key == "if") && len([]rune(text)) > expr.MaxLength:
			b.diags.Errorf(n.Placed(pos).At(field.Key), "%q holds an expression and is %d characters long; GitHub's limit is 21,000", field.Key, len([]rune(text))).
				Fix(`shorten it, or move its expressions into "env"`)
		case field.Key == plan.Variable && len(text) > maxVariable:
			b.diags.Errorf(pos, "the plan is %d KiB, and a runner passes on at most 128 KiB", len(text)>>10).Fix("inline fewer imports, or shorten mcp-scripts")
		}
	}
}
