package workflow

import (
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// spellOut writes, into the merged frontmatter, the settings that a key of another feature stands for.
func spellOut(root *tree.Node, diags *diag.List) *tree.Node {
	return readMetadata(openNetworkInput(inheritApp(lendOutputsApp(root)), diags), diags)
}

// openNetworkInput lets a caller add to the allowed hosts.
func openNetworkInput(root *tree.Node, diags *diag.List) *tree.Node {
	const input = "network_allowed"
	if root.Get("network", "allowed-input").Text() != "true" {
		return root
	} else if root.Get("on", "workflow_call") == nil {
		diags.Warnf(diag.Low, root.At("network", "allowed-input"), "allowed-input has no effect on a workflow that cannot be called").Fix("add workflow_call under on, or remove it")
		return root
	}
	declared := first(root.Get("on", "workflow_call", "inputs", input),
		tree.Map(tree.S("type", "string"), tree.S("description", "More domains or ecosystems for the agent, separated by commas.")))
	root = put(root, declared, "on", "workflow_call", "inputs", input)
	return put(root, concat(root.Get("network", "allowed"), tree.String(expr.Wrap("inputs."+input))), "network", "allowed")
}

// lendOutputsApp gives a checkout's "safe-outputs-github-app" to the outputs that push to its repository and have no other
// credential. One that they do have can push there, and so can fetch too.
func lendOutputsApp(root *tree.Node) *tree.Node {
	for _, entry := range root.Get("checkout").Elements() {
		app := entry.Get("safe-outputs-github-app")
		if app == nil || hasCredential(root.Get("safe-outputs")) {
			continue
		}
		repository := first(entry.Get("repository"), entry.Get("repo")).Text()
		if owner, name, ok := strings.Cut(repository, "/"); ok && !expr.Has(repository) {
			app = app.With("owner", first(app.Get("owner"), tree.String(owner))).With("repositories", first(app.Get("repositories"), tree.Strings(name)))
		}
		for _, key := range []string{"create-pull-request", "push-to-pull-request-branch"} {
			output := root.Get("safe-outputs", key)
			if output != nil && !output.IsFalse() && !hasCredential(output) && strings.EqualFold(ownRepository(output.Get("target-repo").Text()), ownRepository(repository)) {
				root = put(root, app, "safe-outputs", key, "github-app")
			}
		}
	}
	return root
}

// ownRepository spells the workflow's repository as "".
func ownRepository(name string) string { return strings.TrimPrefix(name, "${{ github.repository }}") }

// readMetadata fills in the attributes of traces that name an entry of "metadata".
func readMetadata(root *tree.Node, diags *diag.List) *tree.Node {
	for _, key := range []string{"attributes", "resource-attributes"} {
		for _, attribute := range root.Get("observability", "otlp", key).Entries() {
			body, _ := expr.Whole(attribute.Value.Text())
			if name, ok := strings.CutPrefix(body, "github.aw.metadata."); ok && root.Get("metadata", name) == nil {
				diags.Errorf(attribute.Pos, "metadata has no entry %q", name).Fix(`add it under the top-level "metadata"`)
			} else if ok {
				root = put(root, root.Get("metadata", name), "observability", "otlp", key, attribute.Key)
			}
		}
	}
	return root
}

// inheritApp gives the top-level "github-app" to each feature that names no credential of its own.
func inheritApp(root *tree.Node) *tree.Node {
	app := root.Get("github-app")
	if app == nil {
		return root
	}
	inherit := func(n *tree.Node) *tree.Node {
		if n.IsFalse() || hasCredential(n) {
			return n
		}
		return n.With("github-app", app)
	}
	root = put(root.With("on", inherit(root.Get("on"))), inherit(root.Get("tools", "github")), "tools", "github")
	if outputs := root.Get("safe-outputs"); outputs != nil {
		root = root.With("safe-outputs", inherit(outputs))
	}
	if checkouts := root.Get("checkout"); checkouts != nil && !checkouts.IsFalse() {
		list := tree.List()
		for _, entry := range checkouts.Elements() {
			list.Items = append(list.Items, inherit(entry))
		}
		root = root.With("checkout", list)
	}
	return root
}

func hasCredential(n *tree.Node) bool {
	return n.Get("github-app") != nil || n.Get("github-token") != nil
}
