package mcpserver

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ghaw/gh-aw/pkg/catalog"
	"github.com/ghaw/gh-aw/pkg/project"
)

// writer is embedded in the parameters of a tool that changes workflows, which [Server.guardWrite] then guards.
type writer struct{}

func (writer) writes() {}

type addParams struct {
	writer
	Workflows []string `json:"workflows" jsonschema:"What to add: owner/repo/name[@ref], owner/repo/path.md[@ref], a file's address on GitHub, or ./path.md in the checkout"`
	Name      string   `json:"name,omitempty" jsonschema:"A file name for the one workflow, without extension; not a path"`
	Number    int      `json:"number,omitempty" jsonschema:"How many numbered copies to make, up to 100"`
}

type updateParams struct {
	writer
	Workflows []string `json:"workflows,omitempty" jsonschema:"Workflow IDs; empty means all that have a source"`
	Major     bool     `json:"major,omitempty" jsonschema:"Allow a new major version"`
	Force     bool     `json:"force,omitempty" jsonschema:"Also update a workflow whose source has not changed; local edits stay"`
}

func (s *Server) addCatalog() {
	addTool(s, &mcp.Tool{
		Name: "add", Title: "Add workflows",
		Description: "Copy workflows from other repositories into .github/workflows, with their imports, and compile them. It writes all files or none. Needs write tools.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(true)},
	}, s.add)
	addTool(s, &mcp.Tool{
		Name: "update", Title: "Update added workflows",
		Description: "Merge the changes at workflows' sources into them, keeping local edits, then bump actions and images, compile, and say if a newer gh-aw is released. " +
			"A conflict is saved with markers, and is an error. Needs write tools.",
		Annotations: &mcp.ToolAnnotations{OpenWorldHint: new(true)},
	}, s.update)
}

func (s *Server) add(ctx context.Context, _ *call, in addParams) (any, error) {
	options := catalog.AddOptions{Options: catalog.Options{Getenv: s.Getenv}, Specs: in.Workflows, Name: in.Name, Number: in.Number, Confined: true}
	if len(in.Workflows) == 0 {
		return nil, invalidParams("missing required parameter: workflows must name at least one workflow")
	} else if err := positional("workflows", in.Workflows...); err != nil {
		return nil, err
	} else if err := options.Check(); err != nil {
		return nil, invalidParams("%v", err)
	}
	for _, text := range in.Workflows {
		spec, err := catalog.ParseSpec(text)
		if err == nil && spec.Local == "" && spec.Path == "" {
			err = errors.New("name a workflow in the repository, as owner/repo/name")
		}
		if err != nil {
			return nil, rpcError(jsonrpc.CodeInvalidParams, map[string]string{"error": err.Error(), "spec": text}, "failed to add workflows: %v", err)
		}
	}
	return s.change(ctx, "add", func(p *project.Project) (*catalog.Report, error) { return catalog.Add(ctx, p, options) })
}

func (s *Server) update(ctx context.Context, _ *call, in updateParams) (any, error) {
	if err := positional("workflows", in.Workflows...); err != nil {
		return nil, err
	}
	return s.change(ctx, "update", func(p *project.Project) (*catalog.Report, error) {
		return catalog.Update(ctx, p, catalog.UpdateOptions{
			Options: catalog.Options{Getenv: s.Getenv}, Workflows: in.Workflows, Major: in.Major, Force: in.Force, CoolDown: catalog.DefaultCoolDown,
			NoReleaseBump: !in.Major, // A client has no other way to decline that.
		})
	})
}

func (s *Server) change(ctx context.Context, tool string, operation func(*project.Project) (*catalog.Report, error)) (any, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	report, err := inProject(s, operation)
	output := ""
	if report != nil {
		output = report.String()
	}
	if err != nil && ctx.Err() == nil {
		return nil, toolFailed(tool, err.Error(), output)
	}
	return text(output), err
}

// toolFailed is the error of a workflow-writing tool. Many hosts show a model only the message, so that has the output too.
func toolFailed(tool, cause, output string) error {
	return rpcError(jsonrpc.CodeInternalError, map[string]string{"error": cause, "output": output}, "failed to %s workflows: %s\n%.4000s", tool, cause, output)
}
