package agent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/engine/meter"
	"github.com/ghaw/gh-aw/pkg/memory"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/sanitize"
)

// Files of the run's folder, and of the agent's artifact.
const (
	promptFile = "aw-prompts/prompt.txt"
	infoFile   = job.InfoFile
	// summaryFile is what the agent knows as GITHUB_STEP_SUMMARY.
	summaryFile = "agent-step-summary.md"
	// ErrorFile says why the agent's step failed, if it did.
	ErrorFile = "agent-error.txt"
)

// recordsDir is the private folder that holds the records of a run until the agent has gone.
const recordsDir = "records"

// records returns the names in the run's folder that only gh-aw may fill.
func records() []string {
	return []string{"aw-prompts", infoFile, stdioFile, UsageFile, ErrorFile, "mcp-logs", "sandbox"}
}

// publish moves the records into the run's folder, where the workflow's later steps expect them, in place of anything forged there.
func publish(j *job.Job) error {
	from := private(j, recordsDir)
	if _, err := os.Stat(from); err != nil {
		return nil //nolint:nilerr // They are published already, or the agent never started.
	}
	patches, _ := fs.Glob(os.DirFS(j.Dir), "aw*.patch")
	requests := append([]string{outputs.AgentOutputFile, "safeoutputs.jsonl", "safeoutputs-files"}, patches...)
	for _, name := range requests {
		if _, err := os.Lstat(j.Path(name)); err == nil {
			j.Logf("discarded a forged %s: requests count only when they are made through the safe-outputs tools", name)
		}
	}
	for _, name := range append(records(), requests...) {
		if err := sandbox.RemoveAll(j.Path(name)); err != nil {
			return err
		}
	}
	if err := copyFiles(from, j.Dir, nil, "."); err != nil {
		return err
	}
	_, _, err := outputs.Collect(j, j.Getenv(outputs.RecordVariable), j.Dir)
	return errors.Join(err, os.RemoveAll(from))
}

// Collect is the "collect" phase. It builds the agent's artifact from regular files, without any secret.
func Collect(_ context.Context, j *job.Job) error {
	// If the agent's step was killed, it could not do this itself.
	if err := errors.Join(publish(j), sandbox.RemoveAll(private(j, "artifact"))); err != nil {
		return err
	}
	// The upload always runs, so files get its name only once they are redacted.
	dir := private(j, "unredacted")
	redact := redactor(j)
	skip := func(name string) {
		j.Logf("left out %s: it is not a regular file, or is past a limit", redact(name, false))
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755), copyFiles(j.Dir, dir, skip, append(records(), "agent", summaryFile)...)); err != nil {
		return err
	}
	types, hasPatch, err := outputs.Collect(j, j.Getenv(outputs.RecordVariable), dir)
	if err != nil {
		return err
	}
	if err := memory.Pack(j, dir, func(data []byte) []byte { return []byte(redact(string(data), false)) }); err != nil {
		return err
	}
	if err := redactAll(dir, redact); err != nil {
		return fmt.Errorf("redacting the artifact: %w", err)
	}
	return errors.Join(summarize(j, dir), noteWork(j, dir), os.Rename(dir, private(j, "artifact")),
		j.SetOutput("output_types", strings.Join(types, ",")), j.SetOutput("has_patch", strconv.FormatBool(hasPatch)))
}

// noteWork sets the output that tells whether another attempt's agent has asked for the same, with the same files.
func noteWork(j *job.Job, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	digest := sha256.New()
	var output outputs.AgentOutput
	data, _ := root.ReadFile(outputs.AgentOutputFile)
	_ = json.Unmarshal(data, &output) // This phase has written it.
	for _, request := range output.Items {
		_ = json.NewEncoder(digest).Encode(request.Without("temporary_id")) // The ID may be random.
	}
	walkFiles(root, "agent", func(name string, data []byte) { _, _ = fmt.Fprintf(digest, "%q %x", name, sha256.Sum256(data)) })
	return j.SetOutput("work_digest", fmt.Sprintf("%.8x", digest.Sum(nil)))
}

// redactor returns the function that removes the job's secrets from a text and, if guess is set, all that looks like a token.
func redactor(j *job.Job) func(text string, guess bool) string {
	const mask = "***REDACTED***"
	var scrubber *sandbox.Scrubber
	for name := range strings.SplitSeq(j.Getenv("GH_AW_SECRETS"), ",") {
		scrubber = scrubber.With(j.Getenv("GH_AW_SECRET_"+name), mask)
	}
	// Each pattern starts with a literal, which makes the search fast.
	var tokens []*regexp.Regexp
	for _, pattern := range []string{`gh[pousr]_[A-Za-z0-9]{36,}`, `ghs_\d+_[\w.-]{36,}`, `github_pat_[A-Za-z0-9]{22}_\w{59}`, `sk-(?:ant|proj)-[\w-]{60,}`, `AIza[\w-]{35}\b`, `AKIA[0-9A-Z]{16}\b`} {
		tokens = append(tokens, regexp.MustCompile(pattern))
	}
	return func(text string, guess bool) string {
		text = scrubber.String(text)
		for i := 0; guess && i < len(tokens); i++ {
			text = tokens[i].ReplaceAllLiteralString(text, mask)
		}
		return text
	}
}

func redactAll(dir string, redact func(text string, guess bool) string) error {
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && name != dir && redact(entry.Name(), true) != entry.Name() {
			if err = os.RemoveAll(name); err == nil && entry.IsDir() {
				return fs.SkipDir
			}
			return err
		}
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(name)
		// A repository's own test data may look like a token, and a patch with a changed line does not apply.
		guess := filepath.Ext(name) != ".patch" && !sandbox.Within(name, filepath.Join(dir, memory.ChangesDir))
		if redacted := redact(string(data), guess); err == nil && redacted != string(data) {
			return os.WriteFile(name, []byte(redacted), 0o644)
		}
		return err
	})
}

// summarize writes what the run used, and what the agent had to say, to the step's summary.
func summarize(j *job.Job, dir string) error {
	usage, ok := ReadUsage(dir)
	if !ok {
		return nil
	}
	text := fmt.Sprintf("| Model | Turns | Input tokens | Cached | Output tokens | AI credits |\n|---|--:|--:|--:|--:|--:|\n| %s | %d | %d | %d | %d | %.1f |\n",
		strings.ReplaceAll(sanitize.Policy{}.Line(usage.Model), "|", " "), usage.Turns, usage.Input+usage.CacheWrite, usage.CacheRead, usage.Output, usage.Credits)
	if own, err := os.ReadFile(filepath.Join(dir, summaryFile)); err == nil {
		text += "\n" + sanitize.Policy{}.Text(string(own[:min(len(own), 512<<10)]))
	}
	return errors.Join(j.Summarize(text), j.SetOutput("model", usage.Model), j.SetOutput("ai_credits", strconv.FormatFloat(usage.Credits, 'f', 3, 64)))
}

// ReadUsage reads the totals in an artifact's folder. It reports false if no engine ran.
func ReadUsage(dir string) (usage meter.Usage, ok bool) {
	data, _ := os.ReadFile(filepath.Join(dir, UsageFile))
	return usage, json.Unmarshal(data, &usage) == nil
}
