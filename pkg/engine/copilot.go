package engine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// CopilotProvider is the variable that makes Copilot use a model provider other than GitHub.
const CopilotProvider = "COPILOT_PROVIDER_BASE_URL"

func copilot() *Engine {
	return &Engine{
		ID: "copilot", Name: "GitHub Copilot CLI", Package: "@github/copilot", Version: "1.0.102",
		Providers: []string{"copilot", "github"},
		Keys:      []string{"COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"},
		Secrets:   []string{"COPILOT_GITHUB_TOKEN"},
		Bases:     []string{CopilotProvider, "GITHUB_COPILOT_BASE_URL"}, Base: "https://api.githubcopilot.com",
		options:    []string{"agent", "bare", "max-continuations"},
		configFile: "$HOME/.copilot/mcp-config.json", configure: copilotConfig, launch: copilotLaunch, read: copilotRead,
		agentFile: ".copilot/agents/%s.agent.md", SkillDir: ".copilot/skills",
	}
}

func copilotConfig(servers []server) string {
	return jsonConfig(servers, func(s server) []tree.Field {
		allowed := tree.Strings("*")
		if s.allowed != nil {
			allowed = tree.Strings(s.allowed...)
		}
		fields := []tree.Field{tree.S("type", "http"), tree.S("url", s.url), tree.F("headers", s.headersNode()), tree.F("tools", allowed)}
		if len(s.variables) == 0 {
			return fields
		}
		passthrough := tree.Map()
		for _, name := range s.variables {
			passthrough.Fields = append(passthrough.Fields, tree.S(name, `\${`+name+"}"))
		}
		return append(fields, tree.F("env", passthrough))
	})
}

func copilotLaunch(r Run) Launch {
	// Paths and addresses are the sandbox's to decide, which Copilot's own checks could only contradict.
	l := Launch{
		Args:  []string{"--output-format=json", "--disable-builtin-mcps", "--no-ask-user", "--allow-all-paths", "--allow-all-urls"},
		Env:   []string{"COPILOT_AUTO_UPDATE=false"},
		Files: map[string]string{".copilot/mcp-config.json": cmp.Or(r.MCPConfig, `{"mcpServers":{}}`)},
	}
	for _, dir := range r.Dirs {
		l.flag("--add-dir", dir)
	}
	l.flag("--model", r.ModelID)
	l.flag("--agent", r.Agent)
	if r.Bare {
		l.Args = append(l.Args, "--no-custom-instructions")
	}
	if continuations := r.MaxContinuations.Or(1); continuations > 1 {
		l.Args = append(l.Args, "--autopilot", "--max-autopilot-continues="+strconv.Itoa(continuations))
	}
	if r.Credential["COPILOT_GITHUB_TOKEN"] == "" {
		// Offline, Copilot asks nothing of GitHub.
		l.Env = append(l.Env, CopilotProvider+"="+r.BaseURL, "COPILOT_OFFLINE=true")
	} else {
		l.Env = append(l.Env, "COPILOT_API_URL="+r.BaseURL)
	}
	copilotTools(r, &l)
	l.Args = append(l.Args, r.Args...)
	return l
}

func copilotTools(r Run, l *Launch) {
	hidden := []string{"web_fetch", "fetch_copilot_cli_documentation"}
	offer := func(enabled bool, permission string, names ...string) {
		if enabled {
			l.flag("--allow-tool", permission)
		} else {
			hidden = append(hidden, names...)
		}
	}
	offer(r.Tools.Edit, "write", "create", "edit", "apply_patch")
	offer(r.Tools.WebSearch, "", "web_search")
	offer(len(r.Tools.Bash) > 0, "", "bash", "read_bash", "write_bash", "stop_bash", "list_bash")
	l.flag("--excluded-tools", strings.Join(hidden, ","))
	for _, s := range r.Tools.Servers() {
		l.flag("--allow-tool", s.Name)
	}
	if r.Tools.AnyCommand() {
		// Nothing less lets the shell redirect its output.
		l.Args = append(l.Args, "--allow-all-tools")
	}
	if !r.limitsShell() {
		return
	}
	// Copilot's own rules cannot match arguments, so they admit the programs and a hook checks the rest.
	for _, prefix := range r.commands() {
		if program, _, _ := strings.Cut(prefix, " "); !strings.ContainsAny(program, `'"(),`) {
			l.flag("--allow-tool", "shell("+strings.TrimSuffix(program, "*")+":*)")
		}
	}
	l.Args = slices.Compact(l.Args)
	hook, env := sandbox.CommandHook(r.commands())
	l.Env = append(l.Env, env)
	l.Files[".copilot/hooks/gh-aw.json"] = `{"version":1,"hooks":{"PreToolUse":[{"matcher":"Bash|bash","type":"command","bash":` + quote(hook) + "}]}}"
}

func copilotRead(line []byte, outcome *Outcome) {
	switch event := parse[struct {
		Type     string
		ExitCode int
		Data     struct {
			Content, Message string
			Servers          []serverStatus
		}
	}](line); event.Type {
	case "assistant.message":
		outcome.Answer = cmp.Or(event.Data.Content, outcome.Answer)
	case "session.mcp_servers_loaded":
		outcome.noteServers(event.Data.Servers)
	case "session.warning":
		// The agent would carry on without its tools, and the run would look like one with nothing to do.
		_, names, _ := strings.Cut(event.Data.Message, "blocked by policy:")
		for name := range strings.FieldsSeq(names) {
			outcome.FailedServers[strings.Trim(name, "',")] = "the organization's Copilot policy does not allow MCP servers"
		}
	case "session.error":
		outcome.Error = event.Data.Message
	case "result":
		outcome.Failed = event.ExitCode != 0
	}
}
