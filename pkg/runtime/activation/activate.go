package activation

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/event"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// outputsFile repeats the activate step's outputs for the prompt step. Event text can be too long for an environment variable.
const outputsFile = "sanitized.json"

type activator struct {
	trigger.Activation
	job     *job.Job
	event   *event.Event
	client  *github.Client
	safe    outputs.Config
	network sandbox.Network
	outputs map[string]string
}

// Activate checks that the lock may run, cleans the event's text, and shows on the triggering item that a run has started.
func Activate(ctx context.Context, j *job.Job) error {
	e, err := event.Read(j)
	if err != nil {
		return err
	}
	a := &activator{job: j, event: e, client: github.ForJob(j.Getenv), outputs: map[string]string{}}
	// Several calls of one workflow share a run, and so its artifacts' names, even when their inputs are the same.
	a.outputs["artifact_prefix"] = strings.ToLower(rand.Text()[:10]) + "-"
	if err := errors.Join(j.Plan.Decode(plan.Activation, &a.Activation), j.Plan.Decode(plan.Outputs, &a.safe), j.Plan.Decode(plan.Network, &a.network)); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{a.writeInfo, a.checkStrict, a.checkLock, a.cleanText, a.acknowledge} {
		if err = step(ctx); err != nil {
			break
		}
	}
	// Even after a failure, the conclusion must learn of a comment or a lock.
	return errors.Join(err, setOutputs(j, a.outputs), writeJSON(j.Path(outputsFile), a.outputs))
}

func (a *activator) checkStrict(ctx context.Context) error {
	if a.job.Workflow.Strict {
		return nil
	}
	var repository struct{ Private bool }
	if err := ownClient(a.job).Get(ctx, a.event.Repo.Path(), &repository); err != nil {
		return fmt.Errorf("finding out whether the repository is public: %w", err)
	}
	if !repository.Private {
		return errors.New(`a workflow with "strict: false" does not run in a public repository, where anyone can write the text that the agent reads; remove that line and compile again`)
	}
	return nil
}

func (a *activator) checkLock(ctx context.Context) error {
	if a.StaleCheck == "false" {
		return nil
	}
	source, err := sourceOf(a.job)
	if err != nil {
		return err
	}
	return source.checkFresh(ctx, a.job, a.StaleCheck == "full")
}

func (a *activator) cleanText(ctx context.Context) error {
	e := a.event
	post := cmp.Or(e.Comment, e.Item)
	if post == nil {
		var err error
		if post, err = a.release(ctx); err != nil {
			return err
		}
	}
	policy := sanitize.Policy{Domains: sandbox.Domains(slices.Concat(a.network.Allowed, a.safe.AllowedDomains)), Closers: math.MaxInt, Limit: 1 << 17}
	title, body := policy.Line(post.Title), policy.Text(post.Body)
	a.outputs["title"], a.outputs["body"], a.outputs["text"] = title, body, strings.TrimSpace(title+"\n\n"+body)
	a.outputs["slash_command"], _ = commandOf(e, a.Commands)
	if e.Action == "labeled" && slices.ContainsFunc(a.Labels, func(name string) bool { return strings.EqualFold(name, e.Label()) }) {
		a.outputs["label_command"] = e.Label()
	}
	return nil
}

// release returns the notes of the release that the event is about, or that a manual run names. They are empty if there is none.
func (a *activator) release(ctx context.Context) (*event.Post, error) {
	e, path := a.event, ""
	if _, tag, ok := strings.Cut(e.Payload.Get("inputs", "release_url").Text(), "/"+e.Repo.String()+"/releases/tag/"); ok {
		if plain, err := url.PathUnescape(tag); err == nil {
			tag = plain
		}
		path = e.Repo.Path("releases", "tags", tag)
	} else if id := e.Payload.Get("inputs", "release_id").Text(); id != "" {
		path = e.Repo.Path("releases", id)
	}
	var release struct {
		Name, Body string
		Tag        string `json:"tag_name"`
	}
	var err error
	if given := e.Payload.Get("release"); given != nil {
		data, _ := given.MarshalJSON()
		err = json.Unmarshal(data, &release)
	} else if path != "" {
		if err = ownClient(a.job).Get(ctx, path, &release); github.IsNotFound(err) {
			a.job.Warnf("the release that the inputs name was not found")
			err = nil
		}
	}
	return &event.Post{Title: cmp.Or(release.Name, release.Tag), Body: release.Body}, err
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(path, string(data)+"\n")
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}
