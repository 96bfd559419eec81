package outputs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// SetIssueType is the settings of set-issue-type.
type SetIssueType struct {
	OnItem
	Filter
	Intents
	HeadToken *tree.Node `yaml:"head-github-token" json:"-" aw:"unsupported=warn" doc:"Setting a type writes to no fork; remove the key."`
}

func (o *SetIssueType) traits(*Config) traits {
	return traits{max: 5, scopes: permission.Writes(permission.Issues)}
}

// SetIssueField is the settings of set-issue-field.
type SetIssueField struct {
	OnItem
	Intents
	AllowedFields List `json:"allowed-fields,omitempty" doc:"Fields that the agent may set. Default: all."`
}

func (o *SetIssueField) traits(*Config) traits {
	return traits{max: 5, scopes: permission.Writes(permission.Issues)}
}

type typeArgs struct {
	Type *string `json:"issue_type" doc:"Name of the type, or empty text to clear it."`
	intent
}

func (o *SetIssueType) tools() []*tool {
	check := func(_ *call, a *typeArgs) error {
		if a.Type == nil {
			return errors.New("issue_type is needed")
		}
		return o.permits("type", List{*a.Type}.with()...)
	}
	apply := func(c *call, a *typeArgs) error {
		value, err := c.explained("value", *a.Type, a.intent)
		if err != nil {
			return err
		}
		return c.do(http.MethodPatch, c.path(), tree.F("type", value))
	}
	return define(o.offer(tool{about: "Set or clear an issue's type." + mention("Types", o.Allowed), on: issues(), number: "issue_number"}), check, apply)
}

type fieldArgs struct {
	Name   string   `json:"field_name" doc:"The field's name."`
	NodeID string   `json:"field_node_id" doc:"The field's GraphQL ID, in place of its name."`
	Value  headline `json:"value" aw:"required" doc:"Text, a number, a date as YYYY-MM-DD, or options between commas."`
	intent
}

func (o *SetIssueField) tools() []*tool {
	check := func(_ *call, a *fieldArgs) error {
		if a.Name+a.NodeID == "" {
			return errors.New("field_name or field_node_id is needed")
		}
		return o.AllowedFields.permits("field", List{a.Name}.with()...)
	}
	apply := func(c *call, a *fieldArgs) error {
		return c.setFields([]fieldValue{{cmp.Or(a.NodeID, a.Name), string(a.Value)}}, o.AllowedFields, a.intent)
	}
	return define(o.offer(tool{about: "Set one of an issue's fields." + mention("Fields", o.AllowedFields), on: issues(), number: "issue_number"}), check, apply)
}

type fieldValue struct {
	Name  string `json:"name" aw:"required" doc:"The field's name."`
	Value string `json:"value" aw:"required" doc:"Its value."`
}

// field is a field of issues or of a project.
type field struct {
	ID, Name, DataType string
	Options            []node
	Configuration      struct{ Iterations []node }
}

// findField looks a field up by ID or by name, however its words are cased and joined.
func findField(fields []field, name string) (field, error) {
	normal := strings.NewReplacer("_", " ", "-", " ").Replace
	var known []string
	for _, f := range fields {
		if known = append(known, f.Name); f.ID == name || strings.EqualFold(normal(f.Name), normal(name)) {
			return f, nil
		}
	}
	return field{}, fmt.Errorf("there is no field %q; there are: %s", name, strings.Join(known, ", "))
}

// encode returns the input field that holds a value. suffix ends the names of those for text, numbers and dates.
func (f field) encode(value, suffix string) (tree.Field, error) {
	options, choices := slices.Concat(f.Options, f.Configuration.Iterations), []string{value}
	switch f.DataType {
	case "TEXT":
		return tree.F("text"+suffix, tree.String(value)), nil
	case "NUMBER":
		if number, err := strconv.ParseFloat(value, 64); err != nil || math.IsInf(number, 0) || !json.Valid([]byte(value)) {
			return tree.Field{}, fmt.Errorf("the field %s takes a number, not %q", f.Name, value)
		}
		return tree.F("number"+suffix, &tree.Node{Kind: tree.NumberKind, Value: value}), nil
	case "DATE":
		return tree.S("date"+suffix, value), checkDate(value)
	case "MULTI_SELECT":
		choices = List(strings.Split(value, ",")).with()
	}
	for i, choice := range choices {
		if choices[i] = named(options, choice); choices[i] == "" {
			return tree.Field{}, fmt.Errorf("the field %s has no option %q; it has: %s", f.Name, choice, strings.Join(names(options), ", "))
		}
	}
	if f.DataType == "MULTI_SELECT" {
		return list("multiSelectOptionIds", choices), nil
	}
	return tree.S(map[bool]string{true: "iterationId", false: "singleSelectOptionId"}[f.DataType == "ITERATION"], choices[0]), nil
}

func checkDate(date string) error {
	if _, err := time.Parse(time.DateOnly, date); err != nil && date != "" {
		return fmt.Errorf("%.40q is not a date in the form YYYY-MM-DD", date)
	}
	return nil
}

// setFields sets fields of the call's issue.
func (c *call) setFields(values []fieldValue, allowed List, why intent) error {
	if len(values) == 0 {
		return nil
	}
	var repo struct{ IssueFields struct{ Nodes []field } }
	err := c.query("IssueFields", "", `issueFields(first: 100) { nodes { ... on Node { id } ... on IssueFieldCommon { name dataType }
		... on IssueFieldSingleSelect { options { id name } } ... on IssueFieldMultiSelect { options { id name } } } }`, &repo)
	if err != nil {
		return err
	}
	var inputs []*tree.Node
	for _, value := range values {
		f, err := findField(repo.IssueFields.Nodes, value.Name)
		if err != nil {
			return err
		}
		encoded, err := f.encode(c.policy().Line(value.Value), "Value")
		if err = errors.Join(allowed.permits("field", f.Name), err); err != nil {
			return err
		}
		inputs = append(inputs, tree.Map(append(c.reasons(why, "suggest"), tree.S("fieldId", f.ID), encoded)...))
	}
	return c.mutate("setIssueFieldValue", "", nil, tree.S("issueId", c.item.NodeID), tree.F("issueFields", tree.List(inputs...)))
}
