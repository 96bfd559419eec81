package sandbox_test

import (
	"compress/gzip"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

type world struct {
	*sandbox.Session
	t    *testing.T
	env  map[string]string
	logs string
}

func open(t *testing.T, network sandbox.Network, env map[string]string) *world {
	t.Helper()
	sandboxtest.Require(t)
	w := &world{t: t, logs: t.TempDir(), env: env}
	var err error
	w.Session, err = sandbox.Open(t.Context(), &network, func(name string) string { return env[name] }, w.logs)
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

// run returns what a script prints in the agent's sandbox.
func (w *world) run(script string, mounts ...sandbox.Mount) string {
	w.t.Helper()
	view, err := w.View(mounts...)
	must(w.t, err)
	output, _ := view.Agent(w.t.Context(), sandbox.Process{Args: []string{"bash", "-c", script}}).CombinedOutput()
	return string(output)
}

// echo is a server that records each request and repeats its key, compressed if it may.
type echo struct {
	*httptest.Server
	mu   sync.Mutex
	seen string
}

func (e *echo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	line := fmt.Sprintf("%s key=%s other=%s\n", r.URL.RequestURI(), r.Header.Get("X-Key"), r.Header.Get("X-Other"))
	e.mu.Lock()
	e.seen += line
	e.mu.Unlock()
	w.Header().Set("X-Echo", r.Header.Get("X-Key"))
	if !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		_, _ = io.WriteString(w, line)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	packed := gzip.NewWriter(w)
	_, _ = io.WriteString(packed, line)
	_ = packed.Close()
}

func newEcho(t *testing.T, start func(http.Handler) *httptest.Server) *echo {
	e := &echo{}
	e.Server = start(e)
	t.Cleanup(e.Close)
	return e
}

func (e *echo) got() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.seen
}

func (e *echo) host() string { return e.Listener.Addr().String() }

// trust returns an environment in which the runner trusts the server's certificate.
func (e *echo) trust(t *testing.T) map[string]string {
	name := filepath.Join(t.TempDir(), "roots.pem")
	must(t, os.WriteFile(name, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: e.Certificate().Raw}), 0o600))
	return map[string]string{"SSL_CERT_FILE": name}
}

// curl always uses the proxy, which by default it does not for loopback.
const curl = "curl -sS --noproxy '' "

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	plain, secure, closed := newEcho(t, httptest.NewServer), newEcho(t, httptest.NewTLSServer), newEcho(t, httptest.NewServer)
	w := open(t, sandbox.Network{Allowed: []string{plain.host(), secure.host()}}, secure.trust(t))
	output := w.run(curl + plain.URL + "/a?token=1; " + curl + secure.URL + "/b; " + curl + closed.URL + "/c; " + curl + "-p " + closed.URL + "; " +
		"curl -sS --noproxy '*' " + plain.URL + "/direct; " + curl + "https://unlisted.invalid")
	contains(t, output, "/a?token=1 key", "/b key", "not allowed by the workflow's network", "403", "(7)")
	if closed.got() != "" || strings.Contains(plain.got(), "direct") {
		t.Errorf("got through: %s%s", closed.got(), plain.got())
	}
	access, _ := os.ReadFile(w.logs + "/sandbox/firewall/logs/access.log")
	contains(t, string(access), "GET 200 TCP_MISS:HIER_DIRECT "+plain.URL+`/a "curl`, "CONNECT 200 TCP_TUNNEL", "unlisted.invalid:443 1.1 CONNECT 403 TCP_DENIED:HIER_NONE")
	for line := range strings.Lines(string(access)) {
		if len(strings.Fields(line)) != 10 {
			t.Errorf("not ten fields: %s", line)
		}
	}
	if traffic := w.Traffic(); traffic.Allowed != 2 || len(traffic.Blocked) != 2 {
		t.Errorf("traffic: %+v", traffic)
	}
}

func TestSecretGoesOnlyWhereItIsBound(t *testing.T) {
	const value = `ghp_a"b\c$d`
	bound, other := newEcho(t, httptest.NewTLSServer), newEcho(t, httptest.NewServer)
	w := open(t, sandbox.Network{Allowed: []string{bound.host(), other.host()}}, nil)
	w.ChangeTransport(func(transport *http.Transport) {
		transport.TLSClientConfig = &tls.Config{RootCAs: bound.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	})
	secret := w.Secret(value + "\n")
	headers := map[string][]*sandbox.Secret{"X-Key": {secret}}
	must(t, w.Route(sandbox.Route{URL: bound.URL + "/mcp", Headers: headers}))
	must(t, w.Route(sandbox.Route{URL: sandbox.Alias + "/hidden", Target: bound.URL + "/real?key=" + url.QueryEscape(value)}))
	send := curl + "-i --compressed --path-as-is -H 'X-Key: " + secret.Placeholder + "' -H 'X-Other: " + secret.Placeholder + "' "
	output := w.run(send + bound.URL + "/mcp/a; " + send + "--noproxy '*' " + bound.URL + "/mcp/bridged; " + send + bound.URL + "/mcpx; " + send + other.URL + "/mcp; " +
		send + bound.URL + "/mcp/../up; " + send + bound.URL + "/mcp/%2e%2e/up; " + send + bound.URL + "/MCP; " + send + "-H 'Host: other.invalid' " + bound.URL + "/mcp; " +
		send + "-H 'Connection: upgrade' -H 'Upgrade: websocket' " + bound.URL + "/mcp; " + send + "http://" + bound.host() + "/mcp; " + curl + sandbox.Alias + "/hidden/more?q=1")

	want := fmt.Sprintf("/mcp/a key=%[1]s other=%[2]s\n/mcp/bridged key=%[1]s other=%[2]s\n/mcpx key=%[2]s other=%[2]s\n/real/more?key=%[3]s&q=1 key= other=\n",
		value, secret.Placeholder, url.QueryEscape(value))
	if bound.got() != want || strings.Contains(other.got(), value) || other.got() == "" {
		t.Errorf("the servers got:\n%s%s", bound.got(), other.got())
	}
	contains(t, output, "/mcp/a key=ghp_placeholder_", "X-Echo: "+secret.Placeholder, `".." segment`, "must be written /mcp", "Host header", "only plain requests", "speaks https")
	if strings.Contains(output, "c$d") || strings.Contains(output, "c%24d") {
		t.Errorf("the secret came back:\n%s", output)
	}
}

func TestRoutesThatAreRefused(t *testing.T) {
	w := open(t, sandbox.Network{Blocked: []string{"blocked.invalid"}}, nil)
	headers := map[string][]*sandbox.Secret{"X-Key": {w.Secret("a-secret-value")}}
	for want, route := range map[string]sandbox.Route{
		"plain http":      {URL: "http://a.invalid/mcp", Headers: headers},
		"network.blocked": {URL: sandbox.Alias, Target: "https://blocked.invalid"},
		"not an http":     {URL: sandbox.Alias, Target: "a-secret-value"},
	} {
		if err := w.Route(route); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "a-secret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPortsBelongToTheAgentAlone(t *testing.T) {
	service := newEcho(t, httptest.NewServer)
	w := open(t, sandbox.Network{}, nil)
	port, _ := strconv.Atoi(strings.TrimPrefix(service.host(), "127.0.0.1:"))
	must(t, w.Forward(port))
	must(t, w.Forward(81))
	must(t, w.Serve(2468, service))
	script := fmt.Sprintf("curl -sS %s/a; curl -sS http://host.docker.internal:%d/b; curl -sS 127.0.0.1:2468/c", service.URL, port)
	contains(t, w.run(script), "/a key", "/b key", "/c key")
	before := service.got()
	server, err := w.Server(t.Context(), sandbox.Process{Args: []string{"bash", "-c", script}}, "*")
	must(t, err)
	if output, _ := server.CombinedOutput(); service.got() != before {
		t.Errorf("an MCP server reached the agent's ports: %s", output)
	}
}

func TestOnlyListedFilesAndVariablesAreThere(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"private", "tool/bin/hello", "tool/credentials", "data/file", "data/hidden"} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(home, name), []byte("echo in "+name+"\n"), 0o755))
	}
	t.Setenv("ACTIONS_RUNTIME_TOKEN", "leaked")
	w := open(t, sandbox.Network{}, map[string]string{"HOME": home, "PATH": home + ":" + home + "/tool/bin:/usr/bin:/bin"})
	mounts, err := sandbox.Settings{Mounts: []string{home + "/data:" + home + "/data:ro"}, Files: sandbox.Files{DenyRead: []string{"~/data/hidden"}}}.Resolve("/none", home)
	must(t, err)
	output := w.run(`hello; cat ~/private ~/tool/credentials ~/data/*; touch ~/data/new ~/tool/bin/new /usr/new ~/own; echo "run:$(ls -A /run):"
		grep CapEff /proc/self/status; cat /proc/[0-9]*/environ; exit 3`, mounts...)
	contains(t, output, "in tool/bin/hello", "in data/file", "run::", "CapEff:\t0000000000000000")
	if strings.Count(output, "Read-only") != 3 || strings.Count(output, "echo in") != 1 || strings.Contains(output, "leaked") {
		t.Errorf("the sandbox shows too much:\n%s", output)
	}
	if _, err := os.Stat(home + "/own"); err == nil {
		t.Error("the sandbox wrote to the runner's home")
	}
}

func TestRepositoriesAreDisposable(t *testing.T) {
	dir := t.TempDir()
	const commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m"
	setup := exec.Command("bash", "-ec", "for d in . deep/nested; do mkdir -p $d; (cd $d; git init -q; "+commit+" first; git config http.extraheader token-value; git remote add o https://u:token-value@example.com); done")
	setup.Dir = dir
	must(t, setup.Run())
	w := open(t, sandbox.Network{}, nil)
	workspace, err := w.Workspace(dir)
	must(t, err)
	if workspace.Tampered() {
		t.Error("tampered with before the start")
	}
	output := w.run("cd "+dir+"; echo text > file; "+commit+" second; git log --format=%s; cat .git/config deep/nested/.git/config; touch .git/hooks/pre-push deep/nested/.git/hooks/pre-push; "+
		"mv deep moved; mv .git moved; git init -q own; chmod 111 own", workspace.Mounts...)
	contains(t, output, "second\nfirst\n", "url = https://example.com")
	must(t, workspace.Clean())
	// Root would have found the repository in a folder that no one else can list.
	if info, err := os.Stat(dir + "/own"); err != nil || info.Mode()&0o700 != 0o700 {
		t.Errorf("a closed folder was not opened: %v", err)
	}
	left, _ := exec.Command("bash", "-c", "cd "+dir+"; git log --format=%s; ls -d file moved own/.git {.,deep/nested}/.git/hooks/pre-push").Output()
	if string(left) != "first\nfile\n" || strings.Contains(output, "token-value") || !workspace.Tampered() {
		t.Errorf("left outside:\n%s\ninside:\n%s", left, output)
	}
}

func TestTrafficGoesOnThroughTheRunnersProxy(t *testing.T) {
	asked := make(chan string, 1)
	outer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host + " " + r.Header.Get("Proxy-Authorization")
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_, _ = http.ReadRequest(buffered.Reader)
		_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\nfrom beyond")
	}))
	defer outer.Close()
	w := open(t, sandbox.Network{Allowed: []string{"far.invalid:81"}}, nil)
	w.ChangeTransport(func(transport *http.Transport) {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: outer.Listener.Addr().String(), User: url.UserPassword("a", "b")})
	})
	contains(t, w.run("curl -sS -p http://far.invalid:81"), "from beyond")
	contains(t, <-asked, "CONNECT far.invalid:81 Basic YTpi")
}

// Many sites share an address, as they do here behind the runner's proxy.
func TestATunnelLeadsOnlyToTheSiteThatItNames(t *testing.T) {
	site := newEcho(t, httptest.NewTLSServer)
	outer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			site.ServeHTTP(w, r)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		server, _ := net.Dial("tcp", site.host())
		defer server.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	defer outer.Close()
	w := open(t, sandbox.Network{Allowed: []string{"far.invalid"}}, nil)
	w.ChangeTransport(func(transport *http.Transport) {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: outer.Listener.Addr().String()})
	})
	w.run(`for scheme in https http; do for name in far other; do
		curl -sSk -p --connect-to ::far.invalid: $scheme://$name.invalid/$scheme-$name; done; done`)
	if got := site.got(); got != "/https-far key= other=\n/http-far key= other=\n" {
		t.Errorf("the sites got:\n%s", got)
	}
	contains(t, fmt.Sprint(w.Traffic().Blocked), "far.invalid:443: the connection is not TLS for", "far.invalid:80: the Host header")
}
