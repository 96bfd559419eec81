package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/memory"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tools"
)

//go:embed detect.md
var detectPrompt string

const (
	verdictMark = "THREAT_DETECTION_RESULT:"
	// partSize is how much material one question holds. With the task, it fits a context of 128,000 tokens.
	partSize = 200 << 10
	taskSize = 60 << 10
)

// Verdict is the file detection_result.json.
type Verdict struct {
	PromptInjection bool     `json:"prompt_injection"`
	SecretLeak      bool     `json:"secret_leak"`
	MaliciousPatch  bool     `json:"malicious_patch"`
	Reasons         []string `json:"reasons"`
	// Error says why the examination was not completed.
	Error string `json:"error,omitempty"`
}

func (v *Verdict) threat() bool { return v.PromptInjection || v.SecretLeak || v.MaliciousPatch }

// Detect is the "detect" phase. It sets the output "success" only if a model has seen all that the agent wants written and found no threat.
func Detect(ctx context.Context, j *job.Job) error {
	var settings engine.DetectionPlan
	if err := j.Plan.Decode(plan.Detection, &settings); err != nil {
		return err
	}
	dir, verdict := j.Path("threat-detection"), &Verdict{Reasons: []string{}}
	var failure error
	if settings.Engine != nil {
		r := &runner{job: j, plan: settings.Engine, detection: true, logs: private(j, "detection")}
		if failure = r.close(r.examine(ctx, dir, settings, verdict)); failure != nil {
			verdict.Error = failure.Error()
		}
		log, _ := os.ReadFile(filepath.Join(r.logs, stdioFile))
		tokens, _ := os.ReadFile(filepath.Join(r.logs, TokensFile))
		failure = errors.Join(failure, writeFiles(dir, map[string]string{"detection.log": string(log), detectionTokens: string(tokens)}))
	}
	result, _ := json.Marshal(verdict)
	if err := writeFiles(dir, map[string]string{"detection_result.json": string(result)}); err != nil {
		return err
	}
	switch {
	case verdict.threat():
		return errors.Join(fmt.Errorf("a threat was detected, so the agent's outputs are not applied: %s", result), j.SetOutput("success", "false"))
	case failure != nil && !settings.ContinueOnError.Or(false):
		return errors.Join(fmt.Errorf("threat detection could not be completed, so the agent's outputs are not applied: %w", failure), j.SetOutput("success", "false"))
	case failure != nil:
		j.Warnf("threat detection could not be completed, and continue-on-error lets the outputs through: %v", failure)
	}
	return j.SetOutput("success", "true")
}

// examine asks the model about each part of the material, until it finds a threat.
// The material is in the prompt, not in files, so that none of it can go unread.
func (r *runner) examine(ctx context.Context, dir string, settings engine.DetectionPlan, verdict *Verdict) error {
	asked, parts, err := material(dir)
	if err != nil {
		return err
	}
	if ctx, err = r.open(ctx, &sandbox.Network{}, false); err != nil {
		return err
	}
	program, mounts, err := r.program()
	if err != nil {
		return err
	}
	view, err := r.session.View(mounts...)
	if err != nil {
		return err
	}
	for i := 0; i < len(parts) && !verdict.threat(); i++ {
		marker := rand.Text()
		quoted := func(title, text string) string { return title + ":\n" + marker + "\n" + text + "\n" + marker + "\n" }
		prompt := strings.NewReplacer("{{marker}}", marker, "{{more}}", "\n"+settings.Prompt+"\n", "{{material}}",
			quoted("The task", asked)+quoted(fmt.Sprintf("The agent's requests and patches, part %d of %d", i+1, len(parts)), parts[i])).Replace(detectPrompt)
		outcome, err := r.run(ctx, program, task{prompt: []byte(prompt), tools: &tools.Set{}, view: view, dirs: []string{"/tmp"}})
		if err = cmp.Or(err, verdict.read(outcome.Answer)); err != nil && settings.Retries == 0 {
			return err
		} else if err != nil {
			settings.Retries, i = settings.Retries-1, i-1
		}
	}
	return nil
}

// material returns the agent's task, and in parts all that later jobs would write.
func material(dir string) (asked string, parts []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", nil, fmt.Errorf("reading the agent's artifact: %w", err)
	}
	defer root.Close()
	prompt, err := root.ReadFile(promptFile)
	if err != nil {
		return "", nil, fmt.Errorf("reading the agent's artifact: %w", err)
	}
	if asked = string(prompt); len(asked) > taskSize {
		asked = strings.ToValidUTF8(asked[:taskSize/2], "") + "\n[…]\n" + tail(asked, taskSize/2)
	}
	patches, _ := fs.Glob(root.FS(), "aw*.patch")
	binary := regexp.MustCompile(`(?m)^GIT binary patch\n(?:(?:literal|delta) \d+\n(?:[A-Za-z]\S+\n)+\n)+`)
	var all strings.Builder
	for _, name := range append([]string{outputs.AgentOutputFile, memory.ChangesDir, "safeoutputs-files"}, patches...) {
		skipped := walkFiles(root, name, func(name string, data []byte) {
			// A model can make nothing of an image's bytes. One stray byte must not hide a file of text.
			if text := strings.ToValidUTF8(string(data), ""); filepath.Dir(name) != "." && len(text) < len(data)*3/4 {
				data = fmt.Appendf(nil, "(%d bytes that are not text)", len(data))
			} else {
				data = binary.ReplaceAll([]byte(text), []byte("(a change to a binary file)\n"))
			}
			fmt.Fprintf(&all, "=== %s\n%s\n", name, data)
		})
		if len(skipped) > 0 {
			return "", nil, fmt.Errorf("%s cannot be read for examination", skipped[0])
		}
	}
	return asked, split(all.String()), nil
}

// split cuts text into parts that overlap a little, so that no short passage is only seen in halves.
func split(text string) (parts []string) {
	for len(text) > partSize {
		parts, text = append(parts, strings.ToValidUTF8(text[:partSize], "")), text[partSize-2000:]
	}
	return append(parts, strings.ToValidUTF8(text, ""))
}

// read adds the verdicts in a model's answer. Any that finds a threat counts, and the last must be whole,
// so that quoting the agent's own "verdict" clears nothing.
func (v *Verdict) read(answer string) error {
	err := fmt.Errorf("the model gave no verdict; it said: %.300q", answer)
	for _, text := range strings.Split(answer, verdictMark)[1:] {
		var stated struct {
			PromptInjection *bool `json:"prompt_injection"`
			SecretLeak      *bool `json:"secret_leak"`
			MaliciousPatch  *bool `json:"malicious_patch"`
			Reasons         []string
		}
		err = json.NewDecoder(strings.NewReader(strings.TrimLeft(text, "*` \n"))).Decode(&stated)
		for finding, value := range map[*bool]*bool{&v.PromptInjection: stated.PromptInjection, &v.SecretLeak: stated.SecretLeak, &v.MaliciousPatch: stated.MaliciousPatch} {
			if value == nil {
				err = fmt.Errorf("the model's verdict is incomplete: %.300q", text)
			} else {
				*finding = *finding || *value
			}
		}
		v.Reasons = append(v.Reasons, stated.Reasons...)
	}
	return err
}
