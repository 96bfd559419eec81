package meter

import (
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/engine"
)

// provider answers every request with the same body, a byte at a time.
type provider struct {
	body   string
	status int
	calls  int
}

func (p *provider) RoundTrip(*http.Request) (*http.Response, error) {
	p.calls++
	header := http.Header{}
	if strings.Contains(p.body, "data:") {
		header.Set("Content-Type", "text/event-stream")
	}
	return &http.Response{StatusCode: max(p.status, http.StatusOK), Header: header, Body: io.NopCloser(iotest.OneByteReader(strings.NewReader(p.body)))}, nil
}

func ask(m *Meter, p *provider, method, path, body string) string {
	response, _ := m.Filter(p).RoundTrip(httptest.NewRequest(method, path, strings.NewReader(body)))
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

func TestEachFormatIsCounted(t *testing.T) {
	want := Tokens{Input: 600, Output: 100, CacheRead: 400}
	for name, body := range map[string]string{
		"chat":      `data: {"usage":null}` + "\r\n\r\n" + `data: {"usage":{"prompt_tokens":1000,"completion_tokens":100,"prompt_tokens_details":{"cached_tokens":400}}}` + "\n\ndata: [DONE]\n\n",
		"messages":  `data: {"message":{"usage":{"input_tokens":600,"output_tokens":1,"cache_read_input_tokens":400}}}` + "\n\n" + `data: {"usage":{"output_tokens":100}}`,
		"responses": `data: {"response":{"usage":{"input_tokens":1000,"output_tokens":100,"input_tokens_details":{"cached_tokens":400}}}}` + "\n\n",
		"gemini":    "[{\n\"usageMetadata\": {\"promptTokenCount\": 1000,\n\"cachedContentTokenCount\": 400, \"candidatesTokenCount\": 100}}]",
	} {
		var log strings.Builder
		m := &Meter{Log: &log}
		if got := ask(m, &provider{body: body}, "POST", "/v1/messages", `{"model":"claude-sonnet-4-6"}`); got != body {
			t.Errorf("%s: the answer became %q", name, got)
		}
		// 600 × $3 + 400 × $0.30 + 100 × $15 for a million, in cents.
		if u := m.Usage(); u.Tokens != want || math.Abs(u.Credits-0.342) > 1e-9 || u.Effective != 1040 || u.Context != 1000 || u.Model != "claude-sonnet-4-6" {
			t.Errorf("%s: %+v", name, u)
		}
		if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), `"status":200,"input_tokens":600,`) {
			t.Errorf("%s: logged %s", name, log.String())
		}
	}
}

func TestBudgetsStopTheRun(t *testing.T) {
	amount := func(n int) engine.Amount { return engine.Amount{Int: decode.IntOf(n)} }
	for want, budget := range map[string]engine.Budget{
		"max-turns: 2":                {MaxTurns: amount(2), MaxCredits: amount(-1)},
		"max-ai-credits: 16":          {MaxCredits: amount(16), Models: engine.Models{Fallback: &engine.Price{Input: 1e-4}}},
		"max-ai-credits: 15":          {MaxCredits: amount(15), Models: engine.Models{Fallback: &engine.Price{Input: 100}}},
		"max-effective-tokens: 30000": {MaxTokens: amount(30000), Weights: engine.Weights{Multipliers: map[string]float64{"m": 1, "MY": 20}}},
	} {
		var stopped error
		m, p := &Meter{Budget: budget, Log: io.Discard, Stop: func(err error) { stopped = err }}, &provider{body: `{"usage":{"input_tokens":1000}}`}
		ask(m, &provider{status: http.StatusTooManyRequests}, "POST", "/responses", `{"model":"mine"}`)
		for range 4 {
			ask(m, p, "POST", "/responses", `{"model":"my-model"}`)
		}
		if p.calls != 2 || stopped == nil || !strings.Contains(stopped.Error(), want) {
			t.Errorf("%s: %d calls, %v", want, p.calls, stopped)
		}
	}
}

func TestOnlyInferencePasses(t *testing.T) {
	m := &Meter{Log: io.Discard, Stop: func(error) {}, Budget: engine.Budget{Models: engine.Models{Blocked: []string{"*-preview"}}}}
	for _, c := range []struct {
		method, path, body string
		passes             bool
	}{
		{"GET", "/v1/models", "", true},
		{"POST", "/v1/messages", `{"tools":[{"name":"web_search","input_schema":{}},{"type":"function","name":"mcp"}]}`, true},
		{"POST", "/v1/files", "{}", false},
		{"POST", "/mcp/", "{}", false},
		{"POST", "/mcp/x/messages", "{}", false},
		{"POST", "/v1/chat/completions", `{"web_search_options":{}}`, false},
		{"POST", "/models/g:generateContent", `{"tools":[{"mcpServers":[{}]}]}`, false},
		{"POST", "/v1/messages", "\x1f\x8b", false},
		{"POST", "/v1/messages", `{"mcp_servers":[{}]}`, false},
		{"POST", "/v1/messages", `{"tools":[{"type":"web_fetch_20250910"}],"Tools":[]}`, false},
		{"POST", "/v1/responses", `{"tools":[{"type":"mcp"}]}`, false},
		{"POST", "/v1/responses", `{"tools":[{"type":"web_search"}]}`, false},
		{"POST", "/v1/responses", `{"input":[{"type":"additional_tools","tools":[{"type":"mcp"}]}]}`, false},
		{"POST", "/models/g:generateContent", `{"tools":[{"urlContext":{}}]}`, false},
		{"POST", "/models/g-preview:generateContent", "{}", false},
	} {
		p := &provider{}
		if answer := ask(m, p, c.method, c.path, c.body); c.passes != (p.calls == 1) {
			t.Errorf("%+v: %s", c, answer)
		}
	}
	m.WebSearch = true
	p := &provider{}
	if ask(m, p, "POST", "/v1/responses", `{"tools":[{"type":"web_search"}]}`); p.calls != 1 || m.Usage().Input == 0 {
		t.Errorf("a declared search must pass, and an answer without usage is not free: %+v", m.Usage())
	}
}

func TestResolve(t *testing.T) {
	catalog := []string{"claude-sonnet-4-20250514", "claude-sonnet-4-6", "claude-sonnet-4-5-20250929", "gpt-5-mini", "gpt-5.4-mini", "gpt-5.10-mini-preview"}
	models := engine.Models{Blocked: []string{"*-preview"}, Aliases: map[string][]string{"mine": {"mine", "copilot/o9*", "small"}}}
	for name, want := range map[string]string{"": "", "gpt-5": "gpt-5", "sonnet": "claude-sonnet-4-6", "large": "claude-sonnet-4-6", "mine": "gpt-5.4-mini"} {
		if got, err := Resolve(name, models, func() ([]string, error) { return catalog, nil }); got != want || err != nil {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	for _, failure := range []error{nil, errors.New("down")} {
		if _, err := Resolve("opus", models, func() ([]string, error) { return catalog, failure }); err == nil {
			t.Error("an alias without a model is an error")
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add([]byte(`{"usage":{"prompt_tokens":-5,"prompt_tokens_details":{"cached_tokens":9}}}`))
	f.Add([]byte(`[null,{"message":"usage"}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var a answer
		if a.parse(data); min(a.Input, a.Output, a.CacheRead, a.CacheWrite) < 0 || a.credits < 0 {
			t.Errorf("a negative count would refill the budget: %+v", a)
		}
	})
}
