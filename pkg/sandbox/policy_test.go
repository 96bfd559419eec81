package sandbox

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/tree"
)

func TestPolicy(t *testing.T) {
	policy := (&Network{
		Allowed: []string{"rust", "python-native", "Example.com", "*.cdn.test", "https://secure.test", "http://old.test", "db.test:5432", "local", "a.test, b.test"},
		Blocked: []string{"ads.example.com", "python"},
	}).Policy()
	for address, want := range map[string]bool{
		"https://static.crates.io": true, "https://pypi.org": false, "https://EXAMPLE.com.": true, "http://a.b.example.com": true,
		"https://notexample.com": false, "https://example.com.test": false, "https://x.ads.example.com": false, "https://example.com:22": false,
		"https://cdn.test": true, "https://secure.test": true, "http://secure.test": false, "https://old.test": false, "http://old.test": true,
		"https://db.test:5432": true, "https://db.test": false, "http://localhost": false, "http://[::1]": false, "https://b.test": true,
	} {
		u, _ := url.Parse(address)
		if o, ok := originOf(u); !ok || policy.allows(o) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
	if (*Network)(nil).Policy().allows(origin{"https", "example.com", 443}) || !(*Network)(nil).Policy().allows(origin{"https", "json-schema.org", 443}) || new(Network).Policy().allows(origin{"https", "json-schema.org", 443}) {
		t.Error("no network key means defaults, and an empty one means nothing")
	}
	open := (&Network{Allowed: []string{"*"}}).Policy()
	if !open.allows(origin{"https", "any.test", 8443}) || open.allows(origin{"http", "localhost", 2375}) {
		t.Error("* opens every host but the runner")
	}
}

func TestEveryEcosystemIsValid(t *testing.T) {
	for _, domain := range Domains(Ecosystems()) {
		if _, err := parseRule(domain); err != nil || !strings.ContainsAny(domain, ".:") && domain != "localhost" {
			t.Errorf("%s: %v", domain, err)
		}
	}
}

func TestInfrastructureAddresses(t *testing.T) {
	for address, want := range map[string]bool{"169.254.0.1": true, "::ffff:169.254.0.1": true, "fe80::1": true, "0.0.0.0": true, "192.0.2.1": false} {
		if isInfrastructure(netip.MustParseAddr(address)) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}

func TestSettingsDiagnostics(t *testing.T) {
	for text, want := range map[string]string{
		"network: defaults":                             "",
		"network: {allowed: ['${{ vars.HOSTS }}']}":     "",
		"sandbox: {agent: {id: awf, runtime: docker}}":  "",
		"network:\n  allowed:\n    - pyhton":            `3:7 compilation_error unknown ecosystem "pyhton" did you mean "python"?`,
		"network: {allowed: [ftp://a.test]}":            "neither http nor https",
		"network: {blocked: ['a.*.test']}":              "leading",
		"network: {allowed: [a.test/path]}":             "has a path",
		"network: {allowed: ['a.test:0']}":              "port",
		"network: {allowed: ['${{ secrets.HOST }}']}":   "cannot read a secret",
		"network: {allowed: ['https://*']}":             "strict mode",
		"sandbox: {agent: false}":                       "strict mode",
		"sandbox: {agent: {runtime: gvisor}}":           "unsupported the gVisor sandbox",
		"sandbox: {agent: {runtime: cloud-hypervisor}}": "unsupported a microVM sandbox",
		"sandbox: {agent: {mounts: ['a:/b:ro']}}":       "is not a mount",
	} {
		var settings struct {
			Network *Network `yaml:"network"`
			Sandbox *Config  `yaml:"sandbox"`
		}
		var diags diag.List
		decode.Into(tree.Parse([]byte(text), "", 1, &diags), &settings, &diags)
		settings.Network.CheckStrict(&diags)
		settings.Sandbox.CheckStrict(&diags)
		got := ""
		if len(diags) > 0 {
			d := diags[0]
			got = strings.Join([]string{d.String(), d.Type, d.Message, d.Remedy}, " ")
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func FuzzParseRule(f *testing.F) {
	for _, seed := range []string{"https://*.a.test:8443/", "[::1]:80", "::1", "*", "a..b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		if r, err := parseRule(entry); err == nil && (r.host == "" && !strings.Contains(entry, "*") || r.host != "" && canonicalHost(r.host) != r.host) {
			t.Errorf("%q gives %+v", entry, r)
		}
	})
}

func TestScrubberFindsEncodedSecrets(t *testing.T) {
	const secret = `a"b\c$d/<é> &key`
	scrubber := (*Scrubber)(nil).With(secret+"\n", "#").With("true", "#")
	once, _ := json.Marshal(secret)
	twice, _ := json.Marshal(string(once))
	texts := []string{secret, string(once), string(twice), url.QueryEscape(secret)}
	for _, before := range []string{"", "u", "us"} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(before+secret+":")))
	}
	for _, text := range texts {
		if got := scrubber.String(text); !strings.Contains(got, "#") || len(got) > 10 {
			t.Errorf("%s became %s", text, got)
		}
	}
	if got := scrubber.String(`{"ok":true}`); got != `{"ok":true}` {
		t.Errorf("a short value was scrubbed: %s", got)
	}
}

func TestScrubbingAStreamDoesNotDependOnItsPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		var b strings.Builder
		for range length {
			b.WriteByte("ab"[random.IntN(2)])
		}
		return b.String()
	}
	for range 300 {
		short, long, text := word(6), word(9), word(200)
		scrubber := (*Scrubber)(nil).With(short, "#").With(long, "%")
		got, err := io.ReadAll(scrubber.Reader(iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(text)))))
		if err != nil || string(got) != scrubber.String(text) || bytes.Contains(got, []byte(short)) || bytes.Contains(got, []byte(long)) {
			t.Fatalf("%s and %s in %s: %s, %v", short, long, text, got, err)
		}
	}
}

func TestCheckScript(t *testing.T) {
	prefixes := []string{"cd", "git status", "ls", "make test-*", "find . -name '*.md'"}
	for script, want := range map[string]bool{
		"ls -l | ls; cd x && git  status -s > out": true, "make test-unit": true, "find . -name '*.md'": true, "A=1 ls": true,
		"git push": false, "lsof": false, "ls; rm x": false, "ls $(rm x)": false, "ls <(rm x)": false, "f() { rm x; }": false,
		"$X": false, "ls '": false, "make install": false, "ls <<E\n`rm x`\nE": false,
	} {
		if err := checkScript(script, prefixes); want != (err == nil) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestANameDoesNotLeadToTheRunner(t *testing.T) {
	for _, c := range []struct {
		host, resolved string
		passes         bool
	}{
		{"own.example.com", "127.0.0.1:443", false}, {"127.1", "[::ffff:127.0.0.1]:22", false}, {"own.example.com", "[::1]:80", false},
		{"localhost", "127.0.0.1:8080", true}, {runnerHost, "[::1]:8080", true}, {"example.com", "192.0.2.1:443", true},
	} {
		if err := checkResolved(c.host, c.resolved); c.passes != (err == nil) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestScrubberFindsTheKeyInAnAddress(t *testing.T) {
	scrubber := new(Scrubber).With("https://bot:hunter22@mcp.example.com/projects/s/Zm9vYmFyMTIzNDU2Nzg5MDEy/mcp?api_key=k3y-value&format=compact", "*").With("a>>b??c~~d>>>", "*")
	const text = "POST /projects/s/Zm9vYmFyMTIzNDU2Nzg5MDEy/mcp?api_key=k3y-value&format=compact as hunter22, YT4-Yj8_Y35-ZD4-Pg"
	if got := scrubber.String(text); got != "POST /projects/s/*/mcp?api_key=*&format=compact as *, *g" {
		t.Error(got)
	}
}
