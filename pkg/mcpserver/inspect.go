package mcpserver

import (
	"cmp"
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ghaw/gh-aw/pkg/compile"
	"github.com/ghaw/gh-aw/pkg/project"
)

type inspectParams struct {
	WorkflowFile string `json:"workflow_file,omitempty" jsonschema:"A workflow's ID or path; empty means all"`
	Server       string `json:"server,omitempty" jsonschema:"Not supported: it would need a live connection"`
	Tool         string `json:"tool,omitempty" jsonschema:"Not supported: it would need a live connection"`
}

func (s *Server) addInspect() {
	addTool(s, &mcp.Tool{
		Name: "mcp-inspect", Title: "List workflows' MCP servers",
		Description: "List the MCP servers that workflows configure, imported ones included. It starts and contacts nothing, and shows no header or environment value.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
	}, func(ctx context.Context, _ *call, in inspectParams) (any, error) {
		if err := positional("workflow_file", in.WorkflowFile); err != nil {
			return nil, err
		}
		if in.Server != "" || in.Tool != "" {
			return nil, rpcError(jsonrpc.CodeInvalidParams, map[string]string{"reason": "it would run the workflow's commands and contact its endpoints"},
				`live MCP discovery is not available through this tool: review the workflow, then run "gh aw mcp inspect WORKFLOW" yourself`)
		}
		list, err := inProject(s, func(p *project.Project) ([]*compile.Servers, error) {
			return compile.ListServers(ctx, p, in.WorkflowFile, compile.Selection{Cache: &s.sources})
		})
		if err != nil && ctx.Err() == nil {
			return nil, rpcError(jsonrpc.CodeInternalError, map[string]string{"error": err.Error(), "output": ""}, "failed to inspect MCP servers: %v", err)
		}
		var listing strings.Builder
		for _, servers := range list {
			listing.WriteString(servers.String())
		}
		return text(cmp.Or(listing.String(), "No workflow found.")), err
	})
}
