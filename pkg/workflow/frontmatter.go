package workflow

import (
	"reflect"

	"github.com/ghaw/gh-aw/pkg/checkout"
	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/experiment"
	"github.com/ghaw/gh-aw/pkg/memory"
	"github.com/ghaw/gh-aw/pkg/outputs"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/sandbox"
	"github.com/ghaw/gh-aw/pkg/setup"
	"github.com/ghaw/gh-aw/pkg/skill"
	"github.com/ghaw/gh-aw/pkg/telemetry"
	"github.com/ghaw/gh-aw/pkg/tools"
	"github.com/ghaw/gh-aw/pkg/tree"
	"github.com/ghaw/gh-aw/pkg/trigger"
)

// Frontmatter is every top-level key of a workflow. Each feature's own keys are in its package.
type Frontmatter struct {
	decode.Origin
	About

	On        trigger.On         `yaml:"on" doc:"What starts the workflow, and who may."`
	If        string             `yaml:"if" doc:"A condition for the whole run."`
	RateLimit *trigger.RateLimit `yaml:"user-rate-limit" doc:"How often one user may start it."`

	Imports        Imports           `yaml:"imports" doc:"Files whose settings and text are merged in."`
	ImportSchema   map[string]*Input `yaml:"import-schema" doc:"The inputs that this file takes when it is imported."`
	InlinedImports bool              `yaml:"inlined-imports" doc:"Put the whole prompt in the lock, instead of reading it at run time."`

	Engine *engine.Config `yaml:"engine" doc:"The agent: copilot, claude, codex or gemini."`
	engine.Limits
	Tools struct {
		tools.Builtin
		memory.Settings
	} `yaml:"tools" doc:"What the agent may use."`
	Servers     tools.Servers    `yaml:"mcp-servers" doc:"Other MCP servers, by name."`
	Scripts     tools.Scripts    `yaml:"mcp-scripts" doc:"Tools written in this file, by name."`
	Network     *sandbox.Network `yaml:"network" doc:"The hosts that the agent may reach."`
	Sandbox     *sandbox.Config  `yaml:"sandbox" doc:"What else the agent's sandbox shows."`
	Permissions permission.Set   `yaml:"permissions" doc:"What the agent's job may read. Default: contents."`
	SafeOutputs outputs.Config   `yaml:"safe-outputs" doc:"The writes that the agent may ask for."`
	GitHubApp   *credential.App  `yaml:"github-app" doc:"The app to use wherever no other token or app is named."`

	Skills      []skill.Entry  `yaml:"skills" doc:"Skills to give the agent, from this repository or others."`
	Plugins     []skill.Plugin `yaml:"plugins" doc:"Plugins for Copilot or Claude to load, from other repositories."`
	ExcludedEnv []string       `yaml:"excluded-env" doc:"Variables of the job that the agent does not get."`
	Ambient     []string       `yaml:"ambient-folders" doc:"Folders that steps of the activation job make, and the agent finds in its workspace."`

	Checkout      checkout.Config `yaml:"checkout" doc:"What to check out for the agent; false for nothing."`
	Runtimes      setup.Runtimes  `yaml:"runtimes" doc:"Language tools to install."`
	Cache         []setup.Cache   `yaml:"cache" doc:"Actions caches for the agent's job."`
	PreSteps      Steps           `yaml:"pre-steps" doc:"Steps before the checkout."`
	Steps         Steps           `yaml:"steps" doc:"Steps after the checkout, outside the sandbox."`
	PreAgentSteps Steps           `yaml:"pre-agent-steps" doc:"Steps just before the agent starts."`
	PostSteps     Steps           `yaml:"post-steps" doc:"Steps after the agent."`
	SecretMasking struct {
		Steps Steps `yaml:"steps"`
	} `yaml:"secret-masking" doc:"Steps that redact files before they are uploaded."`
	Jobs map[string]Job `yaml:"jobs" doc:"Other jobs, and additions to generated ones."`

	RunName        string      `yaml:"run-name" doc:"The title of each run. Default: the workflow's name."`
	RunsOn         *tree.Node  `yaml:"runs-on" doc:"The agent's runner. Default: ubuntu-latest."`
	RunsOnSlim     *tree.Node  `yaml:"runs-on-slim" doc:"The runner of the small generated jobs. Default: ubuntu-slim."`
	TimeoutMinutes decode.Int  `yaml:"timeout-minutes" aw:"min=1" doc:"How long the agent may work. Default: 20."`
	Concurrency    Concurrency `yaml:"concurrency" doc:"Which runs wait for, or cancel, each other."`
	Env            *tree.Node  `yaml:"env" doc:"Variables for every job, and for the agent."`
	Environment    *tree.Node  `yaml:"environment" doc:"The deployment environment of the jobs that read secrets."`
	Container      *tree.Node  `yaml:"container" doc:"The container that the agent's job runs in."`
	Services       *tree.Node  `yaml:"services" doc:"Service containers of the agent's job."`

	Strict   *bool    `yaml:"strict" doc:"False turns the strict rules into warnings; the lock then refuses to run in a public repository."`
	Features Features `yaml:"features" doc:"Switches."`

	Experiments   experiment.Settings     `yaml:"experiments" doc:"A/B experiments: each run gets one variant of each."`
	Observability telemetry.Observability `yaml:"observability" doc:"Where traces of runs are sent."`
	Foreign
}

// About holds the keys that describe a workflow and change nothing about a run.
type About struct {
	Name        string            `yaml:"name" doc:"The name in GitHub's pages. Default: the prompt's first heading."`
	Description string            `yaml:"description" doc:"Copied into the lock as a comment."`
	Intent      string            `yaml:"intent" doc:"Why the workflow exists. Copied into the lock as a comment."`
	Emoji       string            `yaml:"emoji"`
	Labels      []string          `yaml:"labels" doc:"Words to select workflows by, as in status --label."`
	Metadata    map[string]string `yaml:"metadata" doc:"Any text, for other tools."`
	TrackerID   string            `yaml:"tracker-id" doc:"A marker in everything that the workflow creates."`
	Source      string            `yaml:"source" doc:"Where the workflow was added from, as owner/repo/path@ref."`
	SourceSHA   string            `yaml:"source-sha" doc:"The commit that it was added from."`
	Redirect    string            `yaml:"redirect" doc:"Where the workflow has moved to."`
	Resources   []string          `yaml:"resources" doc:"Files to bring along when the workflow is added elsewhere."`
	Private     bool              `yaml:"private" doc:"Refuse to be added to other repositories."`
	Secrets     map[string]struct {
		Value       credential.Token `yaml:"value" aw:"short,required"`
		Description string           `yaml:"description"`
	} `yaml:"secrets" doc:"The secrets that the workflow needs, for readers. A step, server or engine gets one through its own env or headers."`
	// These are for Copilot, when the same file serves as a custom agent, and for upstream's release check.
	DisableModelInvocation bool `yaml:"disable-model-invocation"`
	CheckForUpdates        bool `yaml:"check-for-updates" doc:"A run never checks for updates."`
	InlineSubAgents        bool `yaml:"inline-sub-agents" doc:"Inline sub-agents are always on."`
}

// Foreign holds upstream's keys that have no counterpart here.
type Foreign struct {
	Enclaves     *tree.Node `yaml:"enclaves" aw:"unsupported=error" doc:"enclaves are run by upstream's own firewall and images; check the repository out, or read it with the GitHub tool"`
	Dependencies *tree.Node `yaml:"dependencies" aw:"unsupported=error" doc:"install APM packages in steps, or name their skills under skills"`
	TokenBroker  *tree.Node `yaml:"token-broker" aw:"unsupported=error" doc:"use the permission copilot-requests, or a secret"`
	PullPolicy   string     `yaml:"docker-image-pull-policy" aw:"enum=always|never" doc:"Only always is supported."`
	LSP          *tree.Node `yaml:"lsp" aw:"unsupported=warn" doc:"declare a language server's MCP bridge under mcp-servers"`
	Runner       *tree.Node `yaml:"runner" aw:"unsupported=warn" doc:"the sandbox needs no Docker, only a runner that permits user namespaces"`
	Graders      *tree.Node `yaml:"graders" aw:"unsupported=warn" doc:"runs are not graded; measure them in post-steps or a job that needs the agent"`
	Evals        *tree.Node `yaml:"evals" aw:"unsupported=warn" doc:"the questions are not asked; put them in a workflow that follows this one"`
	Suppress     *tree.Node `yaml:"threat-detection-suppress" aw:"unsupported=warn" doc:"threat detection has no numbered rules; explain the exception in its prompt"`
}

// Concurrency is the workflow's concurrency group.
type Concurrency struct {
	decode.Origin
	Group            string      `yaml:"group" aw:"short"`
	CancelInProgress decode.Bool `yaml:"cancel-in-progress"`
	Queue            string      `yaml:"queue" aw:"enum=single|max"`
	JobDiscriminator string      `yaml:"job-discriminator" doc:"Added to the agent job's group, so that runs with different values do not wait for each other."`
}

// Check implements [decode.Checker].
func (c *Concurrency) Check(diags *diag.List) {
	if c.Queue == "max" && c.CancelInProgress.Or(false) {
		diags.Errorf(c.At("queue"), "GitHub refuses queue: max together with cancel-in-progress: true").Fix("remove one of the two")
	}
}

// Features are the switches under "features". Upstream takes any name there, so an unknown one is only a warning.
type Features struct {
	CLIProxy              bool  `yaml:"cli-proxy" doc:"Same as tools.github.mode: gh-proxy."`
	IntegrityReactions    bool  `yaml:"integrity-reactions" doc:"Let maintainers' reactions raise or lower the trust in content."`
	GroupConcurrencyQueue *bool `yaml:"group-concurrency-queue" doc:"False drops waiting agent jobs instead of queueing them."`
	DangerousWrite        bool  `yaml:"dangerous-permissions-write" aw:"unsupported=warn" doc:"the agent's job never has write access; declare its writes under safe-outputs"`
	// These switch between parts of upstream, or unlock what needs no unlocking here.
	MCPGateway         bool   `yaml:"mcp-gateway" doc:"MCP servers are always behind the gateway."`
	Detection          bool   `yaml:"gh-aw-detection" doc:"There is one threat detector."`
	IntentionalFailure bool   `yaml:"intentional-failure" doc:"Says that the workflow is meant to fail."`
	AllForks           bool   `yaml:"dangerously-allow-pull-request-target-forks-all" doc:"Naming * under forks is enough."`
	NoSandbox          string `yaml:"dangerously-disable-sandbox-agent" doc:"The reason why sandbox.agent is false."`
}

// knownFeatures is decoded by its tags.
type knownFeatures Features

// DecodeNode implements [decode.Custom].
func (f *Features) DecodeNode(d *decode.Decoder, n *tree.Node) {
	for _, field := range n.Without(decode.Keys(reflect.TypeFor[knownFeatures]())...).Fields {
		d.Warnf(diag.Low, field.Pos, "features.%s is not supported and has no effect", field.Key).As(diag.TypeUnsupported).Fix("remove it")
		n = n.Without(field.Key)
	}
	d.Decode(n, (*knownFeatures)(f))
}

// Shapes implements [decode.Shaped].
func (Features) Shapes() []any { return []any{knownFeatures{}, map[string]*tree.Node{}} }
