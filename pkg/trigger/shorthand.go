package trigger

import (
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/schedule"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// conditionKey holds the extra condition of a shorthand's event. No YAML file can contain it.
const conditionKey = "\x00if"

// fromDependabot tests the author too: anyone can make Dependabot the actor by asking it to recreate a branch.
const fromDependabot = "github.actor == 'dependabot[bot]' && github.event.pull_request.user.login == 'dependabot[bot]'"

// Expand returns the value of "on" as a mapping, so that imports' keys can be merged into it.
func Expand(on *tree.Node, diags *diag.List) *tree.Node {
	if on.Is(tree.MapKind) {
		return on
	}
	expanded := tree.Map().Placed(on.At())
	for _, item := range on.Elements() {
		add := func(key string, value *tree.Node) {
			expanded = expanded.WithField(tree.Field{Key: key, Value: placeAll(value, item.Pos), Pos: item.Pos})
		}
		if isEvent(item.Value) {
			add(item.Value, tree.Null())
			continue
		}
		key, value := shorthand(item.Value)
		if key == "" {
			remedy := `name an event, or write a shorthand such as "daily", "/command", "issue opened" or "push to main"`
			if diag.Nearest(item.Value, eventNames()) != "" {
				remedy = diag.Suggest(item.Value, eventNames())
			}
			diags.Errorf(item.Pos, "%.60q is not a trigger", item.Value).As(diag.TypeParse).Fix("%s", remedy)
			key, value = dispatch, tree.Null()
		}
		add(key, value)
		// These three are about a payload that a run by hand would lack.
		if expanded.Get(dispatch) == nil && key != "workflow_run" && key != "deployment_status" && key != "repository_dispatch" {
			add(dispatch, tree.Null())
		}
	}
	return expanded
}

// placeAll attributes a tree that was just built to the text that it stands for.
func placeAll(n *tree.Node, pos diag.Pos) *tree.Node {
	for i, item := range n.Items {
		n.Items[i] = placeAll(item, pos)
	}
	for i, field := range n.Fields {
		n.Fields[i].Value, n.Fields[i].Pos = placeAll(field.Value, pos), pos
	}
	return n.Placed(pos) // A scalar may be shared.
}

func list(key string, values ...string) tree.Field { return tree.F(key, tree.Strings(values...)) }

func types(values ...string) tree.Field { return list("types", values...) }

// shorthand returns the key of "on" and its value that a phrase stands for, or "".
func shorthand(text string) (string, *tree.Node) {
	words := strings.Fields(text)
	text = strings.Join(words, " ")
	var rest string
	starts := func(prefix string) (ok bool) {
		rest, ok = strings.CutPrefix(text, prefix)
		return ok && rest != ""
	}
	switch {
	case schedule.Is(text):
		return "schedule", tree.String(text)
	case starts("/"):
		return "slash_command", tree.String(rest)
	case starts("label-command "):
		return "label_command", tree.String(rest)
	case starts("push to "):
		return "push", tree.Map(list("branches", rest))
	case starts("push tags "):
		return "push", tree.Map(list("tags", rest))
	case text == "manual":
		return dispatch, tree.Null()
	case starts("manual with input "):
		return dispatch, tree.Map(tree.F("inputs", tree.Map(tree.F(rest, input("Value of "+rest)))))
	case starts("workflow completed "):
		return "workflow_run", tree.Map(list("workflows", rest), types("completed"))
	case starts("comment "):
		return "issue_comment", tree.Map(types(rest))
	case starts("release "):
		return "release", tree.Map(types(rest))
	case text == "repository starred":
		return "watch", tree.Map(types("started"))
	case text == "repository forked":
		return "fork", tree.Null()
	case text == "dependabot pull request":
		return "pull_request", tree.Map(types(defaultTypes("pull_request")...), tree.S(conditionKey, fromDependabot))
	case text == "security alert" || text == "code scanning alert":
		return "code_scanning_alert", tree.Map(types("created", "reopened", "fixed"))
	case starts("api dispatch "):
		return "repository_dispatch", tree.Map(types(rest))
	case starts("deployment "):
		return "deployment_status", tree.Map(list("state", strings.Split(strings.ReplaceAll(rest, "failed", "failure"), " or ")...))
	case starts("issue "):
		return activity("issues", words[1:])
	case starts("discussion "):
		return activity("discussion", words[1:])
	case starts("pull_request ") || starts("pull-request ") || starts("pull "):
		return activity("pull_request", words[1:])
	}
	return "", nil
}

// activity reads "labeled a, b", "TYPE", "TYPE labeled a" and "[TYPE] affecting PATH".
func activity(name string, words []string) (string, *tree.Node) {
	if words[0] == "labeled" && len(words) > 1 {
		labels := strings.FieldsFunc(strings.Join(words[1:], " "), func(r rune) bool { return r == ',' || r == ' ' })
		return name, tree.Map(types("labeled"), list("names", labels...))
	}
	actions, paths, condition := words[:1], (*tree.Node)(nil), ""
	switch i := slices.Index(words, "affecting"); {
	case name == "pull_request" && (i == 0 || i == 1) && len(words) > i+1:
		paths = tree.Strings(strings.Join(words[i+1:], " "))
		if i == 0 {
			actions = defaultTypes(name)
		}
	case len(words) > 2 && words[1] == "labeled":
		condition = "contains(github.event." + strings.TrimSuffix(name, "s") + ".labels.*.name, " + expr.Quote(strings.Join(words[2:], " ")) + ")"
	case len(words) > 1:
		return "", nil
	}
	if name == "pull_request" && actions[0] == "merged" {
		actions, condition = []string{"closed"}, expr.And("github.event.pull_request.merged", condition)
	}
	return name, tree.Map(types(actions...), tree.F("paths", paths), tree.S(conditionKey, condition))
}

func input(description string) *tree.Node {
	return tree.Map(tree.S("description", description), tree.S("type", "string"))
}
