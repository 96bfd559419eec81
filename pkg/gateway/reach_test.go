package gateway

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/sandbox"
)

func TestHostsFollowFromADefinition(t *testing.T) {
	getenv := func(name string) string { return map[string]string{"GITHUB_SERVER_URL": "https://acme.ghe.com"}[name] }
	session, err := sandbox.Open(t.Context(), nil, getenv, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	const key, token, address = "a-vendors-key", "ghs_a-token", "https://acme.grafana.example/path"
	for _, secret := range []string{key, token, address} {
		session.Secret(secret)
	}
	g := &Gateway{options: Options{Session: session, Job: &job.Job{Getenv: getenv, Log: io.Discard}}}
	keyed := map[string]string{"KEY": key}
	for _, c := range []struct {
		definition
		want string
	}{
		{definition{words: []string{"mcp/markitdown"}}, ""},
		{definition{code: `make $INPUT_ARGS`, env: map[string]string{"TEXT": "see https://a.example", "ANY": "https://*", "OWN": "http://localhost:22"}}, ""},
		{definition{words: []string{"mcp/arxiv-mcp-server"}}, "arxiv.org"},
		{definition{words: []string{"npx", "a", "--url=https://b.example:8443/c"}}, "github https://b.example:8443 nodejs.org npmjs.org"},
		{definition{code: "await list()", env: map[string]string{"T": token}}, "github github-actions https://acme.ghe.com"},
		{definition{env: map[string]string{"URL": address}}, "https://acme.grafana.example"},
		{definition{code: `curl "https://api.example/$INPUT_PATH"`, env: keyed}, "https://api.example"},
		{definition{words: []string{"mcp/notion"}, env: keyed}, "*"},
		{definition{words: []string{"mcp/context7"}, env: map[string]string{"CONTEXT7_API_KEY": ""}}, "*"},
		{definition{words: []string{"mcp/notion"}, env: keyed, domains: []string{"api.notion.com"}}, "api.notion.com"},
		{definition{words: []string{"mcp/notion"}, env: keyed, domains: []string{}}, ""},
	} {
		if got := strings.Join(slices.Sorted(slices.Values(g.hosts(c.definition))), " "); got != c.want {
			t.Errorf("%+v may reach %q, want %q", c.definition, got, c.want)
		}
	}
}
