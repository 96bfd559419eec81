package tools

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Port is where the gateway listens on the sandbox's loopback.
const Port = 24680

// GatewayURL returns the address of a server that the gateway serves, as seen inside the sandbox.
func GatewayURL(name string) string {
	return "http://127.0.0.1:" + strconv.Itoa(Port) + "/mcp/" + name
}

// Server is one entry of an engine's MCP configuration. Every one is Streamable HTTP.
type Server struct {
	Name string
	// URL and Headers hold their expressions at compile time. A loaded plan has no headers.
	URL     string
	Headers []Header
	// Allowed names the tools that the agent may use; nil means all.
	Allowed []string
	// Gateway is set when URL is a [GatewayURL]. Otherwise it is the server's own, reached through the proxy.
	Gateway bool
	// Pos is where the URL was written.
	Pos diag.Pos
}

// all returns every server, sorted by name.
func (s *Set) all() []Server {
	var servers []Server
	for _, name := range s.builtinServers() {
		servers = append(servers, Server{Name: name, URL: GatewayURL(name), Gateway: true})
	}
	for name, custom := range s.Custom {
		server := Server{Name: name, URL: custom.URL, Headers: custom.Headers, Allowed: custom.Allowed, Pos: custom.At("url")}
		if custom.URL == "" || custom.Relayed {
			server.URL, server.Gateway = GatewayURL(name), true
		}
		servers = append(servers, server)
	}
	slices.SortFunc(servers, func(a, b Server) int { return strings.Compare(a.Name, b.Name) })
	return servers
}

// Servers returns what an engine's MCP configuration must hold, sorted by name. Servers that
// cli-proxy turns into commands are left out, apart from safe outputs, on which the whole run depends.
func (s *Set) Servers() []Server {
	commands := s.CommandServers()
	return slices.DeleteFunc(s.all(), func(server Server) bool {
		return server.Name != SafeOutputsServer && slices.Contains(commands, server.Name)
	})
}

// CommandServers returns the servers that are commands inside the sandbox.
func (s *Set) CommandServers() []string {
	if !s.CLIProxy {
		return nil
	}
	var names []string
	for _, server := range s.all() {
		if server.Gateway && server.Name != GitHubServer && server.Name != FetchServer {
			names = append(names, server.Name)
		}
	}
	return names
}

// Hosts returns the hosts of HTTP servers, which join the network allow-list.
func (s *Set) Hosts() []string {
	var hosts []string
	for _, custom := range s.Custom {
		if address, known := custom.address(); known && !custom.Relayed {
			hosts = append(hosts, strings.ToLower(address.Hostname()))
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Image is a container image that a server runs in.
type Image struct {
	Name string
	Pos  diag.Pos
}

// Images returns the images that the run needs.
func (s *Set) Images() []Image {
	var images []Image
	for _, name := range s.customNames() {
		if custom := s.Custom[name]; custom.Container != "" {
			images = append(images, Image{Name: custom.Container, Pos: custom.At("container")})
		}
	}
	return images
}

// PinImages replaces the name of each image by what pin returns. Call it before the set goes into the plan.
func (s *Set) PinImages(pin func(Image) string) {
	for _, name := range s.customNames() {
		if custom := s.Custom[name]; custom.Container != "" {
			custom.Container = pin(Image{Name: custom.Container, Pos: custom.At("container")})
		}
	}
}

// Steps returns the steps that install what the tools need. They run before the agent, after the runtimes.
func (s *Set) Steps() []*tree.Node {
	steps := []*tree.Node{s.Playwright.installStep()}
	for _, name := range slices.Sorted(maps.Keys(s.Scripts)) {
		steps = append(steps, s.Scripts[name].installStep(name))
	}
	return tree.List(steps...).Items
}

// Row describes a server to people and to MCP clients. It holds no header or environment value,
// no argument, and no credential, query or expression from a URL.
type Row struct {
	Name string `json:"name"`
	// Type is "builtin", "http", "stdio" or "container".
	Type string `json:"type"`
	// Target is the URL, the program or the image.
	Target string `json:"target,omitempty"`
	// Tools is nil when all of the server's tools are allowed.
	Tools    []string `json:"tools,omitzero"`
	Toolsets []string `json:"toolsets,omitempty"`
	// Headers and Env are names only.
	Headers []string `json:"headers,omitempty"`
	Env     []string `json:"env,omitempty"`
}

// Rows describes every server, sorted by name.
func (s *Set) Rows() []Row {
	var rows []Row
	for _, server := range s.all() {
		row := Row{Name: server.Name, Type: "builtin", Tools: server.Allowed}
		switch custom := s.Custom[server.Name]; {
		case custom != nil:
			row.Type, row.Target, row.Env = custom.Kind(), custom.target(), slices.Sorted(maps.Keys(custom.Env))
			for _, header := range custom.Headers {
				row.Headers = append(row.Headers, header.Name)
			}
		case server.Name == GitHubServer:
			row.Toolsets = s.GitHub.Enabled()
			for _, rule := range s.GitHub.Allowed {
				row.Tools = append(row.Tools, rule.Name)
			}
		case server.Name == ScriptsServer:
			row.Tools = slices.Sorted(maps.Keys(s.Scripts))
		}
		rows = append(rows, row)
	}
	return rows
}

// Instructions returns what the prompt must say about the tools, or "".
func (s *Set) Instructions() string {
	var lines []string
	if s.GitHub != nil {
		how := "Read GitHub with the tools of the `github` MCP server; `gh` is not signed in."
		if s.UsesGH() {
			how = "Read GitHub with the `gh` command, which is signed in. There is no GitHub MCP server."
		}
		lines = append(lines, how+" This access is read-only. Content from authors that the workflow does not trust is withheld, "+
			"so a list may be shorter than its count; do not look for another way to read it.")
	}
	if names := s.CommandServers(); len(names) > 0 {
		lines = append(lines, "These MCP servers are shell commands: `"+strings.Join(names, "`, `")+"`. "+
			"`SERVER --help` lists a server's tools, and `SERVER TOOL --help` a tool's arguments. Call one with `SERVER TOOL --name value`, "+
			"or with one JSON object: `SERVER TOOL '{\"name\": \"value\"}'`, or piped to `SERVER TOOL .`")
	}
	if s.Playwright != nil && s.Playwright.Mode == "cli" {
		lines = append(lines, "Drive a headless browser with `playwright-cli`; start with `playwright-cli --help`.")
	}
	return strings.Join(lines, "\n")
}
