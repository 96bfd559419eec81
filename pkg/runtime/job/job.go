// Package job is what every phase knows of the Actions job that it runs in: the plan, the event, the log and the step's outputs.
package job

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/plan"
)

// Dir is the folder that users' steps and prompts know a run's files by.
const Dir = "/tmp/gh-aw"

// InfoFile is the file below [Dir] that says what ran. It travels in the artifacts, and the agent cannot change that copy.
const InfoFile = "aw_info.json"

// Job is the running step.
type Job struct {
	Getenv func(string) string
	// Log is the step's standard output, which the runner reads commands from.
	Log      io.Writer
	Plan     *plan.Plan
	Workflow plan.Identity
	// Dir is [Dir], except in tests.
	Dir string
}

// New reads the plan from the environment.
func New(getenv func(string) string, log io.Writer) (*Job, error) {
	loaded, err := plan.Load(getenv)
	if err != nil {
		return nil, err
	}
	j := &Job{Getenv: getenv, Log: log, Plan: loaded, Dir: Dir}
	return j, loaded.Decode(plan.Workflow, &j.Workflow)
}

// Path returns the path of a file below [Job.Dir].
func (j *Job) Path(elements ...string) string {
	return filepath.Join(append([]string{j.Dir}, elements...)...)
}

// Repository is the owner/name of the repository that the workflow runs in.
func (j *Job) Repository() string { return j.Getenv("GITHUB_REPOSITORY") }

// RunURL is the address of the run's page.
func (j *Job) RunURL() string {
	return j.Getenv("GITHUB_SERVER_URL") + "/" + j.Repository() + "/actions/runs/" + j.Getenv("GITHUB_RUN_ID")
}

// Payload decodes the payload of the triggering event into target.
func (j *Job) Payload(target any) error {
	data, err := os.ReadFile(j.Getenv("GITHUB_EVENT_PATH"))
	if err == nil {
		err = json.Unmarshal(data, target)
	}
	if err != nil {
		return fmt.Errorf("reading the event payload: %w", err)
	}
	return nil
}

// Logf writes one line to the log. Whatever the arguments hold, the runner does not take it for a command.
func (j *Job) Logf(format string, args ...any) {
	line := strings.NewReplacer("\n", `\n`, "##[", "## [").Replace(fmt.Sprintf(format, args...))
	_, _ = fmt.Fprintln(j.Log, "gh-aw:", diag.Printable(line))
}

// Warnf adds a warning to the run's page.
func (j *Job) Warnf(format string, args ...any) { j.command("warning", fmt.Sprintf(format, args...)) }

// Errorf adds an error to the run's page. It does not fail the step.
func (j *Job) Errorf(format string, args ...any) { j.command("error", fmt.Sprintf(format, args...)) }

func (j *Job) command(name, text string) {
	_, _ = fmt.Fprintln(j.Log, diag.Command(name, diag.Pos{}, text))
}

// SetOutput sets an output of the step.
func (j *Job) SetOutput(name, value string) error { return j.assign("GITHUB_OUTPUT", name, value) }

// SetEnv sets an environment variable for the job's later steps.
func (j *Job) SetEnv(name, value string) error { return j.assign("GITHUB_ENV", name, value) }

// AddPath puts a folder first on the PATH of the job's later steps.
func (j *Job) AddPath(dir string) error { return j.appendTo("GITHUB_PATH", dir+"\n") }

// Summarize appends Markdown to the step's summary.
func (j *Job) Summarize(markdown string) error {
	return j.appendTo("GITHUB_STEP_SUMMARY", markdown+"\n")
}

// assign ends the value with a random line, so that no value can end itself and set another.
func (j *Job) assign(file, name, value string) error {
	delimiter := "GH_AW_" + rand.Text()
	return j.appendTo(file, name+"<<"+delimiter+"\n"+value+"\n"+delimiter+"\n")
}

func (j *Job) appendTo(variable, text string) error {
	file, err := os.OpenFile(j.Getenv(variable), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return fmt.Errorf("opening %s: %w", variable, err)
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
