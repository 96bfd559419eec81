package workflow

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/ghaw/gh-aw/pkg/codemod"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/lockmeta"
	"github.com/ghaw/gh-aw/pkg/prompt"
	"github.com/ghaw/gh-aw/pkg/remote"
	"github.com/ghaw/gh-aw/pkg/source"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// Kind is what a Markdown file is for.
type Kind uint8

// The kinds of file.
const (
	// Runnable has a trigger, and so gets a lock. A file whose frontmatter cannot be read counts as one.
	Runnable Kind = iota
	// Shared is a fragment for other workflows to import.
	Shared
	// Redirect only says where a workflow has moved to.
	Redirect
	// Document has no frontmatter.
	Document
)

// document is one parsed file. It never changes, so workflows and calls share it.
type document struct {
	source.File
	path string
	kind Kind
	// root is the frontmatter in the newest spelling. It is nil when that could not be read.
	root *tree.Node
	// expressions says where each expression of the frontmatter was first written.
	expressions map[string]diag.Pos
	diags       diag.List
	// scan checks the body, which only compiling needs.
	scan func() (*prompt.Scanned, diag.List)
	// includesFiles reports whether the body may have a directive that merges another file's settings.
	includesFiles func() bool
	// schema decodes the inputs that the file takes as an import.
	schema func() (map[string]*Input, diag.List)
}

// Cache keeps parsed files from one loader to the next, for as long as their bytes stay the same.
// The zero value is ready, and is safe for concurrent use.
type Cache struct {
	documents, outlines source.Cache[*document]
	hashes              lockmeta.Cache
}

func (c *Cache) forget(name string) {
	c.documents.Forget(name)
	c.outlines.Forget(name)
	c.hashes.Forget(name)
}

// Loader reads workflows from one state of a checkout: it reads each file once. It is safe for concurrent use.
type Loader struct {
	// Remote gets files from other repositories. When it is nil, only those that the checkout holds are found.
	Remote func(remote.Spec) (remote.File, error)

	fsys  fs.FS
	cache *Cache
	// lasting means that the cache outlives the loader.
	lasting bool
	reads   sync.Map // path → func() ([]byte, error)
}

// NewLoader returns a loader over a checkout. cache may be nil.
func NewLoader(fsys fs.FS, cache *Cache) *Loader {
	return &Loader{fsys: fsys, cache: cmp.Or(cache, &Cache{}), lasting: cache != nil}
}

// Release frees what only this loader holds of a workflow that its caller is done with, so that memory
// does not grow with the size of a repository. The file is read again if it is needed after all.
func (l *Loader) Release(name string) {
	if !l.lasting {
		l.reads.Delete(name)
		l.cache.forget(name)
	}
}

// Hasher returns a hasher of the files as the loader sees them.
func (l *Loader) Hasher() *lockmeta.Hasher { return l.cache.hashes.Hasher(l.ReadFile) }

// Open implements [fs.FS].
func (l *Loader) Open(name string) (fs.File, error) { return l.fsys.Open(name) }

// ReadFile implements [fs.ReadFileFS], except that callers share the bytes and must not change them.
func (l *Loader) ReadFile(name string) ([]byte, error) {
	read, ok := l.reads.Load(name)
	if !ok {
		read, _ = l.reads.LoadOrStore(name, sync.OnceValues(func() ([]byte, error) { return fs.ReadFile(l.fsys, name) }))
	}
	return read.(func() ([]byte, error))()
}

func (l *Loader) document(name string, outline bool) (*document, error) {
	data, err := l.ReadFile(name)
	if err != nil {
		l.cache.forget(name)
		return nil, err
	}
	return l.cache.parse(name, data, outline), nil
}

func (c *Cache) parse(name string, data []byte, outline bool) *document {
	if outline {
		return c.outlines.Get(name, data, parseOutline)
	}
	return c.documents.Get(name, data, parseDocument)
}

func parseDocument(name string, data []byte) *document {
	file, err := source.Split(data)
	return newDocument(name, file, err)
}

// newDocument parses a file, or records the error of splitting it.
func newDocument(name string, file source.File, err error) *document {
	doc := &document{File: file, path: name, expressions: map[string]diag.Pos{}}
	doc.scan = sync.OnceValues(func() (scanned *prompt.Scanned, diags diag.List) {
		return prompt.Scan(doc.Body, doc.bodyPos(), &diags), diags
	})
	doc.includesFiles = sync.OnceValue(func() bool {
		return strings.Contains(doc.Body, "#import") || strings.Contains(doc.Body, "@import") || strings.Contains(doc.Body, "@include")
	})
	doc.schema = sync.OnceValues(func() (_ map[string]*Input, diags diag.List) {
		var declared struct {
			Schema map[string]*Input `yaml:"import-schema"`
		}
		if field, ok := doc.root.Field("import-schema"); ok {
			decode.Into(tree.Map(field), &declared, &diags)
		}
		return declared.Schema, diags
	})
	start := diag.Pos{File: name, Line: max(doc.FrontmatterLine-1, 1), Column: 1}
	switch {
	case err != nil:
		doc.Body = ""
		doc.diags.Errorf(start, "%v", err).As(diag.TypeParse).Fix("%s", splitRemedy(err))
	case !doc.HasFrontmatter || isInstructions(name):
		doc.kind, doc.root = Document, tree.Map().Placed(start)
	default:
		doc.parseFrontmatter(start)
	}
	return doc
}

func (doc *document) bodyPos() diag.Pos {
	return diag.Pos{File: doc.path, Line: doc.BodyLine, Column: 1}
}

func splitRemedy(err error) string {
	switch {
	case errors.Is(err, source.ErrUnclosed):
		return `add a line "---", not indented, between the settings and the prompt`
	case errors.Is(err, source.ErrEncoding):
		return "save it as UTF-8"
	}
	return "move long material into files that the agent reads itself"
}

// isInstructions reports whether a file is a custom agent or a skill, whose frontmatter is in an engine's language.
func isInstructions(name string) bool {
	return IsAgentFile(name) || path.Base(name) == "SKILL.md"
}

// IsAgentFile reports whether a path is that of a custom agent's instructions.
func IsAgentFile(name string) bool {
	return strings.HasPrefix(name, ".github/agents/") || strings.HasSuffix(name, ".agent.md") && path.Dir(name) != ".github/workflows" ||
		strings.HasPrefix(path.Base(name), ".github_agents_")
}

func (doc *document) parseFrontmatter(start diag.Pos) {
	root := tree.Parse([]byte(doc.Frontmatter), doc.path, doc.FrontmatterLine, &doc.diags)
	switch {
	case root == nil || !new(usage).admit(root, start, &doc.diags):
		return
	case root.Kind == tree.NullKind:
		root = tree.Map().Placed(start)
	case root.Kind != tree.MapKind:
		doc.diags.Errorf(root.Pos, "the frontmatter is %s, not keys and values", root.Kind).As(diag.TypeParse).Fix(`write settings such as "on: push" between the two "---" lines`)
		return
	}
	if on := root.Get("on"); on == nil && root.Get("redirect") != nil && root.Get("import-schema") == nil {
		doc.kind = Redirect
	} else if on == nil || !trigger.IsTrigger(on) {
		doc.kind = Shared
	}
	doc.root = codemod.Upgrade(root, &doc.diags)
	doc.checkExpressions(doc.root.Without("name", "description", "intent", "evals", "graders", "metadata", "import-schema"))
}

// checkExpressions reports expressions that Actions would refuse to load.
func (doc *document) checkExpressions(n *tree.Node) {
	check := func(body string, pos diag.Pos) {
		if _, seen := doc.expressions[body]; seen {
			return
		}
		doc.expressions[body] = pos
		if err := expr.Check(body); err != nil {
			doc.diags.Errorf(pos, "invalid expression %.80q: %v", body, err).As(diag.TypeParse).Fix("correct it; Actions evaluates every ${{ }}, in comments of scripts too")
		}
	}
	if expr.Has(n.Value) {
		for span := range expr.Spans(n.Value) {
			check(span.Body, n.PosOf(span.Start))
		}
		if offset := expr.Unclosed(n.Value); offset >= 0 {
			doc.diags.Errorf(n.PosOf(offset), `"${{" is never closed`).As(diag.TypeParse).Fix(`end the expression with "}}", and check its quotes`)
		}
	}
	for _, item := range n.Items {
		doc.checkExpressions(item)
	}
	for _, field := range n.Fields {
		if condition := field.Value; field.Key == "if" && condition.Is(tree.StringKind) && !expr.Has(condition.Value) {
			check(condition.Value, condition.Pos)
		}
		doc.checkExpressions(field.Value)
	}
}
