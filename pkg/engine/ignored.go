package engine

import (
	"cmp"
	"slices"
	"strings"
)

// LacksSearch reports whether the engine is known to have no tool for web search. Copilot's comes from
// GitHub, so its pinned release has none with another provider.
func (c *Config) LacksSearch() bool {
	return c != nil && c.EngineID() == "copilot" && c.Env[CopilotProvider] != "" && c.Command == "" &&
		slices.Contains([]string{"", copilot().Version}, cmp.Or(c.Version, c.Runtime.Version))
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
