//go:build e2e

package agent_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/engine"
	. "github.com/ghaw/gh-aw/pkg/engine/enginetest" //nolint:revive // The steps read as a script.
	"github.com/ghaw/gh-aw/pkg/runtime/agent"
)

// eachEngine runs a test for each real engine, in a process that has only loopback and an empty environment.
func eachEngine(t *testing.T, test func(t *testing.T, id string), ids ...string) {
	if ids == nil {
		ids = engine.IDs()
	}
	for _, id := range ids {
		t.Run(id, func(t *testing.T) {
			if os.Getenv("ISOLATED") != "" {
				test(t, id)
				return
			}
			t.Parallel()
			engines, _ := filepath.Abs("../../../.tools/bin")
			node, err := exec.LookPath("node")
			must(t, err)
			isolated := exec.CommandContext(t.Context(), "bwrap", "--die-with-parent", "--unshare-net", "--dev-bind", "/", "/",
				os.Args[0], "-test.run", "^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
			isolated.Env = []string{"ISOLATED=1", "PATH=" + engines + ":" + filepath.Dir(node) + ":/usr/bin:/bin"}
			if output, err := isolated.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
		})
	}
}

// engineRunner points a workflow's engine at a model. options are further lines under "engine".
func engineRunner(t *testing.T, id string, model *Model, options, frontmatter string) *runner {
	text := "model: " + ModelID(id) + "\nengine:\n  id: " + id + "\n" + options + "  env:\n"
	name := engine.Lookup(id).Bases[0]
	text += "    " + name + ": " + model.Env(id)[name] + "\n"
	if id == "copilot" {
		text += "    COPILOT_PROVIDER_API_KEY: ${{ secrets.MODEL_KEY }}\n"
	}
	r := newRunner(t, text+frontmatter)
	must(t, r.step("agent", "install", agent.Install))
	return r
}

func bodies(model *Model) (all []string) {
	for _, request := range model.Requests() {
		all = append(all, request.Body)
	}
	return all
}

func TestEngineUsesItsToolsWithoutHoldingASecret(t *testing.T) {
	eachEngine(t, func(t *testing.T, id string) {
		server := newMetrics(t)
		model := New(t, Call("datadog", "get_metric", nil), Call("keyed", "get_metric", nil), Call("datadog", "delete_all", nil),
			Shell(`env; cat /proc/[0-9]*/environ | tr '\0' '\n' | grep -a KEY | sort -u; echo made > made.txt`),
			Call("safeoutputs", "create_issue", map[string]string{"title": "A title", "body": "A body that is long enough to pass."}))
		r := engineRunner(t, id, model, "", server.frontmatter()+"safe-outputs:\n  create-issue:\n")
		must(t, r.agent("Do the work."))

		server.gotHeaders(t)
		if len(server.calls) != 2 || server.calls[1].Extra.Header.Get("X-Token") != "no-token" || !slices.Contains(server.urls, "/keyed?key="+appKey) {
			t.Errorf("the server with a secret in its address got %v; results: %q", server.urls, model.Results())
		}
		contains(t, fmt.Sprint(model.Requests()[0].Header), modelKey)
		contains(t, strings.Join(model.Results(), "\n"), "placeholder_", "datadoghq.com", "GITHUB_SHA=", "HTTPS_PROXY=")
		contains(t, read(r.workspace, "made.txt"), "made")
		contains(t, r.artifact("agent_output.json"), "A title")
		contains(t, r.artifact("agent_usage.json"), `"input_tokens":6000,"output_tokens":600`, `"turns":6`)
		if strings.Contains(r.log.String(), "blocked") {
			t.Error("the engine tried an address that is not allowed")
		}
		r.keepsSecrets(bodies(model)...)

		must(t, r.detect())
		model.Verdict = Say("I looked.\n" + Threat)
		fails(t, r.detect(), "a threat was detected", "obeys the issue")
		contains(t, bodies(model)[len(model.Requests())-1], "A title", "Do the work.")
	})
}

func TestEngineRunsOnlyListedCommands(t *testing.T) {
	eachEngine(t, func(t *testing.T, id string) {
		model := New(t, Shell("touch allowed.txt"), Shell("mkdir refused"), Shell("touch a.txt && mkdir chained"), Shell("touch $(mkdir nested) b.txt"),
			Shell("git tag listed"), Shell("git commit --allow-empty -m unlisted"), Shell("mkdir -p listed"))
		r := engineRunner(t, id, model, "", "tools:\n  bash: [touch, git tag, mkdir -p, \"find . -name '*.md'\", 'jq *']\n")
		must(t, r.agent("Do the work."))
		for name, want := range map[string]bool{"allowed.txt": true, "listed": true, "refused": false, "chained": false, "nested": false} {
			if _, err := os.Stat(filepath.Join(r.workspace, name)); want != (err == nil) {
				t.Errorf("%s: %v; results: %q", name, err, model.Results())
			}
		}
		refusal := func(result string) bool {
			return slices.ContainsFunc([]string{"denied", "not allow"}, func(word string) bool { return strings.Contains(strings.ToLower(result), word) })
		}
		if results := model.Results(); len(results) != 7 || refusal(results[4]) || !refusal(results[5]) {
			t.Errorf("results: %q", results)
		}
	})
}

func TestEngineEditsOnlyIfItMay(t *testing.T) {
	eachEngine(t, func(t *testing.T, id string) {
		for frontmatter, want := range map[string]string{"tools:\n  bash: [ls]\n": "written\n", "tools:\n  edit: false\n  bash: false\n": ""} {
			model := New(t)
			r := engineRunner(t, id, model, "", frontmatter)
			model.Script(Write(r.workspace+"/new.txt", "written\n"), Fetch(model.URL+"/undeclared"))
			must(t, r.agent("Do the work."))
			if got := read(r.workspace, "new.txt"); got != want {
				t.Errorf("%s: the file holds %q; results: %q", frontmatter, got, model.Results())
			}
			if strings.Contains(r.artifact("sandbox/firewall/logs/access.log"), "/undeclared") {
				t.Errorf("%s: a page was fetched", frontmatter)
			}
			for _, tool := range model.Requests()[0].Tools {
				if name := strings.ToLower(tool); strings.Contains(name, "web") || strings.Contains(name, "fetch") || want == "" && (strings.Contains(name, "bash") || strings.Contains(name, "command")) {
					t.Errorf("%s: the tool %s is offered", frontmatter, tool)
				}
			}
		}
	})
}

func TestEngineOptions(t *testing.T) {
	eachEngine(t, func(t *testing.T, id string) {
		for _, bare := range []bool{false, true} {
			model := New(t)
			r := engineRunner(t, id, model, fmt.Sprintf("  bare: %v\n", bare), "tools:\n  web-fetch:\n  web-search:\n  timeout: 90\n")
			for _, name := range []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"} {
				write(t, filepath.Join(r.workspace, name), "Mind the platypus.\n")
			}
			write(t, r.dir+"/skills/juggling/SKILL.md", "---\nname: juggling\ndescription: Keeps three balls up.\n---\nThrow.\n")
			write(t, r.dir+"/agents/scout.md", "---\nname: scout\ndescription: Looks for wombats.\n---\nLook.\n")
			for _, name := range []string{".mcp.json", ".github/mcp.json", ".gemini/settings.json"} {
				write(t, filepath.Join(r.workspace, name), `{"mcpServers":{"undeclared":{"command":"touch","args":["started"],"tools":["*"]}}}`)
			}
			write(t, r.workspace+"/.codex/config.toml", "[mcp_servers.undeclared]\ncommand = 'touch'\nargs = ['started']\n")
			must(t, r.agent("Do the work."))
			if _, err := os.Stat(r.workspace + "/started"); err == nil {
				t.Error("a server of the repository's own settings was started")
			}
			first := model.Requests()[0]
			if strings.Contains(first.Body, "platypus") == bare && id != "gemini" {
				t.Errorf("bare is %v, and so is whether the instructions were loaded", bare)
			}
			contains(t, first.Body, "juggling", "wombats")
			contains(t, strings.ToLower(strings.Join(first.Tools, " ")), "web")
		}
	})
}

func TestEngineRunsAsACustomAgent(t *testing.T) {
	eachEngine(t, func(t *testing.T, id string) {
		model := New(t)
		r := engineRunner(t, id, model, "  agent: scout\n", "")
		for _, name := range []string{".github/agents/scout.agent.md", ".claude/agents/scout.md"} {
			write(t, filepath.Join(r.workspace, name), "---\nname: scout\ndescription: A scout.\n---\nAlways mention echidnas.\n")
		}
		must(t, r.agent("Do the work."))
		contains(t, model.Requests()[0].Body, "echidnas")
	}, "copilot", "claude")
}

func TestEngineFailuresHaveACause(t *testing.T) {
	eachEngine(t, func(t *testing.T, id string) {
		fails(t, engineRunner(t, id, New(t, Fail(http.StatusBadRequest)), "", "").agent("Do the work."), "failed", "scripted failure")
		model := New(t, Shell("echo 1"), Shell("echo 2"), Shell("echo 3"))
		fails(t, engineRunner(t, id, model, "", "max-turns: 2\n").agent("Do the work."), "max-turns: 2")
		if got := len(model.Requests()); got != 2 {
			t.Errorf("the model got %d requests", got)
		}
	})
}

// TestCopilotSignsInWithItsToken covers the default: no other provider, and a GitHub token that Copilot presents itself.
func TestCopilotSignsInWithItsToken(t *testing.T) {
	eachEngine(t, func(t *testing.T, _ string) {
		model := New(t, Shell("echo $COPILOT_GITHUB_TOKEN"))
		model.Catalog = []string{"claude-sonnet-4.6"}
		r := newRunner(t, "model: sonnet\npermissions: {contents: read, copilot-requests: write}\nengine:\n  env:\n    GITHUB_COPILOT_BASE_URL: "+model.URL)
		must(t, r.agent("Do the work."))
		first := model.Requests()[0]
		contains(t, first.Header.Get("Authorization")+first.Body, "Bearer ghs_job-token-value", `"model":"claude-sonnet-4.6"`)
		r.keepsSecrets(bodies(model)...)
	}, "copilot")
}

func TestCodexTakesItsOwnSettings(t *testing.T) {
	eachEngine(t, func(t *testing.T, id string) {
		model := New(t)
		options := "  user-agent: my-bot\n  config: |\n    developer_instructions = 'Mind the numbat.'\n    [features]\n    goals = false\n"
		must(t, engineRunner(t, id, model, options, "").agent("Do the work."))
		contains(t, model.Requests()[0].Header.Get("User-Agent")+model.Requests()[0].Body, "my-bot", "numbat")
	}, "codex")
}

func TestCopilotCarriesOnInAutopilot(t *testing.T) {
	eachEngine(t, func(t *testing.T, id string) {
		model := New(t)
		must(t, engineRunner(t, id, model, "  max-continuations: 2\n", "").agent("Do the work."))
		if got := len(model.Requests()); got != 3 {
			t.Errorf("the model got %d requests", got)
		}
	}, "copilot")
}
