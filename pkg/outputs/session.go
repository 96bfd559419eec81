package outputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/event"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// session is one pass over a run's requests.
type session struct {
	job     *job.Job
	config  *Config
	event   *event.Event
	tools   []*tool
	domains []string

	// sandbox is set while the agent runs, and client in the jobs that write.
	sandbox Runner
	client  *github.Client
	// files is the folder of the requests' attachments.
	files string

	// accepted holds the requests that have passed their checks.
	accepted []*call
	// made maps temporary IDs to what was created under them.
	made map[string]Applied
	// mentionable remembers who may be notified.
	mentionable map[string]bool
	// finishers complete the effects that gather several requests. Their keys give their order.
	finishers map[string]func() error
	reviews   map[string]*review
	results   map[string]string
}

func newSession(j *job.Job) (*session, error) {
	s := &session{
		job: j, config: &Config{}, files: j.Dir, made: map[string]Applied{}, mentionable: map[string]bool{},
		finishers: map[string]func() error{}, results: map[string]string{}, reviews: map[string]*review{},
	}
	var network sandbox.Network
	var err error
	s.event, err = event.Read(j)
	if err = errors.Join(err, j.Plan.Decode(plan.Outputs, s.config), j.Plan.Decode(plan.Network, &network)); err != nil {
		return nil, err
	}
	// A network that is open to all says nothing about where readers may be sent.
	reachable := slices.DeleteFunc(network.Allowed, func(entry string) bool { return entry == wildcard })
	_, server, _ := strings.Cut(j.Getenv("GITHUB_SERVER_URL"), "://")
	s.domains = sandbox.Domains(slices.Concat(reachable, s.config.AllowedDomains, []string{server}))
	data, err := s.config.Data.shape()
	if err != nil {
		return nil, fmt.Errorf("reading safe-outputs.data: %w", err)
	}
	s.config.index()
	for _, e := range s.config.enabled {
		e.common().Max = decode.IntOf(e.common().Max.Or(cmp.Or(e.max, -1)))
		for _, t := range e.tools() {
			t.enabled, t.name = e, cmp.Or(t.name, toolName(e.key))
			t.kind = cmp.Or(t.kind, t.name)
			if t.hasBody() {
				t.data = data
			}
			s.tools = append(s.tools, t)
		}
	}
	return s, nil
}

// newWritingSession returns a session of a job that has a token.
func newWritingSession(j *job.Job) (*session, error) {
	s, err := newSession(j)
	if err == nil {
		s.client = github.ForJob(j.Getenv)
	}
	return s, err
}

// used counts the accepted requests of an output.
func (s *session) used(o output) (count int) {
	for _, c := range s.accepted {
		if c.tool.output == o {
			count++
		}
	}
	return count
}

// call is one request on its way through a session.
type call struct {
	*session
	ctx  context.Context
	tool *tool
	// request is the recorded item, and args the part of it that is the tool's own arguments.
	request, args *tree.Node
	// repo and number are the target, and item is what GitHub holds there once the call is about to be applied.
	repo   github.Repo
	number int
	item   *item
	// id is the temporary ID of what the call creates, and attachment the name of its file.
	id, attachment string
	// reply is added to what the agent is told, and remark to the job's summary.
	reply, remark string

	// fork is the call as it acts on head-repo, when its branch is there.
	fork *call
	// spare is an issue to rewrite, in place of opening one.
	spare *item

	// api acts with the output's token, and key tells the request from all others, in every attempt at the job.
	api     *github.Client
	key     string
	effect  func() error
	outcome Applied
}

// Keys of a request that are not its tool's own.
const (
	typeKey       = "type"
	attachmentKey = "attachment"
	workflowKey   = "workflow_name"
	idKey         = "temporary_id"
)

// numberKeys are the names by which prompts and models give a target. Any of them serves for any tool.
func numberKeys() []string {
	return []string{"item_number", "issue_number", "pull_request_number", "discussion_number", "pull_number", "pr_number", "pr"}
}

// locate finds a request's tool and target, and holds it to the limits that all outputs share.
func (s *session) locate(ctx context.Context, request *tree.Node) (*call, error) {
	if err := checkForm(request, 0); err != nil {
		return nil, err
	}
	kind := toolName(request.Get(typeKey).Text())
	named := toolName(request.Get(workflowKey).Text())
	found := slices.DeleteFunc(slices.Clone(s.tools), func(t *tool) bool { return t.kind != kind || t.name != kind && named != "" && t.name != named })
	if len(found) > 1 {
		return nil, fmt.Errorf("%s is needed to say which workflow is meant", workflowKey)
	} else if len(found) == 0 {
		return nil, fmt.Errorf("%.60q is not an output that this workflow enables", kind)
	}
	t := found[0]
	request = t.respell(request)
	c := &call{session: s, ctx: ctx, tool: t, request: request.With(typeKey, tree.String(kind)), args: request.Without(typeKey)}
	if limit := t.common().Max.Value; limit >= 0 && s.used(t.output) >= limit {
		return nil, fmt.Errorf("the limit of %d for %s is reached (max)", limit, t.key)
	}
	if t.name != t.kind {
		c.args, c.request = request.Get("inputs").Without(), c.request.With(workflowKey, tree.String(t.name))
	}
	if t.data != nil {
		c.args = c.args.Without(dataKey)
	}
	// These label data for upstream's gateway, and prompts written for it may still pass them.
	c.take("secrecy", "integrity")
	if t.attaches {
		c.attachment = c.take(attachmentKey)
	}
	return c, errors.Join(c.chooseID(), c.chooseTarget())
}

// take removes shared arguments, unless the tool has its own of those names, and returns the first that is given.
func (c *call) take(names ...string) (value string) {
	for _, name := range names {
		if !slices.ContainsFunc(c.tool.params, func(p param) bool { return p.name == name }) {
			if given := c.args.Get(name); given.IsScalar() {
				value = cmp.Or(value, strings.TrimSpace(given.Value))
			}
			c.args = c.args.Without(name)
		}
	}
	return value
}

func (c *call) chooseID() error {
	given := reference(c.take(idKey))
	if !c.tool.creates || given == "" {
		return nil
	}
	if c.id = given.temporary(); c.id == "" {
		return fmt.Errorf("temporary_id must be aw_ and 3 to 12 letters or digits, not %.40q", given)
	}
	if slices.ContainsFunc(c.accepted, func(other *call) bool { return other.id == c.id }) {
		return fmt.Errorf("the temporary_id %s is already in use", c.id)
	}
	return nil
}

// chooseRepo returns the repository that a request names, or the default, if the output may write there.
func (c *call) chooseRepo(name string) (github.Repo, error) {
	limits := c.tool.limits()
	home := cmp.Or(strings.TrimPrefix(limits.TargetRepo, wildcard), c.event.Repo.String())
	if owner, _, _ := strings.Cut(home, "/"); name != "" && !strings.Contains(name, "/") {
		name = owner + "/" + name
	}
	name = cmp.Or(name, home)
	if err := List(limits.AllowedRepos.with(home, limits.TargetRepo)).permits("repository", name); err != nil {
		return github.Repo{}, err
	}
	return github.ParseRepo(name)
}

func (c *call) chooseTarget() (err error) {
	if c.repo, err = c.chooseRepo(c.take("repo")); err != nil || c.tool.on == nil {
		return err
	}
	given, target := reference(c.take(numberKeys()...)), c.tool.target()
	if given.temporary() != "" {
		// What this run creates is its own to act on, whatever the target.
		c.repo, c.number, err = c.resolve(given)
		return cmp.Or(err, c.mayFollow(given, target))
	}
	fallback, _ := strconv.Atoi(target)
	// With target-repo alone, the triggering item's number is meant to be used there.
	home, _ := c.chooseRepo("")
	// A manual run's item_number does not say which kind of item it is. Loading the item does.
	suits := slices.Contains(c.tool.on, c.event.Subject) || c.event.Item == nil && c.event.Caller == nil
	if (target == triggering || target == wildcard) && suits && (c.repo.Is(c.event.Repo) || c.repo.Is(home) && target == triggering) {
		fallback = c.event.Number
	}
	if c.number = fallback; given != "" {
		if _, c.number, err = c.resolve(given); err != nil {
			return err
		}
	}
	switch {
	case target == wildcard && c.number == 0 && c.tool.number != "":
		return fmt.Errorf("%s is needed to say which item is meant", c.tool.number)
	case target != wildcard && fallback < 1:
		return fmt.Errorf(`this run has no target for %s: it is %q, and the workflow would need target: "*" to let you choose`, c.tool.key, target)
	case target != wildcard && c.number != fallback:
		return fmt.Errorf("%s may act only on #%d (target), not on #%d", c.tool.key, fallback, c.number)
	}
	return nil
}

// check sanitises and checks the tool's own arguments, and counts the call if they pass.
func (c *call) check() (err error) {
	if c.args, err = c.tool.tidy(c.args); err != nil {
		return err
	}
	if err = c.sanitize(); err != nil {
		return err
	}
	if err = c.appendData(); err != nil {
		return err
	}
	if c.effect, err = c.tool.bind(c); err == nil {
		c.accepted = append(c.accepted, c)
	}
	return err
}

// admit is all that is asked of a request before the job that writes.
func (s *session) admit(ctx context.Context, request *tree.Node) (*call, error) {
	c, err := s.locate(ctx, request)
	if err != nil {
		return nil, err
	}
	return c, c.check()
}

func (s *session) staged(o output) bool {
	return s.job.Workflow.DryRun || s.config.stagedForSure(o)
}
