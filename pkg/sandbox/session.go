package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// Session is the outside of one job's sandboxes: their proxy, their secrets and their private files.
type Session struct {
	getenv    func(string) string
	dir       string
	bwrap     string
	self      string
	ctx       context.Context // It ends the listeners and requests when the session closes.
	cancel    context.CancelFunc
	authority *authority
	audit     *audit
	transport *http.Transport
	agent     *proxy
	// agentExit is the folder with the sockets that are ports inside the agent's sandbox.
	agentExit string

	mu       sync.Mutex
	scrubber *Scrubber
}

// proxyPort is where the proxy listens inside a sandbox. It is below the range that the kernel hands out.
const proxyPort = 23128

// Open starts a session. getenv reads the runner's environment, and the firewall's logs go below logDir.
func Open(ctx context.Context, network *Network, getenv func(string) string, logDir string) (*Session, error) {
	s := &Session{getenv: getenv, transport: &http.Transport{
		Proxy: runnerProxy, DialContext: dial, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, TLSHandshakeTimeout: 30 * time.Second,
	}}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.agent = &proxy{session: s, policy: network.Policy()}
	if err := s.open(logDir); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the sandbox: %w", err), s.Close())
	}
	return s, nil
}

func (s *Session) open(logDir string) (err error) {
	// Programs are found now, before an agent can write to a folder on the PATH.
	s.bwrap = findBubblewrap()
	if s.self, err = os.Executable(); err != nil {
		return err
	}
	// A socket's path has at most 107 bytes, which the runner's own temporary folder may exceed.
	if s.dir, err = os.MkdirTemp("/tmp", "gh-aw-session-"); err != nil {
		return err
	}
	if s.audit, err = openAudit(logDir); err != nil {
		return err
	}
	if s.authority, err = newAuthority(); err != nil {
		return err
	}
	s.agentExit, err = s.openExit(s.agent)
	return err
}

// openExit makes a folder with what a sandbox needs to reach a proxy: its socket and the certificates to trust.
func (s *Session) openExit(p *proxy) (string, error) {
	dir, err := s.Folder("exit")
	if err != nil {
		return "", err
	}
	var roots []byte
	for _, name := range []string{s.getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"} {
		if roots, err = os.ReadFile(name); err == nil {
			break
		}
	}
	listener, err := s.listen(dir, proxyPort)
	if err != nil {
		return "", err
	}
	go func() { _ = s.httpServer(p).Serve(listener) }()
	return dir, errors.Join(
		os.WriteFile(filepath.Join(dir, "roots.pem"), append(s.authority.pem(), roots...), 0o644),
		os.WriteFile(filepath.Join(dir, "hosts"), []byte("127.0.0.1 localhost "+runnerHost+" sandbox\n::1 localhost\n"), 0o644))
}

// Folder makes an empty folder that lasts as long as the session. Only a [Mount] shows it to a sandbox.
func (s *Session) Folder(purpose string) (string, error) {
	dir, err := os.MkdirTemp(s.dir, purpose)
	if err != nil {
		return "", err
	}
	// A container may run as another user. The session's own folder keeps the runner's other users out.
	return dir, os.Chmod(dir, 0o755)
}

func (s *Session) listen(dir string, port int) (net.Listener, error) {
	name := filepath.Join(dir, strconv.Itoa(port)+socketSuffix)
	listener, err := new(net.ListenConfig).Listen(s.ctx, "unix", name)
	if err != nil {
		return nil, fmt.Errorf("opening port %d of the sandbox: %w", port, err)
	}
	context.AfterFunc(s.ctx, func() { _ = listener.Close() })
	return listener, os.Chmod(name, 0o666)
}

func (s *Session) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return s.ctx },
	}
}

// Serve makes handler answer at a port of 127.0.0.1 inside the agent's sandbox.
func (s *Session) Serve(port int, handler http.Handler) error {
	listener, err := s.listen(s.agentExit, port)
	if err == nil {
		go func() { _ = s.httpServer(handler).Serve(listener) }()
	}
	return err
}

// Forward connects a TCP port inside the agent's sandbox to the same port of the runner. Routes to that port still apply.
func (s *Session) Forward(port int) error {
	if !s.agent.openPort(port) {
		return nil
	}
	listener, err := s.listen(s.agentExit, port)
	if err != nil {
		return err
	}
	o := origin{scheme: "http", host: "localhost", port: port}
	request := (&http.Request{Method: http.MethodConnect, URL: &url.URL{}}).WithContext(s.ctx)
	go accept(listener, func(conn net.Conn) {
		if serve, _, err := s.agent.tunnel(request, o); err == nil {
			serve(conn)
		} else {
			_ = conn.Close()
		}
	})
	return nil
}

// Relay makes a port of the runner's loopback lead to address, for as long as the session lasts.
func (s *Session) Relay(port int, address string) error {
	listener, err := new(net.ListenConfig).Listen(s.ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return fmt.Errorf("opening a port for %s: %w", address, err)
	}
	context.AfterFunc(s.ctx, func() { _ = listener.Close() })
	go accept(listener, func(client net.Conn) {
		if server, err := dial(s.ctx, "tcp", address); err == nil {
			splice(client, server)
		} else {
			_ = client.Close()
		}
	})
	return nil
}

func accept(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go serve(conn)
	}
}

// Secret returns the placeholder for a value, and from now on scrubs the value from the responses of routes.
// An empty value has an empty placeholder.
func (s *Session) Secret(value string) *Secret {
	secret := Opaque(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scrubber = s.scrubber.With(value, secret.Placeholder)
	return secret
}

// Scrubber returns what replaces each [Session.Secret] with its placeholder.
func (s *Session) Scrubber() *Scrubber {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scrubber
}

// Traffic returns the proxy's decisions so far.
func (s *Session) Traffic() Traffic {
	s.audit.mu.Lock()
	defer s.audit.mu.Unlock()
	return Traffic{Allowed: s.audit.summary.Allowed, Blocked: maps.Clone(s.audit.summary.Blocked)}
}

// Close stops the proxy and removes the session's files. The sandboxes' processes must have ended.
func (s *Session) Close() error {
	s.cancel()
	s.transport.CloseIdleConnections()
	var err error
	if s.audit != nil {
		err = s.audit.close()
	}
	if s.dir != "" {
		err = errors.Join(err, RemoveAll(s.dir))
	}
	return err
}

// RemoveAll is [os.RemoveAll] for a tree in which folders may be read-only, as in Go's module cache.
func RemoveAll(name string) error {
	if os.RemoveAll(name) == nil {
		return nil
	}
	_ = filepath.WalkDir(name, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(name)
}
