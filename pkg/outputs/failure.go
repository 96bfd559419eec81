package outputs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
)

type complaint struct {
	tool, heading, prefix string
	settings              *Complaint
	// usual is the default of create-issue.
	usual bool
}

func (end *conclusion) complaints() []complaint {
	c := end.config
	return []complaint{
		{"missing_tool", "The agent lacked a tool", "[missing tool]", &cmp.Or(c.MissingTool, &MissingTool{}).Complaint, false},
		{"missing_data", "The agent lacked data", "[missing data]", &cmp.Or(c.MissingData, &MissingData{}).Complaint, false},
		{"report_incomplete", "The agent could not finish", "[incomplete]", &cmp.Or(c.Incomplete, &Incomplete{}).Complaint, true},
	}
}

// report posts the run's findings, complaints and no-op to their standing issues.
func (end *conclusion) report(requests int) {
	c, name := end.config, end.job.Workflow.Name
	var texts []string
	for _, f := range end.findings {
		ownIssue := slices.ContainsFunc(end.complaints(), func(c complaint) bool { return c.tool == f.category && c.settings.CreateIssue.Or(c.usual) })
		quiet := f.category == "job_failure" && !c.ReportFailedJobs.Or(true) || f.category == "threat_detected" && c.QuietDetection
		if c.ReportFailureAsIssue.has(f.category) && !ownIssue && !quiet {
			texts = append(texts, f.text)
		}
	}
	labels := []string{"agentic-workflows"}
	end.post(&Noop{}, "failure", end.job.Workflow.ID, "[aw] "+name+" failed", paragraphs(texts...), labels)
	for _, complaint := range end.complaints() {
		if o := complaint.settings; o.CreateIssue.Or(complaint.usual) {
			end.post(&Noop{Common: o.Common}, complaint.tool, end.job.Workflow.ID, cmp.Or(o.TitlePrefix, complaint.prefix)+" "+name, end.said(complaint.tool), o.Labels.with())
		}
	}
	if o := c.Noop; o != nil && o.ReportAsIssue.Or(true) && len(end.findings) == 0 && end.outcome() == "" && requests == len(end.accepted) {
		end.post(o, "noop", "all", "[aw] No-Op Runs", end.said("noop"), labels)
	}
}

// post adds text, unless it is empty, to the open issue for a kind of report and a subject, or opens that issue with it.
func (end *conclusion) post(o output, kind, subject, title, text string, labels []string) {
	if text == "" || end.staged(o) {
		return
	}
	c := end.ownCall(end.ctx, kind)
	c.key = c.keyFor([]byte(kind + text))
	for _, t := range end.tools {
		if t.name == kind {
			c.api = end.clientOf(t.key)
		}
	}
	const usual = "> From [this run]({run_url}) of {workflow_name}."
	first, later := usual, usual
	if kind == "failure" {
		first, later = cmp.Or(end.config.Messages.AgentFailureIssue, usual), cmp.Or(end.config.Messages.AgentFailureComment, usual)
		repo, err := github.ParseRepo(cmp.Or(end.config.FailureIssueRepo, c.repo.String()))
		if err != nil {
			c.attempt("reading failure-issue-repo", err)
			return
		}
		c.repo, c.spare = repo, end.steering
	}
	// GitHub stops taking comments at 2,500, and the page is of no use long before.
	const maxComments = 500
	expires := cmp.Or(end.config.FailureExpiry, "7d")
	body := paragraphs(text, Render(first, c.values()), expiryLine(expires), c.requestMarker())
	issue, opened, err := c.standing(marker("report", kind+" "+end.job.Repository()+" "+subject), title, body, labels, func(issue *item) bool {
		return issue.Comments < maxComments
	})
	if err == nil && opened && c.spare != nil {
		end.steering = nil
	}
	switch {
	case err != nil:
	case opened && kind == "failure" && end.config.GroupReports:
		err = c.group("failed-runs", "[aw] Failed runs", labels, expires, issue)
	case !opened && !strings.Contains(issue.Body, c.requestMarker()):
		_, err = c.on(issue).comment(paragraphs(text, Render(later, c.values()), c.requestMarker()), "")
	}
	if c.attempt("posting the report", err); err == nil {
		end.job.Logf("reported in %s", issue.URL)
	}
}
