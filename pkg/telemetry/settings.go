// Package telemetry holds the settings for exporting a run as an OpenTelemetry trace. That is done from a job of its own
// after the run, so that no collector's credential is ever on the agent's runner.
package telemetry

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Observability is the top-level key of that name.
type Observability struct {
	OTLP *Settings `yaml:"otlp" doc:"Exports each run as a trace, with OTLP over HTTP."`
}

// Settings is the key "observability.otlp", and the plan's section "telemetry".
type Settings struct {
	decode.Origin      `json:"-"`
	Endpoints          []Endpoint        `json:"endpoint" doc:"The collector's URL, or a list of collectors. Default: the variable GH_AW_DEFAULT_OTLP_ENDPOINT."`
	Headers            Headers           `yaml:"headers" json:"-" doc:"Headers for a collector that is given as a plain URL."`
	IfMissing          string            `json:"if-missing,omitempty" aw:"enum=error|warn|ignore" doc:"What happens when a URL or a header is empty. Default: error."`
	Attributes         map[string]string `json:"attributes,omitempty" doc:"More attributes for each span. {{ name }} stands for another attribute."`
	ResourceAttributes map[string]string `json:"resource-attributes,omitempty" doc:"More attributes for the resource."`
	App                *App              `json:"github-app,omitempty" doc:"Sends a GitHub App's token, or the job's OIDC token, as a bearer token."`
	Identity           *Identity         `json:"workload-identity,omitempty" doc:"Sends a token of Google Cloud as a bearer token."`
}

// Endpoint is one collector.
type Endpoint struct {
	decode.Origin `json:"-"`
	URL           string  `json:"url" aw:"short,required" doc:"The collector's base URL, to which /v1/traces is added."`
	Headers       Headers `json:"headers,omitzero" doc:"Headers for this collector."`
}

// Headers are written as a mapping, or as one text in the form of OTEL_EXPORTER_OTLP_HEADERS, which may be a secret as a whole.
type Headers struct {
	Values map[string]string `json:"values,omitempty"`
	List   string            `json:"list,omitempty"`
}

// DecodeNode implements [decode.Custom].
func (h *Headers) DecodeNode(d *decode.Decoder, n *tree.Node) {
	if n.IsScalar() {
		h.List = n.Value
		return
	}
	d.Decode(n, &h.Values)
}

// Shapes implements [decode.Shaped].
func (Headers) Shapes() []any { return []any{"", map[string]string{}} }

// Check implements [decode.Checker].
func (s *Settings) Check(diags *diag.List) {
	if s.Node().Get("endpoint").IsScalar() {
		s.Endpoints[0].Headers = s.Headers
	} else if s.Node().Get("headers") != nil {
		diags.Errorf(s.At("headers"), "these headers belong to no collector").Fix("move them under the endpoint that needs them")
	}
	if len(s.Endpoints) == 0 {
		s.Endpoints = []Endpoint{{URL: "${{ vars.GH_AW_DEFAULT_OTLP_ENDPOINT }}", Headers: Headers{List: "${{ secrets.GH_AW_DEFAULT_OTLP_HEADERS }}"}}}
		s.IfMissing = cmp.Or(s.IfMissing, "ignore")
	}
	for _, endpoint := range s.Endpoints {
		if _, ok := endpoint.TracesURL(); !ok && !expr.Has(endpoint.URL) {
			diags.Errorf(endpoint.At("url"), "%.80q is not the address of a collector", endpoint.URL).Fix("write it as https://host/path")
		}
	}
	for _, key := range []string{"attributes", "resource-attributes"} {
		s.Node().Get(key).Walk(func(text *tree.Node) {
			if expr.ReadsCredential(text.Value) {
				diags.Errorf(text.Pos, "an attribute reads a secret, which would be stored with the trace").Fix("remove the expression")
			}
		})
	}
}

// TracesURL returns where the collector takes traces, or false if its URL is not one.
func (e Endpoint) TracesURL() (string, bool) {
	address, err := url.Parse(strings.TrimSpace(e.URL))
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return "", false
	}
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), "/v1/traces") + "/v1/traces"
	return address.String(), true
}
