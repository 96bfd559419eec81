package tools

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Servers is the top-level "mcp-servers": users' own servers, by name.
type Servers map[string]*Custom

// Custom is a user's MCP server. It has one of URL, Command and Container.
type Custom struct {
	decode.Origin
	Type           string            `yaml:"type" json:"-" aw:"enum=http|stdio|local" doc:"The transport. Default: http when there is a url, else stdio."`
	URL            string            `json:"url,omitempty" doc:"Address of an HTTP server."`
	Headers        Headers           `yaml:"headers" json:"-" doc:"Headers for each request. Secrets in them stay outside the sandbox."`
	Auth           *Auth             `json:"auth,omitempty" doc:"Authenticates each request with a token of the job."`
	Command        string            `json:"command,omitempty" doc:"Program that speaks MCP on its standard input and output."`
	Container      string            `json:"container,omitempty" doc:"Image that speaks MCP on its standard input and output."`
	Version        string            `yaml:"version" json:"-" doc:"Tag of the image."`
	Args           []string          `json:"args,omitempty" doc:"Arguments for the command, or options for docker run."`
	Entrypoint     string            `json:"entrypoint,omitempty" doc:"Replaces the image's entry point."`
	EntrypointArgs []string          `json:"entrypointArgs,omitempty" doc:"Arguments for the image's entry point."`
	Mounts         []string          `json:"mounts,omitempty" doc:"Folders that the server sees, as source:destination:ro or :rw."`
	Env            map[string]string `json:"env,omitempty" doc:"The server's environment. No other secret reaches it."`
	Allowed        []string          `json:"allowed,omitzero" doc:"The only tools that the agent may list and call. Default: all."`
	AllowedDomains []string          `json:"allowed-domains,omitzero" doc:"Ecosystems and domains that the server may reach and the agent may not."`
	Required       *bool             `json:"required,omitempty" doc:"false lets the run go on when the server fails to start."`
	Registry       string            `yaml:"registry" json:"-" doc:"Where the server is listed; for readers only."`
	Network        *tree.Node        `yaml:"network" json:"-" aw:"unsupported=warn" doc:"run \"gh aw fix --write\", which moves its domains to the top-level network"`
	ProxyArgs      []string          `yaml:"proxy-args" json:"-" aw:"unsupported=warn" doc:"remove it: no proxy container is started"`
	// Relayed marks an HTTP server that the agent reaches through the gateway, because it listens on the runner itself.
	Relayed bool `json:"relayed,omitempty" yaml:"-"`
}

// Auth is how the gateway authenticates to an HTTP server.
type Auth struct {
	Type     string `json:"type" aw:"required,enum=github-oidc" doc:"github-oidc sends the job's OIDC token as a bearer token."`
	Audience string `json:"audience,omitempty" doc:"The token's audience. Default: the server's URL."`
}

// Header is one HTTP header as the user wrote it, expressions included.
type Header struct {
	Name, Value string
	Pos         diag.Pos
}

// Headers keeps the order in which headers were written.
type Headers []Header

// DecodeNode implements [decode.Custom].
func (h *Headers) DecodeNode(d *decode.Decoder, n *tree.Node) {
	var values map[string]string
	d.Decode(n, &values)
	for _, field := range n.Entries() {
		value := strings.TrimSpace(values[field.Key])
		switch {
		case !isName(field.Key):
			d.Errorf(field.Pos, "%q is not a header name", field.Key).As(diag.TypeParse).Fix(`use letters, digits, "-" and "_"`)
		case strings.ContainsAny(blank(value), "\r\n\x00"):
			d.Errorf(field.Pos, "the header %q has a line break in its value", field.Key).As(diag.TypeParse).Fix("write the value on one line")
		case slices.ContainsFunc(*h, func(other Header) bool { return strings.EqualFold(other.Name, field.Key) }):
			d.Errorf(field.Pos, "the header %q is given twice", field.Key).As(diag.TypeParse).Fix("header names ignore case: keep one")
		default:
			*h = append(*h, Header{Name: field.Key, Value: value, Pos: field.Pos})
		}
	}
}

// Shapes implements [decode.Shaped].
func (Headers) Shapes() []any { return []any{map[string]string{}} }

// isName reports whether text is safe as a path segment, a command's name and a key in any engine's configuration.
func isName(text string) bool {
	return ascii.IsWord(text, "-_") && text[0] != '-'
}

// hole stands for an expression in text that is checked before the expression's value is known.
const hole = "0000"

func blank(text string) string { return expr.Replace(text, func(expr.Span) string { return hole }) }

// address parses the URL with its expressions blanked. known is false when the host depends on one.
func (c *Custom) address() (address *url.URL, known bool) {
	address, err := url.Parse(blank(c.URL))
	if err != nil {
		return &url.URL{}, false
	}
	before, _, _ := strings.Cut(c.URL, expr.Open)
	return address, address.Host != "" && (strings.Contains(before, address.Hostname()) || !strings.Contains(address.Hostname(), hole))
}

func (c *Custom) resolve(name string, context Context, diags *diag.List) *Custom {
	resolved := *c
	c = &resolved
	if !isName(name) {
		diags.Errorf(c.At(), "%q cannot name an MCP server", name).As(diag.TypeParse).Fix(`use letters, digits, "-" and "_"`)
	}
	kinds := slices.DeleteFunc([]string{c.URL, c.Command, c.Container}, func(text string) bool { return text == "" })
	switch {
	case len(kinds) != 1:
		diags.Errorf(c.At(), "the MCP server %q needs exactly one of url, command and container", name).
			Fix("give url for an HTTP server, command for a program, or container for an image")
	case c.Type != "" && (c.Type == "http") != (c.URL != ""):
		diags.Errorf(c.At("type"), "the MCP server %q has type %s, which does not fit its other keys", name, c.Type).Fix("remove type: it follows from url, command or container")
	case c.URL != "":
		c.refuse(name, "an HTTP", diags, "args", "entrypoint", "entrypointArgs", "mounts", "version", "env", "allowed-domains")
		c.resolveHTTP(name, context, diags)
	default:
		c.refuse(name, "a stdio", diags, "headers", "auth")
		c.resolveProcess(name, diags)
	}
	return c
}

func (c *Custom) refuse(name, kind string, diags *diag.List, keys ...string) {
	for _, key := range keys {
		if c.Node().Get(key) != nil {
			diags.Errorf(c.At(key), "%q is %s server, to which %s does not apply", name, kind, key).Fix("remove %s", key)
		}
	}
}

func (c *Custom) resolveHTTP(name string, context Context, diags *diag.List) {
	address, known := c.address()
	if !strings.HasPrefix(c.URL, expr.Open) && (address.Scheme != "https" && address.Scheme != "http" || address.Host == "") {
		diags.Errorf(c.At("url"), "the url of the MCP server %q is not an HTTP address", name).As(diag.TypeParse).Fix("write it as https://host/path")
	}
	// The sandbox has a loopback of its own, and a host that is only known at run time cannot join the allow-list.
	local := slices.Contains([]string{"localhost", "127.0.0.1", "::1", "host.docker.internal"}, address.Hostname())
	c.Relayed = (local || !known) && len(c.Headers) == 0
	if c.Auth != nil && context.Permissions[permission.IDToken] != permission.Write {
		diags.Errorf(c.At("auth"), "the MCP server %q needs an OIDC token, which the workflow may not request", name).Fix(`add "id-token: write" under permissions`)
	}
}

func (c *Custom) resolveProcess(name string, diags *diag.List) {
	if c.Container == "" {
		c.refuse(name, "not a container", diags, "entrypoint")
	} else if c.Version != "" {
		c.Container += ":" + c.Version
	}
	if strings.HasPrefix(c.Container, "-") || strings.ContainsAny(blank(c.Container), " \t\n") {
		diags.Errorf(c.At("container"), "%q is not an image name", c.Container).As(diag.TypeParse).Fix("write the name alone, and put options for docker run under args")
	}
	for _, mount := range c.Mounts {
		if parts := strings.Split(blank(mount), ":"); len(parts) != 3 || slices.Contains(parts, "") || parts[2] != "ro" && parts[2] != "rw" {
			diags.Errorf(c.At("mounts", mount), "%q is not a mount", mount).As(diag.TypeParse).Fix("write source:destination:ro or source:destination:rw")
		}
	}
	c.Args, c.EntrypointArgs, c.Mounts = withRunnerPaths(c.Args), withRunnerPaths(c.EntrypointArgs), withRunnerPaths(c.Mounts)
	c.Env = resolveEnv(c.Origin, c.Env, diags)
	checkDomains(c.Origin, c.AllowedDomains, diags)
}

func checkDomains(origin decode.Origin, domains []string, diags *diag.List) {
	for _, entry := range domains {
		sandbox.CheckEntry(entry, origin.At("allowed-domains", entry), diags)
	}
}

// withRunnerPaths turns the shell-style references to the runner's folders into expressions. No shell sees these texts.
func withRunnerPaths(texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		if strings.Contains(text, "${") {
			texts[i] = strings.NewReplacer(
				`\${GITHUB_WORKSPACE}`, "${{ github.workspace }}", "${GITHUB_WORKSPACE}", "${{ github.workspace }}",
				`\${RUNNER_TEMP}`, "${{ runner.temp }}", "${RUNNER_TEMP}", "${{ runner.temp }}",
			).Replace(text)
		}
	}
	return texts
}

// resolveEnv checks an environment's names. A value that is just ${NAME} passes on the job's variable.
func resolveEnv(origin decode.Origin, env map[string]string, diags *diag.List) map[string]string {
	env = maps.Clone(env)
	for name, value := range env {
		if !isName(name) || strings.Contains(name, "-") {
			diags.Errorf(origin.At("env", name), "%q cannot name an environment variable", name).As(diag.TypeParse).Fix(`use letters, digits and "_"`)
		}
		value = withRunnerPaths([]string{value})[0]
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(value, `\`), "${"); ok && strings.HasSuffix(rest, "}") && isName(rest[:len(rest)-1]) {
			value = expr.Wrap("env." + rest[:len(rest)-1])
		}
		env[name] = value
	}
	return env
}

// Kind is "http", "stdio" or "container".
func (c *Custom) Kind() string {
	switch {
	case c.Container != "" && c.URL == "":
		return "container"
	case c.Command != "" && c.URL == "":
		return "stdio"
	}
	return "http" // Also when the address is a secret that is not set.
}

// target says where the server is, without arguments, credentials, query or the value of any expression.
func (c *Custom) target() string {
	text := expr.Replace(cmp.Or(c.URL, c.Container, c.Command), func(expr.Span) string { return "***" })
	if c.URL == "" {
		program, _, _ := strings.Cut(text, " ")
		return program
	}
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end]
	}
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
	}
	return text
}
