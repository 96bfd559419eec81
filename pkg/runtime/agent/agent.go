package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/gateway"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/runtime/prepare"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
)

// agent is one run of the "agent" phase.
type agent struct {
	runner
	tools     tools.Set
	workspace *sandbox.Workspace
	view      *sandbox.View
}

// Run is the "agent" phase: it runs the engine on the prompt, in the sandbox, with the declared tools.
func Run(ctx context.Context, j *job.Job) error {
	a := &agent{runner: runner{job: j, plan: &engine.Plan{}, logs: private(j, recordsDir)}}
	var network sandbox.Network
	if err := errors.Join(j.Plan.Decode(plan.Engine, a.plan), j.Plan.Decode(plan.Network, &network), j.Plan.Decode(plan.Tools, &a.tools)); err != nil {
		return err
	}
	if !a.tools.Timeout.Set {
		a.tools.Timeout = decode.IntOf(a.plan.ToolTimeout)
	}
	if a.plan.Sandbox.Open {
		network.Allowed = []string{"*"}
	}
	// The agent can change these, and detection must see what it was really asked.
	if err := copyFiles(j.Dir, a.logs, nil, promptFile, infoFile); err != nil {
		return err
	}
	if outputs.HoldsNoop(j.Getenv(outputs.RecordVariable)) {
		j.Logf("the engine is not started: a step has reported that there is nothing to do")
		return publish(j)
	}
	links := findLinks(j.Dir)
	running, err := a.open(ctx, &network, a.tools.WebSearch)
	if err == nil {
		err = a.execute(running)
	}
	if err = a.close(err); err != nil {
		cause := fmt.Sprintf("%.1000s", strings.Join(strings.Fields(err.Error()), " "))
		err = errors.Join(err, os.WriteFile(filepath.Join(a.logs, ErrorFile), []byte(cause), 0o644), j.SetOutput("error", cause), j.SetOutput("error_category", category(cause)))
	}
	return errors.Join(err, removeLinks(j, j.Dir, links), publish(j))
}

// category sorts a failure into the classes that failure reports can be filtered by.
func category(cause string) string {
	for _, class := range [][2]string{{"timeout-minutes:", "timed_out"}, {"max-ai-credits:", "max_ai_credits_exceeded"}, {"has no key", "secret_verification_failed"}} {
		if strings.Contains(cause, class[0]) {
			return class[1]
		}
	}
	return "agent_failure"
}

func (a *agent) execute(ctx context.Context) (err error) {
	prompt, promptErr := os.ReadFile(filepath.Join(a.logs, promptFile))
	config, configErr := os.ReadFile(a.job.Getenv("GH_AW_MCP_CONFIG"))
	if err := errors.Join(promptErr, configErr); err != nil {
		return fmt.Errorf("reading the prompt and the MCP configuration: %w", err)
	}
	program, programMounts, err := a.program()
	if err != nil {
		return err
	}
	scratch := a.newScratch(prompt)
	shared, err := a.share(ctx, scratch.mounts)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, a.workspace.Clean()); a.workspace.Tampered() {
			a.job.Logf("discarded the hooks and settings that the agent put in its copy of .git")
		}
	}()
	g, err := a.startGateway(ctx, shared)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	// A server may listen on one of the ports, which its route must know.
	if err := a.forwardPorts(); err != nil {
		return err
	}
	env, err := a.routeServers(ctx, g)
	if err != nil {
		return err
	}
	if a.view, err = a.session.View(slices.Concat(shared, programMounts, g.Mounts())...); err != nil {
		return err
	}
	if err := a.furnishHome(); err != nil {
		return err
	}
	usable := a.tools
	usable.Edit = usable.Edit || a.job.Plan.Has(plan.Memory)
	dirs := slices.Compact([]string{filepath.Join(a.workspace.Dir, filepath.Join("/", a.plan.Cwd)), a.workspace.Dir, a.job.Dir})
	outcome, err := a.run(ctx, program, task{
		prompt: prompt, tools: &usable, mcpConfig: string(config), view: a.view, dirs: dirs, env: slices.Concat(a.environment(g.Bin()), g.Env(), env),
	})
	for _, server := range a.tools.Servers() {
		if cause := outcome.FailedServers[server.Name]; cause != "" && a.required(server.Name) {
			err = errors.Join(err, fmt.Errorf("%s could not use the MCP server %q: %s", a.engine.Name, server.Name, cause))
		}
	}
	return errors.Join(err, a.keepSessionLog(), a.handBack(scratch))
}

// share returns what the agent and its tools see of the runner, besides the system.
func (a *agent) share(ctx context.Context, more []sandbox.Mount) (mounts []sandbox.Mount, err error) {
	if err := prepare.Clean(ctx, a.job); err != nil {
		return nil, err
	}
	if a.workspace, err = a.session.Workspace(a.job.Getenv("GITHUB_WORKSPACE")); err != nil {
		return nil, err
	}
	declared, err := a.plan.Sandbox.Resolve(a.workspace.Dir, a.job.Getenv("HOME"))
	mounts = slices.Concat(a.workspace.Mounts, []sandbox.Mount{{Source: a.job.Dir, Writable: true}}, more, declared)
	// A memory needs the editing tools, and Codex's cannot be taken away. Neither may then reach the checkout.
	if !a.tools.Edit && (len(a.tools.Bash) == 0 || a.job.Plan.Has(plan.Memory)) {
		mounts[0].Writable = false
	}
	return mounts, errors.Join(err, a.protectPath(mounts))
}

// protectPath puts the folders that the agent cannot write first on the PATH of the job's later steps,
// if it can write any other. Otherwise it could plant a "bash" or a "gh-aw" for them to run.
func (a *agent) protectPath(mounts []sandbox.Mount) error {
	safe, writable := sandbox.SplitPath(a.job.Getenv("PATH"), mounts)
	if len(writable) == 0 {
		return nil
	}
	slices.Reverse(safe) // The runner puts each line before the last.
	return os.WriteFile(a.job.Getenv("GITHUB_PATH"), []byte(strings.Join(safe, "\n")+"\n"), 0o644)
}

func (a *agent) startGateway(ctx context.Context, shared []sandbox.Mount) (_ *gateway.Gateway, err error) {
	options := gateway.Options{
		Job: a.job, Engine: a.plan.ID, Tools: &a.tools, Session: a.session, Workspace: a.workspace.Dir, Mounts: shared, LogDir: filepath.Join(a.logs, "mcp-logs"),
	}
	if a.tools.SafeOutputs {
		if options.SafeOutputs, err = outputs.NewServer(a.job, a.job.Getenv(outputs.RecordVariable), a.offline); err != nil {
			return nil, err
		}
	}
	g, err := gateway.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := a.session.Serve(tools.Port, g.Handler()); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// offline runs a command on the agent's files, in a sandbox with no network.
func (a *agent) offline(ctx context.Context, stdout io.Writer, argv ...string) error {
	command := a.view.Offline(ctx, sandbox.Process{Args: argv, Dir: a.workspace.Dir})
	last := ""
	stderr := &lineWriter{line: func(line []byte) { last = tail(last+" "+string(bytes.TrimSpace(line)), 1000) }}
	command.Stdout, command.Stderr = stdout, stderr
	if err := command.Run(); err != nil {
		stderr.flush()
		return fmt.Errorf("%w:%s", err, last)
	}
	return nil
}

// forwardPorts opens the ports of the job's services, and those that the workflow names.
func (a *agent) forwardPorts() error {
	for _, entry := range a.plan.Sandbox.Ports {
		number, service, relayed := strings.Cut(entry, "=")
		port, err := strconv.Atoi(number)
		if err != nil {
			return fmt.Errorf("%q is not a port of the runner: check the services' ports", entry)
		}
		if relayed {
			err = a.session.Relay(port, service)
		}
		if err := errors.Join(err, a.session.Forward(port)); err != nil {
			return err
		}
	}
	return nil
}

// furnishHome puts the prompt's own sub-agents and skills where the engine looks for them.
func (a *agent) furnishHome() error {
	files := map[string]string{".gitconfig": "[user]\n\tname = github-actions[bot]\n\temail = github-actions[bot]@users.noreply.github.com\n[safe]\n\tdirectory = *\n"}
	agents, _ := filepath.Glob(a.job.Path("agents", "*.md"))
	for _, name := range agents {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		path, definition := a.engine.SubAgent(strings.TrimSuffix(filepath.Base(name), ".md"), string(text))
		files[path] = definition
	}
	return errors.Join(writeFiles(a.view.Home, files), copyFiles(a.job.Path("skills"), filepath.Join(a.view.Home, a.engine.SkillDir), nil, "."))
}

// environment returns what the agent learns about the run. None of it is a credential or one of the runner's command files.
func (a *agent) environment(bin string) []string {
	env := []string{"CI=true", "GH_AW_PROMPT=" + a.job.Path(promptFile), "GITHUB_STEP_SUMMARY=" + a.job.Path(summaryFile), "GITHUB_AW=true"}
	for name := range strings.FieldsSeq(`GITHUB_ACTIONS GITHUB_ACTOR GITHUB_API_URL GITHUB_BASE_REF GITHUB_EVENT_NAME GITHUB_GRAPHQL_URL
		GITHUB_HEAD_REF GITHUB_REF GITHUB_REF_NAME GITHUB_REPOSITORY GITHUB_REPOSITORY_OWNER GITHUB_RUN_ATTEMPT GITHUB_RUN_ID GITHUB_RUN_NUMBER
		GITHUB_SERVER_URL GITHUB_SHA GITHUB_WORKFLOW GITHUB_WORKSPACE RUNNER_ARCH RUNNER_OS GH_HOST GOTOOLCHAIN LD_LIBRARY_PATH TZ`) {
		if value := a.job.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	if bin != "" {
		env = append(env, "PATH="+bin+":"+a.job.Getenv("PATH"))
	}
	return env
}

// keepSessionLog saves Copilot's events, from which run analysis counts its turns and tool calls.
func (a *agent) keepSessionLog() error {
	const from = ".copilot/session-state"
	home, err := os.OpenRoot(a.view.Home)
	if err != nil {
		return nil // The agent may have made its home unreadable, which costs only this log.
	}
	defer home.Close()
	files := map[string]string{}
	walkFiles(home, from, func(name string, data []byte) {
		if filepath.Base(name) == "events.jsonl" {
			files[filepath.Join("sandbox/agent/logs/copilot-session-state", strings.TrimPrefix(name, from))] = string(data)
		}
	})
	return writeFiles(a.logs, files)
}
