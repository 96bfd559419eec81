package evidence

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/ghaw/gh-aw/pkg/runs/plain"
)

// summary is activity/summary.json in the usage artifact, which spares a reader the logs. Every section is optional.
type summary struct {
	Schema    string            `json:"schema"`
	Firewall  *Firewall         `json:"firewall,omitempty"`
	Session   sessionSection    `json:"session,omitzero"`
	Gateway   *gatewaySection   `json:"gateway,omitempty"`
	Integrity *integritySection `json:"integrity,omitempty"`
	Outputs   *outputsSection   `json:"safe_outputs,omitempty"`
	Details   details           `json:"details,omitzero"`
}

type sessionSection struct {
	Turns  *int `json:"turns,omitempty"`
	Starts int  `json:"tool_execution_starts"`
	Failed int  `json:"failed_tool_executions"`
}

type gatewaySection struct {
	Total   int         `json:"total_calls"`
	Failed  int         `json:"failed_calls"`
	Servers []serverRow `json:"servers"`
	Tools   []toolRow   `json:"tools"`
	Calls   []callRow   `json:"tool_calls"`
}

type serverRow struct {
	Name   plain.Text `json:"server_name"`
	Calls  int        `json:"tool_call_count"`
	Failed int        `json:"failed_calls"`
}

type toolRow struct {
	MCPTool
	Failed    int     `json:"failed_calls"`
	AverageMS float64 `json:"avg_duration_ms"`
}

// callRow has the format's names for a call's figures beside those of the reports.
type callRow struct {
	MCPCall
	Request  int64      `json:"request_size"`
	Response int64      `json:"response_size"`
	MS       float64    `json:"duration_ms"`
	Outcome  plain.Text `json:"outcome"`
}

type integritySection struct {
	Total  int        `json:"total_filtered"`
	Events []Withheld `json:"filtered_events,omitempty"`
}

type outputsSection struct {
	Total int                `json:"total_items"`
	Types map[plain.Text]int `json:"items_by_type"`
	Items []Created          `json:"items"`
}

// details is a section that github/gh-aw does not write. It holds the rest of what reports say about a run.
type details struct {
	Tools        []ToolUse          `json:"tool_usage,omitzero"`
	MCPServers   []plain.Text       `json:"mcp_servers,omitempty"`
	MCPFailures  []MCPFailure       `json:"mcp_failures,omitempty"`
	Subagents    []Subagent         `json:"subagents,omitempty"`
	CostUSD      float64            `json:"cost_usd,omitempty"`
	Threat       *Verdict           `json:"threat_detection,omitempty"`
	Redacted     []plain.Text       `json:"redacted_domains,omitempty"`
	Requested    map[plain.Text]int `json:"requested_outputs,omitzero"`
	MissingTools []Note             `json:"missing_tools,omitempty"`
	MissingData  []Note             `json:"missing_data,omitempty"`
	Noops        []Note             `json:"noops,omitempty"`
	Incomplete   []Note             `json:"incomplete,omitempty"`
	Errors       []Problem          `json:"errors,omitempty"`
	Warnings     []Problem          `json:"warnings,omitempty"`
	ErrorCount   int                `json:"error_count,omitempty"`
	WarningCount int                `json:"warning_count,omitempty"`
}

// Summary returns activity/summary.json. With aw_info.json and the token files beside it, [Read] gives the same evidence again.
func (e *Evidence) Summary() ([]byte, error) {
	s := summary{Schema: "usage-activity-summary/v1", Firewall: e.Firewall, Session: sessionSection{Turns: e.Turns}, Details: details{
		Tools: e.Tools, MCPServers: e.MCPServers, MCPFailures: e.MCPFailures, Subagents: e.Subagents, CostUSD: cmp.Or(e.Tokens, &Tokens{}).CostUSD,
		Threat: e.Threat, Redacted: e.Redacted, Requested: e.Requested, MissingTools: e.MissingTools, MissingData: e.MissingData, Noops: e.Noops,
		Incomplete: e.Incomplete, Errors: e.Errors, Warnings: e.Warnings, ErrorCount: e.ErrorCount, WarningCount: e.WarningCount,
	}}
	for _, tool := range e.Tools {
		s.Session.Starts, s.Session.Failed = s.Session.Starts+tool.Calls, s.Session.Failed+tool.Failures
	}
	if e.MCP != nil {
		s.Gateway, s.Integrity = e.MCP.section(), &integritySection{e.MCP.FilteredCount, e.MCP.Filtered}
	}
	if e.Delivered != nil {
		s.Outputs = &outputsSection{e.DeliveredCount(), e.Delivered, append([]Created{}, e.Created...)}
	}
	return json.Marshal(s)
}

func (u *MCPUsage) section() *gatewaySection {
	s := &gatewaySection{Servers: []serverRow{}, Tools: []toolRow{}, Calls: []callRow{}}
	for _, server := range u.Servers {
		s.Servers, s.Total, s.Failed = append(s.Servers, serverRow{server.Name, server.Calls, server.Errors}), s.Total+server.Calls, s.Failed+server.Errors
	}
	for _, tool := range u.Summary {
		s.Tools = append(s.Tools, toolRow{tool, tool.Errors, tool.TotalMS / float64(max(tool.Calls, 1))})
	}
	for _, call := range u.Calls {
		outcome := plain.Text("incomplete")
		for name, status := range outcomes() {
			if status == call.Status {
				outcome = name
			}
		}
		s.Calls = append(s.Calls, callRow{call, call.Input, call.Output, call.ms, outcome})
	}
	return s
}

// outcomes holds the status of a call for each of the summary's outcomes.
func outcomes() map[plain.Text]plain.Text {
	return map[plain.Text]plain.Text{"success": "success", "failure": "error", "incomplete": "unknown"}
}

func (s *summary) usage() *MCPUsage {
	gateway, integrity := cmp.Or(s.Gateway, &gatewaySection{}), cmp.Or(s.Integrity, &integritySection{})
	u := &MCPUsage{FilteredCount: integrity.Total, Filtered: bounded(integrity.Events)}
	for _, row := range bounded(gateway.Calls) {
		row.Input, row.Output = cmp.Or(row.Input, row.Request), cmp.Or(row.Output, row.Response)
		row.Status, row.Duration = cmp.Or(row.Status, outcomes()[row.Outcome]), cmp.Or(row.Duration, plain.Text(plain.Milliseconds(row.MS)))
		u.Calls = append(u.Calls, row.MCPCall)
	}
	for _, row := range gateway.Tools {
		row.Errors, row.TotalMS = row.Failed, cmp.Or(row.TotalMS, row.AverageMS*float64(row.Calls))
		u.Add(row.MCPTool)
	}
	u.Finish()
	return u
}

func bounded[T any](list []T) []T { return list[:min(len(list), maxListed)] }

// fill sets a list that no log has given.
func fill[T any](list *[]T, from []T) {
	if *list == nil {
		*list = from[:min(len(from), maxNames+1)]
	}
}

// readSummary fills in, from the summary, what no log has told.
func (r *reader) readSummary() {
	s := document[summary](r, slices.DeleteFunc(r.find("summary.json"), func(name string) bool { return !within(name, "activity") }))
	if s == nil {
		return
	}
	d := s.Details
	r.Firewall, r.Turns, r.Threat = cmp.Or(r.Firewall, s.Firewall), cmp.Or(r.Turns, s.Session.Turns), cmp.Or(r.Threat, d.Threat)
	if r.MCP == nil && (s.Gateway != nil || s.Integrity != nil && s.Integrity.Total > 0) {
		r.MCP = s.usage()
	}
	if r.Delivered == nil && s.Outputs != nil {
		r.Delivered, r.Created = s.Outputs.Types, bounded(s.Outputs.Items)
	}
	if r.Requested == nil {
		r.Requested = d.Requested
	}
	if r.Tokens != nil {
		r.Tokens.CostUSD = cmp.Or(r.Tokens.CostUSD, d.CostUSD)
	}
	fill(&r.Tools, d.Tools)
	fill(&r.MCPServers, d.MCPServers)
	fill(&r.MCPFailures, d.MCPFailures)
	fill(&r.Subagents, d.Subagents)
	fill(&r.Redacted, d.Redacted)
	fill(&r.MissingTools, d.MissingTools)
	fill(&r.MissingData, d.MissingData)
	fill(&r.Noops, d.Noops)
	fill(&r.Incomplete, d.Incomplete)
	// Problems come from several artifacts, of which only some may be here.
	if d.ErrorCount > r.ErrorCount {
		r.Errors, r.ErrorCount = bounded(d.Errors), d.ErrorCount
	}
	if d.WarningCount > r.WarningCount {
		r.Warnings, r.WarningCount = bounded(d.Warnings), d.WarningCount
	}
}
