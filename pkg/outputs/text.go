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

// maxTitle is GitHub's limit on a title, in characters.
const maxTitle = 256

const markerStart = "<!-- gh-aw-"

// marker returns a hidden line by which posts are found again. The sanitiser spoils any that the agent writes.
func marker(name, value string) string {
	return markerStart + name + ": " + strings.NewReplacer(">", "", "\n", " ").Replace(value) + " -->"
}

// authorMarker is in every post of the workflow.
func (s *session) authorMarker() string {
	return marker("workflow-id", s.job.Workflow.ID)
}

// callerMarker tells apart the posts that one reusable workflow makes for several callers. It is "" in other runs.
func (s *session) callerMarker() string {
	caller, _, _ := strings.Cut(s.job.Getenv("GITHUB_WORKFLOW_REF"), "@")
	if caller == "" || strings.HasSuffix(caller, "/"+s.job.Workflow.ID+".lock.yml") {
		return ""
	}
	return marker("workflow-call-id", caller+"/"+s.job.Workflow.ID)
}

// requestMarker is in the post that this call makes, and runMarker starts that of every call of the run.
func (c *call) requestMarker() string { return "<!-- " + c.trailer() + " -->" }
func (s *session) runMarker() string {
	return "<!-- gh-aw-request: " + s.job.Getenv("GITHUB_RUN_ID") + "-"
}

// trailer is the marker where nothing can be hidden: in a commit's message, and outside GitHub.
func (c *call) trailer() string { return "gh-aw-request: " + c.key }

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
		values["triggering_type"] = strings.ReplaceAll(strings.TrimSuffix(string(s.event.Subject), "s"), "-", " ")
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

// attributed returns text between the workflow's header and footer.
func (c *call) attributed(text string) string {
	messages, values := c.config.Messages, c.values()
	footer := cmp.Or(messages.Footer, "> Written by [{workflow_name}]({run_url}), an AI workflow.")
	if c.job.Workflow.Source != "" {
		footer += "\n>\n" + cmp.Or(messages.FooterInstall, "> To use it in your own repository, run `gh aw add {workflow_source}`.")
	}
	style := cmp.Or(c.tool.output.common().Footer, Footer(strconv.FormatBool(c.config.Footer.Or(true))))
	if style == "false" || style == "none" || style == "if-body" && text == "" {
		footer = ""
	}
	disclosure := messages.DisclosureHeader
	if shown, err := strconv.ParseBool(disclosure); err == nil {
		disclosure = map[bool]string{true: "> An AI wrote this, in [{workflow_name}]({run_url})."}[shown]
	}
	return paragraphs(Render(disclosure, values), Render(messages.BodyHeader, values), text, Render(c.config.BodyFooter, values), Render(footer, values))
}

// compose returns the whole of a new post: the text, attributed and marked, with more lines before the markers.
func (c *call) compose(text prose, more ...string) string {
	markers := []string{c.authorMarker(), c.callerMarker(), c.requestMarker()}
	if tracker := c.job.Workflow.TrackerID; tracker != "" {
		markers = append(markers, marker("tracker-id", tracker))
	}
	return paragraphs(c.attributed(string(text)), paragraphs(more...), strings.Join(List(markers).with(), "\n"))
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), "\n\n")
}

// revise returns a body after an edit. Text added to someone else's item never marks it as the workflow's own.
func (c *call) revise(old, operation string, text prose) string {
	if strings.Contains(old, c.requestMarker()) {
		return old
	}
	added := paragraphs(c.attributed(string(text)), c.requestMarker())
	switch operation {
	case "replace":
		// The lines that date and identify the item outlive its text.
		// Of other runs' requests only the last is kept, which made the item: with all of them, a body that is rewritten hourly would outgrow its limit.
		var kept []string
		var origin string
		for line := range strings.SplitSeq(old, "\n") {
			if strings.Contains(line, markerStart+"request: ") && !strings.Contains(line, c.runMarker()) {
				origin = line
			} else if strings.Contains(line, markerStart) && !strings.Contains(line, markerStart+"island-") {
				kept = append(kept, line)
			}
		}
		return paragraphs(added, strings.Join(kept, "\n"), origin)
	case "replace-island":
		start, end := marker("island-start", c.job.Workflow.ID), marker("island-end", c.job.Workflow.ID)
		added = paragraphs(start, added, end)
		before, rest, _ := strings.Cut(old, start)
		if _, after, found := strings.Cut(rest, end); found {
			return before + added + after
		}
	case "prepend":
		old, added = added, old
	}
	if old == "" || added == "" {
		return old + added
	}
	return paragraphs(old, "---", added)
}

// fence returns text as a code block that nothing in it can close.
func fence(text string) string {
	mark := "```"
	for strings.Contains(text, mark) {
		mark += "`"
	}
	return mark + "\n" + strings.ReplaceAll(text, markerStart, "<!-- gh_aw-") + "\n" + mark
}
