package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Filter wraps the way to a server. It sees placeholders in requests and scrubbed responses, never a secret.
// It answers a request that it does not let through with [Refuse].
type Filter = func(next http.RoundTripper) http.RoundTripper

// Route is an address that the agent may reach whatever the allow-list says, unless it is blocked.
// The proxy ends TLS for a route's origin, and for no other.
type Route struct {
	// URL is an origin and a path prefix. Of the routes that match a request, the longest applies.
	URL string
	// Exact leaves out the paths below URL.
	Exact bool
	// Optional makes the route only filter: the allow-list must open its host.
	Optional bool
	// Target is where requests go instead, if the real address must not enter the sandbox.
	Target string
	// Headers names the secrets whose placeholders are replaced in each header.
	Headers map[string][]*Secret
	// Authorize, if set, adds credentials to a request as it leaves.
	Authorize func(*http.Request) error
	Filter    Filter
}

// Alias is the origin of routes that stand for another address. The name is reserved, and never resolves.
const Alias = "https://gh-aw.invalid"

type route struct {
	Route
	session   *Session
	origin    origin
	prefix    string
	target    *url.URL
	transport http.RoundTripper
}

// originOf returns where a URL leads.
func originOf(u *url.URL) (origin, bool) {
	o := origin{scheme: u.Scheme, host: canonicalHost(u.Hostname()), port: map[string]int{"http": 80, "https": 443}[u.Scheme]}
	known := o.port != 0
	if u.Port() != "" {
		o.port, _ = strconv.Atoi(u.Port())
	}
	return o, known && o.host != "" && o.port > 0 && o.port < 1<<16
}

func (o origin) address() string { return net.JoinHostPort(o.host, strconv.Itoa(o.port)) }

// authority is the address without the scheme's default port.
func (o origin) authority() string {
	return strings.TrimSuffix(o.address(), map[string]string{"http": ":80", "https": ":443"}[o.scheme])
}

// sameServer ignores the scheme, which a tunnel does not state, and treats all names of the runner as one.
func (o origin) sameServer(other origin) bool {
	return o.port == other.port && (o.host == other.host || IsLocal(o.host) && IsLocal(other.host))
}

// Client returns a client whose requests take a route like the agent's, with its secrets and filter.
func (s *Session) Client() *http.Client { return &http.Client{Transport: s.agent} }

// Route adds a route. Call it before the agent starts. An error reads well after "the server NAME: ".
func (s *Session) Route(settings Route) error {
	public, err := url.Parse(settings.URL)
	target, targetErr := url.Parse(strings.TrimSpace(cmp.Or(settings.Target, settings.URL)))
	// Errors do not quote the address, which may be a secret.
	if err != nil || targetErr != nil {
		return errors.New("its address is not a URL")
	}
	from, fromOK := originOf(public)
	to, toOK := originOf(target)
	switch {
	case !fromOK || !toOK:
		return errors.New("its address is not an http or https URL")
	case settings.Optional && !s.agent.allows(to):
		return nil
	}
	if err := s.Admits(target, settings.Authorize != nil || s.carriesSecret(settings)); err != nil {
		return err
	}
	r := &route{Route: settings, session: s, origin: from, prefix: strings.TrimSuffix(public.Path, "/"), target: target}
	if r.transport = r; settings.Filter != nil {
		r.transport = settings.Filter(r)
	}
	s.agent.add(r)
	if IsLocal(from.host) {
		return s.Forward(from.port)
	}
	return nil
}

// Admits returns why a declared server cannot be used at its address, or nil. keyed says that it is sent a secret.
func (s *Session) Admits(address *url.URL, keyed bool) error {
	switch o, _ := originOf(address); {
	case s.agent.policy.blocks(o):
		return errors.New("its host is listed under network.blocked")
	case o.scheme == "http" && !IsLocal(o.host) && keyed:
		return errors.New("it would receive a secret over plain http: use https")
	}
	return nil
}

func (s *Session) carriesSecret(settings Route) bool {
	values := []string{settings.Target}
	for _, secrets := range settings.Headers {
		for _, secret := range secrets {
			values = append(values, secret.value)
		}
	}
	return slices.ContainsFunc(values, func(value string) bool { return s.Scrubber().String(value) != value })
}

func (r *route) covers(urlPath, prefix string) bool {
	rest, ok := strings.CutPrefix(urlPath, prefix)
	return ok && (rest == "" || rest == "/" || rest[0] == '/' && !r.Exact)
}

// resembles reports whether a lenient server might take urlPath for one of the route's.
func (r *route) resembles(urlPath string) bool {
	urlPath, _, _ = strings.Cut(urlPath, ";")
	return r.covers(strings.ToLower(path.Clean("/"+urlPath)), strings.ToLower(r.prefix))
}

// climbs reports whether a server might resolve a decoded path to one outside its apparent folder.
func climbs(urlPath string) bool {
	if twice, err := url.PathUnescape(urlPath); err == nil {
		urlPath = twice
	}
	return slices.ContainsFunc(strings.FieldsFunc(urlPath, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }),
		func(segment string) bool { return segment == ".." || segment == "." })
}

// RoundTrip sends a request that the filter has passed: secrets go in, and are taken out of the answer.
func (r *route) RoundTrip(request *http.Request) (*http.Response, error) {
	out := request.Clone(request.Context())
	// A filter's own requests, and the redirects that it follows, may lead anywhere.
	if o, _ := originOf(out.URL); o.scheme == r.origin.scheme && o.sameServer(r.origin) && r.covers(out.URL.Path, r.prefix) {
		if err := r.bind(out); err != nil {
			return nil, err
		}
	}
	// A secret cannot be found in a response that is compressed, cut into ranges or not HTTP.
	for _, name := range []string{"Accept-Encoding", "Range", "If-Range"} {
		out.Header.Del(name)
	}
	response, err := r.session.transport.RoundTrip(out)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(r.session.Scrubber().String(err.Error()), r.target.Hostname(), r.origin.host))
	}
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		_ = response.Body.Close()
		return nil, errors.New("the server used a compression that it was not offered")
	}
	scrubber, header := r.session.Scrubber(), http.Header{}
	for name, values := range response.Header {
		for _, value := range values {
			header.Add(name, scrubber.String(value))
		}
	}
	header.Del("Content-Length")
	header.Del(refusalHeader)
	response.Header, response.ContentLength, response.Trailer, response.Request = header, -1, nil, request
	response.Body = struct {
		io.Reader
		io.Closer
	}{scrubber.Reader(response.Body), response.Body}
	return response, nil
}

func (r *route) bind(out *http.Request) error {
	for name, secrets := range r.Headers {
		var pairs []string
		for _, secret := range secrets {
			if secret.Placeholder != "" {
				pairs = append(pairs, secret.Placeholder, secret.value)
			}
		}
		values := out.Header.Values(name)
		for i, value := range values {
			values[i] = strings.NewReplacer(pairs...).Replace(value)
		}
	}
	if r.Target != "" {
		moved := *r.target
		if rest := strings.TrimPrefix(out.URL.Path, r.prefix); rest != "" {
			moved.Path, moved.RawPath = strings.TrimSuffix(moved.Path, "/")+rest, ""
		}
		moved.RawQuery = strings.Trim(moved.RawQuery+"&"+out.URL.RawQuery, "&")
		if password, ok := moved.User.Password(); ok {
			out.SetBasicAuth(moved.User.Username(), password)
		}
		out.URL, out.Host = &moved, ""
	}
	if r.Authorize != nil {
		return r.Authorize(out)
	}
	return nil
}

// refusalHeader carries the reason from a [Filter] to the log, and on to the agent.
const refusalHeader = "X-Gh-Aw-Refused"

// Refusal returns why a response of [Session.Client] is a refusal, or "".
func Refusal(response *http.Response) string { return response.Header.Get(refusalHeader) }

// Refuse returns the answer to a request that is not let through. The proxy logs it as blocked, with body as the reason.
func Refuse(request *http.Request, status int, contentType string, body []byte) *http.Response {
	var said struct {
		Message string
		Error   struct{ Message string }
	}
	_ = json.Unmarshal(body, &said) // Other bodies are logged as they are.
	message := strings.TrimPrefix(cmp.Or(said.Error.Message, said.Message, strings.TrimSpace(string(body))), "gh-aw: ")
	reason := strconv.QuoteToASCII(fmt.Sprintf("%.300s", strings.ReplaceAll(message, `"`, "'")))
	return &http.Response{
		StatusCode: status, Request: request, ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
		Header: http.Header{"Content-Type": {contentType}, refusalHeader: {cmp.Or(reason[1:len(reason)-1], "refused")}},
	}
}
