package outputs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/runtime/status"
	"github.com/ghaw/gh-aw/pkg/sanitize"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Files that the apply phase writes below [job.Dir], for the artifact "safe-outputs-items".
const (
	ItemsFile  = "safe-output-items.jsonl"
	IDsFile    = "temporary-id-map.json"
	ErrorsFile = "safe-output-errors.json"
	// EarlierFolder, below RUNNER_TEMP, holds that artifact from an earlier attempt at the job.
	EarlierFolder = "gh-aw-applied"
)

// Applied is a line of [ItemsFile]: a request that was carried out.
type Applied struct {
	Type        string    `json:"type"`
	URL         string    `json:"url,omitempty"`
	Number      int       `json:"number,omitempty"`
	Repo        string    `json:"repo,omitempty"`
	ID          string    `json:"id,omitempty"`
	TemporaryID string    `json:"temporaryId,omitempty"`
	Timestamp   time.Time `json:"timestamp"`
	// Key and Results let a later attempt skip the request, and still set the job's outputs.
	Key     string            `json:"key"`
	Results map[string]string `json:"results,omitempty"`
}

// skip is the error of a request that was left out by design.
type skip string

func (s skip) Error() string { return string(s) }

func skipf(format string, args ...any) error { return skip(fmt.Sprintf(format, args...)) }

// result sets an output of the job, unless an earlier request has.
func (c *call) result(name string, value any) {
	if c.outcome.Results == nil {
		c.outcome.Results = map[string]string{}
	}
	c.outcome.Results[name] = fmt.Sprint(value)
}

// applier is the state of the apply phase.
type applier struct {
	*session
	// earlier holds what earlier attempts carried out, by key.
	earlier           map[string]Applied
	keys              map[string]int
	applied           []Applied
	failures, summary []string
	cancelled         bool
}

// Apply carries out the agent's requests. One that fails does not stop the others, but fails the phase.
func Apply(ctx context.Context, j *job.Job) error {
	s, err := newWritingSession(j)
	if err != nil {
		return err
	}
	if err := status.Load(j).Unlock(ctx, s.client, s.event); err != nil {
		j.Warnf("%v", err)
	}
	output, err := s.readAgentOutput()
	if err != nil {
		return err
	}
	a := newApplier(s)
	pushes := func(request *tree.Node) bool {
		return slices.ContainsFunc(s.tools, func(t *tool) bool { return t.pushes && t.kind == request.Get(typeKey).Text() })
	}
	for _, request := range inOrder(output.Items, pushes) {
		name := fmt.Sprintf("%.60s", request.Get(typeKey).Text())
		failed := a.settle(name, a.carryOut(ctx, request))
		a.cancelled = a.cancelled || failed && pushes(request)
	}
	for _, key := range sortedKeys(s.finishers) {
		a.settle(key, s.finishers[key]())
	}
	return a.publish()
}

func newApplier(s *session) *applier {
	return &applier{session: s, earlier: readEarlier(s.job), keys: map[string]int{}}
}

func readEarlier(j *job.Job) map[string]Applied {
	earlier := map[string]Applied{}
	data, _ := readFile(filepath.Join(j.Getenv("RUNNER_TEMP"), EarlierFolder, ItemsFile), maxRecordBytes) // The first attempt has none.
	for line := range bytes.Lines(data) {
		if done := (Applied{}); json.Unmarshal(line, &done) == nil {
			earlier[done.Key] = done
		}
	}
	return earlier
}

// settle logs how a request ended, and reports whether it failed.
func (a *applier) settle(name string, err error) (failed bool) {
	switch {
	case err == nil:
		return false
	case errors.As(err, new(skip)):
		a.job.Warnf("%s was skipped: %v", name, err)
		a.summary = append(a.summary, "- Skipped: "+sanitize.Policy{}.Phrase(name+": "+err.Error()))
		return false
	}
	a.job.Errorf("%s failed: %v", name, err)
	a.failures = append(a.failures, sanitize.Policy{Limit: 1000}.Phrase(name+": "+err.Error()))
	a.summary = append(a.summary, "- **Failed**: "+a.failures[len(a.failures)-1])
	return true
}

func (a *applier) carryOut(ctx context.Context, request *tree.Node) error {
	c, err := a.locate(ctx, request)
	if err != nil {
		return err
	}
	t := c.tool
	if t.isJob() || t.report {
		return c.check() // Another job acts on it.
	}
	if a.staged(t.output) {
		if err := c.check(); err != nil {
			return err
		}
		a.summary = append(a.summary, c.preview())
		a.job.Logf("%s is staged: see the run's summary", t.name)
		return nil
	}
	c.api, c.key = a.clientOf(t.key), a.keyOf(c, request)
	if done, ok := a.earlier[c.key]; ok && !t.relays {
		a.job.Logf("%s was carried out by an earlier attempt", t.name)
		done.TemporaryID = c.id // A new run of the agent has chosen another.
		c.outcome, a.accepted = done, append(a.accepted, c)
		a.note(done)
		return nil
	}
	if a.cancelled && !t.pushes {
		return errors.New("cancelled, as the changes that it may speak of could not be delivered")
	}
	if t.service != nil {
		c.api, err = t.service.client(a.job.Getenv)
	} else if t.number != "" {
		err = c.load()
	}
	if err == nil {
		err = c.check()
	}
	if err == nil {
		err = c.effect()
	}
	if err == nil {
		done := c.outcome
		done.Type, done.TemporaryID, done.Key, done.Timestamp = t.kind, c.id, c.key, time.Now().UTC()
		if t.service == nil {
			done.Repo = c.repo.String()
		}
		a.job.Logf("%s: %s", t.name, cmp.Or(done.URL, done.ID, "done"))
		a.note(done)
	}
	if c.remark != "" {
		a.summary = append(a.summary, "\n"+c.remark+"\n")
	}
	return err
}

// clientOf returns a client with the token that the lock binds for an output, or else with the job's.
func (s *session) clientOf(key string) *github.Client { return s.client.WithToken(s.tokenOf(key)) }

func (s *session) tokenOf(key string) string {
	return cmp.Or(s.job.Getenv(tokenVariableOf(key)), s.job.Getenv(tokenVariable))
}

// keyOf names a request by its content, so that a second attempt knows it again but a new run of the agent does not.
// A temporary ID is left out, as it may be random.
func (a *applier) keyOf(c *call, request *tree.Node) string {
	content, _ := request.Without(idKey).MarshalJSON()
	if o, ok := c.tool.output.(interface{ digest(*call) []byte }); ok {
		content = append(content, o.digest(c)...)
	}
	a.keys[string(content)]++
	return a.keyFor(fmt.Append(content, a.keys[string(content)]))
}

func (s *session) keyFor(content []byte) string {
	run := s.job.Getenv("GITHUB_RUN_ID")
	sum := sha256.Sum256(fmt.Append(content, run, s.job.Workflow.ID))
	return fmt.Sprintf("%s-%x", run, sum[:8])
}

func (a *applier) note(done Applied) {
	a.applied = append(a.applied, done)
	a.summary = append(a.summary, strings.TrimSpace("- `"+done.Type+"` "+cmp.Or(done.URL, done.ID)))
	if done.TemporaryID != "" {
		a.made[done.TemporaryID] = done
	}
	for name, value := range done.Results {
		a.results[name] = cmp.Or(a.results[name], value)
	}
}

// preview shows a staged request as it would be posted.
func (c *call) preview() string {
	values := c.values("operation", strings.ReplaceAll(c.tool.name, "_", " "))
	where := c.repo.String()
	if c.tool.service != nil {
		where = c.tool.service.name
	} else if c.number > 0 {
		where += fmt.Sprint("#", c.number)
	}
	parts := []string{
		"\n" + Render(cmp.Or(c.config.Messages.StagedTitle, "### 🎭 Staged: {operation}"), values),
		Render(cmp.Or(c.config.Messages.StagedDescription, "Nothing was written. Without `staged`, this would go to "+where+"."), values),
	}
	rest := c.args.Without("body")
	if o, ok := c.tool.output.(creator); ok {
		rest = rest.With("title", tree.String(o.creation().title(headline(rest.Get("title").Text())))).
			WithField(list("labels", o.creation().Labels.with(rest.Get("labels").Texts()...)))
	}
	if len(rest.Fields) > 0 {
		shown, _ := json.MarshalIndent(rest, "", "  ")
		parts = append(parts, fence(string(shown)))
	}
	return paragraphs(append(parts, c.args.Get("body").Text())...) + "\n"
}

// ErrorsOutput is the output of the safe_outputs job that lists its failures, one to a line.
const ErrorsOutput = "errors"

func (a *applier) publish() error {
	var items bytes.Buffer
	for _, done := range a.applied {
		_ = json.NewEncoder(&items).Encode(done) // Plain data always encodes.
	}
	ids, _ := json.Marshal(a.made)
	// GitHub drops a summary of more than 1 MiB.
	summary := sanitize.Truncate(strings.Join(a.summary, "\n"), 250_000)
	err := errors.Join(writeFile(a.job.Path(ItemsFile), items.Bytes()), writeFile(a.job.Path(IDsFile), ids),
		a.job.Summarize("## Safe outputs\n\n"+cmp.Or(summary, "Nothing was asked of this job.")))
	results := maps.Clone(a.results)
	results["temporary_id_map"], results[ErrorsOutput] = string(ids), sanitize.Truncate(strings.Join(a.failures, "\n"), 10_000)
	for _, name := range sortedKeys(results) {
		err = errors.Join(err, a.job.SetOutput(name, results[name]))
	}
	if len(a.failures) > 0 {
		listed, _ := json.Marshal(AgentOutput{Items: []*tree.Node{}, Errors: a.failures})
		err = errors.Join(err, writeFile(a.job.Path(ErrorsFile), listed), fmt.Errorf("%d of the agent's requests failed; the first: %s", len(a.failures), a.failures[0]))
	}
	return err
}
