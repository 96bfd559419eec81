// Package workflow turns Markdown sources into a checked, merged and typed model: it reads a file,
// upgrades old spellings, merges its imports, decodes the result once, and then applies defaults.
package workflow

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/experiment"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/prompt"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// Workflow is a source file with its imports merged in.
type Workflow struct {
	Frontmatter
	Path, ID string
	Kind     Kind
	// Title is the name that GitHub shows.
	Title string
	// Imported lists the files that were merged in.
	Imported []string
	Prompt   *prompt.Settings

	files fs.FS
	units []*unit
}

// Load reads a workflow. It returns nil only when the file cannot be parsed at all; after any other
// error it returns what it understood, so that later stages can report their errors too.
func (l *Loader) Load(name string, overrides Overrides) (*Workflow, diag.List) {
	doc, diags := l.open(name)
	if doc == nil {
		return nil, diags
	}
	w := &Workflow{Path: name, ID: project.ID(name), Kind: doc.kind, files: l}
	if doc.kind != Runnable {
		// A fragment is checked alone, as far as that is possible without its importer's inputs.
		if diags = append(diags, doc.diags...); !strings.Contains(doc.Frontmatter, inputPrefix) {
			decode.Into(doc.root.Without("on"), &w.Frontmatter, &diags)
		}
		return w, diags
	}
	g := graph{loader: l, diags: &diags}
	g.walk(doc)
	w.units, w.Imported = g.units, g.paths()
	decode.Into(overrides.apply(experiment.Bind(spellOut(g.merged(), &diags)), &diags), &w.Frontmatter, &diags)
	if w.Permissions == nil {
		w.Permissions = permission.Reads(permission.Contents)
	}
	w.checkImportedPermissions(g.units[1:], &diags)
	w.checkShapes(&diags)
	w.implyEnv()
	w.Title = title(w.Name, doc.Body, w.ID)
	w.Prompt = prompt.New(g.promptFiles(w.InlinedImports), l, &diags)
	if strings.TrimSpace(doc.Body) == "" && len(w.Imported) == 0 {
		diags.Errorf(doc.bodyPos(), "the workflow has no prompt").Fix(`write what the agent should do below the closing "---"`)
	}
	return w, diags
}

// open returns a parsed file, or else why there is none.
func (l *Loader) open(name string) (_ *document, diags diag.List) {
	doc, err := l.document(name, false)
	if err != nil {
		diags.Errorf(diag.Pos{File: name}, "cannot read the workflow: %v", err).As(diag.TypeResolution).Fix("make it a readable file inside the checkout")
		return nil, diags
	} else if doc.root == nil {
		return nil, append(diags, doc.diags...)
	}
	return doc, nil
}

// merged returns the main file's frontmatter with that of its imports.
func (g *graph) merged() *tree.Node {
	root := g.units[0].root
	on, _ := root.Field("on")
	on.Value = trigger.Expand(on.Value, g.diags)
	running := prerequisitesFirst(nil, g.units[0], map[*unit]bool{})
	return merger{main: g.units[0].path, diags: g.diags}.merge(root.WithField(on), g.units[1:], running)
}

// implyEnv defines the variables that upstream gives every agent job, for a workflow that names them.
func (w *Workflow) implyEnv() {
	for _, variable := range [][2]string{
		{"DEFAULT_BRANCH", "${{ github.event.repository.default_branch }}"},
		{"GH_AW_WORKFLOW_ID_SANITIZED", strings.ToLower(strings.ReplaceAll(w.ID, "-", ""))},
		{"GH_AW_PROMPT", "/tmp/gh-aw/aw-prompts/prompt.txt"},
	} {
		name := variable[0]
		if w.Env.Get(name) == nil && slices.ContainsFunc(w.units, func(u *unit) bool { return strings.Contains(u.Frontmatter, name) || strings.Contains(u.Body, name) }) {
			w.Env = w.Env.With(name, tree.String(variable[1]))
		}
	}
}

// title is the given name, else the prompt's first top-level heading, else the ID in words.
func title(name, body, id string) string {
	for line := range strings.Lines(body) {
		if name != "" {
			break
		} else if heading, ok := strings.CutPrefix(strings.TrimSpace(line), "# "); ok {
			name = strings.TrimSpace(heading)
		}
	}
	previous := ' '
	inWords := strings.Map(func(r rune) rune {
		if r == '-' {
			r = ' '
		} else if previous == ' ' {
			r = unicode.ToUpper(r)
		}
		previous = r
		return r
	}, id)
	// A name is text, also where it becomes a run's title, which Actions would evaluate.
	return strings.ReplaceAll(cmp.Or(name, inWords), expr.Open, "$ {{")
}

// IsStrict reports whether the workflow itself asks for the strict rules.
func (w *Workflow) IsStrict() bool { return w.Strict == nil || *w.Strict }

// PosOfExpression returns where a whole expression was written, or no position for a generated one.
func (w *Workflow) PosOfExpression(expression string) diag.Pos {
	body := expr.Unwrap(expression)
	for _, u := range w.units {
		if pos, ok := u.expressions[body]; ok {
			return pos
		}
	}
	for _, read := range w.Prompt.Reads {
		if strings.EqualFold(read.Path, body) {
			return read.Pos
		}
	}
	return diag.Pos{}
}

// Mentions reports whether an expression in the frontmatter contains text.
func (w *Workflow) Mentions(text string) bool {
	for _, u := range w.units {
		for body := range u.expressions {
			if strings.Contains(body, text) {
				return true
			}
		}
	}
	return false
}

// OutputRead is a mention of needs.JOB.outputs.NAME, or of jobs.JOB.outputs.NAME, in lower case.
type OutputRead struct {
	Job, Name string
	Pos       diag.Pos
}

// OutputsRead returns the outputs of jobs that the frontmatter and the prompt read, each once, sorted.
func (w *Workflow) OutputsRead() []OutputRead {
	var reads []OutputRead
	note := func(path string, pos diag.Pos) {
		if parts := strings.Split(path, "."); len(parts) > 3 && (parts[0] == "needs" || parts[0] == "jobs") && parts[2] == "outputs" && parts[3] != "*" {
			reads = append(reads, OutputRead{parts[1], parts[3], pos})
		}
	}
	for _, u := range w.units {
		for body, pos := range u.expressions {
			if strings.Contains(body, ".outputs") {
				for _, path := range expr.PathsOf(body) {
					note(path, pos)
				}
			}
		}
	}
	for _, read := range w.Prompt.Reads {
		note(read.Path, read.Pos)
	}
	slices.SortFunc(reads, func(a, b OutputRead) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	return slices.CompactFunc(reads, func(a, b OutputRead) bool { return a.Job == b.Job && a.Name == b.Name })
}
