package trace

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/engine/meter"
	"github.com/ghaw/gh-aw/pkg/runtime/agent"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/telemetry"
	"github.com/ghaw/gh-aw/pkg/version"
)

// attributes maps names to texts, whole numbers and fractions.
type attributes map[string]value

// value is OTLP's AnyValue.
type value struct {
	Text   *string  `json:"stringValue,omitempty"`
	Int    string   `json:"intValue,omitempty"`
	Double *float64 `json:"doubleValue,omitempty"`
}

func text(s string) value { return value{Text: new(fmt.Sprintf("%.1024s", s))} }
func whole(n int) value   { return value{Int: strconv.Itoa(n)} }

// MarshalJSON writes OTLP's list of pairs, without empty texts.
func (a attributes) MarshalJSON() ([]byte, error) {
	type pair struct {
		Key   string `json:"key"`
		Value value  `json:"value"`
	}
	pairs := []pair{}
	for _, key := range slices.Sorted(maps.Keys(a)) {
		if a[key].Text == nil || *a[key].Text != "" {
			pairs = append(pairs, pair{key, a[key]})
		}
	}
	return json.Marshal(pairs)
}

// The kinds of span, and the status of one that failed.
const (
	internalKind = 1
	clientKind   = 3
	errorStatus  = 2
)

type span struct {
	Trace      string     `json:"traceId"`
	ID         string     `json:"spanId"`
	Parent     string     `json:"parentSpanId,omitempty"`
	Name       string     `json:"name"`
	Kind       int        `json:"kind"`
	Start      int64      `json:"startTimeUnixNano,string"`
	End        int64      `json:"endTimeUnixNano,string"`
	Attributes attributes `json:"attributes"`
	Status     struct {
		Code    int    `json:"code,omitempty"`
		Message string `json:"message,omitempty"`
	} `json:"status"`
}

// timed is a job or a step, as GitHub reports it.
type timed struct {
	Name, Conclusion string
	Started          time.Time `json:"started_at"`
	Completed        time.Time `json:"completed_at"`
	Steps            []timed
}

func (t timed) ran() bool {
	return t.Conclusion != "" && t.Conclusion != "skipped" && !t.Started.IsZero()
}

func (t timed) failure() string {
	if t.Conclusion == "success" {
		return ""
	}
	return t.Conclusion
}

type trace struct {
	job    *job.Job
	common attributes
	spans  []*span
}

// id is the same whenever one attempt of a run is exported, so that a collector can tell a repeat.
func (t *trace) id(size int, of string) string {
	sum := sha256.Sum256([]byte(t.job.RunURL() + " " + t.job.Getenv("GITHUB_RUN_ATTEMPT") + " " + t.job.Workflow.ID + " " + of))
	return hex.EncodeToString(sum[:size])
}

func (t *trace) add(parent *span, name string, start, end time.Time, failure string, own attributes) *span {
	s := &span{
		Trace: t.id(16, ""), ID: t.id(8, strconv.Itoa(len(t.spans))), Parent: parent.ID, Name: name, Kind: internalKind,
		Start: start.UnixNano(), End: max(start.UnixNano(), end.UnixNano()), Attributes: maps.Clone(t.common),
	}
	if maps.Copy(s.Attributes, own); failure != "" {
		s.Status.Code, s.Status.Message = errorStatus, fmt.Sprintf("%.1024s", failure)
	}
	t.spans = append(t.spans, s)
	return s
}

// build makes a span of the run, of each job and step, and of each request to the model or call of a tool. None holds their content.
func build(j *job.Job, jobs []timed) []*span {
	t := &trace{job: j, common: attributes{
		"gh-aw.workflow.name": text(j.Workflow.Name), "gh-aw.repository": text(j.Repository()), "gh-aw.run.id": text(j.Getenv("GITHUB_RUN_ID")),
		"gh-aw.run.attempt": text(j.Getenv("GITHUB_RUN_ATTEMPT")), "gh-aw.run.actor": text(j.Getenv("GITHUB_ACTOR")), "gh-aw.event_name": text(j.Getenv("GITHUB_EVENT_NAME")),
	}}
	run := t.add(&span{}, "gh-aw.run", time.Now(), time.Now(), "", nil)
	for _, one := range jobs {
		if !one.ran() {
			continue
		}
		// A called workflow's jobs are named "caller / job".
		name := one.Name[strings.LastIndex(" / "+one.Name, " / "):]
		s := t.add(run, "gh-aw."+name, one.Started, one.Completed, one.failure(), attributes{"gh-aw.job.name": text(name)})
		if run.Start = min(run.Start, s.Start); run.Status.Code == 0 {
			run.Status = s.Status
		}
		for _, step := range one.Steps {
			if step.ran() {
				stepSpan := t.add(s, step.Name, step.Started, step.Completed, step.failure(), attributes{"gh-aw.job.name": text(name)})
				if name == "agent" && step.Name == engine.StepName {
					t.describeAgent(stepSpan)
				}
			}
		}
	}
	return t.spans
}

// describeAgent fills in the agent's span from its artifact, by OpenTelemetry's conventions for generative AI.
func (t *trace) describeAgent(s *span) {
	usage, _ := agent.ReadUsage(t.job.Dir)
	id := ""
	for _, info := range records[struct {
		Engine string `json:"engine_id"`
	}](t.job.Path(job.InfoFile)) {
		id = info.Engine
	}
	s.Name, s.Kind = "gh-aw.agent.agent", clientKind
	system := map[string]string{"copilot": "github_models", "claude": "anthropic", "codex": "openai", "gemini": "google_vertex_ai"}[id]
	maps.Copy(s.Attributes, attributes{
		"gen_ai.operation.name": text("chat"), "gen_ai.request.model": text(usage.Model), "gen_ai.system": text(system),
		"gen_ai.usage.input_tokens": whole(usage.Input), "gen_ai.usage.output_tokens": whole(usage.Output),
		"gen_ai.usage.cache_read.input_tokens": whole(usage.CacheRead), "gen_ai.usage.cache_creation.input_tokens": whole(usage.CacheWrite),
		"gh-aw.engine": text(id), "gh-aw.engine.id": text(id), "gen_ai.workflow.name": text(t.job.Workflow.Name),
		"gh-aw.turns": whole(usage.Turns), "gh-aw.aic": {Double: &usage.Credits},
	})
	if cause, err := os.ReadFile(t.job.Path(agent.ErrorFile)); err == nil {
		s.Status.Code, s.Status.Message = errorStatus, fmt.Sprintf("%.1024s", cause)
	}
	for _, r := range records[meter.Record](t.job.Path(agent.TokensFile)) {
		failure := ""
		if r.Status >= 400 {
			failure = "HTTP " + strconv.Itoa(r.Status)
		}
		// The totals are on the agent's span alone, so that adding up a trace counts each token once.
		t.add(s, "chat "+r.Model, r.Timestamp, r.Timestamp.Add(time.Duration(r.Duration)*time.Millisecond), failure, attributes{
			"gen_ai.request.model": text(r.Model), "gh-aw.request.input_tokens": whole(r.Input + r.CacheRead + r.CacheWrite), "gh-aw.request.output_tokens": whole(r.Output),
		}).Kind = clientKind
	}
	for _, call := range records[struct {
		Timestamp    time.Time
		Event, Error string
		Server       string `json:"server_name"`
		Tool         string `json:"tool_name"`
		Duration     float64
	}](t.job.Path("mcp-logs", "gateway.jsonl")) {
		if call.Event == "tool_call" {
			t.add(s, "execute_tool "+call.Tool, call.Timestamp.Add(-time.Duration(call.Duration*1e6)), call.Timestamp, call.Error,
				attributes{"gen_ai.operation.name": text("execute_tool"), "gen_ai.tool.name": text(call.Tool), "gh-aw.mcp.server": text(call.Server)})
		}
	}
}

// maxRecords keeps a trace within what collectors take in one request.
const maxRecords = 1000

// records reads the JSON values in a file, up to the first that it cannot.
func records[Record any](name string) (all []Record) {
	data, _ := os.ReadFile(name)
	for decoder := json.NewDecoder(bytes.NewReader(data)); len(all) < maxRecords; {
		var record Record
		if decoder.Decode(&record) != nil {
			break
		}
		all = append(all, record)
	}
	return all
}

// payload returns the body of an export request.
func payload(j *job.Job, settings telemetry.Settings, spans []*span) []byte {
	reference := regexp.MustCompile(`\{\{\s*([\w.-]+)\s*\}\}`)
	for _, s := range spans {
		builtin := maps.Clone(s.Attributes)
		for name, template := range settings.Attributes {
			s.Attributes[name] = text(reference.ReplaceAllStringFunc(template, func(match string) string {
				other := builtin[strings.Trim(match, "{} \t")]
				return *cmp.Or(other.Text, &other.Int)
			}))
		}
	}
	resource := attributes{
		"service.name": text("gh-aw." + strings.ToLower(j.Workflow.ID)), "service.version": text(version.Version),
		"github.repository": text(j.Repository()), "github.run_id": text(j.Getenv("GITHUB_RUN_ID")), "github.actions.run_url": text(j.RunURL()),
		"github.ref": text(j.Getenv("GITHUB_REF")), "github.sha": text(j.Getenv("GITHUB_SHA")),
	}
	for name, value := range settings.ResourceAttributes {
		resource[name] = text(value)
	}
	encodedResource, _ := json.Marshal(resource)
	encodedSpans, _ := json.Marshal(spans)
	return fmt.Appendf(nil, `{"resourceSpans":[{"resource":{"attributes":%s},"scopeSpans":[{"scope":{"name":"gh-aw"},"spans":%s}]}]}`, encodedResource, encodedSpans)
}
