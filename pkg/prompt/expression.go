package prompt

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rhysd/actionlint"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
)

// allowed lists the single values that a prompt may read. None is a credential.
var allowed = sync.OnceValue(func() []string {
	paths := strings.Fields(`github.actor github.event_name github.job github.owner github.repository github.repository_owner
		github.run_attempt github.run_id github.run_number github.server_url github.workflow github.workspace`)
	for name := range strings.FieldsSeq(`after before check_run.id check_run.number check_suite.id check_suite.number comment.id
		deployment.environment deployment.id deployment_status.id deployment_status.state
		discussion.category.name discussion.number discussion.title head_commit.id installation.id
		issue.number issue.state issue.title label.id milestone.id milestone.number organization.id page.id
		project.id project_card.id project_column.id
		pull_request.base.sha pull_request.head.sha pull_request.number pull_request.state pull_request.title
		release.assets.0.id release.id release.name release.tag_name repository.default_branch repository.id
		review.id review_comment.id sender.id workflow_job.id workflow_job.run_id
		workflow_run.conclusion workflow_run.event workflow_run.head_sha workflow_run.html_url workflow_run.id
		workflow_run.number workflow_run.run_number workflow_run.status`) {
		paths = append(paths, "github.event."+name)
	}
	return paths
})

const (
	importInputs = "github.aw.import-inputs."
	// Sanitized starts the paths of the event's cleaned text.
	Sanitized = "steps.sanitized.outputs."
)

func isAllowed(path string) bool {
	return slices.Contains(allowed(), path) || hasPrefix(path, "needs.", "steps.", "env.", "inputs.", "experiments.",
		"github.event.inputs.", "github.event.client_payload.", "github.aw.context.", importInputs)
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// forbidden is the error for a path that is not on the allow-list.
type forbidden string

func (f forbidden) Error() string { return "a prompt may not read " + string(f) }

func remedy(err error) string {
	var path forbidden
	switch {
	case !errors.As(err, &path):
		return "use allowed values, text in single quotes, comparisons, !, && and ||; compute anything else in a job and read its output"
	case hasPrefix(string(path), "secrets", "github.token"):
		return "remove it: whatever is in the prompt is sent to the model and stored with the run"
	case strings.HasSuffix(string(path), ".body"):
		return "use ${{ " + Sanitized + "text }}, which is the event's text made safe"
	case diag.Nearest(string(path), allowed()) != "":
		return diag.Suggest(string(path), allowed())
	}
	return "give the value a name under the top-level env, and write ${{ env.NAME }}"
}

// parse parses an expression and returns the paths that it reads, all of which are allowed.
func parse(body string) (actionlint.ExprNode, []string, error) {
	root, err := expr.Parse(body)
	if err != nil && !strings.Contains(body, "'") {
		// Actions never sees a prompt's expressions, so text may be in other quotes too.
		root, err = expr.Parse(strings.NewReplacer(`"`, "'", "`", "'").Replace(body))
	}
	if err != nil {
		return nil, nil, err
	}
	var paths []string
	var walk func(nodes ...actionlint.ExprNode) error
	walk = func(nodes ...actionlint.ExprNode) (err error) {
		for _, node := range nodes {
			switch node := node.(type) {
			case *actionlint.NullNode, *actionlint.BoolNode, *actionlint.IntNode, *actionlint.FloatNode, *actionlint.StringNode:
			case *actionlint.NotOpNode:
				err = walk(node.Operand)
			case *actionlint.CompareOpNode:
				err = walk(node.Left, node.Right)
			case *actionlint.LogicalOpNode:
				err = walk(node.Left, node.Right)
			case *actionlint.FuncCallNode:
				err = fmt.Errorf("a prompt may not call %s()", node.Callee)
			default:
				path := pathOf(node)
				if paths = append(paths, path); path == "" {
					err = errors.New("a prompt may not use a filter or a computed index")
				} else if !isAllowed(path) {
					err = forbidden(path)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err = walk(root)
	return root, paths, err
}

// conditionBody accepts the double quotes and strict operators that {{#if}} tags are often written with.
func conditionBody(argument string) string {
	if argument == "undefined" {
		return "null"
	}
	if !strings.Contains(argument, "'") {
		argument = strings.NewReplacer(`"`, "'", "===", "==", "!==", "!=").Replace(argument)
	}
	return argument
}

// pathOf returns the lower-case dotted path that a node reads, in its newest spelling, or "".
func pathOf(node actionlint.ExprNode) string {
	var receiver, last string
	switch node := node.(type) {
	case *actionlint.VariableNode:
		return strings.ToLower(node.Name)
	case *actionlint.ObjectDerefNode:
		receiver, last = pathOf(node.Receiver), strings.ToLower(node.Property)
	case *actionlint.IndexAccessNode:
		if index, ok := node.Index.(*actionlint.IntNode); ok {
			receiver, last = pathOf(node.Operand), strconv.Itoa(index.Value)
		}
	}
	switch path := receiver + "." + last; {
	case receiver == "":
		return ""
	case path == "needs.activation.outputs": // The prompt is built inside that job.
		return strings.TrimSuffix(Sanitized, ".")
	case path == "github.aw.inputs":
		return strings.TrimSuffix(importInputs, ".")
	default:
		return path
	}
}
