package workflow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// merger folds imports' frontmatter into the main file's. Defaults come later, so that an import's
// setting is never mistaken for one, nor hidden by one.
type merger struct {
	main  string
	diags *diag.List
}

// rule combines what is already there, which may be nil, with what an import adds.
type rule func(have, add *tree.Node) *tree.Node

// merge returns the main frontmatter with that of imports. They are given twice: in order of precedence,
// and in the order in which their steps run. When a list or mapping grows past the limit, it returns root as it is.
func (m merger) merge(root *tree.Node, imports, running []*unit) *tree.Node {
	merged, before := root, tree.Map()
	for _, imported := range imports {
		settings := slices.DeleteFunc(slices.Clone(imported.settings.Entries()), func(f tree.Field) bool { return strings.HasSuffix(f.Key, "steps") })
		merged = combine(merged, settings, m.topLevel)
	}
	for _, imported := range running {
		for _, field := range imported.settings.Entries() {
			if field.Key == "post-steps" {
				merged = combine(merged, []tree.Field{field}, always(concat))
			} else if strings.HasSuffix(field.Key, "steps") {
				before = combine(before, []tree.Field{field}, always(concat))
			}
		}
	}
	merged = combine(merged, before.Fields, always(func(own, imported *tree.Node) *tree.Node { return concat(imported, own) }))
	if len(imports) > 0 && !new(usage).admit(merged, root.At("imports"), m.diags) {
		return root
	}
	return merged
}

func always(how rule) func(tree.Field) rule { return func(tree.Field) rule { return how } }

// combine merges fields, whose keys differ, into a mapping. A key keeps the position that it first had.
func combine(into *tree.Node, fields []tree.Field, ruleFor func(tree.Field) rule) *tree.Node {
	if len(fields) == 0 {
		return into
	}
	merged := append(make([]tree.Field, 0, len(into.Entries())+len(fields)), into.Entries()...)
	places := make(map[string]int, len(merged))
	for i, field := range merged {
		places[field.Key] = i
	}
	for _, field := range fields {
		if i, exists := places[field.Key]; exists {
			merged[i].Value = ruleFor(field)(merged[i].Value, field.Value)
		} else {
			field.Value = ruleFor(field)(nil, field.Value)
			merged = append(merged, field)
		}
	}
	return &tree.Node{Kind: tree.MapKind, Pos: into.At(), Fields: slices.DeleteFunc(merged, func(f tree.Field) bool { return f.Value == nil })}
}

func (m merger) topLevel(field tree.Field) rule {
	switch field.Key {
	case "imports", "import-schema", "permissions", "name", "description", "intent", "emoji", "source", "source-sha", "redirect",
		"labels", "metadata", "resources", "private", "infer", "disable-model-invocation":
		return keep // These describe the imported file itself.
	case "concurrency", "container", "environment", "if", "inlined-imports", "run-name", "runs-on", "runs-on-slim",
		"strict", "timeout-minutes", "tracker-id":
		return m.ignored(field)
	case "on":
		return m.byKey(m.trigger)
	case "tools":
		return m.byKey(tool)
	case "network":
		return network
	case "safe-outputs":
		return m.byKey(m.safeOutput)
	case "mcp-servers":
		return m.byKey(m.server)
	case "env", "mcp-scripts":
		return m.byKey(m.once)
	case "services":
		return m.byKey(m.unique)
	case "jobs":
		return m.byKey(m.job)
	case "cache", "checkout":
		return unlessOff(concat)
	case "engine":
		return engineSettings
	case "observability":
		return m.byKey(func(tree.Field) rule { return collectors })
	case "github-app":
		return first
	}
	return deep
}

// paragraphs adds a text to what other files have given.
func paragraphs(have, add *tree.Node) *tree.Node {
	if have.Text() == "" || have.Equal(add) || !add.IsScalar() {
		return first(have, add)
	}
	return have.WithText(have.Value + "\n\n" + add.Value)
}

func keep(have, _ *tree.Node) *tree.Node { return have }

func first(have, add *tree.Node) *tree.Node {
	if have != nil {
		return have
	}
	return add
}

func concat(have, add *tree.Node) *tree.Node {
	return &tree.Node{Kind: tree.ListKind, Pos: first(have, add).Pos, Items: slices.Concat(have.Elements(), add.Elements())}
}

func union(have, add *tree.Node) *tree.Node {
	list := concat(have, tree.List())
	for _, item := range add.Elements() {
		// A list past the limit is refused later, so its repeats no longer matter.
		if len(list.Items) > MaxEntries || !slices.ContainsFunc(list.Items, item.Equal) {
			list.Items = append(list.Items, item)
		}
	}
	list.Pos = first(have, add).Pos
	return list
}

// unlessOff lets the main file's false stand, and an import's false count only when nothing else is set.
func unlessOff(how rule) rule {
	return func(have, add *tree.Node) *tree.Node {
		if have.IsFalse() || add.IsFalse() {
			return first(have, add)
		}
		return how(have, add)
	}
}

// justEnabled reports whether n only turns a feature on, with no settings.
func justEnabled(n *tree.Node) bool {
	return n.Is(tree.NullKind) || n.Is(tree.BoolKind) && !n.IsFalse()
}

// deep merges mappings key by key and lists as sets. Of two scalars, the earlier wins.
func deep(have, add *tree.Node) *tree.Node {
	switch {
	case have == nil, justEnabled(have) && !add.IsScalar():
		return add
	case have.IsFalse(), add.IsFalse(), justEnabled(add):
		return have
	case have.Kind == tree.MapKind && add.Kind == tree.MapKind:
		return combine(have, add.Fields, always(deep))
	case have.Kind == tree.ListKind || add.Kind == tree.ListKind:
		return union(have, add)
	}
	return have
}

// byKey merges two mappings with a rule for each key.
func (m merger) byKey(ruleFor func(tree.Field) rule) rule {
	return func(have, add *tree.Node) *tree.Node {
		if !add.Is(tree.MapKind) && !add.Is(tree.NullKind) {
			m.diags.Errorf(add.Pos, "in an imported file this must be a mapping, not %s", add.Kind).Fix("write it as keys and values, or move it to the main workflow")
		}
		if have.IsScalar() || have.Is(tree.ListKind) {
			return have // Decoding reports it.
		}
		return combine(have, add.Fields, ruleFor)
	}
}

func (m merger) ignored(field tree.Field) rule {
	m.diags.Warnf(diag.Low, field.Pos, "%q has no effect in an imported file", field.Key).Fix("set it in the main workflow")
	return keep
}

// once lets the main file override an import, and refuses two imports that disagree.
func (m merger) once(field tree.Field) rule {
	return func(have, add *tree.Node) *tree.Node {
		if have != nil && have.Pos.File != m.main {
			return m.unique(field)(have, add)
		}
		return first(have, add)
	}
}

// unique refuses two definitions that disagree.
func (m merger) unique(field tree.Field) rule {
	return func(have, add *tree.Node) *tree.Node {
		if have != nil && !have.Equal(add) {
			m.diags.Errorf(field.Pos, "%q is also defined, differently, in %s", field.Key, have.Pos.File).
				Fix("keep one definition, or rename one").Related = &have.Pos
		}
		return first(have, add)
	}
}

func (m merger) trigger(field tree.Field) rule {
	switch {
	case field.Key == "skip-roles" || field.Key == "skip-bots" || field.Key == "bots":
		return union
	case trigger.ImportSafe(field.Key):
		return first
	}
	return m.ignored(field)
}

func tool(field tree.Field) rule {
	if field.Key == "cache-memory" || field.Key == "repo-memory" {
		return unlessOff(memories)
	} else if field.Key != "bash" {
		return deep
	}
	return unlessOff(func(have, add *tree.Node) *tree.Node {
		if justEnabled(have) && have.Is(tree.BoolKind) {
			return have // Every command is allowed already.
		} else if add.Is(tree.BoolKind) {
			return add
		}
		return deep(have, add)
	})
}

// memories merges two lists of memories by id. True, nothing or a mapping is a list of one.
func memories(have, add *tree.Node) *tree.Node {
	if have == nil || len(have.Items) > MaxEntries {
		return first(have, add)
	}
	id := func(n *tree.Node) string { return cmp.Or(n.Get("id").Text(), "default") }
	listed := func(n *tree.Node) []*tree.Node {
		if justEnabled(n) {
			return []*tree.Node{tree.Map().Placed(n.Pos)}
		}
		return slices.Clone(n.Elements())
	}
	merged := listed(have)
	for _, entry := range listed(add) {
		if i := slices.IndexFunc(merged, func(n *tree.Node) bool { return id(n) == id(entry) }); i >= 0 {
			merged[i] = deep(merged[i], entry)
		} else {
			merged = append(merged, entry)
		}
	}
	return tree.List(merged...).Placed(have.Pos)
}

// network adds an import's domains to the main file's, which are "defaults" unless it says otherwise.
func network(have, add *tree.Node) *tree.Node {
	spelledOut := func(n *tree.Node) *tree.Node {
		if n.IsScalar() {
			return tree.Map(tree.F("allowed", tree.List(n))).Placed(n.Pos)
		}
		return n
	}
	if have == nil || have.Is(tree.NullKind) {
		have = tree.String("defaults").Placed(add.Pos)
	}
	return deep(spelledOut(have), spelledOut(add))
}

// server lets the first import's definition replace the main file's, as the language documents.
func (m merger) server(field tree.Field) rule {
	return func(have, add *tree.Node) *tree.Node {
		if have != nil && have.Pos.File == m.main && !have.Equal(add) {
			m.diags.Warnf(diag.Low, have.Pos, "the MCP server %q is replaced by the one in %s", field.Key, add.Pos.File).Fix("remove or rename one of the two")
			return add
		}
		return first(have, add)
	}
}

func (m merger) safeOutput(field tree.Field) rule {
	switch field.Key {
	case "jobs", "scripts", "actions":
		return m.byKey(m.unique)
	case "steps":
		return concat
	case "allowed-domains", "needs":
		return union
	case "body-footer":
		return paragraphs
	case "data":
		return first
	case "threat-detection", "messages", "env":
		return deep
	case "mentions", "github-app", "environment", "noop", "report-missing-tool", "report-missing-data", "report-incomplete":
		return first
	}
	if field.Value.Is(tree.MapKind) {
		return m.once(field)
	}
	return first
}

// job adds up the outputs and the leading steps that files give a job, imports' steps first. The rest is one file's.
func (m merger) job(field tree.Field) rule {
	shared := []string{"setup-steps", "pre-steps", "outputs"}
	return func(have, add *tree.Node) *tree.Node {
		if !have.Is(tree.MapKind) || !add.Is(tree.MapKind) {
			return first(have, add)
		}
		merged, rest := have, add.Without(shared...)
		if own := have.Without(shared...); IsBuiltinJob(field.Key) || len(own.Fields) == 0 {
			merged = deep(have, rest)
		} else if len(rest.Fields) > 0 && own.Fields[0].Pos.File != m.main {
			m.unique(field)(own, rest)
		}
		for _, part := range add.Fields {
			if part.Key == "outputs" {
				merged = combine(merged, []tree.Field{part}, always(deep))
			} else if slices.Contains(shared, part.Key) {
				merged = combine(merged, []tree.Field{part}, always(m.importedFirst))
			}
		}
		return merged
	}
}

// importedFirst is like union, with the main file's items last.
func (m merger) importedFirst(have, add *tree.Node) *tree.Node {
	list := union(have, add)
	own := slices.DeleteFunc(slices.Clone(list.Items), func(item *tree.Node) bool { return item.Pos.File != m.main })
	list.Items = append(slices.DeleteFunc(list.Items, func(item *tree.Node) bool { return item.Pos.File == m.main }), own...)
	return list
}

// engineSettings lets imports fill in the engine's settings, unless they are for another engine.
func engineSettings(have, add *tree.Node) *tree.Node {
	spelledOut := func(n *tree.Node) *tree.Node {
		if n.IsScalar() {
			return tree.Map(tree.F("id", n)).Placed(n.Pos)
		}
		return n
	}
	have, add = spelledOut(have), spelledOut(add)
	if id, other := have.Get("id"), add.Get("id"); id != nil && other != nil && id.Value != other.Value {
		return have
	}
	if have.Get("args") != nil {
		add = add.Without("args") // A command line is not a set.
	}
	return deep(have, add)
}

// collectors sends to every file's endpoints, each with the headers that were written beside it.
func collectors(have, add *tree.Node) *tree.Node {
	if have == nil {
		return add
	}
	listed := func(n *tree.Node) *tree.Node {
		endpoint := n.Get("endpoint")
		if endpoint.IsScalar() {
			n, endpoint = n.Without("headers"), tree.Map(tree.F("url", endpoint), tree.F("headers", n.Get("headers"))).Placed(endpoint.Pos)
		}
		return n.With("endpoint", tree.List(endpoint.Elements()...))
	}
	return deep(listed(have), listed(add))
}
