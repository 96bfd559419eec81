package outputs

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// DispatchWorkflow is the settings of dispatch-workflow.
type DispatchWorkflow struct {
	InRepo
	Workers
	TargetRef   string `json:"target-ref,omitempty" doc:"Branch or tag to run on. Default: this run's, or another repository's default branch."`
	AllowedRefs List   `json:"allowed-refs,omitempty" doc:"Other branches and tags that the agent may choose."`
}

func (o *DispatchWorkflow) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.Actions)}
}

func (o *DispatchWorkflow) resolve(_ *Config, ctx Context, diags *diag.List) {
	remote := o.TargetRepo != "" && expr.Unwrap(o.TargetRepo) != "github.repository"
	o.find(ctx, "workflow_dispatch", o.Origin, remote, diags)
}

// CallWorkflow is the settings of call-workflow.
type CallWorkflow struct {
	Common
	Workers
}

func (o *CallWorkflow) traits(*Config) traits {
	return traits{max: 1, results: []string{"call_workflow_name", "call_workflow_payload", "call_workflow_context"}}
}

func (o *CallWorkflow) resolve(_ *Config, ctx Context, diags *diag.List) {
	o.find(ctx, "workflow_call", o.Origin, false, diags)
}

// DispatchRepository is one tool under dispatch-repository.
type DispatchRepository struct {
	Common
	Custom
	Workflow     string `json:"workflow" aw:"required" doc:"Name that the receiver finds in client_payload.workflow."`
	EventType    string `json:"event_type" aw:"required" doc:"Type of the event."`
	Repository   string `json:"repository,omitempty" doc:"Repository that receives the event."`
	Repositories List   `json:"allowed_repositories,omitempty" doc:"Repositories that the agent may choose."`
}

func (o *DispatchRepository) traits(*Config) traits {
	return traits{max: 1, scopes: permission.Writes(permission.Contents)}
}

func (o *DispatchRepository) resolve(_ *Config, _ Context, diags *diag.List) {
	if o.Repository == "" && len(o.Repositories) == 0 {
		diags.Errorf(o.At(), "the event has no repository to go to").Fix("add repository or allowed_repositories")
	}
}

// define returns a tool for each workflow, named after it. Its inputs are data, and are passed on as they are.
func (o *Workers) define(t tool, verb string, extra Inputs, check func(*call) error, apply func(c *call, name string) error) (tools []*tool) {
	for _, name := range sortedKeys(o.Workers) {
		worker := o.Workers[name]
		t.name, t.open = toolName(name), worker.Unknown
		inputs := maps.Clone(extra)
		maps.Copy(inputs, worker.Inputs)
		custom := Custom{Description: verb + " the workflow " + name + ".", Inputs: inputs}
		tools = append(tools, custom.define(t, reflect.TypeFor[string](), check, func(c *call) error { return apply(c, name) })...)
	}
	return tools
}

// inputs returns the call's arguments for another workflow, with numbers in place of temporary IDs.
func (c *call) inputs() *tree.Node {
	return c.args.Rewrite(func(text *tree.Node) *tree.Node {
		if made := c.made[reference(text.Value).temporary()]; made.Number > 0 {
			return tree.String(strconv.Itoa(made.Number))
		}
		return tree.String(c.substitute(text.Value))
	})
}

// context tells a started workflow which run started it, and about what.
func (c *call) context() *tree.Node {
	run, caller := c.job.Getenv("GITHUB_RUN_ID"), c.event.Caller
	fields := []tree.Field{
		tree.S("repo", c.event.Repo.String()), tree.S("run_id", run), tree.S("workflow_id", c.job.Getenv("GITHUB_WORKFLOW_REF")),
		tree.S("root_repo", cmp.Or(caller.Get("root_repo").Text(), c.event.Repo.String())), tree.S("root_run_id", cmp.Or(caller.Get("root_run_id").Text(), run)),
		tree.S("event_type", c.event.Name), tree.S("actor", c.event.Actor),
	}
	if c.event.Number > 0 {
		fields = append(fields, tree.S("item_type", c.event.Subject.ItemType()), tree.S("item_number", strconv.Itoa(c.event.Number)))
	}
	return tree.Map(fields...)
}

func (o *DispatchWorkflow) tools() []*tool {
	extra := Inputs{}
	if len(o.AllowedRefs) > 0 {
		extra["ref"] = Input{Description: "The branch or tag to run on." + mention("Choices", o.AllowedRefs)}
	}
	var allowed List
	for _, pattern := range o.AllowedRefs {
		allowed = append(allowed, fullRef(pattern))
	}
	check := func(c *call) error {
		// A workflow whose inputs are not known takes any, but this one tells it which item it may act on.
		if c.args.Get(contextInput) != nil {
			return errors.New(contextInput + " is set by the workflow; leave it out")
		}
		if len(allowed) == 0 {
			allowed = List{fullRef(c.event.Payload.Get("repository", "default_branch").Text())}
		}
		return allowed.permits("ref", List{o.chosenRef(c)}.with()...)
	}
	return o.define(tool{kind: "dispatch_workflow"}, "Start", extra, check, o.apply)
}

func (o *DispatchWorkflow) chosenRef(c *call) string {
	if ref := c.args.Get("ref").Text(); ref != "" && len(o.AllowedRefs) > 0 {
		return fullRef(ref)
	} else if ref = c.request.Get("ref").Text(); ref != "" { // A step's request has it beside the inputs.
		return fullRef(ref)
	}
	return ""
}

// fullRef spells out a ref, so that a pattern for branches never matches a tag.
func fullRef(ref string) string {
	ref = strings.TrimSpace(ref)
	if strings.HasPrefix(ref, "refs/") || strings.HasPrefix(ref, "tags/") {
		return "refs/" + strings.TrimPrefix(ref, "refs/")
	}
	return "refs/heads/" + ref
}

func (o *DispatchWorkflow) apply(c *call, name string) (err error) {
	worker, ref := o.Workers.Workers[name], cmp.Or(o.chosenRef(c), o.TargetRef)
	if head := c.event.Payload.Get("pull_request", "head"); ref == "" && c.repo.Is(c.event.Repo) {
		if ref = c.job.Getenv("GITHUB_REF"); strings.HasPrefix(ref, "refs/pull/") {
			// The ref of a pull request cannot be dispatched, but its branch can, unless that is in a fork.
			ref = map[bool]string{true: head.Get("ref").Text()}[strings.EqualFold(head.Get("repo", "full_name").Text(), c.repo.String())]
		}
	}
	if ref == "" {
		if ref, err = c.api.DefaultBranch(c.ctx, c.repo); err != nil {
			return err
		}
	}
	inputs := tree.Map()
	for _, field := range c.inputs().Fields {
		if _, declared := worker.Inputs[field.Key]; declared || field.Key != "ref" || len(o.AllowedRefs) == 0 {
			inputs = inputs.With(field.Key, tree.String(field.Value.Value))
		}
	}
	if worker.Context {
		inputs = inputs.With(contextInput, tree.String(jsonText(c.context())))
	}
	return c.do(http.MethodPost, c.repo.Path("actions", "workflows", worker.File, "dispatches"), tree.S("ref", ref), tree.F("inputs", inputs))
}

func (o *CallWorkflow) tools() []*tool {
	for _, worker := range o.Workers.Workers {
		delete(worker.Inputs, payloadInput)
	}
	return o.define(tool{kind: "call_workflow", relays: true}, "Run", Inputs{}, nil, func(c *call, name string) error {
		// One worker runs: the last that was asked for.
		c.results["call_workflow_name"], c.results["call_workflow_payload"] = name, jsonText(c.inputs())
		c.results["call_workflow_context"] = jsonText(c.context())
		return nil
	})
}

// Call is a job that runs a worker of call-workflow.
type Call struct {
	ID, Condition string
	// File is the worker's name in the workflows folder, and Source that of its Markdown if it has any.
	File, Source string
	// Definition is the worker's YAML, or its frontmatter.
	Definition *tree.Node
	With       *tree.Node
}

// Calls returns the jobs that run the workers, in order of name.
func (o *CallWorkflow) Calls() (calls []Call) {
	const outputs = "needs.safe_outputs.outputs.call_workflow_"
	for _, name := range sortedKeys(o.Workers.Workers) {
		worker := o.Workers.Workers[name]
		call := Call{ID: "call-" + name, Condition: outputs + "name == " + expr.Quote(name), File: worker.File, Definition: worker.definition}
		if worker.markdown {
			call.Source = name + ".md"
		}
		for _, input := range sortedKeys(worker.Inputs) {
			// An input that the agent left out arrives as null, which GitHub refuses for these types.
			value := expr.Or("fromJSON("+outputs+"payload || '{}')["+expr.Quote(input)+"]", map[string]string{"boolean": "false", "number": "0"}[worker.Inputs[input].Type])
			if input == payloadInput {
				value = outputs + "payload"
			}
			call.With = call.With.With(input, tree.String(expr.Wrap(value)))
		}
		if worker.Context {
			call.With = call.With.With(contextInput, tree.String(expr.Wrap(outputs+"context")))
		}
		calls = append(calls, call)
	}
	return calls
}

// contextInput is the input that tells a workflow which run started it.
const contextInput = "aw_context"

// payloadInput is the input in which a called workflow gets all its arguments, as JSON.
const payloadInput = "payload"

func (o *DispatchRepository) limits() OnItem {
	return OnItem{InRepo: InRepo{Common: o.Common, TargetRepo: cmp.Or(o.Repository, cmp.Or(o.Repositories.with()...)), AllowedRepos: o.Repositories}}
}

func (o *DispatchRepository) tools() []*tool {
	custom := Custom{Description: cmp.Or(o.Description, "Send the event "+o.EventType+" to another repository."), Inputs: o.Inputs}
	return custom.define(tool{}, reflect.TypeFor[string](), nil, func(c *call) error {
		payload := c.inputs().With("workflow", tree.String(o.Workflow)).With(contextInput, c.context())
		return c.do(http.MethodPost, c.repo.Path("dispatches"), tree.S("event_type", o.EventType), tree.F("client_payload", payload))
	})
}
