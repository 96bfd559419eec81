package sandbox

import (
	"path"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Config is the top-level key "sandbox". A nil *Config stands for the defaults.
type Config struct {
	Type    string     `yaml:"type" aw:"short,enum=default|awf|srt|sandbox-runtime" doc:"Every value selects the built-in sandbox."`
	Agent   Agent      `yaml:"agent" doc:"The agent's sandbox; false turns its firewall off."`
	Options Options    `yaml:"config" doc:"Same as sandbox.agent.config."`
	MCP     GatewayKey `yaml:"mcp" doc:"Settings of the MCP gateway."`
}

// Agent is the key "sandbox.agent".
type Agent struct {
	decode.Origin
	decode.Switch
	ID             string            `yaml:"id" aw:"short,enum=awf|default|srt|sandbox-runtime" doc:"Every value selects the built-in sandbox."`
	Type           string            `yaml:"type" aw:"enum=awf|default" doc:"Same as id."`
	Runtime        string            `yaml:"runtime" doc:"docker and docker-sudo-iptables both select the built-in sandbox."`
	Version        string            `yaml:"version" aw:"unsupported=warn" doc:"The sandbox is part of gh-aw, so the lock's pin of gh-aw fixes its version; remove the key."`
	Mounts         []string          `yaml:"mounts" doc:"Files and folders of the runner to show to the agent, as source:target:ro or source:target:rw."`
	Env            map[string]string `yaml:"env" doc:"Environment variables for the agent, like engine.env."`
	AllowHostPorts []int             `yaml:"allow-host-ports" aw:"min=1,max=65535" doc:"TCP ports of the runner that the agent may connect to."`
	Options        Options           `yaml:"config" doc:"File access."`
	Command        string            `yaml:"command" aw:"unsupported=error" doc:"The sandbox is built in and cannot be replaced; remove the key."`
	Args           []string          `yaml:"args" aw:"unsupported=error" doc:"The built-in sandbox takes no firewall arguments; use mounts, allow-host-ports or network."`
	LogLevel       string            `yaml:"log-level" aw:"unsupported=warn" doc:"The proxy logs every request."`
	Memory         string            `yaml:"memory" aw:"unsupported=warn" doc:"The agent may use all of the runner's memory."`
	Platform       string            `yaml:"platform" aw:"unsupported=warn" doc:"The kind of GitHub is read from the runner."`
	Images         *tree.Node        `yaml:"images" aw:"unsupported=warn" doc:"The sandbox uses no images."`
	RuntimeInstall bool              `yaml:"runtime-install" aw:"unsupported=warn" doc:"bubblewrap is installed only where it is missing."`
	CACert         string            `yaml:"ca-cert" aw:"unsupported=error" doc:"Add the certificate to the runner's own roots, or name a bundle in SSL_CERT_FILE."`
	Targets        *tree.Node        `yaml:"targets" aw:"unsupported=error" doc:"The engine's key is sent in the header that the engine uses; put other headers in engine.env."`
	NVX            *tree.Node        `yaml:"nvx" aw:"unsupported=error" doc:"There is no microVM sandbox; remove the key."`
	ModelFallback  decode.Bool       `yaml:"model-fallback" doc:"Only false is honoured: a model that is not available is never replaced."`
	TokenSteering  decode.Bool       `yaml:"token-steering" doc:"Only false is honoured: budgets are enforced without notices to the model."`
}

// Options is the key "sandbox.agent.config".
type Options struct {
	Filesystem       Files      `yaml:"filesystem" doc:"Paths to open or close. Relative ones start at the workspace."`
	IgnoreViolations *tree.Node `yaml:"ignore-violations" aw:"unsupported=warn" doc:"Refused file access is not reported, so there is nothing to ignore."`
	WeakerNested     bool       `yaml:"enable-weaker-nested-sandbox" aw:"unsupported=warn" doc:"The sandbox has one strength; remove the key."`
}

// Files changes what the agent may do with paths.
type Files struct {
	AllowWrite []string `yaml:"allow-write" json:"allow-write,omitempty" doc:"Paths that the agent may write, besides the workspace, its home and /tmp."`
	DenyWrite  []string `yaml:"deny-write" json:"deny-write,omitempty" doc:"Paths that the agent may only read."`
	DenyRead   []string `yaml:"deny-read" json:"deny-read,omitempty" doc:"Paths that look empty to the agent."`
}

// GatewayKey is the key "sandbox.mcp". The gateway is part of gh-aw and is reachable only from the sandbox.
type GatewayKey struct {
	KeepaliveInterval int        `yaml:"keepalive-interval" aw:"unsupported=warn" doc:"Engines talk to HTTP servers themselves and reopen a session that has expired."`
	Port              int        `yaml:"port" aw:"unsupported=warn" doc:"The gateway uses no port of the runner."`
	APIKey            string     `yaml:"api-key" aw:"unsupported=warn" doc:"Only the sandbox can reach the gateway, so it needs no key."`
	AgentID           string     `yaml:"agent-id" aw:"unsupported=warn" doc:"Only the sandbox can reach the gateway, so it needs no identity."`
	Domain            string     `yaml:"domain" aw:"unsupported=warn" doc:"The gateway is at 127.0.0.1 inside the sandbox."`
	Entrypoint        string     `yaml:"entrypoint" aw:"unsupported=warn" doc:"The gateway is built in and runs in no container."`
	Args              []string   `yaml:"args" aw:"unsupported=warn" doc:"The gateway is built in and runs in no container."`
	EntrypointArgs    []string   `yaml:"entrypoint-args" aw:"unsupported=warn" doc:"The gateway is built in and runs in no container."`
	Mounts            []string   `yaml:"mounts" aw:"unsupported=warn" doc:"Give mounts to the server that needs them."`
	Env               *tree.Node `yaml:"env" aw:"unsupported=warn" doc:"Give variables to the server that needs them."`
}

// Check implements [decode.Checker].
func (a *Agent) Check(diags *diag.List) {
	const remedy = `remove "runtime" to use the built-in bubblewrap sandbox`
	switch a.Runtime {
	case "", "docker", "docker-sudo-iptables":
	case "gvisor":
		diags.Errorf(a.At("runtime"), "the gVisor sandbox (sandbox.agent.runtime: gvisor) is not supported").As(diag.TypeUnsupported).Fix(remedy)
	case "docker-sbx", "cloud-hypervisor", "firecracker", "nvx":
		diags.Errorf(a.At("runtime"), "a microVM sandbox (sandbox.agent.runtime: %s) is not supported", a.Runtime).As(diag.TypeUnsupported).Fix(remedy)
	default:
		diags.Errorf(a.At("runtime"), "unknown sandbox runtime %.60q", a.Runtime).Fix(remedy)
	}
	for _, mount := range a.Mounts {
		if _, ok := ParseMount(mount); !ok {
			diags.Errorf(a.At("mounts", mount), "%.80q is not a mount", mount).Fix(`write two absolute paths and a mode: "/host/data:/data:ro"`)
		}
	}
	for key, value := range map[string]decode.Bool{"model-fallback": a.ModelFallback, "token-steering": a.TokenSteering} {
		if value.Maybe(false) {
			diags.Warnf(diag.Low, a.At(key), "sandbox.agent.%s is always off", key).As(diag.TypeUnsupported).Fix("remove the key")
		}
	}
}

// CheckStrict applies the rules of strict mode.
func (c *Config) CheckStrict(diags *diag.List) {
	if c != nil && c.Agent.Off {
		diags.Errorf(c.Agent.At(), "strict mode does not allow turning the agent's firewall off").
			Fix(`list what the agent needs under network.allowed, or set "strict: false"`)
	}
}

// Settings is what the runtime needs of a [Config].
type Settings struct {
	// Open gives the agent the runner's network. Files and secrets stay protected.
	Open   bool     `json:"open-network,omitempty"`
	Mounts []string `json:"mounts,omitempty"`
	// Ports are the runner's TCP ports that the agent may connect to, as numbers or expressions.
	// PORT=HOST:PORT stands for one that leads to another host.
	Ports []string `json:"ports,omitempty"`
	// Scratch names the entries of /tmp that the workflow's own steps use.
	Scratch []string `json:"tmp,omitempty"`
	Files
}

// Settings resolves the configuration.
func (c *Config) Settings() Settings {
	if c == nil {
		return Settings{}
	}
	settings := Settings{Open: c.Agent.Off, Mounts: c.Agent.Mounts}
	for _, port := range c.Agent.AllowHostPorts {
		settings.Ports = append(settings.Ports, tree.Int(port).Value)
	}
	for _, files := range []Files{c.Options.Filesystem, c.Agent.Options.Filesystem} {
		settings.AllowWrite = append(settings.AllowWrite, files.AllowWrite...)
		settings.DenyWrite = append(settings.DenyWrite, files.DenyWrite...)
		settings.DenyRead = append(settings.DenyRead, files.DenyRead...)
	}
	return settings
}

// Mount shows a file or folder of the runner inside a sandbox.
type Mount struct {
	// Source is the path on the runner. If it is empty, Target is hidden.
	Source string
	// Target is the path inside; by default, Source.
	Target   string
	Writable bool
}

// ParseMount reads "source:target:ro" or "source:target:rw". A path may start with an expression.
func ParseMount(text string) (Mount, bool) {
	parts := strings.Split(text, ":")
	rooted := func(p string) bool { return path.IsAbs(p) || strings.HasPrefix(p, "${{") }
	if len(parts) != 3 || !rooted(parts[0]) || !rooted(parts[1]) || parts[2] != "ro" && parts[2] != "rw" {
		return Mount{}, false
	}
	return Mount{Source: parts[0], Target: parts[1], Writable: parts[2] == "rw"}, true
}
