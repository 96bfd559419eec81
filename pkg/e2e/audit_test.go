//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/runs/runstest"
)

// wantAudit gives GitHub a run's jobs, logs and artifacts, and checks pairs of a jq filter and its output on the run's audit.
func (w *world) wantAudit(r *run, pairs ...string) {
	w.t.Helper()
	record := githubtest.Run{ID: int64(9000 + w.runs), Path: lockPath, Event: "issues"}
	for _, job := range r.jobs.Entries() {
		log := strings.ReplaceAll(r.logs[job.Key], "  ❗  ::error::", "##[error]")
		record.Jobs = append(record.Jobs, &githubtest.Job{Name: job.Key, Conclusion: cmp.Or(r.results[job.Key], "skipped"), Log: log})
		if r.results[job.Key] == "failure" {
			record.Conclusion = "failure"
		}
	}
	artifacts, err := os.ReadDir(r.dir + "/artifacts")
	must(w.t, err)
	for _, artifact := range artifacts {
		if !strings.HasPrefix(artifact.Name(), "gh-aw-") { // The binary takes long to compress.
			record.Artifacts = append(record.Artifacts, githubtest.NewArtifact(artifact.Name(), r.artifact(artifact.Name())))
		}
	}
	runstest.Expect(w.t, w.analyse(w.t.TempDir(), "audit", w.repo.AddRun(record).URL), append(pairs, ".missing_evidence", "null")...)

	// The default report, from the usage artifact alone, is held against one from a copy of the run that lacks it.
	small := w.t.TempDir()
	fromUsage := w.analyse(small, "logs", "--repo", "octo/app")
	if fetched := slices.Collect(maps.Keys(files(w.t, fmt.Sprintf("%s/.github/aw/logs/run-%d/.downloaded-artifacts", small, record.ID)))); fmt.Sprint(fetched) != "[usage]" {
		w.t.Errorf("logs fetched %v", fetched)
	}
	stored := w.repo.Runs[len(w.repo.Runs)-1]
	stored.Artifacts = slices.DeleteFunc(stored.Artifacts, func(a *githubtest.Artifact) bool { return a.Name == "usage" })
	large := w.t.TempDir()
	fromAgent := w.analyse(large, "logs", "--repo", "octo/app")
	facts := func(report, dir string) string {
		return regexp.MustCompile(`(?s)"source": *"[^"]*"|"github_api_rate_limit": *\{.*?\n  \}`).ReplaceAllString(strings.ReplaceAll(report, dir, ""), "")
	}
	if got, want := facts(fromUsage, small), facts(fromAgent, large); got != want || !strings.Contains(got, `"firewall_log"`) {
		w.t.Errorf("from usage, logs reports\n%s\nand from agent\n%s", got, want)
	}
}

// analyse returns the JSON report of a command that runs in dir.
func (w *world) analyse(dir string, args ...string) string {
	w.t.Helper()
	cmd := exec.Command(binary, append(args, "--json")...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, os.Stderr, []string{"GITHUB_TOKEN=" + githubtest.Token}
	for name, value := range w.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.Output()
	must(w.t, err)
	return string(out)
}

// wantTriageAudit checks the audit of a run that read an issue, commented and added a label, in four requests to the model.
func (w *world) wantTriageAudit(r *run, engine string) {
	w.t.Helper()
	usage := r.artifact("usage")
	if names := fmt.Sprint(slices.Sorted(maps.Keys(usage))); r.artifact("info")["aw_info.json"] != usage["aw_info.json"] ||
		names != "[activity/summary.json agent/token_usage.jsonl agent_usage.json aw_info.json detection/token_usage.jsonl]" {
		w.t.Errorf("the usage artifact has %s, and info has %v", names, r.artifact("info"))
	}
	runstest.Expect(w.t, usage["activity/summary.json"],
		"[.schema, .firewall.blocked_requests, .session.tool_execution_starts, .gateway.total_calls, .gateway.tool_calls[0].outcome, .integrity.total_filtered, .safe_outputs.total_items]",
		`["usage-activity-summary/v1",0,3,3,"success",0,2]`)
	w.wantAudit(r,
		"[.engine_config.engine_id, .overview.workflow_name, .key_findings[].code]", fmt.Sprintf(`[%q,"Triage","workflow_succeeded"]`, engine),
		"[.metrics.token_usage, .metrics.turns > 0, .metrics.error_count]", fmt.Sprintf("[%d,true,0]", 4*(enginetest.InputTokens+enginetest.OutputTokens)),
		`[.mcp_tool_usage.summary[] | "\(.server_name).\(.tool_name)"]`, `["github.issue_read","safeoutputs.add_comment","safeoutputs.add_labels"]`,
		"[([.tool_usage[].call_count] | add), .firewall_analysis.allowed_requests > 0, .threat_detection.prompt_injection]", "[3,true,false]",
		".safe_output_summary.summary", `"1 add_comment, 1 add_labels"`)
}
