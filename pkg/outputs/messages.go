package outputs

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/sanitize"
)

// Messages are templates, in which {name} stands for a value. See [Render].
type Messages struct {
	Footer              string `json:"footer,omitempty" doc:"Text under each post."`
	FooterInstall       string `json:"footer-install,omitempty" doc:"Text under the footer of a workflow that has a source."`
	BodyHeader          string `json:"body-header,omitempty" doc:"Text above each post."`
	DisclosureHeader    string `json:"disclosure-header,omitempty" doc:"Notice above each post that an AI wrote it; true for the usual words."`
	StagedTitle         string `json:"staged-title,omitempty" doc:"Heading of a staged preview."`
	StagedDescription   string `json:"staged-description,omitempty" doc:"First line of a staged preview."`
	RunStarted          string `json:"run-started,omitempty" doc:"Status comment while the workflow runs."`
	RunSuccess          string `json:"run-success,omitempty" doc:"Status comment after a success."`
	RunFailure          string `json:"run-failure,omitempty" doc:"Status comment after a failure."`
	DetectionFailure    string `json:"detection-failure,omitempty" doc:"Status comment after threat detection stopped the run."`
	AgentFailureIssue   string `json:"agent-failure-issue,omitempty" doc:"Footer of a new failure report."`
	AgentFailureComment string `json:"agent-failure-comment,omitempty" doc:"Footer of a comment on a failure report."`
	PullRequestCreated  string `json:"pull-request-created,omitempty" doc:"Notice on the triggering item of a new pull request."`
	IssueCreated        string `json:"issue-created,omitempty" doc:"Notice on the triggering item of a fall-back issue."`
	CommitPushed        string `json:"commit-pushed,omitempty" doc:"Notice on the triggering item of a pushed commit."`
	AppendOnlyComments  bool   `json:"append-only-comments,omitempty" doc:"Post each status as a new comment instead of editing the first."`
	// A stale lock is reported in the run, not in an issue, so these two have nothing to go under.
	FooterRecompile        string `yaml:"footer-workflow-recompile" json:"-" aw:"unsupported=warn" doc:"No issue is opened about stale locks, so this footer is never used; remove it."`
	FooterRecompileComment string `yaml:"footer-workflow-recompile-comment" json:"-" aw:"unsupported=warn" doc:"No issue is opened about stale locks, so this footer is never used; remove it."`
}

// Render replaces each {name} in a template, once, by its value. Unknown names stay as they are.
func Render(template string, values map[string]string) string {
	var pairs []string
	for name, value := range values {
		pairs = append(pairs, "{"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// values returns what templates may name.
func (s *session) values(more ...string) map[string]string {
	j := s.job
	search := "repo:" + j.Repository() + ` "gh-aw-workflow-id: ` + j.Workflow.ID + `"`
	values := map[string]string{
		"workflow_name": j.Workflow.Name, "workflow_id": j.Workflow.ID, "emoji": j.Workflow.Emoji, "repository": j.Repository(),
		"run_url": j.RunURL(), "agentic_workflow_url": j.RunURL() + "/agentic_workflow",
		"workflow_source": j.Workflow.Source, "workflow_source_url": "", "triggering_number": "", "triggering_type": "",
		"event_type":   strings.NewReplacer("issues", "issue", "_target", "", "_", " ").Replace(s.event.Name),
		"history_link": " · [history](" + j.Getenv("GITHUB_SERVER_URL") + "/search?type=issues&q=" + url.QueryEscape(search) + ")",
	}
	if file, ref, _ := strings.Cut(j.Workflow.Source, "@"); strings.Count(file, "/") > 1 {
		parts := strings.SplitN(file, "/", 3)
		values["workflow_source_url"] = "https://github.com/" + path.Join(parts[0], parts[1], "blob", cmp.Or(ref, "HEAD"), parts[2])
	}
	if s.event.Number > 0 {
		values["triggering_number"] = strconv.Itoa(s.event.Number)
		values["triggering_type"] = s.event.Subject.Noun()
	}
	s.addUsage(values)
	values["agent_ai_credits_formatted"] = values["ai_credits_formatted"]
	// Nothing is posted after a finding, and the jobs that post do not learn what detection cost.
	more = append([]string{"detection_conclusion", "", "detection_reason", "", "evals_ai_credits_formatted", "", "threat_detection_ai_credits_formatted", ""}, more...)
	for pair := range slices.Chunk(more, 2) {
		values[pair[0]] = pair[1]
	}
	return values
}

// addUsage adds what the agent spent. Each value is empty when that is not known.
func (s *session) addUsage(values map[string]string) {
	var usage struct {
		Input   int     `json:"input_tokens"`
		Output  int     `json:"output_tokens"`
		Credits float64 `json:"ai_credits"`
		Model   string  `json:"primary_model"`
	}
	_ = readJSON(s.job.Path("agent_usage.json"), &usage) // An engine may have reported nothing.
	values["ai_model"], values["ai_credits_unit"] = sanitize.Policy{Limit: 80}.Phrase(usage.Model), "AIC"
	values["ai_model_short"] = values["ai_model"]
	for name, amount := range map[string]float64{"effective_tokens": float64(usage.Input + usage.Output), "ai_credits": usage.Credits} {
		values[name], values[name+"_formatted"], values[name+"_suffix"] = "", "", ""
		if amount > 0 {
			short := strconv.FormatFloat(amount, 'g', 3, 64)
			if amount >= 999.5 {
				short = fmt.Sprintf("%.1fK", amount/1000)
			}
			values[name], values[name+"_formatted"] = strconv.FormatFloat(amount, 'f', -1, 64), short
			values[name+"_suffix"] = " · " + short + map[string]string{"effective_tokens": " tokens", "ai_credits": " AI credits"}[name]
		}
	}
}
