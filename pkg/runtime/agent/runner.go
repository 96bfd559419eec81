// Package agent holds the phases that run an engine in the sandbox: install, agent, collect and detect, and the one that sums up their records.
package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/engine/meter"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
)

// The files that a run of an engine leaves, by the names that run analysis knows.
const (
	stdioFile = "agent-stdio.log"
	// TokensFile holds a [meter.Record] on each line.
	TokensFile = "sandbox/firewall/logs/api-proxy-logs/token-usage.jsonl"
	// UsageFile holds a [meter.Usage].
	UsageFile = "agent_usage.json"
)

// defaultMinutes is how long an engine may run unless the workflow says otherwise.
const defaultMinutes = 20

// private returns a path in the job's own folder, which no sandbox sees.
func private(j *job.Job, elements ...string) string {
	return filepath.Join(append([]string{j.Getenv("RUNNER_TEMP"), "gh-aw"}, elements...)...)
}

// runner is what the agent and threat detection share: an engine, its sandbox and the way to its model.
type runner struct {
	job       *job.Job
	plan      *engine.Plan
	engine    *engine.Engine
	detection bool
	// logs is where the run's records are written.
	logs    string
	session *sandbox.Session
	meter   *meter.Meter
	model   model
	files   []*os.File
	stdio   io.Writer
	// stop ends the context that open returned, with the reason.
	stop context.CancelCauseFunc
}

// open prepares to run the plan's engine. The context that it returns ends when a budget is used up. Call close in any case.
func (r *runner) open(ctx context.Context, network *sandbox.Network, webSearch bool) (_ context.Context, err error) {
	ctx, r.stop = context.WithCancelCause(ctx)
	if r.engine, err = lookup(r.plan); err != nil {
		return ctx, err
	}
	if r.session, err = sandbox.Open(ctx, network, r.job.Getenv, r.logs); err != nil {
		return ctx, err
	}
	budget, credits := r.plan.Budget, engine.DefaultCredits
	if r.detection {
		credits = engine.DefaultDetectionCredits
	}
	budget.MaxTurns.Int, budget.MaxCredits.Int = decode.IntOf(budget.MaxTurns.Or(engine.DefaultTurns)), decode.IntOf(budget.MaxCredits.Or(credits))
	r.meter = &meter.Meter{Budget: budget, Provider: r.engine.Providers[0], WebSearch: webSearch, Stop: r.stop}
	if r.meter.Log, err = r.create(TokensFile); err != nil {
		return ctx, err
	}
	if r.stdio, err = r.create(stdioFile); err != nil {
		return ctx, err
	}
	return ctx, r.routeModel(ctx)
}

func (r *runner) create(name string) (*os.File, error) {
	name = filepath.Join(r.logs, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(name)
	if err == nil {
		r.files = append(r.files, file)
	}
	return file, err
}

// secret returns the value of a variable if it was read from a secret, and is not a default written in the workflow.
func (r *runner) secret(variable string) string {
	if value := r.job.Getenv(variable); slices.Contains(r.plan.Secrets, variable) && !slices.Contains(r.plan.Defaults, value) {
		return value
	}
	return ""
}

// close writes the totals, ends the sandbox, and returns cause without any secret in it.
func (r *runner) close(cause error) error {
	if r.session == nil {
		return cause
	}
	if r.meter != nil {
		usage, _ := json.Marshal(r.meter.Usage())
		cause = errors.Join(cause, os.WriteFile(filepath.Join(r.logs, UsageFile), usage, 0o644))
	}
	blocked := r.session.Traffic().Blocked
	for _, refusal := range slices.Sorted(maps.Keys(blocked)) {
		r.job.Logf("blocked %s (%d)", r.session.Scrubber().String(refusal), blocked[refusal])
	}
	cause = errors.Join(cause, r.session.Close())
	for _, file := range r.files {
		cause = errors.Join(cause, file.Close())
	}
	if cause != nil {
		return errors.New(r.session.Scrubber().String(cause.Error()))
	}
	return nil
}

// task is one start of the engine.
type task struct {
	prompt    []byte
	tools     *tools.Set
	mcpConfig string
	view      *sandbox.View
	// dirs are the folders that the engine works in, starting with its working folder.
	dirs []string
	env  []string
}

// program returns the words that start the engine, and the mounts that they need.
func (r *runner) program() ([]string, []sandbox.Mount, error) {
	if r.plan.Command != "" {
		return []string{"bash", "-c", strings.TrimSpace(r.plan.Command) + ` "$@"`, r.engine.ID}, nil, nil
	}
	program, packages := locate(r.job, r.engine, r.plan.Version)
	if program == "" {
		return nil, nil, fmt.Errorf(`%s %s is not installed: the step "gh-aw runtime install" must come first`, r.engine.Name, r.plan.Version)
	}
	return []string{program}, []sandbox.Mount{{Source: packages}}, nil
}

// run starts the engine with the given words and waits for it. The error says why it did not succeed.
func (r *runner) run(ctx context.Context, program []string, t task) (engine.Outcome, error) {
	var outcome engine.Outcome
	var env, names []string
	for _, name := range r.plan.Env {
		// A step may have copied a secret into a variable that looked harmless when the lock was compiled.
		if value := r.job.Getenv(name); value != "" && !sandbox.OwnsVariable(name) {
			env = append(env, name+"="+r.session.Scrubber().String(value))
		}
	}
	env = append(env, t.env...)
	for _, entry := range t.view.Agent(ctx, sandbox.Process{Env: env}).Env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	launch := r.engine.Launch(engine.Run{
		Plan: r.plan, Tools: t.tools, MCPConfig: t.mcpConfig, Home: t.view.HomePath, Dirs: t.dirs, Variables: names,
		ModelID: r.model.id, BaseURL: r.model.base, Credential: r.model.credential,
	})
	if err := writeFiles(t.view.Home, launch.Files); err != nil {
		return outcome, fmt.Errorf("writing the settings of %s: %w", r.engine.Name, err)
	}
	minutes := r.plan.Timeout.Or(defaultMinutes)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(minutes)*time.Minute, fmt.Errorf("it ran for longer than timeout-minutes: %d", minutes))
	defer cancel()
	command := t.view.Agent(ctx, sandbox.Process{Args: append(program, launch.Args...), Env: append(launch.Env, env...), Dir: t.dirs[0]})

	lastError := ""
	transcript := r.transcript()
	stdout := transcript.lines(func(line []byte) { r.engine.Read(line, &outcome) })
	stderr := transcript.lines(func(line []byte) { lastError = tail(lastError+" "+string(bytes.TrimSpace(line)), 1000) })
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(t.prompt), stdout, stderr
	started := time.Now()
	err := command.Run()
	transcript.close(stdout, stderr)
	r.job.Logf("%s ran for %.3fs", r.engine.Name, time.Since(started).Seconds())

	switch {
	case ctx.Err() != nil:
		return outcome, fmt.Errorf("%s was stopped: %w", r.engine.Name, context.Cause(ctx))
	case err != nil || outcome.Failed:
		return outcome, fmt.Errorf("%s failed (%w): %s", r.engine.Name, cmp.Or(err, errors.New("by its own report")), cmp.Or(tail(outcome.Error, 1000), strings.TrimSpace(lastError)))
	}
	return outcome, nil
}

func tail(text string, length int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-length):], "")
}

// writeFiles writes below dir, and nowhere that a link in it leads.
func writeFiles(dir string, files map[string]string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range files {
		err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(text), 0o644))
	}
	return err
}
