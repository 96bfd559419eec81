package gateway_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ghaw/gh-aw/pkg/gateway"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
)

const remote = `mcp-servers: {remote: {url: "https://mcp.example.com/mcp", allowed: [sh]}}`

// spy stands for a server, and keeps what reaches it.
type spy struct{ bodies []string }

func (s *spy) RoundTrip(request *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(request.Body)
	s.bodies = append(s.bodies, string(body))
	return &http.Response{StatusCode: http.StatusAccepted, Header: http.Header{}, Body: http.NoBody}, nil
}

func send(t testing.TB, transport http.RoundTripper, request *http.Request) string {
	t.Helper()
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestNoSpellingOfAForbiddenCallPasses(t *testing.T) {
	server := &spy{}
	transport := start(t, remote).Filter("remote")(server)
	const good, bad = `{"id":1,"method":"tools/call","params":{"name":"sh"}}`, `{"id":2,"method":"tools/call","params":{"name":"drop"}}`
	for _, body := range []string{
		bad, "[" + good + "," + bad + "]", "[[" + bad + "]]", good + bad, good + "\n" + bad, "\ufeff" + bad, `"` + strings.ReplaceAll(bad, `"`, `\"`) + `"`,
		`{"method":"tools/call","params":{"name":"drop"}}`,
		`{"method":"tools\/call","params":{"n\u0061me":"drop"}}`,
		`{"method":"tools/call","params":{"name":"sh","name":"drop"}}`,
		`{"method":"tools/call","params":{"name":"sh","Name":"drop"}}`,
		`{"method":"tools/call","params":{"name":"sh"},"param\u017f":{"name":"drop"}}`,
		`{"method":"ping","method":"tools/call","params":{"name":"drop"}}`,
		`{"Method":"tools/call","params":{"name":"drop"}}`,
		`{"method":"Tools/Call","params":{"name":"drop"}}`,
		`{"method":["tools/call"],"params":{"name":"drop"}}`,
		`{"method":"tools/call","params":["drop"]}`,
		`{"method":"tools/call","params":{"name":"SH"}}`,
		`{"method":"drop"}`,
		strings.Repeat("[", 1<<20),
	} {
		for _, method := range []string{http.MethodPost, http.MethodGet} {
			request := post("https://mcp.example.com/mcp", body)
			request.Method = method
			expect(t, send(t, transport, request), `"error":{"code":-32001`)
		}
	}
	request := post("https://mcp.example.com/mcp", good)
	request.Header.Set("Mcp-Name", "drop")
	expect(t, send(t, transport, request), "contradicts")
	send(t, transport, post("https://mcp.example.com/mcp", "["+good+`, {"id":7,"result":{}}]`))
	if fmt.Sprint(server.bodies) != "[["+good+`,{"id":7,"result":{}}]]` {
		t.Errorf("the server received %q", server.bodies)
	}
}

// Real clients and servers, over each of MCP's HTTP transports.
func TestListingsHoldOnlyAllowedTools(t *testing.T) {
	servers := func(*http.Request) *mcp.Server { return shellServer() }
	for name, handler := range map[string]http.Handler{
		"events": mcp.NewStreamableHTTPHandler(servers, nil),
		"json":   mcp.NewStreamableHTTPHandler(servers, &mcp.StreamableHTTPOptions{JSONResponse: true, Stateless: true}),
		"legacy": mcp.NewSSEHandler(servers, nil),
	} {
		t.Run(name, func(t *testing.T) {
			r, server := start(t, remote), httptest.NewServer(handler)
			defer server.Close()
			client := &http.Client{Transport: r.Filter("remote")(http.DefaultTransport)}
			var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: client}
			if name == "legacy" {
				transport = &mcp.SSEClientTransport{Endpoint: server.URL, HTTPClient: client}
			}
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
			r.must(err)
			defer session.Close()
			listing, err := session.ListTools(t.Context(), nil)
			if err != nil || len(listing.Tools) != 1 || listing.Tools[0].Name != "sh" {
				t.Fatal(listing, err)
			}
			_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "sh", Arguments: json.RawMessage(`{"code":"true"}`)})
			r.must(err)
			expect(t, r.logged("server_name", "tool_name", "input_size", "status"), "remote sh 15 success")
		})
	}
}

func TestEventsSplitOverLinesAreFiltered(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		_, _ = io.WriteString(w, ": hello\r\n\r\nid: 4\r\ndata: {\"id\":1,\"result\":\r\ndata:{\"tools\":[{\"name\":\"drop\"},{\"name\":\"sh\"}]}}\r\n\r\n")
	}))
	defer server.Close()
	got := send(t, start(t, remote).Filter("remote")(http.DefaultTransport), post(server.URL, `{"id":1,"method":"tools/list"}`))
	if want := ": hello\n\nid: 4\ndata: {\"id\":1,\"result\":{\"tools\":[{\"name\":\"sh\"}]}}\n\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAStalledStreamReportsTheTimeLimit(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	transport := start(t, "tools: {timeout: 1}\n"+remote).Filter("remote")(http.DefaultTransport)
	expect(t, send(t, transport, post(server.URL, `{"id":"a","method":"tools/call","params":{"name":"sh"}}`)), `data: {"jsonrpc":"2.0","id":"a","error"`, "tools.timeout")
}

func TestARelayedServerKeepsItsAddressToItself(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another server learned of %s", r.Referer()) }))
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	r := start(t, `mcp-servers: {a: {url: "`+server.URL+`/${{ secrets.BETA }}"}}`)
	expect(t, r.call("a", "sh", "{}"), "redirects to another host", "!127.0.0.1")

	for address, want := range map[string]string{"https://blocked.invalid/mcp": "network.blocked", "http://plain.invalid/mcp": "plain http"} {
		r := prepare(t, `mcp-servers: {a: {url: "${{ secrets.BETA }}"}}`)
		for name, value := range r.env {
			if value == beta {
				r.env[name] = address
			}
		}
		expect(t, fmt.Sprint(r.start(sandbox.Network{Blocked: []string{"blocked.invalid"}})), want, "!.invalid")
	}
}

func TestAServerOnTheRunnerGetsItsOIDCToken(t *testing.T) {
	const token = "header.claims.signature"
	var received []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received = append(received, r.URL.RequestURI()+" "+r.Header.Get("Authorization"))
		if r.URL.Path == "/token" {
			_, _ = fmt.Fprintf(w, `{"value":%q}`, token)
			return
		}
		_, _ = fmt.Fprintf(w, `{"id":1,"result":{"content":[{"text":%q}]}}`, r.Header.Get("Authorization")+" "+r.URL.RawQuery)
	}))
	defer server.Close()
	r := prepare(t, `mcp-servers: {local: {url: "`+server.URL+`/mcp?key=${{ secrets.BETA }}", auth: {type: github-oidc, audience: "a&b"}}}`)
	r.env["ACTIONS_ID_TOKEN_REQUEST_URL"], r.env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = server.URL+"/token?api-version=2", "runner"
	r.must(r.start(sandbox.Network{}))
	for range 2 {
		expect(t, r.call("local", "any", "{}"), "Bearer placeholder_", "key=placeholder_", "!"+token, "!"+beta)
	}
	call := "/mcp?key=" + beta + " Bearer " + token
	if want := []string{"/token?api-version=2&audience=a%26b Bearer runner", call, call}; fmt.Sprint(received) != fmt.Sprint(want) {
		t.Errorf("received %q", received)
	}
}

// passesForbidden sends body, and reports whether Go's decoder, which ignores case and keeps the last of two keys, finds a forbidden call in what arrives.
func passesForbidden(t testing.TB, filter sandbox.Filter, body string) (arrived, forbidden bool) {
	server := &spy{}
	send(t, filter(server), post("https://mcp.example.com/mcp", body))
	for _, received := range server.bodies {
		var messages []struct {
			Method string
			Params struct{ Name string }
		}
		if !strings.HasPrefix(received, "[") {
			received = "[" + received + "]"
		}
		_ = json.Unmarshal([]byte(received), &messages)
		for _, message := range messages {
			forbidden = forbidden || message.Method == "tools/call" && message.Params.Name != "sh"
		}
	}
	return len(server.bodies) > 0, forbidden
}

func TestRandomMessagesPassNoForbiddenCall(t *testing.T) {
	filter, random, passed := start(t, remote).Filter("remote"), rand.New(rand.NewPCG(3, 4)), 0
	object := func(members ...string) string {
		var chosen []string
		for range 1 + random.IntN(3) {
			chosen = append(chosen, members[random.IntN(len(members))])
		}
		return "{" + strings.Join(chosen, ",") + "}"
	}
	for range 2000 {
		names := []string{`"name":"sh"`, `"name":"drop"`, `"NAME":"drop"`, `"arguments":{"name":"x"}`}
		body := object(`"method":"tools/call"`, `"method":"ping"`, `"METHOD":"tools/call"`, `"params":`+object(names...), `"Params":`+object(names...))
		arrived, forbidden := passesForbidden(t, filter, body)
		if forbidden {
			t.Fatal(body)
		} else if arrived {
			passed++
		}
	}
	if passed == 0 {
		t.Error("nothing passed")
	}
}

func FuzzFilter(f *testing.F) {
	getenv := func(string) string { return "" }
	session, err := sandbox.Open(f.Context(), &sandbox.Network{}, getenv, f.TempDir())
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = session.Close() })
	set := &tools.Set{Custom: tools.Servers{"remote": {URL: "https://mcp.example.com/mcp", Allowed: []string{"sh"}}}}
	g, err := gateway.Start(f.Context(), gateway.Options{Job: &job.Job{Getenv: getenv}, Tools: set, Session: session, LogDir: f.TempDir()})
	if err != nil {
		f.Fatal(err)
	}
	_ = g.Close() // The filter works on without its log, which fuzzing would fill.
	f.Add(`[{"id":1,"method":"tools/call","params":{"name":"sh","nbme":"x"}}]`)
	f.Fuzz(func(t *testing.T, body string) {
		if _, forbidden := passesForbidden(t, g.Filter("remote"), body); forbidden {
			t.Fatal(body)
		}
	})
}
