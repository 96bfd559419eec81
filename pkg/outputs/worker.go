package outputs

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/source"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Worker is a workflow that the agent may start, as the compiler found it.
type Worker struct {
	// File is its name in the workflows folder.
	File   string `json:"file"`
	Inputs Inputs `json:"inputs,omitempty"`
	// Context says that it takes the input aw_context, and Unknown that its inputs could not be read.
	Context bool `json:"context,omitempty"`
	Unknown bool `json:"unknown,omitempty"`
	// definition is its YAML, or its frontmatter if File is compiled from Markdown.
	definition *tree.Node
	markdown   bool
}

// Workers holds the keys of the outputs that start other workflows.
type Workers struct {
	Names   []string           `yaml:"workflows" json:"-" aw:"required,short" doc:"Names of the workflows, without an extension."`
	Workers map[string]*Worker `yaml:"-" json:"workflows"`
}

// find reads each workflow's inputs for an event. Its Markdown comes first, so that no other lock need exist.
func (o *Workers) find(ctx Context, event string, at decode.Origin, remote bool, diags *diag.List) {
	o.Workers = map[string]*Worker{}
	for _, name := range o.Names {
		pos, worker := at.At("workflows", name), readWorker(ctx, name)
		on := worker.definition.Get("on")
		// In Markdown, schedules, commands and every shorthand bring workflow_dispatch with them.
		implied := event == "workflow_dispatch" && worker.markdown &&
			(on.IsScalar() || on.Get("schedule") != nil || on.Get("label_command") != nil)
		switch {
		case !isName(name):
			diags.Errorf(pos, "%q is not the name of a workflow", name).Fix("give the file's name without folder or extension")
		case remote:
		case name == ctx.WorkflowID:
			diags.Errorf(pos, "the workflow %q would start itself without end", name).Fix("remove it from the list")
		case worker.definition == nil:
			diags.Errorf(pos, "there is no readable workflow %q in %s", name, ctx.Dir).Fix("add %[1]s.md or %[1]s.yml, or correct the name", name)
		case on.Get(event) == nil && !slices.Contains(on.Texts(), event) && !implied:
			diags.Errorf(pos, "the workflow %q does not run on %s", name, event).Fix("add %s under its \"on\"", event)
		}
		worker.Inputs = inputsOf(on.Get(event, "inputs").Without(contextInput))
		worker.Context = !remote && (worker.markdown || on.Get(event, "inputs", contextInput) != nil)
		worker.Unknown = worker.definition == nil
		o.Workers[name] = worker
	}
}

func readWorker(ctx Context, name string) *Worker {
	for _, extension := range []string{".md", ".lock.yml", ".yml", ".yaml"} {
		if definition := readYAML(ctx.Files, path.Join(ctx.Dir, name+extension)); definition != nil {
			return &Worker{File: name + strings.Replace(extension, ".md", ".lock.yml", 1), definition: definition, markdown: extension == ".md"}
		}
	}
	return &Worker{File: name + ".lock.yml"}
}

// readYAML returns a file's YAML, or its frontmatter, or nil. The file's faults are for its own compilation to report.
func readYAML(files fs.FS, name string) *tree.Node {
	if files == nil {
		return nil
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil
	}
	if strings.HasSuffix(name, ".md") {
		file, err := source.Split(data)
		if err != nil {
			return nil
		}
		data = []byte(file.Frontmatter)
	}
	return tree.Parse(data, name, 1, &diag.List{})
}

func (o *Workers) workers() []string { return o.Names }
