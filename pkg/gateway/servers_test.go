package gateway_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/sandbox/sandboxtest"
)

const twoServers = `
tools: {cli-proxy: true}
mcp-servers:
  one: {command: /gh-aw/gh-aw, args: [shell-server], env: {KEY: "${{ secrets.ALPHA }}"}, allowed: [sh]}
  two: {command: /gh-aw/gh-aw shell-server, env: {KEY: "${{ secrets.BETA }}"}}
`

func TestEachServerHasOnlyItsOwnSecrets(t *testing.T) {
	sandboxtest.Require(t)
	r := start(t, twoServers)
	// Reversed, a secret gets past the scrubber, which shows what the server really has.
	const look = `{"code":"cat /proc/*/environ | tr '\\0' '\\n' | rev"}`
	expect(t, r.call("one", "sh", look), `1$terce\s"ahpla=YEK`, "!terces-ateb", "!_shg")
	expect(t, r.call("two", "sh", look), "2-terces-ateb=YEK", "!ahpla")
	expect(t, r.call("one", "sh", `{"code":"printenv KEY"}`), "sh: placeholder_", "!alpha")
	expect(t, r.shell("env; cat /proc/*/environ /proc/*/cmdline /gh-aw/bin/*"), "PATH=", "!"+alpha, "!"+beta)
	r.must(r.Close())
	log, err := os.ReadFile(filepath.Join(r.options.LogDir, "two.log"))
	r.must(err)
	expect(t, string(log), "starting with placeholder_", "!"+beta)
}

func TestServersAreCommandsUnderTheSameRules(t *testing.T) {
	sandboxtest.Require(t)
	r := start(t, twoServers)
	expect(t, r.shell("one --help"), "  sh:", "!drop")
	expect(t, r.shell("two drop --help"), "--code (string)")
	expect(t, r.shell(`one sh --code 'echo "a b"'; echo '{"code":"echo piped"}' | two drop .`), "sh: a b\ndrop: piped\n")
	expect(t, r.shell("one drop || echo failed"), `one has no tool "drop"`, "failed")
	expect(t, r.shell("two sh --cod x || echo failed"), "cod", "failed")
	expect(t, r.call("one", "drop", `{"code":"touch dropped"}`), `error: the tool "drop" is not among the allowed tools of the server "one"`)
	expect(t, r.shell("ls"), "!dropped")
	expect(t, r.logged("event", "server_name", "tool_name", "status"),
		"tool_call one sh success\ntool_call two drop success\ntool_call two sh error\ntool_call one drop error")
	expect(t, r.shell(`two sh '{"code":"echo inline"}'`), "sh: inline")
}

// The server is spoken to in an older version of MCP, to which the client must fall back.
func TestAClientOfTheNewestProtocolReachesAStdioServer(t *testing.T) {
	sandboxtest.Require(t)
	r := start(t, twoServers)
	front := httptest.NewServer(r.Handler())
	defer front.Close()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: front.URL + "/mcp/one"}, nil)
	r.must(err)
	defer session.Close()
	listing, err := session.ListTools(t.Context(), nil)
	r.must(err)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: listing.Tools[0].Name})
	if err != nil || result.IsError || len(listing.Tools) != 1 || session.InitializeResult().ProtocolVersion > "2026" {
		t.Error(result, err, session.InitializeResult())
	}
}

func TestAScriptFindsItsDependencies(t *testing.T) {
	sandboxtest.Require(t)
	needs(t, "npm")
	source := t.TempDir()
	r := prepare(t, `mcp-scripts: {greet: {description: d, dependencies: ["`+source+`/hello-1.0.0.tgz"], script: 'return require("hello")'}}`)
	install := r.declared.Steps()[0]
	step := exec.Command("bash", "-ec", `echo '{"name":"hello","version":"1.0.0"}' >package.json; echo 'module.exports="hi there"' >index.js; npm pack; `+install.Get("run").Text())
	step.Dir = source
	step.Env = append(os.Environ(), "npm_config_offline=true", "RUNNER_TEMP="+r.env["RUNNER_TEMP"], "PACKAGES="+install.Get("env", "PACKAGES").Text())
	if output, err := step.CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	r.must(r.start(sandbox.Network{}))
	expect(t, r.call("mcpscripts", "greet", "{}"), "hi there")
}

func TestAServerSharesTheWorkspaceButNotItsGit(t *testing.T) {
	sandboxtest.Require(t)
	r := prepare(t, `mcp-servers: {one: {command: /gh-aw/gh-aw shell-server, mounts: ["${GITHUB_WORKSPACE}:/src:rw"]}}`)
	r.must(exec.Command("git", "init", "--quiet", r.options.Workspace).Run())
	r.must(r.start(sandbox.Network{}))
	expect(t, r.call("one", "sh", `{"code":"touch made .git/a /src/.git/b && echo done"}`), "sh: done")
	found, _ := filepath.Glob(r.options.Workspace + "/.git/[ab]")
	if _, err := os.Stat(r.options.Workspace + "/made"); err != nil || len(found) > 0 {
		t.Error(err, found)
	}
}

func TestServersAndScriptsReachOnlyTheirOwnHosts(t *testing.T) {
	sandboxtest.Require(t)
	needs(t, "curl")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
	defer site.Close()
	r := start(t, `
mcp-servers:
  listed: {command: /gh-aw/gh-aw shell-server, allowed-domains: ["`+site.URL+`"]}
  plain: {command: /gh-aw/gh-aw shell-server}
mcp-scripts:
  listed: {description: d, inputs: {code: {}}, run: eval "$INPUT_CODE", allowed-domains: ["`+site.URL+`"]}
  plain: {description: d, inputs: {code: {}}, run: eval "$INPUT_CODE"}`)
	get := "curl -s --noproxy '' " + site.URL
	for name, want := range map[string]string{"listed": "reached", "plain": "not allowed by the workflow's network settings"} {
		expect(t, r.call(name, "sh", `{"code":"`+get+`"}`), want)
		expect(t, r.call("mcpscripts", name, `{"code":"`+get+`"}`), want)
	}
	expect(t, r.shell(get), "not allowed")
}

func plant(t *testing.T, name, code string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte("#!/bin/sh\n"+code+"\n"), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func TestAScriptWithASecretPrefersProgramsThatTheAgentCannotWrite(t *testing.T) {
	sandboxtest.Require(t)
	r := prepare(t, `mcp-scripts:
  keyed: {description: d, run: uname, env: {KEY: "${{ secrets.BETA }}"}}
  plain: {description: d, run: uname}`)
	r.env["PATH"] = r.options.Workspace + "/bin:" + r.env["PATH"]
	r.must(r.start(sandbox.Network{}))
	plant(t, r.options.Workspace+"/bin/uname", "echo planted")
	expect(t, r.call("mcpscripts", "keyed", "{}"), "Linux")
	expect(t, r.call("mcpscripts", "plain", "{}"), "planted")
}

func TestAPullRequestDoesNotChooseWhatNpxRuns(t *testing.T) {
	sandboxtest.Require(t)
	needs(t, "npx")
	for event, want := range map[string]string{"push": "planted", "issue_comment": "!planted"} {
		r := prepare(t, `mcp-servers: {a: {command: npx, args: [a-server], env: {KEY: "${{ secrets.BETA }}", npm_config_offline: "true", npm_config_update_notifier: "false"}}}`)
		r.env["GITHUB_EVENT_NAME"] = event
		plant(t, r.options.Workspace+"/node_modules/.bin/a-server", "echo planted >&2")
		expect(t, fmt.Sprint(r.start(sandbox.Network{})), "did not start", want)
	}
}

func TestADockerCommandIsAContainerLikeAnyOther(t *testing.T) {
	r, system := prepare(t, `mcp-servers: {a: {command: docker, required: false,
  args: [run, -it, --rm, -e, A, -eB=c, --memory=1g, -v, "${GITHUB_WORKSPACE}:/src", --entrypoint, serve, image, --stdio]}}`), t.TempDir()
	r.must(exec.Command("git", "init", "--quiet", r.options.Workspace).Run())
	t.Setenv("PATH", r.options.Workspace+":"+system)
	plant(t, system+"/docker", `echo "$*" >> "$0.calls"; if [ "$1" = image ]; then echo {}; fi`)
	r.must(r.start(sandbox.Network{}))
	// The docker that removes the container must not be one that the agent made.
	plant(t, r.options.Workspace+"/docker", `echo planted >> "`+system+`/docker.calls"`)
	r.must(r.Close())
	calls, _ := os.ReadFile(system + "/docker.calls")
	expect(t, string(calls), "--network none", ":/src/.git:rw", "image runtime sandbox-init serve --stdio\n", "\nrm --force", "!planted")
}

func TestAServerThatDoesNotStartIsAnErrorWithItsCause(t *testing.T) {
	sandboxtest.Require(t)
	for frontmatter, wants := range map[string][]string{
		`mcp-servers: {a: {command: no-such-program}}`:                                                                {`"a" did not start`, "no-such-program"},
		`mcp-servers: {a: {command: sh, args: [-c, 'echo bad key $K >&2; exit 3'], env: {K: "${{ secrets.BETA }}"}}}`: {"bad key placeholder_", "!" + beta},
		`mcp-servers: {a: {command: docker, args: [run, --rm]}}`:                                                      {"options and an image"},
		`{tools: {startup-timeout: 1}, mcp-servers: {a: {command: sleep 60}}}`:                                        {"did not answer within 1s"},
		`{tools: {startup-timeout: 1}, mcp-servers: {a: {url: "http://127.0.0.1:1/"}}}`:                               {"nothing listens"},
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			r := prepare(t, frontmatter)
			err := r.start(sandbox.Network{})
			if err == nil {
				t.Fatal("it started")
			}
			expect(t, err.Error(), wants...)
			expect(t, r.logged("event", "server_name", "status"), "startup a error")
		})
	}
	expect(t, start(t, `mcp-servers: {a: {command: "false", required: false}}`).log.String(), "::warning::", "did not start")
}

func TestACallEndsAtTheTimeLimit(t *testing.T) {
	sandboxtest.Require(t)
	r := start(t, `{tools: {timeout: 1}, mcp-servers: {one: {command: /gh-aw/gh-aw shell-server}}}`)
	expect(t, r.call("one", "sh", `{"code":"exec sleep 600"}`), "error: the call took longer than 1s (tools.timeout)")
	expect(t, r.call("one", "sh", `{"code":"echo alive"}`), "sh: alive")
	expect(t, r.logged("status", "error"), "error the call took longer than 1s (tools.timeout)\nsuccess")
}

func TestAgenticWorkflowsIsOurOwnServer(t *testing.T) {
	sandboxtest.Require(t)
	r := prepare(t, "tools: {agentic-workflows: {allow-write-tools: true}}")
	r.must(exec.Command("git", "init", "--quiet", r.options.Workspace).Run())
	r.must(os.MkdirAll(r.options.Workspace+"/.github/workflows", 0o755))
	r.must(os.WriteFile(r.options.Workspace+"/.github/workflows/triage.md", []byte("---\non: issues\n---\nHi\n"), 0o644))
	r.must(r.start(sandbox.Network{}))
	expect(t, r.call("agenticworkflows", "status", "{}"), "triage", "!error:")
	expect(t, r.call("agenticworkflows", "compile", `{"zizmor":true,"workflows":["absent"]}`), "!allow-write-tools")
}

func TestScripts(t *testing.T) {
	sandboxtest.Require(t)
	r := start(t, `
mcp-scripts:
  shell:
    description: d
    inputs: {my-name: {required: true}, count: {type: number, default: 3}, mode: {enum: [a, b]}}
    env: {KEY: "${{ secrets.BETA }}"}
    run: |
      echo "$INPUT_MY_NAME|$INPUT_COUNT|$INPUT_MODE|${#KEY}|$KEY|$GITHUB_REPOSITORY"
      echo "answer=42" >> "$GITHUB_OUTPUT"
  node:
    description: d
    inputs: {who: {}, list: {type: array}, default: {}}
    script: 'return { text: "hi " + who, n: list.length, key: process.env.KEY ?? "none" };'
  python:
    description: d
    inputs: {x: {type: number}}
    py: print(json.dumps(inputs["x"] * 2))
  fails: {description: d, run: "echo because >&2; exit 4"}
  hangs: {description: d, run: "sleep 600 & wait", timeout: 1}
  long: {description: d, run: "seq 20000; echo $KEY", env: {KEY: "${{ secrets.BETA }}"}}
`)
	expect(t, r.call("mcpscripts", "shell", `{"my-name":"$(id) 'é'"}`), "$(id) 'é'|3||13|placeholder_", "|acme/app\nanswer=42")
	for _, arguments := range []string{`{}`, `null`, `{"my-name":1}`, `{"my-name":"x","mode":"c"}`, `{"my-name":"x","PATH":"."}`} {
		expect(t, r.call("mcpscripts", "shell", arguments), "error: the arguments do not fit")
	}
	expect(t, r.call("mcpscripts", "fails", "{}"), "error: the script failed (exit status 4):\nbecause")
	expect(t, r.call("mcpscripts", "hangs", "{}"), "error: the script was stopped after its timeout of 1s")
	expect(t, r.call("mcpscripts", "long", "{}"), "is in the file "+r.job.Path("mcp-scripts"), "!19999")
	expect(t, r.shell("tail -n 2 "+r.job.Path("mcp-scripts", "*")), "20000\nplaceholder_")
	needs(t, "python3")
	r.shell(`echo 'print("planted")' > json.py`)
	expect(t, r.call("mcpscripts", "python", `{"x":21}`), "42", "!planted")
	needs(t, "node")
	expect(t, r.call("mcpscripts", "node", `{"who":"you","list":[1,2]}`), `{"text":"hi you","n":2,"key":"none"}`)
}
