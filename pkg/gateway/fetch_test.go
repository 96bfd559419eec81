package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/sandbox"
)

func TestFetch(t *testing.T) {
	closed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a server that is not allowed got a request") }))
	defer closed.Close()
	pages := http.NewServeMux()
	for name, text := range map[string]string{
		"/docs/guide": `<html><head><title>Guide</title><style>p {}</style></head><body><!-- unseen --><h2>Wombats</h2><p>They  dig &amp; sleep.
			<a title="a>b" href="more?a=1&amp;b=2">More</a><ul><li>One<li>Two</ul><pre>a\n  b</pre><script>if (a<b) hidden()</script>`,
		"/long": strings.Repeat("é", 9000) + "the end", "/huge": strings.Repeat("a", 5<<20+1), "/image": "\x89PNG\r\n\x1a\n",
	} {
		pages.HandleFunc(name, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Gh-Aw-Refused", "a reason of the server's own")
			_, _ = io.WriteString(w, strings.ReplaceAll(text, `\n`, "\n"))
		})
	}
	for name, target := range map[string]string{"/old": "/docs/guide", "/away": closed.URL, "/loop": "/loop", "/file": "file:///etc/hostname"} {
		pages.Handle(name, http.RedirectHandler(target, http.StatusFound))
	}
	site := httptest.NewServer(pages)
	defer site.Close()
	r := prepare(t, "tools: {web-fetch: true}")
	r.must(r.start(sandbox.Network{Allowed: []string{site.URL}}))
	get := func(path, more string) string {
		return r.call("webfetch", "fetch", fmt.Sprintf(`{"url":%q%s}`, site.URL+path, more))
	}

	want := "Guide\n\n## Wombats\n\nThey dig & sleep. [More](" + site.URL + "/docs/more?a=1&b=2)\n- One\n- Two\n\n```\na\n  b\n```"
	if got := get("/old", ""); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	expect(t, get("/old", `,"raw":true`), "<h2>Wombats</h2>")
	expect(t, get("/long", ""), "start_index 9000", "!the end")
	expect(t, get("/long", `,"start_index":9000`), "the end", "!é")
	for path, problem := range map[string]string{
		"/away": "not allowed by the workflow's network settings", "/loop": "10 redirects", "/file": "not an http or https address",
		"/huge": "larger than 5 MB", "/image": "not text", "/missing": "answered 404",
	} {
		expect(t, get(path, ""), "error: ", problem)
	}
	if blocked := r.options.Session.Traffic().Blocked; len(blocked) != 1 {
		t.Errorf("the proxy logged these refusals: %v", blocked)
	}
	expect(t, start(t, "tools: {}").call("webfetch", "fetch", "{}"), "there is no MCP server")
}
