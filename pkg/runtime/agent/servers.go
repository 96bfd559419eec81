package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/gateway"
	"github.com/ghaw/gh-aw/pkg/parallel"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/version"
)

// routeServers binds the variables of each HTTP MCP server to its address and headers, and checks that it answers.
// It returns the agent's environment for them, which holds only placeholders.
func (a *agent) routeServers(ctx context.Context, g *gateway.Gateway) (env []string, err error) {
	known := map[string]*sandbox.Secret{}
	standIn := func(variable string) *sandbox.Secret {
		if known[variable] == nil && a.secret(variable) != "" {
			known[variable] = a.session.Secret(a.secret(variable))
		}
		known[variable] = cmp.Or(known[variable], sandbox.Opaque(a.job.Getenv(variable)))
		return known[variable]
	}
	probes := map[string]probe{}
	for _, server := range a.plan.Servers {
		route := sandbox.Route{URL: server.URL, Filter: g.Filter(server.Name), Headers: map[string][]*sandbox.Secret{}}
		// Below the address there may be an API that is no MCP, where "allowed" would mean nothing.
		route.Exact = a.tools.Custom[server.Name].Allowed != nil
		route.Target = os.Expand(server.Target, func(variable string) string { return standIn(variable).Value() })
		headers := http.Header{}
		for name, template := range server.Headers {
			value := os.Expand(template, func(variable string) string {
				route.Headers[name], env = append(route.Headers[name], standIn(variable)), append(env, variable+"="+standIn(variable).Placeholder)
				return standIn(variable).Placeholder
			})
			if headers.Set(name, value); value != template {
				env = append(env, engine.HeaderVariable(template)+"="+value)
			}
		}
		if server.Target != "" && route.Target == "" {
			err = errors.New("its address is empty")
		} else {
			err = a.session.Route(route)
		}
		if err == nil {
			probes[server.Name] = probe{url: server.URL, headers: headers, next: a.session.Client().Transport}
		} else if err = a.unusable(server.Name, err); err != nil {
			return nil, err
		}
	}
	// The same tools may be served at other paths, such as an older transport's, or be open under the address that an alias
	// or the gateway stands for. These routes come last, so that a server at the root keeps its secrets.
	for _, name := range slices.Sorted(maps.Keys(a.tools.Custom)) {
		custom := a.tools.Custom[name]
		address, err := url.Parse(custom.URL)
		if err == nil && custom.Relayed {
			probes[name] = probe{url: tools.GatewayURL(name), next: g.Transport(name), starting: sandbox.IsLocal(address.Hostname())}
		}
		if err == nil && custom.Allowed != nil {
			_ = a.session.Route(sandbox.Route{URL: address.Scheme + "://" + address.Host, Optional: true, Filter: g.Check(name)}) // Its own route has reported any fault.
		}
	}
	return env, a.probeAll(ctx, probes)
}

func (a *agent) required(server string) bool {
	custom := a.tools.Custom[server]
	return custom == nil || custom.Required == nil || *custom.Required
}

// unusable returns the error for a server that cannot be used, or only warns if the workflow can do without it.
func (a *agent) unusable(server string, cause error) error {
	err := fmt.Errorf("the MCP server %q cannot be used: %w; check its url, and that its secrets are set", server, cause)
	if a.required(server) {
		return err
	}
	a.job.Warnf("%s", a.session.Scrubber().String(err.Error()))
	return nil
}

// probeAll connects to each server as the engine will. Engines go on without a server that fails, and some do not even say so.
func (a *agent) probeAll(ctx context.Context, probes map[string]probe) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(a.tools.StartupTimeout.Or(0), 120))*time.Second)
	defer cancel()
	var probing sync.WaitGroup
	var mu sync.Mutex
	for name, p := range probes {
		probing.Go(func() {
			if cause := p.connect(ctx); cause != nil {
				mu.Lock()
				defer mu.Unlock()
				err = errors.Join(err, a.unusable(name, cause))
			}
		})
	}
	probing.Wait()
	return err
}

// probe is a client of one server.
type probe struct {
	url     string
	headers http.Header
	next    http.RoundTripper
	// starting is set for a server on the runner. A container's port accepts connections before the program in it does.
	starting bool
}

func (p probe) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name := range p.headers {
		request.Header.Set(name, p.headers.Get(name))
	}
	if !p.starting || request.GetBody == nil {
		return p.next.RoundTrip(request)
	}
	for {
		response, err := p.next.RoundTrip(request)
		if err == nil || parallel.Sleep(request.Context(), 200*time.Millisecond) != nil {
			return response, err
		}
		request.Body, _ = request.GetBody() // The body is in memory.
	}
}

func (p probe) connect(ctx context.Context) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "gh-aw", Version: version.Version}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: p.url, HTTPClient: &http.Client{Transport: p}, DisableStandaloneSSE: true, MaxRetries: -1,
	}, nil)
	if err == nil {
		_ = session.Close() // A server need not let a client end its session.
	}
	return err
}
