// Package meter stands between an engine and its model, outside the sandbox. It lets through only
// inference, counts what that uses, and stops it at the workflow's budget, whichever the engine.
package meter

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/sandbox"
)

// maxBody is more than any provider accepts in one request.
const maxBody = 64 << 20

// Meter accounts for one job's use of a model.
type Meter struct {
	// Budget has its defaults applied: an unset or negative amount is no limit.
	Budget   engine.Budget
	Provider string
	// WebSearch allows the provider's own search tool.
	WebSearch bool
	// Log receives a line of token-usage.jsonl for each request.
	Log io.Writer
	// Stop is called with the reason when a request is refused that the run cannot go on without.
	Stop func(reason error)

	mu     sync.Mutex
	usage  Usage
	byName map[string]float64
}

// Usage returns the totals so far.
func (m *Meter) Usage() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.usage
}

// Filter is a [sandbox.Filter] for the model's route.
func (m *Meter) Filter(next http.RoundTripper) http.RoundTripper { return filter{m, next} }

type filter struct {
	*Meter
	next http.RoundTripper
}

func refuse(r *http.Request, reason error) *http.Response {
	// No engine retries this status, and each can show an error of this shape.
	body, _ := json.Marshal(map[string]map[string]string{"error": {"type": "invalid_request_error", "message": "gh-aw: " + reason.Error()}})
	return sandbox.Refuse(r, http.StatusBadRequest, "application/json", body)
}

func (f filter) RoundTrip(r *http.Request) (*http.Response, error) {
	endsIn := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(r.URL.Path, suffix) })
	}
	switch post := r.Method == http.MethodPost; {
	// The paths of GitHub's MCP server end in a name of the caller's choosing.
	case strings.Contains(strings.ToLower(r.URL.Path), "/mcp/"):
	case post && endsIn("/completions", "/messages", "/responses", "/responses/compact", "/embeddings", ":generateContent", ":streamGenerateContent"):
		return f.infer(r)
	case post && endsIn("/count_tokens", ":countTokens", "/models/session"),
		r.Method == http.MethodGet && (endsIn("/models", "/claude_code/settings", "/claude_code/policy_limits") || strings.HasSuffix(path.Dir(r.URL.Path), "/models")):
		return f.next.RoundTrip(r)
	case r.Method == http.MethodHead || r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/agents/"):
		// Engines probe for optional services, which is not worth a refusal in the log.
		return &http.Response{StatusCode: http.StatusNotFound, Header: http.Header{}, Body: http.NoBody, Request: r}, nil
	}
	// The same key opens file stores, batches and, at GitHub, an MCP server that no filter would see.
	return refuse(r, errors.New("the model's key may only be used for inference")), nil
}

func (f filter) infer(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, cmp.Or[io.ReadCloser](r.Body, http.NoBody), maxBody))
	if err != nil {
		return refuse(r, fmt.Errorf("reading the request: %w", err)), nil
	}
	model, err := f.inspect(r.URL.Path, body)
	if err != nil {
		return refuse(r, err), nil
	}
	if err := f.admit(model); err != nil {
		f.Stop(err)
		return refuse(r, err), nil
	}
	out, started := r.Clone(r.Context()), time.Now()
	out.Body, out.ContentLength, out.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	// With this, the transport can resend on another connection when the provider closes an idle one.
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	response, err := f.next.RoundTrip(out)
	if err != nil {
		f.record(model, http.StatusBadGateway, answer{}, started)
		return nil, err
	}
	response.Body = &tap{
		ReadCloser: response.Body, events: strings.Contains(response.Header.Get("Content-Type"), "event-stream"),
		done: func(a answer) {
			// An answer that was cut off, or that states no usage, is not free. A token is about four bytes.
			if a.Tokens == (Tokens{}) && response.StatusCode == http.StatusOK {
				a.Input = len(body) / 4
			}
			f.record(model, response.StatusCode, a, started)
		},
	}
	return response, nil
}

// inspect returns the model that a request names. It refuses tools that the provider would
// run itself, since they reach the network from where the allow-list does not apply.
func (m *Meter) inspect(urlPath string, body []byte) (model string, err error) {
	// Maps keep keys exactly, where a struct would let "Tools" overwrite what the provider reads as "tools".
	var fields map[string]json.RawMessage
	var offered []map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil || fields["tools"] != nil && json.Unmarshal(fields["tools"], &offered) != nil {
		return "", errors.New("the request is not plain JSON, so it cannot be checked")
	}
	if servers := fields["mcp_servers"]; len(bytes.Trim(servers, "[] \n")) > 0 && string(servers) != "null" {
		return "", errors.New("the provider may not call MCP servers itself")
	}
	// OpenAI also takes tools as items of the input, which may instead be plain text.
	var items []map[string]json.RawMessage
	_ = json.Unmarshal(fields["input"], &items)
	for _, item := range items {
		var more []map[string]json.RawMessage
		_ = json.Unmarshal(item["tools"], &more)
		offered = append(offered, more...)
	}
	if fields["web_search_options"] != nil {
		offered = append(offered, map[string]json.RawMessage{"web_search": nil})
	}
	for _, tool := range offered {
		var kind string
		_ = json.Unmarshal(tool["type"], &kind) // Google names a tool by its key instead.
		for key := range tool {
			kind += " " + key
		}
		kind = strings.ToLower(strings.ReplaceAll(kind, "_", ""))
		searches := strings.Contains(kind, "websearch") || strings.Contains(kind, "googlesearch")
		if searches && !m.WebSearch || strings.HasPrefix(kind, "mcp ") || strings.Contains(kind, "mcpservers") ||
			strings.Contains(kind, "webfetch") || strings.Contains(kind, "urlcontext") {
			return "", errors.New("the request has a tool that would use the network from the provider's side")
		}
	}
	if name, _, inPath := strings.Cut(path.Base(urlPath), ":"); inPath {
		return name, nil
	}
	_ = json.Unmarshal(fields["model"], &model) // Azure names it in the path.
	return model, nil
}

// admit takes a turn, unless a limit has been reached.
func (m *Meter) admit(model string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !permitted(m.Budget.Models, model) {
		return fmt.Errorf("the model %.80q is ruled out by models.allowed or models.blocked", model)
	}
	for _, limit := range []struct {
		key    string
		amount engine.Amount
		used   float64
	}{
		{"max-turns", m.Budget.MaxTurns, float64(m.usage.Turns)},
		{"max-ai-credits", m.Budget.MaxCredits, m.usage.Credits},
		{"max-effective-tokens", m.Budget.MaxTokens, m.usage.Effective},
	} {
		if most := limit.amount.Or(-1); most >= 0 && limit.used >= float64(most) {
			return fmt.Errorf("the agent has used %.0f of %s: %d; raise it, or narrow the task", limit.used, limit.key, most)
		}
	}
	m.usage.Turns++
	return nil
}

func (m *Meter) record(requested string, status int, a answer, started time.Time) {
	model := cmp.Or(a.model, requested)
	credits := cmp.Or(a.credits, a.Tokens.credits(price(m.Budget.Models, model, requested)))
	m.mu.Lock()
	defer m.mu.Unlock()
	u := &m.usage
	if status != http.StatusOK {
		u.Turns-- // A retry is no new turn.
	}
	u.Input, u.Output, u.Reasoning = u.Input+a.Input, u.Output+a.Output, u.Reasoning+a.Reasoning
	u.CacheRead, u.CacheWrite = u.CacheRead+a.CacheRead, u.CacheWrite+a.CacheWrite
	u.Credits, u.Effective = u.Credits+credits, u.Effective+a.effective(m.Budget.Weights, model)
	u.Context = cmp.Or(u.Context, a.Input+a.CacheRead+a.CacheWrite)
	if m.byName == nil {
		m.byName = map[string]float64{}
	}
	if m.byName[model] += credits; m.byName[model] >= m.byName[u.Model] {
		u.Model = model
	}
	_ = json.NewEncoder(m.Log).Encode(Record{
		Timestamp: started.UTC(), RequestID: rand.Text(), Provider: m.Provider, Model: model, Status: status, Tokens: a.Tokens,
		Duration: time.Since(started).Milliseconds(), Bytes: a.bytes, Credits: credits, Total: u.Credits,
	})
}
