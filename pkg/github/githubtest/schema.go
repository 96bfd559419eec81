package githubtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

// A fake agrees with whatever its author believed, so every request is also held against GitHub's
// own descriptions of its APIs, which scripts/github-schemas.sh installs.
var (
	restPaths = sync.OnceValues(func() (paths map[string]map[string]json.RawMessage, err error) {
		data, err := readSchema("rest.json")
		if err != nil {
			return nil, err
		}
		return paths, json.Unmarshal(data, &paths)
	})
	graphQLSchema = sync.OnceValues(func() (*ast.Schema, error) {
		data, err := readSchema("schema.graphql")
		if err != nil {
			return nil, err
		}
		document, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Input: string(data)})
		if err != nil {
			return nil, err
		}
		for _, definition := range document.Definitions {
			for _, field := range definition.Fields {
				field.Directives = nil // GitHub deprecates fields in ways that the specification forbids.
			}
		}
		return validator.ValidateSchemaDocument(document)
	})
)

// readSchema reads from the module's .tools folder. A test starts in its package's folder, somewhere below that.
func readSchema(name string) ([]byte, error) {
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil || dir == filepath.Dir(dir) {
			return os.ReadFile(filepath.Join(dir, ".tools", "github-schemas", name))
		}
	}
}

var startDir, _ = os.Getwd()

// check fails the test when GitHub's schemas do not allow a request.
func (s *Server) check(r Request) {
	if s.Unchecked {
		return
	}
	err := Check(r)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		report := s.t.Log
		if os.Getenv("CI") == "true" {
			report = s.t.Error
		}
		report("skipping the check of requests against GitHub's schemas: run scripts/github-schemas.sh")
		s.Unchecked = true
	case err != nil:
		s.t.Errorf("GitHub's schema does not allow %s: %v", r, err)
	}
}

// Check holds a request against GitHub's schemas. It is stricter than GitHub, which ignores a
// misspelled field or parameter. The error matches [fs.ErrNotExist] when the schemas are not installed.
func Check(r Request) error {
	if r.Path == "/graphql" {
		return checkGraphQL(parseGraphQL(r.Body), r.Header.Get("GraphQL-Features"))
	}
	op, err := findOperation(r)
	if err != nil {
		return err
	}
	for _, p := range op.Parameters {
		if p.In != "query" {
			continue
		}
		if value := r.Query.Get(p.Name); p.Required && value == "" || value != "" && p.Schema.Type == "string" && p.Schema.check("", value) != nil {
			return fmt.Errorf("the parameter %q cannot be %q", p.Name, value)
		}
	}
	for name := range r.Query {
		if !slices.ContainsFunc(op.Parameters, func(p parameter) bool { return p.Name == strings.TrimSuffix(name, "[]") }) {
			return fmt.Errorf("there is no parameter %q", name)
		}
	}
	content, takesJSON := op.RequestBody.Content["application/json"]
	switch {
	case r.Body == "" && op.RequestBody.Required:
		return errors.New("the body is missing")
	case r.Body != "" && r.Body != "{}" && len(op.RequestBody.Content) == 0:
		return errors.New("it takes no body")
	case r.Body == "" || !takesJSON:
		return nil
	}
	var body any
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil {
		return err
	}
	return content.Schema.check("body", body)
}

func checkGraphQL(request graphQLRequest, features string) error {
	schema, err := graphQLSchema()
	if err != nil {
		return err
	}
	document, problems := gqlparser.LoadQueryWithRules(schema, request.Query, nil)
	if len(problems) > 0 {
		return problems
	}
	if len(document.Operations) == 0 {
		return errors.New("the document has no operation")
	}
	var variables map[string]any
	_ = json.Unmarshal(request.Variables, &variables) // Without variables, the required ones are reported.
	// GitHub's guide to assigning Copilot documents this field, which only the header adds to the schema.
	input, _ := variables["input"].(map[string]any)
	if assignment, ok := input["agentAssignment"].(map[string]any); ok && strings.Contains(features, "coding_agent_model_selection") {
		delete(assignment, "model")
	}
	_, err = validator.VariableValues(schema, document.Operations[0], variables)
	return err
}

type operation struct {
	Parameters  []parameter
	RequestBody struct {
		Required bool
		Content  map[string]struct{ Schema schema }
	}
}

type parameter struct {
	Name, In string
	Required bool
	Schema   schema
}

// findOperation picks, of the templates that match, the one with the most literal segments.
func findOperation(r Request) (op operation, err error) {
	paths, err := restPaths()
	if err != nil {
		return op, err
	}
	path := r.Path
	if strings.Count(path, "/") == 4 && strings.HasSuffix(path, "/contents") {
		path += "/" // The root folder has an empty path.
	}
	var best json.RawMessage
	most := -1
	for template, methods := range paths {
		raw, segments := methods[strings.ToLower(r.Method)], strings.Split(template, "/")
		if last := len(segments) - 1; slices.Contains([]string{"{path}", "{ref}", "{branch}", "{basehead}", "{tag}", "{tree_sha}"}, segments[last]) {
			segments[last] = "{rest...}"
		}
		if _, ok := (route{segments: segments}).match("", path); ok && raw != nil {
			if literal := len(segments) - strings.Count(template, "{"); literal > most {
				best, most = raw, literal
			}
		}
	}
	if best == nil {
		return op, errors.New("there is no such endpoint")
	}
	return op, json.Unmarshal(best, &op)
}

// schema is the part of OpenAPI 3.0 that GitHub describes requests with. It is not JSON Schema, so no such library reads it.
type schema struct {
	Type                 string
	Nullable             bool
	Enum                 []any
	Required             []string
	Properties           map[string]schema
	AdditionalProperties any
	Items                *schema
	OneOf, AnyOf         []schema
	MaxLength, MaxItems  int
}

func (s schema) check(at string, value any) error {
	if value == nil && s.Nullable {
		return nil
	}
	if len(s.Enum) > 0 && !slices.Contains(s.Enum, value) {
		return fmt.Errorf("%s is %v, not one of %v", at, value, s.Enum)
	}
	var failures []error
	alternatives := slices.Concat(s.OneOf, s.AnyOf)
	for _, alternative := range alternatives {
		if len(s.Properties) > 0 {
			alternative.AdditionalProperties = true // The parent lists the fields.
		}
		if err := alternative.check(at, value); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) > 0 && len(failures) == len(alternatives) {
		return errors.Join(failures...)
	}
	kind, problems := "null", []error(nil)
	switch value := value.(type) {
	case bool:
		kind = "boolean"
	case float64:
		if kind = "number"; s.Type == "integer" && value == float64(int64(value)) {
			kind = "integer"
		}
	case string:
		if kind = "string"; s.MaxLength > 0 && utf8.RuneCountInString(value) > s.MaxLength {
			return fmt.Errorf("%s is longer than %d characters", at, s.MaxLength)
		}
	case []any:
		if kind = "array"; s.MaxItems > 0 && len(value) > s.MaxItems {
			return fmt.Errorf("%s has more than %d items", at, s.MaxItems)
		}
		for i := 0; i < len(value) && s.Items != nil; i++ {
			problems = append(problems, s.Items.check(fmt.Sprintf("%s[%d]", at, i), value[i]))
		}
	case map[string]any:
		kind, problems = "object", s.checkFields(at, value)
	}
	if s.Type != "" && s.Type != kind {
		return fmt.Errorf("%s is of type %s, not %s", at, kind, s.Type)
	}
	return errors.Join(problems...)
}

func (s schema) checkFields(at string, object map[string]any) (problems []error) {
	for _, name := range s.Required {
		if _, ok := object[name]; !ok {
			problems = append(problems, fmt.Errorf("%s lacks %q", at, name))
		}
	}
	closed := len(s.Properties) > 0 && (s.AdditionalProperties == nil || s.AdditionalProperties == false)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if property, known := s.Properties[name]; known {
			problems = append(problems, property.check(at+"."+name, object[name]))
		} else if closed {
			problems = append(problems, fmt.Errorf("%s has no field %q", at, name))
		}
	}
	return problems
}
