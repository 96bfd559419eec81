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

// Budget enforces max-daily-ai-credits. It adds up the "usage" artifacts of the runs that the same
// user started in the last 24 hours, and sets the output "within_budget". If it cannot add them up, it fails.
func Budget(ctx context.Context, j *job.Job) (err error) {
	var settings engine.Plan
	if err := j.Plan.Decode(plan.Engine, &settings); err != nil {
		return err
	}
	most, used := settings.MaxDailyCredits.Or(-1), 0.0
	if most < 0 {
		return j.SetOutput("within_budget", "true")
	}
	g := &gate{job: j, client: github.ForJob(j.Getenv)}
	if g.event, err = event.Read(j); err != nil {
		return err
	}
	for r, err := range g.earlierRuns(ctx, time.Now().Add(-24*time.Hour), g.event.Actor) {
		var credits float64
		if err == nil {
			credits, err = g.credits(ctx, r.ID)
		}
		if err != nil {
			return fmt.Errorf("adding up earlier runs for max-daily-ai-credits: %w", err)
		}
		if used += credits; used >= float64(most) {
			j.Warnf("the agent does not run: the runs of %s have used %.0f AI credits in 24 hours, and max-daily-ai-credits is %d", g.event.Actor, used, most)
			return j.SetOutput("within_budget", "false")
		}
	}
	j.Logf("%.0f of %d daily AI credits are used", used, most)
	return j.SetOutput("within_budget", "true")
}

// credits returns what a run's agents used. A run that calls a workflow twice has two artifacts.
func (g *gate) credits(ctx context.Context, runID int64) (total float64, err error) {
	artifacts, err := github.All[struct {
		ID      int64
		Name    string
		Expired bool
	}](ctx, g.client, g.event.Repo.Path("actions", "runs", runID, "artifacts"), "artifacts")
	if err != nil {
		return 0, err
	}
	for _, artifact := range artifacts {
		if artifact.Expired || !strings.HasSuffix("-"+artifact.Name, "-usage") {
			continue
		}
		data, _, err := g.client.Read(ctx, github.Request{Path: g.event.Repo.Path("actions", "artifacts", artifact.ID, "zip")})
		if err != nil {
			return 0, err
		}
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return 0, fmt.Errorf("the usage of run %d: %w", runID, err)
		}
		// Without this file, the run ended before its engine started.
		if file, err := archive.Open("agent_usage.json"); err == nil {
			var usage meter.Usage
			if err := json.NewDecoder(io.LimitReader(file, 1<<20)).Decode(&usage); err != nil {
				return 0, fmt.Errorf("the usage of run %d: %w", runID, err)
			}
			total += max(usage.Credits, 0)
		}
	}
	return total, nil
}
