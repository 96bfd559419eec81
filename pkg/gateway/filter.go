package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
)

const callMethod = "tools/call"

// maxMessage bounds one request, one JSON answer and one event of a stream.
const maxMessage = 32 << 20

// codeDenied is the JSON-RPC error of a call that the gateway did not let through or gave up on.
const codeDenied = -32001

// rules is what a workflow lets its agent do with one server.
type rules struct {
	server string
	// allowed is nil when every tool is.
	allowed []tools.ToolRule
	timeout time.Duration
	log     *callLog
	// structured is set for a client that needs "structuredContent" in every result.
	structured bool

	mu    sync.Mutex
	calls map[string]int
}

// Filter is [Gateway.Check] for a server's own address, where requests also get its OIDC token.
func (g *Gateway) Filter(server string) sandbox.Filter {
	check := g.Check(server)
	if custom := g.options.Tools.Custom[server]; custom != nil && custom.Auth != nil {
		return func(next http.RoundTripper) http.RoundTripper { return check(g.withOIDC(custom, next)) }
	}
	return check
}

// Check returns the check on the requests to a server: it enforces "allowed" on calls and listings,
// applies the time limit, and logs each call. It reads JSON-RPC on any path.
func (g *Gateway) Check(server string) sandbox.Filter {
	set := g.options.Tools
	r := &rules{server: server, log: g.log, calls: map[string]int{}, timeout: time.Duration(set.Timeout.Or(0)) * time.Second}
	// Without it, Gemini CLI parses the text into that field, and fails the call if the text is JSON but no object.
	r.structured = g.options.Engine == "gemini"
	custom := set.Custom[server]
	if custom != nil && custom.Allowed != nil {
		r.allowed = []tools.ToolRule{}
		for _, name := range custom.Allowed {
			r.allowed = append(r.allowed, tools.ToolRule{Name: name})
		}
	} else if custom == nil && server == tools.GitHubServer && set.GitHub != nil {
		r.allowed = set.GitHub.Allowed
	}
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) { return r.roundTrip(next, request) })
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (r *rules) roundTrip(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("Accept-Encoding")
	root, err := r.readRequest(request)
	if err != nil {
		r.log.finish(call{server: r.server, started: time.Now()}, 0, err.Error())
		return refuse(request, http.StatusBadRequest, nil, err), nil
	}
	ex := &exchange{rules: r, pending: map[string]call{}}
	if err := ex.admit(root, request.Header); err != nil {
		// MCP clients take 401 and 403 for a request to log in.
		return refuse(request, http.StatusOK, root, err), nil
	}
	ctx, cancel := context.WithCancel(request.Context())
	if len(ex.pending) > 0 && r.timeout > 0 {
		cancel()
		ctx, cancel = context.WithTimeoutCause(request.Context(), r.timeout, fmt.Errorf("the call took longer than %s (tools.timeout)", r.timeout))
	}
	ex.ctx, ex.cancel = ctx, cancel
	response, err := next.RoundTrip(request.WithContext(ctx))
	if err == nil {
		err = ex.watch(response)
	}
	if err != nil {
		timedOut := errors.Is(ctx.Err(), context.DeadlineExceeded)
		if err = ex.end(err); timedOut {
			return answer(request, http.StatusOK, "application/json", failure(root, err)), nil
		}
		return nil, err
	}
	return response, nil
}

// readRequest parses a request's body, and leaves in its place exactly what was parsed.
// It returns nil when there is no body, or when the body is not JSON and nothing has to be enforced.
func (r *rules) readRequest(request *http.Request) (*tree.Node, error) {
	if request.Body == nil {
		return nil, nil //nolint:nilnil // A nil node is an empty tree.
	}
	defer request.Body.Close()
	data, err := readLimited(request.Body)
	if err != nil {
		return nil, err
	}
	root := &tree.Node{}
	if err := json.Unmarshal(data, root); err != nil {
		if root = nil; r.allowed != nil && len(data) > 0 {
			return nil, errors.New("the request is not JSON, so its tool cannot be checked")
		}
	} else if r.allowed != nil {
		data, _ = root.MarshalJSON() // A tree always has a JSON form.
		request.Header.Set("Content-Type", "application/json")
		request.Header.Del("Content-Encoding")
	}
	request.Body, request.ContentLength, request.TransferEncoding, request.GetBody = io.NopCloser(bytes.NewReader(data)), int64(len(data)), nil, nil
	if len(data) == 0 {
		request.Body = http.NoBody
	}
	return root, nil
}

func readLimited(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxMessage+1))
	if len(data) > maxMessage {
		return nil, fmt.Errorf("the message is larger than %d MB", maxMessage>>20)
	}
	return data, err
}

// admit checks each message of a request. A batch passes or fails as a whole.
func (ex *exchange) admit(root *tree.Node, header http.Header) error {
	var calls []call
	var problem error
	for _, message := range root.Elements() {
		if ex.allowed != nil && problem == nil {
			problem = checkMessage(message, header)
		}
		if message.Get("method").Text() == callMethod {
			arguments, _ := message.Get("params", "arguments").MarshalJSON()
			c := call{server: ex.server, tool: message.Get("params", "name").Text(), size: len(arguments), started: time.Now()}
			calls = append(calls, c)
			key := idOf(message)
			for _, taken := ex.pending[key]; taken; _, taken = ex.pending[key] {
				key = fmt.Sprint(key, " ", len(calls))
			}
			ex.pending[key] = c
		}
	}
	if problem == nil {
		problem = ex.spend(calls)
	}
	if problem != nil && len(calls) == 0 {
		calls = []call{{server: ex.server, started: time.Now()}}
	}
	if problem != nil {
		for _, c := range calls {
			ex.log.finish(c, 0, problem.Error())
		}
	}
	return problem
}

func idOf(message *tree.Node) string {
	id, _ := message.Get("id").MarshalJSON()
	return string(id)
}

// checkMessage refuses what two JSON-RPC parsers could read differently.
func checkMessage(message *tree.Node, header http.Header) error {
	method, name := message.Get("method"), message.Get("params", "name")
	family, _, _ := strings.Cut(method.Text(), "/")
	switch {
	case !message.Is(tree.MapKind) || ambiguous(message, "method") || ambiguous(message, "params") || ambiguous(message.Get("params"), "name"):
		return errors.New("the request is not a JSON-RPC message with each key once, in lower case")
	case method.Text() == callMethod && !name.Is(tree.StringKind):
		return errors.New("the call does not name a tool")
	case differs(header, "Mcp-Method", method.Text()) || method.Text() == callMethod && differs(header, "Mcp-Name", name.Text()):
		return errors.New("the request's Mcp-Method or Mcp-Name header contradicts its body")
	case method == nil, method.Text() == callMethod, method.Text() == "tools/list",
		slices.Contains([]string{"initialize", "ping", "server", "notifications", "resources", "prompts", "completion", "logging", "tasks", "subscriptions"}, family):
		return nil
	}
	return fmt.Errorf("%.60q is not a method of MCP", method.Text())
}

// ambiguous reports whether an object has key twice, or in another case: parsers disagree on both.
func ambiguous(object *tree.Node, key string) bool {
	count := 0
	for _, field := range object.Entries() {
		if name, _, _ := strings.Cut(field.Key, "\x00"); strings.EqualFold(name, key) {
			if count++; count > 1 || field.Key != key {
				return true
			}
		}
	}
	return false
}

func differs(header http.Header, name, want string) bool {
	return slices.ContainsFunc(header.Values(name), func(value string) bool { return value != want })
}

func (r *rules) rule(tool string) (tools.ToolRule, bool) {
	for _, rule := range r.allowed {
		if rule.Name == tool || rule.Name == "*" {
			return rule, true
		}
	}
	return tools.ToolRule{}, r.allowed == nil
}

// spend counts calls against their limits, unless one of them may not be made.
func (r *rules) spend(calls []call) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	asked := map[string]int{}
	for _, c := range calls {
		rule, ok := r.rule(c.tool)
		if !ok {
			return fmt.Errorf("the tool %.100q is not among the allowed tools of the server %q", c.tool, r.server)
		}
		if rule.MaxCalls > 0 {
			if asked[c.tool]++; r.calls[c.tool]+asked[c.tool] > rule.MaxCalls {
				return fmt.Errorf("the tool %q has reached its max-calls of %d", c.tool, rule.MaxCalls)
			}
		}
	}
	for tool, count := range asked {
		r.calls[tool] += count
	}
	return nil
}

// failure is the JSON-RPC answer that reports err for each message of a request.
func failure(request *tree.Node, err error) []byte {
	reply := func(message *tree.Node) *tree.Node {
		id := message.Get("id")
		if !id.IsScalar() {
			id = tree.Null()
		}
		return tree.Map(tree.S("jsonrpc", "2.0"), tree.F("id", id), tree.F("error", tree.Map(tree.F("code", tree.Int(codeDenied)), tree.S("message", err.Error()))))
	}
	root := reply(request)
	if request.Is(tree.ListKind) {
		root = tree.List()
		for _, message := range request.Items {
			root.Items = append(root.Items, reply(message))
		}
	}
	data, _ := root.MarshalJSON() // A tree always has a JSON form.
	return data
}

func refuse(request *http.Request, status int, root *tree.Node, err error) *http.Response {
	return sandbox.Refuse(request, status, "application/json", failure(root, err))
}

func answer(request *http.Request, status int, contentType string, body []byte) *http.Response {
	return &http.Response{
		StatusCode: status, Request: request, Header: http.Header{"Content-Type": {contentType}},
		ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
	}
}
