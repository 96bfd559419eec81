package activation

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/engine/meter"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/event"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// Budget enforces the daily limits on credits and tokens. It adds up the "usage" artifacts of the workflow's
// runs in the last 24 hours, and sets the output "within_budget". If it cannot add them up, it fails.
func Budget(ctx context.Context, j *job.Job) (err error) {
	var settings engine.Plan
	if err := j.Plan.Decode(plan.Engine, &settings); err != nil {
		return err
	}
	if !settings.HasDailyLimit() {
		return j.SetOutput("within_budget", "true")
	}
	g := &gate{job: j, client: github.ForJob(j.Getenv)}
	if g.event, err = event.Read(j); err != nil {
		return err
	}
	var used meter.Usage
	reached := func(amount float64, limit engine.Amount) bool {
		return limit.Or(-1) >= 0 && amount >= float64(limit.Value)
	}
	for r, err := range g.earlierRuns(ctx, time.Now().Add(-24*time.Hour), "") {
		if err == nil {
			err = g.addUsage(ctx, r.ID, &used)
		}
		if err != nil {
			return fmt.Errorf("adding up earlier runs for the daily limit: %w", err)
		}
		if reached(used.Credits, settings.MaxDailyCredits) || reached(used.Effective, settings.MaxDailyTokens) {
			j.Warnf("the agent does not run: with %.0f AI credits and %.0f effective tokens in 24 hours, this workflow has reached its max-daily limit", used.Credits, used.Effective)
			return j.SetOutput("within_budget", "false")
		}
	}
	j.Logf("%.0f AI credits and %.0f effective tokens were used in 24 hours", used.Credits, used.Effective)
	return j.SetOutput("within_budget", "true")
}

// addUsage adds what a run's agents used to total. A run that calls a workflow twice has two artifacts.
func (g *gate) addUsage(ctx context.Context, runID int64, total *meter.Usage) error {
	artifacts, err := github.All[struct {
		ID      int64
		Name    string
		Expired bool
	}](ctx, g.client, g.event.Repo.Path("actions", "runs", runID, "artifacts"), "artifacts")
	if err != nil {
		return err
	}
	for _, artifact := range artifacts {
		if artifact.Expired || !strings.HasSuffix("-"+artifact.Name, "-usage") {
			continue
		}
		data, _, err := g.client.Read(ctx, github.Request{Path: g.event.Repo.Path("actions", "artifacts", artifact.ID, "zip")})
		if err != nil {
			return err
		}
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return fmt.Errorf("the usage of run %d: %w", runID, err)
		}
		// Without this file, the run ended before its engine started.
		if file, err := archive.Open("agent_usage.json"); err == nil {
			var usage meter.Usage
			if err := json.NewDecoder(io.LimitReader(file, 1<<20)).Decode(&usage); err != nil {
				return fmt.Errorf("the usage of run %d: %w", runID, err)
			}
			total.Credits, total.Effective = total.Credits+max(usage.Credits, 0), total.Effective+max(usage.Effective, 0)
		}
	}
	return nil
}
