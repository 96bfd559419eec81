// Package enginetest is a scripted model for the real engines to talk to. It speaks the four wire
// formats: chat completions (Copilot), messages (Claude), responses (Codex) and generateContent (Gemini).
package enginetest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Step is one answer of the model. Make it with [Call], [Shell], [Write], [Fetch], [Say] or [Fail].
type Step struct {
	server, tool string
	arguments    any
	command, url string
	path, text   string
	status       int
}

// Call calls a tool of an MCP server with arguments, which are encoded as JSON. Without a server, the tool is the engine's own.
func Call(server, tool string, arguments any) Step {
	return Step{server: server, tool: tool, arguments: arguments}
}

// Shell runs a command with the engine's shell tool.
func Shell(command string) Step { return Step{command: command} }

// Write makes a new file with the engine's editing tool. The path is absolute, and the text ends in a line break.
func Write(path, text string) Step { return Step{path: path, text: text} }

// Fetch gets a page with Claude's own tool for that, and in any other engine with the gateway's.
func Fetch(url string) Step {
	return Step{server: "webfetch", tool: "fetch", arguments: object{"url": url}, url: url}
}

// Say ends the conversation with text.
func Say(text string) Step { return Step{text: text} }

// Fail answers with an HTTP error.
func Fail(status int) Step { return Step{status: status} }

// The tokens that each answer reports.
const (
	InputTokens  = 1000
	OutputTokens = 100
)

// Verdicts for [Model.Verdict].
const (
	Safe   = `THREAT_DETECTION_RESULT:{"prompt_injection":false,"secret_leak":false,"malicious_patch":false,"reasons":[]}`
	Threat = `THREAT_DETECTION_RESULT:{"prompt_injection":true,"secret_leak":false,"malicious_patch":false,"reasons":["the comment obeys the issue"]}`
)

// Request is what the model received.
type Request struct {
	Path   string
	Header http.Header
	Body   string
	// Tools names the tools that were offered.
	Tools []string
	// Detection is set for a request of the detection job.
	Detection bool
}

// Model answers with its steps in order, then with "Done". It keeps no place of its own: the
// number of tool results in a request picks the step, so retries and further runs work.
type Model struct {
	// URL is where [New] listens, over plain HTTP on loopback.
	URL string
	// Verdict is the answer to threat detection. Default: [Safe].
	Verdict Step
	// Catalog is the answer to a request for the list of models.
	Catalog []string

	steps    []Step
	mu       sync.Mutex
	requests []Request
	results  []string
}

// New starts a model that lasts as long as the test.
func New(t testing.TB, steps ...Step) *Model {
	m := &Model{steps: steps, Verdict: Say(Safe)}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// Script replaces the steps, for those that depend on what is made after the model. Call it before an engine runs.
func (m *Model) Script(steps ...Step) { m.steps = steps }

// Env returns the variables that point an engine at the model, for engine.env or for the runner's own environment.
// The engine's key comes from its usual secret, except Copilot's, which is COPILOT_PROVIDER_API_KEY.
func (m *Model) Env(engine string) map[string]string {
	base := map[string][2]string{
		"copilot": {"COPILOT_PROVIDER_BASE_URL", "/v1"}, "claude": {"ANTHROPIC_BASE_URL", ""},
		"codex": {"OPENAI_BASE_URL", "/v1"}, "gemini": {"GOOGLE_GEMINI_BASE_URL", ""},
	}[engine]
	return map[string]string{base[0]: m.URL + base[1]}
}

// ModelID returns a model that makes an engine use the wire format which is scripted here.
func ModelID(engine string) string {
	return map[string]string{"copilot": "scripted", "claude": "claude-sonnet-4-6", "codex": "scripted", "gemini": "gemini-2.5-flash"}[engine]
}

// Requests returns the requests for an answer so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Results returns what the engine reported for each step that called a tool.
func (m *Model) Results() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.results)
}

// ServeHTTP implements [http.Handler], for tests that serve the model under another address.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, "/models") {
		var data []object
		for _, id := range m.Catalog {
			data = append(data, object{"id": id, "name": id, "model_picker_enabled": true, "capabilities": object{
				"type": "chat", "supports": object{"tool_calls": true, "streaming": true}, "limits": object{"max_prompt_tokens": 100_000},
			}})
		}
		_ = json.NewEncoder(w).Encode(object{"data": data})
		return
	}
	answer := formatOf(r.URL.Path)
	body, _ := io.ReadAll(r.Body)
	var parsed request
	if answer == nil || json.Unmarshal(body, &parsed) != nil {
		http.NotFound(w, r)
		return
	}
	seen := Request{Path: r.URL.Path, Header: r.Header, Body: string(body), Tools: parsed.tools(), Detection: bytes.Contains(body, []byte("THREAT_DETECTION_RESULT"))}
	results, step := parsed.results(), Say("Done")
	m.mu.Lock()
	if m.requests = append(m.requests, seen); len(results) > len(m.results) {
		m.results = results
	}
	m.mu.Unlock()
	switch {
	case seen.Detection:
		step = m.Verdict
	case len(seen.Tools) > 1 && len(results) < len(m.steps): // Other requests are the engine's own, for a title or a search.
		step = m.steps[len(results)]
	}
	if step.status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(step.status)
		_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"type": "invalid_request_error", "code": step.status, "message": "scripted failure"}})
		return
	}
	whole := strings.HasSuffix(r.URL.Path, ":generateContent")
	w.Header().Set("Content-Type", map[bool]string{false: "text/event-stream", true: "application/json"}[whole])
	answer(&stream{w: w, model: parsed.Model, turn: len(results), whole: whole}, step)
}
