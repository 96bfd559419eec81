//go:build e2e

package agent_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
)

// The provider does the searching, so the effect is a request that reaches it with its search tool.
func TestEngineSearchesTheWeb(t *testing.T) {
	eachEngine(t, func(t *testing.T, id string) {
		model := enginetest.New(t)
		if own := map[string]string{"claude": "WebSearch", "gemini": "google_web_search"}[id]; own != "" {
			model.Script(enginetest.Call("", own, map[string]string{"query": "wombat burrows"}))
		}
		must(t, engineRunner(t, id, model, "", "tools: {web-search: }\nmax-turns: 6\ntimeout-minutes: 1\n").agent("Read about wombat burrows."))
		tool := map[string]string{"claude": `"type":"web_search_`, "codex": `"type":"web_search"`, "gemini": `"googleSearch":`}[id]
		if !slices.ContainsFunc(bodies(model), func(body string) bool {
			return strings.Contains(body, tool) && strings.Contains(body, "wombat burrows")
		}) {
			t.Errorf("no request has %s; the engine reported %q", tool, model.Results())
		}
	}, "claude", "codex", "gemini")
}
