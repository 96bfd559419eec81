// Package sandbox runs programs that are not trusted: under bubblewrap, with an allow-list of
// files, no network but a filtering proxy, and placeholders where their secrets would be.
package sandbox

import (
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
)

// Network is the top-level key "network" and the plan section of that name.
// A nil *Network stands for "network: defaults".
type Network struct {
	decode.Origin `json:"-"`
	Allowed       []string  `json:"allowed,omitempty" aw:"short" doc:"Ecosystems and domains that the agent may reach. A domain covers its subdomains."`
	Blocked       []string  `json:"blocked,omitempty" doc:"Ecosystems and domains that are refused even if allowed."`
	AllowedInput  bool      `yaml:"allowed-input" json:"-" doc:"Let a calling workflow allow more, through the input network_allowed."`
	HostedWeb     HostedWeb `yaml:"hosted-web" json:"-" doc:"Only false is supported: the provider's own web tools are off unless tools.web-search is declared."`
}

// HostedWeb would limit the web tools that run at the model's provider, out of the proxy's sight.
type HostedWeb struct {
	decode.Switch
	Allowed []string `yaml:"allowed" aw:"unsupported=error" doc:"Use tools.web-fetch, which network.allowed limits."`
	Blocked []string `yaml:"blocked" aw:"unsupported=error" doc:"Use tools.web-fetch, which network.blocked limits."`
	MaxUses int      `yaml:"max-uses" aw:"unsupported=error" doc:"Use max-turns to bound a run."`
}

// Check implements [decode.Checker].
func (n *Network) Check(diags *diag.List) {
	for _, entry := range n.Allowed {
		CheckEntry(entry, n.At("allowed", entry), diags)
	}
	for _, entry := range n.Blocked {
		CheckEntry(entry, n.At("blocked", entry), diags)
	}
}

// CheckEntry reports an entry of a list of domains that is neither a domain nor an ecosystem.
func CheckEntry(entry string, pos diag.Pos, diags *diag.List) {
	if expr.Has(entry) {
		if expr.ReadsCredential(entry) {
			diags.Errorf(pos, "a list of domains is logged, so it cannot read a secret").Fix("write the domain, or keep it in a variable: ${{ vars.NAME }}")
		}
		return
	}
	if _, known := ecosystem(entry); known {
		return
	}
	if _, err := parseRule(entry); err != nil {
		diags.Errorf(pos, "%.80q is not a domain: %v", entry, err).Fix(`write it like "example.com", "*.example.com" or "https://example.com:8443"`)
	} else if !strings.ContainsAny(entry, ".:*") && entry != "localhost" {
		diags.Errorf(pos, "unknown ecosystem %.80q", entry).Fix("%s", diag.Suggest(entry, Ecosystems()))
	}
}

// With returns the settings with defaults applied and with hosts allowed too. It does not change n.
func (n *Network) With(hosts ...string) *Network {
	with := Network{Allowed: []string{"defaults"}}
	if n != nil {
		with = *n
	}
	for _, host := range hosts {
		if !slices.Contains(with.Allowed, host) {
			with.Allowed = append(slices.Clip(with.Allowed), host)
		}
	}
	return &with
}

// CheckStrict applies the rules of strict mode.
func (n *Network) CheckStrict(diags *diag.List) {
	if n == nil {
		return
	}
	for _, entry := range n.Allowed {
		if r, err := parseRule(entry); err == nil && r.host == "" {
			diags.Errorf(n.At("allowed", entry), "strict mode does not allow %q, which opens the whole network", entry).
				Fix(`list the domains or ecosystems that the agent needs, or set "strict: false"`)
		}
	}
}
