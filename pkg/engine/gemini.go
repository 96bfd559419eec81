package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ghaw/gh-aw/pkg/tree"
)

func gemini() *Engine {
	return &Engine{
		ID: "gemini", Name: "Google Gemini CLI", Package: "@google/gemini-cli", Version: "0.72.0",
		Providers: []string{"google", "gemini"},
		Keys:      []string{"GEMINI_API_KEY"}, Secrets: []string{"GEMINI_API_KEY"},
		Bases: []string{"GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE_URL"}, Base: "https://generativelanguage.googleapis.com",
		configFile: "$RUNNER_TEMP/gh-aw/settings.json", configure: geminiConfig, launch: geminiLaunch, read: geminiRead,
		agentFile: ".gemini/agents/%s.md", SkillDir: ".gemini/skills",
	}
}

func geminiConfig(servers []server) string {
	return jsonConfig(servers, func(s server) []tree.Field {
		// Without "trust", a server's tools are silently withheld from the model.
		fields := []tree.Field{tree.S("httpUrl", s.url), tree.F("headers", s.headersNode()), tree.F("trust", tree.Bool(true))}
		if s.allowed != nil {
			fields = append(fields, tree.F("includeTools", tree.Strings(s.allowed...)))
		}
		return fields
	})
}

func geminiLaunch(r Run) Launch {
	settings := &tree.Node{}
	if settings.UnmarshalJSON([]byte(r.MCPConfig)) != nil {
		settings = tree.Map()
	}
	// Only the declared servers run, whatever the repository's own settings add.
	names := []string{"none"}
	for _, s := range r.Tools.Servers() {
		names = append(names, s.Name)
	}
	// On Actions, Gemini keeps all but a few variables from its commands, even those that name the proxy.
	security := tree.Map(tree.F("auth", tree.Map(tree.S("selectedType", "gemini-api-key"))),
		tree.F("environmentVariableRedaction", tree.Map(tree.F("allowed", tree.Strings(r.Variables...)))))
	settings = settings.With("security", security).With("privacy", tree.Map(tree.F("usageStatisticsEnabled", tree.Bool(false))))
	text, _ := settings.MarshalJSON()
	l := Launch{
		Args:  []string{"--output-format=stream-json", "--skip-trust", "--allowed-mcp-server-names=" + strings.Join(names, ",")},
		Env:   []string{"GOOGLE_GEMINI_BASE_URL=" + r.BaseURL, "GEMINI_CLI_NO_RELAUNCH=true"},
		Files: map[string]string{".gemini/settings.json": string(text), ".gemini/policies/gh-aw.toml": geminiPolicy(r)},
	}
	for _, dir := range r.Dirs {
		l.flag("--include-directories", dir)
	}
	l.flag("--model", r.ModelID)
	l.Args = append(l.Args, r.Args...)
	return l
}

func geminiPolicy(r Run) string {
	var b strings.Builder
	rule := func(allow bool, more string, names ...string) {
		decision := map[bool]string{true: "allow", false: "deny"}[allow]
		fmt.Fprintf(&b, "[[rule]]\ntoolName = %s\ndecision = %q\npriority = 100\n%s\n", quoteAll(names), decision, more)
	}
	rule(r.Tools.Edit, "", "write_file", "replace")
	rule(false, "", "web_fetch")
	rule(r.Tools.WebSearch, "", "google_web_search")
	shell := "allowRedirection = true\nallowCommandSubstitution = true\n"
	if r.limitsShell() {
		prefixes := r.commands()
		for i, prefix := range prefixes {
			prefixes[i] = strings.TrimSuffix(prefix, "*")
		}
		shell += "commandPrefix = " + quoteAll(prefixes) + "\n"
	}
	rule(len(r.Tools.Bash) > 0, shell, "run_shell_command")
	return b.String()
}

func geminiRead(line []byte, outcome *Outcome) {
	switch event := parse[struct {
		Type, Role, Content, Status, Message string
		Error                                struct{ Message string }
	}](line); event.Type {
	case "message":
		// A message comes in pieces.
		if event.Role == "assistant" {
			outcome.Answer += event.Content
		}
	case "tool_use":
		outcome.Answer = ""
	case "error":
		outcome.Error = event.Message
	case "result":
		outcome.Failed, outcome.Error = event.Status != "success", cmp.Or(event.Error.Message, outcome.Error)
	}
}
