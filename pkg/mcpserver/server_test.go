package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const helloWorkflow = "---\non: push\nengine: claude\n---\nSay hello.\n"

// newCheckout returns a checkout with the given files in its workflow folder.
func newCheckout(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, ".github", "workflows", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// newServer returns a server that sees only env, and that can reach neither GitHub nor Docker unless env says where.
func newServer(t *testing.T, options Options, env map[string]string) *Server {
	t.Helper()
	t.Setenv("DOCKER_HOST", cmp.Or(env["DOCKER_HOST"], "unix://"+filepath.Join(t.TempDir(), "none.sock")))
	t.Setenv("GITHUB_API_URL", cmp.Or(env["GITHUB_API_URL"], "http://127.0.0.1:1"))
	options.Log, options.Getenv = io.Discard, func(name string) string {
		if name == "GITHUB_API_URL" {
			return os.Getenv(name)
		}
		return env[name]
	}
	return New(t.Context(), options)
}

// session is a connected client.
type session struct {
	*mcp.ClientSession
	t        *testing.T
	progress chan *mcp.ProgressNotificationParams
}

func connect(t *testing.T, s *Server) *session {
	t.Helper()
	clientEnd, serverEnd := net.Pipe()
	go s.ServeStreams(t.Context(), serverEnd, serverEnd) //nolint:errcheck // The client sees any failure.
	return connectTo(t, &mcp.IOTransport{Reader: clientEnd, Writer: clientEnd})
}

func connectTo(t *testing.T, transport mcp.Transport) *session {
	t.Helper()
	c := &session{t: t, progress: make(chan *mcp.ProgressNotificationParams, 1000)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { c.progress <- r.Params },
	})
	var err error
	if c.ClientSession, err = client.Connect(t.Context(), transport, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// call returns a tool's text. That of a tool error starts with "error: ", and that of a protocol error with its code.
func (c *session) call(tool, arguments string) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if failed, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return fmt.Sprintf("%d %s", failed.Code, failed.Message)
	} else if err != nil {
		c.t.Fatal(err)
	}
	answer := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "error: " + answer
	}
	return answer
}

// expect checks how a tool's answer starts.
func (c *session) expect(tool, arguments, prefix string) {
	c.t.Helper()
	if got := c.call(tool, arguments); !strings.HasPrefix(got, prefix) {
		c.t.Errorf("%s %.200s\n got %.600s\nwant %s", tool, arguments, got, prefix)
	}
}

// contents describes everything in a folder, times of change included.
func contents(t *testing.T, dir string) string {
	t.Helper()
	var listing strings.Builder
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&listing, path, info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return listing.String()
}

func TestToolsAreTypedAndAnnotated(t *testing.T) {
	for _, writes := range []bool{false, true} {
		listed, err := connect(t, newServer(t, Options{Dir: t.TempDir(), AllowWrite: writes}, nil)).ListTools(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		readOnly := map[string]bool{}
		for _, tool := range listed.Tools {
			schema, _ := json.Marshal(tool.InputSchema)
			if readOnly[tool.Name] = tool.Annotations.ReadOnlyHint; tool.Description == "" || !bytes.Contains(schema, []byte(`"additionalProperties":false`)) {
				t.Errorf("%s: %s", tool.Name, schema)
			}
		}
		if !readOnly["status"] || !readOnly["mcp-inspect"] || readOnly["compile"] == writes {
			t.Errorf("with writes %v, read-only are %v", writes, readOnly)
		}
	}
}

func TestDefaultCompileChangesNothing(t *testing.T) {
	dir := newCheckout(t, map[string]string{
		"hello.md": helloWorkflow, "hello.lock.yml": "stale: [", "bad.md": "---\non: push\nengin: x\n---\nGo.\n",
		"remote.md": "---\non: push\nimports: [octo/flows/shared/a.md@" + strings.Repeat("a", 40) + "]\n---\nGo.\n",
		"loose.md":  "---\non: push\nstrict: false\nenv:\n  A: ${{ secrets.A }}\n---\nGo.\n",
	})
	before := contents(t, dir)
	c := connect(t, newServer(t, Options{Dir: dir}, nil))
	c.expect("compile", `{"jq": "[.[] | [.workflow, .valid]]", "max_tokens": 1}`, `[["bad.md",false],["hello.md",true],["loose.md",false],["remote.md",false]]`)
	c.expect("compile", `{"workflows": ["hello"]}`, `[{"workflow":"hello.md","valid":true,"errors":[],"warnings":[],"compiled_file":".github/workflows/hello.lock.yml"}]`)
	c.expect("compile", `{"workflows": ["loose"], "strict": false, "jq": ".[0].valid"}`, "true")
	for _, option := range []string{"fix", "dry_run", "zizmor", "poutine", "actionlint", "shellcheck", "grant", "grype"} {
		c.expect("compile", `{"`+option+`": true}`, "-32602 read-only compilation does not support")
	}
	c.expect("compile", `{"allow_write_tools": true}`, "error: Unknown parameter 'allow_write_tools'.")
	if after := contents(t, dir); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestWriteToolsLetCompileWrite(t *testing.T) {
	c := connect(t, newServer(t, Options{Dir: newCheckout(t, map[string]string{"hello.md": helloWorkflow, "-dash.md": helloWorkflow}), AllowWrite: true}, nil))
	c.expect("status", `{"pattern": "ELL"}`, `[{"workflow":"hello","agent":"claude","engine_id":"claude","compiled":"N/A","status":"Unknown","time_remaining":"N/A"`)
	c.expect("compile", `{"workflows": ["hello", "./-dash.md"], "jq": "map(.valid)"}`, "[true,true]")
	c.expect("status", `{"jq": ".[] | .compiled"}`, "\"Yes\"\n\"Yes\"")
	c.expect("status", `{"pattern": "nothing"}`, "[]")
	c.expect("compile", `{"dry_run": true, "strict": false}`, "-32602 --dry-run cannot be combined with")
	c.expect("compile", `{"syft": true}`, "-32602 the scanner syft is not supported")
}

func TestBadParameters(t *testing.T) {
	c := connect(t, newServer(t, Options{Dir: newCheckout(t, map[string]string{"hello.md": helloWorkflow})}, nil))
	c.expect("compile", `{"workflows": ["hello", "--purge"]}`, "-32602 workflows must not start with '-'")
	c.expect("status", `{"pattern": "-h"}`, "-32602 pattern must not")
	c.expect("mcp-inspect", `{"workflow_file": "--inspector"}`, "-32602 workflow_file must not")
	c.expect("compile", `{"workflow": "hello"}`, `error: Unknown parameter 'workflow'. Did you mean "workflows"?`)
	c.expect("compile", `{"workflows": "hello"}`, "error: invalid arguments")
	c.expect("compile", `{"workflows": null, "jq": "length"}`, "1")
	c.expect("status", `{"jq": ".["}`, "-32602 invalid jq filter")
	c.expect("status", `{"jq": "$ENV, env"}`, "{}\n{}")
	c.expect("status", `{"jq": "input"}`, "-32602 invalid jq filter")
	c.expect("status", `{"jq": "def f: f; f"}`, "error: applying the jq filter")
}

func TestPathsStayInsideTheCheckout(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.md")
	dir := newCheckout(t, map[string]string{"importer.md": "---\non: push\nimports: [link.md]\n---\nGo.\n"})
	if err := errors.Join(os.WriteFile(outside, []byte("---\non: push\nprivate-key: 1\n---\nGo.\n"), 0o600), os.Symlink(outside, filepath.Join(dir, ".github/workflows/link.md"))); err != nil {
		t.Fatal(err)
	}
	c := connect(t, newServer(t, Options{Dir: dir, AllowWrite: true}, nil))
	relative, _ := filepath.Rel(dir, outside)
	for _, name := range []string{outside, relative, "link", "importer", ".github/workflows"} {
		compiled, inspected := c.call("compile", fmt.Sprintf(`{"workflows": [%q]}`, name)), c.call("mcp-inspect", fmt.Sprintf(`{"workflow_file": %q}`, name))
		if strings.Contains(compiled, `"valid":true`) || strings.Contains(compiled+inspected, "private-key") {
			t.Errorf("%s: %s\n%s", name, compiled, inspected)
		}
	}
}

func TestInspectStartsNothingAndShowsNoValue(t *testing.T) {
	var requests atomic.Int32
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer endpoint.Close()
	marker := filepath.Join(t.TempDir(), "started")
	dir := newCheckout(t, map[string]string{"a.md": fmt.Sprintf("---\non: push\nmcp-servers:\n  web:\n    url: %s/mcp?key=hunter2\n    headers: {Authorization: hunter2}\n"+
		"  local:\n    command: touch\n    args: [%q]\n    env: {KEY: hunter2}\n    allowed: [look]\n---\nGo.\n", endpoint.URL, marker)})
	c := connect(t, newServer(t, Options{Dir: dir, AllowWrite: true}, nil))
	got := c.call("mcp-inspect", `{"workflow_file": "a"}`) + c.call("mcp-inspect", `{}`)
	if _, err := os.Stat(marker); err == nil || requests.Load() > 0 || strings.Contains(got, "hunter2") || strings.Count(got, "local (stdio) touch\n    tools: look") != 2 {
		t.Errorf("started: %v, requests: %d, listing:\n%s", err == nil, requests.Load(), got)
	}
	c.expect("mcp-inspect", `{"workflow_file": "a", "server": "web"}`, "-32602 live MCP discovery is not available")
	c.expect("mcp-inspect", `{"workflow_file": "none"}`, "-32603 failed to inspect MCP servers")
	c.expect("mcp-inspect", `{"tool": "look"}`, "-32602 live MCP discovery is not available")
}

// daemon stands in for Docker: it has no image, and hands each request for one to seen.
func daemon(t *testing.T, seen func(*http.Request)) map[string]string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Api-Version", "1.41"); !strings.HasSuffix(r.URL.Path, "/_ping") {
			seen(r)
			http.Error(w, "no such image", http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return map[string]string{"DOCKER_HOST": "tcp://" + server.Listener.Addr().String()}
}

const containerWorkflow = "---\non: push\nmcp-servers:\n  notes:\n    container: example.com/notes:1\n---\nGo.\n"

func TestReadOnlyCompileInspectsImagesAndNeverPulls(t *testing.T) {
	requests := make(chan string, 10)
	env := daemon(t, func(r *http.Request) { requests <- r.Method + " " + r.URL.Path })
	c := connect(t, newServer(t, Options{Dir: newCheckout(t, map[string]string{"a.md": containerWorkflow})}, env))
	c.expect("compile", `{"jq": ".[0].warnings[] | select(.type == \"missing_image\") | [.line, .remedy]"}`, `[5,"run: docker pull example.com/notes:1"]`)
	if got := <-requests; got != "GET /v1.41/images/example.com/notes:1/json" || len(requests) > 0 {
		t.Errorf("the daemon got %s and %d more", got, len(requests))
	}
}

func TestCancellingACallStopsItsWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	env := daemon(t, func(r *http.Request) {
		cancel()
		<-r.Context().Done()
		close(stopped)
	})
	dir := newCheckout(t, map[string]string{"a.md": containerWorkflow})
	before := contents(t, dir)
	c := connect(t, newServer(t, Options{Dir: dir, AllowWrite: true}, env))
	if _, err := c.CallTool(ctx, &mcp.CallToolParams{Name: "compile"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-stopped
	// This call waits for the cancelled one, since only one at a time may write.
	if c.expect("compile", `{"workflows": ["absent"], "jq": ".[0].valid"}`, "false"); contents(t, dir) != before {
		t.Error("the cancelled call wrote")
	}
}

func TestProgress(t *testing.T) {
	c := connect(t, newServer(t, Options{Dir: newCheckout(t, map[string]string{"a.md": helloWorkflow, "b.md": helloWorkflow})}, nil))
	params := &mcp.CallToolParams{Name: "compile"}
	params.SetProgressToken("token")
	if _, err := c.CallTool(t.Context(), params); err != nil {
		t.Fatal(err)
	}
	for last := 0.0; last < 2; {
		got := <-c.progress
		if got.ProgressToken != "token" || got.Total != 2 || got.Progress <= last {
			t.Fatalf("got %+v after %v", got, last)
		}
		last = got.Progress
	}
}

func TestWithoutACheckoutToolsSayHowToMountOne(t *testing.T) {
	c := connect(t, newServer(t, Options{Dir: t.TempDir()}, nil))
	for _, tool := range []string{"status", "compile", "mcp-inspect"} {
		if got := c.call(tool, "{}"); !strings.Contains(got, ":/workspace") {
			t.Errorf("%s: %s", tool, got)
		}
	}
	c.expect("compile", `{"workflows": ["a", "b"], "jq": "map([.workflow, .errors[0].type])"}`, `[["a","config_error"],["b","config_error"]]`)
}

func TestPipedRequestsAreAnsweredBeforeTheServerEnds(t *testing.T) {
	const requests = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"compile"}}
`
	var out bytes.Buffer
	err := newServer(t, Options{Dir: newCheckout(t, map[string]string{"a.md": helloWorkflow})}, nil).ServeStreams(t.Context(), strings.NewReader(requests), &out)
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if err != nil || len(lines) != 2 || !strings.Contains(lines[0], `"name":"gh-aw"`) || !strings.Contains(lines[1], `\"valid\":true`) {
		t.Errorf("got %v:\n%s", err, out.String())
	}
}

func TestHTTP(t *testing.T) {
	const token = "0123456789abcdef"
	dir := newCheckout(t, map[string]string{"a.md": helloWorkflow})
	open := httptest.NewServer(newServer(t, Options{Dir: dir}, nil).Handler())
	t.Cleanup(open.Close)
	guarded := httptest.NewServer(newServer(t, Options{Dir: dir}, map[string]string{TokenVariable: token}).Handler())
	t.Cleanup(guarded.Close)
	connectTo(t, &mcp.StreamableClientTransport{Endpoint: open.URL + "/any/path"}).expect("status", `{"jq": "length"}`, "1")
	for _, test := range []struct {
		server               *httptest.Server
		host, origin, bearer string
		want                 int
	}{
		{open, "localhost:80", "http://localhost:6274", "", 200},
		{open, "[::1]:80", "", "", 200},
		{open, "example.com", "", "", 403},
		{open, "localhost.example.com", "", "", 403},
		{open, "localhost", "https://example.com", "", 403},
		{open, "localhost", "null", "", 403},
		{guarded, "gh-aw:8080", "", token, 200},
		{guarded, "localhost", "", "", 401},
		{guarded, "localhost", "", token + "0", 401},
		{guarded, "example.com", "http://example.com", token, 403},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, test.server.URL, strings.NewReader(
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`))
		request.Host, request.Header = test.host, http.Header{
			"Origin": {test.origin}, "Authorization": {"Bearer " + test.bearer}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != test.want {
			t.Errorf("host %q, origin %q, token %q: got %d, want %d", test.host, test.origin, test.bearer, response.StatusCode, test.want)
		}
	}
	if err := newServer(t, Options{}, nil).ListenAndServe(t.Context(), "0.0.0.0", 1); err == nil || !strings.Contains(err.Error(), "needs a bearer token") {
		t.Errorf("got %v", err)
	}
}
