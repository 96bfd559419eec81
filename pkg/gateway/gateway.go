// Package gateway stands between a sandboxed agent and its tools. It runs outside the sandbox, starts the
// MCP servers, each with only its own secrets, and checks and logs every call to them and to GitHub.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/ghaw/gh-aw/pkg/runtime/ghfilter"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/version"
)

// Options is what a gateway is started with.
type Options struct {
	Job     *job.Job
	Tools   *tools.Set
	Session *sandbox.Session
	// Workspace is the checkout, and Mounts is how the agent sees it and the run's folder. Servers see the same.
	Workspace string
	Mounts    []sandbox.Mount
	// Engine is the ID of the engine that the servers are for.
	Engine string
	// LogDir receives gateway.jsonl and each server's standard error.
	LogDir string
	// SafeOutputs is served as "safeoutputs", unless it is nil.
	SafeOutputs *mcp.Server
}

// Gateway is the running servers of one agent.
type Gateway struct {
	options Options
	log     *callLog
	// ctx outlives the start. Closing the gateway ends it, and with it every server.
	ctx    context.Context //nolint:containedctx // It is the lifetime of the servers' processes.
	cancel context.CancelFunc
	env    []string
	mounts []sandbox.Mount
	bin    string

	mu       sync.Mutex
	backends map[string]http.RoundTripper
	stops    []func()
}

// defaultStartup leaves time for npx or uvx to download a server.
const defaultStartup = 120

// Start starts every server that the gateway serves, all at once, and routes the agent's GitHub traffic through the guard.
// It fails, naming the server and the cause, unless each has answered.
func Start(ctx context.Context, options Options) (*Gateway, error) {
	for _, value := range options.Tools.Secrets {
		options.Session.Secret(value)
	}
	log, err := openLog(options.LogDir, options.Session)
	if err != nil {
		return nil, err
	}
	g := &Gateway{options: options, log: log, backends: map[string]http.RoundTripper{}}
	g.ctx, g.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if err := g.start(ctx); err != nil {
		return nil, errors.Join(errors.New(options.Session.Scrubber().String(err.Error())), g.Close())
	}
	return g, nil
}

func (g *Gateway) start(ctx context.Context) error {
	set := g.options.Tools
	if g.options.SafeOutputs != nil {
		g.mount(tools.SafeOutputsServer, serve(g.options.SafeOutputs))
	}
	if set.FetchServer {
		g.mount(tools.FetchServer, serve(fetchServer(g.options.Session.Client())))
	}
	if err := errors.Join(ghfilter.Remove(g.options.Job), g.startGitHub(), g.startScripts(), g.writeCommands()); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	launch := func(name string, required bool, start func(context.Context) (http.RoundTripper, error)) {
		group.Go(func() error {
			backend, err := start(ctx)
			if err == nil {
				g.mount(name, backend)
				return nil
			}
			err = fmt.Errorf("the MCP server %q did not start: %w", name, err)
			g.log.failedStart(name, err)
			if required {
				return err
			}
			g.options.Job.Warnf("%s", g.options.Session.Scrubber().String(err.Error()))
			g.mount(name, serve(newServer(name)))
			return nil
		})
	}
	for name, custom := range set.Custom {
		if custom.Kind() != "http" || custom.Relayed {
			launch(name, custom.Required == nil || *custom.Required, func(ctx context.Context) (http.RoundTripper, error) { return g.startCustom(ctx, name, custom) })
		}
	}
	if set.AgenticWorkflows {
		launch(tools.AgenticWorkflowsServer, true, g.startSelf)
	}
	if set.Playwright != nil {
		g.env = append(g.env, g.playwrightEnv()...)
		if set.Playwright.Mode == "mcp" {
			launch(tools.PlaywrightServer, true, g.startPlaywright)
		}
	}
	return group.Wait()
}

func (g *Gateway) startupTimeout() time.Duration {
	return time.Duration(cmp.Or(g.options.Tools.StartupTimeout.Or(0), defaultStartup)) * time.Second
}

func (g *Gateway) mount(name string, backend http.RoundTripper) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.backends[name] = g.Filter(name)(backend)
}

// onClose adds what [Gateway.Close] must wait for.
func (g *Gateway) onClose(stop func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stops = append(g.stops, stop)
}

func newServer(name string) *mcp.Server {
	options := &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}}
	return mcp.NewServer(&mcp.Implementation{Name: name, Version: version.Version}, options)
}

// Handler serves each server at /mcp/NAME.
func (g *Gateway) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, _ := strings.CutPrefix(r.URL.Path, "/mcp/")
		backend := g.backends[name]
		if backend == nil {
			http.Error(w, "gh-aw: there is no MCP server at this address", http.StatusNotFound)
			return
		}
		(&httputil.ReverseProxy{
			Rewrite: func(*httputil.ProxyRequest) {}, Transport: backend, FlushInterval: -1,
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				http.Error(w, "gh-aw: "+name+": "+g.options.Session.Scrubber().String(err.Error()), http.StatusBadGateway)
			},
		}).ServeHTTP(w, r)
	})
}

// Transport returns the way to one of the servers that [Gateway.Handler] serves.
func (g *Gateway) Transport(server string) http.RoundTripper { return g.backends[server] }

// Env returns the variables that the agent needs for its tools. None holds a secret.
func (g *Gateway) Env() []string { return g.env }

// Mounts returns the folders that the agent needs for its tools.
func (g *Gateway) Mounts() []sandbox.Mount { return g.mounts }

// Bin returns the folder to put first on the agent's PATH, or "".
func (g *Gateway) Bin() string { return g.bin }

// Close stops the servers and ends the log.
func (g *Gateway) Close() error {
	var stopping sync.WaitGroup
	for _, stop := range g.stops {
		stopping.Go(stop)
	}
	stopping.Wait()
	g.cancel()
	return g.log.close()
}
