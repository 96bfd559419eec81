package trigger

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rhysd/actionlint"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// evaluate computes the expressions that this package writes, with "" standing for false and null.
func evaluate(node actionlint.ExprNode, context *tree.Node) string {
	truth := func(b bool) string { return map[bool]string{true: "true"}[b] }
	switch n := node.(type) {
	case *actionlint.StringNode:
		return n.Value
	case *actionlint.BoolNode:
		return truth(n.Value)
	case *actionlint.NotOpNode:
		return truth(evaluate(n.Operand, context) == "")
	case *actionlint.CompareOpNode:
		return truth(strings.EqualFold(evaluate(n.Left, context), evaluate(n.Right, context)) == (n.Kind == actionlint.CompareOpNodeKindEq))
	case *actionlint.LogicalOpNode:
		if left := evaluate(n.Left, context); (left != "") == (n.Kind == actionlint.LogicalOpNodeKindOr) {
			return left
		}
		return evaluate(n.Right, context)
	case *actionlint.FuncCallNode:
		a, b := evaluate(n.Args[0], context), evaluate(n.Args[1], context)
		return map[string]string{"startsWith": truth(strings.HasPrefix(a, b)), "contains": truth(slices.Contains(strings.Split(a, ","), b)),
			"format": strings.ReplaceAll(a, "{0}", b)}[n.Callee]
	}
	value := context.Get(strings.Split(expr.Paths(node)[0], ".")...)
	if value.Is(tree.MapKind) || value.IsFalse() {
		return truth(!value.IsFalse())
	}
	return value.Text()
}

// interpolate evaluates text for an event, which is written as "NAME PAYLOAD".
func interpolate(t *testing.T, text, event string, run int) string {
	t.Helper()
	name, payload, _ := strings.Cut(event, " ")
	context := tree.Parse(fmt.Appendf(nil, "github: {event_name: %s, workflow: W, ref: main, run_id: %d, event: {repository: {id: 1}, %s}}", name, run, payload), "", 1, &diag.List{})
	return expr.Replace(text, func(span expr.Span) string {
		node, err := expr.Parse(span.Body)
		if err != nil || context == nil {
			t.Fatalf("%s for %s: %v", span.Body, event, err)
		}
		return evaluate(node, context)
	})
}

func TestConditionsLetTheRightEventsThrough(t *testing.T) {
	const own, fork = "head: {repo: {id: 1}}", "head: {repo: {id: 2, full_name: acme/x}}"
	for on, events := range map[string]map[string]bool{
		"[pull_request, push]": {"push": true, "pull_request pull_request: {" + own + "}": true, "pull_request pull_request: {" + fork + "}": false,
			"pull_request pull_request: {stack: {position: 1, size: 2}, " + own + "}": false, "pull_request pull_request: {stack: {position: 2, size: 2}, " + own + "}": true},
		"{pull_request: {forks: acme/*, draft: false}}": {"pull_request pull_request: {" + fork + "}": true, "pull_request pull_request: {draft: true, " + own + "}": false,
			"pull_request pull_request: {head: {repo: {id: 3, full_name: acme-evil/x}}}": false},
		"{issues: {types: [opened, labeled], names: [\"won't\"]}}": {"issues action: opened": true, "issues label: {name: won't}": true, "issues label: {name: bug}": false},
		"{issues: , push: , labels: bug}":                          {"push": true, "issues label: {name: bug}": true, "issues label: {name: docs}": false},
		"pull_request merged":                                      {"pull_request pull_request: {merged: true, " + own + "}": true, "pull_request pull_request: {" + own + "}": false, "workflow_dispatch": true},
		"issue opened labeled bug":                                 {"issues issue: {labels: {'*': {name: 'a,bug'}}}": true, "issues issue: {labels: {'*': {name: a}}}": false},
		"deployment failed":                                        {"deployment_status deployment_status: {state: failure}": true, "deployment_status deployment_status: {state: success}": false},
		"{workflow_run: {workflows: CI, conclusion: [failure, timed_out]}}": {"workflow_run workflow_run: {conclusion: failure, repository: {id: 1}}": true,
			"workflow_run workflow_run: {conclusion: success, repository: {id: 1}}": false, "workflow_run workflow_run: {conclusion: failure, repository: {id: 2}}": false},
		"{issues: , issue_comment: , skip-author-associations: {issue_comment: [owner, Member]}}": {"issues issue: {author_association: OWNER}": true,
			"issue_comment comment: {author_association: MEMBER}": false, "issue_comment comment: {author_association: NONE}": true},
		"{slash_command: {events: pull_request_comment}, schedule: daily}": {"schedule": true, "issue_comment comment: {body: /helper}, issue: {pull_request: {}}": true,
			"issue_comment comment: {body: /helper}": false, "issue_comment comment: {body: try /helper}, issue: {pull_request: {}}": false},
		"{slash_command: {name: go, strategy: centralized}, label_command: ship, pull_request: {types: ready_for_review}}": {
			"pull_request action: ready_for_review, pull_request: {" + own + "}": true, "pull_request action: ready_for_review, pull_request: {body: /go, " + fork + "}": false,
			"pull_request action: opened, pull_request: {" + own + "}": false, "pull_request action: opened, pull_request: {body: /go}": true,
			"issues action: labeled, label: {name: ship}": true, "issues action: labeled, label: {name: bug}, issue: {body: /go}": false,
			"discussion_comment comment: {body: /go}": true, "pull_request_review_comment comment: {body: fine}": false},
	} {
		r := mustResolve(t, on)
		for event, want := range events {
			if got := interpolate(t, expr.Wrap(r.Condition), event, 1) != ""; got != want {
				t.Errorf("on: %s runs for %s: %v\n%s", on, event, got, r.Condition)
			}
		}
	}
}

func TestConcurrencyGroups(t *testing.T) {
	for _, test := range []struct {
		on, event, want string
		cancel          bool
	}{
		{"daily", "schedule", "gh-aw-W", false},
		{"push", "push", "gh-aw-W-main", false},
		{"issues", "issues issue: {number: 7}", "gh-aw-W-7", false},
		{"pull_request", "pull_request pull_request: {number: 7}", "gh-aw-W-7", true},
		{"/go", "issue_comment issue: {number: 7}, comment: {body: /go}", "gh-aw-W-7", false},
		{"/go", "issue_comment issue: {number: 7}, comment: {body: thanks}", "gh-aw-W-7-99", false},
		{"label-command go", "pull_request pull_request: {number: 7}, label: {name: bug}", "gh-aw-W-7-bug", false},
		{"{pull_request: {types: [opened, labeled], names: go}}", "pull_request pull_request: {number: 7, head: {repo: {id: 1}}}, label: {name: bug}", "gh-aw-W-7-99", true},
		{"[workflow_call, workflow_dispatch]", "issues", "", false},
		{"[workflow_call, issues]", "issues issue: {number: 7}", "gh-aw-W-helper-7", false},
	} {
		r := mustResolve(t, test.on)
		if got := interpolate(t, r.ConcurrencyGroup, test.event, 99); got != test.want || r.CancelInProgress != test.cancel {
			t.Errorf("on: %s, for %s: group %q, cancel %v", test.on, test.event, got, r.CancelInProgress)
		}
	}
}
