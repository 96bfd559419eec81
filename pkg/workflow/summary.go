package workflow

import (
	"cmp"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/source"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Summary is what can be said of a file cheaply, and even when it has errors.
type Summary struct {
	Kind     Kind
	Engine   string
	Labels   []string
	On       *tree.Node
	Imported []string
}

// parseOutline is [parseDocument] without the top-level keys that no summary depends on, which are most of the YAML.
func parseOutline(name string, data []byte) *document {
	file, err := source.Split(data)
	var kept strings.Builder
	wanted := true
	for line := range strings.Lines(file.Frontmatter) {
		if !strings.ContainsAny(line[:1], " \t\n#-") {
			key, _, _ := strings.Cut(line, ":")
			wanted = !isDetail(key)
		}
		if wanted {
			kept.WriteString(line)
		}
	}
	outline := file
	outline.Frontmatter = kept.String()
	if doc := newDocument(name, outline, err); doc.root != nil {
		return doc
	}
	return newDocument(name, file, err) // An alias may need an anchor that was left out.
}

func isDetail(key string) bool {
	switch key {
	case "name", "description", "permissions", "concurrency", "network", "sandbox", "tools", "mcp-servers", "mcp-scripts", "safe-outputs", "experiments",
		"checkout", "runtimes", "env", "jobs", "pre-steps", "steps", "pre-agent-steps", "post-steps", "observability", "features", "timeout-minutes":
		return true
	}
	return false
}

// Summarize describes a file without checking it.
func (l *Loader) Summarize(name string) Summary {
	doc, err := l.document(name, true)
	if err != nil {
		return Summary{}
	}
	summary := Summary{Kind: doc.kind, Labels: doc.root.Get("labels").Texts(), On: doc.root.Get("on")}
	g := graph{loader: l, diags: &diag.List{}, only: []string{"engine"}, outline: true}
	g.walk(doc)
	for _, u := range g.units {
		chosen := u.settings.Get("engine")
		summary.Engine = cmp.Or(summary.Engine, chosen.Text(), chosen.Get("id").Text(), chosen.Get("runtime", "id").Text())
	}
	summary.Engine, summary.Imported = cmp.Or(summary.Engine, engine.Default), g.paths()
	return summary
}

// Tools returns what a file's agent may use, and the errors in that part of it and of its imports. It is nil when the file cannot be parsed.
func (l *Loader) Tools(name string) (*tools.Set, Kind, diag.List) {
	doc, diags := l.open(name)
	if doc == nil {
		return nil, Runnable, diags
	}
	g := graph{loader: l, diags: &diags, only: []string{"tools", "mcp-servers", "mcp-scripts", "features", "strict"}}
	g.walk(doc)
	w := &Workflow{}
	decode.Into(merger{main: name, diags: &diags}.merge(g.units[0].settings, g.units[1:], nil), &w.Frontmatter, &diags)
	return w.resolveTools(w.IsStrict(), &diags), doc.kind, diags
}
