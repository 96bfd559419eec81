package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
)

const (
	// scriptDir is where a script's sandbox has its code. It is not the workspace, from which
	// Python and Node.js would load modules that the agent wrote.
	scriptDir   = "/gh-aw/script"
	packagesDir = "/gh-aw/packages"
	// maxInline is the longest output that goes to the model. A longer one goes to a file.
	maxInline            = 16 << 10
	defaultScriptTimeout = 60
)

// script is one inline tool, with a sandbox that its calls share.
type script struct {
	*tools.Script
	gateway *Gateway
	view    *sandbox.View
	exit    sandbox.Exit
	args    []string
	// outputs is the folder for long outputs. The agent has it, read-only, at its Target.
	outputs sandbox.Mount
}

func (g *Gateway) startScripts() error {
	if len(g.options.Tools.Scripts) == 0 {
		return nil
	}
	session, server := g.options.Session, newServer(tools.ScriptsServer)
	folder, err := session.Folder("outputs")
	if err != nil {
		return err
	}
	outputs := sandbox.Mount{Source: folder, Target: g.options.Job.Path("mcp-scripts")}
	g.mounts = append(g.mounts, outputs)
	for name, settings := range g.options.Tools.Scripts {
		s := &script{Script: settings, gateway: g, outputs: outputs}
		if err := s.prepare(name); err != nil {
			return fmt.Errorf("preparing the script %q: %w", name, err)
		}
		server.AddTool(&mcp.Tool{Name: name, Description: s.Description, InputSchema: s.schema()}, s.call)
	}
	g.mount(tools.ScriptsServer, g.scrubbed(serve(server)))
	return nil
}

func (s *script) prepare(name string) error {
	options := s.gateway.options
	folder, err := options.Session.Folder("script")
	if err != nil {
		return err
	}
	file, code, args := s.program()
	if err := os.WriteFile(filepath.Join(folder, file), []byte(code), 0o644); err != nil {
		return err
	}
	hosts := s.gateway.hosts(definition{name: name, domains: s.AllowedDomains, code: s.Run + s.JavaScript + s.Python + s.Go, env: s.Env})
	if s.exit, err = options.Session.Exit(hosts...); err != nil {
		return err
	}
	// The agent could plant a "gh" or a "sh" that gets the secret.
	if safe, writable := sandbox.SplitPath(options.Job.Getenv("PATH"), options.Mounts); len(writable) > 0 && s.gateway.holdsSecret(s.Env) {
		s.exit.Env = append(s.exit.Env, "PATH="+strings.Join(append(safe, writable...), ":"))
	}
	s.args = slices.Concat(s.exit.Prefix, args, []string{scriptDir + "/" + file})
	mounts := slices.Concat(options.Mounts, s.exit.Mounts, []sandbox.Mount{{Source: folder, Target: scriptDir}})
	if len(s.Dependencies) > 0 && s.Run == "" {
		mounts = append(mounts, sandbox.Mount{Source: filepath.Join(options.Job.Getenv("RUNNER_TEMP"), tools.PackagesFolder, name), Target: packagesDir})
	}
	s.view, err = options.Session.View(mounts...)
	return err
}

// program returns the script as a whole file that reads its inputs from standard input, and the command that takes the file's path.
func (s *script) program() (file, code string, args []string) {
	switch {
	case s.JavaScript != "":
		var names []string
		for _, name := range slices.Sorted(maps.Keys(s.Inputs)) {
			if variable := strings.ReplaceAll(name, "-", "_"); isIdentifier(variable) {
				names = append(names, fmt.Sprintf("%q: %s", name, variable))
			}
		}
		// The inner block lets the script declare a variable with an input's name.
		return "tool.cjs", "async function execute(inputs) { const {" + strings.Join(names, ", ") + "} = inputs; {\n" + s.JavaScript + `
}}
execute(JSON.parse(require("fs").readFileSync(0, "utf8"))).then((value) => {
  process.stdout.write(typeof value === "string" ? value : JSON.stringify(value) ?? "", () => process.exit());
});
`, []string{"node"}
	case s.Python != "":
		// The script starts its own file, so that it may open with "from __future__" and its line numbers are right.
		const start = "import json, os, runpy, sys; runpy.run_path(sys.argv[1], dict(inputs=json.load(sys.stdin), json=json, os=os, sys=sys), '__main__')"
		return "tool.py", s.Python, []string{"python3", "-c", "import sys; sys.path[:] = [p for p in sys.path if p]; " + start}
	case s.Go != "":
		return "tool.go", `package main
import ("encoding/json"; "fmt"; "io"; "os")
var _, _ = fmt.Sprint, io.EOF
func main() {
	var inputs map[string]any
	if err := json.NewDecoder(os.Stdin).Decode(&inputs); err != nil { panic(err) }
	{
` + s.Go + "\n}}\n", []string{"sh", "-c", `tool=$(mktemp) && go build -C "${0%/*}" -o "$tool" "$0" && "$tool"; status=$?; rm -f "$tool"; exit $status`}
	}
	const withOutputs = `GITHUB_OUTPUT=$(mktemp) && export GITHUB_OUTPUT && bash -euo pipefail "$0" && cat "$GITHUB_OUTPUT"`
	return "tool.sh", s.Run, []string{"sh", "-c", withOutputs}
}

func isIdentifier(name string) bool {
	const reserved = `await break case catch class const continue debugger default delete do else enum export extends false finally for function
		if import in inputs instanceof let new null return super switch this throw true try typeof var void while with yield`
	return (name[0] < '0' || name[0] > '9') && !slices.Contains(strings.Fields(reserved), name)
}

func (s *script) call(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result := &mcp.CallToolResult{}
	output, err := s.run(ctx, request.Params.Arguments)
	if err == nil && len(output) > maxInline {
		output, err = s.save(output)
	}
	if err != nil {
		result.SetError(err)
	} else {
		result.Content = []mcp.Content{&mcp.TextContent{Text: cmp.Or(output, "(no output)")}}
	}
	return result, nil
}

func (s *script) run(ctx context.Context, arguments json.RawMessage) (string, error) {
	inputs, err := s.bind(arguments)
	if err != nil {
		return "", err
	}
	env := slices.Concat(s.exit.Env, []string{"PYTHONPATH=" + packagesDir, "NODE_PATH=" + packagesDir + "/node_modules"}, s.gateway.environment(s.Env))
	for name := range s.Inputs {
		value := inputs.Get(name)
		text := value.Text()
		if value.Is(tree.ListKind) || value.Is(tree.MapKind) {
			data, _ := value.MarshalJSON() // A tree always has a JSON form.
			text = string(data)
		}
		if s.Run != "" || s.Python != "" && len(text) < 100<<10 {
			env = append(env, "INPUT_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+text)
		}
	}
	limit := time.Duration(cmp.Or(s.Timeout, defaultScriptTimeout)) * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(s.gateway.ctx, cancel)()
	stdin, _ := inputs.MarshalJSON()
	stdout, stderr := &capped{cancel: cancel}, &tail{}
	command := s.view.Offline(ctx, sandbox.Process{Args: s.args, Env: env, Dir: s.gateway.options.Workspace})
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(stdin), stdout, stderr
	err = command.Run()
	scrubber := s.gateway.options.Session.Scrubber()
	switch output := scrubber.String(string(stdout.data)); {
	case len(stdout.data) > maxMessage:
		return "", fmt.Errorf("the script wrote more than %d MB", maxMessage>>20)
	case err == nil:
		return output, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "", fmt.Errorf("the script was stopped after its timeout of %s", limit)
	default:
		output += scrubber.String(stderr.String())
		return "", fmt.Errorf("the script failed (%w):\n%s", err, strings.ToValidUTF8(output[max(0, len(output)-maxInline):], ""))
	}
}

// save puts a long output in a file, and returns what tells the model where.
func (s *script) save(output string) (string, error) {
	name := strings.ToLower(rand.Text()) + ".txt"
	if err := os.WriteFile(filepath.Join(s.outputs.Source, name), []byte(output), 0o644); err != nil {
		return "", fmt.Errorf("saving the script's output: %w", err)
	}
	return fmt.Sprintf("The output has %d bytes, and is in the file %s. It starts:\n%.1000s", len(output), filepath.Join(s.outputs.Target, name), output), nil
}

// capped collects output, and stops its writer once that is past [maxMessage].
type capped struct {
	data   []byte
	cancel context.CancelFunc
}

func (c *capped) Write(p []byte) (int, error) {
	if len(c.data) > maxMessage {
		c.cancel()
	} else {
		c.data = append(c.data, p...)
	}
	return len(p), nil
}
