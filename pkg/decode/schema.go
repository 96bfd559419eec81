package decode

import (
	"encoding/json"
	"path"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Schema describes to editors the YAML that decodes into T. Rules that span keys are beyond it.
func Schema[T any]() *jsonschema.Schema {
	defs := definitions{}
	root := defs.structure(reflect.TypeFor[T]())
	// Editors support this draft best.
	root.Schema, root.Definitions = "http://json-schema.org/draft-07/schema#", defs
	return root
}

// definitions holds the schema of each named struct, which is then referred to wherever it is used.
type definitions map[string]*jsonschema.Schema

func (defs definitions) of(t reflect.Type, o *options) *jsonschema.Schema {
	if t == reflect.TypeFor[*tree.Node]() {
		return &jsonschema.Schema{}
	}
	switch value := reflect.New(t).Interface().(type) {
	case Shaped:
		var shapes []*jsonschema.Schema
		for _, shape := range value.Shapes() {
			if _, text := shape.(string); text && len(o.enum) == 0 {
				shapes = append(shapes, &jsonschema.Schema{Type: "string"})
			} else {
				shapes = append(shapes, defs.of(reflect.TypeOf(shape), o))
			}
		}
		// No Go type stands for an empty value, so try one.
		var diags diag.List
		if Into(tree.Null(), value, &diags); !diags.HasErrors() {
			shapes = append(shapes, &jsonschema.Schema{Type: "null"})
		}
		return &jsonschema.Schema{AnyOf: shapes}
	case Custom:
		return &jsonschema.Schema{}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return defs.of(t.Elem(), o)
	case reflect.Struct:
		return defs.named(t)
	case reflect.Slice:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Types: []string{"array", "null"}, Items: defs.of(t.Elem(), o)}, defs.of(t.Elem(), o)}}
	case reflect.Map:
		return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: defs.of(t.Elem(), o)}
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &jsonschema.Schema{Type: "integer", Minimum: o.min, Maximum: o.max}
	case reflect.Float64:
		return &jsonschema.Schema{Type: "number", Minimum: o.min, Maximum: o.max}
	}
	return textSchema(o)
}

func textSchema(o *options) *jsonschema.Schema {
	if len(o.enum) == 0 {
		return &jsonschema.Schema{Types: []string{"string", "number", "boolean", "null"}}
	}
	choice := &jsonschema.Schema{}
	for _, value := range o.enum {
		switch choice.Enum = append(choice.Enum, value); value {
		case "true", "false":
			choice.Enum = append(choice.Enum, value == "true")
		case "+1", "-1":
			choice.Enum = append(choice.Enum, map[string]int{"+1": 1, "-1": -1}[value])
		case "":
			choice.Enum = append(choice.Enum, nil)
		}
	}
	if o.expr {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{choice, {Type: "string", Pattern: `\$\{\{`}}}
	}
	return choice
}

func (defs definitions) named(t reflect.Type) *jsonschema.Schema {
	// An instance of a generic type has no name that could stand in a reference.
	if t.Name() == "" || strings.Contains(t.Name(), "[") {
		return defs.structure(t)
	}
	name := path.Base(t.PkgPath()) + "." + t.Name()
	if _, started := defs[name]; !started {
		defs[name] = nil // A type may contain itself.
		defs[name] = defs.structure(t)
	}
	// In this draft, a description that stands beside a reference is ignored.
	return &jsonschema.Schema{AllOf: []*jsonschema.Schema{{Ref: "#/definitions/" + name}}}
}

func (defs definitions) structure(t reflect.Type) *jsonschema.Schema {
	shape := layoutOf(t)
	object := &jsonschema.Schema{
		Types: []string{"object", "null"}, Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	if shape.toggle != nil {
		object.Types = append(object.Types, "boolean")
	}
	for _, key := range shape.keys {
		property := defs.of(key.kind, &key.options)
		if property.Description = key.doc; key.unsupported != "" {
			property.Description, property.Deprecated = "Not supported: "+key.doc, true
		}
		if object.Properties[key.name] = property; key.required {
			object.Required = append(object.Required, key.name)
		}
	}
	if shape.short == nil {
		return object
	}
	short := &jsonschema.Schema{AllOf: []*jsonschema.Schema{defs.of(shape.short.kind, &shape.short.options)}, Not: &jsonschema.Schema{Type: "object"}}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{object, short}}
}

// CompileSchema reads a JSON Schema that a user wrote. It cannot refer to another file.
func CompileSchema(n *tree.Node) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	data, _ := n.MarshalJSON() // A tree always has a JSON form.
	if err := json.Unmarshal(data, &schema); err != nil {
		return nil, err
	}
	return schema.Resolve(nil)
}
