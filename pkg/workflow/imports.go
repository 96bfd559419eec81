package workflow

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/prompt"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Limits on one workflow's imports.
const (
	MaxImports     = 200
	MaxImportDepth = 16
	MaxImportSize  = 16 << 20
	// maxUnreadable stops the walk, since a file may be unreadable for a size that takes long to find out.
	maxUnreadable = 4
)

// Imports is the "imports" key.
type Imports []Import

// DecodeNode implements [decode.Custom]. The list may also stand under "aw".
func (i *Imports) DecodeNode(d *decode.Decoder, n *tree.Node) {
	if list := n.Get("aw"); list != nil && len(n.Fields) == 1 {
		n = list
	}
	if !n.Is(tree.NullKind) && (!n.Is(tree.MapKind) || len(n.Fields) > 0) {
		d.Decode(n, (*[]Import)(i))
	}
}

// Shapes implements [decode.Shaped].
func (Imports) Shapes() []any {
	return []any{[]Import{}, struct {
		AW []Import `yaml:"aw"`
	}{}}
}

// Import names a file to merge. "path" and "inputs" are older names of "uses" and "with".
type Import struct {
	decode.Origin
	Uses   string     `yaml:"uses" aw:"short" doc:"A path, or owner/repo/path@ref. #Heading takes one section, and a final ? makes it optional."`
	With   *tree.Node `yaml:"with" doc:"Values for the file's import-schema."`
	Path   string     `yaml:"path" doc:"Same as uses."`
	Inputs *tree.Node `yaml:"inputs" doc:"Same as with."`
}

// reference is one mention of a file, in "imports" or in a body.
type reference struct {
	name, section string
	optional      bool
	with          *tree.Node
	pos           diag.Pos
	// target is the text of a body's directive, and "" in frontmatter.
	target string
}

func (i Import) reference() reference {
	r := reference{name: i.Uses + i.Path, with: first(i.With, i.Inputs), pos: i.At()}
	r.name, r.optional = strings.CutSuffix(r.name, "?")
	r.name, r.section, _ = strings.Cut(r.name, "#")
	return r
}

// unit is a document as one workflow uses it.
type unit struct {
	*document
	reference
	// location is where its relative imports start from.
	location location
	depth    int
	// settings is its frontmatter, with inputs filled in; nil when the file was merged already.
	settings *tree.Node
	inputs   *tree.Node
	scanned  *prompt.Scanned
	// uses are the units that it refers to, and includes those whose text stands inside its own.
	uses, includes []*unit
}

// graph walks a workflow's imports breadth first, which is their order of precedence.
type graph struct {
	loader *Loader
	diags  *diag.List
	units  []*unit
	// only, if set, names the keys of the frontmatter that matter. No body does then, unless it brings in settings.
	only []string
	// outline says that the outlines of files have all of those keys.
	outline bool
	usage   usage
	// tooMany means that a limit on imports has been reported.
	tooMany bool
	// size is that of all imported bodies, and unreadable counts the imports whose frontmatter is.
	size, unreadable int
}

func (g *graph) walk(main *document) {
	g.units = []*unit{{document: main, settings: g.narrow(main.root), location: location{path: main.path}}}
	g.usage.count(main.root)
	for i := 0; i < len(g.units); i++ { //nolint:intrange // The list grows during the walk.
		u := g.units[i]
		*g.diags = append(*g.diags, u.diags...)
		var declared struct {
			Imports Imports `yaml:"imports"`
		}
		u.decodeKey("imports", &declared, g.diags)
		for _, imported := range declared.Imports {
			g.follow(u, imported.reference())
		}
		if g.only == nil || u.includesFiles() {
			g.scanBody(u)
		}
	}
	g.reportCycles(g.units[0], nil, map[*unit]bool{})
}

func (g *graph) narrow(root *tree.Node) *tree.Node {
	if g.only == nil || root == nil {
		return root
	}
	narrowed := &tree.Node{Kind: tree.MapKind, Pos: root.Pos}
	for _, field := range root.Fields {
		if field.Key == "imports" || slices.Contains(g.only, field.Key) {
			narrowed.Fields = append(narrowed.Fields, field)
		}
	}
	return narrowed
}

func (g *graph) scanBody(u *unit) {
	var found diag.List
	if u.section == "" {
		u.scanned, found = u.scan()
	} else if text, skipped, ok := prompt.Section(u.Body, u.section); ok {
		u.scanned = prompt.Scan(text, diag.Pos{File: u.path, Line: u.BodyLine + skipped, Column: 1}, &found)
	} else {
		u.scanned = &prompt.Scanned{}
		found.Errorf(u.pos, "%s has no heading %q", u.path, u.section).As(diag.TypeResolution).Fix("name one of its headings after the #")
	}
	*g.diags = append(*g.diags, found...)
	for _, d := range u.scanned.Directives {
		if d.Merge {
			g.follow(u, reference{name: d.Path, section: d.Section, optional: d.Optional, pos: d.Pos, target: d.Target})
		}
	}
}

func (g *graph) follow(from *unit, r reference) {
	if g.tooMany || g.usage.exceeded() || g.unreadable == maxUnreadable {
		return
	} else if g.tooMany = len(g.units) > MaxImports || g.size > MaxImportSize; g.tooMany || from.depth == MaxImportDepth {
		g.diags.Errorf(r.pos, "a workflow may have %d imports, nested %d deep, of %d MiB in all", MaxImports, MaxImportDepth, MaxImportSize>>20).
			As(diag.TypeResolution).Fix("combine some of the files")
		return
	}
	doc, at, err := g.locate(from, r)
	if err != nil {
		if !r.optional || !errors.Is(err, fs.ErrNotExist) {
			g.unresolved(r, err)
		}
		return
	}
	u := &unit{document: doc, reference: r, location: at, depth: from.depth + 1}
	if filled := u.bind(g.narrow(u.root), g.diags); filled.exceeded() {
		g.usage = filled
	}
	for _, earlier := range g.units {
		if earlier.path != u.path {
			continue
		}
		if u.settings = nil; earlier.depth > 0 && !u.inputs.Equal(earlier.inputs) {
			g.diags.Errorf(r.pos, `%s is imported twice, with different "with" values`, u.path).Fix("a file merges once, so give both the same values").Related = &earlier.pos
		}
		if earlier.section == u.section && !g.usage.exceeded() {
			from.uses = append(from.uses, earlier)
			return
		}
	}
	if g.size += len(u.Body); u.root == nil {
		g.unreadable++
	}
	if !g.usage.admit(u.settings, r.pos, g.diags) {
		return
	}
	g.units, from.uses = append(g.units, u), append(from.uses, u)
	if r.target != "" {
		from.includes = append(from.includes, u)
	}
}

// decodeKey decodes one key of the unit's own frontmatter into a struct that has just that key.
func (u *unit) decodeKey(key string, target any, diags *diag.List) {
	if field, ok := u.settings.Field(key); ok {
		decode.Into(tree.Map(field), target, diags)
	}
}

// bind fills the import's inputs into its frontmatter, and returns how much that took. It gives up at the limits.
func (u *unit) bind(settings *tree.Node, diags *diag.List) (filled usage) {
	schema, mistakes := u.schema()
	u.settings, *diags = settings, append(*diags, mistakes...)
	if u.with != nil && !u.with.Is(tree.MapKind) && !u.with.Is(tree.NullKind) {
		diags.Errorf(u.with.Pos, `"with" must be a mapping, not %s`, u.with.Kind).As(diag.TypeParse).Fix("write each input as a key and its value")
	}
	u.inputs = bindInputs(schema, tree.Map(u.with.Entries()...), u.pos, diags)
	if u.root != nil && strings.Contains(u.Frontmatter, inputPrefix) {
		u.settings = inputs{u.inputs, &filled}.node(settings.Without("import-schema"), false, false)
	}
	return filled
}

func (g *graph) reportCycles(u *unit, chain []*unit, done map[*unit]bool) {
	chain = append(chain, u)
	for _, next := range u.uses {
		if start := slices.Index(chain, next); start >= 0 {
			var names []string
			for _, link := range append(chain[start:len(chain):len(chain)], next) {
				names = append(names, path.Base(link.path))
			}
			g.diags.Warnf(diag.Low, u.root.At("imports"), "imports form a cycle: %s", strings.Join(names, " → ")).Fix("each file merges once all the same; remove one of the imports")
		} else if !done[next] {
			g.reportCycles(next, chain, done)
		}
	}
	done[u] = true
}

// prerequisitesFirst appends what u imports, each file after those that it imports itself.
func prerequisitesFirst(order []*unit, u *unit, seen map[*unit]bool) []*unit {
	seen[u] = true
	for _, next := range u.uses {
		if !seen[next] {
			order = append(prerequisitesFirst(order, next, seen), next)
		}
	}
	return order
}

// paths returns the imported files, each once.
func (g *graph) paths() []string {
	var paths []string
	for _, u := range g.units[1:] {
		if !slices.Contains(paths, u.path) {
			paths = append(paths, u.path)
		}
	}
	return paths
}

// promptFiles returns the bodies in the order of the prompt: imports first, then the workflow's own.
func (g *graph) promptFiles(inline bool) []prompt.File {
	var files []prompt.File
	for _, u := range append(slices.Clone(g.units[1:]), g.units[0]) {
		if u.target == "" {
			files = append(files, u.promptFile(inline))
		}
	}
	return files
}

func (u *unit) promptFile(inline bool) prompt.File {
	file := prompt.File{Path: u.path, Body: u.Body, Section: u.section, Scanned: u.scanned, Inputs: u.inputs, Inline: inline || u.location.remote()}
	for _, included := range u.includes {
		if file.Includes == nil {
			file.Includes = map[string]prompt.File{}
		}
		file.Includes[included.target] = included.promptFile(inline)
	}
	return file
}
