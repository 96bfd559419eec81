package tools

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/tree"
)

func resolve(frontmatter string, c Context) (*Set, diag.List) {
	var source struct {
		Tools   Builtin `yaml:"tools"`
		Servers Servers `yaml:"mcp-servers"`
		Scripts Scripts `yaml:"mcp-scripts"`
	}
	var diags diag.List
	if root := tree.Parse([]byte(frontmatter), "w.md", 1, &diags); root != nil {
		decode.Into(root, &source, &diags)
	}
	return Resolve(source.Tools, source.Servers, source.Scripts, c, &diags), diags.Sorted()
}

const everything = `
tools:
  github: {toolsets: [repos], allowed: [get_commit, {name: search_code, max-calls: 2}], allowed-repos: public, min-integrity: approved, trusted-users: "a, b"}
  bash: [make]
  web-fetch:
  playwright:
  agentic-workflows: true
  timeout: ${{ inputs.limit }}
mcp-servers:
  datadog:
    url: https://user:pw@MCP.example.com/mcp?key=${{ secrets.KEY }}
    headers: {DD_SITE: "${{ secrets.SITE || 'datadoghq.com' }}", Literal: hush}
    allowed: [search]
  local: {url: "http://localhost:8765/mcp", allowed: ["*"]}
  notion: {container: mcp/notion, version: 2, mounts: ['\${GITHUB_WORKSPACE}:/w:ro'], env: {T: "${{ secrets.T || 'none' }}", PASS: "${PASS}"}}
  uv: {command: uvx, args: [--key, hush], allowed: [], allowed-domains: []}
mcp-scripts:
  hi: {description: d, inputs: {n: {type: number, default: 1}}, run: echo $INPUT_N, allowed-domains: [go]}
`

func resolveEverything(t *testing.T) *Set {
	set, diags := resolve(everything, Context{Permissions: permission.Reads("actions", "contents"), HasSafeOutputs: true})
	if len(diags) > 0 {
		t.Fatal(diags[0].Render(""))
	}
	return set
}

// Locks that are committed hold this text, and newer runtimes must go on reading it.
func TestThePlanIsFrozen(t *testing.T) {
	const want = `{
  "version": 1,
  "tools": {
    "bash": ["make"],
    "edit": true,
    "github": {"toolsets": ["repos"], "allowed": [{"name": "get_commit"}, {"name": "search_code", "max-calls": 2}], "allowed-repos": ["public"], "min-integrity": "approved", "trusted-users": ["a, b"]},
    "safe-outputs": true,
    "agentic-workflows": true,
    "fetch-server": true,
    "playwright": {"mode": "cli", "browsers": ["chromium"]},
    "timeout": "${GH_AW_X_INPUTS_LIMIT}",
    "mcp-servers": {"datadog": {"url": "https://user:pw@MCP.example.com/mcp?key=${GH_AW_X_SECRETS_KEY_53C2EBB1}", "allowed": ["search"]}, "local": {"url": "http://localhost:8765/mcp", "relayed": true}, "notion": {"container": "mcp/notion:2", "mounts": ["${GH_AW_X_GITHUB_WORKSPACE}:/w:ro"], "env": {"PASS": "${GH_AW_X_ENV_PASS_BC1C49F0}", "T": "${GH_AW_X_SECRETS_T_E33BB378}"}}, "uv": {"command": "uvx", "args": ["--key", "hush"], "allowed": [], "allowed-domains": []}},
    "mcp-scripts": {"hi": {"description": "d", "inputs": {"n": {"type": "number", "default": 1}}, "run": "echo $$INPUT_N", "allowed-domains": ["go"]}},
    "secrets": ["${GH_AW_X_SECRETS_KEY_53C2EBB1}", "${GH_AW_X_SECRETS_T_B032C63A}"]
  }
}
`
	var builder plan.Builder
	if err := builder.Add(plan.Tools, resolveEverything(t)); err != nil || builder.String() != want {
		t.Fatalf("%v\n%s", err, builder.String())
	}
	env := map[string]string{plan.Variable: want, plan.VariableName("inputs.limit"): "30", "GH_AW_GITHUB_TRUSTED_USERS": "c\nd,"}
	getenv := func(name string) string { return env[name] }
	loaded, err := plan.Load(getenv)
	var set Set
	if err != nil || loaded.Decode(plan.Tools, &set) != nil {
		t.Fatal("the plan does not load", err)
	}
	if got := fmt.Sprint(set.Timeout.Value, set.Policy(getenv).TrustedUsers, set.Policy(getenv).BlockedUsers, set.Custom["uv"].Allowed == nil, set.Scripts["hi"].Run); got != "30 [a b c d] [] falseecho $INPUT_N" {
		t.Error(got)
	}
}

func TestViews(t *testing.T) {
	set := resolveEverything(t)
	var servers []string
	for _, server := range set.Servers() {
		servers = append(servers, fmt.Sprint(server.Name, " ", server.Gateway, " ", len(server.Headers)))
	}
	const want = "[agenticworkflows true 0 datadog false 2 github true 0 local true 0 mcpscripts true 0 notion true 0 safeoutputs true 0 uv true 0 webfetch true 0] [mcp.example.com] mcp/notion:2"
	if got := fmt.Sprint(servers, " ", set.Hosts(), " ", set.Images()[0].Name); got != want {
		t.Error(got)
	}
	rows, _ := json.Marshal(set.Rows())
	if text := string(rows); !strings.Contains(text, `"target":"https://MCP.example.com/mcp"`) || !strings.Contains(text, "DD_SITE") ||
		slices.ContainsFunc([]string{"hush", "secrets", "pw", "datadoghq", "key"}, func(word string) bool { return strings.Contains(text, word) }) {
		t.Error(text)
	}
}

func TestHostedShorthands(t *testing.T) {
	set, diags := resolve(`tools: {github: false, linear: {allowed: ["*"]}, jira: {auth: {token: "${{ secrets.J }}"}, allowed: ["*"]}}`, Context{})
	jira, linear := set.Servers()[0], set.Servers()[1]
	got := fmt.Sprintln(len(diags), set.Hosts(), jira.Headers[0].Value, len(jira.Allowed), linear.Headers[0].Value, linear.Allowed == nil)
	if got != "0 [mcp.atlassian.com mcp.linear.app] Bearer ${{ secrets.J }} 9 Bearer ${{ secrets.LINEAR_API_KEY }} true\n" {
		t.Error(got)
	}
}

func TestLinearToolsets(t *testing.T) {
	for settings, want := range map[string]string{
		"{toolsets: [teams, cycles]}":                      "[list_cycles get_team list_teams] 0",
		`{toolsets: teams, allowed: ["*"]}`:                "[get_team list_teams] 0",
		`{allowed: ["get_issue*", list_releases]}`:         "[get_issue get_issue_status list_releases] 0",
		"{toolsets: teams, allowed: [get_team, get_user]}": "[get_team] 1",
	} {
		set, diags := resolve("tools: {github: false, linear: "+settings+"}", Context{})
		if got := fmt.Sprint(set.Servers()[0].Allowed, len(diags)); got != want {
			t.Errorf("%s: got %s", settings, got)
		}
	}
}

func TestShellDefaults(t *testing.T) {
	for _, test := range []struct {
		tools      string
		git        bool
		has, lacks string
	}{
		{"{}", false, "*", "cat"},
		{"{bash: true}", true, "*", "git status"},
		{`{bash: [ls, ":*"]}`, false, "*", "ls"},
		{"{bash: false}", false, "", "cat"},
		{"{bash: []}", false, "", "cat"},
		{"{bash: false}", true, "git commit:*", "*"},
		{"{bash: [make]}", false, "cat", "gh:*"},
		{"{bash: [make], github: {mode: gh-proxy}}", false, "gh:*", "*"},
		{"{bash: [make], cli-proxy: true}", false, "safeoutputs:*", "github:*"},
		{"{bash: [make], playwright: }", false, "playwright-cli:*", "*"},
	} {
		set, _ := resolve("tools: "+test.tools, Context{NeedsGit: test.git, HasSafeOutputs: true})
		if commands := set.Commands(); slices.Contains(commands, test.has) != (test.has != "") || slices.Contains(commands, test.lacks) {
			t.Errorf("%s: %q", test.tools, commands)
		}
	}
	set, _ := resolve("tools: {bash: false, cli-proxy: true, github: {mode: gh-proxy}, playwright: }", Context{})
	if servers := set.Servers(); len(servers) != 2 || strings.Contains(set.Instructions(), "command") {
		t.Errorf("without a shell: %v, %s", servers, set.Instructions())
	}
}

func TestDiagnostics(t *testing.T) {
	for source, want := range map[string]string{
		"tools: {github: {toolsets: [isues]}}":                                         `error 1:29 unknown GitHub toolset "isues"`,
		"tools: {github: {toolsets: [issues]}}":                                        "warning medium 1:18 the GitHub toolsets read issues",
		"tools: {github: {toolsets: [default]}}":                                       "warning low 1:18 the GitHub toolsets read contents, issues, pull-requests",
		"tools: {github: {read-only: false}}":                                          "error 1:18 the GitHub tools cannot write",
		"tools: {github: {allowed-repos: ['*/x']}}":                                    `error 1:34 "*/x" is not a repository pattern`,
		"tools: {github: {private-to-public-flows: allow}}":                            "error 1:18 strict mode",
		"tools: {github: {endorsement-reactions: [HEART]}}":                            "error 1:9 endorsement and disapproval reactions need",
		"tools: {agentic-workflows: }":                                                 "error 1:9 the agentic-workflows tool reads runs",
		"tools: {playwright: {version: v1.52.0}}":                                      "warning low 1:22 v1.52.0 is a version of Playwright's library",
		"tools: {jira: {auth: {token: '${{ secrets.J }}'}, allowed: [editJiraIssue]}}": `error 1:61 "editJiraIssue" is not a tool that reads Jira`,
		"mcp-servers: {a: }":                                                           `error 1:15 the MCP server "a" needs exactly one of`,
		"mcp-servers: {github: {command: x}}":                                          `error 1:15 "github" is the name of a built-in`,
		"mcp-servers: {../a: {command: x}}":                                            `error 1:15 "../a" cannot name an MCP server`,
		"mcp-servers: {a: {url: ftp://x}}":                                             "error 1:19 the url of",
		"mcp-servers: {a: {command: x, headers: {A: b}}}":                              `error 1:31 "a" is a stdio server, to which headers`,
		`mcp-servers: {a: {url: "https://x", headers: {A: "b\nC: d"}}}`:                `error 1:47 the header "A" has a line break`,
		"mcp-servers: {a: {url: 'https://x', auth: {type: github-oidc}}}":              `error 1:37 the MCP server "a" needs an OIDC token`,
		"mcp-servers: {a: {container: --privileged}}":                                  `error 1:19 "--privileged" is not an image name`,
		"mcp-servers: {a: {container: x, mounts: ['/a:/b']}}":                          `error 1:42 "/a:/b" is not a mount`,
		"mcp-scripts: {a: {description: d, run: x, py: y}}":                            `error 1:15 the script "a" needs exactly one of`,
		"mcp-scripts: {a: {description: d, run: 'x ${{ secrets.A }}'}}":                "error 1:40 ${{ secrets.A }} would become part of the code",
		"mcp-scripts: {a: {description: d, run: 'x ${{ github.event.issue.body }}'}}":  "error 1:40 ${{ github.event.issue.body }} would become part",
	} {
		_, diags := resolve(source, Context{Strict: true})
		var got []string
		for _, d := range diags {
			severity := ""
			if !d.Fatal {
				severity = " " + string(d.Severity)
			}
			if got = append(got, fmt.Sprintf("%s%s %d:%d %s", d.Level(), severity, d.Line, d.Column, d.Message)); d.Remedy == "" {
				t.Errorf("%s: no remedy", d.Message)
			}
		}
		if !slices.ContainsFunc(got, func(line string) bool { return strings.HasPrefix(line, want) }) {
			t.Errorf("%s\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestNoRowShowsACredential(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 500 {
		address := "https://" + pick("", "hush@", "u:hush@", "u:hush@hush@") + pick("example.com", "${{ secrets.hush }}", "[::1]:8") +
			pick("", "/", "/a@b", "/${{ secrets.A || 'hush?/' }}") + pick("", "?k=hush", "#hush", "?k=a@hush/hush")
		set, _ := resolve(fmt.Sprintf("mcp-servers: {a: {url: %q}}", address), Context{})
		if target := set.Rows()[0].Target; strings.Contains(target, "hush") || !strings.HasPrefix(target, "https://") {
			t.Fatalf("%s shows as %s", address, target)
		}
	}
}

func FuzzResolve(f *testing.F) {
	f.Add(everything)
	f.Fuzz(func(t *testing.T, source string) {
		set, diags := resolve(source, Context{})
		set.Rows()
		set.Hosts()
		if err := new(plan.Builder).Add(plan.Tools, set); err != nil && !diags.HasErrors() {
			t.Fatal(err)
		}
	})
}
