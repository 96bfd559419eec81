// Package tools describes what an agent may use: the built-in tools, users' MCP servers and inline
// scripts. It resolves the frontmatter into a [Set], which is the plan's "tools" section.
package tools

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Builtin holds the keys of the top-level "tools", apart from the memories.
type Builtin struct {
	GitHub           *GitHub           `yaml:"github" doc:"Read access to GitHub. On by default."`
	Bash             *Bash             `yaml:"bash" doc:"Shell commands that the agent may run: true, false or a list. Default: all."`
	Edit             *Toggle           `yaml:"edit" doc:"Lets the agent change files in the workspace. On by default."`
	WebFetch         *Toggle           `yaml:"web-fetch" doc:"Lets the agent fetch pages from allowed domains."`
	WebSearch        *Toggle           `yaml:"web-search" doc:"Lets the agent use its engine's web search."`
	Playwright       *Playwright       `yaml:"playwright" doc:"A headless browser."`
	AgenticWorkflows *AgenticWorkflows `yaml:"agentic-workflows" doc:"The gh-aw MCP server, for inspecting workflows and their runs."`
	CLIProxy         bool              `yaml:"cli-proxy" doc:"Offers MCP servers as shell commands, which keeps their schemas out of the model's context."`
	Timeout          decode.Int        `yaml:"timeout" aw:"min=1" doc:"Seconds that one tool call may take."`
	StartupTimeout   decode.Int        `yaml:"startup-timeout" aw:"min=1" doc:"Seconds that an MCP server may take to start. Default: 120."`
	Linear           *Linear           `yaml:"linear" doc:"Read access to Linear."`
	Jira             *Jira             `yaml:"jira" doc:"Read access to Jira."`
	Profile          *tree.Node        `yaml:"profile" aw:"unsupported=error" doc:"declare the toolchain under runtimes, its commands under tools.bash and its server under mcp-servers"`
	DriveMemory      *tree.Node        `yaml:"drive-memory" aw:"unsupported=error" doc:"use cache-memory or repo-memory"`
	Serena           *tree.Node        `yaml:"serena" aw:"unsupported=error" doc:"run \"gh aw fix --write\", which imports Serena as an MCP server"`
	WorkQueue        *tree.Node        `yaml:"work-queue" aw:"unsupported=error" doc:"a workflow cannot be a producer, dispatcher or worker of a work queue here: keep the queue in issues or in repo-memory, or compile this workflow with github/gh-aw"`
	QMD              *tree.Node        `yaml:"qmd" aw:"unsupported=error" doc:"declare a search server under mcp-servers instead"`
}

// Toggle is a tool that has no settings.
type Toggle struct {
	decode.Origin
	decode.Switch
}

func (t *Toggle) or(fallback bool) bool {
	if t == nil {
		return fallback
	}
	return !t.Off
}

// AgenticWorkflows is gh-aw's own MCP server.
type AgenticWorkflows struct {
	decode.Origin
	decode.Switch
	AllowWriteTools bool `yaml:"allow-write-tools" doc:"Lets its tools change workflow files in the workspace and run scanners."`
}

// Bash is the allow-list of shell commands.
type Bash struct {
	decode.Origin
	decode.Switch
	Allowed []string `yaml:"allowed" aw:"short" doc:"Commands, such as \"git status\" or \"npm *\"; * allows all."`
}

// Limits reports whether some commands are allowed and others are not.
func (b *Bash) Limits() bool {
	return b != nil && len(b.Allowed) > 0 && !slices.Contains(b.Allowed, "*") && !slices.Contains(b.Allowed, ":*")
}

// List is a list of names that may also be written as one text, separated by commas or lines.
// That lets an expression supply it.
type List []string

// UnmarshalJSON splits each item, once expressions have been substituted.
func (l *List) UnmarshalJSON(data []byte) error {
	var items []string
	err := json.Unmarshal(data, &items)
	*l = splitList(strings.Join(items, ","))
	return err
}

func splitList(text string) List {
	list := List{}
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if name = strings.TrimSpace(name); name != "" {
			list = append(list, name)
		}
	}
	return list
}
