package outputs

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// param is one argument of a tool.
type param struct {
	name     string
	schema   *jsonschema.Schema
	required bool
	goType   reflect.Type
	// also lists its other names, from the tag of that name.
	also []string
}

func paramsOf(t reflect.Type) (params []param) {
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		options := field.Tag.Get("aw")
		_, choices, _ := strings.Cut(options, "enum=")
		p := param{name: name, schema: schemaOf(field.Type), required: strings.Contains(options, "required"), goType: field.Type, also: strings.Fields(field.Tag.Get("also"))}
		p.schema.Description, p.schema.Enum = field.Tag.Get("doc"), enum(strings.FieldsFunc(choices, func(r rune) bool { return r == '|' }))
		params = append(params, p)
	}
	return params
}

func enum(choices []string) (values []any) {
	for _, choice := range choices {
		values = append(values, choice)
	}
	return values
}

// schemaOf keeps to the plainest schemas, as models' APIs each refuse some of the rest.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Struct:
		if t == reflect.TypeFor[label]() {
			return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, objectOf(paramsOf(t))}}
		}
		return objectOf(paramsOf(t))
	case reflect.Map:
		return &jsonschema.Schema{Type: "object"}
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &jsonschema.Schema{Type: "integer"}
	}
	if t == reflect.TypeFor[reference]() {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "integer"}, {Type: "string"}}}
	}
	return &jsonschema.Schema{Type: "string"}
}

func objectOf(params []param) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, p := range params {
		schema.Properties[p.name], schema.PropertyOrder = p.schema, append(schema.PropertyOrder, p.name)
		if p.required {
			schema.Required = append(schema.Required, p.name)
		}
	}
	return schema
}

// schema returns the tool's own arguments, and those of the shared ones that the settings give a use to.
func (t *tool) schema() *jsonschema.Schema {
	params, limits := slices.DeleteFunc(slices.Clone(t.params), t.withholds), t.limits()
	add := func(name, about string, goType reflect.Type) {
		params = append(params, param{name: name, schema: schemaOf(goType)})
		params[len(params)-1].schema.Description = about
	}
	if t.number != "" {
		add(t.number, "The item's number, or the temporary_id of one that you asked to create.", reflect.TypeFor[reference]())
	}
	if limits.TargetRepo == wildcard || len(limits.AllowedRepos) > 0 {
		add("repo", "The repository, as owner/name.", reflect.TypeFor[string]())
	}
	if t.creates {
		add("temporary_id", "A name for the new item: aw_ and 3 to 12 letters or digits. Other requests can give it as a number, or write #aw_NAME in text.",
			reflect.TypeFor[string]())
	}
	if t.data != nil {
		shape := *t.data.Schema()
		shape.Description = cmp.Or(shape.Description, "A record for programs to read. It is added to the body as JSON.")
		params = append(params, param{name: dataKey, schema: &shape})
	}
	return objectOf(params)
}
