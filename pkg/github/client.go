// Package github is the one client for GitHub's REST and GraphQL APIs. It needs neither gh nor git.
//
// Hosts and tokens come from go-gh. Requests go through net/http directly, because go-gh's transport
// rewrites control characters in response bodies and sends the token to subdomains and other ports.
package github

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cli/go-gh/v2/pkg/auth"

	"github.com/ghaw/gh-aw/pkg/parallel"
)

// TokenVariable holds the token of a runtime phase.
const TokenVariable = "GH_AW_TOKEN"

// Options say where a [Client] connects, as whom, and how patient it is.
type Options struct {
	// APIURL is the root of the REST API. GraphQLURL is derived from it when empty.
	APIURL, GraphQLURL string
	// Token is empty for anonymous requests.
	Token string
	// Service names another vendor, whose JSON API is to get the same retries and the same care for credentials.
	Service string
	// Header is sent with every request, in place of the usual values.
	Header http.Header
	// MaxWait bounds the time that one request spends waiting to be retried. Default: two minutes.
	MaxWait time.Duration
	// Sleep replaces the wait before a retry, for tests.
	Sleep func(context.Context, time.Duration) error
	// Wrap, if set, is put around the transport.
	Wrap func(http.RoundTripper) http.RoundTripper
}

// Client is safe for concurrent use.
type Client struct {
	options Options
	token   func() string
	http    *http.Client
	cache   *etagCache
}

// New returns a client that uses exactly what options say.
func New(options Options) *Client {
	options.APIURL = strings.TrimRight(cmp.Or(options.APIURL, apiURL("github.com")), "/")
	options.GraphQLURL = cmp.Or(options.GraphQLURL, strings.TrimSuffix(options.APIURL, "/v3")+"/graphql")
	options.MaxWait = cmp.Or(options.MaxWait, 2*time.Minute)
	if options.Sleep == nil {
		options.Sleep = parallel.Sleep
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 30 * time.Second // GitHub itself gives up on a request after 10.
	transport.MaxIdleConnsPerHost = 32
	var wrapped http.RoundTripper = transport
	if options.Wrap != nil {
		wrapped = options.Wrap(transport)
	}
	redirect := checkRedirect
	if options.Service != "" {
		redirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // It could only lead to a login page.
	}
	return &Client{
		options: options,
		token:   func() string { return strings.TrimSpace(options.Token) },
		http:    &http.Client{Transport: wrapped, CheckRedirect: redirect},
		cache:   &etagCache{},
	}
}

// ForJob returns the client of a runtime phase: the runner's API addresses, and the token in [TokenVariable] alone.
func ForJob(getenv func(string) string) *Client {
	return New(Options{APIURL: getenv("GITHUB_API_URL"), GraphQLURL: getenv("GITHUB_GRAPHQL_URL"), Token: getenv(TokenVariable)})
}

// ForUser returns a client that logs in to host as gh does, or anonymously when there is no token.
// An empty host means the server of GITHUB_API_URL, else gh's default. The token is looked up at the first request.
func ForUser(getenv func(string) string, host string) *Client {
	options := Options{APIURL: getenv("GITHUB_API_URL"), GraphQLURL: getenv("GITHUB_GRAPHQL_URL")}
	ambient := isAmbient(getenv, host)
	if ambient {
		host = hostOf(options.APIURL)
	} else {
		if host == "" {
			host, _ = auth.DefaultHost()
		}
		options = Options{APIURL: apiURL(host)}
	}
	c := New(options)
	c.token = sync.OnceValue(func() string {
		// On an Enterprise Server's runner, these belong to that server, where gh would not look at them.
		token := cmp.Or(getenv("GH_TOKEN"), getenv("GITHUB_TOKEN"))
		if !ambient || token == "" {
			token, _ = auth.TokenFromEnvOrConfig(host)
		}
		if token == "" && hasLogin(host) { // Asking the keyring means running gh.
			token, _ = auth.TokenForHost(host)
		}
		return strings.TrimSpace(token)
	})
	return c
}

// isAmbient reports whether GITHUB_API_URL serves host. An address that names no Enterprise host stands in for github.com.
func isAmbient(getenv func(string) string, host string) bool {
	api, server := strings.TrimRight(getenv("GITHUB_API_URL"), "/"), getenv("GITHUB_SERVER_URL")
	if server == "" && !strings.HasSuffix(api, "/api/v3") && !auth.IsTenancy(hostOf(api)) {
		server = "https://github.com"
	}
	return api != "" && slices.Contains([]string{"", hostOf(api), hostOf(server)}, auth.NormalizeHostname(host))
}

// HasToken reports whether requests carry a token.
func (c *Client) HasToken() bool { return c.token() != "" }

// Token returns the token, for git to use with the same server.
func (c *Client) Token() string { return c.token() }

// Host returns the name of the server, such as "github.com".
func (c *Client) Host() string { return hostOf(c.options.APIURL) }

// Through returns a client for the same server and user, whose requests pass through wrap.
// The two share their connections and remembered responses.
func (c *Client) Through(wrap func(http.RoundTripper) http.RoundTripper) *Client {
	wrapped := *c
	wrapped.http = &http.Client{Transport: wrap(c.http.Transport), CheckRedirect: checkRedirect}
	return &wrapped
}

// APIURL returns the root of the REST API, without a final slash.
func (c *Client) APIURL() string { return c.options.APIURL }

// GraphQLURL returns the address of the GraphQL API.
func (c *Client) GraphQLURL() string { return c.options.GraphQLURL }

// WithToken returns a client for the same server that acts as someone else.
func (c *Client) WithToken(token string) *Client {
	other := *c // The connections are shared, and the remembered responses are not.
	other.token, other.cache = func() string { return strings.TrimSpace(token) }, &etagCache{}
	return &other
}

// WithHeader returns a client for the same server and user that sends one more header.
func (c *Client) WithHeader(name, value string) *Client {
	more := *c
	more.options.Header = http.Header{http.CanonicalHeaderKey(name): {value}}
	maps.Copy(more.options.Header, c.options.Header)
	return &more
}

func (c *Client) service() string { return cmp.Or(c.options.Service, "GitHub") }

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return auth.NormalizeHostname(u.Host)
}

func apiURL(host string) string {
	if auth.IsEnterprise(host) {
		return "https://" + host + "/api/v3"
	}
	return "https://api." + auth.NormalizeHostname(host)
}

// checkRedirect is stricter than net/http, which passes the token on to subdomains and other ports.
func checkRedirect(next *http.Request, via []*http.Request) error {
	switch first := via[0]; {
	case len(via) > 5:
		return errors.New("too many redirects")
	case next.Method != first.Method:
		// A write that became a GET would look like a success.
		return http.ErrUseLastResponse
	case !sameOrigin(next.URL, first.URL):
		next.Header.Del("Authorization")
		next.Header.Del("Referer")
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }
