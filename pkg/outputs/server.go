package outputs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/ghaw/gh-aw/pkg/memory"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/version"
)

// NewServer returns the MCP server that the agent calls. It appends valid requests to the file record,
// whose folder the agent must not be able to reach, and reads the agent's files only through run.
func NewServer(j *job.Job, record string, run Runner) (*mcp.Server, error) {
	s, err := newSession(j)
	if err != nil {
		return nil, err
	}
	// What earlier steps have asked for counts towards the limits. Collect reports their faults.
	if _, _, err := s.replay(record); err != nil {
		return nil, err
	}
	s.sandbox = run
	server := mcp.NewServer(&mcp.Implementation{Name: "safeoutputs", Version: version.Version}, &mcp.ServerOptions{
		// By default the list of tools may change, and Copilot waits 10 seconds for a subscription to that.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	var turn sync.Mutex
	for _, t := range s.tools {
		declared := &mcp.Tool{Name: t.name, Description: t.description(), InputSchema: t.schema()}
		server.AddTool(declared, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			turn.Lock()
			defer turn.Unlock()
			reply, err := s.receive(ctx, t, request.Params.Arguments, record)
			if err != nil {
				j.Logf("%s was refused: %v", t.name, err)
			}
			return answer(reply, err), nil
		})
	}
	if j.Plan.Has(plan.Memory) {
		declared := &mcp.Tool{Name: "push_repo_memory", Description: "Check that your memory files are within their limits. They are saved after you finish.", InputSchema: objectOf(nil)}
		server.AddTool(declared, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return answer(memory.Check(ctx, j, run)), nil
		})
	}
	return server, os.MkdirAll(s.files, 0o700)
}

func answer(reply string, err error) *mcp.CallToolResult {
	if err != nil {
		reply = "Refused, and not recorded: " + err.Error()
	}
	return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: reply}}}
}

// receive records one call, and returns what to tell the agent.
func (s *session) receive(ctx context.Context, t *tool, arguments json.RawMessage, record string) (string, error) {
	args := tree.Map()
	if len(arguments) > maxArguments || len(arguments) > 0 && json.Unmarshal(arguments, args) != nil || args.IsScalar() || args.Is(tree.ListKind) {
		return "", errors.New("the arguments must be a JSON object of at most 1 MB")
	} else if err := checkForm(args, 0); err != nil {
		return "", err
	}
	request := tree.Map(append([]tree.Field{tree.S(typeKey, t.kind)}, t.respell(args).Without(typeKey).Fields...)...)
	if t.name != t.kind {
		request = tree.Map(tree.S(typeKey, t.kind), tree.S(workflowKey, t.name), tree.F("inputs", args.Without()))
	}
	if t.attaches {
		request = request.Without(attachmentKey)
	}
	if o, ok := t.output.(creator); t.creates && request.Get(idKey).Text() == "" && (!ok || !o.creation().RequireTemporaryID) {
		request = request.With(idKey, tree.String("aw_"+strings.ToLower(rand.Text()[:8])))
	}
	if info, err := os.Stat(record); len(s.accepted) >= maxRequests || err == nil && info.Size() > maxRecordBytes/2 {
		return "", errors.New("this run has made too many requests")
	}
	c, err := s.admit(ctx, request)
	if err != nil {
		return "", err
	}
	reply := "Recorded. It takes effect after you finish, so do not look for it or send it again."
	if c.id != "" {
		reply += " Its temporary_id is " + c.id + "."
	}
	return strings.TrimSpace(reply + " " + c.reply), appendLine(record, jsonText(c.request))
}

// Instructions returns the paragraph of the prompt that tells the agent how to get anything done.
func (c *Config) Instructions() string {
	text := "You cannot write to GitHub yourself. Ask for each write with a tool of the `safeoutputs` MCP server: " +
		"requests are checked at once and carried out after you finish, and nothing else that you produce is delivered. " +
		"Every accepted call is real and counts towards a limit, so never make one as a test."
	if c.NeedsPatch() {
		text += " To deliver changes to files, commit them to a local branch first and do not push."
	}
	text += c.steeringInstructions()
	if c.Noop != nil {
		text += " If no write is called for, call `noop` and say why."
	} else if c.CreateIssue != nil {
		text += " Put your result in an issue, with `create_issue`."
	}
	return text
}
