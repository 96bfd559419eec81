package engine

import (
	"cmp"
	"maps"
	"math"
	"time"

	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// Detection is the key "safe-outputs.threat-detection". A nil *Detection stands for the defaults.
type Detection struct {
	decode.Origin
	Enabled         decode.Bool     `yaml:"enabled" aw:"short" doc:"Whether outputs are examined before they are applied. Default: true."`
	Prompt          string          `yaml:"prompt" doc:"More instructions for the examining model."`
	Engine          DetectionEngine `yaml:"engine" doc:"The examining engine, or false to run only the steps. Default: the agent's."`
	EngineConfig    *Config         `yaml:"engine-config" doc:"Same as engine."`
	EngineTimeout   string          `yaml:"engine-timeout" doc:"How long one examination may take, such as 10m; it is rounded up to minutes. Default: 20m."`
	Retries         int             `yaml:"retries" aw:"min=0,max=10" doc:"How often to ask again after a failure. A verdict is never asked for twice."`
	Model           string          `yaml:"model" doc:"The examining model. Default: the agent's."`
	MaxTurns        Amount          `yaml:"max-turns" doc:"Requests to the model for the examination."`
	MaxCredits      Amount          `yaml:"max-ai-credits" doc:"AI credits for the examination; -1 for no limit. Default: 400."`
	ContinueOnError decode.Bool     `yaml:"continue-on-error" doc:"Apply the outputs even if the examination could not be completed. A threat still blocks them."`
	ReportAsIssue   bool            `yaml:"report-as-issue" doc:"Report in an issue that the examination stopped a run. Default: true."`
	CACert          string          `yaml:"ca-cert" aw:"unsupported=error" doc:"Add the certificate to the runner's own roots, or name a bundle in SSL_CERT_FILE."`
	ArtifactBaseURL string          `yaml:"artifact-base-url" aw:"unsupported=warn" doc:"The detector is part of gh-aw, so nothing is downloaded; remove the key."`
	RunsOn          *tree.Node      `yaml:"runs-on" doc:"Runner for the detection job."`
	Environment     *tree.Node      `yaml:"environment" doc:"Environment of the detection job. Default: the agent's."`
	Steps           []*tree.Node    `yaml:"steps" doc:"Steps to run before the examination. One that fails blocks the outputs."`
	PostSteps       []*tree.Node    `yaml:"post-steps" doc:"Steps to run after it. One that fails blocks the outputs."`
}

// DetectionEngine is an engine's settings, or false.
type DetectionEngine struct {
	Off    bool
	Config *Config
}

// DecodeNode implements [decode.Custom].
func (e *DetectionEngine) DecodeNode(d *decode.Decoder, n *tree.Node) {
	if e.Off = n.IsFalse(); !n.Is(tree.BoolKind) {
		d.Decode(n, &e.Config)
	}
}

// Shapes implements [decode.Shaped].
func (DetectionEngine) Shapes() []any { return []any{false, Config{}} }

// Check implements [decode.Checker].
func (d *Detection) Check(diags *diag.List) {
	d.Engine.Config = cmp.Or(d.EngineConfig, d.Engine.Config)
	if limit, err := time.ParseDuration(cmp.Or(d.EngineTimeout, "0")); err != nil || limit < 0 {
		diags.Errorf(d.At("engine-timeout"), "%.60q is not a duration", d.EngineTimeout).Fix(`write it like "90s" or "10m"`)
	}
}

// Runs reports whether the lock needs a detection job. If Enabled is an expression, the job needs it as a condition.
func (d *Detection) Runs() bool {
	return d == nil || d.Enabled.Maybe(true) && (!d.Engine.Off || len(d.Steps)+len(d.PostSteps) > 0)
}

// DetectionPlan is the plan's section "detection".
type DetectionPlan struct {
	// Engine is nil when only the user's steps examine the outputs.
	Engine          *Plan       `json:"engine,omitempty"`
	Prompt          string      `json:"prompt,omitempty"`
	Retries         int         `json:"retries,omitempty"`
	ContinueOnError decode.Bool `json:"continue-on-error,omitzero"`
}

// PrepareDetection is [Prepare] for the detection job; in describes the agent.
// It returns the plan's section and the step that examines the outputs.
func PrepareDetection(d *Detection, in Input, diags *diag.List) (*DetectionPlan, *Execution) {
	d = cmp.Or(d, &Detection{})
	section, step := &DetectionPlan{Prompt: d.Prompt, Retries: d.Retries, ContinueOnError: d.ContinueOnError}, &Execution{}
	if expr.ReadsCredential(d.Prompt) {
		diags.Errorf(d.At("prompt"), "the detection prompt reads a secret, which the model would see").Fix("remove the expression")
	}
	if !d.Engine.Off {
		limits := Limits{Budget: Budget{MaxTurns: d.MaxTurns, MaxCredits: d.MaxCredits, Models: in.Limits.Models}}
		config := d.config(cmp.Or(in.Config, &Config{}), in.Limits.Model)
		step = prepare(Input{Config: config, Limits: limits, Permissions: in.Permissions, Strict: in.Strict, detection: true}, diags)
		section.Engine = step.Plan
		if limit, _ := time.ParseDuration(d.EngineTimeout); limit > 0 {
			step.Plan.Timeout = decode.IntOf(int(math.Ceil(limit.Minutes())))
		}
	}
	step.Run = "gh-aw runtime detect"
	return section, step
}

// config returns the examining engine's settings. It inherits how the agent reaches its model, and nothing that shapes its behaviour.
func (d *Detection) config(agent *Config, model string) *Config {
	config := *cmp.Or(d.Engine.Config, &Config{})
	config.ID, config.Model, config.Bare = cmp.Or(config.ID, config.Runtime.ID, agent.EngineID()), cmp.Or(config.Model, d.Model), true
	if config.ID != agent.EngineID() {
		return &config
	}
	config.Version, config.Model = cmp.Or(config.Version, agent.Version), cmp.Or(config.Model, agent.Model, model)
	config.APITarget, config.Auth = cmp.Or(config.APITarget, agent.APITarget), cmp.Or(config.Auth, agent.Auth)
	env := map[string]string{}
	maps.Copy(env, agent.Env)
	maps.Copy(env, config.Env)
	if config.Env = env; d.Engine.Config == nil {
		config.Origin = agent.Origin
	}
	return &config
}
