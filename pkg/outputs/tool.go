package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// tool is one thing that the agent can ask for. Make one with [define] or [Custom.tool].
type tool struct {
	// name is what the agent calls, and kind the type of the recorded item. Both default to the output's key.
	name, kind string
	about      string
	// on lists the kinds of existing item that the tool acts on, and number is the argument that names one.
	on     []trigger.Subject
	number string
	// creates lets a request carry a temporary ID, by which others refer to what it makes.
	creates bool
	// relays marks an effect that only hands the request on, and that a second run of the job must therefore repeat.
	relays bool
	// pushes marks an effect that goes first, and whose failure cancels the requests that may speak of it.
	pushes bool
	// attaches says that a request comes with a file, taken from the sandbox when the agent calls.
	attaches bool
	// open lets the agent pass arguments that the tool does not list.
	open bool

	// granted, on a tool that edits, says which of its arguments the workflow allows. It does not list those that always are.
	granted map[string]bool
	// edits refuses a request that gives nothing to change.
	edits bool
	// builtIn marks a tool whose arguments may also be spelled as upstream's prompts and models do.
	builtIn bool
	// data, unless nil, is what the argument of that name must satisfy.
	data *jsonschema.Resolved

	params []param
	// bind decodes and checks the arguments, and returns the effect.
	bind func(c *call) (effect func() error, err error)

	enabled
}

// Arguments of these types are sanitised: as text that may be JSON, as Markdown, as one line, or as lines that nothing renders.
type (
	datum    string
	prose    string
	headline string
	plain    string
)

// define completes a tool whose arguments are the fields of A, tagged as for [decode]. Either function may be nil.
// check must need no network, and may normalise the arguments.
func define[A any](t tool, check, apply func(*call, *A) error) []*tool {
	t.params, t.builtIn = paramsOf(reflect.TypeFor[A]()), true
	t.bind = func(c *call) (func() error, error) {
		var args A
		var problems diag.List
		decode.Into(c.args, &args, &problems)
		err := errorOf(problems)
		if err == nil && check != nil {
			err = check(c, &args)
		}
		if apply == nil {
			return nil, err
		}
		return func() error { return apply(c, &args) }, err
	}
	return []*tool{&t}
}

func errorOf(problems diag.List) error {
	var texts []string
	for _, problem := range problems {
		texts = append(texts, problem.Message+" ("+problem.Remedy+")")
	}
	if texts == nil {
		return nil
	}
	return errors.New(strings.Join(texts, "; "))
}

func (t *tool) withholds(p param) bool {
	granted, listed := t.granted[p.name]
	return listed && !granted
}

// description adds the limits to what the tool does, so that the agent need not find them by failing.
func (t *tool) description() string {
	text, limits := t.about, t.limits()
	if limit := limits.Max.Or(-1); limit >= 0 {
		text += fmt.Sprintf(" Calls allowed: %d.", limit)
	}
	if t.number != "" {
		text += " Target: " + cmp.Or(map[string]string{triggering: "the item that triggered this run", wildcard: "any item, named by " + t.number}[t.target()], "#"+t.target()) + "."
	}
	return text + mention("Repositories", limits.AllowedRepos.with(limits.TargetRepo)) +
		mention("The target must have the labels", limits.RequiredLabels) +
		mention("The target's title must start with", List{limits.RequiredTitlePrefix})
}

// target is "triggering" also when an expression has come out empty, so that a missing input never opens every item.
func (t *tool) target() string { return cmp.Or(t.limits().Target, triggering) }

// mention returns a sentence of a description, or "" when there are no names to list.
func mention(what string, names List) string {
	if len(names.with()) == 0 {
		return ""
	}
	return " " + what + ": " + strings.Join(names.with(), ", ") + "."
}

// respell gives arguments their proper names: item_number for itemNumber, and those that the tag "also" lists.
func (t *tool) respell(args *tree.Node) *tree.Node {
	if !t.builtIn {
		return args
	}
	fold := func(name string) string { return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(name)) }
	known := slices.Clone(t.params)
	for _, name := range append(numberKeys(), idKey) {
		known = append(known, param{name: name})
	}
	for _, field := range args.Entries() {
		i := slices.IndexFunc(known, func(p param) bool { return fold(p.name) == fold(field.Key) || slices.Contains(p.also, field.Key) })
		if i >= 0 && args.Get(known[i].name) == nil {
			args = args.Without(field.Key).With(known[i].name, field.Value)
		}
	}
	return args
}

// tidy repairs the slips that models make with arguments: null for absent, the case of a choice, and labels between commas.
// It refuses what is not granted.
func (t *tool) tidy(args *tree.Node) (*tree.Node, error) {
	// Null takes an issue out of its milestone, unless it comes from a model that writes null for all that it leaves alone.
	if nulls := slices.DeleteFunc(slices.Clone(args.Fields), func(f tree.Field) bool { return !f.Value.Is(tree.NullKind) }); t.edits && len(nulls) == 1 && nulls[0].Key == "milestone" {
		args = args.With("milestone", tree.Int(noMilestone))
	}
	for _, p := range t.params {
		value := args.Get(p.name)
		switch {
		case value.Is(tree.NullKind) || len(p.schema.Enum) > 0 && value.Is(tree.StringKind) && value.Value == "":
			args = args.Without(p.name)
		case t.withholds(p) && value.IsFalse():
			args = args.Without(p.name)
		case t.withholds(p) && value != nil:
			return nil, fmt.Errorf("this workflow does not let %s change %s", t.name, p.name)
		case value.Is(tree.StringKind) && p.name == "labels" && t.builtIn:
			args = args.With(p.name, tree.Strings(List(strings.Split(value.Value, ",")).with()...))
		case value.Is(tree.StringKind):
			if i := slices.IndexFunc(p.schema.Enum, func(choice any) bool { return strings.EqualFold(choice.(string), value.Value) }); i >= 0 {
				args = args.With(p.name, tree.String(p.schema.Enum[i].(string)))
			}
			if p.required && strings.TrimSpace(value.Value) == "" {
				return nil, fmt.Errorf("%s is empty", p.name)
			}
		}
	}
	if t.edits && len(args.Without("operation", "id").Fields) == 0 && !t.granted["update_branch"] {
		return nil, errors.New("the request changes nothing")
	}
	return args, nil
}
