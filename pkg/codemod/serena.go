package codemod

import (
	"strings"

	"github.com/ghaw/gh-aw/pkg/tree"
)

// SerenaImportID is the codemod after which a workflow imports SerenaPath, from its own folder.
const (
	SerenaImportID = "serena-tools-to-shared-import"
	SerenaPath     = "shared/mcp/serena.md"
)

const (
	serenaImage   = "ghcr.io/oraios/serena:latest"
	serenaProgram = "/workspaces/serena/.venv/bin/serena"
)

// SerenaFile is what to put at [SerenaPath] in a repository that has nothing there.
const SerenaFile = `---
import-schema:
  languages:
    type: array
    items:
      type: string
    description: Languages of the code that Serena should index.
    required: true
mcp-servers:
  serena:
    container: ` + serenaImage + `
    entrypoint: ` + serenaProgram + `
    entrypointArgs: [start-mcp-server, --project, "${GITHUB_WORKSPACE}"]
    mounts: ["${GITHUB_WORKSPACE}:${GITHUB_WORKSPACE}:rw"]
---

The serena tools find and edit code by symbol. Use them for these languages: ${{ github.aw.import-inputs.languages }}.
`

func serenaCodemods() []Codemod {
	return []Codemod{
		change("serena-mcp-location-migration", "run Serena from its makers' image, oraios/serena", func(r *rewrite) {
			r.each("mcp-servers.*.container", func(p path, n *tree.Node) {
				// A digest is a choice of exactly that image.
				if name, _, _ := strings.Cut(n.Value, ":"); name == "ghcr.io/github/serena-mcp-server" && !strings.Contains(n.Value, "@") {
					r.set(p, n.WithText(serenaImage))
					r.remove(p.sibling("version"))
					r.set(p.sibling("entrypoint"), tree.String(serenaProgram))
				}
			})
		}),
		change(SerenaImportID, "replace tools.serena with an import of "+SerenaPath+" that lists its languages", serenaImport),
	}
}

func serenaImport(r *rewrite) {
	r.each("tools.serena", func(p path, n *tree.Node) {
		languages := n
		if n.Is(tree.MapKind) {
			if languages = n.Get("languages"); len(n.Without("languages").Fields) > 0 {
				r.leave("it has options that the import lacks")
			}
		}
		var names []string
		for _, field := range languages.Entries() {
			if names = append(names, field.Key); len(field.Value.Fields) > 0 {
				r.leave("its languages have options that the import lacks")
			}
		}
		if languages.Is(tree.ListKind) {
			names = languages.Texts()
		}
		imports := at("imports")
		if r.get(imports.child("aw")) != nil {
			imports = imports.child("aw")
		}
		if !n.IsFalse() && !mentions(tree.List(r.root, tree.String(r.body)), SerenaPath) {
			r.extend(imports, tree.Map(tree.S("uses", SerenaPath), tree.F("with", tree.Map(tree.F("languages", tree.Strings(names...))))))
		}
		r.prune(p)
	})
}
