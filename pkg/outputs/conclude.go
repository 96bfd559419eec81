package outputs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/runtime/status"
	"github.com/ghaw/gh-aw/pkg/sanitize"
)

// ResultsVariable lists how each job of the run ended, users' own included.
const ResultsVariable = "GH_AW_RESULTS"

// ending is how a job of the run ended, as in the "needs" context.
type ending struct {
	Result  string
	Outputs map[string]string
}

// finding is one thing that went wrong in a run.
type finding struct {
	// category is its name under report-failure-as-issue.
	category, text string
}

// conclusion is the state of the conclude phase.
type conclusion struct {
	*session
	ctx      context.Context
	jobs     map[string]ending
	findings []finding
	// vetted says that threat detection, where there is any, has passed what the agent wrote. Until then none of it is posted.
	vetted bool
	// steering is the run's steering issue, until it has become the failure report.
	steering *item
}

// Conclude tells people how the run ended: in its summary, in the status comment, and in an issue if it failed.
// It fails when the agent has reported that it could not finish.
func Conclude(ctx context.Context, j *job.Job) error {
	s, err := newWritingSession(j)
	if err != nil {
		return err
	}
	end := &conclusion{session: s, ctx: ctx}
	if err := json.Unmarshal([]byte(j.Getenv("GH_AW_NEEDS")), &end.jobs); err != nil {
		return fmt.Errorf("reading GH_AW_NEEDS: %w", err)
	}
	detection := end.jobs["detection"]
	end.vetted = detection.Result == "" || detection.Result == "skipped" && !end.cancelled() || detection.Result == "success" && detection.Outputs["success"] == "true"
	output, err := s.readAgentOutput()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		j.Warnf("%v", err)
	}
	// GitHub drops a job's output that holds the value of a secret, and the jobs that wait for this one are then skipped.
	if told := end.jobs["agent"].Outputs; len(output.Items) > 0 && told["has_patch"] != "" && told["output_types"] == "" {
		end.findings = append(end.findings, finding{"safe_outputs_failure", paragraphs("### Nothing was written",
			"GitHub withheld the `agent` job's output `output_types`, because a secret's value is part of it. Keep so short a value in a variable.")})
		output.Items = nil
	}
	for _, request := range output.Items {
		if c, err := s.locate(ctx, request); err == nil && c.tool.report {
			_ = c.check() // The apply phase reports what is refused.
		}
	}
	end.examine(output)
	err = j.Summarize(end.summary())
	end.findSteering()
	end.report(len(output.Items))
	end.closeSteering()
	if err := end.finish(); err != nil {
		j.Warnf("%v", err)
	}
	if end.has("report_incomplete") {
		err = errors.Join(err, errors.New("the agent reported that it could not finish: see this job's summary"))
	}
	return err
}

// said returns what the agent reported with a tool, as paragraphs.
func (end *conclusion) said(name string) string {
	var texts []string
	for _, c := range end.accepted {
		for _, p := range c.tool.params {
			if text := c.args.Get(p.name).Text(); c.tool.name == name && text != "" {
				texts = append(texts, map[bool]string{true: "**" + text + "**", false: text}[p.goType == reflect.TypeFor[headline]()])
			}
		}
	}
	if len(texts) > 0 && !end.vetted {
		return "The agent's words are withheld, as threat detection did not pass them."
	}
	return end.clean(paragraphs(texts...))
}

// clean bounds one part of a report.
func (end *conclusion) clean(text string) string {
	return sanitize.Policy{Domains: end.domains, Limit: 8000}.Text(text)
}

func (end *conclusion) examine(output AgentOutput) {
	add := func(found bool, category, heading, text string) {
		if found {
			end.findings = append(end.findings, finding{category, paragraphs("### "+heading, text)})
		}
	}
	agent, applying := end.jobs["agent"], end.jobs["safe_outputs"]
	add(end.jobs["activation"].Result == "failure", "agent_failure", "The run could not start", "The log of the `activation` job says why.")
	category, cause := cmp.Or(agent.Outputs["error_category"], "agent_failure"), "The log of the `agent` job says why."
	if said := agent.Outputs["error"]; said != "" {
		cause = end.clean(fence(said))
	}
	add(agent.Result == "failure", category, "The agent failed", cause)
	add(!end.vetted && !end.cancelled(), "threat_detected", "Threat detection stopped the run",
		"It found a threat, or could not run. Nothing that the agent asked for was done. The log of the `detection` job says why.")
	failures := cmp.Or(applying.Outputs[ErrorsOutput], "The log of the `safe_outputs` job says why.")
	category = "safe_outputs_failure"
	for prefix, name := range map[string]string{"create_pull_request:": "code_push_failures", "push_to_": "code_push_failures", "assign_": "assignment_errors"} {
		if strings.HasPrefix(failures, prefix) {
			category = name
		}
	}
	add(applying.Result == "failure", category, "Some writes failed", end.clean("- "+strings.ReplaceAll(failures, "\n", "\n- ")))
	add(agent.Result == "success" && len(output.Items) == 0 && end.config.Noop != nil && !end.has("safe_outputs_failure"), "missing_safe_outputs", "The agent delivered nothing",
		"It called no safe-output tool, not even `noop`. Tell it in the prompt what to deliver, and to call `noop` when there is nothing to do.")
	for _, c := range end.complaints() {
		add(end.said(c.tool) != "" && c.settings.ReportAsFailure.Or(true), c.tool, c.heading, end.said(c.tool))
	}
	add(len(end.findings) == 0 && strings.Contains(end.job.Getenv(ResultsVariable), "failure"), "job_failure", "A job failed", "The run's page shows which.")
}

func (end *conclusion) has(categories ...string) bool {
	return slices.ContainsFunc(end.findings, func(f finding) bool { return slices.Contains(categories, f.category) })
}

func (end *conclusion) summary() string {
	texts := []string{"## " + end.job.Workflow.Name + " " + cmp.Or(end.outcome(), "succeeded")}
	for _, f := range end.findings {
		texts = append(texts, f.text)
	}
	for _, c := range end.complaints() {
		if said := end.said(c.tool); said != "" && !end.has(c.tool) {
			texts = append(texts, "### "+c.heading, said)
		}
	}
	return paragraphs(append(texts, end.said("noop"))...)
}

// outcome returns how the run went wrong, in words that follow the workflow's name, or "". A mere lack is no failure here.
func (end *conclusion) outcome() string {
	switch {
	case slices.ContainsFunc(end.findings, func(f finding) bool { return !strings.HasPrefix(f.category, "missing_") }):
		return "failed"
	case end.cancelled():
		return "was cancelled"
	case end.jobs["agent"].Result == "skipped":
		return "was skipped"
	}
	return ""
}

func (end *conclusion) cancelled() bool {
	return end.jobs["agent"].Result == "cancelled" || strings.Contains(end.job.Getenv(ResultsVariable), "cancelled")
}

// finish unlocks the triggering issue, and gives the last status if the run has shown one.
func (end *conclusion) finish() error {
	state := status.Load(end.job)
	written := end.jobs["safe_outputs"].Outputs[StatusOutput] != ""
	if written && end.outcome() == "" {
		state.CommentID = "" // The agent's words are the last status.
	}
	if !end.config.Messages.AppendOnlyComments && !written || state.CommentID == "" {
		return state.Finish(end.ctx, end.client, end.event, end.status())
	}
	unlocking := state.Unlock(end.ctx, end.client, end.event)
	_, _, err := status.Post(end.ctx, end.client, end.event, end.status())
	return errors.Join(unlocking, err)
}

// status returns the last text of the status comment.
func (end *conclusion) status() string {
	messages := end.config.Messages
	template := cmp.Or(messages.RunSuccess, "✅ [{workflow_name}]({run_url}) has finished.")
	if end.has("threat_detected") {
		template = cmp.Or(messages.DetectionFailure, "⚠️ Threat detection stopped [{workflow_name}]({run_url}).")
	} else if end.outcome() != "" {
		template = cmp.Or(messages.RunFailure, "❌ [{workflow_name}]({run_url}) {status}.")
	}
	texts := []string{Render(template, end.values("status", end.outcome())), end.said("noop")}
	if end.config.ActivationComments.Or(true) {
		texts = append(texts, end.jobs["safe_outputs"].Outputs["created_pr_url"], end.jobs["safe_outputs"].Outputs["push_commit_url"])
	}
	return paragraphs(texts...)
}
