package workflow

import (
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Overrides are changes that the command line makes to the merged frontmatter.
type Overrides struct {
	Engine string
	// Staged previews every safe output.
	Staged bool
	// Rehearsal makes a version that is safe to try: maintainers start it, and it changes nothing.
	Rehearsal bool
}

func (o Overrides) apply(root *tree.Node, diags *diag.List) *tree.Node {
	if chosen := root.Get("engine"); o.Engine != "" && chosen.Get("id").Text() != o.Engine {
		// Another engine's version, model and arguments would mean nothing.
		root = root.With("engine", tree.String(o.Engine).Placed(root.At("engine")))
	}
	if o.Staged {
		root = put(root, tree.Bool(true), "safe-outputs", "staged")
		for _, output := range root.Get("safe-outputs").Fields {
			if output.Value.Get("staged") != nil {
				root = put(root, nil, "safe-outputs", output.Key, "staged")
			}
		}
	}
	if o.Rehearsal {
		root = rehearsal(root, diags)
	}
	return root
}

// put returns root with value at a path of keys. A nil value removes the last key.
func put(root, value *tree.Node, keys ...string) *tree.Node {
	if len(keys) > 1 {
		value = put(root.Get(keys[0]), value, keys[1:]...)
	}
	return root.With(keys[0], value)
}

func rehearsal(root *tree.Node, diags *diag.List) *tree.Node {
	for path := range strings.FieldsSeq(`pre-steps pre-agent-steps on.steps safe-outputs.steps safe-outputs.scripts safe-outputs.actions
		safe-outputs.threat-detection.steps safe-outputs.threat-detection.post-steps secret-masking.steps mcp-servers mcp-scripts permissions.id-token`) {
		if keys := strings.Split(path, "."); root.Get(keys...) != nil {
			diags.Errorf(root.At(keys...), "a test lock cannot stage the effects of %s", path).Fix("run the dry run without --emit")
		}
	}
	on := root.Get("on").Without("bots").With("roles", tree.Strings("admin", "maintainer")).With("reaction", tree.String("none")).With("status-comment", tree.Bool(false))
	on = on.With("workflow_dispatch", first(on.Get("workflow_dispatch"), tree.Null()))
	for _, event := range []string{"issues", "issue_comment"} {
		if on.Get(event, "lock-for-agent") != nil {
			on = put(on, nil, event, "lock-for-agent")
		}
	}
	if command := on.Get("label_command"); command != nil {
		if !command.Is(tree.MapKind) {
			command = tree.Map(tree.F("name", command))
		}
		on = on.With("label_command", command.With("remove_label", tree.Bool(false)))
	}
	root = root.Without("steps", "post-steps", "observability", "cache").With("on", on)
	// Jobs stay, switched off, so that what needs them and reads their outputs still loads.
	off := tree.List(tree.Map(tree.S("run", "exit 0")))
	for _, job := range root.Get("jobs").Entries() {
		stub := tree.Map(tree.F("needs", job.Value.Get("needs")), tree.F("outputs", job.Value.Get("outputs").Rewrite(func(*tree.Node) *tree.Node { return tree.String("") })))
		if IsBuiltinJob(job.Key) {
			stub = stub.Without("needs")
		} else {
			stub = stub.With("steps", off)
		}
		root = put(root, stub, "jobs", job.Key)
	}
	for _, job := range root.Get("safe-outputs", "jobs").Entries() {
		root = put(root, job.Value.Without("permissions", "env", "github-token").With("steps", off), "safe-outputs", "jobs", job.Key)
	}
	return root
}
