package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/version"
)

// handshakeVersion is the version of MCP that the gateway asks for. Later ones open with "server/discover",
// and some servers exit on a method that they don't know.
const handshakeVersion = "2025-06-18"

// environment returns a server's variables: its own, and the facts of the run that are no secret.
func (g *Gateway) environment(own map[string]string) []string {
	var env []string
	for name := range strings.FieldsSeq(`CI GITHUB_ACTIONS GITHUB_ACTOR GITHUB_API_URL GITHUB_EVENT_NAME GITHUB_GRAPHQL_URL GITHUB_REF
		GITHUB_REF_NAME GITHUB_REPOSITORY GITHUB_REPOSITORY_OWNER GITHUB_RUN_ID GITHUB_SERVER_URL GITHUB_SHA GITHUB_WORKFLOW GITHUB_WORKSPACE`) {
		if value := g.options.Job.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		env = append(env, name+"="+own[name])
	}
	return env
}

func parseMounts(texts []string) ([]sandbox.Mount, error) {
	var mounts []sandbox.Mount
	for _, text := range texts {
		mount, ok := sandbox.ParseMount(text)
		if !ok {
			return nil, fmt.Errorf("its mount %q is not source:destination:mode with absolute paths", text)
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

// withCopies adds to mounts what the agent has in place of folders below them, so that no server gets the real .git.
func (g *Gateway) withCopies(mounts []sandbox.Mount) []sandbox.Mount {
	all := slices.Clone(mounts)
	for _, outer := range mounts {
		for _, inner := range g.options.Mounts {
			if source := filepath.Clean(outer.Source); outer.Writable && inner.Target != "" && inner.Source != "" && inner.Target != source && sandbox.Within(inner.Target, source) {
				inner.Target = filepath.Join(outer.Target, strings.TrimPrefix(inner.Target, source))
				all = append(all, inner)
			}
		}
	}
	return all
}

func (g *Gateway) startCommand(ctx context.Context, name string, custom *tools.Custom) (http.RoundTripper, error) {
	mounts, err := parseMounts(custom.Mounts)
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]string{custom.Command}, custom.Args, custom.EntrypointArgs)
	if _, err := os.Stat(custom.Command); err != nil {
		args = slices.Concat(strings.Fields(custom.Command), args[1:])
	}
	hosts := g.hosts(definition{name: name, domains: custom.AllowedDomains, words: args, env: custom.Env})
	// The checkout may be a stranger's, and its .npmrc or node_modules would choose the code that gets the secret.
	if event := g.options.Job.Getenv("GITHUB_EVENT_NAME"); len(args) > 0 && args[0] == "npx" && g.holdsSecret(custom.Env, args...) &&
		(event == "issue_comment" || strings.HasPrefix(event, "pull_request_")) {
		args = slices.Insert(args, 1, "--prefix=/var/tmp")
	}
	return g.startProcess(ctx, name, sandbox.Process{Args: args, Env: g.environment(custom.Env), Mounts: g.withCopies(mounts)}, hosts...)
}

func (g *Gateway) holdsSecret(env map[string]string, args ...string) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(args), maps.Values(env)), g.isSecret)
}

// startSelf starts "gh-aw mcp-server".
func (g *Gateway) startSelf(ctx context.Context) (http.RoundTripper, error) {
	token := g.options.Job.Getenv(github.TokenVariable)
	g.options.Session.Secret(token)
	process := sandbox.Process{Args: []string{sandbox.Program, "mcp-server"}, Env: g.environment(map[string]string{"GH_TOKEN": token})}
	if g.options.Tools.AllowWriteTools {
		process.Args = append(process.Args, "--allow-write-tools")
	}
	return g.startProcess(ctx, tools.AgenticWorkflowsServer, process, g.needs("gh")...)
}

func (g *Gateway) startProcess(ctx context.Context, name string, process sandbox.Process, hosts ...string) (http.RoundTripper, error) {
	process.Dir, process.Mounts = g.options.Workspace, slices.Concat(g.options.Mounts, process.Mounts)
	command, err := g.options.Session.Server(g.ctx, process, hosts...)
	if err != nil {
		return nil, err
	}
	return g.connect(ctx, name, command)
}

// connect starts a command that speaks MCP on its standard input and output, and waits for its handshake.
func (g *Gateway) connect(ctx context.Context, name string, command *exec.Cmd) (http.RoundTripper, error) {
	stderr := &tail{}
	command.Stderr = stderr
	g.onClose(func() {
		if text := stderr.String(); text != "" {
			_ = os.WriteFile(filepath.Join(g.options.LogDir, name+".log"), []byte(g.options.Session.Scrubber().String(text)), 0o644) // It only helps debugging.
		}
	})
	limit := g.startupTimeout()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	client := mcp.NewClient(&mcp.Implementation{Name: "gh-aw", Version: version.Version}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: command, TerminateDuration: time.Second}, &mcp.ClientSessionOptions{ProtocolVersion: handshakeVersion})
	if err != nil {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("it did not answer within %s (tools.startup-timeout)", limit)
		}
		lines := strings.Split(strings.TrimSpace(g.options.Session.Scrubber().String(stderr.String())), "\n")
		return nil, fmt.Errorf("%w; its last output: %s", err, cmp.Or(strings.Join(lines[max(0, len(lines)-10):], "\n"), "(none)"))
	}
	g.onClose(func() { _ = session.Close() }) // How a server exits once the agent is done changes nothing.
	return g.scrubbed(serve(mirror(name, session))), nil
}

// mirror returns a server that passes requests on to a session, which several clients can then share.
func mirror(name string, session *mcp.ClientSession) *mcp.Server {
	about := session.InitializeResult()
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
	if about.Capabilities != nil && about.Capabilities.Resources != nil {
		capabilities.Resources = &mcp.ResourceCapabilities{}
	}
	if about.Capabilities != nil && about.Capabilities.Prompts != nil {
		capabilities.Prompts = &mcp.PromptCapabilities{}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: version.Version}, &mcp.ServerOptions{
		Instructions: about.Instructions, Capabilities: capabilities,
		// Results pass as they are, and lack fields that later versions require: Claude Code would drop the tools.
		SupportedProtocolVersions: []string{"2025-11-25", handshakeVersion, "2025-03-26", "2024-11-05"},
	})
	// The client's _meta is dropped: it describes the client's protocol version, not the session's.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch r := request.(type) {
			case *mcp.CallToolRequest:
				params := &mcp.CallToolParams{Name: r.Params.Name}
				if len(r.Params.Arguments) > 0 {
					params.Arguments = r.Params.Arguments
				}
				return result(session.CallTool(ctx, params))
			case *mcp.ListToolsRequest:
				return result(session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cmp.Or(r.Params, &mcp.ListToolsParams{}).Cursor}))
			case *mcp.ListResourcesRequest:
				return result(session.ListResources(ctx, &mcp.ListResourcesParams{Cursor: cmp.Or(r.Params, &mcp.ListResourcesParams{}).Cursor}))
			case *mcp.ListPromptsRequest:
				return result(session.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cmp.Or(r.Params, &mcp.ListPromptsParams{}).Cursor}))
			case *mcp.ReadResourceRequest:
				return result(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: r.Params.URI}))
			case *mcp.GetPromptRequest:
				return result(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: r.Params.Name, Arguments: r.Params.Arguments}))
			}
			return next(ctx, method, request)
		}
	})
	return server
}

// result keeps a nil pointer from becoming a result that is not nil.
func result[R mcp.Result](value R, err error) (mcp.Result, error) {
	if err != nil {
		return nil, err
	}
	return value, nil
}

// maxTail is how much of a process's standard error is kept.
const maxTail = 256 << 10

// tail keeps the last whole lines of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, p...); len(t.text) > 2*maxTail {
		t.text, t.cut = slices.Clone(t.text[len(t.text)-maxTail:]), true
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		// The first line may start in the middle of a secret, which could then not be recognized.
		_, rest, _ := strings.Cut(string(t.text), "\n")
		return rest
	}
	return string(t.text)
}
