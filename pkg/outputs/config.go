// Package outputs is the safe outputs: the writes that an agent may ask for.
//
// Each family's file declares its settings, its traits (limits, scopes, job outputs) and its tools. A tool has
// typed arguments, a check that needs no network, and an effect. The check runs three times: when the agent
// calls the tool, when the record is collected, and in the job that applies it, which trusts neither.
package outputs

import (
	"bytes"
	"cmp"
	"io/fs"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Config is the value of "safe-outputs" and, after [Config.Resolve], the plan's "outputs" section.
type Config struct {
	decode.Origin
	credential.Source
	Catalog
	Settings

	events  []string
	enabled []enabled
}

// Settings holds all keys of "safe-outputs" that are not built-in outputs.
type Settings struct {
	DispatchRepository map[string]*DispatchRepository `json:"dispatch-repository,omitempty" doc:"Events for other repositories, each offered to the agent as a tool."`

	Jobs    map[string]*Job    `json:"jobs,omitempty" doc:"Jobs of your own, each offered to the agent as a tool."`
	Scripts map[string]*Script `json:"scripts,omitempty" doc:"JavaScript handlers, each offered to the agent as a tool."`
	Actions map[string]*Action `json:"actions,omitempty" doc:"Actions, each offered to the agent as a tool that it may call once."`

	Staged                  decode.Bool `json:"staged,omitzero" doc:"Preview every write in the run's summary instead of making it."`
	Footer                  decode.Bool `json:"footer,omitzero" doc:"Say under each post which run wrote it. Default: true."`
	BodyFooter              string      `json:"body-footer,omitempty" doc:"Template for text after the agent's in every post, whatever footer says."`
	Data                    *Data       `json:"data,omitempty" doc:"Let posts carry a JSON object: true, a JSON Schema, or a mapping of keys to types."`
	Steer                   bool        `yaml:"steer" json:"-" doc:"Open an issue for each run, in which people can steer the agent by commenting."`
	Messages                Messages    `json:"messages,omitzero" doc:"Templates for footers and notices."`
	Mentions                Mentions    `json:"mentions,omitzero" doc:"Who may be notified by an @mention."`
	AllowedDomains          []string    `json:"allowed-domains,omitempty" doc:"Domains and ecosystems that posts may link to, beside GitHub and those of network."`
	URLs                    string      `json:"urls,omitempty" aw:"enum=allowed-only|allowed-or-code-region" doc:"Whether addresses in code are held to allowed-domains too. Default: allowed-only."`
	AllowedGitHubReferences *[]string   `json:"allowed-github-references,omitempty" doc:"Repositories whose items posts may refer to; repo means this one. Default: all."`
	MaxBotMentions          decode.Int  `json:"max-bot-mentions,omitzero" aw:"min=0" doc:"How many phrases such as \"fixes #1\" stay active in a post. Default: 10."`
	MaxPatchSize            int         `yaml:"max-patch-size" json:"-" aw:"min=1,max=10240" doc:"Default for the max-patch-size of each output."`
	MaxPatchFiles           int         `yaml:"max-patch-files" json:"-" aw:"min=1" doc:"Default for the max-patch-files of each output."`
	ActivationComments      decode.Bool `json:"activation-comments,omitzero" doc:"Link a new pull request, fall-back issue or commit from the triggering item. Default: true."`

	ReportFailureAsIssue Categories  `json:"report-failure-as-issue,omitempty" doc:"Report a failed run in an issue: true (default), false, or the categories to report (!name leaves one out)."`
	ReportFailedJobs     decode.Bool `json:"report-failed-jobs,omitzero" doc:"Also report the failure of any other job, such as your own. Default: true."`
	FailureIssueRepo     string      `json:"failure-issue-repo,omitempty" doc:"Repository for failure reports. Default: this one."`
	GroupReports         bool        `json:"group-reports,omitempty" doc:"Make failure reports sub-issues of one issue."`
	// FailureExpiry is how long a failure report stays open. It comes from aw.json.
	FailureExpiry Expiry `yaml:"-" json:"failure-expires,omitempty"`
	// QuietDetection keeps what threat detection stops out of the failure report.
	QuietDetection bool `yaml:"-" json:"quiet-detection,omitempty"`
	// SteeringIssue is set with Steer. It yields the issue's number to the step that writes the prompt.
	SteeringIssue *string `yaml:"-" json:"steering-issue,omitempty"`

	DismissAlias     *DismissReview    `yaml:"dismiss-review" json:"-" doc:"Another name for dismiss-pull-request-review."`
	ThreatDetection  *tree.Node        `yaml:"threat-detection" json:"-" doc:"The check that runs before anything is written."`
	RunsOn           *tree.Node        `yaml:"runs-on" json:"-" doc:"Runner of the jobs that write."`
	Environment      *tree.Node        `yaml:"environment" json:"-" doc:"Deployment environment of the jobs that write."`
	Env              map[string]string `yaml:"env" json:"-" doc:"Environment variables of the safe_outputs job."`
	Needs            []string          `yaml:"needs" json:"-" doc:"Jobs of your own that the safe_outputs job waits for."`
	Steps            []*tree.Node      `yaml:"steps" json:"-" doc:"Steps that run in the safe_outputs job before anything is written."`
	ConcurrencyGroup string            `yaml:"concurrency-group" json:"-" doc:"Concurrency group in which the safe_outputs job queues."`
	TimeoutMinutes   int               `yaml:"timeout-minutes" json:"-" aw:"min=1" doc:"Time limit of the safe_outputs job."`
	IDToken          string            `yaml:"id-token" json:"-" aw:"enum=write|none" doc:"Whether the safe_outputs job may ask for an OIDC token. Default: when a step is a known cloud login."`

	LinearToken   credential.Token `yaml:"linear-token" json:"-" doc:"Expression for a personal API key of Linear. Default: the secret LINEAR_API_KEY."`
	ClaimAdapters *tree.Node       `yaml:"claim-adapters" json:"-" aw:"unsupported=error" doc:"Workflows here hold no claims on a work queue; use a job under safe-outputs.jobs."`
}

// Context is what [Config.Resolve] needs to know of the rest of the workflow.
type Context struct {
	// EventNames are the keys of the lock's "on".
	EventNames []string
	WorkflowID string
	// Files is the checkout, and Dir the folder in it that holds the workflows.
	Files fs.FS
	Dir   string
	// Remembers says that comment memory is on, which counts as an output.
	Remembers bool
	// FailureExpiryHours overrides how long failure reports stay open.
	FailureExpiryHours int
	// Unmaintained says that aw.json turns off the workflow that closes expired items.
	Unmaintained bool
}

// Resolve applies the defaults. Call it once, after imports are merged; on the zero Config if there is no "safe-outputs".
func (c *Config) Resolve(ctx Context, diags *diag.List) {
	c.events, c.DismissReview = ctx.EventNames, cmp.Or(c.DismissReview, c.DismissAlias)
	c.Mentions.Anyone = c.Mentions.Node().Text() == "true"
	if c.Node() != nil {
		c.Noop = cmp.Or(c.Noop, &Noop{ReportAsIssue: decode.BoolOf(false)})
		c.MissingTool = cmp.Or(c.MissingTool, &MissingTool{})
		c.MissingData = cmp.Or(c.MissingData, &MissingData{})
		c.Incomplete = cmp.Or(c.Incomplete, &Incomplete{})
	}
	if c.index(); !ctx.Remembers && !c.any(func(e enabled) bool { return !e.report }) {
		c.CreateIssue = &CreateIssue{Creation: Creation{TitlePrefix: "[" + ctx.WorkflowID + "]", Labels: List{ctx.WorkflowID}}}
		c.index()
	}
	if ctx.FailureExpiryHours > 0 {
		c.FailureExpiry = hours(ctx.FailureExpiryHours)
	}
	for _, e := range c.enabled {
		own := e.common()
		if e.max > 0 && !own.Max.Set {
			own.Max = decode.IntOf(e.max)
		}
		e.limits().check(e.key, diags)
		if made, ok := e.output.(creator); ok && ctx.Unmaintained && made.creation().Expires != "" && made.creation().Expires != never {
			diags.Warnf(diag.Low, own.At("expires"), "nothing will close what expires, as aw.json turns maintenance off").
				Fix(`remove "expires", or "maintenance": false`)
		}
		if e.service != nil && own.Source != (credential.Source{}) {
			diags.Errorf(own.At(), "%s does not write to GitHub, so it takes no GitHub credential", e.key).Fix("remove github-token and github-app")
		}
		if r, ok := e.output.(resolver); ok {
			r.resolve(c, ctx, diags)
		}
	}
	c.QuietDetection = c.ThreatDetection.Get("report-as-issue").IsFalse()
	c.resolveSteering(diags)
	c.checkCustom(diags)
	for _, entry := range c.AllowedDomains {
		sandbox.CheckEntry(entry, c.At("allowed-domains", entry), diags)
	}
}

// MarshalJSON implements [json.Marshaler] for a resolved Config. The default would first build an encoder for every output that there is.
func (c *Config) MarshalJSON() ([]byte, error) {
	text := []byte{'{'}
	for _, e := range c.enabled {
		if e.cataloged {
			own, err := tree.JSON(e.output)
			if err != nil {
				return nil, err
			}
			text = append(append(append(text, `"`+e.key+`":`...), own...), ',')
		}
	}
	rest, err := tree.JSON(&c.Settings)
	if rest = bytes.Trim(rest, "\n"); len(rest) <= len("{}") {
		return append(bytes.TrimSuffix(text, []byte(",")), '}'), err
	}
	return append(text, rest[1:]...), err
}
