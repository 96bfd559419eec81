package evidence

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/runs/plain"
)

// MCPUsage counts the calls that passed the MCP gateway.
type MCPUsage struct {
	Summary []MCPTool   `json:"summary"`
	Servers []MCPServer `json:"servers,omitempty"`
	// Calls and Filtered hold the first of their kind.
	Calls         []MCPCall  `json:"tool_calls,omitempty"`
	Filtered      []Withheld `json:"filtered_events,omitempty"`
	FilteredCount int        `json:"total_filtered,omitempty"`
	// Guard counts the calls that a guard policy refused, by reason.
	Guard map[string]int `json:"guard_policy_summary,omitempty"`

	tools map[plain.Text]*MCPTool
}

// MCPTool counts the calls of one tool.
type MCPTool struct {
	Server      plain.Text `json:"server_name"`
	Tool        plain.Text `json:"tool_name"`
	Calls       int        `json:"call_count"`
	Errors      int        `json:"error_count,omitempty"`
	TotalInput  int64      `json:"total_input_size"`
	TotalOutput int64      `json:"total_output_size"`
	MaxInput    int64      `json:"max_input_size"`
	MaxOutput   int64      `json:"max_output_size"`
	Average     string     `json:"avg_duration,omitempty"`
	Longest     string     `json:"max_duration,omitempty"`
	TotalMS     float64    `json:"total_duration_ms,omitempty"`
	LongestMS   float64    `json:"max_duration_ms,omitempty"`
}

// MCPServer counts the calls of one server.
type MCPServer struct {
	Name   plain.Text `json:"server_name"`
	Calls  int        `json:"tool_call_count"`
	Errors int        `json:"error_count,omitempty"`
}

// MCPCall is one call.
type MCPCall struct {
	Timestamp plain.Text `json:"timestamp"`
	Server    plain.Text `json:"server_name"`
	Tool      plain.Text `json:"tool_name"`
	Input     int64      `json:"input_size"`
	Output    int64      `json:"output_size"`
	Duration  plain.Text `json:"duration,omitempty"`
	Status    plain.Text `json:"status"`
	Error     plain.Text `json:"error,omitempty"`

	ms float64
}

// Withheld is content that the integrity filter kept from the agent.
type Withheld struct {
	Timestamp   plain.Text `json:"timestamp"`
	Server      plain.Text `json:"server_id"`
	Tool        plain.Text `json:"tool_name"`
	Description plain.Text `json:"description,omitempty"`
	Reason      plain.Text `json:"reason,omitempty"`
	Author      plain.Text `json:"author_login,omitempty"`
	URL         plain.Text `json:"html_url,omitempty"`
}

// MCPFailure is a server that did not start.
type MCPFailure struct {
	Server plain.Text `json:"server_name"`
	Status plain.Text `json:"status"`
	Error  plain.Text `json:"error,omitempty"`
	Origin
}

// Add counts calls of a tool. Call [MCPUsage.Finish] after the last.
func (u *MCPUsage) Add(more MCPTool) {
	if u.tools == nil {
		u.tools = map[plain.Text]*MCPTool{}
	}
	key := more.Server + "\n" + more.Tool
	t := slot(u.tools, key)
	if t.Server, t.Tool = more.Server, more.Tool; u.tools[key] == nil {
		t.Server, t.Tool = others, others
	}
	t.Calls, t.Errors, t.TotalInput, t.TotalOutput = t.Calls+more.Calls, t.Errors+more.Errors, t.TotalInput+more.TotalInput, t.TotalOutput+more.TotalOutput
	t.MaxInput, t.MaxOutput, t.LongestMS = max(t.MaxInput, more.MaxInput), max(t.MaxOutput, more.MaxOutput), max(t.LongestMS, more.LongestMS)
	t.TotalMS += min(max(more.TotalMS, 0), 1e15) // JSON has no infinity.
}

// Finish works out the summaries.
func (u *MCPUsage) Finish() {
	u.Summary, u.Servers = []MCPTool{}, nil
	for _, key := range slices.Sorted(maps.Keys(u.tools)) {
		t := u.tools[key]
		t.Average, t.Longest = plain.Milliseconds(t.TotalMS/float64(max(t.Calls, 1))), plain.Milliseconds(t.LongestMS)
		if u.Summary = append(u.Summary, *t); len(u.Servers) == 0 || u.Servers[len(u.Servers)-1].Name != t.Server {
			u.Servers = append(u.Servers, MCPServer{Name: t.Server})
		}
		server := &u.Servers[len(u.Servers)-1]
		server.Calls, server.Errors = server.Calls+t.Calls, server.Errors+t.Errors
	}
	u.tools = nil
}

func (u *MCPUsage) call(c MCPCall, ms float64) {
	tool := MCPTool{Server: c.Server, Tool: c.Tool, Calls: 1, TotalInput: c.Input, MaxInput: c.Input, TotalOutput: c.Output, MaxOutput: c.Output, TotalMS: ms, LongestMS: ms}
	if c.Status, c.Duration = cmp.Or(c.Status, "success"), plain.Text(plain.Milliseconds(ms)); c.Status == "error" || c.Error != "" {
		c.Status, tool.Errors = "error", 1
	}
	u.Add(tool)
	c.ms = ms
	u.Calls = keep(u.Calls, c)
}

func (r *reader) serverFailed(name, cause plain.Text) {
	if !slices.ContainsFunc(r.MCPFailures, func(f MCPFailure) bool { return f.Server == name }) {
		r.MCPFailures = keep(r.MCPFailures, MCPFailure{Server: name, Status: "failed", Error: cause})
	}
}

// gatewayLine is a line of gateway.jsonl or of rpc-messages.jsonl.
type gatewayLine struct {
	Withheld
	Type, Event, Direction string
	ServerName             plain.Text `json:"server_name"`
	Method, Status, Error  plain.Text
	Duration               float64
	Input                  int64 `json:"input_size"`
	Output                 int64 `json:"output_size"`
	Payload                struct {
		ID     plain.Text
		Method string
		Params struct {
			Name      plain.Text
			Arguments json.RawMessage
		}
		Result json.RawMessage
		Error  *struct {
			Code    int
			Message plain.Text
		}
	}
}

func (r *reader) readGateway() {
	first(r.find("gateway.jsonl", "rpc-messages.jsonl"), func(name string) bool {
		usage, open := &MCPUsage{}, map[plain.Text]MCPCall{}
		jsonLines(r, name, func(l *gatewayLine) {
			tool, key := cmp.Or(l.Tool, l.Method), l.Server+"\n"+l.Payload.ID
			switch earlier, waiting := open[key]; {
			case l.Type == "DIFC_FILTERED":
				usage.Filtered, usage.FilteredCount = keep(usage.Filtered, l.Withheld), usage.FilteredCount+1
			case l.Event == "startup" && l.Status == "error" && l.ServerName != "":
				r.serverFailed(l.ServerName, l.Error)
			case l.Event == "tool_call" || l.Event == "rpc_call" || l.Event == "request":
				if l.Tool != "" || tool != "" && tool != "initialize" && tool != "ping" && !strings.Contains(string(tool), "/") || tool == "tools/call" {
					usage.call(MCPCall{l.Timestamp, l.ServerName, tool, l.Input, l.Output, "", l.Status, l.Error, 0}, l.Duration)
				}
			case l.Direction == "OUT" && l.Payload.Method == "tools/call":
				call := MCPCall{Timestamp: l.Timestamp, Server: l.Server, Tool: l.Payload.Params.Name, Input: int64(len(l.Payload.Params.Arguments)), Status: "unknown"}
				if waiting { // Each session numbers its requests afresh.
					usage.call(earlier, 0)
				} else if len(open) >= maxNames {
					usage.call(call, 0)
					break
				}
				open[key] = call
			case l.Direction == "IN" && waiting && l.Payload.Method == "":
				delete(open, key)
				usage.answer(earlier, l)
			}
		})
		for _, key := range slices.Sorted(maps.Keys(open)) {
			usage.call(open[key], 0)
		}
		usage.Finish()
		r.MCP = usage
		return len(usage.Summary) > 0 || usage.FilteredCount > 0
	})
}

func (u *MCPUsage) answer(call MCPCall, l *gatewayLine) {
	var result struct {
		IsError bool
		Content []struct{ Text plain.Text }
	}
	call.Status, call.Output = "success", int64(len(l.Payload.Result))
	if has(l.Payload.Result, `"isError"`) && decode(l.Payload.Result, &result) && result.IsError {
		if call.Status = "error"; len(result.Content) > 0 {
			call.Error = result.Content[0].Text
		}
	}
	if failure := l.Payload.Error; failure != nil {
		call.Status, call.Error = "error", failure.Message
		reasons := []string{"access_denied", "repo_not_allowed", "permission_denied", "private_repo_denied", "blocked_user_denied", "integrity_blocked"}
		if i := -32001 - failure.Code; i >= 0 && i < len(reasons) {
			if u.Guard == nil {
				u.Guard = map[string]int{}
			}
			u.Guard[reasons[i]]++
			u.Guard["total_blocked"]++
		}
	}
	ms := 0.0
	if sent, err := time.Parse(time.RFC3339, string(call.Timestamp)); err == nil {
		received, _ := time.Parse(time.RFC3339, string(l.Timestamp)) // The zero time gives no duration.
		ms = max(float64(received.Sub(sent))/float64(time.Millisecond), 0)
	}
	u.call(call, ms)
}
