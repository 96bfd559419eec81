package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// ChangesDir is the folder of the agent artifact that holds changes to repo and comment memories.
const ChangesDir = "memory"

// store is where a memory lives between runs.
type store interface {
	// name is the memory's folder below [job.Dir].
	name() string
	restore(ctx context.Context, j *job.Job) error
	save(ctx context.Context, j *job.Job) error
}

// versioned is a memory that is saved as changes to what was restored.
type versioned interface {
	name() string
	// refusal says why a file is not kept, or returns "".
	refusal(file string) string
	// admit refuses changes that pass a limit.
	admit(changes []change) error
}

func load(j *job.Job) (s Settings, err error) { return s, j.Plan.Decode(plan.Memory, &s) }

func (s Settings) versioned() (memories []versioned) {
	for i := range s.Repos {
		memories = append(memories, &s.Repos[i])
	}
	if s.Comment != nil {
		memories = append(memories, s.Comment)
	}
	return memories
}

// named returns the memory that the running step is for.
func named(j *job.Job) (store, error) {
	s, err := load(j)
	if err != nil {
		return nil, err
	}
	name := j.Getenv(nameVariable)
	for _, c := range s.Caches {
		if c.name() == name {
			return &c, nil
		}
	}
	for _, r := range s.Repos {
		if r.name() == name {
			return &r, nil
		}
	}
	if s.Comment != nil && name == commentName {
		return s.Comment, nil
	}
	return nil, fmt.Errorf("the plan has no memory %q: recompile the workflow", name)
}

// Restore is the phase that fills one memory's folder. It fails rather than let the agent start from nothing and overwrite what is there.
func Restore(ctx context.Context, j *job.Job) error {
	memory, err := named(j)
	if err != nil {
		return err
	}
	if err := memory.restore(ctx, j); err != nil {
		return fmt.Errorf("restoring %s: %w", memory.name(), err)
	}
	return nil
}

// Save is the phase that saves one memory, from what [Pack] left in the run's artifacts.
func Save(ctx context.Context, j *job.Job) error {
	memory, err := named(j)
	if err != nil {
		return err
	}
	if err := memory.save(ctx, j); err != nil {
		return fmt.Errorf("%s was not saved: %w", memory.name(), err)
	}
	return nil
}

// Pack runs once the agent has gone. It archives the caches for [Set.UploadSteps], and writes other
// memories' changes to [ChangesDir] in the artifact's folder. A memory over a limit fails its own
// job later, not this one, so that the agent's other outputs still take effect.
func Pack(j *job.Job, artifact string, redact func([]byte) []byte) error {
	s, err := load(j)
	if err != nil {
		return err
	}
	var failures []error
	for _, c := range s.Caches {
		if !c.RestoreOnly {
			failures = append(failures, c.pack(j, redact))
		}
	}
	for _, memory := range s.versioned() {
		changes, refused := changed(j, memory, j.Warnf)
		dir := filepath.Join(artifact, ChangesDir, memory.name())
		failures = append(failures, os.RemoveAll(dir), writeChanges(dir, changes, refused, redact))
	}
	return errors.Join(failures...)
}

// Check tells the agent what would be saved if it stopped now, so that it can trim what is over a limit.
// run starts validation scripts, and must do so in a sandbox.
func Check(ctx context.Context, j *job.Job, run Runner) (string, error) {
	s, err := load(j)
	if err != nil {
		return "", err
	}
	for _, c := range s.Caches {
		if err := c.validate(ctx, j, run, "cache", j.Path(c.name())); err != nil && !c.RestoreOnly {
			return "", fmt.Errorf("%s would not be saved: %w", c.name(), err)
		}
	}
	for _, r := range s.Repos {
		if err := r.validate(ctx, j, run, "repo", j.Path(r.name())); err != nil {
			return "", fmt.Errorf("%s would not be saved: %w", r.name(), err)
		}
	}
	var report strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&report, format+"\n", args...) }
	for _, memory := range s.versioned() {
		changes, err := changed(j, memory, say)
		if err != nil {
			return "", fmt.Errorf("%s would not be saved: %w", memory.name(), err)
		}
		say("%s is within its limits. Changed files, saved after you finish: %d.", memory.name(), len(changes))
	}
	return cmp.Or(report.String(), "Nothing keeps your memory from being saved."), nil
}
