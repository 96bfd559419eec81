package outputs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Custom holds the keys of a tool that the user defines.
type Custom struct {
	Description string `json:"description,omitempty" doc:"What the tool does, for the agent."`
	Inputs      Inputs `json:"inputs,omitempty" doc:"The tool's arguments."`
}

// Inputs are the arguments of a tool, by name.
type Inputs map[string]Input

// Input is one argument.
type Input struct {
	Description string   `json:"description,omitempty" doc:"What the argument means, for the agent."`
	Type        string   `json:"type,omitempty" aw:"enum=string|boolean|number|choice|environment" doc:"The argument's type. Default: string."`
	Required    bool     `json:"required,omitempty" doc:"Whether the agent must give it."`
	Default     string   `json:"default,omitempty" doc:"Its value otherwise."`
	Options     []string `json:"options,omitempty" doc:"The values of a choice."`
	MaxLength   int      `json:"max-length,omitempty" aw:"min=1,max=1000000" doc:"Most characters of a text."`
}

// inputsOf reads the inputs of another workflow or of an action, whose other keys are not ours to judge.
func inputsOf(n *tree.Node) Inputs {
	inputs := Inputs{}
	decode.Into(n, &inputs, &diag.List{})
	for name, input := range inputs {
		if expr.Has(input.Default + input.Description) {
			// The expression belongs to the other file's context, and its default may be a token.
			inputs[name] = Input{Type: input.Type, Options: input.Options, Required: input.Required && input.Default == ""}
		}
	}
	return inputs
}

// define completes a tool whose arguments are the inputs. Text among them is sanitised as the type text is.
func (o Custom) define(t tool, text reflect.Type, check, apply func(*call) error) []*tool {
	t.about, t.params = o.Description, nil
	for _, name := range sortedKeys(o.Inputs) {
		input := o.Inputs[name]
		p := param{name: name, required: input.Required && input.Default == "", schema: &jsonschema.Schema{Type: "string", Description: input.Description, Enum: enum(input.Options)}}
		if input.Type == "boolean" || input.Type == "number" {
			p.schema.Type = input.Type
		} else if len(input.Options) == 0 {
			p.goType = text
		}
		if input.MaxLength > 0 {
			p.schema.MaxLength = &input.MaxLength
		}
		t.params = append(t.params, p)
	}
	t.bind = func(c *call) (func() error, error) {
		err := o.complete(c)
		if err == nil && check != nil {
			err = check(c)
		}
		return func() error { return apply(c) }, err
	}
	return []*tool{&t}
}

// complete holds the call's arguments to the inputs, gives each its type, and fills in the defaults.
func (o Custom) complete(c *call) error {
	for _, field := range c.args.Fields {
		if _, known := o.Inputs[field.Key]; !known && !c.tool.open {
			return fmt.Errorf("unknown argument %q (%s)", field.Key, diag.Suggest(field.Key, sortedKeys(o.Inputs)))
		} else if !field.Value.IsScalar() {
			return fmt.Errorf("%s must be text, a number or a boolean, not %s", field.Key, field.Value.Kind)
		}
	}
	for _, name := range sortedKeys(o.Inputs) {
		input := o.Inputs[name]
		value := cmp.Or(c.args.Get(name), tree.Text(input.Default))
		if value == nil && input.Required {
			return fmt.Errorf("%s is needed", name)
		} else if value == nil {
			continue
		}
		typed := tree.String(value.Value)
		if kind, ok := map[string]tree.Kind{"boolean": tree.BoolKind, "number": tree.NumberKind}[input.Type]; ok {
			if json.Unmarshal([]byte(value.Value), typed) != nil || !typed.Is(kind) {
				return fmt.Errorf("%s must be %s", name, kind)
			}
		}
		if length := utf8.RuneCountInString(value.Value); input.MaxLength > 0 && length > input.MaxLength {
			return fmt.Errorf("%s has %d characters; shorten it to %d", name, length, input.MaxLength)
		}
		if len(input.Options) > 0 && !slices.Contains(input.Options, value.Value) {
			return fmt.Errorf("%s must be one of: %s", name, strings.Join(input.Options, ", "))
		}
		if c.args = c.args.With(name, typed); c.tool.name == c.tool.kind {
			c.request = c.request.With(name, typed)
		}
	}
	return nil
}
