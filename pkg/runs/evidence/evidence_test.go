package evidence_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ghaw/gh-aw/pkg/runs/evidence"
	"github.com/ghaw/gh-aw/pkg/runs/runstest"
)

func folder(files runstest.Files) fs.FS {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}

func read(t *testing.T, fsys fs.FS) string {
	t.Helper()
	found, err := evidence.Read(t.Context(), fsys, 7)
	if err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(found)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const (
	tokens   = `.token_usage_summary | [.total_input_tokens, .total_output_tokens, .total_cache_read_tokens, .total_cache_write_tokens]`
	tools    = `[.turns, (.tool_usage[]? | "\(.name)=\(.call_count)")]`
	requests = `.firewall_analysis | [.total_requests, .allowed_requests, .blocked_requests, .blocked_domains]`
	calls    = `[.mcp_tool_usage.summary[] | "\(.server_name).\(.tool_name)=\(.call_count)/\(.error_count // 0) \(.avg_duration)"]`
)

func TestSamplesOfRealRuns(t *testing.T) {
	const samples = "../../../../shared/data/runs"
	if _, err := os.Stat(samples); err != nil {
		t.Skip("the sample runs are not beside this checkout")
	}
	for name, answers := range map[string][]string{
		"claude-array": {
			tokens, "[25,832,120119,34686]", tools, `[10,"Read=1","Write=1","safe_outputs_missing-tool=1"]`,
			".token_usage_summary.cost_usd * 1e7 | round", "1789264", "[.mcp_servers, .mcp_failures]", `[["safe_outputs","github"],null]`,
		},
		"codex-text": {tokens + " | add", "34295", tools, `[2,"bash_git branch --show-cu...=1","bash_git remote -v=1","github.list_pull_requests=1","github.search_pull_requests=1","time.get_current_time=1"]`},
		"codex-jsonl": {
			tokens, "[117247,1000,90112,0]", tools, `[1,"bash_example-check=1","github_search_pull_requests=1"]`,
			"[.tool_usage[0].failed_count, .warning_count, .error_count]", "[1,3,null]",
		},
		"copilot-debug":           {tokens, "[3213,112,0,0]", tools, `[2,"bash=1"]`},
		"copilot-debug-truncated": {"[.token_usage_summary, .turns, .tool_usage]", "[null,null,null]"},
		"copilot-events":          {tokens, "[799195,6148,721116,0]", tools, `[2,"bash=2","read_file=1"]`},
		"gemini-stream":           {tokens, "[400,100,50,0]", tools, `[1,"list_pull_requests=1"]`},
		"run-info":                {tokens, "[208710,3249,143286,0]", "[.token_usage_summary.total_aic, (.aw_info | .engine_id, .firewall_enabled, .run_attempt)]", `[3.118237,"copilot",true,"1"]`},
		"token-usage": {
			tokens, "[39376,175,57984,0]",
			".token_usage_summary | [.total_requests, .total_duration_ms, .total_response_bytes, .total_aic, .ambient_context.input_tokens]", "[5,9923,43228,1.03602,19288]",
		},
		"subagent-failed": {".subagents[] | [.agent_name, .requested_model, .invocation_count, .failed_count, .error_code]", `["file-summarizer","claude-haiku-4.5",1,1,"SUBAGENT_MODEL_UNAVAILABLE"]`},
		"firewall-captured": {
			requests, `[3,2,1,["evil.example.com:443"]]`, ".firewall_analysis.allowed_domains", `["api.github.com:443"]`,
			`.policy_analysis | [(.rule_hits[] | select(.hits > 0) | "\(.rule.id)=\(.hits)"), .denied_requests[].rule_id]`, `["allow-both-plain=2","deny-default=1","deny-default"]`,
		},
		"firewall-mixed": {requests, `[8,5,3,["blocked-domain.example.com:443","denied.malicious.site:443"]]`, "[.firewall_analysis.requests_by_domain[] | .allowed + .blocked]", "[1,2,2,1,1,1]"},
		"firewall-noise": {requests, "[2,2,0,[]]", ".firewall_analysis.allowed_domains", `["api.anthropic.com:443"]`},
		"gateway": {
			calls, `["github.get_repository=2/1 100ms","github.list_issues=1/0 250ms","playwright.navigate=1/0 500ms","playwright.screenshot=1/0 300ms"]`,
			".mcp_tool_usage.summary | [(map(.total_duration_ms) | add * 10 | round), (map(.total_input_size) | add), (map(.total_output_size) | add)]", "[12508,400,3800]",
		},
		"rpc-v1": {calls, `["github.get_repository=1/0 150ms"]`},
		"rpc-v2": {calls, `["github.issue_read=1/1 26ms"]`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(samples, name)
			got := read(t, os.DirFS(dir))
			runstest.Expect(t, got, append(answers, ".damaged_files", "null")...)

			// The token files travel beside the summary, and what only a log tells stays behind.
			whole, _ := evidence.Read(t.Context(), os.DirFS(dir), 7)
			summary, err := whole.Summary()
			if whole.Info, whole.Tokens, whole.Policy, whole.Logged = nil, nil, nil, false; whole.MCP != nil {
				whole.MCP.Guard = nil
			}
			want, _ := json.Marshal(whole)
			if diff := cmp.Diff(string(want), read(t, folder(runstest.Files{"usage/activity/summary.json": string(summary)}))); diff != "" || err != nil {
				t.Errorf("from its summary: %v %s", err, diff)
			}

			resaved := runstest.Files{}
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
				resaved[entry.Name()] = "\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n")
			}
			if diff := cmp.Diff(got, read(t, folder(resaved))); diff != "" {
				t.Errorf("with a byte order mark and CRLF: %s", diff)
			}
		})
	}
}

func TestLayouts(t *testing.T) {
	const request = `{"model":"m","input_tokens":10,"output_tokens":1,"ai_credits_this_response":0.1,"ai_credits_total":9}` + "\n"
	for name, c := range map[string]struct {
		files   runstest.Files
		answers []string
	}{
		"one source of tokens counts": {runstest.Files{
			"sandbox/firewall/logs/api-proxy-logs/token-usage.jsonl": request + "{broken\n" + request, "usage/agent/token_usage.jsonl": request,
			"usage/detection/token_usage.jsonl": request, "agent_usage.json": `{"input_tokens":500}`,
		}, []string{tokens, "[20,2,0,0]", ".token_usage_summary.total_aic", "0.2", ".damaged_files | length", "1"}},
		"the agent's own files are not evidence": {runstest.Files{
			"memory/a/access.log": runstest.Access("a.example", true), "agent/aw_info.json": "{}", "detection_result.json": `{"secret_leak":false}`,
		}, []string{".", "{}"}},
		"the summary stands in for logs": {runstest.Files{"usage/activity/summary.json": `{"firewall":{"total_requests":2,"blocked_requests":2,"blocked_domains":["x:443"]},
			"session":{"turns":4},"integrity":{"total_filtered":1},"safe_outputs":{"items_by_type":{"add_comment":2}},
			"gateway":{"tools":[{"server_name":"s","tool_name":"t","call_count":2,"failed_calls":1,"avg_duration_ms":30}],
			"tool_calls":[{"request_size":5,"response_size":6,"duration_ms":7,"outcome":"failure"}]}}`,
		}, []string{".mcp_tool_usage.tool_calls[0] | [.input_size, .output_size, .duration, .status]", `[5,6,"7ms","error"]`,
			requests, `[2,0,2,["x:443"]]`, calls, `["s.t=2/1 30ms"]`, "[.turns, .mcp_tool_usage.total_filtered, .delivered_outputs.add_comment]", "[4,1,2]"}},
		"a site's own 403 is no block": {runstest.Files{"access.log": `1.0 c a:80 d 1.1 GET 403 TCP_MISS:HIER_DIRECT u "-"` + "\n" + `1.0 c - 10.0.0.1:22 1.1 CONNECT 200 TCP_DENIED:HIER_NONE u "-"`},
			[]string{requests, `[2,1,1,["10.0.0.1:22"]]`}},
		"outputs": {runstest.Files{
			"agent_output.json":       `{"items":[{"type":"missing-tool","tool":"\u001b[31mterraform\u001b[0m","reason":7},{"type":"create_issue"}],"errors":["too many"]}`,
			"safe-output-items.jsonl": `{"type":"create_issue","number":3}`, "safe-output-errors.json": `[{"type":"add_labels","error":"no such label"}]`,
		}, []string{".missing_tools", `[{"reason":"7","tool":"terraform"}]`, "[.errors[].message]", `["too many","add_labels: no such label"]`, ".created_items[0].number", "3"}},
		"a finding outlasts the prompt's example": {runstest.Files{"detection/detection.log": `{"type":"result","result":"THREAT_DETECTION_RESULT:{\"secret_leak\":true,\"reasons\":[\"key\"]}"}` +
			"\n" + `Say THREAT_DETECTION_RESULT:{"secret_leak":false}`}, []string{".threat_detection | [.secret_leak, .reasons]", `[true,["key"]]`}},
		"the experiment of this run": {runstest.Files{"experiment/state.json": `{"counts":{"tone":{"a":9}},"runs":[{"run_id":"7","assignments":{"tone":"b"}},{"run_id":8,"assignments":{"tone":"a"}}]}`},
			[]string{".experiments.assignments", `{"tone":"b"}`}},
		"no experiment is guessed": {runstest.Files{"experiment/state.json": `{"counts":{"tone":{"a":9}}}`}, []string{".experiments", "null"}},
		"an engine that never began": {runstest.Files{"aw_info.json": `{"engine_id":"claude"}`, "agent-stdio.log": `{"type":"system","mcp_servers":[{"name":"db","status":"failed"}]}
{"type":"assistant","message":{"id":"x","model":"<synthetic>"}}
{"type":"result","is_error":true,"num_turns":1,"result":"Invalid API key"}`}, []string{"[.turns, .errors[0].message, .mcp_failures[0].server_name]", `[0,"Invalid API key","db"]`}},
		"a guard's refusal, and a call with no answer": {runstest.Files{"rpc-messages.jsonl": `{"direction":"OUT","server_id":"g","payload":{"id":1,"method":"tools/call","params":{"name":"a"}}}
{"direction":"OUT","server_id":"h","payload":{"id":1,"method":"tools/call","params":{"name":"b"}}}
{"direction":"IN","server_id":"g","payload":{"id":1,"error":{"code":-32006,"message":"no"}}}
{"type":"DIFC_FILTERED","server_id":"g"}`}, []string{".mcp_tool_usage | [.tool_calls[].status, .guard_policy_summary.integrity_blocked, .total_filtered]", `["error","unknown",1,1]`}},
		"a line past the limit": {runstest.Files{"agent-stdio.log": `[{"x":"` + strings.Repeat("y", 5<<20) + `"},{"type":"turn.completed"}]` + "\n" + strings.Repeat("z", 5<<20) + "\n" + `{"type":"turn.completed"}`},
			[]string{"[.turns, .damaged_files[0].message[:5]]", `[2,"2 of "]`}},
	} {
		t.Run(name, func(t *testing.T) { runstest.Expect(t, read(t, folder(c.files)), c.answers...) })
	}
}

func TestTotalsOutlastTheBoundOnNames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	blocked := 0
	for range 5000 {
		allowed := random.IntN(3) > 0
		if log.WriteString(runstest.Access(fmt.Sprint("h", random.IntN(4000)), allowed)); !allowed {
			blocked++
		}
	}
	runstest.Expect(t, read(t, folder(runstest.Files{"access.log": log.String()})),
		".firewall_analysis | [.total_requests, ([.requests_by_domain[].blocked] | add), (.requests_by_domain | length)]", fmt.Sprintf("[5000,%d,1001]", blocked))
}

func TestAnArrayReadsAsItsLines(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var events []string
		for i := range 1 + random.IntN(8) {
			name := make([]byte, random.IntN(12))
			for j := range name {
				name[j] = "{}[]\"\\, a"[random.IntN(9)]
			}
			events = append(events, fmt.Sprintf(`{"type":"tool_use","tool_id":"%d","tool_name":%q,"parameters":{"a":[{}]}}`, i, name))
		}
		lines, array := strings.Join(events, "\n"), "["+strings.Join(events, ", ")+"]"
		if diff := cmp.Diff(read(t, folder(runstest.Files{"agent-stdio.log": lines})), read(t, folder(runstest.Files{"agent-stdio.log": array}))); diff != "" {
			t.Fatalf("%s: %s", array, diff)
		}
	}
}

func TestStepsAreToldApart(t *testing.T) {
	at := func(second int) time.Time { return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC) }
	span := func(number int, name string, start, end int) evidence.Span {
		return evidence.Span{Number: number, Name: name, Start: at(start), End: at(end)}
	}
	steps := []evidence.Span{span(1, "Set up job", 0, 1), span(2, "Build", 1, 5), span(3, "Post comment", 5, 5), span(4, "Post Build", 7, 7)}
	var log strings.Builder
	for line := range strings.SplitSeq("0 setup|1 ##[group]Run build|3 ##[group]Run nested|5 built|5 ##[group]Run comment|5 ##[error]no|5 after|7 Post job cleanup.", "|") {
		fmt.Fprintf(&log, "2026-01-01T00:00:0%c.5000000Z%s\n", line[0], line[1:])
	}
	for number, want := range map[int]string{
		1: "1 [] [setup]", 2: "3 [] [##[group]Run build ##[group]Run nested built]", 3: "3 [no] [##[group]Run comment ##[error]no]", 4: "1 [] [Post job cleanup.]",
	} {
		var out bytes.Buffer
		got, err := evidence.ExtractStep(t.Context(), strings.NewReader(log.String()), steps, number, 0, &out)
		if text := fmt.Sprint(got.Lines, got.Errors, got.Excerpt); err != nil || text != want || bytes.Count(out.Bytes(), []byte("\n")) != got.Lines {
			t.Errorf("step %d: got %s, %v; want %s", number, text, err, want)
		}
	}
}

// FuzzRead gives the same bytes to every parser. Whatever they make of them must be JSON that a terminal can show.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		runstest.Access("a", false), `[{"type":"result","num_turns":1,"total_cost_usd":1e308,"result":"\u001b]0;x\u0007","is_error":true}]`,
		"x [DEBUG] data:\n{\n}\ntokens used\n1,000", `{"rules":[null,{"domains":["^("]}],"firewall":{"requests_by_domain":{"a":null}},"items":[null],"type":"subagent.failed"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		files := runstest.Files{}
		for name := range strings.FieldsSeq(`aw_info.json agent-stdio.log access.log policy-manifest.json gateway.jsonl token-usage.jsonl agent_usage.json aw_session.jsonl
			agent_output.json safe-output-items.jsonl safe-output-errors.json usage/activity/summary.json detection/detection.log experiment/state.jsonl redacted-urls.log`) {
			files[name] = content
		}
		if got := read(t, folder(files)); strings.Contains(strings.ReplaceAll(got, `\\`, ""), `\u001b`) {
			t.Errorf("an escape is left in %s", got)
		}
		if _, err := evidence.ExtractStep(t.Context(), strings.NewReader(content), []evidence.Span{{Number: 1}, {Number: 2}}, 2, 3, &bytes.Buffer{}); err != nil {
			t.Error(err)
		}
	})
}
