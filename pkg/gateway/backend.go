package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ghaw/gh-aw/pkg/parallel"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
)

// serve makes an in-process server look like a remote one, so that one filter covers both.
// It keeps no session, because the engine and each cli-proxy command are separate clients.
func serve(server *mcp.Server) http.RoundTripper {
	server.AddReceivingMiddleware(withRequestContext)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxMessage,
	})
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		ctx := request.Context()
		request = request.Clone(context.WithValue(ctx, requestKey{}, ctx))
		request.Header.Set("Accept", "application/json, text/event-stream")
		if request.Body == nil {
			request.Body = http.NoBody
		}
		w := &recorder{header: http.Header{}, status: http.StatusOK}
		handler.ServeHTTP(w, request)
		return &http.Response{StatusCode: w.status, Header: w.header, Body: io.NopCloser(&w.Buffer), Request: request}, ctx.Err()
	})
}

type requestKey struct{}

// withRequestContext ends a call with its HTTP request. The SDK does not, since a client with a session may come back for the answer.
func withRequestContext(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if outer, ok := ctx.Value(requestKey{}).(context.Context); ok {
			defer context.AfterFunc(outer, cancel)()
		}
		return next(ctx, method, request)
	}
}

type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }

// scrubbed takes the secrets out of a server's answers: an error message or a debugging tool may repeat one.
func (g *Gateway) scrubbed(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		scrubber := g.options.Session.Scrubber()
		for _, values := range response.Header {
			for i, value := range values {
				values[i] = scrubber.String(value)
			}
		}
		response.Header.Del("Content-Length")
		response.ContentLength = -1
		response.Body = struct {
			io.Reader
			io.Closer
		}{scrubber.Reader(response.Body), response.Body}
		return response, nil
	})
}

func (g *Gateway) startCustom(ctx context.Context, name string, custom *tools.Custom) (http.RoundTripper, error) {
	switch {
	case custom.URL != "":
		return g.relay(ctx, custom)
	case custom.Container != "", custom.Command == "docker":
		return g.startContainer(ctx, name, custom)
	}
	return g.startCommand(ctx, name, custom)
}

// relay reaches an HTTP server whose address means nothing inside the sandbox, or is itself a secret.
func (g *Gateway) relay(ctx context.Context, custom *tools.Custom) (http.RoundTripper, error) {
	target, err := url.Parse(custom.URL)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("its url is not an HTTP address")
	}
	if err := g.options.Session.Admits(target, custom.Auth != nil || g.isSecret(custom.URL)); err != nil {
		return nil, err
	}
	port := target.Port()
	if port == "" {
		port = target.Scheme
	}
	if target.Hostname() == "host.docker.internal" {
		target.Host = net.JoinHostPort("localhost", port)
	}
	if sandbox.IsLocal(target.Hostname()) {
		// The step that starts such a server usually leaves it starting in the background.
		if err := awaitPort(ctx, net.JoinHostPort(target.Hostname(), port), g.startupTimeout()); err != nil {
			return nil, fmt.Errorf("nothing listens at its url: %w", err)
		}
	}
	// Redirects are followed here, because the agent could not. Another server would be told the address, as the referrer.
	client := &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Scheme != target.Scheme || next.URL.Host != target.Host || len(via) > 5 {
			return errors.New("the server redirects to another host, or in circles: use its final address as the url")
		}
		return nil
	}}
	return g.scrubbed(roundTripper(func(request *http.Request) (*http.Response, error) {
		var body []byte
		if request.Body != nil {
			body, _ = io.ReadAll(request.Body) // The filter has read it into memory.
		}
		out, err := http.NewRequestWithContext(request.Context(), request.Method, target.String(), bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		out.Header = request.Header
		response, err := client.Do(out)
		if err != nil {
			// The outer error spells the address in a way of its own, which the scrubber would miss.
			return nil, errors.New(strings.ReplaceAll(errors.Unwrap(err).Error(), target.Hostname(), "the server"))
		}
		return response, nil
	})), nil
}

func awaitPort(ctx context.Context, address string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			return conn.Close()
		}
		if parallel.Sleep(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}
