package gateway

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/sandbox"
)

// definition is what a workflow says about a stdio server, a container or a script, as far as it tells which hosts that needs.
// The agent steers these programs, so any host that they reach is one that it may send data to.
type definition struct {
	name string
	// domains is the key "allowed-domains", or nil.
	domains []string
	// words are the command or the image, and the arguments. code is a script's.
	words []string
	code  string
	env   map[string]string
}

// hosts returns what a program may reach besides the workflow's network.
func (g *Gateway) hosts(d definition) []string {
	var hosts []string
	names := strings.FieldsFunc(strings.Join(d.words, " ")+" "+d.code, func(r rune) bool { return r < 'a' || r > 'z' })
	for _, name := range names {
		hosts = append(hosts, g.needs(name)...)
	}
	inCode := regexp.MustCompile(`https?://[\w.-]+(:\d+)?`).FindAllString(d.code, -1)
	hosts = append(hosts, inCode...)
	// A value counts only if it is an address as a whole, since it may be an issue's text.
	whole := regexp.MustCompile(`^(?:--?[\w-]+=|git\+)?(https?://\S+)$`)
	foreign := false
	note := func(name, value string) {
		if match := whole.FindStringSubmatch(strings.TrimSpace(value)); match != nil {
			if address, err := url.Parse(match[1]); err == nil && !sandbox.IsLocal(address.Hostname()) && !strings.Contains(address.Host, "*") {
				hosts = append(hosts, address.Scheme+"://"+address.Host)
			}
		} else if isGitHubToken(name, value) {
			hosts = append(hosts, g.needs("gh")...)
		} else {
			// A step may have put the key in a variable, and some services answer without one.
			last := name[strings.LastIndexByte(name, '_')+1:]
			foreign = foreign || g.isSecret(value) || slices.Contains([]string{"KEY", "TOKEN", "SECRET", "PASSWORD"}, last)
		}
	}
	for _, word := range d.words {
		note("", word)
	}
	for name, value := range d.env {
		note(name, value)
	}
	// Workflows do not say which service a key is for, and its client would be of no use without it.
	if foreign && d.domains == nil && inCode == nil {
		g.options.Job.Logf("%s may reach any host, because it has a key to a service that the workflow does not name: give it allowed-domains", d.name)
		return []string{"*"}
	}
	return append(hosts, d.domains...)
}

func (g *Gateway) isSecret(value string) bool {
	return g.options.Session.Scrubber().String(value) != value
}

func isGitHubToken(name, value string) bool {
	return slices.Contains([]string{"GH_TOKEN", "GITHUB_TOKEN"}, name) ||
		slices.ContainsFunc([]string{"ghs_", "ghp_", "gho_", "ghu_", "github_pat_"}, func(prefix string) bool { return strings.HasPrefix(value, prefix) })
}

// needs returns the hosts without which a program of this name cannot work. Packages often download their binaries from GitHub.
func (g *Gateway) needs(program string) []string {
	switch program {
	case "gh":
		// Logs and artifacts come from the hosts of Actions, or from subdomains of an enterprise's server.
		return []string{"github", "github-actions", g.options.Job.Getenv("GITHUB_SERVER_URL")}
	case "npx", "npm", "pnpm", "bunx":
		return []string{"npmjs.org", "nodejs.org", "github"}
	case "uvx", "uv", "pipx", "pip":
		return []string{"pypi.org", "pythonhosted.org", "releases.astral.sh", "github"}
	case "go":
		return []string{"golang.org"}
	case "dnx", "dotnet":
		return []string{"nuget.org"}
	// These servers are clients of a public service, with no key to give that away.
	case "arxiv":
		return []string{"arxiv.org"}
	case "semgrep":
		return []string{"semgrep.dev"}
	}
	return nil
}
