package agent_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/engine/enginetest"
	"github.com/ghaw/gh-aw/pkg/github/githubtest"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/runtime/trace"
)

func TestARunIsExportedAsATrace(t *testing.T) {
	received := map[string]string{}
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if key := r.URL.Path + " " + r.Header.Get("Authorization"); received["busy"] == "" {
			received["busy"] = "once"
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			received[key] = string(body)
		}
	}))
	defer collector.Close()
	r := scripted(t, enginetest.New(t), `safe-outputs: {create-issue: }
observability:
  otlp:
    endpoint:
      - {url: "${{ secrets.OTLP_URL }}", headers: {Authorization: "${{ secrets.OTLP_KEY }}"}}
      - http://127.0.0.1:1
      - {url: `+collector.URL+`/b/v1/traces, headers: "Authorization=Basic%20eA==,X-Team=a"}
    attributes: {session.id: "run {{ gh-aw.run.id }}"}
    resource-attributes: {team: platform}
`)
	if agentJob, _ := r.lock.Get("jobs", "agent").MarshalJSON(); strings.Contains(string(agentJob), "OTLP") {
		t.Error("the agent's job has the collector's secrets")
	}
	must(t, r.agent(askModel+"; "+callTool("safeoutputs", "noop", `{"message":"Nothing to do."}`)))
	must(t, os.RemoveAll(r.dir))
	must(t, os.Rename(r.temp+"/gh-aw/artifact", r.dir))

	server, started := githubtest.New(t), time.Now().Add(-time.Minute)
	server.AddRepo("octo/repo").AddRun(githubtest.Run{ID: 7, Path: ".github/workflows/w.lock.yml", Jobs: []*githubtest.Job{
		{Name: "caller / agent", Conclusion: "success", Started: started, Completed: time.Now(),
			Steps: []githubtest.Step{{Name: engine.StepName, Conclusion: "success", Started: started, Completed: time.Now()}}},
		{Name: "detection", Conclusion: "failure", Started: started, Completed: time.Now()},
		{Name: "safe_outputs", Conclusion: "skipped", Started: started},
	}})
	maps.Copy(r.env, server.Env())
	r.values["github.token"] = server.NewToken(permission.Reads(permission.Actions))
	fails(t, r.step("export_trace", "trace", trace.Export), "endpoint 1 has an empty")
	r.values["secrets.OTLP_URL"], r.values["secrets.OTLP_KEY"] = collector.URL+"/a/", "key"
	must(t, r.step("export_trace", "trace", trace.Export))
	contains(t, r.log.String(), "::warning::the trace did not reach OTLP endpoint 2")

	body := received["/a/v1/traces key"]
	contains(t, body, `{"key":"gen_ai.usage.input_tokens","value":{"intValue":"1000"}}`, `"stringValue":"run 7"`, `"stringValue":"platform"`, `"stringValue":"gh-aw.w"`)
	var export struct {
		ResourceSpans []struct {
			ScopeSpans []struct {
				Spans []struct {
					TraceID, SpanID, ParentSpanID, Name string
					Status                              struct{ Message string }
				}
			}
		}
	}
	must(t, json.Unmarshal([]byte(received["/b/v1/traces Basic eA=="]), &export))
	paths, got := map[string]string{}, ""
	for _, span := range export.ResourceSpans[0].ScopeSpans[0].Spans {
		if paths[span.SpanID] = paths[span.ParentSpanID] + "/" + span.Name; len(span.TraceID) == 32 && len(span.SpanID) == 16 {
			got += strings.TrimSpace(paths[span.SpanID]+" "+span.Status.Message) + "\n"
		}
	}
	const agent = "/gh-aw.run/gh-aw.agent/gh-aw.agent.agent"
	if want := "/gh-aw.run failure\n/gh-aw.run/gh-aw.agent\n" + agent + "\n" + agent + "/chat m\n" + agent + "/execute_tool noop\n/gh-aw.run/gh-aw.detection failure\n"; got != want {
		t.Errorf("got the spans:\n%s", got)
	}
}

func TestACollectorGetsTheCredentialThatTheWorkflowNames(t *testing.T) {
	authorization := ""
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { authorization = r.Header.Get("Authorization") }))
	defer collector.Close()
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"value": "for-" + r.URL.Query().Get("audience")})
	}))
	defer issuer.Close()
	for settings, want := range map[string]string{
		`{endpoint: "` + collector.URL + `", github-app: {client-id: app, private-key: "${{ secrets.KEY }}"}}`: "Bearer minted",
		`{endpoint: "` + collector.URL + `", github-app: {audience: traces}}`:                                  "Bearer for-traces",
		`{}`: "Basic default",
	} {
		r := scripted(t, enginetest.New(t), "observability:\n  otlp: "+settings+"\n")
		maps.Copy(r.env, githubtest.New(t).Env())
		r.env["ACTIONS_ID_TOKEN_REQUEST_URL"], r.env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = issuer.URL+"/?version=1", "request"
		maps.Copy(r.values, map[string]string{
			"steps.otlp-token.outputs.token": "minted", "vars.GH_AW_DEFAULT_OTLP_ENDPOINT": collector.URL, "secrets.GH_AW_DEFAULT_OTLP_HEADERS": "Authorization=Basic%20default",
		})
		if must(t, r.step("export_trace", "trace", trace.Export)); authorization != want {
			t.Errorf("with %s the collector got %q, want %q", settings, authorization, want)
		}
	}
}
