package sandbox

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// proxy is the only way out of a sandbox.
type proxy struct {
	session *Session
	policy  Policy

	mu sync.Mutex
	// routes is sorted, longest first. It is replaced and never changed, so a reader needs the lock only to get it.
	routes []*route
	// ports are the runner's ports that are open whatever the policy says.
	ports []int
}

func (p *proxy) add(r *route) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes = append(slices.Clone(p.routes), r)
	slices.SortStableFunc(p.routes, func(a, b *route) int { return len(b.prefix) - len(a.prefix) })
}

func (p *proxy) currentRoutes() []*route {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.routes
}

// openPort reports whether the port was closed until now.
func (p *proxy) openPort(port int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	closed := !slices.Contains(p.ports, port)
	p.ports = append(p.ports, port)
	return closed
}

func (p *proxy) allows(o origin) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.policy.allows(o) || IsLocal(o.host) && slices.Contains(p.ports, o.port)
}

const notAllowed = "not allowed by the workflow's network settings"

// ServeHTTP answers a client that knows that it is talking to a proxy.
func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := *r.URL
	if r.Method == http.MethodConnect {
		if target.Scheme = "https"; target.Port() == "80" {
			target.Scheme = "http"
		}
	}
	o, ok := originOf(&target)
	switch {
	case !ok:
		http.Error(w, "gh-aw: a request to the proxy needs an http or https address", http.StatusBadRequest)
	case r.Method != http.MethodConnect:
		p.forward(w, r, o)
	default:
		serve, status, err := p.tunnel(r, o)
		if err != nil {
			http.Error(w, "gh-aw: "+o.address()+": "+err.Error(), status)
			return
		}
		if conn, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
			serve(&bufferedConn{conn, buffered.Reader})
		}
	}
}

// tunnel decides on a connection to o, and returns the function that serves it.
func (p *proxy) tunnel(r *http.Request, o origin) (serve func(net.Conn), status int, err error) {
	for _, route := range p.currentRoutes() {
		if route.origin.sameServer(o) {
			return p.intercept(route.origin)
		}
	}
	if !p.allows(o) {
		p.session.audit.record(r, o, http.StatusForbidden, notAllowed)
		return nil, http.StatusForbidden, errors.New(notAllowed)
	}
	// Plain HTTP names its site in each request.
	if o.port == 80 && !IsLocal(o.host) {
		return p.intercept(o)
	}
	server, err := p.dialTunnel(r.Context(), o)
	if err != nil {
		p.session.audit.record(r, o, http.StatusBadGateway, "")
		return nil, http.StatusBadGateway, err
	}
	p.session.audit.record(r, o, http.StatusOK, "")
	return func(client net.Conn) {
		ok := true
		if o.port == 443 && !IsLocal(o.host) {
			client, ok = checkHello(p.session.ctx, client, o.host)
		}
		if !ok {
			p.session.audit.record(r, o, http.StatusForbidden, "the connection is not TLS for the host that it was opened to")
			_, _ = client.Close(), server.Close()
			return
		}
		splice(client, server)
	}, http.StatusOK, nil
}

// intercept serves a tunnel's requests in place of the server at o.
func (p *proxy) intercept(o origin) (serve func(net.Conn), status int, err error) {
	var config *tls.Config
	if o.scheme == "https" {
		if config, err = p.session.authority.serverConfig(o.host); err != nil {
			return nil, http.StatusInternalServerError, err
		}
	}
	return func(conn net.Conn) {
		if config != nil {
			conn = tls.Server(conn, config)
		}
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.forward(w, r, o) })
		_ = p.session.httpServer(handler).Serve(&singleListener{conn})
	}, http.StatusOK, nil
}

// forward sends one request to o, wherever it claims to be going.
func (p *proxy) forward(w http.ResponseWriter, r *http.Request, o origin) {
	// The answer to a stream of events may start before the request's body has been read to its end.
	_ = http.NewResponseController(w).EnableFullDuplex()
	(&httputil.ReverseProxy{
		Rewrite:       func(out *httputil.ProxyRequest) { out.Out.URL.Scheme, out.Out.URL.Host = o.scheme, o.authority() },
		Transport:     p,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "gh-aw: "+o.address()+": "+err.Error(), http.StatusBadGateway)
		},
	}).ServeHTTP(w, r)
}

// RoundTrip decides on one request and logs the decision.
func (p *proxy) RoundTrip(r *http.Request) (*http.Response, error) {
	o, ok := originOf(r.URL)
	if !ok {
		return nil, errors.New("this is not an http or https address")
	}
	transport, refusal := p.choose(r, o)
	if refusal != "" {
		p.session.audit.record(r, o, http.StatusForbidden, refusal)
		return Refuse(r, http.StatusForbidden, "text/plain", []byte("gh-aw: "+o.address()+": "+refusal+"\n")), nil
	}
	response, err := transport.RoundTrip(r)
	if err != nil {
		p.session.audit.record(r, o, http.StatusBadGateway, "")
		return nil, err
	}
	if transport == http.RoundTripper(p.session.transport) {
		response.Header.Del(refusalHeader) // A server must not write the log.
	}
	p.session.audit.record(r, o, response.StatusCode, Refusal(response))
	return response, nil
}

func (p *proxy) choose(r *http.Request, o origin) (transport http.RoundTripper, refusal string) {
	// Servers that share an address tell their sites apart by this header.
	if claimed, _ := originOf(&url.URL{Scheme: o.scheme, Host: r.Host}); r.Host != "" && !claimed.sameServer(o) {
		return nil, "the Host header names another server"
	}
	for _, route := range p.currentRoutes() {
		switch {
		case !route.origin.sameServer(o):
		case route.origin.scheme != o.scheme:
			return nil, "this server speaks " + route.origin.scheme
		case climbs(r.URL.Path):
			return nil, `the path has a "." or ".." segment`
		case !route.resembles(r.URL.Path):
		case !route.covers(r.URL.Path, route.prefix):
			return nil, "the path must be written " + route.prefix
		case r.Header.Get("Upgrade") != "" || r.Method == http.MethodTrace || r.Method == http.MethodConnect:
			return nil, "only plain requests can be checked"
		default:
			return route.transport, ""
		}
	}
	if !p.allows(o) {
		return nil, notAllowed
	}
	return p.session.transport, ""
}

// dial connects to an address that the policy has allowed.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	if host == runnerHost {
		address = net.JoinHostPort("localhost", port)
	}
	dialer := net.Dialer{Timeout: 30 * time.Second, Control: func(_, resolved string, _ syscall.RawConn) error { return checkResolved(host, resolved) }}
	return dialer.DialContext(ctx, network, address)
}

// checkResolved refuses the addresses that allowing a name does not mean to open. Whoever owns a name chooses its address.
func checkResolved(host, resolved string) error {
	target, err := netip.ParseAddrPort(resolved)
	if err != nil || isInfrastructure(target.Addr()) {
		return errors.New("the address belongs to the runner's infrastructure")
	}
	if target.Addr().Unmap().IsLoopback() && !IsLocal(host) {
		return errors.New("the name leads to the runner itself, which must be named localhost")
	}
	return nil
}

// isInfrastructure reports whether an address is one where clouds hand out a machine's credentials.
func isInfrastructure(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsLinkLocalUnicast() || address.IsUnspecified() ||
		slices.Contains([]string{"168.63.129.16", "fd00:ec2::254", "fd20:ce::254", "100.100.100.200"}, address.String())
}

// dialTunnel connects to o, through the runner's own proxy if it has one.
func (p *proxy) dialTunnel(ctx context.Context, o origin) (net.Conn, error) {
	via, err := p.session.transport.Proxy(&http.Request{URL: &url.URL{Scheme: o.scheme, Host: o.address()}})
	if err != nil || via == nil {
		return dial(ctx, "tcp", o.address())
	}
	next, _ := originOf(via)
	conn, err := dial(ctx, "tcp", next.address())
	if err != nil {
		return nil, err
	}
	if next.scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: next.host, MinVersion: tls.VersionTLS12})
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: o.address()}, Host: o.address(), Header: http.Header{}}
	if password, ok := via.User.Password(); ok {
		request.SetBasicAuth(via.User.Username(), password)
		request.Header = http.Header{"Proxy-Authorization": request.Header["Authorization"]}
	}
	_ = request.Write(conn) // A failure shows when the answer is read.
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New("it answered " + strconv.Itoa(response.StatusCode))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("asking the runner's proxy: %w", err), conn.Close())
	}
	return &bufferedConn{conn, reader}, nil
}

func runnerProxy(r *http.Request) (*url.URL, error) {
	if IsLocal(r.URL.Hostname()) {
		return nil, nil // This is how a transport is told to connect directly.
	}
	return http.ProxyFromEnvironment(r)
}

// splice copies both ways until both directions have ended, then closes the connections.
func splice(a, b net.Conn) {
	var copying sync.WaitGroup
	for _, pair := range [][2]net.Conn{{a, b}, {b, a}} {
		copying.Go(func() {
			_, _ = io.Copy(pair[0], pair[1])
			_ = closeWrite(pair[0])
		})
	}
	copying.Wait()
	_, _ = a.Close(), b.Close()
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// bufferedConn is a connection of which a reader has already taken some bytes.
type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (c *bufferedConn) CloseWrite() error          { return closeWrite(c.Conn) }

// singleListener hands one connection to an HTTP server.
type singleListener struct{ conn net.Conn }

func (l *singleListener) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}
func (*singleListener) Close() error   { return nil }
func (*singleListener) Addr() net.Addr { return &net.UnixAddr{} }
