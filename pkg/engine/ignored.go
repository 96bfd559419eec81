package engine

import "strings"

// LacksSearch reports whether the engine has no tool for web search. Copilot's belongs to its built-in
// GitHub server, which stays off because it would bypass the filter on GitHub traffic.
func (c *Config) LacksSearch() bool {
	return c.EngineID() == "copilot" && (c == nil || c.Command == "")
}

// ShellBypass returns the setting that makes the engine run commands which tools.bash does not list, or "".
// Copilot and Codex have none, since a hook checks their commands.
func (c *Config) ShellBypass() string {
	var bypasses []string
	switch c.EngineID() {
	case "claude":
		if c.PermissionMode == "bypassPermissions" {
			return "permission-mode: bypassPermissions"
		}
		bypasses = []string{"--dangerously-skip-permissions", "--permission-mode bypassPermissions"}
	case "gemini":
		bypasses = []string{"--yolo", "-y", "--approval-mode yolo"}
	}
	for _, bypass := range bypasses {
		if strings.Contains(strings.ReplaceAll(" "+strings.Join(c.Args, " ")+" ", "=", " "), " "+bypass+" ") {
			return bypass
		}
	}
	return ""
}
