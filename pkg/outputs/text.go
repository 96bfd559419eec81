package outputs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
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

// ownMarker is in the posts of earlier runs that this one may replace.
func (s *session) ownMarker() string { return cmp.Or(s.callerMarker(), s.authorMarker()) }

// requestMarker is in the post that this call makes, and runMarker starts that of every call of the run.
func (c *call) requestMarker() string { return "<!-- " + c.trailer() + " -->" }
func (s *session) runMarker() string {
	return "<!-- gh-aw-request: " + s.job.Getenv("GITHUB_RUN_ID") + "-"
}

// trailer is the marker where nothing can be hidden: in a commit's message, and outside GitHub.
func (c *call) trailer() string { return "gh-aw-request: " + c.key }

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
