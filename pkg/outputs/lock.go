package outputs

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Names that the lock, users' steps and the runtime share.
const (
	// ApplyStep is the id of the step that runs the apply phase.
	ApplyStep = "process_safe_outputs"
	// RecordVariable names the file of requests in the agent job, and Record is its value there.
	RecordVariable = "GH_AW_SAFE_OUTPUTS"
	Record         = "${{ runner.temp }}/gh-aw/safeoutputs/outputs.jsonl"
	// AgentOutputVariable names [AgentOutputFile] in the jobs that follow the agent's.
	AgentOutputVariable = "GH_AW_AGENT_OUTPUT"
	AgentOutputFile     = "agent_output.json"

	tokenVariable = "GH_AW_TOKEN"
	defaultToken  = "secrets.GH_AW_GITHUB_TOKEN || secrets.GITHUB_TOKEN"
)

// stagedForSure reports whether the compiler can tell that an output will write nothing.
func (c *Config) stagedForSure(o output) bool {
	return c.Staged.Or(false) || o.common().Staged.Or(false)
}

// Permissions returns the least scopes of the safe_outputs job.
func (c *Config) Permissions() permission.Set {
	scopes := permission.Set{}
	for _, e := range c.enabled {
		if !e.report && !c.stagedForSure(e.output) {
			scopes = permission.Union(scopes, e.scopes)
		}
	}
	if c.IDToken == "write" || c.IDToken == "" && slices.ContainsFunc(c.Steps, logsInToCloud) {
		scopes[permission.IDToken] = permission.Write
	}
	return scopes
}

func logsInToCloud(step *tree.Node) bool {
	action, _, _ := strings.Cut(step.Get("uses").Text(), "@")
	return slices.Contains([]string{"aws-actions/configure-aws-credentials", "azure/login", "google-github-actions/auth",
		"hashicorp/vault-action", "cyberark/conjur-action"}, strings.ToLower(action))
}

// ConclusionPermissions returns the scopes that the conclusion job needs for its reports.
func (c *Config) ConclusionPermissions() permission.Set {
	posts := !slices.Contains(c.ReportFailureAsIssue, "false") || c.Steer || c.any(func(e enabled) bool { return e.report && len(e.scopes) > 0 })
	if !posts || c.Staged.Or(false) {
		return nil
	}
	return permission.Writes(permission.Issues)
}

// Credentials returns the steps that mint tokens, and the token variables of the apply step.
func (c *Config) Credentials() (mint []*tree.Node, env []tree.Field) {
	return c.credentials(c.Permissions(), false)
}

// ConclusionCredentials is [Config.Credentials] for the conclude step, whose job has the given scopes.
func (c *Config) ConclusionCredentials(scopes permission.Set) (mint []*tree.Node, env []tree.Field) {
	return c.credentials(scopes, true)
}

// credentials keeps tokens out of the plan: an output with one of its own gets a variable named after it.
func (c *Config) credentials(scopes permission.Set, reports bool) (mint []*tree.Node, env []tree.Field) {
	bind := func(key string, source credential.Source, scopes permission.Set, fallback string) string {
		id := strings.TrimSuffix("safe-outputs-app-token-"+key, "-")
		token, step := source.Resolve(id, scopes, fallback)
		if env = append(env, tree.S(tokenVariableOf(key), token)); step != nil {
			mint = append(mint, step)
		}
		return token
	}
	shared := bind("", c.Source, scopes, defaultToken)
	for _, e := range c.enabled {
		source := e.common().Source
		if e.report != reports || e.isJob() || c.stagedForSure(e.output) {
			continue
		}
		if source.Token != "" || source.App != nil || e.secret != "" && c.Token == "" && (c.App == nil || e.secret == agentSecret) {
			fallback := expr.Unwrap(shared)
			if e.secret != "" {
				fallback = expr.Or("secrets."+e.secret, fallback)
			}
			bind(e.key, source, e.scopes, fallback)
		} else if e.secret == agentSecret && c.App != nil {
			bind(e.key, credential.Source{Token: c.Token}, nil, "")
		}
		if o, ok := e.output.(changer); ok {
			env = append(env, tree.S(tokenVariableOf(e.key+"-ci"), o.changes().ciToken(shared)))
			if head := o.changes().headSource(); head != (credential.Source{}) {
				bind(e.key+"-head", head, o.changes().pushScopes(), "''")
			}
		}
		env = append(env, c.serviceEnv(e)...)
	}
	if reports || c.Staged.Or(false) {
		return mint, env
	}
	if c.assignsCopilot() {
		bind(copilot, credential.Source{}, nil, "secrets."+agentSecret)
	}
	if c.CreatePullRequest != nil {
		env = append(env, tree.S(pullPolicyVariable, expr.Wrap("vars."+pullPolicyVariable)))
	}
	if source := c.Mentions.Source; source != (credential.Source{}) {
		scopes := permission.Set{}
		if len(c.Mentions.AllowedTeams) > 0 {
			scopes = permission.Reads("members")
		}
		bind(mentionsKey, source, scopes, "github.token")
	}
	return mint, env
}

func (e enabled) isJob() bool {
	_, is := e.output.(*Job)
	return is
}

func tokenVariableOf(key string) string {
	return strings.TrimSuffix(tokenVariable+"_"+strings.ToUpper(toolName(key)), "_")
}

// JobOutputs returns the outputs of the safe_outputs job that users' jobs and calling workflows may read.
func (c *Config) JobOutputs() []string {
	var names []string
	for _, e := range c.enabled {
		names = append(names, e.results...)
	}
	return names
}

// NeedsPatch reports whether the agent is to change files and commit them.
func (c *Config) NeedsPatch() bool {
	return c.CreatePullRequest != nil || c.PushToPullRequestBranch != nil
}

// Applies reports whether the safe_outputs job has anything to do: reports and custom jobs are dealt with elsewhere.
func (c *Config) Applies() bool {
	return len(c.Steps) > 0 || c.any(func(e enabled) bool { return !e.isJob() && !e.report })
}

// ShortestExpiry returns the least time after which an item expires in the plan of a lock, or 0 if none does.
// It decides whether, and how often, the maintenance workflow runs.
func ShortestExpiry(lock []byte) (shortest time.Duration) {
	for _, rest := range bytes.Split(lock, []byte(`"expires": "`))[1:] {
		text, _, _ := bytes.Cut(rest, []byte(`"`))
		after := Expiry(text).Duration()
		if bytes.HasPrefix(text, []byte("$")) {
			after = 24 * time.Hour
		}
		shortest = min(cmp.Or(shortest, after), cmp.Or(after, shortest))
	}
	return shortest
}
