package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/ghaw/gh-aw/pkg/runs/evidence"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// detectionTokens is the detection job's [TokensFile], in its artifact and in the usage artifact.
const detectionTokens = "detection/token_usage.jsonl"

// Usage is the "usage" phase. From the run's artifacts it builds a small one that tells run analysis the same.
func Usage(ctx context.Context, j *job.Job) error {
	run, files := os.DirFS(j.Dir), map[string]string{}
	for to, from := range map[string]string{infoFile: infoFile, UsageFile: UsageFile, "agent/token_usage.jsonl": TokensFile, detectionTokens: "detection/" + detectionTokens} {
		if data, err := fs.ReadFile(run, from); err == nil {
			files[to] = string(data)
		}
	}
	// With no usage artifact, readers turn to whichever others there are.
	if len(files) == 0 {
		return nil
	}
	found, err := evidence.Read(ctx, run, 0)
	if err != nil {
		return fmt.Errorf("reading the run's artifacts: %w", err)
	}
	summary, err := found.Summary()
	files["activity/summary.json"] = string(summary)
	dir := private(j, "usage")
	return errors.Join(err, os.MkdirAll(dir, 0o755), writeFiles(dir, files))
}
