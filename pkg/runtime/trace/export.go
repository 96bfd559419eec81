// Package trace holds the phase that exports a run as an OpenTelemetry trace.
package trace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/parallel"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/telemetry"
)

// Export is the "trace" phase. A collector that is down costs a warning, and never the run.
func Export(ctx context.Context, j *job.Job) error {
	var settings telemetry.Settings
	if err := j.Plan.Decode(plan.Telemetry, &settings); err != nil {
		return err
	}
	repo, err := github.ParseRepo(j.Repository())
	if err != nil {
		return err
	}
	jobs, err := github.All[timed](ctx, github.ForJob(j.Getenv), repo.Path("actions", "runs", j.Getenv("GITHUB_RUN_ID"), "jobs"), "jobs")
	if err != nil {
		j.Warnf("the trace has no jobs, because they could not be listed: %v", err)
	}
	spans := build(j, jobs)
	body := payload(j, settings, spans)
	token, err := bearer(ctx, j, settings)
	if err != nil {
		return fmt.Errorf("getting a token for the OTLP endpoints: %w", err)
	}
	var missing error
	// Collectors are known by their number, since an address may be a secret.
	for i, endpoint := range settings.Endpoints {
		address, ok := endpoint.TracesURL()
		header, complete := headerOf(endpoint.Headers)
		authorize(header, address, token)
		if !ok || !complete {
			missing = errors.Join(missing, fmt.Errorf("OTLP endpoint %d has an empty or invalid url or header: set its secrets, or set observability.otlp.if-missing", i+1))
		} else if err := post(ctx, address, header, body); err != nil {
			j.Warnf("the trace did not reach OTLP endpoint %d: %v", i+1, err)
		} else {
			j.Logf("sent trace %s, with %d spans, to OTLP endpoint %d", spans[0].Trace, len(spans), i+1)
		}
	}
	if missing != nil && settings.IfMissing == "warn" {
		j.Warnf("%v", missing)
	}
	if cmp.Or(settings.IfMissing, "error") != "error" {
		return nil
	}
	return missing
}

// headerOf returns the headers, and whether each has a value.
func headerOf(h telemetry.Headers) (header http.Header, complete bool) {
	header, complete = http.Header{"Content-Type": {"application/json"}}, true
	set := func(name, value string) {
		header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		complete = complete && strings.TrimSpace(value) != ""
	}
	for name, value := range h.Values {
		set(name, value)
	}
	for pair := range strings.FieldsFuncSeq(h.List, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(pair, "=")
		decoded, _ := url.PathUnescape(value)
		set(name, cmp.Or(decoded, value))
	}
	return header, complete
}

// post sends a trace, and again after the answers that OTLP calls retryable.
func post(ctx context.Context, address string, header http.Header, body []byte) error {
	// A redirect would take the headers, and so the credentials, to another host.
	client := &http.Client{Timeout: 20 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for attempt := 1; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
		if err != nil {
			return errors.Unwrap(err)
		}
		request.Header = header
		response, err := client.Do(request)
		if err != nil {
			return errors.New(strings.ReplaceAll(errors.Unwrap(err).Error(), request.URL.Hostname(), "its host"))
		}
		_ = response.Body.Close()
		status := response.StatusCode
		if status/100 == 2 {
			return nil
		}
		if attempt == 3 || status != http.StatusTooManyRequests && (status < http.StatusBadGateway || status > http.StatusGatewayTimeout) {
			return errors.New("it answered " + strconv.Itoa(status))
		}
		seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
		if err != nil {
			seconds = attempt
		}
		if err := parallel.Sleep(ctx, time.Duration(min(seconds, 30))*time.Second); err != nil {
			return err
		}
	}
}
